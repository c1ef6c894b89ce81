//! Moves loads up, so that they are under way together before the first of them is waited for.
//!
//! A load takes along the arithmetic that it needs. It never moves past a label, a jump or an instruction with an
//! effect other than a store or a barrier, and never so far that the shader would lose a wave.

use std::ops::Range;

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use tepui_core::Progress;

use super::pressure::{Pressure, Pressures, higher};
use super::{Kernel, Queue, Role, for_each_source, require_liveness};
use crate::Output;
use crate::allocate::liveness::Liveness;
use crate::isa::Flags;
use crate::machine::{Flow, Freedom, Immediates, MachineInst, Registers, Row};

/// Registers that are left for the gaps between tuples, and for addresses on their way to a load.
const SLACK: Pressure = [14, 2];
const MATRIX_SLACK: u16 = 28;
const SGPRS: u32 = 102;
/// How many quick and slow loads ahead are considered, and how many instructions may move with one.
const LOOKAHEAD: [usize; 2] = [16, 40];
const QUICK: usize = 0;
const SLOW: usize = 1;
const SLICE: usize = 80;

impl Queue {
    /// Past this many instructions, moving further hides no more latency.
    fn reach(self) -> u32 {
        [800, 80, 400, 16][self as usize]
    }
}

#[derive(Clone, Copy)]
struct Load {
    position: u32,
    queue: Queue,
    /// The most registers in use since the load before it.
    peak: Pressure,
}

#[derive(Clone, Copy, Default)]
struct Node {
    is_placed: bool,
    is_movable: bool,
    /// For a load, its queue and its number in that, once it is placed.
    queue: Option<Queue>,
    ticket: u32,
    /// It must stay at or after this position, for the sake of a store.
    earliest: u32,
    /// The position of the first definition of what it updates in place.
    overwritten: u32,
    /// The registers that it holds for longer by having moved.
    held: Pressure,
}

#[derive(Default)]
pub struct Scratch {
    old_order: Vec<MachineInst>,
    nodes: Vec<Node>,
    loads: [Vec<Load>; 2],
    /// For each register, the position of its latest definition.
    defined_at: Vec<u32>,
}

/// Hoists and groups loads, within the registers that the shader's occupancy leaves free.
pub fn rdna_schedule(kernel: Single<Kernel>, output: Res<Output>, mut scratch: Local<Scratch>) -> Progress {
    let (code, immediates, registers, flow, liveness, pressures) = kernel.into_inner();
    let (code, pressures) = (code.into_inner(), pressures.into_inner());
    require_liveness(code, "rdna_schedule")?;
    let Scratch { old_order, nodes, loads, defined_at } = &mut *scratch;
    pressures.measure(code, immediates, registers, flow, liveness);
    let reserved = registers.whole_wave + u32::from(if registers.has_matrices { MATRIX_SLACK } else { SLACK[1] });
    // What sinking has freed is spent on loads, not on more waves.
    let demand = pressures.peak[1].max(pressures.first_peak);
    let vgprs = output.kernel.launch.vgprs_for_same_occupancy(u32::from(demand) + registers.whole_wave);
    code.vgpr_goal = vgprs;
    let limits = [SGPRS - u32::from(SLACK[0]), vgprs.saturating_sub(reserved)].map(|limit| limit as u16);

    old_order.clone_from(&code.order);
    code.order.clear();
    nodes.clear();
    nodes.resize(old_order.len(), Node::default());
    defined_at.clear();
    defined_at.resize(registers.rows.len(), u32::MAX);
    let (rows, order) = (&code.rows[..], &mut code.order);
    let mut scheduler = Scheduler {
        rows,
        immediates,
        registers,
        flow,
        liveness,
        pressures,
        old_order,
        order,
        nodes,
        loads,
        defined_at,
        limits,
        region: 0..0,
        next_load: [0; 2],
        held: [0; 2],
        issued: [0; 4],
        finished: [0; 4],
    };
    while scheduler.region.end < old_order.len() as u32 {
        scheduler.scan_region();
        scheduler.place_region();
    }
    code.is_liveness_current = code.order == *old_order;
    Ok(!code.is_liveness_current)
}

