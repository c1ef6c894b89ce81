//! Seeded inputs for one stage or for a pair, and the outputs in a form that can be compared.

use std::collections::BTreeMap;

use tepui::ir::shader::{Location, ShaderView};
use tepui::rdna::kernel::{Parameter, ParameterPlace, VertexLaunch};
use tepui::{Kernel, Stage};
use tepui_runners::device::Stop;
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::*;
use tepui_runners::texel::Numeric;
use tepui_runners::{emulator, interp};

use super::module::{Module, SIZE, Values};

/// Both take more than one wave.
const VERTICES: u32 = 70;
const QUADS: usize = 20;
const PRIMITIVES: usize = 3;
/// The w of each corner.
const DEPTHS: [f32; 3] = [1.0, 1.25, 0.75];

/// A word that a shader gave: what it is, its invocation or its place in memory, its index and its channel.
pub type Key = (&'static str, usize, usize, usize);

#[derive(Clone, Default)]
pub struct Outputs(pub BTreeMap<Key, u32>);

impl Outputs {
    fn add(&mut self, name: &'static str, at: usize, index: usize, words: impl IntoIterator<Item = Option<u32>>) {
        let present = words.into_iter().enumerate().filter_map(|(channel, word)| Some((channel, word?)));
        self.0.extend(present.map(|(channel, word)| ((name, at, index, channel), word)));
    }

    fn add_floats(&mut self, name: &'static str, at: usize, floats: impl IntoIterator<Item = f32>) {
        self.add(name, at, 0, floats.into_iter().map(|float| Some(float.to_bits())));
    }
}

/// Each has a shader for each of the scene's stages.
#[derive(Clone, Copy)]
pub enum Runner<'a> {
    Interpreter(&'a [ShaderView<'a>], interp::Options),
    Emulator(&'a [Kernel], emulator::Options),
}

pub struct Scene {
    stages: Vec<Stage>,
    resources: Dispatch,
    state: State,
    draw: Draw,
    /// For a fragment shader alone: three for each primitive, with their parameters by location.
    corners: Vec<Vertex>,
    quads: Vec<Quad>,
    draws_sprites: bool,
}

impl Scene {
    pub fn new(modules: &[&Module], stages: Vec<Stage>, mut values: Values) -> Scene {
        let (mut resources, inputs) = (Dispatch::default(), modules[0].inputs());
        modules.iter().for_each(|module| module.add_resources(&mut resources, &mut values));
        let attribute =
            |((&location, &format), index): (_, u32)| Attribute { location, binding: 0, offset: 16 * index, format };
        let state = State {
            attributes: inputs.iter().zip(0..).map(attribute).collect(),
            vertex_bindings: vec![VertexBinding { stride: 16 * inputs.len() as u32, divisor: None }],
            ..State::default()
        };
        let slots = inputs.values().cycle().take(3 * inputs.len());
        let words = slots.flat_map(|format| [(); 4].map(|()| values.next(format.numeric).to_le_bytes()));
        let vertex_buffers = vec![resources.append(words.collect::<Vec<_>>().as_flattened())];
        let draw = Draw { vertex_buffers, elements: 0..3, instances: 1..values.bound, ..Draw::default() };

        let numeric = |location| inputs.get(&location).map_or(Numeric::Float, |format| format.numeric);
        let mut corners: Vec<Vertex> = Vec::new();
        for _ in 0..3 * PRIMITIVES {
            let parameter = |location| match corners.first() {
                Some(first) if numeric(location).is_integer() && !modules[0].allows_divergent_indices() => {
                    first.parameters[location as usize]
                }
                _ => [(); 4].map(|()| values.next(numeric(location))),
            };
            corners.push(Vertex { parameters: (0..32).map(parameter).collect(), ..Vertex::default() });
        }
        let quad = |index| {
            let covered = if values.rng.bool() { 15 } else { values.rng.u32(1..16) };
            // No two quads share a pixel, so the order of their stores does not matter.
            let corner = [2 * index as u32 + 8, 2 * values.rng.u32(..SIZE / 4)];
            let coverage = [0, 1, 2, 3].map(|lane| covered >> lane & 1);
            Quad { primitive: index * PRIMITIVES / QUADS, corner, coverage, sample: None }
        };
        let draws_sprites = modules.iter().any(|module| module.draws_sprites());
        Scene { stages, draws_sprites, resources, state, draw, corners, quads: (0..QUADS).map(quad).collect() }
    }

    /// Makes sampling independent of derivatives.
    pub fn keep_to_first_level(&mut self) {
        self.resources.samplers.iter_mut().for_each(|(_, sampler)| sampler.max_lod = 0.0);
    }

