//! The compiler and a runner together, as a device for test cases.

use std::collections::BTreeMap;

use tepui::ir::shader::{ShaderView, Snapshot};
use tepui::rdna::kernel::DescriptorKind;
use tepui::rdna::state::BindingLayout;
use tepui::{Compiler, Error, Goal, Kernel, Observation, Options, PipelineState, SpecValue, Stage, rdna};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{self, Draw, GraphicsPipeline, Shading};
use tepui_runners::{cuda, emulator, interp, load, simulator};

use crate::session::Session;

#[derive(Clone, Copy)]
pub enum Executor<'a> {
    /// On the IR that the back end is given.
    Interpreter,
    /// On the IR as it is after this step of the schedule.
    InterpreterAfter(usize),
    /// On code that has passed the static checks.
    Emulator {
        through_elf: bool,
        imprecise: bool,
    },
    /// On the text of PTX.
    Simulator,
    Cuda {
        gpu: &'a cuda::Gpu,
        is_timed: bool,
    },
}

#[derive(Default)]
pub struct Record {
    /// What the emulator executed.
    pub statistics: emulator::Statistics,
    /// What the GPU took.
    pub time: std::time::Duration,
    /// The steps before the back end that changed the IR, each with its system.
    pub changes: BTreeMap<usize, String>,
}

enum Shader {
    Ir(Box<Snapshot>),
    Code(Box<Kernel>),
    Ptx(Box<tepui::ptx::Kernel>),
}

pub struct Compiled<'a> {
    session: &'a Session<'a>,
    compiler: &'a mut Compiler,
    executor: Executor<'a>,
    subgroup_size: u32,
    robust: bool,
    /// Whether a vertex and a fragment shader are compiled for each other.
    pub links: bool,
    /// Whether a compute shader too gets its descriptors and push constants as a driver passes them.
    pub driver_layout: bool,
    /// What `shaders` were made from, and for which dynamic buffers. A compute pipeline has only a compute shader.
    current: Option<(GraphicsPipeline, Vec<[u32; 2]>)>,
    shaders: Vec<Shader>,
    pub record: Record,
}

