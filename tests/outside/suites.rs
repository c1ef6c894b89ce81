//! `tepui run` on the recorded dispatches and the script suites.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{TEPUI, folder, output};

/// Runs cases of which none may fail, and returns how many passed and why the others were skipped.
pub fn run(options: &str, cases: &[PathBuf]) -> (usize, Vec<String>) {
    let on_vulkan = options.contains("vulkan");
    let mut command = Command::new(if on_vulkan { "with-lavapipe" } else { TEPUI });
    command.args(on_vulkan.then_some(TEPUI)).arg("run").args(options.split(' ')).args(cases);
    command.arg("--cache").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("spirv"));
    let printed = output(command.arg("-C").arg(folder("TEPUI_GGML")));
    let skipped = printed.lines().filter(|line| line.starts_with("SKIP")).map(str::to_owned).collect();
    (printed.lines().filter(|line| line.starts_with("PASS")).count(), skipped)
}

fn run_recorded(options: &str) -> (usize, Vec<String>) {
    run(options, &[folder("TEPUI_SHARED").join("conformance/ggml")])
}

pub fn assert_recorded_pass(options: &str) {
    for (size, least) in [(32, 193), (64, 189)] {
        let (passed, skipped) = run_recorded(&format!("{options} --subgroup {size}"));
        assert!(
            passed >= least && skipped.iter().all(|line| line.contains("holds only for subgroups")),
            "{skipped:#?}"
        );
    }
}

#[test]
#[ignore = "needs the recorded dispatches"]
fn recorded_dispatches_pass_on_the_emulator() {
    assert_recorded_pass("--on gfx1100");
    assert_recorded_pass("--on gfx1100 --imprecise --driver-layout");
    assert_recorded_pass("--on gfx1100 --schedule fast");
    assert_recorded_pass("--on gfx1030 --imprecise --through-elf");
}

#[test]
#[ignore = "needs the recorded dispatches"]
fn recorded_dispatches_pass_with_robust_access() {
    assert_recorded_pass("--on gfx1100 --robust");
}

#[test]
#[ignore = "needs the recorded dispatches"]
fn recorded_dispatches_pass_from_their_elf_files() {
    assert_recorded_pass("--on gfx1100 --through-elf");
}

/// Only a few, as lavapipe takes minutes to compile them all.
#[test]
#[ignore = "needs lavapipe and the recorded dispatches"]
fn recorded_dispatches_pass_on_lavapipe() {
    let path = |name| folder("TEPUI_SHARED").join(format!("conformance/ggml/{name}.json"));
    let cases = ["add_f32_f32_f32", "argsort_f32", "cpy_f32_q4_0", "rope_neox_f16"].map(path);
    assert_eq!(run("--on vulkan --unoptimised", &cases), (4, Vec::new()));
}

/// The compute scripts that pass on lavapipe with their own runners, either with images or without.
pub fn scripts(with_images: bool) -> Vec<PathBuf> {
    scripts_where(|cell| cell("pipeline") == "compute" && (cell("images_or_samplers") == "yes") == with_images)
}

/// The scripts that pass on lavapipe with their own runners, and whose cells in the manifest are as wanted.
pub fn scripts_where(is_wanted: impl Fn(&dyn Fn(&str) -> String) -> bool) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for suite in ["amber", "vkrunner"].map(|name| folder("TEPUI_SHARED").join("conformance").join(name)) {
        let manifest = std::fs::read_to_string(suite.join("manifest.tsv")).unwrap();
        let rows: Vec<Vec<&str>> = manifest.lines().map(|line| line.split('\t').collect()).collect();
        let cell = |row: usize, name: &str| rows[row][rows[0].iter().position(|&column| column == name).unwrap()];
        let wanted = (1..rows.len())
            .filter(|&row| cell(row, "lavapipe") == "pass" && is_wanted(&|name| cell(row, name).to_owned()));
        paths.extend(wanted.map(|row| suite.join(cell(row, "path"))));
    }
    paths
}

