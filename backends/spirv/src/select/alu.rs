//! Chooses the instruction for an ALU op.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};
use tepui_core::op::{self, eval};
use tepui_core::shader::verbatim::Id;
use tepui_core::{Class, Def, Flags, Inst, Op, Result, View, unsupported};

use super::{Piece, Selector};
use crate::globals::Kind;

/// The instruction that takes an op's operands as they are.
fn plain_op(op: Op, is_logical: bool) -> Option<Spv> {
    Some(match op {
        Op::And if is_logical => Spv::LogicalAnd,
        Op::Or if is_logical => Spv::LogicalOr,
        Op::Xor if is_logical => Spv::LogicalNotEqual,
        Op::Not if is_logical => Spv::LogicalNot,
        Op::And => Spv::BitwiseAnd,
        Op::Or => Spv::BitwiseOr,
        Op::Xor => Spv::BitwiseXor,
        Op::Not => Spv::Not,
        Op::IAdd => Spv::IAdd,
        Op::ISub => Spv::ISub,
        Op::IMul => Spv::IMul,
        Op::UDiv => Spv::UDiv,
        Op::UMod => Spv::UMod,
        Op::IDiv => Spv::SDiv,
        Op::IRem => Spv::SRem,
        Op::IMod => Spv::SMod,
        Op::Shl => Spv::ShiftLeftLogical,
        Op::UShr => Spv::ShiftRightLogical,
        Op::IShr => Spv::ShiftRightArithmetic,
        Op::IEq => Spv::IEqual,
        Op::INe => Spv::INotEqual,
        Op::ILt => Spv::SLessThan,
        Op::IGe => Spv::SGreaterThanEqual,
        Op::ULt => Spv::ULessThan,
        Op::UGe => Spv::UGreaterThanEqual,
        Op::FEq => Spv::FOrdEqual,
        Op::FNeu => Spv::FUnordNotEqual,
        Op::FLt => Spv::FOrdLessThan,
        Op::FGe => Spv::FOrdGreaterThanEqual,
        Op::FNeg => Spv::FNegate,
        Op::FAdd => Spv::FAdd,
        Op::FMul => Spv::FMul,
        Op::FDiv => Spv::FDiv,
        Op::U2U8 | Op::U2U16 | Op::U2U32 | Op::U2U64 => Spv::UConvert,
        Op::I2I16 | Op::I2I32 | Op::I2I64 => Spv::SConvert,
        Op::F2F16 | Op::F2F32 | Op::F2F64 => Spv::FConvert,
        Op::U2F16 | Op::U2F32 | Op::U2F64 => Spv::ConvertUToF,
        Op::I2F16 | Op::I2F32 | Op::I2F64 => Spv::ConvertSToF,
        Op::F2U32 | Op::F2U64 => Spv::ConvertFToU,
        Op::F2I32 | Op::F2I64 => Spv::ConvertFToS,
        _ => return None,
    })
}

fn extended_op(op: Op) -> Option<Glsl> {
    Some(match op {
        Op::IAbs => Glsl::SAbs,
        Op::IMin => Glsl::SMin,
        Op::IMax => Glsl::SMax,
        Op::UMin => Glsl::UMin,
        Op::UMax => Glsl::UMax,
        Op::FAbs => Glsl::FAbs,
        Op::FFma => Glsl::Fma,
        Op::FMin => Glsl::FMin,
        Op::FMax => Glsl::FMax,
        Op::FSat => Glsl::FClamp,
        Op::FFloor => Glsl::Floor,
        Op::FCeil => Glsl::Ceil,
        Op::FTrunc => Glsl::Trunc,
        Op::FRoundEven => Glsl::RoundEven,
        Op::FFract => Glsl::Fract,
        Op::FSqrt => Glsl::Sqrt,
        Op::FRsq => Glsl::InverseSqrt,
        Op::FExp2 => Glsl::Exp2,
        Op::FLog2 => Glsl::Log2,
        Op::FSin => Glsl::Sin,
        Op::FCos => Glsl::Cos,
        _ => return None,
    })
}

