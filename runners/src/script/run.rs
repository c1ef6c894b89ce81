//! Executes the commands of a script.

use std::ops::Range;

use tepui_core::shader::{Dim, Stage};

use super::graphics::{ClearValues, DrawCommand, Framebuffer, Surface};
use super::{Binding, Command, Contents, Picture, Resources, Script, Shader, Tools, View};
use crate::device::{Device, Pipeline, Stop};
use crate::dispatch::{Buffer, Dispatch, Grid, Image};
use crate::draw::{Draw, GraphicsPipeline, Indices, Target};

pub struct Run<'a> {
    script: &'a Script,
    device: &'a mut dyn Device,
    tools: &'a Tools,
    built: Vec<Option<Vec<(Stage, Pipeline)>>>,
    buffers: Vec<Contents>,
    /// The last image that was drawn to, cleared or probed.
    shown: Option<Surface>,
}

/// The memory of one dispatch or draw, which holds each buffer that it uses once.
struct Memory<'a> {
    buffers: &'a [Contents],
    dispatch: Dispatch,
    places: Vec<Option<Range<usize>>>,
}

impl<'a> Memory<'a> {
    fn new(buffers: &'a [Contents], resources: &Resources, workgroups: [u32; 3]) -> Result<Memory<'a>, Stop> {
        let push_constants = resources.push_constants.map(|buffer| buffers[buffer].bytes.clone()).unwrap_or_default();
        let samplers = resources.samplers.clone();
        let dispatch = Dispatch { workgroups, push_constants, samplers, ..Dispatch::default() };
        let mut memory = Memory { buffers, dispatch, places: vec![None; buffers.len()] };
        resources.bindings.iter().try_for_each(|binding| memory.bind(binding)).map(|()| memory)
    }

    fn place(&mut self, buffer: usize) -> Range<usize> {
        self.places[buffer].get_or_insert_with(|| self.dispatch.append(&self.buffers[buffer].bytes)).clone()
    }

    fn bind(&mut self, bound: &Binding) -> Result<(), Stop> {
        let &Binding { slot: [set, binding, element], buffer, offset, size, view } = bound;
        let (whole, contents) = (self.place(buffer), &self.buffers[buffer]);
        let start = whole.start.saturating_add(offset);
        let end = size.map_or(whole.end, |size| start.saturating_add(size));
        if start > end || end > whole.end {
            return Err(Stop::Fail(format!("set {set}, binding {binding} reaches beyond its buffer")));
        }
        let buffer = |skipped: usize| Buffer { set, binding, element, range: start + skipped..end };
        match view {
            View::Bytes | View::Dynamic => self.dispatch.buffers.push(buffer(0)),
            View::Texels => {
                let format = contents.grid()?.format;
                let grid = Grid::new(format, Dim::Buffer, ((end - start) / format.bytes()) as u32, 1);
                self.dispatch.images.push(Image { buffer: buffer(0), grid });
            }
            View::Image { level } => {
                let (skipped, grid) = contents.levels_from(level)?;
                self.dispatch.images.push(Image { buffer: buffer(skipped), grid });
            }
        }
        self.dispatch.dynamic.extend((view == View::Dynamic && element == 0).then_some([set, binding]));
        Ok(())
    }

    fn target(&mut self, buffer: usize, (offset, grid): (usize, Grid)) -> Target {
        Target { start: self.place(buffer).start + offset, grid }
    }
}

impl<'a> Run<'a> {
    pub fn new(script: &'a Script, device: &'a mut dyn Device, tools: &'a Tools) -> Run<'a> {
        let built = vec![None; script.pipelines.len()];
        Run { script, device, tools, built, buffers: script.buffers.clone(), shown: None }
    }

    pub fn picture(&self) -> Option<Picture> {
        let Surface { buffer, level } = self.shown?;
        let (start, grid) = self.buffers[buffer].surface(level).ok()?;
        Some(Picture::new(grid, self.buffers[buffer].bytes.get(start..start + grid.bytes())?))
    }

    pub fn execute_all(&mut self, commands: &[(usize, Command)]) -> Result<(), Stop> {
        commands.iter().try_for_each(|(line, command)| match command {
            Command::Repeat(count, commands) => (0..*count).try_for_each(|_| self.execute_all(commands)),
            _ => self.execute(command).map_err(|stop| stop.on_line(*line)),
        })
    }

    fn execute(&mut self, command: &Command) -> Result<(), Stop> {
        match *command {
            Command::Write { buffer, offset, ref bytes } => {
                self.buffers[buffer].bytes[offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Command::Copy { from, to } => self.buffers[to] = self.buffers[from].clone(),
            Command::Run { pipeline, ref resources, workgroups } => {
                let [(Stage::Compute, pipeline)] = &self.shaders(pipeline)?[..] else {
                    return Err(Stop::fail("the pipeline needs one shader, a compute shader"));
                };
                let Memory { mut dispatch, places, .. } = Memory::new(&self.buffers, resources, workgroups)?;
                self.device.run(pipeline, &mut dispatch)?;
                self.read_back(&dispatch, places);
            }
            Command::Draw(ref draw) => self.draw(draw)?,
            Command::Clear(ref framebuffer, values) => self.clear(framebuffer, values)?,
            Command::Probe { buffer, ref probe } => probe.check(&self.buffers[buffer].bytes)?,
            Command::ProbeColor { buffer, ref probe } => {
                self.shown = Some(Surface { buffer, level: 0 });
                probe.check(self.buffers[buffer].grid()?, &self.buffers[buffer].bytes)?;
            }
            Command::Compare(buffers, likeness) => likeness.check(buffers.map(|at| &self.buffers[at].bytes[..]))?,
            Command::Repeat(..) => return Err(Stop::fail("a repetition cannot hold another")),
        }
        Ok(())
    }

    fn shaders(&mut self, pipeline: usize) -> Result<Vec<(Stage, Pipeline)>, Stop> {
        let build = |Shader { source, pipeline }: &Shader| {
            Ok((source.stage, Pipeline { spirv: self.tools.build(source)?, ..pipeline.clone() }))
        };
        let mut shaders = match self.built[pipeline].take() {
            Some(built) => built,
            None => self.script.pipelines[pipeline].iter().map(build).collect::<Result<_, Stop>>()?,
        };
        shaders.sort_by_key(|&(stage, _)| (stage == Stage::Fragment, stage as u8));
        Ok(self.built[pipeline].insert(shaders).clone())
    }

    fn read_back(&mut self, dispatch: &Dispatch, places: Vec<Option<Range<usize>>>) {
        for (buffer, place) in self.buffers.iter_mut().zip(places) {
            place.into_iter().for_each(|place| buffer.bytes.copy_from_slice(&dispatch.memory[place]));
        }
    }

    fn draw(&mut self, command: &DrawCommand) -> Result<(), Stop> {
        let DrawCommand { pipeline, resources, settings, framebuffer, geometry } = command;
        let shaders = self.shaders(*pipeline)?;
        let mut memory = Memory::new(&self.buffers, resources, geometry.workgroups)?;
        let mut color =
            |Surface { buffer, level }| self.buffers[buffer].surface(level).map(|it| memory.target(buffer, it));
        let colors = framebuffer.colors.iter().map(|it| it.map(&mut color).transpose()).collect::<Result<_, _>>()?;
        let [depth, stencil] = framebuffer.depth_stencil.map_or([None; 2], |buffer| {
            self.buffers[buffer].planes().map(|plane| plane.map(|plane| memory.target(buffer, plane)))
        });
        let (base_vertex, count) = (geometry.elements.start as i32, geometry.elements.len() as u32);
        let draw = Draw {
            vertex_buffers: geometry.vertex_buffers.iter().map(|&(buffer, _)| memory.place(buffer)).collect(),
            indices: geometry.indices.map(|(buffer, bytes)| Indices {
                range: memory.place(buffer),
                bytes,
                base_vertex,
            }),
            elements: if geometry.indices.is_some() { 0..count } else { geometry.elements.clone() },
            instances: geometry.instances.clone(),
            size: framebuffer.size,
            colors,
            depth,
            stencil,
        };
        let mut state = settings.state(draw.colors.iter().map(|target| target.map(|target| target.grid.format)));
        state.vertex_bindings = geometry.vertex_buffers.iter().map(|&(_, binding)| binding).collect();
        (state.attributes, state.topology) = (geometry.attributes.clone(), geometry.topology);
        (state.depth.format, state.stencil.is_attached) = (depth.map(|target| target.grid.format), stencil.is_some());
        state.samples = draw.targets().next().map_or(1, |target| target.grid.samples);

        let Memory { mut dispatch, places, .. } = memory;
        draw.validate(&state, &dispatch)?;
        self.device.draw(&GraphicsPipeline { shaders, state }, &draw, &mut dispatch)?;
        self.read_back(&dispatch, places);
        self.resolve(framebuffer)
    }

    fn clear(&mut self, framebuffer: &Framebuffer, values: ClearValues) -> Result<(), Stop> {
        let fill = |contents: &mut Contents, (start, grid): (usize, Grid), channels: [u32; 4]| {
            let texel = grid.format.encode(channels);
            let texels = contents.bytes[start..][..grid.bytes()].chunks_mut(grid.format.bytes());
            texels.for_each(|bytes| bytes.copy_from_slice(&texel.to_le_bytes()[..bytes.len()]));
        };
        for &Surface { buffer, level } in framebuffer.colors.iter().flatten() {
            let surface = self.buffers[buffer].surface(level)?;
            // As in Amber and VkRunner, integers are given the bits of the floats.
            fill(&mut self.buffers[buffer], surface, values.color.map(f32::to_bits));
        }
        if let Some(contents) = framebuffer.depth_stencil.map(|buffer| &mut self.buffers[buffer]) {
            for (plane, value) in contents.planes().into_iter().zip([values.depth.to_bits(), values.stencil.into()]) {
                plane.into_iter().for_each(|plane| fill(contents, plane, [value; 4]));
            }
        }
        self.resolve(framebuffer)
    }

    /// Ends a pass. Floats are averaged, and integers take their first sample.
    fn resolve(&mut self, framebuffer: &Framebuffer) -> Result<(), Stop> {
        let mut resolves = framebuffer.resolves.iter();
        self.shown = framebuffer.colors.iter().flatten().next().copied().or(self.shown);
        for &Surface { buffer, level } in framebuffer.colors.iter().flatten() {
            let (start, grid) = self.buffers[buffer].surface(level)?;
            let Some(&to) = (grid.samples > 1).then(|| resolves.next()).flatten() else { continue };
            let texels: Vec<_> = grid.resolve(&self.buffers[buffer].bytes[start..]).collect();
            let format = self.buffers[to].grid()?.format;
            let places = self.buffers[to].bytes.chunks_exact_mut(format.bytes());
            places.zip(texels).for_each(|(bytes, texel)| format.write(texel, bytes));
        }
        Ok(())
    }
}
