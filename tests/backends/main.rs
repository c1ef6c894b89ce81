//! The back ends on IR that real shaders rarely give them. The emulator and the simulator must agree with the interpreter.

mod aliasing;
mod divergence;
mod ops;
mod ptx;
mod rare_paths;
mod robust;

use std::cell::RefCell;
use std::process::Command;

use bevy_ecs::prelude::*;
use tepui::{Compiler, Options, Target};
use tepui_core::schedule::Runner;
use tepui_core::shader::{Info, Shader, ShaderView};
use tepui_rdna::kernel::Kernel;
use tepui_rdna::{CHECKS, Output, STAGES};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::{emulator, interp, simulator};

/// What a shader left in memory, by the interpreter and on the emulator.
struct Outcome {
    expected: Vec<u8>,
    actual: Vec<u8>,
    kernel: Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Machine {
    Wave(u32),
    Ptx,
    /// `ptxas` must accept it too.
    AssembledPtx,
}

const MACHINES: [Machine; 3] = [Machine::Wave(32), Machine::Wave(64), Machine::Ptx];

impl Machine {
    /// What a shader leaves in memory, by the interpreter and on this machine.
    fn run(self, text: &str, dispatch: &Dispatch) -> [Vec<u8>; 2] {
        let outcome = match self {
            Machine::Wave(size) => run(text, dispatch, size).map(|outcome| [outcome.expected, outcome.actual]),
            _ => self.simulate(text, dispatch),
        };
        outcome.unwrap_or_else(|error| panic!("{self:?}: {error}\n{text}"))
    }

    fn simulate(self, text: &str, dispatch: &Dispatch) -> tepui_core::Result<[Vec<u8>; 2]> {
        thread_local!(static COMPILER: RefCell<Compiler> = RefCell::new(Compiler::new(Target::Ptx)));
        let kernel = COMPILER.with_borrow_mut(|it| it.compile_ptx(text.as_bytes(), &Options::default()).cloned())?;
        if self == Machine::AssembledPtx {
            assemble(&kernel);
        }
        let mut actual = dispatch.clone();
        simulator::run(&kernel, &mut actual).unwrap_or_else(|stop| panic!("{stop}\n{}", kernel.text));
        Ok([interpret(text, dispatch, 32)?.2, actual.memory])
    }
}

fn assemble(kernel: &tepui::ptx::Kernel) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &kernel.text).unwrap();
    let output =
        Command::new("ptxas").args(["-arch=sm_80", "-O0", "-o", "/dev/null"]).arg(file.path()).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && messages.is_empty(), "{messages}\n{}", kernel.text);
}

/// Also gives the shader.
fn interpret(text: &str, dispatch: &Dispatch, wave_size: u32) -> tepui_core::Result<(World, Entity, Vec<u8>)> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    tepui_core::text::parse(text, &mut world, shader)?;
    world.get_mut::<Info>(shader).unwrap().subgroup_size = wave_size;
    let mut expected = dispatch.clone();
    interp::run(&ShaderView::new(&world, shader), &mut expected, interp::Options::default()).unwrap();
    Ok((world, shader, expected.memory))
}

fn run(text: &str, dispatch: &Dispatch, wave_size: u32) -> tepui_core::Result<Outcome> {
    let ((mut world, shader, expected), mut actual) = (interpret(text, dispatch, wave_size)?, dispatch.clone());
    Output::install(&mut world, Default::default());
    let schedule = [STAGES[0], tepui_systems::SCHEDULE, STAGES[1], CHECKS].join("\n").parse()?;
    let mut runner = Runner::new(&schedule, &[tepui_systems::SYSTEMS, tepui_rdna::SYSTEMS], &mut world)?;
    runner.run(&mut world, shader, None, |_, _| Ok(()))?;
    let kernel = world.resource::<Output>().kernel().unwrap().clone();
    emulator::run(&kernel, &mut actual).unwrap();
    Ok(Outcome { expected, actual: actual.memory, kernel })
}
