//! The compiler and a runner together, as a device for test cases.

use std::collections::BTreeMap;

use tepui::ir::shader::ShaderView;
use tepui::{Compiler, Error, Goal, Kernel, Options, SpecValue, Stage, rdna};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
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

pub struct Compiled<'a> {
    session: &'a Session<'a>,
    compiler: &'a mut Compiler,
    executor: Executor,
    subgroup_size: u32,
    robust: bool,
    /// What the compiler's IR and `kernel` were made from.
    current: Option<Pipeline>,
    kernel: Kernel,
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
        let (current, kernel, record) = Default::default();
        Compiled { session, compiler, executor, subgroup_size, robust, current, kernel, record }
    }

    /// Compiles, and shows `visit` the IR after each step before the back end.
    fn compile(&mut self, pipeline: &Pipeline, mut visit: impl FnMut(usize, &ShaderView)) -> Result<(), Stop> {
        let options = Options {
            entry: Some(pipeline.entry.clone()),
            stage: Some(Stage::Compute),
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

    fn load_kernel(&mut self, through_elf: bool) -> Result<(), Stop> {
        let kernel = self.compiler.kernel().map_err(Stop::fail)?;
        self.kernel = match through_elf {
            true => load::code_object(&rdna::object::code_object(kernel, "main")).map_err(Stop::fail)?,
            false => kernel.clone(),
        };
        rdna::check::kernel(&self.kernel).map_err(Stop::fail)
    }
}

impl Device for Compiled<'_> {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        let is_new = self.current.as_ref() != Some(pipeline);
        match self.executor {
            Executor::InterpreterAfter(wanted) => {
                let mut outcome = Err(Stop::unsupported("interpreting an unfinished shader"));
                // An error in a later step is not this step's.
                _ = self.compile(pipeline, |index, shader| {
                    // The interpreter would give constants that are still open their defaults.
                    if index == wanted && !shader.functions.is_empty() && shader.specs.0.is_empty() {
                        outcome = interpret(shader, dispatch);
                    }
                });
                return outcome;
            }
            _ if !is_new => {}
            Executor::Interpreter => self.compile(pipeline, |_, _| ())?,
            Executor::Emulator { through_elf, .. } => {
                self.compile(pipeline, |_, _| ())?;
                self.load_kernel(through_elf)?;
            }
        }
        if is_new {
            self.current = Some(pipeline.clone());
        }
        let Executor::Emulator { imprecise, .. } = self.executor else {
            return interpret(&self.compiler.shader(), dispatch);
        };
        let options = emulator::Options { imprecise, ..emulator::Options::default() };
        self.record.instructions +=
            emulator::run_with(&self.kernel, dispatch, options).map_err(Stop::fail)?.instructions;
        Ok(())
    }
}

fn interpret(shader: &ShaderView, dispatch: &mut Dispatch) -> Result<(), Stop> {
    interp::run(shader, dispatch, interp::Options::default()).map_err(|error| match error {
        interp::Error::Unsupported(_) => Stop::Skip(error.to_string()),
        _ => Stop::fail(error),
    })
}
