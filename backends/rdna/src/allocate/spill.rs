//! Moves the victims of assignment to spill slots, for their whole lives.
//!
//! Copies and phis reach slots by themselves. Any other instruction gets a short-lived register, with a copy from the
//! slot before it or to the slot after it.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use tepui_core::Progress;

use super::assign::Assignment;
use crate::machine::{Bank, Code, Flow, Immediates, Kind, MachineInst, Operand, Register, Registers, Row, Source};

type Kernel<'a> = (&'a mut Code, &'a mut Immediates, &'a mut Registers, &'a mut Flow, &'a Assignment);

/// Spills scalars to lanes of reserved VGPRs, and vectors to scratch memory.
pub fn rdna_spill(kernel: Single<Kernel>, mut order: Local<Vec<MachineInst>>) -> Progress {
    let (code, immediates, registers, flow, assignment) = kernel.into_inner();
    if assignment.victims.is_empty() {
        return Ok(false);
    }
    let (code, immediates) = (code.into_inner(), immediates.into_inner());
    let mut spiller = Spiller { code, immediates, registers: registers.into_inner(), flow: flow.into_inner() };
    (spiller.registers.has_spilled, spiller.code.is_liveness_current) = (true, false);
    for &victim in &assignment.victims {
        let register = &mut spiller.registers.rows[victim as usize];
        let bank = if register.bank.is_vector() { Bank::SpilledVector } else { Bank::SpilledScalar };
        *register = Register { bank, dwords: 1, position: 0, is_transient: false };
    }
    std::mem::swap(&mut *order, &mut spiller.code.order);
    spiller.code.order.clear();
    order.iter().for_each(|&inst| spiller.rewrite(inst));
    Ok(true)
}

struct Spiller<'a> {
    code: &'a mut Code,
    immediates: &'a mut Immediates,
    registers: &'a mut Registers,
    flow: &'a mut Flow,
}

impl Spiller<'_> {
    fn rewrite(&mut self, inst: MachineInst) {
        let mut row = self.code.rows[inst.index()];
        if matches!(row.kind, Kind::Copy | Kind::KeptCopy) {
            return self.code.order.push(inst);
        }
        let mut reloaded = ArrayVec::<(Operand, Operand), 4>::new();
        for src in &mut row.src {
            if self.is_spilled(*src) {
                let known = reloaded.iter().find(|(slot, _)| slot == src).map(|&(_, transient)| transient);
                let transient = known.unwrap_or_else(|| self.transient(*src));
                if known.is_none() {
                    self.copy(Kind::Copy, transient, *src);
                    reloaded.push((*src, transient));
                }
                *src = transient;
            }
        }
        let mut stores = ArrayVec::<(Kind, Operand, Operand), 2>::new();
        for dst in &mut row.dst {
            if self.is_spilled(*dst) {
                // What is updated in place may be read only in the next iteration, where liveness does not look.
                let (kind, transient) = match reloaded.iter().find(|(slot, _)| slot.index() == dst.index()) {
                    Some((_, transient)) => (Kind::KeptCopy, Operand::new(transient.index(), dst.dwords())),
                    None => (Kind::Copy, self.transient(*dst)),
                };
                stores.push((kind, std::mem::replace(dst, transient), transient));
            }
        }
        self.code.rows[inst.index()] = row;
        self.code.order.push(inst);
        stores.into_iter().for_each(|(kind, slot, transient)| self.copy(kind, slot, transient));
    }

    fn is_spilled(&self, operand: Operand) -> bool {
        self.registers.rows[operand.index()].bank.is_spilled()
    }

    fn transient(&mut self, slot: Operand) -> Operand {
        let bank = if self.registers.is_vector(slot) { Bank::Vector } else { Bank::Scalar };
        let transient = self.registers.tuple(bank, slot.dwords());
        self.registers.rows[transient.indices()].iter_mut().for_each(|register| register.is_transient = true);
        transient
    }

    fn copy(&mut self, kind: Kind, to: Operand, from: Operand) {
        let immediate = self.flow.add_copy((0..from.dwords()).map(|position| Source::of(from.dword(position))));
        self.code.push(self.immediates, Row::pseudo(kind, to), immediate);
    }
}
