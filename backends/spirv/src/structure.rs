//! Decides which construct of SPIR-V each block of the IR becomes, and so which breaks can be written.

use bevy_ecs::prelude::*;
use rspirv::spirv::Op as Spv;
use tepui_core::body::Tables;
use tepui_core::shader::verbatim::Templates;
use tepui_core::{Class, Error, Flags, Inst, Op, Result, View};

/// One of SPIR-V's universal limits.
const DEEPEST: usize = 1023;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    If,
    Loop,
    /// A block that ends at its loop's continue target.
    Continue,
    /// A block that becomes a switch with only a default.
    Switch,
    /// A block that nothing follows, so that a break from it is a return.
    Return,
    /// A block that is never left by a break.
    Plain,
}

/// Constructs are numbered in the order in which they open. The function is the first.
#[derive(Clone, Copy, Debug)]
pub struct Construct {
    pub role: Role,
    pub parent: usize,
    /// The positions of its markers. `middle` is that of an `else`, or is the end.
    pub start: usize,
    pub middle: usize,
    pub end: usize,
    /// The outermost construct that is left from within it.
    leaves: usize,
    /// For a loop: its last block so far, and the outermost construct that is left after that.
    last_block: Option<usize>,
    tail_leaves: usize,
    /// Whether the function ends after it.
    is_last: bool,
}

#[derive(Resource, Default)]
pub struct Structure {
    pub constructs: Vec<Construct>,
    /// By row: the construct that a marker belongs to, or that a break leaves.
    of: Vec<u32>,
    /// Each break that can run, as the construct that it is in and the one that it leaves.
    pub breaks: Vec<(usize, usize)>,
}

/// Whether an instruction ends its block, and the invocation.
#[inline]
pub fn is_terminator(code: &Tables, templates: &Templates, inst: Inst) -> bool {
    use Spv::*;
    code.op(inst) == Op::VerbatimEffect
        && matches!(
            Spv::from_u32(templates.get(code.attr(inst)).opcode),
            Some(Kill | Unreachable | TerminateInvocation | IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT)
        )
}

/// The front end puts a break after each terminator, which never runs.
pub fn follows_terminator(code: &Tables, templates: &Templates, position: usize) -> bool {
    position > 0 && is_terminator(code, templates, code.insts()[position - 1])
}

impl Structure {
    #[inline]
    pub fn number(&self, marker: Inst) -> usize {
        self.of[marker.index()] as usize
    }

