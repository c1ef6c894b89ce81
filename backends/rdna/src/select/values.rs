//! Finds the registers that hold a value, and moves it between units.

use arrayvec::ArrayVec;
use tepui_core::divergence::Holding;
use tepui_core::op::eval;
use tepui_core::{Def, Op, Row, View};

use super::Selector;
use super::emit::ZERO;
use crate::isa::{Opcode, OperandType, Reg};
use crate::machine::{Bank, Operand, Source};

pub(super) type Parts = ArrayVec<Source, 12>;

/// What a value was turned into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Vgprs,
    Sgpr,
    Mask,
    Tuple,
    Descriptor,
    ImageDescriptor,
    Sampler,
    OwnDescriptor,
    Pointer,
    HighHalf,
    Sum,
    VertexBuffer,
    LaneAddress,
    Crossing,
    Factor,
}

/// Recent conversions in this basic block. It is small, which also bounds the registers that reuse keeps alive.
#[derive(Default)]
pub(super) struct Conversions([Option<(Form, Source, Operand)>; 32]);

impl Selector<'_> {
    #[inline]
    pub(super) fn holding(&self, row: impl Row) -> Holding {
        self.divergence.holdings[row.into()]
    }

    #[inline]
    pub(super) fn is_scalar(&self, row: impl Row) -> bool {
        self.holding(row) == Holding::Scalar
    }

    #[inline]
    pub(super) fn bank(&self, row: impl Row) -> Bank {
        if self.is_scalar(row) { Bank::Scalar } else { Bank::Vector }
    }

    /// The operands of `def`, if `op` defines it for the one instruction that asks.
    #[inline]
    pub(super) fn absorb<const N: usize>(&self, def: Def, op: Op) -> Option<[Def; N]> {
        self.ir.matches(def, op).filter(|_| self.survey.uses[def.index()] == 1)
    }

    /// A value of up to 32 bits.
    #[inline]
    pub(super) fn value(&self, def: Def) -> Source {
        match self.ir.op(def) {
            // Extending the sign makes more narrow constants inline.
            Op::Const => Source::constant(eval::sign_extend(self.ir.attr(def), self.ir.bits(def)) as u32),
            Op::Undef => ZERO,
            _ => self.values[def.index()],
        }
    }

    /// One dword of a value.
    pub(super) fn part(&self, def: Def, position: u32) -> Source {
        let ir = &self.ir;
        match ir.op(def) {
            Op::Const if position == 1 => Source::constant((ir.attr::<u64>(def) >> 32) as u32),
            Op::Const | Op::Undef => self.value(def),
            Op::Pack64 | Op::Vec | Op::ConstVec => self.value(ir.operand(def, position as usize)),
            _ if self.values[def.index()].operand == Operand::LIST => {
                self.lists[(self.values[def.index()].bits + position) as usize]
            }
            _ if position == 0 => self.values[def.index()],
            _ => self.values[def.index()].operand.dword(position).into(),
        }
    }

    pub(super) fn parts(&self, def: Def) -> Parts {
        (0..self.ir.shape(def).total_bits().div_ceil(32)).map(|position| self.part(def, position)).collect()
    }

    /// The value that has these 32-bit components.
    pub(super) fn list(&mut self, components: &[Source]) -> Source {
        if let &[only] = components {
            return only;
        }
        self.lists.extend_from_slice(components);
        Source { bits: (self.lists.len() - components.len()) as u32, ..Source::of(Operand::LIST) }
    }

    /// A 64-bit value, as an operand of this type can read it.
    pub(super) fn wide(&mut self, def: Def, ty: OperandType) -> Source {
        if let Some(inline) = self.ir.as_const(def).and_then(|bits| Reg::inline(bits, ty)) {
            return Operand::fixed(inline, 0).into();
        }
        let parts = self.parts(def);
        let bank = if parts.iter().any(|&part| self.is_vgpr(part)) { Bank::Vector } else { Bank::Scalar };
        self.tuple(bank, &parts).into()
    }

    /// These dwords in consecutive registers, which they may be in already.
    pub(super) fn tuple(&mut self, bank: Bank, parts: &[Source]) -> Operand {
        let (first, dwords) = (parts[0].operand, parts.len() as u32);
        if dwords == 1 {
            return if bank == Bank::Vector { self.in_vgprs(parts[0]) } else { self.in_sgpr(parts[0]) };
        }
        let follow = (0..).zip(parts).all(|(position, part)| part.operand.index() == first.index() + position);
        if !follow || !first.is_virtual() {
            return self.copy(bank, parts);
        }
        let (register, whole) = (self.registers.rows[first.index()], Operand::new(first.index(), dwords));
        let is_aligned = bank == Bank::Vector || u32::from(register.position) % dwords.min(4) == 0;
        match register.bank == bank {
            true if is_aligned && u32::from(register.position) + dwords <= register.dwords.into() => whole,
            true => self.converted(Form::Tuple, whole.into(), |this| this.copy(bank, parts)),
            false => self.in_vgprs(whole.into()),
        }
    }

    #[inline]
    pub(super) fn in_vgprs(&mut self, source: Source) -> Operand {
        if self.is_vgpr(source) {
            return source.operand;
        }
        let plain = Source { bits: source.bits, ..Source::of(source.operand) };
        self.converted(Form::Vgprs, plain, |this| match plain.operand.dwords() {
            0 | 1 => this.copy(Bank::Vector, &[plain]),
            dwords => {
                let parts: Parts = (0..dwords).map(|position| plain.operand.dword(position).into()).collect();
                this.copy(Bank::Vector, &parts)
            }
        })
    }

    /// A dword on which the active lanes agree, as a constant or in an SGPR.
    #[inline]
    pub(super) fn scalar(&mut self, source: Source) -> Source {
        if self.is_vgpr(source) { self.alu(Opcode::v_readfirstlane_b32, &[source]) } else { source }
    }

    pub(super) fn in_sgpr(&mut self, source: Source) -> Operand {
        match source.as_constant().map(Source::constant) {
            Some(constant) => self.converted(Form::Sgpr, constant, |this| this.copy(Bank::Scalar, &[constant])),
            None => self.scalar(source).operand,
        }
    }

    pub(super) fn converted(
        &mut self,
        form: Form,
        from: Source,
        convert: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        let hash = from.operand.index() as u32 + (from.bits.wrapping_mul(0x9e37_79b1) >> 28);
        // Descriptors have slots of their own, so that constants do not push them out.
        let slot = match form {
            Form::Descriptor | Form::ImageDescriptor | Form::Factor => 16 + hash as usize % 8,
            Form::Sampler | Form::OwnDescriptor | Form::VertexBuffer | Form::Pointer => 24 + hash as usize % 8,
            Form::Crossing => (hash as usize + 1) % 16,
            _ => hash as usize % 16,
        };
        match self.conversions.0[slot] {
            Some((known_form, known, result)) if (known_form, known) == (form, from) => result,
            _ => {
                let result = convert(self);
                self.conversions.0[slot] = Some((form, from, result));
                result
            }
        }
    }

    /// Forgets what holds only on the path that led here.
    pub(super) fn forget(&mut self) {
        self.conversions = Conversions::default();
        self.scc = Def::NONE;
    }
}
