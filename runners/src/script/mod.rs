//! Test scripts with compute shaders: AmberScript, VkScript, VkRunner's scripts and piglit's.
//!
//! Each format is read into the same [`Script`], which runs on any [`Device`].

mod amber;
mod data;
mod piglit;
mod probe;
mod sections;
mod tools;
mod words;

use std::path::Path;

use crate::device::{Device, Pipeline, Stop};
use crate::dispatch::{Buffer, Dispatch, Grid, Image};
use probe::{ColorProbe, Probe};
use tools::Source;
pub use tools::Tools;

/// Bounds what a script can make us allocate for one buffer.
const LARGEST_BUFFER: usize = 1 << 28;

#[derive(Debug, Default)]
pub struct Script {
    /// Each pipeline gets its SPIR-V from the source when it is first run.
    pipelines: Vec<(Source, Pipeline)>,
    /// What each buffer holds at the start.
    buffers: Vec<Vec<u8>>,
    /// Each with the number of its line.
    commands: Vec<(usize, Command)>,
}

#[derive(Debug)]
enum Command {
    Write { buffer: usize, offset: usize, bytes: Vec<u8> },
    Copy { from: usize, to: usize },
    Run { pipeline: usize, resources: Resources, workgroups: [u32; 3] },
    Probe { buffer: usize, probe: Probe },
    ProbeColor { buffer: usize, probe: ColorProbe },
    ExpectEqual([usize; 2]),
    Repeat(u32, Vec<(usize, Command)>),
}

#[derive(Clone, Debug, Default)]
struct Resources {
    bindings: Vec<Binding>,
    push_constants: Option<usize>,
}

#[derive(Clone, Debug)]
struct Binding {
    /// The set, the binding and the array element.
    slot: [u32; 3],
    buffer: usize,
    offset: usize,
    size: Option<usize>,
    /// For an image or a texel buffer.
    grid: Option<Grid>,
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
        let script = if text.starts_with("#!amber") {
            amber::parse(&text, path.parent().unwrap_or(path))?
        } else {
            let is_ambers = path.extension().is_some_and(|extension| extension == "amber" || extension == "vkscript");
            sections::parse(&text, is_ambers)?
        };
        if script.commands.is_empty() { Err(Stop::fail("the script has no commands")) } else { Ok(script) }
    }

    /// Passes if every expectation holds.
    pub fn run(&self, device: &mut dyn Device, tools: &Tools) -> Result<(), Stop> {
        let built = vec![None; self.pipelines.len()];
        Run { script: self, device, tools, built, buffers: self.buffers.clone() }.execute_all(&self.commands)
    }
}

struct Run<'a> {
    script: &'a Script,
    device: &'a mut dyn Device,
    tools: &'a Tools,
    built: Vec<Option<Pipeline>>,
    buffers: Vec<Vec<u8>>,
}

impl Run<'_> {
    fn execute_all(&mut self, commands: &[(usize, Command)]) -> Result<(), Stop> {
        commands.iter().try_for_each(|(line, command)| match command {
            Command::Repeat(count, commands) => (0..*count).try_for_each(|_| self.execute_all(commands)),
            _ => self.execute(command).map_err(|stop| stop.on_line(*line)),
        })
    }

    fn execute(&mut self, command: &Command) -> Result<(), Stop> {
        match *command {
            Command::Write { buffer, offset, ref bytes } => {
                self.buffers[buffer][offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Command::Copy { from, to } => self.buffers[to] = self.buffers[from].clone(),
            Command::Run { pipeline, ref resources, workgroups } => self.dispatch(pipeline, resources, workgroups)?,
            Command::Probe { buffer, ref probe } => probe.check(&self.buffers[buffer])?,
            Command::ProbeColor { buffer, ref probe } => probe.check(&self.buffers[buffer])?,
            Command::ExpectEqual(buffers) => probe::check_equal(buffers.map(|buffer| &self.buffers[buffer][..]))?,
            Command::Repeat(..) => return Err(Stop::fail("a repetition cannot hold another")),
        }
        Ok(())
    }

    fn dispatch(&mut self, pipeline: usize, resources: &Resources, workgroups: [u32; 3]) -> Result<(), Stop> {
        let push_constants = resources.push_constants.map(|buffer| self.buffers[buffer].clone()).unwrap_or_default();
        let mut dispatch = Dispatch { workgroups, push_constants, ..Dispatch::default() };
        let mut places = vec![None; self.buffers.len()];
        for &Binding { slot: [set, binding, element], buffer, offset, size, grid } in &resources.bindings {
            let whole = places[buffer].get_or_insert_with(|| dispatch.append(&self.buffers[buffer]));
            let start = whole.start.saturating_add(offset);
            let end = size.map_or(whole.end, |size| start.saturating_add(size));
            if start > end || end > whole.end {
                return Err(Stop::Fail(format!("set {set}, binding {binding} reaches beyond its buffer")));
            }
            let buffer = Buffer { set, binding, element, range: start..end };
            match grid {
                Some(grid) => dispatch.images.push(Image { buffer, grid }),
                None => dispatch.buffers.push(buffer),
            }
        }

        let pipeline = match &mut self.built[pipeline] {
            Some(built) => built,
            missing => {
                let (source, pipeline) = &self.script.pipelines[pipeline];
                missing.insert(Pipeline { spirv: self.tools.build(source)?, ..pipeline.clone() })
            }
        };
        self.device.run(pipeline, &mut dispatch)?;
        for (buffer, place) in self.buffers.iter_mut().zip(places) {
            place.into_iter().for_each(|place| buffer.copy_from_slice(&dispatch.memory[place]));
        }
        Ok(())
    }
}

/// Pads a buffer with zeros to at least this size.
fn grow(buffer: &mut Vec<u8>, size: usize) -> Result<(), Stop> {
    if size > LARGEST_BUFFER {
        return Err(Stop::Fail(format!("a buffer has at most {LARGEST_BUFFER} bytes")));
    }
    buffer.resize(buffer.len().max(size), 0);
    Ok(())
}
