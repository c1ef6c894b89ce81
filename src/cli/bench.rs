//! `tepui bench`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use cpu_time::ThreadTime;
use tepui::{Compiler, Error, Goal, Stage, Target};

use crate::compile::Emit;
use crate::inputs::{Inputs, Job, one_line, read_module};
use crate::profile::{Profile, table_of_systems};
use crate::progress::Progress;
use crate::session::{Session, Setup};
use crate::{Outcome, advice};

/// The columns between the time and the note.
pub const STATISTICS: [&str; 8] =
    ["subgroup_size", "instructions", "code_size", "vgprs", "sgprs", "scratch", "lds", "subgroups_per_simd"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// How many times to compile each input. The least time counts
    #[arg(short = 'n', long, value_name = "REPEATS", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// With ir, stop before the back end
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Also print each system's time to standard error, from compiles of their own
    #[arg(long)]
    systems: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let session = Session::new(&arguments.setup, arguments.target)?;
    let jobs = arguments.inputs.jobs()?;
    let mut profile = arguments.systems.then(|| Profile::new(session.config())).transpose()?;
    let (mut out, mut all_well) = (std::io::stdout().lock(), true);
    writeln!(out, "file\tstage\tstatus\tcpu_us\t{}\tnote", STATISTICS.join("\t"))?;
    let progress = Progress::new(jobs.len());
    for job in &jobs {
        let mut stage = "";
        let row =
            session.with_compiler(|compiler| measure(arguments, &session, compiler, job, &mut stage, profile.as_mut()));
        all_well &= row.is_ok();
        let row = row.unwrap_or_else(|error| {
            let status = if let Some(Error::Unsupported(_)) = error.downcast_ref() { "unsupported" } else { "error" };
            format!("{status}\t{}\t{}", "\t".repeat(STATISTICS.len()), one_line(&format!("{error:#}")))
        });
        progress.advance();
        progress.print(|| writeln!(out, "{}\t{stage}\t{row}", job.name))?;
    }
    drop(progress);
    if let Some(profile) = profile.filter(|profile| !profile.shaders.is_empty()) {
        eprint!("{}", table_of_systems(&profile));
    }
    Ok(all_well)
}

/// Returns a row from its status on.
fn measure(
    arguments: &Arguments,
    session: &Session,
    compiler: &mut Compiler,
    job: &Job,
    stage: &mut &str,
    profile: Option<&mut Profile>,
) -> Result<String> {
    let (spirv, goal) = (read_module(&job.path)?, arguments.emit.goal());
    let mut least = Duration::MAX;
    for _ in 0..arguments.repeats {
        let start = ThreadTime::now();
        let outcome = session.compile(compiler, &spirv, &job.options, goal);
        least = least.min(start.elapsed());
        let info = compiler.shader().info;
        *stage = match info.stage {
            _ if info.entry_name.is_empty() => "",
            Stage::Compute => "comp",
            Stage::Vertex => "vert",
            Stage::Fragment => "frag",
            other => other.into(),
        };
        outcome.map_err(|error| advice::conversion(&job.path, &spirv).map_or(error, Error::Invalid))?;
    }
    let figures = if goal == Goal::Code { statistics(compiler)? } else { Default::default() };
    let statistics = figures.map(|figure| figure.map(|it| it.to_string()).unwrap_or_default()).join("\t");
    if let Some(profile) = profile {
        profile.add(compiler, &spirv, job, goal, arguments.repeats)?;
    }
    Ok(format!("ok\t{:.1}\t{statistics}\t", least.as_secs_f64() * 1e6))
}

/// Of the code of the last compile. A target leaves out what it does not decide.
pub fn statistics(compiler: &Compiler) -> Result<[Option<usize>; STATISTICS.len()]> {
    if let Ok(words) = compiler.module() {
        return Ok([
            None,
            Some(tepui::spirv::body_instructions(words)),
            Some(words.len() * 4),
            None,
            None,
            None,
            None,
            None,
        ]);
    }
    if let Ok(tepui::ptx::Kernel { text, instructions, launch }) = compiler.ptx() {
        let lanes = tepui::ptx::Launch::SUBGROUP_SIZE;
        let [lanes, instructions, scratch, shared] =
            [lanes, *instructions, launch.local_bytes * lanes, launch.shared_bytes].map(|figure| Some(figure as usize));
        return Ok([lanes, instructions, Some(text.len()), None, None, scratch, shared, None]);
    }
    let kernel = compiler.kernel()?;
    let launch = &kernel.launch;
    let figures = [
        launch.wave_size,
        kernel.instructions,
        kernel.code_words * 4,
        launch.allocated_vgprs(),
        launch.sgprs,
        launch.scratch_bytes * launch.wave_size,
        launch.lds_bytes.next_multiple_of(tepui::rdna::kernel::LDS_UNIT),
        launch.waves_per_simd(),
    ];
    Ok(figures.map(|figure| Some(figure as usize)))
}
