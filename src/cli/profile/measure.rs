//! Times and counts what each system does.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ThreadTime;
use serde::Serialize;
use serde_json::{Value, json};
use tepui::ecs::change_detection::Tick;
use tepui::ir::View;
use tepui::{Compiler, Config, Goal, Observation, Scheduled};

use crate::inputs::Job;

/// A longer compile may well be interrupted, so its systems are timed by the thread's CPU clock. That takes too long to
/// read for a shorter one.
const LONG_COMPILE: Duration = Duration::from_micros(500);

pub struct Profile {
    pub config: Config,
    /// The places of the schedule, each with its figures.
    pub systems: Vec<(Scheduled, Figures)>,
    pub shaders: Vec<Shader>,
    pub failures: Vec<Failure>,
}

/// Sums over the shaders.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Figures {
    pub time_us: f64,
    /// The mean of its share of each compile. Unlike the time, it is not ruled by the largest shaders.
    pub mean_share: f64,
    pub runs: u64,
    pub skips: u64,
    /// Runs that report no change and leave as many instructions, as those of an analysis do.
    pub unchanged: u64,
    /// The instructions that there were when it began.
    pub rows: u64,
    pub added: u64,
    pub removed: u64,
}

#[derive(Serialize)]
pub struct Shader {
    pub name: String,
    pub stage: &'static str,
    pub input_bytes: usize,
    pub instructions: usize,
    /// The CPU time of a compile that nothing observes.
    pub unprofiled_us: f64,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Run {
    /// Indexes [`Profile::systems`].
    pub system: usize,
    pub time_us: f64,
    pub changed: bool,
    /// After it.
    pub instructions: usize,
}

#[derive(Serialize)]
pub struct Failure {
    pub name: String,
    pub cause: String,
}

fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

/// Counts instructions in the latest form that a compile has reached.
#[derive(Default)]
pub struct Counter {
    start: Option<Tick>,
}

impl Counter {
    pub fn instructions(&mut self, step: &Observation) -> usize {
        let world = step.world();
        let start = *self.start.get_or_insert_with(|| world.read_change_tick());
        let ptx = world.get_resource().and_then(tepui::ptx::Output::kernel).map(|kernel| kernel.instructions as usize);
        let spirv = world.get_resource().and_then(tepui::spirv::Output::words).map(tepui::spirv::body_instructions);
        let machine = tepui::rdna::inspect::instructions(world, start).or(ptx).or(spirv);
        machine.unwrap_or_else(|| step.shader().functions.iter().map(|function| function.insts().len()).sum())
    }
}

impl Shader {
    pub fn time_us(&self) -> f64 {
        self.runs.iter().map(|run| run.time_us).sum()
    }
}

impl Profile {
    pub fn new(config: &Config) -> Result<Profile> {
        let systems = config.scheduled()?.into_iter().map(|place| (place, Figures::default())).collect();
        Ok(Profile { config: config.clone(), systems, shaders: Vec::new(), failures: Vec::new() })
    }

    /// Counts in one compile, and times in others, so that counting disturbs nothing. The compiler must be warm.
    pub fn add(&mut self, compiler: &mut Compiler, spirv: &[u8], job: &Job, goal: Goal, repeats: u32) -> Result<()> {
        let (mut runs, mut counter, earlier_skips) = (Vec::new(), Counter::default(), Vec::from_iter(compiler.skips()));
        compiler.run(spirv, &job.options, goal, |step| {
            let (system, changed, instructions) = (step.report.place, step.report.progress, counter.instructions(step));
            runs.push(Run { system, time_us: f64::MAX, changed, instructions });
            Ok(())
        })?;
        let skips: Vec<u64> = compiler.skips().zip(earlier_skips).map(|(now, earlier)| now - earlier).collect();
        let (mut unprofiled, mut moments) = (Duration::MAX, Vec::with_capacity(runs.len() + 1));
        for _ in 0..repeats {
            let start = ThreadTime::now();
            compiler.run(spirv, &job.options, goal, |_| Ok(()))?;
            unprofiled = unprofiled.min(start.elapsed());
            let (origin, is_long) = (Instant::now(), unprofiled > LONG_COMPILE);
            let now = || if is_long { ThreadTime::now().as_duration() } else { origin.elapsed() };
            moments.clear();
            moments.push(now());
            compiler.run(spirv, &job.options, goal, |_| {
                moments.push(now());
                Ok(())
            })?;
            for (run, &[start, end]) in runs.iter_mut().zip(moments.array_windows()) {
                run.time_us = run.time_us.min(microseconds(end - start));
            }
        }
        let shader = Shader {
            name: job.name.clone(),
            stage: compiler.shader().info.stage.into(),
            input_bytes: spirv.len(),
            instructions: runs.last().map_or(0, |run| run.instructions),
            unprofiled_us: microseconds(unprofiled),
            runs,
        };
        self.count(shader, &skips);
        Ok(())
    }

