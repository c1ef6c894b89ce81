//! Functions that are built from the ops of the IR. All work on vectors too.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use tepui_core::builder::Arg;
use tepui_core::{Builder, Def, Op, View};

/// Combines the components of a vector.
pub fn reduce(b: &mut Builder, op: Op, vector: Def) -> Def {
    let components = b.components(vector);
    components[1..].iter().fold(components[0], |sum, &component| b.alu(op, &[sum, component]))
}

pub fn same_truth(b: &mut Builder, x: Def, y: Def) -> Def {
    let differ = b.xor(x, y);
    b.not(differ)
}

pub fn scale(b: &mut Builder, vector: Def, scalar: Def) -> Def {
    let factor = b.splat(scalar, b.shape(vector).components);
    b.fmul(vector, factor)
}

pub fn dot(b: &mut Builder, x: Def, y: Def) -> Def {
    let (x, y) = (b.components(x), b.components(y));
    let first = b.fmul(x[0], y[0]);
    x.iter().zip(&y).skip(1).fold(first, |sum, (&x, &y)| b.mul_add(x, y, sum))
}

/// `x * y - z * w`.
pub fn difference_of_products(b: &mut Builder, [x, y]: [Def; 2], [z, w]: [Def; 2]) -> Def {
    let (first, second) = (b.fmul(x, y), b.fmul(z, w));
    b.fsub(first, second)
}

pub fn cross(b: &mut Builder, x: Def, y: Def) -> Def {
    let (x, y) = (b.components(x), b.components(y));
    let components = [(1, 2), (2, 0), (0, 1)].map(|(j, k)| difference_of_products(b, [x[j], y[k]], [x[k], y[j]]));
    b.vec(&components)
}

pub fn length(b: &mut Builder, x: Def) -> Def {
    if b.shape(x).components == 1 {
        return b.fabs(x);
    }
    let square = dot(b, x, x);
    b.fsqrt(square)
}

pub fn normalize(b: &mut Builder, x: Def) -> Def {
    let square = dot(b, x, x);
    let factor = b.frsq(square);
    scale(b, x, factor)
}

pub fn face_forward(b: &mut Builder, [normal, incident, reference]: [Def; 3]) -> Def {
    let cosine = dot(b, reference, incident);
    let faces = b.flt(cosine, 0.0);
    let (faces, flipped) = (b.splat(faces, b.shape(normal).components), b.fneg(normal));
    b.select(faces, normal, flipped)
}

pub fn reflect(b: &mut Builder, incident: Def, normal: Def) -> Def {
    let cosine = dot(b, normal, incident);
    let factor = b.fmul(cosine, -2.0);
    let factor = b.splat(factor, b.shape(normal).components);
    b.mul_add(normal, factor, incident)
}

pub fn refract(b: &mut Builder, incident: Def, normal: Def, eta: Def) -> Def {
    let cosine = dot(b, normal, incident);
    let (sine_squared, eta_squared) = (one_minus_square(b, cosine), b.fmul(eta, eta));
    let refracted = b.fmul(eta_squared, sine_squared);
    let k = b.fsub(1.0, refracted);
    let root = b.fsqrt(k);
    let factor = b.mul_add(eta, cosine, root);
    let (along, across) = (scale(b, incident, eta), scale(b, normal, factor));
    let (direction, is_reflected) = (b.fsub(along, across), b.flt(k, 0.0));
    let is_reflected = b.splat(is_reflected, b.shape(normal).components);
    b.select(is_reflected, 0.0, direction)
}

/// `round` is the way in which the quotient is made whole.
pub fn remainder(b: &mut Builder, x: Def, y: Def, round: Op) -> Def {
    let quotient = b.fdiv(x, y);
    let whole = b.alu(round, &[quotient]);
    let negated = b.fneg(y);
    b.mul_add(negated, whole, x)
}

/// Rounds through 16 bits, where a denormal becomes a zero of its sign.
pub fn quantize_to_f16(b: &mut Builder, x: Def) -> Def {
    let half = b.f2f16(x);
    let (rounded, magnitude, zero) = (b.f2f32(half), b.fabs(x), b.and(x, 1u32 << 31));
    let is_tiny = b.flt(magnitude, 1.0 / 16384.0);
    b.select(is_tiny, zero, rounded)
}

/// `magnitude`, which is not negative, with the sign of `sign`.
pub fn with_sign(b: &mut Builder, magnitude: Def, sign: Def) -> Def {
    let sign = b.and(sign, 1u64 << (b.bits(sign) - 1));
    b.or(magnitude, sign)
}

pub fn sign(b: &mut Builder, x: Def) -> Def {
    let (is_positive, is_negative) = (b.flt(0.0, x), b.flt(x, 0.0));
    let upper = b.select(is_positive, 1.0, x);
    b.select(is_negative, -1.0, upper)
}

/// Takes the larger of `x` and `low`, then the smaller of that and `high`.
pub fn clamp(b: &mut Builder, [max, min]: [Op; 2], x: Def, low: impl Into<Arg>, high: impl Into<Arg>) -> Def {
    let raised = b.alu_with(max, 32, [x.into(), low.into()]);
    b.alu_with(min, 32, [raised.into(), high.into()])
}

pub const FLOAT_ORDER: [Op; 2] = [Op::FMax, Op::FMin];

/// `x * (1 - t) + y * t`, which is exact at both ends.
pub fn mix(b: &mut Builder, [x, y, t]: [Def; 3]) -> Def {
    let rest = b.fsub(1.0, t);
    let first = b.fmul(x, rest);
    b.mul_add(y, t, first)
}

