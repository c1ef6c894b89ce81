//! Unrolls loops that have a known number of iterations.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::body::Tables;
use tepui_core::shader::{Derefs, Modes};
use tepui_core::{Builder, Class, Copier, Def, Error, Flags, Inst, Op, Progress, Result, Rewriter, View, limits};

use super::trip_count::Simulation;

/// Limits on iterations, and on their product with the size of the body.
const PLAIN: (usize, usize) = (32, 800);
/// Unrolling lets a local array that the loop indexes live in registers.
const INDEXING: (usize, usize) = (256, 16_000);
const REQUESTED_ITERATIONS: usize = 1024;
/// No further loop is unrolled once a function has this many rows, or this many have been repeated.
const ROW_BUDGET: usize = 1 << 20;
/// What an inner loop counts for, as a multiple of its size.
const INNER_WEIGHT: usize = 4;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Which loops may be unrolled. One that runs only once always is.
    loops: Choice,
    /// How large a loop may become when its author asks for unrolling.
    requested_size: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options { loops: Choice::Profitable, requested_size: 64_000 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    /// Those that are small enough, or whose author asks for it.
    Profitable,
    /// Those whose author asks for it.
    Requested,
    None,
}

#[derive(Clone, Copy)]
struct Loop {
    start: usize,
    end: usize,
    size: usize,
    weight: usize,
    indexes_local_array: bool,
}

impl Loop {
    /// Otherwise its count is only a bound, which it may seldom reach.
    fn has_one_exit(&self, source: &Tables) -> bool {
        let opener = source.insts()[self.start];
        let leaves = |&&inst: &&Inst| source.op(inst) == Op::Break && source.attr::<Inst>(inst) == opener;
        let mut exits = source.insts()[self.start..self.end].iter().filter(leaves);
        let is_plain = |&exit: &Inst| {
            let condition = source.operand(exit, 0);
            let condition = source.matches(condition, Op::Not).map_or(condition, |[negated]| negated);
            !matches!(source.op(condition), Op::And | Op::Or)
        };
        exits.next().is_some_and(is_plain) && exits.next().is_none()
    }
}

#[derive(Default)]
pub struct Unroller {
    copier: Copier,
    positions: Vec<u32>,
    /// In program order.
    loops: Vec<Loop>,
    open: Vec<usize>,
    /// The loops being unrolled, each with how often it may still repeat.
    unrolling: Vec<(Loop, usize)>,
    /// The instructions of the iterations that were repeated. Those that fold away take time too.
    visited: usize,
    carried: Vec<Def>,
    options: Options,
    unrolled: bool,
}

/// Unrolls the loops whose iterations can be counted, outermost first, and simplifies each copy as it is made.
pub fn unroll_loops(
    options: InMut<Options>,
    mut rewriter: Rewriter,
    derefs: Single<&Derefs>,
    mut unroller: Local<Unroller>,
) -> Progress {
    (unroller.options, unroller.unrolled) = (*options, false);
    for function in rewriter.functions().ids() {
        if rewriter.body(function).classes().contains(Class::LOOP) {
            rewriter.build(function, |b, sources| {
                let body = sources.get(function);
                let source = &body.tables();
                unroller.measure(source, &derefs);
                unroller.copier.start(source);
                unroller.copy(b, source)
            })?;
        }
    }
    Ok(unroller.unrolled)
}

impl Unroller {
    fn measure(&mut self, source: &Tables, derefs: &Derefs) {
        self.positions.clear();
        self.positions.resize(source.rows(), 0);
        self.loops.clear();
        for (position, &inst) in source.insts().iter().enumerate() {
            self.positions[inst.index()] = position as u32;
            let op = source.op(inst);
            if op == Op::Loop {
                self.open.push(self.loops.len());
                self.loops.push(Loop { start: position, end: 0, size: 0, weight: 0, indexes_local_array: false });
            }
            let Some(&innermost) = self.open.last() else { continue };
            let current = &mut self.loops[innermost];
            current.weight += usize::from(!op.is(Class::DEREF) && !matches!(op, Op::Phi | Op::Extract | Op::Vec));
            if op == Op::DerefArray && source.op(source.operand(inst, 1)) != Op::Const {
                current.indexes_local_array |= derefs.of(source, inst.def()).modes.intersects(Modes::LOCAL);
            } else if op == Op::EndLoop {
                (current.end, current.size) = (position, position - current.start);
                let inner = *current;
                self.open.pop();
                if let Some(&outer) = self.open.last() {
                    self.loops[outer].weight += inner.weight.min(ROW_BUDGET) * INNER_WEIGHT;
                    self.loops[outer].indexes_local_array |= inner.indexes_local_array;
                }
            }
        }
    }

