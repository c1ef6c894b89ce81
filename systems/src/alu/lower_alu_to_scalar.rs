//! Splits vector instructions into scalar ones.

use bevy_ecs::prelude::*;
use tepui_core::{Progress, Rewriter};

use super::lower_alu_width::Splitter;

/// Splits ALU instructions, subgroup operations, derivatives and phis into scalars. Vectors remain only where
/// intrinsics take or give them. Everything is simplified again on the way.
pub fn lower_alu_to_scalar(mut rewriter: Rewriter, mut splitter: Local<Splitter>) -> Progress {
    splitter.run(&mut rewriter, &|_, _| 1)
}
