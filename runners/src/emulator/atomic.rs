//! Atomic operations, the same in LDS and in memory.

use tepui_rdna::isa::{Flags, Opcode, OperandType};

use super::float::{self, Float};
use super::wave::extend;

#[derive(Clone, Copy)]
enum Kind {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    ReverseSubtract,
    Increment,
    Decrement,
    Min,
    Max,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    kind: Kind,
    pub ty: OperandType,
}

impl Atomic {
    /// The mnemonics say the operation in one word, whatever the memory.
    pub fn of(op: Opcode) -> Option<Atomic> {
        let info = op.info();
        let kind = info.name.split('_').find_map(|word| match word {
            "swap" | "storexchg" => Some(Kind::Swap),
            "cmpswap" | "cmpstore" => Some(Kind::CompareSwap),
            "add" => Some(Kind::Add),
            "sub" => Some(Kind::Subtract),
            "rsub" => Some(Kind::ReverseSubtract),
            "inc" => Some(Kind::Increment),
            "dec" => Some(Kind::Decrement),
            "min" | "smin" | "umin" => Some(Kind::Min),
            "max" | "smax" | "umax" => Some(Kind::Max),
            "and" => Some(Kind::And),
            "or" => Some(Kind::Or),
            "xor" => Some(Kind::Xor),
            _ => None,
        })?;
        let ty = if info.dst[0].is_none() { info.src[2] } else { info.dst[0] };
        info.has(Flags::ATOMIC).then_some(Atomic { kind, ty })
    }

    /// What replaces `old`. Only a compare-and-swap looks at `expected`.
    pub fn apply(self, old: u64, data: u64, expected: u64) -> u64 {
        let float = Float::of_width(self.ty.bits());
        let on_floats = |op: fn(f64, f64) -> f64| float.narrow(op(float.widen(old), float.widen(data)), false);
        let is_float = self.ty.is_float();
        let data_is_less =
            if self.ty.is_signed() { (extend(data, self.ty) as i64) < extend(old, self.ty) as i64 } else { data < old };
        let is_expected = if is_float { float.widen(old) == float.widen(expected) } else { old == expected };
        match self.kind {
            Kind::Add if is_float => on_floats(|a, b| a + b),
            Kind::Min if is_float => on_floats(float::min),
            Kind::Max if is_float => on_floats(float::max),
            Kind::Swap => data,
            Kind::CompareSwap => {
                if is_expected {
                    data
                } else {
                    old
                }
            }
            Kind::Add => old.wrapping_add(data),
            Kind::Subtract => old.wrapping_sub(data),
            Kind::ReverseSubtract => data.wrapping_sub(old),
            Kind::Increment => {
                if old >= data {
                    0
                } else {
                    old + 1
                }
            }
            Kind::Decrement => {
                if old == 0 || old > data {
                    data
                } else {
                    old - 1
                }
            }
            Kind::Min => {
                if data_is_less {
                    data
                } else {
                    old
                }
            }
            Kind::Max => {
                if data_is_less {
                    old
                } else {
                    data
                }
            }
            Kind::And => old & data,
            Kind::Or => old | data,
            Kind::Xor => old ^ data,
        }
    }
}
