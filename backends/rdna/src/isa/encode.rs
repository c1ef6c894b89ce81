//! Instructions to words. Nothing is checked here: [`validate`](super::validate) does that.

use super::{Dpp, Flags, Format, Info, Inst, MemoryFlags, Opcode, Reg};

/// `s_code_end`, with which code is padded.
pub const CODE_END: u32 = 0xbf9f_0000;

/// Values of the first source field that announce a DPP word.
pub(super) const DPP16: u32 = 250;
pub(super) const DPP8: u32 = 233;
pub(super) const DPP8_FETCH_INACTIVE: u32 = 234;

/// Appends an instruction's words.
#[inline]
pub fn encode(inst: &Inst, out: &mut Vec<u32>) {
    let info = inst.op.info();
    let code = u32::from(info.code());
    let [src0, src1, ..] = inst.src;
    let simm16 = inst.imm as u32 & 0xffff;
    let start = out.len();
    match inst.format() {
        Format::Sop1 => out.push(0xbe80_0000 | byte(inst.dst[0]) << 16 | code << 8 | byte(src0)),
        Format::Sop2 => out.push(0x8000_0000 | code << 23 | byte(inst.dst[0]) << 16 | byte(src1) << 8 | byte(src0)),
        Format::Sopc => out.push(0xbf00_0000 | code << 16 | byte(src1) << 8 | byte(src0)),
        Format::Sopk => {
            let register = if info.dst[0].is_none() { src0 } else { inst.dst[0] };
            out.push(0xb000_0000 | code << 23 | or_null(register) << 16 | simm16);
        }
        Format::Sopp => out.push(0xbf80_0000 | code << 16 | simm16),
        Format::Vop1 => out.push(0x7e00_0000 | short_dst(inst) << 17 | code << 9 | short_src0(inst)),
        Format::Vop2 => out.push(code << 25 | short_dst(inst) << 17 | short_src1(inst) << 9 | short_src0(inst)),
        Format::Vopc => out.push(0x7c00_0000 | code << 17 | short_src1(inst) << 9 | short_src0(inst)),
        Format::Vop3 => out.extend_from_slice(&vop3(inst, info)),
        Format::Vop3p => out.extend_from_slice(&vop3p(inst, info)),
        Format::Smem => out.extend_from_slice(&smem(inst, info)),
        Format::Ds => out.extend_from_slice(&[
            0xd800_0000 | code << 18 | simm16,
            byte(inst.dst[0]) << 24 | byte(inst.src[3]) << 16 | byte(inst.src[2]) << 8 | byte(src1),
        ]),
        Format::Mubuf => out.extend_from_slice(&mubuf(inst, info)),
        Format::Mimg => out.extend_from_slice(&mimg(inst, info)),
        Format::Global | Format::Scratch => out.extend_from_slice(&flat(inst, info)),
    }
    if let Some(dpp) = inst.dpp {
        out.push(dpp_word(inst, dpp));
    } else if inst.has_literal() || inst.is_scattered() {
        out.push(inst.literal);
    }
    debug_assert_eq!(out.len() - start, inst.words() as usize);
}

/// Appends a dual-issue pair that [`validate_dual`](super::validate_dual) accepts.
pub fn encode_dual(x: &Inst, y: &Inst, out: &mut Vec<u32>) {
    debug_assert!(x.op.dual_code().is_some_and(|code| code < 16) && y.op.dual_code().is_some());
    let [x_code, y_code] = [x, y].map(|inst| inst.op.dual_code().unwrap_or(0));
    out.extend_from_slice(&[
        0xc800_0000 | x_code << 22 | y_code << 17 | short_src1(x) << 9 | short_src0(x),
        byte(x.dst[0]) << 24 | (byte(y.dst[0]) >> 1) << 17 | short_src1(y) << 9 | short_src0(y),
    ]);
    out.extend([x, y].into_iter().find(|inst| inst.has_literal()).map(|inst| inst.literal));
}

