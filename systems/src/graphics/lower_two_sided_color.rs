//! Gives the back of a primitive colours of its own.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{BakedState, Interpolation, IoSlots, Location, Modes, Stage};
use tepui_core::{Class, Edit, Flags, Op, Progress, Rewriter, Shape, View};

use super::interface::{F32, Interface, repeat};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    colors: Vec<Color>,
}

/// The locations of a colour's two sides.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Color {
    front: u32,
    back: u32,
}

/// Makes each read of a front colour give the back colour, interpolated in the same way, if the primitive faces away.
pub fn lower_two_sided_color(
    options: InMut<Options>,
    mut shader: Single<Interface>,
    mut rewriter: Rewriter,
) -> Progress {
    let applies = shader.info.stage == Stage::Fragment && !options.colors.is_empty();
    if !applies || !shader.bake(BakedState::TWO_SIDED_COLOR, &rewriter)? {
        return Ok(false);
    }
    rewriter.edit(Class::IO, |b, inst| {
        let (op, shape, front, mut chosen) = (b.op(inst), b.shape(inst), shader.table.0[b.attr(inst)], None);
        for color in options.colors.iter().filter(|_| op.io_mode() == Modes::INPUT && shape.bits < 64) {
            let Some(offset) = shader.offset_of(b, inst, Location::User(color.front)) else { continue };
            let IoSlots { base, location, .. } = shader.slot(Modes::INPUT, Location::User(color.back), F32, 4)?;
            let interpolation = if op == Op::LoadInput { Interpolation::Flat } else { front.interpolation };
            let backs = shader.variables.iter_mut().filter(|(_, variable)| variable.mode == Modes::INPUT);
            for io in backs.filter_map(|(_, variable)| variable.io.as_mut()).filter(|io| io.location == location) {
                io.interpolation = interpolation;
            }
            let rest: Components = b.operands(inst)[1..].iter().copied().collect();
            let otherwise = chosen.unwrap_or_else(|| repeat(b, inst));
            let back = shader.access(b, op, shape, IoSlots { base, location, count: 1, ..front }, &rest);
            let facing = SystemValueRead { value: SystemValue::FrontFacing, component: 0, largest: u32::MAX };
            let faces_front = b.emit(Op::SystemValue, Shape::BOOL, &[], facing, Flags::empty());
            let is_elsewhere = b.ine(b.operand(inst, 0), offset);
            let stays = b.or(faces_front, is_elsewhere);
            let stays = b.splat(stays, shape.components);
            chosen = Some(b.select(stays, otherwise, back));
        }
        Ok(chosen.map_or(Edit::Keep, Edit::Replace))
    })?;
    Ok(true)
}
