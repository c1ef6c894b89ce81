//! Finished code, and all that is needed to launch it.

use serde::{Deserialize, Serialize};

pub use crate::isa::Chip;

/// A compiled compute shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// The instructions, then `s_code_end` padding, then constant data. Load it at a multiple of 256 bytes.
    pub words: Vec<u32>,
    /// How many of the words are instructions, without the padding.
    pub code_words: u32,
    /// Where the constant data starts; the length of `words` if there is none.
    pub data_start: u32,
    /// How many instructions there are, waits included.
    pub instructions: u32,
    pub launch: Launch,
}

/// The state in which a kernel expects to start. The local invocation id is packed in `v0`, ten bits an axis.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub chip: Chip,
    /// Lanes in a wave: 32 or 64.
    pub wave_size: u32,
    pub workgroup_size: [u32; 3],
    /// What `s0`, `s1`, ... hold.
    pub user_sgprs: Vec<UserSgpr>,
    /// Which workgroup ids follow the user SGPRs. One that is off takes no register.
    pub workgroup_ids: [bool; 3],
    /// Whether a word with the wave's index (bits 24:20) and the wave count (5:0) follows the workgroup ids.
    pub wave_info: bool,
    /// What lies behind [`UserSgpr::Arguments`].
    pub arguments: Vec<Argument>,
    /// Where each descriptor lies within its set.
    pub bindings: Vec<Binding>,
    /// Registers used, before rounding up to the allocation granule.
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    /// Scratch memory for each lane.
    pub scratch_bytes: u32,
    /// The `FLOAT_MODE` field of `RSRC1`: rounding and denormals.
    pub float_mode: u8,
}

/// The most waves that a SIMD holds.
const WAVE_SLOTS: u32 = 16;
/// A SIMD's vector registers, counted for one lane.
const VGPR_LANES: u32 = 1536 * 32;
/// One SIMD's share of its workgroup processor's LDS.
const LDS_PER_SIMD: u32 = 32 * 1024;
/// `RSRC2` counts LDS in these units.
pub const LDS_UNIT: u32 = 512;

impl Launch {
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product, &size| size.saturating_mul(product))
    }

    pub fn waves_per_workgroup(&self) -> u32 {
        self.invocations().div_ceil(self.lanes()).max(1)
    }

    /// How many SGPRs the hardware fills after the user SGPRs.
    pub(crate) fn system_sgprs(&self) -> usize {
        self.workgroup_ids.iter().filter(|&&is_on| is_on).count() + usize::from(self.wave_info)
    }

    /// The VGPRs that the hardware sets aside for each wave.
    pub fn allocated_vgprs(&self) -> u32 {
        self.vgprs.max(1).next_multiple_of(VGPR_LANES / 64 / self.lanes())
    }

    /// Occupancy as RADV reports it, where a wave64 counts as two: at most 16 for wave32 and 32 for wave64.
    pub fn waves_per_simd(&self) -> u32 {
        let by_registers = VGPR_LANES / self.lanes() / self.allocated_vgprs();
        let lds_per_wave = self.lds_bytes.next_multiple_of(1024) / self.waves_per_workgroup();
        let by_lds = if lds_per_wave == 0 { WAVE_SLOTS } else { LDS_PER_SIMD.div_ceil(lds_per_wave) };
        WAVE_SLOTS.min(by_registers).min(by_lds) * (self.lanes() / 32)
    }

    /// `COMPUTE_PGM_RSRC1`.
    pub fn rsrc1(&self) -> u32 {
        const DX10_CLAMP: u32 = 1 << 21;
        const WGP_MODE: u32 = 1 << 29;
        const MEM_ORDERED: u32 = 1 << 30;
        let vgpr_blocks = self.vgprs.saturating_sub(1) / (256 / self.lanes());
        vgpr_blocks | u32::from(self.float_mode) << 12 | DX10_CLAMP | WGP_MODE | MEM_ORDERED
    }

    /// `COMPUTE_PGM_RSRC2`.
    pub fn rsrc2(&self) -> u32 {
        let [x, y, z] = self.workgroup_ids.map(u32::from);
        let last_axis = self.workgroup_size.iter().rposition(|&size| size > 1).unwrap_or(0) as u32;
        u32::from(self.scratch_bytes > 0)
            | (self.user_sgprs.len() as u32) << 1
            | (x | y << 1 | z << 2) << 7
            | u32::from(self.wave_info) << 10
            | last_axis << 11
            | self.lds_bytes.div_ceil(LDS_UNIT) << 15
    }

    /// `COMPUTE_PGM_RSRC3`: no shared VGPRs, and no instruction prefetch before the launch.
    pub fn rsrc3(&self) -> u32 {
        0
    }

    fn lanes(&self) -> u32 {
        if self.wave_size == 64 { 64 } else { 32 }
    }
}

/// The high half of every address that is passed in a single register.
pub const ADDRESS32_HIGH: u32 = 0xffff_8000;

/// The content of one user SGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UserSgpr {
    /// Any value.
    Unused,
    /// The low or the high half of the kernel-argument pointer.
    Arguments { high: bool },
    /// The low half of a descriptor set's address.
    DescriptorSet(u32),
    /// The low half of the push constants' address.
    PushConstants,
    /// The push constant dword with this index.
    PushConstantDword(u32),
    /// The number of workgroups along this axis.
    WorkgroupCount(u32),
}

/// A byte range of the kernel arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub offset: u32,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// The descriptors of this set themselves, not a pointer to them.
    DescriptorSet(u32),
    PushConstants,
    /// Three dwords.
    WorkgroupCounts,
}

/// An array of descriptors within a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    /// Bytes from the start of the set.
    pub offset: u32,
    /// Bytes from one descriptor to the next.
    pub stride: u32,
    pub count: u32,
}

/// The hardware's descriptors, as RADV writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DescriptorKind {
    Buffer,
    TexelBuffer,
    Image,
}

impl DescriptorKind {
    pub const fn bytes(self) -> u32 {
        if matches!(self, DescriptorKind::Image) { 32 } else { 16 }
    }
}
