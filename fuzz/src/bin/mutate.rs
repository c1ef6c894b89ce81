//! Runs seeded mutations of real inputs on a small stack and under a cap on memory.
//!
//! The work is done by a child process, which reports each case as a line. A crash or a hang then costs one case.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use cpu_time::ThreadTime;
use tepui_fuzz::{Harness, MEMORY_BYTES, STACK_BYTES, Subject, damage, seeds, stretch};

/// By the clock, so it allows for a busy machine.
const HANG: Duration = Duration::from_secs(120);

#[derive(Parser)]
struct Arguments {
    subject: Subject,
    /// Files and folders of inputs to start from, beside the repository's own
    paths: Vec<PathBuf>,
    /// How many mutations to run
    #[arg(short = 'n', default_value_t = 1000)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// One mutation in so many repeats a piece thousands of times
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u64).range(1..))]
    stretch_every: u64,
    /// Names the mutations that take more milliseconds than this, and keeps them like faults
    #[arg(long, default_value_t = 1000)]
    slow: u64,
    /// Keeps in this folder the first input that shows each fault
    #[arg(short = 'o')]
    faults: Option<PathBuf>,
    /// Only writes the inputs to start from into this folder
    #[arg(long)]
    write_seeds: Option<PathBuf>,
    /// Only runs this file, as it is
    #[arg(long)]
    replay: Option<PathBuf>,
    /// Runs the seeds from this one on, as the child
    #[arg(long, hide = true)]
    child_from: Option<u64>,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if let Some(path) = &arguments.replay {
        let input = std::fs::read(path)?;
        let outcome = confined(|| run(&mut Harness::new(arguments.subject), &input))?;
        println!("{outcome:?}");
        return Ok(ExitCode::from(u8::from(outcome.is_err())));
    }
    let seeds = seeds(arguments.subject, &arguments.paths)?;
    if let Some(folder) = &arguments.write_seeds {
        std::fs::create_dir_all(folder)?;
        seeds
            .iter()
            .enumerate()
            .try_for_each(|(number, seed)| std::fs::write(folder.join(number.to_string()), seed))?;
    } else if let Some(first) = arguments.child_from {
        confined(|| work(&arguments, &seeds, first))?;
    } else {
        return supervise(&arguments, &seeds);
    }
    Ok(ExitCode::SUCCESS)
}

fn confined<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    #[cfg(target_os = "linux")]
    rlimit::Resource::AS.set(MEMORY_BYTES, MEMORY_BYTES)?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        thread.join().ok().context("a panic")
    })
}

fn mutation(arguments: &Arguments, seeds: &[Vec<u8>], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let [first, second] = [(); 2].map(|()| &seeds[random.usize(..seeds.len())]);
    // Favouring the smaller evens out the time that each input gets.
    let (input, other) = if first.len() <= second.len() { (first, second) } else { (second, first) };
    match seed.is_multiple_of(arguments.stretch_every) {
        true => stretch(arguments.subject, input, &mut random),
        false => damage(arguments.subject, input, other, &mut random),
    }
}

fn run(harness: &mut Harness, input: &[u8]) -> Result<bool, String> {
    let is_accepted = harness.run(input)?;
    harness.check_context().map(|()| is_accepted)
}

/// Prints the microseconds of each case, then `accepted`, `refused` or its fault.
fn work(arguments: &Arguments, seeds: &[Vec<u8>], first: u64) {
    thread_local!(static PANIC: std::cell::Cell<String> = const { std::cell::Cell::new(String::new()) });
    std::panic::set_hook(Box::new(|panic| PANIC.set(panic.to_string())));
    let mut harness = Harness::new(arguments.subject);
    for seed in first..arguments.seed + arguments.count {
        let (input, start) = (mutation(arguments, seeds, seed), ThreadTime::now());
        let outcome =
            catch_unwind(AssertUnwindSafe(|| run(&mut harness, &input))).unwrap_or_else(|_| Err(PANIC.take()));
        let spent = start.elapsed().as_micros();
        match outcome {
            Ok(is_accepted) => println!("{spent} {}", if is_accepted { "accepted" } else { "refused" }),
            Err(fault) => {
                println!("{spent} {}", fault.replace('\n', " "));
                harness = Harness::new(arguments.subject);
            }
        }
    }
}

fn supervise(arguments: &Arguments, seeds: &[Vec<u8>]) -> Result<ExitCode> {
    let (mut seed, end) = (arguments.seed, arguments.seed + arguments.count);
    let (mut accepted, mut faults, mut total, mut slowest) = (0, 0, 0, (0, seed));
    let mut kinds = BTreeSet::new();
    while seed < end {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args_os().skip(1)).args(["--child-from", &seed.to_string()]);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let (output, (sender, lines)) = (child.stdout.take().context("a pipe")?, channel());
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let mut is_alive = true;
        while seed < end && is_alive {
            let line = lines.recv_timeout(HANG);
            is_alive = line.is_ok();
            let line = match line {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => child.kill().map(|()| format!("0 a hang at {seed}"))?,
                Err(RecvTimeoutError::Disconnected) => format!("0 a crash at {seed}, with {}", child.wait()?),
            };
            let (spent, outcome) = line.split_once(' ').context("a report")?;
            let spent: u64 = spent.parse()?;
            (total, slowest) = (total + spent, slowest.max((spent, seed)));
            if spent / 1000 > arguments.slow {
                println!("SLOW seed {seed}: {} ms", spent / 1000);
                keep(arguments, seeds, seed)?;
            }
            accepted += u64::from(outcome == "accepted");
            if !["accepted", "refused"].contains(&outcome) {
                faults += 1;
                // That is the place of a panic, or else the start of the message.
                if kinds.insert(outcome.split(": ").next().unwrap_or(outcome).to_owned()) {
                    println!("FAIL seed {seed}: {outcome}");
                    keep(arguments, seeds, seed)?;
                }
            }
            seed += 1;
        }
        child.wait()?;
    }
    println!(
        "{} mutations of {} inputs: {accepted} accepted, {faults} faults, {:.1} CPU minutes; seed {} took longest, {} ms",
        arguments.count,
        seeds.len(),
        total as f64 / 60e6,
        slowest.1,
        slowest.0 / 1000
    );
    Ok(ExitCode::from(u8::from(faults > 0)))
}

fn keep(arguments: &Arguments, seeds: &[Vec<u8>], seed: u64) -> Result<()> {
    let Some(folder) = &arguments.faults else { return Ok(()) };
    std::fs::create_dir_all(folder)?;
    Ok(std::fs::write(folder.join(seed.to_string()), mutation(arguments, seeds, seed))?)
}
