//! Builds 64-bit integer arithmetic from 32-bit halves.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::{Builder, Def, Flags, Op, Progress, Rewriter};

use super::expansion::{OpList, expand_all};
use super::int64::{by_halves, halves};
use super::lower_alu::lowered;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The ops that hardware has in 64 bits.
    keep: OpList,
}

/// Expands the ops that take or give 64-bit integers, until `pack64`, `u2u32` and `high32` are the only ones. Phis,
/// loads and stores keep their size. Only conversions from and to doubles need doubles.
pub fn lower_int64(options: InMut<Options>, mut rewriter: Rewriter) -> Progress {
    expand_all(&mut rewriter, |_, _, op, bits| is_long(op, bits) && !options.keep.has(op), expand)
}

fn is_long(op: Op, bits: u8) -> bool {
    match op {
        Op::U2U32 | Op::High32 => false,
        Op::U2U64 | Op::I2I64 | Op::F2U64 | Op::F2I64 => true,
        _ => bits == 64 && !op.alu().operands[op.alu().sizing_operand].is_float(),
    }
}

fn expand(b: &mut Builder, op: Op, bits: u8, operands @ [x, y, _]: [Def; 3]) -> Def {
    match op {
        Op::IAdd | Op::ISub => {
            let (x, y) = (halves(b, x), halves(b, y));
            let (low, high) = (b.alu(op, &[x[0], y[0]]), b.alu(op, &[x[1], y[1]]));
            let wraps = if op == Op::IAdd { b.ult(low, x[0]) } else { b.ult(x[0], y[0]) };
            let carry = b.b2i(wraps, 32);
            let high = b.alu(op, &[high, carry]);
            b.pack64(low, high)
        }
        Op::IEq | Op::INe => {
            let (x, y) = (halves(b, x), halves(b, y));
            let both = [0, 1].map(|half| b.alu(op, &[x[half], y[half]]));
            b.alu(if op == Op::IEq { Op::And } else { Op::Or }, &both)
        }
        Op::ILt | Op::IGe | Op::ULt | Op::UGe => {
            let (x, y) = (halves(b, x), halves(b, y));
            let low = if matches!(op, Op::ILt | Op::ULt) { b.ult(x[0], y[0]) } else { b.uge(x[0], y[0]) };
            let (high, is_tied) = (b.alu(op, &[x[1], y[1]]), b.ieq(x[1], y[1]));
            b.select(is_tied, low, high)
        }
        Op::Shl | Op::UShr | Op::IShr => shift(b, op, x, y),
        Op::U2U64 | Op::I2I64 if bits == 64 => x,
        Op::U2U8 | Op::U2U16 | Op::I2I16 | Op::I2I32 => {
            let low = b.u2u32(x);
            b.alu(op, &[low])
        }
        Op::F2U64 | Op::F2I64 if bits < 64 => single_to_long(b, x, op == Op::F2I64),
        _ => lowered(b, op, &operands[..op.alu().operands.len()]),
    }
}

fn shift(b: &mut Builder, op: Op, x: Def, count: Def) -> Def {
    // Bits move out of the half `from` and into the half `to`.
    let (x, (from, to), back) = match op {
        Op::Shl => (halves(b, x), (0, 1), Op::UShr),
        _ => (halves(b, x), (1, 0), Op::Shl),
    };
    let moved = b.alu(op, &[x[from], count]);
    let rest = b.alu(if op == Op::Shl { Op::Shl } else { Op::UShr }, &[x[to], count]);
    // Two steps make a shift by `32 - count` that also holds for a count of 0.
    let (one, others) = (b.u32(1), b.not(count));
    let crossing = b.alu(back, &[x[from], one]);
    let crossing = b.alu(back, &[crossing, others]);
    let joined = b.or(rest, crossing);
    let fill = if op == Op::IShr { b.ishr(x[1], 31) } else { b.u32(0) };
    let whole_half = b.and(count, 32);
    let is_far = b.ine(whole_half, 0);
    by_halves(b, |b, half| if half == from { b.select(is_far, fill, moved) } else { b.select(is_far, moved, joined) })
}

/// Both halves of a magnitude are exact in singles.
fn single_to_long(b: &mut Builder, x: Def, signed: bool) -> Def {
    b.float_flags = Flags::EXACT;
    let single = b.f2f(x, 32);
    let magnitude = b.fabs(single);
    let scaled = b.fmul(magnitude, 2f64.powi(-32));
    let high = b.ftrunc(scaled);
    let low = b.mul_add(high, -(2f64.powi(32)), magnitude);
    let long = by_halves(b, |b, half| b.f2u32([low, high][half]));
    if !signed {
        return long;
    }
    let (is_negative, negated) = (b.flt(single, 0.0), b.ineg(long));
    b.select(is_negative, negated, long)
}
