//! A kernel decoded and checked once, for all its waves.

use tepui_rdna::isa::{Decoded, Flags, Format, Inst, Opcode, Reg, RegRange, decode_all};
use tepui_rdna::kernel::Kernel;

use super::atomic::Atomic;
use super::pending::Queue;
use super::{Error, Fault, vector};

const DEALLOC_VGPRS: i32 = 3;

/// The part of the machine that executes a step.
#[derive(Clone, Copy)]
pub enum Unit {
    Control,
    Scalar,
    Vector(vector::Operation),
    Dual([vector::Operation; 2]),
    ScalarMemory,
    VectorMemory(Option<Atomic>),
    Lds(Option<Atomic>),
}

pub struct Step {
    pub decoded: Decoded,
    /// In bytes.
    pub pc: u32,
    pub unit: Unit,
    pub reads: Vec<RegRange>,
    pub writes: Vec<RegRange>,
    pub queue: Option<Queue>,
    /// The step that a branch goes to.
    pub target: usize,
    /// Whether the quality measure counts it.
    pub is_counted: bool,
}

pub struct Program {
    pub steps: Vec<Step>,
    wave_size: u32,
}

impl Program {
    pub fn new(kernel: &Kernel) -> Result<Program, Error> {
        let wave_size = kernel.launch.wave_size;
        let code = kernel.words.get(..kernel.code_words as usize).filter(|code| !code.is_empty());
        let code = code.ok_or_else(|| Error::Launch("the code is empty or longer than its words".to_owned()))?;
        let all = decode_all(code).map_err(|(position, error)| Error::Code {
            pc: position * 4,
            instruction: format!("{:#010x}", code[position as usize]),
            fault: error.into(),
        })?;
        let steps = all.iter().enumerate().map(|(index, (position, decoded))| {
            step(kernel, &all, index).map_err(|fault| Error::Code {
                pc: position * 4,
                instruction: decoded.display(wave_size).to_string(),
                fault,
            })
        });
        Ok(Program { steps: steps.collect::<Result<_, _>>()?, wave_size })
    }

    pub fn step_at(&self, pc: u64) -> Result<usize, Fault> {
        self.steps.binary_search_by_key(&pc, |step| step.pc.into()).map_err(|_| Fault::BadTarget)
    }

    pub fn disassemble(&self, step: &Step) -> String {
        step.decoded.display(self.wave_size).to_string()
    }
}

fn step(kernel: &Kernel, all: &[(u32, Decoded)], index: usize) -> Result<Step, Fault> {
    let wave_size = kernel.launch.wave_size;
    let (position, decoded) = all[index];
    let inst = &decoded.inst;
    decoded.validate(wave_size)?;

    let mut reads: Vec<RegRange> = decoded.halves().flat_map(|half| half.reads(wave_size)).collect();
    let writes: Vec<RegRange> = decoded.halves().flat_map(|half| half.writes(wave_size)).collect();
    if matches!(inst.op, Opcode::s_cbranch_vccz | Opcode::s_cbranch_vccnz) {
        reads.push(RegRange { first: Reg::VCC, dwords: wave_size as u16 / 32 });
    }
    let declared = kernel.launch.vgprs as usize;
    let last_vgpr = reads.iter().chain(&writes).filter_map(|range| range.numbers().end.checked_sub(257)).max();
    if let Some(used) = last_vgpr.filter(|&used| used >= declared) {
        return Err(Fault::UndeclaredVgpr { used, declared });
    }

    let next = all.get(index + 1).map(|(_, next)| next.inst.op);
    if inst.op == Opcode::s_sendmsg && inst.imm == DEALLOC_VGPRS && next != Some(Opcode::s_endpgm) {
        return Err(Fault::RunsAfterDealloc);
    }
    let target = match decoded.branch_target(position) {
        Some(target) => all.binary_search_by_key(&target, |&(start, _)| start.into()).map_err(|_| Fault::BadTarget)?,
        None => index + 1,
    };
    Ok(Step {
        decoded,
        pc: position * 4,
        unit: unit(&decoded)?,
        reads,
        writes,
        queue: queue(inst),
        target,
        is_counted: !matches!(inst.op, Opcode::s_delay_alu | Opcode::s_nop | Opcode::s_clause),
    })
}

fn unit(decoded: &Decoded) -> Result<Unit, Fault> {
    let inst = &decoded.inst;
    let info = inst.op.info();
    if let Some(dual) = &decoded.dual {
        return Ok(Unit::Dual([vector::Operation::of(inst)?, vector::Operation::of(dual)?]));
    }
    Ok(match info.format {
        _ if info.has(Flags::FORMATTED) => return Err(Fault::NotEmulated(info.name)),
        _ if inst.op == Opcode::s_setpc_b64 || info.name.starts_with("s_waitcnt") => Unit::Control,
        Format::Sopp => Unit::Control,
        Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Unit::Scalar,
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => {
            Unit::Vector(vector::Operation::of(inst)?)
        }
        Format::Smem => Unit::ScalarMemory,
        Format::Mubuf | Format::Global | Format::Scratch => Unit::VectorMemory(Atomic::of(inst.op)),
        Format::Ds => Unit::Lds(Atomic::of(inst.op)),
    })
}

fn queue(inst: &Inst) -> Option<Queue> {
    let info = inst.op.info();
    match info.format {
        Format::Smem => Some(Queue::ScalarLoad),
        Format::Ds => Some(Queue::Lds),
        format if !format.is_vmem() || info.sources == 0 => None,
        _ if inst.dst[0] == Reg::NONE => Some(Queue::VectorStore),
        _ => Some(Queue::VectorLoad),
    }
}
