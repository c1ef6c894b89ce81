//! A device that is given our SPIR-V in place of each case's own.

use tepui::{Goal, Options, SpecValue};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{Draw, GraphicsPipeline};

use crate::opt::bytes_of;
use crate::session::Session;

pub struct Optimised<'a, D> {
    pub session: &'a Session<'a>,
    pub device: D,
    /// Whether the constants are left for the device to specialise.
    pub keeps_specs: bool,
}

impl<D> Optimised<'_, D> {
    fn optimise(&self, pipeline: &mut Pipeline) -> Result<(), Stop> {
        let given = pipeline.spec_constants.iter().filter(|_| !self.keeps_specs);
        let spec_values = given.map(|(&id, &bits)| (id, SpecValue::Bits(bits.into()))).collect();
        let options = Options { spec_values, ..Options::default() };
        let outcome = self.session.with_compiler(|compiler| {
            self.session.compile(compiler, &pipeline.spirv, &options, Goal::Code)?;
            Ok(bytes_of(compiler.module()?))
        });
        pipeline.spirv = outcome.map_err(|error| match error.downcast_ref() {
            Some(tepui::Error::Unsupported(_)) => Stop::Skip(error.to_string()),
            _ => Stop::fail(error),
        })?;
        Ok(())
    }
}

impl<D: Device> Device for Optimised<'_, D> {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        let mut pipeline = pipeline.clone();
        self.optimise(&mut pipeline)?;
        self.device.run(&pipeline, dispatch)
    }

    fn draw(&mut self, pipeline: &GraphicsPipeline, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
        let mut pipeline = pipeline.clone();
        pipeline.shaders.iter_mut().try_for_each(|(_, shader)| self.optimise(shader))?;
        self.device.draw(&pipeline, draw, resources)
    }

    fn time(&self) -> std::time::Duration {
        self.device.time()
    }
}
