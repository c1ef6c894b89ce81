//! The types of variables. Layout is part of a type.

use std::ops::Index;

use bevy_ecs::prelude::*;

use super::{Count, Image, Opaque};
use crate::{Flags, Interned, Shape, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::FromRepr)]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScalarKind {
    Bool,
    Unsigned,
    Signed,
    Float,
    /// The upper half of a 32-bit float. No ALU op reads it.
    BFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub kind: ScalarKind,
    /// 1 for a boolean.
    pub bits: u8,
}

impl Scalar {
    /// The size in memory, where a boolean is 32 bits.
    pub fn bytes(self) -> u32 {
        if self.bits == 1 { 4 } else { u32::from(self.bits / 8) }
    }
}

/// Strides and offsets are in bytes. A stride of 0 means that there is no explicit layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Scalar(Scalar),
    /// Only the column of a row-major matrix has a stride; other vectors are packed.
    Vector {
        scalar: Scalar,
        components: u8,
        stride: u32,
    },
    /// The stride separates columns, or rows if the matrix is row-major.
    Matrix {
        scalar: Scalar,
        columns: u8,
        rows: u8,
        stride: u32,
        row_major: bool,
    },
    /// An array without a length runs to the end of its buffer.
    Array {
        element: TypeId,
        length: Option<Count>,
        stride: u32,
    },
    /// Made by [`Types::structure`]. `first` and `count` locate its members.
    #[serde(skip)]
    Struct {
        first: u32,
        count: u32,
    },
    /// A descriptor. Only a variable of the mode `IMAGE` has this type, or arrays of it.
    Image(Image),
    Opaque(Opaque),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Member {
    pub ty: TypeId,
    pub offset: Option<u32>,
    /// Qualifiers of every access to the member.
    pub access: Flags,
}

/// Equal types have equal ids.
#[derive(Component, Debug, Default)]
pub struct Types {
    table: Interned<TypeId, Type>,
    members: Vec<Member>,
    /// The struct types, by the hash of their members.
    structs: hashbrown::HashTable<(u64, TypeId)>,
}

crate::entity::clone_in_place! {
    Types { table, members, structs }
}

impl Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, ty: TypeId) -> &Type {
        &self.table[ty]
    }
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> TypeId {
        self.table.intern(ty)
    }

    /// A packed vector, or a scalar if there is one component.
    pub fn vector(&mut self, scalar: Scalar, components: u8) -> TypeId {
        self.intern(if components == 1 { Type::Scalar(scalar) } else { Type::Vector { scalar, components, stride: 0 } })
    }

    /// The unsigned or boolean type that holds a value of this shape.
    pub fn of_shape(&mut self, shape: Shape) -> TypeId {
        let kind = if shape.bits == 1 { ScalarKind::Bool } else { ScalarKind::Unsigned };
        self.vector(Scalar { kind, bits: shape.bits }, shape.components)
    }

    pub fn structure(&mut self, members: &[Member]) -> TypeId {
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, members);
        if let Some(&(_, ty)) = self.structs.find(hash, |&(_, ty)| self.members(ty) == members) {
            return ty;
        }
        let ty = self.table.intern(Type::Struct { first: self.members.len() as u32, count: members.len() as u32 });
        self.members.extend_from_slice(members);
        self.structs.insert_unique(hash, (hash, ty), |&(hash, _)| hash);
        ty
    }

    /// The members of a struct; none for any other type.
    pub fn members(&self, ty: TypeId) -> &[Member] {
        match self[ty] {
            Type::Struct { first, count } => &self.members[first as usize..][..count as usize],
            _ => &[],
        }
    }

    /// What indexing an array, a matrix or a vector gives.
    pub fn element(&mut self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            Type::Array { element, .. } => Some(element),
            Type::Vector { scalar, .. } => Some(self.intern(Type::Scalar(scalar))),
            Type::Matrix { scalar, rows, stride, row_major, .. } => {
                Some(self.intern(Type::Vector { scalar, components: rows, stride: if row_major { stride } else { 0 } }))
            }
            Type::Scalar(_) | Type::Struct { .. } | Type::Image(_) | Type::Opaque(_) => None,
        }
    }

    /// How many elements, columns, components or members there are, if that is known.
    pub fn length(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Scalar(_) | Type::Image(_) | Type::Opaque(_) => None,
            Type::Vector { components: count, .. } | Type::Matrix { columns: count, .. } => Some(count.into()),
            Type::Array { length, .. } => length?.known(),
            Type::Struct { count, .. } => Some(count),
        }
    }

    /// The image that a type is, or is an array of.
    pub fn image(&self, mut ty: TypeId) -> Option<Image> {
        loop {
            match self[ty] {
                Type::Array { element, .. } => ty = element,
                Type::Image(image) => return Some(image),
                _ => return None,
            }
        }
    }

    /// How many descriptors a variable of this type has, if that is known. Arrays of arrays are one array.
    pub fn descriptor_count(&self, mut ty: TypeId) -> Option<u32> {
        let mut count = 1u32;
        while let Type::Array { element, .. } = self[ty] {
            (count, ty) = (count.saturating_mul(self.length(ty)?), element);
        }
        Some(count)
    }

    /// The shape of a loaded scalar or vector. Other types are not loaded whole.
    #[inline]
    pub fn shape(&self, ty: TypeId) -> Option<Shape> {
        match self[ty] {
            Type::Scalar(scalar) => Some(Shape::scalar(scalar.bits)),
            Type::Vector { scalar, components, .. } => Some(Shape::new(scalar.bits, components)),
            Type::Opaque(Opaque::Matrix(_)) => Some(Shape::B32),
            _ => None,
        }
    }

    /// Every type, each after the types within it.
    pub fn iter(&self) -> impl Iterator<Item = (TypeId, &Type)> {
        self.table.iter()
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn clear(&mut self) {
        self.table.clear();
        self.members.clear();
        self.structs.clear();
    }
}
