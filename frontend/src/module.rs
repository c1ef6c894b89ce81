//! What is known about a module's ids. The tables are reused from one module to the next.

use std::ops::{Index, Range};

use bevy_ecs::prelude::*;
use rspirv::spirv::{Decoration, StorageClass};
use rustc_hash::FxHashMap;
use tepui_core::shader::verbatim::Verbatim;
use tepui_core::shader::{Stage, Var};
use tepui_core::{Def, Error, Flags, Shape, SpecId, TypeId, entity, limits};

use crate::error::Result;
use crate::function::{Block, Function};
use crate::instruction::Id;
use crate::ops::verbatim::Traits;

entity!(
    /// A row of [`Module::types`].
    pub Ty
);

/// What an id stands for, and so what [`Entry::data`] means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A scalar, a vector or an address, in `def`.
    Value,
    /// Its scalars start at `data` in [`Module::literals`]. `def` caches a scalar or a vector.
    Constant,
    /// A deref, in `def`. If the pointer is untyped, `data` is one more than the type that it was made for, or 0.
    Pointer,
    /// A global variable, at `data` in [`Module::globals`]. `def` caches its deref.
    Global,
    /// A descriptor, whose deref is in `def`. For a sampled image, `data` is the def of its sampler's deref.
    Image,
    /// A pointer to a texel. The image's deref is in `def`, and `data` is the def of the coordinate.
    Texel,
    /// A block of inputs or outputs, whose members start at `data` in [`Module::globals`].
    SplitBlock,
    /// One of an array of split blocks, whose index is in `def`.
    SplitElement,
    /// A pointer into the resource heap, or if `data` is 1 the sampler heap. Any offset is in `def`.
    Heap,
    /// A pointer into the cooperative matrix whose deref is in `def`. `data` indexes [`Module::matrix_elements`].
    MatrixElement,
    /// A local variable of a descriptor. `def` is the deref of what has been stored in it.
    Holder,
    /// `data` is the position of its `OpString`.
    String,
    /// An aggregate whose scalars and vectors start at `data` in [`Module::leaves`].
    Leaves,
    /// An aggregate held in a temporary variable, whose deref is in `def`.
    Stored,
    /// An aggregate of zeros.
    Null,
    /// An undefined aggregate.
    Undef,
    Type,
    /// At `data` in [`Module::blocks`].
    Label,
    /// At `data` in [`Module::functions`].
    Function,
    GlslSet,
    /// A set of instructions that do not affect the code.
    IgnoredSet,
    /// In verbatim IR, any other set of instructions.
    OtherSet,
    /// In verbatim IR, a global value that is known only by its id.
    Verbatim,
    /// In verbatim IR, a small constant aggregate. `data` is the position of its instruction.
    Composite,
    /// In verbatim IR, a declaration that no function may use.
    Group,
    /// A declaration that is an error only if it is used. The error is at `data` in [`Module::refusals`].
    Refused,
    Undefined,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub kind: Kind,
    /// What its decorations add to the instruction that defines it.
    pub flags: Flags,
    /// The function in which `def` and any leaves have their meaning; see [`Module::owner`].
    pub owner: u32,
    pub ty: Ty,
    pub data: u32,
    pub def: Def,
    /// One more than the place of its latest decoration in [`Module::decorations`], or 0.
    pub decorations: u32,
}

