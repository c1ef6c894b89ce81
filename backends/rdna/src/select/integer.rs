//! Integer arithmetic, on whichever unit holds the result.

use tepui_core::{Class, Def, Inst, Op, Result, View};

use super::Selector;
use super::emit::{NULL, ONES, ZERO};
use crate::isa::Opcode::{self, *};
use crate::machine::{Bank, Operand, Source};

/// The scalar and the vector opcode of an op that is one instruction on dwords.
fn plain_opcodes(op: Op) -> Option<[Opcode; 2]> {
    Some(match op {
        Op::And => [s_and_b32, v_and_b32],
        Op::Or => [s_or_b32, v_or_b32],
        Op::Xor => [s_xor_b32, v_xor_b32],
        Op::Not => [s_not_b32, v_not_b32],
        Op::IAdd => [s_add_i32, v_add_nc_u32],
        Op::ISub => [s_sub_i32, v_sub_nc_u32],
        Op::IMul => [s_mul_i32, v_mul_lo_u32],
        Op::UMulHigh => [s_mul_hi_u32, v_mul_hi_u32],
        Op::IMulHigh => [s_mul_hi_i32, v_mul_hi_i32],
        Op::IMin => [s_min_i32, v_min_i32],
        Op::IMax => [s_max_i32, v_max_i32],
        Op::UMin => [s_min_u32, v_min_u32],
        Op::UMax => [s_max_u32, v_max_u32],
        Op::Shl => [s_lshl_b32, v_lshlrev_b32],
        Op::UShr => [s_lshr_b32, v_lshrrev_b32],
        Op::IShr => [s_ashr_i32, v_ashrrev_i32],
        Op::BitReverse => [s_brev_b32, v_bfrev_b32],
        Op::FindLsb => [s_ctz_i32_b32, v_ctz_i32_b32],
        _ => return None,
    })
}

pub(super) fn vector_opcode(op: Op) -> Option<Opcode> {
    plain_opcodes(op).map(|[_, vector]| vector)
}

