//! Finds which values and branches differ between the lanes of a subgroup. A back end says what each instruction gives,
//! and this follows that through control flow.

use bevy_ecs::prelude::*;

use crate::body::Tables;
use crate::shader::Info;
use crate::{Class, Def, Inst, Op, View};

/// A block, an if or a loop.
#[derive(Clone, Copy, Debug)]
pub struct Construct {
    pub opener: Inst,
    /// Positions of its markers in program order.
    pub start: usize,
    pub end: usize,
}

/// How a value is held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// Once for the whole subgroup.
    #[default]
    Scalar,
    /// Like a divergent value, because a scalar unit cannot compute it, though all active lanes agree.
    Uniform,
    /// For each lane.
    Divergent,
}

/// How lanes pass through a construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes {
    /// Some may wait at its end, or at its second arm, while others run.
    pub diverge: bool,
    /// Some may leave it for an outer construct, or be discarded, while others stay.
    pub escape: bool,
    /// Some may come to its end from more than [`NEAR`] constructs deep.
    pub come_from_afar: bool,
    /// A break leaves it for an outer construct.
    is_crossed: bool,
    /// How often a loop has been walked again.
    rounds: u8,
}

#[derive(Component, Debug, Default)]
pub struct Divergence {
    /// For each row. For a break, it says whether the whole subgroup takes it together.
    pub holdings: Vec<Holding>,
    /// For each construct.
    pub lanes: Vec<Lanes>,
    frames: Vec<Frame>,
}

/// So many constructs are few enough for a break to do something about each.
pub const NEAR: usize = 12;

/// A loop that still changes after this many walks is assumed to be as divergent as can be, which bounds the time.
const ROUNDS: u8 = 6;
/// So is every loop once the function has been walked this often over, as nested loops multiply their rounds.
const WALKS: usize = 16;

#[derive(Debug)]
struct Frame {
    index: usize,
    /// Whether lanes may be waiting for it at this point of the walk.
    has_waiting: bool,
    /// Whether what was assumed at the top of a loop has proved wrong.
    is_stale: bool,
    has_assumed: bool,
}

/// Invocations fill subgroups in order, so a subgroup of whole rows or planes has one id along the outer axes.
pub fn is_local_id_uniform(info: &Info, axis: u8) -> bool {
    let inner = |size: [u32; 3]| size[..usize::from(axis.min(2))].iter().product::<u32>();
    info.known_workgroup_size().is_some_and(|size| inner(size).is_multiple_of(info.subgroup_size))
}

impl Divergence {
    /// The constructs are in the order in which they open. `rule` is given each instruction that is not control flow,
    /// with the widest holding among its operands. Those in a loop may come several times.
    #[inline]
    pub fn find(
        &mut self,
        code: Tables,
        constructs: &[Construct],
        mut rule: impl FnMut(&mut Walk, Inst, Op, Holding) -> Holding,
    ) {
        let Divergence { holdings, lanes, frames } = self;
        holdings.clear();
        holdings.resize(code.rows(), Holding::Scalar);
        lanes.clear();
        lanes.resize(constructs.len(), Lanes::default());
        frames.clear();
        let (budget, mut position) = (WALKS * code.insts().len(), 0);
        let mut walk =
            Walk { code, constructs, holdings, lanes, frames, next_construct: 0, loops: 0, budget, is_stale: false };
        while let Some(&inst) = code.insts().get(position) {
            position += 1;
            let op = code.op(inst);
            if !op.is(Class::CONTROL) {
                let widest = code.operands(inst).iter().map(|&operand| walk.of(operand)).max().unwrap_or_default();
                walk.holdings[inst.index()] = rule(&mut walk, inst, op, widest);
            } else if let Some(restart) = walk.control(inst, op) {
                position = restart;
            }
        }
    }
}

/// The analysis, part of the way through a function.
pub struct Walk<'a> {
    code: Tables<'a>,
    constructs: &'a [Construct],
    holdings: &'a mut [Holding],
    lanes: &'a mut [Lanes],
    frames: &'a mut Vec<Frame>,
    next_construct: usize,
    /// How many loops are open.
    loops: u32,
    /// How many more instructions may be walked again. Once there are none, only the outermost loop is repeated.
    budget: usize,
    /// Whether an inner loop is waiting for that.
    is_stale: bool,
}

