//! Reads types for verbatim IR, in which a value of any type is one def.

use rspirv::spirv::{Op as Spv, StorageClass};
use tepui_core::shader::{Count, Member, Scalar, ScalarKind, Type};
use tepui_core::{Flags, Shape, limits};

use crate::declarations::Declarations;
use crate::declarations::types::leaf;
use crate::error::Result;
use crate::instruction::{Id, Instruction, grammar};
use crate::module::{Kind, Part, Ty, TypeInfo, TypeKind, UNTYPED, Usage};
use crate::ops::verbatim::Traits;

impl Declarations<'_> {
    pub(super) fn declare_type(&mut self, op: Spv, i: Instruction) -> Result {
        let id = i.word(1)?;
        let info = match op {
            Spv::TypeVoid => self.dataless(TypeKind::Void),
            Spv::TypeFunction => self.dataless(TypeKind::Function),
            Spv::TypeBool => self.number(TypeKind::Bool, ScalarKind::Bool, 1)?,
            Spv::TypeInt if i.word(3)? == 0 => self.number(TypeKind::Int, ScalarKind::Unsigned, i.word(2)?)?,
            Spv::TypeInt => self.number(TypeKind::Int, ScalarKind::Signed, i.word(2)?)?,
            Spv::TypeFloat if i.len() == 3 => self.number(TypeKind::Float, ScalarKind::Float, i.word(2)?)?,
            Spv::TypeFloat => self.number(TypeKind::Float, ScalarKind::BFloat, i.word(2)?)?,
            Spv::TypeVector if (2..=4).contains(&i.word(3)?) => {
                let usage = self.r.m[self.r.m.ty(i.word(2)?)?].usage;
                TypeInfo { usage, ..self.vector_or_matrix(op, i)? }
            }
            Spv::TypeMatrix => aggregate(self.vector_or_matrix(op, i)?),
            Spv::TypeArray => self.array_of(i.word(2)?, self.r.m.known(i.word(3)?).ok())?,
            Spv::TypeRuntimeArray => TypeInfo { has_runtime_array: true, ..self.array_of(i.word(2)?, None)? },
            Spv::TypeStruct if i.len() > 2 => self.struct_of(i.rest(2))?,
            Spv::TypePointer | Spv::TypeUntypedPointerKHR => {
                let pointee = if op == Spv::TypePointer { i.word(3)? } else { UNTYPED };
                let kind = TypeKind::Pointer { class: enumerant!(StorageClass, i.word(2)?), pointee, stride: 0 };
                if let Some(forward) = self.forward_pointer(id) {
                    self.r.m.types[forward.index()].kind = kind;
                    return Ok(());
                }
                self.handle(kind)
            }
            Spv::TypeImage | Spv::TypeSampler | Spv::TypeSampledImage | Spv::TypeAccelerationStructureKHR => {
                self.handle(TypeKind::Image)
            }
            _ if grammar(op as u32).is_some_and(|grammar| grammar.opname.starts_with("Type")) => {
                self.handle(TypeKind::Other)
            }
            _ => unsupported!("Op{op:?} outside a function"),
        };
        self.add_type(id, info)
    }

    pub(super) fn declare_forward_pointer(&mut self, i: Instruction) -> Result {
        let [id, class] = i.operands()?;
        let class: StorageClass = enumerant!(StorageClass, class);
        let info = self.handle(TypeKind::Pointer { class, pointee: id, stride: 0 });
        self.add_type(id, info)
    }

    fn add_type(&mut self, id: Id, info: TypeInfo) -> Result {
        if usize::from(info.depth) > limits::TYPE_NESTING {
            too_large!("types nest at most {} deep", limits::TYPE_NESTING);
        }
        if info.usage == Usage::Aggregate {
            let ids = &mut self.r.m.kept.type_ids;
            ids.resize(ids.len().max(info.bare.index() + 1), 0);
            ids[info.bare.index()] = id;
        }
        self.r.m.types.push(TypeInfo { id, ..info });
        self.r.m.declare(id, Kind::Type, Ty::from(self.r.m.types.len() - 1), 0)
    }

    fn number(&mut self, kind: TypeKind, scalar: ScalarKind, bits: u32) -> Result<TypeInfo> {
        let needed = match (scalar, bits) {
            (ScalarKind::Bool, _) | (ScalarKind::Float | ScalarKind::Signed | ScalarKind::Unsigned, 32 | 64) => {
                Traits::empty()
            }
            (ScalarKind::BFloat, 8 | 16) => Traits::all(),
            (ScalarKind::Float, 16) => Traits::FLOAT16,
            (ScalarKind::Signed | ScalarKind::Unsigned, 8) => Traits::INT8,
            (ScalarKind::Signed | ScalarKind::Unsigned, 16) => Traits::INT16,
            _ => unsupported!("{bits}-bit numbers of this kind"),
        };
        let computes = scalar != ScalarKind::BFloat && self.r.m.traits.contains(needed);
        let ty = self.r.types.intern(Type::Scalar(Scalar { kind: scalar, bits: bits as u8 }));
        let usage = if computes { Usage::Arithmetic } else { Usage::Storage };
        Ok(TypeInfo { usage, ..leaf(kind, Shape::scalar(bits as u8), ty) })
    }

    fn handle(&mut self, kind: TypeKind) -> TypeInfo {
        let ty = self.r.types.of_shape(Shape::B32);
        TypeInfo { usage: Usage::Handle, scalars: u32::MAX, ..leaf(kind, Shape::B32, ty) }
    }

    fn data_type(&self, id: Id) -> Result<Ty> {
        let ty = self.r.m.ty(id)?;
        ensure!(self.r.m[ty].leaves > 0, "type %{id} has no values");
        Ok(ty)
    }

    fn array_of(&mut self, element: Id, length: Option<u32>) -> Result<TypeInfo> {
        ensure!(length != Some(0), "an array has no elements");
        let element = self.data_type(element)?;
        let inner = self.r.m[element];
        let bare =
            self.r.types.intern(Type::Array { element: inner.bare, length: length.map(Count::Known), stride: 0 });
        Ok(aggregate(TypeInfo {
            scalars: inner.scalars.saturating_mul(length.unwrap_or(u32::MAX)),
            depth: inner.depth + 1,
            has_runtime_array: inner.has_runtime_array,
            ..leaf(TypeKind::Repeat { element, length: length.unwrap_or(0) }, Shape::B32, bare)
        }))
    }

    fn struct_of(&mut self, member_types: &[Id]) -> Result<TypeInfo> {
        let kind = TypeKind::Struct { first: self.r.m.members.len() as u32, count: member_types.len() as u32 };
        let mut info = self.dataless(kind);
        self.lists.members.clear();
        for &member in member_types {
            let ty = self.data_type(member)?;
            let inner = self.r.m[ty];
            self.r.m.members.push(Part { ty, first_leaf: 0 });
            self.lists.members.push(Member { ty: inner.bare, offset: None, access: Flags::empty() });
            info.scalars = info.scalars.saturating_add(inner.scalars);
            info.depth = info.depth.max(inner.depth + 1);
            info.has_runtime_array |= inner.has_runtime_array;
        }
        info.bare = self.r.types.structure(&self.lists.members);
        Ok(aggregate(info))
    }
}

fn aggregate(info: TypeInfo) -> TypeInfo {
    TypeInfo { shape: Shape::B32, leaves: 1, usage: Usage::Aggregate, laid_out: info.bare, ..info }
}
