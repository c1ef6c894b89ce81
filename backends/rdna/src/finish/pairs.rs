//! Pairs vector instructions for dual issue, which gfx1100 has in wave32.

use bevy_ecs::prelude::*;
use tepui_core::Progress;

use super::shrink::swap_sources;
use super::{Placed, Step, Steps};
use crate::Output;
use crate::isa::{Chip, Flags, Form, Reg, RegRange, check_pair};

/// How far ahead a partner is looked for.
const WINDOW: usize = 12;

/// Registers, as one bit for each number modulo 128 in each file. A false match costs only a pair.
#[derive(Clone, Copy, Default)]
struct Set([u128; 2]);

impl Set {
    #[inline]
    fn of(ranges: impl Iterator<Item = RegRange>) -> Set {
        ranges.fold(Set::default(), |mut set, RegRange { first, dwords }| {
            set.0[usize::from(first.is_vgpr())] |= ((1u128 << dwords) - 1).rotate_left(first.0.into());
            set
        })
    }

    #[inline]
    fn meets(self, other: Set) -> bool {
        self.0[0] & other.0[0] | self.0[1] & other.0[1] != 0
    }

    #[inline]
    fn add(&mut self, other: Set) {
        self.0 = [self.0[0] | other.0[0], self.0[1] | other.0[1]];
    }
}

/// Moves an independent instruction up beside each one that can issue with it.
pub fn rdna_pair(mut steps: Single<&mut Steps>, output: Res<Output>) -> Progress {
    let launch = &output.kernel.launch;
    if launch.chip != Chip::Gfx1100 || launch.wave_size != 32 {
        return Ok(false);
    }
    let (mut rest, mut progress) = (&mut steps.steps[..], false);
    while !rest.is_empty() {
        let is_paired = pair_first(rest);
        progress |= is_paired;
        rest = &mut rest[1 + usize::from(is_paired)..];
    }
    Ok(progress)
}

#[inline]
fn is_pairable(placed: &Placed) -> bool {
    placed.inst.op.dual_code().is_some() && placed.inst.form == Form::Native && placed.inst.dpp.is_none()
}

#[inline]
fn pair_first(steps: &mut [Step]) -> bool {
    let first = match &steps[0] {
        Step::Inst(first) if is_pairable(first) => *first,
        _ => return false,
    };
    // Both halves read before either writes, so the partner may overwrite what the first reads.
    let (mut written, mut touched) = (Set::of(first.writes()), Set::of(first.writes()));
    for position in 1..steps.len().min(WINDOW) {
        let Step::Inst(other) = &steps[position] else { break };
        let info = other.inst.op.info();
        if !(info.format.is_valu() || info.format.is_salu())
            || info.has(Flags::WRITES_EXEC)
            || other.inst.dst[0] == Reg::EXEC
        {
            break;
        }
        let (reads, writes) = (Set::of(other.reads()), Set::of(other.writes()));
        if is_pairable(other)
            && !reads.meets(written)
            && !writes.meets(touched)
            && let Some([first, second]) = arrange(first, *other)
        {
            steps[1..=position].rotate_right(1);
            (steps[0], steps[1]) = (Step::Inst(Placed { is_paired: true, ..first }), Step::Inst(second));
            return true;
        }
        written.add(writes);
        touched.add(writes);
        touched.add(reads);
    }
    false
}

/// The two in the order of their halves, with sources exchanged if that avoids a conflict.
fn arrange(a: Placed, b: Placed) -> Option<[Placed; 2]> {
    let [x, y] = if a.inst.op.dual_code() < b.inst.op.dual_code() { [a, b] } else { [b, a] };
    let exchanged = |mut placed: Placed| {
        let [first, second, ..] = placed.inst.src;
        placed.inst.op =
            placed.inst.op.swapped().filter(|op| op.dual_code().is_some() && first.is_vgpr() && second.is_vgpr())?;
        swap_sources(&mut placed);
        Some(placed)
    };
    let fits = |x: Placed, y: Placed| check_pair(&x.inst, &y.inst).is_ok().then_some([x, y]);
    fits(x, y).or_else(|| fits(x, exchanged(y)?)).or_else(|| fits(exchanged(x)?, y))
}
