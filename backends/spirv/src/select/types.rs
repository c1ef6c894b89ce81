//! Infers a type for each value, so that few need a cast.
//!
//! Values that must have the same type to need no cast form a set: a phi and its inputs, a vector and its components.
//! A set takes the type of the first member that has one of its own, or else the first that a user asks for. Integer
//! arithmetic can give either sign, so it takes the one that is asked for.

use tepui_core::shader::verbatim::Id;
use tepui_core::{Def, Row};

use crate::globals::{Globals, Kind};

#[derive(Clone, Copy)]
struct Set {
    parent: u32,
    /// The type of the scalars or of the handle, or 0.
    element: Id,
    /// What to take if no user asks for anything, or 0.
    preferred: Id,
    is_integer: bool,
}

#[derive(Default)]
pub struct Sets(Vec<Set>);

impl Sets {
    pub fn reset(&mut self, rows: usize) {
        self.0.clear();
        self.0.extend((0..rows as u32).map(|parent| Set { parent, element: 0, preferred: 0, is_integer: false }));
    }

    #[inline]
    fn root(&mut self, row: impl Row) -> usize {
        let mut row: usize = row.into();
        loop {
            let parent = self.0[row].parent as usize;
            if parent == row {
                return row;
            }
            self.0[row].parent = self.0[parent].parent;
            row = parent;
        }
    }

    /// Gives a value's set the scalars of this type, unless that would need a cast within the set.
    #[inline]
    pub fn ask(&mut self, globals: &Globals, row: impl Row, ty: Id) {
        let root = self.root(row);
        if self.0[root].element == 0 {
            let entry = globals.get(ty);
            if !self.0[root].is_integer || entry.kind.is_integer() {
                self.0[root].element = entry.element;
            }
        }
    }

    /// Says what a value that is not in any set yet may be.
    #[inline]
    pub fn prefer(&mut self, row: impl Row, element: Id, is_integer: bool) {
        let root = self.root(row);
        let set = &mut self.0[root];
        (set.preferred, set.is_integer) = (element, is_integer);
    }

    /// The type of a value's scalars, or 0 if it is not decided.
    #[inline]
    pub fn known(&mut self, row: impl Row) -> Id {
        let root = self.root(row);
        self.0[root].element
    }

    /// The type that a value's scalars are likely to have, or 0.
    #[inline]
    pub fn likely(&mut self, row: impl Row) -> Id {
        let root = self.root(row);
        let Set { element, preferred, .. } = self.0[root];
        if element == 0 { preferred } else { element }
    }

    #[inline]
    pub fn join(&mut self, globals: &Globals, first: Def, second: Def) {
        let (first, second) = (self.root(first), self.root(second));
        let (x, y) = (self.0[first], self.0[second]);
        let either = |x: Id, y: Id| if x == 0 { y } else { x };
        let (element, is_integer) = (either(x.element, y.element), x.is_integer || y.is_integer);
        if element == either(y.element, x.element)
            && (!is_integer || element == 0 || globals.get(element).kind.is_integer())
        {
            let parent = first.min(second) as u32;
            self.0[first.max(second)].parent = parent;
            self.0[parent as usize] = Set { parent, element, preferred: either(x.preferred, y.preferred), is_integer };
        }
    }

    /// Decides the type of a value's scalars, which have this size.
    #[inline]
    pub fn settle(&mut self, globals: &mut Globals, row: impl Row, bits: u8) -> Id {
        let root = self.root(row);
        let set = &mut self.0[root];
        if set.element == 0 {
            set.element = match set.preferred {
                _ if bits == 1 => globals.scalar(Kind::Bool, 1),
                0 => globals.integer(Kind::Unsigned, bits),
                preferred => preferred,
            };
        }
        set.element
    }
}
