//! `tepui bench`.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ThreadTime;
use tepui::{Compiler, Error, Goal, Stage, Target};

use crate::compile::Emit;
use crate::inputs::{Inputs, Job, one_line, read_module};
use crate::progress::Progress;
use crate::session::{Session, Setup};
use crate::{Outcome, advice};

const COLUMNS: &str = "file stage status cpu_us subgroup_size instructions code_size vgprs sgprs scratch lds \
                       subgroups_per_simd note";
/// The columns from `subgroup_size` to `subgroups_per_simd`.
const STATISTICS: usize = 8;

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
    let (mut out, mut profile, mut all_well) = (std::io::stdout().lock(), Profile::default(), true);
    writeln!(out, "{}", COLUMNS.replace(' ', "\t"))?;
    let progress = Progress::new(jobs.len());
    for job in &jobs {
        let mut stage = "";
        let row =
            session.with_compiler(|compiler| measure(arguments, &session, compiler, job, &mut stage, &mut profile));
        all_well &= row.is_ok();
        let row = row.unwrap_or_else(|error| {
            let status = if let Some(Error::Unsupported(_)) = error.downcast_ref() { "unsupported" } else { "error" };
            format!("{status}\t{}\t{}", "\t".repeat(STATISTICS), one_line(&format!("{error:#}")))
        });
        progress.advance();
        progress.print(|| writeln!(out, "{}\t{stage}\t{row}", job.name))?;
    }
    drop(progress);
    if arguments.systems {
        profile.print();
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
    profile: &mut Profile,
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
    let mut statistics = "\t".repeat(STATISTICS - 1);
    if let Ok(words) = compiler.module() {
        let (instructions, bytes) = (tepui::spirv::body_instructions(words), words.len() * 4);
        statistics = format!("\t{instructions}\t{bytes}{}", "\t".repeat(STATISTICS - 3));
    } else if let Ok(tepui::ptx::Kernel { text, instructions, launch }) = compiler.ptx() {
        let lanes = tepui::ptx::Launch::SUBGROUP_SIZE;
        let (bytes, scratch, shared) = (text.len(), launch.local_bytes * lanes, launch.shared_bytes);
        statistics = format!("{lanes}\t{instructions}\t{bytes}\t\t\t{scratch}\t{shared}\t");
    } else if goal == Goal::Code {
        let kernel = compiler.kernel()?;
        let launch = &kernel.launch;
        let figures: [u32; STATISTICS] = [
            launch.wave_size,
            kernel.instructions,
            kernel.code_words * 4,
            launch.allocated_vgprs(),
            launch.sgprs,
            launch.scratch_bytes * launch.wave_size,
            launch.lds_bytes.next_multiple_of(tepui::rdna::kernel::LDS_UNIT),
            launch.waves_per_simd(),
        ];
        statistics = figures.map(|figure| figure.to_string()).join("\t");
    }
    if arguments.systems {
        profile.add(compiler, &spirv, job, goal, arguments.repeats)?;
    }
    Ok(format!("ok\t{:.1}\t{statistics}\t", least.as_secs_f64() * 1e6))
}

/// The time of each system, in the order of their first runs.
#[derive(Default)]
struct Profile {
    systems: Vec<SystemTime>,
    inputs: u32,
}

struct SystemTime {
    name: &'static str,
    runs: u32,
    total: Duration,
    /// The sum, over the inputs, of its share of the compile. Unlike the total, it is not ruled by the largest.
    shares: f64,
}

impl Profile {
    fn add(&mut self, compiler: &mut Compiler, spirv: &[u8], job: &Job, goal: Goal, repeats: u32) -> Result<()> {
        let mut steps: Vec<(&'static str, Duration)> = Vec::new();
        for _ in 0..repeats {
            let (mut place, mut start) = (0, Instant::now());
            compiler.run(spirv, &job.options, goal, |step| {
                let time = start.elapsed();
                match steps.get_mut(place) {
                    Some((_, least)) => *least = time.min(*least),
                    None => steps.push((step.report.system, time)),
                }
                (place, start) = (place + 1, Instant::now());
                Ok(())
            })?;
        }
        let whole: Duration = steps.iter().map(|&(_, time)| time).sum();
        let mut next = 0;
        for (name, time) in steps {
            let place = self.systems.iter().position(|system| system.name == name).unwrap_or_else(|| {
                self.systems.insert(next, SystemTime { name, runs: 0, total: Duration::ZERO, shares: 0.0 });
                next
            });
            let system = &mut self.systems[place];
            (system.runs, system.total) = (system.runs + 1, system.total + time);
            system.shares += time.div_duration_f64(whole);
            next = next.max(place + 1);
        }
        self.inputs += 1;
        Ok(())
    }

    fn print(&self) {
        let whole: Duration = self.systems.iter().map(|system| system.total).sum();
        eprintln!("{:<30} {:>6} {:>10} {:>9} {:>11}", "system", "runs", "total us", "of total", "mean share");
        for SystemTime { name, runs, total, shares } in &self.systems {
            let (of_total, mean) = (100.0 * total.div_duration_f64(whole), 100.0 * shares / f64::from(self.inputs));
            eprintln!("{name:<30} {runs:>6} {:>10.1} {of_total:>8.1}% {mean:>10.1}%", total.as_secs_f64() * 1e6);
        }
        eprintln!("{:<30} {:>6} {:>10.1}", "all", self.inputs, whole.as_secs_f64() * 1e6);
    }
}
