//! Interprets the IR of a compute shader, of a draw or of one of its stages, at any point in the schedule.
//!
//! The lanes of a subgroup run in lockstep and reconverge maximally. Subgroups take turns, each running to its next
//! barrier. Nothing here is shared with the systems, so comparing results before and after one tests it. What an
//! instruction claims about an alignment or a bound is checked too.

mod control;
mod cooperative;
mod cross_lane;
mod derefs;
mod feed;
mod fusion;
mod images;
mod interface;
mod layout;
mod memory;
mod seeded;
mod shading;
mod stages;
mod subgroup;
mod system_values;
mod textures;

use std::ops::Range;

use feed::Feed;
use interface::Invocation;
pub use interface::{Inputs, Outputs};
use layout::Layout;
use memory::Memories;
pub use seeded::seeded_resources;
pub use shading::Shaders;
use subgroup::{Function, Subgroup};
use tepui_core::shader::{ShaderView, Stage};

use crate::dispatch::Dispatch;

/// The bits of an undefined value, and of memory that has not been written. As a condition they are false.
pub const GARBAGE: u64 = 0xdcdc_dcdc_dcdc_dcdc;
const LARGEST_WORKGROUP: u32 = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// A power of two from 4 to 64. A shader that has been given a size keeps its own.
    pub subgroup_size: u32,
    /// A subgroup that runs more instructions than this is taken to hang.
    pub instruction_limit: u64,
    pub fusion: Fusion,
    /// A derivative in a quad that is only partly active is an error, instead of 0.
    pub needs_whole_quads: bool,
}

/// What becomes of products and their sums, where the shader leaves that open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    AsWritten,
    Fused,
    Unfused,
}

impl Default for Options {
    fn default() -> Options {
        Options { subgroup_size: 32, instruction_limit: 1 << 26, fusion: Fusion::AsWritten, needs_whole_quads: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the interpreter does not support {0}")]
    Unsupported(String),
    #[error(transparent)]
    Dispatch(#[from] crate::dispatch::BadBinding),
    /// Instructions are counted from 1, as the lines of a printed function.
    #[error("workgroup {workgroup:?}, function {function}, instruction {instruction} ({op}): {cause}")]
    Fault { workgroup: [u32; 3], function: u32, instruction: usize, op: &'static str, cause: String },
}

/// The error is what the current instruction did wrong.
type Step<T = ()> = Result<T, String>;

/// What does not change while a dispatch runs.
struct Program<'a> {
    shader: &'a ShaderView<'a>,
    layout: Layout,
    functions: Vec<Function>,
    workgroup_size: [u32; 3],
    workgroups: [u32; 3],
    options: Options,
    feed: Feed<'a>,
}

impl Program<'_> {
    fn invocations(&self) -> u32 {
        self.workgroup_size.into_iter().fold(1, u32::saturating_mul)
    }

    /// The invocations of a workgroup, among those of a batch. Only the last of a batch may be short.
    fn batch_part(&self, workgroup: [u32; 3]) -> Range<usize> {
        let size = self.invocations() as usize;
        let first = workgroup[0] as usize * size;
        self.feed.invocations().map_or(0..size, |count| first..count.min(first + size))
    }

    fn subgroups(&self) -> u32 {
        self.invocations().div_ceil(self.options.subgroup_size)
    }
}

/// Runs every workgroup of a valid shader, and leaves the results in the dispatch's memory. Specialisation constants
/// have their defaults.
pub fn run(shader: &ShaderView, dispatch: &mut Dispatch, options: Options) -> Result<(), Error> {
    match shader.info.stage {
        Stage::Compute => run_with(shader, dispatch, Feed::Compute, options, |_| ()),
        stage => Err(Error::Unsupported(format!("{} shaders", <&str>::from(stage)))),
    }
}

/// Runs one stage of a draw on its own: four vertices, a quad of fragments, a patch or a workgroup. Gives the outputs
/// of each invocation, or one set for a stage whose invocations share them.
pub fn run_stage(
    shader: &ShaderView,
    dispatch: &mut Dispatch,
    inputs: &Inputs,
    options: Options,
) -> Result<Vec<Outputs>, Error> {
    stages::check_support(shader)?;
    let mut outputs = Vec::new();
    run_with(shader, dispatch, Feed::Seeded(inputs), options, |invocation| outputs.push(invocation.by_name()))?;
    Ok(outputs)
}

/// Shows `finish` what each invocation of a stage other than compute leaves.
fn run_with(
    shader: &ShaderView,
    dispatch: &mut Dispatch,
    feed: Feed,
    mut options: Options,
    mut finish: impl FnMut(&Invocation),
) -> Result<(), Error> {
    let require = |holds: bool, otherwise: String| if holds { Ok(()) } else { Err(Error::Unsupported(otherwise)) };
    if shader.info.subgroup_size != 0 {
        options.subgroup_size = shader.info.subgroup_size;
    }
    let (size, modes) = (options.subgroup_size, shader.float_controls);
    require(size.is_power_of_two() && (4..=64).contains(&size), format!("subgroups of {size}"))?;
    require(modes.flush_denormals | modes.round_towards_zero == 0, "flushing or rounding towards zero".into())?;
    dispatch.validate()?;

    let layout = Layout::new(shader);
    let program = Program {
        shader,
        functions: shader.functions.iter().map(Function::new).collect(),
        workgroup_size: match shader.info.stage {
            stage if stage.has_workgroups() => shader.info.workgroup_size.map(|count| layout.count(count)),
            Stage::TessControl if shader.info.execution.vertices > 0 => [shader.info.execution.vertices, 1, 1],
            _ => [if feed.invocations().is_some() { size } else { 4 }, 1, 1],
        },
        workgroups: match feed {
            Feed::Compute => dispatch.workgroups,
            _ => [feed.invocations().map_or(1, |count| count.div_ceil(size as usize) as u32), 1, 1],
        },
        feed,
        layout,
        options,
    };
    require(program.invocations() <= LARGEST_WORKGROUP, format!("workgroups of over {LARGEST_WORKGROUP}"))?;
    let mut memories = Memories::new(&program, dispatch)?;
    let mut subgroups: Vec<_> = (0..program.subgroups()).map(|id| Subgroup::new(&program, &memories, id)).collect();
    let [width, height, depth] = program.workgroups;
    for workgroup in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
        memories.start_workgroup(&program);
        memories.interface.start(program.batch_part(workgroup));
        subgroups.iter_mut().for_each(|subgroup| subgroup.start(workgroup));
        while !subgroups.iter().all(Subgroup::has_ended) {
            subgroups.iter_mut().try_for_each(|subgroup| subgroup.run_to_barrier(&mut memories))?;
        }
        memories.interface.invocations().for_each(&mut finish);
    }
    Ok(())
}
