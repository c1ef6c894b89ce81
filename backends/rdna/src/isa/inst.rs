//! A machine instruction over physical registers.

use super::{Flags, Format, ImageFields, ImageOperands, Opcode, OperandType};

/// An operand, numbered as in a nine-bit source field: the first register of a tuple, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Reg = Reg(106);
    pub const VCC_HI: Reg = Reg(107);
    pub const NULL: Reg = Reg(124);
    pub const M0: Reg = Reg(125);
    pub const EXEC: Reg = Reg(126);
    pub const EXEC_HI: Reg = Reg(127);
    pub const ZERO: Reg = Reg(128);
    pub const INVERSE_TWO_PI: Reg = Reg(248);
    pub const SCC: Reg = Reg(253);
    /// Stands for [`Inst::literal`].
    pub const LITERAL: Reg = Reg(255);
    /// An operand that the instruction does not have.
    pub const NONE: Reg = Reg(u16::MAX);

    pub const fn sgpr(index: u16) -> Reg {
        Reg(index)
    }

    pub const fn vgpr(index: u16) -> Reg {
        Reg(256 + index)
    }

    pub const fn is_vgpr(self) -> bool {
        self.0 >= 256 && self.0 < 512
    }

    /// Whether this is a scalar register, `vcc`, `m0` and `exec` included.
    pub const fn is_scalar(self) -> bool {
        self.0 < 128 && self.0 != Reg::NULL.0
    }
}

/// Consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegRange {
    pub first: Reg,
    pub dwords: u16,
}

impl RegRange {
    /// The registers' numbers, as in [`Reg`].
    pub fn numbers(self) -> std::ops::Range<usize> {
        usize::from(self.first.0)..usize::from(self.first.0) + usize::from(self.dwords)
    }

    pub fn overlaps(self, other: RegRange) -> bool {
        self.numbers().start < other.numbers().end && other.numbers().start < self.numbers().end
    }
}

/// Which of an opcode's encodings an instruction uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The format that the table gives for the opcode.
    #[default]
    Native,
    /// A VOP1, VOP2 or VOPC opcode in the 64-bit encoding.
    Vop3,
    /// Only on gfx1030: a VOP1, VOP2 or VOPC opcode on parts of registers, as its [`SdwaFields`](super::SdwaFields) say.
    Sdwa,
    /// Only on gfx1030: a scattered image address of over five registers. [`Inst::far_addresses`] names the rest.
    LongAddress,
}

/// A data-parallel permutation of the first source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The `DPP_CTRL` field.
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub bound_control: bool,
    pub fetch_inactive: bool,
}

impl Dpp {
    pub const ROW_MIRROR: u16 = 0x140;
    pub const ROW_HALF_MIRROR: u16 = 0x141;
    /// These five take a lane count, index or mask in their low four bits.
    pub const ROW_SHL: u16 = 0x100;
    pub const ROW_SHR: u16 = 0x110;
    pub const ROW_ROR: u16 = 0x120;
    pub const ROW_SHARE: u16 = 0x150;
    pub const ROW_XMASK: u16 = 0x160;
    /// Not a `DPP_CTRL` value: selects DPP8, whose eight 3-bit lane numbers are in [`Inst::literal`].
    pub const EIGHT_LANES: u16 = 0xffff;

    /// A permutation that writes every active lane, and reads zero from missing and inactive ones.
    pub const fn new(control: u16) -> Dpp {
        Dpp { control, row_mask: 15, bank_mask: 15, bound_control: true, fetch_inactive: false }
    }

    /// The control with which lane `i` of each quad reads lane `lanes[i]`.
    pub const fn quad_perm(lanes: [u16; 4]) -> u16 {
        lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6
    }
}

/// Vector ALU modifiers. Each mask has one bit for each source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// `neg_lo` in VOP3P.
    pub neg: u8,
    /// `neg_hi` in VOP3P.
    pub abs: u8,
    /// Bit 3 selects the half of the destination. In the 32-bit encodings only VGPRs have a high half.
    /// For `v_permlane16` and `v_permlanex16`, bit 0 fetches inactive lanes and bit 1 is the bound control.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub omod: u8,
    pub clamp: bool,
}

