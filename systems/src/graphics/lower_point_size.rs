//! Keeps the point size within the hardware's range.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{BakedState, BuiltinSlot, Location, Modes, Stage};
use tepui_core::{Builder, Class, Edit, Progress, Rewriter, Shape, View, invalid, unsupported};

use super::interface::{F32, Interface, before_export};

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    min: Option<f64>,
    max: Option<f64>,
    /// The size to write if the shader writes none.
    default: Option<f64>,
}

/// Clamps the point size that leaves the last stage before rasterising. What the shader reads back is not clamped,
/// except in a mesh shader, whose outputs cannot be read.
pub fn lower_point_size(options: InMut<Options>, mut shader: Single<Interface>, mut rewriter: Rewriter) -> Progress {
    let (stage, location) = (shader.info.stage, Location::Builtin(BuiltinSlot::PointSize));
    if options.min.zip(options.max).is_some_and(|(min, max)| min > max) {
        return Err(invalid!("the least point size is above the greatest"));
    }
    let applies = stage.writes_vertices() && stage != Stage::TessControl && *options != Options::default();
    if !applies || !shader.bake(BakedState::POINT_SIZE, &rewriter)? {
        return Ok(false);
    }
    let clamp = |b: &mut Builder, size| {
        let size = options.min.map_or(size, |min| b.fmax(size, min));
        options.max.map_or(size, |max| b.fmin(size, max))
    };
    match (shader.writes(&rewriter, location), options.default) {
        (false, None) => {}
        (false, Some(_)) if stage == Stage::Mesh => return Err(unsupported!("a default point size in a mesh shader")),
        (false, Some(size)) => {
            let slot = shader.slot(Modes::OUTPUT, location, F32, 1)?;
            before_export(&mut rewriter, stage, |b| {
                let size = b.float(32, size);
                let size = clamp(b, size);
                shader.store(b, slot, size);
            })?;
        }
        (true, _) if stage == Stage::Mesh => {
            rewriter.edit(Class::IO, |b, inst| {
                if !b.shape(inst).is_void() || shader.offset_of(b, inst, location).is_none() {
                    return Ok(Edit::Keep);
                }
                let mut operands: Components = b.operands(inst).iter().copied().collect();
                operands[1] = clamp(b, operands[1]);
                b.emit_like(inst, Shape::VOID, &operands);
                Ok(Edit::Remove)
            })?;
        }
        (true, _) => {
            let shadow = shader.shadow(&mut rewriter, location, 0, true)?;
            before_export(&mut rewriter, stage, |b| {
                if let Some((slot, size)) = shadow.slot.zip(shader.current(b, shadow)[0]) {
                    let size = clamp(b, size);
                    shader.store(b, slot, size);
                }
            })?;
        }
    }
    Ok(true)
}
