//! A seeded slice of `tepui fuzz` on the interpreter, under each schedule in `tests/schedules`.
#![cfg(feature = "cli")]

use std::process::Command;

#[test]
fn every_schedule_keeps_the_results_of_random_shaders() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schedules")).unwrap() {
        let schedule = entry.unwrap().path();
        let mut command = Command::new(env!("CARGO_BIN_EXE_tepui"));
        command.args("fuzz --on interp --validate -n 15 --schedule".split(' ')).arg(&schedule);
        let output = command.output().unwrap();
        let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert_eq!(printed, "15 passed, 0 failed\n", "{}: {errors}", schedule.display());
    }
}
