//! Machine code over virtual registers: the tables of the kernel entity, from selection to allocation.
//!
//! A virtual register is one dword, and a tuple is a run of them that one instruction defines. Each dword of a tuple
//! dies by itself, so taking a vector apart costs nothing.
//!
//! Code has two control-flow graphs over one set of labels. Lanes follow the *logical* one, which decides how long
//! vector registers live. The wave follows the *linear* one, which does so for scalar registers.

use std::ops::{Index, IndexMut, Range};

use bevy_ecs::prelude::*;
use tepui_core::entity;

use crate::isa::{Dpp, MemoryFlags, Modifiers, Opcode, Reg};

entity!(
    /// A machine instruction: a row of [`Code`] and [`Immediates`].
    pub MachineInst
);
entity!(pub Label);

/// A physical operand, a reserved register or a virtual one, with the number of dwords that it spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand(u32);

impl Operand {
    const INDEX_BITS: u32 = 27;
    pub const NONE: Operand = Operand(512);
    /// Stands for [`Source::bits`], until it is known how an instruction can read them.
    pub const CONSTANT: Operand = Operand(513);
    /// A pair of SGPRs that holds `exec` while other lanes are switched on.
    pub const SAVED_EXEC: usize = 514;
    /// VGPRs that hold nothing of any lane's, and so may be written with every lane on.
    pub const WHOLE_WAVE: Range<usize> = 516..519;
    /// On gfx1030, a VGPR that the two halves of a wave64 share.
    pub const SHARED: Operand = Operand::new(519, 1);
    /// Stands for components that lie in registers of their own, which the selector lists from [`Source::bits`] on.
    pub const LIST: Operand = Operand(515);
    pub const FIRST_VIRTUAL: usize = 520;

    #[inline]
    pub const fn new(index: usize, dwords: u32) -> Operand {
        Operand(index as u32 | dwords << Self::INDEX_BITS)
    }

    #[inline]
    pub const fn fixed(reg: Reg, dwords: u32) -> Operand {
        Operand::new(reg.0 as usize, dwords)
    }

    #[inline]
    pub const fn index(self) -> usize {
        (self.0 & ((1 << Self::INDEX_BITS) - 1)) as usize
    }

    /// 0 for what is no register.
    #[inline]
    pub const fn dwords(self) -> u32 {
        self.0 >> Self::INDEX_BITS
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        self.index() >= Self::FIRST_VIRTUAL
    }

    #[inline]
    pub const fn dword(self, position: u32) -> Operand {
        Operand::new(self.index() + position as usize, 1)
    }

    /// Visits each dword of a virtual register. Most have one, which a counted loop is slow to set up for.
    #[inline(always)]
    pub fn for_each_virtual(self, mut visit: impl FnMut(usize)) {
        if !self.is_virtual() {
            return;
        }
        let Range { mut start, end } = self.indices();
        loop {
            visit(start);
            start += 1;
            if start >= end {
                break;
            }
        }
    }

    #[inline]
    pub const fn indices(self) -> Range<usize> {
        self.index()..self.index() + self.dwords() as usize
    }
}

/// Something to read: registers or a constant, and what a vector instruction does to it on the way in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub operand: Operand,
    pub bits: u32,
    pub neg: bool,
    pub abs: bool,
    /// A 16-bit value in the upper half.
    pub high: bool,
}

impl Source {
    /// In a copy, an undefined value.
    pub const NONE: Source = Source::of(Operand::NONE);

    #[inline]
    pub const fn of(operand: Operand) -> Source {
        Source { operand, bits: 0, neg: false, abs: false, high: false }
    }

    #[inline]
    pub const fn constant(bits: u32) -> Source {
        Source { bits, ..Source::of(Operand::CONSTANT) }
    }

    #[inline]
    pub const fn float(value: f32) -> Source {
        Source::constant(value.to_bits())
    }

    #[inline]
    pub fn as_constant(self) -> Option<u32> {
        (self.operand == Operand::CONSTANT).then_some(self.bits)
    }
}