    fn count(&mut self, shader: Shader, skips: &[u64]) {
        let (whole, shaders, mut before) =
            (shader.time_us().max(f64::MIN_POSITIVE), self.shaders.len() as f64 + 1.0, 0);
        for ((_, figures), skips) in self.systems.iter_mut().zip(skips) {
            figures.skips += skips;
            figures.mean_share *= (shaders - 1.0) / shaders;
        }
        for run in &shader.runs {
            let after = run.instructions as u64;
            self.systems[run.system].1 += Figures {
                time_us: run.time_us,
                mean_share: run.time_us / whole / shaders,
                runs: 1,
                skips: 0,
                unchanged: (!run.changed && after == before).into(),
                rows: before,
                added: after.saturating_sub(before),
                removed: before.saturating_sub(after),
            };
            before = after;
        }
        self.shaders.push(shader);
    }

    pub fn sum(&self, places: Range<usize>) -> Figures {
        let mut sum = Figures::default();
        self.systems[places].iter().for_each(|&(_, figures)| sum += figures);
        sum
    }

    pub fn total(&self) -> Figures {
        self.sum(0..self.systems.len())
    }

    pub fn unprofiled_us(&self) -> f64 {
        self.shaders.iter().map(|shader| shader.unprofiled_us).sum()
    }

    pub fn stage_name(&self, place: usize) -> &str {
        &self.config.schedule().stages[self.systems[place].0.stage].name
    }

    /// The stages that have been reached, each with its places.
    pub fn stages(&self) -> Vec<(&str, Range<usize>)> {
        let mut next = 0;
        let stages = self.systems.chunk_by(|a, b| a.0.stage == b.0.stage).map(|systems| {
            next += systems.len();
            (self.stage_name(next - 1), next - systems.len()..next)
        });
        stages.filter(|(_, places)| self.systems[places.clone()].iter().any(|(_, it)| it.runs + it.skips > 0)).collect()
    }

    pub fn slowest(&self) -> Vec<&Shader> {
        let mut shaders = Vec::from_iter(&self.shaders);
        shaders.sort_by(|a, b| b.time_us().total_cmp(&a.time_us()));
        shaders
    }

    /// The system that takes the most of a shader's time, and its share.
    pub fn dearest(&self, shader: &Shader) -> (&'static str, f64) {
        let mut times = vec![0.0; self.systems.len()];
        shader.runs.iter().for_each(|run| times[run.system] += run.time_us);
        let dearest = self.systems.iter().zip(times).max_by(|a, b| a.1.total_cmp(&b.1));
        dearest.map_or(("", 0.0), |((place, _), time)| (place.system.name, time / shader.time_us()))
    }

    pub fn as_json(&self) -> Value {
        #[derive(Serialize)]
        struct Row {
            #[serde(flatten)]
            names: Value,
            #[serde(flatten)]
            figures: Figures,
        }
        let stage = |(name, places)| Row { names: json!({ "name": name }), figures: self.sum(places) };
        let system = |(index, (Scheduled { system, reads, writes, .. }, figures)): (usize, &(Scheduled, Figures))| {
            Row {
                names: json!({ "stage": self.stage_name(index), "name": system.name, "reads": reads, "writes": writes }),
                figures: *figures,
            }
        };
        json!({
            "target": self.config.backend_name(),
            "time_us": self.total().time_us,
            "unprofiled_us": self.unprofiled_us(),
            "stages": Vec::from_iter(self.stages().into_iter().map(stage)),
            "systems": Vec::from_iter(self.systems.iter().enumerate().map(system)),
            "shaders": self.shaders,
            "failures": self.failures,
        })
    }
}

impl std::ops::AddAssign for Figures {
    fn add_assign(&mut self, other: Figures) {
        self.time_us += other.time_us;
        self.mean_share += other.mean_share;
        self.runs += other.runs;
        self.skips += other.skips;
        self.unchanged += other.unchanged;
        self.rows += other.rows;
        self.added += other.added;
        self.removed += other.removed;
    }
}
