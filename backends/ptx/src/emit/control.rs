//! Branches, phis and member masks.
//!
//! The threads of a warp run apart, and meet only where an instruction names them in its mask. Hardware cannot say
//! which lanes maximal reconvergence would have active, so the kernel works that out: it votes at each divergent
//! branch on the way to a subgroup operation, and each construct ends with the mask that it began with.
//!
//! A break out of several constructs spoils that, as the lanes in other arms never hear of it. So a lane that takes one
//! stops by at the end of each construct on its way, and is voted out there.

use tepui_core::divergence::{Holding, Lanes};
use tepui_core::{Def, Flags, Inst, Op, Result, View};

use super::Emitter;
use super::text::{Label, Not, Value, emit};
use crate::Launch;

const ALL_LANES: Value = Value::dword(u32::MAX);
/// The register [`Emitter::exit`] holds the depth of a break's target, or else this.
const STAYS: Value = Value::dword(u32::MAX);

const LOOP: &str = "$loop";
const ELSE: &str = "$else";
const END: &str = "$end";

pub struct Frame {
    index: usize,
    /// The lanes that are active in it. This is a register of its own if they may be fewer than those around it.
    mask: Value,
    needs_mask: bool,
    /// Whether lanes that break out of it must stop by at its end.
    counts_leavers: bool,
    /// The outermost depth that lanes which stop by at its end are bound for.
    farthest_exit: Option<usize>,
}

impl Frame {
    fn receive(&mut self, depth: usize) {
        self.farthest_exit = Some(self.farthest_exit.map_or(depth, |known| known.min(depth)));
    }
}

