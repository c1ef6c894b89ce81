//! The `tepui` command against outside tools and test suites. `docs/oracles.md` says what these tests need.

#![cfg(feature = "cli")]

mod acceptance;
mod address_formats;
mod assembler;
#[path = "../common/mod.rs"]
mod common;
mod cooperative;
mod demos;
mod draws;
mod graphics;
mod images;
mod layer;
mod ptx;
mod registers;
mod spirv;
mod suites;

use std::path::PathBuf;
use std::process::Command;

use tepui::rdna::kernel::Chip;

const TEPUI: &str = env!("CARGO_BIN_EXE_tepui");

fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} must be set")).into()
}

/// Only the environment of a new process can choose the driver. So outside such a process, this runs the test in one.
fn is_within(mut wrapper: Command, test: &str) -> bool {
    const IS_INNER: &str = "TEPUI_HAS_DRIVER";
    let is_inner = std::env::var_os(IS_INNER).is_some();
    if !is_inner {
        wrapper.arg(std::env::current_exe().unwrap()).args(["--ignored", "--nocapture", test]).env(IS_INNER, "1");
        let printed = output(&mut wrapper);
        assert!(printed.contains("1 passed"));
        print!("{printed}");
    }
    is_inner
}

fn is_on_lavapipe(test: &str) -> bool {
    is_within(Command::new("with-lavapipe"), test)
}

/// The names by which `with-radv` knows each [`Chip`].
const GPUS: [&str; 2] = ["navi31", "navi21"];

/// Without culling in vertex shaders, which would drop the emulator's made-up primitives.
fn with_radv(chip: Chip) -> Command {
    let mut command = Command::new("with-radv");
    command.env("GPU", GPUS[chip as usize]).env("RADV_DEBUG", "nonggc");
    command
}

/// What a command that must succeed prints.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
    let printed = String::from_utf8(output.stdout).unwrap();
    let failures: Vec<&str> = printed.lines().filter(|line| line.starts_with("FAIL")).collect();
    assert!(output.status.success(), "{}\n{}", failures.join("\n"), String::from_utf8_lossy(&output.stderr));
    printed
}
