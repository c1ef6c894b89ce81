//! The parts of a SPIR-V module that are kept as they are, so that a module can be written again.
//!
//! The IR then holds only what the optimiser works on: control flow, calls, local variables and simple arithmetic. Any
//! other instruction is a `verbatim` op that names a template here. A value that is no scalar or vector, such as a
//! matrix, a struct, an image or a pointer into a buffer, is a 32-bit handle.

use std::hash::BuildHasher;

use bevy_ecs::prelude::*;
use rustc_hash::FxBuildHasher;
use slotmap::SecondaryMap;

use super::Var;

/// An aggregate with more scalars and vectors than this is not taken apart.
pub const MOST_SPLIT_LEAVES: u32 = 64;

/// An id of the module that was read.
pub type Id = u32;

/// A word of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Literal(u32),
    /// A type, a string or an instruction set.
    Global(Id),
    /// The op's next operand, which must have this type.
    Operand(Id),
    /// A decoration of the result. These come last.
    Decoration(u32, Option<u32>),
}

/// An instruction without its values.
#[derive(Clone, Copy, Debug)]
pub struct Template<'a> {
    pub opcode: u32,
    /// 0 if there is no result.
    pub result_type: Id,
    pub words: &'a [Word],
}

/// Equal templates share a number, so that the builder finds common subexpressions among verbatim ops.
#[derive(Debug, Default)]
pub struct Templates {
    words: Vec<Word>,
    rows: Vec<Row>,
    numbers: hashbrown::HashTable<(u64, u32)>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    opcode: u32,
    result_type: Id,
    start: u32,
    end: u32,
}

impl Templates {
    pub fn intern(&mut self, Template { opcode, result_type, words }: Template) -> u32 {
        let hash = FxBuildHasher.hash_one((opcode, result_type, words));
        let is_same = |&(_, number): &(u64, u32)| {
            let known = self.get(number);
            (known.opcode, known.result_type, known.words) == (opcode, result_type, words)
        };
        if let Some(&(_, number)) = self.numbers.find(hash, is_same) {
            return number;
        }
        let (number, start) = (self.rows.len() as u32, self.words.len() as u32);
        self.words.extend_from_slice(words);
        self.rows.push(Row { opcode, result_type, start, end: self.words.len() as u32 });
        self.numbers.insert_unique(hash, (hash, number), |&(hash, _)| hash);
        number
    }

    #[inline]
    pub fn get(&self, number: u32) -> Template<'_> {
        let Row { opcode, result_type, start, end } = self.rows[number as usize];
        Template { opcode, result_type, words: &self.words[start as usize..end as usize] }
    }
}

/// An instruction that declares an id outside the functions.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub id: Id,
    /// In [`Verbatim::words`].
    pub position: u32,
}

/// What declared a private variable or one of a function. The store that stands for a private variable's initialiser is
/// flagged reorderable, and need not be written.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub id: Id,
    pub pointee: Id,
}

#[derive(Resource, Debug, Default)]
pub struct Verbatim {
    /// The header and the instructions outside functions, with the constants that were given values made ordinary.
    /// It is empty unless the module was read verbatim.
    pub words: Vec<u32>,
    /// In order.
    pub declarations: Vec<Declaration>,
    /// The distinct functions of the entry points. Each is compiled in turn, as a shader of its own.
    pub entry_functions: Vec<Id>,
    /// Which of those the shader is.
    pub turn: usize,
    /// The operands of its `OpFunction`.
    pub function: [u32; 4],
    pub templates: Templates,
    pub origins: SecondaryMap<Var, Origin>,
    /// By [`TypeId`](crate::TypeId): a type of the module that it stands for, or 0.
    pub type_ids: Vec<Id>,
    /// The `OpString` behind each of [`Info::strings`](super::Info::strings).
    pub strings: Vec<Id>,
}

impl Verbatim {
    /// Forgets the last module, and keeps the allocations.
    pub fn clear(&mut self) {
        self.words.clear();
        self.declarations.clear();
        self.entry_functions.clear();
        self.templates.words.clear();
        self.templates.rows.clear();
        self.templates.numbers.clear();
        self.origins.clear();
        self.type_ids.clear();
        self.strings.clear();
    }

    pub fn is_last_turn(&self) -> bool {
        self.turn + 1 >= self.entry_functions.len()
    }
}
