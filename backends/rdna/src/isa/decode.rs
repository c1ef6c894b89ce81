//! Words to instructions. Fields that an opcode does not use are ignored, as the hardware ignores them.

use super::encode::{DPP8, DPP8_FETCH_INACTIVE, DPP16, SDWA};
use super::info::TYPED_BASE;
use super::{
    Chip, Dim, Dpp, ExportFields, Flags, Form, Format, ImageFields, Inst, Opcode, OperandError, OperandType,
    ParameterFields, Reg, SdwaFields, Wait, layout,
};

/// One instruction, or a dual-issue pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub inst: Inst,
    /// The second half of a pair.
    pub dual: Option<Inst>,
    pub words: u32,
}

impl Decoded {
    /// The instruction, or both halves of the pair.
    pub fn halves(&self) -> impl Iterator<Item = &Inst> {
        std::iter::once(&self.inst).chain(&self.dual)
    }

    /// The word that a branch at word `position` goes to.
    pub fn branch_target(&self, position: u32) -> Option<i64> {
        self.inst.op.info().has(Flags::BRANCH).then(|| i64::from(position) + 1 + i64::from(self.inst.imm))
    }

    pub fn encode(&self, chip: Chip, out: &mut Vec<u32>) {
        match &self.dual {
            Some(dual) => super::encode_dual(&self.inst, dual, out),
            None => super::encode(&self.inst, chip, out),
        }
    }

    pub fn validate(&self, chip: Chip, wave_size: u32) -> Result<(), OperandError> {
        match &self.dual {
            Some(dual) => super::validate_dual(&self.inst, dual, chip, wave_size),
            None => super::validate(&self.inst, chip, wave_size),
        }
    }
}

