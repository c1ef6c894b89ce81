//! Values of structs, arrays and matrices, which the IR does not have.
//!
//! A small one is a list of *leaves*: its scalars and vectors, depth first. A large one stays in a variable.

use std::ops::Range;

use tepui_core::{Def, Flags};

use crate::error::Result;
use crate::instruction::Id;
use crate::module::{Kind, Ty};
use crate::reader::Reader;

/// An aggregate with more leaves is loaded, passed and stored by copying between variables.
pub const MOST_LEAVES: u32 = 32;

impl Reader<'_> {
    /// Visits the type of each leaf.
    pub fn for_each_leaf(&mut self, ty: Ty, visit: &mut dyn FnMut(&mut Self, Ty)) -> Result {
        if !self.m[ty].shape.is_void() {
            visit(self, ty);
            return Ok(());
        }
        for index in 0..self.parts_to_visit(ty)? {
            self.for_each_leaf(self.m.part(ty, index)?.ty, visit)?;
        }
        Ok(())
    }

    /// Visits the deref of each leaf of what `deref` points at.
    pub fn for_each_deref(&mut self, deref: Def, ty: Ty, visit: &mut dyn FnMut(&mut Self, Def) -> Result) -> Result {
        if !self.m[ty].shape.is_void() {
            return visit(self, deref);
        }
        for index in 0..self.parts_to_visit(ty)? {
            let child = self.derefs.child(self.b, self.types, deref, index)?;
            self.for_each_deref(child, self.m.part(ty, index)?.ty, visit)?;
        }
        Ok(())
    }

    fn parts_to_visit(&mut self, ty: Ty) -> Result<u32> {
        let count = self.m.part_count(ty);
        match self.m[ty].leaves {
            0 => Ok(0),
            _ if count == 0 => unsupported!("a value that takes apart an array whose length is not known yet"),
            _ => self.m.spend(count).map(|()| count),
        }
    }

    /// Pushes the leaves of a value that must match a type.
    #[inline]
    pub fn push_leaves(&mut self, id: Id, ty: Ty) -> Result {
        let found = self.m.type_of(id)?;
        self.m.check_alike(found, ty)?;
        if self.m[ty].shape.is_void() {
            return self.push_aggregate(id, found);
        }
        let value = self.value(id)?;
        self.scratch.stack.push(value);
        Ok(())
    }

    fn push_aggregate(&mut self, id: Id, ty: Ty) -> Result {
        let entry = *self.m.entry(id);
        match entry.kind {
            Kind::Leaves => {
                let leaves = self.m[ty].leaves;
                self.m.spend(leaves)?;
                for place in entry.data..entry.data + leaves {
                    let leaf = self.in_scope(self.m.leaves[place as usize]);
                    self.scratch.stack.push(leaf);
                }
                Ok(())
            }
            Kind::Constant => self.push_literals(entry.data as usize, ty),
            Kind::Null | Kind::Undef => {
                let first = self.m.literals.len();
                self.push_filling(ty, entry.kind)?;
                self.push_literals(first, ty)?;
                self.m.literals.truncate(first);
                Ok(())
            }
            Kind::Stored => self.push_loaded(entry.def, ty, Flags::empty()),
            Kind::Image => unsupported!("an image that is chosen by control flow, or is part of a value"),
            _ => unsupported!("a variable pointer to memory other than a storage buffer or workgroup memory"),
        }
    }

    fn push_literals(&mut self, mut next: usize, ty: Ty) -> Result {
        self.for_each_leaf(ty, &mut |r, leaf| {
            let value = r.literal_of_type(next, leaf);
            r.scratch.stack.push(value);
            next += r.m[leaf].scalars as usize;
        })
    }

    pub fn push_loaded(&mut self, deref: Def, ty: Ty, flags: Flags) -> Result {
        self.for_each_deref(deref, ty, &mut |r, leaf| {
            let value = r.derefs.load(r.b, r.types, leaf, flags)?;
            r.scratch.stack.push(value);
            Ok(())
        })
    }

    /// Defines a value from leaves on the stack, which must have the shapes that its type asks for.
    #[inline]
    pub fn define_leaves(&mut self, id: Id, ty: Ty, leaves: Range<usize>) -> Result {
        if !self.m[ty].shape.is_void() {
            return self
                .define_value(id, ty, self.scratch.stack[leaves.start])
                .and_then(|()| self.mark_non_uniform(id));
        }
        let first = self.m.leaves.len();
        self.m.leaves.extend_from_slice(&self.scratch.stack[leaves]);
        self.m.define(id, Kind::Leaves, ty, first, Def::NONE)
    }

    /// Defines a value from the leaves above `base`, and pops them.
    pub fn define_from_stack(&mut self, id: Id, ty: Ty, base: usize) -> Result {
        self.define_leaves(id, ty, base..self.scratch.stack.len())?;
        self.scratch.stack.truncate(base);
        Ok(())
    }

    /// Defines the result of an instruction from leaves that may not fit its type.
    pub fn define_checked(&mut self, i: crate::instruction::Instruction, leaves: &[Def]) -> Result {
        let [ty, id] = i.operands()?;
        let (ty, base) = (self.m.ty(ty)?, self.scratch.stack.len());
        let (mut fits, mut rest) = (self.m[ty].leaves as usize == leaves.len(), leaves.iter());
        ensure!(fits, "the result does not fit its type");
        self.for_each_leaf(ty, &mut |r, leaf| {
            fits &= rest.next().is_some_and(|&def| tepui_core::View::shape(r.b, def) == r.m[leaf].shape);
        })?;
        ensure!(fits, "the result does not fit its type");
        self.scratch.stack.extend_from_slice(leaves);
        self.define_from_stack(id, ty, base)
    }

    /// Checks that these values are the parts of a composite, one for one.
    pub fn check_constituents(&self, ty: Ty, parts: &[Id]) -> Result {
        let (count, info) = (self.m.part_count(ty) as usize, &self.m[ty]);
        ensure!(count == parts.len() && (count > 0 || info.leaves == 0), "the number of constituents is wrong");
        for (index, &part) in (0..).zip(parts) {
            self.m.check_alike(self.m.type_of(part)?, self.m.part(ty, index)?.ty)?;
        }
        Ok(())
    }
}
