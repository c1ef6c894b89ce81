//! Moves vector arithmetic down to its first use, where that frees registers.

use bevy_ecs::prelude::*;
use tepui_core::Progress;

use super::{Kernel, Role, for_each_source, require_liveness};
use crate::isa::{Flags, OperandType};
use crate::machine::{Flow, Immediate, Immediates, MachineInst, Registers, Row};

/// With no more VGPRs than this in use, there is room for loads at full occupancy.
const ROOMY: u16 = 28;
const NONE: u32 = u32::MAX;

#[derive(Default)]
pub struct Scratch {
    old_order: Vec<MachineInst>,
    /// For each register, the position of its definition, if that has been put off.
    waiting_at: Vec<u32>,
    /// The positions that have been put off since the region began.
    waiting: Vec<u32>,
    stack: Vec<u32>,
}

/// Puts off each vector instruction that reads at most one VGPR, such as one that unpacks a field, until its result is read or its
/// straight-line code ends. A shader that needs few registers is left alone.
pub fn rdna_sink(kernel: Single<Kernel>, mut scratch: Local<Scratch>) -> Progress {
    let (code, immediates, registers, flow, liveness, pressures) = kernel.into_inner();
    let (code, pressures) = (code.into_inner(), pressures.into_inner());
    require_liveness(code, "rdna_sink")?;
    pressures.measure(code, immediates, registers, flow, liveness);
    if pressures.peak[1] <= ROOMY {
        return Ok(false);
    }
    let Scratch { old_order, waiting_at, waiting, stack } = &mut *scratch;
    old_order.clone_from(&code.order);
    code.order.clear();
    waiting_at.clear();
    waiting_at.resize(registers.rows.len(), NONE);
    let mut sinker =
        Sinker { rows: &code.rows, immediates, flow, old_order, order: &mut code.order, waiting_at, stack };
    for (position, inst) in (0..).zip(&*old_order) {
        let row = sinker.row(position);
        let role = Role::of(row);
        if role == Role::Arithmetic && may_wait(row, &immediates.0[inst.index()], flow, registers) {
            sinker.waiting_at[row.dst[0].index()] = position;
            waiting.push(position);
            continue;
        }
        if role == Role::Boundary {
            waiting.drain(..).for_each(|position| sinker.place_if_waiting(position));
        }
        sinker.place(position);
    }
    code.is_liveness_current = code.order == *old_order;
    code.is_reordered = true;
    Ok(!code.is_liveness_current)
}

/// Whether it makes one VGPR from at most one other, so that putting it off cannot take more of them.
#[inline]
fn may_wait(row: &Row, immediate: &Immediate, flow: &Flow, registers: &Registers) -> bool {
    let (info, [result, second]) = (row.op.info(), row.dst);
    let is_single = result.is_virtual() && result.dwords() == 1 && registers.is_vector(result) && second.dwords() == 0;
    // The user of a late transcendental would wait for it, and lane masks would crowd the SGPRs.
    if !is_single
        || info.has(Flags::TRANSCENDENTAL)
        || info.src.contains(&OperandType::Mask)
        || row.src.contains(&result)
    {
        return false;
    }
    let mut held = 0;
    for_each_source(row, immediate, flow, |index| held += u32::from(registers.rows[index].bank.is_vector()));
    held <= 1
}

struct Sinker<'a> {
    rows: &'a [Row],
    immediates: &'a Immediates,
    flow: &'a Flow,
    old_order: &'a [MachineInst],
    order: &'a mut Vec<MachineInst>,
    waiting_at: &'a mut [u32],
    stack: &'a mut Vec<u32>,
}

impl<'a> Sinker<'a> {
    #[inline]
    fn row(&self, position: u32) -> &'a Row {
        &self.rows[self.old_order[position as usize].index()]
    }

    fn place_if_waiting(&mut self, position: u32) {
        if self.waiting_at[self.row(position).dst[0].index()] == position {
            self.place(position);
        }
    }

    /// Places an instruction after all that it needs.
    fn place(&mut self, position: u32) {
        self.stack.push(position);
        while let Some(&position) = self.stack.last() {
            let (inst, row) = (self.old_order[position as usize], self.row(position));
            let mut first = NONE;
            for_each_source(row, &self.immediates.0[inst.index()], self.flow, |index| {
                first = first.min(self.waiting_at[index])
            });
            if first != NONE {
                self.stack.push(first);
                continue;
            }
            self.stack.pop();
            self.order.push(inst);
            self.waiting_at[row.dst[0].index()] = NONE;
        }
    }
}
