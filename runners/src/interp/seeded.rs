//! Resources for a shader that comes without any.

use std::collections::BTreeMap;

use tepui_core::op::{Binding, ImageAccess, TexInst, TexSources};
use tepui_core::shader::{Dim, Image, Modes, ScalarKind, ShaderView, Type};
use tepui_core::{Class, Op, TypeId, View};

use super::layout::Layout;
use crate::dispatch::{Dispatch, Grid};
use crate::sampler::{CompareOp, Filter, Sampler};
use crate::texel::{Format, Numeric};

/// Each array of descriptors has at least this many, and each integer in a buffer is less.
const ELEMENTS: u32 = 4;
const MOST_ELEMENTS: u32 = 64;
const BUFFER_BYTES: std::ops::RangeInclusive<u32> = 4096..=1 << 18;

#[derive(Clone, Copy)]
enum Kind {
    Buffer(Option<TypeId>),
    Image(Image),
    Sampler,
}

/// Something random for the push constants and for each binding that the shader declares or uses.
///
/// Floats lie between 0 and 1, and integers are fit to index short arrays and to count short loops. One of 64
/// bits is the address of the memory. Samplers are
/// linear and compare, so that a small change in a coordinate makes a small change in a texel.
pub fn seeded_resources(shader: &ShaderView, seed: u64) -> Dispatch {
    let mut filler = Filler { shader, layout: Layout::new(shader), random: fastrand::Rng::with_seed(seed) };
    let pushed = shader.variables.iter().find(|(_, variable)| variable.mode == Modes::PUSH_CONSTANT);
    let push_constants = filler.buffer(pushed.map(|(_, variable)| variable.ty));
    let mut dispatch = Dispatch { push_constants, workgroups: [1; 3], ..Dispatch::default() };
    let (magnify, minify, mipmap) = (Filter::Linear, Filter::Linear, Filter::Linear);
    let sampler = Sampler { magnify, minify, mipmap, compare: Some(CompareOp::Less), ..Sampler::default() };
    for ([set, binding], (kind, count)) in bindings(shader) {
        for element in 0..count.clamp(ELEMENTS, MOST_ELEMENTS) {
            match kind {
                Kind::Buffer(ty) => _ = dispatch.add_buffer(set, binding, element, &filler.buffer(ty)),
                Kind::Image(image) => {
                    _ = dispatch.add_image([set, binding, element], grid(image), &filler.texels(grid(image)))
                }
                Kind::Sampler => {}
            }
            if matches!(kind, Kind::Sampler | Kind::Image(Image { sampled: true, .. })) {
                dispatch.samplers.push(([set, binding, element], sampler));
            }
        }
    }
    dispatch
}

/// With the number of descriptors, if that is known.
fn bindings(shader: &ShaderView) -> BTreeMap<[u32; 2], (Kind, u32)> {
    let mut all = BTreeMap::new();
    let mut add = |Binding { set, binding }, kind, count| {
        let known = all.entry([set, binding]).or_insert((kind, count));
        if matches!(known.0, Kind::Sampler) {
            known.0 = kind;
        }
    };
    for (_, variable) in shader.variables.iter() {
        let mut ty = variable.ty;
        while let Type::Array { element, .. } = shader.types[ty] {
            ty = element;
        }
        let kind = match shader.types.image(ty) {
            Some(image) => Kind::Image(image),
            None if variable.mode == Modes::IMAGE => Kind::Sampler,
            None => Kind::Buffer(Some(ty)),
        };
        let count = shader.types.descriptor_count(variable.ty).unwrap_or(0);
        variable.binding.into_iter().for_each(|binding| add(binding, kind, count));
    }
    for (code, &inst) in shader.functions.iter().flat_map(|code| code.insts().iter().map(move |inst| (code, inst))) {
        let uses = match (TexInst::read(code, inst), code.operands(inst).first().copied()) {
            (Some(tex), first) => [(first, Kind::Image(tex.image)), (tex[TexSources::SAMPLER], Kind::Sampler)],
            (_, Some(first)) if code.op(first) != Op::Resource => continue,
            (_, first) if code.op(inst).is(Class::IMAGE) => {
                [(first, Kind::Image(code.attr::<ImageAccess>(inst).image)); 2]
            }
            (_, first) => [(first, Kind::Buffer(None)); 2],
        };
        for (handle, kind) in uses {
            handle.filter(|&it| code.op(it) == Op::Resource).into_iter().for_each(|it| add(code.attr(it), kind, 0));
        }
    }
    all
}

