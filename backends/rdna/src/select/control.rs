//! Control flow. Where lanes agree the wave branches; where they do not, `exec` is narrowed and restored.
//!
//! No code runs with `exec` empty: when the last lane leaves, the wave jumps to the innermost place where lanes wait.

use arrayvec::ArrayVec;
use tepui_core::divergence::{Construct, Holding, Lanes, NEAR};
use tepui_core::shader::Stage;
use tepui_core::{Def, Flags, Inst, Op, View};

use super::Selector;
use super::emit::{MASK_AND, MASK_AND_NOT, MASK_MOV, MASK_OR, MaskOp, ZERO};
use crate::isa::Opcode::{self, *};
use crate::machine::{Bank, Immediate, Jump, Kind, Label, Operand, Row, Source, Target};

#[derive(Clone, Copy)]
pub(super) struct Frame {
    construct: Construct,
    lanes: Lanes,
    /// The second arm of an if, or the top of a loop.
    inner: Label,
    end: Label,
    /// Where the wave goes when no lane is left, if lanes wait for this construct.
    resume: Label,
    /// The lanes that will be active after it. There is none if nothing follows.
    saved: Operand,
    /// The condition of an if: its mask, and whether the first arm takes the lanes that are set.
    condition: (Source, bool),
    has_break: bool,
    /// The lanes that have come to its end from afar. They stay in the masks of the constructs that they left, and are
    /// taken out as each of those ends.
    arrived: Operand,
    /// The first arm of an if is empty, so only the second has code.
    has_one_arm: bool,
}

pub(super) struct State<'a> {
    frames: &'a mut Vec<Frame>,
    masks: &'a mut Vec<Source>,
    /// The open frames' masks of [arrivals](Frame::arrived). Frames for which there is no room go without.
    arrivals: ArrayVec<Operand, 4>,
    next_construct: usize,
    loops: u32,
    /// From this position on there are only closing markers.
    tail: usize,
    /// Where a fragment shader's wave goes when it has no lane left.
    pub exit: Option<Label>,
}

impl<'a> State<'a> {
    /// With `exports`, every lane is needed at the end.
    pub(super) fn new(frames: &'a mut Vec<Frame>, masks: &'a mut Vec<Source>, ir: &impl View, exports: bool) -> Self {
        let last = ir.insts().iter().rposition(|&inst| !matches!(ir.op(inst), Op::Else | Op::EndIf | Op::EndBlock));
        let tail = if exports { usize::MAX } else { last.map_or(0, |last| last + 1) };
        State { frames, masks, arrivals: ArrayVec::new(), next_construct: 0, loops: 0, tail, exit: None }
    }
}

