//! Replaces dynamic offsets into inputs by constant ones.

use bevy_ecs::prelude::*;
use tepui_core::builder::Components;
use tepui_core::shader::{IoTable, Modes};
use tepui_core::{Class, Edit, Op, Progress, Rewriter, View};

use super::slots;

/// Makes a load of an input at a dynamic offset read every slot that it could mean, and select one. It runs between
/// `lower_io` and `io_add_const_offset_to_base`.
pub fn lower_indirect_inputs(table: Single<&IoTable>, mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::IO, |b, inst| {
        let (offset, shape, slots) = (b.operand(inst, 0), b.shape(inst), table.0[b.attr(inst)]);
        if b.op(inst).io_mode() != Modes::INPUT || b.op(offset) == Op::Const {
            return Ok(Edit::Keep);
        }
        let mut operands: Components = b.operands(inst).iter().copied().collect();
        let mut chosen = None;
        for slot in 0..=slots.count.saturating_sub(slots::of_value(shape, slots.component)) {
            operands[0] = b.u32(slot);
            let (value, is_here) = (b.emit_like(inst, shape, &operands), b.ieq(offset, slot));
            let is_here = b.splat(is_here, shape.components);
            chosen = Some(chosen.map_or(value, |other| b.select(is_here, value, other)));
        }
        Ok(chosen.map_or(Edit::Keep, Edit::Replace))
    })
}
