//! Helper lanes and discards.
//!
//! A fragment shader that needs its quads whole switches the helpers on at its start, and off after the last
//! instruction that needs them. Meanwhile a mask of the live lanes guards each store.

use tepui_core::{Inst, Op, Result, View};

use super::Selector;
use super::emit::{MASK_AND, MASK_AND_NOT, MASK_MOV, MASK_NOT, MaskOp, ZERO};
use crate::isa::Opcode::*;
use crate::machine::{Bank, Operand, Source};

pub(super) const WHOLE_QUADS: MaskOp = [s_wqm_b32, s_wqm_b64];

impl Selector<'_> {
    pub(super) fn start_helpers(&mut self) {
        let fragment = &self.survey.fragment;
        if fragment.quads_end == 0 {
            return;
        }
        if fragment.discards || fragment.asks_for_helpers || self.survey.needs.writes_memory {
            self.live = self.mask_alu(MASK_MOV, &[self.exec().into()]).operand;
        }
        self.keep(self.for_wave(WHOLE_QUADS), &[self.exec()], &[self.exec().into()]);
    }

    pub(super) fn stop_helpers(&mut self) {
        let live = std::mem::replace(&mut self.live, Operand::NONE);
        if live != Operand::NONE {
            self.keep(self.for_wave(MASK_MOV), &[self.exec()], &[live.into()]);
        }
    }

    /// Selects a store or an atomic, with the helpers off.
    pub(super) fn without_helpers(&mut self, select: impl FnOnce(&mut Self) -> Result<Source>) -> Result<Source> {
        let saved = self.registers.tuple(Bank::Scalar, self.mask_dwords);
        self.keep(self.for_wave([s_and_saveexec_b32, s_and_saveexec_b64]), &[saved], &[self.live.into()]);
        let result = select(self);
        self.keep(self.for_wave(MASK_MOV), &[self.exec()], &[saved.into()]);
        self.forget();
        result
    }

    pub(super) fn is_helper(&mut self) -> Source {
        match self.live {
            Operand::NONE => self.mask_alu(MASK_MOV, &[ZERO]),
            live => self.mask_alu(MASK_NOT, &[live.into()]),
        }
    }

    /// A terminated lane goes on as a helper too, which keeps derivatives useful, unless a loop may wait for it.
    pub(super) fn discard(&mut self, inst: Inst, op: Op, position: usize) {
        let (condition, live) = (self.ir.operand(inst, 0), self.live);
        let ended = if self.may_have_waiting() { self.active_lanes(condition) } else { self.mask(condition) };
        let mut staying = (MASK_AND_NOT, ended);
        if live != Operand::NONE {
            self.keep(self.for_wave(MASK_AND_NOT), &[live], &[live.into(), ended]);
            staying = (MASK_AND, self.mask_alu(WHOLE_QUADS, &[live.into()]));
            if op == Op::Terminate && position < self.survey.fragment.loops_end {
                staying.1 = self.mask_alu(MASK_AND_NOT, &[staying.1, ended]);
            }
        }
        self.drop_lanes(staying.0, staying.1, position);
    }
}
