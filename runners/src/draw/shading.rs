//! What the rasteriser asks of whatever runs the shaders.

use tepui_core::shader::Sampling;

use super::{Attribute, Draw, MAX_COLOR_TARGETS, State};
use crate::device::Stop;
use crate::dispatch::Dispatch;

/// Runs a vertex and a fragment shader. A batch has any length, and is cut into waves by the one who shades it.
pub trait Shading {
    fn needs(&self) -> Needs;

    /// Gives a vertex for each of the batch's indices. It fetches the attributes itself.
    fn vertices(&mut self, batch: &VertexBatch, resources: &mut Dispatch) -> Result<Vec<Vertex>, Stop>;

    /// Fills in four fragments for each of the batch's quads. They come with their default value.
    fn fragments(&mut self, batch: &QuadBatch, resources: &mut Dispatch, out: &mut [Fragment]) -> Result<(), Stop>;
}

/// What the fragment shader asks of the fixed functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// It runs for each sample.
    pub per_sample: bool,
    /// Depth and stencil are tested and written before it runs.
    pub early_tests: bool,
    /// Its coverage leaves out the samples that failed those tests.
    pub post_depth_coverage: bool,
}

pub struct VertexBatch<'a> {
    pub state: &'a State,
    pub draw: &'a Draw,
    /// `VertexIndex` and `InstanceIndex`, which include the draw's bases.
    pub indices: &'a [u32],
    pub instance: u32,
}

impl VertexBatch<'_> {
    /// The channels of a vertex's attribute. Past the end of its buffer, it reads as if all its bits were clear.
    pub fn fetch(&self, &Attribute { binding, offset, format, .. }: &Attribute, index: u32, memory: &[u8]) -> [u32; 4] {
        let (buffer, binding) =
            (&self.draw.vertex_buffers[binding as usize], self.state.vertex_bindings[binding as usize]);
        let first = self.draw.instances.start;
        let element = binding.divisor.map_or(index, |by| first + (self.instance - first).checked_div(by).unwrap_or(0));
        let start = element as usize * binding.stride as usize + offset as usize;
        format.read(memory[buffer.clone()].get(start..start + format.bytes()).unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vertex {
    pub position: [f32; 4],
    pub point_size: Option<f32>,
    pub clip_distances: Vec<f32>,
    pub cull_distances: Vec<f32>,
    pub layer: u32,
    /// Reach the fragment shader untouched, so their order is the shaders' business.
    pub parameters: Vec<[u32; 4]>,
}

pub struct QuadBatch<'a> {
    pub primitives: &'a [Primitive<'a>],
    /// In the order of their primitives.
    pub quads: &'a [Quad],
    pub samples: u32,
}

/// A function `a * x + b * y + c` of a position in the framebuffer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Plane(pub [f64; 3]);

impl Plane {
    #[inline]
    pub fn at(self, [x, y]: [f64; 2]) -> f64 {
        self.0[0] * x + self.0[1] * y + self.0[2]
    }
}

/// A point, a line or a triangle. Clipping makes no new vertices: weights are always those of the first ones.
#[derive(Clone, Debug)]
pub struct Primitive<'a> {
    /// The provoking one first. A line repeats its last, and a point its only one.
    pub vertices: [&'a Vertex; 3],
    /// Counts from 0 in each instance.
    pub id: u32,
    pub front_facing: bool,
    /// The weight of each vertex, divided by the w of the position.
    pub weights: [Plane; 3],
    pub depth: Plane,
    /// `PointCoord`.
    pub point: [Plane; 2],
}

/// What is interpolated at a position. A parameter is `p0 + i * (p1 - p0) + j * (p2 - p0)`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Barycentrics {
    /// `i` and `j`.
    pub perspective: [f32; 2],
    pub linear: [f32; 2],
    /// The z and the w of `FragCoord`.
    pub depth: f32,
    pub inverse_w: f32,
}

impl Primitive<'_> {
    #[inline]
    pub fn at(&self, position: [f32; 2]) -> Barycentrics {
        let position = position.map(f64::from);
        let weights = self.weights.map(|plane| plane.at(position));
        let inverse_w = weights[0] + weights[1] + weights[2];
        Barycentrics {
            perspective: [1, 2].map(|vertex| (weights[vertex] / inverse_w) as f32),
            linear: [1, 2].map(|vertex| (weights[vertex] * f64::from(self.vertices[vertex].position[3])) as f32),
            depth: self.depth.at(position) as f32,
            inverse_w: inverse_w as f32,
        }
    }

    pub fn point_coord(&self, position: [f32; 2]) -> [f32; 2] {
        self.point.map(|plane| plane.at(position.map(f64::from)) as f32)
    }
}

/// Two rows of two pixels. Its lanes go from left to right, then down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quad {
    /// An index into the batch's primitives.
    pub primitive: usize,
    pub corner: [u32; 2],
    /// A bit for each sample that a lane shades. A lane with none is a helper.
    pub coverage: [u32; 4],
    /// The one sample that is shaded, if the shader runs for each.
    pub sample: Option<u32>,
}

impl Quad {
    #[inline]
    pub fn pixel(&self, lane: usize) -> [u32; 2] {
        [self.corner[0] + (lane as u32 & 1), self.corner[1] + (lane as u32 >> 1 & 1)]
    }

    /// Where in the framebuffer a lane interpolates. `FragCoord` is at [`Sampling::Sample`].
    #[inline]
    pub fn position(&self, lane: usize, sampling: Sampling, samples: u32) -> [f32; 2] {
        let coverage = self.coverage[lane];
        let is_partial = coverage != 0 && coverage.count_ones() != samples;
        let within = match (sampling, self.sample) {
            (Sampling::Sample, Some(sample)) => sample_position(samples, sample),
            (Sampling::Centroid, _) if is_partial => sample_position(samples, coverage.trailing_zeros()),
            _ => [0.5; 2],
        };
        let pixel = self.pixel(lane);
        [pixel[0] as f32 + within[0], pixel[1] as f32 + within[1]]
    }
}

/// Vulkan's standard location of a sample in its pixel. One that does not exist is at the centre.
pub fn sample_position(samples: u32, sample: u32) -> [f32; 2] {
    // An x and a y, in sixteenths.
    let all: &[u8] = match samples {
        2 => &[0xcc, 0x44],
        4 => &[0x62, 0xe6, 0x2a, 0xae],
        8 => &[0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1],
        16 => &[0x99, 0x75, 0x5a, 0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4, 0xef, 0x10],
        _ => &[],
    };
    let both = all.get(sample as usize).copied().unwrap_or(0x88);
    [both >> 4, both & 15].map(|sixteenths| f32::from(sixteenths) / 16.0)
}

/// What the fragment shader leaves. That of a helper is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fragment {
    pub is_killed: bool,
    /// By location: 32-bit floats or integers, as the target's format says. A channel without one keeps its value.
    pub colors: [[Option<u32>; 4]; MAX_COLOR_TARGETS],
    /// The other source of blending, for location 0.
    pub second_color: [Option<u32>; 4],
    pub depth: Option<f32>,
    pub stencil_reference: Option<u8>,
    pub sample_mask: Option<u32>,
}
