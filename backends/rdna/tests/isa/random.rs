//! Random valid instructions.

use fastrand::Rng;
use tepui_rdna::isa::{
    Chip, Decoded, Dim, Dpp, ExportFields, ExportTarget, Flags, Form, Format, ImageFields, Inst, MemoryFlags, Opcode,
    OperandType, ParameterFields, Reg, SdwaFields, Selection,
};
use tepui_rdna::isa::{validate, validate_dual};

pub const MODES: [(Chip, u32); 4] =
    [(Chip::Gfx1100, 32), (Chip::Gfx1100, 64), (Chip::Gfx1030, 32), (Chip::Gfx1030, 64)];

/// Every opcode in every form, `count` times each, and dual-issue pairs in wave32.
pub fn instructions(chip: Chip, wave_size: u32, count: usize) -> Vec<Decoded> {
    let mut rng = Rng::with_seed(u64::from(wave_size));
    let mut all = Vec::new();
    for &op in Opcode::ALL.iter().filter(|&&op| chip.has(op)) {
        let forms = if op.info().format.is_short_valu() { 3 } else { 1 };
        for &form in &[Form::Native, Form::Vop3, Form::Sdwa][..forms] {
            for dpp in [None, Some(Dpp::new(Dpp::ROW_MIRROR))] {
                let start = Inst { dpp, ..plain(op, form, wave_size) };
                match validate(&start, chip, wave_size) {
                    Ok(()) => all.extend((0..count).map(|_| Decoded::from(vary(&mut rng, start, chip, wave_size)))),
                    Err(error) => assert!(form != Form::Native || dpp.is_some(), "{op:?}: {error}"),
                }
            }
        }
    }
    let has_pairs = chip == Chip::Gfx1100 && wave_size == 32;
    let pairable = || Opcode::ALL.iter().copied().filter(|op| has_pairs && op.dual_code().is_some());
    for x in pairable().filter(|op| op.dual_code() < Some(16)) {
        for y in pairable() {
            all.extend((0..count).map(|_| pair(&mut rng, [x, y])));
        }
    }
    all
}

fn pair(rng: &mut Rng, ops: [Opcode; 2]) -> Decoded {
    loop {
        let [x, mut y] = ops.map(|op| vary(rng, plain(op, Form::Native, 32), Chip::Gfx1100, 32));
        if x.has_literal() && y.has_literal() {
            y.literal = x.literal;
        }
        if validate_dual(&x, &y, Chip::Gfx1100, 32).is_ok() {
            return Decoded { inst: x, dual: Some(y), words: 2 + u32::from(x.has_literal() || y.has_literal()) };
        }
    }
}

/// Keeps each random change that leaves an instruction valid.
fn vary(rng: &mut Rng, mut inst: Inst, chip: Chip, wave_size: u32) -> Inst {
    for _ in 0..80 {
        let changed = change(rng, inst, chip, wave_size);
        if validate(&changed, chip, wave_size).is_ok() {
            inst = changed;
        }
    }
    if inst.has_literal() {
        let edges = [0, 1, 64, 65, 0x3c00, 0xffff, 0x3f80_0000, 0x3ff0_0000, 0xffff_ffff, 0xffff_fff0, 0x8000_0000];
        inst.literal = [rng.u32(..), rng.u32(..0x1_0000), edges[rng.usize(..edges.len())]][rng.usize(..3)];
    }
    inst
}

fn plain(op: Opcode, form: Form, wave_size: u32) -> Inst {
    let info = op.info();
    let mut inst = Inst { form, ..Inst::new(op) };
    if info.format == Format::Mimg {
        let dmask = (1 << info.src[3].dwords(32).max(1)) - 1;
        inst.imm = ImageFields { dim: Dim::Two, dmask, unorm: true, scattered: false }.pack();
    }
    if form == Form::Sdwa {
        inst.imm = i32::from(Selection::DWORD.0) << 16;
    }
    inst.literal = u32::from(info.has(Flags::TYPED));
    for index in 0..4 {
        let is_scalar = match (info.format, index) {
            (Format::Mubuf | Format::Mimg, 0 | 2) | (Format::Global | Format::Scratch, 0) | (Format::Smem, _) => true,
            (Format::Vop3, 0) => op == Opcode::v_writelane_b32,
            (Format::Vop3, _) => info.name.contains("lane"),
            (format, _) => format.is_salu(),
        };
        inst.src[index] = match (op, info.src[index], index) {
            _ if inst.src_dwords(index, wave_size) == 0 => Reg::NONE,
            (Opcode::v_fmamk_f32 | Opcode::v_fmamk_f16, _, 1) | (Opcode::v_fmaak_f32 | Opcode::v_fmaak_f16, _, 2) => {
                Reg::LITERAL
            }
            (_, OperandType::Mask, _) => Reg::VCC,
            (.., 0) if matches!(info.format, Format::Vintrp | Format::Ldsdir) => Reg::M0,
            _ if info.name.starts_with("s_waitcnt") => Reg::NULL,
            _ if is_scalar => Reg::sgpr(4),
            _ => Reg::vgpr(8 * index as u16),
        };
    }
    for index in 0..2 {
        inst.dst[index] = match info.dst[index] {
            OperandType::None => Reg::NONE,
            OperandType::Mask => Reg::VCC,
            _ if info.format.is_salu() || info.format == Format::Smem || info.has(Flags::SCALAR_RESULT) => {
                Reg::sgpr(16)
            }
            _ => Reg::vgpr(40),
        };
    }
    with_implied_operands(&mut Rng::with_seed(0), inst, wave_size)
}

