//! The start and the end of a vertex shader, which passes its primitives through.

use arrayvec::ArrayVec;
use tepui_core::op::SystemValue;
use tepui_core::shader::{BuiltinSlot, Location};
use tepui_core::{Error, Op, Result};

use super::Selector;
use super::emit::{MASK_MOV, NULL, ONES, ZERO};
use super::memory::Access;
use super::outputs::{Channels, UNWRITTEN, written};
use crate::isa::Opcode::{self, *};
use crate::isa::{Chip, ExportFields, ExportTarget, GS_ALLOC_REQ, MemoryFlags, Reg};
use crate::kernel::{Parameter, ParameterPlace, UserSgpr, VertexLaunch, rings};
use crate::machine::{Bank, Label, Operand, Source};

/// The system SGPRs that are taken, and their positions among those.
const SYSTEM_SGPRS: [usize; 5] = [0, 1, 2, 3, 5];
const GROUP_COUNTS: usize = 2;
const WAVE_COUNTS: usize = 3;
const RING_PLACE: usize = 4;
const MAX_PARAMETERS: usize = 32;
const PRIMITIVE_ID: Location = Location::Builtin(BuiltinSlot::PrimitiveId);

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    /// The descriptor of gfx1100's attribute ring, and the group's offset in it.
    ring: [Operand; 2],
    /// The number in its group of the wave's first thread.
    first_thread: Source,
    end: Option<Label>,
    pub vertex_index: Source,
    pub instance_index: Source,
}

impl Vertex {
    pub const NONE: Vertex = Vertex {
        ring: [Operand::NONE; 2],
        first_thread: Source::NONE,
        end: None,
        vertex_index: Source::NONE,
        instance_index: Source::NONE,
    };
}

