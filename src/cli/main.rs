//! The `tepui` command.

mod advice;
mod bench;
mod columns;
mod compare;
mod compile;
mod device;
mod fuzz;
mod inputs;
mod opt;
mod optimised;
mod outputs;
mod profile;
mod progress;
mod run;
mod runner;
mod schedule;
mod session;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tepui::Target;

/// A GPU shader compiler: SPIR-V in, hardware code out.
///
/// Exit status: 0 if all went well, 1 if an input was refused or a case failed, 2 for wrong usage.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Compile shaders, and print their statistics
    Compile(compile::Arguments),
    /// Optimise a SPIR-V module, with the flags of spirv-opt
    Opt(opt::Arguments),
    /// Time the compile of each shader, as tab-separated rows
    Bench(bench::Arguments),
    /// Show where the time of compiles goes, system by system
    Profile(profile::Arguments),
    /// Print a schedule for editing, compare two, or find what each optional system is worth
    Schedule(schedule::Arguments),
    /// Compare two tables of figures: totals, how many are helped and hurt, and the worst
    Compare(compare::Arguments),
    /// Run test scripts and recorded dispatches, and check their results
    Run(run::Arguments),
    /// Compile random shaders, and compare their results with those of the unlowered IR
    Fuzz(fuzz::Arguments),
    /// List the systems that a schedule can name
    Passes {
        #[arg(long, value_enum, default_value_t)]
        target: Target,
        /// Print this schedule instead, in the form that --schedule FILE reads
        #[arg(long, value_name = "NAME", value_parser = tepui::SCHEDULE_NAMES)]
        schedule: Option<String>,
    },
    /// Print a script that makes a shell complete this command
    Completions { shell: clap_complete::Shell },
}

/// A mistake in the command line that only shows once it has been parsed.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Whether every input was accepted and every case passed.
type Outcome = anyhow::Result<bool>;

fn main() -> ExitCode {
    let outcome = match Arguments::parse_from(std::env::args_os().map(opt::respell)).command {
        Command::Compile(arguments) => compile::main(&arguments),
        Command::Opt(arguments) => opt::main(&arguments),
        Command::Bench(arguments) => bench::main(&arguments),
        Command::Profile(arguments) => profile::main(&arguments),
        Command::Schedule(arguments) => schedule::main(&arguments),
        Command::Compare(arguments) => compare::main(&arguments),
        Command::Run(arguments) => run::main(&arguments),
        Command::Fuzz(arguments) => fuzz::main(&arguments),
        Command::Passes { target, schedule } => passes(target, schedule.as_deref()),
        Command::Completions { shell } => completions(shell),
    };
    match outcome {
        Ok(all_well) => ExitCode::from(u8::from(!all_well)),
        Err(error) => {
            // A reader such as `head` has seen enough.
            if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
                eprintln!("tepui: {error:#}");
            }
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "tepui", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(true)
}

fn passes(target: Target, schedule: Option<&str>) -> Outcome {
    let mut out = std::io::stdout().lock();
    if let Some(name) = schedule {
        let text =
            tepui::schedule_text(name, target).ok_or_else(|| Usage(format!("this target has no schedule `{name}`")))?;
        write!(out, "{text}")?;
        return Ok(true);
    }
    for system in target.systems().into_iter().flatten() {
        writeln!(out, "{:<30} {}", system.name, system.summary)?;
    }
    Ok(true)
}
