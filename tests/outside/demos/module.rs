//! What a module declares, read without Tepui's front end, and seeded resources that fit it.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{self, Capability, Decoration, Op, StorageClass};
use tepui::ir::shader::Dim;
use tepui::rdna::kernel::{Binding, DescriptorKind};
use tepui_runners::dispatch::{Dispatch, Grid};
use tepui_runners::sampler::{CompareOp, Filter, Sampler};
use tepui_runners::texel::{Format, Numeric};

/// The length that `vkpeer` gives an array of descriptors without one.
const UNSIZED_COUNT: u32 = 64;
/// Larger arrays of descriptors repeat their resources.
const DISTINCT: u32 = 4;
/// Of the framebuffer, and of the images that are read at a pixel's position.
pub const SIZE: u32 = 128;

pub struct Module {
    module: rspirv::dr::Module,
    definitions: HashMap<u32, Instruction>,
    /// By id, member and kind.
    decorations: HashMap<(u32, Option<u32>, Decoration), u32>,
}

/// The values of one round.
pub struct Values {
    pub rng: Rng,
    /// Signed floats reach more branches, and positive ones make fewer NaNs.
    pub is_signed: bool,
    /// Integers are less than this.
    pub bound: u32,
}

impl Values {
    pub fn next(&mut self, numeric: Numeric) -> u32 {
        let least = if self.is_signed { -1.0 } else { 0.05 };
        if numeric.is_integer() {
            self.rng.u32(..self.bound)
        } else {
            (least + self.rng.f32() * (1.0 - least)).to_bits()
        }
    }
}

impl Module {
    pub fn new(spirv: &[u8]) -> Module {
        let module = rspirv::dr::load_bytes(spirv).unwrap();
        let definitions =
            module.types_global_values.iter().filter_map(|it| Some((it.result_id?, it.clone()))).collect();
        let decorations = module.annotations.iter().filter_map(|inst| {
            let (member, rest) = match &inst.operands[1..] {
                [Operand::LiteralBit32(member), rest @ ..] => (Some(*member), rest),
                rest => (None, rest),
            };
            let Operand::Decoration(kind) = rest[0] else { return None };
            let value = if let Some(&Operand::LiteralBit32(value)) = rest.get(1) { value } else { 0 };
            Some(((inst.operands[0].id_ref_any()?, member, kind), value))
        });
        Module { decorations: decorations.collect(), definitions, module }
    }

    /// Whether the lanes of a wave may choose different descriptors.
    pub fn allows_divergent_indices(&self) -> bool {
        self.module.capabilities.iter().any(|it| it.operands[0] == Operand::Capability(Capability::ShaderNonUniform))
    }

    pub fn draws_sprites(&self) -> bool {
        self.module.annotations.iter().any(|it| it.operands.contains(&Operand::BuiltIn(spirv::BuiltIn::PointCoord)))
    }

    fn operand(&self, inst: &Instruction, index: usize) -> &Instruction {
        &self.definitions[&inst.operands[index].unwrap_id_ref()]
    }

