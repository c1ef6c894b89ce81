//! The values of a subgroup, and the instructions that work on each lane alone.

use tepui_core::body::Tables;
use tepui_core::op::{Memory, SystemValueRead, TexInst, eval};
use tepui_core::shader::Modes;
use tepui_core::{Class, Def, FunctionId, Inst, Op, Row, SpecId, View};

use super::control::{Call, Construct};
use super::memory::{Memories, Pointer, base_address, widen_address};
use super::{Fusion, GARBAGE, Program, Step};

/// What is worked out once about a function.
pub(super) struct Function {
    /// For each row, the first of its registers. Each component has one.
    registers: Vec<usize>,
    register_count: usize,
    /// For each marker that opens a region, by position, the marker that closes it.
    pub region_ends: Vec<usize>,
}

impl Function {
    pub fn new(code: &Tables) -> Function {
        let (mut registers, mut register_count) = (vec![0; code.rows()], 0);
        for row in code.insts().iter().copied().chain(floating(code)) {
            registers[row.index()] = register_count;
            register_count += usize::from(code.shape(row).components);
        }
        let (mut region_ends, mut open) = (vec![0; code.insts().len()], Vec::new());
        for (position, &inst) in code.insts().iter().enumerate() {
            if matches!(code.op(inst), Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
                region_ends[open.pop().unwrap_or(position)] = position;
            }
            if matches!(code.op(inst), Op::If | Op::Else | Op::Block | Op::Loop) {
                open.push(position);
            }
        }
        Function { registers, register_count, region_ends }
    }
}

fn floating(code: &Tables) -> impl Iterator<Item = Inst> {
    (0..code.rows()).map(Inst::from).filter(|&row| code.op(row).is(Class::FLOATING))
}

/// The lanes of a mask, lowest first.
pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

pub(super) struct Subgroup<'a> {
    pub program: &'a Program<'a>,
    pub workgroup: [u32; 3],
    pub id: u32,
    pub width: usize,
    /// The registers of each function, with a word for each lane. No function is entered twice at once.
    pub values: Vec<Vec<u64>>,
    pub function: FunctionId,
    pub code: Tables<'a>,
    pub position: usize,
    pub active: u64,
    pub constructs: Vec<Construct>,
    pub calls: Vec<Call>,
    pub executed: u64,
    /// Holds values on their way to phis.
    pub passed: Vec<u64>,
    /// The elements of each cooperative matrix that has been made. A handle of 0 is all zeros.
    pub matrices: Vec<Vec<u64>>,
}

