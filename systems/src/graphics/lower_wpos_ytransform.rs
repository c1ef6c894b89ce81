//! Lets the driver turn the window upside down without another compile.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::op::SystemValue;
use tepui_core::shader::{BakedState, Stage};
use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, View};

use super::interface::{Interface, read_by, repeat, system_value};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether the shader expects pixels to be centred on whole coordinates, where the hardware has halves.
    integer_centers: bool,
    /// Whether the coordinate within a point turns over too.
    point_coord: bool,
}

/// Takes a fragment's y through the system value `window_transform`, and turns over all else that has a direction:
/// sample positions, vertical derivatives and offsets of interpolation.
pub fn lower_wpos_ytransform(
    options: InMut<Options>,
    mut shader: Single<Interface>,
    mut rewriter: Rewriter,
) -> Progress {
    if shader.info.stage != Stage::Fragment || !shader.bake(BakedState::WINDOW_TRANSFORM, &rewriter)? {
        return Ok(false);
    }
    rewriter.edit(Class::SYSTEM_VALUE | Class::CONVERGENT, |b, inst| {
        let shape = b.shape(inst);
        Ok(Edit::Replace(match (b.op(inst), read_by(b, inst)) {
            (_, Some((SystemValue::FragCoord, axis))) if axis == 1 || axis == 0 && options.integer_centers => {
                let mut coordinate = repeat(b, inst);
                if axis == 1 {
                    let (factor, offset) = (transform(b, 0, shape.bits), transform(b, 1, shape.bits));
                    coordinate = b.ffma(coordinate, factor, offset);
                }
                if options.integer_centers { b.fadd(coordinate, -0.5) } else { coordinate }
            }
            (_, Some((value, 1)))
                if value == SystemValue::SamplePosition || value == SystemValue::PointCoord && options.point_coord =>
            {
                let (fraction, factor) = (repeat(b, inst), transform(b, 0, 32));
                let (is_flipped, flipped) = (b.flt(factor, 0.0), b.fsub(1.0, fraction));
                b.select(is_flipped, flipped, fraction)
            }
            (Op::DdyCoarse | Op::DdyFine, _) => {
                let (derivative, factor) = (repeat(b, inst), transform(b, 0, shape.bits));
                let factor = b.splat(factor, shape.components);
                b.fmul(derivative, factor)
            }
            (Op::InterpInputAtOffset, _) => {
                let [offset, position] = b.args(inst);
                let (mut position, factor) = (b.components(position), transform(b, 0, b.bits(position)));
                position[1] = b.fmul(position[1], factor);
                let position = b.vec(&position);
                b.emit_like(inst, shape, &[offset, position])
            }
            _ => return Ok(Edit::Keep),
        }))
    })?;
    Ok(true)
}

fn transform(b: &mut Builder, component: u8, bits: u8) -> Def {
    let value = system_value(b, SystemValue::WindowTransform, component);
    b.f2f(value, bits)
}
