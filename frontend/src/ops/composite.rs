//! Builds composites, and takes them apart.

use rspirv::spirv::Op as Spv;
use tepui_core::builder::Components;
use tepui_core::shader::VariableFlags;
use tepui_core::{Def, Flags, Shape, View};

use crate::error::Result;
use crate::instruction::Instruction;
use crate::module::{Kind, Part, Ty, TypeKind};
use crate::reader::Reader;

impl Reader<'_> {
    /// Follows literal indices as far as a leaf. Returns that part, and the index of a component in it, if any.
    fn locate_part(&self, ty: Ty, indices: &[u32]) -> Result<(Part, Option<u8>)> {
        let mut part = Part { ty, first_leaf: 0 };
        for (depth, &index) in indices.iter().enumerate() {
            let inner = self.m.part(part.ty, index)?;
            if !self.m[part.ty].shape.is_void() {
                ensure!(depth + 1 == indices.len(), "a scalar is indexed");
                return Ok((part, Some(index as u8)));
            }
            part = Part { ty: inner.ty, first_leaf: part.first_leaf.saturating_add(inner.first_leaf) };
        }
        Ok((part, None))
    }

    fn deref_of_part(&mut self, mut deref: Def, indices: &[u32]) -> Result<Def> {
        for &index in indices {
            deref = self.derefs.child(self.b, self.types, deref, index)?;
        }
        Ok(deref)
    }

    /// Checks the type of what [`locate_part`](Self::locate_part) found.
    fn check_part(&self, (part, component): (Part, Option<u8>), ty: Ty) -> Result {
        self.m.check_alike(if component.is_some() { self.m.part(part.ty, 0)?.ty } else { part.ty }, ty)
    }

    pub(super) fn read_extract(&mut self, i: Instruction) -> Result {
        let [ty, id, composite] = i.operands()?;
        let (ty, whole, indices) = (self.m.ty(ty)?, self.m.type_of(composite)?, i.rest(4));
        let (part, component) = self.locate_part(whole, indices)?;
        self.check_part((part, component), ty)?;
        let (entry, base) = (*self.m.entry(composite), self.scratch.stack.len());
        let (first, count) = (part.first_leaf as usize, self.m[part.ty].leaves as usize);
        match entry.kind {
            Kind::Stored => {
                let deref = self.deref_of_part(entry.def, indices)?;
                return self.load_as(id, ty, deref, Flags::empty());
            }
            Kind::Null | Kind::Undef => return self.define_filled(i, entry.kind),
            Kind::Leaves => {
                self.m.spend(count as u32)?;
                for place in first..first + count {
                    let leaf = self.in_scope(self.m.leaves[entry.data as usize + place]);
                    self.scratch.stack.push(leaf);
                }
            }
            _ => {
                self.push_leaves(composite, whole)?;
                self.scratch.stack.copy_within(base + first..base + first + count, base);
                self.scratch.stack.truncate(base + count);
            }
        }
        if let Some(component) = component {
            self.scratch.stack[base] = if self.is_cooperative(part.ty) {
                let index = self.b.u32(component.into());
                self.matrix_element(part.ty, self.scratch.stack[base], index)?
            } else {
                self.b.extract(self.scratch.stack[base], component)
            };
        }
        self.define_from_stack(id, ty, base)
    }

    pub(super) fn read_insert(&mut self, i: Instruction) -> Result {
        let [ty, id, object, composite] = i.operands()?;
        let (ty, object_ty, indices) = (self.m.ty(ty)?, self.m.type_of(object)?, i.rest(5));
        let (part, component) = self.locate_part(ty, indices)?;
        self.check_part((part, component), object_ty)?;
        if self.m.entry(composite).kind == Kind::Stored {
            let copy = self.temporary(self.m[ty].bare, VariableFlags::empty());
            self.store_as(copy, ty, composite, Flags::empty())?;
            let deref = self.deref_of_part(copy, indices)?;
            self.store_as(deref, object_ty, object, Flags::empty())?;
            return self.m.define(id, Kind::Stored, ty, 0, copy);
        }
        let base = self.scratch.stack.len();
        self.push_leaves(composite, ty)?;
        let (end, place) = (self.scratch.stack.len(), base + part.first_leaf as usize);
        self.push_leaves(object, object_ty)?;
        if let Some(component) = component {
            let index = self.b.u32(component.into());
            let (whole, scalar) = (self.scratch.stack[place], self.scratch.stack[end]);
            self.scratch.stack[end] = match self.is_cooperative(part.ty) {
                true => self.with_matrix_element(part.ty, [whole, index, scalar])?,
                false => self.b.insert_dynamic(whole, index, scalar),
            };
        }
        self.scratch.stack.copy_within(end.., place);
        self.scratch.stack.truncate(end);
        self.define_from_stack(id, ty, base)
    }

    pub(super) fn read_construct(&mut self, i: Instruction) -> Result {
        let [ty, id] = i.operands()?;
        let (ty, base) = (self.m.ty(ty)?, self.scratch.stack.len());
        let shape = self.m[ty].shape;
        if shape.is_void() {
            self.check_constituents(ty, i.rest(3))?;
            for &part in i.rest(3) {
                self.push_leaves(part, self.m.type_of(part)?)?;
            }
            return self.define_from_stack(id, ty, base);
        }
        let mut components = Components::new();
        for &part in i.rest(3) {
            let part = self.value(part)?;
            let Shape { bits, components: count } = self.b.shape(part);
            let fits = bits == shape.bits && components.len() + usize::from(count) <= shape.components.into();
            ensure!(fits, "the constituents do not fit the vector");
            (0..count).for_each(|index| components.push(self.b.extract(part, index)));
        }
        ensure!(!components.is_empty(), "the vector has no constituents");
        let vector = self.b.vec(&components);
        self.define_value(id, ty, vector)
    }

    /// Spells out an instruction that replicates a value, as `op`.
    pub fn replicated<'w>(&mut self, op: Spv, i: Instruction<'w>, buffer: &'w mut Vec<u32>) -> Result<Instruction<'w>> {
        let count = self.m.part_count(self.m.ty(i.word(1)?)?);
        self.m.spend(count)?;
        i.replicated(op, count, buffer)
    }

    pub(super) fn read_shuffle(&mut self, i: Instruction) -> Result {
        let [first, second] = i.words(3)?;
        let (first, second, shape) = (self.value(first)?, self.value(second)?, self.result_shape(i)?);
        let sizes_agree = self.b.bits(first) == shape.bits && self.b.bits(second) == shape.bits;
        ensure!(sizes_agree && i.rest(5).len() == shape.components.into(), "the operands do not fit the result");
        let split = u32::from(self.b.shape(first).components);
        // An index out of range, such as 0xFFFFFFFF, gives an undefined component.
        let pick = |&index: &u32| match index.checked_sub(split) {
            None => self.b.extract(first, index as u8),
            Some(index) => self.b.extract(second, index.min(255) as u8),
        };
        let components: Components = i.rest(5).iter().map(pick).collect();
        let vector = self.b.vec(&components);
        self.define(i, vector)
    }

    pub(super) fn read_dynamic_component(&mut self, op: Spv, i: Instruction) -> Result {
        let vector = self.value(i.word(3)?)?;
        let result = if op == Spv::VectorExtractDynamic {
            let index = self.index(i.word(4)?)?;
            self.b.extract_dynamic(vector, index)
        } else {
            let scalar = self.shaped(i.word(4)?, Shape::scalar(self.b.bits(vector)))?;
            let index = self.index(i.word(5)?)?;
            self.b.insert_dynamic(vector, index, scalar)
        };
        self.define(i, result)
    }

    pub(super) fn read_copy(&mut self, i: Instruction) -> Result {
        let [ty, id, source] = i.operands()?;
        let (ty, source_ty, entry) = (self.m.ty(ty)?, self.m.type_of(source)?, *self.m.entry(source));
        self.m.check_alike(source_ty, ty)?;
        self.m.entry_mut(id)?.flags |= entry.flags & Flags::NON_UNIFORM;
        match entry.kind {
            Kind::Pointer | Kind::Global | Kind::Holder => {
                self.check_same_pointer(source_ty, ty)?;
                let deref = self.pointer(source)?;
                let deref = self.with_mark_of(id, deref);
                self.m.define(
                    id,
                    Kind::Pointer,
                    ty,
                    if entry.kind == Kind::Pointer { entry.data as usize } else { 0 },
                    deref,
                )
            }
            Kind::SplitBlock | Kind::SplitElement | Kind::MatrixElement => {
                self.check_same_pointer(source_ty, ty)?;
                self.m.define(id, entry.kind, ty, entry.data as usize, entry.def)
            }
            Kind::Constant | Kind::Null | Kind::Undef => self.m.declare(id, entry.kind, ty, entry.data as usize),
            _ => self.m.define(id, entry.kind, ty, entry.data as usize, entry.def),
        }
    }

    pub(super) fn read_select(&mut self, i: Instruction) -> Result {
        let [ty, id, condition, then, otherwise] = i.operands()?;
        let (ty, condition, base) = (self.m.ty(ty)?, self.value(condition)?, self.scratch.stack.len());
        let chooser = self.b.shape(condition);
        let is_vector = matches!(self.m[ty].kind, TypeKind::Repeat { .. }) && !self.m[ty].shape.is_void();
        let fits = chooser.components == 1 || is_vector && chooser.components == self.m[ty].shape.components;
        ensure!(chooser.bits == 1 && fits, "the condition does not fit the result");
        self.push_leaves(then, ty)?;
        let end = self.scratch.stack.len();
        self.push_leaves(otherwise, ty)?;
        for place in base..end {
            let (then, otherwise) = (self.scratch.stack[place], self.scratch.stack[end + place - base]);
            let condition = self.b.splat(condition, self.b.shape(then).components / chooser.components);
            self.scratch.stack[place] = self.b.select(condition, then, otherwise);
        }
        self.scratch.stack.truncate(end);
        self.define_from_stack(id, ty, base)
    }
}
