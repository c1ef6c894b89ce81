//! Where the inputs of a stage come from.

use tepui_core::op::SystemValue;
use tepui_core::shader::{BuiltinSlot, Info, Interpolation, IoKind, Location, Sampling};

use super::GARBAGE;
use super::interface::{Inputs, Position, Slot};
use crate::draw::{Attribute, Primitive, Quad, QuadBatch, Vertex, VertexBatch, sample_position};

#[derive(Clone, Copy)]
pub(super) enum Feed<'a> {
    Compute,
    /// One stage on its own.
    Seeded(&'a Inputs),
    /// With the channels of each attribute, vertex by vertex.
    Vertices(&'a VertexBatch<'a>, &'a [[u32; 4]]),
    Quads(&'a QuadBatch<'a>),
}

/// A lane of a quad.
struct Pixel<'a> {
    quad: &'a Quad,
    lane: usize,
    primitive: &'a Primitive<'a>,
    samples: u32,
}

impl<'a> Pixel<'a> {
    fn new(batch: &QuadBatch<'a>, invocation: usize) -> Pixel<'a> {
        let quad = &batch.quads[invocation / 4];
        Pixel { quad, lane: invocation % 4, primitive: &batch.primitives[quad.primitive], samples: batch.samples }
    }

    fn at(&self, sampling: Sampling) -> [f32; 2] {
        self.quad.position(self.lane, sampling, self.samples)
    }

    fn weights(&self, position: Position, interpolation: Interpolation) -> [f32; 2] {
        let moved = |by: [f32; 2]| [0, 1].map(|axis| self.at(Sampling::Center)[axis] + by[axis]);
        let weights = self.primitive.at(match position {
            Position::Flat => return [0.0; 2],
            Position::Fixed(sampling) => self.at(sampling),
            Position::Sample(sample) => moved(sample_position(self.samples, sample as u32).map(|at| at - 0.5)),
            Position::Offset(x, y) => moved([x, y].map(|bits| f32::from_bits(bits as u32))),
        });
        if interpolation == Interpolation::NoPerspective { weights.linear } else { weights.perspective }
    }

    fn input(&self, slot: Slot, component: usize, position: Position, interpolation: Interpolation) -> Option<u32> {
        let distance = |all: &[f32], slot: usize| all.get(4 * slot + component).map(|distance| distance.to_bits());
        let of = |vertex: &Vertex| match slot.location {
            Location::User(location) => vertex.parameters.get(location as usize).map(|slot| slot[component]),
            Location::Builtin(BuiltinSlot::ClipDistance) => distance(&vertex.clip_distances, 0),
            Location::Builtin(BuiltinSlot::ClipDistance1) => distance(&vertex.clip_distances, 1),
            Location::Builtin(BuiltinSlot::CullDistance) => distance(&vertex.cull_distances, 0),
            Location::Builtin(BuiltinSlot::CullDistance1) => distance(&vertex.cull_distances, 1),
            Location::Builtin(BuiltinSlot::PrimitiveId) => Some(self.primitive.id),
            Location::Builtin(BuiltinSlot::Layer) => Some(vertex.layer),
            Location::Builtin(_) => Some(0),
        };
        if slot.kind == IoKind::Framebuffer {
            return None;
        }
        if position == Position::Flat {
            return of(self.primitive.vertices.get(slot.vertex.unwrap_or(0) as usize)?);
        }
        let ([i, j], [first, second, third]) = (self.weights(position, interpolation), self.primitive.vertices.map(of));
        let [first, second, third] = [first?, second?, third?].map(f32::from_bits);
        Some((third - first).mul_add(j, (second - first).mul_add(i, first)).to_bits())
    }

    fn system_value(&self, value: SystemValue, component: usize) -> Option<u32> {
        let (at, coverage) = (self.at(Sampling::Sample), self.quad.coverage[self.lane]);
        let barycentric = |interpolation| {
            let [i, j] = self.weights(Position::Fixed(Sampling::Sample), interpolation);
            [1.0 - i - j, i, j].get(component).copied()
        };
        let float = match value {
            SystemValue::FrontFacing => return Some(self.primitive.front_facing.into()),
            SystemValue::HelperInvocation => return Some((coverage == 0).into()),
            SystemValue::SampleId => return Some(self.quad.sample.unwrap_or(0)),
            SystemValue::SampleMaskIn => return Some(if component == 0 { coverage } else { 0 }),
            SystemValue::PrimitiveId => return Some(self.primitive.id),
            SystemValue::ShadingRate => return Some(0),
            SystemValue::FragSize | SystemValue::FragInvocationCount => return Some(1),
            SystemValue::FragCoord if component < 2 => at[component],
            SystemValue::FragCoord if component == 2 => self.primitive.at(at).depth,
            SystemValue::FragCoord => self.primitive.at(at).inverse_w,
            SystemValue::SamplePosition => at.get(component)?.fract(),
            SystemValue::PointCoord => *self.primitive.point_coord(at).get(component)?,
            SystemValue::BaryCoord => barycentric(Interpolation::Smooth)?,
            SystemValue::BaryCoordNoPerspective => barycentric(Interpolation::NoPerspective)?,
            _ => return None,
        };
        Some(float.to_bits())
    }
}

impl Feed<'_> {
    /// Those of a batch, which runs as workgroups of one subgroup.
    pub fn invocations(self) -> Option<usize> {
        match self {
            Feed::Vertices(batch, _) => Some(batch.indices.len()),
            Feed::Quads(batch) => Some(4 * batch.quads.len()),
            _ => None,
        }
    }

    pub fn is_helper(self, invocation: usize) -> bool {
        let Feed::Quads(batch) = self else { return false };
        batch.quads.get(invocation / 4).is_some_and(|quad| quad.coverage[invocation % 4] == 0)
    }

    pub fn input(self, slot: Slot, component: usize, how: (Position, Interpolation), invocation: usize) -> u32 {
        let found = match self {
            Feed::Compute => None,
            Feed::Seeded(inputs) => Some(inputs.slot(slot, component, how, invocation)),
            Feed::Vertices(VertexBatch { state, .. }, fetched) => {
                let is_wanted = |attribute: &Attribute| Location::User(attribute.location) == slot.location;
                let attribute = state.attributes.iter().position(is_wanted);
                attribute.map(|attribute| fetched[invocation * state.attributes.len() + attribute][component])
            }
            Feed::Quads(batch) => Pixel::new(batch, invocation).input(slot, component, how.0, how.1),
        };
        found.unwrap_or(GARBAGE as u32)
    }

    pub fn system_value(self, info: &Info, value: SystemValue, component: usize, invocation: usize) -> Option<u32> {
        match (self, value) {
            (Feed::Compute, _) => None,
            (Feed::Seeded(inputs), _) => Some(inputs.system_value(info, value, component, invocation as u32)),
            (_, SystemValue::ViewIndex | SystemValue::DrawIndex) => Some(0),
            (Feed::Quads(batch), _) => Pixel::new(batch, invocation).system_value(value, component),
            (Feed::Vertices(VertexBatch { draw, indices, instance, .. }, _), _) => Some(match value {
                SystemValue::VertexIndex => indices[invocation],
                SystemValue::InstanceIndex => *instance,
                SystemValue::BaseVertex => draw.base_vertex(),
                SystemValue::BaseInstance => draw.instances.start,
                SystemValue::RelativeVertex => indices[invocation].wrapping_sub(draw.base_vertex()),
                SystemValue::RelativeInstance => instance - draw.instances.start,
                _ => return None,
            }),
        }
    }
}