impl Selector<'_> {
    /// Returns the type that the result's scalars must have, or 0.
    #[inline]
    pub(super) fn infer_alu(&mut self, inst: Inst, op: Op) -> Id {
        let (code, bits) = (self.code, self.code.bits(inst));
        let first = code.operand(inst, 0);
        match op {
            Op::Select => code.operands(inst)[1..].iter().for_each(|&operand| self.join(inst, operand)),
            _ if bits == 1 => return self.globals.scalar(Kind::Bool, 1),
            _ if op.alu().result.is_float() => return self.globals.scalar(Kind::Float, bits),
            Op::UDiv | Op::UMod | Op::F2U32 | Op::F2U64 => return self.globals.scalar(Kind::Unsigned, bits),
            Op::U2U16 | Op::U2U32 | Op::U2U64 if code.bits(first) < bits => {
                return self.globals.scalar(Kind::Unsigned, bits);
            }
            _ => {
                let likely = self.out.sets.likely(first);
                let fits = self.globals.get(likely).kind.is_integer() && code.bits(first) == bits;
                self.out.sets.prefer(inst, if fits { likely } else { 0 }, true);
                if matches!(op, Op::UBfe | Op::IBfe) {
                    self.join(inst, first);
                }
            }
        }
        0
    }

    pub(super) fn select_alu(&mut self, inst: Inst, op: Op, ty: Id) -> Result<Spv> {
        let opcode = match self.select_fused(inst, op, ty) {
            Some(opcode) => opcode,
            None => self.select_plain(inst, op, ty)?,
        };
        let flags = self.code.flags(inst);
        if op.is(Class::FLOAT) && flags.intersects(Flags::EXACT | Flags::RELAXED) {
            let decorations =
                [(Flags::EXACT, Decoration::NoContraction), (Flags::RELAXED, Decoration::RelaxedPrecision)];
            let given = decorations.into_iter().filter(|&(flag, _)| flags.contains(flag));
            self.out.pieces.extend(given.map(|(_, decoration)| Piece::Decoration(decoration as u32, None)));
        }
        Ok(opcode)
    }

    /// The scalar that each component of a vector is.
    fn splatted(&self, def: Def) -> Option<Def> {
        let scalars = self.code.operands(def);
        (self.code.op(def) == Op::Vec && scalars.iter().all(|&scalar| scalar == scalars[0])).then(|| scalars[0])
    }

    /// What a value is the negation of.
    fn negated(&self, def: Def) -> Option<Def> {
        self.code.matches(def, Op::FNeg).map(|[operand]| operand)
    }

    fn is_zero(&self, def: Def) -> bool {
        let code = self.code;
        code.as_const(def) == Some(0)
            || code.op(def) == Op::ConstVec && code.operands(def).iter().all(|&scalar| code.as_const(scalar) == Some(0))
    }

    fn push_float(&mut self, def: Def, ty: Id, value: f64) {
        let shape = self.code.shape(def);
        let values = (0..shape.components).map(|_| eval::encode_float(value, shape.bits));
        self.out.pieces.push(Piece::Literal(self.globals.numbers(ty, values)));
    }

    /// The instructions that the IR spells with more than one op, or with other operands.
    #[inline]
    fn select_fused(&mut self, inst: Inst, op: Op, ty: Id) -> Option<Spv> {
        let (code, operands) = (self.code, self.code.operands(inst));
        let either = |look: &dyn Fn(Def) -> Option<Def>| {
            look(operands[1]).map(|found| (operands[0], found)).or_else(|| Some((operands[1], look(operands[0])?)))
        };
        match op {
            Op::FAdd => {
                let (x, y) = either(&|def| self.negated(def))?;
                self.push(x, ty);
                self.push(y, ty);
                Some(Spv::FSub)
            }
            Op::FMul => {
                let (vector, scalar) = either(&|def| self.splatted(def))?;
                self.push(vector, ty);
                self.push(scalar, self.globals.get(ty).element);
                Some(Spv::VectorTimesScalar)
            }
            Op::FRcp => {
                self.push_float(operands[0], ty, 1.0);
                self.push(operands[0], ty);
                Some(Spv::FDiv)
            }
            Op::ISub if self.is_zero(operands[0]) => {
                self.push_integer(operands[1], Kind::Signed);
                Some(Spv::SNegate)
            }
            Op::Select => {
                let scalar = self.splatted(operands[0]).filter(|_| self.globals.is_at_least_1_4());
                let condition = scalar.unwrap_or(operands[0]);
                let of_condition = self.type_like(condition, Kind::Bool);
                self.push(condition, of_condition);
                operands[1..].iter().for_each(|&operand| self.push(operand, ty));
                Some(Spv::Select)
            }
            // Rules make them, with constant bounds. SPIR-V has no field that passes the last bit.
            Op::UBfe | Op::IBfe => {
                let (offset, count) = (code.as_const(operands[1])? % 32, code.as_const(operands[2])? % 32);
                let unsigned = self.globals.integer(Kind::Unsigned, 32);
                self.push(operands[0], ty);
                for bound in [offset, count.min(32 - offset)] {
                    self.out.pieces.push(Piece::Literal(self.globals.constant(unsigned, bound)));
                }
                Some(if op == Op::UBfe { Spv::BitFieldUExtract } else { Spv::BitFieldSExtract })
            }
            _ => None,
        }
    }

    #[inline]
    fn select_plain(&mut self, inst: Inst, op: Op, ty: Id) -> Result<Spv> {
        let (code, operands, result) = (self.code, self.code.operands(inst), self.globals.get(ty).kind);
        let mut opcode = match (plain_op(op, code.bits(inst) == 1), extended_op(op)) {
            (Some(opcode), _) => opcode,
            (_, Some(extended)) => {
                self.out.pieces.extend([Piece::Literal(self.globals.glsl()), Piece::Literal(extended as u32)]);
                Spv::ExtInst
            }
            _ => return Err(unsupported!("`{}` in IR that is written as SPIR-V", op.name())),
        };
        match opcode {
            Spv::UConvert | Spv::SConvert | Spv::FConvert if code.bits(operands[0]) == code.bits(inst) => {
                self.push(operands[0], ty);
                return Ok(Spv::CopyObject);
            }
            // It truncates, so the sign makes no difference.
            Spv::UConvert if result == Kind::Signed => opcode = Spv::SConvert,
            _ => {}
        }
        let is_signed = matches!(op, Op::ILt | Op::IGe | Op::I2F16 | Op::I2F32 | Op::I2F64) || result == Kind::Signed;
        for (&operand, kind) in operands.iter().zip(op.alu().operands) {
            match kind {
                _ if matches!(op, Op::UDiv | Op::UMod) || code.bits(operand) == 1 => self.push(operand, ty),
                op::Kind::Float | op::Kind::SizedFloat(_) => {
                    let float = self.type_like(operand, Kind::Float);
                    self.push(operand, float);
                }
                _ => self.push_integer(operand, if is_signed { Kind::Signed } else { Kind::Unsigned }),
            }
        }
        if op == Op::FSat {
            [0.0, 1.0].into_iter().for_each(|bound| self.push_float(operands[0], ty, bound));
        }
        Ok(opcode)
    }
}
