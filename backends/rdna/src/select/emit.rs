//! Appends machine instructions, moving operands to where the encoding can read them.

use tepui_core::Def;

use super::Selector;
use super::values::Form;
use crate::isa::{Flags, Info, Opcode, OperandType, Reg};
use crate::machine::{Bank, Immediate, Kind, Operand, Row, Source};

pub(super) const ZERO: Source = Source::constant(0);
pub(super) const ONES: Source = Source::constant(u32::MAX);
pub(super) const NULL: Operand = Operand::fixed(Reg::NULL, 0);
const LITERAL: Operand = Operand::fixed(Reg::LITERAL, 0);

/// A scalar opcode for lane masks, in wave32 and wave64.
pub(super) type MaskOp = [Opcode; 2];
pub(super) const MASK_MOV: MaskOp = [Opcode::s_mov_b32, Opcode::s_mov_b64];
pub(super) const MASK_NOT: MaskOp = [Opcode::s_not_b32, Opcode::s_not_b64];
pub(super) const MASK_AND: MaskOp = [Opcode::s_and_b32, Opcode::s_and_b64];
pub(super) const MASK_OR: MaskOp = [Opcode::s_or_b32, Opcode::s_or_b64];
pub(super) const MASK_XOR: MaskOp = [Opcode::s_xor_b32, Opcode::s_xor_b64];
pub(super) const MASK_AND_NOT: MaskOp = [Opcode::s_and_not1_b32, Opcode::s_and_not1_b64];
pub(super) const MASK_OR_NOT: MaskOp = [Opcode::s_or_not1_b32, Opcode::s_or_not1_b64];
pub(super) const MASK_SELECT: MaskOp = [Opcode::s_cselect_b32, Opcode::s_cselect_b64];

