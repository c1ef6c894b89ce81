//! Finds which values and branches differ between the lanes of a wave, and so which unit computes each.

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, Tables};
use tepui_core::op::{Barrier, Memory, Reduction, SystemValue, SystemValueRead, Tex, TexOp};
use tepui_core::shader::{Dim, Functions, Info, Modes};
use tepui_core::{Class, Def, Flags, Inst, Op, Progress, View};

use super::survey::{Construct, Survey, entry_point};

/// How a value is held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// In SGPRs. A boolean is one dword of zeros or of ones.
    #[default]
    Scalar,
    /// Like a divergent value, because the scalar unit cannot compute it, though all active lanes agree.
    Uniform,
    /// In VGPRs. A boolean is a lane mask, whose bits for inactive lanes mean nothing.
    Divergent,
}

/// How lanes pass through a construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes {
    /// Some may wait at its end, or at its second arm, while others run.
    pub diverge: bool,
    /// Some may leave it for an outer construct, or be discarded, while others stay.
    pub escape: bool,
    /// A break leaves it for an outer construct.
    is_crossed: bool,
    /// How often a loop has been walked again.
    rounds: u8,
}

#[derive(Component, Debug, Default)]
pub struct Divergence {
    /// For each row. For a break, it says whether the whole wave takes it together.
    pub holdings: Vec<Holding>,
    /// For each of [`Survey::constructs`].
    pub lanes: Vec<Lanes>,
}

/// A loop that still changes after this many walks is assumed to be as divergent as can be, which bounds the time.
const ROUNDS: u8 = 6;

struct Frame {
    index: usize,
    /// Whether lanes may be waiting for it at this point of the walk.
    has_waiting: bool,
    /// Whether what was assumed at the top of a loop has proved wrong.
    is_stale: bool,
    has_scalar_loads: bool,
}

#[derive(Default)]
pub struct Frames(Vec<Frame>);

/// Decides for each value whether it is scalar, uniform or divergent.
pub fn rdna_divergence(
    shader: Single<(&Info, &Functions)>,
    bodies: Query<BodyRef>,
    mut kernel: Single<(&Survey, &mut Divergence)>,
    mut frames: Local<Frames>,
) -> Progress {
    let (info, functions) = *shader;
    let (survey, divergence) = &mut *kernel;
    let body = entry_point(functions, &bodies);
    let Divergence { holdings, lanes } = &mut **divergence;
    holdings.clear();
    holdings.resize(body.rows(), Holding::Scalar);
    lanes.clear();
    lanes.resize(survey.constructs.len(), Lanes::default());
    let (code, constructs, frames) = (body.tables(), &survey.constructs[..], &mut frames.0);
    Analysis { code, info, constructs, holdings, lanes, frames, next_construct: 0, buffers_changed: false }.run();
    Ok(false)
}

struct Analysis<'a> {
    code: Tables<'a>,
    info: &'a Info,
    constructs: &'a [Construct],
    holdings: &'a mut [Holding],
    lanes: &'a mut [Lanes],
    frames: &'a mut Vec<Frame>,
    next_construct: usize,
    /// Whether this dispatch may have written a buffer by now, which the scalar cache would not see.
    buffers_changed: bool,
}

