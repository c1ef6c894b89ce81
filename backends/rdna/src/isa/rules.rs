//! Which operands and modifiers an instruction may have.

use arrayvec::ArrayVec;

use super::{
    Chip, Dim, Dpp, ExportFields, Flags, Form, Format, ImageFields, ImageOperands, Inst, MemoryFlags, Modifiers,
    Opcode, OperandType, ParameterFields, Reg, SdwaFields, Selection, Wait,
};

/// The rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OperandError(pub &'static str);

type Result = std::result::Result<(), OperandError>;

fn require(condition: bool, otherwise: &'static str) -> Result {
    if condition { Ok(()) } else { Err(OperandError(otherwise)) }
}

bitflags::bitflags! {
    /// What may stand in an operand's place.
    #[derive(Clone, Copy, PartialEq)]
    struct Allowed: u8 {
        const VGPR = 1;
        const SGPR = 2;
        const NULL = 4;
        const INLINE = 8;
        const LITERAL = 16;
        const SCC = 32;
        const SGPR_OR_NULL = 2 | 4;
        const SCALAR = 2 | 4 | 8 | 16 | 32;
    }
}

/// Checks that the hardware can encode and execute an instruction.
pub fn validate(inst: &Inst, chip: Chip, wave_size: u32) -> Result {
    let info = inst.op.info();
    require(chip.has(inst.op), "the chip lacks this opcode")?;
    match inst.form {
        Form::Native => Ok(()),
        Form::Vop3 => require(info.format.is_valu() && !info.has(Flags::NO_VOP3), "the opcode has no VOP3 form"),
        _ if chip != Chip::Gfx1030 => Err(OperandError("only gfx1030 has this form")),
        Form::Sdwa => check_sdwa(inst),
        Form::LongAddress => require(inst.is_scattered(), "only a scattered image address is long"),
    }?;
    for index in 0..2 {
        check_operand(inst.dst[index], inst.dst_dwords(index, wave_size), allowed_result(inst, index))?;
    }
    for index in 0..4 {
        check_operand(inst.src[index], inst.src_dwords(index, wave_size), allowed_source(inst, index))?;
    }
    let accumulates_in_place = info.accumulator().is_none_or(|index| inst.src[index] == inst.dst[0]);
    require(accumulates_in_place, "the accumulator is not the destination")?;
    require(immediate_range(inst, chip).contains(&inst.imm), "the immediate is out of range")?;
    require(allowed_memory_flags(inst, chip).contains(inst.memory), "the opcode takes no such memory flag")?;
    let is_special = |reg| matches!(reg, Reg::M0 | Reg::EXEC | Reg::EXEC_HI);
    require(!info.has(Flags::SCALAR_RESULT) || inst.dst[0] != Reg::M0, "a lane cannot be read into m0")?;
    if info.format.is_valu() {
        return check_vector(inst, chip, wave_size);
    }
    require(inst.modifiers == Modifiers::default() && inst.dpp.is_none(), "only the vector ALU takes modifiers")?;
    let returns_elsewhere = info.has(Flags::ATOMIC) && inst.dst[0] != Reg::NONE && inst.dst[0] != inst.src[3];
    require(!info.format.has_descriptor() || !returns_elsewhere, "this atomic returns into its data")?;
    match info.format {
        Format::Mimg => check_image(inst, chip)?,
        Format::Exp => check_export(inst, chip)?,
        Format::Vintrp | Format::Ldsdir => check_parameter(inst)?,
        Format::Mubuf if info.has(Flags::TYPED) => {
            require((1..128).contains(&inst.literal), "there is no such format")?
        }
        Format::Scratch if chip == Chip::Gfx1030 => {
            require(inst.src[0] == Reg::NULL || inst.src[1] == Reg::NONE, "gfx1030 takes one scratch address")?;
        }
        Format::Sopp if chip == Chip::Gfx1030 && inst.op == Opcode::s_waitcnt => {
            require(Wait::unpack(inst.imm).pack() == inst.imm, "the wait has reserved bits")?;
        }
        _ => {}
    }
    require(!info.format.is_vmem() || !matches!(inst.src[0], Reg::EXEC | Reg::EXEC_HI), "exec is not an address")?;
    require(info.format != Format::Smem || !is_special(inst.dst[0]), "a scalar load cannot write m0 or exec")
}

