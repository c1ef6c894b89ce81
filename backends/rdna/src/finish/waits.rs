//! Waits for each load as late as possible: before its register is read or written again.

use std::ops::Range;

use bevy_ecs::prelude::*;
use tepui_core::Progress;

use super::{Footprint, Placed, Step, Steps, Waits};
use crate::isa::{Flags, Format, Opcode, OperandType, Reg, RegRange, Wait};

/// How many instructions ahead one wait may serve, and how many more loads it may wait for to do so.
const SHARED_WAIT: usize = 6;
const SHARED_LOADS: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Memory,
    Shared,
    /// Scalar loads finish in any order.
    Scalar,
    /// One that a later store might overtake.
    ScalarBuffer,
    Parameter,
    /// An export reads its registers, and `exec`, some time after it issues.
    Export,
}

/// A load that may not have finished.
#[derive(Clone, Copy)]
struct Load {
    registers: RegRange,
    footprint: Footprint,
    queue: Queue,
    /// How many operations had entered its queue when it had.
    ticket: u32,
}

#[derive(Default)]
pub struct Tracker {
    pending: Vec<Load>,
    /// The registers of all pending loads.
    busy: Footprint,
    issued: [u32; 6],
    /// What was pending at forward branches, with the number of later operations in place of each ticket.
    saved: Vec<Load>,
    /// For each label, the latest of the branches to it, which are a list.
    latest: Vec<Option<usize>>,
    branches: Vec<(Range<usize>, Option<usize>)>,
    is_placed: Vec<bool>,
}

/// Decides the `s_waitcnt` instructions that results need.
pub fn rdna_insert_waits(kernel: Single<(&Steps, &mut Waits)>, mut tracker: Local<Tracker>) -> Progress {
    let (steps, waits) = kernel.into_inner();
    let (waits, tracker) = (&mut waits.into_inner().0, &mut *tracker);
    waits.clear();
    tracker.saved.clear();
    tracker.latest.clear();
    tracker.branches.clear();
    tracker.is_placed.clear();
    tracker.latest.resize(steps.labels, None);
    tracker.is_placed.resize(steps.labels, false);
    tracker.retire(Wait { vm: 0, lgkm: 0, exp: 0 });
    for (position, step) in (0..).zip(&steps.steps) {
        match step {
            Step::Label(label) => tracker.join(label.index()),
            Step::Inst(placed) => {
                let mut wait = tracker.needed(placed);
                if let Some(partner) = steps.partner(placed, position as usize) {
                    wait = wait.stricter(tracker.needed(partner));
                }
                if wait != Wait::NONE {
                    wait = tracker.with_following(wait, &steps.steps[position as usize + 1..]);
                    tracker.retire(wait);
                    waits.push((position, wait));
                }
                tracker.issue(placed);
            }
        }
    }
    Ok(true)
}

impl Tracker {
    fn later(&self, load: &Load) -> u32 {
        self.issued[load.queue as usize].wrapping_sub(load.ticket)
    }

    fn wait_for(&self, load: &Load) -> Wait {
        let later = self.later(load).min(u32::from(Wait::NONE.vm) - 1) as u8;
        match load.queue {
            Queue::Memory => Wait { vm: later, ..Wait::NONE },
            Queue::Shared => Wait { lgkm: later, ..Wait::NONE },
            Queue::Scalar | Queue::ScalarBuffer => Wait { lgkm: 0, ..Wait::NONE },
            Queue::Parameter => Wait { exp: later.min(Wait::NONE.exp - 1), ..Wait::NONE },
            Queue::Export => Wait { exp: 0, ..Wait::NONE },
        }
    }

    #[inline(always)]
    fn needed(&self, placed: &Placed) -> Wait {
        if self.pending.is_empty() {
            return Wait::NONE;
        }
        let info = placed.inst.op.info();
        let stores = info.format.is_vmem() && info.has(Flags::STORE | Flags::ATOMIC);
        // Nothing stays pending round a loop, so its top needs to know only what came before it.
        let repeats = info.has(Flags::BRANCH) && self.is_placed[placed.inst.imm as usize];
        let changes_exec = info.has(Flags::WRITES_EXEC);
        if stores || repeats || changes_exec || placed.read.union(&placed.written).meets(&self.busy) {
            return self.needed_by_conflicts(placed, [stores, repeats, changes_exec]);
        }
        Wait::NONE
    }

