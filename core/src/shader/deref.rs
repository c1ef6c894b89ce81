//! Derefs: typed pointers, built one step at a time from a variable or a cast.

use bevy_ecs::prelude::*;

use super::{Modes, Types, Var, Variables};
use crate::{Builder, Def, DerefId, Flags, Interned, Op, Result, Shape, TypeId, View, invalid};

/// What a deref adds to its parent, besides any index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Var(Var),
    /// An indexed element, or all of them.
    Element,
    Member(u32),
    /// `align` is the alignment that the pointer is known to have, or 0.
    Cast {
        align: u32,
    },
    PtrAsArray {
        stride: u32,
    },
}

/// The immediate of a deref instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Deref {
    pub step: Step,
    /// The type pointed at.
    pub ty: TypeId,
    pub modes: Modes,
    /// The qualifiers gathered along the path.
    pub access: Flags,
}

/// The table of derefs, and the way to build them. Every deref def is a 32-bit scalar, whatever its mode.
#[derive(Component, Debug, Default)]
pub struct Derefs {
    pub table: Interned<DerefId, Deref>,
}

crate::entity::clone_in_place! {
    Derefs { table }
}

impl Derefs {
    /// Describes a def that a deref instruction defines.
    #[inline]
    pub fn of(&self, code: &impl View, deref: Def) -> Deref {
        self.table[code.attr(deref)]
    }

    /// The variable that a chain starts from, unless a cast is in the way.
    #[inline]
    pub fn root(&self, code: &impl View, mut deref: Def) -> Option<Var> {
        while !matches!(code.op(deref), Op::DerefVar | Op::DerefCast) {
            deref = code.operand(deref, 0);
        }
        match self.of(code, deref).step {
            Step::Var(var) => Some(var),
            _ => None,
        }
    }

    /// Builds any step.
    #[inline]
    pub fn build(&mut self, b: &mut Builder, op: Op, operands: &[Def], deref: Deref) -> Def {
        b.emit(op, Shape::B32, operands, self.table.intern(deref), Flags::empty())
    }

    pub fn var(&mut self, b: &mut Builder, variables: &Variables, var: Var) -> Def {
        let variable = &variables[var];
        let access = variable.deref_access();
        self.build(b, Op::DerefVar, &[], Deref { step: Step::Var(var), ty: variable.ty, modes: variable.mode, access })
    }

    pub fn array(&mut self, b: &mut Builder, types: &mut Types, parent: Def, index: Def) -> Result<Def> {
        let deref = self.element_of(b, types, parent)?;
        Ok(self.build(b, Op::DerefArray, &[parent, index], deref))
    }

    pub fn wildcard(&mut self, b: &mut Builder, types: &mut Types, parent: Def) -> Result<Def> {
        let deref = self.element_of(b, types, parent)?;
        Ok(self.build(b, Op::DerefWildcard, &[parent], deref))
    }

    pub fn member(&mut self, b: &mut Builder, types: &Types, parent: Def, index: u32) -> Result<Def> {
        let outer = self.of(b, parent);
        let member = types.members(outer.ty).get(index as usize).ok_or_else(|| invalid!("no member {index}"))?;
        let deref = Deref { step: Step::Member(index), ty: member.ty, access: outer.access | member.access, ..outer };
        Ok(self.build(b, Op::DerefStruct, &[parent], deref))
    }

    /// A member or an element, whichever the type has.
    pub fn child(&mut self, b: &mut Builder, types: &mut Types, parent: Def, index: u32) -> Result<Def> {
        if types.members(self.of(b, parent).ty).is_empty() {
            let index = b.u32(index);
            self.array(b, types, parent, index)
        } else {
            self.member(b, types, parent, index)
        }
    }

    /// Loads a scalar or a vector, with the qualifiers of the path and `flags`.
    pub fn load(&self, b: &mut Builder, types: &Types, deref: Def, flags: Flags) -> Result<Def> {
        let Deref { ty, access, .. } = self.of(b, deref);
        let shape = types.shape(ty).ok_or_else(|| invalid!("an aggregate is loaded as a value"))?;
        Ok(b.emit(Op::LoadDeref, shape, &[deref], (), access | flags))
    }

    pub fn store(&self, b: &mut Builder, deref: Def, value: Def, flags: Flags) {
        let access = self.of(b, deref).access;
        b.emit(Op::StoreDeref, Shape::VOID, &[deref, value], (), access | flags);
    }

    fn element_of(&self, b: &Builder, types: &mut Types, parent: Def) -> Result<Deref> {
        let outer = self.of(b, parent);
        let ty = types.element(outer.ty).ok_or_else(|| invalid!("a scalar or a struct is indexed like an array"))?;
        Ok(Deref { step: Step::Element, ty, ..outer })
    }
}