/// Checks that two instructions can be issued as a pair.
pub fn validate_dual(x: &Inst, y: &Inst, chip: Chip, wave_size: u32) -> Result {
    require(chip == Chip::Gfx1100 && wave_size == 32, "dual issue needs gfx1100 and wave32")?;
    [x, y].into_iter().try_for_each(|half| validate(half, chip, wave_size))?;
    check_pair(x, y)
}

/// Whether two instructions that are each sound can issue together.
#[inline]
pub fn check_pair(x: &Inst, y: &Inst) -> Result {
    require(
        x.op.dual_code().is_some_and(|code| code < 16) && y.op.dual_code().is_some(),
        "the opcode cannot be paired",
    )?;
    require([x, y].iter().all(|half| half.form == Form::Native && half.dpp.is_none()), "a pair takes no modifiers")?;
    require((x.dst[0].0 ^ y.dst[0].0) & 1 != 0, "a pair needs an even and an odd destination")?;
    for (index, bank_mask) in [3, 3, 1].into_iter().enumerate() {
        let (a, b) = (x.src[index], y.src[index]);
        require(!(a.is_vgpr() && b.is_vgpr()) || (a.0 ^ b.0) & bank_mask != 0, "a pair reads one bank twice")?;
    }
    require(!(x.has_literal() && y.has_literal()) || x.literal == y.literal, "a pair has two literals")?;
    require(scalar_values(&[x, y], 32) <= 2, "too many scalar values on the constant bus")
}

fn check_image(inst: &Inst, chip: Chip) -> Result {
    let (info, fields) = (inst.op.info(), ImageFields::unpack(inst.imm));
    require(fields.pack() == inst.imm && fields.dmask != 0, "the image fields are reserved")?;
    require(fields.unorm || info.has(Flags::LOAD), "a write to an image needs unorm")?;
    let data_mask = (1 << info.src[3].dwords(32)) - 1;
    require(!info.has(Flags::ATOMIC) || fields.dmask == data_mask, "the channels are not those of a 32-bit atomic")?;
    require(
        !info.image.contains(ImageOperands::GATHER) || fields.dmask.is_power_of_two(),
        "a gather reads one channel",
    )?;
    let is_filtered = inst.op.has_sampler() || info.image.contains(ImageOperands::LEVEL);
    let is_multisampled = matches!(fields.dim, Dim::TwoMsaa | Dim::TwoMsaaArray);
    require(!is_filtered || !is_multisampled, "a multisampled image has no levels and no sampler")?;
    let (dwords, runs) = (inst.image_address_dwords(), inst.image_address_runs().count());
    let mut unnamed = inst.literal.to_le_bytes().into_iter().chain(inst.far_addresses).skip(runs - 1);
    require(!fields.scattered || (dwords > 1 && unnamed.all(|byte| byte == 0)), "there is an address too many")?;
    let is_long = chip == Chip::Gfx1030 && fields.scattered && dwords > 5;
    require(is_long == (inst.form == Form::LongAddress), "gfx1030 names each register of a scattered address")?;
    require(inst.image_address().all(Reg::is_vgpr), "the registers run past v255")
}

fn check_export(inst: &Inst, chip: Chip) -> Result {
    let fields = ExportFields::unpack(inst.imm);
    require(fields.pack() == inst.imm && fields.target.exists_on(chip), "the chip has no such export")?;
    require(chip == Chip::Gfx1030 || !(fields.compressed || fields.valid_mask), "only gfx1030 has compr and vm")?;
    require(!fields.compressed || inst.src[2..] == [Reg::NONE; 2], "a compressed export has two sources")
}

fn check_parameter(inst: &Inst) -> Result {
    let fields = ParameterFields::unpack(inst.imm);
    let coefficients = if inst.op == Opcode::v_interp_mov_f32 { 3 } else { 1 };
    let is_valid = fields.pack() == inst.imm && fields.attribute <= 32 && fields.coefficient < coefficients;
    require(is_valid && (fields.wait_vdst == 0 || inst.op == Opcode::lds_param_load), "the fields are reserved")?;
    require(inst.src[0] == Reg::M0, "parameters are found through m0")
}