impl<'a> Subgroup<'a> {
    pub fn new(program: &'a Program, memories: &Memories, id: u32) -> Subgroup<'a> {
        let width = program.options.subgroup_size as usize;
        let mut subgroup = Subgroup {
            program,
            workgroup: [0; 3],
            id,
            width,
            values: program.functions.iter().map(|function| vec![0; function.register_count * width]).collect(),
            function: FunctionId::ENTRY,
            code: program.shader.functions[0],
            position: 0,
            active: eval::mask(width as u8),
            constructs: Vec::new(),
            calls: Vec::new(),
            executed: 0,
            passed: Vec::new(),
            matrices: vec![Vec::new()],
        };
        for (function, code) in program.shader.functions.iter().enumerate() {
            subgroup.enter(function.into(), 0);
            floating(code).for_each(|row| subgroup.define_floating(row, memories));
        }
        subgroup
    }

    fn define_floating(&mut self, row: Inst, memories: &Memories) {
        let code = self.code;
        self.define_all(row, |this, component, _| match code.op(row) {
            Op::Const => code.attr(row),
            Op::ConstVec if let Some(value) = code.as_const(code.operand(row, component)) => value,
            Op::Spec => this.program.layout.specs[code.attr::<SpecId>(row).index()],
            Op::DerefVar => this.variable_address(row, memories),
            _ => GARBAGE & eval::mask(code.bits(row)),
        });
    }

    /// Where a row's first word is, among the values of a function.
    #[inline]
    pub fn start_in(&self, function: FunctionId, row: impl Row) -> usize {
        self.program.functions[function.index()].registers[row.into()] * self.width
    }

    #[inline]
    pub fn get(&self, def: Def, component: usize, lane: usize) -> u64 {
        self.values[self.function.index()][self.start_in(self.function, def) + component * self.width + lane]
    }

    #[inline]
    pub fn set(&mut self, inst: Inst, component: usize, lane: usize, value: u64) {
        let word = self.start_in(self.function, inst) + component * self.width + lane;
        self.values[self.function.index()][word] = value;
    }

    /// The first component of an operand.
    #[inline]
    pub fn scalar(&self, inst: Inst, operand: usize, lane: usize) -> u64 {
        self.get(self.code.operand(inst, operand), 0, lane)
    }

    /// The active lanes in which a condition holds.
    pub fn holds(&self, condition: Def) -> u64 {
        lanes(self.active).fold(0, |mask, lane| mask | self.get(condition, 0, lane) << lane)
    }

    /// Gives an instruction's result a value for each component and each active lane.
    #[inline]
    pub fn define(&mut self, inst: Inst, mut value: impl FnMut(&Self, usize, usize) -> Step<u64>) -> Step {
        for component in 0..self.code.shape(inst).components.into() {
            for lane in lanes(self.active) {
                self.set(inst, component, lane, value(self, component, lane)?);
            }
        }
        Ok(())
    }

    /// [Defines](Self::define) a result that cannot fault.
    #[inline]
    pub fn define_all(&mut self, inst: Inst, mut value: impl FnMut(&Self, usize, usize) -> u64) {
        _ = self.define(inst, |this, component, lane| Ok(value(this, component, lane)));
    }

    pub fn pointer(&self, modes: Modes, address: u64, lane: usize) -> Pointer {
        Pointer::new(modes, address, self.id as usize * self.width + lane)
    }

    /// Runs an instruction that is not control flow.
    pub fn execute(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let code = self.code;
        let (op, operands) = (code.op(inst), code.operands(inst));
        match op {
            _ if op.is(Class::ALU) => self.alu(inst),
            _ if op.is(Class::DEREF) => self.deref(inst),
            _ if let Some(tex) = TexInst::read(&code, inst) => self.access_texture(inst, tex, memories)?,
            _ if op.is(Class::COOPERATIVE) => self.cooperative(inst, memories)?,
            Op::WaveMatrixMulAdd => self.multiply_in_wave(inst)?,
            _ if op.is(Class::IMAGE) => self.access_image(inst, memories)?,
            _ if op.is(Class::DEREF_ACCESS) => self.access_deref(inst, memories)?,
            _ if op.is(Class::MEMORY) => self.access_address(inst, memories)?,
            _ if op.is(Class::SUBGROUP) => self.cross_lane(inst),
            Op::MatrixMultiply => self.multiply_matrices(inst)?,
            Op::IsResident => self.define_all(inst, |this, _, lane| (this.scalar(inst, 0, lane) == 0).into()),
            Op::DdxCoarse | Op::DdxFine | Op::DdyCoarse | Op::DdyFine => self.differentiate(inst)?,
            Op::DeclReg => self.define_all(inst, |_, _, _| GARBAGE & eval::mask(code.bits(inst))),
            Op::LoadReg => self.define_all(inst, |this, component, lane| this.get(operands[0], component, lane)),
            Op::StoreReg => {
                self.define_all(operands[0].inst(), |this, component, lane| this.get(operands[1], component, lane))
            }
            Op::Vec => self.define_all(inst, |this, component, lane| this.get(operands[component], 0, lane)),
            Op::Extract => {
                self.define_all(inst, |this, _, lane| this.get(operands[0], code.attr::<u32>(inst) as usize, lane))
            }
            Op::Resource => {
                let first = memories.resource(code.attr(inst));
                self.define_all(inst, |this, _, lane| (first + this.scalar(inst, 0, lane)) & eval::mask(32));
            }
            Op::Descriptor => self.define(inst, |this, _, lane| {
                let ranges = &this.program.shader.info.descriptors;
                memories.descriptor(ranges, code.attr(inst), this.scalar(inst, 0, lane) as u32)
            })?,
            Op::BufferAddress => self.define(inst, |this, _, lane| {
                let start = memories.buffer(this.scalar(inst, 0, lane))?.start;
                Ok(crate::dispatch::Dispatch::address_of(start) & eval::mask(code.bits(inst)))
            })?,
            Op::BaseAddress => {
                self.define(inst, |_, _, _| Ok(base_address(code.attr(inst))? & eval::mask(code.bits(inst))))?
            }
            Op::BufferSize => {
                self.define(inst, |this, _, lane| Ok(memories.buffer(this.scalar(inst, 0, lane))?.len() as u64))?
            }
            Op::SystemValue => self.define(inst, |this, _, lane| {
                let SystemValueRead { value, component, largest } = code.attr(inst);
                let bits = this.system_value(value, component.into(), code.bits(inst), lane)?;
                let is_bounded = largest == u32::MAX || bits <= largest.into();
                if is_bounded { Ok(bits) } else { Err(format!("it gives {bits}, above its bound of {largest}")) }
            })?,
            _ => self.execute_in_stage(inst, memories)?,
        }
        Ok(())
    }

    fn alu(&mut self, inst: Inst) {
        if self.program.options.fusion != Fusion::AsWritten && self.change_fusion(inst) {
            return;
        }
        let (code, result) = (self.code, self.start_in(self.function, inst));
        let (alu, operands) = (code.op(inst).alu(), code.operands(inst));
        let (bits, result_mask) = (code.bits(operands[alu.sizing_operand]), eval::mask(code.bits(inst)));
        let starts = [0, 1, 2].map(|position| self.start_in(self.function, operands[position.min(operands.len() - 1)]));
        let words = &mut self.values[self.function.index()];
        for component in 0..usize::from(code.shape(inst).components) {
            for word in lanes(self.active).map(|lane| component * self.width + lane) {
                let values = [words[starts[0] + word], words[starts[1] + word], words[starts[2] + word]];
                words[result + word] = (alu.evaluate)(eval::Args { bits, values }) & result_mask;
            }
        }
    }

    fn multiply_matrices(&mut self, inst: Inst) -> Step {
        let (code, [left, right]) = (self.code, self.code.args(inst));
        let scalars = |def: Def| code.shape(def).components;
        let dimensions = tepui_core::op::product_dimensions(scalars(left), scalars(right), scalars(inst.def()));
        let [rows, terms, _] = dimensions.ok_or("its factors do not fit")?.map(usize::from);
        let apply = |op, values| eval::evaluate(op, code.bits(inst), values);
        self.define(inst, |this, at, lane| {
            let factors =
                |term| [this.get(left, term * rows + at % rows, lane), this.get(right, at / rows * terms + term, lane)];
            let product = |[x, y]: [u64; 2]| apply(Op::FMul, [x, y, 0]);
            Ok((1..terms).map(factors).fold(product(factors(0)), |sum, [x, y]| {
                match code.flags(inst).contains(tepui_core::Flags::EXACT) {
                    true => apply(Op::FAdd, [product([x, y]), sum, 0]),
                    false => apply(Op::FFma, [x, y, sum]),
                }
            }))
        })
    }

    fn access_address(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let (op, memory) = (self.code.op(inst), self.code.attr::<Memory>(inst));
        let modes = match op {
            Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal => Modes::GLOBAL,
            Op::LoadShared | Op::StoreShared | Op::AtomicShared => Modes::SHARED,
            Op::LoadScratch | Op::StoreScratch => Modes::LOCAL,
            Op::LoadTaskPayload | Op::StoreTaskPayload | Op::AtomicTaskPayload => Modes::TASK_PAYLOAD,
            Op::LoadPushConstant => Modes::PUSH_CONSTANT,
            Op::LoadConstant => Modes::CONSTANT,
            _ => Modes::BUFFER,
        };
        let offset = usize::from(modes == Modes::BUFFER);
        let is_short = modes == Modes::GLOBAL && self.code.bits(self.code.operand(inst, 0)) == 32;
        for lane in lanes(self.active) {
            let resource = if modes == Modes::BUFFER { self.scalar(inst, 0, lane) } else { 0 };
            let address = self.scalar(inst, offset, lane);
            let address = if is_short { widen_address(address) } else { address };
            if address & eval::mask(memory.align_log2) != u64::from(memory.align_offset) {
                return Err(format!("its address {address:#x} is not aligned as it claims"));
            }
            self.access(inst, offset + 1, self.pointer(modes, resource << 32 | address, lane), None, memories)?;
        }
        Ok(())
    }

    /// One lane's load, store or atomic, whose values start at operand `first`. Components are `gap` bytes apart.
    pub fn access(&mut self, inst: Inst, first: usize, at: Pointer, gap: Option<u32>, memories: &mut Memories) -> Step {
        let code = self.code;
        let (values, lane) = (&code.operands(inst)[first..], at.invocation % self.width);
        let shape = code.shape(values.first().copied().unwrap_or(inst.def()));
        for component in 0..usize::from(shape.components) {
            let at = at.plus(component as u64 * gap.map_or(u64::from(shape.bits / 8), u64::from));
            let value = |position: usize| values.get(position).map_or(0, |&value| self.get(value, component, lane));
            if values.is_empty() {
                self.set(inst, component, lane, memories.load(at, shape.bits)?);
            } else if let Some(atomic) = code.attr::<Memory>(inst).atomic {
                self.set(inst, component, lane, memories.atomic(at, shape.bits, atomic, value(0), value(1))?);
            } else {
                memories.store(at, shape.bits, value(0))?;
            }
        }
        Ok(())
    }
}
