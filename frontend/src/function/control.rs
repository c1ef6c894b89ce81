//! Turns blocks and branches into structured control flow.
//!
//! Each construct is wrapped in a block of the IR, so that any branch to its merge or continue target is a break.
//! The values that an edge gives to its target's phis travel on the reader's stack. Open constructs are kept in a list,
//! so nesting takes no room on the thread's stack.

use rspirv::spirv::{LoopControl, Op as Spv};
use tepui_core::shader::Stage;
use tepui_core::{Def, Flags, Label, Op, Shape};

use super::switch::Switch;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::reader::Reader;

/// A phi with more edges than this gets an index.
const MOST_SEARCHED_EDGES: usize = 32;

/// Code from a block, whose phi values are on the stack, until control reaches `stop` or can go no further. The values
/// for the phis of `stop` are then on the stack.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub block: u32,
    pub stop: Option<u32>,
}

/// A construct, and which part of it is being read. `outer` is the way out that a block had before it.
#[derive(Clone, Copy)]
pub enum Open {
    Then { from: u32, otherwise: u32, stop: Option<u32> },
    Else { from: u32, stop: Option<u32> },
    Selection { merge: u32, outer: Option<Label>, stop: Option<u32> },
    Body { header: u32, latch: u32, outer: Option<Label> },
    Loop { merge: u32, outer: Option<Label>, stop: Option<u32> },
    Case(Switch),
}

impl<'a> Reader<'a> {
    /// Reads the blocks of a function.
    pub(super) fn read_blocks(&mut self, first: u32) -> Result {
        let mut region = Region { block: first, stop: None };
        loop {
            if self.b.is_reachable() && Some(region.block) != region.stop {
                let info = &mut self.m.blocks[region.block as usize];
                let Some(label) = info.exit else {
                    let was_read = std::mem::replace(&mut info.is_read, true);
                    ensure!(!was_read, "control flow into %{} is not structured", info.label);
                    region = if info.is_loop_header { self.begin_loop(region)? } else { region };
                    region = self.read_block(region)?;
                    continue;
                };
                self.b.break_to(label, &self.scratch.stack);
            }
            if !self.b.is_reachable() {
                self.scratch.stack.clear();
            }
            let Some(open) = self.scratch.open.pop() else { return Ok(()) };
            region = self.go_on(open)?;
        }
    }

    /// Goes on with a construct after one of its regions.
    fn go_on(&mut self, open: Open) -> Result<Region> {
        Ok(match open {
            Open::Then { from, otherwise, stop } => {
                self.begin_else();
                self.scratch.open.push(Open::Else { from, stop });
                self.follow_edge(from, otherwise, stop)?
            }
            Open::Else { from, stop } => {
                self.end_if();
                Region { block: stop.unwrap_or(from), stop }
            }
            Open::Selection { merge, outer, stop } => {
                self.set_exit(merge, outer);
                self.end_block();
                Region { block: merge, stop }
            }
            Open::Body { header, latch, outer } => {
                self.set_exit(latch, outer);
                self.end_block();
                Region { block: latch, stop: Some(header) }
            }
            Open::Loop { merge, outer, stop } => {
                self.set_exit(merge, outer);
                self.b.end_loop(&self.scratch.stack);
                self.take_results();
                Region { block: merge, stop }
            }
            Open::Case(switch) => self.end_case(switch)?,
        })
    }

    pub(super) fn follow_edge(&mut self, from: u32, to: u32, stop: Option<u32>) -> Result<Region> {
        self.push_edge(from, to).map(|()| Region { block: to, stop })
    }

    /// Reads a block, and opens any selection that it heads.
    fn read_block(&mut self, region @ Region { block, stop }: Region) -> Result<Region> {
        self.bind_phis(block)?;
        let info = self.m.blocks[block as usize];
        self.read_instructions(info.body as usize, info.merge as usize)?;
        self.b.check_size()?;
        let merge = match info.merge != info.terminator && !info.is_loop_header {
            true => Some(self.fetch(info.merge as usize)?.word(1).and_then(|label| self.target(block, label))?),
            false => None,
        };
        let i = self.fetch(info.terminator as usize)?;
        match (i.op()?, merge) {
            (Spv::Branch | Spv::BranchConditional | Spv::Switch, Some(merge)) => {
                let label = self.b.begin_block();
                let outer = self.set_exit(merge, Some(label));
                self.scratch.open.push(Open::Selection { merge, outer, stop });
                match i.is(Spv::Switch) {
                    true => self.begin_switch(i, block, merge),
                    false => self.read_branch(i, block, Some(merge), true),
                }
            }
            (Spv::Branch | Spv::BranchConditional, None) => self.read_branch(i, block, stop, false),
            (Spv::Switch, None) => bail!("a switch has no merge block"),
            // Going on after the selection spares a way out. What a helper then computes is not defined.
            (Spv::Kill | Spv::TerminateInvocation, _)
                if !self.m.is_verbatim
                    && let Some(merge) = stop
                    && !self.m.blocks[merge as usize].is_loop_header =>
            {
                let demotes = self.m.kill_demotes && i.is(Spv::Kill);
                self.end_invocation(if demotes { Op::Demote } else { Op::Terminate })?;
                self.push_undefined_edge(merge).map(|()| Region { block: merge, stop })
            }
            (op, _) => self.read_return(op, i).map(|()| region),
        }
    }

