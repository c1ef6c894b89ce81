//! The types, constants and variables of the module being written: those that were read, and those that are added.

use std::hash::BuildHasher;

use bevy_ecs::prelude::*;
use rspirv::spirv::{Capability, Op as Spv, StorageClass};
use rustc_hash::FxBuildHasher;
use tepui_core::op::eval;
use tepui_core::shader::verbatim::{Declaration, Id, Verbatim};
use tepui_core::{Progress, Result, invalid};

use crate::words::{self, instruction_at, opcode};

/// The words of "GLSL.std.450".
pub const GLSL_NAME: [u32; 4] = [0x4c53_4c47, 0x6474_732e, 0x3035_342e, 0];

/// What a type's scalars are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    /// Floats of another encoding.
    Encoded,
    /// It is no scalar or vector.
    #[default]
    Handle,
}

impl Kind {
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Unsigned | Kind::Signed)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// Of its declaration in [`Globals::words`], or 0 if the id is free.
    position: u32,
    /// The type of a vector's components. Any other type is its own.
    pub element: Id,
    /// The vectors of two, three and four of a scalar type.
    vectors: [Id; 3],
    pub kind: Kind,
    pub bits: u8,
    pub is_used: bool,
}

#[derive(Resource, Default)]
pub struct Globals {
    /// What was kept of the module, then the added declarations.
    pub words: Vec<u32>,
    pub kept_words: usize,
    pub declarations: Vec<Declaration>,
    entries: Vec<Entry>,
    /// Ids are handed out in order, between those that are taken.
    last_id: Id,
    /// By kind and size.
    scalars: [[Id; 4]; 4],
    /// The added declarations and the pointer types, by their words without the id.
    interned: hashbrown::HashTable<(u64, Id)>,
    /// Sorted.
    capabilities: Vec<u32>,
    glsl: Id,
    pub adds_glsl: bool,
}

/// Indexes the declarations. Those of one module are the same for each of its entry points.
pub fn spirv_index_globals(kept: Res<Verbatim>, mut globals: ResMut<Globals>) -> Progress {
    if kept.turn == 0 {
        globals.start(&kept);
    }
    globals.check_indexed(&kept).map(|()| false)
}

impl Globals {
    /// Guards the later systems against a schedule that leaves a step out.
    pub fn check_indexed(&self, kept: &Verbatim) -> Result<()> {
        if kept.words.is_empty() {
            return Err(tepui_core::unsupported!("writing SPIR-V from IR that was not read verbatim from a module"));
        }
        if self.kept_words != kept.words.len() {
            return Err(invalid!("`spirv_index_globals` runs before the systems that write SPIR-V"));
        }
        Ok(())
    }

    fn start(&mut self, kept: &Verbatim) {
        self.words.clone_from(&kept.words);
        self.declarations.clone_from(&kept.declarations);
        (self.kept_words, self.last_id, self.glsl, self.adds_glsl) = (kept.words.len(), 0, 0, false);
        self.scalars = Default::default();
        self.interned.clear();
        self.capabilities.clear();
        let capabilities = words::instructions(&kept.words).take_while(|(_, it)| opcode(it) == Some(Spv::Capability));
        self.capabilities.extend(capabilities.map(|(_, words)| words[1]));
        self.capabilities.sort_unstable();
        self.entries.clear();
        let ids = kept.declarations.iter().map(|declaration| &declaration.id).chain(&kept.entry_functions);
        self.entries.resize(ids.max().map_or(0, |&id| id as usize) + 1, Entry::default());
        for &function in &kept.entry_functions {
            self.entries[function as usize] = Entry { position: u32::MAX, is_used: true, ..Entry::default() };
        }
        kept.declarations.iter().for_each(|&declaration| self.index(declaration));
    }

