//! Says early how long a lane's part of a matrix is, so that loops over it can be unrolled.

use bevy_ecs::prelude::*;
use tepui_core::op::Cooperative;
use tepui_core::shader::Info;
use tepui_core::{Class, Edit, Op, Progress, Rewriter, View};

use super::layout::Layout;

/// Replaces the length of each cooperative matrix by the one that `lower_cooperative_matrices` gives it.
pub fn lower_cooperative_lengths(info: Single<&Info>, mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::COOPERATIVE, |b, inst| {
        if b.op(inst) != Op::CooperativeLength {
            return Ok(Edit::Keep);
        }
        let layout = Layout::of(b.attr::<Cooperative>(inst).matrix, info.subgroup_size)?;
        Ok(Edit::Replace(b.u32(layout.length.into())))
    })
}
