//! Reads textures as the Vulkan specification says, for the interpreter and the emulator alike.
//!
//! Weights and levels of detail have the precision of floats, where hardware keeps about eight bits. Filtering is
//! isotropic, and seamless between the faces of a cube.

mod cube;
mod state;
#[cfg(test)]
mod tests;

pub use cube::{cube_direction, cube_face};
pub use state::*;
use tepui_core::shader::Dim;

use crate::dispatch::Grid;
use crate::texel::Numeric;

/// An image with its texels, which are at least the grid's bytes.
#[derive(Clone, Copy)]
pub struct Texture<'a> {
    pub grid: Grid,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lod {
    Level(f32),
    /// Of the position, in x and in y.
    Gradients([[f32; 3]; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    /// A component for each axis. For a cube, a direction.
    pub position: [f32; 3],
    /// It is rounded and clamped. For a cube it counts whole cubes.
    pub layer: f32,
    pub lod: Lod,
    pub bias: f32,
    pub min_lod: f32,
    pub offset: [i32; 3],
    pub comparator: Option<f32>,
    /// Asks for this channel of four texels, instead of a filtered one.
    pub gather: Option<u8>,
}

impl Default for Request {
    fn default() -> Request {
        let (position, layer, bias, offset, comparator, gather) = Default::default();
        Request { position, layer, lod: Lod::Level(0.0), bias, min_lod: f32::MIN, offset, comparator, gather }
    }
}

/// A request, with a cube's face chosen.
struct Place {
    position: [f32; 3],
    layer: u32,
}

impl Texture<'_> {
    /// One texel, where the third coordinate is the layer or the slice. Out of range, all its bits are clear.
    pub fn fetch(&self, position: [u32; 3], level: u32, sample: u32) -> [u32; 4] {
        let format = self.grid.format;
        let offset = self.grid.level(level).and_then(|(start, grid)| Some(start + grid.offset(position, sample)?));
        offset.map_or_else(|| format.decode(0), |offset| format.read(&self.bytes[offset..][..format.bytes()]))
    }

    /// The four channels, or the four texels of a gather. The result of a comparison is the first channel.
    pub fn sample(&self, sampler: &Sampler, request: &Request) -> [u32; 4] {
        let ([level, _], lod) = self.levels(sampler, request);
        let (place, first) = (self.place(request), level as u32);
        if let Some(channel) = request.gather {
            let ([x, y, _], _) = self.footprint(sampler, request, &place, first, Filter::Linear);
            let texel = |[right, down]: [i64; 2]| self.texel(sampler, request, &place, first, [x + right, y + down, 0]);
            let channel = if request.comparator.is_some() { 0 } else { usize::from(channel & 3) };
            return [[0, 1], [1, 1], [1, 0], [0, 0]].map(|corner| texel(corner)[channel]);
        }
        let filter = if lod <= 0.0 { sampler.magnify } else { sampler.minify };
        let at = |level| self.filter(sampler, request, &place, level, filter);
        self.mix(level.fract(), |next| at(first + u32::from(next)))
    }

    /// The level that sampling reads, and the level of detail before it is clamped.
    pub fn query_lod(&self, sampler: &Sampler, request: &Request) -> [f32; 2] {
        self.levels(sampler, request).0
    }

    fn axes(&self) -> usize {
        match self.grid.dim {
            Dim::One | Dim::Buffer => 1,
            Dim::Three => 3,
            _ => 2,
        }
    }

    /// What a query gives, and the level of detail once the sampler has clamped it.
    fn levels(&self, sampler: &Sampler, request: &Request) -> ([f32; 2], f32) {
        let base = match request.lod {
            _ if sampler.unnormalized => 0.0,
            Lod::Level(level) => level,
            Lod::Gradients(gradients) => {
                let squared_length = |mut gradient: [f32; 3]| {
                    if self.grid.dim == Dim::Cube {
                        gradient = cube::gradient(cube_face(request.position).0, request.position, gradient);
                    }
                    (0..self.axes()).map(|axis| (gradient[axis] * self.grid.extent[axis] as f32).powi(2)).sum::<f32>()
                };
                0.5 * libm::log2f(squared_length(gradients[0]).max(squared_length(gradients[1])))
            }
        };
        let unclamped = base + sampler.lod_bias + request.bias;
        let lod = unclamped.max(sampler.min_lod).max(request.min_lod).min(sampler.max_lod);
        let level = lod.max(0.0).min((self.grid.levels - 1) as f32);
        let is_whole = sampler.mipmap == Filter::Nearest || request.gather.is_some();
        ([if is_whole { (level + 0.5).ceil() - 1.0 } else { level }, unclamped], lod)
    }

    fn place(&self, request: &Request) -> Place {
        let layer = |count: u32| (request.layer.round_ties_even() as u32).min(count.max(1) - 1);
        if self.grid.dim != Dim::Cube {
            return Place { position: request.position, layer: layer(self.grid.extent[2]) };
        }
        let (face, [s, t]) = cube_face(request.position);
        Place { position: [s, t, 0.0], layer: 6 * layer(self.grid.extent[2] / 6) + face }
    }

    fn size(&self, axis: usize, level: u32) -> i64 {
        (self.grid.extent[axis] >> level).max(1).into()
    }

    /// The first texel that a filter reads, and the weight of the next along each axis.
    fn footprint(
        &self,
        sampler: &Sampler,
        request: &Request,
        place: &Place,
        level: u32,
        filter: Filter,
    ) -> ([i64; 3], [f32; 3]) {
        let (mut first, mut weights) = ([0; 3], [0.0; 3]);
        for axis in 0..self.axes() {
            let scale = if sampler.unnormalized { 1.0 } else { self.size(axis, level) as f32 };
            let at = place.position[axis] * scale - if filter == Filter::Linear { 0.5 } else { 0.0 };
            first[axis] = i64::from(at.floor() as i32) + i64::from(request.offset[axis]);
            weights[axis] = if filter == Filter::Linear && at.is_finite() { at - at.floor() } else { 0.0 };
            if self.grid.dim == Dim::Cube && filter == Filter::Nearest {
                first[axis] = first[axis].clamp(0, self.size(axis, level) - 1);
            }
        }
        (first, weights)
    }

    fn filter(&self, sampler: &Sampler, request: &Request, place: &Place, level: u32, filter: Filter) -> [u32; 4] {
        let ([x, y, z], weights) = self.footprint(sampler, request, place, level, filter);
        let texel = |position| self.texel(sampler, request, place, level, position);
        let row = |y, z| self.mix(weights[0], |next| texel([x + i64::from(next), y, z]));
        let slice = |z| self.mix(weights[1], |next| row(y + i64::from(next), z));
        self.mix(weights[2], |next| slice(z + i64::from(next)))
    }

    /// Integers cannot be filtered, so they take the nearer side.
    fn mix(&self, weight: f32, side: impl Fn(bool) -> [u32; 4]) -> [u32; 4] {
        if weight == 0.0 || self.grid.format.numeric.is_integer() {
            return side(weight >= 0.5);
        }
        let [near, far] = [false, true].map(|next| side(next).map(f32::from_bits));
        let mixed = |near: f32, far: f32| if near == far { near } else { near * (1.0 - weight) + far * weight };
        std::array::from_fn(|channel| mixed(near[channel], far[channel]).to_bits())
    }

    /// One texel of a footprint, wrapped and compared.
    fn texel(&self, sampler: &Sampler, request: &Request, place: &Place, level: u32, at: [i64; 3]) -> [u32; 4] {
        let format = self.grid.format;
        let compared = |mut texel: [u32; 4]| {
            if let Some(comparator) = request.comparator {
                let comparator = if format.numeric == Numeric::Unorm { comparator.clamp(0.0, 1.0) } else { comparator };
                let holds = sampler.compare.unwrap_or(CompareOp::Never).holds(comparator, f32::from_bits(texel[0]));
                texel[0] = f32::from(holds).to_bits();
            }
            texel
        };
        if self.grid.dim == Dim::Cube {
            return self.cube_texel(place.layer, level, [at[0], at[1]], compared);
        }
        let mut position = [0, 0, place.layer];
        for axis in 0..self.axes() {
            let Some(wrapped) = wrap(sampler.address[axis], at[axis], self.size(axis, level)) else {
                let (is_white, is_opaque) = (Border::OpaqueWhite, sampler.border != Border::TransparentBlack);
                let is_one = |channel: usize| match channel {
                    3 => is_opaque || format.widths.len() < 4,
                    _ => sampler.border == is_white && channel < format.widths.len(),
                };
                return compared(std::array::from_fn(|channel| if is_one(channel) { format.one() } else { 0 }));
            };
            position[axis] = wrapped;
        }
        compared(self.fetch(position, level, 0))
    }

    /// Past an edge lies another face. Past a corner lies nothing, so the three texels that meet there are averaged.
    fn cube_texel(&self, layer: u32, level: u32, at: [i64; 2], finish: impl Fn([u32; 4]) -> [u32; 4]) -> [u32; 4] {
        let size = self.size(0, level);
        let read = |at: [i64; 2]| {
            let (face, place) = cube_face(cube_direction(layer, at.map(|at| (at as f32 + 0.5) / size as f32)));
            let [x, y] = place.map(|side| ((side * size as f32) as u32).min(size as u32 - 1));
            finish(self.fetch([x, y, layer / 6 * 6 + face], level, 0))
        };
        let inside = at.map(|at| at.clamp(0, size - 1));
        if inside[0] == at[0] || inside[1] == at[1] {
            return read(at);
        }
        let neighbours = |second| read(if second { [at[0], inside[1]] } else { [inside[0], at[1]] });
        self.mix(2.0 / 3.0, |others| if others { self.mix(0.5, neighbours) } else { read(inside) })
    }
}

/// The texel that an index stands for, unless that is the border.
fn wrap(mode: AddressMode, index: i64, size: i64) -> Option<u32> {
    let mirrored = |index: i64| if index < 0 { !index } else { index };
    let wrapped = match mode {
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::MirroredRepeat => size - 1 - mirrored(index.rem_euclid(2 * size) - size),
        AddressMode::ClampToEdge => index.clamp(0, size - 1),
        AddressMode::ClampToBorder => index,
        AddressMode::MirrorClampToEdge => mirrored(index).min(size - 1),
    };
    (0..size).contains(&wrapped).then_some(wrapped as u32)
}
