//! Takes a draw from its vertices to its targets.

use super::assemble::Assembly;
use super::output::Output;
use super::setup::{Setup, Shape};
use super::{
    Draw, Fragment, Needs, Primitive, Quad, QuadBatch, Shading, State, Topology, VertexBatch, Viewport, sample_position,
};
use crate::device::Stop;
use crate::dispatch::Dispatch;

/// Of all instances together.
const MOST_VERTICES: usize = 1 << 23;
const QUADS_IN_BATCH: usize = 512;

/// Draws with a vertex and a fragment shader. Depth and stencil are tested after shading, unless the shader says not.
pub fn run(shading: &mut dyn Shading, state: &State, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
    draw.validate(state, resources)?;
    let refusals = [
        (state.topology == Topology::PatchList, "tessellation".to_owned()),
        (state.samples > 16, format!("drawing with {} samples", state.samples)),
        (draw.elements.len().max(1) * draw.instances.len() > MOST_VERTICES, format!("over {MOST_VERTICES} vertices")),
    ];
    if let Some((_, feature)) = refusals.into_iter().find(|(applies, _)| *applies) {
        return Err(Stop::unsupported(feature));
    }
    let Assembly { indices, primitives } = Assembly::new(state, draw, &resources.memory);
    let (viewport, needs) = (state.viewport.unwrap_or(Viewport::whole(draw.size)), shading.needs());
    for instance in draw.instances.clone() {
        let vertices = shading.vertices(&VertexBatch { state, draw, indices: &indices, instance }, resources)?;
        if vertices.len() != indices.len() {
            return Err(Stop::Fail(format!("{} of {} vertices were shaded", vertices.len(), indices.len())));
        }
        let (output, setup) = (Output { state, draw, viewport }, Setup { state, viewport });
        let (shapes, quads, survivors) = Default::default();
        let mut raster = Raster { shading, resources, output, needs, primitives: shapes, quads, survivors };
        for (id, corners) in (0..).zip(&primitives).filter(|_| !state.discards_primitives) {
            let shapes = setup.shapes(corners.map(|corner| &vertices[corner]), id);
            shapes.iter().try_for_each(|shape| raster.scan(shape))?;
        }
        raster.flush()?;
    }
    Ok(())
}

/// Gathers quads, and has them shaded a batch at a time.
struct Raster<'a> {
    shading: &'a mut dyn Shading,
    resources: &'a mut Dispatch,
    output: Output<'a>,
    needs: Needs,
    primitives: Vec<Primitive<'a>>,
    quads: Vec<Quad>,
    /// For each of the quads, the samples that early tests have left.
    survivors: Vec<[u32; 4]>,
}

impl<'a> Raster<'a> {
    fn scan(&mut self, Shape { primitive, edges, bounds }: &Shape<'a>) -> Result<(), Stop> {
        let (size, samples) = (self.output.draw.size, self.output.state.samples);
        let span =
            |axis: usize| (bounds[0][axis] as u32 & !1..(bounds[1][axis].ceil() as u32).min(size[axis])).step_by(2);
        let places: Vec<_> = (0..samples).map(|sample| sample_position(samples, sample).map(f64::from)).collect();
        let mut is_listed = false;
        for corner in span(1).flat_map(|y| span(0).map(move |x| [x, y])) {
            let mut quad = Quad { corner, ..Quad::default() };
            quad.coverage = std::array::from_fn(|lane| {
                let [x, y] = quad.pixel(lane);
                let is_inside =
                    |at: &[f64; 2]| edges.iter().all(|it| it.admits([f64::from(x) + at[0], f64::from(y) + at[1]]));
                let covered = places.iter().rfold(0, |mask, place| mask << 1 | u32::from(is_inside(place)));
                if x < size[0] && y < size[1] { covered } else { 0 }
            });
            let mut left = quad.coverage;
            if self.needs.early_tests {
                let (memory, plain) = (&mut self.resources.memory, Fragment::default());
                left = [0, 1, 2, 3].map(|at| self.output.test(memory, primitive, quad.pixel(at), left[at], &plain));
                let seen = |at: usize| {
                    if left[at] == 0 || self.needs.post_depth_coverage { left[at] } else { quad.coverage[at] }
                };
                quad.coverage = [0, 1, 2, 3].map(seen);
            }
            for sample in 0..if self.needs.per_sample { samples } else { 1 } {
                let sample = self.needs.per_sample.then_some(sample);
                let coverage = sample.map_or(quad.coverage, |sample| left.map(|mask| mask & 1 << sample));
                if coverage == [0; 4] {
                    continue;
                }
                if !std::mem::replace(&mut is_listed, true) {
                    self.primitives.push(primitive.clone());
                }
                self.quads.push(Quad { primitive: self.primitives.len() - 1, corner, coverage, sample });
                self.survivors.push(left);
            }
            if self.quads.len() >= QUADS_IN_BATCH {
                self.flush()?;
                is_listed = false;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Stop> {
        let batch = QuadBatch { primitives: &self.primitives, quads: &self.quads, samples: self.output.state.samples };
        let mut shaded = vec![Fragment::default(); 4 * self.quads.len()];
        if !shaded.is_empty() {
            self.shading.fragments(&batch, self.resources, &mut shaded)?;
        }
        for (index, fragment) in shaded.iter().enumerate().filter(|(_, fragment)| !fragment.is_killed) {
            let (quad, lane, memory) = (&self.quads[index / 4], index % 4, &mut self.resources.memory);
            let mut mask = quad.coverage[lane] & self.survivors[index / 4][lane] & fragment.sample_mask.unwrap_or(!0);
            if !self.needs.early_tests {
                mask = self.output.test(memory, &self.primitives[quad.primitive], quad.pixel(lane), mask, fragment);
            }
            self.output.write(memory, quad.pixel(lane), mask, fragment);
        }
        self.primitives.clear();
        self.quads.clear();
        self.survivors.clear();
        Ok(())
    }
}
