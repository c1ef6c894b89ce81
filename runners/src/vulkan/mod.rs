//! Runs SPIR-V as it is on the system's Vulkan driver.

// Every Vulkan call is `unsafe`. Only the device and its locked queue are shared between threads, and each handle is
// destroyed once, after its last use.
#![allow(unsafe_code)]

mod context;
mod images;
mod reflect;
mod submit;

use std::sync::Arc;

use ash::vk;
use rspirv::spirv::Capability;

use crate::device::{Device, Pipeline, Stop};
use crate::dispatch::Dispatch;
use context::Context;
use submit::Program;

const NOT_ENABLED: [Capability; 2] = [Capability::CooperativeMatrixKHR, Capability::LongVectorEXT];

impl From<vk::Result> for Stop {
    fn from(result: vk::Result) -> Stop {
        Stop::Fail(format!("Vulkan: {result}"))
    }
}

/// The first device that has Vulkan 1.3, with every feature that it supports.
pub struct Driver(Arc<Context>);

impl Driver {
    pub fn open() -> Result<Driver, Stop> {
        Ok(Driver(Arc::new(Context::open()?)))
    }

    /// The usual one first.
    pub fn subgroup_sizes(&self) -> &[u32] {
        &self.0.subgroup_sizes
    }

    /// A runner for one thread, which keeps to those of the driver's subgroup sizes that are in `allowed`.
    pub fn runner(&self, allowed: &[u32]) -> impl Device + use<> {
        let subgroup_sizes = self.subgroup_sizes().iter().copied().filter(|size| allowed.contains(size)).collect();
        Runner { context: self.0.clone(), subgroup_sizes, last: None }
    }
}

struct Runner {
    context: Arc<Context>,
    subgroup_sizes: Vec<u32>,
    last: Option<Program>,
}

impl Device for Runner {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        dispatch.validate().map_err(Stop::fail)?;
        if let Some(program) = self.last.as_mut().filter(|program| program.description == *pipeline) {
            return program.run(dispatch);
        }
        let interface = reflect::interface(&pipeline.spirv)?;
        if let Some(capability) = NOT_ENABLED.iter().find(|&capability| interface.capabilities.contains(capability)) {
            return Err(Stop::unsupported(format_args!("the capability {capability:?}")));
        }
        let size = pipeline.subgroup_size(&self.subgroup_sizes)?;
        self.last.insert(Program::new(self.context.clone(), pipeline.clone(), size, interface)).run(dispatch)
    }
}
