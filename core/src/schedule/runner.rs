//! Runs a schedule. A plain loop, unlike a bevy `Schedule`, stops at an error and skips a system by a mask test.

use bevy_ecs::prelude::*;

use super::{Entry, Pass, Schedule, SystemInfo};
use crate::body::Order;
use crate::shader::{self, Functions, Info, Variables};
use crate::{Cancel, Class, Error, Result, invalid};

/// A repeated stage that still changes things after this many rounds is taken to be going in circles.
const ROUNDS: usize = 64;

/// A schedule's systems, ready to run on one world.
pub struct Runner {
    stages: Vec<Stage>,
}

struct Stage {
    name: String,
    repeat: bool,
    systems: Vec<Step>,
}

struct Step {
    info: SystemInfo,
    pass: Pass,
    /// Setting a system up costs more than a run on a small shader, so it waits until there is work for it.
    is_ready: bool,
    skips: u64,
}

/// Tells an observer which system has just run. Skipped systems are not reported.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    pub stage: &'a str,
    pub system: &'static str,
    /// Its position among the systems of all stages.
    pub place: usize,
    pub progress: bool,
}

impl Runner {
    /// Looks each system up in `registries`, and checks its options. The runner may then be used on this world alone.
    pub fn new(schedule: &Schedule, registries: &[&[SystemInfo]], _world: &mut World) -> Result<Runner> {
        let build = |Entry { name, options }: &Entry| {
            let info = registries.iter().copied().flatten().find(|info| info.name == name);
            let info = *info.ok_or_else(|| invalid!("there is no system `{name}`"))?;
            let pass = (info.build)(options).map_err(|error| invalid!("options of `{name}`: {error}"))?;
            Ok(Step { info, pass, is_ready: false, skips: 0 })
        };
        let stages = schedule.stages.iter().map(|stage| {
            let systems = stage.systems.iter().map(build).collect::<Result<_>>()?;
            Ok(Stage { name: stage.name.clone(), repeat: stage.repeat, systems })
        });
        Ok(Runner { stages: stages.collect::<Result<_>>()? })
    }

    /// Runs the stages, or those before `stop_before`, and calls `observe` after each system.
    /// The first error of either ends the run.
    pub fn run(
        &mut self,
        world: &mut World,
        shader: Entity,
        stop_before: Option<&str>,
        observe: impl FnMut(&World, Report) -> Result<()>,
    ) -> Result<()> {
        let end = stop_before.map_or(Ok(self.stages.len()), |name| self.position(name))?;
        self.run_stages(world, shader, 0..end, observe)
    }

    /// Runs the stages from this one on.
    pub fn resume(
        &mut self,
        world: &mut World,
        shader: Entity,
        first: &str,
        observe: impl FnMut(&World, Report) -> Result<()>,
    ) -> Result<()> {
        self.run_stages(world, shader, self.position(first)?..self.stages.len(), observe)
    }

    /// The system at each place of the schedule.
    pub fn systems(&self) -> impl Iterator<Item = SystemInfo> {
        self.stages.iter().flat_map(|stage| &stage.systems).map(|step| step.info)
    }

    /// How often each place has been skipped.
    pub fn skips(&self) -> impl Iterator<Item = u64> {
        self.stages.iter().flat_map(|stage| &stage.systems).map(|step| step.skips)
    }

    fn position(&self, name: &str) -> Result<usize> {
        let position = self.stages.iter().position(|stage| stage.name == name);
        position.ok_or_else(|| invalid!("the schedule has no stage `{name}`"))
    }

    /// Runs the stages at these positions in the schedule.
    pub fn run_stages(
        &mut self,
        world: &mut World,
        shader: Entity,
        stages: std::ops::Range<usize>,
        mut observe: impl FnMut(&World, Report) -> Result<()>,
    ) -> Result<()> {
        if let Some(check) = world.check_change_ticks() {
            let passes = self.stages.iter_mut().flat_map(|stage| &mut stage.systems);
            passes.for_each(|step| step.pass.check_change_tick(check));
        }
        let cancel = world.get_resource::<Cancel>().cloned();
        let mut present = None;
        let mut first: usize = self.stages[..stages.start].iter().map(|stage| stage.systems.len()).sum();
        for stage in &mut self.stages[stages] {
            for round in 1.. {
                let mut changed = false;
                for (place, Step { info, pass, is_ready, skips }) in (first..).zip(&mut stage.systems) {
                    if !info.classes.is_empty()
                        && !info.classes.intersects(*present.get_or_insert_with(|| present_classes(world, shader)))
                    {
                        *skips += 1;
                        continue;
                    }
                    cancel.as_ref().map_or(Ok(()), Cancel::check)?;
                    if !*is_ready {
                        pass.initialize(world);
                        *is_ready = true;
                    }
                    let outcome = pass.run((), world);
                    let progress = outcome.map_err(|error| Error::Internal(format!("{}: {error}", info.name)))??;
                    if progress {
                        (present, changed) = (None, true);
                    }
                    observe(world, Report { stage: &stage.name, system: info.name, place, progress })?;
                }
                if !(stage.repeat && changed) {
                    break;
                }
                if round == ROUNDS {
                    return Err(Error::Limit(format!("stage `{}` has not settled after {ROUNDS} rounds", stage.name)));
                }
            }
            first += stage.systems.len();
        }
        Ok(())
    }
}

