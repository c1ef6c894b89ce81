//! One backward walk that drops dead instructions, finds where each register dies, and notes who would like to share.
//!
//! Nothing is carried round a loop's back edge. A value from outside that is live at the header lives throughout the
//! loop, so assignment pins it there and ignores the deaths noted for it inside.
//!
//! The lists at labels grow with the product of two sizes. Where they would outgrow the code, the walk is [coarse]
//! instead.

use std::ops::Range;

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::Progress;

use super::coarse;
use crate::isa::Flags;
use crate::machine::{
    Code, Flow, Immediate, Immediates, Jump, Kind, MachineInst, Operand, Register, Registers, Row, Source,
};

/// How many of an instruction's registers die there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deaths {
    /// Read for the last time, or for a jump, needed only by its target.
    pub sources: u32,
    /// Written and never read.
    pub results: u32,
    is_scc_live: bool,
}

#[derive(Component, Debug, Default)]
pub struct Liveness {
    /// How often it has been found.
    pub generation: u64,
    /// For each instruction, last first.
    pub deaths: Vec<Deaths>,
    /// The registers that die, last instruction first, and for each its results before its sources.
    pub dying: Vec<u32>,
    /// For each label, the range of `live` that lists what is live there, apart from its phis. If the walk was
    /// coarse, it lists what the loop that ends there has kept alive.
    pub live_in: Vec<Range<usize>>,
    pub live: Vec<u32>,
    pub is_coarse: bool,
    /// For each register, one that it will be copied to; [`NO_HINT`] if there is none.
    pub hints: Vec<u32>,
}

impl Liveness {
    /// For each instruction from the first: the registers that it reads for the last time, and its unread results.
    pub fn deaths_in_order(&self) -> impl Iterator<Item = (&[u32], &[u32])> {
        deaths_in_order(&self.deaths, &self.dying)
    }

    #[inline]
    pub fn is_scc_live_before(&self, position: u32) -> bool {
        self.deaths.len().checked_sub(1 + position as usize).is_some_and(|index| self.deaths[index].is_scc_live)
    }
}

pub fn deaths_in_order<'a>(deaths: &'a [Deaths], mut dying: &'a [u32]) -> impl Iterator<Item = (&'a [u32], &'a [u32])> {
    deaths.iter().rev().map(move |deaths| {
        let last_read = dying.split_off(dying.len() - deaths.sources as usize..).expect("the sources that die");
        (last_read, dying.split_off(dying.len() - deaths.results as usize..).expect("the results that die"))
    })
}

pub const NO_HINT: u32 = Operand::NONE.index() as u32;
/// How many entries of the lists at labels may be written and read: so many, and so many more for each instruction.
const LIST_BUDGET: (usize, usize) = (1 << 17, 8);
const DEAD: u32 = u32::MAX;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// How many live registers may be listed at labels and jumps. 0 forces the coarse walk, which is how it is tested.
    list_budget: Option<usize>,
}

/// The live scalar and vector registers, as lists that can be read without a search.
#[derive(Default)]
pub struct LiveSet {
    members: [Vec<u32>; 2],
    places: Vec<u32>,
}

/// Drops dead machine instructions, and finds the last use of each virtual register.
pub fn rdna_liveness(
    options: InMut<Options>,
    kernel: Single<(&mut Code, &Immediates, &Registers, &Flow, &mut Liveness)>,
    mut set: Local<LiveSet>,
) -> Progress {
    let (code, immediates, registers, flow, liveness) = kernel.into_inner();
    let (Code { rows, order, is_liveness_current, .. }, liveness) = (code.into_inner(), liveness.into_inner());
    if *is_liveness_current {
        return Ok(false);
    }
    liveness.generation += 1;
    let budget = options.list_budget.unwrap_or(LIST_BUDGET.0 + LIST_BUDGET.1 * order.len());
    // Spilling makes no list shorter.
    let stays_coarse = liveness.is_coarse && registers.has_spilled;
    let mut walk = Walk { registers: &registers.rows, flow, liveness, set: &mut set, is_scc_live: false, listed: 0 };
    if stays_coarse || !walk.run(rows, immediates, order, Some(budget)) {
        walk.run(rows, immediates, order, None);
        coarse::list_kept_by_loops(rows, immediates, order, flow, liveness);
    }
    *is_liveness_current = true;
    Ok(false)
}

struct Walk<'a> {
    registers: &'a [Register],
    flow: &'a Flow,
    liveness: &'a mut Liveness,
    set: &'a mut LiveSet,
    is_scc_live: bool,
    listed: usize,
}

