//! What a pipeline layout needs to know about a module.

use std::collections::{BTreeSet, HashMap};

use ash::vk::DescriptorType;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Dim, Op, StorageClass};

use crate::device::Stop;

pub struct Interface {
    /// By set and binding.
    pub descriptors: HashMap<[u32; 2], DescriptorType>,
    pub capabilities: BTreeSet<Capability>,
}

pub fn interface(spirv: &[u8]) -> Result<Interface, Stop> {
    let module = rspirv::dr::load_bytes(spirv).map_err(|error| Stop::Fail(format!("unreadable SPIR-V: {error}")))?;
    let decorations = module.annotations.iter().filter_map(|inst| match inst.operands[..] {
        [Operand::IdRef(id), Operand::Decoration(kind), Operand::LiteralBit32(value)] => Some(((id, kind), value)),
        [Operand::IdRef(id), Operand::Decoration(kind)] => Some(((id, kind), 0)),
        _ => None,
    });
    let decorations: HashMap<_, _> = decorations.collect();
    let definitions: HashMap<_, _> = module.types_global_values.iter().map(|inst| (inst.result_id, inst)).collect();
    let operand =
        |inst: &Instruction, index: usize| definitions.get(&Some(inst.operands.get(index)?.id_ref_any()?)).copied();
    let descriptor = |variable: &Instruction| {
        let decoration = |inst: &Instruction, kind| decorations.get(&(inst.result_id?, kind)).copied();
        let slot =
            [decoration(variable, Decoration::DescriptorSet).unwrap_or(0), decoration(variable, Decoration::Binding)?];
        let mut block = operand(definitions.get(&variable.result_type)?, 1)?;
        if matches!(block.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            block = operand(block, 0)?;
        }
        if block.class.opcode == Op::TypeSampledImage {
            block = operand(block, 0)?;
        }
        let kind = match (variable.operands.first()?, &block.operands[..]) {
            (Operand::StorageClass(StorageClass::Uniform), _) if decoration(block, Decoration::Block).is_some() => {
                DescriptorType::UNIFORM_BUFFER
            }
            _ if block.class.opcode == Op::TypeStruct => DescriptorType::STORAGE_BUFFER,
            (_, &[_, Operand::Dim(dim), _, _, _, Operand::LiteralBit32(usage), ..]) => match (dim, usage) {
                (Dim::DimBuffer, 1) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                (Dim::DimBuffer, _) => DescriptorType::STORAGE_TEXEL_BUFFER,
                (_, 2) => DescriptorType::STORAGE_IMAGE,
                _ => return Some(Err(Stop::unsupported("textures and sampling"))),
            },
            _ => return Some(Err(Stop::unsupported("samplers and acceleration structures"))),
        };
        Some(Ok((slot, kind)))
    };
    let capabilities = module.capabilities.iter().map(|inst| inst.operands[0].unwrap_capability()).collect();
    Ok(Interface {
        descriptors: module.types_global_values.iter().filter_map(descriptor).collect::<Result<_, _>>()?,
        capabilities,
    })
}
