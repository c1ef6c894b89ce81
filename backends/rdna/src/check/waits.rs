//! Memory operations, from their issue to the wait that covers them.

use super::paths::Danger;
use super::{Problem, Step};
use crate::isa::{ExportFields, Format, Opcode, Reg, Wait};

/// Operations of one kind finish in order, except scalar loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    VectorLoad,
    /// Counted in order with the other vector loads, but it may write its registers before or after them.
    Sample,
    VectorStore,
    Lds,
    ScalarLoad,
    Parameter,
    PixelExport,
    PositionExport,
    OtherExport,
}

impl Queue {
    pub const ALL: [Queue; 9] = {
        use Queue::*;
        [VectorLoad, Sample, VectorStore, Lds, ScalarLoad, Parameter, PixelExport, PositionExport, OtherExport]
    };

    /// The hardware stalls rather than let a counter pass this.
    pub fn capacity(self) -> u8 {
        if self as u8 >= Queue::Parameter as u8 { Wait::NONE.exp } else { Wait::NONE.vm }
    }

    /// The queue that stands for all those that are counted in order with this one.
    pub fn order(self) -> Queue {
        if self == Queue::Sample { Queue::VectorLoad } else { self }
    }
}

impl Step {
    pub fn queue(&self) -> Option<Queue> {
        Some(match self.format() {
            Format::Smem => Queue::ScalarLoad,
            Format::Ds => Queue::Lds,
            Format::Ldsdir => Queue::Parameter,
            Format::Exp => match ExportFields::unpack(self.decoded.inst.imm).target.0 {
                ..12 => Queue::PixelExport,
                12..16 => Queue::PositionExport,
                _ => Queue::OtherExport,
            },
            format if !format.is_vmem() || self.op().info().sources == 0 => return None,
            _ if self.writes.is_empty() => Queue::VectorStore,
            _ if self.op().has_sampler() => Queue::Sample,
            _ => Queue::VectorLoad,
        })
    }

    /// How many operations of a queue may still be in flight when this step executes, if it waits for that queue.
    pub fn waits_for(&self, queue: Queue) -> Option<u8> {
        let (op, imm) = (self.op(), self.decoded.inst.imm);
        let (alone, together) = match queue {
            Queue::VectorLoad | Queue::Sample => (Opcode::s_waitcnt_vmcnt, Some(Wait::unpack(imm).vm)),
            Queue::VectorStore => (Opcode::s_waitcnt_vscnt, None),
            Queue::Lds | Queue::ScalarLoad => (Opcode::s_waitcnt_lgkmcnt, Some(Wait::unpack(imm).lgkm)),
            _ if self.format() == Format::Vinterp => (op, None),
            _ => (Opcode::s_waitcnt_expcnt, Some(Wait::unpack(imm).exp)),
        };
        let count =
            if op == alone { imm as u8 & queue.capacity() } else { together.filter(|_| op == Opcode::s_waitcnt)? };
        (queue != Queue::ScalarLoad || count == 0).then_some(count)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Access {
    Load(Reg),
    /// An export reads its registers, and `exec`, some time after it issues.
    Export(Reg),
    ScratchStore,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct InFlight {
    queue: Queue,
    access: Access,
    /// How many operations have joined the queue behind it.
    younger: u8,
}

impl Danger for InFlight {
    fn raise(step: &Step, raised: &mut Vec<InFlight>) {
        let Some(queue) = step.queue() else { return };
        let mut add = |access| raised.push(InFlight { queue, access, younger: 0 });
        match step.format() {
            Format::Exp => step.read().chain([Reg::EXEC]).map(Access::Export).for_each(add),
            Format::Scratch if queue == Queue::VectorStore => add(Access::ScratchStore),
            _ => step.written().map(Access::Load).for_each(add),
        }
    }

    fn pass(mut self, step: &Step, left: &mut Vec<InFlight>) -> Result<(), Problem> {
        if self.younger >= step.waits_for(self.queue).unwrap_or(self.queue.capacity()) {
            return Ok(());
        }
        let follows = step.queue().filter(|_| self.queue != Queue::ScalarLoad);
        match self.access {
            Access::Load(reg) if step.reads(reg) || (step.writes(reg) && follows != Some(self.queue)) => {
                Err(Problem::MissingWait(reg))
            }
            Access::Export(reg) if step.writes(reg) || (reg == Reg::EXEC && step.writes_exec()) => {
                Err(Problem::ExportInFlight(reg))
            }
            Access::ScratchStore if step.frees_vgprs() => Err(Problem::ScratchStoreInFlight),
            _ => {
                self.younger += u8::from(follows.map(Queue::order) == Some(self.queue.order()));
                left.push(self);
                Ok(())
            }
        }
    }
}
