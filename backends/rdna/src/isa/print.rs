//! Instructions as text, in the syntax of LLVM 22 with true 16-bit registers (`v1.l`, `v1.h`) on gfx1100.

use std::fmt::{self, Display, Formatter, Result, Write};

use super::constants::FLOAT_NAMES;
use super::{
    Chip, DEALLOC_VGPRS, Decoded, Dpp, ExportFields, Flags, Form, Format, GS_ALLOC_REQ, ImageFields, ImageOperands,
    Inst, MemoryFlags, Opcode, OperandType, ParameterFields, Reg, RegRange, SdwaFields, Wait, layout,
};

impl Inst {
    pub fn display(&self, chip: Chip, wave_size: u32) -> impl Display {
        fmt::from_fn(move |f| Printer { inst: self, chip, wave_size }.print(f))
    }

    /// Whether LLVM's assembler has a spelling for these exact bits.
    pub(super) fn is_spellable(&self, chip: Chip) -> bool {
        let info = self.op.info();
        let is_gather = info.image.contains(ImageOperands::GATHER);
        if (chip == Chip::Gfx1030 && info.format == Format::Vopc && self.dpp.is_some())
            || (is_gather && self.memory.contains(MemoryFlags::D16 | MemoryFlags::TFE))
        {
            return false;
        }
        let is_align = matches!(self.op, Opcode::v_alignbit_b32 | Opcode::v_alignbyte_b32);
        (0..3).all(|index| {
            let (reg, ty) = (self.src[index], info.src[index]);
            let is_set = |mask: u8| mask >> index & 1 != 0;
            let is_narrow = ty.bits() == 16 || info.has(Flags::MIX) || (is_align && index == 2);
            let refused = match reg {
                _ if self.op == Opcode::v_ldexp_f16 && self.form == Form::Sdwa => index == 1 && reg.is_inline(),
                Reg::LITERAL if ty == OperandType::F64 => is_set(self.modifiers.neg | self.modifiers.abs),
                Reg::LITERAL if self.op == Opcode::v_pk_fmac_f16 && chip == Chip::Gfx1030 => true,
                Reg::LITERAL if self.op == Opcode::v_dot2acc_f32_f16 => could_be_inline(self.literal),
                Reg::LITERAL => is_narrow && self.literal > 0xffff,
                _ if self.op == Opcode::v_pk_fmac_f16 => reg.float_index().is_some(),
                Reg::INVERSE_TWO_PI => {
                    ty == OperandType::Matrix || ((self.dpp.is_some() || self.form == Form::Sdwa) && !ty.is_float())
                }
                _ => false,
            };
            // `v_cndmask_b16` has no `op_sel` operand, and only VGPRs have a suffix for their high half.
            !(refused || (self.op == Opcode::v_cndmask_b16 && is_set(self.modifiers.op_sel) && !reg.is_vgpr()))
        })
    }
}

impl Decoded {
    pub fn display(&self, chip: Chip, wave_size: u32) -> impl Display {
        fmt::from_fn(move |f| {
            let Some(dual) = &self.dual else { return self.inst.display(chip, wave_size).fmt(f) };
            for (inst, prefix) in [(&self.inst, "v_dual"), (dual, " :: v_dual")] {
                write!(f, "{prefix}{}", &inst.op.info().name[1..])?;
                let sources = if inst.op == Opcode::v_cndmask_b32 { 2 } else { inst.op.info().encoded_sources() };
                Printer { inst, chip, wave_size }.alu_operands(f, sources)?;
            }
            Ok(())
        })
    }
}

impl Display for RegRange {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (file, index) = match (self.first, self.dwords) {
            (Reg::VCC, 2) => return f.write_str("vcc"),
            (Reg::EXEC, 2) => return f.write_str("exec"),
            (Reg(index @ 0..106), _) => ('s', index),
            (Reg(number @ 256..512), _) => ('v', number - 256),
            (other, _) => return other.fmt(f),
        };
        match self.dwords {
            0 | 1 => write!(f, "{file}{index}"),
            dwords => write!(f, "{file}[{index}:{}]", index + dwords - 1),
        }
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match *self {
            Reg(0..106 | 256..512) => return RegRange { first: *self, dwords: 1 }.fmt(f),
            Reg::VCC => "vcc_lo",
            Reg::VCC_HI => "vcc_hi",
            Reg::NULL => "null",
            Reg::M0 => "m0",
            Reg::EXEC => "exec_lo",
            Reg::EXEC_HI => "exec_hi",
            Reg::SCC => "src_scc",
            Reg::LITERAL => "literal",
            Reg::NONE => "off",
            _ => match (self.as_integer(), self.float_index()) {
                (Some(integer), _) => return integer.fmt(f),
                (_, Some(index)) => FLOAT_NAMES[index],
                _ => return write!(f, "reserved{}", self.0),
            },
        })
    }
}

