//! Integer and bit operations. Sources come extended as their types say, and results are cut or saturated later.

use tepui_rdna::isa::{Flags, Opcode, OperandType};

use super::{Compute, Inputs, Lanewise};
use crate::emulator::scalar::{count_leading_signs, count_leading_zeros, count_trailing_zeros, low_bits};

pub fn operation(op: Opcode) -> Option<Lanewise> {
    use Opcode::*;
    if let Some((element, like)) = unpacked(op) {
        return Some(Lanewise { packed: Some(element), ..operation(like)? });
    }
    let carry: Option<Compute> = match op {
        v_add_co_u32 => Some(each_lane!(|a: i64, b: i64| (a + b) >> 32)),
        v_sub_co_u32 => Some(each_lane!(|a: i64, b: i64| i64::from(a < b))),
        v_subrev_co_u32 => Some(each_lane!(|a: i64, b: i64| i64::from(b < a))),
        v_add_co_ci_u32 => Some(each_lane!(|a: i64, b: i64, carry: i64| (a + b + carry) >> 32)),
        v_sub_co_ci_u32 => Some(each_lane!(|a: i64, b: i64, borrow: i64| i64::from(a < b + borrow))),
        v_subrev_co_ci_u32 => Some(each_lane!(|a: i64, b: i64, borrow: i64| i64::from(b < a + borrow))),
        v_mad_u64_u32 => {
            Some(each_lane!(|a: i64, b: i64, c: i64| i64::from((a as u64 * b as u64).overflowing_add(c as u64).1)))
        }
        v_mad_i64_i32 => Some(each_lane!(|a: i64, b: i64, c: i64| i64::from(i128::from(a * b) + i128::from(c) < 0))),
        _ => None,
    };
    let compute = arithmetic(op).or_else(|| bitwise(op)).or_else(|| bytewise(op)).or_else(|| comparison(op))?;
    Some(Lanewise { carry, ..Lanewise::new(compute) })
}

/// The type of a packed operation's halves, and the operation on each.
fn unpacked(op: Opcode) -> Option<(OperandType, Opcode)> {
    use Opcode::*;
    let like = match op {
        v_pk_add_u16 => v_add_nc_u16,
        v_pk_add_i16 => v_add_nc_i16,
        v_pk_sub_u16 => v_sub_nc_u16,
        v_pk_sub_i16 => v_sub_nc_i16,
        v_pk_mul_lo_u16 => v_mul_lo_u16,
        v_pk_mad_u16 => v_mad_u16,
        v_pk_mad_i16 => v_mad_i16,
        v_pk_min_u16 => v_min_u16,
        v_pk_min_i16 => v_min_i16,
        v_pk_max_u16 => v_max_u16,
        v_pk_max_i16 => v_max_i16,
        v_pk_lshlrev_b16 => v_lshlrev_b16,
        v_pk_lshrrev_b16 => v_lshrrev_b16,
        v_pk_ashrrev_i16 => v_ashrrev_i16,
        _ => return None,
    };
    Some((like.info().dst[0], like))
}

fn signed24(value: i64) -> i64 {
    value << 40 >> 40
}

fn unsigned24(value: i64) -> i64 {
    value & 0xff_ffff
}

