//! Code as a graph of decoded instructions, each legal on its own.

use arrayvec::ArrayVec;

use super::{Place, Problem, Violation};
use crate::isa::{
    Chip, DEALLOC_VGPRS, Decoded, Dim, Flags, Format, ImageFields, MemoryFlags, Opcode, Reg, RegRange, decode_all,
};
use crate::kernel::{Kernel, Launch};

/// An instruction or a dual-issue pair.
pub struct Step {
    pub decoded: Decoded,
    /// Bytes from the start of the code.
    pub pc: u32,
    pub chip: Chip,
    pub wave_size: u32,
    /// With the `vcc` that a branch tests, but without implicit uses of `exec`.
    pub reads: ArrayVec<RegRange, 16>,
    pub writes: ArrayVec<RegRange, 2>,
    /// The index of the step that a jump goes to.
    pub target: Option<usize>,
}

impl Step {
    pub fn op(&self) -> Opcode {
        self.decoded.inst.op
    }

    pub fn place(&self) -> Place {
        Place { pc: self.pc, text: self.decoded.display(self.chip, self.wave_size).to_string() }
    }

    pub(super) fn format(&self) -> Format {
        self.op().info().format
    }

    pub(super) fn falls_through(&self) -> bool {
        !matches!(self.op(), Opcode::s_branch | Opcode::s_setpc_b64 | Opcode::s_endpgm)
    }

    pub(super) fn frees_vgprs(&self) -> bool {
        self.chip == Chip::Gfx1100 && self.op() == Opcode::s_sendmsg && self.decoded.inst.imm == DEALLOC_VGPRS
    }

    pub(super) fn read(&self) -> impl Iterator<Item = Reg> {
        each_register(&self.reads)
    }

    pub(super) fn written(&self) -> impl Iterator<Item = Reg> {
        each_register(&self.writes)
    }

    pub fn reads(&self, reg: Reg) -> bool {
        self.reads.iter().any(|range| range.numbers().contains(&reg.0.into()))
    }

    pub fn writes(&self, reg: Reg) -> bool {
        self.writes.iter().any(|range| range.numbers().contains(&reg.0.into()))
    }

    pub fn writes_exec(&self) -> bool {
        self.op().info().has(Flags::WRITES_EXEC) || self.writes(Reg::EXEC) || self.writes(Reg::EXEC_HI)
    }
}

fn each_register(ranges: &[RegRange]) -> impl Iterator<Item = Reg> {
    ranges.iter().flat_map(|range| range.numbers()).map(|number| Reg(number as u16))
}

/// Decodes a kernel, and checks each instruction's operands, its registers and where control goes from it.
pub fn steps(kernel: &Kernel) -> Result<Vec<Step>, Violation> {
    let Launch { chip, wave_size, .. } = kernel.launch;
    if wave_size != 32 && wave_size != 64 {
        return Err(Violation::Kernel("a wave has 32 or 64 lanes"));
    }
    let code = kernel.words.get(..kernel.code_words as usize).filter(|code| !code.is_empty());
    let code = code.ok_or(Violation::Kernel("the code is empty or longer than its words"))?;
    let all = decode_all(code, chip).map_err(|(position, error)| Violation::Instruction {
        at: Place { pc: position * 4, text: format!("{:#010x}", code[position as usize]) },
        problem: error.into(),
    })?;
    let steps = all.iter().enumerate().map(|(index, &(position, decoded))| {
        let mut step = Step {
            decoded,
            pc: position * 4,
            chip,
            wave_size,
            reads: ArrayVec::new(),
            writes: ArrayVec::new(),
            target: None,
        };
        let checked = add_registers(&mut step, &kernel.launch).and_then(|()| add_target(&mut step, &all, index));
        match checked.and_then(|()| check_neighbours(&step, &all, index)) {
            Ok(()) => Ok(step),
            Err(problem) => Err(Violation::Instruction { at: step.place(), problem }),
        }
    });
    steps.collect()
}