fn present_classes(world: &World, shader: Entity) -> Class {
    let shader = world.entity(shader);
    let (Some(functions), Some(variables), Some(info)) =
        (shader.get::<Functions>(), shader.get::<Variables>(), shader.get::<Info>())
    else {
        return Class::empty();
    };
    let orders = functions.entities().iter().filter_map(|&function| world.get::<Order>(function));
    let mut classes = orders.map(|order| order.classes).collect::<Class>() | variables.classes();
    classes.set(Class::FUNCTIONS, functions.len() > 1);
    classes.set(Class::VERTICES, info.stage.writes_vertices());
    classes.set(Class::FRAGMENTS, info.stage == shader::Stage::Fragment);
    classes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Progress;
    use crate::shader::{MemorySizes, Shader};

    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Growth {
        to: u32,
    }

    fn grow(growth: InMut<Growth>, mut sizes: Single<&mut MemorySizes>) -> Progress {
        let progress = sizes.shared < growth.to;
        sizes.shared += u32::from(progress);
        Ok(progress)
    }

    fn refuse() -> Progress {
        Err(invalid!("refused"))
    }

    fn on_loops() -> Progress {
        Ok(true)
    }

    const SYSTEMS: &[SystemInfo] = crate::systems! {
        self::grow [] "";
        self::refuse [] "";
        self::on_loops [LOOP] "";
    };

    /// The systems that ran, or the error.
    fn run(schedule: &str, stop_before: Option<&str>) -> String {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        let mut ran = Vec::new();
        let outcome = schedule.parse().and_then(|schedule| {
            Runner::new(&schedule, &[SYSTEMS], &mut world)?.run(&mut world, shader, stop_before, |_, report| {
                ran.push(report.system);
                Ok(())
            })
        });
        outcome.map_or_else(|error| error.to_string(), |()| ran.join(" "))
    }

    #[test]
    fn stages_repeat_skip_and_stop() {
        let schedule = "[[stage]]\nname = 'a'\nrepeat = true\nsystems = ['on_loops', { name = 'grow', to = 2 }]\n\
                        [[stage]]\nname = 'b'\nsystems = ['refuse']";
        assert_eq!(run(schedule, Some("b")), "grow grow grow");
        assert_eq!(run(schedule, None), "refused");
        assert!(run(schedule, Some("c")).contains("no stage `c`"));
        assert!(run(&schedule.replace("to = 2", "to = 1000"), None).contains("has not settled"));
    }

    #[test]
    fn a_raised_flag_stops_the_run_before_the_next_system() {
        let (mut world, cancel) = (World::new(), Cancel::default());
        let shader = Shader::spawn(&mut world);
        world.insert_resource(cancel.clone());
        let schedule = "[[stage]]\nname = 'a'\nsystems = [{ name = 'grow', to = 1 }, 'refuse']".parse().unwrap();
        let mut runner = Runner::new(&schedule, &[SYSTEMS], &mut world).unwrap();
        let raise = |_: &World, _: Report| {
            cancel.cancel();
            Ok(())
        };
        assert_eq!(runner.run(&mut world, shader, None, raise), Err(Error::Cancelled));
        cancel.reset();
        assert_eq!(runner.run(&mut world, shader, None, |_, _| Ok(())), Err(invalid!("refused")));
    }

    #[test]
    fn unknown_names_are_errors() {
        let with = |system: &str| run(&format!("[[stage]]\nname = 'a'\nsystems = [{system}]"), None);
        assert!(with("'shrink'").contains("no system `shrink`"));
        assert!(with("{ name = 'grow', to = 1, by = 2 }").contains("unknown field `by`"));
        assert!(with("{ name = 'refuse', by = 2 }").contains("unknown field `by`"));
        assert!(with("3").starts_with("line 3"));
    }
}
