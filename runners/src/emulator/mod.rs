//! Executes gfx1100 and gfx1030 machine code, strictly: what only happens to work on hardware is an error here.
//!
//! - Registers, LDS and scratch start as garbage, and only the declared amounts exist.
//! - A loaded register is off limits until a wait covers it. Scalar loads finish out of order.
//! - A store that its wave did not wait for before a barrier must not be read by another wave after it.
//! - Scalar loads without `glc` see the memory as it was before the dispatch.
//! - A vertex or a fragment wave must export what its launch says, once, and end with `done`.
//! - Operands must be legal, and LDS accesses naturally aligned.
//!
//! Pipeline hazards are left to `tepui_rdna::check`.

mod atomic;
mod descriptors;
mod error;
mod exports;
mod float;
mod fragments;
mod launch;
mod lds;
mod memory;
mod parameters;
mod pending;
mod program;
mod sampling;
mod scalar;
mod texels;
mod timing;
mod transfer;
mod vector;
mod vertices;
mod wave;
mod workgroup;

use tepui_core::shader::Stage;
use tepui_rdna::kernel::Kernel;

use crate::device::Stop;
use crate::dispatch::Dispatch;
use crate::draw::{Fragment, Needs, QuadBatch, Shading, Vertex, VertexBatch};
pub use descriptors::check_formats;
pub use error::{Error, Fault};
pub use fragments::FragmentShader;
pub use vertices::VertexShader;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many instructions one workgroup may execute before it counts as looping for ever.
    pub instruction_limit: u64,
    /// Makes 32- and 64-bit transcendentals as wrong as AMD's guide allows: up to one unit in the last place of a
    /// single. Otherwise they are correctly rounded, which the hardware's are not.
    pub imprecise: bool,
    /// A scratch load out of range leaves its lanes as they were, instead of being an error.
    pub forgives_scratch_loads: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { instruction_limit: 50_000_000, imprecise: false, forgives_scratch_loads: false }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Instructions executed by all waves: a dual-issue pair as one, and without `s_delay_alu`, `s_nop` and
    /// `s_clause`.
    pub instructions: u64,
    /// The sum of the waves' times, by a rough model that has fixed latencies.
    pub cycles: u64,
    pub waves: u64,
}

impl Statistics {
    /// The first line of a table that `tepui compare` reads.
    pub const COLUMNS: &str = "file\tstage\tstatus\texecuted\tcycles\n";

    pub fn row(&self, case: &str, wave_size: u32) -> String {
        format!("{case}\twave{wave_size}\tok\t{}\t{}\n", self.instructions, self.cycles)
    }
}

impl std::ops::AddAssign for Statistics {
    fn add_assign(&mut self, other: Statistics) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
        self.waves += other.waves;
    }
}

/// Runs a dispatch, and leaves its results in its memory.
pub fn run(kernel: &Kernel, dispatch: &mut Dispatch) -> Result<Statistics, Error> {
    run_with(kernel, dispatch, Options::default())
}

pub fn run_with(kernel: &Kernel, dispatch: &mut Dispatch, options: Options) -> Result<Statistics, Error> {
    let setup = launch::Setup::new(&kernel.launch, Stage::Compute, dispatch, |_, _| None)?;
    let program = program::decode(kernel)?;
    let [x_count, y_count, z_count] = dispatch.workgroups;
    let mut memory = memory::Memory::new(&mut dispatch.memory, &setup.constants, &kernel.words);
    let mut workgroup = workgroup::Workgroup::new(&program, &setup, options);
    for z in 0..z_count {
        for y in 0..y_count {
            for x in 0..x_count {
                let (id, waves) = ([x, y, z], kernel.launch.waves_per_workgroup());
                workgroup.run(id, waves, &mut memory, |wave| setup.start_compute(wave, id))?;
            }
        }
    }
    Ok(workgroup.statistics)
}

/// The shaders of a draw, for the rasteriser.
pub struct Shaders<'a> {
    vertex: VertexShader<'a>,
    fragment: Option<FragmentShader<'a>>,
}

impl<'a> Shaders<'a> {
    pub fn new(vertex: &'a Kernel, fragment: Option<&'a Kernel>, options: Options) -> Result<Shaders<'a>, Error> {
        let fragment = fragment.map(|kernel| FragmentShader::new(kernel, &vertex.launch.vertex, options));
        Ok(Shaders { vertex: VertexShader::new(vertex, options)?, fragment: fragment.transpose()? })
    }

    pub fn statistics(&self) -> Statistics {
        let mut sum = self.vertex.statistics;
        sum += self.fragment.as_ref().map_or(Statistics::default(), |shader| shader.statistics);
        sum
    }
}

impl Shading for Shaders<'_> {
    fn needs(&self) -> Needs {
        self.fragment.as_ref().map_or(Needs::default(), FragmentShader::needs)
    }

    fn vertices(&mut self, batch: &VertexBatch, resources: &mut Dispatch) -> Result<Vec<Vertex>, Stop> {
        if let Some(fragment) = &mut self.fragment {
            fragment.corners = vertices::corners(batch.state.topology);
        }
        self.vertex.shade(batch, resources).map_err(|error| Stop::fail(error).at("the vertex shader"))
    }

    fn fragments(&mut self, batch: &QuadBatch, resources: &mut Dispatch, out: &mut [Fragment]) -> Result<(), Stop> {
        let outcome = self.fragment.as_mut().map_or(Ok(()), |shader| shader.shade(batch, resources, out));
        outcome.map_err(|error| Stop::fail(error).at("the fragment shader"))
    }
}
