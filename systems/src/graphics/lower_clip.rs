//! Applies user clip planes.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::SystemValue;
use tepui_core::shader::{BakedState, BuiltinSlot, IoSlots, Location, Modes, Stage, Variable, VariableFlags};
use tepui_core::{Builder, Flags, Op, Progress, Result, Rewriter, Shape, unsupported};

use super::interface::{F32, Interface, InterfaceItem, before_export, surround, system_value};

const DISTANCES: [Location; 2] =
    [Location::Builtin(BuiltinSlot::ClipDistance), Location::Builtin(BuiltinSlot::ClipDistance1)];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// A bit for each plane that is enabled.
    planes: u8,
    /// The location of the output that is clipped, if that is not the position.
    clip_vertex: Option<u32>,
    /// Whether a fragment shader discards what lies behind a plane, for hardware that does not clip by distances.
    discard: bool,
}

/// Makes a shader that has no clip distances of its own write the distance to each plane of the system value
/// `clip_planes`. Disabled planes get 0.
pub fn lower_clip(options: InMut<Options>, mut shader: Single<Interface>, mut rewriter: Rewriter) -> Progress {
    let (stage, shader) = (shader.info.stage, &mut *shader);
    let vertex = options.clip_vertex.map_or(Location::Builtin(BuiltinSlot::Position), Location::User);
    let applies = options.planes != 0
        && match stage {
            Stage::Fragment => options.discard,
            _ => stage.writes_vertices() && stage != Stage::TessControl,
        };
    if !applies || !shader.bake(BakedState::CLIP_PLANES, &rewriter)? {
        return Ok(false);
    }
    if stage == Stage::Fragment {
        return discard(shader, &mut rewriter, options.planes).map(|()| true);
    }
    let takes_first_distance = |variable: &Variable| {
        let is_cull = variable.mode == Modes::OUTPUT && variable.flags.contains(VariableFlags::PACKED_CULL);
        is_cull && variable.io.is_some_and(|io| io.location == DISTANCES[0] && io.component == 0)
    };
    if shader.variables.iter().any(|(_, variable)| takes_first_distance(variable)) {
        return Err(unsupported!("user clip planes where cull distances are packed into their slots"));
    }
    if !shader.writes(&rewriter, vertex) || DISTANCES.iter().any(|&own| shader.writes(&rewriter, own)) {
        return Ok(true);
    }
    if stage == Stage::Mesh {
        return Err(unsupported!("user clip planes in a mesh shader"));
    }
    let (shadow, slots) =
        (shader.shadow(&mut rewriter, vertex, 0, false)?, distance_slots(shader, Modes::OUTPUT, options.planes)?);
    before_export(&mut rewriter, stage, |b| {
        let vertex = shader.current(b, shadow);
        // Passes that draw the same vertices must clip them alike.
        b.float_flags = Flags::EXACT;
        for (first, slot) in [0, 4].into_iter().zip(slots).filter_map(|(first, slot)| Some((first, slot?))) {
            let mut distances = Components::new();
            for plane in first..first + 4 {
                let mut distance = None;
                let coordinates = (0..).zip(vertex).filter(|_| options.planes >> plane & 1 == 1);
                for (axis, coordinate) in coordinates.filter_map(|(axis, coordinate)| Some((axis, coordinate?))) {
                    let (coordinate, factor) =
                        (b.f2f(coordinate, 32), system_value(b, SystemValue::ClipPlanes, 4 * plane + axis));
                    distance = Some(match distance {
                        Some(sum) => b.ffma(coordinate, factor, sum),
                        None => b.fmul(coordinate, factor),
                    });
                }
                distances.push(distance.unwrap_or_else(|| b.u32(0)));
            }
            let distances = b.vec(&distances);
            shader.store(b, slot, distances);
        }
    })?;
    Ok(true)
}

/// The slots up to that of the last plane.
fn distance_slots(shader: &mut InterfaceItem, mode: Modes, planes: u8) -> Result<[Option<IoSlots>; 2]> {
    let first = shader.slot(mode, DISTANCES[0], F32, 4)?;
    Ok([Some(first), (planes > 15).then(|| shader.slot(mode, DISTANCES[1], F32, 4)).transpose()?])
}

/// Clipped fragments become helpers, because their neighbours may take derivatives.
fn discard(shader: &mut InterfaceItem, rewriter: &mut Rewriter, planes: u8) -> Result<()> {
    let slots = distance_slots(shader, Modes::INPUT, planes)?;
    let test = |b: &mut Builder| {
        let mut is_clipped = b.bool(false);
        for plane in (0..8).filter(|plane| planes >> plane & 1 == 1) {
            let Some(slot) = slots[usize::from(plane / 4)] else { continue };
            let distance =
                shader.access(b, Op::LoadInterpolatedInput, Shape::B32, IoSlots { component: plane % 4, ..slot }, &[]);
            let is_behind = b.flt(distance, 0.0);
            is_clipped = b.or(is_clipped, is_behind);
        }
        b.intrinsic(Op::Demote, Shape::VOID, &[is_clipped]);
    };
    surround(rewriter, test, |_| {})
}
