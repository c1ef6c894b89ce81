//! Runs the file tests in `tests/files`, which `docs/ir.md` describes. `TEPUI_BLESS=1` rewrites their expectations.

mod common;
mod stages;

use std::path::{Path, PathBuf};

use common::Loaded;
use libtest_mimic::{Arguments, Failed, Trial};
use tepui_core::shader::{Dim, Stage};
use tepui_runners::dispatch::{Dispatch, Grid};
use tepui_runners::texel::Format;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let mut trials = Vec::new();
    for folder in entries(&root) {
        for path in entries(&folder) {
            let name = path.strip_prefix(&root).expect("a path below the root").display().to_string();
            trials.push(Trial::test(name, move || run_file(&path)));
        }
    }
    trials.push(Trial::test("every_system_has_file_tests", move || {
        let untested = tepui_systems::SYSTEMS.iter().find(|system| !root.join(system.name).is_dir());
        untested.map_or(Ok(()), |system| Err(format!("{} has none", system.name).into()))
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).expect("a folder of tests");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("an entry of a folder").path()).collect();
    paths.sort();
    paths
}

fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
}

fn run_file(path: &Path) -> Result<(), Failed> {
    let text = std::fs::read_to_string(path)?;
    let systems = directives(&text, "run").map(|line| {
        let (name, options) = line.split_once(' ').unwrap_or((line, ""));
        format!("{{ name = '{name}', {options} }},")
    });
    let schedule = format!("[[stage]]\nname = 'test'\nsystems = [{}]", systems.collect::<String>());
    let tolerance = directives(&text, "tolerance").next().map_or(Ok(0.0), str::parse)?;
    let load = || Loaded::parse(&text).map(|shader| Loaded { tolerance, ..shader });
    let mut shader = load()?;
    if let Some(expected) = directives(&text, "error").next() {
        let outcome = shader.run(&schedule, None).map_err(|error| error.to_string());
        return if outcome == Err(expected.to_owned()) { Ok(()) } else { Err(format!("it gave {outcome:?}").into()) };
    }

    let (before, stage) = (shader.print(), shader.view().info.stage);
    let dispatch = if stage == Stage::Compute { Some(random_dispatch()) } else { stages::resources(&shader.view()) };
    // A test that states its outputs is one of a system that changes them.
    let outputs: Vec<_> = directives(&text, "output").collect();
    let progress = shader.run(&schedule, dispatch.as_ref().filter(|_| outputs.is_empty()))?;
    let after = shader.print();
    compare(path, &text, &after)?;
    if !outputs.is_empty() {
        stages::expect(&shader.view(), directives(&text, "input"), &outputs)?;
    }
    if !progress && after != before {
        return Err("it changed, but no system reported progress".into());
    }
    if shader.run(&schedule, None)? {
        return Err(format!("a second run made progress:\n{}", shader.print()).into());
    }
    if Loaded::parse(&after)?.print() != after {
        return Err("the result does not parse back to itself".into());
    }
    load()?.run(tepui_systems::SCHEDULE, dispatch.as_ref())?;
    Ok(())
}

/// Two workgroups, with random push constants and six random buffers in each of bindings 0 to 2. Binding 3 has six
/// 2D images of `r32ui`.
fn random_dispatch() -> Dispatch {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bytes = || std::iter::repeat_with(|| random.u8(..)).take(1024).collect::<Vec<_>>();
    let mut dispatch = Dispatch { push_constants: bytes(), workgroups: [2, 1, 1], ..Dispatch::default() };
    for index in 0..18 {
        dispatch.add_buffer(0, index / 6, index % 6, &bytes());
    }
    let grid = Grid::new(Format::named("R32_UINT").expect("a format"), Dim::Two, 16, 16);
    for element in 0..6 {
        dispatch.add_image([0, 3, element], grid, &bytes());
    }
    dispatch
}

fn compare(path: &Path, text: &str, actual: &str) -> Result<(), Failed> {
    if directives(text, "check").eq(actual.lines()) {
        return Ok(());
    }
    if std::env::var_os("TEPUI_BLESS").is_none() {
        return Err(format!("the result is not what the `check` lines say:\n{actual}").into());
    }
    let kept = text.lines().filter(|line| !line.starts_with("; check:")).map(|line| format!("{line}\n"));
    Ok(std::fs::write(path, kept.chain(actual.lines().map(|line| format!("; check: {line}\n"))).collect::<String>())?)
}
