//! Expands ALU ops into those that hardware has.

use arrayvec::ArrayVec;
use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, View};

use super::{division, float, int64};

/// Expands the scalar ALU ops that 32-bit hardware lacks. Afterwards:
///
/// - there is no division or remainder;
/// - 8- and 16-bit integers are only added, subtracted, multiplied, selected, combined bitwise, shifted left by
///   constants and resized, none of which minds what a register holds above them;
/// - 64-bit integers are only added, subtracted, shifted, compared, packed and unpacked;
/// - conversions have a 32-bit operand or result, and integers convert only to and from 32- and 64-bit floats.
pub fn lower_alu(mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::ALU, |b, inst| {
        let op = b.op(inst);
        let bits = b.bits(b.operand(inst, op.alu().sizing_operand));
        if b.shape(inst).components > 1 || bits == 1 {
            return Ok(Edit::Keep);
        }
        let mut operands = [Def::NONE; 3];
        operands.iter_mut().zip(b.operands(inst)).for_each(|(slot, &operand)| *slot = operand);
        Ok(expand(b, op, bits, operands).map_or(Edit::Keep, Edit::Replace))
    })
}

/// Builds an op of one or two operands from ones that need no further lowering.
pub(super) fn lowered(b: &mut Builder, op: Op, operands: &[Def]) -> Def {
    let bits = b.bits(operands[op.alu().sizing_operand]);
    let padded = std::array::from_fn(|position| operands.get(position).copied().unwrap_or(Def::NONE));
    expand(b, op, bits, padded).unwrap_or_else(|| b.alu(op, operands))
}

fn expand(b: &mut Builder, op: Op, bits: u8, operands: [Def; 3]) -> Option<Def> {
    let [x, y, _] = operands;
    match op {
        _ if op.is(Class::FLOAT) => float::expand(b, op, bits, x, y),
        Op::U2U64 | Op::I2I64 => Some(int64::extend(b, x, op == Op::I2I64)),
        _ if bits < 32 => widen(b, op, bits, x, y),
        Op::UDiv | Op::UMod | Op::IDiv | Op::IRem | Op::IMod => Some(division::expand(b, op, x, y)),
        _ if bits == 64 => int64::expand(b, op, operands),
        _ => None,
    }
}

/// Does an 8- or 16-bit op in 32 bits.
fn widen(b: &mut Builder, op: Op, bits: u8, x: Def, y: Def) -> Option<Def> {
    use Op::*;
    let signed = match op {
        Shl if b.op(y) == Const => return None,
        IShr | IMulHigh | IDiv | IRem | IMod | IAbs | IMin | IMax | IFindMsb | ILt | IGe => true,
        Shl | UShr | UMulHigh | UDiv | UMod | UMin | UMax | UFindMsb | ULt | UGe | IEq | INe => false,
        BitReverse | BitCount | FindLsb => false,
        _ => return None,
    };
    let extend = |b: &mut Builder, value| if signed { b.i2i32(value) } else { b.u2u32(value) };
    let mut wide = ArrayVec::<Def, 2>::new();
    wide.push(extend(b, x));
    match op {
        Shl | UShr | IShr => wide.push(b.and(y, u32::from(bits) - 1)),
        _ if y != Def::NONE => wide.push(extend(b, y)),
        _ => {}
    }
    let result = match op {
        UMulHigh | IMulHigh => {
            let product = b.imul(wide[0], wide[1]);
            b.ushr(product, u32::from(bits))
        }
        BitReverse => {
            let reversed = b.bit_reverse(wide[0]);
            b.ushr(reversed, 32 - u32::from(bits))
        }
        _ => lowered(b, op, &wide),
    };
    Some(if op.alu().result.bits().is_some() { result } else { b.u2u(result, bits) })
}
