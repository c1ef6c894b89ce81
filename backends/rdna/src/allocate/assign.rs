//! Gives each virtual register one physical register for its whole life, in one forward walk.

use std::ops::Range;

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::{Error, Progress, invalid};

pub use super::file::{Banks, FIRST_SLOT, FIRST_VGPR, Location};
use super::file::{EVICTED, File, UNASSIGNED, alignment};
use super::liveness::{Liveness, NO_HINT, deaths_in_order};
use super::victims::Costs;
use crate::Output;
use crate::isa::{Flags, Opcode, OperandType, Reg};
use crate::machine::{Bank, Code, Flow, Immediates, Jump, Kind, Operand, Register, Registers, Row, Source};

/// `s102` to `s105` are left for copies and long jumps.
const SGPRS: u32 = 102;
const VGPRS: u32 = 256;
/// Shared registers come in eights, and are numbered after the others.
const SHARED_VGPRS: u32 = 8;
/// Enough for the operands of any one instruction.
const FEWEST_REGISTERS: u32 = 24;
/// Copies between spill slots pass through this many reserved VGPRs.
const TRANSIT_VGPRS: u32 = 2;
/// So many spilled scalars lie in lanes of VGPRs. The rest lie likewise in scratch memory, and a copy of one needs two
/// more SGPRs.
pub const HELD_SCALARS: u32 = 4096;
/// How many scalar and vector slots a walk has at first, and at most. Scratch memory holds no more vectors.
const FIRST_SLOTS: usize = 2048;
const MOST_SLOTS: [usize; 2] = [1 << 20, 1 << 16];

/// Lower limits force spilling, which is how it is tested.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    sgprs: u32,
    vgprs: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { sgprs: SGPRS, vgprs: VGPRS }
    }
}

#[derive(Component, Debug, Default)]
pub struct Assignment {
    /// For each [`Operand::index`]. They are complete only if there are no victims.
    pub locations: Vec<Location>,
    /// The registers to spill.
    pub victims: Vec<u32>,
    pub banks: Banks,
    /// How much of each [`Bank`] is used, leaving out `vcc` and what is reserved.
    pub used: [u32; 4],
    /// The VGPRs after those: first for [`Operand::WHOLE_WAVE`] and for copies, then for spilled scalars.
    pub temporary_vgprs: u32,
    pub spill_vgprs: u32,
}

#[derive(Default)]
pub struct Scratch {
    taken: File,
    /// What is taken at the header of each open loop, after what is never available.
    pinned: Vec<u64>,
    at_target: File,
    owners: Vec<u32>,
    costs: Costs,
    /// The hints that a walk has replaced by plans, and what they were.
    replaced_hints: Vec<(usize, u32)>,
}

/// How VGPRs are chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    /// The lowest that are free, or an operand's.
    Quick,
    /// The tightest gap.
    BestFit,
    /// Tuples as high as they can go, away from single registers.
    BothEnds,
}

type Kernel<'a> = (&'a Code, &'a Immediates, &'a Registers, &'a Flow, &'a mut Liveness, &'a mut Assignment);

