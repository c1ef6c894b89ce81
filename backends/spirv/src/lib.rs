//! Tepui's back end that writes SPIR-V.
//!
//! It takes [verbatim](tepui_core::shader::verbatim) IR, one entry point at a time, and writes each as one function
//! among the declarations of the module that was read.

mod breaks;
mod globals;
mod module;
mod select;
mod specs;
mod strip;
mod structure;
mod words;
mod write;

use bevy_ecs::prelude::*;
pub use specs::{set_spec_default, spec_defaults};
use tepui_core::schedule::SystemInfo;
pub use words::{body_instructions, listing};
use write::Functions as WrittenFunctions;

pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    breaks::spirv_lower_breaks [] "Turns the breaks that SPIR-V forbids into flags and breaks that it allows";
    globals::spirv_index_globals [] "Finds the declarations of the module that was read";
    select::spirv_select [] "Gives each value a type, and chooses its instruction";
    write::spirv_write_function [] "Writes the blocks and instructions of the entry point";
    module::spirv_write_module [] "Joins the functions with the declarations that are still needed";
    strip::spirv_strip_debug [] "Removes names, lines and source text from the finished module";
};

/// The tables that this crate defines.
pub const TABLES: &[tepui_core::schedule::TableName] = tepui_core::tables! {
    globals::Globals, structure::Structure, select::Selection, self::WrittenFunctions, self::Output
};

/// The choices among the schedules that come with the back end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    /// Whether loops stay even if their author asks for unrolling.
    pub for_size: bool,
    /// Whether names, lines and source text are removed.
    pub strips_debug: bool,
}

impl Recipe {
    /// The whole schedule, in TOML.
    pub fn schedule(self) -> String {
        let loops = if self.for_size { "\"none\"" } else { "\"requested\"" };
        let strip =
            if self.strips_debug { "\n[[stage]]\nname = \"strip\"\nsystems = [\"spirv_strip_debug\"]\n" } else { "" };
        include_str!("schedule.toml").replace("\"requested\"", loops) + strip
    }
}

/// What the back end makes. Its allocations are reused by the next compile.
#[derive(Resource, Debug, Default)]
pub struct Output {
    words: Vec<u32>,
    /// Whether an entry point has been written, and more are to come.
    is_partial: bool,
}

impl Output {
    /// Sets a world up for the back end's systems.
    pub fn install(world: &mut World) {
        world.init_resource::<Output>();
        world.init_resource::<globals::Globals>();
        world.init_resource::<structure::Structure>();
        world.init_resource::<select::Selection>();
        world.init_resource::<write::Functions>();
    }

    /// Forgets the last module, before another compile or the next entry point.
    pub fn reset(&mut self) {
        self.words.clear();
        self.is_partial = false;
    }

    /// Whether the schedule must run again, for the module's next entry point.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// The module, once it is written.
    pub fn words(&self) -> Option<&[u32]> {
        (!self.words.is_empty()).then_some(&self.words)
    }
}
