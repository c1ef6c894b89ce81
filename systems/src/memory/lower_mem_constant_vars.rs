//! Moves constant variables into the constant data.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::Progress;
use tepui_core::body::BodyMut;
use tepui_core::shader::{ConstantData, Derefs, Functions, MemorySizes, Modes, Types, Variables};

use super::layout::Rule;
use super::lower_vars_to_explicit_types::{self as explicit, Scratch, lower_vars_to_explicit_types};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    rule: Rule,
}

/// Lays out constant variables, appends their values to the constant data, and gives explicit types to the pointers
/// into constant memory even if there is no such variable. Other memory can then be laid out later, by another rule.
pub fn lower_mem_constant_vars(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Variables, &mut Derefs)>,
    memory: Single<(&mut MemorySizes, &mut ConstantData)>,
    functions: Single<&Functions>,
    bodies: Query<BodyMut>,
    scratch: Local<Scratch>,
) -> Progress {
    let mut options = explicit::Options { modes: Modes::CONSTANT, rule: options.rule };
    lower_vars_to_explicit_types(InMut(&mut options), shader, memory, functions, bodies, scratch)
}
