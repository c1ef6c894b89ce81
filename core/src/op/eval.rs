//! Evaluates ALU ops on scalars, which are held as zero-extended bits. Evaluation never panics.

use half::f16;

use super::Op;

/// The operands of an ALU op, and the op's size.
#[derive(Clone, Copy, Debug)]
pub struct Args {
    pub bits: u8,
    pub values: [u64; 3],
}

/// Applies an ALU op whose sizing operand has `bits` bits. Floats round to nearest even and keep denormals.
#[inline]
pub fn evaluate(op: Op, bits: u8, values: [u64; 3]) -> u64 {
    let alu = op.alu();
    (alu.evaluate)(Args { bits, values }) & mask(alu.result.bits().unwrap_or(bits))
}

impl Args {
    pub(super) fn u(self, position: usize) -> u64 {
        self.values[position]
    }

    pub(super) fn i(self, position: usize) -> i64 {
        sign_extend(self.values[position], self.bits)
    }

    pub(super) fn f(self, position: usize) -> f64 {
        decode_float(self.values[position], self.bits)
    }

    pub(super) fn shift(self, position: usize) -> u8 {
        self.values[position] as u8 & (self.bits - 1)
    }

    pub(super) fn round(self, value: f64) -> u64 {
        encode_float(value, self.bits)
    }

    pub(super) fn fma(self) -> u64 {
        let [a, b, c] = [0, 1, 2].map(|position| self.f(position));
        match self.bits {
            32 => libm::fmaf(a as f32, b as f32, c as f32).to_bits().into(),
            _ => self.round(libm::fma(a, b, c)),
        }
    }

    pub(super) fn dot_4x8(self, a_signed: bool, b_signed: bool) -> u64 {
        let byte = |position: usize, index: u32, signed: bool| {
            let byte = (self.values[position] >> (8 * index)) as u8;
            if signed { i64::from(byte as i8) } else { i64::from(byte) }
        };
        let products: i64 = (0..4).map(|index| byte(0, index, a_signed) * byte(1, index, b_signed)).sum();
        self.values[2].wrapping_add_signed(products)
    }
}

/// The lowest `bits` bits.
#[inline]
pub const fn mask(bits: u8) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

#[inline]
pub const fn sign_extend(value: u64, bits: u8) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

#[inline]
pub fn decode_float(value: u64, bits: u8) -> f64 {
    match bits {
        16 => f16::from_bits(value as u16).to_f64(),
        32 => f32::from_bits(value as u32).into(),
        _ => f64::from_bits(value),
    }
}

/// Rounds to the nearest float of this size.
#[inline]
pub fn encode_float(value: f64, bits: u8) -> u64 {
    match bits {
        16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Narrows so that a second rounding gives what a single one would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let rounded_away = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(rounded_away)) | 1)
}

pub fn f16_towards_zero(value: f64) -> u64 {
    let nearest = encode_float(value, 16);
    nearest - u64::from(decode_float(nearest, 16).abs() > value.abs())
}

pub(super) fn floored_remainder(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend.checked_rem(divisor).unwrap_or(0);
    if remainder != 0 && (remainder < 0) != (divisor < 0) { remainder + divisor } else { remainder }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_to_f16_rounds_once() {
        let just_above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(evaluate(Op::F2F16, 64, [just_above_a_tie.to_bits(), 0, 0]), 0x3c01);
        assert_eq!(evaluate(Op::F2F16Rtz, 32, [1e9f32.to_bits().into(), 0, 0]), 0x7bff);
    }

    #[test]
    fn every_op_gives_a_value_of_its_size_at_every_edge() {
        for (op, alu) in Op::ALL.iter().filter_map(|&op| Some((op, op.info().alu?))) {
            let sizing = alu.operands[alu.sizing_operand];
            let fits = |&bits: &u8| sizing.bits().map_or(bits > 8 || !sizing.is_float(), |own| own == bits);
            for bits in [8, 16, 32, 64].into_iter().filter(fits) {
                let edges = |position: usize| {
                    let size = alu.operands.get(position).and_then(|kind| kind.bits()).unwrap_or(bits);
                    let infinity = encode_float(f64::INFINITY, size);
                    [0, 1, 31, 32, 1 << (size - 1), infinity - 1, infinity, u64::MAX].map(|edge| edge & mask(size))
                };
                for choice in 0..512 {
                    let values = [0, 1, 2].map(|position| edges(position)[choice >> (3 * position) & 7]);
                    assert!(evaluate(op, bits, values) <= mask(alu.result.bits().unwrap_or(bits)));
                }
            }
        }
    }

    #[test]
    fn remainders_take_the_right_sign() {
        let minus_one = mask(32);
        assert_eq!(evaluate(Op::IRem, 32, [minus_one, 100, 0]), minus_one);
        assert_eq!(evaluate(Op::IMod, 32, [minus_one, 100, 0]), 99);
        assert_eq!(evaluate(Op::IDiv, 64, [1 << 63, u64::MAX, 0]), 1 << 63);
    }

    #[test]
    fn minimum_drops_nan_and_orders_zeros() {
        let [nan, one, minus_zero] = [f32::NAN, 1.0, -0.0].map(|value| u64::from(value.to_bits()));
        assert_eq!(evaluate(Op::FMin, 32, [nan, one, 0]), one);
        assert_eq!(evaluate(Op::FMin, 32, [0, minus_zero, 0]), minus_zero);
        assert_eq!(evaluate(Op::FMax, 32, [minus_zero, 0, 0]), 0);
    }
}
