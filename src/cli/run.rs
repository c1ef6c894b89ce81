//! `tepui run`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tepui::Target;
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::emulator::Statistics;
use tepui_runners::script::{Picture, Script, Tools};
use tepui_runners::{recorded, vulkan};

use crate::device::{Compiled, Executor};
use crate::inputs::{files_in, one_line, parse_subgroup_size, read_module};
use crate::optimised::Optimised;
use crate::session::{Session, Setup, Threads};
use crate::{Outcome, Usage, outputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// Amber, VkRunner and piglit scripts, recorded dispatches (*.json), or folders to search for them
    #[arg(value_name = "CASE", required = true)]
    cases: Vec<PathBuf>,
    /// What executes them
    #[arg(long, value_enum)]
    on: Runner,
    /// The folder that holds the modules of recorded dispatches [default: that of each case]
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,
    /// The lanes in a subgroup [default: 32 and 64, where the case allows; on Vulkan, the driver's]
    #[arg(long, value_name = "N", value_parser = parse_subgroup_size)]
    subgroup: Option<u32>,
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

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Runner {
    /// The interpreter, on the IR that the back end is given
    Interp,
    /// The emulator, on the encoded RDNA3 code
    Gfx1100,
    /// The emulator, on the encoded RDNA2 code
    Gfx1030,
    /// The system's Vulkan driver, on our SPIR-V
    Vulkan,
}

impl Runner {
    pub fn target(self) -> Target {
        match self {
            Runner::Interp | Runner::Gfx1100 => Target::Gfx1100,
            Runner::Gfx1030 => Target::Gfx1030,
            Runner::Vulkan => Target::Spirv,
        }
    }

    /// The sizes to run at, given what `--subgroup` says.
    pub fn subgroup_sizes(self, driver: Option<&vulkan::Driver>, wanted: Option<u32>) -> Result<Vec<u32>, Usage> {
        let offered = match (driver, self) {
            (Some(driver), _) => driver.subgroup_sizes(),
            (None, Runner::Interp) => &[4, 8, 16, 32, 64],
            (None, _) => &[32, 64],
        };
        match wanted {
            None | Some(0) if driver.is_some() => Ok(offered.to_vec()),
            None | Some(0) => Ok(vec![32, 64]),
            Some(size) if offered.contains(&size) => Ok(vec![size]),
            Some(size) => Err(Usage(format!("--subgroup {size}: this runner has subgroups of {offered:?}"))),
        }
    }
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

pub fn main(arguments: &Arguments) -> Outcome {
    let on_vulkan = arguments.on == Runner::Vulkan;
    let session = Session::new(&arguments.setup, arguments.on.target())?;
    let Arguments { robust, link, through_elf, imprecise, count, check_passes, .. } = *arguments;
    if on_vulkan && (robust || link || through_elf || imprecise || count || arguments.table.is_some() || check_passes) {
        let flags = "--robust, --link, --through-elf, --imprecise, --count, --table or --check-passes";
        return Err(Usage(format!("--on vulkan cannot be used with {flags}")).into());
    }
    if (arguments.unoptimised || arguments.keep_spec_constants) && !on_vulkan {
        let flag = if arguments.unoptimised { "--unoptimised" } else { "--keep-spec-constants" };
        return Err(Usage(format!("{flag} needs --on vulkan")).into());
    }
    let driver = on_vulkan.then(vulkan::Driver::open).transpose()?;
    let sizes = arguments.on.subgroup_sizes(driver.as_ref(), arguments.subgroup)?;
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
        let verdict = match &driver {
            Some(driver) if arguments.unoptimised => case.run(&mut driver.runner(&sizes)).map(|()| Vec::new()),
            Some(driver) => {
                let (device, keeps_specs) = (driver.runner(&sizes), arguments.keep_spec_constants);
                case.run(&mut Optimised { session: &session, device, keeps_specs }).map(|()| Vec::new())
            }
            None => run_at_each_size(arguments, &session, &case, &sizes),
        };
        let written = arguments.png.as_ref().map_or(Ok(()), |file| case.write_picture(file));
        verdict.and_then(|note| written.map(|()| note))
    };
    let mut table = Statistics::COLUMNS.to_owned();
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    arguments.threads.for_each(&paths, run, |path, verdict| {
        let (word, total, reason) = match verdict {
            Ok(runs) => {
                let name = one_line(&path.file_stem().unwrap_or_default().to_string_lossy());
                table.extend(runs.iter().map(|(size, statistics)| statistics.row(&name, *size)));
                let counts = runs.iter().filter(|_| count).map(|(size, it)| format!("wave{size}={}", it.instructions));
                ("PASS", &mut passed, counts.collect::<Vec<_>>().join(" "))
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

/// A case is skipped if it is skipped at every size. One that passes comes with what the emulator executed at each.
fn run_at_each_size(
    arguments: &Arguments,
    session: &Session,
    case: &Case,
    sizes: &[u32],
) -> Result<Vec<(u32, Statistics)>, Stop> {
    let (mut runs, mut skips) = (Vec::new(), Vec::new());
    for &size in sizes {
        match run_compiled(arguments, session, case, size) {
            Ok(statistics) => runs.extend((statistics.instructions > 0).then_some((size, statistics))),
            Err(skip @ Stop::Skip(_)) => skips.push(skip),
            Err(failure) => return Err(failure.at(format_args!("at subgroup size {size}"))),
        }
    }
    if skips.len() == sizes.len() { Err(skips.remove(0)) } else { Ok(runs) }
}

fn run_compiled(arguments: &Arguments, session: &Session, case: &Case, size: u32) -> Result<Statistics, Stop> {
    let outcome = session.with_compiler(|compiler| {
        let mut run_on = |executor| {
            let mut device = Compiled::new(session, compiler, executor, size, arguments.robust);
            device.links = arguments.link && !matches!(executor, Executor::InterpreterAfter(_));
            device.driver_layout = arguments.driver_layout;
            (case.run(&mut device), device.record)
        };
        let (outcome, record) = run_on(match arguments.on {
            Runner::Interp => Executor::Interpreter,
            _ => Executor::Emulator { through_elf: arguments.through_elf, imprecise: arguments.imprecise },
        });
        for (&step, system) in record.changes.iter().filter(|_| arguments.check_passes) {
            if let (Err(failure @ Stop::Fail(_)), _) = run_on(Executor::InterpreterAfter(step)) {
                return Ok(Err(failure.at(format_args!("after {system}"))));
            }
        }
        Ok(outcome.map(|()| record.statistics))
    });
    outcome.map_err(Stop::fail)?
}
