//! From registers to 64-bit lanes and back, with the modifiers and float modes on the way.

use tepui_rdna::isa::{Flags, Form, Format, Inst, Opcode, OperandType, SdwaFields};

use super::Lanewise;
use crate::emulator::Fault;
use crate::emulator::float::{Float, FloatMode, worst_neighbour};
use crate::emulator::scalar::low_bits;
use crate::emulator::wave::{Vgpr, Wave, extend, lanes_of};

/// Which half of a packed result is being computed. Every other result counts as low.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

#[inline]
fn map(lanes: &mut [u64], change: impl Fn(u64) -> u64) {
    lanes.iter_mut().for_each(|lane| *lane = change(*lane));
}

/// Runs `body` with the format as a constant, so that its loop does not test for it.
macro_rules! with_constant {
    ($float:ident, $body:expr) => {
        match $float {
            Float::HALF => with_constant!($float = HALF, $body),
            Float::SINGLE => with_constant!($float = SINGLE, $body),
            _ => with_constant!($float = DOUBLE, $body),
        }
    };
    ($float:ident = $format:ident, $body:expr) => {{
        let $float = Float::$format;
        $body
    }};
}

/// The 32-bit transcendentals, other than sine and cosine, know no denormals.
fn always_flushes(op: Opcode) -> bool {
    let info = op.info();
    info.has(Flags::TRANSCENDENTAL)
        && info.dst[0] == OperandType::F32
        && !matches!(op, Opcode::v_sin_f32 | Opcode::v_cos_f32)
}

/// Reads a source. `permuted` replaces its register under DPP.
pub fn widen(
    inst: &Inst,
    index: usize,
    operation: Lanewise,
    half: Half,
    permuted: Option<&Vgpr>,
    wave: &Wave,
    lanes: &mut [u64],
) {
    let (reg, ty) = (inst.src[index], inst.src_type(index));
    if ty == OperandType::Mask {
        let mask = wave.mask(reg);
        lanes.iter_mut().enumerate().for_each(|(lane, bit)| *bit = mask >> lane & 1);
    } else if reg.is_vgpr() {
        lanes.iter_mut().zip(permuted.unwrap_or(wave.vgpr(reg, 0))).for_each(|(lane, &low)| *lane = low.into());
        if ty.bits() == 64 {
            lanes.iter_mut().zip(wave.vgpr(reg, 1)).for_each(|(lane, &high)| *lane |= u64::from(high) << 32);
        }
        interpret(inst, index, operation, half, wave.float_mode, lanes);
    } else {
        let mut value = [wave.scalar_source(inst, index)];
        interpret(inst, index, operation, half, wave.float_mode, &mut value);
        lanes.fill(value[0]);
    }
}

fn interpret(inst: &Inst, index: usize, operation: Lanewise, half: Half, mode: FloatMode, lanes: &mut [u64]) {
    let info = inst.op.info();
    let modifiers = inst.modifiers;
    let [op_sel, op_sel_hi, neg, abs] =
        [modifiers.op_sel, modifiers.op_sel_hi, modifiers.neg, modifiers.abs].map(|mask| mask >> index & 1 != 0);
    if inst.form == Form::Sdwa {
        let fields = SdwaFields::unpack(inst.imm);
        let (first, count) = fields.src[index].bits();
        map(lanes, |bits| low_bits((bits >> first) as i64, count.into(), fields.sign_extends[index]) as u32 as u64);
    }
    let is_vop3p = info.format == Format::Vop3p;
    let mut ty = inst.src_type(index);
    let (mut is_high, mut neg, mut abs) = (op_sel && ty.bits() == 16, neg, abs);
    if ty.is_packed() {
        let (high_from_high, negates_high) = if is_vop3p { (op_sel_hi, abs) } else { (true, neg) };
        let Some(element) = operation.packed else {
            let signs = u64::from(neg) << 15 | u64::from(negates_high) << 31;
            let kept = if abs && !is_vop3p { 0x7fff_7fff } else { 0xffff_ffff };
            let [low, high] = [op_sel, high_from_high].map(|from_high| 16 * u32::from(from_high));
            return map(lanes, |bits| (bits >> low & 0xffff | bits >> high << 16) & kept ^ signs);
        };
        (is_high, neg) = if half == Half::High { (high_from_high, negates_high) } else { (op_sel, neg) };
        (ty, abs) = (element, false);
    }
    if is_high {
        map(lanes, |bits| bits >> 16);
    }
    let float = Float::of_width(ty.bits());
    if (neg || abs) && !info.has(Flags::SIGN_SELECT) {
        let (cleared, flipped) = (float.sign * u64::from(abs), float.sign * u64::from(neg));
        map(lanes, |bits| bits & !cleared ^ flipped);
    }
    if ty.is_float() && !operation.on_bits {
        if mode.flushes_inputs(float) || always_flushes(inst.op) {
            with_constant!(float, map(lanes, |bits| float.widen(float.flush(bits)).to_bits()));
        } else {
            with_constant!(float, map(lanes, |bits| float.widen(bits).to_bits()));
        }
    } else if ty.bits() == 16 || ty == OperandType::I32 {
        map(lanes, |bits| extend(bits, ty));
    }
}

