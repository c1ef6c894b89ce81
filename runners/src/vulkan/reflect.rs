//! What a pipeline layout needs to know about a module.

use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;

use ash::vk::DescriptorType;
use rspirv::binary::{Consumer, ParseAction, ParseState, parse_bytes};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Capability, Decoration, Dim, Op, StorageClass};

use super::context::Context;
use crate::device::Stop;

const NOT_ENABLED: [Capability; 2] = [Capability::CooperativeMatrixKHR, Capability::LongVectorEXT];

/// Of all the modules of a pipeline.
#[derive(Default)]
pub struct Interface {
    /// By set and binding.
    pub descriptors: HashMap<[u32; 2], DescriptorType>,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<String>,
}

impl Interface {
    pub fn add(&mut self, spirv: &[u8]) -> Result<(), Stop> {
        let Interface { descriptors, capabilities, extensions } = interface(spirv)?;
        self.descriptors.extend(descriptors);
        self.capabilities.extend(capabilities);
        self.extensions.extend(extensions);
        Ok(())
    }

    pub fn check_support(&self, context: &Context) -> Result<(), Stop> {
        let optional = (!context.has_16_bit_varyings()).then_some(Capability::StorageInputOutput16);
        if let Some(capability) = NOT_ENABLED.into_iter().chain(optional).find(|it| self.capabilities.contains(it)) {
            return Err(Stop::unsupported(format_args!("the capability {capability:?}")));
        }
        // Most extensions of SPIR-V share their name with that of Vulkan.
        let is_used = |name: &&CStr| self.extensions.contains(&name.to_string_lossy().replace("VK_", "SPV_"));
        context.missing.iter().copied().filter(is_used).try_for_each(|name| context.require(name))
    }
}

/// The instructions before the first function. The loader of `rspirv` refuses some valid ones.
#[derive(Default)]
struct Declarations(Vec<Instruction>);

impl Consumer for Declarations {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        if inst.class.opcode == Op::Function {
            return ParseAction::Stop;
        }
        self.0.push(inst);
        ParseAction::Continue
    }
}

fn interface(spirv: &[u8]) -> Result<Interface, Stop> {
    let mut declarations = Declarations::default();
    match parse_bytes(spirv, &mut declarations) {
        Ok(()) | Err(ParseState::ConsumerStopRequested) => {}
        Err(error) => return Err(Stop::Fail(format!("unreadable SPIR-V: {error}"))),
    }
    let all = |op| declarations.0.iter().filter(move |inst| inst.class.opcode == op);
    let decorations = all(Op::Decorate).filter_map(|inst| match inst.operands[..] {
        [Operand::IdRef(id), Operand::Decoration(kind), Operand::LiteralBit32(value)] => Some(((id, kind), value)),
        [Operand::IdRef(id), Operand::Decoration(kind)] => Some(((id, kind), 0)),
        _ => None,
    });
    let decorations: HashMap<_, _> = decorations.collect();
    let definitions: HashMap<_, _> = declarations.0.iter().map(|inst| (inst.result_id, inst)).collect();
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
        let is_combined = block.class.opcode == Op::TypeSampledImage;
        if is_combined {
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
                (Dim::DimSubpassData, _) => return Some(Err(Stop::unsupported("input attachments"))),
                (_, 2) => DescriptorType::STORAGE_IMAGE,
                _ if is_combined => DescriptorType::COMBINED_IMAGE_SAMPLER,
                _ => DescriptorType::SAMPLED_IMAGE,
            },
            _ if block.class.opcode == Op::TypeSampler => DescriptorType::SAMPLER,
            _ => return Some(Err(Stop::unsupported("acceleration structures"))),
        };
        Some(Ok((slot, kind)))
    };
    let capabilities = all(Op::Capability).map(|inst| inst.operands[0].unwrap_capability()).collect();
    Ok(Interface {
        descriptors: declarations.0.iter().filter_map(descriptor).collect::<Result<_, _>>()?,
        capabilities,
        extensions: all(Op::Extension).map(|inst| inst.operands[0].unwrap_literal_string().to_owned()).collect(),
    })
}
