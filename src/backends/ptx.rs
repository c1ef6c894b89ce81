use bevy_ecs::prelude::*;
use tepui_core::schedule::SystemInfo;
use tepui_core::{Result, invalid};
use tepui_ptx::{Kernel, Output};

use crate::{Backend, Compiled, Compiler, Goal, Options, schedules};

pub struct Ptx;

impl Backend for Ptx {
    fn name(&self) -> &str {
        "ptx"
    }

    fn systems(&self) -> &'static [SystemInfo] {
        tepui_ptx::SYSTEMS
    }

    fn phases(&self) -> &'static [&'static str] {
        &["ptx_survey", "ptx_emit"]
    }

    fn schedule(&self) -> String {
        let [before, after] = tepui_ptx::STAGES;
        let shared = schedules::LOWERING_STAGES.split_once("\n[[stage]]\nname = \"memory\"");
        [schedules::READ_STAGE, before, shared.expect("the shared stages have one for memory").0, after].join("\n")
    }

    fn install(&self, world: &mut World) {
        Output::install(world);
    }

    fn start(&self, world: &mut World, _: &Options) -> Result<()> {
        world.resource_mut::<Output>().reset();
        Ok(())
    }

    fn describe(&self, world: &World, result: &mut Compiled) -> Result<()> {
        let Kernel { text, launch, .. } = kernel(world)?;
        (result.code, result.ptx) = (text.clone().into_bytes(), Some(launch.clone()));
        Ok(())
    }
}

fn kernel(world: &World) -> Result<&Kernel> {
    world.get_resource().and_then(Output::kernel).ok_or_else(|| invalid!("the schedule makes no PTX"))
}

impl Compiler {
    /// Compiles a compute shader for [`Target::Ptx`](crate::Target::Ptx), and lends the result.
    pub fn compile_ptx(&mut self, spirv: &[u8], options: &Options) -> Result<&Kernel> {
        self.run(spirv, options, Goal::Code, |_| Ok(()))?;
        self.ptx()
    }

    /// The PTX of the last compile.
    pub fn ptx(&self) -> Result<&Kernel> {
        kernel(&self.world)
    }
}
