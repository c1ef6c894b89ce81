//! Turns blocks and branches into structured control flow.
//!
//! Each construct is wrapped in a block of the IR, so that any branch to its merge or continue target is a break.
//! The values that an edge gives to its target's phis travel on the reader's stack, above some `base`.

use rspirv::spirv::{LoopControl, Op as Spv};
use tepui_core::shader::Stage;
use tepui_core::{Def, Flags, Label, Op, Shape, View, limits};

use crate::error::Result;
use crate::instruction::Instruction;
use crate::reader::Reader;

impl<'a> Reader<'a> {
    /// Reads from `block`, whose phi values are above `base`, until control reaches `stop` or can go no further.
    /// The values for the phis of `stop` are then above `base`.
    pub(super) fn read_region(&mut self, mut block: u32, base: usize, stop: Option<u32>) -> Result {
        if self.b.depth() > limits::NESTING {
            too_large!("control flow nests over {} constructs", limits::NESTING);
        }
        while self.b.is_reachable() {
            if Some(block) == stop {
                return Ok(());
            }
            let info = &mut self.m.blocks[block as usize];
            if let Some(label) = info.exit {
                self.b.break_to(label, &self.scratch.stack[base..]);
                break;
            }
            ensure!(!std::mem::replace(&mut info.is_read, true), "control flow into %{} is not structured", info.label);
            block =
                if info.is_loop_header { self.read_loop(block, base)? } else { self.read_block(block, base, stop)? };
        }
        self.scratch.stack.truncate(base);
        Ok(())
    }

    /// Follows an edge, and reads on from there like [`read_region`](Self::read_region).
    pub(super) fn read_edge(&mut self, from: u32, to: u32, stop: Option<u32>) -> Result {
        let base = self.scratch.stack.len();
        self.push_edge(from, to)?;
        self.read_region(to, base, stop)
    }

    /// Reads a block and any selection that it heads. Returns where control goes on, with that block's phi values.
    fn read_block(&mut self, block: u32, base: usize, stop: Option<u32>) -> Result<u32> {
        self.bind_phis(block, base)?;
        let info = self.m.blocks[block as usize];
        self.read_instructions(info.body as usize, info.merge as usize)?;
        if self.b.rows() > limits::INSTRUCTIONS {
            too_large!("a function has at most {} instructions", limits::INSTRUCTIONS);
        }
        let merge = match info.merge != info.terminator && !info.is_loop_header {
            true => Some(self.fetch(info.merge as usize)?.word(1).and_then(|label| self.target(block, label))?),
            false => None,
        };
        let i = self.fetch(info.terminator as usize)?;
        match (i.op()?, merge) {
            (Spv::Branch | Spv::BranchConditional | Spv::Switch, Some(merge)) => {
                let label = self.b.begin_block();
                let outer = self.set_exit(merge, Some(label));
                if i.is(Spv::Switch) {
                    self.read_switch(i, block, merge, base)?;
                } else {
                    let next = self.read_branch(i, block, base, Some(merge), true)?;
                    self.read_region(next, base, Some(merge))?;
                }
                self.set_exit(merge, outer);
                self.end_block(base);
                Ok(merge)
            }
            (Spv::Branch | Spv::BranchConditional, None) => self.read_branch(i, block, base, stop, false),
            (Spv::Switch, None) => bail!("a switch has no merge block"),
            // Going on after the selection spares a way out. What a helper then computes is not defined.
            (Spv::Kill | Spv::TerminateInvocation, _)
                if !self.m.is_verbatim
                    && let Some(merge) = stop
                    && !self.m.blocks[merge as usize].is_loop_header =>
            {
                let demotes = self.m.kill_demotes && i.is(Spv::Kill);
                self.end_invocation(if demotes { Op::Demote } else { Op::Terminate })?;
                self.for_each_phi(merge, |r, phi| {
                    r.for_each_leaf(r.m.ty(phi.word(1)?)?, &mut |r, leaf| {
                        let anything = r.b.undef(r.m[leaf].shape);
                        r.scratch.stack.push(anything);
                    })
                })?;
                Ok(merge)
            }
            (op, _) => self.read_return(op, i).map(|()| block),
        }
    }

