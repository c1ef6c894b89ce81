//! `tepui compile`.

use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tepui::ir::View;
use tepui::{Compiler, Goal, Observation, Target, rdna};

use crate::inputs::{Inputs, Job, one_line, read_module};
use crate::session::{Session, Setup, Threads};
use crate::{Outcome, Usage, advice, outputs};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// The file to write, or the folder for several. Without it, asm and ir are printed, and obj and bin are not kept
    #[arg(short, long, value_name = "FILE|DIR")]
    output: Option<PathBuf>,
    /// What to make
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// With ir or tir, stop after this stage of the schedule
    #[arg(long, value_name = "STAGE", conflicts_with = "link")]
    after: Option<String>,
    /// Link two inputs: a vertex shader, then a fragment shader
    #[arg(long)]
    link: bool,
    /// Print no statistics
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// An ELF code object, a SPIR-V module, or PTX
    #[default]
    Obj,
    /// The bare code
    Bin,
    /// Assembly that LLVM accepts, or PTX
    Asm,
    /// The IR that the back end is given
    Ir,
    /// That IR in its binary form, from which a compile can go on
    Tir,
}

impl Emit {
    pub fn goal(self) -> Goal {
        if matches!(self, Emit::Ir | Emit::Tir) { Goal::Ir } else { Goal::Code }
    }

    fn is_text(self) -> bool {
        matches!(self, Emit::Asm | Emit::Ir)
    }

    fn extension(self, target: Target) -> &'static str {
        match self {
            Emit::Obj | Emit::Bin if target == Target::Spirv => "spv",
            Emit::Obj | Emit::Bin | Emit::Asm if target == Target::Ptx => "ptx",
            Emit::Obj => "o",
            Emit::Bin => "bin",
            Emit::Asm => "s",
            Emit::Ir => "ir",
            Emit::Tir => "tir",
        }
    }

    fn make(self, compiler: &Compiler) -> Result<Vec<u8>> {
        Ok(match self {
            Emit::Obj | Emit::Bin if let Ok(words) = compiler.module() => crate::opt::bytes_of(words),
            Emit::Asm if let Ok(words) = compiler.module() => tepui::spirv::listing(words)?.into_bytes(),
            Emit::Obj | Emit::Bin | Emit::Asm if let Ok(kernel) = compiler.ptx() => kernel.text.clone().into_bytes(),
            Emit::Obj => rdna::object::code_object(compiler.kernel()?, &compiler.shader().info.entry_name),
            Emit::Bin => compiler.kernel()?.words.iter().flat_map(|word| word.to_le_bytes()).collect(),
            Emit::Asm => rdna::isa::listing(compiler.kernel()?).into_bytes(),
            Emit::Ir => tepui::ir::text::print(&compiler.shader()).into_bytes(),
            Emit::Tir => unreachable!("it is made as the schedule runs"),
        })
    }
}

pub fn main(arguments: &Arguments) -> Outcome {
    // The process ends next, which frees it sooner.
    let session = ManuallyDrop::new(Session::new(&arguments.setup, arguments.target)?);
    check_stage(arguments, &session)?;
    let jobs = arguments.inputs.jobs()?;
    let work: Vec<_> = jobs.iter().zip(output_paths(arguments, &jobs)?).collect();
    if arguments.link {
        return link(arguments, &session, &work);
    }
    let mut all_well = true;
    let compile = |(job, output): &(&Job, Option<PathBuf>)| compile(arguments, &session, job, output.as_deref());
    arguments.threads.for_each(&work, compile, |(job, _), outcome| {
        match outcome {
            Ok(printed) => std::io::stdout().write_all(&printed)?,
            Err(error) => {
                eprintln!("{}: {}", job.name, one_line(&format!("{error:#}")));
                all_well = false;
            }
        }
        Ok(())
    })?;
    Ok(all_well)
}

fn check_stage(arguments: &Arguments, session: &Session) -> Result<(), Usage> {
    let stages = session.config().schedule().stages.iter().map(|stage| &*stage.name);
    let stages: Vec<_> = stages.take_while(|&name| name != tepui::BACKEND).collect();
    Err(Usage(match arguments.after.as_deref() {
        Some(_) if arguments.emit.goal() != Goal::Ir => "--after needs --emit ir or --emit tir".into(),
        Some(stage) if !stages.contains(&stage) => format!("--after takes one of these: {}", stages.join(", ")),
        _ if arguments.link && arguments.emit == Emit::Tir => {
            "store each shader alone, and link the stored files".into()
        }
        _ => return Ok(()),
    }))
}

