//! A kernel decoded and checked once, for all its waves.

use tepui_rdna::check::{self, Queue, Step};
use tepui_rdna::isa::{Decoded, Format, Opcode};
use tepui_rdna::kernel::Kernel;

use super::atomic::Atomic;
use super::timing::Cost;
use super::{Error, Fault, vector};

/// The part of the machine that executes an instruction.
#[derive(Clone, Copy)]
pub enum Unit {
    Control,
    Scalar,
    Vector(vector::Operation),
    Dual([vector::Operation; 2]),
    ScalarMemory,
    VectorMemory(Option<Atomic>),
    Lds(Option<Atomic>),
    Parameter,
    Export,
}

pub struct Instruction {
    pub step: Step,
    pub unit: Unit,
    pub queue: Option<Queue>,
    /// Whether the quality measure counts it.
    pub is_counted: bool,
    pub cost: Cost,
}

pub fn decode(kernel: &Kernel) -> Result<Vec<Instruction>, Error> {
    let instructions = check::steps(kernel)?.into_iter().map(|step| {
        Ok(Instruction {
            unit: unit(&step.decoded).map_err(|fault| Error::Unsupported { at: step.place(), fault })?,
            queue: step.queue(),
            is_counted: step.op().is_counted(),
            cost: Cost::of(&step, kernel.launch.wave_size),
            step,
        })
    });
    instructions.collect()
}

fn unit(decoded: &Decoded) -> Result<Unit, Fault> {
    let inst = &decoded.inst;
    let info = inst.op.info();
    if let Some(dual) = &decoded.dual {
        return Ok(Unit::Dual([vector::Operation::of(inst)?, vector::Operation::of(dual)?]));
    }
    Ok(match info.format {
        _ if matches!(inst.op, Opcode::s_setpc_b64 | Opcode::s_setreg_b32) || info.name.starts_with("s_waitcnt") => {
            Unit::Control
        }
        Format::Sopp => Unit::Control,
        Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Unit::Scalar,
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => {
            Unit::Vector(vector::Operation::of(inst)?)
        }
        Format::Vinterp | Format::Vintrp | Format::Ldsdir => Unit::Parameter,
        Format::Exp => Unit::Export,
        Format::Smem => Unit::ScalarMemory,
        Format::Mubuf | Format::Mimg | Format::Global | Format::Scratch => Unit::VectorMemory(Atomic::of(inst.op)),
        Format::Ds => Unit::Lds(Atomic::of(inst.op)),
    })
}
