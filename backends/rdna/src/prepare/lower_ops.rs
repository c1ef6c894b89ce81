//! Rewrites that are easier in the IR than in machine code.

use bevy_ecs::prelude::*;
use tepui_core::shader::FloatControls;
use tepui_core::{Builder, Class, Def, Edit, Flags, FunctionId, Inst, Op, Progress, Rewriter, Shape, View};

/// Refines the reciprocals and roots of doubles, and keeps denormal singles away from the transcendental unit where
/// the shader demands that they count.
pub fn rdna_lower_ops(controls: Single<&FloatControls>, mut rewriter: Rewriter) -> Progress {
    let keeps_denormals = controls.keep_denormals & 32 != 0;
    if !keeps_denormals && !rewriter.body(FunctionId::ENTRY).classes().contains(Class::BITS_64) {
        return Ok(false);
    }
    rewriter.edit(Class::FLOAT, |b, inst| {
        Ok(match b.op(inst) {
            op if is_estimate(b, inst) => Edit::Replace(refined(b, op, b.operand(inst, 0))),
            Op::FRcp | Op::FRsq | Op::FSqrt | Op::FLog2 | Op::FExp2
                if keeps_denormals && b.shape(inst) == Shape::B32 =>
            {
                Edit::Replace(around_denormals(b, b.op(inst), b.operand(inst, 0)))
            }
            _ => Edit::Keep,
        })
    })
}

/// The hardware gives these only a single's precision.
#[inline]
fn is_estimate(code: &impl View, inst: Inst) -> bool {
    matches!(code.op(inst), Op::FRcp | Op::FRsq | Op::FSqrt) && code.bits(inst) == 64
}

/// Two steps of Newton's method. Zeros and infinities turn them into a NaN, and need no refining.
fn refined(b: &mut Builder, op: Op, x: Def) -> Def {
    b.float_flags = Flags::EXACT | Flags::PRESERVE;
    let estimate = b.alu(op, &[x]);
    let result = (0..2).fold(estimate, |y, _| {
        let negated = b.fneg(y);
        let (error, slope) = match op {
            Op::FRcp => (b.ffma(x, negated, 1.0), y),
            Op::FRsq => {
                let root = b.fmul(x, y);
                (b.ffma(root, negated, 1.0), b.fmul(y, 0.5))
            }
            _ => {
                let reciprocal = b.frsq(x);
                (b.ffma(y, negated, x), b.fmul(reciprocal, 0.5))
            }
        };
        b.ffma(error, slope, y)
    });
    let is_nan = b.fneu(result, result);
    let [low, high] = [Builder::u2u32, Builder::high32].map(|half| {
        let (estimate, result) = (half(b, estimate), half(b, result));
        b.select(is_nan, estimate, result)
    });
    b.pack64(low, high)
}

/// Scales the operand so that neither it nor the result is denormal, and scales the result back.
fn around_denormals(b: &mut Builder, op: Op, x: Def) -> Def {
    const SHIFT: i32 = 32;
    let power = |b: &mut Builder, condition: Def, exponent: i32| b.select(condition, exponent, 0);
    b.float_flags = Flags::EXACT | Flags::PRESERVE;
    if op == Op::FExp2 {
        let is_tiny = b.flt(x, -126.0);
        let raised = b.fadd(x, f64::from(SHIFT));
        let operand = b.select(is_tiny, raised, x);
        let (result, back) = (b.fexp2(operand), power(b, is_tiny, -SHIFT));
        return b.ldexp(result, back);
    }
    let magnitude = b.fabs(x);
    let is_tiny = b.flt(magnitude, f64::from(f32::MIN_POSITIVE));
    let mut shift = power(b, is_tiny, SHIFT);
    if op == Op::FRcp {
        let is_huge = b.flt(2f64.powi(126), magnitude);
        shift = b.select(is_huge, -SHIFT, shift);
    }
    let scaled = b.ldexp(x, shift);
    let result = b.alu(op, &[scaled]);
    let back = match op {
        Op::FRcp => shift,
        Op::FRsq => power(b, is_tiny, SHIFT / 2),
        Op::FSqrt => power(b, is_tiny, -SHIFT / 2),
        _ => {
            let lowered = b.fadd(result, -f64::from(SHIFT));
            return b.select(is_tiny, lowered, result);
        }
    };
    b.ldexp(result, back)
}