struct Printer<'a> {
    inst: &'a Inst,
    chip: Chip,
    wave_size: u32,
}

impl Printer<'_> {
    fn print(&self, f: &mut Formatter) -> Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        f.write_str(&inst.op.mnemonic(self.chip))?;
        match info.format {
            Format::Sop1 | Format::Sop2 | Format::Sopc => self.alu_operands(f, info.encoded_sources()),
            Format::Sopk if inst.op == Opcode::s_setreg_b32 => write!(f, " {:#x}, {}", inst.imm, self.src(0)),
            Format::Sopk => {
                self.alu_operands(f, info.encoded_sources())?;
                write!(f, ", {:#x}", inst.imm as u16)
            }
            Format::Sopp => self.control(f),
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => self.vector(f),
            Format::Vinterp => {
                self.vector(f)?;
                write!(f, " wait_exp:{}", inst.imm)
            }
            Format::Vintrp | Format::Ldsdir => self.parameter(f),
            Format::Exp => self.export(f),
            Format::Ds => self.lds(f),
            Format::Mimg => self.image(f),
            _ if info.sources == 0 => Ok(()),
            Format::Smem | Format::Mubuf | Format::Global | Format::Scratch => self.memory(f),
        }
    }

    fn dst(&self, index: usize) -> RegRange {
        RegRange { first: self.inst.dst[index], dwords: self.inst.dst_dwords(index, self.wave_size) as u16 }
    }

    fn src(&self, index: usize) -> RegRange {
        RegRange { first: self.inst.src[index], dwords: self.inst.src_dwords(index, self.wave_size) as u16 }
    }

    fn control(&self, f: &mut Formatter) -> Result {
        let imm = self.inst.imm;
        let wait = Wait::unpack(imm);
        match self.inst.op {
            Opcode::s_waitcnt if wait.pack() == imm && wait != Wait::NONE => {
                let counters = [("vm", wait.vm, 63), ("exp", wait.exp, 7), ("lgkm", wait.lgkm, 63)];
                let mut waited = counters.into_iter().filter(|(_, count, maximum)| count < maximum);
                waited.try_for_each(|(name, count, _)| write!(f, " {name}cnt({count})"))
            }
            Opcode::s_waitcnt if self.chip == Chip::Gfx1030 => write!(f, " {:#x}", wait.pack_for_gfx1030()),
            Opcode::s_sendmsg if imm == GS_ALLOC_REQ => f.write_str(" sendmsg(MSG_GS_ALLOC_REQ)"),
            Opcode::s_sendmsg if imm == DEALLOC_VGPRS && self.chip == Chip::Gfx1100 => {
                f.write_str(" sendmsg(MSG_DEALLOC_VGPRS)")
            }
            op if op.info().has(Flags::BRANCH) => write!(f, " {imm}"),
            op if op.info().has(Flags::IMMEDIATE) => write!(f, " {imm:#x}"),
            _ => Ok(()),
        }
    }

    fn alu_operands(&self, f: &mut Formatter, sources: usize) -> Result {
        let results = if self.inst.op.is_swap() { 1 } else { 2 };
        let mut separator = " ";
        for index in (0..results).filter(|&index| self.dst(index).dwords > 0) {
            write!(f, "{separator}{}", self.dst(index))?;
            if index == 0 {
                f.write_str(self.half_suffix(self.inst.dst[0], 3))?;
            }
            separator = ", ";
        }
        for index in 0..sources {
            f.write_str(separator)?;
            self.alu_source(f, index)?;
            separator = ", ";
        }
        Ok(())
    }

    fn has_suffix(&self, reg: Reg) -> bool {
        self.chip == Chip::Gfx1100 && reg.is_vgpr()
    }

    fn half_suffix(&self, reg: Reg, bit: usize) -> &'static str {
        let info = self.inst.op.info();
        if !self.has_suffix(reg) || info.format == Format::Vop3p || info.op_sel >> bit & 1 == 0 {
            return "";
        }
        if self.inst.modifiers.op_sel >> bit & 1 != 0 { ".h" } else { ".l" }
    }

    fn alu_source(&self, f: &mut Formatter, index: usize) -> Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        let reg = inst.src[index];
        let is_inline_syntax = info.format != Format::Vop3p || info.has(Flags::MIX);
        let [neg, abs] =
            [inst.modifiers.neg, inst.modifiers.abs].map(|mask| is_inline_syntax && mask >> index & 1 != 0);
        // A minus sign in front of a number would become part of it.
        let is_number = reg.is_inline() || reg == Reg::LITERAL;
        let (open, close) = match (neg, abs) {
            _ if inst.form == Form::Sdwa && index < 2 && SdwaFields::unpack(inst.imm).sign_extends[index] => {
                ("sext(", ")")
            }
            (false, false) => ("", ""),
            // Between bars, LLVM forgets that `lit()` forbids an inline constant.
            (false, true) if reg == Reg::LITERAL => ("abs(", ")"),
            (true, true) if reg == Reg::LITERAL => ("-abs(", ")"),
            (false, true) => ("|", "|"),
            (true, true) => ("-|", "|"),
            (true, false) if is_number => ("neg(", ")"),
            (true, false) => ("-", ""),
        };
        f.write_str(open)?;
        match reg {
            Reg::LITERAL if could_be_inline(inst.literal) => write!(f, "lit({:#x})", inst.literal)?,
            Reg::LITERAL => write!(f, "{:#x}", inst.literal)?,
            Reg::INVERSE_TWO_PI if info.src[index].bits() == 64 => f.write_str("0.15915494309189532")?,
            _ => write!(f, "{}{}", self.src(index), self.half_suffix(reg, index))?,
        }
        f.write_str(close)
    }

    fn vector(&self, f: &mut Formatter) -> Result {
        let (inst, info, modifiers) = (self.inst, self.inst.op.info(), self.inst.modifiers);
        let has_two_forms = !matches!(info.format, Format::Vop3 | Format::Vop3p) && !info.has(Flags::NO_VOP3);
        let is_long = matches!(inst.format(), Format::Vop3 | Format::Vop3p);
        f.write_str(match (inst.dpp.is_some(), is_long) {
            _ if inst.form == Form::Sdwa => "_sdwa",
            (true, true) => "_e64_dpp",
            (true, false) => "_dpp",
            (false, true) if has_two_forms => "_e64",
            (false, false) if has_two_forms => "_e32",
            _ => "",
        })?;
        let sources = if inst.op.is_swap() { 1 } else { info.encoded_sources() };
        self.alu_operands(f, sources)?;
        if info.format == Format::Vop3p {
            self.packed_modifiers(f, sources)?;
        } else if matches!(inst.op, Opcode::v_permlane16_b32 | Opcode::v_permlanex16_b32) {
            bit_list(f, "op_sel", modifiers.op_sel, 2, 0)?;
        } else if self.needs_op_sel() {
            let dst = modifiers.op_sel >> 3;
            let bits = modifiers.op_sel & 7 | dst << sources | dst << info.sources;
            bit_list(f, "op_sel", bits, usize::from(info.sources) + 1, 0)?;
        }
        if modifiers.clamp {
            f.write_str(" clamp")?;
        }
        f.write_str(["", " mul:2", " mul:4", " div:2"][usize::from(modifiers.omod & 3)])?;
        if inst.form == Form::Sdwa {
            self.sdwa(f)?;
        }
        inst.dpp.map_or(Ok(()), |dpp| self.dpp(f, dpp))
    }

    /// Whether a high half is selected that has no suffix to say so.
    fn needs_op_sel(&self) -> bool {
        let operands = self.inst.src[..3].iter().chain(&self.inst.dst[..1]).enumerate();
        operands.into_iter().any(|(bit, &reg)| self.inst.modifiers.op_sel >> bit & 1 != 0 && !self.has_suffix(reg))
    }

    fn sdwa(&self, f: &mut Formatter) -> Result {
        let (info, fields) = (self.inst.op.info(), SdwaFields::unpack(self.inst.imm));
        if info.format != Format::Vopc {
            let unused = ["PAD", "SEXT", "PRESERVE", "RESERVED"][usize::from(fields.unused)];
            write!(f, " dst_sel:{} dst_unused:UNUSED_{unused}", fields.dst.name())?;
        }
        let mut sources = fields.src.iter().take(info.sources.into()).enumerate();
        sources.try_for_each(|(index, selection)| write!(f, " src{index}_sel:{}", selection.name()))
    }

    fn parameter(&self, f: &mut Formatter) -> Result {
        let ParameterFields { attribute, channel, coefficient, wait_vdst } = ParameterFields::unpack(self.inst.imm);
        let (result, channel) = (self.dst(0), ['x', 'y', 'z', 'w'][usize::from(channel)]);
        match self.inst.op {
            Opcode::lds_param_load => write!(f, " {result}, attr{attribute}.{channel} wait_vdst:{wait_vdst}"),
            Opcode::v_interp_mov_f32 => {
                let coefficient = ["p10", "p20", "p0", "reserved"][usize::from(coefficient)];
                write!(f, "_e32 {result}, {coefficient}, attr{attribute}.{channel}")
            }
            _ => write!(f, "_e32 {result}, {}, attr{attribute}.{channel}", self.src(1)),
        }
    }

    fn export(&self, f: &mut Formatter) -> Result {
        let ExportFields { target, done, compressed, valid_mask } = ExportFields::unpack(self.inst.imm);
        write!(f, " {target}")?;
        operand_list(f, (0..4).map(|channel| self.src(if compressed { channel / 2 } else { channel })))?;
        let flags = [(done, " done"), (compressed, " compr"), (valid_mask, " vm")];
        flags.into_iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, name)| f.write_str(name))
    }

    fn packed_modifiers(&self, f: &mut Formatter, sources: usize) -> Result {
        let (info, modifiers) = (self.inst.op.info(), self.inst.modifiers);
        let all = (1 << sources) - 1;
        let is_mix = info.has(Flags::MIX);
        bit_list(f, "op_sel", modifiers.op_sel, sources, 0)?;
        bit_list(f, "op_sel_hi", (modifiers.op_sel_hi | !info.op_sel_hi) & all, sources, if is_mix { 0 } else { all })?;
        if !is_mix {
            bit_list(f, "neg_lo", modifiers.neg, sources, 0)?;
            bit_list(f, "neg_hi", modifiers.abs, sources, 0)?;
        }
        Ok(())
    }

    fn dpp(&self, f: &mut Formatter, dpp: Dpp) -> Result {
        let amount = dpp.control & 15;
        match (dpp.control, dpp.control & !15) {
            (Dpp::EIGHT_LANES, _) => field_list(f, "dpp8", self.inst.literal, 3, 8),
            (0..=0xff, _) => field_list(f, "quad_perm", u32::from(dpp.control), 2, 4),
            (Dpp::ROW_MIRROR, _) => f.write_str(" row_mirror"),
            (Dpp::ROW_HALF_MIRROR, _) => f.write_str(" row_half_mirror"),
            (_, Dpp::ROW_SHL) => write!(f, " row_shl:{amount}"),
            (_, Dpp::ROW_SHR) => write!(f, " row_shr:{amount}"),
            (_, Dpp::ROW_ROR) => write!(f, " row_ror:{amount}"),
            (_, Dpp::ROW_SHARE) => write!(f, " row_share:{amount}"),
            (_, Dpp::ROW_XMASK) => write!(f, " row_xmask:{amount}"),
            (reserved, _) => write!(f, " dpp_ctrl:{reserved:#x}"),
        }?;
        if dpp.control != Dpp::EIGHT_LANES {
            write!(f, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
            f.write_str(if dpp.bound_control { " bound_ctrl:1" } else { "" })?;
        }
        f.write_str(if dpp.fetch_inactive { " fi:1" } else { "" })
    }

    fn lds(&self, f: &mut Formatter) -> Result {
        let mut operands = [self.dst(0), self.src(1), self.src(2), self.src(3)];
        if self.chip == Chip::Gfx1030 && layout::compares_first_on_gfx1030(self.inst.op) {
            operands.swap(2, 3);
        }
        operand_list(f, operands.into_iter().filter(|it| it.dwords > 0))?;
        let imm = self.inst.imm;
        if self.inst.op.info().has(Flags::TWO_ADDRESSES) {
            offset(f, "offset0", imm & 255)?;
            offset(f, "offset1", imm >> 8)
        } else {
            offset(f, "offset", imm)
        }
    }

    fn memory(&self, f: &mut Formatter) -> Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        match info.format {
            Format::Smem => operand_list(f, [self.dst(0), self.src(0), self.src(1)]),
            Format::Mubuf => {
                let data = if info.has(Flags::LOAD) { self.dst(0) } else { self.src(3) };
                operand_list(f, [data, self.src(1), self.src(0), self.src(2)])
            }
            _ => {
                let base =
                    if inst.src[0] == Reg::NULL { RegRange { first: Reg::NONE, dwords: 1 } } else { self.src(0) };
                let present = |range: RegRange| (range.dwords > 0).then_some(range);
                let operands = [present(self.dst(0)), Some(self.src(1)), present(self.src(3)), Some(base)];
                operand_list(f, operands.into_iter().flatten())
            }
        }?;
        if info.has(Flags::TYPED) {
            write!(f, " format:{}", inst.literal)?;
        }
        self.flags(f, &[(MemoryFlags::IDXEN, " idxen"), (MemoryFlags::OFFEN, " offen")])?;
        offset(f, "offset", inst.imm)?;
        self.flags(f, &CACHE_FLAGS)
    }

    fn image(&self, f: &mut Formatter) -> Result {
        let ImageFields { dim, dmask, unorm, scattered } = ImageFields::unpack(self.inst.imm);
        write!(f, " {}, ", if self.inst.op.info().has(Flags::LOAD) { self.dst(0) } else { self.src(3) })?;
        if scattered {
            let mut address = self.inst.image_address_runs().enumerate();
            address.try_for_each(|(index, reg)| write!(f, "{}{reg}", if index == 0 { "[" } else { ", " }))?;
            f.write_char(']')?;
        } else {
            self.src(1).fmt(f)?;
        }
        write!(f, ", {}", self.src(0))?;
        if self.inst.op.has_sampler() {
            write!(f, ", {}", self.src(2))?;
        }
        write!(f, " dmask:{dmask:#x} dim:SQ_RSRC_IMG_{}", dim.name())?;
        f.write_str(if unorm { " unorm" } else { "" })?;
        self.flags(f, &CACHE_FLAGS)?;
        self.flags(f, &[(MemoryFlags::A16, " a16"), (MemoryFlags::TFE, " tfe"), (MemoryFlags::D16, " d16")])
    }

    fn flags(&self, f: &mut Formatter, names: &[(MemoryFlags, &str)]) -> Result {
        names.iter().filter(|(flag, _)| self.inst.memory.contains(*flag)).try_for_each(|(_, name)| f.write_str(name))
    }
}

