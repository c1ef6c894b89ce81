//! Divides by constants without dividing.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::{Builder, Def, Op, Progress, Rewriter, View};

use super::division;
use super::expansion::expand_all;
use super::lower_bit_size::widen;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Divisions of more bits than this stay, for hardware to which the high half of such a product is dear.
    most_bits: u8,
}

impl Default for Options {
    fn default() -> Options {
        Options { most_bits: 64 }
    }
}

/// Replaces quotients and remainders whose divisor is a constant other than zero by products and shifts. Those of 8 and
/// 16 bits are worked out in 32.
pub fn opt_idiv_const(options: InMut<Options>, mut rewriter: Rewriter) -> Progress {
    let divide =
        |b: &mut Builder, op: Op, operands: &[Def]| division::expand(b, op, operands[0], operands[1], Builder::alu);
    expand_all(
        &mut rewriter,
        |b, inst, op, bits| division::divides(op) && bits <= options.most_bits && is_usable(b, b.operand(inst, 1)),
        |b, op, bits, operands| if bits < 32 { widen(b, op, bits, operands, divide) } else { divide(b, op, &operands) },
    )
}

fn is_usable(b: &Builder, divisor: Def) -> bool {
    match b.op(divisor) {
        Op::ConstVec => b.operands(divisor).iter().all(|&scalar| is_usable(b, scalar)),
        _ => b.as_const(divisor).is_some_and(|value| value != 0),
    }
}
