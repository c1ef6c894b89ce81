//! Tepui's back end for NVIDIA GPUs. It writes PTX for sm_80 and later, which the CUDA driver compiles further.
//!
//! Whatever PTX lacks is expanded in the IR, where the interpreter can check it. Writing is then one walk.

mod configure;
mod emit;
mod kernel;
mod lower_ops;
mod survey;

use bevy_ecs::prelude::*;
pub use kernel::{Binding, Kernel, Launch};
use tepui_core::divergence::Divergence;
use tepui_core::schedule::SystemInfo;

pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    configure::ptx_configure [] "Sets the subgroup size, and gives each buffer its place among the arguments";
    lower_ops::ptx_lower_ops [] "Expands the arithmetic, atomics and system values that PTX lacks";
    survey::ptx_survey [] "Pairs control markers, and finds where lanes part on the way to a subgroup operation";
    emit::ptx_emit [] "Writes the text of the kernel, with the member mask of each subgroup operation";
};

/// The tables that this crate defines.
pub const TABLES: &[tepui_core::schedule::TableName] = tepui_core::tables! {
    survey::Survey, self::Output
};

/// The stages, in TOML, that go before the shared stage `variables` and after it.
pub const STAGES: [&str; 2] = [include_str!("configure.toml"), include_str!("schedule.toml")];

/// What the back end makes. Its allocations are reused by the next compile.
#[derive(Resource, Debug, Default)]
pub struct Output {
    kernel: Kernel,
}

impl Output {
    /// Sets a world up for the back end's systems.
    pub fn install(world: &mut World) {
        world.init_resource::<Output>();
        world.spawn((survey::Survey::default(), Divergence::default()));
    }

    /// Forgets the last kernel, before another compile.
    pub fn reset(&mut self) {
        self.kernel.text.clear();
    }

    /// The kernel, once it is written.
    pub fn kernel(&self) -> Option<&Kernel> {
        (!self.kernel.text.is_empty()).then_some(&self.kernel)
    }
}
