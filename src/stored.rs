//! Stores a shader after a stage, and goes on from there.

use bevy_ecs::prelude::*;
use tepui_core::binary::{self, Declared, History};
use tepui_core::schedule::{Runner, Schedule, Stage};
use tepui_core::shader::{Info, Modes, ShaderView, Specs, Types, Variables};
use tepui_core::{Result, invalid};

use crate::{Compiler, Key, Observation, Options};

impl Compiler {
    /// Runs the schedule to the end of a stage, or else up to the back end, and returns the IR in its binary form.
    /// A compile of those bytes goes on with the next stage, and gives the code that one of the module would.
    pub fn store(&mut self, spirv: &[u8], options: &Options, stage: Option<&str>) -> Result<Vec<u8>> {
        self.store_observed(spirv, options, stage, |_| Ok(()))
    }

    /// [Stores](Self::store) a shader, and calls `observe` after each system.
    pub fn store_observed(
        &mut self,
        spirv: &[u8],
        options: &Options,
        stage: Option<&str>,
        mut observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let (configure, mut declared) = (self.config.backend.configure(), None);
        let end = self.lower_until(spirv, options, stage, |step| {
            if Some(step.report.system) == configure {
                declared = Some(declarations_of(&step.shader()));
            }
            observe(step)
        })?;
        let declared = declared.or(self.declared.take());
        let history = History {
            stage: self.config.schedule.stages[end - 1].name.clone(),
            recipe: self.config.key_of_stages(end).short(),
            backend: (end > 1 || declared.is_some()).then(|| self.config.backend.name().to_owned()),
            specialization: specialization(options),
        };
        binary::write(&self.shader(), &history, declared.as_ref())
    }

    /// Runs the schedule to the end of a stage, or else up to the back end, and returns how many stages that is.
    pub fn lower_until(
        &mut self,
        spirv: &[u8],
        options: &Options,
        stage: Option<&str>,
        mut observe: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<usize> {
        let stages = &self.config.schedule.stages[..self.config.ir_stages()];
        let last = stages.iter().rposition(|it| stage.is_none_or(|name| it.name == name)).ok_or_else(|| {
            let names: Vec<_> = stages.iter().map(|stage| stage.name.as_str()).collect();
            invalid!("the IR can be had only after one of these stages: {}", names.join(", "))
        })?;
        let first = self.start(spirv.into(), options, options.stage, 0)?;
        if first > last + 1 {
            return Err(invalid!("the stored IR is past the stage `{}`", self.config.schedule.stages[last].name));
        }
        self.run_stages(first..last + 1, &mut observe)?;
        Ok(last + 1)
    }

    /// Returns the stage to go on with.
    pub(crate) fn load_stored(&mut self, bytes: &[u8], options: &Options) -> Result<usize> {
        let (history, declared) = binary::read(bytes, &mut self.world, self.shader)?;
        let (config, shader) = (&self.config, self.world.entity(self.shader));
        let (info, specs) = shader.get::<Info>().zip(shader.get::<Specs>()).expect("the shader's entity");
        if let Some(backend) = history.backend.as_deref().filter(|&name| name != config.backend.name()) {
            return Err(invalid!("the IR has been lowered for {backend:?}, and not for {:?}", config.backend.name()));
        }
        if history.backend.is_some() && options.is_robust() && !info.robust {
            return Err(invalid!("the IR has been lowered without robust access"));
        }
        if specs.0.is_empty() && specialization(options).is_some_and(|given| Some(given) != history.specialization) {
            return Err(invalid!("the IR has been specialised already, with other values"));
        }
        if options.entry.as_ref().is_some_and(|name| *name != info.entry_name)
            || options.stage.is_some_and(|stage| stage != info.stage)
        {
            return Err(invalid!("the IR holds only the {} shader {:?}", <&str>::from(info.stage), info.entry_name));
        }
        let stages = &config.schedule.stages[..config.ir_stages()];
        let done = stages.iter().rposition(|stage| stage.name == history.stage).map(|last| last + 1);
        let done = done.filter(|&done| config.key_of_stages(done).short() == history.recipe);
        let configures = |stage: &Stage| stage.systems.iter().any(|it| Some(&*it.name) == config.backend.configure());
        let configured = stages.iter().position(configures).map(|last| last + 1);
        self.declared = declared.filter(|_| configured.is_some());
        // Another release or schedule may have lowered less. Lowering twice does no harm, but configuring twice would.
        Ok(match (configured, &self.declared) {
            (Some(configured), Some(_)) => done.unwrap_or(0).max(configured),
            (Some(configured), None) => done.filter(|&done| done < configured).unwrap_or(0),
            (None, _) => done.unwrap_or(0),
        })
    }

    /// Has the back end learn again what it did before the shader was stored.
    pub(crate) fn configure_again(&mut self) -> Result<()> {
        let Some(declared) = &mut self.declared else { return Ok(()) };
        let config = &self.config;
        let systems = config.entries().filter(|it| Some(&*it.name) == config.backend.configure()).cloned().collect();
        let schedule = Schedule { stages: vec![Stage { name: String::new(), repeat: false, systems }] };
        let mut runner = Runner::new(&schedule, &config.systems, &mut self.world)?;
        swap(declared, self.world.entity_mut(self.shader));
        let outcome = runner.run(&mut self.world, self.shader, None, |_, _| Ok(()));
        swap(declared, self.world.entity_mut(self.shader));
        outcome
    }
}

fn swap(declared: &mut Declared, mut shader: EntityWorldMut) {
    std::mem::swap(&mut declared.types, &mut shader.get_mut::<Types>().expect("the shader's entity"));
    std::mem::swap(&mut declared.variables, &mut shader.get_mut::<Variables>().expect("the shader's entity"));
}

fn declarations_of(shader: &ShaderView) -> Declared {
    let mut variables = shader.variables.clone();
    variables.retain(|_, variable| !variable.mode.intersects(Modes::LOCAL | Modes::CONSTANT));
    variables.scalars.clear();
    Declared { types: shader.types.clone(), variables }
}

fn specialization(options: &Options) -> Option<[u8; 16]> {
    let values: std::collections::BTreeMap<_, _> = options.spec_values.iter().copied().collect();
    (!values.is_empty()).then(|| Key::of(&values).short())
}
