//! Where lowered accesses to inputs and outputs go.

use bevy_ecs::prelude::*;
use strum::{EnumString, IntoStaticStr};

use super::{Interpolation, Location};
use crate::{Interned, IoId};

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// What a slot holds a value for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IoKind {
    /// A vertex or a fragment.
    #[default]
    Plain,
    Patch,
    Primitive,
    /// An input that comes through the hardware's own path for colours. Its base is the colour's number.
    Color,
    /// An input that is what the colour attachment at its location holds before this fragment.
    Framebuffer,
}

/// How a 16-bit value would be extended to fill its component, for hardware that has only 32-bit slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extension {
    #[default]
    Zeros,
    Sign,
    Float,
}

/// The immediate of an IO instruction: the slots that its offset may reach. A slot has four 32-bit components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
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
    pub kind: IoKind,
    pub extension: Extension,
}

#[derive(Component, Clone, Debug, Default)]
pub struct IoTable(pub Interned<IoId, IoSlots>);
