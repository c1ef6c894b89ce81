//! Writes constructs as blocks, with no more blocks than SPIR-V's rules call for.

use rspirv::spirv::{LoopControl, Op as Spv};
use tepui_core::body::SourceLine;
use tepui_core::shader::verbatim::Id;
use tepui_core::{Def, Flags, Inst, Op, Result, View, invalid};

use super::Writer;
use crate::globals::Kind;
use crate::select::{Piece, condition, edge_values};
use crate::structure::{Construct, Role};

/// The words of a loop's phi, and the place in it of the value from the back edge.
const PHI_WORDS: usize = 7;
const BACK_EDGE: usize = 5;

/// The state of a construct.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The block after it.
    merge: Id,
    /// A loop's header, or the block of an `if`'s second arm.
    other: Id,
    continue_target: Id,
    /// Where a loop's phis and its `OpLoopMerge` are, to be completed.
    phis: usize,
    loop_merge: usize,
    /// One more than the place of the latest edge to `merge`, or 0.
    last_edge: u32,
    outer_scope: u32,
}

#[derive(Clone, Copy)]
pub struct Edge {
    from: Id,
    first_value: u32,
    previous: u32,
}

impl Writer<'_> {
    pub(super) fn begin_block(&mut self, label: Id) {
        self.emit(Spv::Label, &[label]);
        (self.block, self.is_merge_block, self.line) = (label, false, SourceLine::default());
    }

    pub(super) fn end_block(&mut self, op: Spv, operands: &[u32]) {
        self.write_loop_merge();
        self.emit(op, operands);
        self.block = 0;
    }

    fn write_loop_merge(&mut self) {
        let Some(number) = self.header_of.take() else { return };
        let hints = self.code.flags(self.code.insts()[self.structure.constructs[number].start]);
        let mut control = LoopControl::NONE;
        control.set(LoopControl::UNROLL, hints.contains(Flags::UNROLL));
        control.set(LoopControl::DONT_UNROLL, hints.contains(Flags::DONT_UNROLL));
        self.s.frames[number].loop_merge = self.out.words.len();
        self.emit(Spv::LoopMerge, &[self.s.frames[number].merge, 0, control.bits()]);
    }

    fn go_on_in_new_block(&mut self) {
        let label = self.globals.fresh();
        self.end_block(Spv::Branch, &[label]);
        self.begin_block(label);
    }

    /// A loop's header can head no other construct, and can end only in a branch.
    pub(super) fn leave_header(&mut self) {
        if self.header_of.is_some() {
            self.go_on_in_new_block();
        }
    }

    /// Writes a marker or a break, with its phis. Returns the position to go on from.
    pub(super) fn write_control(&mut self, inst: Inst, position: usize) -> Result<usize> {
        let number = self.structure.number(inst);
        let construct = self.structure.constructs[number];
        match self.code.op(inst) {
            Op::If => return self.begin_if(inst, number, construct),
            Op::Else => {
                self.reach_merge(inst, number)?;
                self.close_scope(number);
                self.open_scope(number);
                if self.s.frames[number].other != 0 {
                    self.begin_block(self.s.frames[number].other);
                }
            }
            Op::Block => self.begin_breakable(number, construct.role),
            Op::Loop => self.begin_loop(inst, number, position)?,
            Op::Break => self.write_break(inst, number, position)?,
            Op::EndLoop => {
                self.end_loop(inst, number)?;
                self.merge(number, construct)?;
            }
            _ if matches!(construct.role, Role::Plain | Role::Return) => {
                self.inside = construct.parent;
                for (&phi, &value) in self.code.phis_after(position).iter().zip(self.code.operands(inst)) {
                    let id = if self.block == 0 { 0 } else { self.value(value, self.type_of(phi))? };
                    self.define(phi, id);
                }
            }
            _ => {
                self.reach_merge(inst, number)?;
                self.merge(number, construct)?;
            }
        }
        Ok(position + 1 + self.code.phis_after(position).len())
    }

    fn type_of(&self, phi: Inst) -> Id {
        self.selection.rows[phi.index()].ty
    }

    fn open_scope(&mut self, number: usize) {
        self.s.frames[number].outer_scope = self.scope;
        (self.scope, self.inside) = (self.s.scopes.len() as u32, number);
        self.s.scopes.push(true);
    }

    fn close_scope(&mut self, number: usize) {
        self.s.scopes[self.scope as usize] = false;
        (self.scope, self.inside) = (self.s.frames[number].outer_scope, self.structure.constructs[number].parent);
    }

    /// Lists the ids that a marker or a break gives to its phis, and returns where they start.
    fn list_values(&mut self, marker: Inst) -> Result<usize> {
        let (first, values) = (self.s.edge_values.len(), edge_values(self.code, marker));
        if !values.is_empty() {
            for (&phi, &value) in self.structure.phis_fed_by(self.code, marker).iter().zip(values) {
                let id = self.value(value, self.type_of(phi))?;
                self.s.edge_values.push(id);
            }
        }
        Ok(first)
    }

    /// Notes that this block is about to branch to a construct's merge block.
    fn add_edge(&mut self, marker: Inst, number: usize) -> Result<()> {
        let first_value = self.list_values(marker)? as u32;
        let previous = std::mem::replace(&mut self.s.frames[number].last_edge, self.s.edges.len() as u32 + 1);
        self.s.edges.push(Edge { from: self.block, first_value, previous });
        Ok(())
    }

    fn reach_merge(&mut self, marker: Inst, number: usize) -> Result<()> {
        if self.block != 0 {
            self.add_edge(marker, number)?;
            self.end_block(Spv::Branch, &[self.s.frames[number].merge]);
        }
        Ok(())
    }

    fn condition(&mut self, inst: Inst) -> Result<(Id, bool)> {
        let ((condition, is_negated), ty) = (condition(self.code, inst), self.globals.scalar(Kind::Bool, 1));
        Ok((self.value(condition, ty)?, is_negated))
    }

    fn branch(&mut self, (condition, is_negated): (Id, bool), then: Id, otherwise: Id) {
        let operands = if is_negated { [condition, otherwise, then] } else { [condition, then, otherwise] };
        self.end_block(Spv::BranchConditional, &operands);
    }

    /// An arm with nothing in it gets no block.
    fn begin_if(
        &mut self,
        inst: Inst,
        number: usize,
        Construct { start, middle, end, .. }: Construct,
    ) -> Result<usize> {
        self.leave_header();
        let (condition, merge) = (self.condition(inst)?, self.globals.fresh());
        let is_empty = |range: std::ops::Range<usize>| {
            self.code.insts()[range].iter().all(|&it| {
                !self.code.op(it).is(tepui_core::Class::CONTROL) && self.selection.rows[it.index()].opcode == 0
            })
        };
        let skips_else = is_empty(middle + 1..end);
        let skips_then = !skips_else && is_empty(start + 1..middle);
        if skips_else || skips_then {
            self.add_edge(self.code.insts()[if skips_else { end } else { middle }], number)?;
        }
        let [then, otherwise] = [skips_then, skips_else].map(|skips| if skips { merge } else { self.globals.fresh() });
        (self.s.frames[number].merge, self.s.frames[number].other) = (merge, if skips_else { 0 } else { otherwise });
        self.emit(Spv::SelectionMerge, &[merge, 0]);
        self.branch(condition, then, otherwise);
        self.open_scope(number);
        if !skips_then {
            self.begin_block(then);
        }
        Ok(start + 1)
    }

    fn begin_breakable(&mut self, number: usize, role: Role) {
        self.inside = number;
        if matches!(role, Role::Plain | Role::Return) {
            return;
        }
        let merge = self.globals.fresh();
        self.s.frames[number].merge = merge;
        if role == Role::Switch {
            self.leave_header();
            let (ty, body) = (self.globals.integer(Kind::Unsigned, 32), self.globals.fresh());
            let selector = self.globals.constant(ty, 0);
            self.emit(Spv::SelectionMerge, &[merge, 0]);
            self.end_block(Spv::Switch, &[selector, body]);
            self.begin_block(body);
        }
        self.open_scope(number);
    }

    fn begin_loop(&mut self, inst: Inst, number: usize, position: usize) -> Result<()> {
        let (first, before, header) = (self.list_values(inst)?, self.block, self.globals.fresh());
        self.end_block(Spv::Branch, &[header]);
        self.begin_block(header);
        let frame = &mut self.s.frames[number];
        (frame.other, frame.merge, frame.phis) = (header, self.globals.fresh(), self.out.words.len());
        for (place, &phi) in (first..).zip(self.code.phis_after(position)) {
            let (ty, id) = (self.type_of(phi), self.globals.fresh());
            self.check_mergeable(ty)?;
            self.emit(Spv::Phi, &[ty, id, self.s.edge_values[place], before, 0, 0]);
            self.define(phi, id);
        }
        self.header_of = Some(number);
        self.open_scope(number);
        Ok(())
    }

    /// Makes this block, or one after it, the one that branches back to a loop's header.
    fn become_latch(&mut self, end: Inst, number: usize) -> Result<()> {
        if self.s.frames[number].continue_target == 0 {
            if self.is_merge_block {
                self.go_on_in_new_block();
            }
            self.s.frames[number].continue_target = self.block;
        }
        let first = self.list_values(end)?;
        self.complete_phis(number, first);
        Ok(())
    }

    /// Gives a loop's phis the values that have just been listed.
    fn complete_phis(&mut self, number: usize, first: usize) {
        for (place, &value) in self.s.edge_values[first..].iter().enumerate() {
            let at = self.s.frames[number].phis + place * PHI_WORDS + BACK_EDGE;
            self.out.words[at..at + 2].copy_from_slice(&[value, self.block]);
        }
    }

    fn end_loop(&mut self, inst: Inst, number: usize) -> Result<()> {
        let header = self.s.frames[number].other;
        if self.block != 0 {
            self.become_latch(inst, number)?;
            self.end_block(Spv::Branch, &[header]);
        } else if self.s.frames[number].continue_target == 0 {
            // A loop that never repeats still needs a back edge.
            let (label, first) = (self.globals.fresh(), self.s.edge_values.len());
            self.begin_block(label);
            for &phi in self.structure.phis_fed_by(self.code, inst) {
                let anything = self.undef(self.type_of(phi));
                self.s.edge_values.push(anything);
            }
            self.complete_phis(number, first);
            self.s.frames[number].continue_target = label;
            self.end_block(Spv::Branch, &[header]);
        }
        let Frame { loop_merge, continue_target, .. } = self.s.frames[number];
        self.out.words[loop_merge + 2] = continue_target;
        Ok(())
    }

    fn write_break(&mut self, inst: Inst, target: usize, position: usize) -> Result<()> {
        let (Construct { role, end, .. }, merge) = (self.structure.constructs[target], self.s.frames[target].merge);
        if self.structure.first_stop(self.inside, target) != target {
            return Err(invalid!("`spirv_lower_breaks` runs before `spirv_write_function`"));
        }
        if role == Role::Return {
            return self.write_return(inst);
        }
        if self.code.always_breaks(inst) {
            return self.reach_merge(inst, target);
        }
        let branches_back = role == Role::Loop && position + 1 == end;
        if branches_back {
            self.become_latch(self.code.insts()[end], target)?;
        }
        let condition = self.condition(inst)?;
        self.add_edge(inst, target)?;
        let next = if branches_back { self.s.frames[target].other } else { self.globals.fresh() };
        self.branch(condition, merge, next);
        if !branches_back {
            self.begin_block(next);
        }
        Ok(())
    }

    fn write_return(&mut self, inst: Inst) -> Result<()> {
        self.leave_header();
        if self.code.always_breaks(inst) {
            self.end_block(Spv::Return, &[]);
            return Ok(());
        }
        let condition = self.condition(inst)?;
        self.write_lone_arm(condition, |_| None);
        Ok(())
    }

    /// Writes a selection whose one arm returns, or branches to the block that `end` gives. Returns the arm's label.
    fn write_lone_arm(&mut self, condition: (Id, bool), end: fn(Id) -> Option<Id>) -> Id {
        let (arm, merge) = (self.globals.fresh(), self.globals.fresh());
        self.emit(Spv::SelectionMerge, &[merge, 0]);
        self.branch(condition, arm, merge);
        self.begin_block(arm);
        match end(merge) {
            Some(next) => self.end_block(Spv::Branch, &[next]),
            None => self.end_block(Spv::Return, &[]),
        }
        self.begin_block(merge);
        self.is_merge_block = true;
        arm
    }

    /// Chooses between two values of a type that `OpSelect` does not take.
    pub(super) fn select_by_branching(&mut self, inst: Inst, ty: Id) -> Result<()> {
        self.leave_header();
        let mut ids = [0; 3];
        for (id, &piece) in ids.iter_mut().zip(self.pieces(inst)) {
            let (def, ty): (Def, Id) = if let Piece::Value(def, ty) = piece { (def, ty) } else { continue };
            *id = self.value(def, ty)?;
        }
        let ([condition, then, otherwise], before) = (ids, self.block);
        let (arm, id) = (self.write_lone_arm((condition, false), Some), self.globals.fresh());
        self.emit(Spv::Phi, &[ty, id, then, arm, otherwise, before]);
        self.define(inst, id);
        Ok(())
    }

    /// Begins the block after a construct, with a phi for each value that differs between its edges.
    fn merge(&mut self, number: usize, Construct { role, parent, end, .. }: Construct) -> Result<()> {
        self.close_scope(number);
        let Frame { merge, last_edge, .. } = self.s.frames[number];
        if role == Role::Continue && last_edge == 0 {
            return Ok(());
        }
        self.begin_block(merge);
        match role {
            Role::Continue => self.s.frames[parent].continue_target = merge,
            _ if last_edge == 0 => {
                self.end_block(Spv::Unreachable, &[]);
                return Ok(());
            }
            _ => self.is_merge_block = true,
        }
        for (place, &phi) in self.code.phis_after(end).iter().enumerate() {
            let (base, mut next) = (self.s.stack.len(), last_edge as usize);
            while let Some(&Edge { from, first_value, previous }) = self.s.edges.get(next.wrapping_sub(1)) {
                self.s.stack.extend([self.s.edge_values[first_value as usize + place], from]);
                next = previous as usize;
            }
            // A value that every edge gives dominates this block.
            let (mut id, ty) = (self.s.stack[base], self.type_of(phi));
            if self.s.stack[base..].iter().step_by(2).any(|&value| value != id)
                || self.globals.opcode_of(ty) == Some(Spv::TypeSampledImage)
            {
                self.check_mergeable(ty)?;
                id = self.globals.fresh();
                self.emit_from_stack(Spv::Phi as u32, ty, id, base)?;
            }
            self.s.stack.truncate(base);
            self.define(phi, id);
        }
        Ok(())
    }
}
