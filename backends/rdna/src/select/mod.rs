//! Instruction selection: one forward walk from the IR to machine code over virtual registers.
//!
//! A pattern reads through the instructions that it absorbs. Those have been selected already, and liveness drops
//! them if nothing else reads them. Values narrower than a dword lie in its low bits, under garbage.

mod attributes;
mod boolean;
mod control;
mod emit;
mod float;
mod fragment;
mod fusion;
mod helpers;
mod image;
mod inputs;
mod integer;
mod matrix;
mod memory;
mod outputs;
mod subgroup;
mod tables;
mod targets;
mod texture;
mod values;
mod vertex;

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, Tables, entry_point};
use tepui_core::divergence::Divergence;
use tepui_core::shader::{ConstantData, Functions, Info, IoTable, MemorySizes, Stage};
use tepui_core::{Class, Def, Error, Inst, Op, Progress, Result, Shape, View, invalid, limits, unsupported};

use crate::isa::Opcode;
use crate::kernel::{Binding, Launch};
use crate::machine::{Code, Flow, Immediates, Operand, Registers, Source};
use crate::prepare::survey::{Survey, is_visible_write};
use crate::{Output, Pipeline};

const MAX_LDS_BYTES: u32 = 64 << 10;

#[derive(Default)]
pub struct Scratch {
    values: Vec<Source>,
    frames: Vec<control::Frame>,
    masks: Vec<Source>,
    lists: Vec<Source>,
    outputs: Vec<outputs::Output>,
}

type Machine<'a> = (&'a mut Code, &'a mut Immediates, &'a mut Registers, &'a mut Flow);

/// Turns the entry point into machine instructions, with lane masks for divergent control flow.
pub fn rdna_select(
    shader: Single<(&Info, &MemorySizes, &ConstantData, &IoTable, &Functions)>,
    bodies: Query<BodyRef>,
    analyses: Single<(&Survey, &Divergence)>,
    machine: Single<Machine>,
    pipeline: Res<Pipeline>,
    mut output: ResMut<Output>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let ((info, sizes, constant_data, io_table, functions), (survey, divergence)) = (*shader, *analyses);
    let launch = &mut output.kernel.launch;
    if launch.wave_size == 0 || launch.wave_size != info.subgroup_size {
        return Err(invalid!("the schedule must run `rdna_configure` before `rdna_select`"));
    }
    if sizes.shared > MAX_LDS_BYTES {
        return Err(Error::Limit(format!("{} bytes of workgroup memory, of {MAX_LDS_BYTES}", sizes.shared)));
    }
    launch.lds_bytes = sizes.shared;
    let (code, immediates, registers, flow) = machine.into_inner();
    let (code, immediates) = (code.into_inner(), immediates.into_inner());
    let (registers, flow) = (registers.into_inner(), flow.into_inner());
    code.rows.clear();
    code.order.clear();
    code.lines.clear();
    (code.is_liveness_current, code.is_reordered, code.vgpr_goal) = (false, false, 0);
    immediates.0.clear();
    registers.clear();
    flow.targets.clear();
    flow.jumps.clear();
    flow.sources.clear();

    let body = entry_point(functions, &bodies);
    let Scratch { values, frames, masks, lists, outputs } = &mut *scratch;
    // Each row is written before it is read, so leftovers do no harm.
    values.resize(body.rows().max(values.len()), Source::NONE);
    frames.clear();
    lists.clear();
    outputs.clear();
    let mut selector = Selector {
        ir: body.tables(),
        io_table,
        pipeline: &pipeline,
        survey,
        divergence,
        stage: info.stage,
        invocations: if info.stage == Stage::Compute { launch.invocations() } else { launch.wave_size },
        robust: info.robust,
        constant_bytes: constant_data.0.len() as u32,
        mask_dwords: launch.wave_size / 32,
        launch,
        code,
        immediates,
        registers,
        flow,
        values,
        lists,
        outputs,
        control: control::State::new(frames, masks, &body, info.stage != Stage::Compute),
        inputs: inputs::Inputs::NONE,
        tables: tables::Tables::default(),
        vertex: vertex::Vertex::NONE,
        live: Operand::NONE,
        mismatch: None,
        conversions: values::Conversions::default(),
        scc: Def::NONE,
    };
    selector.start(sizes.push_constants)?;
    selector.run()?;
    Ok(true)
}

struct Selector<'a> {
    ir: Tables<'a>,
    io_table: &'a IoTable,
    pipeline: &'a Pipeline,
    survey: &'a Survey,
    divergence: &'a Divergence,
    stage: Stage,
    /// How many a workgroup has. In other stages, a wave may be full.
    invocations: u32,
    robust: bool,
    constant_bytes: u32,
    mask_dwords: u32,
    launch: &'a mut Launch,
    code: &'a mut Code,
    immediates: &'a mut Immediates,
    registers: &'a mut Registers,
    flow: &'a mut Flow,
    /// The first dword of each value. Any others follow it.
    values: &'a mut [Source],
    /// The components of the values that are an [`Operand::LIST`].
    lists: &'a mut Vec<Source>,
    outputs: &'a mut Vec<outputs::Output>,
    control: control::State<'a>,
    inputs: inputs::Inputs,
    tables: tables::Tables,
    vertex: vertex::Vertex,
    /// While helper lanes are on and must be told apart, the lanes that are not helpers.
    live: Operand,
    /// A binding that is used as another kind of descriptor than the layout gives it.
    mismatch: Option<Binding>,
    conversions: values::Conversions,
    /// The boolean that `scc` holds.
    scc: Def,
}

