//! What code is made for.

use bevy_ecs::prelude::*;
use tepui_core::schedule::SystemInfo;

use crate::Kernel;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Target {
    /// AMD RDNA3, as in the Radeon RX 7900
    #[default]
    Gfx1100,
}

impl Target {
    /// The systems that a schedule for this target can name.
    pub fn systems(self) -> Vec<&'static [SystemInfo]> {
        vec![tepui_frontend::SYSTEMS, tepui_systems::SYSTEMS]
    }

    /// The stages, in TOML, that come before the shared ones and after them.
    pub(crate) fn stages(self) -> [&'static str; 2] {
        ["", ""]
    }

    pub(crate) fn install(self, _world: &mut World) {}

    pub(crate) fn forget_kernel(self, _world: &mut World) {}

    pub(crate) fn kernel(self, _world: &World) -> Option<&Kernel> {
        None
    }
}
