//! Builds the handles of [verbatim](crate::shader::verbatim) aggregates, and takes them apart.

use super::Builder;
use crate::{Def, Flags, Op, Shape, TypeId, View};

impl Builder {
    /// A struct, an array or a matrix, from all its parts.
    pub fn compose(&mut self, ty: TypeId, parts: &[Def]) -> Def {
        if let Some(&first) = parts.first() {
            if let Some([whole, _]) = self.matches(first, Op::Part)
                && (0..).zip(parts).all(|(index, &part)| self.as_part(part, ty) == Some((whole, index)))
            {
                return whole;
            }
            if parts.iter().all(|&part| self.op(part) == Op::Undef) {
                return self.undef(Shape::B32);
            }
        }
        self.reuse_or_append(Op::Compose, Shape::B32, parts, ty.0.into(), Flags::empty())
    }

    /// A member, an element or a column of an aggregate of this type.
    pub fn part(&mut self, ty: TypeId, whole: Def, index: u32, shape: Shape) -> Def {
        match self.op(whole) {
            Op::Undef => self.undef(shape),
            Op::Compose if self.attr::<u32>(whole) == ty.0 => self.operand(whole, index as usize),
            _ => {
                let index = self.u32(index);
                self.reuse_or_append(Op::Part, shape, &[whole, index], ty.0.into(), Flags::empty())
            }
        }
    }

    fn as_part(&self, def: Def, ty: TypeId) -> Option<(Def, u64)> {
        let [whole, index] = self.matches(def, Op::Part).filter(|_| self.attr::<u32>(def) == ty.0)?;
        Some((whole, self.attr(index)))
    }
}
