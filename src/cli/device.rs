//! The compiler and a runner together, as a device for test cases.

use std::collections::BTreeMap;

use tepui::ir::shader::{ShaderView, Snapshot};
use tepui::{Compiler, Error, Goal, Kernel, Options, SpecValue, Stage, rdna};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{self, Draw, GraphicsPipeline, Shading};
use tepui_runners::{emulator, interp, load};

use crate::session::Session;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Executor {
    /// On the IR that the back end is given.
    Interpreter,
    /// On the IR as it is after this step of the schedule.
    InterpreterAfter(usize),
    /// On code that has passed the static checks.
    Emulator { through_elf: bool, imprecise: bool },
}

#[derive(Default)]
pub struct Record {
    /// Machine instructions executed.
    pub instructions: u64,
    /// The steps before the back end that changed the IR, each with its system.
    pub changes: BTreeMap<usize, String>,
}

enum Shader {
    Ir(Box<Snapshot>),
    Code(Box<Kernel>),
}

pub struct Compiled<'a> {
    session: &'a Session<'a>,
    compiler: &'a mut Compiler,
    executor: Executor,
    subgroup_size: u32,
    robust: bool,
    /// What `shaders` were made from. A compute pipeline is one with only a compute shader.
    current: Option<GraphicsPipeline>,
    shaders: Vec<Shader>,
    pub record: Record,
}

impl<'a> Compiled<'a> {
    pub fn new(
        session: &'a Session,
        compiler: &'a mut Compiler,
        executor: Executor,
        subgroup_size: u32,
        robust: bool,
    ) -> Compiled<'a> {
        let (current, shaders, record) = Default::default();
        Compiled { session, compiler, executor, subgroup_size, robust, current, shaders, record }
    }

    /// Compiles, and shows `visit` the IR after each step before the back end.
    fn compile(
        &mut self,
        stage: Stage,
        pipeline: &Pipeline,
        mut visit: impl FnMut(usize, &ShaderView),
    ) -> Result<(), Stop> {
        let options = Options {
            entry: Some(pipeline.entry.clone()),
            stage: Some(stage),
            spec_values: pipeline
                .spec_constants
                .iter()
                .map(|(&id, &bits)| (id, SpecValue::Bits(bits.into())))
                .collect(),
            subgroup_size: pipeline.subgroup_size(&[self.subgroup_size])?,
            robust: self.robust || pipeline.robust,
            ..Options::default()
        };
        let goal = if matches!(self.executor, Executor::Emulator { .. }) { Goal::Code } else { Goal::Ir };
        let (mut index, mut is_past_ir) = (0, false);
        let outcome = self.compiler.run(&pipeline.spirv, &options, goal, |step| {
            is_past_ir |= step.report.stage == tepui::BACKEND;
            if !is_past_ir {
                self.record.changes.extend(step.report.progress.then(|| (index, step.report.system.to_owned())));
                visit(index, &step.shader());
                index += 1;
            }
            match self.executor {
                Executor::InterpreterAfter(_) => Ok(()),
                _ => self.session.observe(step),
            }
        });
        outcome.map_err(|error| match error {
            Error::Unsupported(_) => Stop::Skip(error.to_string()),
            _ => Stop::fail(error),
        })
    }

    fn build(&mut self, stage: Stage, pipeline: &Pipeline) -> Result<Shader, Stop> {
        match self.executor {
            Executor::InterpreterAfter(wanted) => {
                let mut copy = None;
                // An error in a later step is not this step's.
                _ = self.compile(stage, pipeline, |index, shader| {
                    // The interpreter would give constants that are still open their defaults.
                    if index == wanted && !shader.functions.is_empty() && shader.specs.0.is_empty() {
                        copy = Some(Shader::Ir(Box::new(Snapshot::new(shader))));
                    }
                });
                copy.ok_or_else(|| Stop::unsupported("interpreting an unfinished shader"))
            }
            Executor::Interpreter => {
                self.compile(stage, pipeline, |_, _| ())?;
                Ok(Shader::Ir(Box::new(Snapshot::new(&self.compiler.shader()))))
            }
            Executor::Emulator { through_elf, .. } => {
                self.compile(stage, pipeline, |_, _| ())?;
                let kernel = self.compiler.kernel().map_err(Stop::fail)?;
                let kernel = match through_elf {
                    true => load::code_object(&rdna::object::code_object(kernel, "main")).map_err(Stop::fail)?,
                    false => kernel.clone(),
                };
                rdna::check::kernel(&kernel).map_err(Stop::fail)?;
                Ok(Shader::Code(Box::new(kernel)))
            }
        }
    }

    fn prepare(&mut self, pipeline: &GraphicsPipeline) -> Result<(), Stop> {
        if self.current.as_ref() != Some(pipeline) {
            let shaders = pipeline.shaders.iter().map(|(stage, shader)| self.build(*stage, shader));
            self.shaders = shaders.collect::<Result<_, _>>()?;
            self.current = Some(pipeline.clone());
        }
        Ok(())
    }

    fn emulator_options(&self) -> emulator::Options {
        let imprecise = matches!(self.executor, Executor::Emulator { imprecise: true, .. });
        emulator::Options { imprecise, ..emulator::Options::default() }
    }
}

impl Device for Compiled<'_> {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        self.prepare(&GraphicsPipeline { shaders: vec![(Stage::Compute, pipeline.clone())], ..Default::default() })?;
        match &self.shaders[0] {
            Shader::Ir(shader) => interp::run(&shader.view(), dispatch, interp::Options::default())?,
            Shader::Code(kernel) => {
                let statistics = emulator::run_with(kernel, dispatch, self.emulator_options()).map_err(Stop::fail)?;
                self.record.instructions += statistics.instructions;
            }
        }
        Ok(())
    }

    fn draw(&mut self, pipeline: &GraphicsPipeline, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
        if let Some((stage, _)) = pipeline.shaders.iter().find(|(it, _)| !matches!(it, Stage::Vertex | Stage::Fragment))
        {
            return Err(Stop::unsupported(format_args!("drawing with {} shaders", <&str>::from(stage))));
        }
        pipeline.shader(Stage::Vertex).ok_or(Stop::fail("the pipeline has no vertex shader"))?;
        self.prepare(pipeline)?;
        let mut shade_with = |shading: &mut dyn Shading| draw::run(shading, &pipeline.state, draw, resources);
        match (&self.shaders[0], self.shaders.get(1)) {
            (Shader::Ir(vertex), fragment) => {
                let fragment = if let Some(Shader::Ir(fragment)) = fragment { Some(fragment.view()) } else { None };
                shade_with(&mut interp::Shaders {
                    vertex: vertex.view(),
                    fragment,
                    options: interp::Options::default(),
                })
            }
            (Shader::Code(vertex), fragment) => {
                let fragment = if let Some(Shader::Code(fragment)) = fragment { Some(&**fragment) } else { None };
                let mut shaders =
                    emulator::Shaders::new(vertex, fragment, self.emulator_options()).map_err(Stop::fail)?;
                let outcome = shade_with(&mut shaders);
                self.record.instructions += shaders.statistics().instructions;
                outcome
            }
        }
    }
}
