//! Expands subgroup operations into those that hardware has.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::op::{Reduction, SystemValue, SystemValueRead, eval};
use tepui_core::shader::Info;
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Rewriter, Shape, View, invalid};

use super::expansion::OpList;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether hardware moves and combines 64-bit values.
    has_64_bit: bool,
    /// Whether it combines 8- and 16-bit integers.
    has_narrow_integers: bool,
    /// Whether it moves nothing narrower than 32 bits.
    moves_only_dwords: bool,
    /// Whether it reduces 32-bit integers over the whole subgroup, other than by products, although `reduce` is expanded.
    has_integer_reductions: bool,
    /// Whether expanded reductions and scans take a tree of shuffles where all lanes are active.
    shuffle_trees: bool,
    /// The operations that it lacks. Any other can be built from `ballot` and `read_lane`.
    expand: OpList,
}

/// Reduces scalar subgroup operations to those that hardware has. Without options, that is those that move up to
/// 32 bits between lanes, and those that combine 32-bit values or 16-bit floats.
pub fn lower_subgroups(options: InMut<Options>, info: Single<&Info>, mut rewriter: Rewriter) -> Progress {
    let is_needed = |op: &&Op| matches!(op, Op::Ballot | Op::ReadLane) || !op.is(Class::SUBGROUP);
    if let Some(op) = options.expand.0.iter().find(is_needed) {
        return Err(invalid!("`lower_subgroups` cannot expand {}", op.name()));
    }
    let lanes = info.subgroup_size;
    let edit = |b: &mut Builder, inst: Inst| {
        let lowered = match b.op(inst) {
            _ if b.shape(inst).components > 1 => None,
            Op::Reduce if options.has_integer_reductions && is_integer_reduction(b, inst, lanes) => {
                lower_reduction(b, inst)
            }
            op if options.expand.has(op) => expand(b, inst, (options.shuffle_trees && lanes != 0).then_some(lanes)),
            _ if options.has_64_bit && b.bits(inst) == 64 => None,
            Op::ReadFirstLane | Op::ReadLane | Op::Shuffle | Op::ShuffleXor => {
                lower_move(b, inst, options.moves_only_dwords)
            }
            _ if options.has_narrow_integers && matches!(b.bits(inst), 8 | 16) => None,
            Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => lower_reduction(b, inst),
            _ => None,
        };
        Ok(lowered.map_or(Edit::Keep, Edit::Replace))
    };
    let progress = rewriter.edit(Class::SUBGROUP, edit)?;
    // One expansion may use an operation that needs another.
    while progress && !options.expand.0.is_empty() && rewriter.edit(Class::SUBGROUP, edit)? {}
    Ok(progress)
}

fn is_integer_reduction(b: &Builder, inst: Inst, lanes: u32) -> bool {
    let Reduction { op, cluster } = b.attr(inst);
    (cluster == 0 || (lanes != 0 && cluster >= lanes)) && b.bits(inst) <= 32 && op != Op::IMul && !op.is(Class::FLOAT)
}

/// Builds an operation from simpler ones. With the number of lanes, it may take a tree of shuffles.
fn expand(b: &mut Builder, inst: Inst, tree: Option<u32>) -> Option<Def> {
    Some(match b.op(inst) {
        Op::VoteAny => {
            let votes = b.intrinsic(Op::Ballot, Shape::B64, &[b.operand(inst, 0)]);
            b.ine(votes, 0)
        }
        Op::VoteAll => {
            let objects = b.not(b.operand(inst, 0));
            let objections = b.intrinsic(Op::Ballot, Shape::B64, &[objects]);
            b.ieq(objections, 0)
        }
        Op::Elect => {
            let (active, own) = (active_lanes(b), own_lane(b));
            let first = b.find_lsb(active);
            b.ieq(own, first)
        }
        Op::ReadFirstLane => {
            let active = active_lanes(b);
            let first = b.find_lsb(active);
            b.intrinsic(Op::ReadLane, b.shape(inst), &[b.operand(inst, 0), first])
        }
        Op::ShuffleXor => {
            let ([value, mask], own) = (b.args(inst), own_lane(b));
            let lane = b.xor(own, mask);
            b.intrinsic(Op::Shuffle, b.shape(inst), &[value, lane])
        }
        Op::Shuffle => {
            let ([value, wanted], zero) = (b.args(inst), b.constant(b.bits(inst), 0));
            for_each_lane(b, value, zero, |b, lane, theirs, _| (b.ieq(lane, wanted), theirs))
        }
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => {
            let Some(lanes) = tree else { return Some(lane_by_lane(b, inst)) };
            let active = active_lanes(b);
            let is_full = b.ieq(active, eval::mask(lanes as u8));
            b.if_else(is_full, |b| by_shuffles(b, inst, lanes), |b| lane_by_lane(b, inst))
        }
        _ => return None,
    })
}

