//! Launches a vertex shader as NGG groups, and collects what it leaves.
//!
//! A batch has no primitives, so each group gets a strip of made-up ones. They must come out as they went in.

use tepui_core::shader::{BuiltinSlot, Location, Stage};
use tepui_rdna::isa::{Chip, ExportTarget};
use tepui_rdna::kernel::{Kernel, Launch, ParameterPlace, UserSgpr};

use super::descriptors::vertex_buffer;
use super::launch::Setup;
use super::memory::{Memory, read_bytes, scratch_offset};
use super::program::{self, Instruction};
use super::wave::{GARBAGE, Wave, garbage_bytes, lanes_of};
use super::workgroup::Workgroup;
use super::{Error, Options, Statistics};
use crate::dispatch::Dispatch;
use crate::draw::{Topology, Vertex, VertexBatch};

/// More than a wave, and not a whole number of them.
const GROUP_VERTICES: usize = 100;
/// Where the groups' parameters start in the ring, in units of 512 bytes, and the bits above that, which are undefined.
const RING_OFFSET: u32 = 3;
const RING_OFFSET_GARBAGE: u32 = 0x5a5a << 15;
const FIRST_PRIMITIVE_ID: u32 = 1000;

pub struct VertexShader<'a> {
    kernel: &'a Kernel,
    program: Vec<Instruction>,
    options: Options,
    pub statistics: Statistics,
}

/// How many vertices a primitive has.
pub fn corners(topology: Topology) -> u32 {
    match topology {
        Topology::PointList => 1,
        Topology::LineList | Topology::LineStrip => 2,
        Topology::LineListWithAdjacency | Topology::LineStripWithAdjacency => 2,
        _ => 3,
    }
}

impl<'a> VertexShader<'a> {
    pub fn new(kernel: &'a Kernel, options: Options) -> Result<VertexShader<'a>, Error> {
        Ok(VertexShader { kernel, program: program::decode(kernel)?, options, statistics: Statistics::default() })
    }

    /// A vertex's parameters are by slot.
    pub fn shade(&mut self, batch: &VertexBatch, resources: &mut Dispatch) -> Result<Vec<Vertex>, Error> {
        let launch = &self.kernel.launch;
        let setup = Setup::new(launch, Stage::Vertex, resources, |content, setup| match content {
            UserSgpr::VertexBuffers => Some(setup.place(&buffer_table(launch, batch)) as u32),
            UserSgpr::BaseVertex => Some(batch.draw.base_vertex()),
            UserSgpr::BaseInstance => Some(batch.draw.instances.start),
            UserSgpr::VertexState => Some(corners(batch.state.topology)),
            _ => None,
        })?;
        let mut memory = Memory::new(&mut resources.memory, &setup.constants, &self.kernel.words);
        let mut workgroup = Workgroup::new(&self.program, &setup, self.options);
        let mut vertices = Vec::new();
        for (id, indices) in (0..).zip(batch.indices.chunks(GROUP_VERTICES)) {
            let group = Group { launch, batch, indices };
            let threads = indices.len().next_multiple_of(32);
            memory.ring = garbage_bytes(512 * RING_OFFSET as usize + threads * launch.vertex.ring_stride() as usize);
            workgroup.run([id, 0, 0], group.waves(), &mut memory, |wave| group.start(wave))?;
            let outputs = Outputs { group, waves: &workgroup.waves, ring: &memory.ring };
            let fail = |reason: &str| Error::Outputs(reason.to_owned());
            outputs.check().map_err(fail)?;
            for thread in 0..indices.len() {
                vertices.push(outputs.vertex(thread).ok_or_else(|| fail("a vertex lacks an export of its launch"))?);
            }
        }
        self.statistics += workgroup.statistics;
        Ok(vertices)
    }
}

fn buffer_table(launch: &Launch, VertexBatch { state, draw, .. }: &VertexBatch) -> Vec<u8> {
    let descriptor = |bit: usize| {
        let (binding, end) = if launch.vertex.descriptor_per_attribute {
            let attribute = state.attributes.iter().find(|it| it.location as usize == bit)?;
            (attribute.binding as usize, Some(attribute.offset + attribute.format.bytes() as u32))
        } else {
            (bit, None)
        };
        let (range, stride) = (draw.vertex_buffers.get(binding)?, state.vertex_bindings.get(binding)?.stride);
        let size = range.len() as u32;
        let records = match end {
            _ if stride == 0 => size,
            Some(end) => size.checked_sub(end).map_or(0, |rest| rest / stride + 1),
            None => size.div_ceil(stride),
        };
        Some(vertex_buffer(launch.chip, range.start, stride, records))
    };
    let descriptors = lanes_of(launch.vertex.vertex_buffers.into()).map(|bit| descriptor(bit).unwrap_or_default());
    descriptors.flatten().flat_map(u32::to_le_bytes).collect()
}

#[derive(Clone, Copy)]
struct Group<'a> {
    launch: &'a Launch,
    batch: &'a VertexBatch<'a>,
    indices: &'a [u32],
}

