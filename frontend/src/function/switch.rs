//! Turns a switch into `if`s, one for each chain of cases that fall into one another.

use std::ops::Range;

use rspirv::spirv::Op as Spv;
use tepui_core::{Def, Label, View, limits};

use crate::error::Result;
use crate::instruction::{Instruction, literal};
use crate::module::Kind;
use crate::reader::Reader;

/// Up to this many cases become `else if`s, which the builder may turn into selects. More would nest too deeply, and
/// become a row of `if`s that each leave the switch.
const MOST_NESTED_CASES: usize = 8;

/// The cases of the switches being read, outermost first.
#[derive(Default)]
pub struct Cases {
    cases: Vec<Case>,
    /// Each literal, and the one before it that leads to the same case.
    literals: Vec<(u64, Option<usize>)>,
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

struct Switch {
    header: u32,
    selector: Def,
    /// The default is the first.
    cases: Range<usize>,
}

impl Cases {
    pub fn clear(&mut self) {
        self.cases.clear();
        self.literals.clear();
    }
}

impl Reader<'_> {
    /// Reads a switch as far as its merge block, whose phi values are then above `base`.
    pub(super) fn read_switch(&mut self, i: Instruction, header: u32, merge: u32, base: usize) -> Result {
        let switch = self.collect_cases(i, header)?;
        let cases = switch.cases.clone();
        if cases.len() > 1 {
            cases.clone().try_for_each(|case| self.find_fall_through(case))?;
        }
        for case in cases.clone() {
            self.m.blocks[self.scratch.cases.cases[case].block as usize].case = None;
        }
        let chains = || cases.clone().filter(|&case| self.case(case).fallen_into_from.is_none());
        let in_chains: usize = chains().map(|first| self.chain(first).count()).sum();
        ensure!(in_chains == cases.len(), "cases fall through in a circle");

        // The chain with the default comes last, and needs no condition.
        let last = std::iter::successors(Some(cases.start), |&case| self.case(case).fallen_into_from).last();
        let last = last.expect("the default itself");
        let way_out = self.m.blocks[merge as usize].exit.expect("the caller opened a block");
        let mut open_ifs = 0;
        for first in cases.clone() {
            if first == last || self.case(first).fallen_into_from.is_some() || !self.b.is_reachable() {
                continue;
            }
            let chosen = self.leads_to_chain(&switch, first);
            self.b.begin_if(chosen);
            self.read_chain(&switch, first, merge, base)?;
            if cases.len() <= MOST_NESTED_CASES {
                self.begin_else(base);
                open_ifs += 1;
            } else {
                self.b.break_to(way_out, &self.scratch.stack[base..]);
                self.begin_else(base);
                self.end_if(base);
            }
        }
        self.read_chain(&switch, last, merge, base)?;
        (0..open_ifs).for_each(|_| self.end_if(base));
        self.scratch.cases.cases.truncate(cases.start);
        Ok(())
    }

    fn case(&self, case: usize) -> Case {
        self.scratch.cases.cases[case]
    }

    /// A case, and those that it falls into.
    fn chain(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&case| self.case(case).falls_into)
    }

    /// Adds a case for each distinct target.
    fn collect_cases(&mut self, i: Instruction, header: u32) -> Result<Switch> {
        let [selector, default] = i.operands()?;
        let selector = self.index(selector)?;
        let bits = self.b.bits(selector);
        let first = self.scratch.cases.cases.len();
        self.case_for(self.target(header, default)?);
        for pair in i.rest(3).chunks(if bits == 64 { 3 } else { 2 }) {
            let (&label, value) = pair.split_last().expect("a chunk is not empty");
            let (value, case) = (literal(value, bits)?, self.case_for(self.target(header, label)?));
            let Cases { cases, literals, .. } = &mut self.scratch.cases;
            literals.push((value, cases[case].last_literal.replace(literals.len())));
        }
        Ok(Switch { header, selector, cases: first..self.scratch.cases.cases.len() })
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
            let i = Instruction::at(self.words, info.terminator as usize)?;
            self.m.spend(i.len() as u32)?;
            let (labels, step) = match i.op() {
                Ok(Spv::Branch) => (i.rest(1), 1),
                Ok(Spv::BranchConditional) => (i.rest(2).get(..2).unwrap_or_default(), 1),
                Ok(Spv::Switch) => (i.rest(2), self.switch_step(i)),
                _ => continue,
            };
            for &label in labels.iter().step_by(step) {
                let next = self.target(block, label)?;
                self.scratch.cases.pending.push(next);
            }
        }
        Ok(())
    }

    /// How far apart the labels of a switch are. Its selector has not been read yet, so the width of the literals is
    /// told from the words themselves: the high half of a 64-bit literal is hardly ever a label. A wrong guess cannot
    /// give wrong code: a fall-through that is missed is refused, and one that is imagined never happens.
    fn switch_step(&self, i: Instruction) -> usize {
        let is_label = |&word: &u32| self.m.entry(word).kind == Kind::Label;
        if i.rest(3).len().is_multiple_of(2) && i.rest(2).iter().step_by(2).all(is_label) { 2 } else { 3 }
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
        if case != switch.cases.start {
            return self.or_has_literal(never, switch, case);
        }
        let others = switch.cases.clone().skip(1).fold(never, |any, other| self.or_has_literal(any, switch, other));
        self.b.not(others)
    }

    /// Reads a chain as far as the merge block. Each later case follows a block that holds those before it.
    fn read_chain(&mut self, switch: &Switch, first: usize, merge: u32, base: usize) -> Result {
        let later: Vec<usize> = self.chain(first).skip(1).collect();
        if later.len() > limits::NESTING {
            too_large!("over {} cases fall into one another", limits::NESTING);
        }
        for &case in later.iter().rev() {
            self.scratch.cases.cases[case].label = Some(self.b.begin_block());
        }
        for &case in &later {
            let (Case { block, label, .. }, condition) = (self.case(case), self.leads_to_case(switch, case));
            self.break_along(switch.header, block, label.expect("it was just opened"), condition)?;
        }
        let mut block = self.case(first).block;
        self.push_edge(switch.header, block)?;
        for case in later {
            let Case { block: next, label, .. } = self.case(case);
            self.set_exit(next, label);
            self.read_region(block, base, Some(next))?;
            self.set_exit(next, None);
            self.end_block(base);
            block = next;
        }
        self.read_region(block, base, Some(merge))
    }
}