/// A nine-bit source field; 0 for an absent operand.
#[inline]
fn field(reg: Reg) -> u32 {
    if reg == Reg::NONE { 0 } else { u32::from(reg.0) }
}

/// A field that holds only VGPRs or only scalars.
#[inline]
fn byte(reg: Reg) -> u32 {
    field(reg) & 0xff
}

#[inline]
fn or_null(reg: Reg) -> u32 {
    u32::from(if reg == Reg::NONE { Reg::NULL.0 } else { reg.0 })
}

/// In the 32-bit encodings, the top bit of a VGPR's number selects its high half.
#[inline]
fn half_bit(inst: &Inst, operand: u32) -> u32 {
    (u32::from(inst.modifiers.op_sel) >> operand & 1) << 7
}

#[inline]
fn short_dst(inst: &Inst) -> u32 {
    byte(inst.dst[0]) | half_bit(inst, 3)
}

#[inline]
fn short_src0(inst: &Inst) -> u32 {
    inst.dpp.map_or_else(|| field(inst.src[0]) | half_bit(inst, 0), dpp_marker)
}

#[inline]
fn short_src1(inst: &Inst) -> u32 {
    if matches!(inst.op, Opcode::v_fmamk_f32 | Opcode::v_fmamk_f16) {
        byte(inst.src[2]) | half_bit(inst, 2)
    } else {
        byte(inst.src[1]) | half_bit(inst, 1)
    }
}

fn dpp_marker(dpp: Dpp) -> u32 {
    match (dpp.control, dpp.fetch_inactive) {
        (Dpp::EIGHT_LANES, false) => DPP8,
        (Dpp::EIGHT_LANES, true) => DPP8_FETCH_INACTIVE,
        _ => DPP16,
    }
}

fn dpp_word(inst: &Inst, dpp: Dpp) -> u32 {
    let is_short = !matches!(inst.format(), Format::Vop3 | Format::Vop3p);
    let source = byte(inst.src[0]) | if is_short { half_bit(inst, 0) } else { 0 };
    if dpp.control == Dpp::EIGHT_LANES {
        return inst.literal << 8 | source;
    }
    let (neg, abs) = (u32::from(inst.modifiers.neg), u32::from(inst.modifiers.abs));
    let modifiers = if is_short { (neg & 1) | (abs & 1) << 1 | (neg & 2) << 1 | (abs & 2) << 2 } else { 0 };
    u32::from(dpp.row_mask) << 28
        | u32::from(dpp.bank_mask) << 24
        | modifiers << 20
        | u32::from(dpp.bound_control) << 19
        | u32::from(dpp.fetch_inactive) << 18
        | u32::from(dpp.control) << 8
        | source
}

/// The second word of VOP3 and VOP3P, without bits 28:27.
#[inline]
fn long_sources(inst: &Inst, info: &Info) -> u32 {
    let src0 = inst.dpp.map_or(field(inst.src[0]), dpp_marker);
    let src2 = if info.has(Flags::ACCUMULATES) { 0 } else { field(inst.src[2]) };
    u32::from(inst.modifiers.neg) << 29 | src2 << 18 | field(inst.src[1]) << 9 | src0
}

#[inline]
fn vop3(inst: &Inst, info: &Info) -> [u32; 2] {
    debug_assert!(!info.has(Flags::NO_VOP3) && info.format.is_valu(), "{} has no VOP3 form", info.name);
    let modifiers = inst.modifiers;
    let code = u32::from(info.code() + info.format.vop3_base());
    let dst = if info.has(Flags::WRITES_EXEC) { Reg::EXEC } else { inst.dst[0] };
    let middle = if info.has_carry_out() {
        or_null(inst.dst[1])
    } else {
        u32::from(modifiers.op_sel) << 3 | u32::from(modifiers.abs)
    };
    [
        0xd400_0000 | code << 16 | u32::from(modifiers.clamp) << 15 | middle << 8 | byte(dst),
        long_sources(inst, info) | u32::from(modifiers.omod) << 27,
    ]
}

