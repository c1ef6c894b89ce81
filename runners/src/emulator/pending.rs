//! The memory operations that a wave has issued and not waited for.
//!
//! An access takes effect at once; this keeps the wave from relying on that.

use std::collections::VecDeque;
use std::ops::Range;

use tepui_rdna::check::{Queue, Step};
use tepui_rdna::isa::{Chip, Format, Reg, RegRange};

use super::Fault;
use super::timing::{Clock, Cost};

#[derive(Clone, Default)]
struct Progress {
    issued: u64,
    finished: u64,
    /// When each unfinished operation will have finished, by the model of time.
    ends: VecDeque<u64>,
    /// The addresses that unfinished operations store to, each with its operation's number.
    stores: VecDeque<(u64, Range<u64>)>,
}

/// An operation, by its number in its queue.
#[derive(Clone, Copy)]
struct Operation {
    queue: Queue,
    number: u64,
    /// The lanes of its registers that are off limits, unless the whole of them is.
    lanes: Option<u64>,
}

#[derive(Clone)]
pub struct Pending {
    queues: [Progress; Queue::ALL.len()],
    /// For each register, the last operation that loaded it.
    loads: Box<[Operation; 512]>,
    /// The registers that exports may still have to read.
    exports: Vec<(Reg, Operation)>,
    pub clock: Clock,
}

impl Default for Pending {
    fn default() -> Pending {
        let loads = Box::new([Operation { queue: Queue::Lds, number: 0, lanes: None }; 512]);
        Pending { queues: Default::default(), loads, exports: Vec::new(), clock: Clock::default() }
    }
}

impl Pending {
    fn is_unfinished(&self, operation: Operation) -> bool {
        operation.number > self.queues[operation.queue.order() as usize].finished
    }

    /// Checks that lanes of registers may be used. A load on `queue` may overwrite what an earlier one on it loads.
    pub fn check(&self, registers: RegRange, lanes: u64, queue: Option<Queue>) -> Result<(), Fault> {
        let unfinished = registers.numbers().find(|&register| {
            let load = self.loads[register];
            let is_ordered = queue == Some(load.queue) && load.queue != Queue::ScalarLoad;
            self.is_unfinished(load) && !is_ordered && load.lanes.is_none_or(|loaded| loaded & lanes != 0)
        });
        unfinished.map_or(Ok(()), |register| Err(Fault::MissingWait(Reg(register as u16))))
    }

    /// Checks that a step may execute, and notes what it starts.
    pub fn issue(&mut self, step: &Step, queue: Option<Queue>, cost: Cost, exec: u64) -> Result<(), Fault> {
        self.clock.issue(step, cost);
        step.reads.iter().try_for_each(|&registers| self.check(registers, exec, None))?;
        step.writes.iter().try_for_each(|&registers| self.check(registers, exec, queue))?;
        for &(reg, export) in &self.exports {
            if self.is_unfinished(export) && (step.writes(reg) || (reg == Reg::EXEC && step.writes_exec())) {
                return Err(Fault::ExportInFlight(reg));
            }
        }
        let Some(queue) = queue else { return Ok(()) };
        let Progress { issued, ends, .. } = &mut self.queues[queue.order() as usize];
        ends.push_back(self.clock.now + u64::from(cost.latency));
        *issued += 1;
        let mut operation = Operation { queue, number: *issued, lanes: None };
        if step.op().info().format == Format::Exp {
            let sources = step.reads.iter().map(|source| source.first);
            self.exports.extend(sources.chain([Reg::EXEC]).map(|reg| (reg, operation)));
        }
        for register in step.writes.iter().flat_map(|result| result.numbers()) {
            // Only gfx1030 lets the other lanes of a register be used meanwhile.
            if step.chip == Chip::Gfx1030 && queue != Queue::ScalarLoad {
                let earlier = self.loads[register];
                operation.lanes = Some(exec | earlier.lanes.filter(|_| self.is_unfinished(earlier)).unwrap_or(0));
            }
            self.loads[register] = operation;
        }
        if queue != Queue::ScalarLoad {
            self.wait_until(queue.order(), queue.capacity());
        }
        Ok(())
    }

    /// Notes that the operation issued last on `queue` stores to these addresses.
    pub fn note_store(&mut self, queue: Queue, addresses: Range<u64>) {
        let Progress { issued, stores, .. } = &mut self.queues[queue as usize];
        match stores.back_mut() {
            Some((number, last)) if number == issued && last.end == addresses.start => last.end = addresses.end,
            _ => stores.push_back((*issued, addresses)),
        }
    }

    pub fn unfinished_stores(&self) -> impl Iterator<Item = u64> {
        self.queues.iter().flat_map(|queue| &queue.stores).flat_map(|(_, addresses)| addresses.clone())
    }

    pub fn wait(&mut self, step: &Step) {
        for queue in Queue::ALL {
            if let Some(outstanding) = step.waits_for(queue) {
                self.wait_until(queue, outstanding);
            }
        }
    }

    fn wait_until(&mut self, queue: Queue, outstanding: u8) {
        let Progress { issued, finished, ends, stores } = &mut self.queues[queue as usize];
        *finished = issued.saturating_sub(outstanding.into()).max(*finished);
        let done = ends.len() - (*issued - *finished) as usize;
        self.clock.now = ends.drain(..done).fold(self.clock.now, u64::max);
        while stores.pop_front_if(|(number, _)| number <= finished).is_some() {}
    }

    pub fn finish_all(&mut self) {
        Queue::ALL.into_iter().for_each(|queue| self.wait_until(queue, 0));
        self.exports.clear();
        self.clock = Clock::default();
    }
}
