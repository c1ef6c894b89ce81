//! Compiles a vertex shader and a fragment shader for each other.

use tepui_core::schedule::Runner;
use tepui_core::shader::SlotSet;
use tepui_core::{Result, invalid};
use tepui_rdna::Pipeline;
use tepui_rdna::kernel::PixelInput;
use tepui_systems::link::{self, Varyings};

use crate::{Cancel, Compiled, Compiler, Config, Goal, Input, Key, Observation, Options, Schedule, Stage, Target};

const STAGES: [Stage; 2] = [Stage::Vertex, Stage::Fragment];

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
        Linker::with_config(&Config::new(target))
    }

    /// Both shaders go through the schedule, and are linked just before its stage `backend`.
    pub fn with_schedule(target: Target, schedule: &Schedule) -> Result<Linker> {
        Linker::with_config(&Config::of_target(target, schedule.clone()))
    }

    /// Likewise, with any systems of the driver's own.
    pub fn with_config(config: &Config) -> Result<Linker> {
        let mut compilers = [config.compiler()?, config.compiler()?];
        if !compilers[0].world.contains_resource::<Pipeline>() {
            return Err(invalid!("only shaders for RDNA are linked"));
        }
        Ok(Linker { steps: steps(&mut compilers)?, compilers })
    }

    /// Like [`Compiler::watch`].
    pub fn watch(&mut self, cancel: Option<&Cancel>) {
        self.compilers.iter_mut().for_each(|compiler| compiler.watch(cancel));
    }

    /// Compiles the vertex shader and the fragment shader, to results in that order that the caller owns.
    pub fn build(&mut self, shaders: [(Input, &Options); 2]) -> Result<[Compiled; 2]> {
        let keys = Linker::keys(&self.compilers[0].config, shaders);
        let linked = self.link(shaders, Goal::Code, &mut |_| Ok(()));
        let results =
            linked.and_then(|[vertex, fragment]| Ok([vertex.describe(keys[0])?, fragment.describe(keys[1])?]));
        self.compilers.iter_mut().for_each(Compiler::shed);
        results
    }

    /// The keys that [`Linker::build`] would give its results. Each depends on both shaders.
    pub fn keys(config: &Config, shaders: [(Input, &Options); 2]) -> [Key; 2] {
        let alone = shaders.map(|(input, options)| config.key(input, options));
        STAGES.map(|stage| Key::of(&("linked", alone, stage)))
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
        self.link(shaders.map(|(spirv, options)| (spirv.into(), options)), goal, &mut observe)
    }

    fn link(
        &mut self,
        shaders: [(Input, &Options); 2],
        goal: Goal,
        observe: &mut dyn FnMut(&Observation) -> Result<()>,
    ) -> Result<&[Compiler; 2]> {
        for ((compiler, (module, options)), stage) in self.compilers.iter_mut().zip(shaders).zip(STAGES) {
            compiler.run_as(module, options, options.stage.or(Some(stage)), Goal::Ir, &mut *observe)?;
            if compiler.shader().info.stage != stage {
                return Err(invalid!("linking takes a vertex shader, then a fragment shader"));
            }
        }
        // After a huge shader, a compiler has a new world.
        if !self.compilers.iter().all(|compiler| compiler.world.contains_resource::<Varyings>()) {
            self.steps = steps(&mut self.compilers)?;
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
            let rest = vertex.config.ir_stages()..vertex.config.schedule.stages.len();
            fragment.run_stages(rest.clone(), observe)?;
            let mut inputs = SlotSet::default();
            for input in &fragment.kernel()?.launch.fragment.inputs {
                if let PixelInput::Interpolated(at) | PixelInput::Flat(at) | PixelInput::PerVertex(at) = *input {
                    inputs.insert(at)?;
                }
            }
            vertex.world.resource_mut::<Pipeline>().fragment_inputs = Some(inputs);
            vertex.run_stages(rest, observe)?;
        }
        Ok(&self.compilers)
    }
}

fn steps(compilers: &mut [Compiler; 2]) -> Result<[Runner; 3]> {
    let mut step = |index: usize| {
        let world = &mut compilers[index % 2].world;
        world.init_resource::<Varyings>();
        Runner::new(&link::STAGES[index].parse()?, &[link::SYSTEMS, tepui_systems::SYSTEMS], world)
    };
    Ok([step(0)?, step(1)?, step(2)?])
}
