//! Narrows IO instructions to the slots that they touch.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::shader::{IoSlots, IoTable, Modes};
use tepui_core::{Class, Def, Edit, Progress, Rewriter, View};

use super::slots;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::INPUT | Modes::OUTPUT }
    }
}

/// Moves a constant slot offset into the IO instruction itself, so that later systems see which slots are touched.
/// Dynamic offsets are left alone. Past the end of its variable, a load is undefined and a store vanishes.
pub fn io_add_const_offset_to_base(
    options: InMut<Options>,
    mut table: Single<&mut IoTable>,
    mut rewriter: Rewriter,
) -> Progress {
    rewriter.edit(Class::IO, |b, inst| {
        let (op, shape, slots) = (b.op(inst), b.shape(inst), table.0[b.attr(inst)]);
        // A per-view offset also picks a view, which has no location.
        let applies = options.modes.contains(op.io_mode()) && !slots.per_view;
        let Some(offset) = b.as_const(b.operand(inst, 0)).filter(|_| applies).map(|offset| offset as u32) else {
            return Ok(Edit::Keep);
        };
        let replace = |value: Def| if shape.is_void() { Edit::Remove } else { Edit::Replace(value) };
        if offset >= slots.count {
            return Ok(if shape.is_void() { Edit::Remove } else { Edit::Replace(b.undef(shape)) });
        }
        let (Some(base), Some(location)) = (slots.base.checked_add(offset), slots.location.offset_by(offset)) else {
            return Ok(Edit::Keep);
        };
        let data = slots::data_shape(b, inst);
        let narrowed = IoSlots { base, location, count: slots::of_value(data, slots.component), ..slots };
        if narrowed == slots {
            return Ok(Edit::Keep);
        }
        let mut operands: ArrayVec<Def, 3> = b.operands(inst).iter().copied().collect();
        operands[0] = b.u32(0);
        Ok(replace(b.emit(op, shape, &operands, table.0.intern(narrowed), b.flags(inst))))
    })
}