fn check_sdwa(inst: &Inst) -> Result {
    let (info, fields) = (inst.op.info(), SdwaFields::unpack(inst.imm));
    let is_plain = !info.has(Flags::NO_DPP | Flags::NO_VOP3 | Flags::ACCUMULATES) && inst.dpp.is_none();
    let has_packed_floats = info.dst[0].is_packed();
    require(info.format.is_short_valu() && is_plain && !has_packed_floats, "the opcode has no SDWA form")?;
    let is_selection = |selection: &Selection| selection.0 <= Selection::DWORD.0;
    let is_valid = fields.src.iter().chain([&fields.dst]).all(is_selection) && fields.unused <= SdwaFields::PRESERVE;
    require(is_valid && inst.imm & !SdwaFields::mask(info) == 0, "the selection is reserved")?;
    require(
        (0..2).all(|index| !(fields.sign_extends[index] && info.float_sources >> index & 1 != 0)),
        "a float is not extended",
    )
}

fn check_operand(reg: Reg, dwords: u32, allowed: Allowed) -> Result {
    if dwords == 0 {
        return require(reg == Reg::NONE, "there is an operand too many");
    }
    let (number, end) = (u32::from(reg.0), u32::from(reg.0) + dwords);
    let kind = match reg {
        Reg::NONE => return Err(OperandError("an operand is missing")),
        Reg::NULL => Allowed::NULL,
        Reg::LITERAL => Allowed::LITERAL,
        Reg::SCC => Allowed::SCC,
        _ if reg.is_inline() => Allowed::INLINE,
        _ if reg.is_vgpr() => {
            require(end <= 512, "the registers run past v255")?;
            Allowed::VGPR
        }
        Reg(0..=107 | 125..=127) => {
            require(number % dwords.min(4) == 0, "the scalar registers are misaligned")?;
            require(end <= 106 || (number >= 106 && dwords <= 2), "the registers run past s105")?;
            Allowed::SGPR
        }
        _ => return Err(OperandError("the register is reserved")),
    };
    require(allowed.contains(kind), "an operand is of a kind that its place does not take")
}

fn allowed_result(inst: &Inst, index: usize) -> Allowed {
    let info = inst.op.info();
    if info.format == Format::Smem {
        Allowed::SGPR
    } else if info.format.is_salu() || info.dst[index] == OperandType::Mask || info.has(Flags::SCALAR_RESULT) {
        Allowed::SGPR_OR_NULL
    } else {
        Allowed::VGPR
    }
}

fn allowed_source(inst: &Inst, index: usize) -> Allowed {
    use Opcode::*;
    let info = inst.op.info();
    let lane_select = Allowed::SGPR_OR_NULL | Allowed::INLINE;
    match (inst.op, inst.format(), index) {
        _ if info.src[index] == OperandType::Mask => Allowed::SGPR_OR_NULL,
        _ if info.src[index] == OperandType::Matrix => Allowed::VGPR | Allowed::INLINE,
        _ if info.dst[0] == OperandType::Matrix => Allowed::VGPR,
        _ if inst.form == Form::Sdwa => Allowed::all() - Allowed::LITERAL,
        (s_setpc_b64, ..) | (_, Format::Vintrp | Format::Ldsdir, 0) | (_, Format::Mimg, 2) => Allowed::SGPR,
        (v_fmamk_f32 | v_fmamk_f16, _, 1) | (v_fmaak_f32 | v_fmaak_f16, _, 2) => Allowed::LITERAL,
        (v_readlane_b32 | v_readfirstlane_b32 | v_swap_b32 | v_swap_b16 | v_movrels_b32, _, 0) => Allowed::VGPR,
        (v_permlane16_b32 | v_permlanex16_b32 | v_permlane64_b32, _, 0) => Allowed::VGPR,
        (v_readlane_b32 | v_writelane_b32, _, 1) => lane_select,
        (v_writelane_b32, _, 0) | (v_permlane16_b32 | v_permlanex16_b32, ..) => Allowed::SCALAR,
        (_, Format::Sop1 | Format::Sop2 | Format::Sopc, _) => Allowed::SCALAR,
        (_, Format::Smem | Format::Mubuf | Format::Mimg, 0) => Allowed::SGPR,
        (s_waitcnt_vscnt | s_waitcnt_vmcnt | s_waitcnt_expcnt | s_waitcnt_lgkmcnt, ..) => Allowed::NULL,
        (_, Format::Sopk | Format::Smem, _) | (_, Format::Global | Format::Scratch, 0) => Allowed::SGPR_OR_NULL,
        (_, Format::Mubuf, 2) => lane_select,
        (_, Format::Vop1 | Format::Vop2 | Format::Vopc, 0) | (_, Format::Vop3 | Format::Vop3p, _) => Allowed::all(),
        _ => Allowed::VGPR,
    }
}

