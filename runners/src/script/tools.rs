//! SPIR-V from shader text, through `glslang`, `spirv-as` and `spirv-opt` on the `PATH`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tepui_core::shader::Stage;

use crate::device::Stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Glsl,
    Assembly,
    /// The module's bytes, in hexadecimal.
    Hex,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub stage: Stage,
    pub language: Language,
    pub text: String,
    /// The minor version of SPIR-V, if the script states one.
    pub version: Option<u8>,
    /// Options for `spirv-opt`.
    pub optimisations: Vec<String>,
}

impl Source {
    pub fn new(stage: Stage, language: Language, text: String) -> Source {
        Source { stage, language, text, version: None, optimisations: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tools {
    /// A folder that keeps the modules between runs. `glslang` takes far longer than the rest of a case.
    pub cache: Option<PathBuf>,
}

impl Tools {
    pub(super) fn build(&self, source: &Source) -> Result<Vec<u8>, Stop> {
        let Some(folder) = &self.cache else { return build(source) };
        let path = folder.join(format!("{:016x}.spv", BuildHasherDefault::<DefaultHasher>::new().hash_one(source)));
        if let Ok(module) = std::fs::read(&path) {
            return Ok(module);
        }
        let module = build(source)?;
        let keep = || -> std::io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&module)?;
            Ok(file.persist(&path).map(drop)?)
        };
        keep().map_err(|error| Stop::Fail(format!("{}: {error}", folder.display())))?;
        Ok(module)
    }
}

fn build(source: &Source) -> Result<Vec<u8>, Stop> {
    let folder = tempfile::tempdir().map_err(Stop::fail)?;
    let (folder, module) = (folder.path(), folder.path().join("module.spv"));
    std::fs::write(folder.join("shader"), &source.text).map_err(Stop::fail)?;
    // Many scripts leave the version to their test suite. Take the oldest that works.
    let with_a_version = |versions: &[u8], tool: &dyn Fn(u8) -> Result<(), Stop>| match source.version {
        Some(version) => tool(version),
        None => versions[1..].iter().fold(tool(versions[0]), |outcome, &version| outcome.or_else(|_| tool(version))),
    };
    let stage = match source.stage {
        Stage::Vertex => "vert",
        Stage::TessControl => "tesc",
        Stage::TessEval => "tese",
        Stage::Geometry => "geom",
        Stage::Fragment => "frag",
        Stage::Task => "task",
        Stage::Mesh => "mesh",
        _ => "comp",
    };
    match source.language {
        Language::Glsl => with_a_version(&[0, 3, 6], &|version| {
            run(
                folder,
                "glslang",
                ["--quiet", "-V", "-S", stage, "--target-env", &format!("spirv1.{version}"), "shader"],
            )
        })?,
        Language::Assembly => with_a_version(&[3, 4, 6], &|version| {
            run(folder, "spirv-as", ["--target-env", &format!("spv1.{version}"), "shader"])
        })?,
        Language::Hex => {
            let bytes =
                source.text.split_whitespace().map(|byte| u8::from_str_radix(byte.trim_start_matches("0x"), 16));
            std::fs::write(&module, bytes.collect::<Result<Vec<u8>, _>>().map_err(Stop::fail)?).map_err(Stop::fail)?;
        }
    }
    if !source.optimisations.is_empty() {
        run(folder, "spirv-opt", source.optimisations.iter().map(String::as_str).chain(["module.spv"]))?;
    }
    std::fs::read(module).map_err(Stop::fail)
}

fn run<'a>(folder: &Path, tool: &str, arguments: impl IntoIterator<Item = &'a str>) -> Result<(), Stop> {
    let output = Command::new(tool).args(arguments).args(["-o", "module.spv"]).current_dir(folder).output();
    let output = output.map_err(|error| Stop::Fail(format!("cannot run {tool}: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let messages = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let first = messages.lines().find(|line| line.to_lowercase().contains("error"));
    Err(Stop::Fail(format!("{tool}: {}", first.unwrap_or("failed").trim())))
}
