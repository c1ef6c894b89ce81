//! Assembles the SPIR-V module.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{self, Capability, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;

pub(super) type Id = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Int,
    Float,
}

/// A scalar or a vector. Integers are unsigned, since the opcode decides what they mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    pub bits: u8,
    pub components: u32,
}

impl Type {
    pub const BOOL: Type = Type { kind: Kind::Bool, bits: 1, components: 1 };
    pub const U32: Type = Type { kind: Kind::Int, bits: 32, components: 1 };

    pub fn times(self, components: u32) -> Type {
        Type { components, ..self }
    }
}

/// The id of the GLSL.std.450 import.
pub(super) const GLSL: Id = 1;

const CAPABILITIES: [Capability; 23] = {
    use Capability::*;
    [
        Shader,
        Int8,
        Int16,
        Int64,
        Int64Atomics,
        Float16,
        Float64,
        StorageBuffer8BitAccess,
        StorageBuffer16BitAccess,
        UniformAndStorageBuffer8BitAccess,
        UniformAndStorageBuffer16BitAccess,
        StoragePushConstant8,
        StoragePushConstant16,
        PhysicalStorageBufferAddresses,
        ShaderNonUniform,
        StorageBufferArrayNonUniformIndexing,
        DotProduct,
        DotProductInput4x8BitPacked,
        GroupNonUniformVote,
        GroupNonUniformBallot,
        GroupNonUniformArithmetic,
        GroupNonUniformShuffle,
        GroupNonUniformClustered,
    ]
};

#[derive(Default)]
pub(super) struct Module {
    ids: u32,
    globals: Vec<Instruction>,
    decorations: Vec<Instruction>,
    code: Vec<Instruction>,
    known: FxHashMap<(Op, Option<Id>, Vec<u32>), Id>,
    interface: Vec<Id>,
    /// The label of the block being filled.
    pub block: Id,
}

fn instruction(op: Op, ty: Option<Id>, result: Option<Id>, words: &[u32]) -> Instruction {
    Instruction::new(op, ty, result, words.iter().copied().map(Operand::LiteralBit32).collect())
}

impl Module {
    pub fn id(&mut self) -> Id {
        self.ids += 1;
        GLSL + self.ids
    }

    /// Declares something that is distinct from all that looks the same.
    pub fn fresh(&mut self, op: Op, ty: Option<Id>, words: &[u32]) -> Id {
        let id = self.id();
        self.globals.push(instruction(op, ty, Some(id), words));
        id
    }

    pub fn global(&mut self, op: Op, ty: Option<Id>, words: &[u32]) -> Id {
        let key = (op, ty, words.to_vec());
        let id = self.known.get(&key).copied().unwrap_or_else(|| self.fresh(op, ty, words));
        *self.known.entry(key).or_insert(id)
    }

    pub fn ty(&mut self, ty: Type) -> Id {
        let scalar = match ty.kind {
            Kind::Bool => self.global(Op::TypeBool, None, &[]),
            Kind::Int => self.global(Op::TypeInt, None, &[ty.bits.into(), 0]),
            Kind::Float => self.global(Op::TypeFloat, None, &[ty.bits.into()]),
        };
        if ty.components == 1 { scalar } else { self.global(Op::TypeVector, None, &[scalar, ty.components]) }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.global(Op::TypePointer, None, &[class as u32, pointee])
    }

    /// A constant that has these bits in every component.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let (scalar_type, bits) = (Some(self.ty(ty.times(1))), bits & tepui_core::op::eval::mask(ty.bits));
        let scalar = match ty.bits {
            1 => self.global(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, scalar_type, &[]),
            64 => self.global(Op::Constant, scalar_type, &[bits as u32, (bits >> 32) as u32]),
            _ => self.global(Op::Constant, scalar_type, &[bits as u32]),
        };
        if ty.components == 1 {
            return scalar;
        }
        let vector_type = Some(self.ty(ty));
        self.global(Op::ConstantComposite, vector_type, &vec![scalar; ty.components as usize])
    }

    pub fn u32(&mut self, value: u32) -> Id {
        self.constant(Type::U32, value.into())
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let ty = self.pointer(class, pointee);
        let words: Vec<u32> = [class as u32].into_iter().chain(initializer).collect();
        if class == StorageClass::Function {
            return self.value(Op::Variable, ty, &words);
        }
        let id = self.fresh(Op::Variable, Some(ty), &words);
        self.interface.push(id);
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, words: &[u32]) {
        self.decorations.push(instruction(Op::Decorate, None, None, &[&[id, decoration as u32], words].concat()));
    }

    pub fn member_offset(&mut self, id: Id, member: u32, offset: u32) {
        let words = [id, member, Decoration::Offset as u32, offset];
        self.decorations.push(instruction(Op::MemberDecorate, None, None, &words));
    }

    pub fn value(&mut self, op: Op, ty: Id, words: &[u32]) -> Id {
        let id = self.id();
        self.define(id, op, ty, words);
        id
    }

    /// Gives a meaning to an id that may already have been used.
    pub fn define(&mut self, id: Id, op: Op, ty: Id, words: &[u32]) {
        self.code.push(instruction(op, Some(ty), Some(id), words));
    }

    pub fn effect(&mut self, op: Op, words: &[u32]) {
        self.code.push(instruction(op, None, None, words));
    }

    pub fn label(&mut self, id: Id) {
        self.block = id;
        self.code.push(instruction(Op::Label, None, Some(id), &[]));
    }

    pub fn assemble(&mut self, main: Id, [x, y, z]: [u32; 3]) -> Vec<u8> {
        let mut builder = dr::Builder::new();
        builder.set_version(1, 6);
        CAPABILITIES.into_iter().for_each(|capability| builder.capability(capability));
        assert_eq!(builder.ext_inst_import("GLSL.std.450"), GLSL);
        builder.memory_model(spirv::AddressingModel::PhysicalStorageBuffer64, spirv::MemoryModel::GLSL450);
        builder.entry_point(spirv::ExecutionModel::GLCompute, main, "main", &self.interface);
        builder.execution_mode(main, spirv::ExecutionMode::LocalSize, [x, y, z]);
        let mut module = builder.module();
        module.header.iter_mut().for_each(|header| header.bound = self.id());
        module.annotations.append(&mut self.decorations);
        module.types_global_values.append(&mut self.globals);
        let mut words = module.assemble();
        self.code.iter().for_each(|instruction| instruction.assemble_into(&mut words));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