fn arithmetic(op: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match op {
        v_mov_b32 | v_mov_b16 | v_cvt_i32_i16 | v_cvt_u32_u16 => each_lane!(|a: i64| a),
        v_cndmask_b32 | v_cndmask_b16 => each_lane!(|a: i64, b: i64, select: i64| if select != 0 { b } else { a }),

        v_add_nc_u32 | v_add_nc_i32 | v_add_nc_u16 | v_add_nc_i16 | v_add_co_u32 => each_lane!(|a: i64, b: i64| a + b),
        v_sub_nc_u32 | v_sub_nc_i32 | v_sub_nc_u16 | v_sub_nc_i16 | v_sub_co_u32 => each_lane!(|a: i64, b: i64| a - b),
        v_subrev_nc_u32 | v_subrev_co_u32 => each_lane!(|a: i64, b: i64| b - a),
        v_add3_u32 | v_add_co_ci_u32 => each_lane!(|a: i64, b: i64, c: i64| a + b + c),
        v_sub_co_ci_u32 => each_lane!(|a: i64, b: i64, borrow: i64| a - b - borrow),
        v_subrev_co_ci_u32 => each_lane!(|a: i64, b: i64, borrow: i64| b - a - borrow),
        v_lshl_add_u32 => each_lane!(|a: i64, b: i64, c: i64| (a << (b & 31)).wrapping_add(c)),
        v_add_lshl_u32 => each_lane!(|a: i64, b: i64, c: i64| (a + b) << (c & 31)),
        v_xad_u32 => each_lane!(|a: i64, b: i64, c: i64| (a ^ b) + c),
        v_sad_u32 => each_lane!(|a: i64, b: i64, c: i64| (a - b).abs() + c),

        v_mul_lo_u32 | v_mul_lo_u16 => each_lane!(|a: i64, b: i64| a.wrapping_mul(b)),
        v_mul_hi_u32 | v_mul_hi_i32 => each_lane!(|a: i64, b: i64| a.wrapping_mul(b) >> 32),
        v_mul_u32_u24 => each_lane!(|a: i64, b: i64| unsigned24(a) * unsigned24(b)),
        v_mul_i32_i24 => each_lane!(|a: i64, b: i64| signed24(a) * signed24(b)),
        v_mul_hi_u32_u24 => each_lane!(|a: i64, b: i64| (unsigned24(a) * unsigned24(b)) >> 32),
        v_mul_hi_i32_i24 => each_lane!(|a: i64, b: i64| (signed24(a) * signed24(b)) >> 32),
        v_mad_u32_u24 => each_lane!(|a: i64, b: i64, c: i64| unsigned24(a) * unsigned24(b) + c),
        v_mad_i32_i24 => each_lane!(|a: i64, b: i64, c: i64| signed24(a) * signed24(b) + c),
        v_mad_u16 | v_mad_i16 | v_mad_u32_u16 | v_mad_i32_i16 | v_mad_u64_u32 | v_mad_i64_i32 => {
            each_lane!(|a: i64, b: i64, c: i64| a.wrapping_mul(b).wrapping_add(c))
        }

        v_min_i32 | v_min_u32 | v_min_i16 | v_min_u16 => each_lane!(|a: i64, b: i64| a.min(b)),
        v_max_i32 | v_max_u32 | v_max_i16 | v_max_u16 => each_lane!(|a: i64, b: i64| a.max(b)),
        v_min3_i32 | v_min3_u32 | v_min3_i16 | v_min3_u16 => each_lane!(|a: i64, b: i64, c: i64| a.min(b).min(c)),
        v_max3_i32 | v_max3_u32 | v_max3_i16 | v_max3_u16 => each_lane!(|a: i64, b: i64, c: i64| a.max(b).max(c)),
        v_minmax_i32 | v_minmax_u32 => each_lane!(|a: i64, b: i64, c: i64| a.min(b).max(c)),
        v_maxmin_i32 | v_maxmin_u32 => each_lane!(|a: i64, b: i64, c: i64| a.max(b).min(c)),
        v_med3_i32 | v_med3_u32 | v_med3_i16 | v_med3_u16 => {
            each_lane!(|a: i64, b: i64, c: i64| c.clamp(a.min(b), a.max(b)))
        }
        v_cvt_pk_u16_u32 => each_lane!(|a: i64, b: i64| a.min(0xffff) | b.min(0xffff) << 16),
        v_cvt_pk_i16_i32 => {
            each_lane!(|a: i64, b: i64| a.clamp(-0x8000, 0x7fff) & 0xffff | b.clamp(-0x8000, 0x7fff) << 16)
        }
        _ => return None,
    })
}

fn bitwise(op: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match op {
        v_not_b32 | v_not_b16 => each_lane!(|a: i64| !a),
        v_and_b32 | v_and_b16 => each_lane!(|a: i64, b: i64| a & b),
        v_or_b32 | v_or_b16 => each_lane!(|a: i64, b: i64| a | b),
        v_xor_b32 | v_xor_b16 => each_lane!(|a: i64, b: i64| a ^ b),
        v_xnor_b32 => each_lane!(|a: i64, b: i64| !(a ^ b)),
        v_or3_b32 => each_lane!(|a: i64, b: i64, c: i64| a | b | c),
        v_xor3_b32 => each_lane!(|a: i64, b: i64, c: i64| a ^ b ^ c),
        v_and_or_b32 => each_lane!(|a: i64, b: i64, c: i64| a & b | c),
        v_lshl_or_b32 => each_lane!(|a: i64, b: i64, c: i64| a << (b & 31) | c),
        v_bfi_b32 => each_lane!(|mask: i64, b: i64, c: i64| mask & b | !mask & c),

        v_lshlrev_b16 => each_lane!(|count: i64, b: i64| b << (count & 15)),
        v_lshlrev_b32 => each_lane!(|count: i64, b: i64| b << (count & 31)),
        v_lshlrev_b64 => each_lane!(|count: i64, b: i64| b << (count & 63)),
        v_lshrrev_b16 | v_ashrrev_i16 => each_lane!(|count: i64, b: i64| b >> (count & 15)),
        v_lshrrev_b32 | v_ashrrev_i32 => each_lane!(|count: i64, b: i64| b >> (count & 31)),
        v_lshrrev_b64 => each_lane!(|count: i64, b: i64| (b as u64 >> (count & 63)) as i64),
        v_ashrrev_i64 => each_lane!(|count: i64, b: i64| b >> (count & 63)),
        v_alignbit_b32 => each_lane!(|high: i64, low: i64, count: i64| (high << 32 | low) >> (count & 31)),
        v_alignbyte_b32 => each_lane!(|high: i64, low: i64, count: i64| (high << 32 | low) >> (8 * (count & 3))),

        v_bfe_u32 => each_lane!(|a: i64, offset: i64, width: i64| low_bits(a >> (offset & 31), width & 31, false)),
        v_bfe_i32 => each_lane!(|a: i64, offset: i64, width: i64| low_bits(a >> (offset & 31), width & 31, true)),
        v_bfm_b32 => each_lane!(|width: i64, offset: i64| ((1i64 << (width & 31)) - 1) << (offset & 31)),
        v_bfrev_b32 => each_lane!(|a: i64| a.reverse_bits() >> 32),
        v_clz_i32_u32 => each_lane!(|a: i64| count_leading_zeros(a, 32)),
        v_cls_i32 => each_lane!(|a: i64| count_leading_signs(a, 32)),
        v_ctz_i32_b32 => each_lane!(|a: i64| count_trailing_zeros(a)),
        v_bcnt_u32_b32 => each_lane!(|a: i64, b: i64| i64::from(a.count_ones()) + b),
        v_mbcnt_lo_u32_b32 => count_lower_lanes::<0>,
        v_mbcnt_hi_u32_b32 => count_lower_lanes::<32>,
        _ => return None,
    })
}