    pub fn run(&self, runner: Runner) -> Result<Outputs, Stop> {
        let (mut resources, mut outputs, mut corners) =
            (self.resources.clone(), Outputs::default(), self.corners.clone());
        if self.stages.contains(&Stage::Vertex) {
            let vertices = self.vertices(runner, &mut resources)?;
            vertices.iter().enumerate().for_each(|(at, vertex)| self.note_vertex(runner, at, vertex, &mut outputs));
            corners = vertices[..3 * PRIMITIVES].to_vec();
        }
        if self.stages.contains(&Stage::Fragment) {
            let fragments = self.fragments(runner, corners, &mut resources)?;
            for (at, fragment) in
                fragments.iter().enumerate().filter(|(at, _)| self.quads[at / 4].coverage[at % 4] != 0)
            {
                outputs.add("killed", at, 0, [Some(fragment.is_killed.into())]);
                if !fragment.is_killed {
                    fragment
                        .colors
                        .into_iter()
                        .enumerate()
                        .for_each(|(index, it)| outputs.add("colour", at, index, it));
                    outputs.add_floats("depth", at, fragment.depth);
                    outputs.add("sample mask", at, 0, [fragment.sample_mask]);
                }
            }
        }
        let words = resources.memory.as_chunks().0.iter().zip(self.resources.memory.as_chunks::<4>().0).enumerate();
        let changed = words.filter(|(_, (new, old))| new != old);
        changed.for_each(|(word, (&new, _))| outputs.add("memory", 4 * word, 0, [Some(u32::from_le_bytes(new))]));
        Ok(outputs)
    }

    fn note_vertex(&self, runner: Runner, at: usize, vertex: &Vertex, outputs: &mut Outputs) {
        // This is what the interpreter gives for a position that is not written.
        if vertex.position != [0.0; 4] {
            outputs.add_floats("position", at, vertex.position);
        }
        outputs.add_floats("point size", at, vertex.point_size);
        // RADV drops a distance that can never clip.
        let depth = |plane: usize| vertex.clip_distances.get(plane).map_or(0.0, |distance| distance.min(0.0));
        outputs.add_floats("clip distance", at, (0..8).map(depth));
        outputs.add("layer", at, 0, [Some(vertex.layer)]);
        for location in (0..32).filter(|_| self.stages.len() == 1) {
            let place = match runner {
                Runner::Interpreter(..) => Some(ParameterPlace::Vertex(location)),
                Runner::Emulator(kernels, _) => kernels[0].launch.vertex.place_of(Location::User(location.into())),
            };
            let words = match place {
                Some(ParameterPlace::Vertex(slot)) => vertex.parameters.get(usize::from(slot)).copied(),
                Some(ParameterPlace::Constant(ones)) => {
                    Some([2, 2, 2, 1].map(|bit| f32::from(ones & bit != 0).to_bits()))
                }
                _ => None,
            };
            outputs.add("parameter", at, location.into(), words.into_iter().flatten().map(Some));
        }
    }

    fn vertices(&self, runner: Runner, resources: &mut Dispatch) -> Result<Vec<Vertex>, Stop> {
        // Many shaders index a table of three corners.
        let (indices, instance): (Vec<u32>, _) =
            ((0..VERTICES).map(|it| it % 3).collect(), self.draw.instances.end - 1);
        let batch = VertexBatch { state: &self.state, draw: &self.draw, indices: &indices, instance };
        match runner {
            Runner::Interpreter(shaders, options) => interpreter(shaders, options).vertices(&batch, resources),
            Runner::Emulator(kernels, options) => {
                emulator::Shaders::new(&kernels[0], None, options).map_err(Stop::fail)?.vertices(&batch, resources)
            }
        }
    }

    /// The triangles cover the same place, wherever the vertex shader put them.
    fn fragments(
        &self,
        runner: Runner,
        mut corners: Vec<Vertex>,
        resources: &mut Dispatch,
    ) -> Result<Vec<Fragment>, Stop> {
        corners.iter_mut().zip(DEPTHS.iter().cycle()).for_each(|(vertex, &w)| vertex.position[3] = w);
        let step = 1.0 / f64::from(SIZE);
        let planes = [[-step, -step, 1.0], [step, 0.0, 0.0], [0.0, step, 0.0]];
        let primitives = corners.as_chunks::<3>().0.iter().zip(0..).map(|(vertices, id)| Primitive {
            vertices: if self.draws_sprites { [&vertices[0]; 3] } else { vertices.each_ref() },
            id,
            front_facing: id != 1,
            weights: [0, 1, 2].map(|at| Plane(planes[at].map(|it| it / f64::from(DEPTHS[at])))),
            depth: Plane([step / 2.0, step / 4.0, 0.125]),
            point: [Plane(planes[1]), Plane(planes[2])],
        });
        let (primitives, mut fragments): (Vec<_>, _) = (primitives.collect(), vec![Fragment::default(); 4 * QUADS]);
        let batch = QuadBatch { primitives: &primitives, quads: &self.quads, samples: 1 };
        match runner {
            Runner::Interpreter(shaders, options) => {
                interpreter(shaders, options).fragments(&batch, resources, &mut fragments)?
            }
            Runner::Emulator(kernels, options) => {
                let parameter =
                    |slot: u8| Parameter { location: Location::User(slot.into()), place: ParameterPlace::Vertex(slot) };
                let by_location = VertexLaunch { parameters: (0..32).map(parameter).collect(), ..Default::default() };
                let (kernel, before) = kernels.split_last().unwrap();
                let vertex = before.first().map_or(&by_location, |kernel| &kernel.launch.vertex);
                let mut shader = emulator::FragmentShader::new(kernel, vertex, options).map_err(Stop::fail)?;
                shader.corners = if self.draws_sprites { 1 } else { 3 };
                shader.shade(&batch, resources, &mut fragments).map_err(Stop::fail)?;
            }
        }
        Ok(fragments)
    }
}

fn interpreter<'a>(shaders: &[ShaderView<'a>], options: interp::Options) -> interp::Shaders<'a> {
    interp::Shaders { vertex: shaders[0].clone(), fragment: shaders.last().cloned(), options }
}
