//! Which bits of a value can be set. It is worked out on demand, a few instructions deep.

use super::eval::mask;
use super::{Op, SystemValueRead};
use crate::body::Tables;
use crate::{Def, View};

const DEPTH: u32 = 5;

pub(crate) fn possible_ones(code: &Tables, def: Def) -> u64 {
    search(code, def, DEPTH)
}

/// The bits of every number up to `largest`.
fn up_to(largest: u64) -> u64 {
    mask((64 - largest.leading_zeros()) as u8)
}

fn search(code: &Tables, def: Def, depth: u32) -> u64 {
    let op = code.op(def);
    if op == Op::Const {
        return code.attr(def);
    }
    let bits = code.bits(def);
    let all = mask(bits);
    if depth == 0 {
        return all;
    }
    let of = |position: usize| search(code, code.operand(def, position), depth - 1);
    let count = |position: usize| code.as_const(code.operand(def, position)).map(|count| count as u8 & (bits - 1));
    let multiples_of = |zeros: u32| u64::MAX.checked_shl(zeros).unwrap_or(0);
    all & match op {
        Op::And => of(0) & of(1),
        Op::Or | Op::Xor => of(0) | of(1),
        Op::Select => of(1) | of(2),
        Op::IAdd => {
            let (a, b) = (of(0), of(1));
            if a & b == 0 { a | b } else { up_to(a.saturating_add(b)) & multiples_of((a | b).trailing_zeros()) }
        }
        Op::IMul => {
            let (a, b) = (of(0), of(1));
            up_to(a.saturating_mul(b)) & multiples_of(a.trailing_zeros() + b.trailing_zeros())
        }
        Op::Shl => count(1).map_or(all, |count| of(0) << count),
        Op::UShr => count(1).map_or_else(|| up_to(of(0)), |count| of(0) >> count),
        Op::UBfe => count(2).map_or(all, mask),
        Op::UMin => up_to(of(0).min(of(1))),
        Op::UDiv => {
            code.as_const(code.operand(def, 1)).and_then(|divisor| of(0).checked_div(divisor)).map_or(all, up_to)
        }
        Op::UMod => code.as_const(code.operand(def, 1)).map_or(all, |divisor| up_to(divisor.wrapping_sub(1))),
        Op::U2U8 | Op::U2U16 | Op::U2U32 | Op::U2U64 => of(0),
        Op::BitCount => 127,
        Op::SystemValue => up_to(code.attr::<SystemValueRead>(def).largest.into()),
        _ => all,
    }
}
