//! Runs systems on a shader that is given as text.

use bevy_ecs::prelude::*;
use tepui_core::schedule::Runner;
use tepui_core::shader::{Shader, ShaderView, Stage};
use tepui_core::validate::validate;
use tepui_core::{Error, Result, text};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::interp;

pub struct Loaded {
    world: World,
    shader: Entity,
}

impl Loaded {
    pub fn parse(text: &str) -> Result<Loaded> {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        text::parse(text, &mut world, shader)?;
        Ok(Loaded { world, shader })
    }

    pub fn view(&self) -> ShaderView<'_> {
        ShaderView::new(&self.world, self.shader)
    }

    pub fn print(&self) -> String {
        text::print(&self.view())
    }

    /// Returns whether any system made progress. After each, the shader must be valid and do to `dispatch` what it
    /// did at first.
    pub fn run(&mut self, schedule: &str, dispatch: Option<&Dispatch>) -> Result<bool> {
        let expected = dispatch.map(|dispatch| interpret(&self.view(), dispatch)).transpose()?;
        let (shader, mut progress) = (self.shader, false);
        let mut runner = Runner::new(&schedule.parse()?, &[tepui_systems::SYSTEMS], &mut self.world)?;
        runner.run(&mut self.world, shader, None, |world, report| {
            progress |= report.progress;
            let view = ShaderView::new(world, shader);
            let check = || {
                validate(&view)?;
                let (Some(dispatch), Some(expected)) = (dispatch, &expected) else { return Ok(()) };
                match interpret(&view, dispatch)?.iter().zip(expected).position(|(actual, expected)| actual != expected)
                {
                    Some(byte) => Err(Error::Invalid(format!("byte {byte} of the result differs"))),
                    None => Ok(()),
                }
            };
            check().map_err(|error| Error::Invalid(format!("after {}: {error}\n{}", report.system, text::print(&view))))
        })?;
        Ok(progress)
    }
}

fn interpret(shader: &ShaderView, dispatch: &Dispatch) -> Result<Vec<u8>> {
    let mut result = dispatch.clone();
    let options = interp::Options { subgroup_size: 8, ..interp::Options::default() };
    let fault = |error: interp::Error| Error::Invalid(error.to_string());
    if shader.info.stage == Stage::Compute {
        interp::run(shader, &mut result, options).map_err(fault)?;
    } else {
        let outputs = interp::run_stage(shader, &mut result, &interp::Inputs::default(), options).map_err(fault)?;
        result.memory.extend(format!("{outputs:?}").bytes().chain([0]));
    }
    Ok(result.memory)
}
