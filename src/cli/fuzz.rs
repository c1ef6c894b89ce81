//! `tepui fuzz`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tepui::ir::shader::ShaderView;
use tepui::{Compiler, Error, Options, Target};
use tepui_runners::random::{Generated, Recipe};
use tepui_runners::{emulator, interp, recorded};

use crate::inputs::{one_line, parse_subgroup_size};
use crate::session::{Session, Setup, Threads};
use crate::{Outcome, outputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// What executes the compiled shaders
    #[arg(long, value_enum)]
    on: Runner,
    /// The seed of the first shader
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// How many shaders to try
    #[arg(short = 'n', value_name = "COUNT", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    count: u32,
    /// The lanes in a subgroup [default: both 32 and 64]
    #[arg(long, value_name = "N", value_parser = parse_subgroup_size)]
    subgroup: Option<u32>,
    /// Make buffer accesses out of range read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Reduce each shader that fails, and save it here as a case for `tepui run`
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Runner {
    /// The interpreter, on the IR that the back end is given
    Interp,
    /// The emulator, on the encoded RDNA3 code
    Gfx1100,
}

impl Runner {
    fn goal(self) -> tepui::Goal {
        if self == Runner::Interp { tepui::Goal::Ir } else { tepui::Goal::Code }
    }
}

/// One way to compile and run shaders.
struct Trial<'a> {
    session: &'a Session<'a>,
    on: Runner,
    options: Options,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let session = Session::new(&arguments.setup, Target::Gfx1100)?;
    let sizes = arguments.subgroup.filter(|&size| size != 0).map_or(vec![32, 64], |size| vec![size]);
    let try_seed = |&seed: &u64| {
        sizes.iter().try_for_each(|&subgroup_size| {
            let options = Options { subgroup_size, robust: arguments.robust, ..Options::default() };
            let trial = Trial { session: &session, on: arguments.on, options };
            trial
                .try_recipe(Recipe::new(seed), arguments.output.as_deref())
                .context(format!("at subgroup size {subgroup_size}"))
        })
    };
    let (seeds, mut failed) = ((arguments.seed.into()..).take(arguments.count as usize).collect::<Vec<u64>>(), 0);
    arguments.threads.for_each(&seeds, try_seed, |seed, outcome| {
        let Err(error) = outcome else { return Ok(()) };
        failed += 1;
        Ok(writeln!(std::io::stdout(), "FAIL seed {seed} {}", one_line(&format!("{error:#}")))?)
    })?;
    writeln!(std::io::stdout(), "{} passed, {failed} failed", arguments.count - failed)?;
    Ok(failed == 0)
}

impl Trial<'_> {
    fn try_recipe(&self, recipe: Recipe, folder: Option<&Path>) -> Result<()> {
        let outcome = self.check(&recipe.generate(), &mut None);
        let (Err(error), Some(folder)) = (&outcome, folder) else { return outcome };
        // Numbers change as the shader shrinks, but the kind of failure must not.
        let kind = |error: &anyhow::Error| {
            let message = format!("{error:#}");
            message.split(' ').take_while(|word| !word.contains(char::is_numeric)).collect::<String>()
        };
        let (path, mut expected) = (folder.join(format!("seed{}", recipe.seed)), None);
        let fails_alike =
            |smaller: &Generated| self.check(smaller, &mut None).is_err_and(|new| kind(&new) == kind(error));
        let reduced = recipe.reduce(fails_alike).generate();
        let outcome = self.check(&reduced, &mut expected);
        let (module, expected) =
            (path.with_extension("spv"), expected.unwrap_or_else(|| reduced.dispatch.memory.clone()));
        let kernel = module.file_name().unwrap_or_default().to_string_lossy();
        let (description, data) =
            recorded::exact_case(&kernel, &reduced.dispatch, self.options.subgroup_size, &expected);
        outputs::write(&module, &reduced.spirv)?;
        outputs::write(&path.with_extension("json"), description.as_bytes())?;
        outputs::write(&path.with_extension("bin"), &data)?;
        outcome
    }

    /// Compares the compiled shader with the front end's IR, whose result is left in `expected`.
    fn check(&self, generated: &Generated, expected: &mut Option<Vec<u8>>) -> Result<()> {
        let actual = self.session.with_compiler(|compiler| self.run(compiler, generated, expected))?;
        let expected = expected.as_ref().context("the schedule reads no functions")?;
        for buffer in &generated.dispatch.buffers {
            let mut pairs = actual[buffer.range.clone()].iter().zip(&expected[buffer.range.clone()]).enumerate();
            if let Some((byte, (actual, expected))) = pairs.find(|(_, (actual, expected))| actual != expected) {
                bail!("byte {byte} of binding {} is {actual:#04x}, not {expected:#04x}", buffer.binding);
            }
        }
        Ok(())
    }

    fn run(&self, compiler: &mut Compiler, generated: &Generated, expected: &mut Option<Vec<u8>>) -> Result<Vec<u8>> {
        let interpret = |shader: &ShaderView| {
            let mut dispatch = generated.dispatch.clone();
            interp::run(shader, &mut dispatch, interp::Options::default()).map(|()| dispatch.memory)
        };
        compiler.run(&generated.spirv, &self.options, self.on.goal(), |step| {
            self.session.observe(step)?;
            if expected.is_none() && !step.shader().functions.is_empty() {
                let blame = |error| Error::Internal(format!("after {}: {error}", step.report.system));
                *expected = Some(interpret(&step.shader()).map_err(blame)?);
            }
            Ok(())
        })?;
        if self.on == Runner::Interp {
            return Ok(interpret(&compiler.shader())?);
        }
        let mut dispatch = generated.dispatch.clone();
        emulator::run(compiler.kernel()?, &mut dispatch)?;
        Ok(dispatch.memory)
    }
}