    /// The phis that a marker or a break gives values to.
    #[inline]
    pub fn phis_fed_by<'a>(&self, code: &'a Tables, marker: Inst) -> &'a [Inst] {
        let construct = &self.constructs[self.number(marker)];
        code.phis_after(if matches!(code.op(marker), Op::Loop | Op::EndLoop) { construct.start } else { construct.end })
    }

    pub fn analyse(&mut self, code: &Tables, templates: &Templates) {
        self.constructs.clear();
        self.breaks.clear();
        self.of.resize(self.of.len().max(code.rows()), 0);
        self.open(Role::Function, 0, 0);
        (self.constructs[0].middle, self.constructs[0].end) = (code.insts().len(), code.insts().len());
        let mut inside = 0;
        for (position, &inst) in code.insts().iter().enumerate() {
            let op = code.op(inst);
            if !op.is(Class::CONTROL) {
                // A terminator may not be in a continue construct. Nor may what needs lanes to have met again, which
                // Vulkan promises at a merge block but not at a continue target.
                if op.is(Class::CONVERGENT)
                    && op.is(Class::VERBATIM)
                    && templates.get(code.attr(inst)).opcode != Spv::Store as u32
                {
                    self.note_leaving(inside, 0);
                }
                continue;
            }
            let mut about = inside;
            match op {
                Op::Block => about = self.open(Role::Plain, inside, position),
                Op::If => about = self.open(Role::If, inside, position),
                Op::Loop => about = self.open(Role::Loop, inside, position),
                Op::Else => self.constructs[inside].middle = position,
                Op::Break => {
                    let target = self.number(code.attr(inst));
                    self.of[inst.index()] = target as u32;
                    if !follows_terminator(code, templates, position) {
                        self.add_break(code, position, inside, target);
                    }
                    continue;
                }
                Op::EndBlock | Op::EndIf | Op::EndLoop => {
                    self.of[inst.index()] = inside as u32;
                    inside = self.close(inside, position, code.flags(inst).contains(Flags::UNREACHABLE));
                    continue;
                }
                _ => continue,
            }
            (self.of[inst.index()], inside) = (about as u32, about);
        }
        self.find_returns(code);
    }

    fn open(&mut self, role: Role, parent: usize, start: usize) -> usize {
        let (leaves, tail_leaves, is_last) = (usize::MAX, usize::MAX, role == Role::Function);
        let construct =
            Construct { role, parent, start, middle: 0, end: 0, leaves, last_block: None, tail_leaves, is_last };
        self.constructs.push(construct);
        self.constructs.len() - 1
    }

    fn note_leaving(&mut self, inside: usize, target: usize) {
        let construct = &mut self.constructs[inside];
        (construct.leaves, construct.tail_leaves) = (construct.leaves.min(target), construct.tail_leaves.min(target));
    }

    fn add_break(&mut self, code: &Tables, position: usize, inside: usize, target: usize) {
        self.breaks.push((inside, target));
        if self.constructs[target].role == Role::Plain {
            self.constructs[target].role = Role::Switch;
        }
        // The block that branches back may leave its loop.
        let is_last = code.insts().get(position + 1).is_some_and(|&next| code.op(next) == Op::EndLoop);
        if !(is_last && inside == target) {
            self.note_leaving(inside, target);
        }
    }

    /// Returns the construct around the one that ends.
    fn close(&mut self, number: usize, position: usize, is_unreachable: bool) -> usize {
        let construct = &mut self.constructs[number];
        construct.end = position;
        if construct.role != Role::If {
            construct.middle = position;
        }
        let Construct { role, parent, leaves, last_block, tail_leaves, .. } = *construct;
        // Every path through a continue construct must branch back.
        if let Some(block) = last_block.filter(|_| tail_leaves > number && !is_unreachable) {
            self.constructs[block].role = Role::Continue;
        }
        self.note_leaving(parent, leaves);
        if role == Role::Switch && self.constructs[parent].role == Role::Loop {
            (self.constructs[parent].last_block, self.constructs[parent].tail_leaves) = (Some(number), usize::MAX);
        }
        parent
    }

    fn find_returns(&mut self, code: &Tables) {
        for number in 1..self.constructs.len() {
            let Construct { parent, end, role, .. } = self.constructs[number];
            let (outer, next) = (self.constructs[parent], end + 1 + code.phis_after(end).len());
            if outer.is_last && outer.role != Role::Loop && (next == outer.middle || next == outer.end) {
                self.constructs[number].is_last = true;
                if role == Role::Switch {
                    self.constructs[number].role = Role::Return;
                }
            }
        }
    }

    /// Fails if inlining has made the constructs nest deeper than a module's may.
    pub fn check_depth(&self) -> Result<()> {
        if self.constructs.len() <= DEEPEST {
            return Ok(());
        }
        let mut depths = vec![0; self.constructs.len()];
        for (number, &Construct { role, parent, .. }) in self.constructs.iter().enumerate() {
            depths[number] = depths[parent] + usize::from(matches!(role, Role::If | Role::Loop | Role::Switch));
            if depths[number] > DEEPEST {
                return Err(Error::Limit(format!("SPIR-V nests at most {DEEPEST} constructs")));
            }
        }
        Ok(())
    }

    /// The construct that a break leaves first on its way to its target. SPIR-V can leave the innermost loop or go to
    /// its continue target, leave the innermost switch within that loop, and return.
    pub fn first_stop(&self, inside: usize, target: usize) -> usize {
        let role = |number: usize| self.constructs[number].role;
        let outwards = std::iter::successors(Some(inside), |&number| Some(self.constructs[number].parent));
        let innermost = |wanted| outwards.clone().take_while(|&number| number > target).find(|&it| role(it) == wanted);
        match role(target) {
            Role::Return | Role::Plain => target,
            Role::Switch => innermost(Role::Loop).or_else(|| innermost(Role::Switch)).unwrap_or(target),
            _ => innermost(Role::Loop).unwrap_or(target),
        }
    }
}
