//! What is done with an input. Any error but an internal one is a good answer.

use bevy_ecs::prelude::*;
use clap::ValueEnum;
use tepui::ir::shader::{Shader, ShaderView};
use tepui::ir::{binary, text, validate::validate};
use tepui::{Compiler, Error, Linker, Options, Result, Target, named_schedule};
use tepui_runners::script::Script;

const COMPUTE: &[u8] = include_bytes!("../../examples/softmax.comp.spv");
const VERTEX: &[u8] = include_bytes!("../../examples/skinned.vert.spv");
const FRAGMENT: &[u8] = include_bytes!("../../examples/lit.frag.spv");

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Subject {
    /// The front end, whose IR must be valid
    Spirv,
    /// IR as text, which must print, parse back and compile
    Text,
    /// IR in binary form, likewise
    Binary,
    /// A schedule, which is then run on the examples
    Schedule,
    /// A test script, which is only parsed
    Script,
    /// SPIR-V to code, on every target
    Compile,
}

/// Compilers that outlive the inputs, as a driver's do.
pub struct Harness {
    subject: Subject,
    /// Each with what it made of an example when it was new.
    compilers: Vec<(Compiler, Target, Result<Vec<u8>>)>,
    linker: Linker,
    latest: usize,
}

impl Harness {
    pub fn new(subject: Subject) -> Harness {
        let mut choices: Vec<_> = Target::value_variants().iter().map(|&target| (target, "default")).collect();
        choices.extend([(Target::Gfx1100, "specialize-late"), (Target::Gfx1030, "force-spill")]);
        match subject {
            Subject::Spirv => choices = vec![(Target::Gfx1100, "frontend")],
            // Stored IR is for one back end and one schedule.
            Subject::Binary => choices.truncate(1),
            _ => {}
        }
        let compilers = choices.into_iter().map(|(target, name)| {
            let schedule = named_schedule(name, target).expect("a named schedule");
            let mut compiler = Compiler::with_schedule(target, &schedule).expect("a sound schedule");
            let example = example(&mut compiler);
            (compiler, target, example)
        });
        let linker = Linker::new(Target::Gfx1100).expect("a target with graphics");
        Harness { subject, compilers: compilers.collect(), linker, latest: 0 }
    }

    /// Returns whether the input was accepted, or else the fault. The input alone decides the target and the options.
    pub fn run(&mut self, input: &[u8]) -> Result<bool, String> {
        // In a module this word names its producer, and means nothing else.
        let is_module = matches!(self.subject, Subject::Spirv | Subject::Compile);
        let choice = input.get(8..10).filter(|_| is_module).map(|it| usize::from(it[0]) | usize::from(it[1]) << 8);
        let choice = choice.unwrap_or(input.len());
        self.latest = choice % self.compilers.len();
        match self.try_input(input, choice / self.compilers.len()) {
            Err(Error::Internal(fault)) => Err(fault),
            outcome => Ok(outcome.is_ok()),
        }
    }

    /// Fails unless the compiler that took the last input still does what it did when it was new.
    pub fn check_context(&mut self) -> Result<(), String> {
        let (compiler, _, expected) = &mut self.compilers[self.latest];
        (example(compiler) == *expected).then_some(()).ok_or_else(|| "the context has changed".to_owned())
    }

    fn try_input(&mut self, input: &[u8], choice: usize) -> Result<()> {
        let (compiler, target, _) = &mut self.compilers[self.latest];
        let subgroup_size = [0, 0, 32, 64][choice % 4];
        let options =
            Options { subgroup_size, robust: choice / 4 % 4 == 3 && *target != Target::Spirv, ..Options::default() };
        let string = || String::from_utf8_lossy(input);
        match self.subject {
            Subject::Compile if choice / 16 % 8 == 7 => {
                let pairs = [[input, FRAGMENT], [VERTEX, input]];
                pairs.iter().try_for_each(|pair| {
                    self.linker.compile(pair.map(|it| (it, &options))).map(drop).or_else(excuse)
                })?;
            }
            Subject::Compile if choice / 16 % 8 == 6 => {
                let module = compiler.read(input, &options)?;
                return compiler.build(&module, &options).map(drop);
            }
            Subject::Text => reads_back(|world, shader| text::parse(&string(), world, shader))?,
            Subject::Binary => reads_back(|world, shader| binary::read(input, world, shader).map(drop))?,
            Subject::Schedule => {
                let mut compiler = Compiler::with_schedule(*target, &string().parse()?)?;
                let run = |module| compiler.build(module, &options).map(drop).or_else(excuse);
                return [COMPUTE, VERTEX, FRAGMENT].into_iter().try_for_each(run);
            }
            Subject::Script => {
                let parsed = Script::parse(&string(), choice.is_multiple_of(2), None);
                return parsed.map(drop).map_err(|_| Error::Invalid(String::new()));
            }
            Subject::Spirv => return compiler.lower(input, &options).map(drop),
            Subject::Compile => {}
        }
        compiler.build(input, &options).map(drop)
    }
}

fn excuse(error: Error) -> Result<()> {
    if matches!(error, Error::Internal(_)) { Err(error) } else { Ok(()) }
}

/// The code, or else the IR.
fn example(compiler: &mut Compiler) -> Result<Vec<u8>> {
    let code = compiler.build(COMPUTE, &Options::default()).map(|result| result.code);
    code.or_else(|_| compiler.lower(COMPUTE, &Options::default()).map(|shader| text::print(&shader).into_bytes()))
}

/// IR that is accepted is valid, and prints as text that parses.
fn reads_back(read: impl FnOnce(&mut World, Entity) -> Result<()>) -> Result<()> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    read(&mut world, shader)?;
    let printed = validate(&ShaderView::new(&world, shader)).map(|()| text::print(&ShaderView::new(&world, shader)));
    Shader::reset(&mut world, shader);
    let printed = printed.map_err(|error| Error::Internal(format!("invalid IR is accepted: {error}")))?;
    text::parse(&printed, &mut world, shader).map_err(|error| {
        let number = error.to_string().split([' ', ':']).nth(1).and_then(|number| number.parse::<usize>().ok());
        let line = number.and_then(|number| printed.lines().nth(number.saturating_sub(1))).unwrap_or_default();
        let cause = error.to_string().split_once(": ").map(|(_, cause)| cause.to_owned()).unwrap_or_default();
        Error::Internal(format!("printed IR is refused, as {cause}: {line}"))
    })
}
