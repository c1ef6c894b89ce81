//! Finished code, and all that is needed to launch it.

mod fragment;
mod vertex;

pub use fragment::*;
use serde::{Deserialize, Serialize};
use tepui_core::shader::Stage;
pub use vertex::*;

pub use crate::isa::Chip;

/// A compiled shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// The instructions, then `s_code_end` padding, then constant data. Load it at a multiple of 256 bytes.
    pub words: Vec<u32>,
    /// How many of the words are instructions, without the padding.
    pub code_words: u32,
    /// Where the constant data starts; the length of `words` if there is none.
    pub data_start: u32,
    /// How many instructions there are. Waits count, a dual-issue pair is one, and `s_delay_alu` is none.
    pub instructions: u32,
    pub launch: Launch,
}

/// The state in which a kernel expects to start. [`VertexLaunch`] and [`FragmentLaunch`] give the registers of those
/// stages. A compute wave has:
///
/// | Register | Content |
/// |---|---|
/// | From `s0` | The user SGPRs, the workgroup ids, the wave's index, and on gfx1030 with scratch memory its scratch offset |
/// | `v0` | gfx1100: the local invocation id, ten bits an axis |
/// | `v0` to `v2` | gfx1030: that id, as far as the last axis that is longer than 1 |
///
/// On gfx1030 the code itself adds the scratch offset to the scratch address, and sets [`FLAT_SCRATCH`] to the sum.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub chip: Chip,
    /// Compute, vertex or fragment.
    pub stage: Stage,
    /// Lanes in a wave: 32 or 64.
    pub wave_size: u32,
    pub workgroup_size: [u32; 3],
    /// What `s0`, `s1`, ... hold; in a vertex shader, `s8`, `s9`, ... There are at most 16 in compute, and otherwise 32.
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
    /// Only in gfx1030's wave64, in eights: registers whose lanes `i` and `i + 32` are one. They follow `vgprs`, rounded
    /// up to a multiple of 4.
    pub shared_vgprs: u32,
    pub lds_bytes: u32,
    /// Scratch memory for each lane.
    pub scratch_bytes: u32,
    /// The `FLOAT_MODE` field of `RSRC1`: rounding and denormals.
    pub float_mode: u8,
    /// Each of these two means something only in its own stage.
    pub vertex: VertexLaunch,
    pub fragment: FragmentLaunch,
}

/// The most waves that a SIMD holds.
const WAVE_SLOTS: u32 = 16;
/// A SIMD's vector registers on each chip, counted for one lane.
const VGPR_LANES: [u32; 2] = [1536 * 32, 1024 * 32];
/// The LDS that the three coefficients of a fragment shader's input take.
const LDS_PER_INPUT: u32 = 48;
/// One SIMD's share of its workgroup processor's LDS.
const LDS_PER_SIMD: u32 = 32 * 1024;
/// `RSRC2` counts LDS in these units.
pub const LDS_UNIT: u32 = 512;
/// The immediates with which `s_setreg_b32` sets the low and the high half of a wave's scratch address.
pub const FLAT_SCRATCH: [i32; 2] = [31 << 11 | 20, 31 << 11 | 21];

/// Where things lie in the table that the driver gives to graphics stages, in bytes.
pub mod rings {
    /// The scratch address, in the low 48 bits.
    pub const SCRATCH: u32 = 0;
    /// gfx1100's descriptor of the attribute ring, with a stride of 0.
    pub const ATTRIBUTES: u32 = 160;

    /// Two floats for each sample, for 1, 2, 4 or 8 samples: its position in the pixel.
    pub const fn sample_positions(samples: u32) -> u32 {
        168 + 8 * samples
    }
}

/// A register's flags, each with its position.
fn bits(flags: &[(bool, u32)]) -> u32 {
    flags.iter().map(|&(is_set, position)| u32::from(is_set) << position).sum()
}

