//! Float operations and conversions, on `f64` whatever the width.

use std::f64::consts::TAU;

use half::bf16;
use tepui_rdna::isa::{Format, Opcode, OperandType};

use super::{Compute, Inputs, Lanewise};
use crate::emulator::float::{Float, max, min, sum_to_odd};

pub fn operation(op: Opcode) -> Option<Lanewise> {
    use Opcode::*;
    let packed = |like| Some(Lanewise { packed: Some(OperandType::F16), ..operation(like)? });
    let nearest_only = |compute| Some(Lanewise { nearest_only: true, ..Lanewise::new(compute) });
    let on_bits = |compute| Some(Lanewise { on_bits: true, ..Lanewise::new(compute) });
    match op {
        v_pk_add_f16 => packed(v_add_f16),
        v_pk_mul_f16 => packed(v_mul_f16),
        v_pk_fma_f16 | v_pk_fmac_f16 => packed(v_fma_f16),
        v_pk_min_f16 => packed(v_min_f16),
        v_pk_max_f16 => packed(v_max_f16),
        v_add_f64 => nearest_only(each_lane!(|a: f64, b: f64| a + b)),
        v_mul_f64 => nearest_only(each_lane!(|a: f64, b: f64| a * b)),
        v_fma_f64 => nearest_only(each_lane!(|a: f64, b: f64, c: f64| a.mul_add(b, c))),
        v_ldexp_f64 => nearest_only(each_lane!(|a: f64, exponent: i64| libm::scalbn(a, exponent as i32))),
        v_pack_b32_f16 => on_bits(each_lane!(|low: i64, high: i64| low | high << 16)),
        _ if op.compare_outcomes().is_some() => Some(Lanewise::new(compare)),
        _ if op.info().format == Format::Vopc => on_bits(classify),
        _ => (arithmetic(op).or_else(|| conversion(op)).map(Lanewise::new))
            .or_else(|| to_integer(op).map(|compute| Lanewise { saturates: true, ..Lanewise::new(compute) })),
    }
}

