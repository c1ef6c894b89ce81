//! The start of a fragment shader, its system values and its inputs.

use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{BuiltinSlot, IoSlots, Location, Sampling};
use tepui_core::{Error, Inst, Op, Result, View, set_bits};

use super::Selector;
use super::emit::ZERO;
use super::inputs::RINGS;
use super::memory::Access;
use super::outputs::{Channels, UNWRITTEN};
use crate::isa::Opcode::{self, *};
use crate::isa::{Chip, MemoryFlags, ParameterFields, Reg, Wait};
use crate::kernel::{PixelInput, PixelValues, UserSgpr, rings};
use crate::machine::{Bank, Immediate, Kind, Operand, Row, Source};
use crate::prepare::survey::{barycentric, pixel_values};

const MAX_INPUTS: usize = 32;
const M0: Operand = Operand::fixed(Reg::M0, 1);

/// How an input is read.
#[derive(Clone, Copy)]
enum Reading {
    /// By i and j.
    Interpolated([Source; 2]),
    /// The coefficient that holds this vertex's bits.
    Vertex(u16),
}

impl Selector<'_> {
    pub(super) fn start_fragment(&mut self) -> Result<()> {
        self.choose_inputs()?;
        let (survey, launch) = (self.survey, &mut *self.launch);
        let reads_barycentrics =
            survey.reads(SystemValue::BaryCoord) || survey.reads(SystemValue::BaryCoordNoPerspective);
        let at_sample = survey.fragment.interpolates_at_sample;
        // On gfx1030 the table has the scratch address too, which spilling may turn out to need.
        launch.user_sgprs.extend(RINGS.into_iter().filter(|_| at_sample || launch.chip == Chip::Gfx1030));
        launch.user_sgprs.extend((at_sample || reads_barycentrics).then_some(UserSgpr::FragmentState));
        launch.user_sgprs.extend(survey.reads(SystemValue::ViewIndex).then_some(UserSgpr::ViewIndex));
        let fragment = &mut launch.fragment;
        fragment.enabled = survey.fragment.pixel_values;
        let needed = if fragment.enabled.contains(PixelValues::W) {
            PixelValues::PERSPECTIVE
        } else {
            PixelValues::BARYCENTRICS
        };
        if !fragment.enabled.intersects(needed) {
            fragment.enabled |= PixelValues::PERSPECTIVE_CENTER;
        }
        (fragment.allocated, fragment.reads_provoking_vertex) = (fragment.enabled, reads_barycentrics);
        (fragment.kills, fragment.writes_memory) = (survey.fragment.discards, survey.needs.writes_memory);
        self.add_table_sgprs(32)?;

        let users = self.launch.user_sgprs.len();
        self.take_sgprs(0..users, users..users + 1 + usize::from(reads_barycentrics));
        if !self.launch.fragment.inputs.is_empty() {
            self.keep(s_mov_b32, &[M0], &[self.system_sgpr(0)]);
        }
        // If a VGPR has to move, the helpers' lanes must move with it.
        self.start_helpers();
        self.inputs.vgprs = self.take((0..self.launch.input_vgprs() as u16).map(Reg::vgpr));
        Ok(())
    }

    fn choose_inputs(&mut self) -> Result<()> {
        let (survey, inputs) = (self.survey, &mut self.launch.fragment.inputs);
        inputs.extend(survey.reads(SystemValue::PointCoord).then_some(PixelInput::PointCoord));
        inputs.extend(survey.needs.inputs.iter().map(|location| match location {
            _ if survey.fragment.per_vertex.contains(location) => PixelInput::PerVertex(location),
            _ if survey.fragment.flat.contains(location) => PixelInput::Flat(location),
            _ => PixelInput::Interpolated(location),
        }));
        match inputs.len() {
            ..=MAX_INPUTS => Ok(()),
            count => Err(Error::Limit(format!("{count} slots of inputs, of {MAX_INPUTS}"))),
        }
    }

    fn pixel_value(&self, value: PixelValues) -> Source {
        self.inputs.vgprs.dword(self.launch.fragment.allocated.vgpr_of(value)).into()
    }

    fn weights(&self, barycentric: PixelValues) -> [Source; 2] {
        let i = self.pixel_value(barycentric);
        [i, i.operand.dword(1).into()]
    }

    fn ancillary(&mut self, first: u32, count: u32) -> Source {
        self.bit_field(self.pixel_value(PixelValues::ANCILLARY), first, count, false)
    }

    /// The column, the row and the layer.
    pub(super) fn fragment_place(&mut self) -> [Source; 3] {
        let pixel = self.pixel_value(PixelValues::PIXEL);
        [
            self.bit_field(pixel, 0, 16, false),
            self.dword_op(Op::UShr, pixel, Source::constant(16)),
            self.ancillary(16, 13),
        ]
    }

    pub(super) fn fragment_value(&mut self, read: SystemValueRead) -> Option<Source> {
        let source = pixel_values(read);
        Some(match (read.value, read.component) {
            (SystemValue::FragCoord, 3..) => self.alu(v_rcp_f32, &[self.pixel_value(source)]),
            (SystemValue::FragCoord, _) => self.pixel_value(source),
            (SystemValue::SamplePosition, _) => self.alu(v_fract_f32, &[self.pixel_value(source)]),
            (SystemValue::FrontFacing, _) => self.alu(v_cmp_lt_f32, &[ZERO, self.pixel_value(source)]),
            (SystemValue::SampleId, _) => self.ancillary(8, 4),
            (SystemValue::SampleMaskIn, 1..) => self.in_vgprs(ZERO).into(),
            (SystemValue::SampleMaskIn, _) if self.launch.fragment.per_sample => {
                let sample = self.ancillary(8, 4);
                let own = self.dword_op(Op::Shl, Source::constant(1), sample);
                self.dword_op(Op::And, own, self.pixel_value(PixelValues::COVERAGE))
            }
            (SystemValue::SampleMaskIn, _) => self.pixel_value(PixelValues::COVERAGE),
            // A fragment is at most two pixels wide and high.
            (SystemValue::ShadingRate, _) => {
                let (wide, high) = (self.pixel_value(source), self.ancillary(4, 1));
                self.alu(v_and_or_b32, &[wide, Source::constant(4), high])
            }
            (SystemValue::PointCoord, channel @ ..2) => {
                self.read_input(0, 1 << channel, Reading::Interpolated(self.weights(source)))[usize::from(channel)]
            }
            (SystemValue::BaryCoord | SystemValue::BaryCoordNoPerspective, vertex @ ..3) => {
                self.weight_of_vertex(self.weights(source), vertex.into())?
            }
            _ => return None,
        })
    }

    /// The hardware may have rotated a triangle's vertices, and draws a line as triangles.
    fn weight_of_vertex(&mut self, [i, j]: [Source; 2], vertex: usize) -> Option<Source> {
        let sum = self.alu(v_add_f32, &[i, j]);
        let rest = self.alu(v_sub_f32, &[Source::float(1.0), sum]);
        let lane = self.lane_index();
        let pair = self.dword_op(Op::UShr, lane, Source::constant(1));
        let field = self.dword_op(Op::And, pair, Source::constant(30));
        let first = self.alu(v_bfe_u32, &[self.system_sgpr(1), field, Source::constant(2)]);
        let of_triangle = self.choose(first, [0, 1, 2].map(|turn| [rest, i, j][(vertex + turn) % 3]));
        let kind = self.bit_field(self.user_sgpr(UserSgpr::FragmentState)?, 22, 2, false);
        Some(self.choose(kind, [Source::float([1.0, 0.0, 0.0][vertex]), [rest, sum, ZERO][vertex], of_triangle]))
    }

    fn choose(&mut self, index: Source, choices: [Source; 3]) -> Source {
        (1..).zip(&choices[1..]).fold(choices[0], |other, (position, &choice)| {
            let is_chosen = self.alu(v_cmp_eq_u32, &[Source::constant(position), index]);
            self.alu(v_cndmask_b32, &[other, choice, is_chosen])
        })
    }

    /// The `wanted` channels of an input.
    pub(super) fn fragment_input(&mut self, inst: Inst, op: Op, slots: IoSlots, wanted: u8) -> Channels {
        if slots.location == Location::Builtin(BuiltinSlot::Layer) {
            return [self.ancillary(16, 13); 4];
        }
        let attribute =
            self.survey.needs.inputs.rank(slots.location) + u32::from(self.survey.reads(SystemValue::PointCoord));
        let (attribute, extra) = (attribute as u8, self.ir.operands(inst).get(1).copied());
        let reading = match extra.map(|extra| self.parts(extra)).as_deref() {
            None if op == Op::LoadInput => Reading::Vertex(0),
            None => Reading::Interpolated(self.weights(barycentric(slots.interpolation, slots.sampling))),
            Some(&[vertex]) if op == Op::LoadPerVertexInput => match vertex.as_constant() {
                Some(vertex) => Reading::Vertex(vertex.min(2) as u16),
                None => {
                    let all = [0, 1, 2].map(|vertex| self.read_input(attribute, wanted, Reading::Vertex(vertex)));
                    let choose = |channel: usize| match all.map(|channels| channels[channel]) {
                        [Source::NONE, ..] => Source::NONE,
                        choices => self.choose(vertex, choices),
                    };
                    return [0, 1, 2, 3].map(choose);
                }
            },
            Some(place) => {
                let offset = if let &[x, y] = place { [x, y] } else { self.sample_offset(place[0]) };
                let center = self.weights(barycentric(slots.interpolation, Sampling::Center));
                Reading::Interpolated(center.map(|weight| {
                    [Op::DdxCoarse, Op::DdyCoarse].into_iter().zip(offset).fold(weight, |moved, (axis, distance)| {
                        let slope = self.derivative(axis, weight, 32);
                        self.alu(v_fma_f32, &[slope, distance, moved])
                    })
                }))
            }
        };
        self.read_input(attribute, wanted, reading)
    }

    /// How far a sample is from the centre of its pixel.
    fn sample_offset(&mut self, sample: Source) -> [Source; 2] {
        let state = self.user_sgpr(UserSgpr::FragmentState).expect("the survey saw the sample");
        let samples = self.bit_field(state, 0, 4, false);
        let sample = self.dword_op(Op::And, sample, Source::constant(7));
        let offset = self.alu(v_add_lshl_u32, &[samples, sample, Source::constant(3)]);
        let src = [self.table_address(RINGS[0]), offset.operand, Operand::NONE];
        let Access { mut row, immediate } = Access::new(src, rings::sample_positions(0) as i32, MemoryFlags::empty());
        (row.kind, row.op, row.dst[0]) = (Kind::Pure, global_load_b64, self.registers.tuple(Bank::Vector, 2));
        self.push(row, immediate);
        [0, 1].map(|axis| self.alu(v_add_f32, &[Source::float(-0.5), row.dst[0].dword(axis).into()]))
    }

    fn read_input(&mut self, attribute: u8, wanted: u8, reading: Reading) -> Channels {
        let fields = |channel: u32| ParameterFields { attribute, channel: channel as u8, ..ParameterFields::default() };
        let mut results = UNWRITTEN;
        if self.launch.chip == Chip::Gfx1030 {
            set_bits(wanted)
                .for_each(|channel| results[channel as usize] = self.read_from_lds(fields(channel), reading));
            return results;
        }
        // A parameter load writes whole quads, and so must keep off the registers of lanes that wait.
        let is_reserved = self.may_have_waiting();
        let channels: arrayvec::ArrayVec<u32, 4> = set_bits(wanted).collect();
        for batch in channels.chunks(if is_reserved { Operand::WHOLE_WAVE.len() } else { 4 }) {
            let mut loaded = UNWRITTEN;
            for (position, &channel) in batch.iter().enumerate() {
                let (kind, dst) = if is_reserved {
                    self.registers.whole_wave = self.registers.whole_wave.max(position as u32 + 1);
                    (Kind::Kept, Operand::new(Operand::WHOLE_WAVE.start + position, 1))
                } else {
                    let dst = self.registers.tuple(Bank::Vector, 1);
                    self.registers.rows[dst.index()].is_transient = true;
                    (Kind::Pure, dst)
                };
                self.parameter_row(
                    kind,
                    lds_param_load,
                    dst,
                    &[],
                    ParameterFields { wait_vdst: 15, ..fields(channel) },
                );
                loaded[channel as usize] = dst.into();
            }
            let steps = match reading {
                Reading::Interpolated([i, j]) => [(v_interp_p10_f32, i), (v_interp_p2_f32, j)],
                Reading::Vertex(vertex) => {
                    batch.iter().for_each(|&at| {
                        results[at as usize] = self.in_quad(v_mov_b32, &[loaded[at as usize]], [vertex; 4])
                    });
                    continue;
                }
            };
            batch.iter().for_each(|&channel| results[channel as usize] = loaded[channel as usize]);
            for (opcode, weight) in steps {
                for channel in batch.iter().map(|&channel| channel as usize) {
                    results[channel] = self.alu(opcode, &[loaded[channel], weight, results[channel]]);
                    self.last().imm = Wait::NONE.exp.into();
                }
            }
        }
        results
    }

    fn read_from_lds(&mut self, fields: ParameterFields, reading: Reading) -> Source {
        let dst = self.registers.tuple(Bank::Vector, 1);
        match reading {
            Reading::Interpolated([i, j]) => {
                self.parameter_row(Kind::Pure, v_interp_p1_f32, dst, &[i.operand], fields);
                self.parameter_row(Kind::Pure, v_interp_p2_lds_f32, dst, &[j.operand, dst], fields);
            }
            Reading::Vertex(vertex) => {
                let coefficient = (vertex as u8 + ParameterFields::P0) % 3;
                self.parameter_row(Kind::Pure, v_interp_mov_f32, dst, &[], ParameterFields { coefficient, ..fields });
            }
        }
        dst.into()
    }

    fn parameter_row(&mut self, kind: Kind, opcode: Opcode, dst: Operand, rest: &[Operand], fields: ParameterFields) {
        let mut row = Row::new(kind, opcode);
        (row.dst[0], row.src[0]) = (dst, M0);
        row.src[1..][..rest.len()].copy_from_slice(rest);
        self.push(row, Immediate { imm: fields.pack(), ..Immediate::default() });
    }
}