/// Assigns physical registers, or if there are too few, chooses what to spill.
pub fn rdna_assign_registers(
    options: InMut<Options>,
    kernel: Single<Kernel>,
    output: Res<Output>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (code, immediates, registers, flow, liveness, assignment) = kernel.into_inner();
    let (liveness, assignment, scratch) = (liveness.into_inner(), assignment.into_inner(), &mut *scratch);
    if !code.is_liveness_current {
        return Err(invalid!("the schedule must run `rdna_liveness` before `rdna_assign_registers`"));
    }
    let count = |bank| registers.rows.iter().filter(|register| register.bank == bank).count();
    let [scalar_slots, vector_slots] =
        if registers.has_spilled { [count(Bank::SpilledScalar), count(Bank::SpilledVector)] } else { [0, 0] };
    let stores_scalars = scalar_slots > HELD_SCALARS as usize;
    let transit = if vector_slots > 0 || stores_scalars { TRANSIT_VGPRS } else { 0 };
    assignment.temporary_vgprs = registers.whole_wave.max(transit);
    assignment.spill_vgprs = 0;
    scratch.costs.clear();

    let mut walk = Walk { code, immediates, registers: &registers.rows, flow, liveness, assignment, scratch };
    let all_vgprs = VGPRS - if registers.has_shared { SHARED_VGPRS } else { 0 };
    let mut limits = [
        options.sgprs.min(SGPRS - 2 * u32::from(stores_scalars)),
        options.vgprs.min(all_vgprs - walk.assignment.temporary_vgprs),
    ];
    // Spilling makes short-lived registers, for which a walk that looks for victims leaves room.
    let mut is_short = [false; 2];
    walk.assignment.banks = Banks::default();
    walk.scratch.replaced_hints.clear();
    // Gaps must not cost a wave that the order of the code allows.
    let goal = code.vgpr_goal.saturating_sub(walk.assignment.temporary_vgprs);
    if !registers.has_spilled && (FEWEST_REGISTERS..limits[1]).contains(&goal) {
        for packing in [Packing::Quick, Packing::BestFit, Packing::BothEnds] {
            match walk.run([limits[0].max(FEWEST_REGISTERS), goal], is_short, packing) {
                Ok(()) => return Ok(false),
                Err(Shortage::First(1)) => {}
                Err(_) => break,
            }
        }
    }
    // The set of taken slots is copied often, so it grows with those in use at once, not with all that are spilled.
    let mut slots = [FIRST_SLOTS; 2];
    loop {
        walk.assignment.banks = Banks {
            scalar_slot_words: scalar_slots.min(slots[0]).div_ceil(64),
            vector_slot_words: vector_slots.min(slots[1]).div_ceil(64),
        };
        let room = [0, 1].map(|side| limits[side].saturating_sub(8 * u32::from(is_short[side])).max(FEWEST_REGISTERS));
        match walk.run(room, is_short, Packing::Quick) {
            Err(Shortage::First(side)) => is_short[side] = true,
            Err(Shortage::Slots(side)) if slots[side] < MOST_SLOTS[side] => {
                slots[side] = MOST_SLOTS[side].min(4 * slots[side]);
            }
            Err(Shortage::Hopeless | Shortage::Slots(_)) => {
                return Err(Error::Limit("more registers are needed than spilling can free".into()));
            }
            Ok(()) if !walk.assignment.victims.is_empty() => return Ok(true),
            Ok(()) => {
                let assignment = &mut *walk.assignment;
                let lanes = output.kernel.launch.wave_size;
                assignment.spill_vgprs =
                    assignment.used[Bank::SpilledScalar as usize].min(HELD_SCALARS).div_ceil(lanes);
                let available = all_vgprs.saturating_sub(assignment.temporary_vgprs + assignment.spill_vgprs);
                if assignment.used[Bank::Vector as usize] <= available {
                    return Ok(false);
                }
                limits[1] = available;
            }
        }
    }
}

enum Shortage {
    /// The scalar (0) or the vector (1) registers ran out, and the walk was not looking for victims among them.
    First(usize),
    Slots(usize),
    Hopeless,
}

struct Walk<'a> {
    code: &'a Code,
    immediates: &'a Immediates,
    registers: &'a [Register],
    flow: &'a Flow,
    liveness: &'a mut Liveness,
    assignment: &'a mut Assignment,
    scratch: &'a mut Scratch,
}

/// The state of one walk.
struct Assigner<'a> {
    registers: &'a [Register],
    flow: &'a Flow,
    hints: &'a mut [u32],
    locations: &'a mut [Location],
    victims: &'a mut Vec<u32>,
    banks: Banks,
    used: [Location; 4],
    taken: &'a mut File,
    pinned: &'a mut Vec<u64>,
    /// Where the innermost loop's words start in `pinned`.
    innermost: usize,
    owners: &'a mut [u32],
    costs: &'a Costs,
    may_evict: [bool; 2],
    packing: Packing,
    replaced_hints: &'a mut Vec<(usize, u32)>,
    is_coarse: bool,
}

