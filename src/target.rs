//! What code is made for.

use bevy_ecs::prelude::*;
use tepui_core::schedule::SystemInfo;
use tepui_rdna::kernel::Chip;
use tepui_rdna::{Output, Pipeline};

use crate::{Kernel, PipelineState, Schedule};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Target {
    /// AMD RDNA3, as in the Radeon RX 7900
    #[default]
    Gfx1100,
    /// AMD RDNA2, as in the Radeon RX 6800
    Gfx1030,
    /// Optimised SPIR-V, for any Vulkan driver
    Spirv,
}

impl Target {
    /// There is none for a target that is not RDNA.
    pub fn chip(self) -> Option<Chip> {
        match self {
            Target::Gfx1100 => Some(Chip::Gfx1100),
            Target::Gfx1030 => Some(Chip::Gfx1030),
            _ => None,
        }
    }

    /// The systems that a schedule for this target can name.
    pub fn systems(self) -> Vec<&'static [SystemInfo]> {
        let backend = if self == Target::Spirv { tepui_spirv::SYSTEMS } else { tepui_rdna::SYSTEMS };
        vec![tepui_frontend::SYSTEMS, tepui_systems::SYSTEMS, backend]
    }

    /// The stages, in TOML, that come before the shared ones and after them.
    pub(crate) fn stages(self, forces_spilling: bool) -> [String; 2] {
        const ASSIGN: &str = r#""rdna_assign_registers""#;
        let few_registers = format!("{{ name = {ASSIGN}, sgprs = 24, vgprs = 24 }}");
        tepui_rdna::STAGES.map(|text| text.replace(ASSIGN, if forces_spilling { &few_registers } else { ASSIGN }))
    }

    /// Stages that check the code, to go at the end of a schedule. They take longer than the compile.
    pub fn checks(self) -> Schedule {
        let checks = if self == Target::Spirv { "" } else { tepui_rdna::CHECKS };
        checks.parse().expect("the schedules that come with the compiler parse")
    }

    pub(crate) fn install(self, world: &mut World) {
        Output::install(world, self.chip().unwrap_or_default());
        tepui_spirv::Output::install(world);
    }

    pub(crate) fn start(self, world: &mut World, state: &PipelineState) {
        if self == Target::Spirv {
            return world.resource_mut::<tepui_spirv::Output>().reset();
        }
        world.resource_mut::<Pipeline>().state.copy_from(state);
        world.resource_mut::<Output>().reset();
    }

    pub(crate) fn kernel(self, world: &World) -> Option<&Kernel> {
        world.resource::<Output>().kernel()
    }
}
