//! Integer division and remainders, of 32 and 64 bits.

use tepui_core::{Builder, Def, Flags, Op, View};

use super::expansion::Build;

pub(super) fn divides(op: Op) -> bool {
    matches!(op, Op::UDiv | Op::UMod | Op::IDiv | Op::IRem | Op::IMod)
}

pub(super) fn expand(b: &mut Builder, op: Op, dividend: Def, divisor: Def, build: Build) -> Def {
    if matches!(op, Op::UDiv | Op::UMod) {
        return unsigned(b, dividend, divisor, op == Op::UMod, build);
    }
    let magnitudes = [dividend, divisor].map(|value| build(b, Op::IAbs, &[value]));
    let magnitude = unsigned(b, magnitudes[0], magnitudes[1], op != Op::IDiv, build);
    let signs = build(b, Op::Xor, &[dividend, divisor]);
    let is_negative = b.ilt(if op == Op::IDiv { signs } else { dividend }, 0);
    let negated = b.ineg(magnitude);
    let result = build(b, Op::Select, &[is_negative, negated, magnitude]);
    if op != Op::IMod {
        return result;
    }
    let (signs_differ, inexact) = (b.ilt(signs, 0), b.ine(magnitude, 0));
    let (wraps, wrapped) = (b.and(signs_differ, inexact), b.iadd(result, divisor));
    build(b, Op::Select, &[wraps, wrapped, result])
}

fn unsigned(b: &mut Builder, dividend: Def, divisor: Def, wants_remainder: bool, build: Build) -> Def {
    let known = b.as_const(divisor);
    if let Some(power) = known.filter(|divisor| divisor.is_power_of_two()) {
        let low_bits = b.constant(b.bits(dividend), power - 1);
        return if wants_remainder {
            build(b, Op::And, &[dividend, low_bits])
        } else {
            b.ushr(dividend, power.ilog2())
        };
    }
    let quotient = match (known.filter(|&divisor| divisor != 0), b.bits(dividend)) {
        (None, 64) => return long_division(b, dividend, divisor, build)[usize::from(wants_remainder)],
        (None, _) => return by_reciprocal(b, dividend, divisor, wants_remainder),
        (Some(known), 64) => by_long_constant(b, dividend, known, build),
        (Some(known), _) => by_constant(b, dividend, known),
    };
    if wants_remainder { remainder(b, dividend, divisor, quotient, build) } else { quotient }
}

fn remainder(b: &mut Builder, dividend: Def, divisor: Def, quotient: Def, build: Build) -> Def {
    let product = build(b, Op::IMul, &[quotient, divisor]);
    b.isub(dividend, product)
}

/// Multiplies by `2^shift / divisor`, rounded up, with the least shift at which the error never reaches the quotient.
fn by_constant(b: &mut Builder, dividend: Def, divisor: u64) -> Def {
    let (largest, divisor) = (u128::from(b.possible_ones(dividend)), u128::from(divisor));
    let factor = |shift: u32| (1u128 << shift).div_ceil(divisor);
    let exact_from = |least| {
        let is_exact = |&shift: &u32| (factor(shift) * divisor - (1 << shift)) * largest < 1 << shift;
        (least..=64).find(is_exact).expect("a shift of 64 is exact")
    };
    let shift = exact_from(0);
    if factor(shift) * largest < 1 << 32 && shift < 32 {
        let product = b.imul(dividend, factor(shift) as u64);
        return b.ushr(product, shift);
    }
    let shift = exact_from(32);
    let high = b.umul_high(dividend, factor(shift) as u64);
    if factor(shift) < 1 << 32 {
        return b.ushr(high, shift - 32);
    }
    add_top_bit(b, dividend, high, shift - 32)
}

/// The same in 64 bits, with the 65-bit factor that is exact for every dividend.
fn by_long_constant(b: &mut Builder, dividend: Def, divisor: u64, build: Build) -> Def {
    let (shift, divisor) = (divisor.ilog2() + 1, u128::from(divisor));
    let factor = b.constant(64, ((((1 << shift) - divisor) << 64) / divisor + 1) as u64);
    let high = build(b, Op::UMulHigh, &[dividend, factor]);
    add_top_bit(b, dividend, high, shift)
}

/// For a factor that is one bit too wide, adds the dividend once more before the shift, halving to stay in range.
fn add_top_bit(b: &mut Builder, dividend: Def, high: Def, shift: u32) -> Def {
    let gap = b.isub(dividend, high);
    let half_gap = b.ushr(gap, 1);
    let mean = b.iadd(half_gap, high);
    b.ushr(mean, shift - 1)
}

/// Estimates `2^32 / divisor` from below in floats and refines it once, which leaves the quotient at most two short.
fn by_reciprocal(b: &mut Builder, dividend: Def, divisor: Def, wants_remainder: bool) -> Def {
    let float = b.u2f32(divisor);
    let reciprocal = b.frcp(float);
    let scaled = b.fmul(reciprocal, 2f64.powi(32) - 512.0);
    let estimate = b.f2u32(scaled);
    let negated = b.ineg(divisor);
    let error = b.imul(estimate, negated);
    let correction = b.umul_high(estimate, error);
    let factor = b.iadd(estimate, correction);
    let mut quotient = b.umul_high(dividend, factor);
    let mut rest = remainder(b, dividend, divisor, quotient, Builder::alu);
    for _ in 0..2 {
        let is_short = b.uge(rest, divisor);
        if !wants_remainder {
            let next = b.iadd(quotient, 1);
            quotient = b.select(is_short, next, quotient);
        }
        let reduced = b.isub(rest, divisor);
        rest = b.select(is_short, reduced, rest);
    }
    if wants_remainder { rest } else { quotient }
}

/// The quotient and the remainder of 64-bit numbers, a bit at a time. The quotient shifts in as the dividend shifts out.
fn long_division(b: &mut Builder, dividend: Def, divisor: Def, build: Build) -> [Def; 2] {
    let initial = [dividend, b.constant(64, 0), b.u32(64)];
    let label = b.begin_loop(&initial, Flags::DONT_UNROLL);
    let [bits, rest, steps] = [0, 1, 2].map(|index| b.results()[index]);
    let (overflows, next_bit) = (b.ilt(rest, 0), b.ushr(bits, 63));
    let doubled = b.shl(rest, 1);
    let rest = b.iadd(doubled, next_bit);
    let covers = b.uge(rest, divisor);
    let (fits, reduced) = (b.or(overflows, covers), b.isub(rest, divisor));
    let rest = build(b, Op::Select, &[fits, reduced, rest]);
    let (shifted, digit) = (b.shl(bits, 1), b.b2i(fits, 32));
    let digit = b.pack64(digit, 0);
    let bits = b.iadd(shifted, digit);
    let steps = b.isub(steps, 1);
    let done = b.ieq(steps, 0);
    b.break_if(label, done, &[bits, rest]);
    b.end_loop(&[bits, rest, steps]);
    [b.results()[0], b.results()[1]]
}
