//! A context that compiles one shader after another.

use bevy_ecs::prelude::*;
use tepui_core::schedule::{Report, Runner, Schedule};
use tepui_core::shader::{Info, Shader, ShaderView, Stage};
use tepui_core::{Result, invalid, text, unsupported};
use tepui_frontend::{Source, SpecValue};

use crate::{Kernel, PipelineState, Target, named_schedule};

/// The stage at which the IR is final. A schedule without one makes only IR.
pub const BACKEND: &str = "backend";

/// The systems that make a shader, which every other system needs.
const READERS: [&str; 2] = ["read_declarations", "read_functions"];

/// What may differ from one compile to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The entry point's name. Without one, it is the only entry point, or else the one called `main`.
    pub entry: Option<String>,
    /// Tells apart entry points that share a name.
    pub stage: Option<Stage>,
    /// The values of specialisation constants, by id. The last for an id counts, and unknown ids are ignored.
    pub spec_values: Vec<(u32, SpecValue)>,
    /// The lanes that a subgroup must have, or 0 to let the target choose.
    pub subgroup_size: u32,
    /// Whether buffer accesses out of range must read zero and write nothing.
    pub robust: bool,
    /// The layouts and formats that hardware code is made for.
    pub state: PipelineState,
}

/// How far a compile goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The stages before the one called `backend`.
    Ir,
    Code,
}

/// The state of a compile, just after a system has run.
pub struct Observation<'a> {
    pub report: Report<'a>,
    pub(crate) world: &'a World,
    pub(crate) shader: Entity,
}

impl Observation<'_> {
    pub fn shader(&self) -> ShaderView<'_> {
        ShaderView::new(self.world, self.shader)
    }
}

/// Compiles shaders for one target by one schedule. A result depends on the module and the options alone.
pub struct Compiler {
    pub(crate) target: Target,
    pub(crate) world: World,
    pub(crate) shader: Entity,
    runner: Runner,
    has_backend: bool,
}

impl Compiler {
    /// A compiler with the default schedule.
    pub fn new(target: Target) -> Compiler {
        let schedule = named_schedule("default", target).expect("there is a default schedule");
        Compiler::with_schedule(target, &schedule).expect("the default schedule is sound")
    }

    /// Fails if the schedule names a system or an option that does not exist, or does not start by reading.
    pub fn with_schedule(target: Target, schedule: &Schedule) -> Result<Compiler> {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        Source::install(&mut world);
        target.install(&mut world);
        let runner = Runner::new(schedule, &target.systems(), &mut world)?;
        let names = schedule.stages.iter().flat_map(|stage| &stage.systems).map(|entry| entry.name.as_str());
        if !names.clone().take(2).eq(READERS) || names.skip(2).any(|name| READERS.contains(&name)) {
            return Err(invalid!("a schedule starts with `{}` and `{}`, and runs them once", READERS[0], READERS[1]));
        }
        let has_backend = schedule.stages.iter().any(|stage| stage.name == BACKEND);
        let reader = schedule.stages.iter().flat_map(|stage| &stage.systems).next();
        let is_verbatim = reader.and_then(|entry| entry.options.get("verbatim")?.as_bool()) == Some(true);
        if is_verbatim && target != Target::Spirv {
            return Err(invalid!("a module that is read verbatim can only be written as SPIR-V"));
        }
        Ok(Compiler { target, world, shader, runner, has_backend })
    }

    /// Compiles a module to code. Here and below, that is SPIR-V in either byte order, or the text form of the IR.
    pub fn compile(&mut self, spirv: &[u8], options: &Options) -> Result<&Kernel> {
        self.run(spirv, options, Goal::Code, |_| Ok(()))?;
        self.kernel()
    }

    /// Optimises a module, for [`Target::Spirv`]. Every entry point stays unless the options name one or a stage, and
    /// so does each specialisation constant that they give no value.
    pub fn optimize(&mut self, spirv: &[u8], options: &Options) -> Result<&[u32]> {
        self.run(spirv, options, Goal::Code, |_| Ok(()))?;
        self.module()
    }

