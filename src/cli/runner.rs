//! What `tepui run` and `tepui fuzz` execute shaders on.

use anyhow::Result;
use tepui::Target;
use tepui_runners::{cuda, vulkan};

use crate::Usage;
use crate::device::Executor;
use crate::inputs::parse_subgroup_size;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Runner {
    /// The interpreter, on the IR that the back end is given
    Interp,
    /// The emulator, on the encoded RDNA3 code
    Gfx1100,
    /// The emulator, on the encoded RDNA2 code
    Gfx1030,
    /// The simulator, on the text of our PTX
    Ptx,
    /// The system's Vulkan driver. `run` gives it our SPIR-V, and `fuzz` each module as it is generated
    Vulkan,
    /// The first NVIDIA GPU, on our PTX
    Cuda,
}

#[derive(clap::Args)]
pub struct Choice {
    /// What executes them
    #[arg(long, value_enum)]
    pub on: Runner,
    /// With --on interp, the back end whose IR it is [default: gfx1100]
    #[arg(long, value_enum)]
    target: Option<Target>,
    /// The lanes in a subgroup [default: 32 and 64, where the case allows; for PTX, 32; on Vulkan, the driver's]
    #[arg(long, value_name = "N", value_parser = parse_subgroup_size)]
    subgroup: Option<u32>,
}

/// A runner, with the driver that it needs.
pub struct Opened {
    on: Runner,
    pub vulkan: Option<vulkan::Driver>,
    gpu: Option<cuda::Gpu>,
    is_timed: bool,
    pub subgroup_sizes: Vec<u32>,
}

impl Choice {
    pub fn target(&self) -> Result<Target, Usage> {
        Ok(match (self.on, self.target) {
            (Runner::Interp, Some(Target::Spirv)) => {
                return Err(Usage("--target spirv keeps IR that cannot be interpreted".into()));
            }
            (Runner::Interp, target) => target.unwrap_or_default(),
            (_, Some(_)) => return Err(Usage("--target needs --on interp".into())),
            (Runner::Gfx1100, _) => Target::Gfx1100,
            (Runner::Gfx1030, _) => Target::Gfx1030,
            (Runner::Ptx | Runner::Cuda, _) => Target::Ptx,
            (Runner::Vulkan, _) => Target::Spirv,
        })
    }

    pub fn open(&self, is_timed: bool) -> Result<Opened> {
        let vulkan = (self.on == Runner::Vulkan)
            .then(if is_timed { vulkan::Driver::open_timed } else { vulkan::Driver::open })
            .transpose()?;
        let usual: &[u32] = match &vulkan {
            Some(driver) => driver.subgroup_sizes(),
            None if self.target()? == Target::Ptx => &[tepui::ptx::Launch::SUBGROUP_SIZE],
            None => &[32, 64],
        };
        let offered = if self.on == Runner::Interp && usual.len() > 1 { &[4, 8, 16, 32, 64] } else { usual };
        let subgroup_sizes = match self.subgroup {
            None | Some(0) => usual.to_vec(),
            Some(size) if offered.contains(&size) => vec![size],
            Some(size) => {
                return Err(Usage(format!("--subgroup {size}: this runner has subgroups of {offered:?}")).into());
            }
        };
        let gpu = (self.on == Runner::Cuda).then(cuda::Gpu::open).transpose()?;
        Ok(Opened { on: self.on, vulkan, gpu, is_timed, subgroup_sizes })
    }
}

impl Opened {
    /// For any runner but Vulkan. The switches are for the emulator.
    pub fn executor(&self, through_elf: bool, imprecise: bool) -> Executor<'_> {
        match (self.on, &self.gpu) {
            (_, Some(gpu)) => Executor::Cuda { gpu, is_timed: self.is_timed },
            (Runner::Interp, _) => Executor::Interpreter,
            (Runner::Ptx, _) => Executor::Simulator,
            _ => Executor::Emulator { through_elf, imprecise },
        }
    }

    /// Whether a driver decides where memory is.
    pub fn has_driver(&self) -> bool {
        self.vulkan.is_some() || self.gpu.is_some()
    }
}