pub fn smooth_step(b: &mut Builder, [low, high, x]: [Def; 3]) -> Def {
    let (distance, range) = (b.fsub(x, low), b.fsub(high, low));
    let t = b.fdiv(distance, range);
    let t = b.fsat(t);
    let (square, line) = (b.fmul(t, t), b.mul_add(t, -2.0, 3.0));
    b.fmul(square, line)
}

pub fn exp(b: &mut Builder, x: Def) -> Def {
    let power = b.fmul(x, LOG2_E);
    b.fexp2(power)
}

pub fn log(b: &mut Builder, x: Def) -> Def {
    let binary = b.flog2(x);
    b.fmul(binary, LN_2)
}

pub fn pow(b: &mut Builder, x: Def, y: Def) -> Def {
    // Authors square negative numbers this way, although the result is undefined.
    if b.as_float(y) == Some(2.0) {
        return b.fmul(x, x);
    }
    let logarithm = b.flog2(x);
    let power = b.fmul(logarithm, y);
    b.fexp2(power)
}

pub fn tan(b: &mut Builder, x: Def) -> Def {
    let (sine, cosine) = (b.fsin(x), b.fcos(x));
    b.fdiv(sine, cosine)
}

/// `sinh` if `sign` is -1, and `cosh` if it is 1.
pub fn hyperbolic(b: &mut Builder, x: Def, sign: f64) -> Def {
    let negated = b.fneg(x);
    let (rising, falling) = (exp(b, x), exp(b, negated));
    let sum = b.mul_add(falling, sign, rising);
    b.fmul(sum, 0.5)
}

pub fn tanh(b: &mut Builder, x: Def) -> Def {
    // From 10 the result rounds to 1, and the power would soon overflow.
    let bounded = b.fmin(x, 10.0);
    let exponent = b.fmul(bounded, 2.0 * LOG2_E);
    let power = b.fexp2(exponent);
    let (above, below) = (b.fadd(power, -1.0), b.fadd(power, 1.0));
    let (ratio, magnitude) = (b.fdiv(above, below), b.fabs(x));
    // Near 0 the subtraction cancels, and `x` itself is closer. This also lets NaN through.
    let is_far = b.fge(magnitude, 1.0 / 256.0);
    b.select(is_far, ratio, x)
}

pub fn asinh(b: &mut Builder, x: Def) -> Def {
    let magnitude = b.fabs(x);
    let result = log_of_root(b, magnitude, 1.0);
    with_sign(b, result, x)
}

/// `log(x + sqrt(x * x + offset))`.
pub fn log_of_root(b: &mut Builder, x: Def, offset: f64) -> Def {
    let square = b.mul_add(x, x, offset);
    let root = b.fsqrt(square);
    let sum = b.fadd(x, root);
    log(b, sum)
}

pub fn atanh(b: &mut Builder, x: Def) -> Def {
    let (above, below) = (b.fadd(x, 1.0), b.fsub(1.0, x));
    let ratio = b.fdiv(above, below);
    let binary = b.flog2(ratio);
    b.fmul(binary, LN_2 / 2.0)
}

pub fn atan(b: &mut Builder, y: Def) -> Def {
    let one = b.float(b.bits(y), 1.0);
    let one = b.splat(one, b.shape(y).components);
    atan2(b, y, one)
}

pub fn asin(b: &mut Builder, sine: Def) -> Def {
    let cosine = other_side(b, sine);
    atan2(b, sine, cosine)
}

pub fn acos(b: &mut Builder, cosine: Def) -> Def {
    let sine = other_side(b, cosine);
    atan2(b, sine, cosine)
}

/// Works out the angle in the first octant, and reflects it from there.
pub fn atan2(b: &mut Builder, y: Def, x: Def) -> Def {
    /// The series of `atan(t) / t` in `t * t`, highest first: Abramowitz and Stegun, 4.4.49.
    const SERIES: [f64; 8] = [
        0.0028662257,
        -0.0161657367,
        0.0429096138,
        -0.0752896400,
        0.1065626393,
        -0.1420889944,
        0.1999355085,
        -0.3333314528,
    ];
    let (height, width) = (b.fabs(y), b.fabs(x));
    let (is_steep, is_diagonal) = (b.flt(width, height), b.feq(width, height));
    let (short, long) = (b.select(is_steep, width, height), b.select(is_steep, height, width));
    // The reciprocal of a huge number would be flushed to zero.
    let is_huge = b.fge(long, 1e18);
    let factor = b.alu_with(Op::Select, b.bits(x), [is_huge.into(), 0.25.into(), 1.0.into()]);
    let (short, long) = (b.fmul(short, factor), b.fmul(long, factor));
    // Two zeros and two infinities have no quotient.
    let (quotient, diagonal) = (b.fdiv(short, long), sign(b, long));
    let t = b.select(is_diagonal, diagonal, quotient);
    let square = b.fmul(t, t);
    let first = b.mul_add(square, SERIES[0], SERIES[1]);
    let series = SERIES[2..].iter().chain(&[1.0]).fold(first, |sum, &term| b.mul_add(sum, square, term));
    let angle = b.fmul(series, t);
    let complement = b.fsub(FRAC_PI_2, angle);
    let angle = b.select(is_steep, complement, angle);
    let (is_left, supplement) = (b.ilt(x, 0), b.fsub(PI, angle));
    let angle = b.select(is_left, supplement, angle);
    with_sign(b, angle, y)
}

/// The cosine from the sine, or the other way round.
fn other_side(b: &mut Builder, x: Def) -> Def {
    let square = one_minus_square(b, x);
    b.fsqrt(square)
}

fn one_minus_square(b: &mut Builder, x: Def) -> Def {
    let negated = b.fneg(x);
    b.ffma(negated, x, 1.0)
}