impl Group<'_> {
    /// Of vertices, and of primitives.
    fn counts(self) -> [u32; 2] {
        let vertices = self.indices.len() as u32;
        [vertices, vertices.saturating_sub(2).max(1)]
    }

    fn waves(self) -> u32 {
        self.counts()[0].div_ceil(self.launch.wave_size)
    }

    /// The threads that have a primitive's vertices.
    fn primitive(self, thread: u32) -> [u32; 3] {
        let corners = corners(self.batch.state.topology);
        [0, 1, 2].map(|corner| if corner < corners { (thread + corner) % self.counts()[0] } else { 0 })
    }

    fn start(self, wave: &mut Wave) {
        let (stage, index, lanes) = (&self.launch.vertex, wave.index as u32, self.launch.wave_size);
        let [all_vertices, all_primitives] = self.counts();
        let [vertices, primitives] = self.counts().map(|count| count.saturating_sub(index * lanes).min(lanes));
        wave.sgprs[2] = all_vertices << 12 | all_primitives << 22;
        wave.sgprs[3] = vertices | primitives << 8 | index << 24 | self.waves() << 28;
        wave.sgprs[5] = match wave.chip {
            Chip::Gfx1100 => RING_OFFSET | RING_OFFSET_GARBAGE,
            Chip::Gfx1030 => scratch_offset(wave.index),
        };
        let instance = self.batch.instance.wrapping_sub(self.batch.draw.instances.start);
        for (lane, thread) in (index * lanes..).take(vertices as usize).enumerate() {
            let [a, b, c] = self.primitive(thread);
            let has_primitive = lane < primitives as usize;
            let values = [
                (0, has_primitive, if stage.passthrough { a | b << 10 | c << 20 } else { a | b << 16 }),
                (1, has_primitive && !stage.passthrough, c),
                (2, has_primitive && stage.reads_primitive_id, FIRST_PRIMITIVE_ID + thread),
                (5, true, self.indices[thread as usize].wrapping_sub(self.batch.draw.base_vertex())),
                (8, stage.reads_instance, instance),
            ];
            values.into_iter().filter(|it| it.1).for_each(|(vgpr, _, value)| wave.vgprs[vgpr][lane] = value);
        }
    }
}

struct Outputs<'a> {
    group: Group<'a>,
    waves: &'a [Wave],
    ring: &'a [u8],
}

impl Outputs<'_> {
    fn exported(&self, target: ExportTarget, thread: usize) -> Option<[u32; 4]> {
        let lanes = self.group.launch.wave_size as usize;
        let export =
            self.waves[thread / lanes].exports.to(target).filter(|it| it.lanes >> (thread % lanes) & 1 != 0)?;
        Some(export.lane(thread % lanes).map(|channel| channel.unwrap_or(GARBAGE)))
    }

    fn parameter(&self, slot: u8, thread: usize) -> [u32; 4] {
        if self.group.launch.chip == Chip::Gfx1030 {
            return self.exported(ExportTarget::parameter(slot), thread).unwrap_or([GARBAGE; 4]);
        }
        let rows = thread / 32 * self.group.launch.vertex.ring_stride() as usize / 16;
        let start = 512 * (RING_OFFSET as usize + rows + usize::from(slot)) + 16 * (thread % 32);
        let dword = |channel: usize| self.ring.get(start + 4 * channel..)?.get(..4).map(read_bytes);
        std::array::from_fn(|channel| dword(channel).map_or(GARBAGE, |bits| bits as u32))
    }

    fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
        let (launch, [vertices, primitives]) = (self.group.launch, self.group.counts());
        let allocates = launch.chip == Chip::Gfx1030 || !launch.vertex.passthrough;
        let allocation = allocates.then_some(vertices | primitives << 12);
        require(self.waves[0].exports.allocation == allocation, "GS_ALLOC_REQ is missing, wrong or not wanted")?;
        let last_position = ExportTarget::position(launch.vertex.position_exports() as u8 - 1);
        for (wave, first) in self.waves.iter().zip((0..).step_by(launch.wave_size as usize)) {
            for (target, count) in [(last_position, vertices), (ExportTarget::PRIMITIVE, primitives)] {
                let lanes = count.saturating_sub(first).min(launch.wave_size);
                let done = wave.exports.to(target).filter(|export| export.fields.done).map_or(0, |it| it.lanes);
                let is_exact = done.trailing_ones() == lanes && done.count_ones() == lanes;
                require(is_exact, "the last position or the primitive is not exported with `done` by just its lanes")?;
            }
        }
        for thread in 0..primitives {
            let [a, b, c] = self.group.primitive(thread);
            let exported = self.exported(ExportTarget::PRIMITIVE, thread as usize).map(|[packed, ..]| packed);
            let meaningful = 1 << 31 | 0x1ff7_fdff >> (10 * (3 - corners(self.group.batch.state.topology)));
            require(exported.map(|it| it & meaningful) == Some(a | b << 10 | c << 20), "a primitive has changed")?;
            if let Some(ParameterPlace::Primitive(slot)) =
                launch.vertex.place_of(Location::Builtin(BuiltinSlot::PrimitiveId))
            {
                let [id, ..] = self.parameter(slot, thread as usize);
                require(id == FIRST_PRIMITIVE_ID + thread, "a primitive's id is not passed on")?;
            }
        }
        Ok(())
    }

    fn vertex(&self, thread: usize) -> Option<Vertex> {
        let stage = &self.group.launch.vertex;
        let mut positions = (0..).map(|index| self.exported(ExportTarget::position(index), thread));
        let mut next = |is_there: bool| if is_there { positions.next()? } else { Some([0; 4]) };
        let (position, [size, _, layer, _]) = (next(true)?, next(stage.has_misc_vector())?);
        let [low, high] = stage.distance_vectors();
        let all = [next(low)?, next(high)?];
        let distances = |mask: u8| lanes_of(mask.into()).map(|at| f32::from_bits(all.as_flattened()[at])).collect();
        Some(Vertex {
            position: position.map(f32::from_bits),
            point_size: stage.writes_point_size.then_some(f32::from_bits(size)),
            clip_distances: distances(stage.clip_distances),
            cull_distances: distances(stage.cull_distances & !stage.clip_distances),
            layer: if stage.writes_layer { layer & 0x7ff } else { 0 },
            parameters: (0..stage.slots()[0]).map(|slot| self.parameter(slot as u8, thread)).collect(),
        })
    }
}
