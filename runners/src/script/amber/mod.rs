//! AmberScript, without ray tracing, HLSL and OpenCL.

mod buffers;
mod commands;
mod pipeline;
mod state;
mod structs;

use std::collections::HashMap;
use std::path::Path;

use tepui_core::shader::Stage;

use super::graphics::PASSTHROUGH;
use super::tools::{Language, Source};
use super::words::{Lines, Words, unknown};
use super::{Command, Script, Shader};
use crate::device::Stop;
use crate::sampler::Sampler;
use buffers::Data;
use pipeline::Declared;
use structs::Struct;

struct Parser<'a> {
    lines: Lines<'a>,
    folder: Option<&'a Path>,
    script: Script,
    shaders: HashMap<&'a str, Source>,
    virtual_files: HashMap<&'a str, String>,
    /// As std430 and as std140.
    structs: HashMap<&'a str, [Struct; 2]>,
    buffers: HashMap<&'a str, Data>,
    samplers: HashMap<&'a str, Sampler>,
    pipelines: HashMap<&'a str, Declared<'a>>,
    /// What `DEVICE_FEATURE` and `DEVICE_EXTENSION` ask for.
    required: Vec<&'a str>,
}

/// `FILE` names a file in `folder`.
pub fn parse(text: &str, folder: Option<&Path>) -> Result<Script, Stop> {
    let (shaders, virtual_files, structs, buffers, samplers, pipelines, required) = Default::default();
    let (lines, script) = (Lines::new(text), Script::default());
    let mut parser =
        Parser { lines, folder, script, shaders, virtual_files, structs, buffers, samplers, pipelines, required };
    while let Some(words) = parser.lines.command() {
        parser
            .top_level(words)
            .and_then(|()| parser.script.check_buffers())
            .map_err(|stop| stop.on_line(parser.lines.number))?;
    }
    if parser.required.contains(&"VK_EXT_depth_range_unrestricted") {
        return Err(Stop::unsupported("unrestricted depth ranges"));
    }
    for Shader { source, pipeline } in parser.script.pipelines.iter_mut().flatten() {
        pipeline.robust = parser.required.contains(&"robustBufferAccess");
        source.version = source.version.or(parser.required.contains(&"VK_KHR_spirv_1_4").then_some(4));
    }
    Ok(parser.script)
}

fn find<'m, T>(declared: &'m HashMap<&str, T>, words: &mut Words) -> Result<&'m T, Stop> {
    let name = words.word()?;
    declared.get(name).ok_or_else(|| Stop::Fail(format!("`{name}` is not declared")))
}

impl<'a> Parser<'a> {
    fn top_level(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let line = self.lines.number;
        match words.word()? {
            "DEVICE_FEATURE" | "DEVICE_EXTENSION" => self.required.extend(words),
            "DEVICE_PROPERTY" | "INSTANCE_EXTENSION" | "SET" => {}
            "VIRTUAL_FILE" => {
                let text = self.text()?;
                self.virtual_files.insert(words.word()?, text);
            }
            "SHADER" => self.shader(words)?,
            "BUFFER" => self.buffer(words)?,
            "IMAGE" => self.image(words)?,
            "SAMPLER" => self.sampler(words)?,
            "STRUCT" => self.structure(words)?,
            "PIPELINE" => match words.word()? {
                kind @ ("compute" | "graphics") => self.pipeline(words.word()?, Declared::new(kind == "graphics"))?,
                other => return Err(Stop::unsupported(format_args!("{other} pipelines"))),
            },
            "DERIVE_PIPELINE" => {
                let name = words.word()?;
                self.pipeline(name, find(&self.pipelines, words.expect("FROM")?)?.clone())?;
            }
            "ACCELERATION_STRUCTURE" => return Err(Stop::unsupported("ray tracing")),
            "REPEAT" => {
                let (count, first) = (words.number()?, self.script.commands.len());
                while let Some(mut words) = self.lines.command_in_block()? {
                    self.command(words.word()?, words)?;
                }
                let commands = self.script.commands.split_off(first);
                self.script.commands.push((line, Command::Repeat(count, commands)));
            }
            other => self.command(other, words)?,
        }
        Ok(())
    }

    fn text(&mut self) -> Result<String, Stop> {
        let text =
            self.lines.text_until(|line| line.split(['#', ' ', '\t']).find(|word| !word.is_empty()) == Some("END"));
        self.lines.command_in_block().map(|_| text)
    }

    fn file(&self, name: &str) -> Result<Vec<u8>, Stop> {
        let folder = self.folder.ok_or_else(|| Stop::fail("the script has no folder to read files from"))?;
        std::fs::read(folder.join(name)).map_err(|error| Stop::Fail(format!("{name}: {error}")))
    }

    fn text_file(&self, name: &str) -> Result<String, Stop> {
        String::from_utf8(self.file(name)?).map_err(|error| Stop::Fail(format!("{name}: {error}")))
    }

    fn shader(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        // `ATTACH` says which stage of several is meant.
        let stage = if words.eat("multi") { Stage::Compute } else { stage(words.word()?)? };
        let (name, format) = (words.word()?, words.word()?);
        let language = match format {
            "GLSL" | "PASSTHROUGH" => Language::Glsl,
            "SPIRV-ASM" => Language::Assembly,
            "SPIRV-HEX" | "SPIRV-BIN" => Language::Hex,
            other => return Err(Stop::unsupported(format_args!("shaders in {other}"))),
        };
        let (mut version, mut text) = (None, (format == "PASSTHROUGH").then(|| PASSTHROUGH.to_owned()));
        while let Some(option) = words.next() {
            match option {
                "TARGET_ENV" => version = Some(spirv_version(words.word()?)?),
                "FILE" if format == "SPIRV-BIN" => {
                    text = Some(self.file(words.word()?)?.iter().map(|byte| format!("{byte:x} ")).collect());
                }
                "FILE" => text = Some(self.text_file(words.word()?)?),
                "VIRTUAL_FILE" => text = Some(find(&self.virtual_files, &mut words)?.clone()),
                other => return Err(unknown(other)),
            }
        }
        let text = text.map_or_else(|| self.text(), Ok)?;
        self.shaders.insert(name, Source { version, ..Source::new(stage, language, text) });
        Ok(())
    }
}

fn stage(name: &str) -> Result<Stage, Stop> {
    match name.replace("tessellation", "tess").replace("evaluation", "eval").parse::<Stage>() {
        Ok(stage) if stage.is_ray_tracing() => Err(Stop::unsupported("ray tracing")),
        stage => stage.map_err(|_| unknown(name)),
    }
}

fn spirv_version(environment: &str) -> Result<u8, Stop> {
    match environment {
        "vulkan1.0" => Ok(0),
        "vulkan1.1" => Ok(3),
        "vulkan1.2" => Ok(5),
        "vulkan1.3" | "vulkan1.4" => Ok(6),
        _ => environment
            .split_once("spv1.")
            .and_then(|(_, minor)| minor.parse().ok())
            .ok_or_else(|| unknown(environment)),
    }
}
