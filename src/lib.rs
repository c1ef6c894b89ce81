//! Tepui compiles SPIR-V shaders to code for GPUs.
//!
//! ```
//! use tepui::{Compiler, Options, SpecValue, Target};
//!
//! let spirv = include_bytes!("../examples/softmax.comp.spv");
//! let mut compiler = Compiler::new(Target::Gfx1100);
//! let options = Options { spec_values: vec![(0, SpecValue::Bits(128))], ..Options::default() };
//! let shader = compiler.build(spirv, &options)?;
//! assert_eq!(shader.workgroup_size, [128, 1, 1]);
//! assert_eq!(shader.key, compiler.config().key(spirv, &options));
//! # Ok::<(), tepui::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Compile one shader after another | [`Compiler::build`] |
//! | Compile from many threads, or a batch on all cores | [`Pool`] |
//! | Compile a vertex and a fragment shader for each other | `Linker` |
//! | Read a module once and specialise it often | [`Compiler::read`] |
//! | Look in a cache first | [`Config::key`] |
//! | Store the IR after a stage, and go on later | [`Compiler::store`] |
//! | Stop a compile from another thread | [`Compiler::watch`] |
//! | Find the instruction and the source line behind an error | [`Config::blame`] |
//! | Add systems, a schedule or a back end | [`Config`], [`Backend`] |
//!
//! Each back end is a cargo feature. `batch` brings in rayon, and `cli` is the command line. All are on by default.

#![warn(missing_docs)]

mod backend;
mod backends;
mod blame;
mod compiled;
mod compiler;
mod config;
mod inspect;
#[cfg(feature = "rdna")]
mod linker;
mod module;
mod pool;
mod schedules;
mod stored;
mod target;

pub use backend::Backend;
pub use bevy_ecs as ecs;
pub use compiled::{Compiled, Interface, Key};
pub use compiler::{BACKEND, Compiler, Goal, Input, Observation, Options};
pub use config::Config;
pub use inspect::Scheduled;
#[cfg(feature = "rdna")]
pub use linker::Linker;
pub use module::Module;
pub use pool::{Pool, catch_panic};
pub use schedules::{LOWERING_STAGES, READ_STAGE, SCHEDULE_NAMES, named_schedule, schedule_text};
pub use target::Target;
pub use tepui_core as ir;
pub use tepui_core::schedule::Schedule;
pub use tepui_core::shader::Stage;
pub use tepui_core::{Cancel, Error, Result};
pub use tepui_frontend::{Blame, SpecValue};
#[cfg(feature = "ptx")]
pub use tepui_ptx as ptx;
#[cfg(feature = "rdna")]
pub use tepui_rdna::{self as rdna, kernel::Kernel, state::PipelineState};
#[cfg(feature = "spirv")]
pub use tepui_spirv as spirv;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Embedding;
