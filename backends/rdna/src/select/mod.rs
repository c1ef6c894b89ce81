//! Instruction selection: one forward walk from the IR to machine code over virtual registers.
//!
//! A pattern reads through the instructions that it absorbs. Those have been selected already, and liveness drops
//! them if nothing else reads them. Values narrower than a dword lie in its low bits, under garbage.

mod boolean;
mod control;
mod emit;
mod float;
mod image;
mod inputs;
mod integer;
mod memory;
mod subgroup;
mod values;

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, Tables};
use tepui_core::shader::{ConstantData, Functions, Info, MemorySizes};
use tepui_core::{Class, Def, Error, Inst, Op, Progress, Result, View, invalid, unsupported};

use crate::Output;
use crate::isa::Opcode;
use crate::kernel::Launch;
use crate::machine::{Code, Flow, Immediates, Registers, Source};
use crate::prepare::divergence::Divergence;
use crate::prepare::survey::{Survey, entry_point};

const MAX_LDS_BYTES: u32 = 64 << 10;

#[derive(Default)]
pub struct Scratch {
    values: Vec<Source>,
    frames: Vec<control::Frame>,
    masks: Vec<Source>,
}

type Machine<'a> = (&'a mut Code, &'a mut Immediates, &'a mut Registers, &'a mut Flow);

/// Turns the entry point into machine instructions, with lane masks for divergent control flow.
pub fn rdna_select(
    shader: Single<(&Info, &MemorySizes, &ConstantData, &Functions)>,
    bodies: Query<BodyRef>,
    analyses: Single<(&Survey, &Divergence)>,
    machine: Single<Machine>,
    mut output: ResMut<Output>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let ((info, sizes, constant_data, functions), (survey, divergence)) = (*shader, *analyses);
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
    immediates.0.clear();
    registers.clear();
    flow.targets.clear();
    flow.jumps.clear();
    flow.sources.clear();

    let body = entry_point(functions, &bodies);
    let Scratch { values, frames, masks } = &mut *scratch;
    // Each row is written before it is read, so leftovers do no harm.
    values.resize(body.rows().max(values.len()), Source::NONE);
    frames.clear();
    let mut selector = Selector {
        ir: body.tables(),
        survey,
        divergence,
        robust: info.robust,
        constant_bytes: constant_data.0.len() as u32,
        mask_dwords: launch.wave_size / 32,
        launch,
        code,
        immediates,
        registers,
        flow,
        values,
        control: control::State::new(frames, masks, &body),
        inputs: inputs::Inputs::default(),
        conversions: values::Conversions::default(),
        scc: Def::NONE,
    };
    selector.start(sizes.push_constants)?;
    selector.run()?;
    Ok(true)
}

struct Selector<'a> {
    ir: Tables<'a>,
    survey: &'a Survey,
    divergence: &'a Divergence,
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
    control: control::State<'a>,
    inputs: inputs::Inputs,
    conversions: values::Conversions,
    /// The boolean that `scc` holds.
    scc: Def,
}

impl Selector<'_> {
    fn run(&mut self) -> Result<()> {
        let ir = self.ir;
        for &inst in ir.insts() {
            let (op, shape) = (ir.op(inst), ir.shape(inst));
            let class = op.class();
            if shape.components > 1 && class.intersects(Class::ALU | Class::CONTROL | Class::SUBGROUP) {
                return Err(self.refuse(inst));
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
            } else if class.contains(Class::IMAGE | Class::RESOURCE) {
                self.image(inst, op)?
            } else if class.intersects(Class::MEMORY | Class::RESOURCE) {
                self.memory(inst, op)?
            } else if class.contains(Class::SUBGROUP) {
                self.subgroup(inst, op)?
            } else {
                self.other(inst, op)?
            };
        }
        self.keep(Opcode::s_endpgm, &[], &[]);
        Ok(())
    }

    fn other(&mut self, inst: Inst, op: Op) -> Result<Source> {
        match op {
            Op::Vec => Ok(Source::NONE),
            Op::Extract if self.ir.bits(inst) == 32 => Ok(self.part(self.ir.operand(inst, 0), self.ir.attr(inst))),
            Op::SystemValue => self.system_value(inst),
            Op::Barrier => {
                self.barrier(self.ir.attr(inst));
                Ok(Source::NONE)
            }
            _ => Err(self.refuse(inst)),
        }
    }

    #[cold]
    fn refuse(&self, inst: Inst) -> Error {
        let ir = &self.ir;
        let sized = ir.operands(inst).last().map_or(inst.def(), |&last| last);
        let shape = ir.shape(if ir.shape(inst).bits > 1 { inst.def() } else { sized });
        unsupported!("`{}` of {} x {} bits on RDNA", ir.op(inst).name(), shape.components, shape.bits)
    }
}