impl Walk<'_> {
    fn run(&mut self, [sgprs, vgprs]: [u32; 2], may_evict: [bool; 2], packing: Packing) -> Result<(), Shortage> {
        let Assignment { locations, victims, banks, used, .. } = &mut *self.assignment;
        let Scratch { taken, pinned, at_target, owners, costs, replaced_hints } = &mut *self.scratch;
        let Liveness { deaths, dying, live_in, live, hints, is_coarse, .. } = &mut *self.liveness;
        if may_evict != [false; 2] {
            owners.clear();
            costs.measure(self.code, self.immediates, self.flow, self.registers);
        }
        replaced_hints.drain(..).rev().for_each(|(index, hint)| hints[index] = hint);
        locations.clear();
        locations.extend(0..FIRST_SLOT);
        locations.resize(self.registers.len(), UNASSIGNED);
        victims.clear();
        owners.resize(64 * banks.total_words(), 0);
        let from = |first: u32, word: u32| u64::MAX.checked_shl(first.saturating_sub(64 * word)).unwrap_or(0);
        pinned.clear();
        pinned.extend([from(sgprs, 0), from(sgprs, 1) & !(3 << (Reg::VCC.0 - 64)), u64::MAX, u64::MAX]);
        pinned.extend((0..4).map(|word| from(vgprs, word)));
        pinned.resize(banks.total_words(), 0);
        taken.set(pinned);

        let (registers, flow, banks) = (self.registers, self.flow, banks.clone());
        let mut assigner = Assigner {
            registers,
            flow,
            hints,
            locations,
            victims,
            banks,
            used: [0; 4],
            taken,
            pinned,
            innermost: 0,
            owners,
            costs,
            may_evict,
            packing,
            replaced_hints,
            is_coarse: *is_coarse,
        };
        for (&inst, (last_read, unread)) in self.code.order.iter().zip(deaths_in_order(deaths, dying)) {
            let (row, immediate) = (&self.code.rows[inst.index()], || &self.immediates.0[inst.index()]);
            match row.kind {
                Kind::Label => {
                    let label = immediate().imm as usize;
                    assigner.label(label, &live[live_in[label].clone()]);
                }
                Kind::Jump => {
                    let jump = &flow.jumps[immediate().imm as usize];
                    assigner.release(last_read);
                    assigner.place_phis(jump, &live[live_in[jump.target.index()].clone()], at_target)?;
                }
                Kind::Copy | Kind::KeptCopy => {
                    assigner.release(last_read);
                    assigner.copy(row.dst[0], flow.copy_sources(row, immediate()))?;
                }
                _ => assigner.instruction(row, last_read)?,
            }
            assigner.release(unread);
        }
        let ends = assigner.used;
        let banks = [Bank::Scalar, Bank::Vector, Bank::SpilledScalar, Bank::SpilledVector];
        *used = banks.map(|bank| ends[bank as usize].saturating_sub(assigner.banks.locations(bank).start));
        Ok(())
    }
}