    #[inline(never)]
    fn needed_by_conflicts(&self, placed: &Placed, [stores, repeats, changes_exec]: [bool; 3]) -> Wait {
        let touched = placed.read.union(&placed.written);
        let conflicts = |load: &&Load| match load.queue {
            _ if repeats => true,
            Queue::ScalarBuffer if stores => true,
            Queue::Export => changes_exec || placed.writes().any(|registers| registers.overlaps(load.registers)),
            _ => touched.meets(&load.footprint) && placed.touches(load.registers),
        };
        self.pending.iter().filter(conflicts).fold(Wait::NONE, |wait, load| wait.stricter(self.wait_for(load)))
    }

    /// Loads that were issued together arrive together, so one wait can serve the next few instructions too.
    fn with_following(&self, wait: Wait, following: &[Step]) -> Wait {
        let mut merged = wait;
        for step in following.iter().take(SHARED_WAIT) {
            let Step::Inst(placed) = step else { break };
            if placed.inst.op.info().has(Flags::LOAD | Flags::BRANCH) {
                break;
            }
            let Wait { vm, lgkm, .. } = self.needed(placed);
            let near =
                |own: u8, other: u8, none: u8| if own != none && own <= other + SHARED_LOADS { other } else { own };
            merged = merged.stricter(Wait {
                vm: near(wait.vm, vm, Wait::NONE.vm),
                lgkm: near(wait.lgkm, lgkm, Wait::NONE.lgkm),
                ..wait
            });
        }
        merged
    }

    fn retire(&mut self, wait: Wait) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.retain(|load| wait.stricter(self.wait_for(load)) != wait);
        self.busy = pending.iter().fold(Footprint::default(), |busy, load| busy.union(&load.footprint));
        self.pending = pending;
    }

    fn add(&mut self, load: Load) {
        self.busy = self.busy.union(&load.footprint);
        self.pending.push(load);
    }

    fn start(&mut self, registers: RegRange, queue: Queue, ticket: u32) {
        let footprint = Footprint::of([registers.first], [registers.dwords as u8]);
        self.add(Load { registers, footprint, queue, ticket });
    }

    #[inline]
    fn issue(&mut self, placed: &Placed) {
        let info = placed.inst.op.info();
        let queue = match info.format {
            Format::Sopp => return self.control(placed),
            Format::Smem if info.src[0] == OperandType::B128 => Queue::ScalarBuffer,
            Format::Smem => Queue::Scalar,
            Format::Ds => Queue::Shared,
            Format::Ldsdir => Queue::Parameter,
            Format::Exp => {
                let read = placed.reads().chain([RegRange { first: Reg::EXEC, dwords: 2 }]);
                return read.for_each(|registers| self.start(registers, Queue::Export, 0));
            }
            format if format.is_vmem() && placed.dst_dwords != [0; 2] => Queue::Memory,
            _ => return,
        };
        let ticket = self.issued[queue as usize].wrapping_add(1);
        self.issued[queue as usize] = ticket;
        if let Some(registers) = placed.writes().next() {
            self.start(registers, queue, ticket);
        }
    }

    fn control(&mut self, placed: &Placed) {
        let inst = &placed.inst;
        if inst.op == Opcode::s_waitcnt {
            self.retire(Wait::unpack(inst.imm));
        } else if inst.op == Opcode::s_endpgm {
            self.retire(Wait { vm: 0, lgkm: 0, exp: 0 });
        } else if inst.op.info().has(Flags::BRANCH) && !self.pending.is_empty() {
            let (start, label) = (self.saved.len(), inst.imm as usize);
            for position in 0..self.pending.len() {
                let load = self.pending[position];
                self.saved.push(Load { ticket: self.later(&load), ..load });
            }
            self.branches.push((start..self.saved.len(), self.latest[label].replace(self.branches.len())));
            if inst.op == Opcode::s_branch {
                self.retire(Wait { vm: 0, lgkm: 0, exp: 0 });
            }
        }
    }

    fn join(&mut self, label: usize) {
        self.is_placed[label] = true;
        let mut next = self.latest[label];
        while let Some(branch) = next {
            let saved;
            (saved, next) = self.branches[branch].clone();
            for place in saved {
                let load = self.saved[place];
                let ticket = self.issued[load.queue as usize].wrapping_sub(load.ticket);
                let same = self.pending.iter().position(|it| (it.registers, it.queue) == (load.registers, load.queue));
                match same {
                    Some(same) if self.later(&self.pending[same]) > load.ticket => self.pending[same].ticket = ticket,
                    Some(_) => {}
                    None => self.add(Load { ticket, ..load }),
                }
            }
        }
    }
}
