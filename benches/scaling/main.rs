//! Shows how the time and the memory of a compile grow with the size of a shader. `docs/limits.md` has the results.

mod excess;
mod module;
mod shapes;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use cpu_time::ThreadTime;
use tepui::{Compiler, Goal, Options, Target};

/// What ten times the size may cost.
const MOST_GROWTH: f64 = 15.0;
/// Less memory than this counts as this much, since the system measures it roughly.
const LEAST_MEGABYTES: f64 = 1.0;

#[derive(Parser)]
struct Arguments {
    /// Only the shapes whose names start so
    #[arg(default_value = "")]
    shape: String,
    #[arg(long, value_delimiter = ',', default_values = Target::value_variants().iter().map(|&it| name(it)))]
    targets: Vec<Target>,
    /// In instructions
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000,1000000")]
    sizes: Vec<usize>,
    /// How many warm compiles are timed. The quickest counts.
    #[arg(short = 'n', default_value_t = 3)]
    repeats: u32,
    /// Times the refusal of modules that are past a limit, instead
    #[arg(long)]
    refusals: bool,
    /// Only writes the modules into this folder
    #[arg(long)]
    write: Option<PathBuf>,
    /// Measures one case, in a process of its own so that the peak of memory is its own
    #[arg(long, hide = true)]
    child: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

fn name(target: Target) -> &'static str {
    target.to_possible_value().expect("a target has a name").get_name().to_owned().leak()
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if arguments.child {
        return measure(&arguments).map(|()| ExitCode::SUCCESS);
    }
    if arguments.refusals {
        return refusals(&arguments);
    }
    let mut is_linear = true;
    for (shape, ..) in shapes::SHAPES.into_iter().filter(|row| row.0.starts_with(&arguments.shape)) {
        if let Some(folder) = &arguments.write {
            let write = |&size| {
                std::fs::write(folder.join(format!("{shape}-{size}.spv")), shapes::generate(shape, size).bytes())
            };
            arguments.sizes.iter().try_for_each(write)?;
            continue;
        }
        for &target in &arguments.targets {
            is_linear &= print_row(&arguments, shape, name(target))?;
        }
    }
    Ok(ExitCode::from(u8::from(!is_linear)))
}

/// Returns whether every size compiles, and none costs too much more than the one before.
fn print_row(arguments: &Arguments, shape: &str, target: &str) -> Result<bool> {
    print!("{shape:20} {target:8}");
    let (mut before, mut worst, mut costliest) = (None, [0f64; 2], String::new());
    for size in &arguments.sizes {
        let line = format!("--child {shape} --targets {target} --sizes {size} -n {}", arguments.repeats);
        let output = Command::new(std::env::current_exe()?).args(line.split(' ')).output()?;
        let report = String::from_utf8(output.stdout)?;
        let [milliseconds, megabytes, system] = report.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            println!("  {size}: {}", String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("a crash"));
            return Ok(false);
        };
        let cost: [f64; 2] = [milliseconds.parse()?, megabytes.parse::<f64>()?.max(LEAST_MEGABYTES)];
        print!(" {:8.2} ms {:4.0} MB", cost[0], cost[1]);
        if let Some(before) = before.replace(cost) {
            worst = [0, 1].map(|index| worst[index].max(cost[index] / before[index]));
        }
        costliest = system.trim().to_owned();
    }
    println!("  time x{:.1}, memory x{:.1}; {costliest}", worst[0], worst[1]);
    Ok(worst.iter().all(|&growth| growth <= MOST_GROWTH))
}

/// Prints the CPU time, the memory, and the system that took longest.
fn measure(arguments: &Arguments) -> Result<()> {
    let module = shapes::generate(&arguments.shape, arguments.sizes[0]);
    let (bytes, mut quickest, mut peak) = (module.bytes(), f64::INFINITY, None);
    let mut systems = BTreeMap::<&str, f64>::new();
    let mut compiler = Compiler::new(arguments.targets[0]);
    // The first compile gives the memory, and warms the tables.
    for _ in 0..=arguments.repeats {
        std::fs::write("/proc/self/clear_refs", "5").ok();
        let (before, start, mut spent) = (megabytes("VmRSS:")?, ThreadTime::now(), 0.0);
        systems.clear();
        compiler.run(&bytes, &Options::default(), Goal::Code, |seen| {
            let now = 1e3 * start.elapsed().as_secs_f64();
            *systems.entry(seen.report.system).or_default() += now - std::mem::replace(&mut spent, now);
            Ok(())
        })?;
        quickest = quickest.min(spent);
        peak.get_or_insert(megabytes("VmHWM:")? - before);
    }
    let (system, time) = systems.iter().max_by(|a, b| a.1.total_cmp(b.1)).context("a system")?;
    println!("{quickest} {} {system} {:.0}%", peak.unwrap_or(0.0), 100.0 * time / systems.values().sum::<f64>());
    Ok(())
}

fn refusals(arguments: &Arguments) -> Result<ExitCode> {
    let mut is_quick = true;
    for (excess, generate, _) in excess::EXCESSES.into_iter().filter(|row| row.0.starts_with(&arguments.shape)) {
        let bytes = generate();
        for &target in &arguments.targets {
            let (mut compiler, start) = (Compiler::new(target), ThreadTime::now());
            let outcome = compiler.run(&bytes, &Options::default(), Goal::Code, |_| Ok(()));
            let (spent, answer) = (start.elapsed(), outcome.map_or_else(|it| it.to_string(), |()| "compiled".into()));
            println!("{excess:20} {:8} {:5} ms  {answer}", name(target), spent.as_millis());
            is_quick &= spent.as_secs() == 0;
        }
    }
    println!("at most {:.0} MB", megabytes("VmHWM:")?);
    Ok(ExitCode::from(u8::from(!is_quick)))
}

fn megabytes(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("memory is measured as Linux reports it")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("a field of the status")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
