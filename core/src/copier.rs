//! Streams instructions from one set of tables through the builder into another.

use std::ops::Range;

use crate::body::Tables;
use crate::builder::Components;
use crate::{Builder, Class, Def, Flags, Inst, Label, Op, View};

/// Maps the values of a source function to those of the function being built.
#[derive(Default)]
pub struct Copier {
    values: Vec<Def>,
    /// The label of each open block and loop, by the row of its opener.
    labels: Vec<(Inst, Label)>,
    operands: Vec<Def>,
}

impl Copier {
    pub fn start(&mut self, source: &Tables) {
        self.values.clear();
        self.values.resize(source.rows(), Def::NONE);
        self.labels.clear();
    }

    /// The copy of a source value. A floating one is copied when it is first needed.
    #[inline]
    pub fn get(&mut self, b: &mut Builder, source: &Tables, def: Def) -> Def {
        match self.values[def.index()] {
            Def::NONE => self.copy_floating(b, source, def),
            copy => copy,
        }
    }

    #[inline]
    pub fn set(&mut self, inst: Inst, copy: Def) {
        self.values[inst.index()] = copy;
    }

    /// The copies of an instruction's operands.
    #[inline]
    pub fn operands(&mut self, b: &mut Builder, source: &Tables, inst: Inst) -> &[Def] {
        self.operands.clear();
        for &operand in source.operands(inst) {
            let copy = self.get(b, source, operand);
            self.operands.push(copy);
        }
        &self.operands
    }

    /// Makes breaks to the source's block or loop go to `label`, until it is [closed](Self::close_label).
    pub fn open_label(&mut self, opener: Inst, label: Label) {
        self.labels.push((opener, label));
    }

    pub fn close_label(&mut self) {
        self.labels.pop();
    }

    /// Where a source break goes.
    pub fn target(&self, source: &Tables, inst: Inst) -> Label {
        let opener: Inst = source.attr(inst);
        self.labels.iter().rfind(|(open, _)| *open == opener).expect("a break is inside its target").1
    }

    /// Maps the phis after the marker at `position` to the builder's first results, and returns the position after them.
    pub fn bind_phis(&mut self, b: &Builder, source: &Tables, position: usize) -> usize {
        let phis = source.phis_after(position);
        for (&phi, &result) in phis.iter().zip(b.results()) {
            self.set(phi, result);
        }
        position + 1 + phis.len()
    }

    /// Copies an instruction that is not control flow.
    #[inline]
    pub fn copy(&mut self, b: &mut Builder, source: &Tables, inst: Inst) {
        b.inherit_line(source, inst);
        let copy = match *source.operands(inst) {
            [x] => self.copy_with(b, source, inst, [x]),
            [x, y] => self.copy_with(b, source, inst, [x, y]),
            [x, y, z] => self.copy_with(b, source, inst, [x, y, z]),
            _ => {
                let operands = self.operands(b, source, inst);
                emit_copy(b, source, inst, operands)
            }
        };
        self.set(inst, copy);
    }

    /// The usual lengths need no list.
    #[inline(always)]
    fn copy_with<const N: usize>(
        &mut self,
        b: &mut Builder,
        source: &Tables,
        inst: Inst,
        mut operands: [Def; N],
    ) -> Def {
        for operand in &mut operands {
            *operand = self.get(b, source, *operand);
        }
        let op = source.op(inst);
        if op.is(Class::ALU) {
            b.with_float_flags(source.flags(inst), |b| b.alu_of(op, operands))
        } else {
            emit_copy(b, source, inst, &operands)
        }
    }

    /// Copies the instruction at `position`, with its phis if it is a marker, and returns the position to go on from,
    /// which is past any code that has become unreachable.
    #[inline]
    pub fn step(&mut self, b: &mut Builder, source: &Tables, position: usize) -> usize {
        let inst = source.insts()[position];
        if source.op(inst).is(Class::CONTROL) {
            return self.step_control(b, source, position);
        }
        self.copy(b, source, inst);
        position + 1
    }

    /// Copies whole regions.
    pub fn copy_range(&mut self, b: &mut Builder, source: &Tables, range: Range<usize>) {
        let mut position = range.start;
        while position < range.end {
            position = self.step(b, source, position);
        }
    }

    fn step_control(&mut self, b: &mut Builder, source: &Tables, position: usize) -> usize {
        // The operands of a marker in skipped code were never copied.
        match b.is_reachable() {
            true => drop(self.operands(b, source, source.insts()[position])),
            false => self.operands.clear(),
        }
        let operands = std::mem::take(&mut self.operands);
        let next = self.step_with(b, source, position, &operands);
        self.operands = operands;
        next
    }

    /// [Copies](Self::step) a marker or a break, with these operands.
    #[inline]
    pub fn step_with(&mut self, b: &mut Builder, source: &Tables, position: usize, operands: &[Def]) -> usize {
        let inst = source.insts()[position];
        let op = source.op(inst);
        let target = (op == Op::Break).then(|| self.target(source, inst));
        self.build_control(b, inst, op, source.flags(inst), target, operands);
        let next = self.bind_phis(b, source, position);
        if b.is_reachable() { next } else { source.region_end(next) }
    }

    /// Builds the counterpart of a source marker or break from new operands, and keeps track of labels.
    pub fn build_control(
        &mut self,
        b: &mut Builder,
        inst: Inst,
        op: Op,
        flags: Flags,
        target: Option<Label>,
        operands: &[Def],
    ) {
        match op {
            Op::Block => self.open_label(inst, b.begin_block()),
            Op::Loop => self.open_label(inst, b.begin_loop(operands, flags)),
            Op::EndBlock => {
                self.close_label();
                b.end_block(operands);
            }
            Op::EndLoop => {
                self.close_label();
                b.end_loop(operands);
            }
            Op::If => b.begin_if(operands[0]),
            Op::Else => b.begin_else(operands),
            Op::EndIf => b.end_if(operands),
            Op::Break => b.break_if(target.expect("a break has a target"), operands[0], &operands[1..]),
            _ => unreachable!("a phi is bound with its marker"),
        }
    }

    #[inline(never)]
    fn copy_floating(&mut self, b: &mut Builder, source: &Tables, def: Def) -> Def {
        debug_assert!(source.op(def).is(Class::FLOATING), "{def:?} is used before it is copied");
        let copy = if source.op(def) == Op::Const {
            b.constant(source.bits(def), source.attr(def))
        } else {
            let operands: Components =
                source.operands(def).iter().map(|&operand| self.get(b, source, operand)).collect();
            emit_copy(b, source, def.inst(), &operands)
        };
        self.set(def.inst(), copy);
        copy
    }
}

#[inline(always)]
fn emit_copy(b: &mut Builder, source: &Tables, inst: Inst, operands: &[Def]) -> Def {
    b.emit(source.op(inst), source.shape(inst), operands, source.attr::<u64>(inst), source.flags(inst))
}
