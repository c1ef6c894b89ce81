//! Float arithmetic and conversions, with modifiers folded in and multiplications fused.

use tepui_core::op::eval;
use tepui_core::{Def, Flags, Inst, Op, Result, View};

use super::Selector;
use super::emit::ZERO;
use crate::isa::Opcode::{self, *};
use crate::isa::OperandType;
use crate::machine::Source;

/// Picks the opcode for 16, 32 or 64 bits.
#[inline]
pub(super) fn by_size([half, single, double]: [Opcode; 3], bits: u8) -> Option<Opcode> {
    match bits {
        16 => Some(half),
        32 => Some(single),
        64 => Some(double),
        _ => None,
    }
}

/// The opcode of an op that is one instruction, by the size of its first operand.
pub(super) fn plain_opcode(op: Op, bits: u8) -> Option<Opcode> {
    let opcodes = match (op, bits) {
        (Op::FAdd, _) => [v_add_f16, v_add_f32, v_add_f64],
        (Op::FMul, _) => [v_mul_f16, v_mul_f32, v_mul_f64],
        (Op::FFma, _) => [v_fma_f16, v_fma_f32, v_fma_f64],
        (Op::FMin, _) => [v_min_f16, v_min_f32, v_min_f64],
        (Op::FMax | Op::FSat, _) => [v_max_f16, v_max_f32, v_max_f64],
        (Op::FFloor, _) => [v_floor_f16, v_floor_f32, v_floor_f64],
        (Op::FCeil, _) => [v_ceil_f16, v_ceil_f32, v_ceil_f64],
        (Op::FTrunc, _) => [v_trunc_f16, v_trunc_f32, v_trunc_f64],
        (Op::FRoundEven, _) => [v_rndne_f16, v_rndne_f32, v_rndne_f64],
        (Op::FFract, _) => [v_fract_f16, v_fract_f32, v_fract_f64],
        (Op::FRcp, _) => [v_rcp_f16, v_rcp_f32, v_rcp_f64],
        (Op::FSqrt, _) => [v_sqrt_f16, v_sqrt_f32, v_sqrt_f64],
        (Op::FRsq, _) => [v_rsq_f16, v_rsq_f32, v_rsq_f64],
        (Op::Ldexp, _) => [v_ldexp_f16, v_ldexp_f32, v_ldexp_f64],
        (Op::FrexpMantissa, _) => [v_frexp_mant_f16, v_frexp_mant_f32, v_frexp_mant_f64],
        (Op::FrexpExponent, _) => [v_frexp_exp_i16_f16, v_frexp_exp_i32_f32, v_frexp_exp_i32_f64],
        _ => return sized_opcode(op, bits),
    };
    by_size(opcodes, bits)
}

fn sized_opcode(op: Op, bits: u8) -> Option<Opcode> {
    Some(match (op, bits) {
        (Op::FExp2, 16) => v_exp_f16,
        (Op::FExp2, 32) => v_exp_f32,
        (Op::FLog2, 16) => v_log_f16,
        (Op::FLog2, 32) => v_log_f32,
        (Op::FSin, 16) => v_sin_f16,
        (Op::FSin, 32) => v_sin_f32,
        (Op::FCos, 16) => v_cos_f16,
        (Op::FCos, 32) => v_cos_f32,
        (Op::F2F16, 32) => v_cvt_f16_f32,
        (Op::F2F16Rtz, 32) => v_cvt_pk_rtz_f16_f32,
        (Op::F2F32, 16) => v_cvt_f32_f16,
        (Op::F2F32, 64) => v_cvt_f32_f64,
        (Op::F2F64, 32) => v_cvt_f64_f32,
        (Op::U2F32, 32) => v_cvt_f32_u32,
        (Op::I2F32, 32) => v_cvt_f32_i32,
        (Op::U2F64, 32) => v_cvt_f64_u32,
        (Op::I2F64, 32) => v_cvt_f64_i32,
        (Op::F2U32, 32) => v_cvt_u32_f32,
        (Op::F2U32, 64) => v_cvt_u32_f64,
        (Op::F2I32, 32) => v_cvt_i32_f32,
        (Op::F2I32, 64) => v_cvt_i32_f64,
        _ => return None,
    })
}

