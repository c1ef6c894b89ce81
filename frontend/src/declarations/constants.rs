//! Reads constants and specialisation constants.

use rspirv::spirv::{Decoration, Op as Spv};
use tepui_core::shader::SpecExpr;
use tepui_core::{Class, Def, Op, SpecId, View};

use super::Declarations;
use crate::error::Result;
use crate::instruction::{Id, Instruction, literal};
use crate::module::{Kind, Literal, Ty, TypeKind};
use crate::reader::Reader;

impl Declarations<'_> {
    #[inline]
    pub(super) fn read_scalar_constant(&mut self, op: Spv, i: Instruction) -> Result {
        let [ty, id] = i.operands()?;
        let ty = self.r.m.ty(ty)?;
        let bits = self.r.m[ty].shape.bits;
        let default = match (op, self.r.m[ty].kind) {
            (Spv::Constant | Spv::SpecConstant, TypeKind::Int | TypeKind::Float) => literal(i.rest(3), bits)?,
            (Spv::ConstantTrue | Spv::SpecConstantTrue, TypeKind::Bool) => 1,
            (Spv::ConstantFalse | Spv::SpecConstantFalse, TypeKind::Bool) => 0,
            _ => bail!("the constant has the wrong type"),
        };
        let can_specialize = matches!(op, Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse);
        let value = match can_specialize.then(|| self.r.m.decoration(id, Decoration::SpecId)).flatten() {
            Some(_) if self.r.is_bfloat(ty) => unsupported!("a specialisation constant of bfloat16"),
            Some(id) if self.options.specialize => Literal::Known(self.source.spec_value(id, bits).unwrap_or(default)),
            Some(id) => Literal::Spec(self.add_spec(SpecExpr::Input { id, bits, default })),
            None => Literal::Known(default),
        };
        self.r.m.literals.push(value);
        self.r.define_constant(id, ty, self.r.m.literals.len() - 1)
    }

    pub(super) fn read_composite_constant(&mut self, i: Instruction) -> Result {
        let [ty, id] = i.operands()?;
        let (ty, first) = (self.r.m.ty(ty)?, self.r.m.literals.len());
        self.r.check_constituents(ty, i.rest(3))?;
        self.r.m.spend(self.r.m[ty].scalars)?;
        for &part in i.rest(3) {
            let entry = *self.r.m.entry(part);
            match entry.kind {
                Kind::Constant => {
                    let range = self.r.m.literals_of(&entry);
                    self.r.m.literals.extend_from_within(range);
                }
                Kind::Null | Kind::Undef => self.r.push_filling(entry.ty, entry.kind)?,
                _ => return Err(self.r.m.misuse(part, "a constant")),
            }
        }
        self.r.define_constant(id, ty, first)
    }

    /// Builds the operation as a function would. The builder folds it, or leaves an expression to be recorded.
    pub(super) fn read_spec_op(&mut self, i: Instruction) -> Result {
        let mut words = std::mem::take(&mut self.lists.words);
        let outcome = i.embedded(&mut words).and_then(|embedded| self.r.read_pure(embedded.op()?, embedded));
        self.lists.words = words;
        outcome?;
        let id = i.word(2)?;
        let (ty, first) = (self.r.m.type_of(id)?, self.r.m.literals.len());
        self.r.scratch.stack.clear();
        self.r.push_leaves(id, ty)?;
        // From here on the id is a constant, or is refused.
        self.r.m.entry_mut(id)?.kind = Kind::Undefined;
        for position in 0..self.r.scratch.stack.len() {
            let leaf = self.r.scratch.stack[position];
            for component in 0..self.r.b.shape(leaf).components {
                let literal = self.literal_of(leaf, component)?;
                self.r.m.literals.push(literal);
            }
        }
        self.r.define_constant(id, ty, first)
    }

    /// The recursion is only as deep as the expansion of one instruction.
    fn literal_of(&mut self, def: Def, component: u8) -> Result<Literal> {
        let b = &*self.r.b;
        Ok(match b.op(def) {
            Op::Const => Literal::Known(b.attr(def)),
            Op::Undef => Literal::Undef,
            Op::Spec => Literal::Spec(b.attr(def)),
            Op::Vec | Op::ConstVec => self.literal_of(b.operand(def, component.into()), 0)?,
            Op::Extract => self.literal_of(b.operand(def, 0), b.attr::<u32>(def) as u8)?,
            op if op.is(Class::ALU) => {
                let mut operands = arrayvec::ArrayVec::<_, 3>::new();
                let mut values = [Some(0); 3];
                for (position, value) in values.iter_mut().enumerate().take(b.operands(def).len()) {
                    let operand = self.r.b.operand(def, position);
                    let literal = self.literal_of(operand, component)?;
                    *value = literal.known_or_zero();
                    operands.push((literal, self.r.b.bits(operand)));
                }
                if let [Some(x), Some(y), Some(z)] = values {
                    let bits = operands[op.alu().sizing_operand].1;
                    return Ok(Literal::Known(tepui_core::op::eval::evaluate(op, bits, [x, y, z])));
                }
                let operands = operands.into_iter().map(|(literal, bits)| self.spec_of(literal, bits)).collect();
                Literal::Spec(self.add_spec(SpecExpr::Alu { op, bits: self.r.b.bits(def), operands }))
            }
            _ => unsupported!("a specialisation constant made from a pointer"),
        })
    }

    fn spec_of(&mut self, literal: Literal, bits: u8) -> SpecId {
        match literal {
            Literal::Spec(spec) => spec,
            _ => self.add_spec(SpecExpr::Literal { bits, value: literal.known_or_zero().unwrap_or(0) }),
        }
    }

    fn add_spec(&mut self, spec: SpecExpr) -> SpecId {
        self.specs.0.push(spec);
        SpecId::from(self.specs.0.len() - 1)
    }
}

impl Literal {
    /// The value, unless specialisation decides it. An undefined one may as well be zero.
    pub fn known_or_zero(self) -> Option<u64> {
        match self {
            Literal::Known(value) => Some(value),
            Literal::Undef => Some(0),
            Literal::Spec(_) => None,
        }
    }
}

impl Reader<'_> {
    #[inline]
    fn define_constant(&mut self, id: Id, ty: Ty, first: usize) -> Result {
        self.m.declare(id, Kind::Constant, ty, first)
    }

    /// Reads `OpConstantNull` or `OpUndef`. An aggregate, which may be huge, is not spelt out.
    pub fn define_filled(&mut self, i: Instruction, kind: Kind) -> Result {
        let [ty, id] = i.operands()?;
        let (ty, first) = (self.m.ty(ty)?, self.m.literals.len());
        if self.m[ty].shape.is_void() {
            return self.m.declare(id, kind, ty, 0);
        }
        self.push_filling(ty, kind)?;
        self.define_constant(id, ty, first)
    }

    /// Adds the scalars of a null or an undefined value to the literals.
    pub fn push_filling(&mut self, ty: Ty, kind: Kind) -> Result {
        self.for_each_leaf(ty, &mut |r, leaf| {
            let literal = match r.m[leaf].kind {
                _ if kind == Kind::Undef => Literal::Undef,
                // Offset 0 is a good address in a buffer and in shared memory.
                TypeKind::Pointer { .. } if r.m[leaf].shape.bits == 32 => Literal::Known(u32::MAX.into()),
                _ => Literal::Known(0),
            };
            let count = r.m[leaf].scalars as usize;
            r.m.literals.extend(std::iter::repeat_n(literal, count));
        })
    }
}
