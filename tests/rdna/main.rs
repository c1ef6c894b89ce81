//! The back end on IR that real shaders rarely give it. The emulator must agree with the interpreter.

mod aliasing;
mod divergence;
mod ops;
mod rare_paths;
mod robust;

use bevy_ecs::prelude::*;
use tepui_core::schedule::Runner;
use tepui_core::shader::{Info, Shader, ShaderView};
use tepui_rdna::kernel::Kernel;
use tepui_rdna::{CHECKS, Output, STAGES};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::{emulator, interp};

/// What a shader left in memory, by the interpreter and on the emulator.
struct Outcome {
    expected: Vec<u8>,
    actual: Vec<u8>,
    kernel: Kernel,
}

fn run(text: &str, dispatch: &Dispatch, wave_size: u32) -> tepui_core::Result<Outcome> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    Output::install(&mut world, Default::default());
    tepui_core::text::parse(text, &mut world, shader)?;
    world.get_mut::<Info>(shader).unwrap().subgroup_size = wave_size;
    let (mut expected, mut actual) = (dispatch.clone(), dispatch.clone());
    interp::run(&ShaderView::new(&world, shader), &mut expected, interp::Options::default()).unwrap();

    let schedule = [STAGES[0], tepui_systems::SCHEDULE, STAGES[1], CHECKS].join("\n").parse()?;
    let mut runner = Runner::new(&schedule, &[tepui_systems::SYSTEMS, tepui_rdna::SYSTEMS], &mut world)?;
    runner.run(&mut world, shader, None, |_, _| Ok(()))?;
    let kernel = world.resource::<Output>().kernel().unwrap().clone();
    emulator::run(&kernel, &mut actual).unwrap();
    Ok(Outcome { expected: expected.memory, actual: actual.memory, kernel })
}