    fn read_branch(&mut self, i: Instruction, from: u32, base: usize, stop: Option<u32>, selects: bool) -> Result<u32> {
        if i.is(Spv::Branch) {
            let to = self.target(from, i.word(1)?)?;
            return self.push_edge(from, to).map(|()| to);
        }
        let [condition, then, otherwise] = i.operands()?;
        let condition = self.shaped(condition, Shape::BOOL)?;
        let (then, otherwise) = (self.target(from, then)?, self.target(from, otherwise)?);
        if then == otherwise {
            return self.push_edge(from, then).map(|()| then);
        }
        let exit = |block: u32| self.m.blocks[block as usize].exit;
        let early_exit = |block: u32| exit(block).filter(|_| Some(block) != stop);
        let (label, leaves_if_true) = match (early_exit(then), early_exit(otherwise), exit(then), exit(otherwise)) {
            (Some(label), ..) => (label, true),
            (_, Some(label), ..) => (label, false),
            (_, _, Some(label), _) if !selects => (label, true),
            (_, _, _, Some(label)) if !selects => (label, false),
            _ => {
                self.b.begin_if(condition);
                self.read_edge(from, then, stop)?;
                self.begin_else(base);
                self.read_edge(from, otherwise, stop)?;
                self.end_if(base);
                return Ok(stop.unwrap_or(from));
            }
        };
        let (condition, leaving, staying) =
            if leaves_if_true { (condition, then, otherwise) } else { (self.b.not(condition), otherwise, then) };
        self.break_along(from, leaving, label, condition)?;
        self.push_edge(from, staying).map(|()| staying)
    }

    /// Where the condition holds, takes an edge to the block that follows `label`.
    pub(super) fn break_along(&mut self, from: u32, to: u32, label: Label, condition: Def) -> Result {
        let base = self.scratch.stack.len();
        self.push_edge(from, to)?;
        self.b.break_if(label, condition, &self.scratch.stack[base..]);
        self.scratch.stack.truncate(base);
        Ok(())
    }

    fn read_return(&mut self, op: Spv, i: Instruction) -> Result {
        let returns = self.returns.expect("a function is being read");
        match (op, returns.result) {
            (Spv::ReturnValue, Some(result)) => self.store_as(result, returns.ty, i.word(1)?, Flags::empty())?,
            (Spv::Label | Spv::Function | Spv::FunctionEnd, _) => bail!("the block before this has no terminator"),
            _ if self.m.is_verbatim && !matches!(op, Spv::Return | Spv::ReturnValue) => self.keep(op, i)?,
            // Any way out will do for code that never runs.
            (Spv::Return | Spv::ReturnValue | Spv::Unreachable, _) => {}
            (Spv::Kill | Spv::TerminateInvocation, _) => self.end_invocation(Op::Terminate)?,
            (Spv::IgnoreIntersectionKHR, _) => self.read_stage_op(Stage::AnyHit, Op::IgnoreIntersection, i)?,
            (Spv::TerminateRayKHR, _) => self.read_stage_op(Stage::AnyHit, Op::TerminateRay, i)?,
            (Spv::EmitMeshTasksEXT, _) => self.read_stage_op(Stage::Task, Op::EmitMeshTasks, i)?,
            _ => bail!("the block before this has no terminator"),
        }
        self.b.break_to(returns.label, &[]);
        Ok(())
    }

    /// Terminates or demotes.
    pub fn end_invocation(&mut self, op: Op) -> Result {
        ensure!(self.m.stage == Stage::Fragment, "only a fragment can be discarded");
        let always = self.b.bool(true);
        self.b.intrinsic(op, Shape::VOID, &[always]);
        Ok(())
    }

