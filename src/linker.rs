//! Compiles a vertex shader and a fragment shader for each other.

use tepui_core::schedule::Runner;
use tepui_core::shader::SlotSet;
use tepui_core::{Result, invalid};
use tepui_rdna::Pipeline;
use tepui_rdna::kernel::PixelInput;
use tepui_systems::link::{self, Varyings};

use crate::{Compiler, Goal, Observation, Options, Schedule, Stage, Target};

/// Removes the varyings that the fragment shader does not read, puts constant ones into it, and packs the rest. The two
/// results then work only with each other.
pub struct Linker {
    /// For the vertex shader, then for the fragment shader.
    compilers: [Compiler; 2],
    /// One for each of [`link::STAGES`].
    steps: [Runner; 3],
}

impl Linker {
    /// A linker with the default schedule. Fails if the target has no graphics.
    pub fn new(target: Target) -> Result<Linker> {
        Linker::of([Compiler::new(target), Compiler::new(target)])
    }

    /// Both shaders go through the schedule, and are linked just before its stage `backend`.
    pub fn with_schedule(target: Target, schedule: &Schedule) -> Result<Linker> {
        Linker::of([Compiler::with_schedule(target, schedule)?, Compiler::with_schedule(target, schedule)?])
    }

    fn of(mut compilers: [Compiler; 2]) -> Result<Linker> {
        if compilers[0].target.chip().is_none() {
            return Err(invalid!("only shaders for RDNA are linked"));
        }
        let mut step = |index: usize| {
            let world = &mut compilers[index % 2].world;
            world.init_resource::<Varyings>();
            Runner::new(&link::STAGES[index].parse()?, &[link::SYSTEMS, tepui_systems::SYSTEMS], world)
        };
        Ok(Linker { steps: [step(0)?, step(1)?, step(2)?], compilers })
    }

    /// Compiles the vertex shader and the fragment shader, in that order. Their compilers then have the results.
    pub fn compile(&mut self, shaders: [(&[u8], &Options); 2]) -> Result<&[Compiler; 2]> {
        self.run(shaders, Goal::Code, |_| Ok(()))
    }

    /// Like [`Compiler::run`].
    pub fn run(
        &mut self,
        shaders: [(&[u8], &Options); 2],
        goal: Goal,
        mut observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<&[Compiler; 2]> {
        let stages = [Stage::Vertex, Stage::Fragment];
        for ((compiler, (module, options)), stage) in self.compilers.iter_mut().zip(shaders).zip(stages) {
            compiler.run_as(module, options, options.stage.or(Some(stage)), Goal::Ir, &mut observe)?;
            if compiler.shader().info.stage != stage {
                return Err(invalid!("linking takes a vertex shader, then a fragment shader"));
            }
        }
        let mut varyings = Varyings::default();
        for (index, step) in self.steps.iter_mut().enumerate() {
            let Compiler { world, shader, .. } = &mut self.compilers[index % 2];
            *world.resource_mut() = varyings;
            step.run(world, *shader, None, |world, report| observe(&Observation { report, world, shader: *shader }))?;
            varyings = *world.resource();
        }
        if goal == Goal::Code {
            let [vertex, fragment] = &mut self.compilers;
            fragment.finish(&mut observe)?;
            let mut inputs = SlotSet::default();
            for input in &fragment.kernel()?.launch.fragment.inputs {
                if let PixelInput::Interpolated(at) | PixelInput::Flat(at) | PixelInput::PerVertex(at) = *input {
                    inputs.insert(at)?;
                }
            }
            vertex.world.resource_mut::<Pipeline>().fragment_inputs = Some(inputs);
            vertex.finish(&mut observe)?;
        }
        Ok(&self.compilers)
    }
}
