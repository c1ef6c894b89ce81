//! The interpreter as what shades a draw. A vertex's parameters are its outputs, by location.

use tepui_core::op::SystemValue;
use tepui_core::shader::{BuiltinSlot, ExecutionFlags, Location, Modes, Sampling, ShaderView, Stage, VariableFlags};
use tepui_core::{Op, View};

use super::feed::Feed;
use super::interface::Invocation;
use super::{Error, GARBAGE, Options, run_with, stages};
use crate::device::Stop;
use crate::dispatch::Dispatch;
use crate::draw::{Fragment, Needs, QuadBatch, Shading, Vertex, VertexBatch};

const MOST_PARAMETERS: u32 = 128;

/// The shaders of a draw, each at any point in its schedule.
pub struct Shaders<'a> {
    pub vertex: ShaderView<'a>,
    pub fragment: Option<ShaderView<'a>>,
    pub options: Options,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        match error {
            Error::Unsupported(_) => Stop::Skip(error.to_string()),
            _ => Stop::fail(error),
        }
    }
}

impl Shaders<'_> {
    fn run(
        &self,
        shader: &ShaderView,
        stage: Stage,
        feed: Feed,
        resources: &mut Dispatch,
        finish: impl FnMut(&Invocation),
    ) -> Result<(), Stop> {
        let name: &str = stage.into();
        if shader.info.stage != stage {
            return Err(Stop::Fail(format!("the {name} shader is of another stage")));
        }
        let outcome =
            stages::check_support(shader).and_then(|()| run_with(shader, resources, feed, self.options, finish));
        outcome.map_err(|error| Stop::from(error).at(format_args!("{name} shader")))
    }
}

impl Shading for Shaders<'_> {
    fn needs(&self) -> Needs {
        let Some(shader) = &self.fragment else { return Needs::default() };
        let has = |flag| shader.info.execution.flags.contains(flag);
        Needs {
            per_sample: runs_per_sample(shader),
            early_tests: has(ExecutionFlags::EARLY_FRAGMENT_TESTS),
            post_depth_coverage: has(ExecutionFlags::POST_DEPTH_COVERAGE),
        }
    }

    fn vertices(&mut self, batch: &VertexBatch, resources: &mut Dispatch) -> Result<Vec<Vertex>, Stop> {
        let attributes = |&index: &u32| batch.state.attributes.iter().map(move |attribute| (attribute, index));
        let fetched =
            batch.indices.iter().flat_map(attributes).map(|(it, index)| batch.fetch(it, index, &resources.memory));
        let (fetched, mut vertices): (Vec<_>, _) = (fetched.collect(), Vec::new());
        self.run(&self.vertex, Stage::Vertex, Feed::Vertices(batch, &fetched), resources, |it| {
            vertices.push(vertex(it))
        })?;
        Ok(vertices)
    }

    fn fragments(&mut self, batch: &QuadBatch, resources: &mut Dispatch, out: &mut [Fragment]) -> Result<(), Stop> {
        let (Some(shader), mut out) = (&self.fragment, out.iter_mut()) else { return Ok(()) };
        self.run(shader, Stage::Fragment, Feed::Quads(batch), resources, |invocation| {
            out.next().into_iter().for_each(|fragment| fill(fragment, invocation));
        })
    }
}

fn runs_per_sample(shader: &ShaderView) -> bool {
    let is_of_sample = |value| matches!(value, SystemValue::SampleId | SystemValue::SamplePosition);
    let declares = shader.variables.iter().any(|(_, variable)| {
        variable.mode == Modes::INPUT && variable.flags.contains(VariableFlags::SAMPLE)
            || variable.system_value.is_some_and(is_of_sample)
    });
    let reads = shader.functions.iter().any(|code| {
        code.insts().iter().any(|&inst| match code.op(inst) {
            Op::SystemValue => is_of_sample(code.attr::<tepui_core::op::SystemValueRead>(inst).value),
            Op::LoadInterpolatedInput => shader.io.0[code.attr(inst)].sampling == Sampling::Sample,
            _ => false,
        })
    });
    declares || reads
}

fn vertex(invocation: &Invocation) -> Vertex {
    let mut vertex = Vertex::default();
    for (slot, words) in &invocation.outputs {
        // A distance that is not defined neither clips nor culls.
        let distances = |all: &mut Vec<f32>, first: usize| {
            all.resize(all.len().max(first + 4), 0.0);
            all[first..][..4].copy_from_slice(&words.map(|word| f32::from_bits(word.unwrap_or(0))));
        };
        let filled = words.map(|word| word.unwrap_or(GARBAGE as u32));
        match slot.location {
            Location::User(location @ ..MOST_PARAMETERS) => {
                vertex.parameters.resize(vertex.parameters.len().max(location as usize + 1), [GARBAGE as u32; 4]);
                vertex.parameters[location as usize] = filled;
            }
            Location::Builtin(BuiltinSlot::Position) => vertex.position = filled.map(f32::from_bits),
            Location::Builtin(BuiltinSlot::PointSize) => vertex.point_size = words[0].map(f32::from_bits),
            Location::Builtin(BuiltinSlot::ClipDistance) => distances(&mut vertex.clip_distances, 0),
            Location::Builtin(BuiltinSlot::ClipDistance1) => distances(&mut vertex.clip_distances, 4),
            Location::Builtin(BuiltinSlot::CullDistance) => distances(&mut vertex.cull_distances, 0),
            Location::Builtin(BuiltinSlot::CullDistance1) => distances(&mut vertex.cull_distances, 4),
            Location::Builtin(BuiltinSlot::Layer) => vertex.layer = words[0].unwrap_or(0),
            _ => {}
        }
    }
    vertex
}

fn fill(fragment: &mut Fragment, invocation: &Invocation) {
    fragment.is_killed = invocation.is_discarded;
    for (slot, &words) in &invocation.outputs {
        match slot.location {
            Location::User(0) if slot.blend_index == 1 => fragment.second_color = words,
            Location::User(location) if let Some(color) = fragment.colors.get_mut(location as usize) => *color = words,
            Location::Builtin(BuiltinSlot::FragDepth) => fragment.depth = words[0].map(f32::from_bits),
            Location::Builtin(BuiltinSlot::FragStencil) => fragment.stencil_reference = words[0].map(|word| word as u8),
            Location::Builtin(BuiltinSlot::SampleMask) if slot.further == 0 => fragment.sample_mask = words[0],
            _ => {}
        }
    }
}
