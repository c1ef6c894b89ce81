//! Every ALU opcode against AMD's pseudocode, on edge and random operands.
//!
//! `TEPUI_PCODE` names `runtime/autogen/amd/rdna3/str_pcode.py` from tinygrad 0.14.0, which holds the pseudocode as
//! extracted from AMD's guide.

mod machine;
mod state;
mod syntax;
mod value;

use Opcode::*;
use fastrand::Rng;
use rustc_hash::FxHashMap;
use tepui_rdna::isa::{Chip, Flags, Format, Inst, Opcode, OperandType, Reg};

use machine::Definitions;
use state::{RESULT, State, register};
use value::{Kind, Value, float_format};

/// What the emulator refuses, and the matrix products, whose pseudocode does not say where the elements lie.
const NOT_COMPARED: [Opcode; 11] = [
    s_getreg_b32,
    v_div_fmas_f32,
    v_div_fmas_f64,
    v_div_scale_f32,
    v_div_scale_f64,
    v_wmma_f32_16x16x16_f16,
    v_wmma_f32_16x16x16_bf16,
    v_wmma_f16_16x16x16_f16,
    v_wmma_bf16_16x16x16_bf16,
    v_wmma_i32_16x16x16_iu8,
    v_wmma_i32_16x16x16_iu4,
];

/// Each opcode's pseudocode, by mnemonic.
fn texts() -> FxHashMap<String, String> {
    let file = std::fs::read_to_string(std::env::var_os("TEPUI_PCODE").expect("TEPUI_PCODE must be set")).unwrap();
    let entries = file.lines().filter_map(|line| {
        let (name, quoted) = line.split_once("Op.")?.1.split_once(": ")?;
        let text = quoted[1..quoted.len() - 2].replace("\\n", "\n").replace("\\'", "'");
        let name = name.trim_end_matches("_E32").trim_end_matches("_E64").to_lowercase();
        Some((name, text.replace("WAVE_MODE.IEEE", "WAVE_MODE_IEEE")))
    });
    entries.collect()
}

fn instruction(op: Opcode, rng: &mut Rng) -> Inst {
    let info = op.info();
    let mut inst = Inst::new(op);
    let is_vector = info.format.is_valu();
    for index in 0..usize::from(info.sources) {
        inst.src[index] = match (op, index) {
            _ if info.src[index] == OperandType::Mask => Reg::VCC,
            _ if info.accumulator() == Some(index) => register(RESULT, is_vector),
            (v_swap_b32 | v_swap_b16, 1) => register(RESULT, true),
            (v_fmamk_f32 | v_fmamk_f16, 1) | (v_fmaak_f32 | v_fmaak_f16, 2) => Reg::LITERAL,
            (v_writelane_b32, _) | (v_readlane_b32 | v_permlane16_b32 | v_permlanex16_b32, 1..) => {
                register(index, false)
            }
            _ => register(index, is_vector),
        };
    }
    inst.dst = [0, 1].map(|index| match info.dst[index] {
        OperandType::None => Reg::NONE,
        OperandType::Mask => Reg::VCC,
        _ if op == v_movreld_b32 => register(RESULT - 1, true),
        _ => register([RESULT, 0][index], is_vector && !info.has(Flags::SCALAR_RESULT)),
    });
    if inst.has_literal() {
        inst.literal = operand(info.dst[0], rng) as u32;
    }
    let imm = operand(OperandType::B16, rng);
    if info.has(Flags::SIGNED_IMMEDIATE | Flags::IMMEDIATE) {
        inst.imm = if info.has(Flags::IMMEDIATE) { (imm as u16).into() } else { (imm as i16).into() };
    } else if info.has(Flags::MIX) {
        (inst.modifiers.op_sel, inst.modifiers.op_sel_hi) = (rng.u8(..8), rng.u8(..8));
    } else if info.has(Flags::SIGN_SELECT) {
        inst.modifiers.neg = rng.u8(..4);
    } else if matches!(op, v_permlane16_b32 | v_permlanex16_b32) {
        // The pseudocode always fetches inactive lanes.
        inst.modifiers.op_sel = 1;
    }
    inst
}