impl Entry {
    const UNDEFINED: Entry = Entry {
        kind: Kind::Undefined,
        flags: Flags::empty(),
        owner: 0,
        ty: Ty(0),
        data: 0,
        def: Def::NONE,
        decorations: 0,
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Decorated {
    /// `None` is the name, and `value` is then the position of the `OpName`.
    pub decoration: Option<Decoration>,
    pub member: Option<u32>,
    /// The first operand, or 0.
    pub value: u32,
    /// Like [`Entry::decorations`].
    previous: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Bool,
    Int,
    Float,
    /// Of a vector, a matrix or an array. The length is 0 where it is not known.
    Repeat {
        element: Ty,
        length: u32,
    },
    /// A range of [`Module::members`].
    Struct {
        first: u32,
        count: u32,
    },
    /// The pointee may be declared later, or be [`UNTYPED`].
    Pointer {
        class: StorageClass,
        pointee: Id,
        stride: u32,
    },
    Function,
    /// Also a sampler, an acceleration structure or a ray query.
    Image,
    /// In the IR, it has the type of its image.
    SampledImage,
    BufferDescriptor,
    Cooperative {
        element: Ty,
    },
    /// In verbatim IR, a type that is not looked into.
    Other,
}

/// What verbatim IR may do with the values of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Arithmetic,
    /// Numbers that no ALU op may make or read.
    Storage,
    /// Handles that can be taken apart.
    Aggregate,
    Handle,
}

impl Usage {
    pub fn is_numeric(self) -> bool {
        matches!(self, Usage::Arithmetic | Usage::Storage)
    }
}

pub const UNTYPED: Id = Id::MAX;

#[derive(Clone, Copy, Debug)]
pub struct TypeInfo {
    pub id: Id,
    pub kind: TypeKind,
    /// Void unless a value of the type is one def.
    pub shape: Shape,
    /// How many defs a value has. It saturates, and so does an array whose length is not known.
    pub leaves: u32,
    pub scalars: u32,
    pub depth: u8,
    pub has_runtime_array: bool,
    pub usage: Usage,
    /// Without layout. Types match logically if these are equal.
    pub bare: TypeId,
    pub laid_out: TypeId,
}

/// A part of a composite, and where it starts within it.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Ty,
    pub first_leaf: u32,
}

/// A scalar of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Known(u64),
    Spec(SpecId),
    Undef,
}

#[derive(Resource, Default)]
pub struct Module {
    entries: Vec<Entry>,
    bound: u32,
    decorations: Vec<Decorated>,
    pub types: Vec<TypeInfo>,
    pub members: Vec<Part>,
    pub literals: Vec<Literal>,
    pub globals: Vec<Var>,
    /// Global variables that the entry point initialises, with their values.
    pub initializers: Vec<(Id, Id)>,
    /// The read-only variable that holds each large constant.
    pub tables: FxHashMap<Id, Var>,
    pub refusals: Vec<Error>,
    pub blocks: Vec<Block>,
    pub functions: Vec<Function>,
    pub leaves: Vec<Def>,
    /// The type of the matrix, and the index.
    pub matrix_elements: Vec<(Ty, Def)>,
    /// The positions of the strings that the shader keeps.
    pub strings: indexmap::IndexSet<u32, rustc_hash::FxBuildHasher>,
    /// How many more parts of aggregates may be handled one by one.
    budget: usize,

    /// Whether the module is read into verbatim IR, and what is then kept of it.
    pub is_verbatim: bool,
    pub kept: Verbatim,
    pub traits: Traits,
    /// The position after the last function.
    pub functions_end: usize,

    /// The position of the last instruction that was refused, in this module or an earlier one.
    pub failed_at: Option<usize>,

    pub stage: Stage,
    pub entry_point: Id,
    /// Whether the declarations have been read, and the functions have not.
    pub is_declared: bool,
    /// What float instructions have unless they are decorated.
    pub float_flags: Flags,
    pub vulkan_memory_model: bool,
    /// Whether there are untyped pointers, cooperative matrices or bfloat16, which most modules need no checks for.
    pub has_rare_types: bool,
    /// Whether invocations run in quads, as derivatives need.
    pub has_quads: bool,
    pub reads_lines: bool,
    pub kill_demotes: bool,
    /// Whether workgroup memory is declared as blocks with explicit layout.
    pub shared_has_layout: bool,
    /// Numbers the function being read, from 2. The declarations are 1.
    pub owner: u32,
}

impl Index<Ty> for Module {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, ty: Ty) -> &TypeInfo {
        &self.types[ty.index()]
    }
}

