//! `tepui opt`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tepui::spirv::Recipe;
use tepui::{Compiler, Options, SpecValue, Target};

use crate::inputs::read_module;
use crate::{Outcome, Usage, advice, outputs};

const MAGIC: u32 = 0x0723_0203;

/// Each environment, with the last minor version of SPIR-V 1 that it takes.
const ENVIRONMENTS: [(&str, u32); 13] = [
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
    ("spv1.0", 0),
    ("spv1.1", 1),
    ("spv1.2", 2),
    ("spv1.3", 3),
    ("spv1.4", 4),
    ("spv1.5", 5),
    ("spv1.6", 6),
];

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Arguments {
    /// The module, or - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// The file to write, which may be the input, or - for standard output
    #[arg(short, value_name = "FILE")]
    output: PathBuf,
    /// -O optimises for speed, which is the default. -Os optimises for size: it unrolls no loop
    #[arg(short = 'O', value_name = "s", num_args = 0..=1, require_equals = true, default_missing_value = "", value_parser = ["", "s"], hide_possible_values = true)]
    level: Option<String>,
    /// Refuse a module whose version this environment does not take. The version never changes
    #[arg(long, value_name = "ENV", value_parser = ENVIRONMENTS.map(|(name, _)| name))]
    target_env: Option<String>,
    /// Remove names, lines and source text
    #[arg(long)]
    strip_debug: bool,
    /// Change the defaults of specialisation constants. A value is read as its constant's type
    #[arg(long, value_name = "\"ID:VALUE ...\"")]
    set_spec_const_default_value: Vec<String>,
    /// Make each specialisation constant an ordinary one, with its default
    #[arg(long)]
    freeze_spec_const: bool,
    /// Keep unused bindings, which is always done
    #[arg(long)]
    preserve_bindings: bool,
    /// Keep unused specialisation constants, which is always done
    #[arg(long)]
    preserve_spec_constants: bool,
    /// Keep unused inputs and outputs, which is always done
    #[arg(long)]
    preserve_interface: bool,
    /// Do not run a full validator on the input, which is never done
    #[arg(long)]
    skip_validation: bool,
}

/// `-O FILE` must not take the file for a level, so the parser wants `-O=s`, and this spells `-Os` that way.
pub fn respell(argument: std::ffi::OsString) -> std::ffi::OsString {
    if argument == "-Os" { "-O=s".into() } else { argument }
}

pub fn main(arguments: &Arguments) -> Outcome {
    let mut defaults = Vec::new();
    for pair in arguments.set_spec_const_default_value.iter().flat_map(|pairs| pairs.split_whitespace()) {
        let parsed = pair.split_once(':').and_then(|(id, value)| Some((id.parse().ok()?, value)));
        defaults
            .push(parsed.ok_or_else(|| Usage(format!("--set-spec-const-default-value: `{pair}` is not ID:VALUE")))?);
    }
    let optimised = optimise(arguments, &defaults).with_context(|| arguments.input.display().to_string())?;
    match arguments.output == Path::new("-") {
        true => std::io::stdout().write_all(&optimised).and_then(|()| std::io::stdout().flush())?,
        false => outputs::write(&arguments.output, &optimised)?,
    }
    Ok(true)
}

fn optimise(arguments: &Arguments, defaults: &[(u32, &str)]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if arguments.input == Path::new("-") {
        std::io::stdin().take(tepui::ir::limits::MODULE_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    } else {
        bytes = read_module(&arguments.input)?;
    }
    let mut options = Options::default();
    // Anything else is left for the compiler to describe.
    if let Some(mut words) = words_of(&bytes) {
        let minor = words[1] >> 8 & 0xff;
        if let Some(&(name, last)) =
            ENVIRONMENTS.iter().find(|(name, _)| Some(*name) == arguments.target_env.as_deref())
        {
            ensure!(minor <= last, "{name} does not take SPIR-V 1.{minor}");
        }
        defaults.iter().try_for_each(|&(id, value)| tepui::spirv::set_spec_default(&mut words, id, value))?;
        if arguments.freeze_spec_const {
            let frozen = tepui::spirv::spec_defaults(&words).into_iter();
            options.spec_values.extend(frozen.map(|(id, bits)| (id, SpecValue::Bits(bits))));
        }
        bytes = bytes_of(&words);
    }
    let recipe = Recipe { for_size: arguments.level.as_deref() == Some("s"), strips_debug: arguments.strip_debug };
    let mut compiler = Compiler::with_schedule(Target::Spirv, &recipe.schedule().parse()?)?;
    let optimised = compiler.optimize(&bytes, &options).map(bytes_of);
    optimised.map_err(|error| advice::explain(error.into(), compiler.config(), &arguments.input, &bytes, &options))
}

/// The words of a module in either byte order.
fn words_of(bytes: &[u8]) -> Option<Vec<u32>> {
    let (words @ [first, _, ..], []) = bytes.as_chunks() else { return None };
    let read = [u32::from_le_bytes, u32::from_be_bytes].into_iter().find(|read| read(*first) == MAGIC)?;
    Some(words.iter().map(|&word| read(word)).collect())
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