bitflags::bitflags! {
    /// Cache policy and addressing of a memory instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u8 {
        const GLC = 1;
        const SLC = 2;
        const DLC = 4;
        const OFFEN = 8;
        const IDXEN = 16;
        /// An image's coordinates, level and bias have 16 bits.
        const A16 = 32;
        /// An image's channels have 16 bits.
        const D16 = 64;
        /// An image access has one more result, which says whether its texels were resident.
        const TFE = 128;
    }
}

/// One instruction. Operands that an encoding implies (`vcc`, the accumulator of `v_fmac`) are spelt out;
/// `scc` and `exec` are not.
///
/// | Format | `dst` | `src` | `imm` |
/// |---|---|---|---|
/// | Scalar ALU | result | sources | `simm16`; for a branch, in dwords from the next instruction |
/// | Vector ALU | result or compare mask, carry out | sources; a mask or carry in is the third | |
/// | SMEM | data | base, scalar offset or `NULL` | offset |
/// | MUBUF | loaded data | descriptor, vector address, scalar offset, stored data | offset; a typed load has its format in `literal` |
/// | MIMG | loaded data | descriptor, vector address, sampler, stored data | [`ImageFields`] |
/// | Global, scratch | loaded data | scalar base or `NULL`, vector address, none, stored data | offset |
/// | DS | loaded data | none, address, first data, second data | offset, or `offset0 + (offset1 << 8)` |
/// | VINTERP | result | three VGPRs | `wait_exp` |
/// | VINTRP, LDSDIR | result | `m0`, barycentric, accumulator | [`ParameterFields`](super::ParameterFields) |
/// | Export | | a VGPR or none for each channel | [`ExportFields`](super::ExportFields) |
///
/// `v_fmamk` and `v_fmaak` have three sources in the order of `v_fma`, one of them `LITERAL`. A returning buffer
/// or image atomic has one register as both `dst[0]` and `src[3]`. `v_swap_b32 a, b` has `dst` `[a, b]` and `src` `[b, a]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Opcode,
    pub form: Form,
    pub dst: [Reg; 2],
    pub src: [Reg; 4],
    pub literal: u32,
    pub imm: i32,
    pub modifiers: Modifiers,
    pub memory: MemoryFlags,
    pub dpp: Option<Dpp>,
    pub far_addresses: [u8; 8],
}

impl Inst {
    /// An instruction with no operands or modifiers. Packed sources give their high halves to the high result.
    #[inline]
    pub fn new(op: Opcode) -> Inst {
        let info = op.info();
        let op_sel_hi = if info.has(Flags::MIX) { 0 } else { info.op_sel_hi };
        Inst {
            op,
            form: Form::Native,
            dst: [Reg::NONE; 2],
            src: [Reg::NONE; 4],
            literal: 0,
            imm: 0,
            modifiers: Modifiers { op_sel_hi, ..Modifiers::default() },
            memory: MemoryFlags::empty(),
            dpp: None,
            far_addresses: [0; 8],
        }
    }

    /// An instruction with these leading operands, in its native form.
    ///
    /// # Panics
    /// If there are more than two results or four sources.
    #[inline]
    pub fn with(op: Opcode, dst: &[Reg], src: &[Reg]) -> Inst {
        let mut inst = Inst::new(op);
        inst.dst[..dst.len()].copy_from_slice(dst);
        inst.src[..src.len()].copy_from_slice(src);
        inst
    }

    /// The format in which this instruction is encoded.
    #[inline]
    pub fn format(&self) -> Format {
        if self.form == Form::Vop3 && self.op.info().format != Format::Vop3p {
            Format::Vop3
        } else {
            self.op.info().format
        }
    }

    #[inline]
    pub fn has_literal(&self) -> bool {
        self.src[..3].contains(&Reg::LITERAL)
    }

    /// The length of the encoding in dwords.
    #[inline]
    pub fn words(&self) -> u32 {
        use Format::*;
        let short = matches!(self.format(), Sop1 | Sop2 | Sopk | Sopc | Sopp | Vop1 | Vop2 | Vopc | Vintrp | Ldsdir);
        let extra = match self.form {
            Form::LongAddress => (self.image_address_dwords() - 1).div_ceil(4),
            Form::Sdwa => 1,
            _ => u32::from(self.has_literal() || self.dpp.is_some() || self.is_scattered()),
        };
        2 - u32::from(short) + extra
    }

