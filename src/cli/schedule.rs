//! `tepui schedule`: prints a schedule, or weighs it against another.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use tepui::{Compiler, Config, Goal, Target};

use crate::bench::{STATISTICS, statistics};
use crate::columns::aligned;
use crate::inputs::{Inputs, Job, one_line, read_module};
use crate::progress::Progress;
use crate::session::read_schedule;
use crate::{Outcome, Usage, compare};

/// Besides those whose names start with `opt_`, the systems that only make the code better.
const OPTIONAL: [&str; 10] = [
    "unroll_loops",
    "lower_vars_to_ssa",
    "lower_indirect_derefs",
    "remove_dead_variables",
    "split_struct_vars",
    "split_array_vars",
    "shrink_vec_array_vars",
    "rdna_sink",
    "rdna_schedule",
    "rdna_pair",
];
/// The measures that an ablation shows.
const SHOWN: [&str; 4] = ["instructions", "vgprs", "scratch", "subgroups_per_simd"];

#[derive(clap::Args)]
#[command(
    override_usage = "tepui schedule [NAME|FILE]\n       tepui schedule --compare <NAME|FILE> INPUTS\n       tepui schedule --ablate INPUTS",
    mut_arg("paths", |paths| paths.required_unless_present(clap::builder::Resettable::Reset))
)]
pub struct Arguments {
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// The schedule to print, or to weigh others against [default: default]
    #[arg(long, value_name = "NAME|FILE")]
    schedule: Option<String>,
    /// Compile the inputs by this schedule too, and compare time and code
    #[arg(long, value_name = "NAME|FILE")]
    compare: Option<String>,
    /// Leave out each optional system in turn, and report what it costs and what it buys
    #[arg(long, conflicts_with = "compare")]
    ablate: bool,
    /// How many times to compile each input by each schedule. The noise is taken from these rounds
    #[arg(short = 'n', long, value_name = "ROUNDS", default_value_t = 7, value_parser = clap::value_parser!(u16).range(3..))]
    rounds: u16,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let (target, is_weighing) = (arguments.target, arguments.ablate || arguments.compare.is_some());
    let name = match (arguments.schedule.clone(), arguments.inputs.named()) {
        (_, Some([])) if is_weighing => return Err(Usage("--compare and --ablate need inputs".into()).into()),
        (None, Some([name])) if !is_weighing => name.to_string_lossy().into_owned(),
        (name, named) if is_weighing || named == Some(&[]) => name.unwrap_or("default".into()),
        _ => return Err(Usage("inputs need --compare or --ablate".into()).into()),
    };
    let (text, config) = read_schedule(&name, target)?;
    let other = arguments.compare.as_ref().map(|name| read_schedule(name, target)).transpose()?;
    if !is_weighing {
        std::io::stdout().write_all(text.as_bytes())?;
        return Ok(true);
    }
    let jobs = arguments.inputs.jobs()?;
    let corpus = accepted(&config, &jobs)?;
    let (report, all_compile) = match other {
        Some((_, other)) => {
            let trial = Trial::run([&config, &other], &corpus, arguments.rounds)?;
            trial.refused.iter().for_each(|refusal| eprintln!("only by B: {refusal}"));
            (trial.comparison([&name, arguments.compare.as_deref().unwrap_or_default()])?, trial.refused.is_empty())
        }
        None => (ablation(&config, &corpus, arguments.rounds)?, true),
    };
    std::io::stdout().write_all(report.as_bytes())?;
    Ok(all_compile && corpus.len() == jobs.len())
}

type Corpus<'a> = [(&'a Job, Vec<u8>)];
type Statistics = [Option<usize>; STATISTICS.len()];

/// A compiler that has panicked is replaced.
fn compile(compiler: &mut Compiler, job: &Job, spirv: &[u8]) -> Result<Statistics> {
    let outcome = tepui::catch_panic(|| -> Result<Statistics> {
        compiler.run(spirv, &job.options, Goal::Code, |_| Ok(()))?;
        statistics(compiler)
    });
    if outcome.is_err() {
        *compiler = compiler.config().compiler()?;
    }
    outcome
}

/// The inputs that compile. The others are reported.
fn accepted<'a>(config: &Config, jobs: &'a [Job]) -> Result<Vec<(&'a Job, Vec<u8>)>> {
    let (mut compiler, mut corpus) = (config.compiler()?, Vec::new());
    for job in jobs {
        match read_module(&job.path)
            .map_err(anyhow::Error::from)
            .and_then(|spirv| compile(&mut compiler, job, &spirv).map(|_| spirv))
        {
            Ok(spirv) => corpus.push((job, spirv)),
            Err(error) => eprintln!("{}: {}", job.name, one_line(&format!("{error:#}"))),
        }
    }
    ensure!(!corpus.is_empty(), "no input compiles");
    Ok(corpus)
}

/// What two schedules make of the same inputs.
struct Trial<'a> {
    /// The least time and the statistics of each input that both compile.
    rows: Vec<(&'a str, [(f64, Statistics); 2])>,
    /// The total time of each round, in microseconds.
    rounds: Vec<[f64; 2]>,
    refused: Vec<String>,
}

