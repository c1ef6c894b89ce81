//! From allocated code to words.

mod copies;
mod delays;
pub mod encode;
pub mod hazards;
pub mod pairs;
pub mod resolve;
mod shrink;
pub mod waits;

use bevy_ecs::prelude::*;

use crate::isa::{Inst, Reg, RegRange, Wait};
use crate::machine::Label;

/// An instruction over physical registers. A branch has its [`Label`] as its immediate.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub inst: Inst,
    /// How many registers each result and each source takes; 0 for constants.
    pub dst_dwords: [u8; 2],
    pub src_dwords: [u8; 4],
    /// It issues together with the next.
    pub is_paired: bool,
    /// The row of [`Code`](crate::machine::Code) that it was made from.
    pub origin: u32,
    pub read: Footprint,
    pub written: Footprint,
}

/// Registers as bits. VGPRs are counted modulo 64, so a match among those may be false.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub vgprs: u64,
    sgprs: [u64; 2],
}

impl Footprint {
    #[inline(always)]
    fn of<const N: usize>(firsts: [Reg; N], dwords: [u8; N]) -> Footprint {
        let mut footprint = Footprint::default();
        for index in 0..N {
            if dwords[index] != 0 {
                footprint.add(RegRange { first: firsts[index], dwords: dwords[index].into() });
            }
        }
        footprint
    }

    /// No tuple of SGPRs straddles two words.
    #[inline(always)]
    fn add(&mut self, RegRange { first, dwords }: RegRange) {
        let bits = ((1u64 << dwords) - 1).rotate_left(first.0.into());
        match first.is_vgpr() {
            true => self.vgprs |= bits,
            false => self.sgprs[usize::from(first.0 >> 6 & 1)] |= bits,
        }
    }

    #[inline]
    pub fn sgprs(&self) -> u128 {
        u128::from(self.sgprs[1]) << 64 | u128::from(self.sgprs[0])
    }

    #[inline]
    fn union(&self, other: &Footprint) -> Footprint {
        Footprint { vgprs: self.vgprs | other.vgprs, sgprs: [0, 1].map(|word| self.sgprs[word] | other.sgprs[word]) }
    }

    #[inline]
    fn meets(&self, other: &Footprint) -> bool {
        self.vgprs & other.vgprs | self.sgprs[0] & other.sgprs[0] | self.sgprs[1] & other.sgprs[1] != 0
    }
}

impl Placed {
    #[inline(always)]
    fn new(inst: Inst, dst_dwords: [u8; 2], src_dwords: [u8; 4], origin: u32) -> Placed {
        let (read, written) = (Footprint::of(inst.src, src_dwords), Footprint::of(inst.dst, dst_dwords));
        Placed { inst, dst_dwords, src_dwords, is_paired: false, origin, read, written }
    }

    /// Whether it reads or writes any of these.
    #[inline]
    fn touches(&self, registers: RegRange) -> bool {
        let overlaps =
            |first: Reg, dwords: u8| dwords != 0 && registers.overlaps(RegRange { first, dwords: dwords.into() });
        (0..4).any(|index| overlaps(self.inst.src[index], self.src_dwords[index]))
            || (0..2).any(|index| overlaps(self.inst.dst[index], self.dst_dwords[index]))
    }

    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = RegRange> + Clone {
        ranges(self.inst.src.into_iter().zip(self.src_dwords))
    }

    #[inline]
    pub fn writes(&self) -> impl Iterator<Item = RegRange> + Clone {
        ranges(self.inst.dst.into_iter().zip(self.dst_dwords))
    }
}

#[inline]
fn ranges(operands: impl Iterator<Item = (Reg, u8)> + Clone) -> impl Iterator<Item = RegRange> + Clone {
    operands.filter(|&(_, dwords)| dwords > 0).map(|(first, dwords)| RegRange { first, dwords: dwords.into() })
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Inst(Placed),
    Label(Label),
}

/// The final code, in order.
#[derive(Component, Debug, Default)]
pub struct Steps {
    pub steps: Vec<Step>,
    /// How many labels there are.
    pub labels: usize,
}

impl Steps {
    /// The instruction that issues together with the one at this position.
    #[inline]
    fn partner(&self, placed: &Placed, position: usize) -> Option<&Placed> {
        match placed.is_paired.then(|| &self.steps[position + 1])? {
            Step::Inst(partner) => Some(partner),
            Step::Label(_) => None,
        }
    }
}

/// The `s_waitcnt` to put before a step, by the step's position, in order.
#[derive(Component, Debug, Default)]
pub struct Waits(pub Vec<(u32, Wait)>);

/// The immediate of the `s_waitcnt_depctr` to put before a step, likewise.
#[derive(Component, Debug, Default)]
pub struct Stalls(pub Vec<(u32, i32)>);

/// The immediate that waits for nothing.
const NO_STALL: i32 = 0xffff;
