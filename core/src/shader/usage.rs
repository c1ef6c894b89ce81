//! What a shader uses, for the driver that links it and sets up the state around it.

use bevy_ecs::prelude::*;

use super::{BuiltinSlot, Location};
use crate::op::SystemValue;
use crate::{Error, Result, set_bits};

/// A bit for each location: first those that have numbers, then the built-in ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotSet(pub u128);

impl SlotSet {
    /// How many locations have numbers.
    pub const NUMBERED: u32 = 96;

    fn bit(location: Location) -> Option<u128> {
        match location {
            Location::User(number) => (number < SlotSet::NUMBERED).then(|| 1 << number),
            Location::Builtin(slot) => Some(1 << (SlotSet::NUMBERED + slot as u32)),
        }
    }

    pub fn insert(&mut self, location: Location) -> Result<()> {
        let over = || Error::Limit(format!("location {location} is over {}", SlotSet::NUMBERED - 1));
        self.0 |= SlotSet::bit(location).ok_or_else(over)?;
        Ok(())
    }

    pub fn contains(self, location: Location) -> bool {
        SlotSet::bit(location).is_some_and(|bit| self.0 & bit != 0)
    }

    /// How many of its locations come before this one.
    pub fn rank(self, location: Location) -> u32 {
        (self.0 & SlotSet::bit(location).unwrap_or(0).wrapping_sub(1)).count_ones()
    }

    pub fn iter(self) -> impl Iterator<Item = Location> {
        set_bits(self.0).filter_map(|bit| match bit.checked_sub(SlotSet::NUMBERED) {
            Some(slot) => BuiltinSlot::from_repr(slot as usize).map(Location::Builtin),
            None => Some(Location::User(bit)),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SystemValueSet(u128);

impl SystemValueSet {
    pub fn insert(&mut self, value: SystemValue) {
        self.0 |= 1 << value as u32;
    }

    pub fn contains(self, value: SystemValue) -> bool {
        self.0 >> value as u32 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = SystemValue> {
        set_bits(self.0).filter_map(|bit| SystemValue::from_repr(bit as u8))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct UsageFlags: u8 {
        const TERMINATES = 1;
        const DEMOTES = 1 << 1;
        /// A fragment shader must run for each sample.
        const SAMPLE_SHADING = 1 << 2;
        /// It writes the second source of blending.
        const DUAL_SOURCE = 1 << 3;
    }
}

/// Empty until `gather_info` has run, and not kept up to date by later systems.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    pub inputs_read: SlotSet,
    pub outputs_written: SlotSet,
    pub outputs_read: SlotSet,
    /// The slots that an index chooses among as the shader runs.
    pub indirect_inputs: SlotSet,
    pub indirect_outputs: SlotSet,
    /// The slots in use that are for a whole patch. No stage has both inputs and outputs that are.
    pub patch: SlotSet,
    pub per_primitive: SlotSet,
    /// The inputs that `lower_color_inputs` has taken out of `inputs_read`.
    pub colors_read: SlotSet,
    pub framebuffer_read: SlotSet,
    pub system_values: SystemValueSet,
    pub flags: UsageFlags,
}
