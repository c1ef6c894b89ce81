//! Booleans: comparisons, logic, and the moves between `scc`, scalar booleans and lane masks.

use tepui_core::{Def, Inst, Op, Result, View};

use super::Selector;
use super::emit::{MASK_AND, MASK_AND_NOT, MASK_NOT, MASK_OR, MASK_OR_NOT, MASK_SELECT, MASK_XOR, NULL, ONES, ZERO};
use super::values::Form;
use crate::isa::Opcode::{self, *};
use crate::isa::OperandType;
use crate::machine::{Bank, Operand, Source};

fn is_integer_comparison(op: Op) -> bool {
    matches!(op, Op::IEq | Op::INe | Op::ILt | Op::IGe | Op::ULt | Op::UGe)
}

fn scalar_comparison(op: Op, bits: u8) -> Option<Opcode> {
    Some(match (op, bits) {
        (Op::IEq, 32) => s_cmp_eq_u32,
        (Op::INe, 32) => s_cmp_lg_u32,
        (Op::ILt, 32) => s_cmp_lt_i32,
        (Op::IGe, 32) => s_cmp_ge_i32,
        (Op::ULt, 32) => s_cmp_lt_u32,
        (Op::UGe, 32) => s_cmp_ge_u32,
        (Op::IEq, 64) => s_cmp_eq_u64,
        (Op::INe, 64) => s_cmp_lg_u64,
        _ => return None,
    })
}

fn vector_comparison(op: Op, bits: u8) -> Option<Opcode> {
    let [half, single, double] = match op {
        Op::FEq => [v_cmp_eq_f16, v_cmp_eq_f32, v_cmp_eq_f64],
        Op::FNeu => [v_cmp_neq_f16, v_cmp_neq_f32, v_cmp_neq_f64],
        Op::FLt => [v_cmp_lt_f16, v_cmp_lt_f32, v_cmp_lt_f64],
        Op::FGe => [v_cmp_ge_f16, v_cmp_ge_f32, v_cmp_ge_f64],
        Op::IEq => [v_cmp_eq_u16, v_cmp_eq_u32, v_cmp_eq_u64],
        Op::INe => [v_cmp_ne_u16, v_cmp_ne_u32, v_cmp_ne_u64],
        Op::ILt => [v_cmp_lt_i16, v_cmp_lt_i32, v_cmp_lt_i64],
        Op::IGe => [v_cmp_ge_i16, v_cmp_ge_i32, v_cmp_ge_i64],
        Op::ULt => [v_cmp_lt_u16, v_cmp_lt_u32, v_cmp_lt_u64],
        Op::UGe => [v_cmp_ge_u16, v_cmp_ge_u32, v_cmp_ge_u64],
        _ => return None,
    };
    super::float::by_size([half, single, double], bits)
}