    fn read_branch(&mut self, i: Instruction, from: u32, stop: Option<u32>, selects: bool) -> Result<Region> {
        if i.is(Spv::Branch) {
            return self.follow_edge(from, self.target(from, i.word(1)?)?, stop);
        }
        let [condition, then, otherwise] = i.operands()?;
        let condition = self.shaped(condition, Shape::BOOL)?;
        let (then, otherwise) = (self.target(from, then)?, self.target(from, otherwise)?);
        if then == otherwise {
            return self.follow_edge(from, then, stop);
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
                self.scratch.open.push(Open::Then { from, otherwise, stop });
                return self.follow_edge(from, then, stop);
            }
        };
        let (condition, leaving, staying) =
            if leaves_if_true { (condition, then, otherwise) } else { (self.b.not(condition), otherwise, then) };
        self.break_along(from, leaving, label, condition)?;
        self.follow_edge(from, staying, stop)
    }

    /// Where the condition holds, takes an edge to the block that follows `label`.
    pub(super) fn break_along(&mut self, from: u32, to: u32, label: Label, condition: Def) -> Result {
        self.push_edge(from, to)?;
        self.b.break_if(label, condition, &self.scratch.stack);
        self.scratch.stack.clear();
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

    /// Opens a loop, and returns its body.
    fn begin_loop(&mut self, Region { block: header, stop }: Region) -> Result<Region> {
        let [merge, latch, control] = self.fetch(self.m.blocks[header as usize].merge as usize)?.operands()?;
        let (merge, latch) = (self.target(header, merge)?, self.target(header, latch)?);
        ensure!(merge != latch && merge != header, "a loop's merge block is part of it");
        let control = LoopControl::from_bits_retain(control);
        let mut hints = Flags::empty();
        hints.set(Flags::UNROLL, control.contains(LoopControl::UNROLL));
        hints.set(Flags::DONT_UNROLL, control.contains(LoopControl::DONT_UNROLL));

        let label = self.b.begin_loop(&self.scratch.stack, hints);
        self.take_results();
        let outer = self.set_exit(merge, Some(label));
        self.scratch.open.push(Open::Loop { merge, outer, stop });
        let body = self.b.begin_block();
        let outer = self.set_exit(latch, Some(body));
        self.scratch.open.push(Open::Body { header, latch, outer });
        Ok(Region { block: header, stop: Some(latch) })
    }

    /// Returns the way out that the block had before.
    pub(super) fn set_exit(&mut self, block: u32, label: Option<Label>) -> Option<Label> {
        std::mem::replace(&mut self.m.blocks[block as usize].exit, label)
    }

    pub(super) fn end_block(&mut self) {
        self.b.end_block(&self.scratch.stack);
        self.take_results();
    }

    pub(super) fn begin_else(&mut self) {
        self.b.begin_else(&self.scratch.stack);
        self.scratch.stack.clear();
    }

    pub(super) fn end_if(&mut self) {
        self.b.end_if(&self.scratch.stack);
        self.take_results();
    }

    fn take_results(&mut self) {
        self.scratch.stack.clear();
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
            let value = match pairs.len() <= MOST_SEARCHED_EDGES {
                true => pairs.iter().find(|pair| pair[1] == parent).map(|pair| pair[0]),
                false => r.look_up_edge(pairs, parent),
            };
            let Some(value) = value else { bail!("there is no value for the edge from %{parent}") };
            r.push_leaves(value, r.m.ty(phi.word(1)?)?)
        })?;
        Ok(self.b.check_size()?)
    }

    /// The value that the phi being read has for a parent.
    #[cold]
    fn look_up_edge(&mut self, pairs: &[[Id; 2]], parent: Id) -> Option<Id> {
        let (edges, phi) = (&mut self.scratch.edges, self.position as u32);
        if !edges.contains_key(&(phi, parent)) {
            edges.extend(pairs.iter().map(|&[value, parent]| ((phi, parent), value)));
        }
        edges.get(&(phi, parent)).copied()
    }

    pub(super) fn push_undefined_edge(&mut self, to: u32) -> Result {
        self.for_each_phi(to, |r, phi| {
            r.for_each_leaf(r.m.ty(phi.word(1)?)?, &mut |r, leaf| {
                let anything = r.b.undef(r.m[leaf].shape);
                r.scratch.stack.push(anything);
            })
        })
    }

    /// Defines the phis of a block as the values on the stack.
    #[inline]
    fn bind_phis(&mut self, block: u32) -> Result {
        let mut next = 0;
        self.for_each_phi(block, |r, phi| {
            let [ty, id] = phi.operands()?;
            let ty = r.m.ty(ty)?;
            let leaves = next..next + r.m[ty].leaves as usize;
            next = leaves.end;
            r.define_leaves(id, ty, leaves)
        })?;
        self.scratch.stack.clear();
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
