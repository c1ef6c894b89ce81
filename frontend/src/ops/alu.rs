//! Arithmetic, comparisons and conversions. The opcode decides how bits are read, never the operand's type.

use rspirv::spirv::{Decoration, FPRoundingMode, Op as Spv};
use tepui_core::op::Kind;
use tepui_core::{Builder, Def, Flags, Op, Shape, View};

use super::math;
use crate::error::Result;
use crate::instruction::Instruction;
use crate::reader::Reader;

/// The op of the IR that an instruction is, and whether it takes the two operands the other way round.
#[inline]
pub(super) fn binary_op(op: Spv) -> Option<(Op, bool)> {
    Some(match op {
        Spv::IAdd => (Op::IAdd, false),
        Spv::ISub => (Op::ISub, false),
        Spv::IMul => (Op::IMul, false),
        Spv::UDiv => (Op::UDiv, false),
        Spv::SDiv => (Op::IDiv, false),
        Spv::UMod => (Op::UMod, false),
        Spv::SRem => (Op::IRem, false),
        Spv::SMod => (Op::IMod, false),
        Spv::FAdd => (Op::FAdd, false),
        Spv::FMul => (Op::FMul, false),
        Spv::FDiv => (Op::FDiv, false),
        Spv::BitwiseAnd | Spv::LogicalAnd => (Op::And, false),
        Spv::BitwiseOr | Spv::LogicalOr => (Op::Or, false),
        Spv::BitwiseXor | Spv::LogicalNotEqual => (Op::Xor, false),
        Spv::IEqual => (Op::IEq, false),
        Spv::INotEqual => (Op::INe, false),
        Spv::ULessThan => (Op::ULt, false),
        Spv::UGreaterThan => (Op::ULt, true),
        Spv::UGreaterThanEqual => (Op::UGe, false),
        Spv::ULessThanEqual => (Op::UGe, true),
        Spv::SLessThan => (Op::ILt, false),
        Spv::SGreaterThan => (Op::ILt, true),
        Spv::SGreaterThanEqual => (Op::IGe, false),
        Spv::SLessThanEqual => (Op::IGe, true),
        Spv::FOrdEqual => (Op::FEq, false),
        Spv::FUnordNotEqual => (Op::FNeu, false),
        Spv::FOrdLessThan => (Op::FLt, false),
        Spv::FOrdGreaterThan => (Op::FLt, true),
        Spv::FOrdGreaterThanEqual => (Op::FGe, false),
        Spv::FOrdLessThanEqual => (Op::FGe, true),
        _ => return None,
    })
}

