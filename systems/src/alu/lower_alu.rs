//! Expands ALU ops into those that hardware has.

use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, View};

use super::lower_bit_size::{extension, widen};
use super::{division, float, int64};

/// Expands the scalar ALU ops that 32-bit hardware lacks. Afterwards:
///
/// - there is no division or remainder;
/// - 8- and 16-bit integers are only added, subtracted, multiplied, selected, combined bitwise, shifted left by
///   constants and resized, none of which minds what a register holds above them;
/// - 64-bit integers are only added, subtracted, shifted, compared, packed and unpacked;
/// - conversions have a 32-bit operand or result, and integers convert only to and from 32- and 64-bit floats.
pub fn lower_alu(mut rewriter: Rewriter) -> Progress {
    let odd_sizes = Class::BITS_8 | Class::BITS_16 | Class::BITS_64;
    let has_odd_sizes =
        rewriter.functions().ids().any(|function| rewriter.body(function).classes().intersects(odd_sizes));
    rewriter.edit(if has_odd_sizes { Class::ALU } else { Class::DIVISION }, |b, inst| {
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
        _ if bits < 32 && (extension(op).is_none() || ignores_upper_bits(b, op, y)) => None,
        _ if bits < 32 => Some(widen(b, op, bits, operands, lowered)),
        _ if division::divides(op) => Some(division::expand(b, op, x, y, lowered)),
        _ if bits == 64 => int64::expand(b, op, operands),
        _ => None,
    }
}

/// Whether a narrow op gives the right low bits whatever a register holds above its operands.
fn ignores_upper_bits(b: &Builder, op: Op, y: Def) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | IMul | And | Or | Xor | Not | Select) || op == Shl && b.op(y) == Const
}