fn change(rng: &mut Rng, mut inst: Inst, chip: Chip, wave_size: u32) -> Inst {
    let bit = 1 << rng.u8(..4);
    match rng.u8(..16) {
        0..=1 => inst.dst[rng.usize(..2)] = operand(rng),
        2..=7 => inst.src[rng.usize(..4)] = operand(rng),
        8..=14 if inst.format() == Format::Mimg => change_image(rng, &mut inst, chip),
        8..=14 if inst.format() == Format::Exp => {
            let [done, compressed, valid_mask] = [(); 3].map(|()| rng.bool());
            inst.imm = ExportFields { target: ExportTarget(rng.u8(..64)), done, compressed, valid_mask }.pack();
            inst.src = inst.src.map(|_| if rng.bool() { Reg::NONE } else { Reg::vgpr(rng.u16(..256)) });
        }
        8..=14 if matches!(inst.format(), Format::Vintrp | Format::Ldsdir) => {
            let [coefficient, wait_vdst] = [4, 16].map(|end| if rng.bool() { 0 } else { rng.u8(..end) });
            inst.imm = ParameterFields { attribute: rng.u8(..33), channel: rng.u8(..4), coefficient, wait_vdst }.pack();
        }
        8 if inst.op.info().has(Flags::TYPED) => inst.literal = rng.u32(..128),
        13..=15 if inst.form == Form::Sdwa => {
            inst.imm ^= SdwaFields::unpack(rng.i32(..) & 0xff << (8 * rng.u32(1..4))).pack();
        }
        8 => inst.modifiers.neg ^= bit,
        9 => inst.modifiers.abs ^= bit,
        10 => inst.modifiers.op_sel ^= bit,
        11 => inst.modifiers.op_sel_hi ^= bit & inst.op.info().op_sel_hi,
        12 if rng.bool() => inst.modifiers.clamp ^= true,
        12 => inst.modifiers.omod = rng.u8(..4),
        13 => inst.imm = rng.i32(..) >> rng.u32(10..32),
        14 => inst.memory ^= MemoryFlags::from_bits_retain(1 << rng.u8(..5)),
        _ if inst.dpp.is_none() => {}
        _ if rng.u8(..4) == 0 => {
            inst.dpp = Some(Dpp { fetch_inactive: rng.bool(), ..Dpp::new(Dpp::EIGHT_LANES) });
            inst.literal = rng.u32(..1 << 24);
        }
        _ => {
            inst.literal = 0;
            inst.dpp = Some(Dpp {
                control: rng.u16(0xc0..0x170),
                row_mask: rng.u8(..16),
                bank_mask: rng.u8(..16),
                bound_control: rng.bool(),
                fetch_inactive: rng.bool(),
            });
        }
    }
    with_implied_operands(rng, inst, wave_size)
}

fn change_image(rng: &mut Rng, inst: &mut Inst, chip: Chip) {
    let (dim, scattered) = (Dim::ALL[rng.usize(..8)], rng.bool());
    let dmask = if rng.bool() { rng.u8(..16) } else { ImageFields::unpack(inst.imm).dmask };
    inst.imm = ImageFields { dim, dmask, unorm: rng.u8(..4) != 0, scattered }.pack();
    inst.memory ^= MemoryFlags::from_bits_retain(1 << rng.u8(..8));
    let is_long = chip == Chip::Gfx1030 && scattered && inst.image_address_dwords() > 5;
    inst.form = if is_long { Form::LongAddress } else { Form::Native };
    let mut named = (1..inst.image_address_runs().count()).map(|_| rng.u8(..));
    inst.literal = u32::from_le_bytes(std::array::from_fn(|_| named.next().unwrap_or(0)));
    inst.far_addresses = std::array::from_fn(|_| named.next().unwrap_or(0));
}

fn with_implied_operands(rng: &mut Rng, mut inst: Inst, wave_size: u32) -> Inst {
    let info = inst.op.info();
    if let Some(index) = info.accumulator() {
        inst.src[index] = inst.dst[0];
    }
    if inst.op.is_swap() {
        (inst.dst[1], inst.src[1]) = (inst.src[0], inst.dst[0]);
    }
    if info.format == Format::Mubuf {
        inst.src[1] = if inst.src_dwords(1, wave_size) == 0 { Reg::NONE } else { Reg::vgpr(rng.u16(..255)) };
    }
    if info.format.is_vmem() && info.has(Flags::ATOMIC) {
        let result = if info.format.has_descriptor() { inst.src[3] } else { Reg::vgpr(rng.u16(..255)) };
        inst.dst[0] = if inst.dst_dwords(0, wave_size) == 0 { Reg::NONE } else { result };
    }
    inst
}

fn operand(rng: &mut Rng) -> Reg {
    const SPECIAL: [Reg; 8] = [Reg::VCC, Reg::VCC_HI, Reg::NULL, Reg::M0, Reg::EXEC, Reg::EXEC_HI, Reg::SCC, Reg::NONE];
    match rng.u8(..10) {
        0..=2 => Reg::vgpr(rng.u16(..256)),
        3 => Reg::sgpr(rng.u16(..106)),
        4 => Reg::sgpr(rng.u16(..26) * 4),
        5..=6 => SPECIAL[rng.usize(..SPECIAL.len())],
        7 => Reg(rng.u16(128..=208)),
        8 => Reg(rng.u16(240..=248)),
        _ => Reg::LITERAL,
    }
}