fn output_paths(arguments: &Arguments, jobs: &[Job]) -> Result<Vec<Option<PathBuf>>> {
    let Some(output) = &arguments.output else { return Ok(vec![None; jobs.len()]) };
    let names_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
    let paths = if names_folder || arguments.inputs.is_batch() {
        if output.exists() && !output.is_dir() {
            return Err(Usage(format!("-o {}: several inputs need a folder", output.display())).into());
        }
        outputs::names_in(output, jobs, arguments.emit.extension(arguments.target))
    } else {
        vec![output.clone()]
    };
    outputs::spare_inputs(&paths, jobs)?;
    Ok(paths.into_iter().map(Some).collect())
}

/// Returns what is to be printed.
fn compile(arguments: &Arguments, session: &Session, job: &Job, output: Option<&Path>) -> Result<Vec<u8>> {
    let spirv = read_module(&job.path)?;
    let printed = session.with_compiler(|compiler| {
        let (options, after, observe) =
            (&job.options, arguments.after.as_deref(), |step: &Observation| session.observe(step));
        let stored = match arguments.emit {
            Emit::Tir => Some(compiler.store_observed(&spirv, options, after, observe)?),
            _ if after.is_some() => compiler.lower_until(&spirv, options, after, observe).map(|_| None)?,
            emit => compiler.run(&spirv, options, emit.goal(), observe).map(|()| None)?,
        };
        deliver(arguments, compiler, job, output, stored)
    });
    printed.map_err(|error| advice::explain(error, session.config(), &job.path, &spirv, &job.options))
}

fn link(arguments: &Arguments, session: &Session, work: &[(&Job, Option<PathBuf>)]) -> Outcome {
    let [(vertex, _), (fragment, _)] = work else {
        return Err(Usage("--link takes two inputs: a vertex shader, then a fragment shader".into()).into());
    };
    let read = |job: &Job| {
        let bytes = read_module(&job.path).with_context(|| job.name.clone())?;
        advice::conversion(&job.path, &bytes).map_or(Ok(bytes), |advice| Err(anyhow!("{}: {advice}", job.name)))
    };
    let shaders = [(&*read(vertex)?, &vertex.options), (&*read(fragment)?, &fragment.options)];
    let mut linker = session.linker()?;
    let compilers = linker.run(shaders, arguments.emit.goal(), |step| session.observe(step));
    let compilers =
        compilers.with_context(|| format!("{} as the vertex shader, with {}", vertex.name, fragment.name))?;
    for (compiler, (job, output)) in compilers.iter().zip(work) {
        std::io::stdout().write_all(&deliver(arguments, compiler, job, output.as_deref(), None)?)?;
    }
    Ok(true)
}

/// Writes a compiler's result, and returns what is to be printed.
fn deliver(
    arguments: &Arguments,
    compiler: &Compiler,
    job: &Job,
    output: Option<&Path>,
    stored: Option<Vec<u8>>,
) -> Result<Vec<u8>> {
    let (emit, mut printed) = (arguments.emit, Vec::new());
    let statistics = statistics(compiler, emit.goal())?;
    match output {
        Some(path) => outputs::write(path, &stored.map_or_else(|| emit.make(compiler), Ok)?)?,
        None if emit.is_text() => printed = emit.make(compiler)?,
        None => {}
    }
    if !arguments.quiet {
        // After a listing it is a comment, so that the listing can still be assembled or parsed.
        let comment = if printed.is_empty() {
            ""
        } else if compiler.ptx().is_ok() {
            "// "
        } else {
            "; "
        };
        writeln!(printed, "{comment}{}: {statistics}", job.name)?;
    }
    Ok(printed)
}

fn statistics(compiler: &Compiler, goal: Goal) -> Result<String> {
    if goal == Goal::Ir {
        let shader = compiler.shader();
        let instructions: usize = shader.functions.iter().map(|function| function.insts().len()).sum();
        return Ok(format!("{}, {instructions} IR instructions", <&str>::from(shader.info.stage)));
    }
    if let Ok(words) = compiler.module() {
        return Ok(format!(
            "{} instructions in functions, {} bytes",
            tepui::spirv::body_instructions(words),
            words.len() * 4
        ));
    }
    if let Ok(tepui::ptx::Kernel { instructions, launch, .. }) = compiler.ptx() {
        let (shared, local) = (launch.shared_bytes, launch.local_bytes);
        return Ok(format!("{instructions} PTX instructions, {shared} bytes of shared memory, {local} of local"));
    }
    let kernel = compiler.kernel()?;
    let launch = &kernel.launch;
    Ok(format!(
        "wave{}, {} instructions, {} bytes, {} VGPRs, {} SGPRs, {} bytes of LDS, {} of scratch, occupancy {}",
        launch.wave_size,
        kernel.instructions,
        kernel.code_words * 4,
        launch.vgprs,
        launch.sgprs,
        launch.lds_bytes,
        launch.scratch_bytes,
        launch.waves_per_simd()
    ))
}
