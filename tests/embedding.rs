//! What a driver relies on. The ignored tests need `TEPUI_SHARED` and `TEPUI_GGML`.

#![cfg(feature = "cli")]

mod ggml;

use allocation_counter::measure;
use ggml::ggml_pipelines;
use tepui::ir::shader::{BuiltinSlot, Location};
use tepui::ir::{Progress, binary, systems};
use tepui::{Cancel, Compiled, Compiler, Config, Error, Input, Linker, Options, Pool, SpecValue, Stage, Target};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::emulator;

const SOFTMAX: &[u8] = include_bytes!("../examples/softmax.comp.spv");
const SKINNED: &[u8] = include_bytes!("../examples/skinned.vert.spv");
const LIT: &[u8] = include_bytes!("../examples/lit.frag.spv");

type Job = (String, Vec<u8>, Options);

fn examples() -> Vec<Job> {
    let job = |(name, spirv): (&str, &[u8])| (name.to_owned(), spirv.to_vec(), Options::default());
    [("softmax", SOFTMAX), ("skinned", SKINNED), ("lit", LIT)].map(job).into()
}

fn with_threads(threads: u64) -> Options {
    Options { spec_values: vec![(0, SpecValue::Bits(threads))], ..Options::default() }
}

/// The jobs, each followed by a copy that fails somewhere in its functions.
fn with_failures(jobs: Vec<Job>) -> Vec<Job> {
    let pair = |(name, spirv, options): Job| {
        let mut damaged = spirv.clone();
        damaged[(spirv.len() / 4 * 7 / 8 * 4)..][..32].fill(0xff);
        [(name.clone(), spirv, options.clone()), (format!("damaged {name}"), damaged, options)]
    };
    jobs.into_iter().flat_map(pair).collect()
}