fn arithmetic(op: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match op {
        v_add_f32 | v_add_f16 => each_lane!(|a: f64, b: f64| sum_to_odd(a, b)),
        v_sub_f32 | v_sub_f16 => each_lane!(|a: f64, b: f64| sum_to_odd(a, -b)),
        v_subrev_f32 | v_subrev_f16 => each_lane!(|a: f64, b: f64| sum_to_odd(b, -a)),
        v_mul_f32 | v_mul_f16 => each_lane!(|a: f64, b: f64| a * b),
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16
        | v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => {
            each_lane!(|a: f64, b: f64, c: f64| sum_to_odd(a * b, c))
        }
        v_mul_dx9_zero_f32 => each_lane!(|a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
        v_fma_dx9_zero_f32 | v_fmac_dx9_zero_f32 => {
            each_lane!(|a: f64, b: f64, c: f64| if a == 0.0 || b == 0.0 { c } else { sum_to_odd(a * b, c) })
        }
        v_dot2_f32_f16 | v_dot2acc_f32_f16 | v_dot2_f16_f16 => {
            each_lane!(|a: i64, b: i64, c: f64| dot2(a, b, c, |bits| Float::HALF.widen(bits.into())))
        }
        v_dot2_f32_bf16 => each_lane!(|a: i64, b: i64, c: f64| dot2(a, b, c, |bits| bf16::from_bits(bits).into())),

        v_min_f32 | v_min_f16 | v_min_f64 => each_lane!(|a: f64, b: f64| min(a, b)),
        v_max_f32 | v_max_f16 | v_max_f64 => each_lane!(|a: f64, b: f64| max(a, b)),
        v_min3_f32 | v_min3_f16 => each_lane!(|a: f64, b: f64, c: f64| min(min(a, b), c)),
        v_max3_f32 | v_max3_f16 => each_lane!(|a: f64, b: f64, c: f64| max(max(a, b), c)),
        v_minmax_f32 | v_minmax_f16 => each_lane!(|a: f64, b: f64, c: f64| max(min(a, b), c)),
        v_maxmin_f32 | v_maxmin_f16 => each_lane!(|a: f64, b: f64, c: f64| min(max(a, b), c)),
        v_med3_f32 | v_med3_f16 => each_lane!(|a: f64, b: f64, c: f64| median(a, b, c)),

        v_trunc_f32 | v_trunc_f16 | v_trunc_f64 => each_lane!(|a: f64| a.trunc()),
        v_ceil_f32 | v_ceil_f16 | v_ceil_f64 => each_lane!(|a: f64| a.ceil()),
        v_floor_f32 | v_floor_f16 | v_floor_f64 => each_lane!(|a: f64| a.floor()),
        v_rndne_f32 | v_rndne_f16 | v_rndne_f64 => each_lane!(|a: f64| a.round_ties_even()),
        v_fract_f16 => each_lane!(|a: f64| fraction(a, 11)),
        v_fract_f32 => each_lane!(|a: f64| fraction(a, 24)),
        v_fract_f64 => each_lane!(|a: f64| fraction(a, 53)),
        v_frexp_mant_f32 | v_frexp_mant_f16 | v_frexp_mant_f64 => each_lane!(|a: f64| libm::frexp(a).0),
        v_frexp_exp_i32_f32 | v_frexp_exp_i16_f16 | v_frexp_exp_i32_f64 => {
            each_lane!(|a: f64| i64::from(libm::frexp(a).1))
        }
        // The bound keeps the result finite and non-zero until it is rounded.
        v_ldexp_f32 | v_ldexp_f16 => {
            each_lane!(|a: f64, exponent: i64| libm::scalbn(a, exponent.clamp(-500, 500) as i32))
        }

        v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f16 | v_rcp_f64 => each_lane!(|a: f64| 1.0 / a),
        v_rsq_f32 | v_rsq_f16 | v_rsq_f64 => each_lane!(|a: f64| 1.0 / a.sqrt()),
        v_sqrt_f32 | v_sqrt_f16 | v_sqrt_f64 => each_lane!(|a: f64| a.sqrt()),
        v_exp_f32 | v_exp_f16 => each_lane!(|a: f64| libm::exp2(a)),
        v_log_f32 | v_log_f16 => each_lane!(|a: f64| libm::log2(a)),
        v_sin_f32 | v_sin_f16 => each_lane!(|turns: f64| if turns == 0.0 { turns } else { sine(turns) }),
        v_cos_f32 | v_cos_f16 => each_lane!(|turns: f64| sine(0.25 - turns.fract())),

        // `v_div_scale` and `v_div_fmas` are missing: AMD's definitions of the two do not fit each other.
        v_div_fixup_f32 | v_div_fixup_f16 => each_lane!(|a: f64, b: f64, c: f64| fix_quotient::<-126, 24>(a, b, c)),
        v_div_fixup_f64 => each_lane!(|a: f64, b: f64, c: f64| fix_quotient::<-1022, 53>(a, b, c)),

        v_cubeid_f32 => each_lane!(|x: f64, y: f64, z: f64| cube_face(x, y, z)[0]),
        v_cubesc_f32 => each_lane!(|x: f64, y: f64, z: f64| cube_face(x, y, z)[1]),
        v_cubetc_f32 => each_lane!(|x: f64, y: f64, z: f64| cube_face(x, y, z)[2]),
        v_cubema_f32 => each_lane!(|x: f64, y: f64, z: f64| cube_face(x, y, z)[3] * 2.0),
        _ => return None,
    })
}

fn dot2(a: i64, b: i64, addend: f64, widen: impl Fn(u16) -> f64) -> f64 {
    [0, 16].into_iter().fold(addend, |sum, shift| sum + widen((a >> shift) as u16) * widen((b >> shift) as u16))
}

fn median(a: f64, b: f64, c: f64) -> f64 {
    match max(max(a, b), c) {
        _ if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b), c),
        largest if largest == a => max(b, c),
        largest if largest == b => max(a, c),
        _ => max(a, b),
    }
}

/// Stays below 1 in a format with this many significant bits.
fn fraction(value: f64, precision: i32) -> f64 {
    (value - value.floor()).clamp(0.0, 1.0 - 0.5f64.powi(precision))
}

/// Exactly zero at every half turn.
fn sine(turns: f64) -> f64 {
    let reduced = turns - turns.round();
    if reduced.abs() == 0.5 { 0.0 } else { libm::sin(reduced * TAU) }
}

/// The face that a direction points at, the two coordinates on it, and the major axis.
fn cube_face(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, z] } else { [4.0, x, -y, z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, y] } else { [2.0, x, z, y] }
    } else if x < 0.0 {
        [1.0, z, -y, x]
    } else {
        [0.0, -z, -y, x]
    }
}

fn unorm16(value: f64) -> i64 {
    (value.clamp(0.0, 1.0) * 65535.0).round_ties_even() as i64
}

