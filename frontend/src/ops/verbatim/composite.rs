//! Builds the composites of verbatim IR, and takes them apart. `None` leaves an instruction to be kept as it is.

use tepui_core::builder::Components;
use tepui_core::{Def, Flags, Op, Shape, View};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Entry, Kind, Ty, TypeKind, Usage};
use crate::reader::Reader;

/// Replacing a part of an aggregate with more parts than this does not take it apart.
const MOST_REBUILT_PARTS: u32 = 16;

impl Reader<'_> {
    /// A global value that is no scalar or vector, or that specialisation will decide.
    pub fn verbatim_value(&mut self, id: Id, entry: &Entry) -> Result<Def> {
        match entry.kind {
            Kind::Verbatim => Ok(self.b.emit(Op::VerbatimId, self.m[entry.ty].shape, &[], id, Flags::empty())),
            Kind::Null => self.zeros(entry.ty),
            Kind::Composite => self.compose(entry.ty, Instruction::at(self.words, entry.data as usize)?.rest(3)),
            Kind::Pointer | Kind::Global => unsupported!("a pointer to a local variable that is used as a value"),
            _ => Err(self.m.misuse(id, "a value")),
        }
    }

    fn zeros(&mut self, ty: Ty) -> Result<Def> {
        let info = self.m[ty];
        if info.usage.is_numeric() {
            let zero = self.b.constant(info.shape.bits, 0);
            return Ok(self.b.splat(zero, info.shape.components));
        }
        self.compose_with(ty, |r, index| r.zeros(r.m.part(ty, index)?.ty))
    }

    fn compose(&mut self, ty: Ty, parts: &[Id]) -> Result<Def> {
        self.compose_with(ty, |r, index| r.value(parts[index as usize]))
    }

    fn compose_with(&mut self, ty: Ty, mut part: impl FnMut(&mut Self, u32) -> Result<Def>) -> Result<Def> {
        let (base, count) = (self.scratch.stack.len(), self.m.part_count(ty));
        self.m.spend(count)?;
        for index in 0..count {
            let part = part(self, index)?;
            self.scratch.stack.push(part);
        }
        let whole = self.b.compose(self.m[ty].bare, &self.scratch.stack[base..]);
        self.scratch.stack.truncate(base);
        Ok(whole)
    }

    /// The type that some indices lead to, if the IR can look into each type on the way.
    fn type_within(&self, mut ty: Ty, indices: &[u32], most_parts: u32) -> Result<Option<Ty>> {
        for &index in indices {
            if !(1..=most_parts).contains(&self.m.part_count(ty)) {
                return Ok(None);
            }
            ty = self.m.part(ty, index)?.ty;
        }
        Ok(Some(ty))
    }

    fn part_of(&mut self, whole: Def, ty: Ty, index: u32) -> Result<Def> {
        let shape = self.m[self.m.part(ty, index)?.ty].shape;
        Ok(match self.m[ty].usage {
            Usage::Aggregate => self.b.part(self.m[ty].bare, whole, index, shape),
            _ => self.b.extract(whole, index as u8),
        })
    }

    pub(super) fn extract(&mut self, i: Instruction) -> Result<Option<Def>> {
        let [result, _, composite] = i.operands()?;
        let mut ty = self.m.type_of(composite)?;
        let Some(found) = self.type_within(ty, i.rest(4), u32::MAX)? else { return Ok(None) };
        self.m.check_alike(found, self.m.ty(result)?)?;
        let mut def = self.value(composite)?;
        for &index in i.rest(4) {
            (def, ty) = (self.part_of(def, ty, index)?, self.m.part(ty, index)?.ty);
        }
        Ok(Some(def))
    }

    pub(super) fn insert(&mut self, i: Instruction) -> Result<Option<Def>> {
        let [ty, _, object, composite] = i.operands()?;
        let ty = self.m.ty(ty)?;
        let Some(found) = self.type_within(ty, i.rest(5), MOST_REBUILT_PARTS)? else { return Ok(None) };
        self.m.check_alike(self.m.type_of(object)?, found)?;
        self.m.check_alike(self.m.type_of(composite)?, ty)?;
        let (object, whole) = (self.value(object)?, self.value(composite)?);
        self.replace(whole, ty, i.rest(5), object).map(Some)
    }

    fn replace(&mut self, whole: Def, ty: Ty, indices: &[u32], object: Def) -> Result<Def> {
        let Some((&replaced, deeper)) = indices.split_first() else { return Ok(object) };
        if self.m[ty].usage.is_numeric() {
            let index = self.b.u32(replaced);
            return Ok(self.b.insert_dynamic(whole, index, object));
        }
        self.compose_with(ty, |r, index| {
            let part = r.part_of(whole, ty, index)?;
            if index == replaced { r.replace(part, r.m.part(ty, index)?.ty, deeper, object) } else { Ok(part) }
        })
    }

    pub(super) fn construct(&mut self, i: Instruction) -> Result<Option<Def>> {
        let (ty, parts) = (self.m.ty(i.word(1)?)?, i.rest(3));
        let info = self.m[ty];
        match info.kind {
            _ if self.m.part_count(ty) == 0 => Ok(None),
            _ if info.usage.is_numeric() && !self.are_numeric(parts) => Ok(None),
            TypeKind::Repeat { .. } if info.usage.is_numeric() => {
                let mut components = Components::new();
                for &part in parts {
                    let part = self.value(part)?;
                    let Shape { bits, components: count } = self.b.shape(part);
                    let fits = components.len() + usize::from(count) <= info.shape.components.into();
                    ensure!(bits == info.shape.bits && fits, "a constituent does not fit");
                    components.extend(self.b.components(part));
                }
                ensure!(!components.is_empty(), "the number of constituents is wrong");
                Ok(Some(self.b.vec(&components)))
            }
            _ => self.check_constituents(ty, parts).and_then(|()| self.compose(ty, parts)).map(Some),
        }
    }
}
