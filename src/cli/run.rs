//! `tepui run`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::emulator::Statistics;
use tepui_runners::recorded;
use tepui_runners::script::{Picture, Script, Tools};

use crate::device::{Compiled, Executor, Record};
use crate::inputs::{files_in, one_line, read_module};
use crate::optimised::Optimised;
use crate::runner::{Choice, Opened, Runner};
use crate::session::{Session, Setup, Threads};
use crate::{Outcome, Usage, outputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// Amber, VkRunner and piglit scripts, recorded dispatches (*.json), or folders to search for them
    #[arg(value_name = "CASE", required = true)]
    cases: Vec<PathBuf>,
    #[command(flatten)]
    runner: Choice,
    /// The folder that holds the modules of recorded dispatches [default: that of each case]
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Make buffer accesses out of range read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Compile each vertex shader and its fragment shader for each other
    #[arg(long)]
    link: bool,
    /// Pass a compute shader its descriptor sets and push constants as RADV does, and not as kernel arguments
    #[arg(long, conflicts_with = "through_elf")]
    driver_layout: bool,
    /// Write each compute shader as an ELF code object, and run what loading it gives
    #[arg(long)]
    through_elf: bool,
    /// Make the emulator's reciprocals, roots and other transcendentals as wrong as the hardware's may be
    #[arg(long)]
    imprecise: bool,
    /// Report how many instructions the emulator executed
    #[arg(long)]
    count: bool,
    /// Write those counts and the modelled cycles as a table for `tepui compare`
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Report the time of each case's kernels by the GPU's clock, as the least of five runs on the same input
    #[arg(long)]
    time: bool,
    /// Give the driver each case's own module, which Tepui has not touched
    #[arg(long)]
    unoptimised: bool,
    /// Give the driver our output with its specialisation constants still open, and their values beside it
    #[arg(long, conflicts_with = "unoptimised")]
    keep_spec_constants: bool,
    /// Keep the SPIR-V that glslang and spirv-as make of scripts in this folder, for the next run
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Write the last image that the only case draws or probes, whether it passes or not
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    /// Interpret the IR after each system that changes it, and name the first after which the case fails
    #[arg(long, help_heading = "Debugging")]
    check_passes: bool,
    #[command(flatten)]
    setup: Setup,
}

enum Case {
    Recorded(Box<recorded::Case>, Pipeline),
    /// With the picture of its first run, if one is wanted.
    Script(Script, Tools, Option<OnceLock<Option<Picture>>>),
}

impl Case {
    fn read(path: &Path, arguments: &Arguments) -> Result<Case, Stop> {
        if path.extension().is_none_or(|extension| extension != "json") {
            let (tools, picture) =
                (Tools { cache: arguments.cache.clone() }, arguments.png.as_ref().map(|_| OnceLock::new()));
            return Ok(Case::Script(Script::read(path)?, tools, picture));
        }
        let case = recorded::Case::read(path)
            .map_err(|error| if error.path == path { Stop::Fail(error.reason) } else { Stop::fail(error) })?;
        let module = arguments.directory.as_deref().or(path.parent()).unwrap_or(Path::new("")).join(&case.kernel);
        let pipeline = case.pipeline(read_module(&module).map_err(|error| Stop::fail(error).at(module.display()))?);
        Ok(Case::Recorded(Box::new(case), pipeline))
    }

    fn run(&self, device: &mut dyn Device) -> Result<(), Stop> {
        match self {
            Case::Recorded(case, pipeline) => case.run(pipeline, device),
            Case::Script(script, tools, None) => script.run(device, tools),
            Case::Script(script, tools, Some(first)) => {
                let (outcome, picture) = script.run_for_picture(device, tools);
                if !matches!(outcome, Err(Stop::Skip(_))) {
                    _ = first.set(picture);
                }
                outcome
            }
        }
    }

    fn write_picture(&self, path: &Path) -> Result<(), Stop> {
        let picture =
            if let Case::Script(.., Some(first)) = self { first.get().and_then(Option::as_ref) } else { None };
        let file = picture.ok_or(Stop::fail("it has no image for --png"))?.to_png()?;
        outputs::write(path, &file).map_err(|error| Stop::Fail(format!("{error:#}")))
    }
}

/// What is known of a case that passes.
#[derive(Default)]
struct Passed {
    /// What the emulator executed at each subgroup size.
    runs: Vec<(u32, Statistics)>,
    time: Duration,
}

/// Refuses a switch that the runner would ignore.
fn check_switches(arguments: &Arguments) -> Result<(), Usage> {
    let (on, &Arguments { robust, link, through_elf, imprecise, count, check_passes, .. }) =
        (arguments.runner.on, arguments);
    let is_for_emulator = link || through_elf || imprecise || count || arguments.table.is_some();
    Err(Usage(match on {
        Runner::Vulkan if robust || is_for_emulator || check_passes => {
            "--on vulkan cannot be used with --robust, --link, --through-elf, --imprecise, --count, --table or --check-passes"
        }
        Runner::Ptx | Runner::Cuda if is_for_emulator => {
            "PTX cannot be run with --link, --through-elf, --imprecise, --count or --table"
        }
        Runner::Vulkan => return Ok(()),
        _ if arguments.unoptimised => "--unoptimised needs --on vulkan",
        _ if arguments.keep_spec_constants => "--keep-spec-constants needs --on vulkan",
        _ if arguments.time && on != Runner::Cuda => "--time needs --on vulkan or --on cuda",
        _ => return Ok(()),
    }.into()))
}