/// An edge or a random value, with random bits above it.
fn operand(ty: OperandType, rng: &mut Rng) -> u64 {
    let width = if ty.is_packed() { 16 } else { ty.bits().max(16) };
    let mut element = || {
        let power = 1u64 << rng.u32(..width);
        let bits = match (rng.u8(..6), ty.is_float()) {
            (0, _) => rng.u64(..),
            (1, _) => [0, 1, u64::MAX, 1 << (width - 1), u64::MAX >> (65 - width)][rng.usize(..5)],
            (2, false) => rng.u64(..70),
            (3, false) => rng.u64(..70) << 16 | rng.u64(..70),
            (4, false) => power.wrapping_add_signed(rng.i64(-1..=1)),
            (_, false) => power.wrapping_neg(),
            (kind, true) => {
                let edges = [0.0, 0.5, 1.0, 255.0, 32768.0, 65504.0, 2147483648.0, 4294967296.0, f64::INFINITY];
                let smallest_normal = libm::scalbn(1.0, float_format(width).1);
                let (number, step) = match kind {
                    2 => (edges[rng.usize(..edges.len())], 0),
                    3 => (*edges.get(rng.usize(..=edges.len())).unwrap_or(&smallest_normal), rng.i64(-1..=1)),
                    4 => (f64::from(rng.u8(..32)) / 4.0, 0),
                    _ => (rng.f64() * f64::from(1 << rng.u8(..10)), 0),
                };
                (Value::float(if rng.bool() { number } else { -number }, width).bits as u64).wrapping_add_signed(step)
            }
        };
        bits & u64::MAX >> (64 - width)
    };
    let bits = if ty.is_packed() { element() | element() << 16 } else { element() };
    bits | rng.u64(..).unbounded_shl(ty.bits().max(16))
}

fn operands(inst: &Inst, rng: &mut Rng) -> [u64; 4] {
    let info = inst.op.info();
    let is_half = |index: usize| info.has(Flags::MIX) && inst.src_type(index) == OperandType::F16;
    let types = [0, 1, 2].map(|index| if is_half(index) { OperandType::PackedF16 } else { info.src[index] });
    loop {
        let mut values = [types[0], types[1], types[2], info.dst[0]].map(|ty| operand(ty, rng));
        if rng.u8(..8) == 0 {
            values[1] = values[0];
        }
        if info.name.contains("dot2") {
            // The guide leaves the order and the rounding of the sums open. These operands make them exact.
            let mut small = |width| Value::float(rng.i8(-20..20).into(), width).bits as u64;
            let mut pair =
                || if inst.op == v_dot2_f32_bf16 { small(32) >> 16 | small(32) } else { small(16) | small(16) << 16 };
            values = [pair(), pair(), small(info.dst[0].bits()), small(info.dst[0].bits())];
        }
        if is_defined(inst.op, values) {
            return values;
        }
    }
}

/// Leaves out the operands for which the guide's prose overrules its pseudocode.
fn is_defined(op: Opcode, values: [u64; 4]) -> bool {
    let info = op.info();
    let width = info.src[0].bits();
    let first = Value::new(values[0].into(), Kind::Float, width).number();
    let (fraction, least) = float_format(width);
    let is_denormal = first != 0.0 && first.abs() < libm::scalbn(1.0, least);
    let second = Value::new(values[1].into(), Kind::Signed, info.src[1].bits().max(1)).integer();
    // Adding a half, or one, must be exact.
    let has_room = !first.is_finite() || (first * 8.0).fract() == 0.0 && first.abs() < f64::from(fraction).exp2() / 8.0;
    match op {
        // These flush denormals.
        v_log_f32 | v_sqrt_f32 | v_rsq_f32 => !is_denormal,
        v_rcp_f32 | v_rcp_iflag_f32 => !is_denormal && !(126f64.exp2().next_up()..f64::MAX).contains(&first.abs()),
        v_exp_f32 => !(-151.0..-126.0).contains(&first),
        // The hardware does not round the angle in radians.
        v_sin_f32 | v_cos_f32 | v_sin_f16 | v_cos_f16 => first.abs() <= 1.0 || !first.is_finite(),
        // The exponent of zero is zero, and a denormal is normalised first.
        v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => first != 0.0 && !is_denormal,
        // The power of two is not rounded on its own.
        v_ldexp_f16 => (-24..16).contains(&second),
        v_ldexp_f32 | v_ldexp_f64 => second.abs() < 1000,
        // The result stays below one.
        v_fract_f16 | v_fract_f32 | v_fract_f64 => !(first < 0.0 && first > -(-f64::from(fraction)).exp2()),
        // A zero result keeps the sign.
        v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => has_room && !(first.is_sign_negative() && first >= -0.5),
        v_cvt_nearest_i32_f32 => has_room,
        // The pseudocode names a third source, which this opcode lacks.
        v_fmac_dx9_zero_f32 => values[2] == values[RESULT] || values[..2].iter().all(|&bits| (bits as u32) << 1 != 0),
        _ => true,
    }
}

