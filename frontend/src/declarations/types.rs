//! Reads types. Each becomes two types of the IR: one with its explicit layout, and one without.

use rspirv::spirv::{Decoration, FPEncoding, Op as Spv, StorageClass};
use tepui_core::shader::{Count, Member, Modes, Scalar, ScalarKind, Type, Types};
use tepui_core::{Flags, Shape, TypeId, limits};

use super::Declarations;
use super::decorations::access_flags;
use super::entry_point::count;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Part, Ty, TypeInfo, TypeKind, UNTYPED, Usage};
use crate::reader::modes_of;

impl Declarations<'_> {
    pub(super) fn read_type(&mut self, op: Spv, i: Instruction) -> Result {
        let id = i.rest(1).first().copied().unwrap_or(0);
        let info = match op {
            Spv::TypeVoid => self.dataless(TypeKind::Void),
            Spv::TypeFunction => self.dataless(TypeKind::Function),
            Spv::TypeBool => self.scalar(TypeKind::Bool, ScalarKind::Bool, 1),
            Spv::TypeInt => match i.words(2)? {
                [bits @ (8 | 16 | 32 | 64), 0] => self.scalar(TypeKind::Int, ScalarKind::Unsigned, bits),
                [bits @ (8 | 16 | 32 | 64), _] => self.scalar(TypeKind::Int, ScalarKind::Signed, bits),
                [bits, _] => unsupported!("{bits}-bit integers"),
            },
            Spv::TypeFloat => match *i.rest(2) {
                [bits @ (16 | 32 | 64)] => self.scalar(TypeKind::Float, ScalarKind::Float, bits),
                [16, encoding] if encoding == FPEncoding::BFloat16KHR as u32 => {
                    self.r.m.has_rare_types = true;
                    self.scalar(TypeKind::Float, ScalarKind::BFloat, 16)
                }
                [_, encoding] => unsupported!("floats encoded as {:?}", enumerant!(FPEncoding, encoding)),
                _ => unsupported!("{}-bit floats", i.word(2)?),
            },
            Spv::TypeVector | Spv::TypeMatrix => self.vector_or_matrix(op, i)?,
            Spv::TypeArray => self.array(id, i.word(2)?, Some(count(self.r.m.scalar_literal(i.word(3)?)?)?))?,
            Spv::TypeRuntimeArray => self.array(id, i.word(2)?, None)?,
            Spv::TypeStruct => self.structure(id, i.rest(2))?,
            Spv::TypeUntypedPointerKHR => {
                self.r.m.has_rare_types = true;
                self.pointer(id, i.word(2)?, UNTYPED)?
            }
            Spv::TypeForwardPointer => self.pointer(id, i.word(2)?, id)?,
            Spv::TypePointer => {
                let [class, pointee] = i.words(2)?;
                let declared = self.r.m.ty(pointee);
                let info = self.pointer(id, class, pointee);
                if let Some(forward) = self.forward_pointer(id) {
                    let info = info?;
                    ensure!(self.r.m[forward].shape == info.shape, "a pointer differs from its forward declaration");
                    self.r.m.types[forward.index()].kind = info.kind;
                    return Ok(());
                }
                declared.and(info)?
            }
            _ => self.opaque_type(op, i)?,
        };
        if usize::from(info.depth) > limits::TYPE_NESTING {
            too_large!("types nest at most {} deep", limits::TYPE_NESTING);
        }
        self.r.m.types.push(TypeInfo { id, ..info });
        let ty = Ty::from(self.r.m.types.len() - 1);
        self.r.m.declare(i.word(1)?, Kind::Type, ty, 0)
    }

    /// Until its real declaration, such a pointer points at itself.
    pub(super) fn forward_pointer(&self, id: Id) -> Option<Ty> {
        let entry = self.r.m.entry(id);
        let is_forward = |ty: Ty| matches!(self.r.m[ty].kind, TypeKind::Pointer { pointee, .. } if pointee == id);
        (entry.kind == Kind::Type && is_forward(entry.ty)).then_some(entry.ty)
    }

    pub(super) fn dataless(&mut self, kind: TypeKind) -> TypeInfo {
        let empty = self.r.types.structure(&[]);
        TypeInfo { leaves: 0, ..leaf(kind, Shape::VOID, empty) }
    }

    fn scalar(&mut self, kind: TypeKind, scalar: ScalarKind, bits: u32) -> TypeInfo {
        let ty = self.r.types.intern(Type::Scalar(Scalar { kind: scalar, bits: bits as u8 }));
        leaf(kind, Shape::scalar(bits as u8), ty)
    }

    fn pointer(&mut self, id: Id, class: u32, pointee: Id) -> Result<TypeInfo> {
        let class = enumerant!(StorageClass, class);
        let stride = self.r.m.decoration(id, Decoration::ArrayStride).unwrap_or(0);
        let kind = TypeKind::Pointer { class, pointee, stride };
        if class == StorageClass::Image {
            return Ok(self.dataless(kind));
        }
        let modes = modes_of(class)?;
        let handle = self.r.m.ty(pointee).ok().and_then(|pointee| self.r.types.handle_mode(self.r.m[pointee].bare));
        if let Some(handle) = handle
            && handle != modes
            && !Modes::LOCAL.contains(modes)
        {
            unsupported!("a descriptor or a ray query in the storage class {class:?}");
        }
        Ok(match class {
            StorageClass::StorageBuffer | StorageClass::Workgroup | StorageClass::PhysicalStorageBuffer => {
                leaf(kind, modes.address_shape(), self.r.types.of_shape(modes.address_shape()))
            }
            _ => self.dataless(kind),
        })
    }

    pub(super) fn vector_or_matrix(&mut self, op: Spv, i: Instruction) -> Result<TypeInfo> {
        let [element, length] = i.words(2)?;
        let element = self.r.m.ty(element)?;
        if !(2..=4).contains(&length) {
            unsupported!("a vector or a matrix of length {length}");
        }
        let (kind, inner) = (TypeKind::Repeat { element, length }, self.r.m[element]);
        match (op, inner.kind, self.r.types[inner.bare]) {
            (Spv::TypeVector, TypeKind::Bool | TypeKind::Int | TypeKind::Float, Type::Scalar(scalar)) => {
                Ok(leaf(kind, Shape::new(scalar.bits, length as u8), self.r.types.vector(scalar, length as u8)))
            }
            (Spv::TypeMatrix, _, Type::Vector { scalar, components: rows, .. }) if scalar.kind == ScalarKind::Float => {
                let matrix = Type::Matrix { scalar, columns: length as u8, rows, stride: 0, row_major: false };
                let info = leaf(kind, Shape::VOID, self.r.types.intern(matrix));
                Ok(TypeInfo { leaves: length, scalars: length * inner.scalars, depth: 1, ..info })
            }
            _ => bail!("%{} cannot be a component or a column", inner.id),
        }
    }

    fn array(&mut self, id: Id, element: Id, length: Option<Count>) -> Result<TypeInfo> {
        let element = self.r.m.ty(element)?;
        let inner = self.r.m[element];
        let stride = self.r.m.decoration(id, Decoration::ArrayStride).unwrap_or(0);
        let length = length.map(crate::specialize::array_length);
        let known = length.and_then(Count::known);
        let total = |each: u32| each.saturating_mul(known.unwrap_or(u32::MAX));
        Ok(TypeInfo {
            id,
            kind: TypeKind::Repeat { element, length: known.unwrap_or(0) },
            shape: Shape::VOID,
            leaves: total(inner.leaves),
            scalars: total(inner.scalars),
            depth: inner.depth + 1,
            has_runtime_array: inner.has_runtime_array || length.is_none(),
            usage: Usage::Aggregate,
            bare: self.r.types.intern(Type::Array { element: inner.bare, length, stride: 0 }),
            laid_out: self.r.types.intern(Type::Array { element: inner.laid_out, length, stride }),
        })
    }

    fn structure(&mut self, id: Id, member_types: &[Id]) -> Result<TypeInfo> {
        let first = self.r.m.members.len();
        let mut info = self.dataless(TypeKind::Struct { first: first as u32, count: member_types.len() as u32 });
        let (m, members, layouts) = (&mut *self.r.m, &mut self.lists.members, &mut self.lists.matrix_layouts);
        members.clear();
        for &member in member_types {
            let ty = m.ty(member)?;
            let inner = m[ty];
            if self.r.types.handle_mode(inner.bare).is_some() || inner.kind == TypeKind::BufferDescriptor {
                unsupported!("a descriptor or a ray query in a struct");
            }
            m.members.push(Part { ty, first_leaf: info.leaves });
            members.push(Member { ty: inner.bare, offset: None, access: Flags::empty() });
            info.leaves = info.leaves.saturating_add(inner.leaves);
            info.scalars = info.scalars.saturating_add(inner.scalars);
            info.depth = info.depth.max(inner.depth + 1);
            info.has_runtime_array |= inner.has_runtime_array;
        }
        info.bare = self.r.types.structure(members);

        layouts.clear();
        layouts.resize(members.len(), (0, false));
        for decorated in m.decorations(id) {
            let (Some(decoration), Some(index)) = (decorated.decoration, decorated.member) else { continue };
            let index = index as usize;
            ensure!(index < members.len(), "member {index} is decorated, and does not exist");
            match decoration {
                Decoration::Offset => members[index].offset = Some(decorated.value),
                Decoration::MatrixStride => layouts[index].0 = decorated.value,
                Decoration::RowMajor => layouts[index].1 = true,
                _ => members[index].access |= access_flags(decoration),
            }
        }
        for ((member, part), &(stride, row_major)) in members.iter_mut().zip(&m.members[first..]).zip(&*layouts) {
            member.ty = m[part.ty].laid_out;
            if stride != 0 {
                member.ty = with_matrix_layout(self.r.types, member.ty, stride, row_major);
            }
        }
        info.laid_out = self.r.types.structure(members);
        Ok(info)
    }
}

pub(super) fn leaf(kind: TypeKind, shape: Shape, ty: TypeId) -> TypeInfo {
    let scalars = shape.components.into();
    TypeInfo {
        id: 0,
        kind,
        shape,
        leaves: 1,
        scalars,
        depth: 0,
        has_runtime_array: false,
        usage: Usage::Arithmetic,
        bare: ty,
        laid_out: ty,
    }
}

/// A member's matrix layout reaches through arrays, and stops at a struct.
fn with_matrix_layout(types: &mut Types, ty: TypeId, stride: u32, row_major: bool) -> TypeId {
    match types[ty] {
        Type::Matrix { scalar, columns, rows, .. } => {
            types.intern(Type::Matrix { scalar, columns, rows, stride, row_major })
        }
        Type::Array { element, length, stride: array_stride } => {
            let element = with_matrix_layout(types, element, stride, row_major);
            types.intern(Type::Array { element, length, stride: array_stride })
        }
        _ => ty,
    }
}
