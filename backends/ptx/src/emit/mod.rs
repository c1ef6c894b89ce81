//! Writes the PTX of a lowered shader. Each value has registers of its own, which the driver allocates anew.

mod alu;
mod control;
mod memory;
mod subgroup;
mod text;

use std::fmt::Write;

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, SourceLine, Tables, entry_point};
use tepui_core::divergence::Divergence;
use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{ConstantData, FloatControls, Functions, Info, MemorySizes};
use tepui_core::{Class, Def, Error, Inst, Op, Progress, Result, View, invalid, unsupported};
use text::{BANKS, Text, Value, emit};

use crate::survey::Survey;
use crate::{Kernel, Launch, Output, configure};

const ARGUMENTS: &str = "arguments";
const SHARED: &str = "shared_memory";
const LOCAL: &str = "local_memory";
const CONSTANTS: &str = "constants";

#[derive(Default)]
pub struct Scratch {
    text: Text,
    values: Vec<Value>,
    frames: Vec<control::Frame>,
    copies: Vec<[Value; 2]>,
    files: Vec<bool>,
}

struct Emitter<'a> {
    code: Tables<'a>,
    controls: FloatControls,
    launch: &'a Launch,
    survey: &'a Survey,
    divergence: &'a Divergence,
    text: &'a mut Text,
    /// For each row. The components of a vector are the registers from this one on.
    values: &'a mut [Value],
    frames: &'a mut Vec<control::Frame>,
    copies: &'a mut Vec<[Value; 2]>,
    next_construct: usize,
    /// The lanes that are active outside all constructs.
    all_lanes: Value,
    /// The register that says where a lane is going while it stops by at the ends of other constructs.
    exit: Value,
}

pub fn ptx_emit(
    shader: Single<(&Info, &FloatControls, &MemorySizes, &ConstantData, &Functions)>,
    bodies: Query<BodyRef>,
    analyses: Single<(&Survey, &Divergence)>,
    mut output: ResMut<Output>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let ((info, &controls, sizes, data, functions), (survey, divergence)) = (*shader, *analyses);
    let (body, kernel) = (entry_point(functions, &bodies), &mut output.kernel);
    configure::describe(&mut kernel.launch, info, &controls, sizes)?;
    let Scratch { text, values, frames, copies, files } = &mut *scratch;
    let (code, launch, unset) = (body.tables(), &kernel.launch, Value::dword(0));
    text.clear();
    frames.clear();
    values.clear();
    values.resize(code.rows(), unset);
    files.clear();
    files.resize(info.strings.len(), false);
    let (next_construct, all_lanes, exit) = (0, unset, unset);
    Emitter {
        code,
        controls,
        launch,
        survey,
        divergence,
        text,
        values,
        frames,
        copies,
        next_construct,
        all_lanes,
        exit,
    }
    .run(files)?;
    let files = (1..).zip(&info.strings).zip(&*files).filter_map(|(file, &is_used)| is_used.then_some(file));
    write_module(kernel, text, &data.0, files).expect("a string takes any text");
    Ok(false)
}

fn write_module<'a>(
    Kernel { text: out, instructions, launch }: &mut Kernel,
    body: &Text,
    data: &[u8],
    files: impl Iterator<Item = (u32, &'a String)>,
) -> std::fmt::Result {
    out.clear();
    writeln!(out, "{launch}\n.version 7.0\n.target sm_80\n.address_size 64\n")?;
    for (number, name) in files {
        write!(out, ".file {number} \"")?;
        let is_plain = |letter: char| matches!(letter, ' '..='~') && !matches!(letter, '"' | '\\');
        out.extend(name.chars().map(|letter| if is_plain(letter) { letter } else { '_' }));
        out.push_str("\"\n");
    }
    // A load from memory that has no bytes is undefined, and must still assemble.
    match (launch.dynamic_shared_bytes(), launch.shared_bytes) {
        _ if !body.symbols.contains(&SHARED) => {}
        (0, bytes) => writeln!(out, ".shared .align 16 .b8 {SHARED}[{}];", bytes.max(1))?,
        _ => writeln!(out, ".extern .shared .align 16 .b8 {SHARED}[];")?,
    }
    if body.symbols.contains(&CONSTANTS) {
        write!(out, ".global .align 16 .b32 {CONSTANTS}[{}]", data.len().div_ceil(4).max(1))?;
        for (index, bytes) in data.chunks(4).enumerate() {
            out.push_str(if index == 0 { " = {" } else { "," });
            out.push_str(if index % 8 == 0 { "\n\t" } else { " " });
            text::Piece::write(&bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)), out);
        }
        out.push_str(if data.is_empty() { ";\n" } else { "\n};\n" });
    }
    let (entry, bytes, [x, y, z]) = (Kernel::ENTRY, launch.argument_bytes, launch.workgroup_size);
    writeln!(out, "\n.visible .entry {entry}(.param .align 16 .b8 {ARGUMENTS}[{bytes}])\n.reqntid {x}, {y}, {z}\n{{")?;
    if body.symbols.contains(&LOCAL) {
        writeln!(out, "\t.local .align 16 .b8 {LOCAL}[{}];", launch.local_bytes.max(1))?;
    }
    for ((name, ty), count) in BANKS.into_iter().zip(body.registers).filter(|&(_, count)| count > 0) {
        writeln!(out, "\t.reg {ty} {name}<{count}>;")?;
    }
    *instructions = body.instructions;
    writeln!(out, "\n{}}}", body.lines)
}

