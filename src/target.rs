//! What code is made for.

use std::sync::Arc;

use tepui_core::schedule::SystemInfo;
use tepui_core::{Error, Result, unsupported};
#[cfg(feature = "rdna")]
use tepui_rdna::kernel::Chip;

use crate::{Backend, Schedule};

/// The back ends that come with the compiler, as far as their cargo features are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
#[cfg_attr(feature = "rdna", derive(Default))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Target {
    /// AMD RDNA3, as in the Radeon RX 7900
    #[cfg(feature = "rdna")]
    #[default]
    Gfx1100,
    /// AMD RDNA2, as in the Radeon RX 6800
    #[cfg(feature = "rdna")]
    Gfx1030,
    /// Optimised SPIR-V, for any Vulkan driver
    #[cfg(feature = "spirv")]
    Spirv,
    /// PTX, for compute shaders on NVIDIA GPUs from sm_80 on
    #[cfg(feature = "ptx")]
    Ptx,
}

impl Target {
    /// Every target of this build.
    pub const ALL: &[Target] = <Target as strum::VariantArray>::VARIANTS;

    pub(crate) fn backend(self) -> Arc<dyn Backend> {
        match self {
            #[cfg(feature = "rdna")]
            Target::Gfx1100 => Arc::new(crate::backends::rdna::Rdna(Chip::Gfx1100)),
            #[cfg(feature = "rdna")]
            Target::Gfx1030 => Arc::new(crate::backends::rdna::Rdna(Chip::Gfx1030)),
            #[cfg(feature = "spirv")]
            Target::Spirv => Arc::new(crate::backends::spirv::Spirv),
            #[cfg(feature = "ptx")]
            Target::Ptx => Arc::new(crate::backends::ptx::Ptx),
        }
    }

    /// There is none for a target that is not RDNA.
    #[cfg(feature = "rdna")]
    pub fn chip(self) -> Option<Chip> {
        [(Target::Gfx1100, Chip::Gfx1100), (Target::Gfx1030, Chip::Gfx1030)]
            .into_iter()
            .find_map(|(target, chip)| (target == self).then_some(chip))
    }

    /// The systems that a schedule for this target can name.
    pub fn systems(self) -> Vec<&'static [SystemInfo]> {
        crate::config::systems_of(&*self.backend())
    }

    /// Stages that check the code, to go at the end of a schedule. They take longer than the compile.
    pub fn checks(self) -> Schedule {
        #[cfg(feature = "rdna")]
        if self.chip().is_some() {
            return tepui_rdna::CHECKS.parse().expect("the schedules that come with the compiler parse");
        }
        Schedule::default()
    }
}

impl std::str::FromStr for Target {
    type Err = Error;

    /// Takes the names that the command line does.
    fn from_str(name: &str) -> Result<Target> {
        let found = Target::ALL.iter().copied().find(|target| target.backend().name() == name);
        found.ok_or_else(|| {
            let names: Vec<_> = Target::ALL.iter().map(|target| target.backend().name().to_owned()).collect();
            unsupported!("the target {name:?}; this build has {}", names.join(", "))
        })
    }
}
