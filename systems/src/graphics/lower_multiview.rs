//! Draws views as instances.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::op::SystemValue;
use tepui_core::shader::{BakedState, BuiltinSlot, Location, Modes, Stage};
use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, Shape, View, invalid, unsupported};

use super::interface::{Interface, InterfaceItem, U32, before_export, read_by, system_value};

const LAYER: Location = Location::Builtin(BuiltinSlot::Layer);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// A bit for each view. With none, there is no multiview and the view index is 0.
    view_mask: u32,
    /// An unused location that carries the view to tessellation and geometry shaders. They need one.
    location: Option<u32>,
    /// Whether a tessellation or a geometry shader follows this one.
    pass_on: bool,
}

/// The driver multiplies the number of instances by the number of views. The vertex shader takes the two apart again,
/// the last stage before rasterising writes the view as the layer, and the fragment shader reads it from there.
pub fn lower_multiview(options: InMut<Options>, mut shader: Single<Interface>, mut rewriter: Rewriter) -> Progress {
    let (stage, mask, shader) = (shader.info.stage, options.view_mask, &mut *shader);
    if !stage.writes_vertices() && stage != Stage::Fragment || !shader.bake(BakedState::MULTIVIEW, &rewriter)? {
        return Ok(false);
    }
    if stage == Stage::Mesh && mask != 0 {
        return Err(unsupported!("views as instances in a mesh shader"));
    }
    let carrier =
        || options.location.map(Location::User).ok_or_else(|| invalid!("`lower_multiview` needs a `location`"));
    let is_fixed = mask.count_ones() < 2;
    let view = |b: &mut Builder, shader: &mut InterfaceItem| match stage {
        _ if is_fixed => Ok(b.u32(mask.trailing_zeros() % 32)),
        Stage::Vertex => {
            let (_, relative) = hardware_instance(b);
            let ordinal = b.umod(relative, mask.count_ones());
            Ok(nth_view(b, mask, ordinal))
        }
        Stage::Fragment => {
            shader.slot(Modes::INPUT, LAYER, U32, 1).map(|slot| shader.access(b, Op::LoadInput, Shape::B32, slot, &[]))
        }
        _ => {
            let (slot, first) = (shader.slot(Modes::INPUT, carrier()?, U32, 1)?, b.u32(0));
            Ok(shader.access(b, Op::LoadPerVertexInput, Shape::B32, slot, &[first]))
        }
    };
    rewriter.edit(Class::SYSTEM_VALUE, |b, inst| {
        let value = match read_by(b, inst) {
            Some((SystemValue::ViewIndex, _)) => view(b, shader)?,
            Some((SystemValue::InstanceIndex, _)) if !is_fixed => {
                let (base, relative) = hardware_instance(b);
                let instance = b.udiv(relative, mask.count_ones());
                b.iadd(base, instance)
            }
            Some((SystemValue::RelativeInstance, _)) if !is_fixed => {
                let relative = system_value(b, SystemValue::RelativeInstance, 0);
                b.udiv(relative, mask.count_ones())
            }
            _ => return Ok(Edit::Keep),
        };
        Ok(Edit::Replace(b.u2u(value, b.bits(inst))))
    })?;
    let passes_on = options.pass_on || stage == Stage::TessControl;
    if stage == Stage::Fragment || mask == 0 || passes_on && is_fixed {
        return Ok(true);
    }
    let slot = shader.slot(Modes::OUTPUT, if passes_on { carrier()? } else { LAYER }, U32, 1)?;
    let mut outcome = Ok(true);
    before_export(&mut rewriter, stage, |b| match view(b, shader) {
        Ok(view) if stage == Stage::TessControl => {
            let vertex = system_value(b, SystemValue::InvocationId, 0);
            shader.access(b, Op::StorePerVertexOutput, Shape::VOID, slot, &[view, vertex]);
        }
        Ok(view) => shader.store(b, slot, view),
        Err(error) => outcome = Err(error),
    })?;
    outcome
}

/// The base, and the count from there.
fn hardware_instance(b: &mut Builder) -> (Def, Def) {
    let [index, base] = [SystemValue::InstanceIndex, SystemValue::BaseInstance].map(|value| system_value(b, value, 0));
    (base, b.isub(index, base))
}

/// The position of one of the bits that are set. Each gap in the mask adds to the views after it.
fn nth_view(b: &mut Builder, mask: u32, ordinal: Def) -> Def {
    let (mut skipped, mut known) = (b.u32(mask.trailing_zeros()), mask.trailing_zeros());
    for (index, view) in (0u32..).zip((0..32).filter(|view| mask >> view & 1 == 1)) {
        if view - index != known {
            known = view - index;
            let is_past_gap = b.uge(ordinal, index);
            skipped = b.select(is_past_gap, known, skipped);
        }
    }
    b.iadd(ordinal, skipped)
}
