//! Texture instructions, on derefs and on resources.

use tepui_core::op::{ImageAccess, SystemValue, TexInst, TexOp, TexSources, eval};
use tepui_core::shader::{Dim, ScalarKind};
use tepui_core::{Class, Def, Inst, View};

use super::images::{check_bound, size};
use super::memory::Memories;
use super::subgroup::{Subgroup, lanes};
use super::{GARBAGE, Step};
use crate::sampler::{Lod, Request, Texture, cube_direction, cube_face};

impl Subgroup<'_> {
    pub fn access_texture(&mut self, inst: Inst, tex: TexInst, memories: &Memories) -> Step {
        let (shape, takes_derivatives) = (self.code.shape(inst), tex.tex().takes_derivatives());
        if takes_derivatives {
            self.require_quads()?;
        }
        for lane in lanes(self.active) {
            let texture = memories.texture(self.resource_of(tex.handle, lane))?;
            let access = ImageAccess { image: tex.image, atomic: None };
            check_bound(access, texture.grid)?;
            let integer = |source| tex[source].map_or(0, |def| self.get(def, 0, lane) as u32);
            let result = match tex.op {
                TexOp::Size => match texture.grid.level(integer(TexSources::LOD)) {
                    Some((_, level)) => size(tex.image, level),
                    None => [GARBAGE as u32; 4],
                },
                TexOp::Levels => [texture.grid.levels; 4],
                TexOp::Samples => [texture.grid.samples; 4],
                TexOp::Fetch => texture.fetch(
                    self.texel_position(&tex, lane)?,
                    integer(TexSources::LOD),
                    integer(TexSources::SAMPLE),
                ),
                _ => self.filter(&tex, texture, takes_derivatives, lane, memories)?,
            };
            let channels = usize::from(shape.components - u8::from(tex.sparse));
            // Every texel is resident, which has the code 0.
            let words = result[..channels].iter().map(|&word| u64::from(word)).chain(tex.sparse.then_some(0));
            for (component, word) in words.enumerate() {
                let value = match shape.bits {
                    16 if tex.image.texel.kind == ScalarKind::Float => {
                        eval::encode_float(eval::decode_float(word, 32), 16)
                    }
                    bits => word & eval::mask(bits),
                };
                self.set(inst, component, lane, value);
            }
        }
        Ok(())
    }

    /// The resource of a deref, or a resource itself.
    pub fn resource_of(&self, handle: Def, lane: usize) -> u64 {
        self.get(handle, 0, lane) >> if self.code.op(handle).is(Class::DEREF) { 32 } else { 0 }
    }

    fn texel_position(&self, tex: &TexInst, lane: usize) -> Step<[u32; 3]> {
        let operand = |source| tex[source].map_or([0; 4], |def| self.vector(def, lane));
        let (coordinate, mut offset) = (operand(TexSources::COORDINATE), operand(TexSources::OFFSET));
        if tex.image.dim == Dim::Subpass {
            for (axis, offset) in offset.iter_mut().enumerate().take(2) {
                *offset = f32::from_bits(self.system_value(SystemValue::FragCoord, axis, 32, lane)? as u32) as u32;
            }
        }
        let [x, y, z] = [0, 1, 2].map(|axis| coordinate[axis].wrapping_add(offset[axis]));
        Ok(if tex.image.dim == Dim::One { [x, 0, y] } else { [x, y, z] })
    }

    fn filter(
        &self,
        tex: &TexInst,
        texture: Texture,
        takes_derivatives: bool,
        lane: usize,
        memories: &Memories,
    ) -> Step<[u32; 4]> {
        let floats = |source, lane| tex[source].map(|def| self.vector(def, lane).map(f32::from_bits));
        let float = |source| floats(source, lane).map(|vector| vector[0]);
        let axes = usize::from(tex.tex().components(TexSources::DDX));
        let projected =
            |value: f32, lane| floats(TexSources::PROJECTOR, lane).map_or(value, |divisor| value / divisor[0]);
        let spatial = |vector: [f32; 4]| [0, 1, 2].map(|axis| if axis < axes { vector[axis] } else { 0.0 });
        let coordinate = |lane| floats(TexSources::COORDINATE, lane).unwrap_or_default();
        let position = |lane| match spatial(coordinate(lane)) {
            // As in hardware, derivatives are those of the place on the face.
            direction if takes_derivatives && tex.image.dim == Dim::Cube => {
                let (face, place) = cube_face(direction);
                cube_direction(face, place)
            }
            position => position.map(|value| projected(value, lane)),
        };
        let lod = match floats(TexSources::DDX, lane).zip(floats(TexSources::DDY, lane)) {
            Some((x, y)) => Lod::Gradients([x, y].map(spatial)),
            None if takes_derivatives => Lod::Gradients([1, 2].map(|step| {
                let [first, second] = self.neighbours(lane, step, false).map(position);
                [0, 1, 2].map(|axis| second[axis] - first[axis])
            })),
            None => Lod::Level(float(TexSources::LOD).unwrap_or(0.0)),
        };
        let offset = tex[TexSources::OFFSET].map_or([0; 4], |def| self.vector(def, lane));
        let request = Request {
            position: position(lane),
            layer: coordinate(lane)[axes],
            lod,
            bias: float(TexSources::BIAS).unwrap_or(0.0),
            min_lod: float(TexSources::MIN_LOD).unwrap_or(f32::MIN),
            offset: [0, 1, 2].map(|axis| offset[axis] as i32),
            comparator: float(TexSources::COMPARATOR).map(|value| projected(value, lane)),
            gather: (tex.op == TexOp::Gather).then_some(tex.channel),
        };
        let handle = tex[TexSources::SAMPLER].ok_or("it has no sampler")?;
        let sampler = memories.sampler(self.resource_of(handle, lane))?;
        Ok(match tex[TexSources::OFFSETS] {
            // Each texel is the first of its own footprint.
            Some(offsets) => [0, 1, 2, 3].map(|texel| {
                let [x, y] = [0, 1].map(|axis| self.get(offsets, 2 * texel + axis, lane) as i32);
                texture.sample(sampler, &Request { offset: [x, y, 0], ..request })[3]
            }),
            None if tex.op == TexOp::QueryLod => {
                let [level, lod] = texture.query_lod(sampler, &request);
                [level, lod, 0.0, 0.0].map(f32::to_bits)
            }
            None => texture.sample(sampler, &request),
        })
    }
}