impl Selector<'_> {
    /// An op on dwords. The vector unit does it if it reads a VGPR.
    #[inline]
    pub(super) fn dword_op(&mut self, op: Op, x: Source, y: Source) -> Source {
        let [scalar, vector] = plain_opcodes(op).expect("an op with one opcode for each unit");
        match op {
            _ if !self.is_vgpr(x) && !self.is_vgpr(y) => self.alu(scalar, &[x, y][..scalar.info().sources.into()]),
            Op::Shl | Op::UShr | Op::IShr => self.alu(vector, &[y, x]),
            _ => self.alu(vector, &[x, y][..vector.info().sources.into()]),
        }
    }

    pub(super) fn add_constant(&mut self, x: Source, constant: u32) -> Source {
        if constant == 0 { x } else { self.dword_op(Op::IAdd, x, Source::constant(constant)) }
    }

    pub(super) fn bit_field(&mut self, x: Source, offset: u32, count: u32, signed: bool) -> Source {
        match (self.is_vgpr(x), signed) {
            (_, false) if offset == 0 => self.dword_op(Op::And, x, Source::constant((1 << count) - 1)),
            (true, _) => {
                let opcode = if signed { v_bfe_i32 } else { v_bfe_u32 };
                self.alu(opcode, &[x, Source::constant(offset), Source::constant(count)])
            }
            (false, _) => {
                let opcode = if signed { s_bfe_i32 } else { s_bfe_u32 };
                self.alu(opcode, &[x, Source::constant(offset | count << 16)])
            }
        }
    }

    pub(super) fn integer(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let ir = self.ir;
        let first = ir.operand(inst, 0);
        let (bits, from_bits) = (ir.bits(inst), ir.bits(first));
        match op {
            _ if bits == 64 => return self.long(inst, op),
            Op::High32 => return Ok(self.part(first, 1)),
            Op::U2U8 | Op::U2U16 | Op::U2U32 | Op::I2I16 | Op::I2I32 => return Ok(self.resize(op, first, bits)),
            Op::Select => return Ok(self.select(inst, 0)),
            Op::Pack32 => return Ok(self.pack_halves(inst)),
            Op::IAdd | Op::ISub | Op::IMul | Op::And | Op::Or | Op::Xor | Op::Not => {}
            Op::Shl if ir.as_const(ir.operand(inst, 1)).is_some_and(|count| count < bits.into()) => {}
            _ if from_bits != 32 => return Err(self.refuse(inst)),
            _ => {}
        }
        if let Some(result) = self.combined(inst, op) {
            return Ok(result);
        }
        let x = self.value(first);
        let y = ir.operands(inst).get(1).map_or(ZERO, |&second| self.value(second));
        let is_vector = self.is_vgpr(x);
        Ok(match op {
            _ if plain_opcodes(op).is_some() => self.dword_op(op, x, y),
            Op::IAbs if is_vector => {
                let negated = self.dword_op(Op::ISub, ZERO, x);
                self.dword_op(Op::IMax, x, negated)
            }
            Op::IAbs => self.alu(s_abs_i32, &[x]),
            Op::BitCount if is_vector => self.alu(v_bcnt_u32_b32, &[x, ZERO]),
            Op::BitCount => self.alu(s_bcnt1_i32_b32, &[x]),
            Op::UFindMsb | Op::IFindMsb => {
                let opcodes = if op == Op::UFindMsb { [s_clz_i32_u32, v_clz_i32_u32] } else { [s_cls_i32, v_cls_i32] };
                let from_top = self.alu(opcodes[usize::from(is_vector)], &[x]);
                // Where there is no such bit, the count is -1 and this is still negative.
                let position = self.dword_op(Op::Xor, from_top, Source::constant(31));
                self.dword_op(Op::IMax, position, ONES)
            }
            Op::UBfe | Op::IBfe => {
                let count = self.value(ir.operand(inst, 2));
                match (y.as_constant(), count.as_constant()) {
                    (Some(offset), Some(count)) if self.is_scalar(inst) || is_vector => {
                        self.bit_field(x, offset & 31, count & 31, op == Op::IBfe)
                    }
                    _ => self.alu(if op == Op::IBfe { v_bfe_i32 } else { v_bfe_u32 }, &[x, y, count]),
                }
            }
            Op::SDot4x8 | Op::SUDot4x8 if self.launch.chip.has(v_dot4_i32_i8) => {
                let sum = self.value(ir.operand(inst, 2));
                if op == Op::SDot4x8 {
                    return Ok(self.alu(v_dot4_i32_i8, &[x, y, sum]));
                }
                // An unsigned byte with its top bit flipped is a signed one that is 128 less.
                let top_bits = Source::constant(0x8080_8080);
                let lessened = self.dword_op(Op::Xor, y, top_bits);
                let most = self.alu(v_dot4_i32_i8, &[x, lessened, sum]);
                let excess = self.alu(v_dot4_i32_i8, &[x, top_bits, ZERO]);
                self.dword_op(Op::ISub, most, excess)
            }
            Op::UDot4x8 | Op::SDot4x8 | Op::SUDot4x8 => {
                // Here `neg` marks a source as signed.
                let (x, y) = (Source { neg: op != Op::UDot4x8, ..x }, Source { neg: op == Op::SDot4x8, ..y });
                let opcode = if op == Op::UDot4x8 { v_dot4_u32_u8 } else { v_dot4_i32_iu8 };
                self.alu(opcode, &[x, y, self.value(ir.operand(inst, 2))])
            }
            _ => return Err(self.refuse(inst)),
        })
    }

    fn resize(&mut self, op: Op, from: Def, bits: u8) -> Source {
        let (from_bits, value) = (self.ir.bits(from), self.part(from, 0));
        let signed = matches!(op, Op::I2I16 | Op::I2I32);
        // Loads clear the rest of the register.
        if bits <= from_bits || (!signed && self.ir.op(from).is(Class::MEMORY)) {
            return value;
        }
        self.bit_field(value, 0, from_bits.into(), signed)
    }

    /// One dword of a selection.
    fn select(&mut self, inst: Inst, position: u32) -> Source {
        let [condition, x, y] = self.ir.args(inst);
        if self.ir.bits(inst) == 32
            && !self.is_scalar(inst)
            && [x, y].iter().any(|&arm| matches!(self.ir.op(arm), Op::FNeg | Op::FAbs))
        {
            return self.select_signs(condition, [x, y]);
        }
        let [x, y] = [self.part(x, position), self.part(y, position)];
        if self.is_scalar(condition) && !self.is_vgpr(x) && !self.is_vgpr(y) {
            return self.select_scalars(s_cselect_b32, condition, [x, y]);
        }
        let mask = self.mask(condition);
        self.alu(v_cndmask_b32, &[y, x, mask])
    }

    pub(super) fn pack_halves(&mut self, inst: Inst) -> Source {
        self.join_halves(self.ir.args(inst).map(|half| self.half(half)))
    }

    pub(super) fn join_halves(&mut self, [low, high]: [Source; 2]) -> Source {
        let (plain_low, plain_high) = (Source { high: false, ..low }, Source { high: false, ..high });
        if plain_low == plain_high && (low.high, high.high) == (false, true) {
            return plain_low;
        }
        if !self.is_vgpr(low) && !self.is_vgpr(high) {
            return self.alu(s_pack_ll_b32_b16, &[plain_low, plain_high]);
        }
        let bytes = 0x0504_0100 + if low.high { 0x0202 } else { 0 } + if high.high { 0x0202_0000 } else { 0 };
        self.alu(v_perm_b32, &[plain_high, plain_low, Source::constant(bytes)])
    }

    /// A 16-bit value, left in the upper half of a VGPR if that is where it came from.
    #[inline]
    pub(super) fn half(&self, def: Def) -> Source {
        let ir = &self.ir;
        if let Some([shifted]) = ir.matches(def, Op::U2U16)
            && let Some([whole, count]) = ir.matches(shifted, Op::UShr)
            && ir.as_const(count) == Some(16)
            && ir.bits(whole) == 32
            && self.is_vgpr(self.value(whole))
        {
            return Source { high: true, ..self.value(whole) };
        }
        self.packed_half(def).unwrap_or_else(|| self.value(def))
    }

    /// Where a half is, if an operation on two made it.
    #[inline]
    pub(super) fn packed_half(&self, def: Def) -> Option<Source> {
        let [pair] = self.ir.matches(def, Op::Extract).filter(|&[pair]| self.ir.op(pair).is(Class::ALU))?;
        Some(Source { high: self.ir.attr::<u32>(def) == 1, ..self.value(pair) })
    }

    /// One instruction for an op and one that feeds it, or a cheaper one for small operands.
    fn combined(&mut self, inst: Inst, op: Op) -> Option<Source> {
        if !matches!(op, Op::IAdd | Op::Or | Op::Xor | Op::Shl | Op::IMul) {
            return None;
        }
        let [x, y] = self.ir.args(inst);
        let is_vector = self.is_vgpr(self.value(x)) || self.is_vgpr(self.value(y));
        match op {
            _ if !is_vector => return self.scalar_shift_add(op, x, y).or_else(|| self.scalar_shift_add(op, y, x)),
            Op::IMul if self.multiplies_24_bits(inst.def()) => {
                return Some(self.alu(v_mul_u32_u24, &[self.value(x), self.value(y)]));
            }
            _ => {}
        }
        let orders = [(x, y), (y, x)];
        let (opcode, inner, other) =
            orders[..if op == Op::Shl { 1 } else { 2 }].iter().find_map(|&(inner, other)| {
                let opcode = match (op, self.ir.op(inner)) {
                    _ if self.survey.uses[inner.index()] != 1 || (self.is_scalar(inner) && self.is_in_loop()) => {
                        return None;
                    }
                    (Op::IAdd, Op::IAdd) => v_add3_u32,
                    (Op::IAdd, Op::Shl) => v_lshl_add_u32,
                    (Op::IAdd, Op::IMul) if self.multiplies_24_bits(inner) => v_mad_u32_u24,
                    (Op::Shl, Op::IAdd) => v_add_lshl_u32,
                    (Op::Or, Op::Or) => v_or3_b32,
                    (Op::Or, Op::Shl) => v_lshl_or_b32,
                    (Op::Or, Op::And) => v_and_or_b32,
                    (Op::Xor, Op::Xor) => v_xor3_b32,
                    _ => return None,
                };
                Some((opcode, inner, other))
            })?;
        let [a, b] = self.ir.args(inner);
        let sources = [self.value(a), self.value(b), self.value(other)];
        // A third scalar or a second literal would need a move.
        let scalars = sources.iter().filter(|&&source| !self.is_vgpr(source)).count();
        let literals = sources.iter().filter(|it| it.as_constant().is_some_and(|bits| bits.wrapping_add(16) > 80));
        (scalars < 3 && literals.count() < 2).then(|| self.alu(opcode, &sources))
    }

    fn scalar_shift_add(&mut self, op: Op, shifted: Def, other: Def) -> Option<Source> {
        let [x, count] = self.absorb(shifted, Op::Shl).filter(|_| op == Op::IAdd && self.is_scalar(shifted))?;
        let opcodes = [s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32];
        let opcode = *opcodes.get((self.ir.as_const(count)? as usize).wrapping_sub(1))?;
        Some(self.alu(opcode, &[self.value(x), self.value(other)]))
    }

    fn multiplies_24_bits(&self, product: Def) -> bool {
        let is_small = |&factor: &Def| self.ir.possible_ones(factor) >> 24 == 0;
        self.ir.bits(product) < 32 || self.ir.operands(product).iter().all(is_small)
    }

    /// An op with a 64-bit result.
    fn long(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let ir = self.ir;
        let (x, y) = (ir.operand(inst, 0), *ir.operands(inst).last().expect("an operand"));
        let is_scalar = self.is_scalar(inst);
        let halves = match op {
            Op::Pack64 => return Ok(Source::NONE),
            Op::Shl | Op::UShr | Op::IShr => {
                let opcodes = match op {
                    Op::Shl => [s_lshl_b64, v_lshlrev_b64],
                    Op::UShr => [s_lshr_b64, v_lshrrev_b64],
                    _ => [s_ashr_i64, v_ashrrev_i64],
                };
                let sources = [self.wide(x, opcodes[0].info().src[0]), self.value(y)];
                let sources = if is_scalar { sources } else { [sources[1], sources[0]] };
                return Ok(self.alu(opcodes[usize::from(!is_scalar)], &sources).operand.dword(0).into());
            }
            Op::IAdd | Op::ISub => return Ok(self.add_long(inst, op == Op::IAdd).into()),
            Op::Select => [0, 1].map(|half| self.select(inst, half)),
            Op::And | Op::Or | Op::Xor | Op::Not => {
                [0, 1].map(|half| self.dword_op(op, self.part(x, half), self.part(y, half)))
            }
            _ => return Err(self.refuse(inst)),
        };
        Ok(self.copy(self.bank(inst), &halves).dword(0).into())
    }

    fn add_long(&mut self, inst: Inst, adds: bool) -> Operand {
        let [x, y] = self.ir.args(inst).map(|operand| self.parts(operand));
        let result = self.registers.singles(self.bank(inst), 2);
        let [low, high] = [result.dword(0), result.dword(1)];
        if self.is_scalar(inst) {
            self.alu_into(if adds { s_add_u32 } else { s_sub_u32 }, &[low], &[x[0], y[0]]);
            self.alu_into(if adds { s_addc_u32 } else { s_subb_u32 }, &[high], &[x[1], y[1]]);
        } else {
            let carry = self.registers.tuple(Bank::Scalar, self.mask_dwords);
            let opcodes = if adds { [v_add_co_u32, v_add_co_ci_u32] } else { [v_sub_co_u32, v_sub_co_ci_u32] };
            self.alu_into(opcodes[0], &[low, carry], &[x[0], y[0]]);
            self.alu_into(opcodes[1], &[high, NULL], &[x[1], y[1], carry.into()]);
        }
        low
    }
}
