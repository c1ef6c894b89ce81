//! Finds which values can share a register with the phis that they feed.
//!
//! A value is live over one stretch of program order. An instruction at position `p` reads at `2p` and writes at
//! `2p + 1`, and phis are written by their marker. Lanes write only their own part of a register, so a copy on an edge
//! disturbs nothing but what is live where the edge leads.

use std::collections::BTreeMap;

use tepui_core::body::Tables;
use tepui_core::{Class, Def, Inst, Op, View};

/// Sets of values that are never live at once.
pub(super) struct Webs {
    /// For each row, a member of its web that is nearer to the leader.
    parents: Vec<u32>,
    /// For each leader, the start and the end of each member's stretch.
    stretches: Vec<BTreeMap<usize, usize>>,
    /// For each marker or break, by row, the position of the marker whose phis it feeds.
    feeds: Vec<usize>,
}

/// Whether a value can live in a register. A parameter may be a pointer.
pub(super) fn fits_register(code: &Tables, def: Def) -> bool {
    let op = code.op(def);
    op.info().has_result && op != Op::Param && !op.is(Class::FLOATING | Class::DEREF | Class::REGISTER)
}

impl Webs {
    pub fn new(code: &Tables) -> Webs {
        let (feeds, ends) = follow_edges(code);
        let mut webs = Webs { parents: (0..code.rows() as u32).collect(), stretches: stretches(code, &ends), feeds };
        // Back edges come late, and their copies cost the most.
        for &inst in code.insts().iter().rev().filter(|&&inst| code.op(inst).is(Class::CONTROL)) {
            for (phi, value) in webs.copies(code, inst).filter(|&(_, value)| fits_register(code, value)) {
                webs.try_join(phi, value);
            }
        }
        webs
    }

    /// The parallel copy on the edge from a marker or a break: each phi, with its value.
    pub fn copies<'a>(&self, code: &'a Tables, inst: Inst) -> impl Iterator<Item = (Def, Def)> + use<'a> {
        let values = &code.operands(inst)[usize::from(matches!(code.op(inst), Op::If | Op::Break))..];
        code.insts()[self.feeds[inst.index()] + 1..].iter().map(|phi| phi.def()).zip(values.iter().copied())
    }

    pub fn leader(&self, mut def: Def) -> Def {
        while self.parents[def.index()] != def.0 {
            def = Def(self.parents[def.index()]);
        }
        def
    }

    pub fn is_alone(&self, def: Def) -> bool {
        self.stretches[self.leader(def).index()].len() == 1
    }

    fn try_join(&mut self, a: Def, b: Def) {
        let mut leaders = [a, b].map(|def| self.leader(def).index());
        leaders.sort_by_key(|&leader| self.stretches[leader].len());
        let [small, large] = leaders;
        let overlaps = |(&start, &end): (&usize, &usize)| {
            self.stretches[large].range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start)
        };
        if !self.stretches[small].iter().any(overlaps) {
            let joined = std::mem::take(&mut self.stretches[small]);
            self.stretches[large].extend(joined);
            self.parents[small] = large as u32;
        }
    }
}

/// By row: the marker that each edge leads to, and the end of each construct.
fn follow_edges(code: &Tables) -> (Vec<usize>, Vec<usize>) {
    let (mut feeds, mut ends, mut open) = (vec![0; code.rows()], vec![0; code.rows()], Vec::new());
    for (position, &inst) in code.insts().iter().enumerate().rev() {
        let op = code.op(inst);
        if matches!(op, Op::EndIf | Op::EndBlock | Op::EndLoop) {
            open.push(position);
        }
        let end = open.last().copied().unwrap_or(0);
        (feeds[inst.index()], ends[inst.index()]) = (end, end);
        if op == Op::Loop {
            (feeds[inst.index()], feeds[code.insts()[end].index()]) = (position, position);
        }
        if matches!(op, Op::If | Op::Block | Op::Loop) {
            open.pop();
        }
    }
    for &inst in code.insts().iter().filter(|&&inst| code.op(inst) == Op::Break) {
        feeds[inst.index()] = ends[code.attr::<Inst>(inst).index()];
    }
    (feeds, ends)
}

fn stretches(code: &Tables, ends: &[usize]) -> Vec<BTreeMap<usize, usize>> {
    let (mut live, mut loops, mut writer) = (vec![(0, 0); code.rows()], Vec::<(usize, usize)>::new(), 0);
    for (position, &inst) in code.insts().iter().enumerate() {
        for operand in code.operands(inst) {
            let (start, end) = &mut live[operand.index()];
            // A value from outside a loop is needed by every iteration.
            let entered = loops.get(loops.partition_point(|&(opener, _)| 2 * opener < *start));
            *end = (*end).max(2 * entered.map_or(position, |&(_, loop_end)| loop_end) + 1);
        }
        match code.op(inst) {
            Op::Loop => loops.push((position, ends[inst.index()])),
            Op::EndLoop => drop(loops.pop()),
            _ => {}
        }
        if code.op(inst) != Op::Phi {
            writer = position;
        }
        live[inst.index()] = (2 * writer + 1, 2 * writer + 2);
    }
    live.into_iter().map(|stretch| BTreeMap::from([stretch])).collect()
}
