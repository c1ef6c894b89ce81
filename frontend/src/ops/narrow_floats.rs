//! bfloat16 and the dot products of mixed sizes, which are computed in 32 bits.

use rspirv::spirv::{Decoration, FPRoundingMode, Op as Spv};
use tepui_core::shader::{ScalarKind, Type};
use tepui_core::{Builder, Def, Flags, Op, Shape, View};

use super::math;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::Ty;
use crate::reader::Reader;

/// The opcodes of SPV_VALVE_mixed_float_dot_product, which is newer than the grammar.
pub const DOT2_ACCUMULATE_32: u32 = 6916;
const DOT2_ACCUMULATE_16: u32 = 6917;
pub const DOT4_ACCUMULATE_32: u32 = 6918;

impl Reader<'_> {
    pub fn is_bfloat(&self, ty: Ty) -> bool {
        matches!(self.types[self.m[ty].bare],
            Type::Scalar(scalar) | Type::Vector { scalar, .. } if scalar.kind == ScalarKind::BFloat)
    }

    /// Floats of any encoding, as floats that the ALU reads.
    fn decoded(&mut self, id: Id) -> Result<Def> {
        let value = self.float(id)?;
        if !self.is_bfloat(self.m.type_of(id)?) {
            return Ok(value);
        }
        let wide = self.b.u2u32(value);
        Ok(self.b.shl(wide, 16))
    }

    /// Converts floats to the type of an instruction's result.
    fn encoded(&mut self, value: Def, i: Instruction) -> Result<Def> {
        let (bits, mode) = (self.result_shape(i)?.bits, self.m.decoration(i.word(2)?, Decoration::FPRoundingMode));
        ensure!(bits >= 16, "the result is not a float");
        if mode.is_some_and(|mode| mode != FPRoundingMode::RTE as u32) {
            unsupported!("a rounding mode on bfloat16");
        }
        if !self.is_bfloat(self.m.ty(i.word(1)?)?) {
            return Ok(self.b.f2f(value, bits));
        }
        if self.b.bits(value) == 64 {
            unsupported!("a conversion to bfloat16 from a double, or from an integer of over 16 bits");
        }
        let single = self.b.f2f(value, 32);
        Ok(round_to_bfloat(self.b, single))
    }

    /// The value of an instruction, if it computes with bfloat16.
    pub(super) fn bfloat_result(&mut self, op: Spv, ty: Ty, i: Instruction) -> Result<Option<Def>> {
        use Spv::{ConvertFToS, ConvertFToU, ConvertSToF, ConvertUToF, Dot, FConvert};
        if !matches!(op, FConvert | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF | Dot) {
            return Ok(None);
        }
        let (operand, bits) = (i.word(3)?, self.result_shape(i)?.bits);
        if !self.is_bfloat(ty) && !self.is_bfloat(self.m.type_of(operand)?) {
            return Ok(None);
        }
        ensure!(bits >= 8, "the result is not a number");
        let value = match op {
            ConvertFToS => return self.decoded(operand).map(|value| Some(self.b.f2i(value, bits))),
            ConvertFToU => return self.decoded(operand).map(|value| Some(self.b.f2u(value, bits))),
            ConvertSToF | ConvertUToF => {
                let integer = self.integer(operand)?;
                let exact = (2 * self.b.bits(integer)).clamp(32, 64);
                if op == ConvertSToF { self.b.i2f(integer, exact) } else { self.b.u2f(integer, exact) }
            }
            Dot => self.singles(i).map(|[x, y]| math::dot(self.b, x, y))?,
            _ => self.decoded(operand)?,
        };
        self.encoded(value, i).map(Some)
    }

    /// The two vectors of a dot product, in 32 bits.
    fn singles(&mut self, i: Instruction) -> Result<[Def; 2]> {
        let [x, y] = [self.decoded(i.word(3)?)?, self.decoded(i.word(4)?)?].map(|vector| self.b.f2f(vector, 32));
        ensure!(self.b.shape(x) == self.b.shape(y), "the operands differ in length");
        Ok([x, y])
    }

    /// Reads an instruction that the grammar lacks.
    #[cold]
    pub(super) fn read_newer(&mut self, i: Instruction) -> Result {
        match i.opcode() {
            DOT2_ACCUMULATE_32 | DOT2_ACCUMULATE_16 => {}
            DOT4_ACCUMULATE_32 => unsupported!("dot products of 8-bit floats"),
            opcode => unsupported!("opcode {opcode}"),
        }
        self.b.float_flags = self.m.float_flags | self.m.entry(i.word(2)?).flags & (Flags::EXACT | Flags::PRESERVE);
        let ([x, y], accumulator) = (self.singles(i)?, self.decoded(i.word(5)?)?);
        let mut sum = self.b.f2f(accumulator, 32);
        ensure!(self.b.shape(sum) == Shape::B32, "the accumulator is not a scalar");
        for (x, y) in self.b.components(x).into_iter().zip(self.b.components(y)) {
            sum = self.b.ffma(x, y, sum);
        }
        let result = self.encoded(sum, i)?;
        self.define(i, result)
    }
}

/// Rounds to nearest even. A NaN stays one, whichever bits of it are set.
fn round_to_bfloat(b: &mut Builder, single: Def) -> Def {
    let (upper, magnitude) = (b.ushr(single, 16), b.and(single, 0x7fff_ffff));
    let (is_odd, is_nan) = (b.and(upper, 1), b.ult(0x7f80_0000, magnitude));
    let half = b.iadd(is_odd, 0x7fff);
    let raised = b.iadd(single, half);
    let (rounded, quiet) = (b.ushr(raised, 16), b.or(upper, 0x40));
    let chosen = b.alu(Op::Select, &[is_nan, quiet, rounded]);
    b.u2u16(chosen)
}