impl From<Inst> for Decoded {
    fn from(inst: Inst) -> Decoded {
        Decoded { inst, dual: None, words: inst.words() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{0:#010x} starts no known instruction")]
    UnknownEncoding(u32),
    #[error("{0:?} opcode {1} is unknown")]
    UnknownOpcode(Format, u32),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}

type Result<T, E = DecodeError> = std::result::Result<T, E>;

/// Decodes the instruction at the start of `words`.
pub fn decode(words: &[u32], chip: Chip) -> Result<Decoded> {
    let word = |index: usize| words.get(index).copied().ok_or(DecodeError::Truncated);
    let first = word(0)?;
    let mut inst = match first >> 26 {
        0b00_0000..=0b01_1111 => short_vector(chip, first)?,
        0b10_0000..=0b10_1111 => scalar(chip, first)?,
        0b11_0010 if chip == Chip::Gfx1030 => vintrp(first)?,
        0b11_0010 => return dual(first, word(1)?, word(2)),
        0b11_0011 if first >> 24 == 0xcc => vop3p(chip, first, word(1)?)?,
        0b11_0011 if first >> 24 == 0xcd => vinterp(chip, first, word(1)?)?,
        0b11_0011 if first >> 24 == 0xce => ldsdir(chip, first)?,
        0b11_0101 => vop3(chip, first, word(1)?)?,
        0b11_0110 => ds(chip, first, word(1)?)?,
        0b11_0111 => flat(chip, first, word(1)?)?,
        0b11_1000 | 0b11_1010 => mubuf(chip, first, word(1)?)?,
        0b11_1100 => mimg(chip, first, word(1)?, &words[2..])?,
        0b11_1101 => smem(chip, first, word(1)?)?,
        0b11_1110 => export(chip, first, word(1)?),
        _ => return Err(DecodeError::UnknownEncoding(first)),
    };
    let format = inst.op.info().format;
    if chip == Chip::Gfx1030 && inst.format().is_short_valu() && u32::from(inst.src[0].0) == SDWA {
        add_sdwa(&mut inst, word(1)?);
    } else if format.is_valu() && matches!(u32::from(inst.src[0].0), DPP16 | DPP8 | DPP8_FETCH_INACTIVE) {
        inst.dpp = Some(Dpp::new(Dpp::EIGHT_LANES));
        let extra = word(inst.words() as usize - 1)?;
        add_dpp(&mut inst, extra);
    } else if inst.has_literal() {
        inst.literal = word(inst.words() as usize - 1)?;
    }
    if chip == Chip::Gfx1030 {
        inst = layout::respell_for_gfx1030(inst);
    } else if inst.format().is_short_valu() {
        split_halves(&mut inst);
    }
    add_implied_operands(&mut inst);
    Ok(inst.into())
}

/// Decodes a run of instructions, each with its position in words. An error comes with its position too.
pub fn decode_all(words: &[u32], chip: Chip) -> Result<Vec<(u32, Decoded)>, (u32, DecodeError)> {
    let mut all = Vec::new();
    let mut position = 0;
    while (position as usize) < words.len() {
        let decoded = decode(&words[position as usize..], chip).map_err(|error| (position, error))?;
        all.push((position, decoded));
        position += decoded.words;
    }
    Ok(all)
}

fn bits(word: u32, low: u32, count: u32) -> u32 {
    word >> low & ((1 << count) - 1)
}

fn signed_bits(word: u32, count: u32) -> i32 {
    ((word << (32 - count)) as i32) >> (32 - count)
}

fn operand(word: u32, low: u32, count: u32) -> Reg {
    Reg(bits(word, low, count) as u16)
}

fn vgpr(word: u32, low: u32) -> Reg {
    Reg::vgpr(bits(word, low, 8) as u16)
}

fn opcode(chip: Chip, format: Format, code: u32) -> Result<Opcode> {
    Opcode::from_code(chip, format, code as u16).ok_or(DecodeError::UnknownOpcode(format, code))
}

/// An instruction with those of the fields that its opcode uses.
fn from_fields(op: Opcode, dst: &[Reg], src: &[Reg]) -> Inst {
    let info = op.info();
    let mut inst = Inst::with(op, dst, src);
    let operands = inst.dst.iter_mut().zip(info.dst).chain(inst.src.iter_mut().zip(info.src));
    operands.filter(|(_, ty)| ty.is_none()).for_each(|(reg, _)| *reg = Reg::NONE);
    if let Some(index) = info.accumulator() {
        inst.src[index] = Reg::NONE;
    }
    inst
}

fn add_implied_operands(inst: &mut Inst) {
    let info = inst.op.info();
    let operands = inst.dst.iter_mut().zip(info.dst).chain(inst.src.iter_mut().zip(info.src));
    operands.filter(|(reg, ty)| *ty == OperandType::Mask && **reg == Reg::NONE).for_each(|(reg, _)| *reg = Reg::VCC);
    if let Some(index) = info.accumulator() {
        inst.src[index] = inst.dst[0];
    }
    if matches!(info.format, Format::Vintrp | Format::Ldsdir) {
        inst.src[0] = Reg::M0;
    }
    if inst.op.is_swap() {
        (inst.dst[1], inst.src[1]) = (inst.src[0], inst.dst[0]);
    }
}

fn scalar(chip: Chip, word: u32) -> Result<Inst> {
    let (dst, src0, src1) = (operand(word, 16, 7), operand(word, 0, 8), operand(word, 8, 8));
    let mut inst = match word >> 23 {
        0x17d => from_fields(opcode(chip, Format::Sop1, bits(word, 8, 8))?, &[dst], &[src0]),
        0x17e => from_fields(opcode(chip, Format::Sopc, bits(word, 16, 7))?, &[], &[src0, src1]),
        0x17f => Inst::new(opcode(chip, Format::Sopp, bits(word, 16, 7))?),
        0x160.. => from_fields(opcode(chip, Format::Sopk, bits(word, 23, 5))?, &[dst], &[dst]),
        _ => from_fields(opcode(chip, Format::Sop2, bits(word, 23, 7))?, &[dst], &[src0, src1]),
    };
    if chip == Chip::Gfx1030 && inst.op == Opcode::s_waitcnt {
        inst.imm = Wait::unpack_from_gfx1030(word).pack();
    } else if inst.op.info().has(Flags::SIGNED_IMMEDIATE) {
        inst.imm = signed_bits(word, 16);
    } else if inst.op.info().has(Flags::IMMEDIATE) {
        inst.imm = bits(word, 0, 16) as i32;
    }
    Ok(inst)
}

fn short_vector(chip: Chip, word: u32) -> Result<Inst> {
    let op = match word >> 25 {
        0x3f => opcode(chip, Format::Vop1, bits(word, 9, 8))?,
        0x3e => opcode(chip, Format::Vopc, bits(word, 17, 8))?,
        code => opcode(chip, Format::Vop2, code)?,
    };
    let dst = if op.info().format == Format::Vopc { Reg::NONE } else { vector_result(op, word, 17) };
    Ok(with_short_sources(op, dst, word))
}

fn with_short_sources(op: Opcode, dst: Reg, word: u32) -> Inst {
    let (src0, src1) = (operand(word, 0, 9), vgpr(word, 9));
    match op {
        Opcode::v_fmamk_f32 | Opcode::v_fmamk_f16 => Inst::with(op, &[dst], &[src0, Reg::LITERAL, src1]),
        Opcode::v_fmaak_f32 | Opcode::v_fmaak_f16 => Inst::with(op, &[dst], &[src0, src1, Reg::LITERAL]),
        _ => from_fields(op, &[dst], &[src0, src1]),
    }
}

fn vector_result(op: Opcode, word: u32, low: u32) -> Reg {
    let is_scalar = op.info().format == Format::Vopc || op.info().has(Flags::SCALAR_RESULT);
    if is_scalar { operand(word, low, 8) } else { vgpr(word, low) }
}

/// Moves the half selectors of a 32-bit encoding from the register numbers to `op_sel`.
fn split_halves(inst: &mut Inst) {
    let has_halves = inst.op.info().op_sel;
    for (bit, reg) in inst.src[..3].iter_mut().chain(&mut inst.dst[..1]).enumerate() {
        if has_halves >> bit & 1 != 0 && reg.is_vgpr() && reg.0 & 128 != 0 {
            reg.0 -= 128;
            inst.modifiers.op_sel |= 1 << bit;
        }
    }
}

fn add_dpp(inst: &mut Inst, word: u32) {
    let marker = u32::from(std::mem::replace(&mut inst.src[0], vgpr(word, 0)).0);
    if marker != DPP16 {
        inst.dpp = Some(Dpp { fetch_inactive: marker == DPP8_FETCH_INACTIVE, ..Dpp::new(Dpp::EIGHT_LANES) });
        inst.literal = word >> 8;
        return;
    }
    inst.dpp = Some(Dpp {
        control: bits(word, 8, 9) as u16,
        row_mask: bits(word, 28, 4) as u8,
        bank_mask: bits(word, 24, 4) as u8,
        bound_control: bits(word, 19, 1) != 0,
        fetch_inactive: bits(word, 18, 1) != 0,
    });
    if inst.format().is_short_valu() {
        inst.modifiers.neg = (bits(word, 20, 1) | bits(word, 22, 1) << 1) as u8;
        inst.modifiers.abs = (bits(word, 21, 1) | bits(word, 23, 1) << 1) as u8;
    }
}

fn add_sdwa(inst: &mut Inst, word: u32) {
    let info = inst.op.info();
    (inst.form, inst.imm) = (Form::Sdwa, word as i32 & SdwaFields::mask(info));
    let numbers = [bits(word, 0, 8) as u16, inst.src[1].0 & 255];
    for (index, number) in numbers.into_iter().enumerate().take(info.sources.into()) {
        let fields = bits(word, 20 + 8 * index as u32, 4) as u8;
        inst.src[index] = if fields & 8 != 0 { Reg(number) } else { Reg::vgpr(number) };
        inst.modifiers.neg |= (fields & 1) << index;
        inst.modifiers.abs |= (fields >> 1 & 1) << index;
    }
    if info.format != Format::Vopc {
        (inst.modifiers.clamp, inst.modifiers.omod) = (bits(word, 13, 1) != 0, bits(word, 14, 2) as u8);
    } else if bits(word, 15, 1) != 0 && !info.dst[0].is_none() {
        inst.dst[0] = operand(word, 8, 7);
    }
}

fn dual(first: u32, second: u32, literal: Result<u32>) -> Result<Decoded> {
    let x_dst = vgpr(second, 24);
    let y_dst = Reg::vgpr((bits(second, 17, 7) as u16) << 1 | (!x_dst.0 & 1));
    let half = |code, dst, word| -> Result<Inst> {
        let op = Opcode::from_dual_code(code).ok_or(DecodeError::UnknownEncoding(first))?;
        let mut inst = with_short_sources(op, dst, word);
        if inst.has_literal() {
            inst.literal = literal?;
        }
        add_implied_operands(&mut inst);
        Ok(inst)
    };
    let (x, y) = (half(bits(first, 22, 4), x_dst, first)?, half(bits(first, 17, 5), y_dst, second)?);
    Ok(Decoded { inst: x, dual: Some(y), words: 2 + u32::from(x.has_literal() || y.has_literal()) })
}

/// The fields that VOP3 and VOP3P share.
fn long_vector(op: Opcode, first: u32, second: u32) -> Inst {
    let sources = [0, 9, 18].map(|low| operand(second, low, 9));
    let mut inst = from_fields(op, &[vector_result(op, first, 0), operand(first, 8, 7)], &sources);
    let present = (1 << op.info().encoded_sources()) - 1;
    inst.modifiers.neg = bits(second, 29, 3) as u8 & present;
    inst.modifiers.clamp = bits(first, 15, 1) != 0;
    if !op.info().has_carry_out() {
        inst.modifiers.abs = bits(first, 8, 3) as u8 & present;
        inst.modifiers.op_sel = bits(first, 11, 4) as u8 & (present | 8);
    }
    inst
}

fn vop3(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    let code = bits(first, 16, 10);
    let format = match code {
        0..256 => Format::Vopc,
        256..320 => Format::Vop2,
        384..512 => Format::Vop1,
        _ => Format::Vop3,
    };
    let op = opcode(chip, format, code - u32::from(format.vop3_base()))?;
    if op.info().has(Flags::NO_VOP3) {
        return Err(DecodeError::UnknownOpcode(Format::Vop3, code));
    }
    let mut inst = long_vector(op, first, second);
    inst.form = if format == Format::Vop3 { Form::Native } else { Form::Vop3 };
    inst.modifiers.omod = bits(second, 27, 2) as u8;
    Ok(inst)
}

fn vop3p(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    let mut inst = long_vector(opcode(chip, Format::Vop3p, bits(first, 16, 7))?, first, second);
    inst.modifiers.op_sel &= 7;
    inst.modifiers.op_sel_hi = (bits(second, 27, 2) | bits(first, 14, 1) << 2) as u8 & inst.op.info().op_sel_hi;
    Ok(inst)
}

fn vinterp(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    let mut inst = long_vector(opcode(chip, Format::Vinterp, bits(first, 16, 7))?, first, second);
    inst.modifiers.abs = 0;
    Ok(Inst { imm: bits(first, 8, 3) as i32, ..inst })
}

fn vintrp(word: u32) -> Result<Inst> {
    let op = opcode(Chip::Gfx1030, Format::Vintrp, bits(word, 16, 2))?;
    let coefficient = if op == Opcode::v_interp_mov_f32 { bits(word, 0, 2) as u8 } else { 0 };
    let fields = ParameterFields { coefficient, wait_vdst: 0, ..ParameterFields::unpack(word as i32) };
    Ok(Inst { imm: fields.pack(), ..from_fields(op, &[vgpr(word, 18)], &[Reg::NONE, vgpr(word, 0)]) })
}

fn ldsdir(chip: Chip, word: u32) -> Result<Inst> {
    let op = opcode(chip, Format::Ldsdir, bits(word, 20, 2))?;
    Ok(Inst { imm: word as i32 & 0xf_ff00, ..Inst::with(op, &[vgpr(word, 0)], &[]) })
}

fn export(chip: Chip, first: u32, second: u32) -> Inst {
    let fields = ExportFields::unpack(first as i32 & if chip == Chip::Gfx1030 { 0x1ff0 } else { 0xbf0 });
    let width = if fields.compressed { 2 } else { 1 };
    let source = |index: u32| match bits(first & 15, width * index, width) {
        0 => Reg::NONE,
        _ => vgpr(second, 8 * index),
    };
    Inst { imm: fields.pack(), src: [0, 1, 2, 3].map(source), ..Inst::new(Opcode::exp) }
}

fn smem(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    let op = opcode(chip, Format::Smem, bits(first, 18, 8))?;
    let inst = from_fields(op, &[operand(first, 6, 7)], &[Reg(operand(first, 0, 6).0 * 2), operand(second, 25, 7)]);
    Ok(Inst { imm: signed_bits(second, 21), memory: layout::SMEM[chip as usize].unpack(first, second), ..inst })
}

fn ds(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    if bits(first, 17, 1) != 0 {
        return Err(DecodeError::Unsupported("the global data share"));
    }
    let op = opcode(chip, Format::Ds, bits(first, 18, 8))?;
    let inst = from_fields(op, &[vgpr(second, 24)], &[Reg::NONE, vgpr(second, 0), vgpr(second, 8), vgpr(second, 16)]);
    Ok(Inst { imm: bits(first, 0, 16) as i32, ..inst })
}

fn mubuf(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    let is_typed = first >> 26 == 0b11_1010;
    let code = match chip {
        Chip::Gfx1100 if is_typed => TYPED_BASE + bits(first, 15, 4),
        Chip::Gfx1030 if is_typed => TYPED_BASE + bits(first, 16, 3) + 8 * bits(second, 21, 1),
        Chip::Gfx1030 if bits(first, 16, 1) != 0 => return Err(DecodeError::Unsupported("a load into LDS")),
        _ => bits(first, 18, 8),
    };
    let data = vgpr(second, 8);
    let sources = [Reg(operand(second, 16, 5).0 * 4), vgpr(second, 0), operand(second, 24, 8), data];
    if sources[2] == Reg::LITERAL {
        return Err(DecodeError::Unsupported("a literal buffer offset"));
    }
    let mut inst = from_fields(opcode(chip, Format::Mubuf, code)?, &[data], &sources);
    inst.imm = bits(first, 0, 12) as i32;
    inst.literal = if is_typed { bits(first, 19, 7) } else { 0 };
    inst.memory = layout::MUBUF[chip as usize].unpack(first, second);
    Ok(without_disabled_operands(inst))
}

fn mimg(chip: Chip, first: u32, second: u32, rest: &[u32]) -> Result<Inst> {
    let layout = &layout::MIMG[chip as usize];
    let (code, address_words, warns) = match chip {
        Chip::Gfx1100 => (bits(first, 18, 8), bits(first, 0, 1), bits(second, 22, 1)),
        Chip::Gfx1030 => (bits(first, 0, 1) << 7 | bits(first, 18, 7), bits(first, 1, 2), bits(first, 17, 1)),
    };
    if bits(first, 15, 1) != 0 || warns != 0 {
        return Err(DecodeError::Unsupported("an image access with a short descriptor or a level warning"));
    }
    let fields = ImageFields {
        dim: Dim::ALL[bits(first, layout.dim, 3) as usize],
        dmask: bits(first, 8, 4) as u8,
        unorm: bits(first, layout.unorm, 1) != 0,
        scattered: address_words > 0,
    };
    let [descriptor, sampler] = [16, layout.sampler].map(|low| Reg(operand(second, low, 5).0 * 4));
    let data = vgpr(second, 8);
    let mut inst =
        from_fields(opcode(chip, Format::Mimg, code)?, &[data], &[descriptor, vgpr(second, 0), sampler, data]);
    (inst.imm, inst.memory) = (fields.pack(), layout.flags.unpack(first, second));
    inst.form = if address_words > 1 { Form::LongAddress } else { Form::Native };
    if inst.words() != 2 + address_words {
        return Err(DecodeError::Unsupported("an image address of the wrong length"));
    }
    let named = rest.get(..address_words as usize).ok_or(DecodeError::Truncated)?;
    let mut bytes = named.iter().flat_map(|word| word.to_le_bytes()).take(inst.image_address_dwords() as usize - 1);
    inst.literal = u32::from_le_bytes(std::array::from_fn(|_| bytes.next().unwrap_or(0)));
    inst.far_addresses = std::array::from_fn(|_| bytes.next().unwrap_or(0));
    Ok(without_disabled_operands(inst))
}

fn flat(chip: Chip, first: u32, second: u32) -> Result<Inst> {
    let format = match bits(first, layout::SEGMENT[chip as usize], 2) {
        _ if chip == Chip::Gfx1030 && bits(first, 13, 1) != 0 => {
            return Err(DecodeError::Unsupported("a load into LDS"));
        }
        1 => Format::Scratch,
        2 => Format::Global,
        _ => return Err(DecodeError::Unsupported("flat addressing")),
    };
    let (base, has_address) = match (chip, operand(second, 16, 7)) {
        (_, base) if format == Format::Global => (base, true),
        (Chip::Gfx1100, base) => (base, bits(second, 23, 1) != 0),
        (Chip::Gfx1030, layout::GFX1030_NO_ADDRESS) => (layout::GFX1030_NULL, false),
        (Chip::Gfx1030, base) => (base, base == layout::GFX1030_NULL),
    };
    let sources = [base, if has_address { vgpr(second, 0) } else { Reg::NONE }, Reg::NONE, vgpr(second, 8)];
    let mut inst = from_fields(opcode(chip, format, bits(first, 18, 7))?, &[vgpr(second, 24)], &sources);
    inst.imm = signed_bits(first, chip.flat_offsets().len().ilog2());
    inst.memory = layout::FLAT[chip as usize].unpack(first, second);
    Ok(without_disabled_operands(inst))
}

/// Drops the address and the result if the memory flags turn them off.
fn without_disabled_operands(mut inst: Inst) -> Inst {
    if inst.src_dwords(1, 32) == 0 {
        inst.src[1] = Reg::NONE;
    }
    if inst.dst_dwords(0, 32) == 0 {
        inst.dst[0] = Reg::NONE;
    }
    inst
}
