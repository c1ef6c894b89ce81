//! `tepui run`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tepui::ir::shader::ShaderView;
use tepui::{Compiler, Error, Goal, Options, SpecValue, Target, rdna};
use tepui_runners::recorded::Case;
use tepui_runners::{emulator, interp, load};

use crate::Outcome;
use crate::inputs::{files_in, one_line, parse_subgroup_size, read_module};
use crate::session::{Session, Setup, Threads};

#[derive(clap::Args)]
pub struct Arguments {
    /// Recorded dispatches, or folders to search for *.json
    #[arg(value_name = "CASE", required = true)]
    cases: Vec<PathBuf>,
    /// What executes them
    #[arg(long, value_enum)]
    on: Runner,
    /// The folder that holds the modules [default: that of each case]
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,
    /// The lanes in a subgroup [default: each size that the case allows]
    #[arg(long, value_name = "N", value_parser = parse_subgroup_size)]
    subgroup: Option<u32>,
    /// Make buffer accesses out of range read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Write an ELF code object, and run what loading it gives
    #[arg(long)]
    through_elf: bool,
    /// Report how many instructions the emulator executed
    #[arg(long)]
    count: bool,
    #[command(flatten)]
    threads: Threads,
    /// Interpret the IR after each system that changes it, and name the first after which the case fails
    #[arg(long, help_heading = "Debugging")]
    check_passes: bool,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Runner {
    /// The interpreter, on the IR that the back end is given
    Interp,
    /// The emulator, on the encoded RDNA3 code
    Gfx1100,
}

impl Runner {
    pub fn goal(self) -> Goal {
        if self == Runner::Interp { Goal::Ir } else { Goal::Code }
    }
}

enum Verdict {
    /// With anything that was asked for.
    Pass(String),
    Skip(String),
}

pub fn main(arguments: &Arguments) -> Outcome {
    let session = Session::new(&arguments.setup, Target::Gfx1100)?;
    let mut paths = Vec::new();
    for path in &arguments.cases {
        match path.is_dir() {
            true => paths.extend(files_in(path, "json")?.iter().map(|file| path.join(file))),
            false => paths.push(path.clone()),
        }
    }
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    let run = |path: &PathBuf| run_case(arguments, &session, path);
    arguments.threads.for_each(&paths, run, |path, verdict| {
        let (word, count, reason) = match verdict {
            Ok(Verdict::Pass(note)) => ("PASS", &mut passed, note),
            Ok(Verdict::Skip(reason)) => ("SKIP", &mut skipped, reason),
            Err(error) => ("FAIL", &mut failed, format!("{error:#}")),
        };
        *count += 1;
        let line = format!("{word} {} {reason}", path.display());
        Ok(writeln!(std::io::stdout(), "{}", one_line(line.trim_end()))?)
    })?;
    writeln!(std::io::stdout(), "{passed} passed, {failed} failed, {skipped} skipped")?;
    Ok(failed == 0)
}

fn run_case(arguments: &Arguments, session: &Session, path: &Path) -> Result<Verdict> {
    let case = Case::read(path).map_err(|error| match error.path == path {
        true => anyhow::anyhow!(error.reason),
        false => error.into(),
    })?;
    let sizes = match arguments.subgroup {
        None | Some(0) => case.valid_at.clone(),
        Some(size) if case.valid_at.contains(&size) => vec![size],
        Some(size) => return Ok(Verdict::Skip(format!("its result does not hold for subgroups of {size}"))),
    };
    anyhow::ensure!(!sizes.is_empty(), "the case allows no subgroup size");
    let module = arguments.directory.as_deref().or(path.parent()).unwrap_or(Path::new("")).join(&case.kernel);
    let spirv = read_module(&module).with_context(|| module.display().to_string())?;
    let spec_values = case.spec_constants.iter().map(|(&id, &bits)| (id, SpecValue::Bits(bits.into()))).collect();
    let mut options = Options { spec_values, robust: arguments.robust, ..Options::default() };
    let mut notes = Vec::new();
    for size in sizes {
        options.subgroup_size = size;
        let executed =
            session.with_compiler(|compiler| run_once(arguments, session, compiler, &case, &spirv, &options));
        if let Some(executed) = executed.with_context(|| format!("at subgroup size {size}"))? {
            notes.extend(arguments.count.then(|| format!("wave{size}={executed}")));
        }
    }
    Ok(Verdict::Pass(notes.join(" ")))
}

/// Returns how many machine instructions were executed, if any were.
fn run_once(
    arguments: &Arguments,
    session: &Session,
    compiler: &mut Compiler,
    case: &Case,
    spirv: &[u8],
    options: &Options,
) -> Result<Option<u64>> {
    let goal = arguments.on.goal();
    compiler.run(spirv, options, goal, |step| {
        session.observe(step)?;
        if arguments.check_passes && step.report.progress && step.report.stage != "backend" {
            let shader = step.shader();
            // The interpreter would give constants that are still open their defaults.
            if !shader.functions.is_empty() && shader.specs.0.is_empty() {
                let blame = |error| Error::Internal(format!("after {}: {error:#}", step.report.system));
                interpret(&shader, case).map_err(blame)?;
            }
        }
        Ok(())
    })?;
    if goal == Goal::Ir {
        return interpret(&compiler.shader(), case).map(|()| None);
    }
    let mut kernel = compiler.kernel()?.clone();
    if arguments.through_elf {
        kernel = load::code_object(&rdna::object::code_object(&kernel, "main"))?;
    }
    let mut dispatch = case.dispatch.clone();
    let statistics = emulator::run(&kernel, &mut dispatch)?;
    case.judge(&dispatch.memory)?;
    Ok(Some(statistics.instructions))
}

fn interpret(shader: &ShaderView, case: &Case) -> Result<()> {
    let mut dispatch = case.dispatch.clone();
    interp::run(shader, &mut dispatch, interp::Options::default())?;
    Ok(case.judge(&dispatch.memory)?)
}
