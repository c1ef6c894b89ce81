//! Float division, and the conversions that take more than one step.

use tepui_core::{Builder, Def, Flags, Op};

use super::int64::halves;
use super::lower_alu::lowered;

const TWO_TO_32: f64 = 4_294_967_296.0;

pub(super) fn expand(b: &mut Builder, op: Op, bits: u8, x: Def, y: Def) -> Option<Def> {
    let signed = matches!(op, Op::I2F16 | Op::I2F32 | Op::I2F64 | Op::F2I64);
    Some(match op {
        Op::FDiv if bits == 64 => divide_doubles(b, x, y),
        Op::FDiv => {
            let reciprocal = b.frcp(y);
            b.fmul(x, reciprocal)
        }
        Op::F2F16 if bits == 64 => {
            let single = narrow_to_odd(b, x);
            b.f2f16(single)
        }
        Op::F2F64 | Op::F2U32 | Op::F2I32 if bits == 16 => {
            let single = b.f2f32(x);
            b.alu(op, &[single])
        }
        // An integer that a single cannot hold overflows a half anyway.
        Op::U2F16 | Op::I2F16 => {
            let single = lowered(b, if signed { Op::I2F32 } else { Op::U2F32 }, &[x]);
            b.f2f16(single)
        }
        Op::U2F32 | Op::I2F32 | Op::U2F64 | Op::I2F64 if bits < 32 => {
            let wide = if signed { b.i2i32(x) } else { b.u2u32(x) };
            b.alu(op, &[wide])
        }
        Op::U2F64 | Op::I2F64 if bits == 64 => {
            let [low, high] = halves(b, x);
            let (low, high) = (b.u2f64(low), b.alu(op, &[high]));
            b.ffma(high, TWO_TO_32, low)
        }
        Op::U2F32 if bits == 64 => long_to_single(b, x),
        Op::I2F32 if bits == 64 => {
            let magnitude = lowered(b, Op::IAbs, &[x]);
            let (single, high) = (long_to_single(b, magnitude), b.high32(x));
            let sign = b.and(high, 1u32 << 31);
            b.or(single, sign)
        }
        Op::F2U64 | Op::F2I64 => {
            let double = if bits == 64 { x } else { lowered(b, Op::F2F64, &[x]) };
            let whole = b.ftrunc(double);
            let scaled = b.fmul(whole, TWO_TO_32.recip());
            let high = b.ffloor(scaled);
            let low = b.ffma(high, -TWO_TO_32, whole);
            let (low, high) = (b.f2u32(low), if signed { b.f2i32(high) } else { b.f2u32(high) });
            b.pack64(low, high)
        }
        _ => return None,
    })
}

/// Corrects the quotient by its remainder. Zeros and infinities spoil that, and need no refining.
fn divide_doubles(b: &mut Builder, x: Def, y: Def) -> Def {
    b.float_flags = Flags::EXACT;
    let (reciprocal, negated) = (b.frcp(y), b.fneg(y));
    let rough = b.fmul(x, reciprocal);
    let rest = b.ffma(negated, rough, x);
    let refined = b.ffma(rest, reciprocal, rough);
    let (is_nan, is_zero) = (b.fneu(refined, refined), b.feq(rough, 0.0));
    let is_special = b.or(is_nan, is_zero);
    lowered(b, Op::Select, &[is_special, rough, refined])
}

/// Narrows a double so that rounding the result again gives what one rounding would.
fn narrow_to_odd(b: &mut Builder, x: Def) -> Def {
    b.float_flags = Flags::EXACT;
    let nearest = b.f2f32(x);
    let back = b.f2f64(nearest);
    let (wanted, got) = (b.fabs(x), b.fabs(back));
    let (too_large, too_small) = (b.flt(wanted, got), b.flt(got, wanted));
    let (inexact, step) = (b.or(too_large, too_small), b.b2i(too_large, 32));
    let (truncated, odd) = (b.isub(nearest, step), b.b2i(inexact, 32));
    b.or(truncated, odd)
}

/// Converts the top 32 significant bits, with the lowest one set if any below them is.
fn long_to_single(b: &mut Builder, x: Def) -> Def {
    let high = b.high32(x);
    let top_bit = b.ufind_msb(high);
    let (dropped, shift) = (b.iadd(top_bit, 1), b.isub(31, top_bit));
    let normalized = b.shl(x, shift);
    let [rest, kept] = halves(b, normalized);
    let sticky = b.umin(rest, 1);
    let kept = b.or(kept, sticky);
    let single = b.u2f32(kept);
    b.ldexp(single, dropped)
}