impl Analysis<'_> {
    fn run(&mut self) {
        let code = self.code;
        let mut position = 0;
        while let Some(&inst) = code.insts().get(position) {
            position += 1;
            let op = code.op(inst);
            let operands = code.operands(inst).iter().map(|operand| self.holdings[operand.index()]);
            let widest = operands.max().unwrap_or_default();
            if op.is(Class::ALU) {
                self.holdings[inst.index()] = self.alu(inst, op, widest);
            } else if !op.is(Class::CONTROL) {
                self.holdings[inst.index()] = self.intrinsic(inst, op, widest);
            } else if let Some(restart) = self.control(inst, op) {
                position = restart;
            }
        }
    }

    #[inline]
    fn of(&self, def: Def) -> Holding {
        self.holdings[def.index()]
    }

    #[inline]
    fn alu(&self, inst: Inst, op: Op, widest: Holding) -> Holding {
        let code = &self.code;
        let has_scalar_form = match op {
            _ if widest == Holding::Divergent => return widest,
            // What follows is integer arithmetic, which is worth a move to the scalar unit.
            Op::F2U32 | Op::F2I32 => return Holding::Scalar,
            Op::FNeg | Op::FAbs => true,
            Op::UDot4x8 | Op::SDot4x8 | Op::SUDot4x8 => false,
            Op::UBfe | Op::IBfe => code.operands(inst)[1..].iter().all(|&field| code.op(field) == Op::Const),
            Op::ILt | Op::IGe | Op::ULt | Op::UGe => code.bits(code.operand(inst, 0)) < 64,
            _ => !op.is(Class::FLOAT),
        };
        if has_scalar_form { widest } else { Holding::Uniform }
    }

    fn intrinsic(&mut self, inst: Inst, op: Op, widest: Holding) -> Holding {
        let code = self.code;
        let in_vgprs = widest.max(Holding::Uniform);
        let scalar_unless_divergent = |holding| if holding == Holding::Divergent { holding } else { Holding::Scalar };
        match op {
            Op::Vec | Op::Extract => widest,
            Op::Resource if code.flags(inst).contains(Flags::NON_UNIFORM) => widest,
            Op::Resource | Op::BufferSize | Op::ImageSize | Op::ImageSamples => Holding::Scalar,
            Op::LoadBuffer | Op::LoadPushConstant | Op::LoadConstant => {
                if widest != Holding::Divergent && self.can_load_scalars(inst, op) { Holding::Scalar } else { in_vgprs }
            }
            Op::LoadShared | Op::LoadGlobal | Op::LoadImage | Op::IsResident => in_vgprs,
            Op::Tex => match code.attr(inst) {
                Tex { op: TexOp::Size, image, .. } if image.dim != Dim::Buffer => {
                    code.operands(inst).get(1).map_or(Holding::Scalar, |&level| self.of(level))
                }
                Tex { op: TexOp::Size | TexOp::Levels | TexOp::Samples, .. } => Holding::Scalar,
                Tex { image, .. } if image.dim == Dim::Subpass => Holding::Divergent,
                _ => in_vgprs,
            },
            Op::Terminate | Op::Demote => {
                self.frames.iter().for_each(|frame| self.lanes[frame.index].escape = true);
                Holding::Divergent
            }
            Op::StoreBuffer | Op::AtomicBuffer | Op::StoreGlobal | Op::AtomicGlobal => self.change_buffers(),
            // A texel buffer may be a storage buffer too.
            Op::StoreImage | Op::AtomicImage => self.change_buffers(),
            Op::Barrier if code.attr::<Barrier>(inst).modes.intersects(Modes::STORAGE | Modes::GLOBAL) => {
                self.change_buffers()
            }
            Op::SystemValue => self.system_value(code.attr(inst)),
            Op::Ballot | Op::VoteAny | Op::VoteAll | Op::ReadFirstLane | Op::ReadLane => Holding::Scalar,
            Op::Shuffle => scalar_unless_divergent(self.of(code.operand(inst, 0)).min(self.of(code.operand(inst, 1)))),
            Op::ShuffleXor => scalar_unless_divergent(self.of(code.operand(inst, 0))),
            Op::Reduce if !(1..self.info.subgroup_size).contains(&code.attr::<Reduction>(inst).cluster) => {
                Holding::Scalar
            }
            _ => Holding::Divergent,
        }
    }

    fn can_load_scalars(&mut self, inst: Inst, op: Op) -> bool {
        let flags = self.code.flags(inst);
        let is_dwords = self.code.bits(inst) == 32 && self.code.attr::<Memory>(inst).alignment() >= 4;
        if !is_dwords || flags.intersects(Flags::VOLATILE | Flags::COHERENT) {
            return false;
        }
        if op != Op::LoadBuffer || flags.contains(Flags::REORDERABLE) {
            return true;
        }
        if !self.buffers_changed {
            self.frames.iter_mut().for_each(|frame| frame.has_scalar_loads = true);
        }
        !self.buffers_changed
    }

    fn change_buffers(&mut self) -> Holding {
        if !std::mem::replace(&mut self.buffers_changed, true) {
            self.frames.iter_mut().for_each(|frame| frame.is_stale |= frame.has_scalar_loads);
        }
        Holding::Divergent
    }

    fn system_value(&self, read: SystemValueRead) -> Holding {
        match read.value {
            SystemValue::WorkgroupId | SystemValue::NumWorkgroups | SystemValue::SubgroupId => Holding::Scalar,
            SystemValue::BaseVertex | SystemValue::BaseInstance | SystemValue::DrawIndex | SystemValue::ViewIndex => {
                Holding::Scalar
            }
            // Invocations fill waves in order, so a wave of whole rows or planes has one id along the outer axes.
            SystemValue::LocalInvocationId if let Some(size) = self.info.known_workgroup_size() => {
                let inner: u32 = size[..usize::from(read.component.min(2))].iter().product();
                if inner.is_multiple_of(self.info.subgroup_size) { Holding::Scalar } else { Holding::Divergent }
            }
            _ => Holding::Divergent,
        }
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
                self.frames.push(Frame { index, has_waiting, is_stale: false, has_scalar_loads: false });
                if op == Op::Loop {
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
        let start = self.constructs[index].start;
        let floor = if self.lanes[index].rounds >= ROUNDS { Holding::Divergent } else { Holding::Scalar };
        let code = self.code;
        (self.feed_phis(start, code.operands(inst), floor) || is_stale).then(|| {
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
