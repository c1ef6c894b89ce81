//! What the table says about an opcode.

use super::table::{INFOS, Opcode};
use super::{Chip, ImageOperands};

const CHIPS: usize = Chip::ALL.len();
/// The number of an opcode on a chip that lacks it.
pub(super) const ABSENT: u16 = u16::MAX;
/// What the table adds to the numbers of typed buffer loads.
pub(super) const TYPED_BASE: u32 = 256;

/// The shortest encoding of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// gfx1100's interpolation, from registers.
    Vinterp,
    /// gfx1030's interpolation, from LDS.
    Vintrp,
    Ldsdir,
    Exp,
    Ds,
    Mubuf,
    Mimg,
    Global,
    Scratch,
}

impl Format {
    pub(super) const COUNT: usize = Format::Scratch as usize + 1;

    /// Whether the scalar unit computes this. Branches, waits and messages (`Sopp`) do not count.
    pub const fn is_salu(self) -> bool {
        matches!(self, Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc)
    }

    pub const fn is_valu(self) -> bool {
        matches!(self, Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p | Format::Vinterp)
    }

    /// Whether this is a vector ALU encoding of one word, which has no room for modifiers.
    pub const fn is_short_valu(self) -> bool {
        matches!(self, Format::Vop1 | Format::Vop2 | Format::Vopc)
    }

    /// Whether this is a vector memory access, counted by `vmcnt` or `vscnt`.
    pub const fn is_vmem(self) -> bool {
        matches!(self, Format::Mubuf | Format::Mimg | Format::Global | Format::Scratch)
    }

    /// Whether a descriptor names the memory. An atomic then returns into its data.
    pub const fn has_descriptor(self) -> bool {
        matches!(self, Format::Mubuf | Format::Mimg)
    }

    /// What VOP3 adds to the opcode numbers of this format.
    pub(super) const fn vop3_base(self) -> u16 {
        match self {
            Format::Vop2 => 256,
            Format::Vop1 => 384,
            _ => 0,
        }
    }
}

/// How an operand is read or written. `B` types are unsigned integers or plain bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandType {
    None,
    B8,
    I8,
    B16,
    I16,
    F16,
    B32,
    I32,
    F32,
    B64,
    I64,
    F64,
    B96,
    B128,
    B256,
    B512,
    PackedB16,
    PackedF16,
    PackedBf16,
    /// One bit for each lane, in scalar registers.
    Mask,
    /// A 16 by 16 accumulator, spread over the wave.
    Matrix,
}

impl OperandType {
    /// The width of one lane's value; 0 where it depends on the wave size.
    pub const fn bits(self) -> u32 {
        match self {
            Self::None | Self::Mask | Self::Matrix => 0,
            Self::B8 | Self::I8 => 8,
            Self::B16 | Self::I16 | Self::F16 => 16,
            Self::B32 | Self::I32 | Self::F32 | Self::PackedB16 | Self::PackedF16 | Self::PackedBf16 => 32,
            Self::B64 | Self::I64 | Self::F64 => 64,
            Self::B96 => 96,
            Self::B128 => 128,
            Self::B256 => 256,
            Self::B512 => 512,
        }
    }

    /// How many registers the operand takes.
    pub const fn dwords(self, wave_size: u32) -> u32 {
        match self {
            Self::Mask => wave_size / 32,
            Self::Matrix => 256 / wave_size,
            _ => self.bits().div_ceil(32),
        }
    }

    pub const fn is_none(self) -> bool {
        matches!(self, Self::None)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::PackedF16 | Self::PackedBf16)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub const fn is_packed(self) -> bool {
        matches!(self, Self::PackedB16 | Self::PackedF16 | Self::PackedBf16)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITES_SCC = 1;
        const READS_SCC = 1 << 1;
        /// Writes `exec` without naming it: `v_cmpx_*`, and `s_*exec_*`, which reads it too.
        const WRITES_EXEC = 1 << 2;
        /// The last source is the old value of the destination, and must be the same register.
        const ACCUMULATES = 1 << 3;
        /// The first two sources may be exchanged. For compares, ask [`Opcode::swapped`].
        const COMMUTATIVE = 1 << 4;
        const TRANSCENDENTAL = 1 << 5;
        /// Takes `neg` and `abs` on the sources in [`Info::float_sources`].
        const FLOAT_MODIFIERS = 1 << 6;
        const CLAMP = 1 << 7;
        const OMOD = 1 << 8;
        /// Has no 64-bit encoding.
        const NO_VOP3 = 1 << 9;
        const NO_DPP = 1 << 10;
        /// A vector operation whose result is one value in an SGPR.
        const SCALAR_RESULT = 1 << 11;
        /// May read one scalar value, where others may read two.
        const ONE_SCALAR = 1 << 12;
        /// `op_sel_hi` makes a source an f16, and `op_sel` then picks its half.
        const MIX = 1 << 13;
        /// `neg` marks the first two sources as signed.
        const SIGN_SELECT = 1 << 14;
        /// Has a 16-bit immediate, read as unsigned.
        const IMMEDIATE = 1 << 15;
        const SIGNED_IMMEDIATE = 1 << 16;
        const BRANCH = 1 << 17;
        const LOAD = 1 << 18;
        const STORE = 1 << 19;
        /// Outside LDS, the old value is returned only with `GLC`.
        const ATOMIC = 1 << 20;
        /// Converts according to the descriptor's format.
        const FORMATTED = 1 << 21;
        /// Loads into the low half of a register and keeps the other.
        const D16_LOW = 1 << 22;
        /// Loads into, or stores from, the high half of a register.
        const D16_HIGH = 1 << 23;
        /// Has two offsets, in elements.
        const TWO_ADDRESSES = 1 << 24;
        /// The offsets count 64 elements at a time.
        const STRIDE64 = 1 << 25;
        /// Takes its format from the instruction, and not from the descriptor.
        const TYPED = 1 << 26;
    }
}