fn add_registers(step: &mut Step, launch: &Launch) -> Result<(), Problem> {
    step.decoded.validate(launch.chip, launch.wave_size)?;
    step.reads.extend(step.decoded.halves().flat_map(|half| half.reads(launch.wave_size)));
    step.writes.extend(step.decoded.halves().flat_map(|half| half.writes(launch.wave_size)));
    if matches!(step.op(), Opcode::s_cbranch_vccz | Opcode::s_cbranch_vccnz) {
        step.reads.push(RegRange { first: Reg::VCC, dwords: launch.wave_size as u16 / 32 });
    }
    let shared = launch.first_shared_vgpr()..launch.first_shared_vgpr() + launch.shared_vgprs;
    let is_undeclared = |reg: &Reg| match u32::from(reg.0) {
        number @ ..106 => number >= launch.sgprs,
        number @ 256.. => number - 256 >= launch.vgprs && !shared.contains(&(number - 256)),
        _ => false,
    };
    if let Some(reg) = step.read().chain(step.written()).find(is_undeclared) {
        return Err(Problem::Undeclared(reg));
    }
    // A level of detail does not depend on the layer, so that register may hold anything.
    let has_layer = matches!(ImageFields::unpack(step.decoded.inst.imm).dim, Dim::OneArray | Dim::TwoArray);
    if step.op() == Opcode::image_get_lod && has_layer && !step.decoded.inst.memory.contains(MemoryFlags::A16) {
        step.reads.iter_mut().rfind(|run| run.first.is_vgpr()).into_iter().for_each(|run| run.dwords -= 1);
    }
    Ok(())
}

fn add_target(step: &mut Step, all: &[(u32, Decoded)], index: usize) -> Result<(), Problem> {
    let target = match step.op() {
        Opcode::s_setpc_b64 => Some(far_target(&all[..index]).ok_or(Problem::BadTarget)?),
        _ => step.decoded.branch_target(step.pc / 4),
    };
    let find = |target| all.binary_search_by_key(&target, |&(start, _)| i64::from(start));
    step.target = target.map(find).transpose().map_err(|_| Problem::BadTarget)?;
    if step.falls_through() && index + 1 == all.len() { Err(Problem::BadTarget) } else { Ok(()) }
}

/// A far jump adds a literal to the result of an `s_getpc_b64` shortly before it.
fn far_target(before: &[(u32, Decoded)]) -> Option<i64> {
    let nearby = &before[before.len().saturating_sub(8)..];
    let start = nearby.iter().rposition(|(_, decoded)| decoded.inst.op == Opcode::s_getpc_b64)?;
    let (_, addition) = nearby[start..].iter().find(|(_, decoded)| decoded.inst.has_literal())?;
    Some(i64::from(nearby[start].0) + 1 + i64::from(addition.inst.literal as i32 >> 2))
}

fn check_neighbours(step: &Step, all: &[(u32, Decoded)], index: usize) -> Result<(), Problem> {
    let op_at = |offset: isize| all.get(index.checked_add_signed(offset)?).map(|(_, decoded)| decoded.inst.op);
    if step.frees_vgprs() && (op_at(-1), op_at(1)) != (Some(Opcode::s_nop), Some(Opcode::s_endpgm)) {
        return Err(Problem::MisplacedDealloc);
    }
    if step.op() == Opcode::s_clause {
        let kind = |offset| {
            let info = op_at(offset)?.info();
            let unit = if info.format.is_vmem() { Format::Mubuf } else { info.format };
            Some((unit, info.flags & (Flags::LOAD | Flags::STORE | Flags::ATOMIC)))
        };
        if (2..=1 + (step.decoded.inst.imm & 63) as isize).any(|offset| kind(offset) != kind(1)) {
            return Err(Problem::MixedClause);
        }
    }
    Ok(())
}
