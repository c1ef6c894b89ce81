//! The memory operations that a wave has issued and not waited for.
//!
//! An access takes effect at once; this keeps the wave from relying on that.

use std::collections::VecDeque;
use std::ops::Range;

use tepui_rdna::check::{Queue, Step};
use tepui_rdna::isa::{Reg, RegRange};

use super::Fault;

const QUEUES: [Queue; 4] = [Queue::VectorLoad, Queue::VectorStore, Queue::Lds, Queue::ScalarLoad];

#[derive(Clone, Default)]
struct Progress {
    issued: u64,
    finished: u64,
    /// The addresses that unfinished operations store to, each with its operation's number.
    stores: VecDeque<(u64, Range<u64>)>,
}

#[derive(Clone)]
pub struct Pending {
    queues: [Progress; 4],
    /// For each register, the queue and the number of the last operation that loaded it.
    loads: Box<[(Queue, u64); 512]>,
}

impl Default for Pending {
    fn default() -> Pending {
        Pending { queues: Default::default(), loads: Box::new([(Queue::Lds, 0); 512]) }
    }
}

impl Pending {
    /// Checks that registers may be used. A load on `queue` may overwrite what an earlier one on it loads.
    pub fn check(&self, registers: RegRange, queue: Option<Queue>) -> Result<(), Fault> {
        let unfinished = registers.numbers().find(|&register| {
            let (loader, number) = self.loads[register];
            number > self.queues[loader as usize].finished && (queue != Some(loader) || loader == Queue::ScalarLoad)
        });
        unfinished.map_or(Ok(()), |register| Err(Fault::MissingWait(Reg(register as u16))))
    }

    pub fn issue(&mut self, queue: Queue, result: Option<RegRange>) {
        self.queues[queue as usize].issued += 1;
        if let Some(result) = result {
            self.loads[result.numbers()].fill((queue, self.queues[queue as usize].issued));
        }
        if queue != Queue::ScalarLoad {
            self.wait_until(queue, Queue::CAPACITY);
        }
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
        for queue in QUEUES {
            if let Some(outstanding) = step.waits_for(queue) {
                self.wait_until(queue, outstanding);
            }
        }
    }

    fn wait_until(&mut self, queue: Queue, outstanding: u8) {
        let Progress { issued, finished, stores } = &mut self.queues[queue as usize];
        *finished = issued.saturating_sub(outstanding.into()).max(*finished);
        while stores.pop_front_if(|(number, _)| number <= finished).is_some() {}
    }

    pub fn finish_all(&mut self) {
        QUEUES.into_iter().for_each(|queue| self.wait_until(queue, 0));
    }
}
