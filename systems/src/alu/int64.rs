//! 64-bit integer ops, from their 32-bit halves.

use tepui_core::{Builder, Def, Op};

use super::lower_alu::lowered;

pub(super) fn halves(b: &mut Builder, value: Def) -> [Def; 2] {
    [b.u2u32(value), b.high32(value)]
}

pub(super) fn extend(b: &mut Builder, value: Def, signed: bool) -> Def {
    let low = if signed { b.i2i32(value) } else { b.u2u32(value) };
    let high = if signed { b.ishr(low, 31) } else { b.u32(0) };
    b.pack64(low, high)
}

pub(super) fn expand(b: &mut Builder, op: Op, [x, y, z]: [Def; 3]) -> Option<Def> {
    Some(match op {
        Op::Select => {
            let (y, z) = (halves(b, y), halves(b, z));
            by_halves(b, |b, half| b.select(x, y[half], z[half]))
        }
        Op::And | Op::Or | Op::Xor => {
            let (x, y) = (halves(b, x), halves(b, y));
            by_halves(b, |b, half| b.alu(op, &[x[half], y[half]]))
        }
        Op::Not | Op::BitReverse => {
            let x = halves(b, x);
            by_halves(b, |b, half| b.alu(op, &[x[half ^ usize::from(op == Op::BitReverse)]]))
        }
        Op::IMul => {
            let (x, y) = (halves(b, x), halves(b, y));
            let (carry, first, second) = (b.umul_high(x[0], y[0]), b.imul(x[0], y[1]), b.imul(x[1], y[0]));
            let cross = b.iadd(first, second);
            let (low, high) = (b.imul(x[0], y[0]), b.iadd(carry, cross));
            b.pack64(low, high)
        }
        Op::UMulHigh => multiply_high(b, x, y),
        Op::IMulHigh => {
            let unsigned = multiply_high(b, x, y);
            [(x, y), (y, x)].into_iter().fold(unsigned, |high, (factor, other)| {
                let sign = b.ishr(factor, 63);
                let excess = lowered(b, Op::And, &[sign, other]);
                b.isub(high, excess)
            })
        }
        Op::IAbs => {
            let (is_negative, negated) = (b.ilt(x, 0), b.ineg(x));
            lowered(b, Op::Select, &[is_negative, negated, x])
        }
        Op::IMin | Op::IMax | Op::UMin | Op::UMax => {
            let less = if matches!(op, Op::IMin | Op::IMax) { b.ilt(x, y) } else { b.ult(x, y) };
            lowered(b, Op::Select, &if matches!(op, Op::IMin | Op::UMin) { [less, x, y] } else { [less, y, x] })
        }
        Op::BitCount => {
            let [low, high] = halves(b, x).map(|half| b.bit_count(half));
            b.iadd(low, high)
        }
        // Setting bit 5 adds 32 to a position and leaves -1 alone.
        Op::FindLsb => {
            let [low, high] = halves(b, x).map(|half| b.find_lsb(half));
            let high = b.or(high, 32);
            b.umin(low, high)
        }
        Op::UFindMsb => {
            let [low, high] = halves(b, x).map(|half| b.ufind_msb(half));
            let high = b.or(high, 32);
            b.imax(low, high)
        }
        Op::IFindMsb => {
            let sign = b.ishr(x, 63);
            let differing = lowered(b, Op::Xor, &[x, sign]);
            lowered(b, Op::UFindMsb, &[differing])
        }
        _ => return None,
    })
}

pub(super) fn by_halves(b: &mut Builder, mut half: impl FnMut(&mut Builder, usize) -> Def) -> Def {
    let (low, high) = (half(b, 0), half(b, 1));
    b.pack64(low, high)
}

fn multiply_high(b: &mut Builder, x: Def, y: Def) -> Def {
    let (x, y) = (halves(b, x), halves(b, y));
    // A product of two halves, plus one more half, always fits.
    let multiply_add = |b: &mut Builder, x: Def, y: Def, addend: Def| {
        let product = by_halves(b, |b, half| b.alu([Op::IMul, Op::UMulHigh][half], &[x, y]));
        let addend = b.pack64(addend, 0);
        b.iadd(product, addend)
    };
    let lowest = b.umul_high(x[0], y[0]);
    let first = multiply_add(b, x[1], y[0], lowest);
    let [first_low, first_high] = halves(b, first);
    let second = multiply_add(b, x[0], y[1], first_low);
    let second_high = b.high32(second);
    let (top, carry) = (multiply_add(b, x[1], y[1], first_high), b.pack64(second_high, 0));
    b.iadd(top, carry)
}
