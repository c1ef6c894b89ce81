//! Builds the harder operations on doubles from the simple ones.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::{Builder, Def, Flags, Op, Progress, Rewriter};

use super::expansion::{OpList, expand_all};
use super::int64::halves;
use super::lower_alu::lowered;

const BIAS: u32 = 1023;
const SIGN: u64 = 1 << 63;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The ops that hardware has for doubles.
    keep: OpList,
}

/// Expands `fdiv`, `frcp`, `fsqrt`, `frsq`, `ftrunc`, `ffloor`, `fceil`, `ffract`, `fround_even`, `fmin`, `fmax` and
/// `fsat` of doubles. Hardware must still add, multiply, fuse, compare and convert them. The expansions use 64-bit
/// integers, so `lower_int64` comes later.
pub fn lower_doubles(options: InMut<Options>, mut rewriter: Rewriter) -> Progress {
    use Op::*;
    let is_hard = |op| {
        matches!(op, FDiv | FRcp | FSqrt | FRsq | FTrunc | FFloor | FCeil | FFract | FRoundEven | FMin | FMax | FSat)
    };
    expand_all(&mut rewriter, |_, _, op, bits| bits == 64 && is_hard(op) && !options.keep.has(op), expand)
}

fn expand(b: &mut Builder, op: Op, _: u8, [x, y, _]: [Def; 3]) -> Def {
    b.float_flags = Flags::EXACT | Flags::PRESERVE;
    match op {
        Op::FRcp | Op::FSqrt => refine_single(b, op, x),
        Op::FRsq => {
            let root = b.fsqrt(x);
            b.frcp(root)
        }
        Op::FTrunc => {
            let exponent = exponent(b, x);
            let (is_fraction, digits) = (b.ilt(exponent, 0), b.imin(exponent, 52));
            let dropped = b.isub(52, digits);
            let dropped = b.select(is_fraction, 63, dropped);
            let ones = b.constant(64, u64::MAX);
            let kept = b.shl(ones, dropped);
            b.and(x, kept)
        }
        Op::FFloor | Op::FCeil => {
            let whole = b.ftrunc(x);
            let (is_past, step) = if op == Op::FFloor { (b.flt(x, whole), -1.0) } else { (b.flt(whole, x), 1.0) };
            let stepped = b.fadd(whole, step);
            b.select(is_past, stepped, whole)
        }
        Op::FFract => {
            let floor = b.ffloor(x);
            b.fsub(x, floor)
        }
        // From 2^52 on, doubles are whole, so adding that much rounds.
        Op::FRoundEven => {
            let (magnitude, large, sign) = (b.fabs(x), 2f64.powi(52), b.and(x, SIGN));
            let raised = b.fadd(magnitude, large);
            let rounded = b.fadd(raised, -large);
            let (is_small, signed) = (b.flt(magnitude, large), b.or(rounded, sign));
            b.select(is_small, signed, x)
        }
        Op::FMin | Op::FMax => {
            // Equal values differ at most in the sign of zero.
            let (wins, tied) = if op == Op::FMin { (b.flt(x, y), b.or(x, y)) } else { (b.flt(y, x), b.and(x, y)) };
            let (is_nan, is_tied) = (b.fneu(y, y), b.feq(x, y));
            let takes_first = b.or(wins, is_nan);
            let chosen = b.select(takes_first, x, y);
            b.select(is_tied, tied, chosen)
        }
        Op::FSat => {
            let (is_positive, is_below) = (b.flt(0.0, x), b.flt(x, 1.0));
            let capped = b.select(is_below, x, 1.0);
            b.select(is_positive, capped, 0.0)
        }
        _ => lowered(b, op, &[x, y]),
    }
}

fn exponent(b: &mut Builder, x: Def) -> Def {
    let high = b.high32(x);
    let biased = b.ubfe(high, 20, 11);
    b.isub(biased, BIAS)
}

/// A reciprocal or a square root, by Newton's method from the single-precision estimate for the mantissa.
fn refine_single(b: &mut Builder, op: Op, x: Def) -> Def {
    const LIFT: i32 = 54;
    let magnitude = b.fabs(x);
    let (is_denormal, lifted) = (b.flt(magnitude, f64::MIN_POSITIVE), b.fmul(x, 2f64.powi(LIFT)));
    let (normal, lift) = (b.select(is_denormal, lifted, x), b.select(is_denormal, LIFT, 0));
    let taken = exponent(b, normal);
    let taken = if op == Op::FSqrt { b.and(taken, -2) } else { taken };
    let ([low, high], field) = (halves(b, normal), b.shl(taken, 20));
    let high = b.isub(high, field);
    let (mantissa, exponent) = (b.pack64(low, high), b.isub(taken, lift));
    let (refined, exponent) = match op {
        Op::FRcp => (reciprocal(b, mantissa), b.ineg(exponent)),
        _ => (square_root(b, mantissa), b.ishr(exponent, 1)),
    };
    // Each half of the exponent makes a normal power of two.
    let half = b.ishr(exponent, 1);
    let result = [half, b.isub(exponent, half)].into_iter().fold(refined, |value, exponent| {
        let biased = b.iadd(exponent, BIAS);
        let high = b.shl(biased, 20);
        let power = b.pack64(0, high);
        b.fmul(value, power)
    });
    // Zeros, infinities and NaN give in singles what they give in doubles.
    let (special, is_positive, is_finite) =
        (estimate(b, op, x), b.flt(0.0, magnitude), b.flt(magnitude, f64::INFINITY));
    let is_ordinary = b.and(is_positive, is_finite);
    b.select(is_ordinary, result, special)
}

fn estimate(b: &mut Builder, op: Op, x: Def) -> Def {
    let single = b.f2f32(x);
    let single = b.alu(op, &[single]);
    b.f2f64(single)
}

fn reciprocal(b: &mut Builder, x: Def) -> Def {
    let negated = b.fneg(x);
    let refined = (0..3).fold(estimate(b, Op::FRcp, x), |guess, _| {
        let error = b.ffma(negated, guess, 1.0);
        b.ffma(error, guess, guess)
    });
    // For a mantissa of all ones, the last step meets a tie and may stay one unit short.
    let magnitude = b.fabs(x);
    let is_all_ones = b.feq(magnitude, 2f64.next_down());
    let unit = b.b2i(is_all_ones, 64);
    b.or(refined, unit)
}

/// Refines the root and half its reciprocal together.
fn square_root(b: &mut Builder, x: Def) -> Def {
    let inverse = estimate(b, Op::FRsq, x);
    let (root, half_inverse) = (b.fmul(x, inverse), b.fmul(inverse, 0.5));
    let negated = b.fneg(root);
    let error = b.ffma(negated, half_inverse, 0.5);
    let (root, half_inverse) = (b.ffma(root, error, root), b.ffma(half_inverse, error, half_inverse));
    (0..2).fold(root, |root, _| {
        let negated = b.fneg(root);
        let rest = b.ffma(negated, root, x);
        b.ffma(rest, half_inverse, root)
    })
}
