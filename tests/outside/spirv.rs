//! The SPIR-V that we write: `spirv-val` accepts it, it has the interface of its input, and lavapipe runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use tepui::spirv::body_instructions;
use tepui::{Compiler, Error, Options, Target};
use tepui_runners::random::Recipe;

use crate::acceptance::{conformance_modules, instructions, is_portable, modules_in};
use crate::{TEPUI, folder, output, suites};

const LATEST: &str = "--target-env vulkan1.4 --scalar-block-layout";

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// What an application or a driver can see of a module, apart from its code.
fn interface(module: &[u8]) -> BTreeSet<(u32, Vec<u32>)> {
    let [variable, private, function, workgroup] = [59, 6, 7, 4];
    let variables = instructions(module, variable);
    let internal = variables.iter().filter(|it| [private, function, workgroup].contains(&it[2])).map(|it| it[1]);
    let internal: BTreeSet<u32> = internal.collect();
    let mut seen: Vec<_> =
        variables.iter().filter(|it| !internal.contains(&it[1])).map(|it| (variable, it.clone())).collect();
    // Capabilities, extensions, the memory model, execution modes and specialisation constants.
    for opcode in [17, 10, 14, 16, 331, 48, 49, 50] {
        seen.extend(instructions(module, opcode).into_iter().map(|operands| (opcode, operands)));
    }
    let has_id: BTreeSet<u32> = instructions(module, 71).iter().filter(|it| it[1] == 1).map(|it| it[0]).collect();
    seen.retain(|(opcode, operands)| !(48..=50).contains(opcode) || has_id.contains(&operands[1]));
    let mut ids: BTreeSet<u32> =
        seen.iter().filter(|(opcode, _)| (48..60).contains(opcode)).flat_map(|(_, it)| [it[0], it[1]]).collect();
    // Pointers, arrays and structs, outermost first.
    let mut types: Vec<_> = [32, 28, 29, 30]
        .into_iter()
        .flat_map(|op| instructions(module, op).into_iter().map(move |it| (op, it)))
        .collect();
    while let Some(place) = types.iter().position(|(_, operands)| ids.contains(&operands[0])) {
        let (opcode, operands) = types.swap_remove(place);
        ids.extend(&operands[if opcode == 32 { 2 } else { 1 }..]);
        seen.push((opcode, operands));
    }
    // Names and decorations.
    for opcode in [5, 6, 71, 72, 332, 5632, 5633] {
        seen.extend(instructions(module, opcode).into_iter().filter(|it| ids.contains(&it[0])).map(|it| (opcode, it)));
    }
    for mut entry_point in instructions(module, 15) {
        let list = 3 + entry_point[2..].iter().position(|word| word >> 24 == 0).unwrap();
        let listed = entry_point.split_off(list);
        seen.push((
            15,
            entry_point.into_iter().chain(listed.into_iter().filter(|id| !internal.contains(id))).collect(),
        ));
    }
    seen.into_iter().chain([(0, module[4..8].iter().map(|&byte| byte.into()).collect())]).collect()
}

/// Optimises modules, each with the flags for `spirv-val`, and checks the results. Returns the share that is accepted.
fn check(modules: impl Iterator<Item = (PathBuf, String)>) -> f64 {
    let (mut compiler, scratch) = (Compiler::new(Target::Spirv), tempfile::tempdir().unwrap());
    let (mut folders, mut refused, mut accepted) = (BTreeMap::new(), BTreeMap::<String, u32>::new(), 0u32);
    for (path, flags) in modules {
        let module = std::fs::read(&path).unwrap();
        let written = match compiler.optimize(&module, &Options::default()) {
            Ok(words) => bytes(words),
            Err(Error::Unsupported(feature)) => {
                *refused.entry(feature).or_default() += 1;
                continue;
            }
            Err(error) => panic!("{}: {error}", path.display()),
        };
        assert_eq!(interface(&written), interface(&module), "{}", path.display());
        compiler.optimize(&written, &Options::default()).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let next = scratch.path().join(folders.len().to_string());
        let folder: &PathBuf = folders.entry(flags).or_insert(next);
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(folder.join(format!("{accepted}_{}", path.file_name().unwrap().display())), written).unwrap();
        accepted += 1;
    }
    for (flags, folder) in folders {
        output(Command::new("spirv-val").args(flags.split_whitespace()).arg(folder));
    }
    let total = accepted + refused.values().sum::<u32>();
    println!("{accepted} of {total} accepted; refused: {refused:#?}");
    f64::from(accepted) / f64::from(total)
}

