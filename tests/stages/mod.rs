//! Runs the file tests of stages other than compute on the interpreter.

use libtest_mimic::Failed;
use tepui_core::shader::ShaderView;
use tepui_runners::dispatch::Dispatch;
use tepui_runners::interp::{self, Error, Inputs, Options};

/// Seeded resources, unless the interpreter cannot run the shader.
pub fn resources(shader: &ShaderView) -> Option<Dispatch> {
    let dispatch = interp::seeded_resources(shader, 1);
    let outcome = interp::run_stage(shader, &mut dispatch.clone(), &Inputs::default(), Options::default());
    (!matches!(outcome, Err(Error::Unsupported(_)))).then_some(dispatch)
}

/// Runs the shader on `inputs`. Its first invocation must leave exactly `outputs`, or `none`, but for rounding.
pub fn expect<'a>(shader: &ShaderView, inputs: impl Iterator<Item = &'a str>, outputs: &[&str]) -> Result<(), Failed> {
    let (mut given, mut dispatch) = (Inputs::default(), resources(shader).ok_or("the interpreter cannot run it")?);
    for (name, words) in inputs.map(assignment) {
        let Some(binding) = name.strip_prefix("texels ") else {
            given.0.insert(name.to_owned(), words.map(bits).collect());
            continue;
        };
        let range = dispatch.image(0, binding.parse()?, 0).ok_or("there is no such image")?.buffer.range.clone();
        let bytes = words.map(bits).flat_map(u32::to_le_bytes).cycle();
        dispatch.memory[range].iter_mut().zip(bytes).for_each(|(byte, new)| *byte = new);
    }
    let actual = interp::run_stage(shader, &mut dispatch, &given, Options::default())?.swap_remove(0);
    let expected: Vec<_> = outputs.iter().filter(|&&line| line != "none").map(|line| assignment(line)).collect();
    let is_close = |word: &str, actual: Option<u32>| match actual {
        None => word == "_",
        Some(actual) if word.contains('.') => (f32::from_bits(bits(word)) - f32::from_bits(actual)).abs() < 1e-5,
        Some(actual) => word != "_" && bits(word) == actual,
    };
    let agrees = expected.len() == actual.len()
        && expected.into_iter().all(|(name, mut words)| {
            actual.get(name).is_some_and(|slot| slot.iter().all(|&value| is_close(words.next().unwrap_or("_"), value)))
        });
    let floats =
        actual.iter().map(|(name, slot)| (name, slot.map(|value| value.map(|bits| (f32::from_bits(bits), bits)))));
    if agrees { Ok(()) } else { Err(format!("the outputs are {:?}", floats.collect::<Vec<_>>()).into()) }
}

fn assignment(line: &str) -> (&str, std::str::SplitWhitespace<'_>) {
    let (name, values) = line.split_once(" = ").expect("a name and its values");
    (name, values.split_whitespace())
}

fn bits(word: &str) -> u32 {
    let integer = word.parse::<i64>().map(|integer| integer as u32);
    integer.or_else(|_| word.parse().map(f32::to_bits)).expect("a number")
}