    fn copy(&mut self, b: &mut Builder, source: &Tables) -> Result<()> {
        self.unrolling.clear();
        self.visited = 0;
        let (mut position, mut end) = (0, source.insts().len());
        loop {
            if position < end && source.op(source.insts()[position]) != Op::Loop {
                position = self.copier.step(b, source, position);
                continue;
            }
            position = if position < end {
                self.begin_loop(b, source, position)
            } else if let Some((found, left)) = self.unrolling.pop() {
                self.end_iteration(b, source, found, left)?
            } else {
                return Ok(());
            };
            end = self.unrolling.last().map_or(source.insts().len(), |(found, _)| found.end);
        }
    }

    /// Returns the position to go on from, as do those below.
    fn begin_loop(&mut self, b: &mut Builder, source: &Tables, position: usize) -> usize {
        let found = loop_at(&self.loops, position);
        let Some(repeats) = self.repeats(b, source, found) else { return self.keep(b, source, found) };
        self.unrolled = true;
        self.copier.open_label(source.insts()[position], b.begin_block());
        self.begin_iteration(b, source, found, position, repeats)
    }

    fn repeats(&mut self, b: &mut Builder, source: &Tables, found: Loop) -> Option<usize> {
        let hints = source.flags(source.insts()[found.start]);
        let within = |(iterations, total): (usize, usize), size: usize| iterations.min(total / size.max(1)).max(1);
        let is_chosen = self.options.loops == Choice::Profitable
            || self.options.loops == Choice::Requested && hints.contains(Flags::UNROLL);
        let limit = if !is_chosen || hints.contains(Flags::DONT_UNROLL) || b.rows().max(self.visited) > ROW_BUDGET {
            0
        } else if hints.contains(Flags::UNROLL) {
            within((REQUESTED_ITERATIONS, self.options.requested_size), found.size)
        } else {
            within(
                if found.indexes_local_array && found.weight <= INDEXING.1 && found.has_one_exit(source) {
                    INDEXING
                } else {
                    PLAIN
                },
                found.weight,
            )
        };
        let Loop { start, end, .. } = found;
        let (positions, end_of) = (&self.positions, &|start| loop_at(&self.loops, start).end);
        Simulation { source, positions, start, end, end_of, copier: &mut self.copier, b }.repeats(limit)
    }

    /// Opens a copy of the loop, in which a phi that never changes is its first value.
    fn keep(&mut self, b: &mut Builder, source: &Tables, found: Loop) -> usize {
        let (opener, latch) = (source.insts()[found.start], source.insts()[found.end]);
        let body = self.copier.step(b, source, found.start);
        let phis = source.phis_after(found.start).iter().zip(source.operands(opener)).zip(source.operands(latch));
        for ((&phi, &initial), &next) in phis {
            if next == phi.def() || next == initial {
                let initial = self.copier.get(b, source, initial);
                self.copier.set(phi, initial);
            }
        }
        body
    }

    /// The marker at `edge` gives the phis their values.
    fn begin_iteration(&mut self, b: &mut Builder, source: &Tables, found: Loop, edge: usize, left: usize) -> usize {
        let phis = source.phis_after(found.start);
        self.carried.clear();
        self.carried.extend_from_slice(self.copier.operands(b, source, source.insts()[edge]));
        for (&phi, &value) in phis.iter().zip(&self.carried) {
            self.copier.set(phi, value);
        }
        self.unrolling.push((found, left));
        found.start + 1 + phis.len()
    }

    fn end_iteration(&mut self, b: &mut Builder, source: &Tables, found: Loop, left: usize) -> Result<usize> {
        b.check_size()?;
        if !b.is_reachable() {
            self.copier.close_label();
            b.end_block(&[]);
            let next = self.copier.bind_phis(b, source, found.end);
            return Ok(if b.is_reachable() { next } else { source.region_end(next) });
        }
        self.visited += found.size;
        match left.checked_sub(1) {
            _ if self.visited > limits::COPIED => {
                Err(Error::Limit(format!("unrolling copies over {} instructions", limits::COPIED)))
            }
            Some(left) => Ok(self.begin_iteration(b, source, found, found.end, left)),
            None => Err(Error::Internal("an unrolled loop does not end where it was counted to".into())),
        }
    }
}

fn loop_at(loops: &[Loop], position: usize) -> Loop {
    loops[loops.partition_point(|found| found.start < position)]
}
