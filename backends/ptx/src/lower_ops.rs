//! Builds what PTX has no instruction for.

use bevy_ecs::prelude::*;
use tepui_core::op::{AtomicOp, Memory, SystemValue, SystemValueRead, eval};
use tepui_core::shader::{FloatControls, Info};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Rewriter, Shape, View};

use crate::Launch;

/// Expands `imod`, `find_lsb`, `ffract`, `ldexp`, `frexp_mantissa`, `frexp_exponent`, selects of booleans, the subgroup's
/// id, and the atomics that must be loops. It needs scalars, and narrow arithmetic already widened.
pub fn ptx_lower_ops(shader: Single<(&Info, &FloatControls)>, mut rewriter: Rewriter) -> Progress {
    let (info, controls) = *shader;
    rewriter.edit(Class::ALU | Class::MEMORY | Class::SYSTEM_VALUE, |b, inst| {
        let op = b.op(inst);
        let lowered = match op {
            _ if b.shape(inst).components != 1 => None,
            Op::AtomicGlobal | Op::AtomicShared => atomic(b, inst, controls),
            Op::SystemValue if b.attr::<SystemValueRead>(inst).value == SystemValue::SubgroupId => {
                info.known_workgroup_size().map(|size| subgroup_id(b, size, b.bits(inst)))
            }
            _ => arithmetic(b, inst, op),
        };
        Ok(lowered.map_or(Edit::Keep, Edit::Replace))
    })
}

fn arithmetic(b: &mut Builder, inst: Inst, op: Op) -> Option<Def> {
    Some(match (op, b.operands(inst)) {
        (Op::Select, &[condition, x, y]) if b.bits(inst) == 1 => {
            let otherwise = b.not(condition);
            let (first, second) = (b.and(condition, x), b.and(otherwise, y));
            b.or(first, second)
        }
        (Op::IMod, &[x, y]) => {
            let rest = b.irem(x, y);
            let (signs, wrapped) = (b.xor(rest, y), b.iadd(rest, y));
            let (signs_differ, is_inexact) = (b.ilt(signs, 0), b.ine(rest, 0));
            let wraps = b.and(signs_differ, is_inexact);
            b.select(wraps, wrapped, rest)
        }
        (Op::FindLsb, &[x]) => {
            let negated = b.ineg(x);
            let lowest = b.and(x, negated);
            b.ufind_msb(lowest)
        }
        (Op::FFract, &[x]) => {
            let floor = b.ffloor(x);
            b.fsub(x, floor)
        }
        (Op::Ldexp, &[x, exponent]) if b.bits(x) > 16 => ldexp(b, x, exponent),
        (Op::FrexpMantissa | Op::FrexpExponent, &[x]) if b.bits(x) > 16 => {
            frexp(b, x)[usize::from(op == Op::FrexpExponent)]
        }
        _ => return None,
    })
}

/// The bits of the fraction, and the bias of the exponent.
fn float_format(bits: u8) -> (i32, i32) {
    if bits == 32 { (23, 127) } else { (52, 1023) }
}

/// Multiplies by three normal powers of two. On the way down the first two stop short of the denormals, unless the
/// result is zero anyway, so that only the last rounds.
fn ldexp(b: &mut Builder, mut x: Def, mut exponent: Def) -> Def {
    b.float_flags = Flags::EXACT | Flags::PRESERVE;
    let (bits, (fraction, bias)) = (b.bits(x), float_format(b.bits(x)));
    for is_last in [false, false, true] {
        let (is_high, is_low) = (b.ilt(bias, exponent), b.ilt(exponent, 1 - bias));
        let within = if is_last { exponent } else { b.u32(0) };
        let step = b.select(is_low, if is_last { 1 - bias } else { 2 - bias + fraction }, within);
        let step = b.select(is_high, bias, step);
        let biased = b.iadd(step, bias);
        let biased = b.u2u(biased, bits);
        let power = b.shl(biased, fraction);
        (x, exponent) = (b.fmul(x, power), b.isub(exponent, step));
    }
    x
}

