//! Runs systems on a shader that is given as text.

use bevy_ecs::prelude::*;
use tepui_core::schedule::Runner;
use tepui_core::shader::{Shader, ShaderView, Stage};
use tepui_core::validate::validate;
use tepui_core::{Error, Result, text};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::interp::{self, Inputs, Outputs};

pub struct Loaded {
    pub world: World,
    pub shader: Entity,
    /// How much a system may change a result, as for [`Results::compare`].
    pub tolerance: f32,
    pub inputs: Inputs,
}

impl Loaded {
    pub fn parse(text: &str) -> Result<Loaded> {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        text::parse(text, &mut world, shader)?;
        Ok(Loaded { world, shader, tolerance: 0.0, inputs: Inputs::default() })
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
        let expected = dispatch.map(|dispatch| Results::of(&self.view(), dispatch, &self.inputs)).transpose()?;
        let (shader, mut progress) = (self.shader, false);
        let mut runner = Runner::new(&schedule.parse()?, &[tepui_systems::SYSTEMS], &mut self.world)?;
        runner.run(&mut self.world, shader, None, |world, report| {
            progress |= report.progress;
            let view = ShaderView::new(world, shader);
            let check = || {
                validate(&view)?;
                let (Some(dispatch), Some(expected)) = (dispatch, &expected) else { return Ok(()) };
                Results::of(&view, dispatch, &self.inputs)?.compare(expected, self.tolerance)
            };
            check().map_err(|error| Error::Invalid(format!("after {}: {error}\n{}", report.system, text::print(&view))))
        })?;
        Ok(progress)
    }
}

/// What a shader leaves.
#[derive(Debug)]
pub struct Results {
    pub memory: Vec<u8>,
    pub outputs: Vec<Outputs>,
}

impl Results {
    pub fn of(shader: &ShaderView, dispatch: &Dispatch, inputs: &Inputs) -> Result<Results> {
        let mut dispatch = dispatch.clone();
        let options = interp::Options { subgroup_size: 8, ..interp::Options::default() };
        let outputs = match shader.info.stage {
            Stage::Compute => interp::run(shader, &mut dispatch, options).map(|()| Vec::new()),
            _ => interp::run_stage(shader, &mut dispatch, inputs, options),
        };
        let outputs = outputs.map_err(|error| match error {
            interp::Error::Unsupported(feature) => Error::Unsupported(feature),
            fault => Error::Invalid(fault.to_string()),
        })?;
        Ok(Results { memory: dispatch.memory, outputs })
    }

    /// With a tolerance, words are floats that may differ by that much, or by that share if they are above 1, and an
    /// undefined output may become anything.
    pub fn compare(&self, expected: &Results, tolerance: f32) -> Result<()> {
        let agree = |actual: u32, expected: u32| {
            let [a, b] = [actual, expected].map(f32::from_bits);
            // Small integers look like denormals.
            let is_near =
                !a.is_subnormal() && !b.is_subnormal() && (a - b).abs() <= tolerance * b.abs().clamp(1.0, f32::MAX);
            actual == expected || tolerance > 0.0 && (is_near || a.is_nan() && b.is_nan())
        };
        let words =
            |memory: &[u8]| memory.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
        if self.memory != expected.memory
            && let Some(word) =
                words(&self.memory).into_iter().zip(words(&expected.memory)).position(|(a, b)| !agree(a, b))
        {
            return Err(Error::Invalid(format!("the word at byte {} of the memory differs", 4 * word)));
        }
        for (invocation, (actual, expected)) in self.outputs.iter().zip(&expected.outputs).enumerate() {
            for name in expected.keys().chain(actual.keys()) {
                let [a, b] = [actual, expected].map(|all| all.get(name).copied().unwrap_or_default());
                let is_alike = |at: usize| match (a[at], b[at]) {
                    (Some(a), Some(b)) => agree(a, b),
                    (a, b) => a == b || b.is_none() && tolerance > 0.0 && !expected.is_empty(),
                };
                if !(0..4).all(is_alike) {
                    let [a, b] = [a, b].map(|slot| slot.map(|word| word.map(f32::from_bits)));
                    return Err(Error::Invalid(format!("invocation {invocation} leaves {a:?} in {name}, not {b:?}")));
                }
            }
        }
        Ok(())
    }
}