#[inline]
fn vop3p(inst: &Inst, info: &Info) -> [u32; 2] {
    let modifiers = inst.modifiers;
    // The bits without a meaning are ones, as assemblers write them.
    let op_sel_hi = u32::from(modifiers.op_sel_hi | !info.op_sel_hi) & 7;
    [
        0xcc00_0000
            | u32::from(info.code()) << 16
            | u32::from(modifiers.clamp) << 15
            | (op_sel_hi >> 2) << 14
            | u32::from(modifiers.op_sel & 7) << 11
            | u32::from(modifiers.abs) << 8
            | byte(inst.dst[0]),
        long_sources(inst, info) | (op_sel_hi & 3) << 27,
    ]
}

#[inline]
fn flag(inst: &Inst, flag: MemoryFlags, position: u32) -> u32 {
    u32::from(inst.memory.contains(flag)) << position
}

#[inline]
fn glc_and_dlc(inst: &Inst) -> u32 {
    flag(inst, MemoryFlags::GLC, 14) | flag(inst, MemoryFlags::DLC, 13)
}

#[inline]
fn smem(inst: &Inst, info: &Info) -> [u32; 2] {
    let first = 0xf400_0000 | u32::from(info.code()) << 18;
    if info.sources == 0 {
        return [first, 0];
    }
    [
        first | glc_and_dlc(inst) | byte(inst.dst[0]) << 6 | byte(inst.src[0]) >> 1,
        or_null(inst.src[1]) << 25 | inst.imm as u32 & 0x1f_ffff,
    ]
}

#[inline]
fn mubuf(inst: &Inst, info: &Info) -> [u32; 2] {
    let first = 0xe000_0000 | u32::from(info.code()) << 18;
    if info.sources == 0 {
        return [first, 0];
    }
    debug_assert!((0..4096).contains(&inst.imm), "buffer offset {} does not fit", inst.imm);
    let data = if info.has(Flags::LOAD) { inst.dst[0] } else { inst.src[3] };
    [
        first | glc_and_dlc(inst) | flag(inst, MemoryFlags::SLC, 12) | inst.imm as u32 & 0xfff,
        or_null(inst.src[2]) << 24
            | flag(inst, MemoryFlags::IDXEN, 23)
            | flag(inst, MemoryFlags::OFFEN, 22)
            | (byte(inst.src[0]) >> 2) << 16
            | byte(data) << 8
            | byte(inst.src[1]),
    ]
}

fn mimg(inst: &Inst, info: &Info) -> [u32; 2] {
    let data = if info.has(Flags::LOAD) { inst.dst[0] } else { inst.src[3] };
    let fields = glc_and_dlc(inst) | flag(inst, MemoryFlags::SLC, 12) | inst.imm as u32 & 0xfff;
    [
        0xf000_0000 | u32::from(info.code()) << 18 | fields,
        (byte(inst.src[0]) >> 2) << 16 | byte(data) << 8 | byte(inst.src[1]),
    ]
}

#[inline]
fn flat(inst: &Inst, info: &Info) -> [u32; 2] {
    debug_assert!((-4096..4096).contains(&inst.imm), "offset {} does not fit", inst.imm);
    let is_scratch = info.format == Format::Scratch;
    [
        0xdc00_0000
            | u32::from(info.code()) << 18
            | if is_scratch { 1 << 16 } else { 2 << 16 }
            | flag(inst, MemoryFlags::SLC, 15)
            | glc_and_dlc(inst)
            | inst.imm as u32 & 0x1fff,
        byte(inst.dst[0]) << 24
            | u32::from(is_scratch && inst.src[1] != Reg::NONE) << 23
            | or_null(inst.src[0]) << 16
            | byte(inst.src[3]) << 8
            | byte(inst.src[1]),
    ]
}
