//! Finds which values and branches differ between the lanes of a wave, and so which unit computes each.

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, Tables, entry_point};
use tepui_core::divergence::{Divergence, Holding, Walk, is_local_id_uniform};
use tepui_core::op::{Barrier, Memory, Reduction, SystemValue, SystemValueRead, Tex, TexOp};
use tepui_core::shader::{Dim, Functions, Info, Modes};
use tepui_core::{Class, Flags, Inst, Op, Progress, View};

use super::survey::Survey;

/// Decides for each value whether it is scalar, uniform or divergent. A scalar is in SGPRs, where a boolean is one dword
/// of zeros or of ones. The others are in VGPRs, and a boolean is a lane mask whose bits for inactive lanes mean nothing.
pub fn rdna_divergence(
    shader: Single<(&Info, &Functions)>,
    bodies: Query<BodyRef>,
    mut kernel: Single<(&Survey, &mut Divergence)>,
) -> Progress {
    let (info, functions) = *shader;
    let (survey, divergence) = &mut *kernel;
    let body = entry_point(functions, &bodies);
    let mut rules = Rules { code: body.tables(), info, buffers_changed: false };
    divergence.find(body.tables(), &survey.constructs, |walk, inst, op, widest| {
        if op.is(Class::ALU) { rules.alu(inst, op, widest) } else { rules.intrinsic(walk, inst, op, widest) }
    });
    Ok(false)
}

struct Rules<'a> {
    code: Tables<'a>,
    info: &'a Info,
    /// Whether this dispatch may have written a buffer by now, which the scalar cache would not see.
    buffers_changed: bool,
}

impl Rules<'_> {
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

    fn intrinsic(&mut self, walk: &mut Walk, inst: Inst, op: Op, widest: Holding) -> Holding {
        let code = self.code;
        let in_vgprs = widest.max(Holding::Uniform);
        let scalar_unless_divergent = |holding| if holding == Holding::Divergent { holding } else { Holding::Scalar };
        match op {
            Op::Vec | Op::Extract => widest,
            Op::Resource if code.flags(inst).contains(Flags::NON_UNIFORM) => widest,
            Op::Resource | Op::BufferSize | Op::BufferAddress | Op::ImageSize | Op::ImageSamples => Holding::Scalar,
            Op::LoadBuffer | Op::LoadPushConstant | Op::LoadConstant => {
                if widest != Holding::Divergent && self.can_load_scalars(walk, inst, op) {
                    Holding::Scalar
                } else {
                    in_vgprs
                }
            }
            Op::LoadShared | Op::LoadGlobal | Op::LoadImage | Op::IsResident => in_vgprs,
            Op::Tex => match code.attr(inst) {
                Tex { op: TexOp::Size, image, .. } if image.dim != Dim::Buffer => {
                    code.operands(inst).get(1).map_or(Holding::Scalar, |&level| walk.of(level))
                }
                Tex { op: TexOp::Size | TexOp::Levels | TexOp::Samples, .. } => Holding::Scalar,
                Tex { image, .. } if image.dim == Dim::Subpass => Holding::Divergent,
                _ => in_vgprs,
            },
            Op::Terminate | Op::Demote => {
                walk.discard();
                Holding::Divergent
            }
            Op::StoreBuffer | Op::AtomicBuffer | Op::StoreGlobal | Op::AtomicGlobal => self.change_buffers(walk),
            // A texel buffer may be a storage buffer too.
            Op::StoreImage | Op::AtomicImage => self.change_buffers(walk),
            Op::Barrier if code.attr::<Barrier>(inst).modes.intersects(Modes::STORAGE | Modes::GLOBAL) => {
                self.change_buffers(walk)
            }
            Op::SystemValue => self.system_value(code.attr(inst)),
            Op::Ballot | Op::VoteAny | Op::VoteAll | Op::ReadFirstLane | Op::ReadLane => Holding::Scalar,
            Op::Shuffle => scalar_unless_divergent(walk.of(code.operand(inst, 0)).min(walk.of(code.operand(inst, 1)))),
            Op::ShuffleXor => scalar_unless_divergent(walk.of(code.operand(inst, 0))),
            Op::Reduce if !(1..self.info.subgroup_size).contains(&code.attr::<Reduction>(inst).cluster) => {
                Holding::Scalar
            }
            _ => Holding::Divergent,
        }
    }

    fn can_load_scalars(&self, walk: &mut Walk, inst: Inst, op: Op) -> bool {
        let flags = self.code.flags(inst);
        let is_dwords = self.code.bits(inst) == 32 && self.code.attr::<Memory>(inst).alignment() >= 4;
        if !is_dwords || flags.intersects(Flags::VOLATILE | Flags::COHERENT) {
            return false;
        }
        if op != Op::LoadBuffer || flags.contains(Flags::REORDERABLE) {
            return true;
        }
        if !self.buffers_changed {
            walk.assume();
        }
        !self.buffers_changed
    }

    fn change_buffers(&mut self, walk: &mut Walk) -> Holding {
        if !std::mem::replace(&mut self.buffers_changed, true) {
            walk.retract();
        }
        Holding::Divergent
    }

    fn system_value(&self, read: SystemValueRead) -> Holding {
        match read.value {
            SystemValue::WorkgroupId | SystemValue::NumWorkgroups | SystemValue::SubgroupId => Holding::Scalar,
            SystemValue::BaseVertex | SystemValue::BaseInstance | SystemValue::DrawIndex | SystemValue::ViewIndex => {
                Holding::Scalar
            }
            SystemValue::LocalInvocationId if is_local_id_uniform(self.info, read.component) => Holding::Scalar,
            _ => Holding::Divergent,
        }
    }
}