    fn index(&mut self, Declaration { id, position }: Declaration) {
        let words = instruction_at(&self.words, position as usize);
        let mut entry = Entry { position, element: id, ..Entry::default() };
        match (opcode(words), words.get(2..).unwrap_or_default()) {
            (Some(Spv::TypeBool), _) => (entry.kind, entry.bits) = (Kind::Bool, 1),
            (Some(Spv::TypeInt), &[bits, 0, ..]) => (entry.kind, entry.bits) = (Kind::Unsigned, bits as u8),
            (Some(Spv::TypeInt), &[bits, ..]) => (entry.kind, entry.bits) = (Kind::Signed, bits as u8),
            (Some(Spv::TypeFloat), &[bits]) => (entry.kind, entry.bits) = (Kind::Float, bits as u8),
            (Some(Spv::TypeFloat), &[bits, ..]) => (entry.kind, entry.bits) = (Kind::Encoded, bits as u8),
            (Some(Spv::TypeVector), &[element, count @ 2..=4, ..]) => {
                let Entry { kind, bits, .. } = self.get(element);
                entry = Entry { element, kind, bits, ..entry };
                if let Some(scalar) = self.entries.get_mut(element as usize) {
                    scalar.vectors[count as usize - 2] = id;
                }
            }
            (Some(Spv::TypePointer), &[class, pointee]) if is_local(class) => {
                let hash = FxBuildHasher.hash_one((Spv::TypePointer as u32, 0u32, &[class, pointee][..]));
                self.interned.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            }
            (Some(Spv::ExtInstImport), name) if name == GLSL_NAME => self.glsl = id,
            _ => {}
        }
        if entry.element == id && (entry.kind as usize) < self.scalars.len() {
            self.scalars[entry.kind as usize][size_class(entry.bits)] = id;
        }
        self.entries[id as usize] = entry;
    }

    #[inline]
    pub fn get(&self, id: Id) -> Entry {
        self.entries.get(id as usize).copied().unwrap_or_default()
    }

    /// Whether an id was declared in the module that was read, and is still needed.
    #[inline]
    pub fn is_kept(&self, id: Id) -> bool {
        let Entry { position, is_used, .. } = self.get(id);
        is_used && ((1..self.kept_words as u32).contains(&position) || position == u32::MAX)
    }

    /// Whether an id is declared before a position.
    pub fn is_declared_before(&self, id: Id, position: u32) -> bool {
        (1..position).contains(&self.get(id).position)
    }

    /// Keeps the declaration of an id, if it has one.
    #[inline]
    pub fn require(&mut self, id: Id) -> Id {
        if let Some(entry) = self.entries.get_mut(id as usize) {
            entry.is_used = true;
        }
        id
    }

    #[inline]
    pub fn declaration(&self, id: Id) -> &[u32] {
        match self.get(id).position {
            0 => &[],
            position => instruction_at(&self.words, position as usize),
        }
    }

    pub fn opcode_of(&self, id: Id) -> Option<Spv> {
        opcode(self.declaration(id))
    }

    #[inline]
    pub fn fresh(&mut self) -> Id {
        self.last_id += 1;
        while self.entries.get(self.last_id as usize).is_some_and(|entry| entry.position != 0) {
            self.last_id += 1;
        }
        self.last_id
    }

    pub fn bound(&self) -> Id {
        (self.last_id + 1).max(self.entries.len() as Id)
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.binary_search(&(capability as u32)).is_ok()
    }

    pub fn is_at_least_1_4(&self) -> bool {
        self.words[1] >= 0x1_0400
    }

    /// The id of a declaration, which is added unless it has been. A type has no type.
    pub fn declare(&mut self, op: Spv, ty: Id, operands: &[u32]) -> Id {
        let hash = FxBuildHasher.hash_one((op as u32, ty, operands));
        let is_same = |&(_, id): &(u64, Id)| {
            let words = self.declaration(id);
            opcode(words) == Some(op)
                && if ty == 0 { words[2..] == *operands } else { words[1] == ty && words[3..] == *operands }
        };
        if let Some(&(_, id)) = self.interned.find(hash, is_same) {
            return self.require(id);
        }
        let (id, position) = (self.fresh(), self.words.len() as u32);
        self.words.push((operands.len() as u32 + 2 + u32::from(ty != 0)) << 16 | op as u32);
        self.words.extend((ty != 0).then_some(ty));
        self.words.push(id);
        self.words.extend_from_slice(operands);
        self.entries.resize(self.entries.len().max(id as usize + 1), Entry::default());
        self.declarations.push(Declaration { id, position });
        self.index(Declaration { id, position });
        self.interned.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        self.require(id)
    }

