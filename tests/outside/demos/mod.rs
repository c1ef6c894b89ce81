//! Every vertex and fragment shader of the demos on seeded inputs: ACO's code and ours on the emulator.
//!
//! The interpreter says which outputs are defined. `TEPUI_ONLY` keeps to the modules whose path contains it.

mod module;
mod scene;

use std::collections::{BTreeMap, BTreeSet};

use module::{Module, Values};
use scene::{Key, Outputs, Runner, Scene};
use tepui::rdna::check;
use tepui::rdna::kernel::Chip;
use tepui::{Compiler, Kernel, Linker, Options, Stage, Target, named_schedule};
use tepui_runners::interp::{self, Fusion};
use tepui_runners::{emulator, load};

use crate::acceptance::modules_in;
use crate::{folder, output, with_radv};

const ROUNDS: u64 = 4;
const TARGETS: [Target; 2] = [Target::Gfx1100, Target::Gfx1030];
/// Relative to the value, or to 1 if that is more.
const TOLERANCE: f32 = 1e-3;
/// The modules that may differ, by a part of their names, in the rounds in which the interpreter's fused and unfused
/// results differ by a tenth of the tolerance. The first has a sine hash, and the others divide by a difference that
/// nearly cancels.
const EXCUSED: [&str; 3] = ["/prefilterenvmap.frag", "/pbribl.frag", "/pbrtexture.frag"];
/// Its source reads before the start of an array, and drops the value.
const READS_OUT_OF_RANGE: &str = "hlsl/oit/color.frag.spv";

struct Demo {
    name: String,
    stage: Stage,
    spirv: Vec<u8>,
    module: Module,
    /// For each chip: `vkpeer`'s row by column, and RADV's binary.
    radv: Vec<(BTreeMap<String, String>, Vec<u8>)>,
}

/// The vertex and fragment shaders that RADV compiles.
fn demos() -> Vec<Demo> {
    let (root, only) = (folder("TEPUI_DEMOS"), std::env::var("TEPUI_ONLY").unwrap_or_default());
    let names = modules_in(&root).into_iter().map(|path| path.strip_prefix(&root).unwrap().display().to_string());
    let is_wanted = |name: &String| name.contains(&only) && (name.contains(".vert.") || name.contains(".frag."));
    let (list, dumps) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(&list, names.filter(is_wanted).collect::<Vec<_>>().join("\n")).unwrap();
    let mut demos = BTreeMap::new();
    for chip in Chip::ALL {
        let mut command = with_radv(chip);
        command.args(["vkpeer", "-n", "1", "--dump"]).arg(dumps.path());
        let table = output(command.arg("-C").arg(&root).arg("-l").arg(list.path()));
        let mut lines = table.lines().map(|line| line.split('\t').map(str::to_owned));
        let columns = lines.next().unwrap();
        let rows = lines.map(|cells| columns.clone().zip(cells).collect::<BTreeMap<_, _>>());
        for row in rows.filter(|row| row["status"] == "ok") {
            let name = row["file"].clone();
            let binary = std::fs::read(dumps.path().join(name.replace('/', "_") + ".pipeline0.bin")).unwrap();
            let stage = if row["stage"] == "vert" { Stage::Vertex } else { Stage::Fragment };
            let demo = demos.entry(name.clone()).or_insert_with(|| {
                let spirv = std::fs::read(root.join(&name)).unwrap();
                Demo { name, stage, module: Module::new(&spirv), spirv, radv: Vec::new() }
            });
            demo.radv.push((row, binary));
        }
    }
    demos.retain(|_, demo| !demo.spirv.windows(17).any(|text| text == b"SPV_KHR_ray_query"));
    assert!(demos.len() >= 800 || !only.is_empty());
    demos.into_values().collect()
}

impl Demo {
    fn acos(&self, chip: Chip) -> Kernel {
        let bindings = load::radv_layout(self.module.bindings(), 0);
        load::radv_shader(&self.radv[chip as usize].1, chip, bindings)
            .unwrap_or_else(|it| panic!("{}: {it}", self.name))
    }

    fn acos_variants(&self) -> Vec<Variant> {
        Chip::ALL.map(|chip| ("ACO", vec![self.acos(chip)])).to_vec()
    }

    fn options(&self) -> Options {
        Options { stage: Some(self.stage), ..Options::default() }
    }
}

/// Small integers are denormals, and must be equal.
fn agree(a: u32, b: u32, tolerance: f32) -> bool {
    let [x, y] = [a, b].map(f32::from_bits);
    a == b || (!x.is_subnormal() && !y.is_subnormal() && (x - y).abs() <= tolerance * x.abs().min(y.abs()).max(1.0))
}

fn is_defined(word: u32) -> bool {
    word != interp::GARBAGE as u32 && !f32::from_bits(word).is_nan()
}