/// All NaNs are alike, and transcendentals may be off by one unit in the last place.
fn agree(op: Opcode, ours: u64, theirs: u64) -> bool {
    let info = op.info();
    let ty = info.dst[0];
    let width = if ty.is_packed() { 16 } else { ty.bits().max(16) };
    (0..64).step_by(width as usize).all(|shift| {
        let [a, b] = [ours, theirs].map(|bits| Value::new((bits >> shift).into(), Kind::Float, width));
        let is_close = match op {
            v_sin_f32 | v_cos_f32 | v_sin_f16 | v_cos_f16 => {
                (a.number() - b.number()).abs() <= 8.0 / f64::from(1 << float_format(width).0)
            }
            _ => info.has(Flags::TRANSCENDENTAL) && a.bits.abs_diff(b.bits) <= 1,
        };
        a == b || (shift < 32 && ty.is_float() && ((a.number().is_nan() && b.number().is_nan()) || is_close))
    })
}

fn check(op: Opcode, definitions: &Definitions, text: &str) -> Result<(), String> {
    let mut rng = Rng::with_seed(op as u64);
    let is_vector = op.info().format.is_valu();
    let for_each_lane = is_vector && (!text.contains("VGPR[") || text.contains("laneId"));
    for round in 0..if for_each_lane { 40 } else { 400 } {
        let inst = instruction(op, &mut rng);
        let before = State {
            lanes: (0..64).map(|_| if is_vector { operands(&inst, &mut rng) } else { [0; 4] }).collect(),
            scalars: operands(&inst, &mut rng),
            vcc: rng.u64(..),
            exec: if for_each_lane && round > 4 { u64::MAX } else { operand(OperandType::B64, &mut rng) },
            scc: rng.bool(),
        };
        let (mut ours, pc) = before.emulate(&inst).map_err(|error| error.to_string())?;
        let theirs = before.define(&inst, pc, definitions, for_each_lane);
        for (lane, operands) in before.lanes.iter().enumerate() {
            let results = [&ours, &theirs].map(|state| (state.lanes[lane][RESULT], state.vcc >> lane & 1));
            if !agree(op, results[0].0, results[1].0) || results[0].1 != results[1].1 {
                return Err(format!(
                    "{}: {operands:x?} gives {results:x?} (ours, AMD's)",
                    inst.display(Chip::Gfx1100, 64)
                ));
            }
            ours.lanes[lane][RESULT] = results[1].0;
        }
        if ours != theirs {
            let [before, ours, theirs] = [before, ours, theirs].map(|state| (state.scalars, state.exec, state.scc));
            return Err(format!(
                "{}: {before:x?} gives {ours:x?}, but AMD's {theirs:x?}",
                inst.display(Chip::Gfx1100, 64)
            ));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs AMD's pseudocode"]
fn every_alu_opcode_agrees_with_amds_pseudocode() {
    let texts = texts();
    let computes = |op: &Opcode| {
        let info = op.info();
        let has_result = !info.dst[0].is_none() || info.has(Flags::WRITES_SCC) || info.format == Format::Vopc;
        let is_alu = info.format.is_salu() || (info.format.is_valu() && info.format != Format::Vinterp);
        is_alu && has_result && Chip::Gfx1100.has(*op)
    };
    let opcodes: Vec<Opcode> =
        Opcode::ALL.iter().copied().filter(|op| computes(op) && !NOT_COMPARED.contains(op)).collect();
    let parsed = opcodes.iter().map(|op| op.info().name).map(|name| (name.to_owned(), syntax::parse(&texts[name])));
    let definitions: Definitions = parsed.collect();
    let failures: Vec<String> =
        opcodes.iter().filter_map(|&op| check(op, &definitions, &texts[op.info().name]).err()).collect();
    println!("{} opcodes", opcodes.len());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
