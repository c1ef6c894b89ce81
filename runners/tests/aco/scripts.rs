//! ACO's code for the scripts. They add atomics, ballots, scans and doubles to what the recorded dispatches cover.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use tepui_rdna::kernel::Chip;
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::emulator;
use tepui_runners::script::{Script, Tools};

use crate::radv::{compile, folder_from_environment};
use crate::violation;

/// Scripts that say nothing about the emulator, by a part of their names.
const EXCUSED: [&str; 9] = [
    // RADV 25.0.7 predates long vectors.
    "long_vector_shuffle",
    // Its ACO gives `v_ldexp_f16` the low half of a wider exponent, unclamped.
    "ldexp_f16vec2_i32vec2",
    "ldexp_f16vec2_i64vec2",
    "ldexp_f16vec4_i32vec4",
    "ldexp_f16vec4_i64vec4",
    "ldexp_float16_int64",
    // It gives `v_pk_fmac_f16` an inline constant, which the emulator refuses as ill-defined.
    "pk-immediate",
    // The barrier has no memory semantics, so the emulator rightly reports a race.
    "copy_memory_two_invocations",
    // It indexes push constants by the vertex, where Vulkan wants a uniform index. ACO takes the first lane's.
    "graphics_push_constants",
];

pub fn is_excused(path: &Path) -> bool {
    EXCUSED.iter().any(|part| path.to_string_lossy().contains(part))
}

const MODES: [(Chip, u32); 4] = [(Chip::Gfx1100, 32), (Chip::Gfx1100, 64), (Chip::Gfx1030, 32), (Chip::Gfx1030, 64)];

struct Aco {
    chip: Chip,
    wave_size: u32,
}

impl Device for Aco {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        if !dispatch.images.is_empty() {
            return Err(Stop::unsupported("RADV's layout of sets with images"));
        }
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("modules");
        let file = format!("{:016x}.spv", BuildHasherDefault::<DefaultHasher>::new().hash_one(&pipeline.spirv));
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join(&file), &pipeline.spirv)).unwrap();
        let line = pipeline.list_line(&file, pipeline.subgroup_size(&[self.wave_size])?);
        let kernel = compile(&line, &folder, self.chip).remove(0).kernel;
        violation(&kernel).map_or(Ok(()), |violation| Err(Stop::fail(violation)))?;
        emulator::run(&kernel, dispatch).map(drop).map_err(Stop::fail)
    }
}

/// Runs nothing.
struct Idle;

impl Device for Idle {
    fn run(&mut self, _: &Pipeline, _: &mut Dispatch) -> Result<(), Stop> {
        Ok(())
    }
}

fn add_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { add_files(&path, files) } else { files.push(path) }
    }
}

pub fn scripts() -> Vec<(PathBuf, Script)> {
    let (conformance, mut paths) = (folder_from_environment("TEPUI_SHARED").join("conformance"), Vec::new());
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/outside/scripts");
    [conformance.join("amber"), conformance.join("vkrunner"), ours].iter().for_each(|it| add_files(it, &mut paths));
    paths.retain(|path| Script::EXTENSIONS.iter().any(|&it| path.extension() == Some(it.as_ref())));
    paths.into_iter().filter_map(|path| Script::read(&path).ok().map(|script| (path, script))).collect()
}

pub fn tools() -> Tools {
    Tools { cache: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("spirv")) }
}

#[test]
#[ignore = "needs RADV, glslang, SPIRV-Tools and the scripts"]
fn acos_code_passes_the_scripts() {
    let mut scripts = scripts();
    scripts.retain(|(path, _)| !is_excused(path));
    let outcomes = scripts.iter().flat_map(|(path, script)| {
        MODES.map(|(chip, wave_size)| {
            script.run(&mut Aco { chip, wave_size }, &tools()).map_err(|stop| (path, chip, wave_size, stop))
        })
    });
    let (passes, mut stops): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
    stops.retain(|outcome| matches!(outcome, Err((.., Stop::Fail(_)))));
    assert!(passes.len() >= MODES.len() * 343 && stops.is_empty(), "{} passed, but not {stops:#?}", passes.len());
}

/// The others compare two results with each other, or expect their input back.
#[test]
#[ignore = "needs glslang, SPIRV-Tools and the scripts"]
fn most_scripts_fail_if_nothing_runs() {
    let scripts = scripts();
    let passes = scripts.iter().filter(|(_, script)| script.run(&mut Idle, &tools()).is_ok());
    let vacuous: Vec<_> = passes.map(|(path, _)| path.file_name().unwrap()).collect();
    println!("{} of {} pass", vacuous.len(), scripts.len());
    assert!(vacuous.len() * 3 < scripts.len(), "{vacuous:?}");
}
