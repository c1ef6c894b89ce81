//! The arithmetic of matrix products, which the interpreter and the emulator lay out differently.

use tepui_core::op::eval;
use tepui_core::shader::{Scalar, ScalarKind};

/// The value of an element, which is exact for every type that a product takes.
pub fn value(bits: u64, scalar: Scalar) -> f64 {
    let bits = bits & eval::mask(scalar.bits);
    match scalar.kind {
        ScalarKind::Float => eval::decode_float(bits, scalar.bits),
        ScalarKind::BFloat => eval::decode_float(bits << 16, 32),
        ScalarKind::Signed => eval::sign_extend(bits, scalar.bits) as f64,
        _ => bits as f64,
    }
}

/// The bits of an element. A float is rounded to the nearest, and an integer is truncated, and wraps or saturates.
pub fn element(value: f64, scalar: Scalar, saturates: bool) -> u64 {
    let largest = eval::mask(scalar.bits);
    match scalar.kind {
        ScalarKind::Float => eval::encode_float(value, scalar.bits),
        ScalarKind::BFloat => half::bf16::from_f64(value).to_bits().into(),
        ScalarKind::Signed if saturates => {
            (value as i64).clamp(!(largest / 2) as i64, (largest / 2) as i64) as u64 & largest
        }
        _ if saturates => (value as u64).min(largest),
        _ => value as i64 as u64 & largest,
    }
}

/// One element of `a * b + c`, from the bits of each pair of factors. It is rounded once.
pub fn mul_add(factors: impl Iterator<Item = [u64; 2]>, addend: u64, types: [Scalar; 4], saturates: bool) -> u64 {
    let [a, b, c, result] = types;
    element(factors.map(|[x, y]| value(x, a) * value(y, b)).sum::<f64>() + value(addend, c), result, saturates)
}

/// Element `index` of those that are packed in dwords.
pub fn packed(dword: impl Fn(usize) -> u64, index: usize, scalar: Scalar) -> u64 {
    let bit = index * usize::from(scalar.bits);
    dword(bit / 32) >> (bit % 32)
}
