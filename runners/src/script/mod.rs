//! Test scripts: AmberScript, VkScript, VkRunner's scripts and piglit's.
//!
//! Each format is read into the same [`Script`], which runs on any [`Device`].

mod amber;
mod data;
mod drawing;
mod graphics;
mod picture;
mod piglit;
mod probe;
mod properties;
mod run;
mod sections;
mod tools;
mod words;

use std::path::Path;

use crate::device::{Device, Pipeline, Stop};
use crate::dispatch::Grid;
use crate::sampler::Sampler;
use graphics::{ClearValues, DrawCommand, Framebuffer};
pub use picture::Picture;
use probe::{ColorProbe, Likeness, Probe};
use run::Run;
use tools::Source;
pub use tools::Tools;

/// Bounds what a script can make us allocate for one buffer.
const LARGEST_BUFFER: usize = 1 << 28;
/// And for all of them.
const MOST_BYTES: usize = 2 * LARGEST_BUFFER;
const MOST_BUFFERS: usize = 4096;

#[derive(Debug, Default)]
pub struct Script {
    pipelines: Vec<Vec<Shader>>,
    /// What each buffer holds at the start.
    buffers: Vec<Contents>,
    /// Each with the number of its line.
    commands: Vec<(usize, Command)>,
}

/// It gets its SPIR-V from the source when it is first run.
#[derive(Clone, Debug, PartialEq)]
struct Shader {
    source: Source,
    pipeline: Pipeline,
}

/// A buffer or an image.
#[derive(Clone, Debug, Default)]
struct Contents {
    bytes: Vec<u8>,
    /// How it lies as an image, if its type is that of a texel.
    grid: Option<Grid>,
    /// Whether stencil values follow the depths.
    has_stencil: bool,
}

impl Contents {
    fn new(bytes: Vec<u8>) -> Contents {
        Contents { bytes, ..Contents::default() }
    }

    fn grid(&self) -> Result<Grid, Stop> {
        self.grid.ok_or_else(|| Stop::unsupported("texels of this type"))
    }
}

#[derive(Debug)]
enum Command {
    Write { buffer: usize, offset: usize, bytes: Vec<u8> },
    Copy { from: usize, to: usize },
    Run { pipeline: usize, resources: Resources, workgroups: [u32; 3] },
    Draw(Box<DrawCommand>),
    Clear(Framebuffer, ClearValues),
    Probe { buffer: usize, probe: Probe },
    ProbeColor { buffer: usize, probe: ColorProbe },
    Compare([usize; 2], Likeness),
    Repeat(u32, Vec<(usize, Command)>),
}

#[derive(Clone, Debug, Default)]
struct Resources {
    bindings: Vec<Binding>,
    samplers: Vec<([u32; 3], Sampler)>,
    push_constants: Option<usize>,
}

#[derive(Clone, Debug)]
struct Binding {
    /// The set, the binding and the array element.
    slot: [u32; 3],
    buffer: usize,
    offset: usize,
    size: Option<usize>,
    view: View,
}

/// What a descriptor makes of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum View {
    Bytes,
    /// With a dynamic offset.
    Dynamic,
    Texels,
    /// From this level on.
    Image {
        level: u32,
    },
}

impl Stop {
    fn on_line(self, line: usize) -> Stop {
        self.at(format_args!("line {line}"))
    }
}

impl Script {
    /// What the names of scripts end with.
    pub const EXTENSIONS: [&str; 4] = ["amber", "vkscript", "shader_test", "vk_shader_test"];

    /// Reads a script of any of the formats.
    pub fn read(path: &Path) -> Result<Script, Stop> {
        let text = std::fs::read_to_string(path).map_err(Stop::fail)?;
        let is_ambers = path.extension().is_some_and(|extension| extension == "amber" || extension == "vkscript");
        Script::parse(&text, is_ambers, Some(path.parent().unwrap_or(path)))
    }

    /// `is_ambers` chooses Amber's dialect of a script in sections. Without a folder, a script may name no file.
    pub fn parse(text: &str, is_ambers: bool, folder: Option<&Path>) -> Result<Script, Stop> {
        let script =
            if text.starts_with("#!amber") { amber::parse(text, folder)? } else { sections::parse(text, is_ambers)? };
        if script.commands.is_empty() { Err(Stop::fail("the script has no commands")) } else { Ok(script) }
    }

    fn check_buffers(&self) -> Result<(), Stop> {
        let bytes: usize = self.buffers.iter().map(|buffer| buffer.bytes.len()).sum();
        if self.buffers.len() > MOST_BUFFERS || bytes > MOST_BYTES {
            return Err(Stop::Fail(format!(
                "a script has at most {MOST_BUFFERS} buffers, of {MOST_BYTES} bytes in all"
            )));
        }
        Ok(())
    }

    /// Passes if every expectation holds.
    pub fn run(&self, device: &mut dyn Device, tools: &Tools) -> Result<(), Stop> {
        Run::new(self, device, tools).execute_all(&self.commands)
    }

    /// [Runs](Self::run) it, and also gives the last image that was drawn to or probed, whether it passes or not.
    pub fn run_for_picture(&self, device: &mut dyn Device, tools: &Tools) -> (Result<(), Stop>, Option<Picture>) {
        let mut run = Run::new(self, device, tools);
        (run.execute_all(&self.commands), run.picture())
    }
}

fn check_size(size: usize) -> Result<(), Stop> {
    if size <= LARGEST_BUFFER {
        Ok(())
    } else {
        Err(Stop::Fail(format!("a buffer has at most {LARGEST_BUFFER} bytes")))
    }
}

/// Pads a buffer with zeros to at least this size.
fn grow(buffer: &mut Vec<u8>, size: usize) -> Result<(), Stop> {
    check_size(size).map(|()| buffer.resize(buffer.len().max(size), 0))
}