fn portable_ggml() -> Vec<PathBuf> {
    modules_in(&folder("TEPUI_GGML")).into_iter().filter(|path| is_portable(&std::fs::read(path).unwrap())).collect()
}

/// Our functions must be no longer than those of `spirv-opt -O`, in total.
fn compare_sizes<'a>(paths: impl Iterator<Item = &'a PathBuf>) {
    let (mut compiler, mut ours, mut theirs) = (Compiler::new(Target::Spirv), 0, 0);
    for path in paths {
        ours += body_instructions(compiler.optimize(&std::fs::read(path).unwrap(), &Options::default()).unwrap());
        let written =
            Command::new("spirv-opt").args(["-O", "--skip-validation", "-o", "-"]).arg(path).output().unwrap();
        let words: Vec<u32> = written.stdout.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        theirs += body_instructions(&words);
    }
    assert!(0 < ours && ours <= theirs, "{ours} instructions against {theirs}");
}

#[test]
#[ignore = "needs SPIRV-Tools and the conformance modules"]
fn the_conformance_modules_stay_valid() {
    assert!(check(conformance_modules().into_iter()) >= 0.98);
}

#[test]
#[ignore = "needs SPIRV-Tools and the ggml corpus"]
fn ggml_stays_valid_and_gets_shorter() {
    let paths = portable_ggml();
    assert!(check(paths.iter().map(|path| (path.clone(), LATEST.to_owned()))) >= 0.98);
    compare_sizes(paths.iter().step_by(12));

    let (scratch, list) = (tempfile::tempdir().unwrap(), folder("TEPUI_SHARED").join("peers/ggml.tsv"));
    let mut specialise = Command::new(TEPUI);
    specialise.args(["compile", "--target", "spirv", "-C"]).arg(folder("TEPUI_GGML")).arg("-l").arg(list);
    output(specialise.arg("-o").arg(scratch.path()));
    output(Command::new("spirv-val").args(LATEST.split(' ')).arg(scratch.path()));
}

#[test]
#[ignore = "needs SPIRV-Tools, and the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_stay_valid_and_get_shorter() {
    let paths = modules_in(&folder("TEPUI_DEMOS"));
    let is_valid = |path: &&PathBuf| {
        Command::new("spirv-val").args(LATEST.split(' ')).arg(path).output().unwrap().status.success()
    };
    assert!(check(paths.iter().filter(is_valid).map(|path| (path.clone(), LATEST.to_owned()))) >= 0.98);
    compare_sizes(paths.iter());
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn random_shaders_stay_valid() {
    let scratch = tempfile::tempdir().unwrap();
    let save = |seed| {
        let path = scratch.path().join(format!("{seed}.spv"));
        std::fs::write(&path, Recipe::new(seed, 8).generate().spirv).unwrap();
        (path, LATEST.to_owned())
    };
    let count = std::env::var("TEPUI_SEEDS").map_or(300, |count| count.parse().unwrap());
    assert_eq!(check((0..count).map(save)), 1.0);
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools, lavapipe and the scripts"]
fn scripts_pass_on_lavapipe_with_our_spirv() {
    let mut scripts = suites::scripts_where(|cell| !cell("path").contains("ray_tracing"));
    scripts.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside/scripts"));
    let (passed, skipped) = suites::run("--on vulkan", &scripts);
    assert!(passed >= 590 && skipped.len() * 100 <= passed * 3, "{passed} passed\n{skipped:#?}");
}

#[test]
#[ignore = "needs lavapipe and the recorded dispatches"]
fn recorded_dispatches_pass_on_lavapipe_with_our_spirv() {
    let (passed, skipped) = suites::run("--on vulkan", &[folder("TEPUI_SHARED").join("conformance/ggml")]);
    assert!(passed >= 137 && skipped.iter().all(|line| line.contains("holds only for subgroups")), "{skipped:#?}");
}