    /// Reads a loop, and returns its merge block.
    fn read_loop(&mut self, header: u32, base: usize) -> Result<u32> {
        let [merge, latch, control] = self.fetch(self.m.blocks[header as usize].merge as usize)?.operands()?;
        let (merge, latch) = (self.target(header, merge)?, self.target(header, latch)?);
        ensure!(merge != latch && merge != header, "a loop's merge block is part of it");
        let control = LoopControl::from_bits_retain(control);
        let mut hints = Flags::empty();
        hints.set(Flags::UNROLL, control.contains(LoopControl::UNROLL));
        hints.set(Flags::DONT_UNROLL, control.contains(LoopControl::DONT_UNROLL));

        let label = self.b.begin_loop(&self.scratch.stack[base..], hints);
        self.take_results(base);
        let outer_merge = self.set_exit(merge, Some(label));
        let body = self.b.begin_block();
        let outer_latch = self.set_exit(latch, Some(body));
        let next = self.read_block(header, base, Some(latch))?;
        self.read_region(next, base, Some(latch))?;
        self.set_exit(latch, outer_latch);
        self.end_block(base);
        self.read_region(latch, base, Some(header))?;
        self.set_exit(merge, outer_merge);
        self.b.end_loop(&self.scratch.stack[base..]);
        self.take_results(base);
        Ok(merge)
    }

    /// Returns the way out that the block had before.
    pub(super) fn set_exit(&mut self, block: u32, label: Option<Label>) -> Option<Label> {
        std::mem::replace(&mut self.m.blocks[block as usize].exit, label)
    }

    pub(super) fn end_block(&mut self, base: usize) {
        self.b.end_block(&self.scratch.stack[base..]);
        self.take_results(base);
    }

    pub(super) fn begin_else(&mut self, base: usize) {
        self.b.begin_else(&self.scratch.stack[base..]);
        self.scratch.stack.truncate(base);
    }

    pub(super) fn end_if(&mut self, base: usize) {
        self.b.end_if(&self.scratch.stack[base..]);
        self.take_results(base);
    }

    fn take_results(&mut self, base: usize) {
        self.scratch.stack.truncate(base);
        self.scratch.stack.extend(self.b.results().iter().copied());
    }

    /// Pushes what the phis of `to` read on the edge from `from`.
    #[inline]
    pub(super) fn push_edge(&mut self, from: u32, to: u32) -> Result {
        if !self.m.blocks[to as usize].has_phis() || !self.b.is_reachable() {
            return Ok(());
        }
        let parent = self.m.blocks[from as usize].label;
        self.for_each_phi(to, |r, phi| {
            let (pairs, _) = phi.rest(3).as_chunks::<2>();
            let last = &mut r.m.blocks[to as usize].last_parent;
            let start = (*last as usize).min(pairs.len());
            let Some(found) = (start..pairs.len()).chain((0..start).rev()).find(|&pair| pairs[pair][1] == parent)
            else {
                bail!("there is no value for the edge from %{parent}");
            };
            *last = found as u32;
            r.push_leaves(pairs[found][0], r.m.ty(phi.word(1)?)?)
        })
    }

    /// Defines the phis of a block as the values above `base`.
    #[inline]
    fn bind_phis(&mut self, block: u32, base: usize) -> Result {
        let mut next = base;
        self.for_each_phi(block, |r, phi| {
            let [ty, id] = phi.operands()?;
            let ty = r.m.ty(ty)?;
            let leaves = next..next + r.m[ty].leaves as usize;
            next = leaves.end;
            r.define_leaves(id, ty, leaves)
        })?;
        self.scratch.stack.truncate(base);
        Ok(())
    }

    #[inline]
    fn for_each_phi(&mut self, block: u32, mut visit: impl FnMut(&mut Self, Instruction<'a>) -> Result) -> Result {
        let info = &self.m.blocks[block as usize];
        let (mut position, end) = (info.start as usize, info.body as usize);
        while position < end {
            let i = self.fetch(position)?;
            if i.is(Spv::Phi) {
                visit(self, i)?;
            } else {
                let is_debug = i.is(Spv::Line) || i.is(Spv::NoLine) || self.is_non_semantic(i);
                ensure!(is_debug, "an instruction comes before a phi");
            }
            position += i.len();
        }
        Ok(())
    }
}
