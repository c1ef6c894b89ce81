//! Where the chips' encodings differ. Each array has an entry for each [`Chip`](super::Chip).

use super::{Inst, MemoryFlags as F, Opcode, Reg};

/// The bit that each memory flag has in the first two words.
pub struct MemoryLayout(&'static [(F, u32)]);

impl MemoryLayout {
    #[inline]
    pub fn pack(&self, flags: F) -> u64 {
        if flags.is_empty() {
            return 0;
        }
        self.0.iter().map(|&(flag, bit)| u64::from(flags.contains(flag)) << bit).sum()
    }

    pub fn unpack(&self, first: u32, second: u32) -> F {
        let words = u64::from(second) << 32 | u64::from(first);
        self.0.iter().filter(|(_, bit)| words >> bit & 1 != 0).map(|&(flag, _)| flag).collect()
    }
}

pub const SMEM: [MemoryLayout; 2] =
    [MemoryLayout(&[(F::GLC, 14), (F::DLC, 13)]), MemoryLayout(&[(F::GLC, 16), (F::DLC, 14)])];

pub const MUBUF: [MemoryLayout; 2] = [
    MemoryLayout(&[(F::GLC, 14), (F::DLC, 13), (F::SLC, 12), (F::OFFEN, 54), (F::IDXEN, 55), (F::TFE, 53)]),
    MemoryLayout(&[(F::GLC, 14), (F::DLC, 15), (F::SLC, 54), (F::OFFEN, 12), (F::IDXEN, 13), (F::TFE, 55)]),
];

pub const FLAT: [MemoryLayout; 2] = [
    MemoryLayout(&[(F::GLC, 14), (F::DLC, 13), (F::SLC, 15)]),
    MemoryLayout(&[(F::GLC, 16), (F::DLC, 12), (F::SLC, 17)]),
];

/// The lowest bit of a typed load's opcode.
pub const TYPED_OPCODE: [u32; 2] = [15, 16];
/// The lowest bit of the field that tells global from scratch.
pub const SEGMENT: [u32; 2] = [16, 14];

/// The lowest bit of each field. Only the sampler is in the second word.
pub struct ImageLayout {
    pub address_words: u32,
    pub dim: u32,
    pub unorm: u32,
    pub sampler: u32,
    pub flags: MemoryLayout,
}

pub const MIMG: [ImageLayout; 2] = [
    ImageLayout {
        address_words: 0,
        dim: 2,
        unorm: 7,
        sampler: 26,
        flags: MemoryLayout(&[(F::GLC, 14), (F::DLC, 13), (F::SLC, 12), (F::A16, 16), (F::D16, 17), (F::TFE, 53)]),
    },
    ImageLayout {
        address_words: 1,
        dim: 3,
        unorm: 12,
        sampler: 21,
        flags: MemoryLayout(&[(F::GLC, 13), (F::DLC, 7), (F::SLC, 25), (F::A16, 62), (F::D16, 63), (F::TFE, 16)]),
    },
];

pub const GFX1030_NULL: Reg = Reg::M0;
/// As the scalar base of a scratch access, it turns the vector address off too.
pub const GFX1030_NO_ADDRESS: Reg = Reg::EXEC_HI;

/// Exchanges the numbers of `m0` and `null`, and the data of an LDS compare and swap. It is its own inverse.
#[inline]
pub fn respell_for_gfx1030(mut inst: Inst) -> Inst {
    for reg in inst.dst.iter_mut().chain(&mut inst.src) {
        reg.0 ^= u16::from(reg.0 >> 1 == Reg::NULL.0 >> 1);
    }
    if compares_first_on_gfx1030(inst.op) {
        inst.src.swap(2, 3);
    }
    inst
}

#[inline]
pub fn compares_first_on_gfx1030(op: Opcode) -> bool {
    let info = op.info();
    info.format == super::Format::Ds && info.has(super::Flags::ATOMIC) && info.sources == 4
}