pub fn main(arguments: &Arguments) -> Outcome {
    let session = Session::new(&arguments.setup, arguments.runner.target()?)?;
    check_switches(arguments)?;
    let (runner, &Arguments { count, time, .. }) = (arguments.runner.open(arguments.time)?, arguments);
    let extensions = [&["json"], &Script::EXTENSIONS[..]].concat();
    let mut paths = Vec::new();
    for path in &arguments.cases {
        match path.is_dir() {
            true => paths.extend(files_in(path, &extensions)?.iter().map(|file| path.join(file))),
            false => paths.push(path.clone()),
        }
    }
    if arguments.png.is_some() && paths.len() != 1 {
        return Err(Usage("--png needs exactly one case".into()).into());
    }
    let run = |path: &PathBuf| {
        let case = Case::read(path, arguments)?;
        let run_on =
            |device: &mut dyn Device| case.run(device).map(|()| Passed { runs: Vec::new(), time: device.time() });
        let verdict = match runner.vulkan.as_ref().map(|driver| driver.runner(&runner.subgroup_sizes)) {
            Some(mut device) if arguments.unoptimised => run_on(&mut device),
            Some(device) => {
                run_on(&mut Optimised { session: &session, device, keeps_specs: arguments.keep_spec_constants })
            }
            None => run_at_each_size(arguments, &session, &runner, &case),
        };
        let written = arguments.png.as_ref().map_or(Ok(()), |file| case.write_picture(file));
        verdict.and_then(|note| written.map(|()| note))
    };
    let mut table = Statistics::COLUMNS.to_owned();
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    // Cases that ran side by side would share the GPU.
    let threads = if time { &Threads::ONE } else { &arguments.threads };
    threads.for_each(&paths, run, |path, verdict| {
        let (word, total, reason) = match verdict {
            Ok(Passed { runs, time: taken }) => {
                let name = one_line(&path.file_stem().unwrap_or_default().to_string_lossy());
                table.extend(runs.iter().map(|(size, statistics)| statistics.row(&name, *size)));
                let counts = runs.iter().filter(|_| count).map(|(size, it)| format!("wave{size}={}", it.instructions));
                (
                    "PASS",
                    &mut passed,
                    counts
                        .chain(time.then(|| format!("{:.1} us", taken.as_secs_f64() * 1e6)))
                        .collect::<Vec<_>>()
                        .join(" "),
                )
            }
            Err(Stop::Skip(reason)) => ("SKIP", &mut skipped, reason),
            Err(Stop::Fail(reason)) => ("FAIL", &mut failed, reason),
        };
        *total += 1;
        let line = format!("{word} {} {reason}", path.display());
        Ok(writeln!(std::io::stdout(), "{}", one_line(line.trim_end()))?)
    })?;
    writeln!(std::io::stdout(), "{passed} passed, {failed} failed, {skipped} skipped")?;
    if let Some(path) = &arguments.table {
        crate::outputs::write(path, table.as_bytes())?;
    }
    Ok(failed == 0)
}

/// A case is skipped if it is skipped at every size.
fn run_at_each_size(arguments: &Arguments, session: &Session, runner: &Opened, case: &Case) -> Result<Passed, Stop> {
    let (sizes, executor) = (&runner.subgroup_sizes, runner.executor(arguments.through_elf, arguments.imprecise));
    let (mut passed, mut skips) = (Passed::default(), Vec::new());
    for &size in sizes {
        match run_compiled(arguments, session, case, executor, size) {
            Ok(Record { statistics, time, .. }) => {
                passed.runs.extend((statistics.instructions > 0).then_some((size, statistics)));
                passed.time += time;
            }
            Err(skip @ Stop::Skip(_)) => skips.push(skip),
            Err(failure) => return Err(failure.at(format_args!("at subgroup size {size}"))),
        }
    }
    if skips.len() == sizes.len() { Err(skips.remove(0)) } else { Ok(passed) }
}

fn run_compiled(
    arguments: &Arguments,
    session: &Session,
    case: &Case,
    executor: Executor,
    size: u32,
) -> Result<Record, Stop> {
    let outcome = session.with_compiler(|compiler| {
        let mut run_on = |executor| {
            let mut device = Compiled::new(session, compiler, executor, size, arguments.robust);
            device.links = arguments.link && !matches!(executor, Executor::InterpreterAfter(_));
            device.driver_layout = arguments.driver_layout;
            (case.run(&mut device), device.record)
        };
        let (outcome, record) = run_on(executor);
        for (&step, system) in record.changes.iter().filter(|_| arguments.check_passes) {
            if let (Err(failure @ Stop::Fail(_)), _) = run_on(Executor::InterpreterAfter(step)) {
                return Ok(Err(failure.at(format_args!("after {system}"))));
            }
        }
        Ok(outcome.map(|()| record))
    });
    outcome.map_err(Stop::fail)?
}
