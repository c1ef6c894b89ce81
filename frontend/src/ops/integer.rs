//! Integer instructions that take several ops: bit fields, extended arithmetic and dot products.

use rspirv::spirv::Op as Spv;
use tepui_core::op::eval::mask;
use tepui_core::{Builder, Def, Op, Shape, View};

use super::math;
use crate::error::Result;
use crate::instruction::Instruction;
use crate::reader::Reader;

impl Reader<'_> {
    pub(super) fn bit_field(&mut self, op: Spv, i: Instruction) -> Result<Def> {
        let base = self.integer(i.word(3)?)?;
        let shape = self.b.shape(base);
        let [offset, count] = i.words(if op == Spv::BitFieldInsert { 5 } else { 4 })?;
        let (offset, count) = (self.index32(offset)?, self.index32(count)?);
        let inserted = if op == Spv::BitFieldInsert { Some(self.shaped(i.word(4)?, shape)?) } else { None };
        let (b, bits) = (&mut *self.b, u32::from(shape.bits));
        // The ops take a count modulo the bit size, so the whole value is a case of its own.
        let is_whole = b.uge(count, bits);
        let (offset, count) = (b.splat(offset, shape.components), b.splat(count, shape.components));
        let (whole, part) = match inserted {
            Some(inserted) => {
                let ones = b.alu_with(Op::Shl, shape.bits, [(-1).into(), count.into()]);
                let ones = b.not(ones);
                let field = b.shl(ones, offset);
                let (moved, around) = (b.shl(inserted, offset), b.not(field));
                let (new, kept) = (b.and(moved, field), b.and(base, around));
                (inserted, b.or(new, kept))
            }
            None if bits == 32 => {
                (base, b.alu(if op == Spv::BitFieldSExtract { Op::IBfe } else { Op::UBfe }, &[base, offset, count]))
            }
            None => {
                let down = b.isub(bits, count);
                let up = b.isub(down, offset);
                let raised = b.shl(base, up);
                let field = b.alu(if op == Spv::BitFieldSExtract { Op::IShr } else { Op::UShr }, &[raised, down]);
                let is_empty = b.ieq(count, 0);
                (base, b.select(is_empty, 0, field))
            }
        };
        Ok(match b.as_const(is_whole) {
            Some(0) => part,
            _ => {
                let is_whole = b.splat(is_whole, shape.components);
                b.select(is_whole, whole, part)
            }
        })
    }

    /// Reads an instruction that gives a struct of a low and a high half.
    pub(super) fn read_extended(&mut self, op: Spv, i: Instruction) -> Result {
        let [x, y] = self.operands_for(Op::IAdd, i, 3)?;
        let (b, bits) = (&mut *self.b, self.m[self.m.type_of(i.word(3)?)?].shape.bits);
        let halves = match op {
            Spv::IAddCarry => {
                let sum = b.iadd(x, y);
                let carry = b.ult(sum, x);
                [sum, b.b2i(carry, bits)]
            }
            Spv::ISubBorrow => {
                let borrow = b.ult(x, y);
                [b.isub(x, y), b.b2i(borrow, bits)]
            }
            Spv::UMulExtended => [b.imul(x, y), b.umul_high(x, y)],
            _ => [b.imul(x, y), b.imul_high(x, y)],
        };
        self.define_checked(i, &halves)
    }

    pub(super) fn integer_dot(&mut self, op: Spv, i: Instruction) -> Result<Def> {
        let [x, y] = self.operands_for(Op::IMul, i, 3)?;
        let (shape, result) = (self.b.shape(x), self.result_shape(i)?);
        ensure!(result.components == 1 && result.bits >= 8, "the result is not an integer");
        ensure!(shape.components > 1 || shape == Shape::B32, "a packed vector is not 32 bits");
        let (packed, x_is_signed, y_is_signed) = match op {
            Spv::SDot | Spv::SDotAccSat => (Op::SDot4x8, true, true),
            Spv::SUDot | Spv::SUDotAccSat => (Op::SUDot4x8, true, false),
            _ => (Op::UDot4x8, false, false),
        };
        let extend = |is_signed| if is_signed { Builder::i2i } else { Builder::u2u };
        let b = &mut *self.b;
        let dot = if shape == Shape::B32 || shape == Shape::new(8, 4) {
            let operands = [b.bitcast(x, 32), b.bitcast(y, 32), b.u32(0)];
            let dot = b.alu(packed, &operands);
            extend(x_is_signed)(b, dot, result.bits)
        } else {
            let (x, y) = (extend(x_is_signed)(b, x, result.bits), extend(y_is_signed)(b, y, result.bits));
            let products = b.imul(x, y);
            math::reduce(b, Op::IAdd, products)
        };
        if matches!(op, Spv::SDot | Spv::UDot | Spv::SUDot) {
            return Ok(dot);
        }
        let accumulator = self.shaped(i.word(5)?, result)?;
        Ok(saturating_add(self.b, accumulator, dot, x_is_signed))
    }
}

fn saturating_add(b: &mut Builder, x: Def, y: Def, is_signed: bool) -> Def {
    let (sum, bits) = (b.iadd(x, y), b.bits(x));
    if !is_signed {
        let wrapped = b.ult(sum, x);
        return b.select(wrapped, -1, sum);
    }
    let (fell, is_negative) = (b.ilt(sum, x), b.ilt(y, 0));
    let wrapped = b.xor(fell, is_negative);
    let largest = mask(bits) >> 1;
    let bound = b.alu_with(Op::Select, bits, [is_negative.into(), (!largest).into(), largest.into()]);
    b.select(wrapped, bound, sum)
}