impl From<Operand> for Source {
    #[inline]
    fn from(operand: Operand) -> Source {
        Source::of(operand)
    }
}

/// Where a virtual register lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Scalar,
    Vector,
    /// A lane of a reserved VGPR.
    SpilledScalar,
    /// A dword of scratch memory.
    SpilledVector,
}

impl Bank {
    #[inline]
    pub fn is_vector(self) -> bool {
        self as u8 & 1 != 0
    }

    #[inline]
    pub fn is_spilled(self) -> bool {
        self as u8 & 2 != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub bank: Bank,
    /// The size of its tuple, and its place in it.
    pub dwords: u8,
    pub position: u8,
    /// It carries a spilled value to or from one instruction, so spilling it gains nothing.
    pub is_transient: bool,
}

/// A row for each [`Operand::index`], physical ones included.
#[derive(Component, Debug)]
pub struct Registers {
    pub rows: Vec<Register>,
    /// How many of [`Operand::WHOLE_WAVE`] are used.
    pub whole_wave: u32,
    pub has_shared: bool,
    pub has_spilled: bool,
    /// Whether there are matrix products, whose long tuples leave wide gaps.
    pub has_matrices: bool,
}

impl Default for Registers {
    fn default() -> Registers {
        let row = |index| {
            let is_vector = (256..512).contains(&index) || index >= Operand::WHOLE_WAVE.start;
            let bank = if is_vector { Bank::Vector } else { Bank::Scalar };
            Register { bank, dwords: 1, position: 0, is_transient: false }
        };
        Registers {
            rows: (0..Operand::FIRST_VIRTUAL).map(row).collect(),
            whole_wave: 0,
            has_shared: false,
            has_spilled: false,
            has_matrices: false,
        }
    }
}

impl Registers {
    pub fn clear(&mut self) {
        self.rows.truncate(Operand::FIRST_VIRTUAL);
        (self.whole_wave, self.has_shared, self.has_spilled, self.has_matrices) = (0, false, false, false);
    }

    #[inline]
    pub fn tuple(&mut self, bank: Bank, dwords: u32) -> Operand {
        let first = self.rows.len();
        for position in 0..dwords as u8 {
            self.rows.push(Register { bank, dwords: dwords as u8, position, is_transient: false });
        }
        Operand::new(first, dwords)
    }

    /// Consecutive virtual registers that need not get consecutive physical ones.
    #[inline]
    pub fn singles(&mut self, bank: Bank, dwords: u32) -> Operand {
        let first = self.rows.len();
        for _ in 0..dwords {
            self.tuple(bank, 1);
        }
        Operand::new(first, dwords)
    }

    #[inline]
    pub fn is_vector(&self, operand: Operand) -> bool {
        self.rows[operand.index()].bank.is_vector()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An instruction that is dropped if nothing reads its results.
    Pure,
    /// An instruction that always stays.
    Kept,
    /// A parallel copy to the first result, from [`Flow::sources`] at the immediate.
    Copy,
    KeptCopy,
    /// The immediate is a [`Label`].
    Label,
    /// The immediate indexes [`Flow::jumps`]. If there is a source, only its lanes follow the jump.
    Jump,
    /// Puts the address of the constant data in the result.
    ConstantsAddress,
}

/// Operands are placed as in [`Inst`](crate::isa::Inst). Those that are there come first, except for memory accesses.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub kind: Kind,
    pub op: Opcode,
    pub dst: [Operand; 2],
    pub src: [Operand; 4],
}

impl Row {
    #[inline]
    pub fn new(kind: Kind, op: Opcode) -> Row {
        Row { kind, op, dst: [Operand::NONE; 2], src: [Operand::NONE; 4] }
    }

