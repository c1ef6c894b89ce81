//! Builds structured control flow, leaving out what cannot run or does nothing.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Builder;
use crate::{Class, Def, Flags, Inst, Op, Shape, View};

/// An `if` or a block is replaced by selects if it holds no more than this many ALU instructions and nothing else.
const FLATTEN_LIMIT: usize = 8;

/// A block or a loop that is still open, as the target of breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Block,
    Loop,
    If { condition: Def, runs_then: bool, runs_else: bool },
}

#[derive(Debug)]
struct Frame {
    kind: Kind,
    /// The opening marker and its position. A block gets one with its first break; a constant `if` never does.
    opener: Option<(Inst, usize)>,
    scope: u32,
    /// The `else` marker and its position.
    middle: Option<(Inst, usize)>,
    /// The latest break to this frame, in `State::breaks`.
    last_break: Option<u32>,
    /// Values in `State::saved` that reach the end with no marker to hold them.
    fallthrough: Option<Range<usize>>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) reachable: bool,
    pub(super) scope: u32,
    /// How many frames the breaks so far have left, in all.
    pub(super) crossings: usize,
    /// The scope that holds everything outside the frames.
    base_scope: u32,
    open: Vec<bool>,
    frames: Vec<Frame>,
    /// The frames that have a marker, in order.
    marked: Vec<usize>,
    /// Each break, and the one before it to the same frame.
    breaks: Vec<(Inst, Option<u32>)>,
    saved: Vec<Def>,
    /// The instructions that feed the phis being made, and how many operands each has before the values.
    edges: Vec<(Inst, usize)>,
    results: Vec<Def>,
    needs_phi: Vec<bool>,
    /// The scopes around the existing regions that an edit is passing through.
    outer_scopes: Vec<u32>,
}

impl State {
    pub(super) fn reset(&mut self) {
        self.reachable = true;
        (self.scope, self.base_scope) = (0, 0);
        self.open.clear();
        self.open.push(true);
        self.frames.clear();
        self.marked.clear();
        self.crossings = 0;
        self.breaks.clear();
        self.saved.clear();
        self.outer_scopes.clear();
    }

    #[inline]
    pub(super) fn is_open(&self, scope: u32) -> bool {
        self.open[scope as usize]
    }

    fn new_scope(&mut self) -> u32 {
        self.open.push(true);
        self.open.len() as u32 - 1
    }

    fn update_scope(&mut self) {
        self.scope = self.marked.last().map_or(self.base_scope, |&frame| self.frames[frame].scope);
    }

    fn save(&mut self, values: &[Def]) -> Range<usize> {
        self.saved.extend_from_slice(values);
        self.saved.len() - values.len()..self.saved.len()
    }

    fn pop(&mut self) -> Frame {
        let frame = self.frames.pop().expect("an open construct");
        if frame.opener.is_some() {
            self.open[frame.scope as usize] = false;
            self.marked.pop();
            self.update_scope();
        }
        frame
    }

    fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("an open construct")
    }
}