impl Selector<'_> {
    /// An ALU instruction whose result is a boolean.
    pub(super) fn boolean(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let is_scalar = self.is_scalar(inst);
        match op {
            Op::And | Op::Or | Op::Xor => return Ok(self.logic(inst, op)),
            Op::Not => return Ok(self.negation(inst)),
            Op::Select => return Ok(self.select_booleans(inst)),
            _ => {}
        }
        let bits = self.ir.bits(self.ir.operand(inst, 0));
        let opcode = if is_scalar { scalar_comparison(op, bits) } else { vector_comparison(op, bits) };
        let opcode = opcode.ok_or_else(|| self.refuse(inst))?;
        Ok(if is_scalar { self.scalar_from_test(inst.def()) } else { self.compare(opcode, inst.def()) })
    }

    fn scalar_from_test(&mut self, def: Def) -> Source {
        self.select_scalars(s_cselect_b32, def, [ONES, ZERO])
    }

    fn comparison_sources(&mut self, opcode: Opcode, comparison: Def) -> [Source; 2] {
        let ty = opcode.info().src[0];
        self.ir.args(comparison).map(|operand| match ty {
            _ if ty.is_float() => self.float_source(operand),
            OperandType::B64 | OperandType::I64 => self.wide(operand, ty),
            _ => self.value(operand),
        })
    }

    fn compare(&mut self, opcode: Opcode, comparison: Def) -> Source {
        let sources = self.comparison_sources(opcode, comparison);
        self.alu(opcode, &sources)
    }

    fn logic(&mut self, inst: Inst, op: Op) -> Source {
        let [mut x, mut y] = self.ir.args(inst);
        let (mut opcode, with_not) = match op {
            Op::And => (MASK_AND, MASK_AND_NOT),
            Op::Or => (MASK_OR, MASK_OR_NOT),
            _ => (MASK_XOR, [s_xnor_b32, s_xnor_b64]),
        };
        if self.ir.op(x) == Op::Not {
            (x, y) = (y, x);
        }
        if let Some([negated]) = self.ir.matches(y, Op::Not) {
            (opcode, y) = (with_not, negated);
        }
        if self.is_scalar(inst) {
            let result = self.alu(opcode[0], &[self.value(x), self.value(y)]);
            self.scc = inst.def();
            return result;
        }
        let masks = [self.mask(x), self.mask(y)];
        self.mask_alu(opcode, &masks)
    }

    fn negation(&mut self, inst: Inst) -> Source {
        let x = self.ir.operand(inst, 0);
        if self.is_scalar(inst) {
            return self.alu(s_not_b32, &[self.value(x)]);
        }
        let comparison =
            self.ir.operands(x).first().and_then(|&first| vector_comparison(self.ir.op(x), self.ir.bits(first)));
        match comparison.and_then(Opcode::negated) {
            Some(negated) if self.survey.uses[x.index()] == 1 => self.compare(negated, x),
            _ => {
                let mask = self.mask(x);
                self.mask_alu(MASK_NOT, &[mask])
            }
        }
    }

    fn select_booleans(&mut self, inst: Inst) -> Source {
        let [condition, x, y] = self.ir.args(inst);
        if self.is_scalar(inst) {
            return self.select_scalars(s_cselect_b32, condition, [self.value(x), self.value(y)]);
        }
        let [x, y] = [self.mask(x), self.mask(y)];
        if self.is_scalar(condition) {
            return self.select_scalars(self.for_wave(MASK_SELECT), condition, [x, y]);
        }
        let condition = self.mask(condition);
        let arms = [self.mask_alu(MASK_AND, &[x, condition]), self.mask_alu(MASK_AND_NOT, &[y, condition])];
        self.mask_alu(MASK_OR, &arms)
    }

    pub(super) fn select_scalars(&mut self, opcode: Opcode, condition: Def, [x, y]: [Source; 2]) -> Source {
        let arms = if self.test(condition) { [x, y] } else { [y, x] };
        self.alu(opcode, &arms)
    }

    /// Looks through a negation. The flag says whether the boolean is true when the one returned is.
    #[inline]
    pub(super) fn without_negation(&self, def: Def) -> (Def, bool) {
        self.ir.matches(def, Op::Not).map_or((def, true), |[negated]| (negated, false))
    }

    /// Puts a boolean on which the lanes agree in `scc`, and returns the value of `scc` that means true.
    pub(super) fn test(&mut self, def: Def) -> bool {
        let (def, sense) = self.without_negation(def);
        if self.scc == def {
            return sense;
        }
        let op = self.ir.op(def);
        if !self.is_scalar(def) {
            let sources = [self.mask(def), self.exec().into()];
            self.alu_into(self.for_wave(MASK_AND), &[NULL], &sources);
        } else if matches!(op, Op::IEq | Op::INe)
            && let [masked, zero] = self.ir.args(def)
            && let Some([x, y]) = self.absorb(masked, Op::And).filter(|_| self.ir.bits(masked) == 32)
            && self.ir.as_const(zero) == Some(0)
        {
            self.alu_into(s_and_b32, &[NULL], &[self.value(x), self.value(y)]);
            return sense == (op == Op::INe);
        } else if is_integer_comparison(op)
            && let Some(opcode) = scalar_comparison(op, self.ir.bits(self.ir.operand(def, 0)))
        {
            // Comparing again costs no more than testing the result, which can then be dropped.
            let sources = self.comparison_sources(opcode, def);
            self.alu_into(opcode, &[], &sources);
        } else {
            self.alu_into(s_cmp_lg_u32, &[], &[self.value(def), ZERO]);
        }
        self.scc = def;
        sense
    }

    /// A boolean as a lane mask, which may be a constant.
    pub(super) fn mask(&mut self, def: Def) -> Source {
        let value = self.value(def);
        if value.as_constant().is_some() || self.mask_dwords == 1 {
            return value;
        }
        if self.is_scalar(def) {
            let widen = |this: &mut Self| this.select_scalars(s_cselect_b64, def, [ONES, ZERO]).operand;
            return self.converted(Form::Mask, value, widen).into();
        }
        // The halves of a phi need not be neighbours.
        self.tuple(Bank::Scalar, &self.mask_halves(value)).into()
    }

    pub(super) fn mask_halves(&self, mask: Source) -> [Source; 2] {
        let half =
            |position| if mask.operand == Operand::CONSTANT { mask } else { mask.operand.dword(position).into() };
        [half(0), half(1)]
    }
}