/// A row of the opcode table.
#[derive(Clone, Copy, Debug)]
pub struct Info {
    pub name: &'static str,
    pub format: Format,
    pub dst: [OperandType; 2],
    /// A vector address can be wider or absent, and a texel narrower: see [`Inst::src_dwords`](super::Inst::src_dwords).
    pub src: [OperandType; 4],
    pub flags: Flags,
    /// One more than the index of the last source.
    pub sources: u8,
    /// The sources that take `neg` and `abs`, a bit each.
    pub float_sources: u8,
    /// The bits of `op_sel` that have a meaning.
    pub op_sel: u8,
    /// The bits of `op_sel_hi` that have a meaning.
    pub op_sel_hi: u8,
    pub image: ImageOperands,
    codes: [u16; CHIPS],
}

impl Info {
    pub(super) const fn new(format: Format, results: &[OperandType], sources: &[OperandType], flags: Flags) -> Info {
        let mut info = Info {
            name: "",
            format,
            dst: [OperandType::None; 2],
            src: [OperandType::None; 4],
            flags,
            sources: sources.len() as u8,
            float_sources: 0,
            op_sel: 0,
            op_sel_hi: 0,
            image: ImageOperands::empty(),
            codes: [0; CHIPS],
        };
        info.dst.split_at_mut(results.len()).0.copy_from_slice(results);
        info.src.split_at_mut(sources.len()).0.copy_from_slice(sources);
        if format.is_valu() {
            info.derive_modifiers();
        }
        info
    }

    pub(super) const fn named(mut self, name: &'static str, codes: [u16; CHIPS]) -> Info {
        if matches!(self.format, Format::Mimg) {
            self.image = ImageOperands::of_mnemonic(name);
        }
        Info { name, codes, ..self }
    }

    const fn derive_modifiers(&mut self) {
        let is_vop3p = matches!(self.format, Format::Vop3p);
        let mut index = 0;
        while index < self.encoded_sources() {
            let ty = self.src[index];
            if ty.is_float() || (self.has(Flags::FLOAT_MODIFIERS) && index < 2) {
                self.float_sources |= 1 << index;
            }
            if is_vop3p && (ty.is_packed() || self.has(Flags::MIX)) {
                self.op_sel_hi |= 1 << index;
            }
            if ty.bits() == 16 {
                self.op_sel |= 1 << index;
            }
            if ty.bits() == 64 {
                self.flags = self.flags.union(Flags::NO_DPP);
            }
            index += 1;
        }
        if self.dst[1].bits() == 16 {
            // A swap's second source is its first result.
            self.op_sel = 1;
        }
        if is_vop3p {
            self.op_sel = self.op_sel_hi;
        } else if self.dst[0].bits() == 16 {
            self.op_sel |= 8;
        }
        if self.dst[0].bits() == 64 {
            self.flags = self.flags.union(Flags::NO_DPP);
        }
        if self.float_sources != 0 {
            self.flags = self.flags.union(Flags::FLOAT_MODIFIERS);
        }
    }

    /// Whether any of these flags is set.
    #[inline]
    pub const fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// The opcode number in the native format.
    #[inline]
    pub const fn code(&self, chip: Chip) -> u16 {
        self.codes[chip as usize]
    }

    /// The bits of `op_sel` that a chip has. gfx1030 has none for the opcodes that have a 32-bit encoding.
    #[inline]
    pub const fn op_sel_on(&self, chip: Chip) -> u8 {
        if matches!(chip, Chip::Gfx1030) && self.format.is_short_valu() { 0 } else { self.op_sel }
    }

    /// The source that must be the destination's register.
    #[inline]
    pub const fn accumulator(&self) -> Option<usize> {
        if self.has(Flags::ACCUMULATES) { Some(self.sources as usize - 1) } else { None }
    }

    /// How many sources have a field in the longest ALU encoding.
    #[inline]
    pub(super) const fn encoded_sources(&self) -> usize {
        let named = self.sources as usize - self.has(Flags::ACCUMULATES) as usize;
        if named > 3 { 3 } else { named }
    }

    /// Whether VOP3 holds a scalar destination in place of `abs` and `op_sel`.
    #[inline]
    pub const fn has_carry_out(&self) -> bool {
        matches!(self.dst[1], OperandType::Mask)
    }
}

/// No opcode number is this large.
const CODES: usize = 1024;

static BY_CODE: [[[Option<Opcode>; CODES]; Format::COUNT]; CHIPS] = {
    let mut table = [[[None; CODES]; Format::COUNT]; CHIPS];
    let mut index = 0;
    while index < CHIPS * Opcode::ALL.len() {
        let (op, chip) = (Opcode::ALL[index / CHIPS], Chip::ALL[index % CHIPS]);
        if chip.has(op) {
            let slot = &mut table[chip as usize][op.info().format as usize][op.info().code(chip) as usize];
            assert!(slot.is_none(), "two opcodes share a number");
            *slot = Some(op);
        }
        index += 1;
    }
    table
};

impl Opcode {
    /// Whether it counts as an instruction when code is compared. Hints and padding do not.
    pub const fn is_counted(self) -> bool {
        !matches!(self, Opcode::s_delay_alu | Opcode::s_nop | Opcode::s_clause | Opcode::s_code_end)
    }

    #[inline]
    pub const fn info(self) -> &'static Info {
        &INFOS[self as usize]
    }

    pub(super) const fn from_code(chip: Chip, format: Format, code: u16) -> Option<Opcode> {
        if (code as usize) < CODES { BY_CODE[chip as usize][format as usize][code as usize] } else { None }
    }
}
