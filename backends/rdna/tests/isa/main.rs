//! The opcode table, encoder, decoder and printer.

mod llvm;
mod random;

use tepui_rdna::isa::{
    Chip, DecodeError, Form, ImageOperands, Inst, Opcode, OperandType, Reg, Wait, decode, listing, validate,
};
use tepui_rdna::kernel::{Kernel, Launch};

#[test]
fn decoding_undoes_encoding() {
    for (chip, wave_size) in random::MODES {
        for decoded in random::instructions(chip, wave_size, 8) {
            let mut words = Vec::new();
            decoded.encode(chip, &mut words);
            assert_eq!(words.len(), decoded.words as usize);
            assert_eq!(decode(&words, chip), Ok(decoded), "{}", decoded.display(chip, wave_size));
            assert_eq!(decode(&words[..words.len() - 1], chip), Err(DecodeError::Truncated));
        }
    }
}

#[test]
fn any_words_can_be_listed() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: Vec<u32> = (0..100_000).map(|_| rng.u32(..)).collect();
    for chip in Chip::ALL {
        let (words, launch) = (words.clone(), Launch { chip, ..Launch::default() });
        let text = listing(&Kernel { words, code_words: u32::MAX, data_start: u32::MAX, instructions: 0, launch });
        assert!(text.lines().count() > 33_000);
    }
}

#[test]
fn sampling_opcodes_are_found_by_their_operands() {
    for &op in Opcode::ALL.iter().filter(|op| op.has_sampler() && **op != Opcode::image_get_lod) {
        assert_eq!(op.info().image.opcode(), Some(op));
    }
    assert_eq!((ImageOperands::GATHER | ImageOperands::GRADIENTS).opcode(), None);
}

#[test]
fn inline_constants_depend_on_the_type() {
    use OperandType::*;
    let one = Some(Reg(242));
    assert_eq!(Reg::inline(0x3c00, F16), one);
    assert_eq!(Reg::inline(0x3c00, B16), Option::None);
    assert_eq!(Reg::inline(0x3f80_0000, B32), one);
    assert_eq!(Reg::inline(0x3f80_0000, F64), Option::None);
    assert_eq!(Reg::inline(1f64.to_bits(), F64), one);
    assert_eq!(Reg::inline(0x3c00_3c00, PackedF16), Option::None);
    assert_eq!(Reg::inline(0xffff, B16), Some(Reg(193)));
    assert_eq!(Reg::inline(0xffff_ffff, B64), Option::None);
    assert_eq!(Reg::inline(65, B32), Option::None);
    for ty in [F16, B32, F32, B64, F64, PackedB16, PackedF16] {
        for reg in (0..512).map(Reg).filter(|reg| reg.is_inline()) {
            assert_eq!(Reg::inline(reg.inline_value(ty).unwrap(), ty), Some(reg));
        }
    }
}

#[test]
fn relatives_are_mutual() {
    use Opcode::*;
    assert_eq!(v_cmp_nge_f32.swapped(), Some(v_cmp_nle_f32));
    assert_eq!(v_cmpx_lt_u16.swapped(), Some(v_cmpx_gt_u16));
    assert_eq!(v_cmp_ne_i64.swapped(), Some(v_cmp_ne_i64));
    assert_eq!(v_sub_f32.swapped(), Some(v_subrev_f32));
    assert_eq!(v_cmp_lt_f16.negated(), Some(v_cmp_nlt_f16));
    assert_eq!(v_cmp_lt_u32.negated(), Some(v_cmp_ge_u32));
    assert_eq!(v_cmp_class_f32.writing_exec(), Some(v_cmpx_class_f32));
    for op in [v_cmp_class_f32, v_lshlrev_b32, v_cndmask_b32, v_fmamk_f32, s_sub_u32, v_lshl_add_u32] {
        assert_eq!(op.swapped(), None);
    }
    for &op in Opcode::ALL {
        assert!(op.swapped().is_none_or(|other| other.swapped() == Some(op) && op.info().src[0] == op.info().src[1]));
        assert!(op.negated().is_none_or(|other| other != op && other.negated() == Some(op)));
    }
}

#[test]
fn waits_pack_as_on_gfx11() {
    assert_eq!(Wait { lgkm: 0, ..Wait::NONE }.pack(), 0xfc07);
    assert_eq!(Wait { vm: 200, ..Wait::NONE }.pack(), 0xfff7);
    assert_eq!(Wait::unpack(0x07f7), Wait { vm: 1, ..Wait::NONE });
}

#[test]
fn illegal_operands_are_refused() {
    use Opcode::*;
    let (s, v) = (Reg::sgpr, Reg::vgpr);
    let long = |inst| Inst { form: Form::Vop3, ..inst };
    for (inst, reason) in [
        (Inst::with(v_fma_f32, &[v(0)], &[s(0), s(1), Reg::LITERAL]), "constant bus"),
        (long(Inst::with(v_cndmask_b32, &[v(0)], &[s(0), s(1), Reg::VCC])), "constant bus"),
        (Inst::with(v_lshlrev_b64, &[v(0)], &[s(0), s(2)]), "constant bus"),
        (Inst::with(v_add_f32, &[v(0)], &[v(1), s(0)]), "kind"),
        (Inst::with(v_add_f16, &[v(128)], &[v(1), v(2)]), "past v127"),
        (Inst::with(v_cmp_eq_u32, &[s(0)], &[v(1), v(2)]), "vcc"),
        (Inst::with(v_fmac_f32, &[v(0)], &[v(1), v(2), v(3)]), "accumulator"),
        (Inst::with(s_mov_b64, &[s(1)], &[s(2)]), "misaligned"),
        (Inst::with(s_load_b128, &[s(2)], &[s(0), Reg::NULL]), "misaligned"),
        (Inst::with(v_mad_u64_u32, &[v(0), Reg::NULL], &[v(1), v(2), Reg::ZERO]), "overlap"),
        (Inst { imm: 4096, ..Inst::with(buffer_load_b32, &[v(0)], &[s(0), Reg::NONE, Reg::ZERO]) }, "range"),
    ] {
        let error = validate(&inst, Chip::Gfx1100, 64).expect_err(reason).to_string();
        assert!(error.contains(reason), "{}: {error}", inst.display(Chip::Gfx1100, 64));
    }
}
