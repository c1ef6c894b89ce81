//! How much of real producers' SPIR-V the front end reads. What it reads must be valid IR, and parse back from text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tepui::ir::{text, validate};
use tepui::{Compiler, Error, Options, Stage, Target, named_schedule};

use crate::{folder, output};

/// The instructions of a little-endian module that have this opcode.
pub fn instructions(module: &[u8], opcode: u32) -> Vec<Vec<u32>> {
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let starts =
        std::iter::successors(Some(5), |&at| Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len()));
    starts
        .filter(|&at| words[at] & 0xffff == opcode)
        .map(|at| words[at + 1..at + (words[at] >> 16) as usize].to_vec())
        .collect()
}

/// The options that choose each entry point of a module.
fn entry_points(module: &[u8]) -> Vec<Options> {
    use Stage::*;
    let choose = |operands: Vec<u32>| {
        let name = operands[2..].iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        let stage = [Vertex, TessControl, TessEval, Geometry, Fragment, Compute].get(operands[0] as usize).copied();
        Options { entry: String::from_utf8(name.collect()).ok(), stage, ..Options::default() }
    };
    instructions(module, 15).into_iter().map(choose).collect()
}

/// Takes every entry point through a schedule, and then its text through the front end.
fn round_trip([compiler, reader]: &mut [Compiler; 2], module: &[u8]) -> tepui::Result<()> {
    for options in entry_points(module) {
        let shader = compiler.lower(module, &options)?;
        validate::validate(&shader)?;
        let printed = text::print(&shader);
        if text::print(&reader.lower(printed.as_bytes(), &Options::default())?) != printed {
            return Err(Error::Internal("the text parses to other IR".into()));
        }
    }
    Ok(())
}

/// The share of the modules that a schedule accepts. It must refuse the others by naming a feature.
fn acceptance(schedule: &str, paths: &[PathBuf], is_wanted: fn(&[u8]) -> bool) -> f64 {
    let target = Target::default();
    let compiler = |name| Compiler::with_schedule(target, &named_schedule(name, target).unwrap()).unwrap();
    let mut compilers = [schedule, "frontend"].map(compiler);
    let (mut accepted, mut refused, mut faults) = (0u32, BTreeMap::<String, u32>::new(), Vec::new());
    for path in paths {
        let module = std::fs::read(path).unwrap();
        match is_wanted(&module).then(|| round_trip(&mut compilers, &module)) {
            None => {}
            Some(Ok(())) => accepted += 1,
            Some(Err(Error::Unsupported(feature))) => *refused.entry(feature).or_default() += 1,
            Some(Err(error)) => faults.push(format!("{}: {error}", path.display())),
        }
    }
    let total = accepted + refused.values().sum::<u32>();
    println!("{schedule}: {accepted} of {total} accepted; refused: {refused:#?}");
    assert!(faults.is_empty() && total > 300, "{faults:#?}");
    f64::from(accepted) / f64::from(total)
}

pub fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "spv")).collect()
}

/// The conformance modules, assembled, each with the flags that `spirv-val` needs for it.
pub fn conformance_modules() -> Vec<(PathBuf, String)> {
    static MODULES: OnceLock<Vec<(PathBuf, String)>> = OnceLock::new();
    MODULES.get_or_init(assemble_conformance_modules).clone()
}

fn assemble_conformance_modules() -> Vec<(PathBuf, String)> {
    let (suite, cache) = (folder("TEPUI_SHARED").join("conformance/spirv"), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let manifest = std::fs::read_to_string(suite.join("manifest.tsv")).unwrap();
    let module = |line: &str| {
        let [path, format, environment, flags, ..] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let flags = format!("--target-env {environment} {}", if flags == "-" { "" } else { flags });
        if format == "binary" {
            return (suite.join(path), flags);
        }
        let assembled = cache.join(format!("{}.spv", path.replace('/', "_")));
        let mut assemble = Command::new("spirv-as");
        assemble.args(["--preserve-numeric-ids", "--target-env", environment, "-o"]);
        output(assemble.arg(&assembled).arg(suite.join(path)));
        (assembled, flags)
    };
    manifest.lines().skip(1).map(module).collect()
}

/// Whether a module has none of the capabilities from CooperativeMatrixReductionsNV to TensorAddressingNV.
pub fn is_portable(module: &[u8]) -> bool {
    instructions(module, 17).iter().all(|it| !(5430..=5439).contains(&it[0]))
}

#[test]
#[ignore = "needs SPIRV-Tools and the conformance modules"]
fn the_front_end_reads_the_conformance_modules() {
    let paths: Vec<_> = conformance_modules().into_iter().map(|(path, _)| path).collect();
    assert!(acceptance("frontend", &paths, |_| true) >= 0.98);
}

#[test]
#[ignore = "needs the ggml corpus"]
fn the_front_end_reads_ggml_apart_from_nvidias_matrices() {
    assert!(acceptance("frontend", &modules_in(&folder("TEPUI_GGML")), is_portable) >= 0.98);
}

#[test]
#[ignore = "needs the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_are_read_and_their_vertex_and_fragment_shaders_are_lowered() {
    let paths = modules_in(&folder("TEPUI_DEMOS"));
    assert!(acceptance("frontend", &paths, |_| true) >= 0.98);
    let draws =
        |module: &[u8]| entry_points(module).iter().all(|it| matches!(it.stage, Some(Stage::Vertex | Stage::Fragment)));
    assert!(acceptance("default", &paths, draws) == 1.0);
}
