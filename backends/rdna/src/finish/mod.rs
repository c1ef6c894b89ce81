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
}

impl Placed {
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
