use bevy_ecs::prelude::*;
use tepui_core::schedule::SystemInfo;
use tepui_core::{Result, invalid};
use tepui_spirv::{Output, Recipe};

use crate::{Backend, Compiled, Compiler, Goal, Options};

pub struct Spirv;

impl Backend for Spirv {
    fn name(&self) -> &str {
        "spirv"
    }

    fn systems(&self) -> &'static [SystemInfo] {
        tepui_spirv::SYSTEMS
    }

    fn phases(&self) -> &'static [&'static str] {
        &["spirv_lower_breaks", "spirv_index_globals", "spirv_select", "spirv_write_function", "spirv_write_module"]
    }

    fn schedule(&self) -> String {
        Recipe::default().schedule()
    }

    fn install(&self, world: &mut World) {
        Output::install(world);
    }

    fn start(&self, world: &mut World, _: &Options) -> Result<()> {
        world.resource_mut::<Output>().reset();
        Ok(())
    }

    fn describe(&self, world: &World, result: &mut Compiled) -> Result<()> {
        result.set_words(module(world)?);
        Ok(())
    }

    fn is_verbatim(&self) -> bool {
        true
    }

    fn is_partial(&self, world: &World) -> bool {
        world.resource::<Output>().is_partial()
    }
}

fn module(world: &World) -> Result<&[u32]> {
    world.get_resource().and_then(Output::words).ok_or_else(|| invalid!("the schedule makes no SPIR-V"))
}

impl Compiler {
    /// Optimises a module, for [`Target::Spirv`](crate::Target::Spirv). Every entry point stays unless the options name
    /// one or a stage, and so does each specialisation constant that they give no value.
    pub fn optimize(&mut self, spirv: &[u8], options: &Options) -> Result<&[u32]> {
        self.run(spirv, options, Goal::Code, |_| Ok(()))?;
        self.module()
    }

    /// The SPIR-V of the last compile, in this machine's byte order.
    pub fn module(&self) -> Result<&[u32]> {
        module(&self.world)
    }
}
