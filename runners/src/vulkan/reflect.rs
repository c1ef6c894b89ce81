//! What a pipeline layout needs to know about a module.

use std::collections::{BTreeSet, HashMap};

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use crate::device::Stop;

pub struct Interface {
    /// Each buffer's set and binding, and whether it is a uniform buffer.
    pub buffers: HashMap<[u32; 2], bool>,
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
    let buffer = |variable: &Instruction| {
        let decoration = |inst: &Instruction, kind| decorations.get(&(inst.result_id?, kind)).copied();
        let slot =
            [decoration(variable, Decoration::DescriptorSet).unwrap_or(0), decoration(variable, Decoration::Binding)?];
        let mut block = operand(definitions.get(&variable.result_type)?, 1)?;
        if matches!(block.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            block = operand(block, 0)?;
        }
        Some(match variable.operands.first()? {
            Operand::StorageClass(StorageClass::Uniform) => Ok((slot, decoration(block, Decoration::Block).is_some())),
            Operand::StorageClass(StorageClass::StorageBuffer) => Ok((slot, false)),
            _ => Err(Stop::unsupported("images")),
        })
    };
    let capabilities = module.capabilities.iter().map(|inst| inst.operands[0].unwrap_capability()).collect();
    Ok(Interface {
        buffers: module.types_global_values.iter().filter_map(buffer).collect::<Result<_, _>>()?,
        capabilities,
    })
}