impl Module {
    pub fn reset(&mut self, bound: u32, words: usize) {
        self.bound = bound;
        self.entries.clear();
        // A bound far above the ids in use must not cost memory.
        self.entries.resize(words.min(bound as usize), Entry::UNDEFINED);
        self.decorations.clear();
        self.types.clear();
        self.members.clear();
        self.literals.clear();
        self.globals.clear();
        self.initializers.clear();
        self.tables.clear();
        self.refusals.clear();
        self.blocks.clear();
        self.functions.clear();
        self.leaves.clear();
        self.matrix_elements.clear();
        self.strings.clear();
        self.has_rare_types = false;
        self.budget = limits::INSTRUCTIONS;
        self.float_flags = Flags::empty();
        (self.vulkan_memory_model, self.shared_has_layout) = (false, false);
        (self.owner, self.is_declared) = (1, false);
    }

    /// Accounts for work that a short instruction can ask a lot of.
    pub fn spend(&mut self, parts: u32) -> Result {
        match self.budget.checked_sub(parts as usize) {
            Some(left) => self.budget = left,
            None => too_large!("the aggregate values of a module have at most {} parts", limits::INSTRUCTIONS),
        }
        Ok(())
    }

    #[inline]
    pub fn entry(&self, id: Id) -> &Entry {
        self.entries.get(id as usize).unwrap_or(&Entry::UNDEFINED)
    }

    #[inline]
    pub fn entry_mut(&mut self, id: Id) -> Result<&mut Entry> {
        if id as usize >= self.entries.len() {
            self.grow(id)?;
        }
        Ok(&mut self.entries[id as usize])
    }

    #[cold]
    fn grow(&mut self, id: Id) -> Result {
        ensure!(id < self.bound, "%{id} is not below the id bound");
        if id > limits::IDS {
            too_large!("an id is at most {}", limits::IDS);
        }
        self.entries.resize(id as usize + 1, Entry::UNDEFINED);
        Ok(())
    }

    /// Gives an id its meaning.
    #[inline]
    pub fn define(&mut self, id: Id, kind: Kind, ty: Ty, data: usize, def: Def) -> Result {
        let owner = self.owner;
        let entry = self.entry_mut(id)?;
        ensure!(entry.kind == Kind::Undefined, "%{id} is defined twice");
        *entry = Entry { kind, owner, ty, data: data as u32, def, ..*entry };
        Ok(())
    }

    /// Defines an id that has no def yet, or never has one.
    #[inline]
    pub fn declare(&mut self, id: Id, kind: Kind, ty: Ty, data: usize) -> Result {
        self.define(id, kind, ty, data, Def::NONE)?;
        self.entries[id as usize].owner = 0;
        Ok(())
    }

    /// The entry of an id that must be of this kind.
    #[inline]
    pub fn expect(&self, id: Id, kind: Kind, wanted: &str) -> Result<&Entry> {
        let entry = self.entry(id);
        if entry.kind == kind { Ok(entry) } else { Err(self.misuse(id, wanted)) }
    }

    /// The error for an id that is not what its user needs.
    #[cold]
    pub fn misuse(&self, id: Id, wanted: &str) -> Box<Error> {
        let entry = self.entry(id);
        Box::new(match entry.kind {
            Kind::Refused => self.refusals[entry.data as usize].clone(),
            Kind::Undefined => tepui_core::invalid!("%{id} is not defined"),
            _ => tepui_core::invalid!("%{id} is not {wanted}"),
        })
    }

    #[inline]
    pub fn ty(&self, id: Id) -> Result<Ty> {
        Ok(self.expect(id, Kind::Type, "a type")?.ty)
    }

    /// The type of a value, a constant or a pointer.
    #[inline]
    pub fn type_of(&self, id: Id) -> Result<Ty> {
        let entry = self.entry(id);
        match entry.kind {
            Kind::Value | Kind::Pointer | Kind::Leaves | Kind::Stored | Kind::Image | Kind::Texel
                if entry.owner == self.owner =>
            {
                Ok(entry.ty)
            }
            Kind::Constant | Kind::Global | Kind::SplitBlock | Kind::Null | Kind::Undef => Ok(entry.ty),
            Kind::SplitElement | Kind::Heap | Kind::MatrixElement | Kind::Holder if entry.owner == self.owner => {
                Ok(entry.ty)
            }
            Kind::Verbatim | Kind::Composite => Ok(entry.ty),
            Kind::Heap if entry.def == Def::NONE => Ok(entry.ty),
            _ => Err(self.misuse(id, "a value in this function")),
        }
    }

