//! The opcode table.
//!
//! A row is `(sources) -> (results) FLAGS: mnemonic = numbers, ...;`, with operands in the order of
//! [`Inst`](super::Inst). The numbers are gfx1100's and gfx1030's, with `_` where a chip lacks the opcode. Typed buffer
//! loads, which have an encoding of their own, count from 256.

use super::info::{ABSENT, Flags, Format, Info, OperandType};

macro_rules! opcodes {
    ($($format:ident {
        $($src:tt -> $dst:tt $($flag:ident)*: $($name:ident = $($code:tt)/+),+;)+
    })+) => {
        /// A machine operation, named by its mnemonic without an encoding suffix.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Opcode {
            $($($($name,)+)+)+
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$($($(Opcode::$name,)+)+)+];
        }

        pub(super) static INFOS: [Info; Opcode::ALL.len()] = {
            let mut infos = [Info::new(Format::Sopp, &[], &[], Flags::empty()); Opcode::ALL.len()];
            $($(
                let flags = Flags::empty()$(.union(Flags::$flag))*;
                let row = Info::new(Format::$format, types!$dst, types!$src, flags);
                $(infos[Opcode::$name as usize] = row.named(stringify!($name), [$(code!($code)),+]);)+
            )+)+
            infos
        };
    };
}

macro_rules! code {
    (_) => {
        ABSENT
    };
    ($code:literal) => {
        $code
    };
}

macro_rules! types {
    ($($ty:ident),*) => { &[$(OperandType::$ty),*] };
}

