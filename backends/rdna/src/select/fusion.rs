//! Float patterns that take several instructions of the IR.

use arrayvec::ArrayVec;
use tepui_core::{Class, Def, Flags, Inst, Op, Shape, View};

use super::Selector;
use super::emit::ZERO;
use crate::isa::Opcode::*;
use crate::isa::{self, Reg};
use crate::machine::{Bank, Kind, Operand, Row, Source};

/// How far back the instruction behind a value is looked for.
const RECENT: usize = 16;
/// The `FLOAT_MODE` bits that keep denormal singles, under which the hardware ignores an output multiplier.
const SINGLE_DENORMALS: u8 = 3 << 4;

impl Selector<'_> {
    fn is_exact(&self, row: Def) -> bool {
        self.ir.flags(row).contains(Flags::EXACT)
    }

    /// Lets the instruction that makes a value clamp it, or scale it by 2, 4 or a half.
    pub(super) fn as_output_modifier(&mut self, inst: Inst, op: Op) -> Option<Source> {
        let (ir, x) = (self.ir, self.ir.operand(inst, 0));
        let omod = match op {
            Op::FSat => 0,
            _ if ir.bits(x) != 32 || !ir.flags(inst).is_empty() || self.launch.float_mode & SINGLE_DENORMALS != 0 => {
                return None;
            }
            _ => 1 + [2.0, 4.0, 0.5].iter().position(|&scale| ir.as_float(ir.operand(inst, 1)) == Some(scale))? as u8,
        };
        let is_arithmetic = matches!(
            ir.op(x),
            Op::FAdd | Op::FMul | Op::FFma | Op::FRcp | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2
        );
        if !is_arithmetic || self.survey.uses[x.index()] != 1 || ir.bits(x) == 64 {
            return None;
        }
        let value = self.value(x);
        let mut recent = self.code.rows.iter().zip(&self.immediates.0).rev().take(RECENT);
        let (&row, &immediate) = recent.find(|(row, _)| row.dst[0] == value.operand && row.kind == Kind::Pure)?;
        let needed = if omod == 0 { isa::Flags::CLAMP } else { isa::Flags::OMOD };
        (row.op.info().has(needed) && (omod == 0 || immediate.modifiers.omod == 0)).then(|| {
            // A later pattern may still read through to the first.
            let result = self.registers.tuple(Bank::Vector, 1);
            self.push(Row { dst: [result, Operand::NONE], ..row }, immediate);
            let modifiers = &mut self.last().modifiers;
            (modifiers.omod, modifiers.clamp) = (modifiers.omod | omod, omod == 0);
            result.into()
        })
    }

    /// The least or the greatest of three singles.
    pub(super) fn of_three(&mut self, inst: Inst, op: Op) -> Option<Source> {
        let [x, y] = self.ir.args(inst);
        let inner = |(inner, other)| self.absorb(inner, op).map(|[a, b]| [a, b, other]);
        let operands = inner((x, y)).or_else(|| inner((y, x))).filter(|_| self.ir.bits(inst) == 32)?;
        let sources = operands.map(|operand| self.float_source(operand));
        Some(self.alu(if op == Op::FMin { v_min3_f32 } else { v_max3_f32 }, &sources))
    }

    /// Starts a sum of products from the addend, so that its first product is fused too.
    pub(super) fn add_to_chain(&mut self, inst: Inst, mut chain: Def, addend: Def) -> Option<Source> {
        let mut products = ArrayVec::<[Def; 2], 4>::new();
        while let Some([a, b, rest]) =
            self.absorb(chain, Op::FFma).filter(|_| !self.is_exact(chain) && products.len() < 3)
        {
            products.push([a, b]);
            chain = rest;
        }
        let [a, b] = self.absorb(chain, Op::FMul).filter(|_| !self.is_exact(chain) && !self.is_exact(inst.def()))?;
        let first = self.fma_onto(&[a, b, addend], ZERO, false);
        Some(products.iter().rfold(first, |sum, factors| self.fma_onto(factors, sum, false)))
    }

    /// Selects between singles that have modifiers. Where one bit of an integer chooses a sign, it is added to the sign.
    pub(super) fn select_signs(&mut self, condition: Def, [x, y]: [Def; 2]) -> Source {
        let ir = self.ir;
        let tested = ir.matches(condition, Op::INe).filter(|&[field, zero]| {
            ir.matches(x, Op::FNeg) == Some([y]) && ir.as_const(zero) == Some(0) && ir.bits(field) == 32
        });
        if let Some([field, _]) = tested
            && let bit = ir.possible_ones(field)
            && bit.is_power_of_two()
        {
            return self.alu(v_lshl_add_u32, &[self.value(field), Source::constant(31 - bit.ilog2()), self.value(y)]);
        }
        let sources = [self.float_source(y), self.float_source(x), self.mask(condition)];
        self.alu(v_cndmask_b32, &sources)
    }

    /// An operation on two halves at once.
    pub(super) fn packed(&mut self, inst: Inst, op: Op) -> Option<Source> {
        let ir = self.ir;
        let mut operands: ArrayVec<Def, 3> = ir.operands(inst).iter().copied().collect();
        let mut opcode = match op {
            _ if ir.shape(inst) != Shape::new(16, 2) => return None,
            Op::FAdd => v_pk_add_f16,
            Op::FMul => v_pk_mul_f16,
            Op::FFma => v_pk_fma_f16,
            Op::FMin => v_pk_min_f16,
            Op::FMax => v_pk_max_f16,
            _ => return None,
        };
        let is_fusable = |&at: &usize| {
            ir.op(operands[at]) == Op::FMul
                && self.survey.uses[operands[at].index()] == 1
                && !self.is_exact(operands[at])
        };
        if let Some(at) = (0..2).rfind(is_fusable).filter(|_| op == Op::FAdd && !self.is_exact(inst.def())) {
            let [a, b] = ir.args(operands[at]);
            (operands, opcode) = (ArrayVec::from([a, b, operands[1 - at]]), v_pk_fma_f16);
        }
        let pairs: ArrayVec<(Source, bool), 3> = operands.iter().map(|&operand| self.pair(operand)).collect();
        let sources: ArrayVec<Source, 3> = pairs.iter().map(|&(source, _)| source).collect();
        let result = self.alu(opcode, &sources);
        let high_halves = pairs.iter().rfold(0, |bits, &(_, high)| bits << 1 | u8::from(high));
        self.last().modifiers.op_sel_hi = high_halves;
        Some(result)
    }

    /// A register with both halves of a vector. The source names the first one's half, and the flag the second's.
    fn pair(&mut self, vector: Def) -> (Source, bool) {
        let ir = self.ir;
        match ir.op(vector) {
            Op::Vec | Op::ConstVec => {}
            Op::Undef => return (ZERO, false),
            op if op.is(Class::ALU) => return (self.value(vector), true),
            _ => return (self.join_halves([0, 1].map(|half| self.part(vector, half))), true),
        }
        let [low, high] = ir.args(vector).map(|half| self.half(half));
        let constant = |half: Source| half.as_constant().map(|bits| bits & 0xffff);
        match (constant(low), constant(high)) {
            (Some(low), Some(high))
                if low == high
                    && let Some(inline) = Reg::inline(low.into(), isa::OperandType::F16) =>
            {
                (Operand::fixed(inline, 0).into(), false)
            }
            // Assemblers disagree on what a literal means here.
            (Some(low), Some(high)) => (self.in_sgpr(Source::constant(low | high << 16)).into(), true),
            (None, None) if low.operand == high.operand => (low, high.high),
            _ => (self.value(vector), true),
        }
    }
}