/// Turns computed values into the bits of the result type.
pub fn narrow(inst: &Inst, operation: Lanewise, mode: FloatMode, lanes: &mut [u64]) -> Result<(), Fault> {
    let ty = operation.packed.unwrap_or(inst.op.info().dst[0]);
    if ty == OperandType::PackedF16 {
        if mode.flushes_outputs(Float::HALF) {
            map(lanes, |bits| Float::HALF.flush(bits & 0xffff) | Float::HALF.flush(bits >> 16) << 16);
        }
    } else if ty.is_float() {
        return round(inst, operation, Float::of_width(ty.bits()), mode, lanes);
    } else if inst.modifiers.clamp || operation.saturates {
        let magnitude = ty.bits() - u32::from(ty.is_signed());
        let lowest = if ty.is_signed() { -1 << magnitude } else { 0 };
        map(lanes, |value| (value as i64).clamp(lowest, (1 << magnitude) - 1) as u64);
    }
    Ok(())
}

fn round(inst: &Inst, operation: Lanewise, float: Float, mode: FloatMode, lanes: &mut [u64]) -> Result<(), Fault> {
    let toward_zero = mode.rounds_toward_zero(float)?;
    if toward_zero && operation.nearest_only {
        return Err(Fault::NotEmulated("f64 arithmetic that rounds toward zero"));
    }
    let flushes = mode.flushes_outputs(float) || always_flushes(inst.op);
    if mode.imprecise && float != Float::HALF && inst.op.info().has(Flags::TRANSCENDENTAL) {
        map(lanes, |bits| worst_neighbour(f64::from_bits(bits)).to_bits());
    }
    // The hardware ignores the multiplier when it keeps denormals.
    let multiplies = inst.modifiers.omod != 0 && flushes;
    if multiplies {
        let factor = [1.0, 2.0, 4.0, 0.5][usize::from(inst.modifiers.omod)];
        map(lanes, |bits| (f64::from_bits(bits) * factor).to_bits());
    }
    if inst.modifiers.clamp {
        map(lanes, |bits| if f64::from_bits(bits) > 0.0 { f64::from_bits(bits).min(1.0).to_bits() } else { 0 });
    }
    if inst.op.info().has(Flags::MIX) && float == Float::HALF {
        let toward_zero = mode.rounds_toward_zero(Float::SINGLE)?;
        map(lanes, |bits| Float::SINGLE.widen(Float::SINGLE.narrow(f64::from_bits(bits), toward_zero)).to_bits());
    }
    with_constant!(float, map(lanes, |bits| float.narrow(f64::from_bits(bits), toward_zero)));
    if flushes {
        map(lanes, |bits| float.flush(bits));
    }
    if multiplies {
        map(lanes, |bits| if bits == float.sign { 0 } else { bits });
    }
    Ok(())
}

/// Writes the active lanes. A 16-bit result leaves the other half of its register alone.
pub fn write(inst: &Inst, results: &[u64], active: u64, wave: &mut Wave) {
    let ty = inst.op.info().dst[0];
    if inst.form == Form::Sdwa {
        return write_selection(inst, results, active, wave);
    }
    let is_high = inst.modifiers.op_sel & 8 != 0 || inst.op == Opcode::v_fma_mixhi_f16;
    let (shift, written) = match (ty.bits(), is_high) {
        (16, true) => (16, 0xffff_0000),
        (16, false) => (0, 0xffff),
        _ => (0, u32::MAX),
    };
    let has_gaps = active & active.wrapping_add(1) != 0;
    for dword in 0..ty.dwords(32) as usize {
        let merge = |old: u32, result: u64| old & !written | ((result >> (32 * dword)) as u32) << shift & written;
        let lanes = wave.vgpr_mut(inst.dst[0], dword).iter_mut().zip(results);
        if has_gaps {
            let active_lanes = lanes.enumerate().filter(|(lane, _)| active >> lane & 1 != 0);
            active_lanes.for_each(|(_, (old, &result))| *old = merge(*old, result));
        } else {
            lanes.for_each(|(old, &result)| *old = merge(*old, result));
        }
    }
}

fn write_selection(inst: &Inst, results: &[u64], active: u64, wave: &mut Wave) {
    let SdwaFields { dst, unused, .. } = SdwaFields::unpack(inst.imm);
    let (first, count) = dst.bits();
    let width = count.min(inst.op.info().dst[0].bits());
    let kept = if unused == SdwaFields::PRESERVE { !(u32::MAX >> (32 - count) << first) } else { 0 };
    let register = wave.vgpr_mut(inst.dst[0], 0);
    for lane in lanes_of(active) {
        let field = low_bits(results[lane] as i64, width.into(), unused == SdwaFields::SIGN_EXTEND) as u32;
        register[lane] = register[lane] & kept | field << first;
    }
}