impl Walk<'_> {
    #[inline]
    pub fn of(&self, def: Def) -> Holding {
        self.holdings[def.index()]
    }

    /// Some lanes may end here.
    pub fn discard(&mut self) {
        self.frames.iter().for_each(|frame| self.lanes[frame.index].escape = true);
    }

    /// The rule relies on something that a later instruction of an open loop may [make untrue](Self::retract).
    pub fn assume(&mut self) {
        self.frames.iter_mut().rev().take_while(|frame| !frame.has_assumed).for_each(|frame| frame.has_assumed = true);
    }

    /// The open loops in which something was [assumed](Self::assume) are walked again.
    pub fn retract(&mut self) {
        self.frames.iter_mut().for_each(|frame| frame.is_stale |= frame.has_assumed);
    }

    /// Returns the position to go on from, if a loop must be walked again.
    fn control(&mut self, inst: Inst, op: Op) -> Option<usize> {
        let code = self.code;
        match op {
            Op::Block | Op::If | Op::Loop => {
                let index = self.next_construct;
                self.next_construct += 1;
                let lanes = &mut self.lanes[index];
                lanes.diverge |= op == Op::If && self.holdings[code.operand(inst, 0).index()] == Holding::Divergent;
                let has_waiting = lanes.diverge && op != Op::Block;
                self.frames.push(Frame { index, has_waiting, is_stale: false, has_assumed: false });
                if op == Op::Loop {
                    self.loops += 1;
                    self.feed_phis(self.constructs[index].start, code.operands(inst), Holding::Scalar);
                }
            }
            Op::Break => self.leave(inst),
            Op::Else | Op::EndIf | Op::EndBlock => {
                let index = self.frames.last().expect("markers are balanced").index;
                self.feed_end(index, code.operands(inst));
                if op != Op::Else {
                    self.frames.pop();
                }
            }
            Op::EndLoop => return self.end_loop(inst),
            _ => {}
        }
        None
    }

    fn leave(&mut self, inst: Inst) {
        let code = self.code;
        let target = code.attr::<Inst>(inst);
        let depth = self.frames.iter().rposition(|frame| self.constructs[frame.index].opener == target);
        let (frame, crossed) = self.frames[depth.expect("a break leaves an open construct")..].split_at_mut(1);
        let frame = &mut frame[0];
        let diverges = self.holdings[code.operand(inst, 0).index()] == Holding::Divergent
            || crossed.iter().any(|frame| frame.has_waiting);
        self.lanes[frame.index].come_from_afar |= diverges && crossed.len() > NEAR;
        for frame in crossed {
            self.lanes[frame.index].is_crossed = true;
            self.lanes[frame.index].escape |= diverges;
        }
        let index = frame.index;
        if diverges {
            self.holdings[inst.index()] = Holding::Divergent;
            frame.has_waiting = true;
            if !std::mem::replace(&mut self.lanes[index].diverge, true) {
                // In the next iteration, the breaks above this one leave lanes behind.
                frame.is_stale |= self.lanes[index].is_crossed;
            }
        }
        self.feed_end(index, &code.operands(inst)[1..]);
    }

    fn end_loop(&mut self, inst: Inst) -> Option<usize> {
        let Frame { index, is_stale, .. } = self.frames.pop().expect("markers are balanced");
        let (Construct { start, end, .. }, code) = (self.constructs[index], self.code);
        let is_hasty = self.lanes[index].rounds >= ROUNDS || self.budget == 0;
        let floor = if is_hasty { Holding::Divergent } else { Holding::Scalar };
        self.loops -= 1;
        self.is_stale |= self.feed_phis(start, code.operands(inst), floor) || is_stale;
        ((self.budget > 0 || self.loops == 0) && std::mem::take(&mut self.is_stale)).then(|| {
            self.budget = self.budget.saturating_sub(end - start);
            self.lanes[index].rounds = self.lanes[index].rounds.saturating_add(1);
            self.next_construct = index;
            start
        })
    }

    fn feed_end(&mut self, index: usize, values: &[Def]) {
        let end = self.constructs[index].end;
        if !self.lanes[index].diverge {
            self.feed_phis(end, values, Holding::Scalar);
            return;
        }
        self.code.phis_after(end).iter().for_each(|phi| self.holdings[phi.index()] = Holding::Divergent);
    }

    /// Widens the phis after a marker to hold these values, and says whether any had to change.
    fn feed_phis(&mut self, marker: usize, values: &[Def], floor: Holding) -> bool {
        let mut changed = false;
        for (phi, &value) in self.code.insts()[marker + 1..].iter().zip(values) {
            let holding = self.of(value).max(floor);
            if holding > self.holdings[phi.index()] {
                self.holdings[phi.index()] = holding;
                changed = true;
            }
        }
        changed
    }
}