    #[inline]
    pub fn pseudo(kind: Kind, dst: Operand) -> Row {
        Row { dst: [dst, Operand::NONE], ..Row::new(kind, Opcode::s_nop) }
    }
}

/// The instructions, and the order of those that are in use.
#[derive(Component, Debug, Default)]
pub struct Code {
    pub rows: Vec<Row>,
    pub order: Vec<MachineInst>,
    /// Where rows come from, as the first row of each run. It is empty unless the IR has source lines.
    pub lines: Vec<(u32, tepui_core::body::SourceLine)>,
    /// Whether nothing has changed since liveness was found.
    pub is_liveness_current: bool,
    /// Whether instructions have moved down since selection.
    pub is_reordered: bool,
    /// How many VGPRs the order was chosen to fit in, or 0.
    pub vgpr_goal: u32,
}

/// What register allocation does not look at.
#[derive(Clone, Copy, Debug, Default)]
pub struct Immediate {
    pub literal: u32,
    pub imm: i32,
    pub modifiers: Modifiers,
    pub memory: MemoryFlags,
    pub dpp: Option<Dpp>,
    pub freedom: Freedom,
}

/// What a load may pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freedom {
    #[default]
    None,
    /// Barriers that order only shared memory.
    Barriers,
    /// Those, and any store.
    Stores,
}

#[derive(Component, Debug, Default)]
pub struct Immediates(pub Vec<Immediate>);

impl Code {
    /// Appends an instruction.
    #[inline]
    pub fn push(&mut self, immediates: &mut Immediates, row: Row, immediate: Immediate) {
        self.order.push(self.rows.len().into());
        self.rows.push(row);
        immediates.0.push(immediate);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The virtual registers that jumps to it write.
    pub phis: Range<usize>,
    /// How many loops are around it. A loop's header is inside the loop.
    pub depth: u32,
    pub is_header: bool,
}

impl Target {
    /// How many loops are around it, leaving out the one that it heads.
    #[inline]
    pub fn outer_loops(&self) -> usize {
        (self.depth - u32::from(self.is_header)) as usize
    }
}

/// An edge of one control-flow graph or of both.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub target: Label,
    /// The branch that the wave takes, if this is a linear edge.
    pub branch: Option<Opcode>,
    /// Where the values for the target's phis start in [`Flow::sources`], if this is a logical edge.
    pub sources: Option<u32>,
    /// Whether nothing falls through, in the graphs that it is an edge of.
    pub is_final: bool,
}

#[derive(Component, Debug, Default)]
pub struct Flow {
    pub targets: Vec<Target>,
    pub jumps: Vec<Jump>,
    /// Single dwords, which copies and jumps read.
    pub sources: Vec<Source>,
}

impl Flow {
    /// Lists what a copy reads, and returns the immediate by which [`Flow::copy_sources`] finds it.
    #[inline]
    pub fn add_copy(&mut self, sources: impl IntoIterator<Item = Source>) -> Immediate {
        let imm = self.sources.len() as i32;
        self.sources.extend(sources);
        Immediate { imm, ..Immediate::default() }
    }

    #[inline]
    pub fn copy_sources(&self, row: &Row, immediate: &Immediate) -> &[Source] {
        &self.sources[immediate.imm as usize..][..row.dst[0].dwords() as usize]
    }

    /// The phis that a jump writes, and their values.
    #[inline]
    pub fn phi_sources(&self, jump: &Jump) -> (Range<usize>, &[Source]) {
        let phis = self[jump.target].phis.clone();
        jump.sources.map_or((0..0, &[]), |first| (phis.clone(), &self.sources[first as usize..][..phis.len()]))
    }
}

impl Index<Label> for Flow {
    type Output = Target;

    #[inline]
    fn index(&self, label: Label) -> &Target {
        &self.targets[label.index()]
    }
}

impl IndexMut<Label> for Flow {
    fn index_mut(&mut self, label: Label) -> &mut Target {
        &mut self.targets[label.index()]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_stay_small() {
        assert_eq!(size_of::<super::Row>(), 28);
        assert_eq!(size_of::<super::Source>(), 12);
    }
}
