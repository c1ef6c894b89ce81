//! Lowers the breaks that leave more constructs than SPIR-V allows.

use std::ops::Range;

use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::shader::verbatim::{Templates, Verbatim};
use tepui_core::{Builder, Class, Copier, Def, Error, FunctionId, Label, Op, Progress, Rewriter, View, limits};

use crate::structure::{Structure, follows_terminator};

/// Lowering changes which blocks can end at a continue target, so it may leave work for another round.
const ROUNDS: usize = 8;

#[derive(Default)]
pub struct Lowering {
    /// Each construct that breaks pass through, with a target of theirs. After its own values, it gives a flag and
    /// the values for each such target. Sorted.
    stops: Vec<(usize, usize)>,
    labels: Vec<Option<Label>>,
    copier: Copier,
    values: Vec<Def>,
    results: Vec<Def>,
}

/// Makes each break that SPIR-V forbids leave an inner construct with a flag, which is tested after that construct.
pub fn spirv_lower_breaks(
    mut rewriter: Rewriter,
    kept: Res<Verbatim>,
    mut structure: ResMut<Structure>,
    mut lowering: Local<Lowering>,
) -> Progress {
    for round in 0..ROUNDS {
        structure.analyse(&rewriter.body(FunctionId::ENTRY).tables(), &kept.templates);
        if !lowering.find_stops(&structure)? {
            return structure.check_depth().map(|()| round > 0);
        }
        rewriter.build(FunctionId::ENTRY, |b, sources| {
            lowering.copy(b, &sources.get(FunctionId::ENTRY).tables(), &structure, &kept.templates)
        })?;
    }
    Err(Error::Limit(format!("breaks are still not structured after {ROUNDS} rounds")))
}

impl Lowering {
    fn find_stops(&mut self, structure: &Structure) -> tepui_core::Result<bool> {
        self.stops.clear();
        for &(mut inside, target) in &structure.breaks {
            loop {
                let stop = structure.first_stop(inside, target);
                if stop == target {
                    break;
                }
                self.stops.push((stop, target));
                inside = structure.constructs[stop].parent;
            }
            if self.stops.len() > limits::INSTRUCTIONS {
                return Err(Error::Limit(format!("lowering breaks takes over {} steps", limits::INSTRUCTIONS)));
            }
        }
        self.stops.sort_unstable();
        self.stops.dedup();
        Ok(!self.stops.is_empty())
    }

    fn stops_of(&self, construct: usize) -> Range<usize> {
        let first = |construct| self.stops.partition_point(|&(stop, _)| stop < construct);
        first(construct)..first(construct + 1)
    }

    fn copy(
        &mut self,
        b: &mut Builder,
        source: &Tables,
        structure: &Structure,
        templates: &Templates,
    ) -> tepui_core::Result<()> {
        self.copier.start(source);
        self.labels.clear();
        self.labels.resize(structure.constructs.len(), None);
        let (mut position, mut inside) = (0, 0);
        while let Some(&inst) = source.insts().get(position) {
            let op = source.op(inst);
            if !op.is(Class::CONTROL) {
                self.copier.copy(b, source, inst);
                position += 1;
                continue;
            }
            self.values.clear();
            if b.is_reachable() {
                self.values.extend_from_slice(self.copier.operands(b, source, inst));
            }
            let number = structure.number(inst);
            match op {
                Op::Block => self.labels[number] = Some(b.begin_block()),
                Op::Loop => self.labels[number] = Some(b.begin_loop(&self.values, source.flags(inst))),
                Op::If => b.begin_if(self.values[0]),
                Op::Else => b.begin_else(&self.values),
                Op::EndIf => b.end_if(&self.values),
                Op::EndLoop => b.end_loop(&self.values),
                Op::EndBlock => {
                    self.add_passing(b, source, structure, number, None);
                    b.end_block(&self.values);
                }
                _ => {
                    let is_dead = follows_terminator(source, templates, position);
                    self.leave(b, source, structure, if is_dead { number } else { inside }, number);
                }
            }
            position = self.copier.bind_phis(b, source, position);
            match op {
                Op::Block | Op::Loop | Op::If => inside = number,
                Op::EndBlock | Op::EndLoop | Op::EndIf => {
                    inside = structure.constructs[number].parent;
                    self.pass_on(b, source, structure, number);
                }
                _ => {}
            }
            b.check_size()?;
            if !b.is_reachable() {
                position = source.region_end(position);
            }
        }
        Ok(())
    }

    /// Breaks towards a target. `values` holds the condition, then the values for the target's own phis.
    fn leave(&mut self, b: &mut Builder, source: &Tables, structure: &Structure, inside: usize, target: usize) {
        let (stop, condition) = (structure.first_stop(inside, target), self.values.remove(0));
        let given = if stop == target { 0 } else { self.values.len() };
        if stop != target {
            let own = source.phis_after(structure.constructs[stop].end);
            self.values.extend(own.iter().map(|&phi| b.undef(source.shape(phi))));
        }
        self.add_passing(b, source, structure, stop, Some(target));
        b.break_if(self.labels[stop].expect("a break is inside its target"), condition, &self.values[given..]);
    }

    /// Adds what an edge to the end of a construct gives for the targets beyond it. The values for the one that is
    /// taken are the first in `values`.
    fn add_passing(
        &mut self,
        b: &mut Builder,
        source: &Tables,
        structure: &Structure,
        stop: usize,
        taken: Option<usize>,
    ) {
        for &(_, target) in &self.stops[self.stops_of(stop)] {
            let phis = source.phis_after(structure.constructs[target].end);
            self.values.push(b.bool(taken == Some(target)));
            match taken == Some(target) {
                true => self.values.extend_from_within(..phis.len()),
                false => self.values.extend(phis.iter().map(|&phi| b.undef(source.shape(phi)))),
            }
        }
    }

    /// After a construct, goes on towards the targets of the breaks that stopped at it.
    fn pass_on(&mut self, b: &mut Builder, source: &Tables, structure: &Structure, stop: usize) {
        let count = |construct: usize| source.phis_after(structure.constructs[construct].end).len();
        let mut next = count(stop);
        self.results.clear();
        self.results.extend_from_slice(b.results());
        for place in self.stops_of(stop) {
            if !b.is_reachable() {
                return;
            }
            let target = self.stops[place].1;
            self.values.clear();
            self.values.extend_from_slice(&self.results[next..=next + count(target)]);
            next += self.values.len();
            self.leave(b, source, structure, structure.constructs[stop].parent, target);
        }
    }
}
