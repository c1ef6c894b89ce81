//! `tepui profile`.

mod chart;
mod detail;
mod measure;
mod report;
mod table;
mod trace;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
pub use measure::Profile;
pub use table::systems as table_of_systems;
use tepui::Target;

use crate::compile::Emit;
use crate::inputs::{Inputs, Job, one_line, read_module};
use crate::progress::Progress;
use crate::session::{Session, Setup};
use crate::{Outcome, Usage, advice, outputs};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// How many times to compile each input. The least time of each system counts
    #[arg(short = 'n', long, value_name = "REPEATS", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// With ir, stop before the back end
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// How many of the slowest shaders to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    slowest: usize,
    /// Write a report that needs only a browser
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The input whose IR and code the report shows, as the table names it [default: the slowest]
    #[arg(long, value_name = "NAME", requires = "html")]
    shader: Option<String>,
    /// Write a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write every figure
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    setup: Setup,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let (session, jobs) = (Session::new(&arguments.setup, arguments.target)?, arguments.inputs.jobs()?);
    let find = |name: &str| jobs.iter().find(|job| job.name == name);
    if let Some(name) = arguments.shader.as_ref().filter(|name| find(name).is_none()) {
        return Err(Usage(format!("--shader: there is no input `{name}`")).into());
    }
    let files = [&arguments.html, &arguments.trace, &arguments.json];
    outputs::spare_inputs(files.into_iter().flatten(), &jobs)?;
    let mut profile = Profile::new(session.config())?;
    let progress = Progress::new(jobs.len());
    for job in &jobs {
        if let Err(error) = add(arguments, &session, &mut profile, job) {
            let cause = one_line(&format!("{error:#}"));
            progress.print(|| eprintln!("{}: {cause}", job.name));
            profile.failures.push(measure::Failure { name: job.name.clone(), cause });
        }
        progress.advance();
    }
    drop(progress);
    let Some(slowest) = profile.slowest().first().copied() else { return Ok(false) };
    if let Some(path) = &arguments.json {
        outputs::write(path, &serde_json::to_vec_pretty(&profile.as_json())?)?;
    }
    if let Some(path) = &arguments.trace {
        outputs::write(path, &serde_json::to_vec(&trace::events(&profile))?)?;
    }
    if let Some(path) = &arguments.html {
        let shown = find(arguments.shader.as_ref().unwrap_or(&slowest.name)).expect("the name is that of an input");
        let detail = detail::Detail::of(&session, shown, arguments.emit.goal())?;
        outputs::write(path, report::page(&profile, &detail, arguments.slowest).as_bytes())?;
    }
    let tables = [table::systems(&profile), table::slowest(&profile, arguments.slowest)];
    std::io::stdout().write_all(tables.join("\n").as_bytes())?;
    Ok(profile.failures.is_empty())
}

fn add(arguments: &Arguments, session: &Session, profile: &mut Profile, job: &Job) -> Result<()> {
    let (spirv, goal) = (read_module(&job.path)?, arguments.emit.goal());
    session.with_compiler(|compiler| {
        // Only this compile heeds the debugging switches. It also warms the tables.
        let outcome = session.compile(compiler, &spirv, &job.options, goal);
        outcome.map_err(|error| advice::conversion(&job.path, &spirv).map_or(error, tepui::Error::Invalid))?;
        profile.add(compiler, &spirv, job, goal, arguments.repeats)
    })
}
