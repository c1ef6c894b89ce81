//! The scalar ALU.

use tepui_rdna::isa::{Flags, Inst, Opcode, Reg};

use super::Fault;
use super::memory::CODE_ADDRESS;
use super::wave::{Wave, extend};

/// The index from the top of the first bit that differs from the sign, or -1. `value` is sign-extended from `bits`.
pub fn count_leading_signs(value: i64, bits: u32) -> i64 {
    let differing = value ^ (value >> 63);
    if differing == 0 { -1 } else { i64::from(differing.leading_zeros() - (64 - bits)) }
}

pub fn count_leading_zeros(value: i64, bits: u32) -> i64 {
    if value == 0 { -1 } else { i64::from(value.leading_zeros() - (64 - bits)) }
}

pub fn count_trailing_zeros(value: i64) -> i64 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}

/// The low `width` bits of `field`, extended.
pub fn low_bits(field: i64, width: i64, is_signed: bool) -> i64 {
    let unused = 64 - width.min(64);
    match (width, is_signed) {
        (0, _) => 0,
        (_, true) => field << unused >> unused,
        (_, false) => ((field as u64) << unused >> unused) as i64,
    }
}

/// Sources are extended to 64 bits as their types say, so most opcodes need not know their width or sign.
pub fn execute(inst: &Inst, pc: u32, wave: &mut Wave) -> Result<(), Fault> {
    let info = inst.op.info();
    let [a, mut b] = [0, 1].map(|index| extend(wave.scalar_source(inst, index), info.src[index]) as i64);
    if info.has(Flags::IMMEDIATE | Flags::SIGNED_IMMEDIATE) {
        b = inst.imm.into();
    }
    let is_wide = info.dst[0].bits() == 64;
    if info.has(Flags::WRITES_EXEC) {
        let old = wave.sgpr(Reg::EXEC, is_wide);
        let (new, returns_new) = new_exec(inst.op, a as u64, old)?;
        wave.set_sgpr(Reg::EXEC, is_wide, new);
        wave.set_sgpr(inst.dst[0], is_wide, if returns_new { new } else { old });
        wave.scc = extend(new, info.dst[0]) != 0;
    } else if info.dst[0].is_none() {
        wave.scc = compare(inst.op, a, b)?;
    } else {
        let result = compute(inst.op, a, b, wave.scc, pc)?;
        wave.set_sgpr(inst.dst[0], is_wide, result as u64);
        if info.has(Flags::WRITES_SCC) {
            wave.scc = condition(inst.op, a, b, result);
        }
    }
    Ok(())
}

fn compute(op: Opcode, a: i64, b: i64, scc: bool, pc: u32) -> Result<i64, Fault> {
    use Opcode::*;
    let info = op.info();
    let (bits, source_bits) = (info.dst[0].bits(), info.src[0].bits());
    let amount = |count: i64| count & i64::from(bits - 1);
    let quads = || (0..16).filter(|quad| a >> (4 * quad) & 15 != 0);
    Ok(match op {
        s_mov_b32 | s_mov_b64 => a,
        s_movk_i32 => b,
        s_cselect_b32 | s_cselect_b64 | s_cmov_b32 | s_cmov_b64 => {
            if scc {
                a
            } else {
                b
            }
        }
        s_cmovk_i32 => {
            if scc {
                b
            } else {
                a
            }
        }
        s_getpc_b64 => (CODE_ADDRESS + u64::from(pc) + 4) as i64,

        s_add_u32 | s_add_i32 | s_addk_i32 => a + b,
        s_sub_u32 | s_sub_i32 => a - b,
        s_addc_u32 => a + b + i64::from(scc),
        s_subb_u32 => a - b - i64::from(scc),
        s_lshl1_add_u32 => (a << 1) + b,
        s_lshl2_add_u32 => (a << 2) + b,
        s_lshl3_add_u32 => (a << 3) + b,
        s_lshl4_add_u32 => (a << 4) + b,
        s_mul_i32 | s_mulk_i32 => a * b,
        s_mul_hi_u32 | s_mul_hi_i32 => a.wrapping_mul(b) >> 32,
        s_abs_i32 => a.abs(),
        s_absdiff_i32 => i64::from((a - b) as i32).abs(),
        s_min_i32 | s_min_u32 => a.min(b),
        s_max_i32 | s_max_u32 => a.max(b),

        s_not_b32 | s_not_b64 => !a,
        s_and_b32 | s_and_b64 => a & b,
        s_or_b32 | s_or_b64 => a | b,
        s_xor_b32 | s_xor_b64 => a ^ b,
        s_nand_b32 | s_nand_b64 => !(a & b),
        s_nor_b32 | s_nor_b64 => !(a | b),
        s_xnor_b32 | s_xnor_b64 => !(a ^ b),
        s_and_not1_b32 | s_and_not1_b64 => a & !b,
        s_or_not1_b32 | s_or_not1_b64 => a | !b,

        s_lshl_b32 | s_lshl_b64 => a << amount(b),
        s_lshr_b32 | s_lshr_b64 => (a as u64 >> amount(b)) as i64,
        s_ashr_i32 | s_ashr_i64 => a >> amount(b),
        s_bfe_u32 | s_bfe_u64 => low_bits((a as u64 >> amount(b)) as i64, b >> 16 & 127, false),
        s_bfe_i32 | s_bfe_i64 => low_bits(a >> amount(b), b >> 16 & 127, true),
        s_bfm_b32 | s_bfm_b64 => low_bits(-1, amount(a), false) << amount(b),
        s_bitset0_b32 | s_bitset0_b64 => b & !(1 << amount(a)),
        s_bitset1_b32 | s_bitset1_b64 => b | 1 << amount(a),
        s_sext_i32_i8 => (a as i8).into(),
        s_sext_i32_i16 => (a as i16).into(),
        s_pack_ll_b32_b16 => a & 0xffff | b << 16,
        s_pack_lh_b32_b16 => a & 0xffff | b & 0xffff_0000,
        s_pack_hl_b32_b16 => a >> 16 | b << 16,
        s_pack_hh_b32_b16 => a >> 16 | b & 0xffff_0000,

        s_brev_b32 | s_brev_b64 => a.reverse_bits() >> (64 - bits),
        s_ctz_i32_b32 | s_ctz_i32_b64 => count_trailing_zeros(a),
        s_clz_i32_u32 | s_clz_i32_u64 => count_leading_zeros(a, source_bits),
        s_cls_i32 | s_cls_i32_i64 => count_leading_signs(a, source_bits),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => (source_bits - a.count_ones()).into(),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => a.count_ones().into(),
        s_bitreplicate_b64_b32 => (0..32).fold(0, |result, bit| result | ((a >> bit & 1) * 3) << (2 * bit)),
        s_quadmask_b32 | s_quadmask_b64 => quads().fold(0, |result, quad| result | 1 << quad),
        s_wqm_b32 | s_wqm_b64 => quads().fold(0, |result, quad| result | 15 << (4 * quad)),
        _ => return Err(Fault::NotEmulated(info.name)),
    })
}