impl Builder {
    /// Whether the instruction built next can run. Those that cannot are dropped.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.control.reachable
    }

    /// How many constructs are open.
    pub fn depth(&self) -> usize {
        self.control.frames.len()
    }

    /// The values of the phis of the loop just begun, or of the construct just ended. Unreachable code has none.
    #[inline]
    pub fn results(&self) -> &[Def] {
        &self.control.results
    }

    pub fn begin_block(&mut self) -> Label {
        self.push_frame(Kind::Block, None)
    }

    /// Ends a block; falling through gives `values` to its [results](Self::results).
    pub fn end_block(&mut self, values: &[Def]) {
        let mut frame = self.control.pop();
        if self.control.reachable {
            frame.fallthrough = Some(self.control.save(values));
        }
        if frame.opener.is_none() {
            return self.pass_through(frame.fallthrough);
        }
        if let (Some((opener, start)), Some(values)) = (frame.opener, frame.fallthrough.clone())
            && self.can_speculate(start + 1, |inst| self.op(inst) == Op::Break && self.attr::<Inst>(inst) == opener)
        {
            return self.flatten_block(start, values, frame.last_break);
        }
        let saved = std::mem::take(&mut self.control.saved);
        self.control.reachable = frame.fallthrough.is_some();
        let end = self.close_region(Op::EndBlock, frame.fallthrough.clone().map_or(&[], |range| &saved[range]));
        self.control.saved = saved;
        self.merge(&[end], frame.last_break);
    }

    /// Begins a loop, whose phis are in [results](Self::results). `hints` may ask for unrolling, or forbid it.
    pub fn begin_loop(&mut self, initial: &[Def], hints: Flags) -> Label {
        self.forget_loads();
        let opener = self.control.reachable.then(|| self.marker(Op::Loop, initial, hints));
        let label = self.push_frame(Kind::Loop, opener);
        self.control.results.clear();
        for &value in initial {
            let phi = self.append(Op::Phi, self.shape(value), &[], 0, Flags::empty());
            self.control.results.push(phi.def());
        }
        label
    }

    /// Ends a loop, which repeats with `next` for its phis. Its breaks give the [results](Self::results).
    pub fn end_loop(&mut self, next: &[Def]) {
        let frame = self.control.pop();
        if frame.opener.is_some() {
            self.close_region(Op::EndLoop, next);
        }
        self.merge(&[], frame.last_break);
    }

    /// Leaves a block or a loop, and gives `values` to its results.
    pub fn break_to(&mut self, target: Label, values: &[Def]) {
        let always = self.bool(true);
        self.break_if(target, always, values);
    }

    /// Leaves a block or a loop where `condition` holds.
    pub fn break_if(&mut self, target: Label, condition: Def, values: &[Def]) {
        let condition = self.decide(condition);
        let known = self.known_condition(condition);
        if !self.control.reachable || known == Some(false) {
            return;
        }
        let target = target.0 as usize;
        self.control.crossings += self.control.frames.len() - target;
        let is_innermost = self.control.marked.last().is_none_or(|&frame| frame <= target);
        if known.is_some() && is_innermost && self.control.frames[target].kind == Kind::Block {
            // Nothing between here and the end of the block runs, so this is falling through.
            self.control.frames[target].fallthrough = Some(self.control.save(values));
            self.control.reachable = false;
            return;
        }
        let opener = match self.control.frames[target].opener {
            Some((opener, _)) => opener,
            None => self.open_block(target),
        };
        let start = self.control.saved.len();
        self.control.saved.push(condition);
        self.control.saved.extend_from_slice(values);
        let saved = std::mem::take(&mut self.control.saved);
        let inst = self.append(Op::Break, Shape::VOID, &saved[start..], opener.0.into(), Flags::empty());
        self.control.saved = saved;
        self.control.saved.truncate(start);
        let previous = self.control.frames[target].last_break.replace(self.control.breaks.len() as u32);
        self.control.breaks.push((inst, previous));
        self.control.reachable = known.is_none();
        if known.is_none() {
            self.assume(condition, false);
        }
    }

    /// Begins an `if`. [`begin_else`](Self::begin_else) and [`end_if`](Self::end_if) must follow.
    pub fn begin_if(&mut self, condition: Def) {
        let condition = self.decide(condition);
        let known = self.known_condition(condition);
        let runs_then = self.control.reachable && known != Some(false);
        let runs_else = self.control.reachable && known != Some(true);
        let opener = (runs_then && runs_else).then(|| self.marker(Op::If, &[condition], Flags::empty()));
        self.push_frame(Kind::If { condition, runs_then, runs_else }, opener);
        self.control.reachable = runs_then;
        if opener.is_some() {
            self.assume(condition, true);
        }
    }

    /// Ends the first arm, which gives `values` to the results.
    pub fn begin_else(&mut self, values: &[Def]) {
        let Frame { kind: Kind::If { condition, runs_else, .. }, opener, scope, .. } = *self.control.top() else {
            panic!("an else outside an if");
        };
        match opener {
            None if self.control.reachable => self.control.top().fallthrough = Some(self.control.save(values)),
            None => {}
            Some((_, position)) => {
                self.control.open[scope as usize] = false;
                if self.control.reachable {
                    let middle = (self.close_region(Op::Else, values), self.insts().len() - 1);
                    let scope = self.control.new_scope();
                    (self.control.top().middle, self.control.top().scope) = (Some(middle), scope);
                } else {
                    // The first arm leaves, so the second can follow the `if` and keep its values in scope.
                    self.control.top().opener = None;
                    self.control.marked.pop();
                    self.control.update_scope();
                    if !self.fuse_break(position, condition) {
                        self.close_region(Op::Else, &[]);
                        self.marker(Op::EndIf, &[], Flags::empty());
                    }
                }
                self.control.update_scope();
                self.assume(condition, false);
            }
        }
        self.control.reachable = runs_else;
    }

    /// Ends the second arm, which gives `values` to the [results](Self::results).
    pub fn end_if(&mut self, values: &[Def]) {
        let frame = self.control.pop();
        let (Kind::If { condition, .. }, Some((_, start)), Some((middle, middle_position))) =
            (frame.kind, frame.opener, frame.middle)
        else {
            let fallthrough = if self.control.reachable { Some(self.control.save(values)) } else { frame.fallthrough };
            return self.pass_through(fallthrough);
        };
        if self.control.reachable {
            if self.can_speculate(start + 1, |inst| inst == middle) {
                return self.flatten(start, middle, condition, values);
            }
            if let [first, second] = self.insts()[start + 1..]
                && let lone = if first == middle { second } else { first }
                && let op @ (Op::Terminate | Op::Demote) = self.op(lone)
            {
                self.body.order.insts.remove(start + 1 + usize::from(first == middle));
                self.flatten(start, middle, condition, values);
                let is_taken = if first == middle { self.not(condition) } else { condition };
                let is_ended = self.and(is_taken, self.operand(lone, 0));
                self.intrinsic(op, Shape::VOID, &[is_ended]);
                return;
            }
        } else if middle_position == start + 1 && self.fuse_lone_break(start, start + 2, condition) {
            let lone = self.body.order.insts.pop().expect("the break");
            self.control.reachable = true;
            self.body.operands.get_mut(lone)[0] = self.not(condition);
            self.body.order.insts.push(lone);
            self.control.results.clear();
            self.control.results.extend_from_slice(self.body.operands(middle));
            return self.assume(condition, true);
        }
        let is_one_way = !self.control.reachable;
        let is_outer_bool = |value: Def| self.shape(value) == Shape::BOOL && self.is_visible(value);
        let edges = self.operands(middle).iter().zip(values).enumerate().filter(|_| !is_one_way);
        let choices = edges.filter(|&(_, (&then, &otherwise))| is_outer_bool(then) && is_outer_bool(otherwise));
        let choices: ArrayVec<_, 4> = choices.map(|(at, (&then, &otherwise))| (at, then, otherwise)).take(4).collect();
        let end = self.close_region(Op::EndIf, values);
        self.merge(&[middle, end], None);
        // A flag that only says which arm ran follows from the condition, and its phi is left unused.
        for (position, then, otherwise) in choices {
            self.control.results[position] = self.choose(condition, then, otherwise);
        }
        if is_one_way {
            self.assume(condition, true);
        }
    }

    /// Builds an `if` whose arms each give one value.
    pub fn if_else(
        &mut self,
        condition: Def,
        then: impl FnOnce(&mut Builder) -> Def,
        otherwise: impl FnOnce(&mut Builder) -> Def,
    ) -> Def {
        self.begin_if(condition);
        let first = then(self);
        self.begin_else(&[first]);
        let second = otherwise(self);
        self.end_if(&[second]);
        self.results().first().copied().unwrap_or(second)
    }

    /// Builds an `if` with one arm and no results.
    pub fn if_then(&mut self, condition: Def, then: impl FnOnce(&mut Builder)) {
        self.begin_if(condition);
        then(self);
        self.begin_else(&[]);
        self.end_if(&[]);
    }

    /// Keeps an instruction of the loaded function in its place, and follows the scopes that it opens and closes.
    #[inline(always)]
    pub(crate) fn keep(&mut self, inst: Inst, op: Op) {
        self.body.order.insts.push(inst);
        if op.is(Class::CONTROL | Class::EFFECT) {
            self.follow(inst, op);
        }
    }

    fn follow(&mut self, inst: Inst, op: Op) {
        if op.is(Class::EFFECT | Class::LOOP) {
            self.note_effect(inst);
        }
        let control = &mut self.control;
        if matches!(op, Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
            control.open[control.base_scope as usize] = false;
            control.base_scope = control.outer_scopes.pop().expect("markers are balanced");
        }
        if matches!(op, Op::If | Op::Else | Op::Block | Op::Loop) {
            control.outer_scopes.push(control.base_scope);
            control.base_scope = control.new_scope();
        }
        control.scope = control.base_scope;
    }

    /// The condition for a break that an edit has found to be always taken. An edit cannot drop the code after it,
    /// so that waits until the function is next copied.
    pub(crate) fn unfolded_true(&mut self) -> Def {
        let never = self.bool(false);
        self.append(Op::Not, Shape::BOOL, &[never], 0, Flags::empty()).def()
    }

    /// An undefined condition may as well be false.
    fn known_condition(&self, condition: Def) -> Option<bool> {
        match self.op(condition) {
            Op::Const | Op::Undef => Some(self.attr::<u64>(condition) != 0),
            _ => None,
        }
    }

    /// Whether the instructions from this position on are few, and can run whatever branch is taken, or else are excused.
    fn can_speculate(&self, start: usize, is_excused: impl Fn(Inst) -> bool) -> bool {
        let insts = &self.insts()[start..];
        let is_work = |&&inst: &&Inst| self.op(inst).is(Class::ALU) && !matches!(self.op(inst), Op::FNeg | Op::FAbs);
        insts.len() <= 4 * FLATTEN_LIMIT
            && insts.iter().all(|&inst| is_excused(inst) || self.is_cheap(inst))
            && insts.iter().filter(is_work).count() <= FLATTEN_LIMIT
    }

    fn is_cheap(&self, inst: Inst) -> bool {
        let op = self.op(inst);
        let divides = op.is(Class::DIVISION) && op != Op::FDiv;
        let is_at_hand =
            op == Op::SystemValue || op == Op::LoadPushConstant && self.op(self.operand(inst, 0)) == Op::Const;
        matches!(op, Op::Vec | Op::Extract) || op.is(Class::ALU) && !divides || is_at_hand
    }

    fn push_frame(&mut self, kind: Kind, opener: Option<(Inst, usize)>) -> Label {
        let mut scope = 0;
        if opener.is_some() {
            scope = self.control.new_scope();
            self.control.scope = scope;
            self.control.marked.push(self.control.frames.len());
        }
        self.control.frames.push(Frame { kind, opener, scope, middle: None, last_break: None, fallthrough: None });
        Label(self.control.frames.len() as u32 - 1)
    }

    fn marker(&mut self, op: Op, operands: &[Def], flags: Flags) -> (Inst, usize) {
        let inst = self.add_row(op, Shape::VOID, operands, 0, flags, 0);
        self.body.order.insts.push(inst);
        (inst, self.insts().len() - 1)
    }

    fn close_region(&mut self, op: Op, values: &[Def]) -> Inst {
        match self.control.reachable {
            true => self.marker(op, values, Flags::empty()).0,
            false => self.marker(op, &[], Flags::UNREACHABLE).0,
        }
    }

    /// Gives a block its marker, as late as its first break allows, so that what came before stays in scope after it.
    fn open_block(&mut self, frame: usize) -> Inst {
        let place = self.control.marked.partition_point(|&marked| marked < frame);
        let inner = self.control.marked.get(place).and_then(|&inner| self.control.frames[inner].opener);
        let position = inner.map_or(self.insts().len(), |(_, position)| position);
        self.control.marked.insert(place, frame);
        let opener = self.add_row(Op::Block, Shape::VOID, &[], 0, Flags::empty(), 0);
        self.body.order.insts.insert(position, opener);
        for inner in &mut self.control.frames[frame + 1..] {
            for (_, position) in inner.opener.iter_mut().chain(&mut inner.middle) {
                *position += 1;
            }
        }
        let scope = self.control.new_scope();
        let frame = &mut self.control.frames[frame];
        (frame.opener, frame.scope) = (Some((opener, position)), scope);
        self.control.update_scope();
        opener
    }

    /// If an arm is nothing but the break at `position`, replaces the `if` at `start` by a conditional break.
    fn fuse_lone_break(&mut self, start: usize, position: usize, condition: Def) -> bool {
        let &[lone] = &self.insts()[position..] else { return false };
        if self.op(lone) != Op::Break {
            return false;
        }
        self.body.operands.get_mut(lone)[0] = condition;
        self.body.order.insts.truncate(start);
        self.body.order.insts.push(lone);
        true
    }

    /// Likewise for a first arm that computes a little before it leaves a block, which may then become selects.
    fn fuse_break(&mut self, start: usize, condition: Def) -> bool {
        let last = self.insts()[self.insts().len() - 1];
        let leaves_block = self.op(last) == Op::Break && self.op(self.attr::<Inst>(last)) == Op::Block;
        if !leaves_block || !self.can_speculate(start + 1, |inst| inst == last) {
            return self.fuse_lone_break(start, start + 1, condition);
        }
        self.body.operands.get_mut(last)[0] = condition;
        self.dissolve(start, |_, _| true);
        true
    }

    /// Removes the marker at `start`, and puts those of the instructions after it that stay in the present scope.
    fn dissolve(&mut self, start: usize, stays: impl Fn(Inst, Op) -> bool) {
        let insts = &mut self.body.order.insts;
        let mut kept = start;
        for position in start + 1..insts.len() {
            let inst = insts[position];
            if stays(inst, self.body.ops.0[inst.index()]) {
                self.scopes[inst.index()] = self.control.scope;
                insts[kept] = inst;
                kept += 1;
            }
        }
        insts.truncate(kept);
    }

    /// Runs all of the block at `start`, and selects the values of the first break that would be taken.
    fn flatten_block(&mut self, start: usize, fallthrough: Range<usize>, mut last_break: Option<u32>) {
        self.dissolve(start, |_, op| op != Op::Break);
        self.pass_through(Some(fallthrough));
        while let Some(index) = last_break {
            let inst;
            (inst, last_break) = self.control.breaks[index as usize];
            for position in 0..self.control.results.len() {
                let (taken, otherwise) = (self.operand(inst, 1 + position), self.control.results[position]);
                self.control.results[position] = self.choose(self.operand(inst, 0), taken, otherwise);
            }
        }
    }

    fn choose(&mut self, condition: Def, then: Def, otherwise: Def) -> Def {
        if then == otherwise {
            return then;
        }
        let condition = self.splat(condition, self.shape(then).components);
        self.select(condition, then, otherwise)
    }

    /// Runs both arms of the `if` at `start`, and selects between their values.
    fn flatten(&mut self, start: usize, middle: Inst, condition: Def, else_values: &[Def]) {
        self.dissolve(start, |inst, _| inst != middle);
        self.control.results.clear();
        for (position, &otherwise) in else_values.iter().enumerate() {
            let result = self.choose(condition, self.operand(middle, position), otherwise);
            self.control.results.push(result);
        }
    }

    /// Ends a construct that has no markers.
    fn pass_through(&mut self, values: Option<Range<usize>>) {
        self.control.reachable = values.is_some();
        self.control.results.clear();
        self.control.results.extend_from_slice(&self.control.saved[values.unwrap_or_default()]);
    }

    /// Makes the results of a construct from its closing markers and its breaks, with phis only where they disagree.
    fn merge(&mut self, markers: &[Inst], mut last_break: Option<u32>) {
        let mut edges = std::mem::take(&mut self.control.edges);
        edges.clear();
        edges.extend(markers.iter().filter(|&&end| !self.flags(end).contains(Flags::UNREACHABLE)).map(|&end| (end, 0)));
        while let Some(index) = last_break {
            let (inst, previous) = self.control.breaks[index as usize];
            edges.push((inst, 1));
            last_break = previous;
        }
        self.control.reachable = !edges.is_empty();
        self.control.results.clear();
        self.control.needs_phi.clear();
        for position in 0..edges.first().map_or(0, |&(inst, skip)| self.operands(inst).len() - skip) {
            let value_on = |&(inst, skip): &(Inst, usize)| self.operand(inst, skip + position);
            let mut defined = edges.iter().map(value_on).filter(|&value| self.op(value) != Op::Undef);
            let first = defined.next().unwrap_or_else(|| value_on(&edges[0]));
            let needs_phi = !self.is_visible(first) || defined.any(|value| value != first);
            let result =
                if needs_phi { self.append(Op::Phi, self.shape(first), &[], 0, Flags::empty()).def() } else { first };
            self.control.results.push(result);
            self.control.needs_phi.push(needs_phi);
        }
        if self.control.needs_phi.contains(&false) {
            for &(inst, skip) in &edges {
                self.body.operands.retain(inst, |position| position < skip || self.control.needs_phi[position - skip]);
            }
        }
        self.control.edges = edges;
    }
}