impl Reader<'_> {
    /// Checks that an op can work on values of this size.
    #[inline]
    pub(super) fn check_size(&self, op: Op, value: Def) -> Result {
        let (alu, bits) = (op.alu(), self.b.bits(value));
        let fits = match alu.operands[alu.sizing_operand] {
            Kind::Bits => true,
            Kind::Int => bits >= 8,
            Kind::Float => bits >= 16,
            sized => sized.bits() == Some(bits),
        };
        ensure!(fits, "an operand cannot be {}", self.b.shape(value));
        Ok(())
    }

    /// `N` operands of one shape from word `first`, which `op` can work on.
    #[inline]
    pub(super) fn operands_for<const N: usize>(&mut self, op: Op, i: Instruction, first: usize) -> Result<[Def; N]> {
        let ids: [u32; N] = i.words(first)?;
        let mut operands = [self.value(ids[0])?; N];
        let shape = self.b.shape(operands[0]);
        for position in 1..N {
            operands[position] = self.shaped(ids[position], shape)?;
        }
        self.check_size(op, operands[0])?;
        Ok(operands)
    }

    /// An instruction that is one op of the IR, with its operands from word `first`.
    #[inline]
    pub(super) fn direct<const N: usize>(&mut self, op: Op, i: Instruction, first: usize) -> Result<Def> {
        let operands = self.operands_for::<N>(op, i, first)?;
        Ok(self.b.alu(op, &operands))
    }

    /// The value of an instruction whose operands and result are scalars or vectors.
    #[inline]
    pub(super) fn alu_result(&mut self, op: Spv, i: Instruction) -> Result<Def> {
        if let Some((op, swaps)) = binary_op(op) {
            let [x, y] = self.operands_for(op, i, 3)?;
            return Ok(self.b.alu(op, &if swaps { [y, x] } else { [x, y] }));
        }
        Ok(match op {
            Spv::Not | Spv::LogicalNot => self.direct::<1>(Op::Not, i, 3)?,
            Spv::FNegate => self.direct::<1>(Op::FNeg, i, 3)?,
            Spv::FmaKHR => {
                self.b.float_flags |= Flags::EXACT;
                self.direct::<3>(Op::FFma, i, 3)?
            }
            Spv::BitReverse => self.direct::<1>(Op::BitReverse, i, 3)?,
            Spv::SNegate => self.integer(i.word(3)?).map(|x| self.b.ineg(x))?,
            Spv::ShiftLeftLogical => self.shift(Op::Shl, i)?,
            Spv::ShiftRightLogical => self.shift(Op::UShr, i)?,
            Spv::ShiftRightArithmetic => self.shift(Op::IShr, i)?,
            Spv::LogicalEqual => self.operands_for(Op::Xor, i, 3).map(|[x, y]| math::same_truth(self.b, x, y))?,
            Spv::Any => self.value(i.word(3)?).map(|x| math::reduce(self.b, Op::Or, x))?,
            Spv::All => self.value(i.word(3)?).map(|x| math::reduce(self.b, Op::And, x))?,
            Spv::FSub => self.operands_for(Op::FAdd, i, 3).map(|[x, y]| self.b.fsub(x, y))?,
            Spv::Dot => self.operands_for(Op::FMul, i, 3).map(|[x, y]| math::dot(self.b, x, y))?,
            Spv::FRem | Spv::FMod => {
                let [x, y] = self.operands_for(Op::FDiv, i, 3)?;
                math::remainder(self.b, x, y, if op == Spv::FRem { Op::FTrunc } else { Op::FFloor })
            }
            Spv::VectorTimesScalar => {
                let vector = self.float(i.word(3)?)?;
                let scalar = self.shaped(i.word(4)?, Shape::scalar(self.b.bits(vector)))?;
                math::scale(self.b, vector, scalar)
            }
            Spv::IsNan | Spv::IsInf => self.float(i.word(3)?).map(|x| classify(self.b, op, x))?,
            Spv::FOrdNotEqual
            | Spv::FUnordEqual
            | Spv::FUnordLessThan
            | Spv::FUnordGreaterThan
            | Spv::FUnordLessThanEqual
            | Spv::FUnordGreaterThanEqual => {
                self.operands_for(Op::FLt, i, 3).map(|[x, y]| compare(self.b, op, x, y))?
            }
            Spv::QuantizeToF16 => self.operands_for(Op::F2F16Rtz, i, 3).map(|[x]| math::quantize_to_f16(self.b, x))?,
            Spv::BitFieldInsert | Spv::BitFieldSExtract | Spv::BitFieldUExtract => self.bit_field(op, i)?,
            Spv::SDot | Spv::UDot | Spv::SUDot | Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat => {
                self.integer_dot(op, i)?
            }
            Spv::DPdx | Spv::DPdxCoarse => self.derivative(Op::DdxCoarse, i)?,
            Spv::DPdy | Spv::DPdyCoarse => self.derivative(Op::DdyCoarse, i)?,
            Spv::DPdxFine => self.derivative(Op::DdxFine, i)?,
            Spv::DPdyFine => self.derivative(Op::DdyFine, i)?,
            Spv::Fwidth | Spv::FwidthCoarse => self.width([Op::DdxCoarse, Op::DdyCoarse], i)?,
            Spv::FwidthFine => self.width([Op::DdxFine, Op::DdyFine], i)?,
            Spv::Bitcast => {
                let (value, shape) = (self.integer(i.word(3)?)?, self.result_shape(i)?);
                let fits = shape.bits > 1 && shape.total_bits() == self.b.shape(value).total_bits();
                ensure!(fits, "the operand and the result differ in size");
                self.b.bitcast(value, shape.bits)
            }
            Spv::UConvert | Spv::ConvertPtrToU | Spv::ConvertUToPtr => self.convert(i, 8, 8, Builder::u2u)?,
            Spv::SConvert => self.convert(i, 8, 8, Builder::i2i)?,
            Spv::ConvertUToF => self.convert(i, 8, 16, Builder::u2f)?,
            Spv::ConvertSToF => self.convert(i, 8, 16, Builder::i2f)?,
            Spv::ConvertFToU => self.convert(i, 16, 8, Builder::f2u)?,
            Spv::ConvertFToS => self.convert(i, 16, 8, Builder::f2i)?,
            Spv::FConvert => self.convert_float(i)?,
            Spv::BitCount => self.convert(i, 8, 8, |b, x, bits| {
                let count = b.bit_count(x);
                b.u2u(count, bits)
            })?,
            _ => unsupported!("Op{op:?}"),
        })
    }

    /// The two sizes are the least that the operand and the result may have.
    #[inline]
    fn convert(&mut self, i: Instruction, from: u8, to: u8, make: fn(&mut Builder, Def, u8) -> Def) -> Result<Def> {
        let (value, bits) = (self.value(i.word(3)?)?, self.result_shape(i)?.bits);
        ensure!(self.b.bits(value) >= from && bits >= to, "the operand or the result has the wrong type");
        Ok(make(self.b, value, bits))
    }

    fn convert_float(&mut self, i: Instruction) -> Result<Def> {
        let Some(mode) = self.m.decoration(i.word(2)?, Decoration::FPRoundingMode) else {
            return self.convert(i, 16, 16, Builder::f2f);
        };
        match enumerant!(FPRoundingMode, mode) {
            FPRoundingMode::RTE => self.convert(i, 16, 16, Builder::f2f),
            FPRoundingMode::RTZ if self.result_shape(i)?.bits == 16 => self.direct::<1>(Op::F2F16Rtz, i, 3),
            mode => unsupported!("the rounding mode {mode:?} on this conversion"),
        }
    }

    #[inline]
    fn shift(&mut self, op: Op, i: Instruction) -> Result<Def> {
        let [value, count] = i.words(3)?;
        let (value, count) = (self.integer(value)?, self.integer(count)?);
        ensure!(self.b.shape(value).components == self.b.shape(count).components, "the operands differ in length");
        let count = self.b.u2u(count, 32);
        Ok(self.b.alu(op, &[value, count]))
    }

    fn derivative(&mut self, op: Op, i: Instruction) -> Result<Def> {
        self.need_quads()?;
        let value = self.float(i.word(3)?)?;
        Ok(self.b.intrinsic(op, self.b.shape(value), &[value]))
    }

    fn width(&mut self, [along_x, along_y]: [Op; 2], i: Instruction) -> Result<Def> {
        let (x, y) = (self.derivative(along_x, i)?, self.derivative(along_y, i)?);
        let (x, y) = (self.b.fabs(x), self.b.fabs(y));
        Ok(self.b.fadd(x, y))
    }
}

/// Tests for NaN or infinity, which no simplification may then assume away.
fn classify(b: &mut Builder, op: Spv, x: Def) -> Def {
    b.float_flags |= Flags::EXACT | Flags::PRESERVE;
    if op == Spv::IsNan {
        return b.fneu(x, x);
    }
    let magnitude = b.fabs(x);
    b.feq(magnitude, f64::INFINITY)
}

/// The comparisons that the IR spells with others.
fn compare(b: &mut Builder, op: Spv, x: Def, y: Def) -> Def {
    b.float_flags |= Flags::EXACT | Flags::PRESERVE;
    let ordered = match op {
        Spv::FUnordLessThan => b.fge(x, y),
        Spv::FUnordGreaterThan => b.fge(y, x),
        Spv::FUnordLessThanEqual => b.flt(y, x),
        Spv::FUnordGreaterThanEqual => b.flt(x, y),
        _ => {
            let (less, greater) = (b.flt(x, y), b.flt(y, x));
            b.or(less, greater)
        }
    };
    if op == Spv::FOrdNotEqual { ordered } else { b.not(ordered) }
}