fn stale_survey() -> Error {
    invalid!("the schedule must run `ptx_survey` just before `ptx_emit`")
}

impl Emitter<'_> {
    fn run(&mut self, files: &mut [bool]) -> Result<()> {
        let (code, mut line) = (self.code, SourceLine::default());
        if self.survey.is_read.len() != code.rows() {
            return Err(stale_survey());
        }
        if self.survey.has_masks {
            self.start_masks();
        }
        for (position, &inst) in code.insts().iter().enumerate() {
            let op = code.op(inst);
            if op.is(Class::CONTROL) {
                self.control(position, inst, op)?;
                continue;
            }
            if !code.order.lines.is_empty() {
                self.locate(code.line(inst), &mut line, files);
            }
            let blame = |error| code.blame(inst, error);
            match op {
                Op::IAdd if !self.survey.is_read[inst.index()] => {}
                _ if op.is(Class::ALU) => self.alu(inst, op).map_err(blame)?,
                _ if op.is(Class::MEMORY) => self.access(inst, op).map_err(blame)?,
                _ if op.is(Class::SUBGROUP) => self.cross_lane(inst, op)?,
                Op::Vec => {}
                Op::Extract => {
                    self.values[inst.index()] = self.component(code.operand(inst, 0), code.attr::<u32>(inst))
                }
                Op::Descriptor => self.values[inst.index()] = self.operand(inst, 0),
                Op::BufferAddress | Op::BufferSize => self.read_descriptor(inst, op),
                Op::SystemValue => self.system_value(inst).map_err(blame)?,
                Op::Barrier => self.barrier(code.attr(inst)),
                _ => return Err(blame(unsupported!("{} on PTX", op.name()))),
            }
        }
        emit!(self.text, ["ret"]);
        Ok(())
    }

    fn locate(&mut self, line: SourceLine, last: &mut SourceLine, files: &mut [bool]) {
        if let Some(is_used) = files.get_mut(line.file as usize).filter(|_| line != *last && line.line != 0) {
            (*is_used, *last) = (true, line);
            _ = writeln!(self.text.lines, "\t.loc {} {} 0", line.file + 1, line.line.min(i32::MAX as u32));
        }
    }

    fn system_value(&mut self, inst: Inst) -> Result<()> {
        let SystemValueRead { value, component, .. } = self.code.attr(inst);
        let axis = [".x", ".y", ".z"][usize::from(component.min(2))];
        let (name, axis) = match value {
            _ if self.code.bits(inst) != 32 => return Err(self.unlowered(inst)),
            SystemValue::LocalInvocationId => ("%tid", axis),
            SystemValue::WorkgroupId => ("%ctaid", axis),
            SystemValue::NumWorkgroups => ("%nctaid", axis),
            SystemValue::SubgroupInvocation => ("%laneid", ""),
            _ => return Err(unsupported!("the system value {} on PTX", <&str>::from(value))),
        };
        let result = self.define(inst);
        emit!(self.text, ["mov.u32 ", result, ", ", name, axis]);
        Ok(())
    }

    /// Gives a result its registers.
    fn define(&mut self, inst: Inst) -> Value {
        let shape = self.code.shape(inst);
        self.values[inst.index()] = self.text.allocate(shape.bits, shape.components);
        self.values[inst.index()]
    }

    #[inline]
    fn component(&self, mut def: Def, mut index: u32) -> Value {
        if matches!(self.code.op(def), Op::Vec | Op::ConstVec) {
            (def, index) = (self.code.operand(def, index as usize), 0);
        }
        match (self.code.op(def), self.values[def.index()]) {
            (Op::Const, _) => Value::Integer { bits: self.code.bits(def), value: self.code.attr(def) },
            (Op::Undef, _) => Value::Integer { bits: self.code.bits(def), value: 0 },
            (_, Value::Register { bits, number }) => Value::Register { bits, number: number + index },
            (_, constant) => constant,
        }
    }

    #[inline]
    fn operand(&self, inst: Inst, position: usize) -> Value {
        self.component(self.code.operand(inst, position), 0)
    }

    fn operand_in_register(&mut self, inst: Inst, position: usize) -> Value {
        self.text.in_register(self.operand(inst, position))
    }

    fn unlowered(&self, inst: Inst) -> Error {
        let (op, shape) = (self.code.op(inst).name(), self.code.shape(inst));
        invalid!("the schedule must lower `{op}` of {shape} for PTX")
    }
}