fn snorm16(value: f64) -> i64 {
    (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i64 & 0xffff
}

fn conversion(op: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match op {
        v_cvt_f32_f16 | v_cvt_f16_f32 | v_cvt_f32_f64 | v_cvt_f64_f32 => each_lane!(|a: f64| a),
        v_cvt_f32_i32 | v_cvt_f32_u32 | v_cvt_f64_i32 | v_cvt_f64_u32 | v_cvt_f16_i16 | v_cvt_f16_u16 => {
            each_lane!(|a: i64| a as f64)
        }
        v_cvt_f32_ubyte0 => each_lane!(|a: i64| f64::from(a as u8)),
        v_cvt_f32_ubyte1 => each_lane!(|a: i64| f64::from((a >> 8) as u8)),
        v_cvt_f32_ubyte2 => each_lane!(|a: i64| f64::from((a >> 16) as u8)),
        v_cvt_f32_ubyte3 => each_lane!(|a: i64| f64::from((a >> 24) as u8)),
        v_cvt_off_f32_i4 => each_lane!(|a: i64| (a << 60 >> 60) as f64 / 16.0),
        v_cvt_norm_u16_f16 => each_lane!(|a: f64| unorm16(a)),
        v_cvt_norm_i16_f16 => each_lane!(|a: f64| snorm16(a)),
        v_cvt_pk_norm_u16_f32 | v_cvt_pk_norm_u16_f16 => each_lane!(|a: f64, b: f64| unorm16(a) | unorm16(b) << 16),
        v_cvt_pk_norm_i16_f32 | v_cvt_pk_norm_i16_f16 => each_lane!(|a: f64, b: f64| snorm16(a) | snorm16(b) << 16),
        v_cvt_pk_u16_f32 => each_lane!(|a: f64, b: f64| i64::from(a as u16) | i64::from(b as u16) << 16),
        v_cvt_pk_i16_f32 => each_lane!(|a: f64, b: f64| i64::from(a as i16 as u16) | i64::from(b as i16) << 16),
        v_cvt_pk_rtz_f16_f32 => {
            each_lane!(|a: f64, b: f64| (Float::HALF.narrow(a, true) | Float::HALF.narrow(b, true) << 16) as i64)
        }
        v_cvt_pk_u8_f32 => each_lane!(|a: f64, byte: i64, old: i64| {
            let shift = 8 * (byte & 3);
            old & !(255 << shift) | i64::from(a.round_ties_even() as u8) << shift
        }),
        _ => return None,
    })
}

fn to_integer(op: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match op {
        v_cvt_i32_f32 | v_cvt_u32_f32 | v_cvt_i32_f64 | v_cvt_u32_f64 | v_cvt_i16_f16 | v_cvt_u16_f16 => {
            each_lane!(|a: f64| a as i64)
        }
        v_cvt_floor_i32_f32 => each_lane!(|a: f64| a.floor() as i64),
        v_cvt_nearest_i32_f32 => each_lane!(|a: f64| (a + 0.5).floor() as i64),
        _ => return None,
    })
}

fn compare(inputs: &Inputs, results: &mut [u64]) {
    let outcomes = u64::from(inputs.inst.op.compare_outcomes().unwrap_or(0));
    for ((result, &a), &b) in results.iter_mut().zip(&inputs.sources[0]).zip(&inputs.sources[1]) {
        let outcome = f64::from_bits(a).partial_cmp(&f64::from_bits(b)).map_or(3, |order| order as i8 + 1);
        *result = outcomes >> outcome & 1;
    }
}

fn classify(inputs: &Inputs, results: &mut [u64]) {
    let float = Float::of_width(inputs.inst.op.info().src[0].bits());
    for ((result, &value), &classes) in results.iter_mut().zip(&inputs.sources[0]).zip(&inputs.sources[1]) {
        *result = classes >> float.class(value) & 1;
    }
}

/// The last step of a division: the right answer for the special cases, and the right sign for the rest.
fn fix_quotient<const LEAST_EXPONENT: i32, const PRECISION: i32>(quotient: f64, divisor: f64, dividend: f64) -> f64 {
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    let exponent = |value: f64| libm::frexp(value).1.max(LEAST_EXPONENT);
    let underflows = exponent(dividend) - exponent(divisor) < LEAST_EXPONENT - PRECISION;
    let exact = dividend / divisor;
    if is_special(divisor) || is_special(dividend) || underflows { exact } else { quotient.copysign(exact) }
}