    /// Takes a module as far as the IR that the back end would be given.
    pub fn lower(&mut self, spirv: &[u8], options: &Options) -> Result<ShaderView<'_>> {
        self.run(spirv, options, Goal::Ir, |_| Ok(()))?;
        Ok(self.shader())
    }

    /// Compiles a module, and calls `observe` after each system. Its error ends the compile.
    pub fn run(
        &mut self,
        spirv: &[u8],
        options: &Options,
        goal: Goal,
        observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<()> {
        self.run_as(spirv, options, options.stage, goal, observe)
    }

    pub(crate) fn run_as(
        &mut self,
        spirv: &[u8],
        options: &Options,
        stage: Option<Stage>,
        goal: Goal,
        mut observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<()> {
        self.start(spirv, options, stage, 0)?;
        let (shader, stop) = (self.shader, (goal == Goal::Ir && self.has_backend).then_some(BACKEND));
        for turn in 1.. {
            self.runner
                .run(&mut self.world, shader, stop, |world, report| observe(&Observation { report, world, shader }))?;
            // SPIR-V is written one entry point at a time.
            if self.target != Target::Spirv || !self.world.resource::<tepui_spirv::Output>().is_partial() {
                break;
            }
            self.start(spirv, options, stage, turn)?;
        }
        Ok(())
    }

    /// Goes on from where [`Goal::Ir`] stops.
    pub(crate) fn finish(&mut self, mut observe: impl FnMut(&Observation) -> Result<()>) -> Result<()> {
        let shader = self.shader;
        let observe = |world: &World, report: Report| observe(&Observation { report, world, shader });
        self.runner.resume(&mut self.world, shader, BACKEND, observe)
    }

    /// The IR, as the last compile left it.
    pub fn shader(&self) -> ShaderView<'_> {
        ShaderView::new(&self.world, self.shader)
    }

    /// The code of the last compile.
    pub fn kernel(&self) -> Result<&Kernel> {
        self.target.kernel(&self.world).ok_or_else(|| invalid!("the schedule makes no code"))
    }

    /// The SPIR-V of the last compile, in this machine's byte order.
    pub fn module(&self) -> Result<&[u32]> {
        self.world.resource::<tepui_spirv::Output>().words().ok_or_else(|| invalid!("the schedule makes no SPIR-V"))
    }

    fn start(&mut self, spirv: &[u8], options: &Options, stage: Option<Stage>, turn: usize) -> Result<()> {
        Shader::reset(&mut self.world, self.shader);
        self.target.start(&mut self.world, &options.state);
        let size = options.subgroup_size;
        if size != 0 && !(size.is_power_of_two() && (4..=64).contains(&size)) {
            return Err(unsupported!("subgroups of {size} lanes"));
        }
        let text = as_text(spirv);
        if self.target == Target::Spirv && self.has_backend && (options.robust || text.is_some()) {
            let asked =
                if options.robust { "with robust access, which is the driver's to give" } else { "from IR as text" };
            return Err(unsupported!("writing SPIR-V {asked}"));
        }
        if let Some(text) = text {
            text::parse(text, &mut self.world, self.shader)?;
        }
        let mut info = self.world.get_mut::<Info>(self.shader).expect("the shader's entity");
        if size != 0 {
            // Lowering builds the size into the code.
            if ![0, size].contains(&info.subgroup_size) {
                return Err(invalid!("the IR is for subgroups of {} lanes", info.subgroup_size));
            }
            info.subgroup_size = size;
        }
        info.robust |= options.robust || options.state.robust;
        let mut source = self.world.resource_mut::<Source>();
        source.entry.clone_from(&options.entry);
        (source.stage, source.turn) = (stage, turn);
        source.spec_values.clone_from(&options.spec_values);
        if text.is_none() {
            return source.load(spirv);
        }
        source.skip_reading();
        Ok(())
    }
}

/// The input, if it starts as the text form of the IR does.
fn as_text(input: &[u8]) -> Option<&str> {
    let start = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input).trim_ascii_start();
    (start.starts_with(b"shader") || start.starts_with(b";")).then(|| std::str::from_utf8(input).ok())?
}
