//! Where lowered accesses to inputs and outputs go.

use bevy_ecs::prelude::*;
use strum::{EnumString, IntoStaticStr};

use super::{Interpolation, Location};
use crate::{Interned, IoId};

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// The immediate of an IO instruction: the slots that its offset may reach. A slot has four 32-bit components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IoSlots {
    /// The driver's number for the first slot.
    pub base: u32,
    /// The interface's name for the first slot.
    pub location: Location,
    pub count: u32,
    /// The first component that is accessed.
    pub component: u8,
    pub blend_index: u8,
    /// The slots hold a copy of the variable for each view, and all the copies have the same location.
    pub per_view: bool,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

#[derive(Component, Clone, Debug, Default)]
pub struct IoTable(pub Interned<IoId, IoSlots>);