fn check_independence(target: Target, jobs: &[Job]) {
    let fresh = |(_, spirv, options): &Job| Compiler::new(target).build(spirv, options);
    let expected: Vec<_> = jobs.iter().map(fresh).collect();
    assert!(expected.iter().any(Result::is_ok) && expected.iter().any(Result::is_err));
    let mut order: Vec<usize> = (0..jobs.len()).cycle().take(jobs.len().max(60)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let batch: Vec<_> = order.iter().map(|&place| (Input::from(&jobs[place].1), &jobs[place].2)).collect();
    let pool = Pool::new(Config::new(target)).unwrap();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for (&place, result) in order.iter().zip(threads.install(|| pool.build_all(&batch, None))) {
        assert!(result == expected[place], "{target:?}: {}", jobs[place].0);
    }
}

#[test]
fn results_depend_on_neither_threads_nor_earlier_compiles() {
    Target::ALL.iter().for_each(|&target| check_independence(target, &with_failures(examples())));
}

#[test]
#[ignore = "needs llama.cpp's kernels"]
fn ggml_results_depend_on_neither_threads_nor_earlier_compiles() {
    let jobs = with_failures(ggml_pipelines());
    Target::ALL.iter().filter(|&&it| it != Target::Gfx1030).for_each(|&target| check_independence(target, &jobs));
}

/// The allocations of each job that the target takes, in order of size, once all have been compiled.
fn warm_allocations(target: Target, jobs: &[Job]) -> Vec<u64> {
    let mut compiler = Compiler::new(target);
    let taken: Vec<_> = jobs.iter().filter(|(_, spirv, options)| compiler.build(spirv, options).is_ok()).collect();
    let count = |(_, spirv, options): &Job| measure(|| drop(compiler.build(spirv, options))).count_total;
    let mut counts: Vec<_> = taken.into_iter().map(count).collect();
    counts.sort_unstable();
    println!("{target:?}: median {}, most {} of {}", counts[counts.len() / 2], counts[counts.len() - 1], counts.len());
    counts
}

fn check_allocations(jobs: &[Job]) {
    let counts: Vec<_> = Target::ALL.iter().map(|&target| warm_allocations(target, jobs)).collect();
    assert!(counts.iter().all(|counts| counts[counts.len() / 2] <= 10));
}

#[test]
fn a_warm_compile_hardly_allocates() {
    check_allocations(&[examples(), examples()].concat());
}

#[test]
#[ignore = "needs llama.cpp's kernels"]
fn a_warm_compile_of_a_ggml_kernel_hardly_allocates() {
    check_allocations(&ggml_pipelines());
}

#[test]
#[ignore = "needs the demos"]
fn demos_compile_warm_with_hardly_an_allocation() {
    let files = walkdir::WalkDir::new(std::env::var_os("TEPUI_DEMOS").expect("TEPUI_DEMOS must be set")).into_iter();
    let paths = files.map(|file| file.unwrap().into_path()).filter(|path| path.extension() == Some("spv".as_ref()));
    check_allocations(
        &paths.map(|it| (String::new(), std::fs::read(it).unwrap(), Options::default())).collect::<Vec<_>>(),
    );
}

#[test]
fn memory_is_flat() {
    let (jobs, count) =
        (with_failures(examples()), std::env::var("TEPUI_COMPILES").map_or(600, |it| it.parse().unwrap()));
    for &target in Target::ALL {
        let mut compiler = Compiler::new(target);
        let mut compile = |count| {
            jobs.iter().cycle().take(count).for_each(|(_, spirv, options)| drop(compiler.build(spirv, options)));
        };
        compile(120);
        assert_eq!(measure(|| compile(count / jobs.len() * jobs.len())).bytes_current, 0, "{target:?}");
    }
}

#[test]
fn the_tables_of_a_huge_shader_are_not_kept() {
    let steps: String = (0..50_000).map(|step| format!("%{}: b32 = imul %{step}, %{step}\n", step + 1)).collect();
    let huge = format!("shader compute\nfn main {{\n%0: b32 = load_shared 0\n{steps}}}");
    let (mut compiler, options) = (Compiler::new(Target::Gfx1100), Options::default());
    let expected = compiler.compile(SOFTMAX, &options).unwrap().clone();
    let allocations = measure(|| {
        compiler.compile(huge.as_bytes(), &options).unwrap();
        assert_eq!(compiler.compile(SOFTMAX, &options).unwrap(), &expected);
    });
    assert!(allocations.bytes_max > 2 << 20 && allocations.bytes_current < 4096, "{allocations:?}");
}

#[test]
fn a_result_lists_what_is_used() {
    let mut compiler = Compiler::new(Target::Gfx1100);
    let softmax = compiler.build(SOFTMAX, &with_threads(128)).unwrap();
    let kernel = compiler.compile(SOFTMAX, &with_threads(128)).unwrap();
    assert!(softmax.code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).eq(kernel.words.iter().copied()));
    assert_eq!((softmax.stage, softmax.workgroup_size, softmax.subgroup_size), (Stage::Compute, [128, 1, 1], 64));
    assert_eq!((softmax.shared_bytes, softmax.push_constant_bytes), (kernel.launch.lds_bytes, 8));
    assert_eq!((softmax.vector_registers, softmax.rdna.as_ref()), (kernel.launch.vgprs, Some(&kernel.launch)));

    let text = "shader vertex
        var @unused: storage {u32 offset=0} binding=1
        var @dead: storage {u32 offset=0} binding=2
        var @used: storage {f32 offset=0} set=1 binding=3
        var @ignored: input f32 location=0
        var @x: input f32 location=5
        var @size: output f32 location=point_size
        fn main {
          %0 = deref_struct @dead, member=0\n%1: b32 = load_deref %0
          %2 = deref_struct @used, member=0\n%3: b32 = load_deref %2
          %4: b32 = load_deref @x\n%5: b32 = fadd %3, %4\nstore_deref @size, %5\n}";
    let interface = compiler.build(text, &Options::default()).unwrap().interface.unwrap();
    assert!(interface.bindings.iter().map(|at| (at.set, at.binding)).eq([(1, 3)]));
    assert!(interface.usage.inputs_read.iter().eq([Location::User(5)]));
    assert!(interface.usage.outputs_written.iter().eq([Location::Builtin(BuiltinSlot::PointSize)]));
}

#[test]
fn a_key_covers_all_that_decides_the_code() {
    let (config, plain) = (Config::new(Target::Gfx1100), Options::default);
    let state = |text: &str| Options { state: text.parse().unwrap(), ..plain() };
    let options = [
        plain(),
        with_threads(128),
        with_threads(256),
        Options { entry: Some("main".into()), ..plain() },
        Options { stage: Some(Stage::Compute), ..plain() },
        Options { subgroup_size: 32, ..plain() },
        Options { robust: true, ..plain() },
        state("targets = []"),
        state("targets = [{ location = 0, format = 'r8g8b8a8_unorm' }]"),
        state("targets = [{ location = 0, format = 'r8g8b8a8_snorm' }]"),
    ];
    let spilling = config.clone().with_schedule(tepui::named_schedule("force-spill", Target::Gfx1100).unwrap());
    let module = config.compiler().unwrap().read(SOFTMAX, &plain()).unwrap();
    let mut keys = Vec::from(options.map(|options| config.key(SOFTMAX, &options)));
    keys.extend([spilling, Config::new(Target::Gfx1030)].map(|config| config.key(SOFTMAX, &plain())));
    keys.extend([config.key(LIT, &plain()), config.key(&module, &plain())]);
    let linked = Linker::new(Target::Gfx1100).unwrap().build([(SKINNED.into(), &plain()), (LIT.into(), &plain())]);
    keys.extend(linked.unwrap().map(|shader| shader.key));
    assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), keys.len());
    assert_eq!(Compiler::new(Target::Gfx1100).build(SOFTMAX, &plain()).unwrap().key, keys[0]);
}