impl<'a> Compiled<'a> {
    pub fn new(
        session: &'a Session,
        compiler: &'a mut Compiler,
        executor: Executor<'a>,
        subgroup_size: u32,
        robust: bool,
    ) -> Compiled<'a> {
        let (links, driver_layout, current, shaders, record) = Default::default();
        Compiled { session, compiler, executor, subgroup_size, robust, links, driver_layout, current, shaders, record }
    }

    fn goal(&self) -> Goal {
        if matches!(self.executor, Executor::Interpreter | Executor::InterpreterAfter(_)) {
            Goal::Ir
        } else {
            Goal::Code
        }
    }

    fn options(&self, (stage, shader): &(Stage, Pipeline), state: &PipelineState) -> Result<Options, Stop> {
        Ok(Options {
            entry: Some(shader.entry.clone()),
            stage: Some(*stage),
            spec_values: shader.spec_constants.iter().map(|(&id, &bits)| (id, SpecValue::Bits(bits.into()))).collect(),
            subgroup_size: shader.subgroup_size(&[self.subgroup_size])?,
            robust: self.robust || shader.robust,
            state: state.clone(),
        })
    }

    /// Compiles, and shows `visit` the IR after each step before the back end.
    fn compile(
        &mut self,
        spirv: &[u8],
        options: &Options,
        mut visit: impl FnMut(usize, &ShaderView),
    ) -> Result<(), Stop> {
        let (goal, mut index, mut is_past_ir) = (self.goal(), 0, false);
        let outcome = self.compiler.run(spirv, options, goal, |step| {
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
        outcome.map_err(stop)
    }

    fn build(&mut self, spirv: &[u8], options: &Options) -> Result<Shader, Stop> {
        let Executor::InterpreterAfter(wanted) = self.executor else {
            self.compile(spirv, options, |_, _| ())?;
            return self.keep(self.compiler);
        };
        let mut copy = None;
        // An error in a later step is not this step's.
        _ = self.compile(spirv, options, |index, shader| {
            // The interpreter would give constants that are still open their defaults.
            if index == wanted && !shader.functions.is_empty() && shader.specs.0.is_empty() {
                copy = Some(Shader::Ir(Box::new(Snapshot::new(shader))));
            }
        });
        copy.ok_or_else(|| Stop::unsupported("interpreting an unfinished shader"))
    }

    /// The result of a compile that is over.
    fn keep(&self, compiler: &Compiler) -> Result<Shader, Stop> {
        let through_elf = match self.executor {
            Executor::Emulator { through_elf, .. } => through_elf,
            Executor::Simulator | Executor::Cuda { .. } => {
                return Ok(Shader::Ptx(Box::new(compiler.ptx().map_err(Stop::fail)?.clone())));
            }
            _ => return Ok(Shader::Ir(Box::new(Snapshot::new(&compiler.shader())))),
        };
        let kernel = compiler.kernel().map_err(Stop::fail)?;
        let kernel = match through_elf && compiler.shader().info.stage == Stage::Compute {
            true => load::code_object(&rdna::object::code_object(kernel, "main")).map_err(Stop::fail)?,
            false => kernel.clone(),
        };
        rdna::check::kernel(&kernel).map_err(Stop::fail)?;
        Ok(Shader::Code(Box::new(kernel)))
    }

    fn build_each(&mut self, pipeline: &GraphicsPipeline, state: &PipelineState) -> Result<Vec<Shader>, Stop> {
        pipeline.shaders.iter().map(|shader| self.build(&shader.1.spirv, &self.options(shader, state)?)).collect()
    }

    fn link(&self, shaders: [&(Stage, Pipeline); 2], state: &PipelineState) -> Result<Vec<Shader>, Stop> {
        let options = [self.options(shaders[0], state)?, self.options(shaders[1], state)?];
        let (mut linker, observe) =
            (self.session.linker().map_err(stop)?, |step: &Observation| self.session.observe(step));
        let both = [0, 1].map(|at| (&shaders[at].1.spirv[..], &options[at]));
        linker.run(both, self.goal(), observe).map_err(stop)?.iter().map(|compiler| self.keep(compiler)).collect()
    }

    /// As a driver would, it gives all stages one layout. Only the shaders know what kind each descriptor is, so they
    /// are compiled without it first.
    fn prepare(&mut self, pipeline: &GraphicsPipeline, resources: &Dispatch) -> Result<(), Stop> {
        if self.current.as_ref().is_some_and(|(known, dynamic)| known == pipeline && *dynamic == resources.dynamic) {
            return Ok(());
        }
        let mut state = pipeline.state.formats();
        let mut shaders = self.build_each(pipeline, &state)?;
        let bindings = shared_layout(&shaders, resources);
        let is_shared =
            !bindings.is_empty() && (self.driver_layout || shaders.len() > 1 || !resources.dynamic.is_empty());
        if is_shared {
            state.bindings = Some(bindings);
            state.push_constant_bytes = resources.push_constants.len().next_multiple_of(4) as u32;
        }
        match &pipeline.shaders[..] {
            [vertex, fragment] if self.links => shaders = self.link([vertex, fragment], &state)?,
            _ if is_shared => shaders = self.build_each(pipeline, &state)?,
            _ => {}
        }
        (self.shaders, self.current) = (shaders, Some((pipeline.clone(), resources.dynamic.clone())));
        Ok(())
    }

    fn emulator_options(&self) -> emulator::Options {
        let imprecise = matches!(self.executor, Executor::Emulator { imprecise: true, .. });
        emulator::Options { imprecise, ..emulator::Options::default() }
    }
}

fn stop(error: Error) -> Stop {
    match error {
        Error::Unsupported(_) => Stop::Skip(error.to_string()),
        _ => Stop::fail(error),
    }
}

/// The bindings that any of the kernels has.
fn shared_layout(shaders: &[Shader], resources: &Dispatch) -> Vec<BindingLayout> {
    let kernels =
        shaders.iter().filter_map(|shader| if let Shader::Code(kernel) = shader { Some(kernel) } else { None });
    let mut all = BTreeMap::new();
    for &rdna::kernel::Binding { set, binding, mut kind, count, .. } in kernels.flat_map(|it| &it.launch.bindings) {
        if resources.dynamic.contains(&[set, binding]) {
            kind = DescriptorKind::DynamicBuffer;
        } else if resources.image(set, binding, 0).and(resources.sampler(set, binding, 0)).is_some() {
            kind = DescriptorKind::Combined;
        }
        let known = all.entry([set, binding]).or_insert(BindingLayout { set, binding, kind, count, offset: None });
        known.count = known.count.max(count);
    }
    all.into_values().collect()
}

impl Device for Compiled<'_> {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        let shaders = vec![(Stage::Compute, pipeline.clone())];
        self.prepare(&GraphicsPipeline { shaders, ..GraphicsPipeline::default() }, dispatch)?;
        match &self.shaders[0] {
            Shader::Ir(shader) => interp::run(&shader.view(), dispatch, interp::Options::default())?,
            Shader::Code(kernel) => {
                emulator::check_formats(kernel.launch.chip, dispatch)?;
                let statistics = emulator::run_with(kernel, dispatch, self.emulator_options()).map_err(Stop::fail)?;
                self.record.statistics += statistics;
            }
            Shader::Ptx(kernel) => match self.executor {
                Executor::Cuda { gpu, is_timed } => self.record.time += gpu.run(kernel, dispatch, is_timed)?,
                _ => simulator::run(kernel, dispatch)?,
            },
        }
        Ok(())
    }

    fn draw(&mut self, pipeline: &GraphicsPipeline, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
        let mut stages = pipeline.shaders.iter().map(|&(stage, _)| stage);
        if let Some(stage) = stages.find(|stage| !matches!(stage, Stage::Vertex | Stage::Fragment)) {
            return Err(Stop::unsupported(format_args!("drawing with {} shaders", <&str>::from(stage))));
        }
        pipeline.shader(Stage::Vertex).ok_or(Stop::fail("the pipeline has no vertex shader"))?;
        draw.validate(&pipeline.state, resources)?;
        self.prepare(pipeline, resources)?;
        if let Shader::Code(kernel) = &self.shaders[0] {
            emulator::check_formats(kernel.launch.chip, resources)?;
        }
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
            (Shader::Ptx(_), _) => Err(Stop::unsupported("drawing")),
            (Shader::Code(vertex), fragment) => {
                let fragment = if let Some(Shader::Code(fragment)) = fragment { Some(&**fragment) } else { None };
                let mut shaders =
                    emulator::Shaders::new(vertex, fragment, self.emulator_options()).map_err(Stop::fail)?;
                let outcome = shade_with(&mut shaders);
                self.record.statistics += shaders.statistics();
                outcome
            }
        }
    }
}
