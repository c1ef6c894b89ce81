//! Turns a switch into a row of `if`s, one for each chain of cases that fall into one another.

use std::ops::Range;

use rspirv::spirv::Op as Spv;
use tepui_core::{Def, Label, View};

use crate::error::Result;
use crate::instruction::{Instruction, literal};
use crate::reader::Reader;

/// The cases of the switches being read, outermost first.
#[derive(Default)]
pub struct Cases {
    cases: Vec<Case>,
    /// Blocks that the search for fall-through has yet to look at.
    pending: Vec<u32>,
    /// Numbers the searches.
    searches: u32,
}

#[derive(Clone, Copy)]
struct Case {
    block: u32,
    /// Whether the selector leads here. `None` is never.
    condition: Option<Def>,
    falls_into: Option<usize>,
    is_fallen_into: bool,
    /// Ends just before this case.
    label: Option<Label>,
}

impl Cases {
    pub fn clear(&mut self) {
        self.cases.clear();
    }
}

impl Reader<'_> {
    /// Reads all chains but the last, which needs no `if`. Returns where control goes on, with its phi values.
    pub(super) fn read_switch(&mut self, i: Instruction, header: u32, merge: u32, base: usize) -> Result<u32> {
        let cases = self.collect_cases(i, header)?;
        if cases.len() > 1 {
            for case in cases.clone() {
                self.find_fall_through(case, &cases)?;
            }
        }
        for case in cases.clone() {
            self.m.blocks[self.scratch.cases.cases[case].block as usize].case = None;
        }

        // The default comes last, so that its condition is needed only if it is part of a chain.
        let mut last = cases.start;
        let mut length = 1;
        while let Some(earlier) = cases.clone().find(|&case| self.case(case).falls_into == Some(last)) {
            (last, length) = (earlier, length + 1);
            ensure!(
                length <= cases.len().min(tepui_core::limits::NESTING),
                "cases fall through in a circle or too far"
            );
        }
        if length > 1 || self.case(last).falls_into.is_some() {
            let others = self.any_of(cases.start + 1..cases.end);
            self.scratch.cases.cases[cases.start].condition = Some(self.b.not(others));
        }
        let outer = self.m.blocks[merge as usize].exit.expect("the caller opened a block");
        for first in cases.clone() {
            if first != last && !self.case(first).is_fallen_into && self.b.is_reachable() {
                let chosen = self.any_of_chain(first);
                self.b.begin_if(chosen);
                let next = self.read_chain(header, first, base)?;
                self.read_region(next, base, Some(merge))?;
                self.b.break_to(outer, &self.scratch.stack[base..]);
                self.scratch.stack.truncate(base);
                self.begin_else(base);
                self.end_if(base);
            }
        }
        let next = self.read_chain(header, last, base)?;
        self.scratch.cases.cases.truncate(cases.start);
        Ok(next)
    }

    fn case(&self, case: usize) -> Case {
        self.scratch.cases.cases[case]
    }

    /// Adds a case for each distinct target, the default first.
    fn collect_cases(&mut self, i: Instruction, header: u32) -> Result<Range<usize>> {
        let [selector, default] = i.operands()?;
        let selector = self.index(selector)?;
        let bits = self.b.bits(selector);
        let first = self.scratch.cases.cases.len();
        self.case_for(self.target(header, default)?);
        for pair in i.rest(3).chunks(if bits == 64 { 3 } else { 2 }) {
            let (&label, value) = pair.split_last().expect("a chunk is not empty");
            let (value, case) = (literal(value, bits)?, self.case_for(self.target(header, label)?));
            if case != first {
                let equal = self.b.ieq(selector, value);
                let condition = self.case(case).condition.map_or(equal, |earlier| self.b.or(earlier, equal));
                self.scratch.cases.cases[case].condition = Some(condition);
            }
        }
        Ok(first..self.scratch.cases.cases.len())
    }

    fn case_for(&mut self, block: u32) -> usize {
        let cases = &mut self.scratch.cases.cases;
        *self.m.blocks[block as usize].case.get_or_insert_with(|| {
            cases.push(Case { block, condition: None, falls_into: None, is_fallen_into: false, label: None });
            cases.len() as u32 - 1
        }) as usize
    }

    /// Searches the blocks of a case for a branch to another.
    fn find_fall_through(&mut self, case: usize, cases: &Range<usize>) -> Result {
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
                debug_assert!(cases.contains(&other));
                let is_taken = std::mem::replace(&mut self.scratch.cases.cases[other].is_fallen_into, true);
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
        let is_label = |&word: &u32| self.m.entry(word).kind == crate::module::Kind::Label;
        if i.rest(3).len().is_multiple_of(2) && i.rest(2).iter().step_by(2).all(is_label) { 2 } else { 3 }
    }

    fn any_of(&mut self, cases: Range<usize>) -> Def {
        let none = self.b.bool(false);
        let conditions = self.scratch.cases.cases[cases].iter().filter_map(|case| case.condition);
        conditions.fold(none, |any, condition| self.b.or(any, condition))
    }

    fn any_of_chain(&mut self, first: usize) -> Def {
        let none = self.b.bool(false);
        let cases = &self.scratch.cases.cases;
        let chain = std::iter::successors(Some(&cases[first]), |case| case.falls_into.map(|next| &cases[next]));
        chain.filter_map(|case| case.condition).fold(none, |any, condition| self.b.or(any, condition))
    }

    /// Reads a chain up to its last case, which it returns. Each later case follows a block that holds those before.
    fn read_chain(&mut self, header: u32, first: usize, base: usize) -> Result<u32> {
        let mut chain = Vec::new();
        while let Some(next) = self.case(chain.last().copied().unwrap_or(first)).falls_into {
            chain.push(next);
        }
        for &case in chain.iter().rev() {
            self.scratch.cases.cases[case].label = Some(self.b.begin_block());
        }
        for &case in &chain {
            let Case { block, condition: Some(condition), label: Some(label), .. } = self.case(case) else {
                unreachable!("a case in a chain has a condition and a label");
            };
            self.break_along(header, block, label, condition)?;
        }
        let mut block = self.case(first).block;
        self.push_edge(header, block)?;
        for case in chain {
            let Case { block: next, label, .. } = self.case(case);
            self.set_exit(next, label);
            self.read_region(block, base, Some(next))?;
            self.set_exit(next, None);
            self.end_block(base);
            block = next;
        }
        Ok(block)
    }
}
