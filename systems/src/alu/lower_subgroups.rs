//! Expands subgroup operations into those that hardware has.

use tepui_core::op::{Reduction, SystemValue, SystemValueRead};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Rewriter, Shape, View};

/// Reduces scalar subgroup operations to those that move up to 32 bits between lanes, and those that combine
/// 32-bit values or 16-bit floats.
pub fn lower_subgroups(mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::SUBGROUP, |b, inst| {
        let lowered = match b.op(inst) {
            _ if b.shape(inst).components > 1 => None,
            Op::ReadFirstLane | Op::ReadLane | Op::Shuffle | Op::ShuffleXor => lower_move(b, inst),
            Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => lower_reduction(b, inst),
            _ => None,
        };
        Ok(lowered.map_or(Edit::Keep, Edit::Replace))
    })
}

/// The same operation on a 32-bit value.
fn on_dword(b: &mut Builder, inst: Inst, dword: Def) -> Def {
    match *b.operands(inst) {
        [_, lane] => b.emit_like(inst, Shape::B32, &[dword, lane]),
        _ => b.emit_like(inst, Shape::B32, &[dword]),
    }
}

fn on_boolean(b: &mut Builder, inst: Inst) -> Def {
    let dword = b.select(b.operand(inst, 0), -1, 0);
    let result = on_dword(b, inst, dword);
    b.ine(result, 0)
}

fn lower_move(b: &mut Builder, inst: Inst) -> Option<Def> {
    let value = b.operand(inst, 0);
    match b.bits(value) {
        1 => Some(on_boolean(b, inst)),
        64 => {
            let [low, high] = [b.u2u32(value), b.high32(value)].map(|half| on_dword(b, inst, half));
            Some(b.pack64(low, high))
        }
        _ => None,
    }
}

fn lower_reduction(b: &mut Builder, inst: Inst) -> Option<Def> {
    let (value, Reduction { op, cluster }) = (b.operand(inst, 0), b.attr(inst));
    let is_whole = b.op(inst) == Op::Reduce && cluster == 0;
    Some(match b.bits(value) {
        1 if is_whole && op == Op::And => b.intrinsic(Op::VoteAll, Shape::BOOL, &[value]),
        1 if is_whole && op == Op::Or => b.intrinsic(Op::VoteAny, Shape::BOOL, &[value]),
        1 => on_boolean(b, inst),
        64 => lane_by_lane(b, inst),
        bits @ (8 | 16) if !op.is(Class::FLOAT) => {
            // At the top of a dword, values keep their order, and the dword's identity truncates to theirs.
            let shift = if op == Op::IMul { 0 } else { 32 - u32::from(bits) };
            let wide = b.u2u32(value);
            let wide = b.shl(wide, shift);
            let result = on_dword(b, inst, wide);
            let result = b.ushr(result, shift);
            b.u2u(result, bits)
        }
        _ => return None,
    })
}

/// Loops over the active lanes, and combines each one's value into the lanes that it counts for.
fn lane_by_lane(b: &mut Builder, inst: Inst) -> Def {
    let (value, Reduction { op, cluster }) = (b.operand(inst, 0), b.attr(inst));
    let read = SystemValueRead { value: SystemValue::SubgroupInvocation, component: 0, largest: 63 };
    let own_lane = b.emit(Op::SystemValue, Shape::B32, &[], read, Flags::empty());
    let always = b.bool(true);
    let initial = [b.intrinsic(Op::Ballot, Shape::B64, &[always]), b.constant(64, op.identity(64).unwrap_or(0))];
    let label = b.begin_loop(&initial, Flags::DONT_UNROLL);
    let [remaining, total] = [b.results()[0], b.results()[1]];
    let done = b.ieq(remaining, 0);
    b.break_if(label, done, &[total]);
    let lane = b.find_lsb(remaining);
    let [low, high] =
        [b.u2u32(value), b.high32(value)].map(|half| b.intrinsic(Op::ReadLane, Shape::B32, &[half, lane]));
    let counts = match b.op(inst) {
        Op::InclusiveScan => b.uge(own_lane, lane),
        Op::ExclusiveScan => b.ult(lane, own_lane),
        _ if cluster == 0 => always,
        _ => {
            let distance = b.xor(lane, own_lane);
            b.ult(distance, cluster)
        }
    };
    let theirs = b.pack64(low, high);
    let combined = b.alu(op, &[total, theirs]);
    let below = b.isub(remaining, 1);
    let next = [b.and(remaining, below), b.select(counts, combined, total)];
    b.end_loop(&next);
    b.results()[0]
}
