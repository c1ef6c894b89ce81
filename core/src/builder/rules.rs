//! The rewrite rules of `rules.txt`, compiled to a matcher by the build script.

use super::{Arg, Builder};
use crate::op::eval::{decode_float, encode_float, mask, sign_extend};
use crate::{Def, Flags, Op, View};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// Lets the tests see that each rule was tried.
#[inline(always)]
fn note_applied(_rule: &'static str) {
    #[cfg(test)]
    super::rule_tests::APPLIED.with_borrow_mut(|applied| applied.push(_rule));
}

#[inline]
fn is_int(b: &Builder, def: Def, value: i64) -> bool {
    b.as_const(def).is_some_and(|bits| bits == value as u64 & mask(b.bits(def)))
}

#[inline]
fn is_float(b: &Builder, def: Def, value: f64) -> bool {
    b.as_const(def).is_some_and(|bits| bits == encode_float(value, b.bits(def)))
}

/// Whether a rule may change the result of an instruction with these flags.
#[inline]
fn is_loose(flags: Flags) -> bool {
    !flags.intersects(Flags::EXACT | Flags::PRESERVE)
}

/// Whether `value` is a run of ones that starts at bit 0.
fn is_low_mask(value: u64) -> bool {
    value & value.wrapping_add(1) == 0
}
