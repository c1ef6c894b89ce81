//! Compilers that are set up from the command line.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use tepui::ir::{text, validate};
use tepui::{Compiler, Config, Error, Goal, Linker, Observation, Options, Pool, Schedule, Target};

use crate::Usage;
use crate::progress::Progress;

/// More threads than this are used only on request: each has its own tables.
const DEFAULT_THREADS: usize = 4;
/// How many results each thread may have waiting to be reported.
const WAITING_RESULTS: usize = 32;

#[derive(clap::Args)]
pub struct Setup {
    /// The systems to run: default, fast, specialize-late, force-spill, frontend, or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    schedule: String,
    /// Keep the source lines that the module names, for the IR and for PTX
    #[arg(short = 'g', long)]
    source_lines: bool,
    /// Check the IR after each system, and the registers, waits and hazards of the code
    #[arg(long, help_heading = "Debugging")]
    validate: bool,
    /// Print the IR to standard error after these systems, or after all that change it
    #[arg(long, value_name = "SYSTEM,...|all", value_delimiter = ',', help_heading = "Debugging")]
    print_after: Vec<String>,
}

/// The text of a schedule that has this name, or else is in this file.
pub fn read_schedule(name: &str, target: Target) -> Result<(String, Config), Usage> {
    let usage = |error: &dyn std::fmt::Display| Usage(format!("--schedule {name}: {error}"));
    if let Some(text) = tepui::schedule_text(name, target) {
        let schedule = text.parse().map_err(|error| usage(&error))?;
        return Ok((text, Config::of_target(target, schedule)));
    }
    if tepui::SCHEDULE_NAMES.contains(&name) && !Path::new(name).exists() {
        return Err(usage(&"this target has no such schedule"));
    }
    let text = crate::inputs::read_text(Path::new(name)).map_err(|error| usage(&error))?;
    let config =
        Config::of_target(target, Schedule::default()).with_schedule_text(&text).map_err(|error| usage(&error))?;
    Ok((text, config))
}

pub struct Session<'a> {
    setup: &'a Setup,
    pool: Pool,
}

impl<'a> Session<'a> {
    pub fn new(setup: &'a Setup, target: Target) -> Result<Session<'a>> {
        let mut schedule = read_schedule(&setup.schedule, target)?.1.schedule().clone();
        if setup.source_lines {
            schedule.keep_source_lines();
        }
        if setup.validate && schedule.stages.iter().any(|stage| stage.name == tepui::BACKEND) {
            schedule.stages.extend(target.checks().stages);
        }
        let pool = Pool::new(Config::of_target(target, schedule))
            .map_err(|error| Usage(format!("--schedule {}: {error}", setup.schedule)))?;
        let schedule = pool.config().schedule();
        let runs = |name: &str| schedule.stages.iter().flat_map(|stage| &stage.systems).any(|entry| entry.name == name);
        if let Some(name) = setup.print_after.iter().find(|name| *name != "all" && !runs(name)) {
            return Err(Usage(format!("--print-after: the schedule has no system `{name}`")).into());
        }
        Ok(Session { setup, pool })
    }

    /// Lends a compiler. If it panics, that is one input's error, and the others go on with a new one.
    pub fn with_compiler<T>(&self, work: impl FnOnce(&mut Compiler) -> Result<T>) -> Result<T> {
        self.pool.with_compiler(None, work)
    }

    pub fn config(&self) -> &Config {
        self.pool.config()
    }

    pub fn linker(&self) -> tepui::Result<Linker> {
        Linker::with_config(self.pool.config())
    }

    /// Compiles, with the debugging switches.
    pub fn compile(&self, compiler: &mut Compiler, spirv: &[u8], options: &Options, goal: Goal) -> tepui::Result<()> {
        compiler.run(spirv, options, goal, |step| self.observe(step))
    }

    /// Acts on the debugging switches.
    pub fn observe(&self, step: &Observation) -> tepui::Result<()> {
        let system = step.report.system;
        if self.setup.print_after.iter().any(|name| name == system || name == "all" && step.report.progress) {
            eprintln!("; after {system}\n{}", text::print(&step.shader()));
        }
        if self.setup.validate {
            validate::validate(&step.shader()).map_err(|error| Error::Internal(format!("after {system}: {error}")))?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Threads {
    /// How many threads to use [default: the cores, up to 4]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

impl Threads {
    pub const ONE: Threads = Threads { jobs: Some(1) };

    /// Does the work on several threads, and reports the results in the order of the items.
    pub fn for_each<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> T + Sync,
        mut report: impl FnMut(&I, T) -> Result<()>,
    ) -> Result<()> {
        // Asking reads several files.
        let cores = || {
            if items.len() < 2 {
                1
            } else {
                std::thread::available_parallelism().map_or(1, usize::from).min(DEFAULT_THREADS)
            }
        };
        let threads = self.jobs.map_or_else(cores, usize::from).min(items.len());
        let progress = Progress::new(items.len());
        let work = |item: &I| {
            let result = work(item);
            progress.advance();
            result
        };
        if threads <= 1 {
            return items
                .iter()
                .map(|item| (item, work(item)))
                .try_for_each(|(item, it)| progress.print(|| report(item, it)));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        items.chunks(threads * WAITING_RESULTS).try_for_each(|chunk| {
            let results: Vec<T> = pool.install(|| chunk.par_iter().with_max_len(1).map(&work).collect());
            progress.print(|| chunk.iter().zip(results).try_for_each(|(item, result)| report(item, result)))
        })
    }
}
