//! Floats of every width, computed as `f64` and rounded once.

use half::f16;

use super::Fault;

#[derive(Clone, Copy)]
pub struct FloatMode {
    /// The `FLOAT_MODE` field: two bits each for rounding at 32 bits and at 16 and 64, then the same for denormals.
    pub bits: u8,
    /// See [`Options::imprecise`](super::Options::imprecise).
    pub imprecise: bool,
}

impl FloatMode {
    fn field(self, float: Float) -> u8 {
        if float == Float::SINGLE { self.bits } else { self.bits >> 2 }
    }

    /// Vulkan has no other rounding than to the nearest and toward zero.
    pub fn rounds_toward_zero(self, float: Float) -> Result<bool, Fault> {
        match self.field(float) & 3 {
            0 => Ok(false),
            3 => Ok(true),
            _ => Err(Fault::NotEmulated("rounding toward an infinity")),
        }
    }

    pub fn flushes_inputs(self, float: Float) -> bool {
        self.field(float) & 0x10 == 0
    }

    pub fn flushes_outputs(self, float: Float) -> bool {
        self.field(float) & 0x20 == 0
    }
}

/// A binary floating-point format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Float {
    pub sign: u64,
    /// The bits of the exponent.
    infinity: u64,
}

impl Float {
    pub const HALF: Float = Float { sign: 1 << 15, infinity: 0x7c00 };
    pub const SINGLE: Float = Float { sign: 1 << 31, infinity: 0x7f80_0000 };
    pub const DOUBLE: Float = Float { sign: 1 << 63, infinity: 0x7ff << 52 };

    pub fn of_width(bits: u32) -> Float {
        match bits {
            16 => Float::HALF,
            64 => Float::DOUBLE,
            _ => Float::SINGLE,
        }
    }

    #[inline]
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity == 0 { bits & self.sign } else { bits }
    }

    #[inline]
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Float::HALF => f16::from_bits(bits as u16).to_f32().into(),
            Float::SINGLE => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    #[inline]
    pub fn narrow(self, value: f64, toward_zero: bool) -> u64 {
        let nearest = match self {
            Float::HALF => f16::from_f32(single_rounded_to_odd(value)).to_bits().into(),
            Float::SINGLE => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        nearest - u64::from(toward_zero && self.widen(nearest).abs() > value.abs())
    }

    /// The bit of a `v_cmp_class` mask that stands for this value.
    pub fn class(self, bits: u64) -> u32 {
        let magnitude = bits & (self.sign - 1);
        let smallest_normal = 1 << self.infinity.trailing_zeros();
        if magnitude > self.infinity {
            return u32::from(magnitude & (smallest_normal >> 1) != 0);
        }
        let rank = [1, smallest_normal, self.infinity].iter().filter(|&&bound| magnitude >= bound).count() as u32;
        if bits & self.sign != 0 { 5 - rank } else { 6 + rank }
    }
}

/// Making the last bit of an inexact result odd lets a later rounding to fewer bits act as the only one.
#[inline]
fn single_rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
}

/// The farther of the two numbers with a single's 24 digits that enclose `value`.
pub fn worst_neighbour(value: f64) -> f64 {
    const UNIT: u64 = 1 << 29;
    let (bits, dropped) = (value.to_bits(), value.to_bits() % UNIT);
    if dropped == 0 || !value.is_normal() {
        return value;
    }
    f64::from_bits(bits - dropped + if dropped < UNIT / 2 { UNIT } else { 0 })
}

/// `a + b`, rounded to odd. With the exact product of two `f32`s as `a`, this makes a fused multiply-add.
#[inline]
pub fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if error == 0.0 || !sum.is_finite() {
        return sum;
    }
    f64::from_bits((sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0))) | 1)
}

/// Drops a NaN, and puts -0 below +0.
#[inline]
pub fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

#[inline]
pub fn max(a: f64, b: f64) -> f64 {
    if b.is_nan() || a > b || (a == b && a.is_sign_positive()) { a } else { b }
}