impl Selector<'_> {
    pub(super) fn control(&mut self, inst: Inst, op: Op) {
        match op {
            Op::Block | Op::If | Op::Loop => self.open(inst, op),
            Op::Else => self.second_arm(inst),
            Op::EndBlock | Op::EndIf | Op::EndLoop => self.close(inst, op),
            Op::Break => self.leave(inst),
            _ => {}
        }
    }

    /// Whether every lane of the wave is active.
    pub(super) fn is_wave_full(&self) -> bool {
        self.stage == Stage::Compute
            && self.invocations.is_multiple_of(self.launch.wave_size)
            && !self.may_have_waiting()
    }

    /// Whether lanes that are off may be switched on again.
    pub(super) fn may_have_waiting(&self) -> bool {
        self.control.frames.iter().any(|frame| frame.lanes.diverge)
    }

    pub(super) fn is_in_loop(&self) -> bool {
        self.control.loops > 0
    }

    pub(super) fn is_nested(&self) -> bool {
        !self.control.frames.is_empty()
    }

    pub(super) fn new_label(&mut self, is_header: bool) -> Label {
        self.flow.targets.push(Target { phis: 0..0, depth: self.control.loops, is_header });
        (self.flow.targets.len() - 1).into()
    }

    pub(super) fn place_label(&mut self, label: Label) {
        self.push(Row::pseudo(Kind::Label, Operand::NONE), Immediate { imm: label.0 as i32, ..Immediate::default() });
        self.forget();
    }

    pub(super) fn jump(&mut self, jump: Jump, lanes: Operand) {
        let mut row = Row::pseudo(Kind::Jump, Operand::NONE);
        row.src[0] = lanes;
        self.push(row, Immediate { imm: self.flow.jumps.len() as i32, ..Immediate::default() });
        self.flow.jumps.push(jump);
        self.scc = Def::NONE;
    }

    /// A jump that no lane follows.
    pub(super) fn branch(&mut self, opcode: Opcode, target: Label) {
        self.jump(Jump { target, branch: Some(opcode), sources: None, is_final: opcode == s_branch }, Operand::NONE);
    }

    fn branch_if(&mut self, condition: Def, wanted: bool, target: Label, sources: u32) {
        let branch = Some(if self.test(condition) == wanted { s_cbranch_scc1 } else { s_cbranch_scc0 });
        self.jump(Jump { target, branch, sources: Some(sources), is_final: false }, Operand::NONE);
    }

    /// Skips what must not run without lanes, if there is any after this position.
    fn leave_if_empty(&mut self, position: usize) {
        if self.may_have_waiting() || position < self.survey.fragment.needs_lanes_until {
            let resume = self.resume_label();
            self.branch(s_cbranch_execz, resume);
        }
    }

    fn resume_label(&mut self) -> Label {
        if let Some(frame) = self.control.frames.iter().rfind(|frame| frame.lanes.diverge) {
            return frame.resume;
        }
        let exit = self.control.exit.unwrap_or_else(|| self.new_label(false));
        (self.flow[exit].depth, self.control.exit) = (0, Some(exit));
        exit
    }

    /// Switches lanes off for good, by combining every mask of lanes with this one.
    pub(super) fn drop_lanes(&mut self, combine: MaskOp, mask: Source, position: usize) {
        let opcode = self.for_wave(combine);
        for depth in 0..self.control.frames.len() {
            let saved = self.control.frames[depth].saved;
            if saved != Operand::NONE {
                self.keep(opcode, &[saved], &[saved.into(), mask]);
            }
        }
        self.keep(opcode, &[self.exec()], &[self.exec().into(), mask]);
        self.leave_if_empty(position);
    }

    /// Gives registers to the phis after a marker. Where lanes arrive at different times, a mask cannot be copied:
    /// it starts empty, and each edge adds its lanes.
    fn declare_phis(&mut self, marker: usize, label: Label, diverges: bool) {
        let ir = self.ir;
        let (phis, first) = (ir.phis_after(marker), self.registers.rows.len());
        for &phi in phis.iter().filter(|&&phi| !(diverges && ir.bits(phi) == 1)) {
            let (bank, dwords) = match ir.bits(phi) {
                1 => (Bank::Scalar, if self.is_scalar(phi) { 1 } else { self.mask_dwords }),
                bits => (self.bank(phi), u32::from(bits).div_ceil(32)),
            };
            self.values[phi.index()] = self.registers.singles(bank, dwords).dword(0).into();
        }
        self.flow[label].phis = first..self.registers.rows.len();
        for &phi in phis.iter().filter(|&&phi| diverges && ir.bits(phi) == 1) {
            self.values[phi.index()] = self.mask_alu(MASK_MOV, &[ZERO]);
        }
    }

    /// Lists the values for the phis after a marker. `leaving` has the lanes that take the edge, if they diverge.
    fn phi_sources(&mut self, marker: usize, values: &[Def], leaving: Option<Source>) -> u32 {
        let ir = self.ir;
        let edges = || ir.insts()[marker + 1..].iter().copied().zip(values.iter().copied());
        // Masks first, because making them may add to the list.
        self.control.masks.clear();
        for (phi, value) in edges().filter(|&(phi, _)| ir.bits(phi) == 1) {
            match leaving {
                Some(lanes) => self.add_lanes(self.values[phi.index()], value, lanes),
                None if self.is_scalar(phi) => {
                    let scalar = self.value(value);
                    self.control.masks.push(scalar);
                }
                None => {
                    let mask = if self.is_scalar(value) { self.mask(value) } else { self.value(value) };
                    let halves = self.mask_halves(mask);
                    self.control.masks.extend_from_slice(&halves[..self.mask_dwords as usize]);
                }
            }
        }
        let (first, mut masks) = (self.flow.sources.len() as u32, self.control.masks.iter());
        for (phi, value) in edges() {
            let dwords = match ir.bits(phi) {
                1 if leaving.is_some() => 0,
                1 if !self.is_scalar(phi) => self.mask_dwords,
                bits => u32::from(bits).div_ceil(32),
            };
            for position in 0..dwords {
                let source =
                    if ir.bits(phi) == 1 { *masks.next().expect("a mask") } else { self.part(value, position) };
                self.flow.sources.push(if ir.op(value) == Op::Undef { Source::NONE } else { source });
            }
        }
        first
    }

    fn add_lanes(&mut self, total: Source, value: Def, lanes: Source) {
        let mask = self.mask(value);
        let added = match mask.as_constant() {
            Some(0) => return,
            Some(_) => lanes,
            None => self.mask_alu(MASK_AND, &[mask, lanes]),
        };
        self.keep(self.for_wave(MASK_OR), &[total.operand], &[total, added]);
    }

    /// Takes every active lane to the end of a construct.
    fn edge_to_end(&mut self, frame: &Frame, values: &[Def], branch: Option<Opcode>) {
        let leaving = frame.lanes.diverge.then(|| self.exec().into());
        let sources = Some(self.phi_sources(frame.construct.end, values, leaving));
        self.jump(Jump { target: frame.end, branch, sources, is_final: true }, Operand::NONE);
    }

    fn open(&mut self, inst: Inst, op: Op) {
        let index = self.control.next_construct;
        self.control.next_construct += 1;
        let (construct, lanes) = (self.survey.constructs[index], self.divergence.lanes[index]);
        let end = self.new_label(false);
        self.declare_phis(construct.end, end, lanes.diverge);
        let mut frame = Frame {
            construct,
            lanes,
            inner: end,
            end,
            resume: end,
            saved: Operand::NONE,
            condition: (ZERO, true),
            has_break: false,
            arrived: Operand::NONE,
            has_one_arm: false,
        };
        if op == Op::If {
            frame.inner = self.new_label(false);
            self.first_arm(&mut frame, self.ir.operand(inst, 0));
        } else if lanes.diverge && construct.end + 1 < self.control.tail {
            frame.saved = self.mask_alu(MASK_MOV, &[self.exec().into()]).operand;
        }
        if lanes.come_from_afar && !self.control.arrivals.is_full() {
            frame.arrived = self.mask_alu(MASK_MOV, &[ZERO]).operand;
            self.control.arrivals.push(frame.arrived);
        }
        if op == Op::Loop {
            self.control.loops += 1;
            frame.inner = self.new_label(true);
            self.declare_phis(construct.start, frame.inner, false);
            self.edge_to_top(&frame, inst, None);
            self.place_label(frame.inner);
        }
        self.control.frames.push(frame);
    }

    fn edge_to_top(&mut self, frame: &Frame, marker: Inst, branch: Option<Opcode>) {
        let ir = self.ir;
        let sources = Some(self.phi_sources(frame.construct.start, ir.operands(marker), None));
        // What follows an endless loop never runs, but the registers that it reads must still be defined.
        let is_final = branch.is_none() || frame.has_break;
        self.jump(Jump { target: frame.inner, branch, sources, is_final }, Operand::NONE);
    }

    fn first_arm(&mut self, frame: &mut Frame, condition: Def) {
        let (ir, Construct { start, end, .. }) = (self.ir, frame.construct);
        let has_phis = !ir.phis_after(end).is_empty();
        let skips_first = ir.op(ir.insts()[start + 1]) == Op::Else && !has_phis;
        if skips_first {
            (frame.has_one_arm, frame.inner) = (true, frame.end);
        }
        if !frame.lanes.diverge {
            return self.branch_if(condition, skips_first, frame.inner, 0);
        }
        let (condition, sense) = self.without_negation(condition);
        let (mask, sense) = (self.mask(condition), sense != skips_first);
        (frame.resume, frame.condition) = (frame.inner, (mask, sense));
        let skips_second = ir.op(ir.insts()[end - 1]) == Op::Else && !has_phis;
        if end + 1 >= self.control.tail && (skips_first || skips_second) {
            // The other lanes are never needed again.
            let narrow = self.for_wave(if sense { MASK_AND } else { MASK_AND_NOT });
            self.keep(narrow, &[self.exec()], &[self.exec().into(), mask]);
        } else {
            let narrow = match sense {
                true => [s_and_saveexec_b32, s_and_saveexec_b64],
                false => [s_and_not0_saveexec_b32, s_and_not0_saveexec_b64],
            };
            frame.saved = self.registers.tuple(Bank::Scalar, self.mask_dwords);
            self.keep(self.for_wave(narrow), &[frame.saved], &[mask]);
        }
        let skip = Jump { target: frame.inner, branch: Some(s_cbranch_execz), sources: Some(0), is_final: false };
        self.jump(skip, Operand::NONE);
    }

    fn second_arm(&mut self, inst: Inst) {
        let ir = self.ir;
        let top = self.control.frames.last_mut().expect("an open if");
        top.resume = top.end;
        let frame = *top;
        if frame.has_one_arm {
            return;
        }
        if !ir.flags(inst).contains(Flags::UNREACHABLE) {
            self.edge_to_end(&frame, ir.operands(inst), (!frame.lanes.diverge).then_some(s_branch));
        }
        self.place_label(frame.inner);
        let is_empty = ir.insts()[frame.construct.end - 1] == inst && ir.phis_after(frame.construct.end).is_empty();
        if frame.lanes.diverge && !is_empty {
            // Unless lanes escaped, those of the first arm are still active, and the condition need not stay alive.
            let (first_lanes, sense) = if frame.lanes.escape { frame.condition } else { (self.exec().into(), true) };
            let opcode = self.for_wave(if sense { MASK_AND_NOT } else { MASK_AND });
            self.keep(opcode, &[self.exec()], &[frame.saved.into(), first_lanes]);
            self.branch(s_cbranch_execz, frame.end);
        }
    }

    fn close(&mut self, inst: Inst, op: Op) {
        let ir = self.ir;
        let frame = self.control.frames.pop().expect("markers are balanced");
        match op {
            _ if ir.flags(inst).contains(Flags::UNREACHABLE) => {}
            Op::EndLoop => self.edge_to_top(&frame, inst, Some(s_branch)),
            _ => self.edge_to_end(&frame, ir.operands(inst), None),
        }
        self.control.loops -= u32::from(op == Op::EndLoop);
        self.place_label(frame.end);
        if frame.arrived != Operand::NONE {
            self.control.arrivals.pop();
        }
        if frame.lanes.diverge && frame.construct.end + 1 < self.control.tail {
            self.keep(self.for_wave(MASK_MOV), &[self.exec()], &[frame.saved.into()]);
            if frame.lanes.escape {
                for arrived in self.control.arrivals.clone() {
                    self.keep(self.for_wave(MASK_AND_NOT), &[self.exec()], &[self.exec().into(), arrived.into()]);
                }
                self.leave_if_empty(frame.construct.end);
            }
        }
    }

    fn leave(&mut self, inst: Inst) {
        let ir = self.ir;
        let target = ir.attr::<Inst>(inst);
        let depth = self.control.frames.iter().rposition(|frame| frame.construct.opener == target);
        let depth = depth.expect("a break leaves an open construct");
        self.control.frames[depth].has_break = true;
        let frame = self.control.frames[depth];
        let (condition, values) = (ir.operand(inst, 0), &ir.operands(inst)[1..]);
        let adds_lanes = frame.lanes.diverge && values.iter().any(|&value| ir.bits(value) == 1);
        let is_always = ir.always_breaks(inst);
        if self.holding(inst) == Holding::Divergent {
            return self.leave_with_some_lanes(depth, condition, values, is_always, adds_lanes);
        }
        if is_always {
            return self.edge_to_end(&frame, values, Some(s_branch));
        }
        let leaving = frame.lanes.diverge.then(|| if adds_lanes { self.active_lanes(condition) } else { ZERO });
        let sources = self.phi_sources(frame.construct.end, values, leaving);
        self.branch_if(condition, true, frame.end, sources);
    }

    /// The active lanes in which a boolean holds.
    pub(super) fn active_lanes(&mut self, condition: Def) -> Source {
        let (condition, sense) = self.without_negation(condition);
        let sources = [self.exec().into(), self.mask(condition)];
        self.mask_alu(if sense { MASK_AND } else { MASK_AND_NOT }, &sources)
    }

    fn leave_with_some_lanes(&mut self, depth: usize, condition: Def, values: &[Def], always: bool, adds_lanes: bool) {
        let frame = self.control.frames[depth];
        let restores = |frame: &Frame| frame.saved != Operand::NONE;
        let crossed = depth + 1..self.control.frames.len();
        let is_far = crossed.len() > NEAR && frame.arrived != Operand::NONE;
        let needs_exact_lanes = adds_lanes || is_far || self.control.frames[depth + 1..].iter().any(restores);
        let leaving = match needs_exact_lanes {
            _ if always => self.exec().into(),
            false if self.ir.op(condition) != Op::Const && self.ir.op(condition) != Op::Undef => self.mask(condition),
            _ => self.active_lanes(condition),
        };
        if is_far {
            self.keep(self.for_wave(MASK_OR), &[frame.arrived], &[frame.arrived.into(), leaving]);
        }
        for crossed in if is_far { 0..0 } else { crossed } {
            let saved = self.control.frames[crossed].saved;
            if saved != Operand::NONE {
                self.keep(self.for_wave(MASK_AND_NOT), &[saved], &[saved.into(), leaving]);
            }
        }
        let sources = Some(self.phi_sources(frame.construct.end, values, Some(leaving)));
        let lanes = if always { Operand::NONE } else { leaving.operand };
        self.jump(Jump { target: frame.end, branch: None, sources, is_final: always }, lanes);
        if !always {
            self.keep(self.for_wave(MASK_AND_NOT), &[self.exec()], &[self.exec().into(), leaving]);
        }
        let resume = self.resume_label();
        self.branch(if always { s_branch } else { s_cbranch_execz }, resume);
    }
}
