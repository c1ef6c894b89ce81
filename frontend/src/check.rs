//! The validator, as a system.

use bevy_ecs::prelude::*;
use tepui_core::shader::{Info, ShaderView};
use tepui_core::{Error, Progress};

/// Fails unless the IR is valid. Whatever the input, invalid IR is a fault of the systems before this one.
pub fn validate(world: &World, shader: Single<Entity, With<Info>>) -> Progress {
    let outcome = tepui_core::validate::validate(&ShaderView::new(world, *shader));
    outcome.map(|()| false).map_err(|error| Error::Internal(error.to_string()))
}