opcodes! {
    Sop1 {
        (B32) -> (B32): s_mov_b32 = 0/3, s_brev_b32 = 4/11;
        (B64) -> (B64): s_mov_b64 = 1/4, s_brev_b64 = 5/12;
        (B32, B32) -> (B32) ACCUMULATES READS_SCC: s_cmov_b32 = 2/5;
        (B64, B64) -> (B64) ACCUMULATES READS_SCC: s_cmov_b64 = 3/6;
        (B32) -> (I32): s_ctz_i32_b32 = 8/19, s_clz_i32_u32 = 10/21;
        (B64) -> (I32): s_ctz_i32_b64 = 9/20, s_clz_i32_u64 = 11/22;
        (I32) -> (I32): s_cls_i32 = 12/23, s_sext_i32_i8 = 14/25, s_sext_i32_i16 = 15/26;
        (I64) -> (I32): s_cls_i32_i64 = 13/24;
        (B32, B32) -> (B32) ACCUMULATES: s_bitset0_b32 = 16/27, s_bitset1_b32 = 18/29;
        (B32, B64) -> (B64) ACCUMULATES: s_bitset0_b64 = 17/28, s_bitset1_b64 = 19/30;
        (B32) -> (B64): s_bitreplicate_b64_b32 = 20/59;
        (I32) -> (I32) WRITES_SCC: s_abs_i32 = 21/52;
        (B32) -> (I32) WRITES_SCC: s_bcnt0_i32_b32 = 22/13, s_bcnt1_i32_b32 = 24/15;
        (B64) -> (I32) WRITES_SCC: s_bcnt0_i32_b64 = 23/14, s_bcnt1_i32_b64 = 25/16;
        (B32) -> (B32) WRITES_SCC: s_quadmask_b32 = 26/44, s_wqm_b32 = 28/9, s_not_b32 = 30/7;
        (B64) -> (B64) WRITES_SCC: s_quadmask_b64 = 27/45, s_wqm_b64 = 29/10, s_not_b64 = 31/8;
        (B32) -> (B32) WRITES_SCC WRITES_EXEC:
            s_and_saveexec_b32 = 32/60, s_or_saveexec_b32 = 34/61, s_xor_saveexec_b32 = 36/62,
            s_nand_saveexec_b32 = 38/65, s_nor_saveexec_b32 = 40/66, s_xnor_saveexec_b32 = 42/67,
            s_and_not0_saveexec_b32 = 44/68, s_or_not0_saveexec_b32 = 46/69, s_and_not1_saveexec_b32 = 48/63,
            s_or_not1_saveexec_b32 = 50/64, s_and_not0_wrexec_b32 = 52/70, s_and_not1_wrexec_b32 = 54/71;
        (B64) -> (B64) WRITES_SCC WRITES_EXEC:
            s_and_saveexec_b64 = 33/36, s_or_saveexec_b64 = 35/37, s_xor_saveexec_b64 = 37/38,
            s_nand_saveexec_b64 = 39/41, s_nor_saveexec_b64 = 41/42, s_xnor_saveexec_b64 = 43/43,
            s_and_not0_saveexec_b64 = 45/55, s_or_not0_saveexec_b64 = 47/56, s_and_not1_saveexec_b64 = 49/39,
            s_or_not1_saveexec_b64 = 51/40, s_and_not0_wrexec_b64 = 53/57, s_and_not1_wrexec_b64 = 55/58;
        () -> (B64): s_getpc_b64 = 71/31;
        (B64) -> (): s_setpc_b64 = 72/32;
    }
    Sop2 {
        (B32, B32) -> (B32) WRITES_SCC COMMUTATIVE:
            s_add_u32 = 0/0, s_min_u32 = 19/7, s_max_u32 = 21/9, s_and_b32 = 22/14, s_or_b32 = 24/16, s_xor_b32 = 26/18,
            s_nand_b32 = 28/24, s_nor_b32 = 30/26, s_xnor_b32 = 32/28;
        (B32, B32) -> (B32) WRITES_SCC:
            s_sub_u32 = 1/1, s_lshl_b32 = 8/30, s_lshr_b32 = 10/32, s_lshl1_add_u32 = 14/46, s_lshl2_add_u32 = 15/47,
            s_lshl3_add_u32 = 16/48, s_lshl4_add_u32 = 17/49, s_and_not1_b32 = 34/20, s_or_not1_b32 = 36/22,
            s_bfe_u32 = 38/39;
        (I32, I32) -> (I32) WRITES_SCC COMMUTATIVE:
            s_add_i32 = 2/2, s_absdiff_i32 = 6/44, s_min_i32 = 18/6, s_max_i32 = 20/8;
        (I32, I32) -> (I32) WRITES_SCC: s_sub_i32 = 3/3;
        (B32, B32) -> (B32) READS_SCC WRITES_SCC COMMUTATIVE: s_addc_u32 = 4/4;
        (B32, B32) -> (B32) READS_SCC WRITES_SCC: s_subb_u32 = 5/5;
        (B64, B32) -> (B64) WRITES_SCC: s_lshl_b64 = 9/31, s_lshr_b64 = 11/33, s_bfe_u64 = 40/41;
        (I32, B32) -> (I32) WRITES_SCC: s_ashr_i32 = 12/34, s_bfe_i32 = 39/40;
        (I64, B32) -> (I64) WRITES_SCC: s_ashr_i64 = 13/35, s_bfe_i64 = 41/42;
        (B64, B64) -> (B64) WRITES_SCC COMMUTATIVE:
            s_and_b64 = 23/15, s_or_b64 = 25/17, s_xor_b64 = 27/19, s_nand_b64 = 29/25, s_nor_b64 = 31/27,
            s_xnor_b64 = 33/29;
        (B64, B64) -> (B64) WRITES_SCC: s_and_not1_b64 = 35/21, s_or_not1_b64 = 37/23;
        (B32, B32) -> (B32):
            s_bfm_b32 = 42/36, s_pack_ll_b32_b16 = 50/50, s_pack_lh_b32_b16 = 51/51, s_pack_hh_b32_b16 = 52/52,
            s_pack_hl_b32_b16 = 53/_;
        (B32, B32) -> (B64): s_bfm_b64 = 43/37;
        (I32, I32) -> (I32) COMMUTATIVE: s_mul_i32 = 44/38, s_mul_hi_i32 = 46/54;
        (B32, B32) -> (B32) COMMUTATIVE: s_mul_hi_u32 = 45/53;
        (B32, B32) -> (B32) READS_SCC: s_cselect_b32 = 48/10;
        (B64, B64) -> (B64) READS_SCC: s_cselect_b64 = 49/11;
    }
    Sopc {
        (I32, I32) -> () WRITES_SCC COMMUTATIVE: s_cmp_eq_i32 = 0/0, s_cmp_lg_i32 = 1/1;
        (I32, I32) -> () WRITES_SCC: s_cmp_gt_i32 = 2/2, s_cmp_ge_i32 = 3/3, s_cmp_lt_i32 = 4/4, s_cmp_le_i32 = 5/5;
        (B32, B32) -> () WRITES_SCC COMMUTATIVE: s_cmp_eq_u32 = 6/6, s_cmp_lg_u32 = 7/7;
        (B32, B32) -> () WRITES_SCC:
            s_cmp_gt_u32 = 8/8, s_cmp_ge_u32 = 9/9, s_cmp_lt_u32 = 10/10, s_cmp_le_u32 = 11/11, s_bitcmp0_b32 = 12/12,
            s_bitcmp1_b32 = 13/13;
        (B64, B32) -> () WRITES_SCC: s_bitcmp0_b64 = 14/14, s_bitcmp1_b64 = 15/15;
        (B64, B64) -> () WRITES_SCC COMMUTATIVE: s_cmp_eq_u64 = 16/18, s_cmp_lg_u64 = 17/19;
    }
    Sopk {
        () -> (I32) SIGNED_IMMEDIATE: s_movk_i32 = 0/0;
        (I32) -> (I32) SIGNED_IMMEDIATE ACCUMULATES READS_SCC: s_cmovk_i32 = 2/2;
        (I32) -> () SIGNED_IMMEDIATE WRITES_SCC:
            s_cmpk_eq_i32 = 3/3, s_cmpk_lg_i32 = 4/4, s_cmpk_gt_i32 = 5/5, s_cmpk_ge_i32 = 6/6, s_cmpk_lt_i32 = 7/7,
            s_cmpk_le_i32 = 8/8;
        (B32) -> () IMMEDIATE WRITES_SCC:
            s_cmpk_eq_u32 = 9/9, s_cmpk_lg_u32 = 10/10, s_cmpk_gt_u32 = 11/11, s_cmpk_ge_u32 = 12/12,
            s_cmpk_lt_u32 = 13/13, s_cmpk_le_u32 = 14/14;
        (I32) -> (I32) SIGNED_IMMEDIATE ACCUMULATES WRITES_SCC: s_addk_i32 = 15/15;
        (I32) -> (I32) SIGNED_IMMEDIATE ACCUMULATES: s_mulk_i32 = 16/16;
        () -> (B32) IMMEDIATE: s_getreg_b32 = 17/18;
        (B32) -> () IMMEDIATE: s_setreg_b32 = 18/19;
        (B32) -> () IMMEDIATE:
            s_waitcnt_vscnt = 24/23, s_waitcnt_vmcnt = 25/24, s_waitcnt_expcnt = 26/25, s_waitcnt_lgkmcnt = 27/26;
    }
    Sopp {
        () -> () IMMEDIATE:
            s_nop = 0/0, s_sleep = 3/14, s_set_inst_prefetch_distance = 4/32, s_clause = 5/33, s_delay_alu = 7/_,
            s_waitcnt_depctr = 8/35, s_waitcnt = 9/12, s_trap = 16/18, s_round_mode = 17/36, s_denorm_mode = 18/37,
            s_setprio = 53/15, s_sendmsg = 54/16;
        () -> (): s_code_end = 31/31, s_endpgm = 48/1, s_icache_inv = 60/19, s_barrier = 61/10;
        () -> () BRANCH SIGNED_IMMEDIATE:
            s_branch = 32/2, s_cbranch_vccz = 35/6, s_cbranch_vccnz = 36/7, s_cbranch_execz = 37/8,
            s_cbranch_execnz = 38/9;
        () -> () BRANCH SIGNED_IMMEDIATE READS_SCC: s_cbranch_scc0 = 33/4, s_cbranch_scc1 = 34/5;
    }
    Smem {
        (B64, B32) -> (B32) LOAD: s_load_b32 = 0/0;
        (B64, B32) -> (B64) LOAD: s_load_b64 = 1/1;
        (B64, B32) -> (B128) LOAD: s_load_b128 = 2/2;
        (B64, B32) -> (B256) LOAD: s_load_b256 = 3/3;
        (B64, B32) -> (B512) LOAD: s_load_b512 = 4/4;
        (B128, B32) -> (B32) LOAD: s_buffer_load_b32 = 8/8;
        (B128, B32) -> (B64) LOAD: s_buffer_load_b64 = 9/9;
        (B128, B32) -> (B128) LOAD: s_buffer_load_b128 = 10/10;
        (B128, B32) -> (B256) LOAD: s_buffer_load_b256 = 11/11;
        (B128, B32) -> (B512) LOAD: s_buffer_load_b512 = 12/12;
        () -> (): s_gl1_inv = 32/31, s_dcache_inv = 33/32;
    }
    Vop1 {
        () -> () NO_DPP: v_nop = 0/0;
        (B32) -> (B32): v_mov_b32 = 1/1, v_not_b32 = 55/55, v_bfrev_b32 = 56/56;
        (B32) -> (B32) SCALAR_RESULT NO_VOP3 NO_DPP: v_readfirstlane_b32 = 2/2;
        (F64) -> (I32) CLAMP: v_cvt_i32_f64 = 3/3;
        (I32) -> (F64) CLAMP OMOD: v_cvt_f64_i32 = 4/4;
        (I32) -> (F32) CLAMP OMOD: v_cvt_f32_i32 = 5/5;
        (B32) -> (F32) CLAMP OMOD:
            v_cvt_f32_u32 = 6/6, v_cvt_off_f32_i4 = 14/14, v_cvt_f32_ubyte0 = 17/17, v_cvt_f32_ubyte1 = 18/18,
            v_cvt_f32_ubyte2 = 19/19, v_cvt_f32_ubyte3 = 20/20;
        (F32) -> (B32) CLAMP: v_cvt_u32_f32 = 7/7;
        (F32) -> (I32) CLAMP: v_cvt_i32_f32 = 8/8;
        (F32) -> (F16) CLAMP OMOD: v_cvt_f16_f32 = 10/10;
        (F16) -> (F32) CLAMP OMOD: v_cvt_f32_f16 = 11/11;
        (F32) -> (I32): v_cvt_nearest_i32_f32 = 12/12, v_cvt_floor_i32_f32 = 13/13, v_frexp_exp_i32_f32 = 63/63;
        (F64) -> (F32) CLAMP OMOD: v_cvt_f32_f64 = 15/15;
        (F32) -> (F64) CLAMP OMOD: v_cvt_f64_f32 = 16/16;
        (F64) -> (B32) CLAMP: v_cvt_u32_f64 = 21/21;
        (B32) -> (F64) CLAMP OMOD: v_cvt_f64_u32 = 22/22;
        (F64) -> (F64) CLAMP OMOD:
            v_trunc_f64 = 23/23, v_ceil_f64 = 24/24, v_rndne_f64 = 25/25, v_floor_f64 = 26/26, v_frexp_mant_f64 = 61/61,
            v_fract_f64 = 62/62;
        (B16) -> (B16): v_mov_b16 = 28/_, v_not_b16 = 105/_;
        (F32) -> (F32) CLAMP OMOD:
            v_fract_f32 = 32/32, v_trunc_f32 = 33/33, v_ceil_f32 = 34/34, v_rndne_f32 = 35/35, v_floor_f32 = 36/36,
            v_frexp_mant_f32 = 64/64;
        (F32) -> (F32) TRANSCENDENTAL CLAMP OMOD:
            v_exp_f32 = 37/37, v_log_f32 = 39/39, v_rcp_f32 = 42/42, v_rcp_iflag_f32 = 43/43, v_rsq_f32 = 46/46,
            v_sqrt_f32 = 51/51, v_sin_f32 = 53/53, v_cos_f32 = 54/54;
        (F64) -> (F64) TRANSCENDENTAL CLAMP OMOD: v_rcp_f64 = 47/47, v_rsq_f64 = 49/49, v_sqrt_f64 = 52/52;
        (B32) -> (I32): v_clz_i32_u32 = 57/57, v_ctz_i32_b32 = 58/58;
        (I32) -> (I32): v_cls_i32 = 59/59;
        (F64) -> (I32): v_frexp_exp_i32_f64 = 60/60;
        (B32) -> (B32) NO_DPP: v_movreld_b32 = 66/66, v_movrels_b32 = 67/67;
        (B16) -> (F16) CLAMP OMOD: v_cvt_f16_u16 = 80/80;
        (I16) -> (F16) CLAMP OMOD: v_cvt_f16_i16 = 81/81;
        (F16) -> (B16) CLAMP: v_cvt_u16_f16 = 82/82;
        (F16) -> (I16) CLAMP: v_cvt_i16_f16 = 83/83;
        (F16) -> (F16) TRANSCENDENTAL CLAMP OMOD:
            v_rcp_f16 = 84/84, v_sqrt_f16 = 85/85, v_rsq_f16 = 86/86, v_log_f16 = 87/87, v_exp_f16 = 88/88,
            v_sin_f16 = 96/96, v_cos_f16 = 97/97;
        (F16) -> (F16) CLAMP OMOD:
            v_frexp_mant_f16 = 89/89, v_floor_f16 = 91/91, v_ceil_f16 = 92/92, v_trunc_f16 = 93/93, v_rndne_f16 = 94/94,
            v_fract_f16 = 95/95;
        (F16) -> (I16): v_frexp_exp_i16_f16 = 90/90, v_cvt_norm_i16_f16 = 99/99;
        (B32) -> (B16): v_sat_pk_u8_i16 = 98/98;
        (F16) -> (B16): v_cvt_norm_u16_f16 = 100/100;
        (B32, B32) -> (B32, B32) NO_VOP3 NO_DPP: v_swap_b32 = 101/101;
        (B16, B16) -> (B16, B16) NO_VOP3 NO_DPP: v_swap_b16 = 102/_;
        (B32) -> (B32) NO_VOP3 NO_DPP: v_permlane64_b32 = 103/_;
        (I16) -> (I32): v_cvt_i32_i16 = 106/_;
        (B16) -> (B32): v_cvt_u32_u16 = 107/_;
    }
    Vop2 {
        (B32, B32, Mask) -> (B32) FLOAT_MODIFIERS: v_cndmask_b32 = 1/1;
        (PackedF16, PackedF16, F32) -> (F32) ACCUMULATES NO_VOP3 COMMUTATIVE: v_dot2acc_f32_f16 = 2/2;
        (B32, B32, I32) -> (I32) ACCUMULATES NO_VOP3 COMMUTATIVE: v_dot4c_i32_i8 = _/13;
        (F32, F32) -> (F32) COMMUTATIVE CLAMP OMOD:
            v_add_f32 = 3/3, v_mul_dx9_zero_f32 = 7/7, v_mul_f32 = 8/8, v_min_f32 = 15/15, v_max_f32 = 16/16;
        (F32, F32) -> (F32) CLAMP OMOD: v_sub_f32 = 4/4, v_subrev_f32 = 5/5;
        (F32, F32, F32) -> (F32) ACCUMULATES NO_DPP COMMUTATIVE CLAMP OMOD: v_fmac_dx9_zero_f32 = 6/6;
        (I32, I32) -> (I32) COMMUTATIVE CLAMP: v_mul_i32_i24 = 9/9;
        (I32, I32) -> (I32) COMMUTATIVE: v_mul_hi_i32_i24 = 10/10, v_min_i32 = 17/17, v_max_i32 = 18/18;
        (B32, B32) -> (B32) COMMUTATIVE CLAMP: v_mul_u32_u24 = 11/11, v_add_nc_u32 = 37/37;
        (B32, B32) -> (B32) COMMUTATIVE:
            v_mul_hi_u32_u24 = 12/12, v_min_u32 = 19/19, v_max_u32 = 20/20, v_and_b32 = 27/27, v_or_b32 = 28/28,
            v_xor_b32 = 29/29, v_xnor_b32 = 30/30;
        (B32, B32) -> (B32): v_lshlrev_b32 = 24/26, v_lshrrev_b32 = 25/22;
        (I32, I32) -> (I32): v_ashrrev_i32 = 26/24;
        (B32, B32, Mask) -> (B32, Mask) COMMUTATIVE CLAMP: v_add_co_ci_u32 = 32/40;
        (B32, B32, Mask) -> (B32, Mask) CLAMP: v_sub_co_ci_u32 = 33/41, v_subrev_co_ci_u32 = 34/42;
        (B32, B32) -> (B32) CLAMP: v_sub_nc_u32 = 38/38, v_subrev_nc_u32 = 39/39;
        (F32, F32, F32) -> (F32) ACCUMULATES COMMUTATIVE CLAMP OMOD: v_fmac_f32 = 43/43;
        (F32, F32, F32) -> (F32) NO_VOP3 NO_DPP: v_fmamk_f32 = 44/44;
        (F32, F32, F32) -> (F32) NO_VOP3 NO_DPP COMMUTATIVE: v_fmaak_f32 = 45/45;
        (F32, F32) -> (PackedF16): v_cvt_pk_rtz_f16_f32 = 47/47;
        (F16, F16) -> (F16) COMMUTATIVE CLAMP OMOD:
            v_add_f16 = 50/50, v_mul_f16 = 53/53, v_max_f16 = 57/57, v_min_f16 = 58/58;
        (F16, F16) -> (F16) CLAMP OMOD: v_sub_f16 = 51/51, v_subrev_f16 = 52/52;
        (F16, F16, F16) -> (F16) ACCUMULATES COMMUTATIVE CLAMP OMOD: v_fmac_f16 = 54/54;
        (F16, F16, F16) -> (F16) NO_VOP3 NO_DPP: v_fmamk_f16 = 55/55;
        (F16, F16, F16) -> (F16) NO_VOP3 NO_DPP COMMUTATIVE: v_fmaak_f16 = 56/56;
        (F16, I16) -> (F16) CLAMP OMOD: v_ldexp_f16 = 59/59;
        (PackedF16, PackedF16, PackedF16) -> (PackedF16) ACCUMULATES NO_VOP3 NO_DPP COMMUTATIVE: v_pk_fmac_f16 = 60/60;
    }
    Vopc {
        (F16, F16) -> (Mask):
            v_cmp_f_f16 = 0/200, v_cmp_lt_f16 = 1/201, v_cmp_eq_f16 = 2/202, v_cmp_le_f16 = 3/203, v_cmp_gt_f16 = 4/204,
            v_cmp_lg_f16 = 5/205, v_cmp_ge_f16 = 6/206, v_cmp_o_f16 = 7/207, v_cmp_u_f16 = 8/232, v_cmp_nge_f16 = 9/233,
            v_cmp_nlg_f16 = 10/234, v_cmp_ngt_f16 = 11/235, v_cmp_nle_f16 = 12/236, v_cmp_neq_f16 = 13/237,
            v_cmp_nlt_f16 = 14/238, v_cmp_t_f16 = 15/239;
        (F32, F32) -> (Mask):
            v_cmp_f_f32 = 16/0, v_cmp_lt_f32 = 17/1, v_cmp_eq_f32 = 18/2, v_cmp_le_f32 = 19/3, v_cmp_gt_f32 = 20/4,
            v_cmp_lg_f32 = 21/5, v_cmp_ge_f32 = 22/6, v_cmp_o_f32 = 23/7, v_cmp_u_f32 = 24/8, v_cmp_nge_f32 = 25/9,
            v_cmp_nlg_f32 = 26/10, v_cmp_ngt_f32 = 27/11, v_cmp_nle_f32 = 28/12, v_cmp_neq_f32 = 29/13,
            v_cmp_nlt_f32 = 30/14, v_cmp_t_f32 = 31/15;
        (F64, F64) -> (Mask):
            v_cmp_f_f64 = 32/32, v_cmp_lt_f64 = 33/33, v_cmp_eq_f64 = 34/34, v_cmp_le_f64 = 35/35, v_cmp_gt_f64 = 36/36,
            v_cmp_lg_f64 = 37/37, v_cmp_ge_f64 = 38/38, v_cmp_o_f64 = 39/39, v_cmp_u_f64 = 40/40, v_cmp_nge_f64 = 41/41,
            v_cmp_nlg_f64 = 42/42, v_cmp_ngt_f64 = 43/43, v_cmp_nle_f64 = 44/44, v_cmp_neq_f64 = 45/45,
            v_cmp_nlt_f64 = 46/46, v_cmp_t_f64 = 47/47;
        (I16, I16) -> (Mask):
            v_cmp_lt_i16 = 49/137, v_cmp_eq_i16 = 50/138, v_cmp_le_i16 = 51/139, v_cmp_gt_i16 = 52/140,
            v_cmp_ne_i16 = 53/141, v_cmp_ge_i16 = 54/142;
        (B16, B16) -> (Mask):
            v_cmp_lt_u16 = 57/169, v_cmp_eq_u16 = 58/170, v_cmp_le_u16 = 59/171, v_cmp_gt_u16 = 60/172,
            v_cmp_ne_u16 = 61/173, v_cmp_ge_u16 = 62/174;
        (I32, I32) -> (Mask):
            v_cmp_f_i32 = 64/128, v_cmp_lt_i32 = 65/129, v_cmp_eq_i32 = 66/130, v_cmp_le_i32 = 67/131,
            v_cmp_gt_i32 = 68/132, v_cmp_ne_i32 = 69/133, v_cmp_ge_i32 = 70/134, v_cmp_t_i32 = 71/135;
        (B32, B32) -> (Mask):
            v_cmp_f_u32 = 72/192, v_cmp_lt_u32 = 73/193, v_cmp_eq_u32 = 74/194, v_cmp_le_u32 = 75/195,
            v_cmp_gt_u32 = 76/196, v_cmp_ne_u32 = 77/197, v_cmp_ge_u32 = 78/198, v_cmp_t_u32 = 79/199;
        (I64, I64) -> (Mask):
            v_cmp_f_i64 = 80/160, v_cmp_lt_i64 = 81/161, v_cmp_eq_i64 = 82/162, v_cmp_le_i64 = 83/163,
            v_cmp_gt_i64 = 84/164, v_cmp_ne_i64 = 85/165, v_cmp_ge_i64 = 86/166, v_cmp_t_i64 = 87/167;
        (B64, B64) -> (Mask):
            v_cmp_f_u64 = 88/224, v_cmp_lt_u64 = 89/225, v_cmp_eq_u64 = 90/226, v_cmp_le_u64 = 91/227,
            v_cmp_gt_u64 = 92/228, v_cmp_ne_u64 = 93/229, v_cmp_ge_u64 = 94/230, v_cmp_t_u64 = 95/231;
        (F16, B16) -> (Mask): v_cmp_class_f16 = 125/143;
        (F32, B32) -> (Mask): v_cmp_class_f32 = 126/136;
        (F64, B32) -> (Mask): v_cmp_class_f64 = 127/168;
        (F16, F16) -> () WRITES_EXEC:
            v_cmpx_f_f16 = 128/216, v_cmpx_lt_f16 = 129/217, v_cmpx_eq_f16 = 130/218, v_cmpx_le_f16 = 131/219,
            v_cmpx_gt_f16 = 132/220, v_cmpx_lg_f16 = 133/221, v_cmpx_ge_f16 = 134/222, v_cmpx_o_f16 = 135/223,
            v_cmpx_u_f16 = 136/248, v_cmpx_nge_f16 = 137/249, v_cmpx_nlg_f16 = 138/250, v_cmpx_ngt_f16 = 139/251,
            v_cmpx_nle_f16 = 140/252, v_cmpx_neq_f16 = 141/253, v_cmpx_nlt_f16 = 142/254, v_cmpx_t_f16 = 143/255;
        (F32, F32) -> () WRITES_EXEC:
            v_cmpx_f_f32 = 144/16, v_cmpx_lt_f32 = 145/17, v_cmpx_eq_f32 = 146/18, v_cmpx_le_f32 = 147/19,
            v_cmpx_gt_f32 = 148/20, v_cmpx_lg_f32 = 149/21, v_cmpx_ge_f32 = 150/22, v_cmpx_o_f32 = 151/23,
            v_cmpx_u_f32 = 152/24, v_cmpx_nge_f32 = 153/25, v_cmpx_nlg_f32 = 154/26, v_cmpx_ngt_f32 = 155/27,
            v_cmpx_nle_f32 = 156/28, v_cmpx_neq_f32 = 157/29, v_cmpx_nlt_f32 = 158/30, v_cmpx_t_f32 = 159/31;
        (F64, F64) -> () WRITES_EXEC:
            v_cmpx_f_f64 = 160/48, v_cmpx_lt_f64 = 161/49, v_cmpx_eq_f64 = 162/50, v_cmpx_le_f64 = 163/51,
            v_cmpx_gt_f64 = 164/52, v_cmpx_lg_f64 = 165/53, v_cmpx_ge_f64 = 166/54, v_cmpx_o_f64 = 167/55,
            v_cmpx_u_f64 = 168/56, v_cmpx_nge_f64 = 169/57, v_cmpx_nlg_f64 = 170/58, v_cmpx_ngt_f64 = 171/59,
            v_cmpx_nle_f64 = 172/60, v_cmpx_neq_f64 = 173/61, v_cmpx_nlt_f64 = 174/62, v_cmpx_t_f64 = 175/63;
        (I16, I16) -> () WRITES_EXEC:
            v_cmpx_lt_i16 = 177/153, v_cmpx_eq_i16 = 178/154, v_cmpx_le_i16 = 179/155, v_cmpx_gt_i16 = 180/156,
            v_cmpx_ne_i16 = 181/157, v_cmpx_ge_i16 = 182/158;
        (B16, B16) -> () WRITES_EXEC:
            v_cmpx_lt_u16 = 185/185, v_cmpx_eq_u16 = 186/186, v_cmpx_le_u16 = 187/187, v_cmpx_gt_u16 = 188/188,
            v_cmpx_ne_u16 = 189/189, v_cmpx_ge_u16 = 190/190;
        (I32, I32) -> () WRITES_EXEC:
            v_cmpx_f_i32 = 192/144, v_cmpx_lt_i32 = 193/145, v_cmpx_eq_i32 = 194/146, v_cmpx_le_i32 = 195/147,
            v_cmpx_gt_i32 = 196/148, v_cmpx_ne_i32 = 197/149, v_cmpx_ge_i32 = 198/150, v_cmpx_t_i32 = 199/151;
        (B32, B32) -> () WRITES_EXEC:
            v_cmpx_f_u32 = 200/208, v_cmpx_lt_u32 = 201/209, v_cmpx_eq_u32 = 202/210, v_cmpx_le_u32 = 203/211,
            v_cmpx_gt_u32 = 204/212, v_cmpx_ne_u32 = 205/213, v_cmpx_ge_u32 = 206/214, v_cmpx_t_u32 = 207/215;
        (I64, I64) -> () WRITES_EXEC:
            v_cmpx_f_i64 = 208/176, v_cmpx_lt_i64 = 209/177, v_cmpx_eq_i64 = 210/178, v_cmpx_le_i64 = 211/179,
            v_cmpx_gt_i64 = 212/180, v_cmpx_ne_i64 = 213/181, v_cmpx_ge_i64 = 214/182, v_cmpx_t_i64 = 215/183;
        (B64, B64) -> () WRITES_EXEC:
            v_cmpx_f_u64 = 216/240, v_cmpx_lt_u64 = 217/241, v_cmpx_eq_u64 = 218/242, v_cmpx_le_u64 = 219/243,
            v_cmpx_gt_u64 = 220/244, v_cmpx_ne_u64 = 221/245, v_cmpx_ge_u64 = 222/246, v_cmpx_t_u64 = 223/247;
        (F16, B16) -> () WRITES_EXEC: v_cmpx_class_f16 = 253/159;
        (F32, B32) -> () WRITES_EXEC: v_cmpx_class_f32 = 254/152;
        (F64, B32) -> () WRITES_EXEC: v_cmpx_class_f64 = 255/184;
    }
    Vop3 {
        (F32, F32, F32) -> (F32) NO_DPP COMMUTATIVE CLAMP OMOD: v_fma_dx9_zero_f32 = 521/320;
        (I32, I32, I32) -> (I32) COMMUTATIVE CLAMP: v_mad_i32_i24 = 522/322;
        (B32, B32, B32) -> (B32) COMMUTATIVE CLAMP:
            v_mad_u32_u24 = 523/323, v_sad_u8 = 546/346, v_sad_hi_u8 = 547/347, v_sad_u16 = 548/348,
            v_sad_u32 = 549/349;
        (F32, F32, F32) -> (F32) CLAMP OMOD:
            v_cubeid_f32 = 524/324, v_cubesc_f32 = 525/325, v_cubetc_f32 = 526/326, v_cubema_f32 = 527/327;
        (B32, B32, B32) -> (B32):
            v_bfe_u32 = 528/328, v_bfi_b32 = 530/330, v_lerp_u8 = 533/333, v_alignbit_b32 = 534/334,
            v_alignbyte_b32 = 535/335, v_perm_b32 = 580/836, v_lshl_add_u32 = 582/838, v_lshl_or_b32 = 598/879;
        (I32, I32, I32) -> (I32): v_bfe_i32 = 529/329;
        (F32, F32, F32) -> (F32) COMMUTATIVE CLAMP OMOD:
            v_fma_f32 = 531/331, v_min3_f32 = 537/337, v_max3_f32 = 540/340, v_med3_f32 = 543/343, v_maxmin_f32 = 606/_,
            v_minmax_f32 = 607/_;
        (F64, F64, F64) -> (F64) COMMUTATIVE CLAMP OMOD: v_fma_f64 = 532/332;
        (I32, I32, I32) -> (I32) COMMUTATIVE:
            v_min3_i32 = 538/338, v_max3_i32 = 541/341, v_med3_i32 = 544/344, v_maxmin_i32 = 612/_,
            v_minmax_i32 = 613/_;
        (B32, B32, B32) -> (B32) COMMUTATIVE:
            v_min3_u32 = 539/339, v_max3_u32 = 542/342, v_med3_u32 = 545/345, v_xor3_b32 = 576/376, v_xad_u32 = 581/837,
            v_add_lshl_u32 = 583/839, v_add3_u32 = 597/877, v_and_or_b32 = 599/881, v_or3_b32 = 600/882,
            v_maxmin_u32 = 610/_, v_minmax_u32 = 611/_;
        (F32, B32, B32) -> (B32): v_cvt_pk_u8_f32 = 550/350;
        (F32, F32, F32) -> (F32) NO_DPP CLAMP OMOD: v_div_fixup_f32 = 551/351;
        (F64, F64, F64) -> (F64) CLAMP OMOD: v_div_fixup_f64 = 552/352;
        (F32, F32, F32, Mask) -> (F32) NO_DPP CLAMP OMOD: v_div_fmas_f32 = 567/367;
        (F64, F64, F64, Mask) -> (F64) NO_DPP CLAMP OMOD: v_div_fmas_f64 = 568/368;
        (B32, B32, B32) -> (B32) CLAMP: v_msad_u8 = 569/369;
        (B16, B16, B16) -> (B16) COMMUTATIVE CLAMP: v_mad_u16 = 577/832;
        (F16, F16, F16) -> (F16) COMMUTATIVE CLAMP OMOD:
            v_fma_f16 = 584/843, v_min3_f16 = 585/849, v_max3_f16 = 588/852, v_med3_f16 = 591/855, v_maxmin_f16 = 608/_,
            v_minmax_f16 = 609/_;
        (I16, I16, I16) -> (I16) COMMUTATIVE: v_min3_i16 = 586/850, v_max3_i16 = 589/853, v_med3_i16 = 592/856;
        (B16, B16, B16) -> (B16) COMMUTATIVE: v_min3_u16 = 587/851, v_max3_u16 = 590/854, v_med3_u16 = 593/857;
        (I16, I16, I16) -> (I16) COMMUTATIVE CLAMP: v_mad_i16 = 595/862;
        (F16, F16, F16) -> (F16) CLAMP OMOD: v_div_fixup_f16 = 596/863;
        (B16, B16, B32) -> (B32) COMMUTATIVE CLAMP: v_mad_u32_u16 = 601/883;
        (I16, I16, I32) -> (I32) COMMUTATIVE CLAMP: v_mad_i32_i16 = 602/885;
        (B32, B32, B32) -> (B32) NO_DPP: v_permlane16_b32 = 603/887, v_permlanex16_b32 = 604/888;
        (B16, B16, Mask) -> (B16) FLOAT_MODIFIERS: v_cndmask_b16 = 605/_;
        (PackedF16, PackedF16, F16) -> (F16) COMMUTATIVE: v_dot2_f16_f16 = 614/_;
        (F32, F32, F32) -> (F32, Mask) NO_DPP CLAMP OMOD: v_div_scale_f32 = 764/365;
        (F64, F64, F64) -> (F64, Mask) NO_DPP CLAMP OMOD: v_div_scale_f64 = 765/366;
        (B32, B32, B64) -> (B64, Mask) COMMUTATIVE CLAMP: v_mad_u64_u32 = 766/374;
        (I32, I32, I64) -> (I64, Mask) COMMUTATIVE CLAMP: v_mad_i64_i32 = 767/375;
        (B32, B32) -> (B32, Mask) COMMUTATIVE CLAMP: v_add_co_u32 = 768/783;
        (B32, B32) -> (B32, Mask) CLAMP: v_sub_co_u32 = 769/784, v_subrev_co_u32 = 770/793;
        (B16, B16) -> (B16) COMMUTATIVE CLAMP: v_add_nc_u16 = 771/771;
        (B16, B16) -> (B16) CLAMP: v_sub_nc_u16 = 772/772;
        (B16, B16) -> (B16) COMMUTATIVE:
            v_mul_lo_u16 = 773/773, v_max_u16 = 777/777, v_min_u16 = 779/779, v_and_b16 = 866/_, v_or_b16 = 867/_,
            v_xor_b16 = 868/_;
        (F32, F32) -> (B32):
            v_cvt_pk_i16_f32 = 774/_, v_cvt_pk_u16_f32 = 775/_, v_cvt_pk_norm_i16_f32 = 801/872,
            v_cvt_pk_norm_u16_f32 = 802/873;
        (I16, I16) -> (I16) COMMUTATIVE: v_max_i16 = 778/778, v_min_i16 = 780/780;
        (I16, I16) -> (I16) COMMUTATIVE CLAMP: v_add_nc_i16 = 781/781;
        (I16, I16) -> (I16) CLAMP: v_sub_nc_i16 = 782/782;
        (F16, F16) -> (PackedF16): v_pack_b32_f16 = 785/785;
        (F16, F16) -> (B32): v_cvt_pk_norm_i16_f16 = 786/786, v_cvt_pk_norm_u16_f16 = 787/787;
        (F32, I32) -> (F32) CLAMP OMOD: v_ldexp_f32 = 796/866;
        (B32, B32) -> (B32):
            v_bfm_b32 = 797/867, v_bcnt_u32_b32 = 798/868, v_mbcnt_lo_u32_b32 = 799/869, v_mbcnt_hi_u32_b32 = 800/870,
            v_cvt_pk_u16_u32 = 803/874;
        (I32, I32) -> (B32): v_cvt_pk_i16_i32 = 804/875;
        (I32, I32) -> (I32) CLAMP: v_sub_nc_i32 = 805/886;
        (I32, I32) -> (I32) COMMUTATIVE CLAMP: v_add_nc_i32 = 806/895;
        (F64, F64) -> (F64) COMMUTATIVE CLAMP OMOD:
            v_add_f64 = 807/356, v_mul_f64 = 808/357, v_min_f64 = 809/358, v_max_f64 = 810/359;
        (F64, I32) -> (F64) CLAMP OMOD: v_ldexp_f64 = 811/360;
        (B32, B32) -> (B32) NO_DPP COMMUTATIVE: v_mul_lo_u32 = 812/361, v_mul_hi_u32 = 813/362;
        (I32, I32) -> (I32) NO_DPP COMMUTATIVE: v_mul_hi_i32 = 814/364;
        (B16, B16) -> (B16): v_lshlrev_b16 = 824/788, v_lshrrev_b16 = 825/775;
        (I16, I16) -> (I16): v_ashrrev_i16 = 826/776;
        (B32, B64) -> (B64) ONE_SCALAR: v_lshlrev_b64 = 828/767, v_lshrrev_b64 = 829/768;
        (B32, I64) -> (I64) ONE_SCALAR: v_ashrrev_i64 = 830/769;
        (B32, B32) -> (B32) SCALAR_RESULT NO_DPP: v_readlane_b32 = 864/864;
        (B32, B32, B32) -> (B32) ACCUMULATES NO_DPP: v_writelane_b32 = 865/865;
    }
    Vop3p {
        (PackedB16, PackedB16, PackedB16) -> (PackedB16) NO_DPP CLAMP COMMUTATIVE:
            v_pk_mad_i16 = 0/0, v_pk_mad_u16 = 9/9;
        (PackedB16, PackedB16) -> (PackedB16) NO_DPP CLAMP COMMUTATIVE:
            v_pk_mul_lo_u16 = 1/1, v_pk_add_i16 = 2/2, v_pk_max_i16 = 7/7, v_pk_min_i16 = 8/8, v_pk_add_u16 = 10/10,
            v_pk_max_u16 = 12/12, v_pk_min_u16 = 13/13;
        (PackedB16, PackedB16) -> (PackedB16) NO_DPP CLAMP:
            v_pk_sub_i16 = 3/3, v_pk_lshlrev_b16 = 4/4, v_pk_lshrrev_b16 = 5/5, v_pk_ashrrev_i16 = 6/6,
            v_pk_sub_u16 = 11/11;
        (PackedF16, PackedF16, PackedF16) -> (PackedF16) NO_DPP CLAMP COMMUTATIVE: v_pk_fma_f16 = 14/14;
        (PackedF16, PackedF16) -> (PackedF16) NO_DPP CLAMP COMMUTATIVE:
            v_pk_add_f16 = 15/15, v_pk_mul_f16 = 16/16, v_pk_min_f16 = 17/17, v_pk_max_f16 = 18/18;
        (PackedF16, PackedF16, F32) -> (F32) CLAMP COMMUTATIVE: v_dot2_f32_f16 = 19/19;
        (B32, B32, I32) -> (I32) NO_DPP SIGN_SELECT CLAMP COMMUTATIVE: v_dot4_i32_iu8 = 22/_, v_dot8_i32_iu4 = 24/_;
        (B32, B32, B32) -> (B32) NO_DPP CLAMP COMMUTATIVE: v_dot4_u32_u8 = 23/23, v_dot8_u32_u4 = 25/25;
        (B32, B32, I32) -> (I32) NO_DPP CLAMP COMMUTATIVE: v_dot4_i32_i8 = _/22, v_dot8_i32_i4 = _/24;
        (PackedB16, PackedB16, I32) -> (I32) NO_DPP CLAMP COMMUTATIVE: v_dot2_i32_i16 = _/20;
        (PackedB16, PackedB16, B32) -> (B32) NO_DPP CLAMP COMMUTATIVE: v_dot2_u32_u16 = _/21;
        (PackedBf16, PackedBf16, F32) -> (F32) CLAMP COMMUTATIVE: v_dot2_f32_bf16 = 26/_;
        (F32, F32, F32) -> (F32) MIX CLAMP COMMUTATIVE: v_fma_mix_f32 = 32/32;
        (F32, F32, F32) -> (F16) MIX CLAMP COMMUTATIVE: v_fma_mixlo_f16 = 33/33, v_fma_mixhi_f16 = 34/34;
        (B256, B256, Matrix) -> (Matrix) NO_DPP:
            v_wmma_f32_16x16x16_f16 = 64/_, v_wmma_f32_16x16x16_bf16 = 65/_, v_wmma_f16_16x16x16_f16 = 66/_,
            v_wmma_bf16_16x16x16_bf16 = 67/_;
        (B128, B128, Matrix) -> (Matrix) NO_DPP CLAMP SIGN_SELECT: v_wmma_i32_16x16x16_iu8 = 68/_;
        (B64, B64, Matrix) -> (Matrix) NO_DPP SIGN_SELECT: v_wmma_i32_16x16x16_iu4 = 69/_;
    }
    Vinterp {
        (F32, F32, F32) -> (F32) NO_VOP3 NO_DPP CLAMP: v_interp_p10_f32 = 0/_, v_interp_p2_f32 = 1/_;
    }
    Vintrp {
        (B32, F32) -> (F32): v_interp_p1_f32 = _/0;
        (B32, F32, F32) -> (F32) ACCUMULATES: v_interp_p2_lds_f32 = _/1;
        (B32) -> (B32): v_interp_mov_f32 = _/2;
    }
    Ldsdir {
        (B32) -> (B32): lds_param_load = 0/_;
    }
    Exp {
        (B32, B32, B32, B32) -> (): exp = 0/0;
    }
    Ds {
        (None, B32, B32) -> () ATOMIC:
            ds_add_u32 = 0/0, ds_sub_u32 = 1/1, ds_rsub_u32 = 2/2, ds_inc_u32 = 3/3, ds_dec_u32 = 4/4, ds_min_u32 = 7/7,
            ds_max_u32 = 8/8, ds_and_b32 = 9/9, ds_or_b32 = 10/10, ds_xor_b32 = 11/11;
        (None, B32, I32) -> () ATOMIC: ds_min_i32 = 5/5, ds_max_i32 = 6/6;
        (None, B32, B32) -> () STORE: ds_store_b32 = 13/13;
        (None, B32, B32, B32) -> () STORE TWO_ADDRESSES: ds_store_2addr_b32 = 14/14;
        (None, B32, B32, B32) -> () STORE TWO_ADDRESSES STRIDE64: ds_store_2addr_stride64_b32 = 15/15;
        (None, B32, B32, B32) -> () ATOMIC: ds_cmpstore_b32 = 16/16;
        (None, B32, F32, F32) -> () ATOMIC: ds_cmpstore_f32 = 17/17;
        (None, B32, F32) -> () ATOMIC: ds_min_f32 = 18/18, ds_max_f32 = 19/19, ds_add_f32 = 21/21;
        (None, B32, B8) -> () STORE: ds_store_b8 = 30/30;
        (None, B32, B16) -> () STORE: ds_store_b16 = 31/31;
        (None, B32, B32) -> (B32) ATOMIC:
            ds_add_rtn_u32 = 32/32, ds_sub_rtn_u32 = 33/33, ds_rsub_rtn_u32 = 34/34, ds_inc_rtn_u32 = 35/35,
            ds_dec_rtn_u32 = 36/36, ds_min_rtn_u32 = 39/39, ds_max_rtn_u32 = 40/40, ds_and_rtn_b32 = 41/41,
            ds_or_rtn_b32 = 42/42, ds_xor_rtn_b32 = 43/43, ds_storexchg_rtn_b32 = 45/45;
        (None, B32, I32) -> (I32) ATOMIC: ds_min_rtn_i32 = 37/37, ds_max_rtn_i32 = 38/38;
        (None, B32, B32, B32) -> (B32) ATOMIC: ds_cmpstore_rtn_b32 = 48/48;
        (None, B32, F32, F32) -> (F32) ATOMIC: ds_cmpstore_rtn_f32 = 49/49;
        (None, B32, F32) -> (F32) ATOMIC: ds_min_rtn_f32 = 50/50, ds_max_rtn_f32 = 51/51, ds_add_rtn_f32 = 121/85;
        (None, B32) -> (B32): ds_swizzle_b32 = 53/53;
        (None, B32) -> (B32) LOAD: ds_load_b32 = 54/54;
        (None, B32) -> (B64) LOAD TWO_ADDRESSES: ds_load_2addr_b32 = 55/55;
        (None, B32) -> (B64) LOAD TWO_ADDRESSES STRIDE64: ds_load_2addr_stride64_b32 = 56/56;
        (None, B32) -> (I8) LOAD: ds_load_i8 = 57/57;
        (None, B32) -> (B8) LOAD: ds_load_u8 = 58/58;
        (None, B32) -> (I16) LOAD: ds_load_i16 = 59/59;
        (None, B32) -> (B16) LOAD: ds_load_u16 = 60/60;
        () -> (B32) ATOMIC IMMEDIATE: ds_consume = 61/61, ds_append = 62/62;
        (None, B32, B64) -> () ATOMIC:
            ds_add_u64 = 64/64, ds_sub_u64 = 65/65, ds_rsub_u64 = 66/66, ds_inc_u64 = 67/67, ds_dec_u64 = 68/68,
            ds_min_u64 = 71/71, ds_max_u64 = 72/72, ds_and_b64 = 73/73, ds_or_b64 = 74/74, ds_xor_b64 = 75/75;
        (None, B32, I64) -> () ATOMIC: ds_min_i64 = 69/69, ds_max_i64 = 70/70;
        (None, B32, B64) -> () STORE: ds_store_b64 = 77/77;
        (None, B32, B64, B64) -> () STORE TWO_ADDRESSES: ds_store_2addr_b64 = 78/78;
        (None, B32, B64, B64) -> () STORE TWO_ADDRESSES STRIDE64: ds_store_2addr_stride64_b64 = 79/79;
        (None, B32, B64, B64) -> () ATOMIC: ds_cmpstore_b64 = 80/80;
        (None, B32, F64, F64) -> () ATOMIC: ds_cmpstore_f64 = 81/81;
        (None, B32, F64) -> () ATOMIC: ds_min_f64 = 82/82, ds_max_f64 = 83/83;
        (None, B32, B64) -> (B64) ATOMIC:
            ds_add_rtn_u64 = 96/96, ds_sub_rtn_u64 = 97/97, ds_rsub_rtn_u64 = 98/98, ds_inc_rtn_u64 = 99/99,
            ds_dec_rtn_u64 = 100/100, ds_min_rtn_u64 = 103/103, ds_max_rtn_u64 = 104/104, ds_and_rtn_b64 = 105/105,
            ds_or_rtn_b64 = 106/106, ds_xor_rtn_b64 = 107/107, ds_storexchg_rtn_b64 = 109/109;
        (None, B32, I64) -> (I64) ATOMIC: ds_min_rtn_i64 = 101/101, ds_max_rtn_i64 = 102/102;
        (None, B32, B64, B64) -> (B64) ATOMIC: ds_cmpstore_rtn_b64 = 112/112;
        (None, B32, F64, F64) -> (F64) ATOMIC: ds_cmpstore_rtn_f64 = 113/113;
        (None, B32, F64) -> (F64) ATOMIC: ds_min_rtn_f64 = 114/114, ds_max_rtn_f64 = 115/115;
        (None, B32) -> (B64) LOAD: ds_load_b64 = 118/118;
        (None, B32) -> (B128) LOAD TWO_ADDRESSES: ds_load_2addr_b64 = 119/119;
        (None, B32) -> (B128) LOAD TWO_ADDRESSES STRIDE64: ds_load_2addr_stride64_b64 = 120/120;
        (None, B32, B8) -> () STORE D16_HIGH: ds_store_b8_d16_hi = 160/160;
        (None, B32, B16) -> () STORE D16_HIGH: ds_store_b16_d16_hi = 161/161;
        (None, B32) -> (B8) LOAD D16_LOW: ds_load_u8_d16 = 162/162;
        (None, B32) -> (B8) LOAD D16_HIGH: ds_load_u8_d16_hi = 163/163;
        (None, B32) -> (I8) LOAD D16_LOW: ds_load_i8_d16 = 164/164;
        (None, B32) -> (I8) LOAD D16_HIGH: ds_load_i8_d16_hi = 165/165;
        (None, B32) -> (B16) LOAD D16_LOW: ds_load_u16_d16 = 166/166;
        (None, B32) -> (B16) LOAD D16_HIGH: ds_load_u16_d16_hi = 167/167;
        (None, B32, B32) -> (B32): ds_permute_b32 = 178/178, ds_bpermute_b32 = 179/179;
        (None, B32, B96) -> () STORE: ds_store_b96 = 222/222;
        (None, B32, B128) -> () STORE: ds_store_b128 = 223/223;
        (None, B32) -> (B96) LOAD: ds_load_b96 = 254/254;
        (None, B32) -> (B128) LOAD: ds_load_b128 = 255/255;
    }
    Mubuf {
        (B128, B32, B32) -> (B32) FORMATTED LOAD: buffer_load_format_x = 0/0;
        (B128, B32, B32) -> (B64) FORMATTED LOAD: buffer_load_format_xy = 1/1;
        (B128, B32, B32) -> (B96) FORMATTED LOAD: buffer_load_format_xyz = 2/2;
        (B128, B32, B32) -> (B128) FORMATTED LOAD: buffer_load_format_xyzw = 3/3;
        (B128, B32, B32, B32) -> () FORMATTED STORE: buffer_store_format_x = 4/4;
        (B128, B32, B32, B64) -> () FORMATTED STORE: buffer_store_format_xy = 5/5;
        (B128, B32, B32, B96) -> () FORMATTED STORE: buffer_store_format_xyz = 6/6;
        (B128, B32, B32, B128) -> () FORMATTED STORE: buffer_store_format_xyzw = 7/7;
        (B128, B32, B32) -> (B32) FORMATTED TYPED LOAD: tbuffer_load_format_x = 256/256;
        (B128, B32, B32) -> (B64) FORMATTED TYPED LOAD: tbuffer_load_format_xy = 257/257;
        (B128, B32, B32) -> (B96) FORMATTED TYPED LOAD: tbuffer_load_format_xyz = 258/258;
        (B128, B32, B32) -> (B128) FORMATTED TYPED LOAD: tbuffer_load_format_xyzw = 259/259;
        (B128, B32, B32) -> (B8) LOAD: buffer_load_u8 = 16/8;
        (B128, B32, B32) -> (I8) LOAD: buffer_load_i8 = 17/9;
        (B128, B32, B32) -> (B16) LOAD: buffer_load_u16 = 18/10;
        (B128, B32, B32) -> (I16) LOAD: buffer_load_i16 = 19/11;
        (B128, B32, B32) -> (B32) LOAD: buffer_load_b32 = 20/12;
        (B128, B32, B32) -> (B64) LOAD: buffer_load_b64 = 21/13;
        (B128, B32, B32) -> (B96) LOAD: buffer_load_b96 = 22/15;
        (B128, B32, B32) -> (B128) LOAD: buffer_load_b128 = 23/14;
        (B128, B32, B32, B8) -> () STORE: buffer_store_b8 = 24/24;
        (B128, B32, B32, B16) -> () STORE: buffer_store_b16 = 25/26;
        (B128, B32, B32, B32) -> () STORE: buffer_store_b32 = 26/28;
        (B128, B32, B32, B64) -> () STORE: buffer_store_b64 = 27/29;
        (B128, B32, B32, B96) -> () STORE: buffer_store_b96 = 28/31;
        (B128, B32, B32, B128) -> () STORE: buffer_store_b128 = 29/30;
        (B128, B32, B32) -> (B8) LOAD D16_LOW: buffer_load_d16_u8 = 30/32;
        (B128, B32, B32) -> (I8) LOAD D16_LOW: buffer_load_d16_i8 = 31/34;
        (B128, B32, B32) -> (B16) LOAD D16_LOW: buffer_load_d16_b16 = 32/36;
        (B128, B32, B32) -> (B8) LOAD D16_HIGH: buffer_load_d16_hi_u8 = 33/33;
        (B128, B32, B32) -> (I8) LOAD D16_HIGH: buffer_load_d16_hi_i8 = 34/35;
        (B128, B32, B32) -> (B16) LOAD D16_HIGH: buffer_load_d16_hi_b16 = 35/37;
        (B128, B32, B32, B8) -> () STORE D16_HIGH: buffer_store_d16_hi_b8 = 36/25;
        (B128, B32, B32, B16) -> () STORE D16_HIGH: buffer_store_d16_hi_b16 = 37/27;
        () -> (): buffer_gl0_inv = 43/113, buffer_gl1_inv = 44/114;
        (B128, B32, B32, B32) -> (B32) ATOMIC:
            buffer_atomic_swap_b32 = 51/48, buffer_atomic_add_u32 = 53/50, buffer_atomic_sub_u32 = 54/51,
            buffer_atomic_min_u32 = 57/54, buffer_atomic_max_u32 = 59/56, buffer_atomic_and_b32 = 60/57,
            buffer_atomic_or_b32 = 61/58, buffer_atomic_xor_b32 = 62/59, buffer_atomic_inc_u32 = 63/60,
            buffer_atomic_dec_u32 = 64/61;
        (B128, B32, B32, B64) -> (B32) ATOMIC: buffer_atomic_cmpswap_b32 = 52/49;
        (B128, B32, B32, I32) -> (I32) ATOMIC: buffer_atomic_min_i32 = 56/53, buffer_atomic_max_i32 = 58/55;
        (B128, B32, B32, B64) -> (B64) ATOMIC:
            buffer_atomic_swap_b64 = 65/80, buffer_atomic_add_u64 = 67/82, buffer_atomic_sub_u64 = 68/83,
            buffer_atomic_min_u64 = 70/86, buffer_atomic_max_u64 = 72/88, buffer_atomic_and_b64 = 73/89,
            buffer_atomic_or_b64 = 74/90, buffer_atomic_xor_b64 = 75/91, buffer_atomic_inc_u64 = 76/92,
            buffer_atomic_dec_u64 = 77/93;
        (B128, B32, B32, B128) -> (B64) ATOMIC: buffer_atomic_cmpswap_b64 = 66/81;
        (B128, B32, B32, I64) -> (I64) ATOMIC: buffer_atomic_min_i64 = 69/85, buffer_atomic_max_i64 = 71/87;
        (B128, B32, B32, B64) -> (F32) ATOMIC: buffer_atomic_cmpswap_f32 = 80/62;
        (B128, B32, B32, F32) -> (F32) ATOMIC:
            buffer_atomic_min_f32 = 81/63, buffer_atomic_max_f32 = 82/64, buffer_atomic_add_f32 = 86/_;
    }
    Mimg {
        (B256, B32) -> (B128) FORMATTED LOAD: image_load = 0/0, image_load_mip = 1/1;
        (B256, B32, None, B128) -> () FORMATTED STORE: image_store = 6/8, image_store_mip = 7/9;
        (B256, B32, None, B32) -> (B32) ATOMIC:
            image_atomic_swap = 10/15, image_atomic_add = 12/17, image_atomic_sub = 13/18, image_atomic_umin = 15/21,
            image_atomic_umax = 17/23, image_atomic_and = 18/24, image_atomic_or = 19/25, image_atomic_xor = 20/26,
            image_atomic_inc = 21/27, image_atomic_dec = 22/28;
        (B256, B32, None, B64) -> (B32) ATOMIC: image_atomic_cmpswap = 11/16;
        (B256, B32, None, I32) -> (I32) ATOMIC: image_atomic_smin = 14/20, image_atomic_smax = 16/22;
        (B256, B32) -> (B128) LOAD: image_get_resinfo = 23/14;
        (B256, B32, B128) -> (B128) FORMATTED LOAD:
            image_sample = 27/32, image_sample_d = 28/34, image_sample_l = 29/36, image_sample_b = 30/37,
            image_sample_lz = 31/39, image_sample_c = 32/40, image_sample_c_d = 33/42, image_sample_c_l = 34/44,
            image_sample_c_b = 35/45, image_sample_c_lz = 36/47, image_sample_o = 37/48, image_sample_d_o = 38/50,
            image_sample_l_o = 39/52, image_sample_b_o = 40/53, image_sample_lz_o = 41/55, image_sample_c_o = 42/56,
            image_sample_c_d_o = 43/58, image_sample_c_l_o = 44/60, image_sample_c_b_o = 45/61,
            image_sample_c_lz_o = 46/63, image_sample_d_g16 = 57/162, image_sample_c_d_g16 = 58/170,
            image_sample_d_o_g16 = 59/178, image_sample_c_d_o_g16 = 60/186, image_sample_cl = 64/33,
            image_sample_d_cl = 65/35, image_sample_b_cl = 66/38, image_sample_c_cl = 67/41,
            image_sample_c_d_cl = 68/43, image_sample_c_b_cl = 69/46, image_sample_cl_o = 70/49,
            image_sample_d_cl_o = 71/51, image_sample_b_cl_o = 72/54, image_sample_c_cl_o = 73/57,
            image_sample_c_d_cl_o = 74/59, image_sample_c_b_cl_o = 75/62, image_sample_c_d_cl_g16 = 84/171,
            image_sample_d_cl_o_g16 = 85/179, image_sample_c_d_cl_o_g16 = 86/187, image_sample_d_cl_g16 = 95/163;
        (B256, B32, B128) -> (B128) FORMATTED LOAD:
            image_gather4 = 47/64, image_gather4_l = 48/68, image_gather4_b = 49/69, image_gather4_lz = 50/71,
            image_gather4_c = 51/72, image_gather4_c_lz = 52/79, image_gather4_o = 53/80, image_gather4_lz_o = 54/87,
            image_gather4_c_lz_o = 55/95, image_gather4_cl = 96/65, image_gather4_b_cl = 97/70,
            image_gather4_c_cl = 98/73, image_gather4_c_l = 99/76, image_gather4_c_b = 100/77,
            image_gather4_c_b_cl = 101/78;
        (B256, B32, B128) -> (B128) LOAD: image_get_lod = 56/96;
    }
    Global {
        (B64, B32) -> (B8) LOAD: global_load_u8 = 16/8;
        (B64, B32) -> (I8) LOAD: global_load_i8 = 17/9;
        (B64, B32) -> (B16) LOAD: global_load_u16 = 18/10;
        (B64, B32) -> (I16) LOAD: global_load_i16 = 19/11;
        (B64, B32) -> (B32) LOAD: global_load_b32 = 20/12;
        (B64, B32) -> (B64) LOAD: global_load_b64 = 21/13;
        (B64, B32) -> (B96) LOAD: global_load_b96 = 22/15;
        (B64, B32) -> (B128) LOAD: global_load_b128 = 23/14;
        (B64, B32, None, B8) -> () STORE: global_store_b8 = 24/24;
        (B64, B32, None, B16) -> () STORE: global_store_b16 = 25/26;
        (B64, B32, None, B32) -> () STORE: global_store_b32 = 26/28;
        (B64, B32, None, B64) -> () STORE: global_store_b64 = 27/29;
        (B64, B32, None, B96) -> () STORE: global_store_b96 = 28/31;
        (B64, B32, None, B128) -> () STORE: global_store_b128 = 29/30;
        (B64, B32) -> (B8) LOAD D16_LOW: global_load_d16_u8 = 30/32;
        (B64, B32) -> (I8) LOAD D16_LOW: global_load_d16_i8 = 31/34;
        (B64, B32) -> (B16) LOAD D16_LOW: global_load_d16_b16 = 32/36;
        (B64, B32) -> (B8) LOAD D16_HIGH: global_load_d16_hi_u8 = 33/33;
        (B64, B32) -> (I8) LOAD D16_HIGH: global_load_d16_hi_i8 = 34/35;
        (B64, B32) -> (B16) LOAD D16_HIGH: global_load_d16_hi_b16 = 35/37;
        (B64, B32, None, B8) -> () STORE D16_HIGH: global_store_d16_hi_b8 = 36/25;
        (B64, B32, None, B16) -> () STORE D16_HIGH: global_store_d16_hi_b16 = 37/27;
        (B64, B32, None, B32) -> (B32) ATOMIC:
            global_atomic_swap_b32 = 51/48, global_atomic_add_u32 = 53/50, global_atomic_sub_u32 = 54/51,
            global_atomic_min_u32 = 57/54, global_atomic_max_u32 = 59/56, global_atomic_and_b32 = 60/57,
            global_atomic_or_b32 = 61/58, global_atomic_xor_b32 = 62/59, global_atomic_inc_u32 = 63/60,
            global_atomic_dec_u32 = 64/61;
        (B64, B32, None, B64) -> (B32) ATOMIC: global_atomic_cmpswap_b32 = 52/49;
        (B64, B32, None, I32) -> (I32) ATOMIC: global_atomic_min_i32 = 56/53, global_atomic_max_i32 = 58/55;
        (B64, B32, None, B64) -> (B64) ATOMIC:
            global_atomic_swap_b64 = 65/80, global_atomic_add_u64 = 67/82, global_atomic_sub_u64 = 68/83,
            global_atomic_min_u64 = 70/86, global_atomic_max_u64 = 72/88, global_atomic_and_b64 = 73/89,
            global_atomic_or_b64 = 74/90, global_atomic_xor_b64 = 75/91, global_atomic_inc_u64 = 76/92,
            global_atomic_dec_u64 = 77/93;
        (B64, B32, None, B128) -> (B64) ATOMIC: global_atomic_cmpswap_b64 = 66/81;
        (B64, B32, None, I64) -> (I64) ATOMIC: global_atomic_min_i64 = 69/85, global_atomic_max_i64 = 71/87;
        (B64, B32, None, B64) -> (F32) ATOMIC: global_atomic_cmpswap_f32 = 80/62;
        (B64, B32, None, F32) -> (F32) ATOMIC:
            global_atomic_min_f32 = 81/63, global_atomic_max_f32 = 82/64, global_atomic_add_f32 = 86/_;
    }
    Scratch {
        (B32, B32) -> (B8) LOAD: scratch_load_u8 = 16/8;
        (B32, B32) -> (I8) LOAD: scratch_load_i8 = 17/9;
        (B32, B32) -> (B16) LOAD: scratch_load_u16 = 18/10;
        (B32, B32) -> (I16) LOAD: scratch_load_i16 = 19/11;
        (B32, B32) -> (B32) LOAD: scratch_load_b32 = 20/12;
        (B32, B32) -> (B64) LOAD: scratch_load_b64 = 21/13;
        (B32, B32) -> (B96) LOAD: scratch_load_b96 = 22/15;
        (B32, B32) -> (B128) LOAD: scratch_load_b128 = 23/14;
        (B32, B32, None, B8) -> () STORE: scratch_store_b8 = 24/24;
        (B32, B32, None, B16) -> () STORE: scratch_store_b16 = 25/26;
        (B32, B32, None, B32) -> () STORE: scratch_store_b32 = 26/28;
        (B32, B32, None, B64) -> () STORE: scratch_store_b64 = 27/29;
        (B32, B32, None, B96) -> () STORE: scratch_store_b96 = 28/31;
        (B32, B32, None, B128) -> () STORE: scratch_store_b128 = 29/30;
        (B32, B32) -> (B8) LOAD D16_LOW: scratch_load_d16_u8 = 30/32;
        (B32, B32) -> (I8) LOAD D16_LOW: scratch_load_d16_i8 = 31/34;
        (B32, B32) -> (B16) LOAD D16_LOW: scratch_load_d16_b16 = 32/36;
        (B32, B32) -> (B8) LOAD D16_HIGH: scratch_load_d16_hi_u8 = 33/33;
        (B32, B32) -> (I8) LOAD D16_HIGH: scratch_load_d16_hi_i8 = 34/35;
        (B32, B32) -> (B16) LOAD D16_HIGH: scratch_load_d16_hi_b16 = 35/37;
        (B32, B32, None, B8) -> () STORE D16_HIGH: scratch_store_d16_hi_b8 = 36/25;
        (B32, B32, None, B16) -> () STORE D16_HIGH: scratch_store_d16_hi_b16 = 37/27;
    }
}
