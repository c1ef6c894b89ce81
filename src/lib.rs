//! Tepui compiles SPIR-V shaders to code for GPUs.
//!
//! Keep one [`Compiler`] for each thread. It reuses its tables, so that later compiles hardly allocate.
//!
//! ```
//! use tepui::{Compiler, Options, SpecValue, Target};
//!
//! let spirv = include_bytes!("../examples/softmax.comp.spv");
//! let mut compiler = Compiler::new(Target::Gfx1100);
//! let options = Options { spec_values: vec![(0, SpecValue::Bits(128))], ..Options::default() };
//! let shader = compiler.lower(spirv, &options)?;
//! assert_eq!(shader.info.known_workgroup_size(), Some([128, 1, 1]));
//! # Ok::<(), tepui::Error>(())
//! ```

mod compiler;
mod linker;
mod schedules;
mod target;

pub use compiler::{BACKEND, Compiler, Goal, Observation, Options};
pub use linker::Linker;
pub use schedules::{SCHEDULE_NAMES, named_schedule, schedule_text};
pub use target::Target;
pub use tepui_core as ir;
pub use tepui_core::schedule::Schedule;
pub use tepui_core::shader::Stage;
pub use tepui_core::{Error, Result};
pub use tepui_frontend::SpecValue;
pub use tepui_rdna as rdna;
pub use tepui_rdna::kernel::Kernel;
pub use tepui_rdna::state::PipelineState;
pub use tepui_spirv as spirv;