    fn decoration(&self, inst: &Instruction, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(inst.result_id?, member, kind)).copied()
    }

    /// Each variable, with its class and its type.
    fn variables(&self) -> impl Iterator<Item = (&Instruction, StorageClass, &Instruction)> {
        let variables = self.module.types_global_values.iter().filter(|inst| inst.class.opcode == Op::Variable);
        variables.map(|it| {
            (it, it.operands[0].unwrap_storage_class(), self.operand(&self.definitions[&it.result_type.unwrap()], 1))
        })
    }

    /// The number of elements, columns or components.
    fn length(&self, ty: &Instruction) -> Option<u32> {
        match ty.class.opcode {
            Op::TypeVector | Op::TypeMatrix => Some(ty.operands[1].unwrap_literal_bit32()),
            Op::TypeArray => Some(literal(&self.operand(ty, 1).operands[0]).unwrap_or(UNSIZED_COUNT)),
            Op::TypeRuntimeArray => Some(UNSIZED_COUNT),
            _ => None,
        }
    }

    /// The format that `vkpeer` gives each input location.
    pub fn inputs(&self) -> BTreeMap<u32, Format> {
        let mut formats = BTreeMap::new();
        for (variable, _, mut ty) in self.variables().filter(|&(_, class, _)| class == StorageClass::Input) {
            let (Some(first), mut count) = (self.decoration(variable, None, Decoration::Location), 1) else { continue };
            while matches!(ty.class.opcode, Op::TypeArray | Op::TypeMatrix) {
                (count, ty) = (count * self.length(ty).unwrap(), self.operand(ty, 0));
            }
            let (components, scalar) = self.length(ty).map_or((1, ty), |length| (length, self.operand(ty, 0)));
            let format = Format::new(&[32; 4][..components as usize], numeric(scalar)).unwrap();
            formats.extend((first..first + count).map(|location| (location, format)));
        }
        formats
    }

    /// Each bound variable as a binding of its own, with the type of one descriptor.
    fn descriptors(&self) -> impl Iterator<Item = (Binding, &Instruction)> {
        self.variables().filter_map(|(variable, _, mut ty)| {
            let [set, binding] =
                [Decoration::DescriptorSet, Decoration::Binding].map(|it| self.decoration(variable, None, it));
            let (set, binding, mut count) = (set.unwrap_or(0), binding?, 1);
            while let Some(length) = self.length(ty) {
                (count, ty) = (count * length, self.operand(ty, 0));
            }
            let image = if ty.class.opcode == Op::TypeSampledImage { self.operand(ty, 0) } else { ty };
            let kind = match (ty.class.opcode, &image.operands[..]) {
                (Op::TypeSampler, _) => DescriptorKind::Sampler,
                (_, [_, Operand::Dim(spirv::Dim::DimBuffer), ..]) => DescriptorKind::TexelBuffer,
                (Op::TypeSampledImage, _) => DescriptorKind::Combined,
                (_, [_, Operand::Dim(spirv::Dim::DimSubpassData), ..]) => DescriptorKind::Texture,
                (Op::TypeImage, [_, _, _, _, _, Operand::LiteralBit32(2), ..]) => DescriptorKind::Image,
                (Op::TypeImage, _) => DescriptorKind::Texture,
                _ => DescriptorKind::Buffer,
            };
            Some((Binding { set, binding, kind, offset: 0, stride: 0, count }, image))
        })
    }

    /// Integers below this can index any of its arrays of descriptors.
    pub fn index_bound(&self) -> u32 {
        self.descriptors().map(|(binding, _)| binding.count).filter(|&count| count > 1).fold(DISTINCT, u32::min)
    }

    /// A texture and a sampler in one place are combined.
    pub fn bindings(&self) -> Vec<Binding> {
        let mut bindings = BTreeMap::new();
        for (new, _) in self.descriptors() {
            let binding = bindings.entry([new.set, new.binding]).or_insert(new);
            binding.kind = if binding.kind == new.kind { new.kind } else { DescriptorKind::Combined };
            binding.count = binding.count.max(new.count);
        }
        bindings.into_values().collect()
    }

    /// What the other stage has bound stays, unless it is a smaller buffer.
    pub fn add_resources(&self, resources: &mut Dispatch, values: &mut Values) {
        for (Binding { set, binding, kind, count, .. }, ty) in self.descriptors() {
            for element in 0..count {
                let slot = [set, binding, element];
                if matches!(kind, DescriptorKind::Sampler | DescriptorKind::Combined) {
                    resources.samplers.push((slot, sampler()));
                }
                if element >= DISTINCT {
                    let is_first = |it: &[u32; 3]| *it == [set, binding, element % DISTINCT];
                    let buffer = resources.buffers.iter().find(|it| is_first(&it.slot())).cloned();
                    let image = resources.images.iter().find(|it| is_first(&it.buffer.slot())).cloned();
                    let (buffers, images) = (&mut resources.buffers, &mut resources.images);
                    buffer.into_iter().for_each(|it| buffers.push_mut(it).element = element);
                    image.into_iter().for_each(|it| images.push_mut(it).buffer.element = element);
                } else if ty.class.opcode == Op::TypeImage {
                    let (grid, texels) = self.image(ty, kind, values);
                    resources.add_image(slot, grid, &texels);
                } else if ty.class.opcode == Op::TypeStruct {
                    let bytes = self.block(ty, values, resources);
                    resources.buffers.retain(|it| it.slot() != slot || it.range.len() >= bytes.len());
                    resources.add_buffer(set, binding, element, &bytes);
                }
            }
        }
        for (_, _, ty) in self.variables().filter(|&(_, class, _)| class == StorageClass::PushConstant) {
            let block = self.block(ty, values, resources);
            resources.push_constants.extend(block.into_iter().skip(resources.push_constants.len()));
        }
    }

    fn block(&self, ty: &Instruction, values: &mut Values, resources: &mut Dispatch) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.fill(ty, 0, 16, &mut bytes, values, resources);
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        bytes
    }

    /// Floats have the same distribution wherever they lie, so a matrix is filled without regard to its order.
    fn fill(
        &self,
        ty: &Instruction,
        at: u32,
        matrix_stride: u32,
        bytes: &mut Vec<u8>,
        values: &mut Values,
        resources: &mut Dispatch,
    ) {
        let scalar = match ty.class.opcode {
            Op::TypeStruct => {
                for member in 0..ty.operands.len() as u32 {
                    let [offset, stride] =
                        [Decoration::Offset, Decoration::MatrixStride].map(|it| self.decoration(ty, Some(member), it));
                    self.fill(
                        self.operand(ty, member as usize),
                        at + offset.unwrap(),
                        stride.unwrap_or(16),
                        bytes,
                        values,
                        resources,
                    );
                }
                return;
            }
            Op::TypeMatrix => {
                let dwords = self.length(ty).max(self.length(self.operand(ty, 0))).unwrap() * matrix_stride / 4;
                (0..dwords).flat_map(|_| values.next(Numeric::Float).to_le_bytes()).collect()
            }
            Op::TypeVector | Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = self.decoration(ty, None, Decoration::ArrayStride).unwrap_or(4);
                for index in 0..self.length(ty).unwrap() {
                    self.fill(self.operand(ty, 0), at + index * stride, matrix_stride, bytes, values, resources);
                }
                return;
            }
            Op::TypePointer => {
                let pointee = self.block(self.operand(ty, 1), values, resources);
                Dispatch::address_of(resources.append(&pointee).start).to_le_bytes().to_vec()
            }
            _ => values.next(numeric(ty)).to_le_bytes().to_vec(),
        };
        bytes.resize(bytes.len().max(at as usize + scalar.len()), 0);
        bytes[at as usize..][..scalar.len()].copy_from_slice(&scalar);
    }

    fn image(&self, ty: &Instruction, kind: DescriptorKind, values: &mut Values) -> (Grid, Vec<u8>) {
        let [arrayed, multisampled] = [3, 4].map(|index| literal(&ty.operands[index]) == Some(1));
        let (numeric, layers) = (numeric(self.operand(ty, 0)), if arrayed { 3 } else { 1 });
        let (dim, extent) = match ty.operands[1].unwrap_dim() {
            spirv::Dim::Dim1D => (Dim::One, [16, 1, layers]),
            spirv::Dim::Dim3D => (Dim::Three, [16, 8, 8]),
            spirv::Dim::DimCube => (Dim::Cube, [16, 16, 6 * layers]),
            spirv::Dim::DimBuffer => (Dim::Buffer, [64, 1, 1]),
            spirv::Dim::DimSubpassData => (Dim::Two, [SIZE, SIZE, 1]),
            _ if kind == DescriptorKind::Image => (Dim::Two, [SIZE, SIZE, layers]),
            _ => (Dim::Two, [16, 8, layers]),
        };
        let format = match numeric {
            Numeric::Float => Format::new(&[8; 4], Numeric::Unorm),
            _ => Format::new(&[32], numeric),
        };
        let has_levels = !multisampled && extent[0] == 16;
        let (samples, levels) = (if multisampled { 8 } else { 1 }, if has_levels { 4 } else { 1 });
        let grid = Grid { format: format.unwrap(), dim, arrayed, extent, samples, levels };
        let texel = |_| if numeric.is_integer() { values.next(numeric) } else { values.rng.u32(..) }.to_le_bytes();
        (grid, (0..grid.bytes() / 4).flat_map(texel).collect())
    }
}

/// Its results are continuous. The bias makes the small gradients of the fragments choose between levels.
fn sampler() -> Sampler {
    let (magnify, minify, mipmap) = (Filter::Linear, Filter::Linear, Filter::Linear);
    Sampler { magnify, minify, mipmap, lod_bias: 4.5, compare: Some(CompareOp::Less), ..Sampler::default() }
}

fn literal(operand: &Operand) -> Option<u32> {
    if let Operand::LiteralBit32(value) = operand { Some(*value) } else { None }
}

fn numeric(scalar: &Instruction) -> Numeric {
    match scalar.class.opcode {
        Op::TypeInt if literal(&scalar.operands[1]) == Some(1) => Numeric::Sint,
        Op::TypeInt => Numeric::Uint,
        _ => Numeric::Float,
    }
}