const CACHE_FLAGS: [(MemoryFlags, &str); 3] =
    [(MemoryFlags::GLC, " glc"), (MemoryFlags::SLC, " slc"), (MemoryFlags::DLC, " dlc")];

/// Whether an assembler might turn this literal into an inline constant unless told not to.
fn could_be_inline(literal: u32) -> bool {
    let is_inline_as = |ty: OperandType| Reg::inline(ty.expand_literal(literal), ty).is_some();
    is_inline_as(OperandType::F32)
        || is_inline_as(OperandType::F64)
        || (literal <= 0xffff && is_inline_as(OperandType::F16))
}

fn operand_list(f: &mut Formatter, operands: impl IntoIterator<Item = RegRange>) -> Result {
    let mut operands = operands.into_iter().enumerate();
    operands.try_for_each(|(index, operand)| write!(f, "{} {operand}", if index == 0 { "" } else { "," }))
}

fn offset(f: &mut Formatter, name: &str, value: i32) -> Result {
    if value == 0 { Ok(()) } else { write!(f, " {name}:{value}") }
}

fn bit_list(f: &mut Formatter, name: &str, bits: u8, count: usize, default: u8) -> Result {
    if bits == default { Ok(()) } else { field_list(f, name, u32::from(bits), 1, count) }
}

fn field_list(f: &mut Formatter, name: &str, fields: u32, width: usize, count: usize) -> Result {
    write!(f, " {name}:")?;
    for index in 0..count {
        write!(f, "{}{}", if index == 0 { '[' } else { ',' }, fields >> (index * width) & ((1 << width) - 1))?;
    }
    f.write_char(']')
}
