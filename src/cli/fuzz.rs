//! `tepui fuzz`.

use std::io::Write;
use std::path::{Path, PathBuf};

use tepui::{Compiler, Options, Target};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::random::{Generated, Recipe};
use tepui_runners::recorded;

use crate::device::{Compiled, Executor};
use crate::inputs::one_line;
use crate::opt::bytes_of;
use crate::runner::{Choice, Opened};
use crate::session::{Session, Setup, Threads};
use crate::{Outcome, outputs};

/// The front end has read the functions by this step of any schedule that is of use.
const READING_STEPS: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    runner: Choice,
    /// The seed of the first shader
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// How many shaders to try
    #[arg(short = 'n', value_name = "COUNT", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    count: u32,
    /// Make buffer accesses out of range read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Give the runner the SPIR-V that `tepui opt` makes of each shader
    #[arg(long)]
    through_spirv: bool,
    /// Reduce each shader that fails, and save it here as a case for `tepui run`
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    setup: Setup,
}

/// One way to compile and run shaders.
struct Trial<'a> {
    arguments: &'a Arguments,
    session: &'a Session<'a>,
    runner: &'a Opened,
    subgroup_size: u32,
}

pub fn main(arguments: &Arguments) -> Outcome {
    // Vulkan is given the modules as they are generated, which tests the interpreter. The compiler only feeds that.
    let target = Some(arguments.runner.target()?).filter(|&target| target != Target::Spirv).unwrap_or_default();
    let (session, runner) = (&Session::new(&arguments.setup, target)?, &arguments.runner.open(false)?);
    let try_seed = |&seed: &u64| {
        runner.subgroup_sizes.iter().try_for_each(|&subgroup_size| {
            let trial = Trial { arguments, session, runner, subgroup_size };
            trial.try_seed(seed).map_err(|cause| format!("at subgroup size {subgroup_size}: {cause}"))
        })
    };
    let (seeds, mut failed) = ((arguments.seed.into()..).take(arguments.count as usize).collect::<Vec<u64>>(), 0);
    arguments.threads.for_each(&seeds, try_seed, |seed, outcome| {
        let Err(cause) = outcome else { return Ok(()) };
        failed += 1;
        Ok(writeln!(std::io::stdout(), "FAIL seed {seed} {}", one_line(&cause))?)
    })?;
    writeln!(std::io::stdout(), "{} passed, {failed} failed", arguments.count - failed)?;
    Ok(failed == 0)
}

/// Numbers change as a shader shrinks, but the rest of the message should not.
fn kind_of(failure: &Stop) -> String {
    failure.to_string().split(' ').filter(|word| !word.contains(char::is_numeric)).take(6).collect()
}

impl Trial<'_> {
    fn try_seed(&self, seed: u64) -> Result<(), Stop> {
        let mut recipe = Recipe::new(seed, self.subgroup_size);
        recipe.physical_pointers = !self.runner.has_driver();
        let outcome = self.check(&recipe.generate());
        let (Err(failure), Some(folder)) = (&outcome, &self.arguments.output) else { return outcome };
        let reduced = recipe.reduce(|smaller| self.check(smaller).is_err_and(|new| kind_of(&new) == kind_of(failure)));
        let reduced = reduced.generate();
        self.save(&reduced, &folder.join(format!("seed{seed}"))).map_err(|error| Stop::fail(format!("{error:#}")))?;
        self.check(&reduced)
    }

    fn save(&self, generated: &Generated, stem: &Path) -> anyhow::Result<()> {
        let (module, dispatch) = (stem.with_extension("spv"), &generated.dispatch);
        // Without a reference, the case still shows the error that there is none.
        let expected = self.reference(generated).unwrap_or_else(|_| dispatch.memory.clone());
        let kernel = module.file_name().unwrap_or_default().to_string_lossy();
        let (description, data) = recorded::exact_case(&kernel, dispatch, self.subgroup_size, &expected);
        outputs::write(&module, &generated.spirv)?;
        outputs::write(&stem.with_extension("bin"), &data)?;
        outputs::write(&stem.with_extension("json"), description.as_bytes())
    }

    fn check(&self, generated: &Generated) -> Result<(), Stop> {
        let optimised = self.arguments.through_spirv.then(|| optimised(generated)).transpose()?;
        let tested = optimised.as_ref().unwrap_or(generated);
        let actual = match &self.runner.vulkan {
            Some(driver) => run(tested, &mut driver.runner(&[self.subgroup_size])),
            None => self.run_compiled(tested, self.runner.executor(false, true)),
        }?;
        let expected = self.reference(generated).map_err(|failure| failure.at("before lowering"))?;
        for buffer in &generated.dispatch.buffers {
            let mut pairs = actual[buffer.range.clone()].iter().zip(&expected[buffer.range.clone()]).enumerate();
            if let Some((byte, (actual, expected))) = pairs.find(|(_, (actual, expected))| actual != expected) {
                let (binding, element) = (buffer.binding, buffer.element);
                return Err(Stop::Fail(format!(
                    "byte {byte} of binding {binding}[{element}] is {actual:#04x}, not {expected:#04x}"
                )));
            }
        }
        Ok(())
    }

    /// What the first IR that can be interpreted leaves in memory.
    fn reference(&self, generated: &Generated) -> Result<Vec<u8>, Stop> {
        let mut outcomes =
            (0..READING_STEPS).map(|step| self.run_compiled(generated, Executor::InterpreterAfter(step)));
        let found = outcomes.find(|outcome| !matches!(outcome, Err(Stop::Skip(_))));
        found.unwrap_or_else(|| Err(Stop::fail("there is no IR to interpret")))
    }

    fn run_compiled(&self, generated: &Generated, executor: Executor) -> Result<Vec<u8>, Stop> {
        let Trial { session, subgroup_size, arguments, .. } = *self;
        let outcome = session.with_compiler(|compiler| {
            Ok(run(generated, &mut Compiled::new(session, compiler, executor, subgroup_size, arguments.robust)))
        });
        outcome.map_err(Stop::fail)?
    }
}

fn optimised(generated: &Generated) -> Result<Generated, Stop> {
    let mut compiler = Compiler::new(Target::Spirv);
    let mut optimised = generated.clone();
    optimised.spirv = compiler.optimize(&generated.spirv, &Options::default()).map(bytes_of).map_err(Stop::fail)?;
    Ok(optimised)
}

fn run(generated: &Generated, device: &mut impl Device) -> Result<Vec<u8>, Stop> {
    let pipeline = Pipeline { spirv: generated.spirv.clone(), entry: "main".into(), ..Pipeline::default() };
    let mut dispatch = generated.dispatch.clone();
    device.run(&pipeline, &mut dispatch).map(|()| dispatch.memory)
}
