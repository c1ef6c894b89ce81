//! What a compiler needs of a back end.

use bevy_ecs::prelude::*;
use tepui_core::Result;
use tepui_core::schedule::SystemInfo;

use crate::{Compiled, Options};

/// Turns IR into code. Each [`Target`](crate::Target) has one, and a driver gives its own to
/// [`Config::for_backend`](crate::Config::for_backend). `examples/extend.rs` has a whole one.
///
/// The work is done by systems, which keep their results in resources of the compiler's world.
pub trait Backend: Send + Sync {
    /// Goes into cache keys and stored IR, so it must differ wherever the code may.
    fn name(&self) -> &str;

    /// The systems that it adds to those of the front end and the shared ones.
    fn systems(&self) -> &'static [SystemInfo];

    /// Its default schedule, in TOML. The IR is final before the stage called [`BACKEND`](crate::BACKEND).
    fn schedule(&self) -> String;

    /// Adds the resources of its systems to a new world.
    fn install(&self, world: &mut World);

    /// Forgets the last result, and takes the options of the next compile.
    fn start(&self, world: &mut World, options: &Options) -> Result<()>;

    /// Fills in the code and what it needs, once the schedule has run. The rest is filled in already, from the IR.
    fn describe(&self, world: &World, result: &mut Compiled) -> Result<()>;

    /// A system that runs before lowering and keeps what it learns from the declarations, such as a layout of
    /// descriptors. When stored IR is resumed, it runs again on the variables that it saw. It must not read functions.
    fn configure(&self) -> Option<&'static str> {
        None
    }

    /// Those of its systems whose results all later ones in [its list](Self::systems) work on. A schedule must run them
    /// in order, and again after any earlier or shared system, which may have changed what they saw.
    fn phases(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it takes [verbatim](tepui_core::shader::verbatim) IR, and so needs a module of SPIR-V.
    fn is_verbatim(&self) -> bool {
        false
    }

    /// Whether the schedule must run again, for the next entry point of a module that is read verbatim.
    fn is_partial(&self, _world: &World) -> bool {
        false
    }
}
