//! Memory operations, from their issue to the wait that covers them.

use super::paths::Danger;
use super::{Problem, Step};
use crate::isa::{Format, Opcode, Reg, Wait};

/// Operations of one kind finish in order, except scalar loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    VectorLoad,
    VectorStore,
    Lds,
    ScalarLoad,
}

impl Queue {
    /// The hardware stalls rather than let a counter pass this.
    pub const CAPACITY: u8 = 63;
}

impl Step {
    pub fn queue(&self) -> Option<Queue> {
        match self.format() {
            Format::Smem => Some(Queue::ScalarLoad),
            Format::Ds => Some(Queue::Lds),
            format if !format.is_vmem() || self.op().info().sources == 0 => None,
            _ if self.writes.is_empty() => Some(Queue::VectorStore),
            _ => Some(Queue::VectorLoad),
        }
    }

    /// How many operations of a queue may still be in flight after this step, if it waits for that queue.
    pub fn waits_for(&self, queue: Queue) -> Option<u8> {
        let imm = self.decoded.inst.imm;
        let count = match (self.op(), queue) {
            (Opcode::s_waitcnt, Queue::VectorLoad) => Wait::unpack(imm).vm,
            (Opcode::s_waitcnt, Queue::Lds | Queue::ScalarLoad) => Wait::unpack(imm).lgkm,
            (Opcode::s_waitcnt_vmcnt, Queue::VectorLoad)
            | (Opcode::s_waitcnt_vscnt, Queue::VectorStore)
            | (Opcode::s_waitcnt_lgkmcnt, Queue::Lds | Queue::ScalarLoad) => imm as u8 & Queue::CAPACITY,
            _ => return None,
        };
        (queue != Queue::ScalarLoad || count == 0).then_some(count)
    }
}

/// A load of one register, or a scratch store.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct InFlight {
    queue: Queue,
    loaded: Option<Reg>,
    /// How many operations have joined the queue behind it.
    younger: u8,
}

impl Danger for InFlight {
    fn raise(step: &Step, raised: &mut Vec<InFlight>) {
        let Some(queue) = step.queue() else { return };
        let is_scratch_store = queue == Queue::VectorStore && step.format() == Format::Scratch;
        let loaded = step.written().map(Some).chain(is_scratch_store.then_some(None));
        raised.extend(loaded.map(|loaded| InFlight { queue, loaded, younger: 0 }));
    }

    fn pass(mut self, step: &Step, left: &mut Vec<InFlight>) -> Result<(), Problem> {
        let follows_in_order = step.queue() == Some(self.queue) && self.queue != Queue::ScalarLoad;
        match self.loaded {
            Some(reg) if step.reads(reg) || (step.writes(reg) && !follows_in_order) => Err(Problem::MissingWait(reg)),
            None if step.frees_vgprs() => Err(Problem::ScratchStoreInFlight),
            _ => {
                self.younger += u8::from(follows_in_order);
                left.extend((self.younger < step.waits_for(self.queue).unwrap_or(Queue::CAPACITY)).then_some(self));
                Ok(())
            }
        }
    }
}