impl Selector<'_> {
    #[inline]
    pub(super) fn for_wave(&self, op: MaskOp) -> Opcode {
        op[self.mask_dwords as usize - 1]
    }

    #[inline]
    pub(super) fn exec(&self) -> Operand {
        Operand::fixed(Reg::EXEC, self.mask_dwords)
    }

    #[inline]
    pub(super) fn is_vgpr(&self, source: Source) -> bool {
        self.registers.is_vector(source.operand)
    }

    /// The immediates of the latest instruction.
    #[inline]
    pub(super) fn last(&mut self) -> &mut Immediate {
        self.immediates.0.last_mut().expect("an instruction")
    }

    #[inline]
    pub(super) fn push(&mut self, row: Row, immediate: Immediate) {
        self.code.push(self.immediates, row, immediate);
    }

    /// An ALU instruction with one new result, which it returns.
    #[inline]
    pub(super) fn alu(&mut self, op: Opcode, sources: &[Source]) -> Source {
        let info = op.info();
        let is_scalar = !info.format.is_valu() || info.dst[0] == OperandType::Mask || info.has(Flags::SCALAR_RESULT);
        let bank = if is_scalar { Bank::Scalar } else { Bank::Vector };
        let dst = self.registers.tuple(bank, info.dst[0].dwords(self.mask_dwords * 32));
        self.alu_as(Kind::Pure, op, [dst, Operand::NONE], sources);
        dst.into()
    }

    #[inline]
    pub(super) fn mask_alu(&mut self, op: MaskOp, sources: &[Source]) -> Source {
        self.alu(self.for_wave(op), sources)
    }

    /// An ALU instruction with these results.
    #[inline]
    pub(super) fn alu_into(&mut self, op: Opcode, dst: &[Operand], sources: &[Source]) {
        self.alu_as(Kind::Pure, op, padded(dst), sources);
    }

    /// An instruction that stays even if nothing is seen to read it: it has an effect, writes a physical register, or
    /// updates a virtual one in place for a later iteration.
    #[inline]
    pub(super) fn keep(&mut self, op: Opcode, dst: &[Operand], sources: &[Source]) {
        self.alu_as(Kind::Kept, op, padded(dst), sources);
    }

    fn alu_as(&mut self, kind: Kind, op: Opcode, dst: [Operand; 2], sources: &[Source]) {
        let info = op.info();
        let mut row = Row { dst, ..Row::new(kind, op) };
        let mut immediate = Immediate::default();
        let mut bus = Bus::new(info);
        // A mask cannot move to a VGPR, so it gets its place on the bus first.
        for (index, &source) in sources.iter().enumerate().rev() {
            let is_out_of_reach = source.high && info.op_sel_on(self.launch.chip) >> index & 1 == 0;
            let source = if is_out_of_reach { self.in_low_half(source) } else { source };
            let modifiers = &mut immediate.modifiers;
            modifiers.neg |= u8::from(source.neg) << index;
            modifiers.abs |= u8::from(source.abs) << index;
            modifiers.op_sel |= u8::from(source.high) << index;
            row.src[index] =
                if self.is_vgpr(source) { source.operand } else { self.place(source, info.src[index], &mut bus) };
        }
        immediate.literal = bus.literal.unwrap_or(0);
        if info.has(Flags::WRITES_SCC) {
            self.scc = Def::NONE;
        }
        self.push(row, immediate);
    }

    #[cold]
    fn in_low_half(&mut self, source: Source) -> Source {
        let whole = Source::of(source.operand);
        let shift = |this: &mut Self| this.alu(Opcode::v_lshrrev_b32, &[Source::constant(16), whole]).operand;
        Source { operand: self.converted(Form::HighHalf, whole, shift), high: false, ..source }
    }

    /// Finds a way for an instruction to read a constant or SGPRs.
    fn place(&mut self, source: Source, ty: OperandType, bus: &mut Bus) -> Operand {
        let Some(bits) = source.as_constant() else {
            let fits = source.operand.dwords() == 0 || bus.admit(source.operand);
            return if fits { source.operand } else { self.in_vgprs(source) };
        };
        if ty == OperandType::Mask {
            let mask = self.mask_alu(MASK_MOV, &[source]);
            return self.place(mask, ty, bus);
        }
        // Only inline constants are read as 64 bits, and those are signed.
        if let Some(inline) = Reg::inline(bits as i32 as u64, ty) {
            return Operand::fixed(inline, 0);
        }
        let bits = if ty.bits() == 16 { bits & 0xffff } else { bits };
        if bus.takes_literal && bus.literal.is_none_or(|literal| literal == bits) && bus.admit(LITERAL) {
            bus.literal = Some(bits);
            return LITERAL;
        }
        if bus.is_full() {
            return self.in_vgprs(source);
        }
        let sgpr = self.in_sgpr(source);
        bus.admit(sgpr);
        sgpr
    }

    /// Gathers dwords in a new tuple.
    pub(super) fn copy(&mut self, bank: Bank, parts: &[Source]) -> Operand {
        let dst = self.registers.tuple(bank, parts.len() as u32);
        let immediate = self.flow.add_copy(parts.iter().copied());
        self.push(Row::pseudo(Kind::Copy, dst), immediate);
        dst
    }
}

#[inline]
fn padded(dst: &[Operand]) -> [Operand; 2] {
    [0, 1].map(|index| dst.get(index).copied().unwrap_or(Operand::NONE))
}

/// The scalar values that one instruction reads.
struct Bus {
    values: [Operand; 2],
    used: usize,
    capacity: usize,
    literal: Option<u32>,
    takes_literal: bool,
}

impl Bus {
    #[inline]
    fn new(info: &Info) -> Bus {
        let capacity = match info.format.is_valu() {
            true if info.has(Flags::ONE_SCALAR) => 1,
            true => 2,
            false => usize::MAX,
        };
        // Assemblers disagree on what a literal means to a mixed-precision instruction.
        Bus { values: [Operand::NONE; 2], used: 0, capacity, literal: None, takes_literal: !info.has(Flags::MIX) }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.used == self.capacity
    }

    #[inline]
    fn admit(&mut self, operand: Operand) -> bool {
        if self.values.contains(&operand) {
            return true;
        }
        if self.is_full() {
            return false;
        }
        self.values[self.used & 1] = operand;
        self.used += 1;
        true
    }
}
