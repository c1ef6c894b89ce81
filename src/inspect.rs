//! What a profiler needs to know of a compiler.

use bevy_ecs::prelude::*;
use tepui_core::schedule::{SystemInfo, TableName};
use tepui_core::{Result, invalid};

use crate::{Compiler, Config, Observation, Options, Schedule};

/// The names of the tables of every crate that comes with the compiler.
const TABLES: &[&[TableName]] = &[
    tepui_core::TABLES,
    tepui_frontend::TABLES,
    #[cfg(feature = "ptx")]
    tepui_ptx::TABLES,
    #[cfg(feature = "rdna")]
    tepui_rdna::TABLES,
    #[cfg(feature = "spirv")]
    tepui_spirv::TABLES,
];

/// One place in a schedule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scheduled {
    /// The position of its stage in the schedule.
    pub stage: usize,
    /// The system there.
    pub system: SystemInfo,
    /// The tables that its signature only reads. One of a driver's own is called `?`.
    pub reads: Vec<&'static str>,
    /// Those that it may write.
    pub writes: Vec<&'static str>,
}

impl Config {
    /// The name of the back end.
    pub fn backend_name(&self) -> &str {
        self.backend.name()
    }

    /// Each place of the schedule, in order. [`Report::place`](tepui_core::schedule::Report::place) indexes this.
    pub fn scheduled(&self) -> Result<Vec<Scheduled>> {
        let (Compiler { mut world, runner, .. }, mut places) = (self.compiler()?, Vec::new());
        let stages = self.schedule.stages.iter().enumerate();
        let entries = stages.flat_map(|(index, stage)| stage.systems.iter().map(move |entry| (index, entry)));
        for ((stage, entry), system) in entries.zip(runner.systems()) {
            let access = (system.build)(&entry.options)?.initialize(&mut world);
            let access = access.to_filtered_access_set();
            let (access, mut reads, mut writes) = (access.combined_access(), Vec::new(), Vec::new());
            for table in world.components().iter_registered().filter(|(id, _)| access.has_read(*id)) {
                let known = TABLES.iter().copied().flatten().find(|&&(_, ty)| Some(ty()) == table.1.type_id());
                let list = if access.has_write(table.0) { &mut writes } else { &mut reads };
                list.push(known.map_or("?", |&(name, _)| name));
            }
            places.push(Scheduled { stage, system, reads, writes });
        }
        Ok(places)
    }

    /// Replaces the schedule by one in TOML, and checks it. An error gives its line.
    pub fn with_schedule_text(self, text: &str) -> Result<Config> {
        let config = self.with_schedule(text.parse()?);
        let Err(error) = config.compiler() else { return Ok(config) };
        // The fault lies in the first system whose addition brings the error about.
        let fails_up_to = |last: usize| {
            let mut schedule = Schedule::clone(&config.schedule);
            schedule.truncate(last + 1);
            config.clone().with_schedule(schedule).compiler().err().as_ref() == Some(&error)
        };
        let places: Vec<(usize, usize)> = Schedule::lines(text)?.into_iter().enumerate().collect();
        let line = places.get(places.partition_point(|&(place, _)| !fails_up_to(place))).map_or(1, |&(_, line)| line);
        Err(invalid!("line {line} of the schedule: {error}"))
    }
}

impl Observation<'_> {
    /// Every table, the back end's included.
    pub fn world(&self) -> &World {
        self.world
    }
}

impl Compiler {
    /// How often each place has been skipped, over all compiles.
    pub fn skips(&self) -> impl Iterator<Item = u64> {
        self.runner.skips()
    }

    /// Runs the first stages and pauses, so that [the rest](Self::run_rest) can be timed alone.
    pub fn run_up_to(&mut self, spirv: &[u8], options: &Options, stages: usize) -> Result<()> {
        let first = self.start(spirv.into(), options, options.stage, 0)?;
        let end = stages.clamp(first, self.config.schedule.stages.len());
        self.run_stages(first..end, &mut |_| Ok(()))?;
        self.paused_at = Some(end);
        Ok(())
    }

    /// Runs the rest of the schedule, after [`run_up_to`](Self::run_up_to).
    pub fn run_rest(&mut self, mut observe: impl FnMut(&Observation) -> Result<()>) -> Result<()> {
        let first = self.paused_at.take().ok_or_else(|| invalid!("no compile has been paused"))?;
        self.run_stages(first..self.config.schedule.stages.len(), &mut observe)
    }
}
