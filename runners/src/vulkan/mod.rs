//! Runs SPIR-V as it is on the system's Vulkan driver.

// Every Vulkan call is `unsafe`. Only the device and its locked queue are shared between threads, and each handle is
// destroyed once, after its last use.
#![allow(unsafe_code)]

mod context;
mod descriptors;
mod graphics;
mod images;
mod objects;
mod pipeline;
mod reflect;
mod submit;
mod timer;

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use tepui_core::shader::Stage;
use tepui_rdna::kernel::{Binding, Chip, Kernel};

use crate::device::{Device, Pipeline, Stop};
use crate::dispatch::Dispatch;
use crate::draw::{Draw, GraphicsPipeline};
use crate::load;
use context::Context;
use pipeline::Program;

impl From<vk::Result> for Stop {
    fn from(result: vk::Result) -> Stop {
        Stop::Fail(format!("Vulkan: {result}"))
    }
}

/// The first device that has Vulkan 1.3, with every feature that it supports.
pub struct Driver(Arc<Context>);

/// A pipeline cache that holds one pipeline, and the layout that this has.
pub struct Cached {
    data: Vec<u8>,
    bindings: Vec<Binding>,
    push_constant_bytes: u32,
    _built: pipeline::Built,
}

impl Cached {
    /// The shaders in the order of their stages, if the driver is RADV 25.0.7.
    pub fn radv_kernels(&self, chip: Chip) -> Result<Vec<Kernel>, Stop> {
        let bindings = load::radv_layout(self.bindings.clone(), self.push_constant_bytes);
        let mut kernels = load::radv_cache(&self.data, chip, &bindings).map_err(Stop::fail)?;
        kernels.sort_by_key(|kernel| kernel.launch.stage as u8);
        if kernels.is_empty() { Err(Stop::fail("the cache holds no shader of RADV's")) } else { Ok(kernels) }
    }
}

impl Driver {
    pub fn open() -> Result<Driver, Stop> {
        Ok(Driver(Arc::new(Context::open(false)?)))
    }

    /// Its runners [keep time](Device::time). Buffer access is not robust, as that would slow every shader.
    pub fn open_timed() -> Result<Driver, Stop> {
        Ok(Driver(Arc::new(Context::open(true)?)))
    }

    /// The usual one first.
    pub fn subgroup_sizes(&self) -> &[u32] {
        &self.0.subgroup_sizes
    }

    /// Compiles a pipeline for what is bound, and runs nothing.
    pub fn compile(&self, pipeline: &GraphicsPipeline, resources: &Dispatch) -> Result<Cached, Stop> {
        Program::new(&self.0, pipeline.clone(), self.subgroup_sizes())?.compile(&self.0, resources)
    }

    /// A runner for one thread, which keeps to those of the driver's subgroup sizes that are in `allowed`.
    pub fn runner(&self, allowed: &[u32]) -> impl Device + use<> {
        let subgroup_sizes = self.subgroup_sizes().iter().copied().filter(|size| allowed.contains(size)).collect();
        Runner { context: self.0.clone(), subgroup_sizes, last: None, time: Duration::ZERO }
    }
}

struct Runner {
    context: Arc<Context>,
    subgroup_sizes: Vec<u32>,
    last: Option<Program>,
    time: Duration,
}

impl Runner {
    fn submit(
        &mut self,
        pipeline: &GraphicsPipeline,
        draw: Option<&Draw>,
        dispatch: &mut Dispatch,
    ) -> Result<(), Stop> {
        if self.context.is_timed && pipeline.shaders.iter().any(|(_, shader)| shader.robust) {
            return Err(Stop::unsupported("timing a case that needs robust access"));
        }
        let program = match self.last.take().filter(|program| program.description == *pipeline) {
            Some(program) => program,
            None => Program::new(&self.context, pipeline.clone(), &self.subgroup_sizes)?,
        };
        let built = self.last.insert(program).build_for(&self.context, dispatch)?;
        self.time += submit::submit(&self.context, built, draw.map(|draw| (pipeline, draw)), dispatch)?;
        Ok(())
    }
}

impl Device for Runner {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        dispatch.validate().map_err(Stop::fail)?;
        let shaders = vec![(Stage::Compute, pipeline.clone())];
        self.submit(&GraphicsPipeline { shaders, ..GraphicsPipeline::default() }, None, dispatch)
    }

    fn draw(&mut self, pipeline: &GraphicsPipeline, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
        draw.validate(&pipeline.state, resources)?;
        graphics::check(&self.context, pipeline)?;
        self.submit(pipeline, Some(draw), resources)
    }

    fn time(&self) -> Duration {
        self.time
    }
}