fn float_constant(value: f64, bits: u8) -> Source {
    Source::constant(eval::encode_float(value, bits) as u32)
}

impl Selector<'_> {
    pub(super) fn float(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let first = self.ir.operand(inst, 0);
        let bits = self.ir.bits(first);
        if matches!(op, Op::FNeg | Op::FAbs) {
            return Ok(self.change_sign(inst, op));
        }
        let opcode = plain_opcode(op, bits).ok_or_else(|| self.refuse(inst))?;
        let result = match op {
            Op::FSat | Op::FMul if let Some(result) = self.as_output_modifier(inst, op) => result,
            Op::FMin | Op::FMax if let Some(result) = self.of_three(inst, op) => result,
            Op::FAdd => self.add(inst, opcode),
            Op::FFma => {
                let [a, b, c] = self.ir.args(inst);
                self.fma([a, b, c], false)
            }
            Op::U2F32 | Op::I2F32 => self.integer_to_single(opcode, first),
            Op::U2F64 | Op::I2F64 => self.alu(opcode, &[self.value(first)]),
            Op::F2F16 if let Some(result) = self.integer_to_half(first) => result,
            Op::FMul | Op::FMin | Op::FMax => {
                let sources = self.ir.args::<2>(inst).map(|operand| self.float_source(operand));
                self.alu(opcode, &sources)
            }
            _ => self.unary(inst, op, opcode),
        };
        let result = if self.is_scalar(inst) { self.scalar(result) } else { result };
        Ok(result.operand.dword(0).into())
    }

    fn unary(&mut self, inst: Inst, op: Op, opcode: Opcode) -> Source {
        let first = self.ir.operand(inst, 0);
        let (bits, x) = (self.ir.bits(first), self.float_source(first));
        match op {
            Op::FSat => {
                let result = self.alu(opcode, &[x, x]);
                self.last().modifiers.clamp = true;
                result
            }
            Op::FSin | Op::FCos => {
                let multiply = if bits == 16 { v_mul_f16 } else { v_mul_f32 };
                let turns = self.alu(multiply, &[float_constant(std::f64::consts::TAU.recip(), bits), x]);
                self.alu(opcode, &[turns])
            }
            Op::F2F16Rtz => self.alu(opcode, &[x, ZERO]),
            Op::Ldexp => {
                let mut exponent = self.value(self.ir.operand(inst, 1));
                if bits == 16 {
                    let [least, most] = [-64i32, 64].map(|bound| Source::constant(bound as u32));
                    exponent = self.alu(v_med3_i32, &[exponent, least, most]);
                }
                self.alu(opcode, &[x, exponent])
            }
            Op::FrexpExponent if bits == 16 => {
                let exponent = self.alu(opcode, &[x]);
                self.bit_field(exponent, 0, 16, true)
            }
            _ => self.alu(opcode, &[x]),
        }
    }

    fn change_sign(&mut self, inst: Inst, op: Op) -> Source {
        let mut parts = self.parts(self.ir.operand(inst, 0));
        let (top, sign) = (parts.len() - 1, 1u32 << (self.ir.bits(inst).min(32) - 1));
        parts[top] = match op {
            Op::FNeg => self.dword_op(Op::Xor, parts[top], Source::constant(sign)),
            _ => self.dword_op(Op::And, parts[top], Source::constant(sign - 1)),
        };
        if top == 0 { parts[0] } else { self.copy(self.bank(inst), &parts).dword(0).into() }
    }

    /// Takes negations and absolute values off a float: the rest, then `neg` and `abs`.
    #[inline]
    pub(super) fn strip_modifiers(&self, mut def: Def) -> (Def, bool, bool) {
        let mut strip = |op| self.ir.matches(def, op).map(|[inner]| def = inner).is_some();
        let (neg, abs) = (strip(Op::FNeg), strip(Op::FAbs));
        (def, neg, abs)
    }

    #[inline]
    pub(super) fn float_source(&mut self, def: Def) -> Source {
        let (def, neg, abs) = self.strip_modifiers(def);
        let plain = match self.ir.bits(def) {
            16 => self.half(def),
            32 => self.value(def),
            _ => self.wide(def, OperandType::F64),
        };
        Source { neg, abs, ..plain }
    }

    fn add(&mut self, inst: Inst, opcode: Opcode) -> Source {
        let [x, y] = self.ir.args(inst);
        let is_exact = |row: Def| self.ir.flags(row).contains(Flags::EXACT);
        let fusable = |(term, addend): (Def, Def)| {
            let (product, negated) = self.absorb(term, Op::FNeg).map_or((term, false), |[product]| (product, true));
            let [a, b] = self.absorb(product, Op::FMul).filter(|_| !is_exact(product) && !is_exact(inst.def()))?;
            Some(([a, b, addend], negated))
        };
        // The later product first: the earlier one is more often the start of a chain.
        if let Some((operands, negated)) = fusable((y, x)).or_else(|| fusable((x, y))) {
            return self.fma(operands, negated);
        }
        if let Some(result) = self.add_to_chain(inst, x, y).or_else(|| self.add_to_chain(inst, y, x)) {
            return result;
        }
        let [x, y] = [self.float_source(x), self.float_source(y)];
        let subtract = if opcode == v_add_f32 { v_sub_f32 } else { v_sub_f16 };
        match (x.neg, y.neg) {
            (false, true) if opcode != v_add_f64 => self.alu(subtract, &[x, Source { neg: false, ..y }]),
            (true, false) if opcode != v_add_f64 => self.alu(subtract, &[y, Source { neg: false, ..x }]),
            _ => self.alu(opcode, &[x, y]),
        }
    }

    /// Halves that are widened only to be multiplied and added are read as they are.
    fn fma(&mut self, operands: [Def; 3], negates_product: bool) -> Source {
        self.fma_onto(&operands, ZERO, negates_product)
    }

    /// `sum` is added unless there are three operands.
    pub(super) fn fma_onto(&mut self, operands: &[Def], sum: Source, negates_product: bool) -> Source {
        let bits = self.ir.bits(operands[0]);
        let mut halves = 0;
        let mut sources = [sum; 3];
        for (index, &operand) in operands.iter().enumerate() {
            let (plain, neg, abs) = self.strip_modifiers(operand);
            sources[index] = match self.ir.matches(plain, Op::F2F32) {
                Some([half]) if self.ir.bits(half) == 16 && self.ir.as_const(half).is_none() => {
                    halves |= 1 << index;
                    Source { neg, abs, ..self.half(half) }
                }
                _ => self.float_source(operand),
            };
        }
        sources[0].neg ^= negates_product;
        let opcode = if halves != 0 { Some(v_fma_mix_f32) } else { plain_opcode(Op::FFma, bits) };
        let result = self.alu(opcode.expect("a float size"), &sources);
        self.last().modifiers.op_sel_hi = halves;
        result
    }

    fn integer_to_single(&mut self, opcode: Opcode, integer: Def) -> Source {
        let ir = self.ir;
        let constant = |position| ir.as_const(ir.operand(integer, position));
        let first_bit = match ir.op(integer) {
            Op::And if constant(1) == Some(255) => Some(0),
            Op::UBfe if constant(2) == Some(8) => constant(1),
            Op::UShr => constant(1).filter(|&count| count == 24),
            _ => None,
        };
        match first_bit {
            Some(bit @ (0 | 8 | 16 | 24)) => {
                let opcodes = [v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3];
                self.alu(opcodes[bit as usize / 8], &[self.value(ir.operand(integer, 0))])
            }
            _ => self.alu(opcode, &[self.value(integer)]),
        }
    }

    /// A small integer passes through a single unrounded, so it can go straight to a half.
    fn integer_to_half(&mut self, single: Def) -> Option<Source> {
        let ir = self.ir;
        let op = ir.op(single);
        let integer = *ir.operands(single).first().filter(|_| matches!(op, Op::U2F32 | Op::I2F32))?;
        let is_short = match ir.op(integer) {
            Op::I2I32 => ir.bits(ir.operand(integer, 0)) <= 16,
            Op::IBfe => ir.as_const(ir.operand(integer, 2)).is_some_and(|count| count <= 16),
            _ => false,
        };
        let opcode = match op {
            _ if ir.possible_ones(integer) >> 16 == 0 => v_cvt_f16_u16,
            Op::I2F32 if is_short => v_cvt_f16_i16,
            _ => return None,
        };
        Some(self.alu(opcode, &[self.value(integer)]))
    }
}