fn grid(Image { dim, arrayed, multisampled, sampled, texel, format }: Image) -> Grid {
    let numeric = match texel.kind {
        ScalarKind::Signed => Numeric::Sint,
        ScalarKind::Unsigned => Numeric::Uint,
        _ => Numeric::Float,
    };
    let format = Format::new(if format.channels() == 1 { &[32] } else { &[32; 4] }, numeric).expect("a format");
    let layers = if arrayed { 3 } else { 1 };
    let extent = match dim {
        Dim::Buffer => [64, 1, 1],
        Dim::One => [16, 1, layers],
        Dim::Two | Dim::Subpass => [16, 8, layers],
        Dim::Three => [8, 4, 16],
        Dim::Cube => [8, 8, 6 * layers],
    };
    let has_levels = sampled && !multisampled && !matches!(dim, Dim::Buffer | Dim::Subpass);
    let (dim, samples) = (if dim == Dim::Subpass { Dim::Two } else { dim }, if multisampled { 4 } else { 1 });
    Grid { format, dim, arrayed, extent, samples, levels: if has_levels { 4 } else { 1 } }
}

struct Filler<'a> {
    shader: &'a ShaderView<'a>,
    layout: Layout,
    random: fastrand::Rng,
}

impl Filler<'_> {
    fn words(&mut self, bytes: usize, is_integer: bool) -> Vec<u8> {
        let mut word = || if is_integer { self.random.u32(..ELEMENTS) } else { self.random.f32().to_bits() };
        (0..bytes / 4).flat_map(|_| word().to_le_bytes()).collect()
    }

    fn texels(&mut self, grid: Grid) -> Vec<u8> {
        self.words(grid.bytes(), grid.format.numeric.is_integer())
    }

    fn buffer(&mut self, ty: Option<TypeId>) -> Vec<u8> {
        let size =
            ty.map_or(0, |ty| self.layout.size(ty)).saturating_add(*BUFFER_BYTES.start()).min(*BUFFER_BYTES.end());
        let mut bytes = self.words(size as usize, false);
        ty.into_iter().for_each(|ty| self.fill(ty, 0, &mut bytes));
        bytes
    }

    /// Gives each scalar a value of its type.
    fn fill(&mut self, ty: TypeId, start: u32, bytes: &mut [u8]) {
        let types = self.shader.types;
        match types[ty] {
            Type::Struct { .. } => (0..).zip(types.members(ty)).for_each(|(index, member)| {
                self.fill(member.ty, start.saturating_add(self.layout.member_offset(ty, index)), bytes);
            }),
            array @ Type::Array { element, .. } => {
                let starts = (start..bytes.len() as u32).step_by(self.layout.stride(array).max(1) as usize);
                let length = self.layout.length(types, ty).map_or(usize::MAX, |length| length as usize);
                starts.take(length).for_each(|start| self.fill(element, start, bytes));
            }
            _ => {
                let mut scalars = Vec::new();
                self.layout.scalars(types, ty, start, &mut scalars);
                for (scalar, offset) in scalars {
                    let value = match scalar.kind {
                        ScalarKind::Float => tepui_core::op::eval::encode_float(self.random.f64(), scalar.bits),
                        _ if scalar.bits == 64 => Dispatch::ADDRESS,
                        _ => self.random.u64(1..3),
                    };
                    let place = bytes.iter_mut().skip(offset as usize).take(scalar.bytes() as usize);
                    place.zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
                }
            }
        }
    }
}
