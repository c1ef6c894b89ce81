//! A seeded slice of `tepui fuzz`, and the ways to trace a miscompile to its system.
#![cfg(feature = "cli")]

use std::process::Command;

/// The exit status and the standard output.
fn tepui(arguments: &str, paths: &[&std::path::Path]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_tepui")).args(arguments.split(' ')).args(paths).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

fn passes(arguments: &str, count: u32) {
    assert_eq!(tepui(&format!("fuzz {arguments} -n {count}"), &[]), (Some(0), format!("{count} passed, 0 failed\n")));
}

#[test]
fn lowering_keeps_the_results_of_random_shaders() {
    passes("--on interp --validate", 60);
    passes("--on interp --validate --seed 100 --subgroup 4 --robust", 20);
    passes("--on interp --validate --seed 200 --subgroup 16 --schedule specialize-late", 20);
}

#[test]
fn code_keeps_the_results_of_random_shaders() {
    passes("--on gfx1100 --validate --seed 300", 60);
    passes("--on gfx1100 --seed 400 --robust", 20);
    // This one scans halves in a register above v127.
    passes("--on gfx1030 --validate --seed 5190", 1);
    passes("--on gfx1100 --validate --seed 700 --schedule fast", 20);
    passes("--on gfx1100 --validate --seed 500 --schedule force-spill", 30);
}

#[test]
fn ptx_keeps_the_results_of_random_shaders() {
    passes("--on ptx --validate --seed 700", 60);
    passes("--on ptx --seed 800 --robust", 20);
    passes("--on interp --target ptx --seed 900", 20);
}

#[test]
fn the_spirv_that_is_written_keeps_the_results_of_random_shaders() {
    passes("--on interp --through-spirv --subgroup 8 --seed 600", 60);
}

#[test]
#[ignore = "needs lavapipe"]
fn the_interpreter_agrees_with_vulkan() {
    // Lavapipe 26 crashes on about one shader in fifty, but on none of these.
    let arguments = [env!("CARGO_BIN_EXE_tepui"), "fuzz", "--on", "vulkan", "--seed", "10", "-n", "50"];
    let output = Command::new("with-lavapipe").args(arguments).output().expect("with-lavapipe must be on PATH");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "50 passed, 0 failed\n");
}

#[test]
fn a_miscompile_is_found_reduced_and_blamed() {
    let folder = tempfile::tempdir().unwrap();
    let (schedule, cases) = (folder.path().join("wrong.toml"), folder.path().join("cases"));
    // The shaders have two workgroups, so this makes the second take itself for the first.
    let wrong = "{ name = 'lower_system_values', largest_dispatch = [1, 1, 1] }";
    let (_, text) = tepui("passes --schedule default", &[]);
    std::fs::write(&schedule, text.replace("\"lower_system_values\"", wrong)).unwrap();

    // This shader does not read the number of workgroups, whose false bound the interpreter would report first.
    let (status, report) = tepui("fuzz --on interp --seed 4 -n 1 --schedule", &[&schedule, "-o".as_ref(), &cases]);
    assert!(status == Some(1) && report.starts_with("FAIL seed 4 at subgroup size 32: byte "), "{report}");
    let (status, report) = tepui("run --on interp --check-passes --schedule", &[&schedule, &cases]);
    assert!(status == Some(1) && report.contains("after lower_system_values: "), "{report}");
    assert_eq!(tepui("run --on interp --check-passes", &[&cases]).0, Some(0));
}