fn immediate_range(inst: &Inst, chip: Chip) -> std::ops::Range<i32> {
    let info = inst.op.info();
    match info.format {
        _ if info.has(Flags::SIGNED_IMMEDIATE) => -0x8000..0x8000,
        _ if info.has(Flags::IMMEDIATE) => 0..0x1_0000,
        _ if info.sources == 0 => 0..1,
        _ if inst.form == Form::Sdwa => 0..i32::MAX,
        Format::Exp | Format::Vintrp | Format::Ldsdir => 0..i32::MAX,
        Format::Vinterp => 0..8,
        Format::Smem if info.src[0] == OperandType::B128 => 0..1 << 20,
        Format::Smem => -(1 << 20)..1 << 20,
        Format::Ds => 0..0x1_0000,
        Format::Mubuf | Format::Mimg => 0..4096,
        Format::Global | Format::Scratch => chip.flat_offsets(),
        _ => 0..1,
    }
}

fn allowed_memory_flags(inst: &Inst, chip: Chip) -> MemoryFlags {
    let info = inst.op.info();
    let mut cache = MemoryFlags::GLC | MemoryFlags::SLC;
    cache.set(MemoryFlags::DLC, chip == Chip::Gfx1100 || !info.has(Flags::ATOMIC));
    match info.format {
        _ if info.sources == 0 => MemoryFlags::empty(),
        Format::Smem => MemoryFlags::GLC | MemoryFlags::DLC,
        Format::Mubuf => cache | MemoryFlags::OFFEN | MemoryFlags::IDXEN,
        Format::Mimg if !info.has(Flags::FORMATTED) => cache | MemoryFlags::A16,
        Format::Mimg if info.has(Flags::STORE) => cache | MemoryFlags::A16 | MemoryFlags::D16,
        Format::Mimg => cache | MemoryFlags::A16 | MemoryFlags::D16 | MemoryFlags::TFE,
        Format::Global | Format::Scratch => cache,
        _ => MemoryFlags::empty(),
    }
}

fn check_vector(inst: &Inst, chip: Chip, wave_size: u32) -> Result {
    let info = inst.op.info();
    let is_short = inst.format().is_short_valu();
    for (index, (reg, ty)) in inst.dst.into_iter().zip(info.dst).chain(inst.src.into_iter().zip(info.src)).enumerate() {
        if ty == OperandType::Mask {
            let is_sdwa_result = inst.form == Form::Sdwa && index == 0;
            let is_implied = (is_short && !is_sdwa_result) || index == 5;
            require(!is_implied || reg == Reg::VCC, "this encoding has its mask in vcc")?;
        }
        let names_half = chip == Chip::Gfx1100 && is_short && ty.bits() == 16 && reg.is_vgpr();
        require(!names_half || reg.0 < 384, "16-bit operands past v127 need VOP3")?;
    }
    if inst.op.is_swap() {
        require(inst.dst == [inst.src[1], inst.src[0]], "a swap writes the registers that it reads")?;
    }
    if chip == Chip::Gfx1100 && matches!(inst.op, Opcode::v_mad_u64_u32 | Opcode::v_mad_i64_i32) {
        // Only each source's first register counts: LLVM lets an undefined high half of the addend overlap.
        let overlaps = inst.src.iter().any(|src| src.0.wrapping_sub(inst.dst[0].0) < 2);
        require(!overlaps, "a 64-bit multiply-add must not overlap its sources")?;
    }
    let limit = if info.has(Flags::ONE_SCALAR) { 1 } else { 2 };
    require(scalar_values(&[inst], wave_size) <= limit, "too many scalar values on the constant bus")?;
    check_modifiers(inst, chip, is_short && inst.form != Form::Sdwa)?;
    require(chip == Chip::Gfx1100 || is_short || inst.dpp.is_none(), "gfx1030 has DPP only in the 32-bit encodings")?;
    inst.dpp.map_or(Ok(()), |dpp| check_dpp(inst, dpp))
}