impl<'a> Trial<'a> {
    /// The two take turns on each input, so that whatever else the machine does falls on both.
    fn run(configs: [&Config; 2], corpus: &Corpus<'a>, rounds: u16) -> Result<Trial<'a>> {
        let mut compilers = [configs[0].compiler()?, configs[1].compiler()?];
        let mut trial = Trial { rows: Vec::new(), rounds: vec![[0.0; 2]; rounds.into()], refused: Vec::new() };
        let progress = Progress::new(corpus.len());
        for (job, spirv) in corpus {
            progress.advance();
            let mut sides = match compilers.each_mut().map(|compiler| compile(compiler, job, spirv)) {
                [Ok(a), Ok(b)] => [(f64::MAX, a), (f64::MAX, b)],
                [Err(error), _] | [_, Err(error)] => {
                    trial.refused.push(format!("{}: {}", job.name, one_line(&format!("{error:#}"))));
                    continue;
                }
            };
            for (round, totals) in trial.rounds.iter_mut().enumerate() {
                for side in [round % 2, 1 - round % 2] {
                    // Only a compile that follows one like it finds the caches as `tepui bench` does.
                    compilers[side].run(spirv, &job.options, Goal::Code, |_| Ok(()))?;
                    let start = ThreadTime::now();
                    compilers[side].run(spirv, &job.options, Goal::Code, |_| Ok(()))?;
                    let time = start.elapsed().as_secs_f64() * 1e6;
                    (sides[side].0, totals[side]) = (sides[side].0.min(time), totals[side] + time);
                }
            }
            trial.rows.push((&job.name, sides));
        }
        Ok(trial)
    }

    /// The second's time over the first's, and how far its 95% interval among the rounds reaches.
    fn time_ratio(&self) -> [f64; 2] {
        let (ratios, count) = (self.rounds.iter().map(|[a, b]| b / a), self.rounds.len() as f64);
        let mean = ratios.clone().sum::<f64>() / count;
        // Close to the quantile of Student's distribution.
        let factor = 2.0 + 2.4 / (count - 1.0) + 4.4 / (count - 1.0).powi(2);
        [mean, factor * (ratios.map(|ratio| (ratio - mean).powi(2)).sum::<f64>() / (count - 1.0) / count).sqrt()]
    }

    fn figures(&self, measure: &str) -> Vec<(&'a str, [f64; 2])> {
        let column = STATISTICS.iter().position(|&name| name == measure);
        let figure = |(time, statistics): (f64, Statistics)| match column {
            Some(column) => statistics[column].map(|figure| figure as f64),
            None => (measure == "cpu_us").then_some((time * 10.0).round() / 10.0),
        };
        self.rows.iter().filter_map(|&(name, [a, b])| Some((name, [figure(a)?, figure(b)?]))).collect()
    }

    fn comparison(&self, [a, b]: [&str; 2]) -> Result<String> {
        ensure!(!self.rows.is_empty(), "no input compiles by both schedules");
        let mut report = format!("A is {a}, and B is {b}: {} shaders\n", self.rows.len());
        compare::describe_all(&mut report, |measure| self.figures(measure), 3)?;
        let [ratio, noise] = self.time_ratio();
        let verdict = if (ratio - 1.0).abs() <= noise { ", which is within the noise" } else { "" };
        writeln!(report, "over {} rounds B takes {ratio:.3} ± {noise:.3} of A's time{verdict}", self.rounds.len())?;
        Ok(report)
    }
}

fn ablation(config: &Config, corpus: &Corpus, rounds: u16) -> Result<String> {
    let mut names = Vec::new();
    for entry in config.schedule().stages.iter().flat_map(|stage| &stage.systems) {
        let is_optional = entry.name.starts_with("opt_") || OPTIONAL.contains(&entry.name.as_str());
        names.extend((is_optional && !names.contains(&&entry.name)).then_some(&entry.name));
    }
    let change = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
    let mut rows =
        vec![["without", "time", "noise"].iter().chain(&SHOWN).chain(&["changed"]).map(|&it| it.into()).collect()];
    for name in names {
        let mut schedule = config.schedule().clone();
        schedule.stages.iter_mut().for_each(|stage| stage.systems.retain(|entry| entry.name != *name));
        let (without, mut row) = (config.clone().with_schedule(schedule), vec![name.clone()]);
        let trial = Trial::run([config, &without], corpus, rounds)?;
        if !trial.rows.is_empty() {
            let [ratio, noise] = trial.time_ratio();
            row.extend([change(ratio), format!("±{:.1}%", 100.0 * noise)]);
            row.extend(SHOWN.map(|measure| {
                match [0, 1].map(|side| trial.figures(measure).iter().map(|it| it.1[side]).sum()) {
                    [0.0, 0.0] => "-".into(),
                    [0.0, without] => format!("+{without}"),
                    [with, without] => change(without / with),
                }
            }));
            row.push(trial.rows.iter().filter(|(_, [a, b])| a.1 != b.1).count().to_string());
        }
        row.resize(Vec::<String>::len(&rows[0]), String::new());
        row.extend(trial.refused.first().map(|first| format!("{} fail, such as {first}", trial.refused.len())));
        rows.push(row);
    }
    Ok(format!(
        "{}{} shaders. Each figure is the change of the total without the system.\n",
        aligned(&rows),
        corpus.len()
    ))
}