struct Scheduler<'a> {
    rows: &'a [Row],
    immediates: &'a Immediates,
    registers: &'a Registers,
    flow: &'a Flow,
    liveness: &'a Liveness,
    pressures: &'a Pressures,
    old_order: &'a [MachineInst],
    order: &'a mut Vec<MachineInst>,
    nodes: &'a mut [Node],
    /// Those of the region: the quick ones, and those from vector memory.
    loads: &'a mut [Vec<Load>; 2],
    defined_at: &'a mut [u32],
    limits: Pressure,
    /// The positions that are left of the present region. Only its last instruction stops loads.
    region: Range<u32>,
    next_load: [usize; 2],
    held: Pressure,
    /// For each queue, how many loads have been placed, and how many of those waited for.
    issued: [u32; 4],
    finished: [u32; 4],
}

impl Scheduler<'_> {
    #[inline]
    fn row(&self, position: u32) -> &Row {
        &self.rows[self.old_order[position as usize].index()]
    }

    fn scan_region(&mut self) {
        let (mut after_store, mut after_barrier, mut peaks) = ([0; 4], 0, [[0; 2]; 2]);
        self.region = self.region.end..self.old_order.len() as u32;
        self.loads.iter_mut().for_each(Vec::clear);
        self.next_load = [0; 2];
        for position in self.region.clone() {
            let inst = self.old_order[position as usize].index();
            let (row, pressure) = (&self.rows[inst], self.pressures.at[position as usize]);
            let info = row.op.info();
            peaks = peaks.map(|peak| higher(peak, pressure));
            match Role::of(row) {
                Role::Load(queue) => {
                    // Scalar loads read the memory that vector stores write.
                    let stores = if queue == Queue::Scalar { Queue::Memory } else { queue };
                    let earliest = match self.immediates.0[inst].freedom {
                        Freedom::None => after_store[stores as usize].max(after_barrier),
                        Freedom::Barriers => after_store[stores as usize],
                        Freedom::Stores => 0,
                    };
                    let list = if queue == Queue::Memory { SLOW } else { QUICK };
                    self.loads[list].push(Load { position, queue, peak: std::mem::take(&mut peaks[list]) });
                    let node = &mut self.nodes[position as usize];
                    (node.queue, node.earliest) = (Some(queue), earliest);
                }
                Role::Arithmetic => {
                    let sets_scc = info.has(Flags::WRITES_SCC) && self.liveness.is_scc_live_before(position + 1);
                    self.nodes[position as usize].is_movable = !sets_scc && !info.has(Flags::READS_SCC);
                }
                Role::Store(queue) => after_store[queue as usize] = position + 1,
                Role::Barrier => after_barrier = position + 1,
                Role::Fixed => {}
                Role::Boundary => {
                    self.region.end = position + 1;
                    break;
                }
            }
            self.nodes[position as usize].overwritten = self.defined_at[row.dst[0].index()];
            for dst in row.dst {
                dst.for_each_virtual(|index| self.defined_at[index] = position);
            }
        }
    }

    fn place_region(&mut self) {
        let Some(last_load) = self.loads.iter().filter_map(|loads| Some(loads.last()?.position)).max() else {
            return self.order.extend(&self.old_order[self.region.start as usize..self.region.end as usize]);
        };
        self.hoist();
        while self.region.start < self.region.end {
            let position = self.region.start;
            let Node { is_placed, held, .. } = self.nodes[position as usize];
            let stalls = !is_placed && position < last_load && self.stalls(position);
            if stalls {
                self.hoist();
            }
            if !self.nodes[position as usize].is_placed {
                self.place(position);
            }
            let held = if stalls { self.nodes[position as usize].held } else { held };
            self.held = [self.held[0] - held[0], self.held[1] - held[1]];
            self.region.start += 1;
            if stalls {
                self.wait_for_sources(position);
                self.hoist();
            }
        }
    }

    fn place(&mut self, position: u32) {
        let node = &mut self.nodes[position as usize];
        node.is_placed = true;
        if let Some(queue) = node.queue {
            self.issued[queue as usize] += 1;
            node.ticket = self.issued[queue as usize];
        }
        self.order.push(self.old_order[position as usize]);
    }

    /// Calls `visit` with the position of whatever defines each register that an instruction reads.
    #[inline]
    fn for_each_definer(&self, position: u32, mut visit: impl FnMut(u32)) {
        let inst = self.old_order[position as usize].index();
        for_each_source(&self.rows[inst], &self.immediates.0[inst], self.flow, |index| {
            let latest = self.defined_at[index];
            let definer = if latest == position { self.nodes[position as usize].overwritten } else { latest };
            if definer != u32::MAX {
                visit(definer);
            }
        });
    }

    #[inline]
    fn pending_queue(&self, position: u32) -> Option<Queue> {
        let node = &self.nodes[position as usize];
        node.queue.filter(|&queue| node.ticket > self.finished[queue as usize])
    }

    fn stalls(&self, position: u32) -> bool {
        let mut stalls = false;
        if self.issued != self.finished {
            self.for_each_definer(position, |definer| stalls |= self.pending_queue(definer).is_some());
        }
        stalls
    }

    fn wait_for_sources(&mut self, position: u32) {
        let mut finished = self.finished;
        self.for_each_definer(position, |definer| {
            if let Node { queue: Some(queue), ticket, .. } = self.nodes[definer as usize] {
                let ticket = if queue == Queue::Scalar && ticket > finished[queue as usize] {
                    self.issued[queue as usize]
                } else {
                    ticket
                };
                finished[queue as usize] = finished[queue as usize].max(ticket);
            }
        });
        self.finished = finished;
    }

    /// Places the loads that can go without a wait, and then the slow ones that need only a short wait.
    fn hoist(&mut self) {
        let is_left = self.hoist_once(SLOW, false);
        self.hoist_once(QUICK, false);
        if is_left {
            self.hoist_once(SLOW, true);
        }
    }

    /// Returns whether a load was left behind for the sake of its sources.
    fn hoist_once(&mut self, list: usize, may_wait: bool) -> bool {
        let is_placed = |load: &&Load| self.nodes[load.position as usize].is_placed;
        let first =
            self.next_load[list] + self.loads[list][self.next_load[list]..].iter().take_while(is_placed).count();
        self.next_load[list] = first;
        let (here, mut peak, mut is_left) = (self.region.start, [0u16; 2], false);
        // Loads of one queue keep their order where registers are short, as they are used in it.
        let mut is_full = [false; 4];
        for index in first..self.loads[list].len().min(first + LOOKAHEAD[list]) {
            let load = self.loads[list][index];
            peak = higher(peak, load.peak);
            if load.position < here || self.nodes[load.position as usize].is_placed || is_full[load.queue as usize] {
                continue;
            }
            if self.nodes[load.position as usize].earliest > here || load.position - here > load.queue.reach() {
                continue;
            }
            let Some(slice) = self.slice(load.position, may_wait) else {
                is_left = true;
                continue;
            };
            let held = slice.iter().map(|&position| self.held_by(position, load.position));
            let held: ArrayVec<Pressure, SLICE> = held.collect();
            let total = held.iter().fold(self.held, |total, held| [total[0] + held[0], total[1] + held[1]]);
            if (0..2)
                .any(|side| total[side] > self.held[side] && peak[side].saturating_add(total[side]) > self.limits[side])
            {
                is_full[load.queue as usize] = true;
                continue;
            }
            self.held = total;
            for (position, held) in slice.into_iter().zip(held) {
                if may_wait {
                    self.wait_for_sources(position);
                }
                self.nodes[position as usize].held = held;
                self.place(position);
            }
        }
        is_left
    }

    /// The registers that an instruction defines and that outlive the load that it moves with.
    fn held_by(&self, position: u32, load: u32) -> Pressure {
        let mut held = [0; 2];
        for dst in self.row(position).dst.into_iter().filter(|dst| dst.is_virtual()) {
            let outlives = |&index: &usize| position == load || self.pressures.last_read[index] > load;
            held[usize::from(self.registers.is_vector(dst))] += dst.indices().filter(outlives).count() as u16;
        }
        held
    }

    /// A load and all that it needs which is not placed yet, in order, if that can come next.
    fn slice(&self, load: u32, may_wait: bool) -> Option<ArrayVec<u32, SLICE>> {
        let mut slice = ArrayVec::<u32, SLICE>::from_iter([load]);
        let (keeps_scc, mut is_possible, mut next) = (self.liveness.is_scc_live_before(self.region.start), true, 0);
        while let Some(&position) = slice.get(next) {
            next += 1;
            self.for_each_definer(position, |definer| {
                let node = &self.nodes[definer as usize];
                let is_short = |queue| may_wait && queue != Queue::Memory;
                if node.is_placed || definer < self.region.start {
                    is_possible &= self.pending_queue(definer).is_none_or(is_short);
                } else if !slice.contains(&definer) {
                    let is_quick_load = may_wait
                        && matches!(node.queue, Some(Queue::Parameter | Queue::Shared))
                        && node.earliest <= self.region.start;
                    is_possible &= (node.is_movable || is_quick_load)
                        && !(keeps_scc && self.row(definer).op.info().has(Flags::WRITES_SCC))
                        && slice.try_push(definer).is_ok();
                }
            });
            if !is_possible {
                return None;
            }
        }
        slice.sort_unstable();
        Some(slice)
    }
}
