//! Takes colours out of a fragment shader's ordinary inputs.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::shader::{Info, Interpolation, IoKind, IoSlots, IoTable, Location, Stage};
use tepui_core::{Class, Edit, Op, Progress, Rewriter, View};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The location of each colour. SPIR-V has no built-in for them.
    locations: Vec<u32>,
}

impl Default for Options {
    fn default() -> Options {
        Options { locations: vec![0, 1] }
    }
}

/// Turns loads of colours into `load_input` of the kind `color`, for hardware or a prologue that interpolates them
/// before the shader starts. Each still says how. Dynamic offsets, and interpolation at a sample or an offset, are
/// left alone.
pub fn lower_color_inputs(
    options: InMut<Options>,
    shader: Single<(&Info, &mut IoTable)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (info, mut table) = shader.into_inner();
    if info.stage != Stage::Fragment {
        return Ok(false);
    }
    rewriter.edit(Class::IO, |b, inst| {
        let (op, slots) = (b.op(inst), table.0[b.attr(inst)]);
        let is_plain = matches!(op, Op::LoadInput | Op::LoadInterpolatedInput) && slots.kind == IoKind::Plain;
        let offset = b.as_const(b.operand(inst, 0)).filter(|&offset| offset < slots.count.into());
        let location = offset.and_then(|offset| slots.location.offset_by(offset as u32));
        let color = options.locations.iter().position(|&color| Some(Location::User(color)) == location);
        let Some((color, location)) = color.zip(location).filter(|_| is_plain && b.bits(inst) < 64) else {
            return Ok(Edit::Keep);
        };
        let interpolation = if op == Op::LoadInput { Interpolation::Flat } else { slots.interpolation };
        let slots = IoSlots { base: color as u32, location, count: 1, interpolation, kind: IoKind::Color, ..slots };
        let offset = b.u32(0);
        Ok(Edit::Replace(b.emit(Op::LoadInput, b.shape(inst), &[offset], table.0.intern(slots), b.flags(inst))))
    })
}
