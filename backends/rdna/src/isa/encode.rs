//! Instructions to words. Nothing is checked here: [`validate`](super::validate) does that.

use super::info::TYPED_BASE;
use super::layout::{self, ImageLayout, MemoryLayout};
use super::{Chip, Dpp, ExportFields, Flags, Form, Format, ImageFields, Info, Inst, Opcode, Reg, Wait};

/// `s_code_end`, with which code is padded.
pub const CODE_END: u32 = 0xbf9f_0000;

/// Values of the first source field that announce a DPP word.
pub(super) const DPP16: u32 = 250;
pub(super) const DPP8: u32 = 233;
pub(super) const DPP8_FETCH_INACTIVE: u32 = 234;
pub(super) const SDWA: u32 = 249;

/// Appends an instruction's words.
#[inline]
pub fn encode(inst: &Inst, chip: Chip, out: &mut Vec<u32>) {
    let respelt;
    let inst = if chip == Chip::Gfx1030 {
        respelt = layout::respell_for_gfx1030(*inst);
        &respelt
    } else {
        inst
    };
    let info = inst.op.info();
    let code = u32::from(info.code(chip));
    let [src0, src1, ..] = inst.src;
    let simm16 = inst.imm as u32 & 0xffff;
    let start = out.len();
    match inst.format() {
        Format::Sop1 => out.push(0xbe80_0000 | byte(inst.dst[0]) << 16 | code << 8 | byte(src0)),
        Format::Sop2 => out.push(0x8000_0000 | code << 23 | byte(inst.dst[0]) << 16 | byte(src1) << 8 | byte(src0)),
        Format::Sopc => out.push(0xbf00_0000 | code << 16 | byte(src1) << 8 | byte(src0)),
        Format::Sopk => {
            let register = if info.dst[0].is_none() { src0 } else { inst.dst[0] };
            out.push(0xb000_0000 | code << 23 | byte(register) << 16 | simm16);
        }
        Format::Sopp if chip == Chip::Gfx1030 && inst.op == Opcode::s_waitcnt => {
            out.push(0xbf80_0000 | code << 16 | Wait::unpack(inst.imm).pack_for_gfx1030());
        }
        Format::Sopp => out.push(0xbf80_0000 | code << 16 | simm16),
        Format::Vop1 => out.push(0x7e00_0000 | short_dst(inst) << 17 | code << 9 | short_src0(inst)),
        Format::Vop2 => out.push(code << 25 | short_dst(inst) << 17 | short_src1(inst) << 9 | short_src0(inst)),
        Format::Vopc => out.push(0x7c00_0000 | code << 17 | short_src1(inst) << 9 | short_src0(inst)),
        Format::Vop3 => out.extend_from_slice(&vop3(inst, info, code)),
        Format::Vop3p => out.extend_from_slice(&vop3p(inst, info, code)),
        Format::Vinterp => out.extend_from_slice(&[
            0xcd00_0000 | code << 16 | u32::from(inst.modifiers.clamp) << 15 | simm16 << 8 | byte(inst.dst[0]),
            long_sources(inst, info),
        ]),
        Format::Vintrp => out.push(0xc800_0000 | byte(inst.dst[0]) << 18 | code << 16 | simm16 | byte(src1)),
        Format::Ldsdir => out.push(0xce00_0000 | code << 20 | inst.imm as u32 | byte(inst.dst[0])),
        Format::Exp => out.extend_from_slice(&export(inst)),
        Format::Smem => out.extend_from_slice(&smem(inst, info, chip)),
        Format::Ds => out.extend_from_slice(&[
            0xd800_0000 | code << 18 | simm16,
            byte(inst.dst[0]) << 24 | byte(inst.src[3]) << 16 | byte(inst.src[2]) << 8 | byte(src1),
        ]),
        Format::Mubuf => out.extend_from_slice(&mubuf(inst, info, chip)),
        Format::Mimg => out.extend_from_slice(&mimg(inst, info, chip)),
        Format::Global | Format::Scratch => out.extend_from_slice(&flat(inst, info, chip)),
    }
    if let Some(dpp) = inst.dpp {
        out.push(dpp_word(inst, dpp));
    } else if inst.form == Form::Sdwa {
        out.push(sdwa_word(inst, info));
    } else if inst.has_literal() || inst.is_scattered() {
        out.push(inst.literal);
        if inst.form == Form::LongAddress {
            let far = inst.far_addresses.as_chunks().0.iter().take(inst.words() as usize - 3);
            out.extend(far.map(|&bytes| u32::from_le_bytes(bytes)));
        }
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
    if inst.form == Form::Sdwa {
        return SDWA;
    }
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
    let is_short = inst.format().is_short_valu();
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

fn sdwa_word(inst: &Inst, info: &Info) -> u32 {
    let modifiers = inst.modifiers;
    let source = |index: usize| {
        let is_scalar = inst.src[index] != Reg::NONE && !inst.src[index].is_vgpr();
        u32::from(modifiers.neg >> index & 1 | (modifiers.abs >> index & 1) << 1) | u32::from(is_scalar) << 3
    };
    let result = match inst.dst[0] {
        _ if info.format != Format::Vopc => u32::from(modifiers.omod) << 6 | u32::from(modifiers.clamp) << 5,
        Reg::VCC | Reg::NONE => 0,
        mask => 128 | byte(mask),
    };
    inst.imm as u32 | source(1) << 28 | source(0) << 20 | result << 8 | byte(inst.src[0])
}

/// The second word of VOP3 and VOP3P, without bits 28:27.
#[inline]
fn long_sources(inst: &Inst, info: &Info) -> u32 {
    let src0 = inst.dpp.map_or(field(inst.src[0]), dpp_marker);
    let src2 = if info.has(Flags::ACCUMULATES) { 0 } else { field(inst.src[2]) };
    u32::from(inst.modifiers.neg) << 29 | src2 << 18 | field(inst.src[1]) << 9 | src0
}

#[inline]
fn vop3(inst: &Inst, info: &Info, code: u32) -> [u32; 2] {
    debug_assert!(!info.has(Flags::NO_VOP3) && info.format.is_valu(), "{} has no VOP3 form", info.name);
    let modifiers = inst.modifiers;
    let code = code + u32::from(info.format.vop3_base());
    let dst = if info.has(Flags::WRITES_EXEC) { Reg::EXEC } else { inst.dst[0] };
    let middle = if info.has_carry_out() {
        byte(inst.dst[1])
    } else {
        u32::from(modifiers.op_sel) << 3 | u32::from(modifiers.abs)
    };
    [
        0xd400_0000 | code << 16 | u32::from(modifiers.clamp) << 15 | middle << 8 | byte(dst),
        long_sources(inst, info) | u32::from(modifiers.omod) << 27,
    ]
}

#[inline]
fn vop3p(inst: &Inst, info: &Info, code: u32) -> [u32; 2] {
    let modifiers = inst.modifiers;
    // The bits without a meaning are ones, as assemblers write them.
    let op_sel_hi = u32::from(modifiers.op_sel_hi | !info.op_sel_hi) & 7;
    [
        0xcc00_0000
            | code << 16
            | u32::from(modifiers.clamp) << 15
            | (op_sel_hi >> 2) << 14
            | u32::from(modifiers.op_sel & 7) << 11
            | u32::from(modifiers.abs) << 8
            | byte(inst.dst[0]),
        long_sources(inst, info) | (op_sel_hi & 3) << 27,
    ]
}

fn export(inst: &Inst) -> [u32; 2] {
    let width = if ExportFields::unpack(inst.imm).compressed { 2 } else { 1 };
    let present = (0..4).filter(|&index| inst.src[index] != Reg::NONE);
    let channels: u32 = present.map(|index| ((1 << width) - 1) << (width * index)).sum();
    [0xf800_0000 | inst.imm as u32 | channels, u32::from_le_bytes(inst.src.map(|reg| byte(reg) as u8))]
}

/// Adds the memory flags, which lie in both words.
#[inline]
fn with_flags(inst: &Inst, layout: &MemoryLayout, [first, second]: [u32; 2]) -> [u32; 2] {
    let flags = layout.pack(inst.memory);
    [first | flags as u32, second | (flags >> 32) as u32]
}

#[inline]
fn smem(inst: &Inst, info: &Info, chip: Chip) -> [u32; 2] {
    let first = 0xf400_0000 | u32::from(info.code(chip)) << 18 | byte(inst.dst[0]) << 6 | byte(inst.src[0]) >> 1;
    with_flags(inst, &layout::SMEM[chip as usize], [first, byte(inst.src[1]) << 25 | inst.imm as u32 & 0x1f_ffff])
}

/// The descriptor, the data and the address of a buffer or image access.
#[inline]
fn resource_operands(inst: &Inst, info: &Info) -> u32 {
    let data = if info.has(Flags::LOAD) { inst.dst[0] } else { inst.src[3] };
    (byte(inst.src[0]) >> 2) << 16 | byte(data) << 8 | byte(inst.src[1])
}

#[inline]
fn mubuf(inst: &Inst, info: &Info, chip: Chip) -> [u32; 2] {
    debug_assert!((0..4096).contains(&inst.imm), "buffer offset {} does not fit", inst.imm);
    let code = u32::from(info.code(chip));
    let operation = if info.has(Flags::TYPED) {
        0xe800_0000 | inst.literal << 19 | (code - TYPED_BASE) << layout::TYPED_OPCODE[chip as usize]
    } else {
        0xe000_0000 | code << 18
    };
    let words = [operation | inst.imm as u32 & 0xfff, byte(inst.src[2]) << 24 | resource_operands(inst, info)];
    with_flags(inst, &layout::MUBUF[chip as usize], words)
}

fn mimg(inst: &Inst, info: &Info, chip: Chip) -> [u32; 2] {
    let (code, fields) = (u32::from(info.code(chip)), ImageFields::unpack(inst.imm));
    let ImageLayout { address_words, dim, unorm, sampler, flags } = &layout::MIMG[chip as usize];
    let first = 0xf000_0000
        | (code & 127) << 18
        | code >> 7
        | u32::from(fields.dmask) << 8
        | u32::from(fields.unorm) << unorm
        | (fields.dim as u32) << dim
        | (inst.words() - 2) << address_words;
    with_flags(inst, flags, [first, (byte(inst.src[2]) >> 2) << sampler | resource_operands(inst, info)])
}

#[inline]
fn flat(inst: &Inst, info: &Info, chip: Chip) -> [u32; 2] {
    let offsets = chip.flat_offsets();
    debug_assert!(offsets.contains(&inst.imm), "offset {} does not fit", inst.imm);
    let (is_scratch, has_address) = (info.format == Format::Scratch, inst.src[1] != Reg::NONE);
    let base = match chip {
        Chip::Gfx1100 => u32::from(is_scratch && has_address) << 7 | byte(inst.src[0]),
        Chip::Gfx1030 if has_address || inst.src[0] != layout::GFX1030_NULL => byte(inst.src[0]),
        Chip::Gfx1030 => byte(layout::GFX1030_NO_ADDRESS),
    };
    let first = 0xdc00_0000
        | u32::from(info.code(chip)) << 18
        | (2 - u32::from(is_scratch)) << layout::SEGMENT[chip as usize]
        | inst.imm as u32 & (offsets.len() as u32 - 1);
    let second = byte(inst.dst[0]) << 24 | base << 16 | byte(inst.src[3]) << 8 | byte(inst.src[1]);
    with_flags(inst, &layout::FLAT[chip as usize], [first, second])
}