fn panic_in_fragments() -> Progress {
    panic!("a driver's mistake")
}

#[test]
fn a_pool_outlives_a_panic_and_a_cancelled_compile() {
    let config = Config::new(Target::Gfx1100);
    let (mut schedule, options) = (config.schedule().clone(), Options::default());
    schedule.insert_before("opt_dce", "panic_in_fragments").unwrap();
    let config = config.with_systems(systems! { self::panic_in_fragments [FRAGMENTS] ""; }).with_schedule(schedule);
    let (pool, cancel) = (Pool::new(config).unwrap(), Cancel::default());
    let expected = pool.build(SOFTMAX, &options).unwrap();
    assert_eq!(pool.build(LIT, &options), Err(Error::Internal("the compiler panicked: a driver's mistake".into())));
    cancel.cancel();
    assert_eq!(pool.build_all(&[(SOFTMAX.into(), &options)], Some(&cancel)), [Err(Error::Cancelled)]);
    assert_eq!(pool.link([(SKINNED.into(), &options), (LIT.into(), &options)], Some(&cancel)), Err(Error::Cancelled));
    assert_eq!(pool.build(SOFTMAX, &options).unwrap(), expected);
}

fn without_key(mut shader: Compiled) -> Compiled {
    shader.key.0.fill(0);
    shader
}

/// Each job is stored after every `stride`th stage.
fn check_resuming(target: Target, jobs: &[Job], stride: usize) {
    let (mut first, mut second) = (Compiler::new(target), Compiler::new(target));
    let stages = first.config().schedule().stages.iter().map(|stage| stage.name.clone());
    let stages: Vec<_> = stages.take_while(|name| name != tepui::BACKEND).collect();
    for (place, (name, spirv, options)) in jobs.iter().enumerate() {
        let Ok(expected) = first.build(spirv, options).map(without_key) else { continue };
        for stage in stages.iter().skip(place % stride).step_by(stride) {
            let stored = first.store(spirv, options, Some(stage)).unwrap();
            let resumed = second.build(&stored, &Options::default()).map(without_key);
            assert!(resumed.as_ref() == Ok(&expected), "{target:?}: {name} after {stage}: {:?}", resumed.err());
        }
    }
}

fn hardware_targets() -> impl Iterator<Item = Target> {
    Target::ALL.iter().copied().filter(|&target| target != Target::Spirv)
}

#[test]
fn stored_ir_resumes_to_the_same_code() {
    hardware_targets().for_each(|target| check_resuming(target, &examples(), 1));

    let (mut compiler, options) = (Compiler::new(Target::Gfx1100), Options::default());
    let [vertex, fragment] = [SKINNED, LIT].map(|spirv| {
        let early = compiler.store(spirv, &options, Some("variables")).unwrap();
        compiler.store(&early, &options, None).unwrap()
    });
    let mut linker = Linker::new(Target::Gfx1100).unwrap();
    let mut link =
        |shaders: [&[u8]; 2]| linker.build(shaders.map(|it| (it.into(), &options))).unwrap().map(without_key);
    assert_eq!(link([&vertex, &fragment]), link([SKINNED, LIT]));
}

#[test]
#[ignore = "needs llama.cpp's kernels"]
fn stored_ggml_kernels_resume_to_the_same_code() {
    hardware_targets().filter(|&it| it != Target::Gfx1030).for_each(|it| check_resuming(it, &ggml_pipelines(), 5));
}

#[test]
fn stored_ir_refuses_what_it_is_too_late_for() {
    let mut compiler = Compiler::new(Target::Gfx1100);
    let stored = compiler.store(SOFTMAX, &with_threads(128), Some("memory")).unwrap();
    assert!(stored.starts_with(&binary::MAGIC) && compiler.build(&stored, &with_threads(128)).is_ok());
    for (options, cause) in [
        (with_threads(256), "specialised already"),
        (Options { robust: true, ..Options::default() }, "without robust access"),
        (Options { subgroup_size: 32, ..Options::default() }, "subgroups of 64 lanes"),
        (Options { entry: Some("other".into()), ..Options::default() }, "only the compute shader \"main\""),
    ] {
        assert!(compiler.build(&stored, &options).unwrap_err().to_string().contains(cause), "{cause}");
    }
    let options = Options::default();
    let error = |outcome: tepui::Result<Vec<u8>>| outcome.unwrap_err().to_string();
    assert!(error(compiler.store(&stored, &options, Some("read"))).contains("past the stage `read`"));
    assert!(error(compiler.store(SOFTMAX, &options, Some("finish"))).contains("read, configure, variables"));
    assert!(error(Compiler::new(Target::Gfx1030).store(&stored, &options, None)).contains("lowered for \"gfx1100\""));
    assert!(error(Compiler::new(Target::Spirv).store(SOFTMAX, &options, None)).contains("verbatim"));
}

