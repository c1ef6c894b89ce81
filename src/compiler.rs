//! A context that compiles one shader after another.

use std::ops::Range;

use bevy_ecs::prelude::*;
use tepui_core::binary::{self, Declared};
use tepui_core::body::Ops;
use tepui_core::schedule::{Report, Runner, Schedule};
use tepui_core::shader::{Functions, Info, Shader, ShaderView, Stage};
use tepui_core::{Builder, Cancel, Result, View, invalid, text, unsupported};
use tepui_frontend::{Source, SpecValue};

use crate::{Compiled, Config, Key, Module, Target};

/// The stage at which the IR is final. A schedule without one makes only IR.
pub const BACKEND: &str = "backend";

/// A shader is huge from this many bytes, or from this many rows in a function. Its tables are not kept for small ones.
const HUGE_BYTES: usize = 1 << 20;
const HUGE_ROWS: usize = 1 << 17;

/// What may differ from one compile to the next.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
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
    #[cfg(feature = "rdna")]
    pub state: crate::PipelineState,
}

impl Options {
    pub(crate) fn is_robust(&self) -> bool {
        #[cfg(feature = "rdna")]
        if self.state.robust {
            return true;
        }
        self.robust
    }
}

/// What is compiled. A reference to bytes or to a [`Module`] converts to it.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// SPIR-V in either byte order, or the IR in its text or its binary form.
    Bytes(&'a [u8]),
    /// A module that has been read already.
    Module(&'a Module),
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Input<'a> {
    fn from(bytes: &'a T) -> Input<'a> {
        Input::Bytes(bytes.as_ref())
    }
}

impl<'a> From<&'a Module> for Input<'a> {
    fn from(module: &'a Module) -> Input<'a> {
        Input::Module(module)
    }
}

/// How far a compile goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The stages before the one called `backend`.
    Ir,
    /// Every stage.
    Code,
}

/// The state of a compile, just after a system has run.
pub struct Observation<'a> {
    /// Which system it was.
    pub report: Report<'a>,
    pub(crate) world: &'a World,
    pub(crate) shader: Entity,
}

impl Observation<'_> {
    /// The IR as the system left it.
    pub fn shader(&self) -> ShaderView<'_> {
        ShaderView::new(self.world, self.shader)
    }
}

/// Compiles shaders for one back end by one schedule. A result depends on the input and the options alone.
///
/// It reuses its tables, so keep one for each thread, or share a [`Pool`](crate::Pool).
pub struct Compiler {
    pub(crate) config: Config,
    pub(crate) world: World,
    pub(crate) shader: Entity,
    pub(crate) runner: Runner,
    /// What the back end's configuration saw, if the shader came from stored IR.
    pub(crate) declared: Option<Declared>,
    /// Prepares modules, once one has been asked for.
    pub(crate) reader: Option<Box<Compiler>>,
    /// The size of the last input.
    input_bytes: usize,
    /// The stage that a compile which has paused goes on with.
    pub(crate) paused_at: Option<usize>,
}

impl Compiler {
    /// A compiler with the default schedule.
    pub fn new(target: Target) -> Compiler {
        Compiler::of(Config::new(target)).expect("the default schedule is sound")
    }

    /// Fails if the schedule names a system or an option that does not exist, or does not start by reading.
    pub fn with_schedule(target: Target, schedule: &Schedule) -> Result<Compiler> {
        Compiler::of(Config::of_target(target, schedule.clone()))
    }

    pub(crate) fn of(config: Config) -> Result<Compiler> {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        Source::install(&mut world);
        config.backend.install(&mut world);
        let runner = Runner::new(&config.schedule, &config.systems, &mut world)?;
        config.check()?;
        Ok(Compiler { config, world, shader, runner, declared: None, reader: None, input_bytes: 0, paused_at: None })
    }

    /// What it was made from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// From now on, a compile ends with [`Error::Cancelled`](crate::Error::Cancelled) while this flag is raised.
    pub fn watch(&mut self, cancel: Option<&Cancel>) {
        match cancel {
            Some(cancel) => self.world.insert_resource(cancel.clone()),
            None => drop(self.world.remove_resource::<Cancel>()),
        }
    }