    /// Whether this is an image instruction that names each of its address registers.
    #[inline]
    pub fn is_scattered(&self) -> bool {
        self.op.info().format == Format::Mimg && ImageFields::unpack(self.imm).scattered
    }

    pub fn image_address_dwords(&self) -> u32 {
        self.op.image_address_dwords(ImageFields::unpack(self.imm).dim, self.memory.contains(MemoryFlags::A16))
    }

    /// The runs of registers that make up an image instruction's address.
    pub fn image_address_runs(&self) -> impl Iterator<Item = RegRange> {
        let dwords = self.image_address_dwords() as u16;
        let runs = match self.form {
            Form::LongAddress => dwords,
            _ if self.is_scattered() => dwords.min(5),
            _ => 1,
        };
        let further = self.literal.to_le_bytes().into_iter().chain(self.far_addresses);
        let firsts = std::iter::once(self.src[1]).chain(further.map(|index| Reg::vgpr(index.into())));
        (1..=runs)
            .zip(firsts)
            .map(move |(run, first)| RegRange { first, dwords: if run == runs { dwords - runs + 1 } else { 1 } })
    }

    /// The registers of an image instruction's address.
    pub fn image_address(&self) -> impl Iterator<Item = Reg> {
        self.image_address_runs().flat_map(RegRange::numbers).map(|number| Reg(number as u16))
    }

    fn image_data_dwords(&self) -> u32 {
        let is_gather = self.op.info().image.contains(ImageOperands::GATHER);
        let channels = if is_gather { 4 } else { ImageFields::unpack(self.imm).dmask.count_ones() };
        let dwords = if self.memory.contains(MemoryFlags::D16) { channels.div_ceil(2) } else { channels };
        dwords + u32::from(self.memory.contains(MemoryFlags::TFE))
    }

    /// How a source is read, given the modifiers.
    pub fn src_type(&self, index: usize) -> OperandType {
        let info = self.op.info();
        if info.has(Flags::MIX) && self.modifiers.op_sel_hi >> index & 1 != 0 {
            OperandType::F16
        } else {
            info.src[index]
        }
    }

    /// How many registers a source takes; 0 if this instruction has no such source.
    pub fn src_dwords(&self, index: usize, wave_size: u32) -> u32 {
        let info = self.op.info();
        match (info.format, index) {
            (Format::Mubuf, 1) => (self.memory & (MemoryFlags::OFFEN | MemoryFlags::IDXEN)).bits().count_ones(),
            (Format::Mimg, 1) if !self.is_scattered() => self.image_address_dwords(),
            (Format::Mimg, 3) if info.has(Flags::STORE) => self.image_data_dwords(),
            (Format::Global, 1) if !self.src[0].is_scalar() => 2,
            (Format::Scratch, 1) | (Format::Exp, _) if self.src[index] == Reg::NONE => 0,
            _ => info.src[index].dwords(wave_size),
        }
    }

    /// How many registers a result takes; 0 if this instruction has no such result.
    pub fn dst_dwords(&self, index: usize, wave_size: u32) -> u32 {
        let info = self.op.info();
        let returns_nothing =
            info.has(Flags::ATOMIC) && info.format.is_vmem() && !self.memory.contains(MemoryFlags::GLC);
        match (info.format, index) {
            _ if returns_nothing => 0,
            (Format::Mimg, 0) if info.has(Flags::LOAD) => self.image_data_dwords(),
            _ => info.dst[index].dwords(wave_size),
        }
    }

    /// The registers among the sources, leaving out constants, `null` and `scc`.
    pub fn reads(&self, wave_size: u32) -> impl Iterator<Item = RegRange> {
        let scattered = self.image_address_runs().skip(1).take(if self.is_scattered() { usize::MAX } else { 0 });
        let sources = (0..4).filter_map(move |index| registers(self.src[index], self.src_dwords(index, wave_size)));
        sources.chain(scattered)
    }

    /// The registers among the results, leaving out `null`.
    pub fn writes(&self, wave_size: u32) -> impl Iterator<Item = RegRange> {
        (0..2).filter_map(move |index| registers(self.dst[index], self.dst_dwords(index, wave_size)))
    }
}

fn registers(first: Reg, dwords: u32) -> Option<RegRange> {
    (dwords > 0 && (first.is_scalar() || first.is_vgpr())).then_some(RegRange { first, dwords: dwords as u16 })
}
