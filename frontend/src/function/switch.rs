//! Turns a switch into `if`s, one for each chain of cases that fall into one another.

use std::ops::Range;

use rspirv::spirv::Op as Spv;
use tepui_core::{Def, Label, View};

use super::control::{Open, Region};
use crate::error::Result;
use crate::instruction::{Instruction, literal};
use crate::reader::Reader;

/// Up to this many cases become `else if`s, which the builder may turn into selects. More would nest too deeply, and
/// become a row of `if`s that each leave the switch.
const MOST_NESTED_CASES: usize = 8;
/// A longer row is sorted and cut into groups, each behind a test of its range.
const LONGEST_ROW: usize = 64;

/// The cases of the switches being read, outermost first.
#[derive(Default)]
pub struct Cases {
    cases: Vec<Case>,
    /// Each literal, and the one before it that leads to the same case.
    literals: Vec<(u64, Option<usize>)>,
    /// The chains in the order in which they are read.
    chains: Vec<Chain>,
    /// Blocks that the search for fall-through has yet to look at.
    pending: Vec<u32>,
    /// Numbers the searches.
    searches: u32,
}

#[derive(Clone, Copy)]
struct Case {
    block: u32,
    last_literal: Option<usize>,
    falls_into: Option<usize>,
    fallen_into_from: Option<usize>,
    /// Ends just before this case.
    label: Option<Label>,
}

#[derive(Clone, Copy)]
struct Chain {
    /// The least and the greatest of its literals.
    bounds: [u64; 2],
    first: usize,
    /// A short chain is a nest of blocks, each of which ends before a case. A long one is a row of `if`s, each taken by
    /// the lanes that took the one before.
    is_long: bool,
}

/// A switch that is being read.
#[derive(Clone, Copy)]
pub struct Switch {
    header: u32,
    merge: u32,
    selector: Def,
    /// Where its cases and its chains start. They are the last in their lists whenever it goes on. The default is the
    /// first case, and is in the last chain, which needs no condition.
    default: u32,
    first_chain: u32,
    chain: u32,
    case: u32,
    /// How many chains a group has, or 0.
    group: u32,
    /// In a long chain, the lanes that run this case.
    running: Def,
}

impl Cases {
    pub fn clear(&mut self) {
        self.cases.clear();
        self.literals.clear();
        self.chains.clear();
    }
}

