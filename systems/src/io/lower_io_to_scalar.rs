//! Splits IO instructions by component.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{IoSlots, IoTable, Modes};
use tepui_core::{Class, Edit, Op, Progress, Rewriter, Shape, View};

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

/// Gives each scalar of a load or a store an instruction of its own. A 64-bit scalar stays whole, and may move on to
/// the next slot. Undefined scalars are not stored.
pub fn lower_io_to_scalar(
    options: InMut<Options>,
    mut table: Single<&mut IoTable>,
    mut rewriter: Rewriter,
) -> Progress {
    rewriter.edit(Class::IO, |b, inst| {
        let (op, data, whole) = (b.op(inst), slots::data_shape(b, inst), table.0[b.attr(inst)]);
        if data.components == 1 || !options.modes.contains(op.io_mode()) {
            return Ok(Edit::Keep);
        }
        let (is_store, mut scalars) = (b.shape(inst).is_void(), Components::new());
        for index in 0..data.components {
            let mut operands: Components = b.operands(inst).iter().copied().collect();
            if is_store {
                operands[1] = b.extract(operands[1], index);
                if b.op(operands[1]) == Op::Undef {
                    continue;
                }
            }
            let component = u32::from(whole.component) + u32::from(index) * slots::component_width(data.bits);
            operands[0] = b.iadd(operands[0], component / 4);
            let id = table.0.intern(IoSlots { component: (component % 4) as u8, ..whole });
            let shape = if is_store { Shape::VOID } else { Shape::scalar(data.bits) };
            scalars.push(b.emit(op, shape, &operands, id, b.flags(inst)));
        }
        Ok(if is_store { Edit::Remove } else { Edit::Replace(b.vec(&scalars)) })
    })
}