/// The first of the defined outputs in which two runs differ, with their values and the interpreter's.
fn difference(Outputs(defined): &Outputs, runs: [&Outputs; 2], tolerance: f32) -> Option<(Key, [Option<f32>; 3])> {
    let runs = runs.map(|run| &run.0);
    let differs = |key: &&Key| !runs[0].get(key).zip(runs[1].get(key)).is_some_and(|(&a, &b)| agree(a, b, tolerance));
    let strays = runs.into_iter().flat_map(BTreeMap::keys).filter(|it| it.0 == "memory" && !defined.contains_key(it));
    let key = defined.iter().filter(|(_, word)| is_defined(**word)).map(|(key, _)| key).chain(strays).find(differs)?;
    Some((*key, [runs[0], runs[1], defined].map(|run| run.get(key).copied().map(f32::from_bits))))
}

/// The code for a shader or a pair, compiled in one way.
type Variant = (&'static str, Vec<Kernel>);

#[derive(Default)]
struct Tally {
    words: usize,
    nans: usize,
    excused: BTreeSet<String>,
}

/// Compares the first variant on each chip with the others, or with the interpreter if there are none.
fn compare(
    demos: &[&Demo],
    variants: &[Variant],
    compilers: &mut [Compiler; 2],
    tally: &mut Tally,
) -> Result<(), String> {
    let last = &demos[demos.len() - 1].name;
    let options = emulator::Options { forgives_scratch_loads: last == READS_OUT_OF_RANGE, ..Default::default() };
    let shaders = compilers.iter_mut().zip(demos).map(|(compiler, demo)| compiler.lower(&demo.spirv, &demo.options()));
    let shaders = shaders.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    let (modules, stages): (Vec<_>, Vec<_>) = demos.iter().map(|demo| (&demo.module, demo.stage)).unzip();
    let (bound, words_before) = (modules.iter().map(|module| module.index_bound()).min().unwrap(), tally.words);
    for round in 0..ROUNDS {
        let values = Values { rng: fastrand::Rng::with_seed(round), is_signed: round % 2 == 1, bound };
        let mut scene = Scene::new(&modules, stages.clone(), values);
        let limited = interp::Options { instruction_limit: 1 << 18, ..interp::Options::default() };
        let trial = scene.run(Runner::Interpreter(&shaders, interp::Options { needs_whole_quads: true, ..limited }));
        if trial.as_ref().is_err_and(|stop| stop.to_string().contains("has diverged")) {
            scene.keep_to_first_level();
        }
        let interpret = |fusion| {
            let options = interp::Options { fusion, ..limited };
            scene.run(Runner::Interpreter(&shaders, options)).map_err(|stop| format!("the interpreter: {stop}"))
        };
        let defined = match trial.or_else(|_| interpret(Fusion::AsWritten)) {
            // A loop whose step is tiny or negative.
            Err(reason) if reason.contains("has not ended") => continue,
            outcome => outcome?,
        };
        tally.words += defined.0.len();
        tally.nans += defined.0.values().filter(|&&word| f32::from_bits(word).is_nan()).count();
        for chip in Chip::ALL {
            let place = format!("round {round} on {}", chip.name());
            let emulate = |(name, kernels): &Variant| {
                let outputs = scene.run(Runner::Emulator(kernels, options));
                outputs.map(|outputs| (*name, outputs)).map_err(|stop| format!("{place}, {name}: {stop}"))
            };
            let on_chip = variants.iter().filter(|(_, kernels)| kernels[0].launch.chip == chip);
            let mut runs = on_chip.map(emulate).collect::<Result<Vec<_>, _>>()?;
            if runs.len() == 1 {
                runs.push(("the interpreter", defined.clone()));
            }
            for (name, outputs) in &runs[1..] {
                let Some((key, values)) = difference(&defined, [&runs[0].1, outputs], TOLERANCE) else { continue };
                let (fused, unfused) = (interpret(Fusion::Fused)?, interpret(Fusion::Unfused)?);
                let is_unstable = difference(&defined, [&fused, &unfused], TOLERANCE / 10.0).is_some();
                if !is_unstable || !EXCUSED.iter().any(|part| last.contains(part)) {
                    let whose = [runs[0].0, name, "the interpreter"];
                    return Err(format!("{place}: {key:?} is {values:?} for {whose:?}; unstable: {is_unstable}"));
                }
                tally.excused.insert(last.clone());
            }
        }
    }
    if tally.words > words_before { Ok(()) } else { Err("no round gives any output".to_owned()) }
}

fn checked(kernel: &Kernel) -> tepui::Result<Kernel> {
    check::kernel(kernel).map(|()| kernel.clone()).map_err(|violation| tepui::Error::Internal(violation.to_string()))
}

fn compare_all<'a>(
    subjects: impl Iterator<Item = Vec<&'a Demo>>,
    mut variants: impl FnMut(&[&Demo]) -> tepui::Result<Vec<Variant>>,
) {
    let (mut compilers, mut tally) = ([Target::default(); 2].map(Compiler::new), Tally::default());
    let (mut count, mut failures) = (0, 0);
    for demos in subjects {
        let variants = variants(&demos).map_err(|error| error.to_string());
        if let Err(reason) = variants.and_then(|variants| compare(&demos, &variants, &mut compilers, &mut tally)) {
            println!("FAIL {}: {reason}", demos[0].name);
            failures += 1;
        }
        count += 1;
    }
    let Tally { words, nans, excused } = tally;
    println!("{count} compared in {words} words, of which {nans} are NaNs. Excused: {excused:?}");
    assert!(failures == 0 && 20 * nans < words && 100 * excused.len() <= 3 * count.max(300));
}