impl Emitter<'_> {
    /// The lanes that are active here.
    pub(super) fn mask(&self) -> Value {
        self.frames.last().map_or(self.all_lanes, |frame| frame.mask)
    }

    /// The last warp of a block may be short.
    pub(super) fn start_masks(&mut self) {
        self.exit = self.text.in_register(STAYS);
        let [width, height, depth] = self.launch.workgroup_size;
        let (threads, rest) = (width * height * depth, width * height * depth % Launch::SUBGROUP_SIZE);
        let short = Value::dword((1 << rest) - 1);
        self.all_lanes = if rest == 0 { ALL_LANES } else { short };
        if rest != 0 && threads > rest {
            let ([x, y, index], is_last) = ([32; 3].map(|bits| self.text.register(bits)), self.text.register(1));
            for (register, name) in [(x, "%tid.x"), (y, "%tid.y"), (index, "%tid.z")] {
                emit!(self.text, ["mov.u32"], register, name);
            }
            emit!(self.text, ["mad.lo.s32"], index, index, height, y);
            emit!(self.text, ["mad.lo.s32"], index, index, width, x);
            emit!(self.text, ["setp.ge.u32"], is_last, index, threads - rest);
            self.all_lanes = self.text.register(32);
            emit!(self.text, ["selp.b32"], self.all_lanes, short, ALL_LANES, is_last);
        }
    }

    pub(super) fn control(&mut self, position: usize, inst: Inst, op: Op) -> Result<()> {
        let code = self.code;
        match op {
            Op::Phi => {}
            Op::Block | Op::If | Op::Loop => self.open(position, inst, op)?,
            Op::Break => self.leave(inst),
            Op::Else => {
                let Frame { index, mask, needs_mask, .. } = *self.frames.last().expect("markers are balanced");
                let end = self.survey.constructs[index].end;
                self.feed(end, code.operands(inst));
                let is_empty = end == position + 1 && code.phis_after(end).is_empty();
                if !is_empty && !code.flags(inst).contains(Flags::UNREACHABLE) {
                    emit!(self.text, ["bra"], Label(END, index));
                }
                self.text.label(Label(ELSE, index));
                if !is_empty && needs_mask && self.divergence.lanes[index].diverge {
                    let around = self.frames.iter().nth_back(1).map_or(self.all_lanes, |frame| frame.mask);
                    emit!(self.text, ["xor.b32"], mask, mask, around);
                }
            }
            _ => {
                let frame = self.frames.pop().expect("markers are balanced");
                let start = self.survey.constructs[frame.index].start;
                self.feed(if op == Op::EndLoop { start } else { position }, code.operands(inst));
                if op == Op::EndLoop && !code.flags(inst).contains(Flags::UNREACHABLE) {
                    emit!(self.text, ["bra"], Label(LOOP, frame.index));
                }
                self.text.label(Label(END, frame.index));
                self.pass_leavers_on(&frame);
            }
        }
        Ok(())
    }

    fn open(&mut self, position: usize, inst: Inst, op: Op) -> Result<()> {
        let (code, index, around) = (self.code, self.next_construct, self.mask());
        let construct = self.survey.constructs.get(index).filter(|it| it.opener == inst && it.start == position);
        let end = construct.ok_or_else(super::stale_survey)?.end;
        self.next_construct += 1;
        for &phi in code.phis_after(position).iter().chain(code.phis_after(end)) {
            self.define(phi);
        }
        let needs_mask = self.survey.needs_mask[index];
        let lanes = if self.survey.has_masks { self.divergence.lanes[index] } else { Lanes::default() };
        let counts_leavers = lanes.escape && self.frames.last().is_some_and(|frame| frame.needs_mask);
        let mask = if needs_mask && (lanes.diverge || lanes.escape) { self.text.register(32) } else { around };
        self.frames.push(Frame { index, mask, needs_mask, counts_leavers, farthest_exit: None });
        let condition = (op == Op::If).then(|| self.operand_in_register(inst, 0));
        match condition {
            _ if mask == around => {}
            Some(condition) if lanes.diverge => emit!(self.text, ["vote.sync.ballot.b32"], mask, condition, around),
            _ => self.text.copy(mask, around),
        }
        if let Some(condition) = condition {
            emit!(self.text, ["@", Not(condition), " bra"], Label(ELSE, index));
        } else if op == Op::Loop {
            self.feed(position, code.operands(inst));
            self.text.label(Label(LOOP, index));
            if code.flags(inst).contains(Flags::DONT_UNROLL) {
                self.text.lines.push_str("\t.pragma \"nounroll\";\n");
            }
        }
        Ok(())
    }

    fn leave(&mut self, inst: Inst) {
        let (code, constructs) = (self.code, &self.survey.constructs);
        let depth = self.frames.iter().rposition(|frame| constructs[frame.index].opener == code.attr(inst));
        let depth = depth.expect("a break leaves an open construct");
        // Lanes that stay may as well write the target's phis too: they will again before they read them.
        self.feed(constructs[self.frames[depth].index].end, &code.operands(inst)[1..]);
        let condition = (!code.always_breaks(inst)).then(|| self.operand_in_register(inst, 0));
        let Frame { mask, needs_mask, .. } = *self.frames.last().expect("a break is in a construct");
        if let Some(condition) = condition
            && needs_mask
            && self.divergence.holdings[code.operand(inst, 0).index()] == Holding::Divergent
        {
            emit!(self.text, ["vote.sync.ballot.b32"], mask, Not(condition), mask);
        }
        let mut next = self.frames[depth].index;
        if let Some(stop) = self.frames[depth + 1..].iter_mut().rfind(|frame| frame.counts_leavers) {
            stop.receive(depth);
            next = stop.index;
            match condition {
                Some(condition) => emit!(self.text, ["selp.b32"], self.exit, depth as u32, STAYS, condition),
                None => self.text.copy(self.exit, Value::dword(depth as u32)),
            }
        }
        match condition {
            Some(condition) => emit!(self.text, ["@", condition, " bra"], Label(END, next)),
            None => emit!(self.text, ["bra"], Label(END, next)),
        }
    }

    /// At the end of a construct, sends the lanes that are bound for an outer one to the end of the next.
    fn pass_leavers_on(&mut self, frame: &Frame) {
        let (Some(farthest), depth) = (frame.farthest_exit, self.frames.len()) else { return };
        let Some(outer) = self.frames.last_mut().filter(|_| farthest < depth) else {
            return self.text.copy(self.exit, STAYS);
        };
        outer.receive(farthest);
        let leaves = self.text.register(1);
        emit!(self.text, ["setp.lt.u32"], leaves, self.exit, depth as u32);
        emit!(self.text, ["selp.b32"], self.exit, self.exit, STAYS, leaves);
        if frame.counts_leavers {
            emit!(self.text, ["vote.sync.ballot.b32"], outer.mask, Not(leaves), outer.mask);
        }
        emit!(self.text, ["@", leaves, " bra"], Label(END, outer.index));
    }

    /// Copies values to the phis after a marker, all at once.
    fn feed(&mut self, marker: usize, values: &[Def]) {
        self.copies.clear();
        let code = self.code;
        let pairs = code.insts()[marker + 1..].iter().zip(values);
        for (phi, def, index) in
            pairs.flat_map(|(&phi, &def)| (0..code.shape(def).components).map(move |at| (phi, def, at)))
        {
            let (to, mut from) = (self.component(phi.def(), index.into()), self.component(def, index.into()));
            if to == from {
                continue;
            }
            // These ops have no registers but those of phis, or of other values, so an earlier copy may overwrite them.
            if !self.copies.is_empty() && matches!(code.op(def), Op::Phi | Op::Vec | Op::Extract | Op::Descriptor) {
                let saved = self.text.register(from.bits());
                self.text.copy(saved, from);
                from = saved;
            }
            self.copies.push([to, from]);
        }
        self.copies.iter().for_each(|&[to, from]| self.text.copy(to, from));
    }
}