impl Selector<'_> {
    pub(super) fn start_vertex(&mut self) -> Result<()> {
        self.choose_parameters()?;
        let [per_vertex, per_instance] = self.choose_vertex_buffers()?;
        let (survey, launch) = (self.survey, &mut *self.launch);
        let [reads_vertex, reads_instance] = [
            per_vertex | survey.reads(SystemValue::VertexIndex),
            per_instance | survey.reads(SystemValue::InstanceIndex),
        ];
        let sgprs = [
            (UserSgpr::VertexBuffers, launch.vertex.vertex_buffers != 0),
            (UserSgpr::BaseVertex, reads_vertex || survey.reads(SystemValue::BaseVertex)),
            (UserSgpr::DrawIndex, survey.reads(SystemValue::DrawIndex)),
            (UserSgpr::BaseInstance, reads_instance || survey.reads(SystemValue::BaseInstance)),
            (UserSgpr::ViewIndex, self.pipeline.state.multiview || survey.reads(SystemValue::ViewIndex)),
        ];
        launch.user_sgprs.extend(sgprs.into_iter().filter_map(|(sgpr, is_used)| is_used.then_some(sgpr)));
        (launch.vertex.passthrough, launch.vertex.reads_instance) = (true, reads_instance);
        self.add_table_sgprs(32)?;
        let first = VertexLaunch::FIRST_USER_SGPR;
        self.take_sgprs(first..first + self.launch.user_sgprs.len(), SYSTEM_SGPRS);

        match self.launch.chip {
            Chip::Gfx1100 => self.find_ring(),
            Chip::Gfx1030 => self.request_space(),
        }
        self.export_primitives();
        let count = self.alu(s_pack_ll_b32_b16, &[ZERO, self.system_sgpr(WAVE_COUNTS)]);
        self.activate_first(count);
        let end = self.new_label(false);
        self.branch(s_cbranch_execz, end);
        self.vertex.end = Some(end);
        self.inputs.vgprs = self.take([5, 8].into_iter().take(1 + usize::from(reads_instance)).map(Reg::vgpr));
        let mut index = |base, position| match self.user_sgpr(base) {
            Some(base) => self.dword_op(Op::IAdd, base, self.inputs.vgprs.dword(position).into()),
            None => Source::NONE,
        };
        let vertex_index = index(UserSgpr::BaseVertex, 0);
        let instance_index = if reads_instance { index(UserSgpr::BaseInstance, 1) } else { Source::NONE };
        (self.vertex.vertex_index, self.vertex.instance_index) = (vertex_index, instance_index);
        Ok(())
    }

    /// A shader that is not linked gives whatever any fragment shader might read.
    fn choose_parameters(&mut self) -> Result<()> {
        use BuiltinSlot::*;
        let is_read = |location| self.pipeline.fragment_inputs.is_none_or(|inputs| inputs.contains(location));
        let is_parameter = |&location: &Location| match location {
            Location::Builtin(ClipDistance | ClipDistance1 | CullDistance | CullDistance1 | ViewportIndex)
            | Location::User(_) => is_read(location),
            Location::Builtin(_) => false,
        };
        let vertex = &mut self.launch.vertex;
        let slots = self.survey.needs.outputs.iter().filter(is_parameter).zip(0..);
        vertex
            .parameters
            .extend(slots.map(|(location, slot)| Parameter { location, place: ParameterPlace::Vertex(slot) }));
        vertex.reads_primitive_id = is_read(PRIMITIVE_ID);
        let count = vertex.parameters.len();
        if count > MAX_PARAMETERS {
            return Err(Error::Limit(format!("{count} slots of outputs, of {MAX_PARAMETERS}")));
        }
        // A fragment shader cannot read the id as well as that many slots.
        vertex.reads_primitive_id &= count < MAX_PARAMETERS;
        if vertex.reads_primitive_id {
            let slot = count.max(usize::from(self.launch.chip == Chip::Gfx1100)) as u8;
            vertex.parameters.push(Parameter { location: PRIMITIVE_ID, place: ParameterPlace::Primitive(slot) });
        }
        Ok(())
    }

    fn find_ring(&mut self) {
        if self.launch.vertex.parameters.is_empty() {
            return;
        }
        let table = self.copy(Bank::Scalar, &[0, 1].map(|half| self.system_sgpr(half)));
        let ring = self.load_at(table, NULL, rings::ATTRIBUTES, 4);
        let units = self.bit_field(self.system_sgpr(RING_PLACE), 0, 15, false);
        self.vertex.ring = [ring, self.dword_op(Op::Shl, units, Source::constant(9)).operand];
        let wave = self.bit_field(self.system_sgpr(WAVE_COUNTS), 24, 4, false);
        self.vertex.first_thread = self.dword_op(Op::Shl, wave, Source::constant(self.launch.wave_size.ilog2()));
        if self.launch.vertex.reads_primitive_id {
            self.give_ring_its_stride();
        }
    }

    fn give_ring_its_stride(&mut self) {
        let (word, stride) = (self.vertex.ring[0].dword(1), Source::constant(self.launch.vertex.ring_stride() << 16));
        self.keep(s_or_b32, &[word], &[word.into(), stride]);
    }

    /// The first wave asks for room for the whole group's exports.
    fn request_space(&mut self) {
        let (done, counts) = (self.new_label(false), self.system_sgpr(GROUP_COUNTS));
        self.keep(s_and_b32, &[NULL], &[self.system_sgpr(WAVE_COUNTS), Source::constant(15 << 24)]);
        self.branch(s_cbranch_scc1, done);
        let (vertices, primitives) = (self.bit_field(counts, 12, 9, false), self.bit_field(counts, 22, 9, false));
        let primitives = self.dword_op(Op::Shl, primitives, Source::constant(12));
        self.keep(s_or_b32, &[Operand::fixed(Reg::M0, 1)], &[vertices, primitives]);
        self.keep(s_sendmsg, &[], &[]);
        self.last().imm = GS_ALLOC_REQ;
        self.place_label(done);
    }

    /// Switches on as many lanes as bits 22:16 say.
    fn activate_first(&mut self, count: Source) {
        if self.mask_dwords == 2 {
            return self.keep(s_bfe_u64, &[self.exec()], &[ONES, count]);
        }
        let lanes = self.alu(s_bfe_u64, &[ONES, count]);
        self.keep(s_mov_b32, &[self.exec()], &[lanes.operand.dword(0).into()]);
    }

    /// The lanes of primitives are not those of vertices, so this names the hardware's VGPRs, before any is allocated.
    fn export_primitives(&mut self) {
        let vgpr = |number, dwords| Operand::fixed(Reg::vgpr(number), dwords);
        let only = |number| [vgpr(number, 1), Operand::NONE, Operand::NONE, Operand::NONE];
        let count = self.dword_op(Op::Shl, self.system_sgpr(WAVE_COUNTS), Source::constant(8));
        self.activate_first(count);
        let done = self.new_label(false);
        self.branch(s_cbranch_execz, done);
        let id_slot = match self.launch.vertex.place_of(PRIMITIVE_ID) {
            Some(ParameterPlace::Primitive(slot)) => Some(slot),
            _ => None,
        };
        if let (Some(slot), Chip::Gfx1100) = (id_slot, self.launch.chip) {
            self.count_threads(vgpr(1, 1));
            self.store_parameter(slot, vgpr(1, 1), vgpr(2, 4));
            self.keep(s_waitcnt_vscnt, &[], &[NULL.into()]);
        }
        self.export(ExportFields { done: true, ..ExportFields::to(ExportTarget::PRIMITIVE) }, only(0));
        if let (Some(slot), Chip::Gfx1030) = (id_slot, self.launch.chip) {
            self.export(ExportFields::to(ExportTarget::parameter(slot)), only(2));
        }
        self.place_label(done);
    }

    fn count_threads(&mut self, into: Operand) {
        self.keep(v_mbcnt_lo_u32_b32, &[into], &[ONES, self.vertex.first_thread]);
        if self.mask_dwords == 2 {
            self.keep(v_mbcnt_hi_u32_b32, &[into], &[ONES, into.into()]);
        }
    }

    fn store_parameter(&mut self, slot: u8, thread: Operand, data: Operand) {
        let [ring, place] = self.vertex.ring;
        let Access { mut row, immediate } =
            Access::new([ring, thread, place], 16 * i32::from(slot), MemoryFlags::IDXEN);
        (row.op, row.src[3]) = (Opcode::buffer_store_b128, data);
        self.push(row, immediate);
    }

    pub(super) fn vertex_value(&mut self, value: SystemValue) -> Option<Source> {
        match value {
            SystemValue::VertexIndex => Some(self.vertex.vertex_index),
            SystemValue::InstanceIndex => Some(self.vertex.instance_index),
            SystemValue::BaseVertex => self.user_sgpr(UserSgpr::BaseVertex),
            SystemValue::BaseInstance => self.user_sgpr(UserSgpr::BaseInstance),
            SystemValue::DrawIndex => self.user_sgpr(UserSgpr::DrawIndex),
            _ => None,
        }
    }

    pub(super) fn finish_vertex(&mut self) -> Result<()> {
        let mut positions = ArrayVec::<Channels, 4>::new();
        let mut position = self.output(Location::Builtin(BuiltinSlot::Position), 0);
        for (channel, default) in position.iter_mut().zip([0.0, 0.0, 0.0, 1.0]).filter(|(it, _)| **it == Source::NONE) {
            *channel = Source::float(default);
        }
        positions.push(position);
        positions.extend([self.misc_vector()].into_iter().chain(self.distances()?).filter(|it| written(it) != 0));
        let parameters = self.launch.vertex.parameters.iter().filter_map(|parameter| match parameter.place {
            ParameterPlace::Vertex(slot) => Some((slot, self.output(parameter.location, 0))),
            _ => None,
        });
        let parameters: ArrayVec<_, MAX_PARAMETERS> =
            parameters.filter(|(_, channels)| written(channels) != 0).collect();
        let stores = self.launch.chip == Chip::Gfx1100 && !parameters.is_empty();
        if stores {
            self.store_parameters(&parameters);
        }
        let positions: ArrayVec<_, 4> = positions.into_iter().map(|channels| self.for_export(channels)).collect();
        for (index, &sources) in (0..).zip(&positions) {
            let done = usize::from(index) + 1 == positions.len();
            // Rasterising may start at once, and its fragments must see what was stored.
            if done && (stores || self.survey.needs.writes_memory) {
                self.keep(s_waitcnt_vscnt, &[], &[NULL.into()]);
            }
            self.export(ExportFields { done, ..ExportFields::to(ExportTarget::position(index)) }, sources);
        }
        if self.launch.chip == Chip::Gfx1030 {
            let sources: ArrayVec<_, MAX_PARAMETERS> = parameters.iter().map(|&(_, it)| self.for_export(it)).collect();
            for ((slot, _), sources) in parameters.into_iter().zip(sources) {
                self.export(ExportFields::to(ExportTarget::parameter(slot)), sources);
            }
        }
        self.vertex.end.into_iter().for_each(|end| self.place_label(end));
        Ok(())
    }

    /// The ring is fastest when whole slots are written, by whole eights of lanes.
    fn store_parameters(&mut self, parameters: &[(u8, Channels)]) {
        if !self.launch.vertex.reads_primitive_id {
            self.give_ring_its_stride();
        }
        let saved = self.mask_alu(MASK_MOV, &[self.exec().into()]);
        let rounded = self.alu(s_add_i32, &[self.system_sgpr(WAVE_COUNTS), Source::constant(7)]);
        let rounded = self.dword_op(Op::And, rounded, Source::constant(!7));
        let count = self.alu(s_pack_ll_b32_b16, &[ZERO, rounded]);
        self.activate_first(count);
        let thread = self.registers.tuple(Bank::Vector, 1);
        self.count_threads(thread);
        for (slot, channels) in parameters {
            let data = self.tuple(Bank::Vector, channels);
            self.store_parameter(*slot, thread, data);
        }
        self.keep(self.for_wave(MASK_MOV), &[self.exec()], &[saved]);
    }

    fn misc_vector(&mut self) -> Channels {
        use BuiltinSlot::*;
        let [size, rate, mut layer, viewport] =
            [PointSize, PrimitiveShadingRate, Layer, ViewportIndex].map(|slot| self.builtin_output(slot));
        if self.pipeline.state.multiview {
            layer = self.user_sgpr(UserSgpr::ViewIndex);
        }
        let vertex = &mut self.launch.vertex;
        [vertex.writes_point_size, vertex.writes_shading_rate, vertex.writes_layer, vertex.writes_viewport] =
            [size, rate, layer, viewport].map(|value| value.is_some());
        let viewport = viewport.map(|viewport| self.dword_op(Op::Shl, viewport, Source::constant(16)));
        let indices = layer.into_iter().chain(viewport).reduce(|a, b| self.dword_op(Op::Or, a, b));
        [size, rate.map(|rate| self.hardware_rate(rate)), indices, None].map(|value| value.unwrap_or(Source::NONE))
    }

    /// The hardware has one bit for each axis, for two pixels.
    fn hardware_rate(&mut self, rate: Source) -> Source {
        let positions = if self.launch.chip == Chip::Gfx1100 { [(2, 4), (0, 2)] } else { [(2, 2), (0, 4)] };
        let [x, y] = positions.map(|(from, to)| {
            let field = self.bit_field(rate, from, 2, false);
            let is_coarse = self.dword_op(Op::UMin, field, Source::constant(1));
            self.dword_op(Op::Shl, is_coarse, Source::constant(to))
        });
        self.dword_op(Op::Or, x, y)
    }

    /// The cull distances follow the last clip distance.
    fn distances(&mut self) -> Result<[Channels; 2]> {
        use BuiltinSlot::*;
        let [clip, cull] = [[ClipDistance, ClipDistance1], [CullDistance, CullDistance1]]
            .map(|slots| slots.map(|slot| self.output(Location::Builtin(slot), 0)));
        let (clip_mask, cull_mask) = (written(clip.as_flattened()), written(cull.as_flattened()));
        let first_cull = 8 - clip_mask.leading_zeros();
        if cull_mask.leading_zeros() < first_cull {
            return Err(Error::Limit("more than eight clip and cull distances".into()));
        }
        let mut all = [UNWRITTEN; 2];
        let distances = clip.as_flattened()[..first_cull as usize].iter().chain(cull.as_flattened());
        all.as_flattened_mut().iter_mut().zip(distances).for_each(|(place, &distance)| *place = distance);
        let vertex = &mut self.launch.vertex;
        (vertex.clip_distances, vertex.cull_distances) = (clip_mask, written(all.as_flattened()) & !clip_mask);
        Ok(all)
    }
}
