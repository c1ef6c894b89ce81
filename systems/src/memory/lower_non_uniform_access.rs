//! Makes each use of a resource take one descriptor for the whole subgroup.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{Modes, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Rewriter, Shape, View};

use super::access::UniformBindings;

const USERS: Class = Class::RESOURCE.union(Class::TEXTURE).union(Class::RAY);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Those of `uniform`, `storage` and `image` whose descriptors must be the same in all lanes. Textures, samplers
    /// and acceleration structures count as images.
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::BOUND }
    }
}

/// Puts each use of a resource that may differ between lanes in a loop, whose every iteration serves the lanes that
/// agree with the first one left. An implicit level of detail is right only where the lanes of a quad agree.
pub fn lower_non_uniform_access(
    options: InMut<Options>,
    variables: Single<&Variables>,
    mut rewriter: Rewriter,
    mut uniform_bindings: Local<UniformBindings>,
) -> Progress {
    let mut progress = false;
    for function in rewriter.functions().ids() {
        if !rewriter.body(function).classes().contains(Class::NON_UNIFORM) {
            continue;
        }
        uniform_bindings.gather(&variables);
        progress |= rewriter.edit_function(function, USERS, |b, inst| {
            let positions: ArrayVec<usize, 2> = b.varying_handles(inst).collect();
            if positions.is_empty() {
                return Ok(Edit::Keep);
            }
            let is_image = b.op(inst).is(Class::IMAGE | Class::TEXTURE | Class::RAY);
            let mode = if is_image { Modes::IMAGE } else { uniform_bindings.mode_of(b, b.operand(inst, 0)) };
            Ok(if options.modes.contains(mode) { one_at_a_time(b, inst, &positions) } else { Edit::Keep })
        })?;
    }
    Ok(progress)
}

fn one_at_a_time(b: &mut Builder, inst: Inst, positions: &[usize]) -> Edit {
    let (mut operands, shape): (Components, Shape) = (b.operands(inst).iter().copied().collect(), b.shape(inst));
    let label = b.begin_loop(&[], Flags::DONT_UNROLL);
    let mut is_served = b.bool(true);
    for &position in positions {
        let own: Def = operands[position];
        // A combined image is its own sampler.
        if position > 0 && own == b.operand(inst, 0) {
            operands[position] = operands[0];
            continue;
        }
        operands[position] = b.intrinsic(Op::ReadFirstLane, Shape::B32, &[own]);
        let agrees = b.ieq(own, operands[position]);
        is_served = b.and(is_served, agrees);
    }
    b.if_then(is_served, |b| {
        let result = b.emit_like(inst, shape, &operands);
        // Phis may have been made scalars already.
        let scalars = if shape.is_void() { Components::new() } else { b.components(result) };
        b.break_to(label, &scalars);
    });
    b.end_loop(&[]);
    let scalars: Components = b.results().iter().copied().collect();
    if shape.is_void() { Edit::Remove } else { Edit::Replace(b.vec(&scalars)) }
}
