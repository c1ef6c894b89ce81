//! The library, from SPIR-V to code. The ignored tests need `TEPUI_SHARED` and `TEPUI_GGML`.

mod ggml;

use fastrand::Rng;
use ggml::ggml_pipelines;
use tepui::ir::{text, validate};
use tepui::{Compiler, Error, Goal, Options, SCHEDULE_NAMES, SpecValue, Stage, Target, named_schedule};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::emulator;

const SOFTMAX: &[u8] = include_bytes!("../examples/softmax.comp.spv");
const SKINNED: &[u8] = include_bytes!("../examples/skinned.vert.spv");
const LIT: &[u8] = include_bytes!("../examples/lit.frag.spv");

fn compiler(schedule: &str) -> Compiler {
    Compiler::with_schedule(Target::Gfx1100, &named_schedule(schedule, Target::Gfx1100).unwrap()).unwrap()
}

/// Compiles, and panics if a system leaves invalid IR.
fn compile_validated(compiler: &mut Compiler, spirv: &[u8], options: &Options, goal: Goal) -> tepui::Result<()> {
    compiler.run(spirv, options, goal, |step| {
        validate::validate(&step.shader()).unwrap_or_else(|error| panic!("after {}: {error}", step.report.system));
        Ok(())
    })
}

#[test]
fn the_softmax_example_computes_a_softmax() {
    let (rows, columns, scale) = (3, 200, 0.5f32);
    let source: Vec<f32> = (0..rows * columns).map(|at| (at as f32).sin() * 9.0).collect();
    for (schedule, subgroup_size, threads) in [("default", 64, 64), ("default", 32, 128), ("specialize-late", 64, 256)]
    {
        let options = Options { subgroup_size, spec_values: vec![(0, SpecValue::Bits(threads))], ..Options::default() };
        let push_constants = [(columns as u32).to_le_bytes(), scale.to_le_bytes()].concat();
        let mut dispatch = Dispatch { workgroups: [rows as u32, 1, 1], push_constants, ..Dispatch::default() };
        dispatch.add_buffer(0, 0, 0, &source.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
        let result = dispatch.add_buffer(0, 1, 0, &vec![0; 4 * source.len()]);
        emulator::run(compiler(schedule).compile(SOFTMAX, &options).unwrap(), &mut dispatch).unwrap();

        let expected = source.chunks(columns).flat_map(|row| {
            let total: f32 = row.iter().map(|x| (x * scale).exp()).sum();
            row.iter().map(move |x| (x * scale).exp() / total)
        });
        for (&found, expected) in dispatch.memory[result].as_chunks().0.iter().zip(expected) {
            assert!((f32::from_le_bytes(found) / expected - 1.0).abs() < 1e-4);
        }
    }
}

#[test]
fn graphics_shaders_are_lowered_to_slots() {
    let mut compiler = Compiler::new(Target::Gfx1100);
    let mut lower = |spirv| {
        compile_validated(&mut compiler, spirv, &Options::default(), Goal::Ir).unwrap();
        text::print(&compiler.shader())
    };
    let (vertex, fragment) = (lower(SKINNED), lower(LIT));
    assert!(!vertex.contains("deref") && !fragment.contains("deref"));
    assert!(vertex.contains("bone_weight") && !vertex.contains("texture_coordinates"), "{vertex}");
    // Position, a clip distance, the normal, two directions and the instance.
    assert_eq!(vertex.matches("store_output 0,").count(), 6, "{vertex}");
    // The normal, which both arms of an `if` share, and two directions.
    assert_eq!(fragment.matches("load_interpolated_input 0,").count(), 3, "{fragment}");
}

#[test]
fn a_result_does_not_depend_on_earlier_compiles() {
    let options = Options::default();
    let fresh = Compiler::new(Target::Gfx1100).compile(SOFTMAX, &options).unwrap().clone();
    let mut used = Compiler::new(Target::Gfx1100);
    used.lower(SKINNED, &options).unwrap();
    assert!(used.kernel().is_err());
    used.compile(SOFTMAX, &Options { subgroup_size: 32, robust: true, ..Options::default() }).unwrap();
    used.compile(&SOFTMAX[..SOFTMAX.len() - 4], &options).unwrap_err();
    assert!(used.kernel().is_err());
    assert_eq!(used.compile(SOFTMAX, &options).unwrap(), &fresh);
}

#[test]
fn a_schedule_in_a_senseless_order_is_an_error() {
    let read = "'read_declarations', 'read_functions'";
    for systems in ["'read_functions'", "'read_declarations', 'opt_dce'", &format!("{read}, 'read_functions'"), read] {
        let schedule = format!("[[stage]]\nname = 'all'\nsystems = [{systems}]").parse().unwrap();
        let compiler = Compiler::with_schedule(Target::Gfx1100, &schedule);
        assert!(compiler.and_then(|mut it| it.compile(SOFTMAX, &Options::default()).map(drop)).is_err(), "{systems}");
    }
}

/// Compiles damaged copies of a module, and returns how many were accepted. The rest must get a one-line error.
fn compile_mutants(compiler: &mut Compiler, spirv: &[u8], options: &Options, count: u64) -> usize {
    let (words, _) = spirv.as_chunks::<4>();
    let accepts = |&seed: &u64| {
        let (mut random, mut mutant) = (Rng::with_seed(seed), words.to_vec());
        for _ in 0..random.usize(1..3) {
            let word = &mut mutant[random.usize(5..words.len())];
            *word = match random.u8(0..4) {
                0 => words[random.usize(5..words.len())],
                1 => (u32::from_le_bytes(*word) ^ 1 << random.u32(0..32)).to_le_bytes(),
                2 => u32::from_le_bytes(*word).wrapping_add_signed(random.i32(-4..=4)).to_le_bytes(),
                _ => random.u32(0..u32::from_le_bytes(words[3])).to_le_bytes(),
            };
        }
        let outcome = compile_validated(compiler, mutant.as_flattened(), options, Goal::Ir)
            .and_then(|()| compiler.compile(mutant.as_flattened(), options).map(drop));
        let is_clear = |error: &Error| !matches!(error, Error::Internal(_)) && !error.to_string().contains('\n');
        assert!(outcome.as_ref().err().is_none_or(is_clear), "seed {seed}: {outcome:?}");
        outcome.is_ok()
    };
    (0..count).filter(accepts).count()
}

#[test]
fn the_text_of_the_front_end_compiles_to_the_same_code() {
    let options = Options { subgroup_size: 32, ..Options::default() };
    let text = text::print(&compiler("frontend").lower(SOFTMAX, &options).unwrap());
    let mut compiler = compiler("default");
    let direct = text::print(&compiler.lower(SOFTMAX, &options).unwrap());
    let instructions = compiler.compile(SOFTMAX, &options).unwrap().instructions;
    assert_eq!(
        compiler.compile(format!("; A comment\n{text}").as_bytes(), &Options::default()).unwrap().instructions,
        instructions
    );
    assert_eq!(compiler.compile(direct.as_bytes(), &options).unwrap().instructions, instructions);
    let wider = Options { subgroup_size: 64, ..Options::default() };
    assert_eq!(
        compiler.compile(text.as_bytes(), &wider).unwrap_err().to_string(),
        "the IR is for subgroups of 32 lanes"
    );
    assert!(compiler.compile(b"shader compute\nnonsense", &options).unwrap_err().to_string().starts_with("line 2: "));
}

#[test]
fn the_back_end_names_the_stages_that_it_lacks() {
    for stage in Stage::NAMES.iter().filter(|name| !["vertex", "fragment", "compute"].contains(name)) {
        for target in [Target::Gfx1100, Target::Gfx1030] {
            let text = format!("shader {stage}\nfn main {{\n}}");
            let error = Compiler::new(target).compile(text.as_bytes(), &Options::default()).unwrap_err();
            assert_eq!(error, Error::Unsupported(format!("{stage} shaders on RDNA")));
        }
    }
}

#[test]
fn the_back_end_names_the_ops_that_it_lacks() {
    let matrix = "element=f32 rows=8 columns=16 use=a scope=subgroup";
    for (code, name) in [
        ("%x: b32 = ray_query_read @query, value=tmin".to_owned(), "ray"),
        (format!("%x: b32 = cooperative_length {matrix}"), "cooperative"),
        (format!("%x: b32 = cooperative_load %place, 16, {matrix}"), "cooperative"),
        ("%heap: b32 = heap_resource 0\n%x: b32 = buffer_size %heap".to_owned(), "heap_resource"),
        ("%x: b32 = load_deref %place\ndebug_print %x, format=0".to_owned(), "debug_print"),
    ] {
        let text = format!(
            "shader compute\nstring 0 = \"%u\"\nvar @out: storage {{u32 offset=0}} binding=0\nvar @query: ray_query ray_query
            fn main {{\n%place = deref_struct @out, member=0\n{code}\nstore_deref %place, %x\n}}"
);
        let error = compiler("default").compile(text.as_bytes(), &Options::default()).unwrap_err();
        assert!(matches!(&error, Error::Unsupported(feature) if feature.contains(name)), "{code}: {error}");
    }
}

#[test]
fn damaged_examples_are_compiled_or_refused() {
    for schedule in SCHEDULE_NAMES.into_iter().filter(|&name| name != "frontend") {
        let mut compiler = compiler(schedule);
        let accepted =
            [SOFTMAX, SKINNED, LIT].map(|spirv| compile_mutants(&mut compiler, spirv, &Options::default(), 1000));
        assert!((50..950).contains(&accepted[0]), "{accepted:?}");
    }
}

#[test]
#[ignore = "needs llama.cpp's kernels"]
fn every_ggml_pipeline_is_valid_after_each_system() {
    let mut compilers = SCHEDULE_NAMES.map(compiler);
    for (name, spirv, options) in ggml_pipelines() {
        for compiler in &mut compilers {
            compile_validated(compiler, &spirv, &options, Goal::Ir).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
    }
}

#[test]
#[ignore = "needs llama.cpp's kernels"]
fn damaged_ggml_kernels_are_compiled_or_refused() {
    let mut compiler = Compiler::new(Target::Gfx1100);
    let count = std::env::var("TEPUI_MUTATIONS").map_or(10, |count| count.parse().unwrap());
    let mut accepted = 0;
    for (name, spirv, options) in ggml_pipelines() {
        println!("{name}");
        accepted += compile_mutants(&mut compiler, &spirv, &options, count);
    }
    assert!(accepted > 0);
}
