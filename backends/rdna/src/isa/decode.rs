//! Words to instructions. Fields that an opcode does not use are ignored, as the hardware ignores them.

use super::encode::{DPP8, DPP8_FETCH_INACTIVE, DPP16};
use super::{Dpp, Flags, Form, Format, ImageFields, Inst, MemoryFlags, Opcode, OperandError, OperandType, Reg};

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

    pub fn encode(&self, out: &mut Vec<u32>) {
        match &self.dual {
            Some(dual) => super::encode_dual(&self.inst, dual, out),
            None => super::encode(&self.inst, out),
        }
    }

    pub fn validate(&self, wave_size: u32) -> Result<(), OperandError> {
        match &self.dual {
            Some(dual) => super::validate_dual(&self.inst, dual, wave_size),
            None => super::validate(&self.inst, wave_size),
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
    #[error("{0:#010x} starts no known compute instruction")]
    UnknownEncoding(u32),
    #[error("{0:?} opcode {1} is unknown")]
    UnknownOpcode(Format, u32),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}

type Result<T, E = DecodeError> = std::result::Result<T, E>;

/// Decodes the instruction at the start of `words`.
pub fn decode(words: &[u32]) -> Result<Decoded> {
    let word = |index: usize| words.get(index).copied().ok_or(DecodeError::Truncated);
    let first = word(0)?;
    let mut inst = match first >> 26 {
        0b00_0000..=0b01_1111 => short_vector(first)?,
        0b10_0000..=0b10_1111 => scalar(first)?,
        0b11_0010 => return dual(first, word(1)?, word(2)),
        0b11_0011 if first >> 24 == 0xcc => vop3p(first, word(1)?)?,
        0b11_0101 => vop3(first, word(1)?)?,
        0b11_0110 => ds(first, word(1)?)?,
        0b11_0111 => flat(first, word(1)?)?,
        0b11_1000 => mubuf(first, word(1)?)?,
        0b11_1100 => mimg(first, word(1)?, word(2))?,
        0b11_1101 => smem(first, word(1)?)?,
        _ => return Err(DecodeError::UnknownEncoding(first)),
    };
    let format = inst.op.info().format;
    if format.is_valu() && matches!(u32::from(inst.src[0].0), DPP16 | DPP8 | DPP8_FETCH_INACTIVE) {
        inst.dpp = Some(Dpp::new(Dpp::EIGHT_LANES));
        let extra = word(inst.words() as usize - 1)?;
        add_dpp(&mut inst, extra);
    } else if inst.has_literal() {
        inst.literal = word(inst.words() as usize - 1)?;
    }
    if matches!(inst.format(), Format::Vop1 | Format::Vop2 | Format::Vopc) {
        split_halves(&mut inst);
    }
    add_implied_operands(&mut inst);
    Ok(inst.into())
}

/// Decodes a run of instructions, each with its position in words. An error comes with its position too.
pub fn decode_all(words: &[u32]) -> Result<Vec<(u32, Decoded)>, (u32, DecodeError)> {
    let mut all = Vec::new();
    let mut position = 0;
    while (position as usize) < words.len() {
        let decoded = decode(&words[position as usize..]).map_err(|error| (position, error))?;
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

fn opcode(format: Format, code: u32) -> Result<Opcode> {
    Opcode::from_code(format, code as u16).ok_or(DecodeError::UnknownOpcode(format, code))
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
    if inst.op.is_swap() {
        (inst.dst[1], inst.src[1]) = (inst.src[0], inst.dst[0]);
    }
}

fn scalar(word: u32) -> Result<Inst> {
    let (dst, src0, src1) = (operand(word, 16, 7), operand(word, 0, 8), operand(word, 8, 8));
    let mut inst = match word >> 23 {
        0x17d => from_fields(opcode(Format::Sop1, bits(word, 8, 8))?, &[dst], &[src0]),
        0x17e => from_fields(opcode(Format::Sopc, bits(word, 16, 7))?, &[], &[src0, src1]),
        0x17f => Inst::new(opcode(Format::Sopp, bits(word, 16, 7))?),
        0x160.. => from_fields(opcode(Format::Sopk, bits(word, 23, 5))?, &[dst], &[dst]),
        _ => from_fields(opcode(Format::Sop2, bits(word, 23, 7))?, &[dst], &[src0, src1]),
    };
    if inst.op.info().has(Flags::SIGNED_IMMEDIATE) {
        inst.imm = signed_bits(word, 16);
    } else if inst.op.info().has(Flags::IMMEDIATE) {
        inst.imm = bits(word, 0, 16) as i32;
    }
    Ok(inst)
}

fn short_vector(word: u32) -> Result<Inst> {
    let op = match word >> 25 {
        0x3f => opcode(Format::Vop1, bits(word, 9, 8))?,
        0x3e => opcode(Format::Vopc, bits(word, 17, 8))?,
        code => opcode(Format::Vop2, code)?,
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
    if !matches!(inst.format(), Format::Vop3 | Format::Vop3p) {
        inst.modifiers.neg = (bits(word, 20, 1) | bits(word, 22, 1) << 1) as u8;
        inst.modifiers.abs = (bits(word, 21, 1) | bits(word, 23, 1) << 1) as u8;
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

fn vop3(first: u32, second: u32) -> Result<Inst> {
    let code = bits(first, 16, 10);
    let format = match code {
        0..256 => Format::Vopc,
        256..384 => Format::Vop2,
        384..512 => Format::Vop1,
        _ => Format::Vop3,
    };
    let op = opcode(format, code - u32::from(format.vop3_base()))?;
    if op.info().has(Flags::NO_VOP3) {
        return Err(DecodeError::UnknownOpcode(Format::Vop3, code));
    }
    let mut inst = long_vector(op, first, second);
    inst.form = if format == Format::Vop3 { Form::Native } else { Form::Vop3 };
    inst.modifiers.omod = bits(second, 27, 2) as u8;
    Ok(inst)
}

fn vop3p(first: u32, second: u32) -> Result<Inst> {
    let mut inst = long_vector(opcode(Format::Vop3p, bits(first, 16, 7))?, first, second);
    inst.modifiers.op_sel &= 7;
    inst.modifiers.op_sel_hi = (bits(second, 27, 2) | bits(first, 14, 1) << 2) as u8 & inst.op.info().op_sel_hi;
    Ok(inst)
}

fn cache_flags(word: u32, slc_position: Option<u32>) -> MemoryFlags {
    let mut flags = MemoryFlags::empty();
    flags.set(MemoryFlags::GLC, bits(word, 14, 1) != 0);
    flags.set(MemoryFlags::DLC, bits(word, 13, 1) != 0);
    flags.set(MemoryFlags::SLC, slc_position.is_some_and(|position| bits(word, position, 1) != 0));
    flags
}

fn smem(first: u32, second: u32) -> Result<Inst> {
    let op = opcode(Format::Smem, bits(first, 18, 8))?;
    let inst = from_fields(op, &[operand(first, 6, 7)], &[Reg(operand(first, 0, 6).0 * 2), operand(second, 25, 7)]);
    Ok(Inst { imm: signed_bits(second, 21), memory: cache_flags(first, None), ..inst })
}

fn ds(first: u32, second: u32) -> Result<Inst> {
    if bits(first, 17, 1) != 0 {
        return Err(DecodeError::Unsupported("the global data share"));
    }
    let op = opcode(Format::Ds, bits(first, 18, 8))?;
    let inst = from_fields(op, &[vgpr(second, 24)], &[Reg::NONE, vgpr(second, 0), vgpr(second, 8), vgpr(second, 16)]);
    Ok(Inst { imm: bits(first, 0, 16) as i32, ..inst })
}

fn mubuf(first: u32, second: u32) -> Result<Inst> {
    if bits(second, 21, 1) != 0 {
        return Err(DecodeError::Unsupported("texture fail enable"));
    }
    let data = vgpr(second, 8);
    let sources = [Reg(operand(second, 16, 5).0 * 4), vgpr(second, 0), operand(second, 24, 8), data];
    if sources[2] == Reg::LITERAL {
        return Err(DecodeError::Unsupported("a literal buffer offset"));
    }
    let mut inst = from_fields(opcode(Format::Mubuf, bits(first, 18, 8))?, &[data], &sources);
    inst.imm = bits(first, 0, 12) as i32;
    inst.memory = cache_flags(first, Some(12));
    inst.memory.set(MemoryFlags::OFFEN, bits(second, 22, 1) != 0);
    inst.memory.set(MemoryFlags::IDXEN, bits(second, 23, 1) != 0);
    Ok(without_disabled_operands(inst))
}

fn mimg(first: u32, second: u32, addresses: Result<u32>) -> Result<Inst> {
    if bits(first, 15, 3) != 0 || bits(second, 21, 2) != 0 {
        return Err(DecodeError::Unsupported("an image access with 16-bit operands, a short descriptor or a status"));
    }
    let (data, fields) = (vgpr(second, 8), ImageFields::unpack(first as i32));
    let sources = [Reg(operand(second, 16, 5).0 * 4), vgpr(second, 0), Reg::NONE, data];
    let inst = from_fields(opcode(Format::Mimg, bits(first, 18, 8))?, &[data], &sources);
    let literal = if fields.scattered { bits(addresses?, 0, 8 * (fields.dim.address_dwords() - 1)) } else { 0 };
    Ok(without_disabled_operands(Inst { imm: fields.pack(), literal, memory: cache_flags(first, Some(12)), ..inst }))
}

fn flat(first: u32, second: u32) -> Result<Inst> {
    let format = match bits(first, 16, 2) {
        1 => Format::Scratch,
        2 => Format::Global,
        _ => return Err(DecodeError::Unsupported("flat addressing")),
    };
    let address = if format == Format::Global || bits(second, 23, 1) != 0 { vgpr(second, 0) } else { Reg::NONE };
    let sources = [operand(second, 16, 7), address, Reg::NONE, vgpr(second, 8)];
    let inst = from_fields(opcode(format, bits(first, 18, 7))?, &[vgpr(second, 24)], &sources);
    Ok(without_disabled_operands(Inst { imm: signed_bits(first, 13), memory: cache_flags(first, Some(15)), ..inst }))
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
