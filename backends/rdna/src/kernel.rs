//! Finished code, and all that is needed to launch it.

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

/// The high half of every address that is passed in a single register.
pub const ADDRESS32_HIGH: u32 = 0xffff_8000;

/// The content of one user SGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// Bytes from the start of the set.
    pub offset: u32,
    /// Bytes from one descriptor to the next.
    pub stride: u32,
    pub count: u32,
}