/// The `scc` that goes with a result, which has not been cut to its width yet.
fn condition(op: Opcode, a: i64, b: i64, result: i64) -> bool {
    use Opcode::*;
    let stored = extend(result as u64, op.info().dst[0]) as i64;
    match op {
        s_add_u32 | s_add_i32 | s_addk_i32 | s_addc_u32 | s_sub_u32 | s_sub_i32 | s_subb_u32 => stored != result,
        s_lshl1_add_u32 | s_lshl2_add_u32 | s_lshl3_add_u32 | s_lshl4_add_u32 => stored != result,
        s_min_i32 | s_min_u32 => a < b,
        s_max_i32 | s_max_u32 => a >= b,
        _ => stored != 0,
    }
}

fn compare(op: Opcode, a: i64, b: i64) -> Result<bool, Fault> {
    use Opcode::*;
    let bit = || a >> (b & i64::from(op.info().src[0].bits() - 1)) & 1;
    Ok(match op {
        s_cmp_eq_i32 | s_cmp_eq_u32 | s_cmp_eq_u64 | s_cmpk_eq_i32 | s_cmpk_eq_u32 => a == b,
        s_cmp_lg_i32 | s_cmp_lg_u32 | s_cmp_lg_u64 | s_cmpk_lg_i32 | s_cmpk_lg_u32 => a != b,
        s_cmp_gt_i32 | s_cmp_gt_u32 | s_cmpk_gt_i32 | s_cmpk_gt_u32 => a > b,
        s_cmp_ge_i32 | s_cmp_ge_u32 | s_cmpk_ge_i32 | s_cmpk_ge_u32 => a >= b,
        s_cmp_lt_i32 | s_cmp_lt_u32 | s_cmpk_lt_i32 | s_cmpk_lt_u32 => a < b,
        s_cmp_le_i32 | s_cmp_le_u32 | s_cmpk_le_i32 | s_cmpk_le_u32 => a <= b,
        s_bitcmp0_b32 | s_bitcmp0_b64 => bit() == 0,
        s_bitcmp1_b32 | s_bitcmp1_b64 => bit() == 1,
        _ => return Err(Fault::NotEmulated(op.info().name)),
    })
}

/// The new `exec`, and whether the destination gets that one instead of the old.
fn new_exec(op: Opcode, source: u64, exec: u64) -> Result<(u64, bool), Fault> {
    use Opcode::*;
    Ok(match op {
        s_and_saveexec_b32 | s_and_saveexec_b64 => (source & exec, false),
        s_or_saveexec_b32 | s_or_saveexec_b64 => (source | exec, false),
        s_xor_saveexec_b32 | s_xor_saveexec_b64 => (source ^ exec, false),
        s_nand_saveexec_b32 | s_nand_saveexec_b64 => (!(source & exec), false),
        s_nor_saveexec_b32 | s_nor_saveexec_b64 => (!(source | exec), false),
        s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => (!(source ^ exec), false),
        s_and_not0_saveexec_b32 | s_and_not0_saveexec_b64 => (!source & exec, false),
        s_or_not0_saveexec_b32 | s_or_not0_saveexec_b64 => (!source | exec, false),
        s_and_not1_saveexec_b32 | s_and_not1_saveexec_b64 => (source & !exec, false),
        s_or_not1_saveexec_b32 | s_or_not1_saveexec_b64 => (source | !exec, false),
        s_and_not0_wrexec_b32 | s_and_not0_wrexec_b64 => (!source & exec, true),
        s_and_not1_wrexec_b32 | s_and_not1_wrexec_b64 => (source & !exec, true),
        _ => return Err(Fault::NotEmulated(op.info().name)),
    })
}
