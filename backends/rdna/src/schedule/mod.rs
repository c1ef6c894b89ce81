//! Orders the instructions of each stretch of straight-line code.

pub mod hoist;
pub mod pressure;
pub mod sink;

use pressure::Pressures;
use tepui_core::{Result, invalid};

use crate::allocate::liveness::Liveness;
use crate::isa::{Flags, Format, Opcode, OperandType};
use crate::machine::{Code, Flow, Immediate, Immediates, Kind, Registers, Row};

type Kernel<'a> = (&'a mut Code, &'a Immediates, &'a Registers, &'a Flow, &'a Liveness, &'a mut Pressures);

/// Accesses that are waited for together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Memory,
    Shared,
    Scalar,
    Parameter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Arithmetic,
    Load(Queue),
    Store(Queue),
    /// A barrier of the workgroup, or the wait before one. What orders buffers too has a boundary after it.
    Barrier,
    /// It stays where it is, and others may pass it.
    Fixed,
    /// Nothing passes it.
    Boundary,
}

impl Role {
    #[inline]
    fn of(row: &Row) -> Role {
        let info = row.op.info();
        let queue = match info.format {
            Format::Smem => Some(Queue::Scalar),
            Format::Ds => Some(Queue::Shared),
            Format::Ldsdir => Some(Queue::Parameter),
            format => format.is_vmem().then_some(Queue::Memory),
        };
        match (row.kind, queue) {
            (Kind::Pure, Some(queue)) => Role::Load(queue),
            (Kind::Pure, None) if info.dst[0] == OperandType::Matrix => Role::Fixed,
            (Kind::Pure | Kind::Copy, _) => Role::Arithmetic,
            (Kind::Kept, Some(queue)) if info.has(Flags::STORE) => Role::Store(queue),
            (Kind::Kept, None) if matches!(row.op, Opcode::s_barrier | Opcode::s_waitcnt) => Role::Barrier,
            (Kind::ConstantsAddress, _) => Role::Fixed,
            _ => Role::Boundary,
        }
    }
}

/// Visits each dword of the virtual registers that an instruction or a copy reads.
#[inline(always)]
fn for_each_source(row: &Row, immediate: &Immediate, flow: &Flow, mut visit: impl FnMut(usize)) {
    if row.kind == Kind::Copy {
        return flow.copy_sources(row, immediate).iter().for_each(|source| source.operand.for_each_virtual(&mut visit));
    }
    for source in row.src {
        source.for_each_virtual(&mut visit);
    }
}

fn require_liveness(code: &Code, system: &str) -> Result<()> {
    code.is_liveness_current
        .then_some(())
        .ok_or_else(|| invalid!("the schedule must run `rdna_liveness` before `{system}`"))
}
