//! Tepui's lowering and optimisation passes. Each is a bevy system in a file of its own.

use tepui_core::schedule::SystemInfo;

/// Every system of this crate, with the classes of ops that give it work.
pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {};