/// How many distinct scalar values these instructions read. A value read at two widths counts twice, and so does a
/// register read both as data and as a mask, if it is `vcc` or the wave has 64 lanes.
fn scalar_values(insts: &[&Inst], wave_size: u32) -> usize {
    let mut values = ArrayVec::<(Reg, u32, bool), 8>::new();
    for inst in insts {
        for (index, &reg) in inst.src.iter().enumerate() {
            let is_mask = inst.op.info().src[index] == OperandType::Mask;
            let value = (reg, inst.src_dwords(index, wave_size), is_mask && (wave_size == 64 || reg == Reg::VCC));
            if (reg.is_scalar() || reg == Reg::LITERAL || reg == Reg::SCC) && !values.contains(&value) {
                values.push(value);
            }
        }
    }
    values.len()
}

fn check_modifiers(inst: &Inst, chip: Chip, is_short: bool) -> Result {
    let (info, modifiers) = (inst.op.info(), inst.modifiers);
    let mut allowed = Modifiers {
        neg: info.float_sources,
        abs: if info.has_carry_out() || info.format == Format::Vinterp { 0 } else { info.float_sources },
        op_sel: info.op_sel_on(chip),
        op_sel_hi: info.op_sel_hi,
        omod: if info.has(Flags::OMOD) { 3 } else { 0 },
        clamp: info.has(Flags::CLAMP) || (inst.form == Form::Sdwa && info.format != Format::Vopc),
    };
    if matches!(inst.op, Opcode::v_permlane16_b32 | Opcode::v_permlanex16_b32) {
        allowed.op_sel = 3;
    }
    if info.has(Flags::SIGN_SELECT) {
        allowed.neg = 3;
    }
    if is_short {
        let in_dpp_word = if inst.dpp.is_some_and(|dpp| dpp.control != Dpp::EIGHT_LANES) { allowed.neg & 3 } else { 0 };
        let vgprs = (0..3).fold(8, |mask, index| mask | u8::from(inst.src[index].is_vgpr()) << index);
        allowed =
            Modifiers { neg: in_dpp_word, abs: in_dpp_word, op_sel: allowed.op_sel & vgprs, ..Modifiers::default() };
    }
    require(
        modifiers.neg & !allowed.neg == 0 && modifiers.abs & !allowed.abs == 0,
        "a source takes no neg or abs here",
    )?;
    require(modifiers.op_sel & !allowed.op_sel == 0, "an operand has no half to select here")?;
    // The encoder overwrites the bits of `op_sel_hi` that have no meaning in VOP3P.
    require(modifiers.op_sel_hi == 0 || info.format == Format::Vop3p, "only VOP3P has op_sel_hi")?;
    require(modifiers.omod & !allowed.omod == 0, "the result takes no multiplier here")?;
    require(!modifiers.clamp || allowed.clamp, "the result takes no clamp here")
}

fn check_dpp(inst: &Inst, dpp: Dpp) -> Result {
    let info = inst.op.info();
    require(!info.has(Flags::NO_DPP), "the opcode takes no DPP")?;
    require(inst.src[0].is_vgpr() && !inst.has_literal(), "DPP needs a VGPR first and takes no literal")?;
    require(info.sources < 2 || inst.src[1].is_vgpr(), "DPP needs a VGPR as the second source")?;
    let is_valid = match dpp.control {
        Dpp::EIGHT_LANES => {
            Dpp { fetch_inactive: false, ..dpp } == Dpp::new(Dpp::EIGHT_LANES) && inst.literal < 1 << 24
        }
        0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 | 0x150..=0x16f => {
            dpp.row_mask < 16 && dpp.bank_mask < 16
        }
        _ => false,
    };
    require(is_valid, "the DPP control is reserved")
}