/// The mantissa and the exponent. Zeros, infinities and NaN are their own mantissas.
fn frexp(b: &mut Builder, x: Def) -> [Def; 2] {
    const LIFT: i32 = 64;
    b.float_flags = Flags::EXACT | Flags::PRESERVE;
    let (fraction, bias) = float_format(b.bits(x));
    let (magnitude, lifted) = (b.fabs(x), b.fmul(x, 2f64.powi(LIFT)));
    let is_denormal = b.flt(magnitude, 2f64.powi(1 - bias));
    let (normal, excess) = (b.select(is_denormal, lifted, x), b.select(is_denormal, bias - 1 + LIFT, bias - 1));
    let field_mask = (2 * bias as u64 + 1) << fraction;
    let (field, rest) = (b.and(normal, field_mask), b.and(normal, !field_mask & eval::mask(b.bits(x))));
    let (biased, mantissa) = (b.ushr(field, fraction), b.or(rest, (bias as u64 - 1) << fraction));
    let biased = b.u2u(biased, 32);
    let exponent = b.isub(biased, excess);
    let (is_positive, is_finite) = (b.flt(0.0, magnitude), b.flt(magnitude, f64::INFINITY));
    let is_ordinary = b.and(is_positive, is_finite);
    [b.select(is_ordinary, mantissa, x), b.select(is_ordinary, exponent, 0)]
}

/// Threads fill warps in the order of their local indices. `%warpid` says where a warp runs, and may change.
fn subgroup_id(b: &mut Builder, size: [u32; 3], bits: u8) -> Def {
    let mut index = b.u32(0);
    for (component, side) in (0..3).zip(size).rev().filter(|&(_, side)| side > 1) {
        let read = SystemValueRead { value: SystemValue::LocalInvocationId, component, largest: side - 1 };
        let (first, id) = (b.imul(index, side), b.emit(Op::SystemValue, Shape::B32, &[], read, Flags::empty()));
        index = b.iadd(first, id);
    }
    let id = b.udiv(index, Launch::SUBGROUP_SIZE);
    b.u2u(id, bits)
}

/// A loop around a compare-and-swap, for an atomic that PTX lacks.
fn atomic(b: &mut Builder, inst: Inst, controls: &FloatControls) -> Option<Def> {
    let (memory, shape, [address, value]) = (b.attr::<Memory>(inst), b.shape(inst), b.args(inst));
    let (op, is_global) = (memory.atomic?, b.op(inst) == Op::AtomicGlobal);
    let is_native = match op {
        AtomicOp::CompareExchange => true,
        AtomicOp::FMin | AtomicOp::FMax => false,
        // The instruction rounds to nearest, and flushes singles exactly if they are in global memory.
        AtomicOp::FAdd => {
            let other_denormals = if is_global { controls.keep_denormals } else { controls.flush_denormals };
            (other_denormals & 32 | controls.round_towards_zero) & shape.bits == 0
        }
        _ => shape.bits >= 32,
    };
    if is_native || shape.bits < 16 {
        return None;
    }
    b.float_flags = Flags::EXACT | Flags::PRESERVE;
    let guess = b.constant(shape.bits, 0);
    let label = b.begin_loop(&[guess], Flags::DONT_UNROLL);
    let expected = b.results()[0];
    let wanted = op.arithmetic().map_or(value, |combine| b.alu(combine, &[expected, value]));
    let swap = Memory { atomic: Some(AtomicOp::CompareExchange), ..memory };
    let found = b.emit(b.op(inst), shape, &[address, wanted, expected], swap, b.flags(inst));
    let is_done = b.ieq(found, expected);
    b.break_if(label, is_done, &[found]);
    b.end_loop(&[found]);
    b.results().first().copied()
}