fn count_lower_lanes<const FIRST_LANE: u32>(inputs: &Inputs, results: &mut [u64]) {
    for (lane, result) in results.iter_mut().enumerate() {
        let lower = inputs.sources[0][lane] << FIRST_LANE & ((1 << lane) - 1);
        *result = u64::from(lower.count_ones()) + inputs.sources[1][lane];
    }
}

/// The sum of `term` over the bytes of two values and each byte's shift.
fn sum_bytes(a: i64, b: i64, term: impl Fn(i64, i64, i64) -> i64) -> i64 {
    [0, 8, 16, 24].into_iter().map(|shift| term(a >> shift & 255, b >> shift & 255, shift)).sum()
}

fn bytewise(op: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match op {
        v_perm_b32 => each_lane!(|high: i64, low: i64, selectors: i64| {
            sum_bytes(selectors, 0, |selector, _, shift| select_byte(high << 32 | low, selector) << shift)
        }),
        v_lerp_u8 => {
            each_lane!(|a: i64, b: i64, c: i64| sum_bytes(a, b, |a, b, at| (a + b + (c >> at & 1)) >> 1 << at))
        }
        v_sad_u8 => each_lane!(|a: i64, b: i64, c: i64| sum_bytes(a, b, |a, b, _| (a - b).abs()) + c),
        v_sad_hi_u8 => each_lane!(|a: i64, b: i64, c: i64| sum_bytes(a, b, |a, b, _| (a - b).abs() << 16) + c),
        v_msad_u8 => each_lane!(|a: i64, b: i64, c: i64| sum_bytes(a, b, |a, b, _| (a - b).abs() * b.signum()) + c),
        v_sad_u16 => {
            each_lane!(|a: i64, b: i64, c: i64| ((a & 0xffff) - (b & 0xffff)).abs() + ((a >> 16) - (b >> 16)).abs() + c)
        }
        v_sat_pk_u8_i16 => {
            each_lane!(|a: i64| i64::from(a as i16).clamp(0, 255) | i64::from((a >> 16) as i16).clamp(0, 255) << 8)
        }
        v_dot2_u32_u16 | v_dot2_i32_i16 => dot::<16>,
        v_dot4_u32_u8 | v_dot4_i32_iu8 | v_dot4_i32_i8 | v_dot4c_i32_i8 => dot::<8>,
        v_dot8_u32_u4 | v_dot8_i32_iu4 | v_dot8_i32_i4 => dot::<4>,
        _ => return None,
    })
}

fn select_byte(bytes: i64, selector: i64) -> i64 {
    match selector {
        0..8 => bytes >> (8 * selector) & 255,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}

fn dot<const BITS: i64>(inputs: &Inputs, results: &mut [u64]) {
    let [a, b, c, _] = &inputs.sources;
    let info = inputs.inst.op.info();
    let always_signed = info.dst[0].is_signed() && !info.has(Flags::SIGN_SELECT);
    let [a_is_signed, b_is_signed] = [1, 2].map(|bit| always_signed || inputs.inst.modifiers.neg & bit != 0);
    for (lane, result) in results.iter_mut().enumerate() {
        let product = |index| {
            low_bits(a[lane] as i64 >> (index * BITS), BITS, a_is_signed)
                * low_bits(b[lane] as i64 >> (index * BITS), BITS, b_is_signed)
        };
        *result = c[lane].wrapping_add_signed((0..32 / BITS).map(product).sum());
    }
}

fn comparison(op: Opcode) -> Option<Compute> {
    op.compare_outcomes().filter(|_| !op.info().src[0].is_float())?;
    Some(|inputs, results| {
        let op = inputs.inst.op;
        let outcomes = u64::from(op.compare_outcomes().unwrap_or(0));
        let bias = if op.info().src[0].is_signed() { 1 << 63 } else { 0 };
        for ((result, a), b) in results.iter_mut().zip(&inputs.sources[0]).zip(&inputs.sources[1]) {
            let (a, b) = (a ^ bias, b ^ bias);
            *result = outcomes >> (u32::from(a >= b) + u32::from(a > b)) & 1;
        }
    })
}