impl Launch {
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product, &size| size.saturating_mul(product))
    }

    pub fn waves_per_workgroup(&self) -> u32 {
        self.invocations().div_ceil(self.lanes()).max(1)
    }

    /// Whether the last SGPR that the hardware fills in compute and fragment waves is the wave's scratch offset.
    pub fn has_scratch_offset(&self) -> bool {
        self.chip == Chip::Gfx1030 && self.scratch_bytes > 0
    }

    /// How many SGPRs the hardware fills in a compute wave after the user SGPRs, without the scratch offset.
    pub(crate) fn system_sgprs(&self) -> usize {
        self.workgroup_ids.iter().filter(|&&is_on| is_on).count() + usize::from(self.wave_info)
    }

    /// How many SGPRs the hardware fills, without the scratch offset that may follow them.
    pub(crate) fn input_sgprs(&self) -> usize {
        self.user_sgprs.len()
            + match self.stage {
                Stage::Vertex => VertexLaunch::FIRST_USER_SGPR,
                Stage::Fragment => 1 + usize::from(self.fragment.reads_provoking_vertex),
                _ => self.system_sgprs(),
            }
    }

    /// Forgets all but the chip, and keeps the allocations.
    pub(crate) fn clear(&mut self) {
        fn emptied<T>(mut list: Vec<T>) -> Vec<T> {
            list.clear();
            list
        }
        let Launch { chip, user_sgprs, arguments, bindings, vertex, fragment, .. } = std::mem::take(self);
        (self.chip, self.user_sgprs) = (chip, emptied(user_sgprs));
        (self.arguments, self.bindings) = (emptied(arguments), emptied(bindings));
        (self.vertex.parameters, self.fragment.inputs) = (emptied(vertex.parameters), emptied(fragment.inputs));
    }

    /// The last axis for which a compute wave gets local ids.
    pub fn last_axis(&self) -> usize {
        self.workgroup_size.iter().rposition(|&size| size > 1).unwrap_or(0)
    }

    /// How many VGPRs the hardware fills. They are allocated even if `vgprs` is less.
    pub fn input_vgprs(&self) -> u32 {
        match self.stage {
            Stage::Vertex => 9,
            Stage::Fragment => self.fragment.allocated.vgprs(),
            _ if self.chip == Chip::Gfx1030 => self.last_axis() as u32 + 1,
            _ => 1,
        }
    }

    fn used_vgprs(&self) -> u32 {
        self.vgprs.max(self.input_vgprs()).max(1)
    }

    /// The number of the first shared VGPR.
    pub fn first_shared_vgpr(&self) -> u32 {
        self.used_vgprs().next_multiple_of(4)
    }

    /// The VGPRs that the hardware sets aside for each wave, without the shared ones.
    pub fn allocated_vgprs(&self) -> u32 {
        self.used_vgprs().next_multiple_of(self.vgpr_granule())
    }

    /// Occupancy as RADV reports it, where a wave64 counts as two: at most 16 for wave32 and 32 for wave64.
    pub fn waves_per_simd(&self) -> u32 {
        self.waves_with(self.used_vgprs()) * (self.lanes() / 32)
    }

    /// The most VGPRs that leave room for as many waves as these do.
    pub(crate) fn vgprs_for_same_occupancy(&self, vgprs: u32) -> u32 {
        let share = self.vgprs_of_simd() / self.waves_with(vgprs.clamp(1, 256));
        (share - share % self.vgpr_granule()).min(256)
    }

    fn vgprs_of_simd(&self) -> u32 {
        VGPR_LANES[self.chip as usize] / self.lanes()
    }

    fn vgpr_granule(&self) -> u32 {
        self.vgprs_of_simd() / 64
    }

    fn waves_with(&self, vgprs: u32) -> u32 {
        let by_registers = self.vgprs_of_simd() / vgprs.next_multiple_of(self.vgpr_granule());
        let lds_per_wave = match self.stage {
            Stage::Vertex => 0,
            Stage::Fragment => (LDS_PER_INPUT * self.fragment.inputs.len() as u32).next_multiple_of(1024),
            _ => self.lds_bytes.next_multiple_of(1024) / self.waves_per_workgroup(),
        };
        let by_lds = if lds_per_wave == 0 { WAVE_SLOTS } else { LDS_PER_SIMD.div_ceil(lds_per_wave) };
        WAVE_SLOTS.min(by_registers).min(by_lds)
    }

    /// `COMPUTE_PGM_RSRC1`, `SPI_SHADER_PGM_RSRC1_GS` or `SPI_SHADER_PGM_RSRC1_PS`.
    pub fn rsrc1(&self) -> u32 {
        const DX10_CLAMP: u32 = 1 << 21;
        const COMPUTE_WGP_MODE: u32 = 1 << 29;
        const COMPUTE_MEM_ORDERED: u32 = 1 << 30;
        const MEM_ORDERED: u32 = 1 << 25;
        let last_primitive_vgpr = if self.vertex.reads_primitive_id { 2 } else { u32::from(!self.vertex.passthrough) };
        let of_stage = match self.stage {
            Stage::Vertex => MEM_ORDERED | last_primitive_vgpr << 29,
            Stage::Fragment => MEM_ORDERED | u32::from(self.fragment.reads_provoking_vertex) << 27,
            _ => COMPUTE_WGP_MODE | COMPUTE_MEM_ORDERED,
        };
        let vgpr_blocks = (self.used_vgprs() - 1) / (256 / self.lanes());
        vgpr_blocks | u32::from(self.float_mode) << 12 | DX10_CLAMP | of_stage
    }

    /// `COMPUTE_PGM_RSRC2`, `SPI_SHADER_PGM_RSRC2_GS` or `SPI_SHADER_PGM_RSRC2_PS`.
    pub fn rsrc2(&self) -> u32 {
        let [x, y, z] = self.workgroup_ids;
        let (user_sgprs, lds) = (self.user_sgprs.len() as u32, self.lds_bytes.div_ceil(LDS_UNIT));
        let of_graphics = (user_sgprs >> 5) << 27 | (self.shared_vgprs / 8) << 28;
        let of_stage = match self.stage {
            Stage::Vertex => of_graphics | (3 * u32::from(self.vertex.reads_instance)) << 16 | lds << 19,
            Stage::Fragment => of_graphics,
            _ => bits(&[(x, 7), (y, 8), (z, 9), (self.wave_info, 10)]) | (self.last_axis() as u32) << 11 | lds << 15,
        };
        u32::from(self.scratch_bytes > 0) | (user_sgprs & 31) << 1 | of_stage
    }

    /// `COMPUTE_PGM_RSRC3`, with no instruction prefetch before the launch. That of other stages is the driver's.
    pub fn rsrc3(&self) -> u32 {
        if self.stage == Stage::Compute { self.shared_vgprs / 8 } else { 0 }
    }

    /// The registers that a driver programs for this shader alone, by their names.
    pub fn registers(&self) -> Vec<(&'static str, u32)> {
        let (vertex, fragment) = (&self.vertex, &self.fragment);
        let mut registers = vec![("RSRC1", self.rsrc1()), ("RSRC2", self.rsrc2())];
        match self.stage {
            Stage::Vertex => registers.extend([
                ("SPI_VS_OUT_CONFIG", vertex.spi_vs_out_config()),
                ("SPI_SHADER_POS_FORMAT", vertex.spi_shader_pos_format()),
                ("PA_CL_VS_OUT_CNTL", vertex.pa_cl_vs_out_cntl()),
            ]),
            Stage::Fragment => registers.extend([
                ("SPI_PS_INPUT_ENA", fragment.enabled.bits().into()),
                ("SPI_PS_INPUT_ADDR", fragment.allocated.bits().into()),
                ("SPI_SHADER_Z_FORMAT", fragment.depth_format() as u32),
                ("SPI_SHADER_COL_FORMAT", fragment.spi_shader_col_format()),
                ("CB_SHADER_MASK", fragment.cb_shader_mask()),
                ("DB_SHADER_CONTROL", fragment.db_shader_control()),
            ]),
            _ => registers.push(("RSRC3", self.rsrc3())),
        }
        registers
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
    Arguments {
        high: bool,
    },
    /// The low half of a descriptor set's address.
    DescriptorSet(u32),
    /// The low half of the address of a table that has the low half of each set's address, by its number.
    DescriptorSetTable,
    /// The low half of the push constants' address. The descriptors of dynamic buffers follow them.
    PushConstants,
    /// The push constant dword with this index.
    PushConstantDword(u32),
    /// The number of workgroups along this axis.
    WorkgroupCount(u32),
    /// Half of the scratch address, for compute on gfx1030. Its bits above 47 are undefined.
    Scratch {
        high: bool,
    },
    /// Half of the address of the [ring table](rings).
    Rings {
        high: bool,
    },
    /// The low half of the address of the descriptors that [`VertexLaunch::vertex_buffers`] lists.
    VertexBuffers,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    /// The vertices of a primitive in bits 2:0, and the provoking one in 5:3.
    VertexState,
    /// The number of samples in bits 3:0, the samples that the first run for a pixel shades in 21:6, and in 23:22
    /// one less than the vertices of a primitive.
    FragmentState,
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
    /// Bytes from the start of the set; for a dynamic buffer, from that of the push constants.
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
    /// It lies behind the push constants, and has its dynamic offset added.
    DynamicBuffer,
    TexelBuffer,
    Sampler,
    /// A storage image.
    Image,
    /// A sampled image or an input attachment, then the descriptor of its FMASK, which may be null.
    Texture,
    /// A texture, and at [`DescriptorKind::SAMPLER_OFFSET`] its sampler.
    Combined,
}

impl DescriptorKind {
    pub const SAMPLER_OFFSET: u32 = 80;

    pub const fn bytes(self) -> u32 {
        match self {
            DescriptorKind::Image => 32,
            DescriptorKind::Texture => 64,
            DescriptorKind::Combined => 96,
            _ => 16,
        }
    }
}
