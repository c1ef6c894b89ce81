//! Loads, stores and copies.

use rspirv::spirv::MemoryAccess;
use tepui_core::shader::{Deref, Initializer, Modes, Step, Type, Variable, VariableFlags};
use tepui_core::{Def, Flags, Op, Shape};

use super::MOST_LEAVES;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Entry, Kind, Ty};
use crate::reader::Reader;

/// A constant with no more leaves than this is stored piece by piece. A larger one is likely to be a table.
const MOST_CONSTANT_LEAVES: u32 = 4;

impl Reader<'_> {
    /// Reads memory operands, and steps over them. Returns the pointer's deref, and the flags of the access.
    #[inline]
    pub(super) fn access(&mut self, pointer: Id, operands: &mut &[u32]) -> Result<(Def, Flags)> {
        let mut deref = self.pointer(pointer)?;
        let Some(&mask) = operands.split_off_first() else { return Ok((deref, Flags::empty())) };
        let mask = MemoryAccess::from_bits_retain(mask);
        if mask.contains(MemoryAccess::ALIGNED) {
            let Some(&align) = operands.split_off_first() else { bail!("the alignment is missing") };
            let outer = self.derefs.of(self.b, deref);
            // Any other memory has a known base, which says more.
            if outer.modes == Modes::GLOBAL {
                ensure!(align.is_power_of_two(), "the alignment is no power of two");
                let aligned = Deref { step: Step::Cast { align }, ..outer };
                deref = self.derefs.build(self.b, Op::DerefCast, &[deref], aligned);
            }
        }
        let scoped = mask & (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE);
        *operands = operands.get(scoped.bits().count_ones() as usize..).unwrap_or_default();
        let mut flags = Flags::empty();
        flags.set(Flags::VOLATILE, mask.contains(MemoryAccess::VOLATILE));
        flags.set(Flags::NON_TEMPORAL, mask.contains(MemoryAccess::NONTEMPORAL));
        flags.set(Flags::COHERENT, !scoped.is_empty() || mask.contains(MemoryAccess::VOLATILE));
        Ok((deref, flags))
    }

    #[inline]
    pub(super) fn pointee_of(&self, pointer: Id) -> Result<Ty> {
        self.m.pointee(self.m.type_of(pointer)?)
    }

    #[inline]
    pub(super) fn read_load(&mut self, i: Instruction) -> Result {
        let [ty, id, pointer] = i.operands()?;
        self.load(self.m.ty(ty)?, [id, pointer], i.rest(4))
    }

    #[inline]
    pub(super) fn load(&mut self, ty: Ty, [id, pointer]: [Id; 2], mut operands: &[u32]) -> Result {
        if self.is_indirect(pointer) {
            return self.load_indirect(ty, [id, pointer], operands);
        }
        self.m.check_alike(self.pointee_of(pointer)?, ty)?;
        let (deref, flags) = self.access(pointer, &mut operands)?;
        self.load_as(id, ty, deref, flags)
    }

    /// Defines `id` as what a deref of its type points at now.
    #[inline]
    pub fn load_as(&mut self, id: Id, ty: Ty, deref: Def, flags: Flags) -> Result {
        let info = &self.m[ty];
        if !info.shape.is_void() {
            let access = self.derefs.of(self.b, deref).access;
            let value = self.b.emit(Op::LoadDeref, info.shape, &[deref], (), access | flags);
            return self.m.define(id, Kind::Value, ty, 0, value);
        }
        if self.holds_images(ty) {
            return self.define_image(id, ty, deref);
        }
        if info.leaves > MOST_LEAVES {
            let copy = self.temporary(info.bare, VariableFlags::empty());
            self.copy(copy, deref, ty, flags)?;
            return self.m.define(id, Kind::Stored, ty, 0, copy);
        }
        let base = self.scratch.stack.len();
        self.push_loaded(deref, ty, flags)?;
        self.define_from_stack(id, ty, base)
    }

    #[inline]
    pub fn store(&mut self, pointer: Id, value: Id, mut operands: &[u32]) -> Result {
        if self.is_indirect(pointer) {
            return self.store_indirect(pointer, value, operands);
        }
        let ty = self.pointee_of(pointer)?;
        let (deref, flags) = self.access(pointer, &mut operands)?;
        self.store_as(deref, ty, value, flags)
    }

    /// Stores a value through a deref of type `ty`.
    #[inline]
    pub fn store_as(&mut self, deref: Def, ty: Ty, value: Id, flags: Flags) -> Result {
        self.m.check_alike(self.m.type_of(value)?, ty)?;
        if !self.m[ty].shape.is_void() {
            let (value, access) = (self.value(value)?, self.writable(deref)?);
            self.b.emit(Op::StoreDeref, Shape::VOID, &[deref, value], (), access | flags);
            return Ok(());
        }
        let entry = *self.m.entry(value);
        match entry.kind {
            Kind::Undef => return Ok(()),
            Kind::Stored => return self.copy(deref, entry.def, ty, flags),
            Kind::Constant | Kind::Null if self.is_table(ty) => {
                if let Some(table) = self.constant_variable(value, &entry)? {
                    return self.copy(deref, table, ty, flags);
                }
            }
            _ => {}
        }
        let base = self.scratch.stack.len();
        self.push_leaves(value, ty)?;
        self.store_leaves(deref, ty, &mut { base }, flags)?;
        self.scratch.stack.truncate(base);
        Ok(())
    }

    /// Stores the leaves that start at `next` on the stack, and steps over them.
    pub(super) fn store_leaves(&mut self, deref: Def, ty: Ty, next: &mut usize, flags: Flags) -> Result {
        self.writable(deref)?;
        self.for_each_deref(deref, ty, &mut |r, leaf| {
            r.derefs.store(r.b, leaf, r.scratch.stack[*next], flags);
            *next += 1;
            Ok(())
        })
    }

    /// The qualifiers of a deref that is to be written.
    #[inline]
    pub(super) fn writable(&self, deref: Def) -> Result<Flags> {
        let Deref { modes, access, .. } = self.derefs.of(self.b, deref);
        ensure!(!(Modes::UNCHANGING | Modes::IMAGE).contains(modes), "read-only memory is written");
        Ok(access)
    }

    fn is_table(&self, ty: Ty) -> bool {
        let mut element = self.m[ty].bare;
        while let Type::Array { element: inner, .. } = self.types[element] {
            element = inner;
        }
        // A cooperative matrix cannot lie in memory.
        let is_plain = !self.m.has_rare_types || !matches!(self.types[element], Type::Opaque(_) | Type::Struct { .. });
        is_plain && self.m[ty].leaves > if element == self.m[ty].bare { MOST_LEAVES } else { MOST_CONSTANT_LEAVES }
    }

    /// The deref of a read-only variable that holds a constant, if all its scalars are known.
    fn constant_variable(&mut self, id: Id, constant: &Entry) -> Result<Option<Def>> {
        if let Some(&var) = self.m.tables.get(&id) {
            return Ok(Some(self.derefs.var(self.b, self.variables, var)));
        }
        let mut variable = Variable::new(self.m[constant.ty].bare, Modes::CONSTANT);
        variable.initializer = Initializer::Zero;
        if constant.kind == Kind::Constant {
            self.m.spend(self.m[constant.ty].scalars)?;
            let literals = &self.m.literals[self.m.literals_of(constant)];
            let first = self.variables.scalars.len();
            self.variables.scalars.extend(literals.iter().map_while(|literal| literal.known_or_zero()));
            if self.variables.scalars.len() < first + literals.len() {
                self.variables.scalars.truncate(first);
                return Ok(None);
            }
            variable.initializer = Initializer::Scalars { first: first as u32, count: literals.len() as u32 };
        }
        let var = self.add_named(id, variable);
        self.m.tables.insert(id, var);
        Ok(Some(self.derefs.var(self.b, self.variables, var)))
    }

    fn copy(&mut self, destination: Def, source: Def, ty: Ty, flags: Flags) -> Result {
        ensure!(!self.m[ty].has_runtime_array, "a runtime array is copied");
        self.writable(destination)?;
        if self.m[ty].leaves > 0 {
            self.b.emit(Op::CopyDeref, Shape::VOID, &[destination, source], (), flags);
        }
        Ok(())
    }

    pub(super) fn copy_memory(&mut self, [destination, source]: [Id; 2], all: &[u32]) -> Result {
        if self.is_indirect(destination) || self.is_indirect(source) {
            return self.copy_indirect([destination, source], all);
        }
        let ty = self.pointee_of(destination)?;
        self.m.check_alike(self.pointee_of(source)?, ty)?;
        let ([destination, source], flags) = self.copy_sides([destination, source], all)?;
        self.copy(destination, source, ty, flags)
    }

    pub(super) fn read_sized_copy(&mut self, i: Instruction) -> Result {
        let [destination, source, size] = i.operands()?;
        let ([destination, source], flags) = self.copy_sides([destination, source], i.rest(4))?;
        self.writable(destination)?;
        let size = self.value(size)?;
        let shape = tepui_core::View::shape(self.b, size);
        ensure!(shape.components == 1 && shape.bits > 1, "the size is not an integer");
        let bytes = self.b.u2u(size, 32);
        self.b.emit(Op::MemcpyDeref, Shape::VOID, &[destination, source, bytes], (), flags);
        Ok(())
    }

    /// The derefs of a copy's destination and source, and its flags.
    fn copy_sides(&mut self, [destination, source]: [Id; 2], all: &[u32]) -> Result<([Def; 2], Flags)> {
        let mut operands = all;
        let (destination, written) = self.access(destination, &mut operands)?;
        // A single set of operands is for both sides.
        let (source, read) = self.access(source, &mut if operands.is_empty() { all } else { operands })?;
        Ok(([destination, source], written | read))
    }
}
