//! A machine instruction over physical registers.

use super::Opcode;

/// An operand, numbered as in a nine-bit source field: the first register of a tuple, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Reg = Reg(106);
    pub const NULL: Reg = Reg(124);
    pub const M0: Reg = Reg(125);
    pub const EXEC: Reg = Reg(126);
    pub const EXEC_HI: Reg = Reg(127);
    pub const ZERO: Reg = Reg(128);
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

/// Which of an opcode's encodings an instruction uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The format that the table gives for the opcode.
    #[default]
    Native,
    /// A VOP1, VOP2 or VOPC opcode in the 64-bit encoding.
    Vop3,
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

/// Vector ALU modifiers. Each mask has one bit for each source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// `neg_lo` in VOP3P.
    pub neg: u8,
    /// `neg_hi` in VOP3P.
    pub abs: u8,
    /// Bit 3 selects the half of the destination.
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
/// | MUBUF | loaded data | descriptor, vector address, scalar offset, stored data | offset |
/// | Global, scratch | loaded data | scalar base or `NULL`, vector address, none, stored data | offset |
/// | DS | loaded data | none, address, first data, second data | offset, or `offset0 + (offset1 << 8)` |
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
}

impl Inst {
    /// An instruction with no operands or modifiers.
    pub fn new(op: Opcode) -> Inst {
        Inst {
            op,
            form: Form::Native,
            dst: [Reg::NONE; 2],
            src: [Reg::NONE; 4],
            literal: 0,
            imm: 0,
            modifiers: Modifiers::default(),
            memory: MemoryFlags::empty(),
            dpp: None,
        }
    }
}
