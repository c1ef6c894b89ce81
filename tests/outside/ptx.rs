//! The PTX of real shaders: NVIDIA's assembler accepts it, and it gives their results on the simulator.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use tepui::{Compiler, Options, SpecValue, Target};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::script::{Script, Tools};
use tepui_runners::{recorded, simulator};

use crate::suites::{assert_piglit_passes, run, scripts};
use crate::{TEPUI, folder, output};

fn assemble(path: &Path) {
    let done = Command::new("ptxas").args(["-arch=sm_90", "-o", "/dev/null"]).arg(path).output().unwrap();
    let messages = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success() && messages.is_empty(), "{}: {messages}", path.display());
}

fn recorded_folder() -> PathBuf {
    folder("TEPUI_SHARED").join("conformance/ggml")
}

fn buffer_scripts() -> Vec<PathBuf> {
    let own = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/scripts")).unwrap();
    scripts(false).into_iter().chain(own.map(|entry| entry.unwrap().path())).collect()
}

/// Assembles each kernel that it has not seen, and runs it.
struct Assembler {
    compiler: Compiler,
    seen: BTreeSet<String>,
}

impl Device for Assembler {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        let spec_values = pipeline.spec_constants.iter().map(|(&id, &bits)| (id, SpecValue::Bits(bits.into())));
        let (entry, robust) = (Some(pipeline.entry.clone()), pipeline.robust);
        let options = Options { entry, robust, spec_values: spec_values.collect(), ..Options::default() };
        let kernel = self.compiler.compile_ptx(&pipeline.spirv, &options).map_err(Stop::fail)?;
        if self.seen.insert(kernel.text.clone()) {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &kernel.text).unwrap();
            assemble(file.path());
        }
        simulator::run(kernel, dispatch)
    }
}

#[test]
#[ignore = "needs ptxas, the benchmark pipelines and the recorded dispatches"]
fn ptxas_accepts_the_pipelines_of_ggml() {
    let benchmark = std::fs::read_to_string(folder("TEPUI_SHARED").join("peers/ggml.tsv")).unwrap();
    let allows_32 = |line: &&str| !line.starts_with('#') && line.split('\t').nth(2) != Some("64");
    let mut lines: Vec<String> = benchmark.lines().filter(allows_32).map(|line| format!("{line}\n")).collect();
    let paths = std::fs::read_dir(recorded_folder()).unwrap().map(|entry| entry.unwrap().path());
    let cases =
        paths.filter(|path| path.extension().is_some_and(|it| it == "json")).map(|it| recorded::Case::read(&it));
    lines.extend(cases.map(Result::unwrap).filter(|case| case.valid_at.contains(&32)).map(|case| case.list_line(32)));
    let (list, results) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(&list, lines.concat()).unwrap();
    let mut command = Command::new(TEPUI);
    command.args(["compile", "--target", "ptx", "-l"]).arg(list.path()).arg("-o").arg(results.path());
    output(command.arg("-C").arg(folder("TEPUI_GGML")));
    let assembled = std::fs::read_dir(&results).unwrap().map(|entry| assemble(&entry.unwrap().path())).count();
    assert!(assembled == lines.len() && assembled >= 222 + 193);
}

#[test]
#[ignore = "needs ptxas, glslang, SPIRV-Tools and the scripts"]
fn ptxas_accepts_the_scripts_and_the_simulator_passes_them() {
    let tools = Tools { cache: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("spirv")) };
    let mut device = Assembler { compiler: Compiler::new(Target::Ptx), seen: BTreeSet::new() };
    for path in buffer_scripts() {
        assert_eq!(Script::read(&path).unwrap().run(&mut device, &tools), Ok(()), "{}", path.display());
    }
    println!("{} kernels", device.seen.len());
    assert!(device.seen.len() > 250);
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools, piglit, the scripts and the recorded dispatches"]
fn compute_suites_pass_on_the_ir_for_ptx_and_on_the_simulator() {
    for options in ["--on interp --target ptx", "--on ptx", "--on ptx --robust"] {
        let (passed, skipped) = run(options, &[recorded_folder()]);
        assert!(passed >= 193 && skipped.iter().all(|line| line.ends_with("subgroups of [64]")), "{skipped:#?}");
    }
    let scripts = buffer_scripts();
    assert_eq!(run("--on interp --target ptx --validate", &scripts), (scripts.len(), Vec::new()));
    // These write their results to an image, so they go no further than the IR.
    assert_piglit_passes("--on interp --target ptx");
}

#[test]
#[ignore = "needs Python, lavapipe and the recorded dispatches"]
fn the_cases_that_time_a_gpu_keep_their_results_when_they_are_scaled() {
    let cases = tempfile::tempdir().unwrap();
    let mut command = Command::new("python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/scaled.py")).arg(recorded_folder());
    output(command.arg("2").arg(cases.path()));
    assert_eq!(run("--on gfx1100 --subgroup 32", &[cases.path().into()]), (10, Vec::new()));
    let mut command = Command::new("with-lavapipe");
    command.args([TEPUI, "run", "--on", "vulkan", "--time"]).arg(recorded_folder().join("silu_f32.json"));
    let printed = output(command.arg("-C").arg(folder("TEPUI_GGML")));
    let time =
        printed.lines().next().and_then(|line| line.strip_suffix(" us")?.rsplit(' ').next()?.parse::<f64>().ok());
    assert!(time.is_some_and(|time| time > 0.0), "{printed}");
}
