//! Typed ids that index tables.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Declares a 32-bit id.
#[macro_export]
macro_rules! entity {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub u32);

        impl $name {
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> usize {
                id.index()
            }
        }
    };
}

/// Implements `Clone` so that `clone_from` keeps the allocations of the fields, as a derived one does not.
macro_rules! clone_in_place {
    ($($type:ident { $($field:tt),* })*) => {$(
        impl Clone for $type {
            fn clone(&self) -> $type {
                $type { $($field: self.$field.clone()),* }
            }

            fn clone_from(&mut self, source: &$type) {
                $(self.$field.clone_from(&source.$field);)*
            }
        }
    )*};
}
pub(crate) use clone_in_place;

entity!(
    /// An instruction: a row of its function's tables.
    pub Inst
);
entity!(
    /// An SSA value. It shares its row with the instruction that defines it.
    pub Def
);
entity!(
    /// A function, by its place in the shader's list. The entry point is the first.
    pub FunctionId
);
entity!(pub TypeId);
entity!(pub DerefId);
entity!(pub IoId);
entity!(
    /// A scalar specialisation constant, or an expression over them.
    pub SpecId
);

impl FunctionId {
    pub const ENTRY: FunctionId = FunctionId(0);
}

impl Inst {
    #[inline]
    pub const fn def(self) -> Def {
        Def(self.0)
    }
}

impl Def {
    /// Fills the unset places of side tables. It is never an operand.
    pub const NONE: Def = Def(u32::MAX);

    #[inline]
    pub const fn inst(self) -> Inst {
        Inst(self.0)
    }
}

/// Either name for a row of a function's tables.
pub trait Row: Copy + Into<usize> {}
impl Row for Inst {}
impl Row for Def {}

/// A table in which equal values share one id.
#[derive(Debug)]
pub struct Interned<Id, T> {
    values: IndexSet<T, FxBuildHasher>,
    id: PhantomData<Id>,
}

impl<Id, T: Clone> Clone for Interned<Id, T> {
    fn clone(&self) -> Self {
        Interned { values: self.values.clone(), id: PhantomData }
    }

    fn clone_from(&mut self, source: &Self) {
        self.values.clone_from(&source.values);
    }
}

impl<Id, T> Default for Interned<Id, T> {
    fn default() -> Self {
        Interned { values: IndexSet::default(), id: PhantomData }
    }
}

impl<Id: From<usize>, T: Hash + Eq> Interned<Id, T> {
    #[inline]
    pub fn intern(&mut self, value: T) -> Id {
        self.values.insert_full(value).0.into()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        self.values.iter().enumerate().map(|(index, value)| (index.into(), value))
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn clear(&mut self) {
        self.values.clear();
    }
}

impl<Id: Into<usize>, T> Index<Id> for Interned<Id, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        &self.values[id.into()]
    }
}