impl Walk<'_> {
    /// Is coarse if there is no budget. Returns whether the budget was enough.
    fn run(
        &mut self,
        rows: &[Row],
        immediates: &Immediates,
        order: &mut Vec<MachineInst>,
        budget: Option<usize>,
    ) -> bool {
        let Walk { liveness, set, registers, .. } = self;
        liveness.is_coarse = budget.is_none();
        liveness.deaths.clear();
        liveness.dying.clear();
        liveness.live.clear();
        liveness.live_in.clear();
        liveness.live_in.resize(self.flow.targets.len(), 0..0);
        liveness.hints.clear();
        liveness.hints.resize(registers.len(), NO_HINT);
        set.members.iter_mut().for_each(Vec::clear);
        set.places.clear();
        set.places.resize(registers.len(), DEAD);
        (self.is_scc_live, self.listed) = (false, 0);

        let (mut position, mut first_kept, budget) = (order.len(), order.len(), budget.unwrap_or(usize::MAX));
        while position > 0 && self.listed <= budget {
            position -= 1;
            let inst = order[position];
            if self.step(&rows[inst.index()], &immediates.0[inst.index()]) {
                first_kept -= 1;
                order[first_kept] = inst;
            }
        }
        order.drain(position..first_kept);
        position == 0
    }

    /// Returns whether the instruction stays.
    #[inline]
    fn step(&mut self, row: &Row, immediate: &Immediate) -> bool {
        let info = row.op.info();
        let sets_live_scc = self.is_scc_live && info.has(Flags::WRITES_SCC);
        let is_live = |dst: Operand| match dst.dwords() {
            0 => false,
            1 => self.set.places[dst.index()] != DEAD,
            _ => self.set.places[dst.indices()].iter().any(|&place| place != DEAD),
        };
        let is_removable = matches!(row.kind, Kind::Pure | Kind::Copy | Kind::ConstantsAddress);
        if is_removable && !sets_live_scc && !is_live(row.dst[0]) && !is_live(row.dst[1]) {
            return false;
        }
        self.is_scc_live = (self.is_scc_live && !sets_live_scc) || info.has(Flags::READS_SCC);
        let start = self.liveness.dying.len();
        for dst in row.dst {
            dst.for_each_virtual(|index| {
                if !self.remove(index) {
                    self.liveness.dying.push(index as u32);
                }
            });
        }
        let middle = self.liveness.dying.len();
        match row.kind {
            Kind::Copy | Kind::KeptCopy => self.copy(row.dst[0].indices(), self.flow.copy_sources(row, immediate)),
            Kind::Label => self.label(immediate.imm as usize),
            Kind::Jump => self.jump(&self.flow.jumps[immediate.imm as usize]),
            _ => {}
        }
        for src in row.src {
            src.for_each_virtual(|index| self.read_dword(index));
        }
        let (results, sources) = (middle - start, self.liveness.dying.len() - middle);
        self.liveness.deaths.push(Deaths {
            sources: sources as u32,
            results: results as u32,
            is_scc_live: self.is_scc_live,
        });
        true
    }

    #[inline]
    fn side(&self, index: usize) -> usize {
        usize::from(self.registers[index].bank.is_vector())
    }

    /// Returns whether the register was live.
    #[inline]
    fn remove(&mut self, index: usize) -> bool {
        let place = self.set.places[index];
        if place == DEAD {
            return false;
        }
        let members = &mut self.set.members[self.side(index)];
        let last = members.pop().expect("a live register");
        if let Some(member) = members.get_mut(place as usize) {
            (*member, self.set.places[last as usize]) = (last, place);
        }
        self.set.places[index] = DEAD;
        true
    }

    #[inline]
    fn read_dword(&mut self, index: usize) {
        if self.set.places[index] == DEAD {
            let members = &mut self.set.members[self.side(index)];
            self.set.places[index] = members.len() as u32;
            members.push(index as u32);
            self.liveness.dying.push(index as u32);
        }
    }

    fn copy(&mut self, destinations: Range<usize>, sources: &[Source]) {
        for (destination, source) in destinations.zip(sources).filter(|(_, source)| source.operand.is_virtual()) {
            let index = source.operand.index();
            if self.registers[index].bank == self.registers[destination].bank && self.liveness.hints[index] == NO_HINT {
                self.liveness.hints[index] = destination as u32;
            }
            self.read_dword(index);
        }
    }

    fn label(&mut self, label: usize) {
        for phi in self.flow.targets[label].phis.clone() {
            self.remove(phi);
        }
        if self.liveness.is_coarse {
            return;
        }
        let start = self.liveness.live.len();
        self.set.members.iter().for_each(|members| self.liveness.live.extend_from_slice(members));
        self.liveness.live_in[label] = start..self.liveness.live.len();
        self.listed += self.liveness.live.len() - start;
    }

    fn jump(&mut self, jump: &Jump) {
        let follows = [jump.branch.is_some(), jump.sources.is_some()];
        for side in (0..2).filter(|&side| follows[side] && jump.is_final && !self.liveness.is_coarse) {
            self.set.members[side].drain(..).for_each(|index| self.set.places[index as usize] = DEAD);
        }
        self.listed += self.liveness.live_in[jump.target.index()].len();
        for place in self.liveness.live_in[jump.target.index()].clone() {
            let index = self.liveness.live[place] as usize;
            if follows[self.side(index)] {
                self.read_dword(index);
            }
        }
        let (phis, sources) = self.flow.phi_sources(jump);
        self.copy(phis, sources);
        self.is_scc_live = jump.branch.is_some_and(|branch| branch.info().has(Flags::READS_SCC));
    }
}