fn own_lane(b: &mut Builder) -> Def {
    let read = SystemValueRead { value: SystemValue::SubgroupInvocation, component: 0, largest: 63 };
    b.emit(Op::SystemValue, Shape::B32, &[], read, Flags::empty())
}

fn active_lanes(b: &mut Builder) -> Def {
    let always = b.bool(true);
    b.intrinsic(Op::Ballot, Shape::B64, &[always])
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

fn lower_move(b: &mut Builder, inst: Inst, only_dwords: bool) -> Option<Def> {
    let value = b.operand(inst, 0);
    match b.bits(value) {
        1 => Some(on_boolean(b, inst)),
        bits @ (8 | 16) if only_dwords => {
            let wide = b.u2u32(value);
            let moved = on_dword(b, inst, wide);
            Some(b.u2u(moved, bits))
        }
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

/// A reduction or a scan in a subgroup whose lanes are all active.
fn by_shuffles(b: &mut Builder, inst: Inst, lanes: u32) -> Def {
    let (value, Reduction { op, cluster }, shape) = (b.operand(inst, 0), b.attr(inst), b.shape(inst));
    let width = if cluster == 0 { lanes } else { cluster.min(lanes) };
    let distances = (0..width.ilog2()).map(|step| 1u32 << step);
    if b.op(inst) == Op::Reduce {
        return distances.fold(value, |total, distance| {
            let mask = b.u32(distance);
            let theirs = b.intrinsic(Op::ShuffleXor, shape, &[total, mask]);
            b.alu(op, &[total, theirs])
        });
    }
    // Whether there is a lane so far below in the cluster, and its value.
    let below = |b: &mut Builder, value: Def, distance: u32| {
        let own = own_lane(b);
        let (place, lane) = (b.and(own, width - 1), b.isub(own, distance));
        (b.uge(place, distance), b.intrinsic(Op::Shuffle, shape, &[value, lane]))
    };
    let inclusive = distances.fold(value, |total, distance| {
        let (exists, theirs) = below(b, total, distance);
        let combined = b.alu(op, &[theirs, total]);
        b.select(exists, combined, total)
    });
    if b.op(inst) == Op::InclusiveScan {
        return inclusive;
    }
    let (exists, theirs) = below(b, inclusive, 1);
    b.select(exists, theirs, op.identity(shape.bits).unwrap_or(0))
}

/// Combines each active lane's value into the lanes that it counts for.
fn lane_by_lane(b: &mut Builder, inst: Inst) -> Def {
    let (value, Reduction { op, cluster }, own) = (b.operand(inst, 0), b.attr(inst), own_lane(b));
    let identity = b.constant(b.bits(value), op.identity(b.bits(value)).unwrap_or(0));
    for_each_lane(b, value, identity, |b, lane, theirs, total| {
        let counts = match b.op(inst) {
            Op::InclusiveScan => b.uge(own, lane),
            Op::ExclusiveScan => b.ult(lane, own),
            _ if cluster == 0 => b.bool(true),
            _ => {
                let distance = b.xor(lane, own);
                b.ult(distance, cluster)
            }
        };
        (counts, b.alu(op, &[total, theirs]))
    })
}

/// Loops over the active lanes. From a lane, its value and the result so far, `step` gives a new result and where to
/// take it.
fn for_each_lane(
    b: &mut Builder,
    value: Def,
    first: Def,
    step: impl FnOnce(&mut Builder, Def, Def, Def) -> (Def, Def),
) -> Def {
    let initial = [active_lanes(b), first];
    let label = b.begin_loop(&initial, Flags::DONT_UNROLL);
    let [remaining, total] = [b.results()[0], b.results()[1]];
    let done = b.ieq(remaining, 0);
    b.break_if(label, done, &[total]);
    let lane = b.find_lsb(remaining);
    let read = |b: &mut Builder, value: Def| b.intrinsic(Op::ReadLane, b.shape(value), &[value, lane]);
    let theirs = if b.bits(value) == 64 {
        let [low, high] = [b.u2u32(value), b.high32(value)].map(|half| read(b, half));
        b.pack64(low, high)
    } else {
        read(b, value)
    };
    let (counts, combined) = step(b, lane, theirs, total);
    let below = b.isub(remaining, 1);
    let next = [b.and(remaining, below), b.select(counts, combined, total)];
    b.end_loop(&next);
    b.results().first().copied().unwrap_or(first)
}