impl Selector<'_> {
    fn run(&mut self) -> Result<()> {
        let quads_end = self.survey.fragment.quads_end;
        self.select_range(0..quads_end)?;
        self.stop_helpers();
        self.select_range(quads_end..self.ir.insts().len())?;
        match self.stage {
            Stage::Vertex => self.finish_vertex()?,
            Stage::Fragment => self.finish_fragment()?,
            _ => {}
        }
        self.keep(Opcode::s_endpgm, &[], &[]);
        self.mismatch.map_or(Ok(()), |Binding { set, binding, kind, .. }| {
            Err(invalid!("binding {binding} of set {set} is laid out as {kind:?}, and is used as another kind"))
        })
    }

    fn select_range(&mut self, positions: std::ops::Range<usize>) -> Result<()> {
        if self.ir.order.lines.is_empty() {
            return self.select_each(positions);
        }
        for position in positions {
            self.code.lines.push((self.code.rows.len() as u32, self.ir.line(self.ir.insts()[position])));
            self.select_each(position..position + 1)?;
        }
        self.code.lines.push((self.code.rows.len() as u32, Default::default()));
        Ok(())
    }

    #[inline(never)]
    fn select_each(&mut self, positions: std::ops::Range<usize>) -> Result<()> {
        let ir = self.ir;
        for (position, &inst) in positions.clone().zip(&ir.insts()[positions]) {
            let (op, shape) = (ir.op(inst), ir.shape(inst));
            let class = op.class();
            if shape.components > 1 && class.intersects(Class::ALU | Class::CONTROL | Class::SUBGROUP) {
                self.values[inst.index()] = self.packed(inst, op).ok_or_else(|| self.refuse(inst))?;
                continue;
            }
            self.values[inst.index()] = if class.contains(Class::ALU) {
                match shape.bits {
                    1 => self.boolean(inst, op)?,
                    _ if class.contains(Class::FLOAT) => self.float(inst, op)?,
                    _ => self.integer(inst, op)?,
                }
            } else if class.contains(Class::CONTROL) {
                self.control(inst, op);
                continue;
            } else if self.live != Operand::NONE && is_visible_write(op) {
                self.without_helpers(|this| this.intrinsic(inst, op, position)).map_err(|it| ir.blame(inst, it))?
            } else {
                self.intrinsic(inst, op, position).map_err(|it| ir.blame(inst, it))?
            };
            if self.code.rows.len() > limits::INSTRUCTIONS {
                return Err(Error::Limit(format!("a kernel has more than {} instructions", limits::INSTRUCTIONS)));
            }
        }
        Ok(())
    }

    fn intrinsic(&mut self, inst: Inst, op: Op, position: usize) -> Result<Source> {
        let (ir, class) = (self.ir, op.class());
        let is_list = |vector: Def| self.values[vector.index()].operand == Operand::LIST && ir.op(vector).is(Class::IO);
        Ok(match op {
            Op::Vec if ir.shape(inst) == Shape::new(16, 2) => self.pack_halves(inst),
            Op::Vec => Source::NONE,
            Op::Extract if let Some(half) = self.packed_half(inst.def()) => match half.high {
                true => self.dword_op(Op::UShr, Source { high: false, ..half }, Source::constant(16)),
                false => half,
            },
            Op::Extract if ir.bits(inst) == 32 || is_list(ir.operand(inst, 0)) => {
                self.part(ir.operand(inst, 0), ir.attr(inst))
            }
            _ if class.contains(Class::IMAGE | Class::RESOURCE) => self.image(inst, op)?,
            _ if class.intersects(Class::MEMORY | Class::RESOURCE) => self.memory(inst, op)?,
            _ if class.contains(Class::SUBGROUP) => self.subgroup(inst, op)?,
            _ if class.contains(Class::IO) => self.io(inst, op)?,
            _ if class.contains(Class::TEXTURE) => self.texture(inst)?,
            Op::WaveMatrixMulAdd => self.matrix_product(inst)?,
            Op::SystemValue => self.system_value(inst)?,
            Op::Barrier => {
                self.barrier(ir.attr(inst));
                Source::NONE
            }
            Op::Terminate | Op::Demote if self.stage == Stage::Fragment => {
                self.discard(inst, op, position);
                Source::NONE
            }
            Op::IsHelper => self.is_helper(),
            Op::IsResident => self.alu(Opcode::v_cmp_eq_u32, &[emit::ZERO, self.value(ir.operand(inst, 0))]),
            Op::DdxCoarse | Op::DdyCoarse | Op::DdxFine | Op::DdyFine
                if matches!(ir.shape(inst).total_bits(), 16 | 32) =>
            {
                self.derivative(op, self.value(ir.operand(inst, 0)), ir.bits(inst))
            }
            _ => return Err(self.refuse(inst)),
        })
    }

    #[cold]
    fn refuse(&self, inst: Inst) -> Error {
        let ir = &self.ir;
        let sized = ir.operands(inst).last().map_or(inst.def(), |&last| last);
        let shape = ir.shape(if ir.shape(inst).bits > 1 { inst.def() } else { sized });
        ir.blame(inst, unsupported!("`{}` of {} x {} bits on RDNA", ir.op(inst).name(), shape.components, shape.bits))
    }
}