/// Runs softmax on a row of equal numbers.
fn check_softmax(shader: &Compiled) {
    let words = shader.code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
    let (launch, length) = (shader.rdna.clone().unwrap(), words.len() as u32);
    let code_words = words.iter().position(|&word| word == 0xbf9f_0000).unwrap() as u32;
    let kernel = tepui::Kernel { words, code_words, data_start: length, instructions: 0, launch };
    let push_constants = [256u32.to_le_bytes(), 1f32.to_le_bytes()].concat();
    let mut dispatch = Dispatch { workgroups: [1; 3], push_constants, ..Dispatch::default() };
    dispatch.add_buffer(0, 0, 0, &3f32.to_le_bytes().repeat(256));
    let result = dispatch.add_buffer(0, 1, 0, &[0; 1024]);
    emulator::run(&kernel, &mut dispatch).unwrap();
    assert!(
        dispatch.memory[result].as_chunks().0.iter().all(|&it| (f32::from_le_bytes(it) * 256.0 - 1.0).abs() < 1e-5)
    );
}

/// These files were written by version 1, and are never written again.
#[test]
fn files_of_version_1_resume() {
    for stored in [&include_bytes!("stored/softmax_read.tir")[..], include_bytes!("stored/softmax_memory.tir")] {
        // Under any schedule but the one that wrote them, the stages run again.
        for schedule in ["default", "specialize-late"] {
            let schedule = tepui::named_schedule(schedule, Target::Gfx1100).unwrap();
            let mut compiler = Compiler::with_schedule(Target::Gfx1100, &schedule).unwrap();
            check_softmax(&compiler.build(stored, &Options::default()).unwrap());
        }
    }
}

#[test]
fn a_module_is_read_once_and_specialised_often() {
    let module = Compiler::new(Target::Gfx1100).read(SOFTMAX, &Options::default()).unwrap();
    assert!(module.is_prepared());
    let mut compiler = Compiler::new(Target::Gfx1100);
    let first = compiler.build(&module, &with_threads(64)).unwrap();
    for threads in [256, 64, 128] {
        let shader = compiler.build(&module, &with_threads(threads)).unwrap();
        assert_eq!((shader.workgroup_size[0], shader == first), (threads as u32, threads == 64));
        check_softmax(&shader);
    }
    let options = with_threads(64);
    assert!(measure(|| drop(compiler.build(&module, &options))).count_total <= 10);
    assert!(matches!(compiler.build(&module, &with_threads(2048)), Err(Error::Limit(_))));
    assert!(compiler.build(&module, &Options { stage: Some(Stage::Vertex), ..Options::default() }).is_err());
    assert!(Compiler::new(Target::Gfx1030).build(&module, &options).is_err());
    assert!(matches!(compiler.read(&SOFTMAX[..400], &options), Err(Error::Invalid(_))));

    let mut optimiser = Compiler::new(Target::Spirv);
    let module = optimiser.read(SOFTMAX, &Options::default()).unwrap();
    assert_eq!(optimiser.build(&module, &options).unwrap().code, optimiser.build(SOFTMAX, &options).unwrap().code);
}

#[test]
#[ignore = "needs llama.cpp's kernels"]
fn ggml_modules_that_are_read_once_give_code_as_short() {
    let (mut compiler, mut totals, mut same) = (Compiler::new(Target::Gfx1100), [0, 0], 0);
    for (name, spirv, options) in ggml_pipelines() {
        let module = compiler.read(&spirv, &options).unwrap();
        let [late, early] =
            [Input::from(&module), Input::from(&spirv)].map(|it| compiler.build(it, &options).expect(&name));
        assert!(module.is_prepared() && late.code.len() * 10 <= early.code.len() * 12, "{name}");
        totals = [totals[0] + late.code.len(), totals[1] + early.code.len()];
        same += usize::from(late.code == early.code);
    }
    println!("{totals:?} bytes, and {same} are the same");
    assert!(totals[0] * 100 <= totals[1] * 101);
}
