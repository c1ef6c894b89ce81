//! Turns a parallel copy into moves, between registers and spill slots.

use super::resolve::Emitter;
use crate::allocate::assign::{FIRST_SLOT, FIRST_VGPR, HELD_SCALARS, Location};
use crate::isa::Opcode::*;
use crate::isa::{Inst, OperandType, Reg};
use crate::machine::Bank;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum From {
    Location(Location),
    Constant(u32),
}

#[derive(Default)]
pub struct Copies {
    /// Each destination, and what it gets. None is there already.
    pub(super) moves: Vec<(Location, From)>,
    /// For each location, how many waiting moves read it, and what its own waiting move reads.
    readers: Vec<u32>,
    waiting: Vec<Option<From>>,
}

impl Copies {
    pub(super) fn reserve(&mut self, locations: usize) {
        self.readers.resize(locations, 0);
        self.waiting.resize(locations, None);
    }

    pub(super) fn emit(&mut self, out: &mut Emitter) {
        for &(to, from) in &self.moves {
            self.waiting[to as usize] = Some(from);
            if let From::Location(from) = from {
                self.readers[from as usize] += 1;
            }
        }
        // A move can go once nothing needs what it overwrites, and that may free the move to its source.
        for &(first, _) in &self.moves {
            let mut to = first;
            while self.readers[to as usize] == 0
                && let Some(from) = self.waiting[to as usize].take()
            {
                out.transfer(to, from);
                let From::Location(source) = from else { break };
                self.readers[source as usize] -= 1;
                to = source;
            }
        }
        for position in 0..self.moves.len() {
            let (first, _) = self.moves[position];
            if self.waiting[first as usize].is_some() {
                self.emit_cycle(out, first);
            }
        }
    }

    fn emit_cycle(&mut self, out: &mut Emitter, first: Location) {
        let is_vector = out.bank(first).is_vector();
        let swaps = is_vector && !out.has_vector_slots();
        let parked = if is_vector { out.temporary_vgpr + 1 } else { out.temporary_sgpr };
        if !swaps {
            out.transfer(parked, From::Location(first));
        }
        let mut to = first;
        while let Some(From::Location(source)) = self.waiting[to as usize].take() {
            self.readers[source as usize] = 0;
            let [a, b] = [to, source].map(register);
            match swaps {
                true if source == first => {}
                true => out.plain(Inst::with(v_swap_b32, &[a, b], &[b, a])),
                false => out.transfer(to, From::Location(if source == first { parked } else { source })),
            }
            to = source;
        }
    }
}

pub(super) fn register(location: Location) -> Reg {
    Reg(location as u16)
}

impl Emitter<'_> {
    fn bank(&self, location: Location) -> Bank {
        match location {
            ..FIRST_VGPR => Bank::Scalar,
            FIRST_VGPR..FIRST_SLOT => Bank::Vector,
            _ if self.banks.locations(Bank::SpilledScalar).contains(&location) => Bank::SpilledScalar,
            _ => Bank::SpilledVector,
        }
    }

    fn has_vector_slots(&self) -> bool {
        self.banks.vector_slot_words > 0
    }

    /// One move. It leaves `scc` alone.
    fn transfer(&mut self, to: Location, from: From) {
        let (transit_sgpr, transit_vgpr) = (self.temporary_sgpr + 2, self.temporary_vgpr);
        let (source, source_bank, literal) = match from {
            From::Location(location) => (location, self.bank(location), 0),
            From::Constant(bits) => {
                let reg = Reg::inline(bits.into(), OperandType::B32).unwrap_or(Reg::LITERAL);
                (reg.0.into(), Bank::Scalar, bits)
            }
        };
        let (dst, src) = (register(to), register(source));
        let inst = match (self.bank(to), source_bank) {
            (Bank::Scalar, Bank::Scalar) => Inst::with(s_mov_b32, &[dst], &[src]),
            (Bank::Vector, Bank::Scalar | Bank::Vector) => Inst::with(v_mov_b32, &[dst], &[src]),
            (Bank::Scalar, Bank::Vector) => Inst::with(v_readfirstlane_b32, &[dst], &[src]),
            (Bank::Scalar, Bank::SpilledScalar) => {
                self.move_stored_scalar(false, source);
                Inst::with(v_readlane_b32, &[dst], &self.lane_of(source))
            }
            (Bank::SpilledScalar, Bank::Scalar) => {
                let [holder, lane] = self.lane_of(to);
                self.plain(Inst { literal, ..Inst::with(v_writelane_b32, &[holder], &[src, lane, holder]) });
                return self.move_stored_scalar(true, to);
            }
            (Bank::Vector, Bank::SpilledVector) => self.scratch_access(false, self.slot_offset(source), dst),
            (Bank::SpilledVector, Bank::Vector) => self.scratch_access(true, self.slot_offset(to), src),
            (to_bank, _) => {
                let is_scalar =
                    source_bank == Bank::SpilledScalar || (source_bank == Bank::Vector && !to_bank.is_vector());
                let transit = if is_scalar { transit_sgpr } else { transit_vgpr };
                self.transfer(transit, from);
                return self.transfer(to, From::Location(transit));
            }
        };
        self.plain(Inst { literal, ..inst });
    }

    /// The VGPR and the lane of a spilled scalar.
    fn lane_of(&self, location: Location) -> [Reg; 2] {
        let slot = location - self.banks.locations(Bank::SpilledScalar).start;
        let lane = Reg::inline_integer((slot % self.wave_size).into()).expect("a lane number");
        [
            register(if slot < HELD_SCALARS { self.spill_vgpr + slot / self.wave_size } else { self.temporary_vgpr }),
            lane,
        ]
    }

    /// If a spilled scalar lies in scratch memory, moves it from or to [its lane](Self::lane_of).
    fn move_stored_scalar(&mut self, stores: bool, location: Location) {
        let Some(slot) = (location - self.banks.locations(Bank::SpilledScalar).start).checked_sub(HELD_SCALARS) else {
            return;
        };
        let (exec, saved, lane) =
            (Location::from(Reg::EXEC.0), self.temporary_sgpr + 4, 1u64 << (slot % self.wave_size));
        let halves = 0..self.wave_size / 32;
        for half in halves.clone() {
            self.transfer(saved + half, From::Location(exec + half));
            self.transfer(exec + half, From::Constant((lane >> (32 * half)) as u32));
        }
        let offset = self.scalar_spill_offset + 4 * (slot / self.wave_size);
        let access = self.scratch_access(stores, offset, register(self.temporary_vgpr));
        self.plain(access);
        halves.for_each(|half| self.transfer(exec + half, From::Location(saved + half)));
    }

    fn slot_offset(&self, location: Location) -> u32 {
        self.spill_offset + 4 * (location - self.banks.locations(Bank::SpilledVector).start)
    }

    fn scratch_access(&mut self, stores: bool, offset: u32, data: Reg) -> Inst {
        let mut base = Reg::NULL;
        let reach = self.chip.flat_offsets().end as u32;
        if offset >= reach {
            base = register(self.temporary_sgpr + 3);
            self.transfer(self.temporary_sgpr + 3, From::Constant(offset - offset % reach));
        }
        let (opcode, dst, src) =
            if stores { (scratch_store_b32, Reg::NONE, data) } else { (scratch_load_b32, data, Reg::NONE) };
        Inst { imm: (offset % reach) as i32, ..Inst::with(opcode, &[dst], &[base, Reg::NONE, Reg::NONE, src]) }
    }
}
