//! How many registers are in use at each instruction.

use bevy_ecs::prelude::*;

use crate::allocate::liveness::Liveness;
use crate::machine::{Code, Flow, Immediates, Kind, Registers};

/// SGPRs, then VGPRs.
pub type Pressure = [u16; 2];

#[inline]
pub fn higher(a: Pressure, b: Pressure) -> Pressure {
    [a[0].max(b[0]), a[1].max(b[1])]
}

#[derive(Component, Default)]
pub struct Pressures {
    /// The [`Liveness::generation`] that these figures follow from.
    generation: u64,
    pub peak: Pressure,
    /// The most VGPRs in use in the order that selection gave.
    pub first_peak: u16,
    /// By position.
    pub at: Vec<Pressure>,
    /// For each register, the last position at which it dies.
    pub last_read: Vec<u32>,
    /// The registers that live throughout the open loops, outermost first, and for each loop where its own start.
    pinned: Vec<u32>,
    loops: Vec<(usize, [i32; 2])>,
    is_pinned: Vec<bool>,
}

impl Pressures {
    /// Does nothing if the figures are up to date.
    pub fn measure(
        &mut self,
        code: &Code,
        immediates: &Immediates,
        registers: &Registers,
        flow: &Flow,
        liveness: &Liveness,
    ) {
        if std::mem::replace(&mut self.generation, liveness.generation) == liveness.generation {
            return;
        }
        self.at.clear();
        self.pinned.clear();
        self.loops.clear();
        self.is_pinned.clear();
        self.is_pinned.resize(registers.rows.len(), false);
        self.last_read.clear();
        self.last_read.resize(registers.rows.len(), 0);
        let side = |index: usize| usize::from(registers.rows[index].bank.is_vector());
        let (mut count, mut pinned_count, mut peak) = ([0i32; 2], [0i32; 2], [0; 2]);
        for (position, (&inst, (last_read, unread))) in (0..).zip(code.order.iter().zip(liveness.deaths_in_order())) {
            let row = &code.rows[inst.index()];
            if row.kind == Kind::Label {
                let label = immediates.0[inst.index()].imm as usize;
                let target = &flow.targets[label];
                if let Some(&(first, outer_count)) = self.loops.get(target.outer_loops()) {
                    self.pinned.drain(first..).for_each(|index| self.is_pinned[index as usize] = false);
                    self.loops.truncate(target.outer_loops());
                    pinned_count = outer_count;
                }
                self.loops.extend(target.is_header.then_some((self.pinned.len(), pinned_count)));
                let live = if liveness.is_coarse { 0..0 } else { liveness.live_in[label].clone() };
                count = if liveness.is_coarse { count } else { pinned_count };
                for &index in &liveness.live[live] {
                    if !self.is_pinned[index as usize] {
                        count[side(index as usize)] += 1;
                        self.is_pinned[index as usize] = target.is_header;
                        self.pinned.extend(target.is_header.then_some(index));
                    }
                }
                pinned_count = if target.is_header { count } else { pinned_count };
                target.phis.clone().for_each(|phi| count[side(phi)] += 1);
            }
            let mut release = |count: &mut [i32; 2], dying: &[u32]| {
                for index in dying.iter().map(|&index| index as usize) {
                    count[side(index)] -= i32::from(!self.is_pinned[index]);
                    self.last_read[index] = position;
                }
            };
            release(&mut count, last_read);
            for dst in row.dst.into_iter().filter(|dst| dst.is_virtual()) {
                count[side(dst.index())] += dst.dwords() as i32;
            }
            let pressure = count.map(|count| count.clamp(0, 1 << 14) as u16);
            peak = higher(peak, pressure);
            self.at.push(pressure);
            release(&mut count, unread);
        }
        self.peak = peak;
        if !code.is_reordered {
            self.first_peak = peak[1];
        }
    }
}
