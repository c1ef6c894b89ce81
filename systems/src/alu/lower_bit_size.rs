//! Does narrow arithmetic in 32 bits.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::op::Kind;
use tepui_core::{Builder, Class, Def, Op, Progress, Rewriter};

use super::expansion::{Build, OpList, expand_all};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Which kinds of arithmetic are widened.
    int8: bool,
    int16: bool,
    float16: bool,
    /// The ops that hardware has in those sizes all the same.
    keep: OpList,
}

impl Default for Options {
    fn default() -> Options {
        Options { int8: true, int16: true, float16: false, keep: OpList::default() }
    }
}

/// Extends the operands of narrow ops to 32 bits, and narrows their results again. Conversions stay. Integer results are
/// the same, shift counts included; a fused multiply-add or a transcendental on halves rounds twice.
pub fn lower_bit_size(options: InMut<Options>, mut rewriter: Rewriter) -> Progress {
    let wanted = |op: Op, bits| match bits {
        _ if options.keep.has(op) => false,
        16 if op.is(Class::FLOAT) => {
            options.float16 && (matches!(op.alu().result, Kind::Float | Kind::Bool) || op == Op::FrexpExponent)
        }
        8 => options.int8 && extension(op).is_some(),
        16 => options.int16 && extension(op).is_some(),
        _ => false,
    };
    expand_all(
        &mut rewriter,
        |_, _, op, bits| wanted(op, bits),
        |b, op, bits, operands| widen(b, op, bits, operands, Builder::alu),
    )
}

/// The op that extends the operands of an integer op, unless that is a conversion.
pub(super) fn extension(op: Op) -> Option<Op> {
    use Op::*;
    match op {
        IShr | IMulHigh | IDiv | IRem | IMod | IAbs | IMin | IMax | IFindMsb | ILt | IGe => Some(I2I32),
        Shl | UShr | UMulHigh | UDiv | UMod | UMin | UMax | UFindMsb | ULt | UGe | IEq | INe => Some(U2U32),
        BitReverse | BitCount | FindLsb | IAdd | ISub | IMul | And | Or | Xor | Not | Select => Some(U2U32),
        _ => None,
    }
}

/// Does an 8- or 16-bit op in 32 bits.
pub(super) fn widen(b: &mut Builder, op: Op, bits: u8, operands: [Def; 3], build: Build) -> Def {
    let (alu, extend) = (op.alu(), extension(op).unwrap_or(Op::F2F32));
    let wide = alu.operands.iter().zip(operands).map(|(kind, operand)| match kind.bits() {
        None => b.alu(extend, &[operand]),
        Some(_) if matches!(op, Op::Shl | Op::UShr | Op::IShr) => b.and(operand, u32::from(bits) - 1),
        Some(_) => operand,
    });
    let wide: ArrayVec<Def, 3> = wide.collect();
    let result = match op {
        Op::UMulHigh | Op::IMulHigh => {
            let product = b.imul(wide[0], wide[1]);
            b.ushr(product, u32::from(bits))
        }
        Op::BitReverse => {
            let reversed = b.bit_reverse(wide[0]);
            b.ushr(reversed, 32 - u32::from(bits))
        }
        _ => build(b, op, &wide),
    };
    match alu.result {
        Kind::Float => b.f2f(result, bits),
        Kind::Int | Kind::Bits => b.u2u(result, bits),
        _ => result,
    }
}
