//! Executes gfx1100 machine code, strictly: what only happens to work on hardware is an error here.
//!
//! - Registers, LDS and scratch start as garbage, and only the declared amounts exist.
//! - A loaded register is off limits until a wait covers it. Scalar loads finish out of order.
//! - A store that its wave did not wait for before a barrier must not be read by another wave after it.
//! - Scalar loads without `glc` see the memory as it was before the dispatch.
//! - Operands must be legal, and LDS accesses naturally aligned.
//!
//! Pipeline hazards are left to `tepui_rdna::check`.

mod atomic;
mod descriptors;
mod error;
mod float;
mod launch;
mod lds;
mod memory;
mod pending;
mod program;
mod scalar;
mod texels;
mod transfer;
mod vector;
mod wave;
mod workgroup;

use tepui_rdna::kernel::Kernel;

use crate::dispatch::Dispatch;
pub use error::{Error, Fault};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many instructions one workgroup may execute before it counts as looping for ever.
    pub instruction_limit: u64,
    /// Makes 32- and 64-bit transcendentals as wrong as AMD's guide allows: up to one unit in the last place of a
    /// single. Otherwise they are correctly rounded, which the hardware's are not.
    pub imprecise: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { instruction_limit: 50_000_000, imprecise: false }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Instructions executed by all waves: a dual-issue pair as one, and without `s_delay_alu`, `s_nop` and
    /// `s_clause`.
    pub instructions: u64,
    pub waves: u64,
}

/// Runs a dispatch, and leaves its results in its memory.
pub fn run(kernel: &Kernel, dispatch: &mut Dispatch) -> Result<Statistics, Error> {
    run_with(kernel, dispatch, Options::default())
}

pub fn run_with(kernel: &Kernel, dispatch: &mut Dispatch, options: Options) -> Result<Statistics, Error> {
    let setup = launch::Setup::new(&kernel.launch, dispatch)?;
    let program = program::decode(kernel)?;
    let [x_count, y_count, z_count] = dispatch.workgroups;
    let mut memory = memory::Memory::new(&mut dispatch.memory, &setup.constants, &kernel.words);
    let mut workgroup = workgroup::Workgroup::new(&program, &setup, options);
    for z in 0..z_count {
        for y in 0..y_count {
            for x in 0..x_count {
                workgroup.run([x, y, z], &mut memory)?;
            }
        }
    }
    Ok(workgroup.statistics)
}