#[test]
#[ignore = "needs RADV, and the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_give_the_interpreters_outputs_with_acos_code() {
    compare_all(demos().iter().map(|demo| vec![demo]), |demos| Ok(demos[0].acos_variants()));
}

#[test]
#[ignore = "needs RADV, and the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_give_the_same_outputs_with_our_code_and_acos() {
    let ways = [("default", 64), ("force-spill", 32)];
    let compiler = |target, (name, size)| {
        (name, size, Compiler::with_schedule(target, &named_schedule(name, target).unwrap()).unwrap())
    };
    let mut compilers: Vec<_> = TARGETS.into_iter().flat_map(|target| ways.map(|way| compiler(target, way))).collect();
    compare_all(demos().iter().map(|demo| vec![demo]), |demos| {
        let variants = compilers.iter_mut().map(|(name, subgroup_size, compiler)| {
            let options = Options { subgroup_size: *subgroup_size, ..demos[0].options() };
            Ok((*name, vec![checked(compiler.compile(&demos[0].spirv, &options)?)?]))
        });
        demos[0].acos_variants().into_iter().map(Ok).chain(variants).collect()
    });
}

#[test]
#[ignore = "needs RADV, and the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_give_the_same_outputs_linked_as_apart() {
    let (demos, mut tools) = (demos(), TARGETS.map(|target| (Compiler::new(target), Linker::new(target).unwrap())));
    let partner = |vertex: &Demo| demos.iter().find(|it| it.name == vertex.name.replace(".vert.", ".frag."));
    let pairs = demos.iter().filter(|it| it.stage == Stage::Vertex).filter_map(|it| Some(vec![it, partner(it)?]));
    compare_all(pairs, |pair| {
        let [vertex, fragment] = [0, 1].map(|index| pair[index].options());
        let (shaders, mut variants) = ([(&pair[0].spirv[..], &vertex), (&pair[1].spirv, &fragment)], Vec::new());
        for (compiler, linker) in &mut tools {
            let apart = shaders.iter().map(|(spirv, options)| checked(compiler.compile(spirv, options)?));
            variants.push(("apart", apart.collect::<tepui::Result<_>>()?));
            let linked = linker.compile(shaders)?.iter().map(|compiler| checked(compiler.kernel()?));
            variants.push(("linked", linked.collect::<tepui::Result<_>>()?));
        }
        Ok(variants)
    });
}

#[test]
#[ignore = "needs RADV, and the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_from_aco_pass_the_checkers_and_agree_with_our_launch_rules() {
    for (demo, chip) in demos().iter().flat_map(|demo| Chip::ALL.map(|chip| (demo, chip))) {
        let ((row, binary), kernel, name) = (&demo.radv[chip as usize], demo.acos(chip), &demo.name);
        let launch = &kernel.launch;
        // On gfx1030 ACO uses the other lanes of a register that is being loaded, which only the emulator can judge.
        let is_excused = |problem| chip == Chip::Gfx1030 && matches!(problem, check::Problem::MissingWait(_));
        let violation = check::instructions(&kernel).err().filter(|it| !it.problem().is_some_and(is_excused));
        assert_eq!(violation.map(|it| it.to_string()), None, "{name} on {chip:?}");
        let theirs: [u32; 2] = ["vgprs", "subgroups_per_simd"].map(|column| row[column].parse().unwrap());
        assert_eq!([launch.allocated_vgprs(), launch.waves_per_simd()], theirs, "{name} on {chip:?}");

        // Each with its place in RADV's binary.
        let (vertex, fragment) = (&launch.vertex, &launch.fragment);
        let of_stage = match demo.stage {
            Stage::Vertex => [
                (1152, vertex.pa_cl_vs_out_cntl()),
                (1156, vertex.spi_vs_out_config()),
                (1160, vertex.spi_shader_pos_format()),
            ],
            _ => [
                (800, fragment.cb_shader_mask()),
                (1092, fragment.db_shader_control()),
                (1104, fragment.depth_format() as u32),
            ],
        };
        for (offset, ours) in [(44, launch.rsrc1()), (48, launch.rsrc2())].into_iter().chain(of_stage) {
            assert_eq!(ours.to_le_bytes(), binary[offset..][..4], "{name} on {chip:?}, at byte {offset}");
        }
    }
}