/// Those that draw, with no other stages than vertex, fragment and compute.
fn drawing_scripts() -> Vec<PathBuf> {
    let is_plain = |stage: &str| matches!(stage, "vert" | "frag" | "comp");
    scripts_where(|cell| cell("pipeline") != "compute" && cell("stages").split(',').all(is_plain))
}

pub fn assert_scripts_pass(options: &str) {
    let (passed, skipped) = run(options, &scripts(false));
    assert!(passed >= 345 && skipped.is_empty(), "{skipped:#?}");
    let (passed, skipped) = run(options, &scripts(true));
    let is_excused = |line: &String| options.contains("vulkan") && line.ends_with("samples");
    assert!(passed >= 7 && skipped.iter().all(is_excused), "{skipped:#?}");
}

pub fn assert_piglit_passes(options: &str) {
    let mut tests = Vec::new();
    for suite in ["glsl-4.30", "arb_gpu_shader_int64"] {
        let functions =
            folder("TEPUI_PIGLIT").join(format!("generated_tests/spec/{suite}/execution/built-in-functions"));
        let entries = std::fs::read_dir(functions).unwrap().map(Result::unwrap);
        tests.extend(entries.filter(|it| it.file_name().to_string_lossy().starts_with("cs-")).map(|it| it.path()));
    }
    assert_eq!(run(options, &tests), (1659, Vec::new()));
}

/// One test, so that each shader goes through glslang once.
fn on_each_runner(check: fn(&str)) {
    check("--on vulkan --unoptimised");
    for options in ["--on interp", "--on gfx1100 --imprecise", "--on gfx1030 --imprecise"] {
        [32, 64].into_iter().for_each(|size| check(&format!("{options} --subgroup {size}")));
    }
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools, lavapipe and the scripts"]
fn amber_and_vkrunner_scripts_pass_on_each_runner() {
    on_each_runner(assert_scripts_pass);
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools and the scripts"]
fn scripts_that_draw_pass_on_the_interpreter_and_on_both_chips() {
    let scripts = drawing_scripts();
    assert_eq!(run("--on interp --subgroup 64", &scripts), (scripts.len(), Vec::new()));
    let (passed, _) =
        run("--on interp --subgroup 32 --check-passes", &Vec::from_iter(scripts.iter().step_by(12).cloned()));
    assert_eq!(passed, scripts.len().div_ceil(12));
    for options in [
        "gfx1100 --subgroup 64",
        "gfx1100 --subgroup 32 --link",
        "gfx1030 --subgroup 32",
        "gfx1030 --subgroup 64 --link",
    ] {
        let (passed, skipped) = run(&format!("--imprecise --validate --on {options}"), &scripts);
        assert!(passed >= 200 && skipped.iter().all(|line| line.ends_with("which the chip lacks")), "{skipped:#?}");
    }
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools, lavapipe and the scripts"]
fn scripts_of_every_stage_but_those_of_rays_draw_on_lavapipe() {
    let scripts = scripts_where(|cell| cell("stages").contains("vert"));
    let (passed, skipped) = run("--on vulkan --unoptimised", &scripts);
    assert!(passed >= 237 && skipped.iter().all(|line| line.ends_with("SRGB for SAMPLED")), "{skipped:#?}");
    let mesh = [Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside/mesh.vk_shader_test")];
    ["--on vulkan --unoptimised", "--on vulkan"].into_iter().for_each(|on| assert_eq!(run(on, &mesh), (1, Vec::new())));
}

#[test]
#[ignore = "needs glslang and lavapipe"]
fn our_own_scripts_pass_on_each_runner() {
    on_each_runner(|options| {
        let paths = ["tests/outside/scripts", "examples/triangle.amber"]
            .map(|it| Path::new(env!("CARGO_MANIFEST_DIR")).join(it));
        let (passed, skipped) = run(options, &paths);
        assert!(passed > 0 && skipped.is_empty(), "{skipped:#?}");
    });
}

#[test]
#[ignore = "needs glslang, lavapipe and piglit"]
fn piglits_compute_tests_pass_on_each_runner() {
    on_each_runner(assert_piglit_passes);
}