    /// Compiles a shader, for any back end, to a result that the caller owns.
    pub fn build<'a>(&mut self, input: impl Into<Input<'a>>, options: &Options) -> Result<Compiled> {
        let input = input.into();
        let outcome = self.run_as(input, options, options.stage, Goal::Code, |_| Ok(()));
        let result = outcome.and_then(|()| self.describe(self.config.key(input, options)));
        self.shed();
        result
    }

    /// Takes a module as far as the IR that the back end would be given.
    pub fn lower(&mut self, spirv: &[u8], options: &Options) -> Result<ShaderView<'_>> {
        self.run(spirv, options, Goal::Ir, |_| Ok(()))?;
        Ok(self.shader())
    }

    /// Compiles [bytes](Input::Bytes), and calls `observe` after each system. Its error ends the compile.
    pub fn run(
        &mut self,
        spirv: &[u8],
        options: &Options,
        goal: Goal,
        observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<()> {
        self.run_as(spirv.into(), options, options.stage, goal, observe)
    }

    /// The IR, as the last compile left it.
    pub fn shader(&self) -> ShaderView<'_> {
        ShaderView::new(&self.world, self.shader)
    }

    pub(crate) fn run_as(
        &mut self,
        input: Input,
        options: &Options,
        stage: Option<Stage>,
        goal: Goal,
        mut observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<()> {
        let end = if goal == Goal::Ir { self.config.ir_stages() } else { self.config.schedule.stages.len() };
        for turn in 0.. {
            let first = self.start(input, options, stage, turn)?;
            self.run_stages(first..end, &mut observe)?;
            if !self.config.backend.is_partial(&self.world) {
                break;
            }
        }
        Ok(())
    }

    /// The observer is no type parameter, so that the loop is compiled once.
    pub(crate) fn run_stages(
        &mut self,
        stages: Range<usize>,
        observe: &mut dyn FnMut(&Observation) -> Result<()>,
    ) -> Result<()> {
        let shader = self.shader;
        let observe = |world: &World, report: Report| observe(&Observation { report, world, shader });
        self.runner.run_stages(&mut self.world, shader, stages, observe)
    }

    pub(crate) fn describe(&self, key: Key) -> Result<Compiled> {
        let mut result = Compiled::new(key, &self.shader(), self.config.backend.is_verbatim())?;
        self.config.backend.describe(&self.world, &mut result)?;
        Ok(result)
    }

    /// Loads the input, and returns the stage to begin with.
    pub(crate) fn start(
        &mut self,
        input: Input,
        options: &Options,
        stage: Option<Stage>,
        turn: usize,
    ) -> Result<usize> {
        let size = match input {
            Input::Bytes(bytes) => bytes.len(),
            Input::Module(module) => module.bytes,
        };
        // An input of the same size is probably as huge, and glad of the tables.
        if size < HUGE_BYTES && size != self.input_bytes {
            self.shed();
        }
        (self.input_bytes, self.declared, self.paused_at) = (size, None, None);
        Shader::reset(&mut self.world, self.shader);
        self.config.backend.start(&mut self.world, options)?;
        let lanes = options.subgroup_size;
        if lanes != 0 && !(lanes.is_power_of_two() && (4..=64).contains(&lanes)) {
            return Err(unsupported!("subgroups of {lanes} lanes"));
        }
        let mut source = self.world.resource_mut::<Source>();
        source.entry.clone_from(&options.entry);
        (source.stage, source.turn) = (stage, turn);
        source.spec_values.clone_from(&options.spec_values);
        source.skip_reading();
        let first = match input {
            Input::Bytes(bytes) => self.load(bytes, options)?,
            Input::Module(module) => self.load_module(module, options)?,
        };
        let mut info = self.world.get_mut::<Info>(self.shader).expect("the shader's entity");
        if lanes != 0 {
            // Lowering builds the size into the code.
            if ![0, lanes].contains(&info.subgroup_size) {
                return Err(invalid!("the IR is for subgroups of {} lanes", info.subgroup_size));
            }
            info.subgroup_size = lanes;
        }
        info.robust |= options.is_robust();
        self.configure_again()?;
        Ok(first)
    }

    pub(crate) fn load(&mut self, bytes: &[u8], options: &Options) -> Result<usize> {
        let (text, is_stored) = (as_text(bytes), bytes.starts_with(&binary::MAGIC));
        if self.config.backend.is_verbatim() && self.config.ir_stages() < self.config.schedule.stages.len() {
            let asked = [
                (options.robust, "with robust access, which is the driver's to give"),
                (text.is_some(), "from IR as text"),
                (is_stored, "from stored IR"),
            ];
            if let Some((_, asked)) = asked.into_iter().find(|&(is_asked, _)| is_asked) {
                return Err(unsupported!("writing SPIR-V {asked}"));
            }
        }
        match text {
            _ if is_stored => self.load_stored(bytes, options),
            Some(text) => text::parse(text, &mut self.world, self.shader).map(|()| 0),
            None => self.world.resource_mut::<Source>().load(bytes).map(|()| 0),
        }
    }

    /// Starts afresh after a huge shader, whose tables would hold memory and take time to clear.
    pub(crate) fn shed(&mut self) {
        let functions = self.world.get::<Functions>(self.shader).expect("the shader's entity");
        let entry = functions.entities().first().and_then(|&entry| self.world.get::<Ops>(entry));
        let rows =
            self.world.resource::<Builder>().tables().ops.0.capacity().max(entry.map_or(0, |it| it.0.capacity()));
        if self.input_bytes >= HUGE_BYTES || rows > HUGE_ROWS {
            let cancel = self.world.remove_resource::<Cancel>();
            *self = Compiler::of(self.config.clone()).expect("the configuration has made a compiler before");
            self.watch(cancel.as_ref());
        }
    }
}

/// The input, if it starts as the text form of the IR does.
fn as_text(input: &[u8]) -> Option<&str> {
    let start = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input).trim_ascii_start();
    (start.starts_with(b"shader") || start.starts_with(b";")).then(|| std::str::from_utf8(input).ok())?
}