impl Reader<'_> {
    /// Returns the first region of a switch.
    pub(super) fn begin_switch(&mut self, i: Instruction, header: u32, merge: u32) -> Result<Region> {
        let (default, selector) = (self.scratch.cases.cases.len(), self.collect_cases(i, header)?);
        let cases = default..self.scratch.cases.cases.len();
        if cases.len() > 1 {
            cases.clone().try_for_each(|case| self.find_fall_through(case))?;
        }
        for case in cases.clone() {
            self.m.blocks[self.scratch.cases.cases[case].block as usize].case = None;
        }
        let first_chain = self.scratch.cases.chains.len() as u32;
        let group = self.collect_chains(cases)?;
        let (default, chain, running) = (default as u32, first_chain, Def::NONE);
        self.begin_chain(Switch { header, merge, selector, default, first_chain, chain, case: 0, group, running })
    }

    /// Returns how many chains go in a group.
    fn collect_chains(&mut self, cases: Range<usize>) -> Result<u32> {
        let (start, mut in_chains, mut of_default) = (self.scratch.cases.chains.len(), 0, None);
        for first in cases.clone() {
            if self.case(first).fallen_into_from.is_some() {
                continue;
            }
            let literals = self.chain(first).flat_map(|case| self.literals(case));
            let bounds = literals.fold([u64::MAX, 0], |[least, most], value| [least.min(value), most.max(value)]);
            let length = self.chain(first).count();
            let chain = Chain { bounds, first, is_long: length > MOST_NESTED_CASES };
            in_chains += length;
            let has_default = self.chain(first).any(|case| case == cases.start);
            match has_default {
                true => of_default = Some(chain),
                false => self.scratch.cases.chains.push(chain),
            }
        }
        ensure!(in_chains == cases.len(), "cases fall through in a circle");
        let row = &mut self.scratch.cases.chains[start..];
        let group = if row.len() > LONGEST_ROW { row.len().isqrt() } else { 0 };
        if group > 0 {
            row.sort_unstable_by_key(|chain| (chain.bounds, chain.first));
        }
        self.scratch.cases.chains.extend(of_default);
        Ok(group as u32)
    }

    fn is_nest(&self, switch: &Switch) -> bool {
        self.scratch.cases.cases.len() - switch.default as usize <= MOST_NESTED_CASES
    }

    /// How many chains come after the present one.
    fn chains_left(&self, switch: &Switch) -> usize {
        self.scratch.cases.chains.len() - 1 - switch.chain as usize
    }

    fn begin_chain(&mut self, mut switch: Switch) -> Result<Region> {
        let Chain { first, is_long, .. } = self.scratch.cases.chains[switch.chain as usize];
        if self.chains_left(&switch) > 0 {
            if switch.group > 0 && (switch.chain - switch.first_chain).is_multiple_of(switch.group) {
                self.begin_group(&switch);
            }
            if !is_long {
                let chosen = self.leads_to_chain(&switch, first);
                self.b.begin_if(chosen);
            }
        }
        switch.case = first as u32;
        if is_long {
            switch.running = self.b.bool(false);
            return self.begin_case_in_row(switch);
        }
        let later: arrayvec::ArrayVec<usize, MOST_NESTED_CASES> = self.chain(first).skip(1).collect();
        for &case in later.iter().rev() {
            self.scratch.cases.cases[case].label = Some(self.b.begin_block());
        }
        for case in later {
            let (Case { block, label, .. }, condition) = (self.case(case), self.leads_to_case(&switch, case));
            self.break_along(switch.header, block, label.expect("it was just opened"), condition)?;
        }
        self.push_edge(switch.header, self.case(first).block)?;
        Ok(self.begin_case(switch))
    }

    fn begin_group(&mut self, switch: &Switch) {
        let count = self.chains_left(switch).min(switch.group as usize);
        let chains = &self.scratch.cases.chains[switch.chain as usize..][..count];
        let (least, most) = (chains[0].bounds[0], chains.iter().fold(0, |most, chain| most.max(chain.bounds[1])));
        let [least, width] = [least, most - least].map(|value| self.b.constant(self.b.bits(switch.selector), value));
        let distance = self.b.isub(switch.selector, least);
        let is_within = self.b.uge(width, distance);
        self.b.begin_if(is_within);
    }

    /// Takes the values of the lanes that fall into a case from the stack.
    fn begin_case_in_row(&mut self, mut switch: Switch) -> Result<Region> {
        let Case { block, falls_into, .. } = self.case(switch.case as usize);
        self.b.begin_if(switch.running);
        self.begin_else();
        self.push_edge(switch.header, block)?;
        self.end_if();
        // Every lane that is left runs the last case of all.
        if falls_into.is_some() || self.chains_left(&switch) > 0 {
            let chosen = self.leads_to_case(&switch, switch.case as usize);
            switch.running = self.b.or(switch.running, chosen);
            self.b.begin_if(switch.running);
        }
        if let Some(next) = falls_into {
            self.scratch.cases.cases[next].label = Some(self.b.begin_block());
        }
        Ok(self.begin_case(switch))
    }

    fn begin_case(&mut self, switch: Switch) -> Region {
        let Case { block, falls_into, .. } = self.case(switch.case as usize);
        let next = falls_into.map(|next| self.case(next));
        next.map(|next| self.set_exit(next.block, next.label));
        self.scratch.open.push(Open::Case(switch));
        Region { block, stop: Some(next.map_or(switch.merge, |next| next.block)) }
    }

    /// Returns the region after a case.
    pub(super) fn end_case(&mut self, mut switch: Switch) -> Result<Region> {
        if let Some(next) = self.case(switch.case as usize).falls_into {
            switch.case = next as u32;
            self.set_exit(self.case(next).block, None);
            self.end_block();
            if !self.scratch.cases.chains[switch.chain as usize].is_long {
                return Ok(self.begin_case(switch));
            }
            self.begin_else();
            self.push_undefined_edge(self.case(next).block)?;
            self.end_if();
            return self.begin_case_in_row(switch);
        }
        let (is_nest, done) = (self.is_nest(&switch), switch.chain - switch.first_chain);
        if self.chains_left(&switch) == 0 {
            (0..if is_nest { done } else { 0 }).for_each(|_| self.end_if());
            self.scratch.cases.cases.truncate(switch.default as usize);
            self.scratch.cases.chains.truncate(switch.first_chain as usize);
            return Ok(Region { block: switch.merge, stop: Some(switch.merge) });
        }
        if is_nest {
            self.begin_else();
        } else {
            let way_out = self.m.blocks[switch.merge as usize].exit.expect("the caller opened a block");
            self.b.break_to(way_out, &self.scratch.stack);
            let ends_group =
                switch.group > 0 && ((done + 1).is_multiple_of(switch.group) || self.chains_left(&switch) == 1);
            for _ in 0..=u32::from(ends_group) {
                self.scratch.stack.clear();
                self.begin_else();
                self.end_if();
            }
        }
        self.begin_chain(Switch { chain: switch.chain + 1, ..switch })
    }

    fn literals(&self, case: usize) -> impl Iterator<Item = u64> {
        let at = |place: Option<usize>| place.map(|place| self.scratch.cases.literals[place]);
        std::iter::successors(at(self.case(case).last_literal), move |&(_, previous)| at(previous)).map(|it| it.0)
    }

    fn case(&self, case: usize) -> Case {
        self.scratch.cases.cases[case]
    }

    /// A case, and those that it falls into.
    fn chain(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&case| self.case(case).falls_into)
    }

    /// Adds a case for each distinct target, and returns the selector.
    fn collect_cases(&mut self, i: Instruction, header: u32) -> Result<Def> {
        let [selector, default] = i.operands()?;
        let selector = self.index(selector)?;
        let bits = self.b.bits(selector);
        self.case_for(self.target(header, default)?);
        for pair in i.rest(3).chunks(if bits == 64 { 3 } else { 2 }) {
            let (&label, value) = pair.split_last().expect("a chunk is not empty");
            let (value, case) = (literal(value, bits)?, self.case_for(self.target(header, label)?));
            let Cases { cases, literals, .. } = &mut self.scratch.cases;
            literals.push((value, cases[case].last_literal.replace(literals.len())));
        }
        Ok(selector)
    }

    fn case_for(&mut self, block: u32) -> usize {
        let cases = &mut self.scratch.cases.cases;
        *self.m.blocks[block as usize].case.get_or_insert_with(|| {
            cases.push(Case { block, last_literal: None, falls_into: None, fallen_into_from: None, label: None });
            cases.len() as u32 - 1
        }) as usize
    }

    /// Searches the blocks of a case for a branch to another.
    fn find_fall_through(&mut self, case: usize) -> Result {
        let start = self.case(case).block;
        self.scratch.cases.searches = self.scratch.cases.searches.checked_add(1).unwrap_or(1);
        self.scratch.cases.pending.clear();
        self.scratch.cases.pending.push(start);
        while let Some(block) = self.scratch.cases.pending.pop() {
            let info = &mut self.m.blocks[block as usize];
            let search = self.scratch.cases.searches;
            if info.exit.is_some() || info.is_read || std::mem::replace(&mut info.seen_from, search) == search {
                continue;
            }
            if let Some(other) = info.case.map(|other| other as usize).filter(|_| block != start) {
                let is_taken = self.scratch.cases.cases[other].fallen_into_from.replace(case).is_some();
                let had_one = self.scratch.cases.cases[case].falls_into.replace(other).is_some();
                ensure!(!is_taken && !had_one, "a case falls into two others, or two into one");
                continue;
            }
            let (merge, i) = (info.merge, Instruction::at(self.words, info.terminator as usize)?);
            let labels = match i.op() {
                Ok(Spv::Branch) => i.rest(1).get(..1),
                Ok(Spv::BranchConditional) => i.rest(2).get(..2),
                // No case of an inner switch may go straight to one of ours.
                Ok(Spv::Switch) => Instruction::at(self.words, merge as usize)?.rest(1).get(..1),
                _ => continue,
            };
            self.m.spend(1)?;
            for &label in labels.unwrap_or_default() {
                let next = self.target(block, label)?;
                self.scratch.cases.pending.push(next);
            }
        }
        Ok(())
    }

    /// Whether `earlier` holds or the selector is one of a case's literals. Conditions are built only where they are
    /// needed, since each takes a register for as long as it waits.
    fn or_has_literal(&mut self, mut earlier: Def, switch: &Switch, case: usize) -> Def {
        let mut next = self.case(case).last_literal;
        while let Some((value, previous)) = next.map(|place| self.scratch.cases.literals[place]) {
            let equal = self.b.ieq(switch.selector, value);
            (earlier, next) = (self.b.or(earlier, equal), previous);
        }
        earlier
    }

    fn leads_to_chain(&mut self, switch: &Switch, first: usize) -> Def {
        let (mut any, mut next) = (self.b.bool(false), Some(first));
        while let Some(case) = next {
            (any, next) = (self.or_has_literal(any, switch, case), self.case(case).falls_into);
        }
        any
    }

    fn leads_to_case(&mut self, switch: &Switch, case: usize) -> Def {
        let never = self.b.bool(false);
        if case != switch.default as usize {
            return self.or_has_literal(never, switch, case);
        }
        let others = (case + 1..self.scratch.cases.cases.len())
            .fold(never, |any, other| self.or_has_literal(any, switch, other));
        self.b.not(others)
    }
}