impl Assigner<'_> {
    #[inline]
    fn release(&mut self, dying: &[u32]) {
        let pinned = &self.pinned[self.innermost..];
        dying.iter().for_each(|&index| self.taken.release(self.locations[index as usize], pinned));
    }

    #[inline]
    fn occupy(&mut self, index: usize) {
        let location = self.locations[index];
        self.taken.take(location);
        self.owners[location as usize] = index as u32;
    }

    #[inline]
    fn assign(&mut self, first: usize, dwords: u32, location: Location) {
        Operand::new(first, dwords).for_each_virtual(|index| self.locations[index] = location + (index - first) as u32);
        if !(Location::from(Reg::VCC.0)..FIRST_VGPR).contains(&location) {
            let used = &mut self.used[self.registers[first].bank as usize];
            *used = (*used).max(location + dwords);
        }
    }

    fn label(&mut self, label: usize, live: &[u32]) {
        let (target, words) = (&self.flow.targets[label], self.banks.total_words());
        self.innermost = target.outer_loops() * words;
        self.pinned.truncate(self.innermost + words);
        if self.is_coarse {
            self.release(live);
        } else {
            self.taken.set(&self.pinned[self.innermost..]);
            live.iter().for_each(|&index| self.occupy(index as usize));
        }
        if target.is_header {
            self.pinned.extend_from_slice(&self.taken.0);
            self.innermost += words;
        }
        target.phis.clone().for_each(|phi| self.occupy(phi));
    }

    /// The first jump to a label decides where its phis live, mostly where their values are.
    fn place_phis(&mut self, jump: &Jump, live: &[u32], taken: &mut File) -> Result<(), Shortage> {
        let (phis, sources) = self.flow.phi_sources(jump);
        if phis.is_empty() || self.locations[phis.start] != UNASSIGNED {
            return Ok(());
        }
        let (target, words) = (&self.flow[jump.target], self.banks.total_words());
        if self.is_coarse {
            // Whatever is live at the target is live here.
            std::mem::swap(self.taken, taken);
            let outcome = self.place_among(phis.clone(), sources, taken);
            std::mem::swap(self.taken, taken);
            phis.for_each(|phi| self.taken.release(self.locations[phi], &self.pinned[self.innermost..]));
            return outcome;
        }
        taken.set(&self.pinned[target.outer_loops() * words..][..words]);
        live.iter().for_each(|&index| taken.take(self.locations[index as usize]));
        self.place_among(phis, sources, taken)
    }

    fn place_among(&mut self, phis: Range<usize>, sources: &[Source], taken: &mut File) -> Result<(), Shortage> {
        for (phi, source) in phis.clone().zip(sources) {
            let range = self.banks.locations(self.registers[phi].bank);
            let suits = |location: &Location| range.contains(location) && taken.is_free(*location, 1);
            let wishes = [self.locations[source.operand.index()], self.hinted(phi)];
            if let Some(location) = wishes.into_iter().find(suits) {
                self.assign(phi, 1, location);
                taken.take(location);
            }
        }
        for phi in phis {
            if self.locations[phi] != UNASSIGNED {
                continue;
            }
            let bank = self.registers[phi].bank;
            if let Some(location) = taken.find(self.banks.words(bank), 1, 1) {
                self.assign(phi, 1, location);
                taken.take(location);
            } else {
                self.require_eviction(bank)?;
                self.locations[phi] = EVICTED;
                self.victims.push(phi as u32);
            }
        }
        Ok(())
    }

    /// Where the register that this one is copied to lives, or is planned to.
    #[inline]
    fn hinted(&self, mut index: usize) -> Location {
        for _ in 0..4 {
            if self.hints[index] == NO_HINT {
                break;
            }
            index = self.hints[index] as usize;
            if self.locations[index] != UNASSIGNED {
                return self.locations[index];
            }
        }
        UNASSIGNED
    }

    /// Plans where a tuple will be gathered, when the first of its dwords is computed.
    fn plan_tuple(&mut self, part: usize) -> Location {
        let Register { bank, dwords, position, .. } = self.registers[part];
        let Some(start) = self.find(bank, dwords.into()) else { return UNASSIGNED };
        let first = part - usize::from(position);
        for (index, location) in (first..).zip(start..start + u32::from(dwords)) {
            self.replaced_hints.push((index, std::mem::replace(&mut self.hints[index], location)));
        }
        start + u32::from(position)
    }

    #[inline]
    fn instruction(&mut self, row: &Row, last_read: &[u32]) -> Result<(), Shortage> {
        let info = row.op.info();
        // A wave64 runs in two passes, and the second must not read the mask that the first has written.
        let writes_mask = info.dst.contains(&OperandType::Mask);
        if writes_mask {
            for dst in row.dst.into_iter().filter(|dst| dst.is_virtual()) {
                if !self.registers[dst.index()].bank.is_vector() {
                    self.define(dst, None, Reg::VCC.0.into())?;
                }
            }
        }
        self.release(last_read);
        for dst in row.dst {
            if !dst.is_virtual() || (writes_mask && !self.registers[dst.index()].bank.is_vector()) {
                continue;
            }
            // Staying in the register of an accumulator, or else of the oldest operand, spares copies in loops.
            let accumulates = matches!(row.op, Opcode::v_fma_f32 | Opcode::v_fma_f16) || info.has(Flags::MIX);
            let oldest = || last_read.iter().min().filter(|_| self.packing == Packing::Quick).map(|&it| it as usize);
            let kept = if accumulates { Some(row.src[2].index()) } else { oldest() };
            self.define(dst, None, kept.map_or(UNASSIGNED, |index| self.locations[index]))?;
        }
        Ok(())
    }

    fn copy(&mut self, dst: Operand, sources: &[Source]) -> Result<(), Shortage> {
        let mut position = 0;
        while let Some(register) = self.registers[dst.indices()].get(position) {
            let (first, dwords) = (dst.index() + position, u32::from(register.dwords));
            let parts = (0..).zip(&sources[position..][..dwords as usize]);
            let mut starts = parts.map(|(offset, part)| self.locations[part.operand.index()].wrapping_sub(offset));
            let wish = starts.find(|&start| self.suits(register.bank, start, dwords));
            self.define(Operand::new(first, dwords), wish, UNASSIGNED)?;
            position += dwords as usize;
        }
        Ok(())
    }

    #[inline]
    fn find(&self, bank: Bank, dwords: u32) -> Option<Location> {
        let words = self.banks.words(bank);
        match self.packing {
            Packing::BestFit if bank == Bank::Vector => self.taken.best_fit(words, dwords),
            Packing::BothEnds if bank == Bank::Vector && dwords > 1 => self.taken.find_highest(words, dwords),
            _ => self.taken.find(words, dwords, alignment(bank, dwords)),
        }
    }

    #[inline]
    fn suits(&self, bank: Bank, start: Location, dwords: u32) -> bool {
        self.banks.locations(bank).contains(&start)
            && start & (alignment(bank, dwords) - 1) == 0
            && self.taken.is_free(start, dwords)
    }

    /// Places a tuple, unless it is written again in place.
    #[inline]
    fn define(&mut self, dst: Operand, chosen: Option<Location>, fallback: Location) -> Result<(), Shortage> {
        let (first, dwords) = (dst.index(), dst.dwords());
        if self.locations[first] == UNASSIGNED {
            let bank = self.registers[first].bank;
            let location =
                (chosen.or_else(|| self.wished(first, bank, dwords, fallback))).or_else(|| self.find(bank, dwords));
            let location = location.map_or_else(|| self.evict(bank, dwords), Ok)?;
            self.assign(first, dwords, location);
        }
        dst.for_each_virtual(|index| self.occupy(index));
        Ok(())
    }

    #[inline]
    fn wished(&mut self, first: usize, bank: Bank, dwords: u32, fallback: Location) -> Option<Location> {
        let hint = self.hints[first];
        if hint != NO_HINT {
            let mut location = self.hinted(first);
            if location == UNASSIGNED && self.registers[hint as usize].dwords > 1 {
                location = self.plan_tuple(hint as usize);
            }
            if self.suits(bank, location, dwords) {
                return Some(location);
            }
        }
        self.suits(bank, fallback, dwords).then_some(fallback)
    }

    fn require_eviction(&self, bank: Bank) -> Result<(), Shortage> {
        let side = usize::from(bank.is_vector());
        match self.may_evict[side] {
            _ if bank.is_spilled() => Err(Shortage::Slots(side)),
            true => Ok(()),
            false => Err(Shortage::First(side)),
        }
    }

    /// Frees the run of registers that is cheapest to spill.
    #[cold]
    fn evict(&mut self, bank: Bank, dwords: u32) -> Result<Location, Shortage> {
        self.require_eviction(bank)?;
        let (mut start, mut least) = (None, f32::INFINITY);
        for word in self.banks.words(bank) {
            let mut costs = [0.0; 64];
            for (cost, &owner) in costs.iter_mut().zip(&self.owners[64 * word..]) {
                *cost = self.costs.of(owner);
            }
            tepui_core::set_bits(!self.taken.0[word]).for_each(|bit| costs[bit as usize] = 0.0);
            tepui_core::set_bits(self.pinned[word]).for_each(|bit| costs[bit as usize] = f32::INFINITY);
            let mut first = 0;
            while let Some(run) = costs.get(first..first + dwords as usize) {
                let cost = if let &[only] = run { only } else { run.iter().sum() };
                if cost < least {
                    (start, least) = (Some((64 * word + first) as Location), cost);
                }
                first += alignment(bank, dwords) as usize;
            }
        }
        let start = start.ok_or(Shortage::Hopeless)?;
        for location in start..start + dwords {
            if !self.taken.is_free(location, 1) {
                let owner = self.owners[location as usize] as usize;
                tuple_of(self.registers, owner).for_each(|index| self.evict_dword(index));
            }
        }
        Ok(start)
    }

    fn evict_dword(&mut self, index: usize) {
        let location = std::mem::replace(&mut self.locations[index], EVICTED);
        self.victims.push(index as u32);
        if location != EVICTED && self.owners[location as usize] == index as u32 {
            let (word, bit) = (location as usize / 64, 1 << (location % 64));
            self.taken.0[word] &= !bit;
            self.pinned.chunks_mut(self.banks.total_words()).skip(1).for_each(|pinned| pinned[word] &= !bit);
        }
    }
}

fn tuple_of(registers: &[Register], index: usize) -> Range<usize> {
    let first = index - usize::from(registers[index].position);
    first..first + usize::from(registers[index].dwords)
}