    /// A scalar type. Any other of its size has the same capability.
    #[inline]
    pub fn scalar(&mut self, kind: Kind, bits: u8) -> Id {
        match self.scalars[kind as usize][size_class(bits)] {
            0 if kind == Kind::Bool => self.declare(Spv::TypeBool, 0, &[]),
            0 if kind == Kind::Float => self.declare(Spv::TypeFloat, 0, &[bits.into()]),
            0 => self.declare(Spv::TypeInt, 0, &[bits.into(), (kind == Kind::Signed).into()]),
            id => id,
        }
    }

    /// An integer type that the module has if there is one, and of this kind if it has both.
    #[inline]
    pub fn integer(&mut self, preferred: Kind, bits: u8) -> Id {
        let known = [preferred, Kind::Unsigned, Kind::Signed].map(|kind| self.scalars[kind as usize][size_class(bits)]);
        known.into_iter().find(|&id| id != 0).unwrap_or_else(|| self.scalar(preferred, bits))
    }

    /// A vector type, or the element itself.
    #[inline]
    pub fn vector(&mut self, element: Id, components: u8) -> Id {
        match self.get(element).vectors.get(usize::from(components).wrapping_sub(2)) {
            None => element,
            Some(0) => self.declare(Spv::TypeVector, 0, &[element, components.into()]),
            Some(&id) => id,
        }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Spv::TypePointer, 0, &[class as u32, pointee])
    }

    /// A scalar constant.
    pub fn constant(&mut self, ty: Id, value: u64) -> Id {
        match self.get(ty) {
            Entry { kind: Kind::Bool, .. } => {
                self.declare(if value == 0 { Spv::ConstantFalse } else { Spv::ConstantTrue }, ty, &[])
            }
            Entry { bits: 64, .. } => self.declare(Spv::Constant, ty, &[value as u32, (value >> 32) as u32]),
            Entry { kind: Kind::Signed, bits, .. } => {
                self.declare(Spv::Constant, ty, &[eval::sign_extend(value, bits) as u32])
            }
            _ => self.declare(Spv::Constant, ty, &[value as u32]),
        }
    }

    /// A constant of a scalar or vector type, with a value for each component.
    pub fn numbers(&mut self, ty: Id, values: impl IntoIterator<Item = u64>) -> Id {
        let element = self.get(ty).element;
        let ids: arrayvec::ArrayVec<Id, 4> = values.into_iter().take(4).map(|it| self.constant(element, it)).collect();
        if let [only] = ids[..] { only } else { self.declare(Spv::ConstantComposite, ty, &ids) }
    }

    pub fn glsl(&mut self) -> Id {
        if self.glsl == 0 {
            (self.glsl, self.adds_glsl) = (self.fresh(), true);
        }
        self.require(self.glsl)
    }

    /// The type of a global constant or variable.
    #[inline]
    pub fn type_of(&self, value: Id) -> Id {
        self.declaration(value).get(1).copied().unwrap_or(0)
    }

    /// The type of a member, an element, a column or a component.
    pub fn part_type(&self, ty: Id, index: u32) -> Result<Id> {
        let words = self.declaration(ty);
        let part = match opcode(words) {
            Some(Spv::TypeStruct) => words.get(2 + index as usize),
            Some(Spv::TypeArray | Spv::TypeRuntimeArray | Spv::TypeMatrix | Spv::TypeVector) => words.get(2),
            _ => None,
        };
        part.copied().ok_or_else(|| invalid!("invalid SPIR-V: type %{ty} has no part {index}"))
    }

    /// How many parts a struct, a matrix or an array has, if that is known.
    pub fn part_count(&self, ty: Id) -> Option<u32> {
        let words = self.declaration(ty);
        match opcode(words)? {
            Spv::TypeStruct => Some(words.len() as u32 - 2),
            Spv::TypeMatrix => words.get(3).copied(),
            Spv::TypeArray => {
                let length = self.declaration(*words.get(3)?);
                length.get(3).copied().filter(|_| words::opcode(length) == Some(Spv::Constant))
            }
            _ => None,
        }
    }
}

fn is_local(class: u32) -> bool {
    class == StorageClass::Function as u32 || class == StorageClass::Private as u32
}

fn size_class(bits: u8) -> usize {
    (bits / 8).max(1).ilog2().min(3) as usize
}
