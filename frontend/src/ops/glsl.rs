//! The instruction set GLSL.std.450.

use std::f64::consts::PI;

use rspirv::spirv::GlslStd450Op as Glsl;
use tepui_core::shader::Modes;
use tepui_core::{Builder, Def, Flags, Op, Shape, View};

use super::math::{self, FLOAT_ORDER};
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::Kind;
use crate::reader::Reader;

/// The word of the first operand.
const FIRST: usize = 5;

impl Reader<'_> {
    pub(super) fn read_glsl(&mut self, i: Instruction) -> Result {
        let [set, number] = i.words(3)?;
        self.m.expect(set, Kind::GlslSet, "an instruction set")?;
        let op = enumerant!(GlslStd450Op, number);
        let result = match op {
            Glsl::MatrixInverse => {
                let inverse = self.square_matrix(i.word(FIRST)?)?.inverse(self.b);
                return self.define_checked(i, &inverse);
            }
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => return self.read_split(op, i),
            _ => self.glsl_result(op, i)?,
        };
        self.define(i, result)
    }

    fn floats<const N: usize>(&mut self, i: Instruction) -> Result<[Def; N]> {
        self.operands_for(Op::FAdd, i, FIRST)
    }

    /// Builds a function of one float. Its steps need more range and precision than 16 bits have.
    fn widened(&mut self, i: Instruction, function: fn(&mut Builder, Def) -> Def) -> Result<Def> {
        let [x] = self.floats(i)?;
        let bits = self.b.bits(x);
        let wide = self.b.f2f(x, bits.max(32));
        let result = function(self.b, wide);
        Ok(self.b.f2f(result, bits))
    }

    pub(super) fn glsl_result(&mut self, op: Glsl, i: Instruction) -> Result<Def> {
        if let Some(op) = direct_op(op) {
            return match op.alu().operands.len() {
                1 => self.direct::<1>(op, i, FIRST),
                2 => self.direct::<2>(op, i, FIRST),
                _ => self.direct::<3>(op, i, FIRST),
            };
        }
        Ok(match op {
            Glsl::FSign => self.floats(i).map(|[x]| math::sign(self.b, x))?,
            Glsl::SSign => self.integer(i.word(FIRST)?).map(|x| math::clamp(self.b, [Op::IMax, Op::IMin], x, -1, 1))?,
            Glsl::Radians => self.floats(i).map(|[x]| self.b.fmul(x, PI / 180.0))?,
            Glsl::Degrees => self.floats(i).map(|[x]| self.b.fmul(x, 180.0 / PI))?,
            Glsl::Tan => self.floats(i).map(|[x]| math::tan(self.b, x))?,
            Glsl::Exp => self.floats(i).map(|[x]| math::exp(self.b, x))?,
            Glsl::Log => self.floats(i).map(|[x]| math::log(self.b, x))?,
            Glsl::Pow => self.floats(i).map(|[x, y]| math::pow(self.b, x, y))?,
            Glsl::Asin => self.widened(i, math::asin)?,
            Glsl::Acos => self.widened(i, math::acos)?,
            Glsl::Atan => self.widened(i, math::atan)?,
            Glsl::Sinh => self.widened(i, |b, x| math::hyperbolic(b, x, -1.0))?,
            Glsl::Cosh => self.widened(i, |b, x| math::hyperbolic(b, x, 1.0))?,
            Glsl::Tanh => self.widened(i, math::tanh)?,
            Glsl::Asinh => self.widened(i, math::asinh)?,
            Glsl::Acosh => self.widened(i, |b, x| math::log_of_root(b, x, -1.0))?,
            Glsl::Atanh => self.widened(i, math::atanh)?,
            Glsl::Atan2 => {
                let operands = self.floats(i)?;
                let bits = self.b.bits(operands[0]);
                let [y, x] = operands.map(|operand| self.b.f2f(operand, bits.max(32)));
                let angle = math::atan2(self.b, y, x);
                self.b.f2f(angle, bits)
            }
            Glsl::FClamp | Glsl::NClamp => self.clamp(FLOAT_ORDER, i)?,
            Glsl::UClamp => self.clamp([Op::UMax, Op::UMin], i)?,
            Glsl::SClamp => self.clamp([Op::IMax, Op::IMin], i)?,
            Glsl::FMix => self.floats(i).map(|operands| math::mix(self.b, operands))?,
            Glsl::SmoothStep => self.floats(i).map(|operands| math::smooth_step(self.b, operands))?,
            Glsl::Step => {
                let [edge, x] = self.floats(i)?;
                let is_below = self.b.flt(x, edge);
                self.b.alu_with(Op::Select, self.b.bits(x), [is_below.into(), 0.0.into(), 1.0.into()])
            }
            Glsl::Ldexp => self.ldexp(i)?,
            Glsl::FindILsb => self.find_bit(Op::FindLsb, i)?,
            Glsl::FindSMsb => self.find_bit(Op::IFindMsb, i)?,
            Glsl::FindUMsb => self.find_bit(Op::UFindMsb, i)?,
            Glsl::Determinant => self.square_matrix(i.word(FIRST)?)?.determinant(self.b),
            Glsl::Length => self.floats(i).map(|[x]| math::length(self.b, x))?,
            Glsl::Distance => {
                let difference = self.floats(i).map(|[x, y]| self.b.fsub(x, y))?;
                math::length(self.b, difference)
            }
            Glsl::Cross => {
                let [x, y] = self.floats(i)?;
                ensure!(self.b.shape(x).components == 3, "a cross product needs three components");
                math::cross(self.b, x, y)
            }
            Glsl::Normalize => self.floats(i).map(|[x]| math::normalize(self.b, x))?,
            Glsl::FaceForward => self.floats(i).map(|operands| math::face_forward(self.b, operands))?,
            Glsl::Reflect => self.floats(i).map(|[incident, normal]| math::reflect(self.b, incident, normal))?,
            Glsl::Refract => {
                let ([incident, normal], eta) = (self.floats(i)?, self.float(i.word(FIRST + 2)?)?);
                ensure!(self.b.shape(eta).components == 1, "the ratio of indices is not a scalar");
                let eta = self.b.f2f(eta, self.b.bits(normal));
                math::refract(self.b, incident, normal, eta)
            }
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate(op, i)?
            }
            _ => self.pack_or_unpack(op, i.word(FIRST)?)?,
        })
    }

    fn clamp(&mut self, order: [Op; 2], i: Instruction) -> Result<Def> {
        let [x, low, high] = self.operands_for(order[0], i, FIRST)?;
        Ok(math::clamp(self.b, order, x, low, high))
    }

    fn find_bit(&mut self, op: Op, i: Instruction) -> Result<Def> {
        let (position, bits) = (self.direct::<1>(op, i, FIRST)?, self.result_shape(i)?.bits);
        Ok(self.b.i2i(position, bits))
    }

    fn ldexp(&mut self, i: Instruction) -> Result<Def> {
        let ([x], mut exponent) = (self.floats(i)?, self.integer(i.word(FIRST + 1)?)?);
        ensure!(self.b.shape(x).components == self.b.shape(exponent).components, "the operands differ in length");
        if self.b.bits(exponent) == 64 {
            exponent = math::clamp(self.b, [Op::IMax, Op::IMin], exponent, i32::MIN, i32::MAX);
        }
        let exponent = self.b.i2i(exponent, 32);
        Ok(self.b.ldexp(x, exponent))
    }

    /// Reads `modf` or `frexp`, whose second result goes into a struct or through a pointer.
    fn read_split(&mut self, op: Glsl, i: Instruction) -> Result {
        let [x] = self.floats(i)?;
        let pointer = if matches!(op, Glsl::Modf | Glsl::Frexp) { Some(i.word(FIRST + 1)?) } else { None };
        let second_ty = match pointer {
            Some(pointer) => self.pointee_of(pointer)?,
            None => self.m.part(self.m.ty(i.word(1)?)?, 1)?.ty,
        };
        let (b, second_shape) = (&mut *self.b, self.m[second_ty].shape);
        let [first, second] = if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
            b.float_flags |= Flags::EXACT | Flags::PRESERVE;
            let whole = b.ftrunc(x);
            // An infinity has no fraction, and even a fraction of zero has the operand's sign.
            let (is_whole, fraction) = (b.feq(x, whole), b.fsub(x, whole));
            let zero = b.and(x, 1u64 << (b.bits(x) - 1));
            [b.select(is_whole, zero, fraction), whole]
        } else {
            let exponent = b.frexp_exponent(x);
            [b.frexp_mantissa(x), b.i2i(exponent, second_shape.bits)]
        };
        let Some(pointer) = pointer else { return self.define_checked(i, &[first, second]) };
        ensure!(self.b.shape(second) == second_shape, "the pointer does not fit the operand");
        let deref = self.pointer(pointer)?;
        self.writable(deref)?;
        self.derefs.store(self.b, deref, second, Flags::empty());
        self.define(i, first)
    }

    fn interpolate(&mut self, op: Glsl, i: Instruction) -> Result<Def> {
        self.need_fragment()?;
        let deref = self.pointer(i.word(FIRST)?)?;
        let shape = self.m[self.pointee_of(i.word(FIRST)?)?].shape;
        ensure!(self.derefs.of(self.b, deref).modes == Modes::INPUT && shape.bits >= 16, "this is no input of floats");
        Ok(match op {
            Glsl::InterpolateAtCentroid => self.b.intrinsic(Op::InterpDerefAtCentroid, shape, &[deref]),
            Glsl::InterpolateAtSample => {
                let sample = self.index32(i.word(FIRST + 1)?)?;
                self.b.intrinsic(Op::InterpDerefAtSample, shape, &[deref, sample])
            }
            _ => {
                let offset = self.float(i.word(FIRST + 1)?)?;
                ensure!(self.b.shape(offset).components == 2, "an offset has two components");
                let offset = self.b.f2f(offset, 32);
                self.b.intrinsic(Op::InterpDerefAtOffset, shape, &[deref, offset])
            }
        })
    }

    fn pack_or_unpack(&mut self, op: Glsl, operand: Id) -> Result<Def> {
        let (bits, is_signed) = match op {
            Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (8, true),
            Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (8, false),
            Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (16, true),
            _ => (16, false),
        };
        let largest = f64::from((1u32 << (bits - u8::from(is_signed))) - 1);
        let unpacked = Shape::new(32, 32 / bits);
        Ok(match op {
            Glsl::PackDouble2x32 => self.shaped(operand, unpacked).map(|halves| self.b.bitcast(halves, 64))?,
            Glsl::UnpackDouble2x32 => self.shaped(operand, Shape::B64).map(|double| self.b.bitcast(double, 32))?,
            Glsl::PackHalf2x16 => {
                let halves = self.shaped(operand, unpacked).map(|floats| self.b.f2f16(floats))?;
                self.b.bitcast(halves, 32)
            }
            Glsl::UnpackHalf2x16 => {
                let halves = self.shaped(operand, Shape::B32).map(|word| self.b.bitcast(word, 16))?;
                self.b.f2f32(halves)
            }
            Glsl::PackSnorm4x8 | Glsl::PackUnorm4x8 | Glsl::PackSnorm2x16 | Glsl::PackUnorm2x16 => {
                let (floats, b) = (self.shaped(operand, unpacked)?, &mut *self.b);
                let bounded = if is_signed { math::clamp(b, FLOAT_ORDER, floats, -1.0, 1.0) } else { b.fsat(floats) };
                let scaled = b.fmul(bounded, largest);
                let rounded = b.fround_even(scaled);
                let fields = b.f2i(rounded, bits);
                b.bitcast(fields, 32)
            }
            Glsl::UnpackSnorm4x8 | Glsl::UnpackUnorm4x8 | Glsl::UnpackSnorm2x16 | Glsl::UnpackUnorm2x16 => {
                let (word, b) = (self.shaped(operand, Shape::B32)?, &mut *self.b);
                let fields = b.bitcast(word, bits);
                let floats = if is_signed { b.i2f32(fields) } else { b.u2f32(fields) };
                let scaled = b.fdiv(floats, largest);
                if is_signed { b.fmax(scaled, -1.0) } else { scaled }
            }
            _ => unsupported!("the GLSL.std.450 instruction {op:?}"),
        })
    }
}

pub(super) fn direct_op(op: Glsl) -> Option<Op> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => Op::FRoundEven,
        Glsl::Trunc => Op::FTrunc,
        Glsl::FAbs => Op::FAbs,
        Glsl::SAbs => Op::IAbs,
        Glsl::Floor => Op::FFloor,
        Glsl::Ceil => Op::FCeil,
        Glsl::Fract => Op::FFract,
        Glsl::Sin => Op::FSin,
        Glsl::Cos => Op::FCos,
        Glsl::Exp2 => Op::FExp2,
        Glsl::Log2 => Op::FLog2,
        Glsl::Sqrt => Op::FSqrt,
        Glsl::InverseSqrt => Op::FRsq,
        Glsl::FMin | Glsl::NMin => Op::FMin,
        Glsl::FMax | Glsl::NMax => Op::FMax,
        Glsl::UMin => Op::UMin,
        Glsl::SMin => Op::IMin,
        Glsl::UMax => Op::UMax,
        Glsl::SMax => Op::IMax,
        Glsl::Fma => Op::FFma,
        _ => return None,
    })
}
