//! Reads the constants of a module that is to be written again. One that has no value yet stays a mere id.

use rspirv::spirv::{Decoration, Op as Spv};
use tepui_core::op::eval;
use tepui_core::shader::verbatim::MOST_SPLIT_LEAVES;
use tepui_core::shader::{ScalarKind, Type};
use tepui_core::{Op, View};

use crate::declarations::Declarations;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Literal, Ty, TypeKind, Usage};

impl Declarations<'_> {
    /// Returns whether the instruction is to be kept as it is. If not, another has been kept in its place.
    #[inline]
    pub(super) fn declare_value(&mut self, op: Spv, i: Instruction) -> Result<bool> {
        let [ty, id] = i.operands()?;
        let ty = self.r.m.ty(ty)?;
        let info = self.r.m[ty];
        ensure!(info.leaves > 0, "type %{} has no values", info.id);
        let is_small = info.usage == Usage::Aggregate && info.scalars <= MOST_SPLIT_LEAVES;
        match op {
            Spv::Variable => self.declare_variable(i)?,
            Spv::Constant | Spv::ConstantTrue | Spv::ConstantFalse => self.read_scalar_constant(op, i)?,
            Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse => return self.declare_spec(op, i, ty),
            Spv::SpecConstantOp => return self.declare_spec_op(i, ty),
            Spv::Undef => self.declare_filled(id, ty, Literal::Undef)?,
            Spv::ConstantNull if info.usage.is_numeric() => self.declare_filled(id, ty, Literal::Known(0))?,
            Spv::ConstantNull if is_small => self.r.m.declare(id, Kind::Null, ty, 0)?,
            Spv::ConstantComposite | Spv::SpecConstantComposite if info.usage.is_numeric() || is_small => {
                return self.declare_composite(i, ty);
            }
            _ => self.r.m.declare(id, Kind::Verbatim, ty, 0)?,
        }
        Ok(true)
    }

    fn declare_filled(&mut self, id: Id, ty: Ty, literal: Literal) -> Result {
        let first = self.r.m.literals.len();
        self.r.m.literals.resize(first + usize::from(self.r.m[ty].shape.components), literal);
        self.r.m.declare(id, Kind::Constant, ty, first)
    }

    fn declare_composite(&mut self, i: Instruction, ty: Ty) -> Result<bool> {
        let (id, parts) = (i.word(2)?, i.rest(3));
        self.r.check_constituents(ty, parts)?;
        let kinds = parts.iter().map(|&part| self.r.m.entry(part).kind);
        if self.r.m[ty].usage == Usage::Aggregate {
            let is_constant = |kind| matches!(kind, Kind::Constant | Kind::Composite | Kind::Null);
            let kind = if kinds.clone().all(is_constant) { Kind::Composite } else { Kind::Verbatim };
            return self.r.m.declare(id, kind, ty, self.r.position).map(|()| true);
        }
        if kinds.clone().any(|kind| kind != Kind::Constant) {
            return self.r.m.declare(id, Kind::Verbatim, ty, 0).map(|()| true);
        }
        self.read_composite_constant(i)?;
        let words = &mut self.r.m.kept.words;
        words.push((i.len() as u32) << 16 | Spv::ConstantComposite as u32);
        words.extend_from_slice(i.rest(1));
        Ok(false)
    }

    fn declare_spec(&mut self, op: Spv, i: Instruction, ty: Ty) -> Result<bool> {
        let (id, info) = (i.word(2)?, self.r.m[ty]);
        ensure!(
            matches!(info.kind, TypeKind::Bool | TypeKind::Int | TypeKind::Float),
            "the constant has the wrong type"
        );
        let Some(spec_id) = self.r.m.decoration(id, Decoration::SpecId) else {
            self.read_scalar_constant(op, i)?;
            let Some(&Literal::Known(value)) = self.r.m.literals.last() else { unreachable!("it has no id") };
            self.keep_constant(id, ty, value);
            return Ok(false);
        };
        match self.source.spec_value(spec_id, info.shape.bits).filter(|_| self.options.specialize) {
            Some(_) if self.r.is_bfloat(ty) => unsupported!("a value for a specialisation constant of bfloat16"),
            Some(value) => self.declare_known(id, ty, value),
            None => self.r.m.declare(id, Kind::Verbatim, ty, 0).map(|()| true),
        }
    }

    /// Builds the operation as a function would, to see whether it folds.
    fn declare_spec_op(&mut self, i: Instruction, ty: Ty) -> Result<bool> {
        let id = i.word(2)?;
        // How it rounds depends on the entry point.
        if i.word(3)? == Spv::FConvert as u32 {
            return self.r.m.declare(id, Kind::Verbatim, ty, 0).map(|()| true);
        }
        let mut words = std::mem::take(&mut self.lists.words);
        let outcome = i.embedded(&mut words).and_then(|embedded| self.r.read_verbatim(embedded));
        self.lists.words = words;
        outcome?;
        let entry = self.r.m.entry_mut(id)?;
        let (kind, def) = (std::mem::replace(&mut entry.kind, Kind::Undefined), entry.def);
        match (kind == Kind::Value).then(|| self.r.b.op(def)) {
            Some(Op::Const) if self.r.m[ty].usage.is_numeric() => {
                return self.declare_known(id, ty, self.r.b.attr(def));
            }
            Some(Op::ConstVec) => {
                let first = self.r.m.literals.len();
                let literals = self.r.b.operands(def).iter().map(|&scalar| Literal::Known(self.r.b.attr(scalar)));
                self.r.m.literals.extend(literals);
                self.r.m.declare(id, Kind::Constant, ty, first)?;
            }
            _ => self.r.m.declare(id, Kind::Verbatim, ty, 0)?,
        }
        Ok(true)
    }

    fn declare_known(&mut self, id: Id, ty: Ty, value: u64) -> Result<bool> {
        self.keep_constant(id, ty, value);
        self.declare_filled(id, ty, Literal::Known(value)).map(|()| false)
    }

    fn keep_constant(&mut self, id: Id, ty: Ty, value: u64) {
        let info = self.r.m[ty];
        let is_signed = matches!(self.r.types[info.bare], Type::Scalar(scalar) if scalar.kind == ScalarKind::Signed);
        let value = if is_signed { eval::sign_extend(value, info.shape.bits) as u64 } else { value };
        let (op, length) = match info.shape.bits {
            1 if value == 0 => (Spv::ConstantFalse, 3),
            1 => (Spv::ConstantTrue, 3),
            64 => (Spv::Constant, 5),
            _ => (Spv::Constant, 4),
        };
        let words = [length << 16 | op as u32, info.id, id, value as u32, (value >> 32) as u32];
        self.r.m.kept.words.extend_from_slice(&words[..length as usize]);
    }
}
