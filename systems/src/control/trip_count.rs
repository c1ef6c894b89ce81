//! Counts a loop's iterations by running its integer induction variables.

use arrayvec::ArrayVec;
use tepui_core::body::Tables;
use tepui_core::op::eval;
use tepui_core::{Builder, Class, Copier, Def, Flags, Op, View};

/// How deep the expression behind an exit or a step may be.
const DEPTH: u32 = 6;
const EXITS: usize = 8;
const INDUCTIONS: usize = 8;

/// A loop of a function that is being copied, up to that loop.
pub(super) struct Simulation<'a> {
    pub source: &'a Tables<'a>,
    /// The position of each row in program order.
    pub positions: &'a [u32],
    pub start: usize,
    pub end: usize,
    /// Where the loop that starts at a position ends.
    pub end_of: &'a dyn Fn(usize) -> usize,
    pub copier: &'a mut Copier,
    pub b: &'a mut Builder,
}

/// The phis whose values are known, by their index in the loop's header.
type Inductions = ArrayVec<(usize, u64), INDUCTIONS>;

impl Simulation<'_> {
    /// How often the loop repeats at most, if that is known and no more than `limit`.
    pub fn repeats(&mut self, limit: usize) -> Option<usize> {
        let source = self.source;
        let (opener, latch) = (source.insts()[self.start], source.insts()[self.end]);
        if source.flags(latch).contains(Flags::UNREACHABLE) {
            return Some(0);
        }
        let mut exits = self.exits();
        let mut known = Inductions::new();
        for (index, &initial) in source.operands(opener).iter().enumerate() {
            if let Some(value) = self.value(initial, &Inductions::new(), DEPTH) {
                known.push((index, value));
                // An accumulator that starts at a constant is of no use, and must not crowd the counters out.
                let steps = self.value(source.operand(latch, index), &known, DEPTH).is_some();
                if known.is_full() || !steps {
                    known.pop();
                }
            }
        }
        // Otherwise a loop with a bound that is not known would be run up to the limit, for nothing.
        exits.retain(|&mut (condition, _)| self.may_be_known(condition, &known, DEPTH));
        if exits.is_empty() {
            return None;
        }
        for repeats in 0..=limit {
            if exits.iter().any(|&(condition, leaves_on)| self.value(condition, &known, DEPTH) == Some(leaves_on)) {
                return Some(repeats);
            }
            let step =
                |&(index, _): &(usize, u64)| Some((index, self.value(source.operand(latch, index), &known, DEPTH)?));
            let next: Inductions = known.iter().filter_map(step).collect();
            if next == known {
                break;
            }
            known = next;
        }
        None
    }

    /// The conditions that every iteration tests, each with the value on which it leaves the loop.
    fn exits(&self) -> ArrayVec<(Def, u64), EXITS> {
        let mut exits = ArrayVec::new();
        let (mut depth, mut branch) = (0, Def::NONE);
        let mut position = self.start + 1;
        while position < self.end {
            let inst = self.source.insts()[position];
            let op = self.source.op(inst);
            position = 1 + if op == Op::Loop { (self.end_of)(position) } else { position };
            if !op.is(Class::CONTROL) || op == Op::Loop {
                continue;
            }
            let leaves = depth == 1 && self.source.flags(inst).contains(Flags::UNREACHABLE);
            match op {
                Op::Break if depth == 0 => exits.push((self.source.operand(inst, 0), 1)),
                Op::If if depth == 0 => branch = self.source.operand(inst, 0),
                Op::Else if leaves => exits.push((branch, 1)),
                Op::EndIf if leaves => exits.push((branch, 0)),
                _ => {}
            }
            depth += i32::from(matches!(op, Op::Block | Op::If));
            depth -= i32::from(matches!(op, Op::EndBlock | Op::EndIf));
            if exits.is_full() {
                break;
            }
        }
        exits
    }

    /// Whether some values of the inductions could decide a condition.
    fn may_be_known(&mut self, condition: Def, known: &Inductions, depth: u32) -> bool {
        let source = self.source;
        let is_inside = self.positions[condition.index()] as usize > self.start;
        match source.op(condition) {
            Op::And | Op::Or | Op::Not if is_inside && depth > 0 => {
                source.operands(condition).iter().any(|&operand| self.may_be_known(operand, known, depth - 1))
            }
            _ => self.value(condition, known, depth).is_some(),
        }
    }

    fn value(&mut self, def: Def, known: &Inductions, depth: u32) -> Option<u64> {
        let (source, position) = (self.source, self.positions[def.index()] as usize);
        let op = source.op(def);
        if op.is(Class::FLOATING) {
            return source.as_const(def);
        }
        if position < self.start {
            let copy = self.copier.get(self.b, source, def);
            return self.b.as_const(copy);
        }
        if op == Op::Phi {
            return known.iter().find(|&&(index, _)| self.start + 1 + index == position).map(|&(_, value)| value);
        }
        if depth == 0 || !op.is(Class::ALU) || op.is(Class::FLOAT) || source.shape(def).components > 1 {
            return None;
        }
        let mut values = [Some(0); 3];
        for (value, &operand) in values.iter_mut().zip(source.operands(def)) {
            *value = self.value(operand, known, depth - 1);
        }
        let bits = source.bits(source.operand(def, op.alu().sizing_operand));
        match op {
            Op::And if values[..2].contains(&Some(0)) => Some(0),
            Op::Or if bits == 1 && values[..2].contains(&Some(1)) => Some(1),
            _ => Some(eval::evaluate(op, bits, [values[0]?, values[1]?, values[2]?])),
        }
    }
}