    #[inline]
    pub fn pointee(&self, pointer: Ty) -> Result<Ty> {
        match self[pointer].kind {
            TypeKind::Pointer { pointee, .. } => self.ty(pointee),
            _ => bail!("%{} is not a pointer type", self[pointer].id),
        }
    }

    #[inline]
    pub fn is_untyped(&self, pointer: Ty) -> bool {
        matches!(self[pointer].kind, TypeKind::Pointer { pointee: UNTYPED, .. })
    }

    /// Checks that two types differ at most in layout.
    #[inline]
    pub fn check_alike(&self, found: Ty, wanted: Ty) -> Result {
        let (found, wanted) = (&self[found], &self[wanted]);
        ensure!(found.bare == wanted.bare, "type %{} does not match type %{}", found.id, wanted.id);
        Ok(())
    }

    /// A member, an element, a column or a component.
    pub fn part(&self, ty: Ty, index: u32) -> Result<Part> {
        match self[ty].kind {
            TypeKind::Struct { first, count } if index < count => Ok(self.members[(first + index) as usize]),
            TypeKind::Repeat { element, length } if index < length || length == 0 => {
                Ok(Part { ty: element, first_leaf: index.saturating_mul(self[element].leaves) })
            }
            TypeKind::Cooperative { element } if index < 256 => Ok(Part { ty: element, first_leaf: 0 }),
            _ => bail!("type %{} has no part {index}", self[ty].id),
        }
    }

    pub fn part_count(&self, ty: Ty) -> u32 {
        match self[ty].kind {
            TypeKind::Struct { count, .. } | TypeKind::Repeat { length: count, .. } => count,
            // As a composite, it is made from one value for all its elements.
            TypeKind::Cooperative { .. } => 1,
            _ => 0,
        }
    }

    /// Where the scalars of a constant are in [`Module::literals`].
    pub fn literals_of(&self, constant: &Entry) -> Range<usize> {
        constant.data as usize..constant.data as usize + self[constant.ty].scalars as usize
    }

    /// The value of a scalar constant that is needed now.
    #[inline]
    pub fn known(&self, id: Id) -> Result<u32> {
        match self.scalar_literal(id)? {
            Literal::Known(value) => Ok(value.try_into().unwrap_or(u32::MAX)),
            Literal::Undef => bail!("%{id} is undefined where a constant is needed"),
            Literal::Spec(_) => unsupported!("an unspecialised constant where the IR needs a number"),
        }
    }

    #[inline]
    pub fn scalar_literal(&self, id: Id) -> Result<Literal> {
        let entry = self.expect(id, Kind::Constant, "a constant")?;
        ensure!(self[entry.ty].shape.components == 1, "%{id} is not a scalar");
        Ok(self.literals[entry.data as usize])
    }

    pub fn decorate(&mut self, id: Id, decoration: Option<Decoration>, member: Option<u32>, value: u32) -> Result {
        let place = self.decorations.len() as u32 + 1;
        let previous = std::mem::replace(&mut self.entry_mut(id)?.decorations, place);
        self.decorations.push(Decorated { decoration, member, value, previous });
        Ok(())
    }

    /// The decorations of an id and of its members, latest first.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = &Decorated> + Clone {
        let at = |place: u32| self.decorations.get((place as usize).wrapping_sub(1));
        std::iter::successors(at(self.entry(id).decorations), move |decorated| at(decorated.previous))
    }

    /// The first operand of a decoration of the id itself.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        let found = self.decorations(id).find(|found| found.decoration == Some(decoration) && found.member.is_none());
        found.map(|found| found.value)
    }
}
