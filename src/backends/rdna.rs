use bevy_ecs::prelude::*;
use tepui_core::schedule::SystemInfo;
use tepui_core::{Result, invalid};
use tepui_rdna::kernel::Chip;
use tepui_rdna::{Output, Pipeline};

use crate::{Backend, Compiled, Compiler, Goal, Kernel, Options, schedules};

pub struct Rdna(pub Chip);

impl Backend for Rdna {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn systems(&self) -> &'static [SystemInfo] {
        tepui_rdna::SYSTEMS
    }

    fn phases(&self) -> &'static [&'static str] {
        &[
            "rdna_survey",
            "rdna_divergence",
            "rdna_select",
            "rdna_liveness",
            "rdna_assign_registers",
            "rdna_resolve",
            "rdna_insert_waits",
            "rdna_fix_hazards",
            "rdna_encode",
        ]
    }

    fn schedule(&self) -> String {
        let [before, after] = tepui_rdna::STAGES;
        [schedules::READ_STAGE, before, schedules::LOWERING_STAGES, after].join("\n")
    }

    fn install(&self, world: &mut World) {
        Output::install(world, self.0);
    }

    fn start(&self, world: &mut World, options: &Options) -> Result<()> {
        let mut pipeline = world.resource_mut::<Pipeline>();
        pipeline.state.copy_from(&options.state);
        pipeline.fragment_inputs = None;
        world.resource_mut::<Output>().reset();
        Ok(())
    }

    fn describe(&self, world: &World, result: &mut Compiled) -> Result<()> {
        let Kernel { words, launch, .. } = kernel(world)?;
        result.set_words(words);
        (result.vector_registers, result.scalar_registers) = (launch.vgprs, launch.sgprs);
        (result.shared_bytes, result.scratch_bytes) = (launch.lds_bytes, launch.scratch_bytes);
        result.rdna = Some(launch.clone());
        Ok(())
    }

    fn configure(&self) -> Option<&'static str> {
        Some("rdna_configure")
    }
}

fn kernel(world: &World) -> Result<&Kernel> {
    world.get_resource().and_then(Output::kernel).ok_or_else(|| invalid!("the schedule makes no code"))
}

impl Compiler {
    /// Compiles a module for RDNA, and lends the result. It copies and hashes nothing, unlike [`Compiler::build`].
    pub fn compile(&mut self, spirv: &[u8], options: &Options) -> Result<&Kernel> {
        self.run(spirv, options, Goal::Code, |_| Ok(()))?;
        self.kernel()
    }

    /// The RDNA code of the last compile.
    pub fn kernel(&self) -> Result<&Kernel> {
        kernel(&self.world)
    }
}
