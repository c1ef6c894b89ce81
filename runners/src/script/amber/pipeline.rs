//! `PIPELINE` blocks.

use super::super::data::{Layout, Type};
use super::super::graphics::{ClearValues, DEFAULT_FORMAT, Framebuffer, Geometry, Settings, Surface};
use super::super::words::{Words, unknown};
use super::super::{Binding, Contents, Resources, Shader, View};
use super::{Parser, find, stage};
use crate::device::{Pipeline, Stop};
use crate::draw::{Attribute, MAX_COLOR_TARGETS, VertexBinding};
use crate::texel::Format;

/// The colour target of the pipelines that bind none.
const DEFAULT_TARGET: &str = "framebuffer";

#[derive(Clone, Default)]
pub struct Declared<'a> {
    /// Among those of the script.
    pub index: usize,
    pub is_graphics: bool,
    shaders: Vec<(&'a str, Shader)>,
    pub resources: Resources,
    pub settings: Settings,
    pub framebuffer: Framebuffer,
    pub clear_values: ClearValues,
    /// Its vertex and index data.
    pub arrays: Geometry,
}

impl Declared<'_> {
    pub fn new(is_graphics: bool) -> Self {
        Declared { is_graphics, ..Declared::default() }
    }

    fn shader(&mut self, words: &mut Words) -> Result<&mut Shader, Stop> {
        let name = words.word()?;
        let found = self.shaders.iter_mut().find(|(attached, _)| *attached == name);
        found.map(|(_, shader)| shader).ok_or_else(|| Stop::Fail(format!("`{name}` is not attached")))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn pipeline(&mut self, name: &'a str, mut declared: Declared<'a>) -> Result<(), Stop> {
        while let Some(mut words) = self.lines.command_in_block()? {
            match words.word()? {
                "ATTACH" => self.attach(words, &mut declared)?,
                "BIND" if words.eat("SAMPLER") || words.eat("SAMPLER_ARRAY") => {
                    self.bind_samplers(words, &mut declared.resources)?;
                }
                "BIND" => self.bind(words, &mut declared)?,
                "SUBGROUP" => self.subgroup(&mut declared.shader(&mut words)?.pipeline)?,
                "SHADER_OPTIMIZATION" => {
                    let source = &mut declared.shader(&mut words)?.source;
                    source.optimisations = self.text()?.split_whitespace().map(optimisation).collect();
                }
                "FRAMEBUFFER_SIZE" => declared.framebuffer.size = [words.number()?, words.number()?],
                "VERTEX_DATA" => self.vertex_data(words, &mut declared.arrays)?,
                "INDEX_DATA" => {
                    let data = find(&self.buffers, &mut words)?;
                    declared.arrays.indices = Some((data.buffer, data.ty.scalar.bytes));
                }
                other => self.setting(other, words, &mut declared.settings)?,
            }
        }
        if declared.shaders.is_empty() {
            return Err(Stop::fail("no shader is attached"));
        }
        if declared.is_graphics && declared.framebuffer.colors.is_empty() {
            if !self.buffers.contains_key(DEFAULT_TARGET) {
                let ty = Type::named(DEFAULT_FORMAT, Layout::default())?;
                self.declare(DEFAULT_TARGET, Contents::of_format(DEFAULT_FORMAT)?, ty, None);
            }
            declared.framebuffer.colors.push(Some(Surface { buffer: self.buffers[DEFAULT_TARGET].buffer, level: 0 }));
        }
        declared.framebuffer.resize(&mut self.script.buffers)?;
        declared.index = self.script.pipelines.len();
        self.script.pipelines.push(declared.shaders.iter().map(|(_, shader)| shader.clone()).collect());
        self.pipelines.insert(name, declared);
        Ok(())
    }

    /// It takes the place of a shader of the same stage.
    fn attach(&self, mut words: Words<'a>, declared: &mut Declared<'a>) -> Result<(), Stop> {
        let (name, mut source) = (words.peek().unwrap_or_default(), find(&self.shaders, &mut words)?.clone());
        let mut pipeline = Pipeline { entry: "main".to_owned(), ..Pipeline::default() };
        while let Some(option) = words.next() {
            match option {
                "TYPE" => source.stage = stage(words.word()?)?,
                "ENTRY_POINT" => pipeline.entry = words.word()?.to_owned(),
                "SPECIALIZE" => {
                    let id = words.number()?;
                    let scalar = Type::named(words.expect("AS")?.word()?, Layout::default())?.scalar;
                    pipeline.spec_constants.insert(id, scalar.encode(scalar.parse(words.word()?)?) as u32);
                }
                other => return Err(unknown(other)),
            }
        }
        declared.shaders.retain(|(_, earlier)| earlier.source.stage != source.stage);
        declared.shaders.push((name, Shader { source, pipeline }));
        Ok(())
    }

    fn subgroup(&mut self, pipeline: &mut Pipeline) -> Result<(), Stop> {
        while let Some(mut words) = self.lines.command_in_block()? {
            match words.word()? {
                "FULLY_POPULATED" => pipeline.full_subgroups = words.eat("on"),
                // A device always has the size that it is run at.
                "REQUIRED_SIZE" if words.eat("MIN") || words.eat("MAX") => {}
                "REQUIRED_SIZE" => pipeline.subgroup_sizes = vec![words.number()?],
                "VARYING_SIZE" => {}
                other => return Err(unknown(other)),
            }
        }
        Ok(())
    }

    fn vertex_data(&self, mut words: Words, arrays: &mut Geometry) -> Result<(), Stop> {
        let (data, location) = (find(&self.buffers, &mut words)?, words.expect("LOCATION")?.number()?);
        let (mut format, mut ty, mut offset, mut stride, mut divisor) = (data.format, data.ty, 0, None, None);
        while let Some(option) = words.next() {
            match option {
                "RATE" => divisor = (words.word()? == "instance").then_some(1),
                "FORMAT" => {
                    let name = words.word()?;
                    (format, ty) = (Format::named(name), Type::named(name, Layout::default())?);
                }
                "OFFSET" => offset = words.number()?,
                "STRIDE" => stride = Some(words.number()?),
                other => return Err(unknown(other)),
            }
        }
        let format = format.ok_or_else(|| Stop::unsupported("vertices of this type"))?;
        let (stride, binding) = (stride.unwrap_or(ty.stride() as u32), arrays.vertex_buffers.len() as u32);
        arrays.attributes.retain(|earlier| earlier.location != location);
        arrays.attributes.push(Attribute { location, binding, offset, format });
        arrays.vertex_buffers.push((data.buffer, VertexBinding { stride, divisor }));
        Ok(())
    }

    fn bind_samplers(&self, mut words: Words, resources: &mut Resources) -> Result<(), Stop> {
        let mut samplers = Vec::new();
        while words.peek() != Some("DESCRIPTOR_SET") {
            samplers.push(*find(&self.samplers, &mut words)?);
        }
        let [set, binding] = vacate(&mut words, resources)?;
        resources.samplers.extend((0..).map(|element| [set, binding, element]).zip(samplers));
        words.finish()
    }

    fn bind(&self, mut words: Words, Declared { resources, framebuffer, .. }: &mut Declared) -> Result<(), Stop> {
        if !words.eat("BUFFER_ARRAY") {
            words.expect("BUFFER")?;
        }
        let mut buffers = vec![find(&self.buffers, &mut words)?.buffer];
        while !words.eat("AS") {
            buffers.push(find(&self.buffers, &mut words)?.buffer);
        }
        let (buffer, kind) = (buffers[0], words.word()?);
        let view = match kind {
            "storage" | "uniform" => View::Bytes,
            "storage_dynamic" | "uniform_dynamic" => View::Dynamic,
            "storage_image" | "sampled_image" | "combined_image_sampler" => View::Image { level: 0 },
            "storage_texel_buffer" | "uniform_texel_buffer" => View::Texels,
            _ => {
                match kind {
                    "push_constant" => resources.push_constants = Some(buffer),
                    "depth_stencil" => framebuffer.depth_stencil = Some(buffer),
                    "resolve" => framebuffer.resolves.push(buffer),
                    "color" => bind_color(buffer, &mut words, framebuffer)?,
                    other => return Err(Stop::unsupported(format_args!("{other} descriptors"))),
                }
                return words.finish();
            }
        };
        let sampler = words.eat("SAMPLER").then(|| find(&self.samplers, &mut words).copied()).transpose()?;
        let [set, binding] = vacate(&mut words, resources)?;
        let element = |(buffer, index)| Binding { slot: [set, binding, index], buffer, offset: 0, size: None, view };
        let mut elements: Vec<Binding> = buffers.into_iter().zip(0..).map(element).collect();
        while let Some(option) = words.next() {
            if option == "BASE_MIP_LEVEL" && matches!(view, View::Image { .. }) {
                let level = words.number()?;
                elements.iter_mut().for_each(|element| element.view = View::Image { level });
                continue;
            }
            for element in &mut elements {
                match option {
                    _ if matches!(view, View::Image { .. }) => return Err(unknown(option)),
                    "OFFSET" | "DESCRIPTOR_OFFSET" => element.offset += words.number::<u32>()? as usize,
                    // -1 is the whole size.
                    "DESCRIPTOR_RANGE" => element.size = words.number::<i64>()?.try_into().ok(),
                    other => return Err(unknown(other)),
                }
            }
        }
        resources.samplers.extend(elements.iter().filter_map(|element| Some((element.slot, sampler?))));
        resources.bindings.extend(elements);
        Ok(())
    }
}

fn bind_color(buffer: usize, words: &mut Words, framebuffer: &mut Framebuffer) -> Result<(), Stop> {
    let location = words.expect("LOCATION")?.number::<usize>()?;
    let level = if words.eat("BASE_MIP_LEVEL") { words.number()? } else { 0 };
    if location >= MAX_COLOR_TARGETS {
        return Err(Stop::unsupported(format_args!("over {MAX_COLOR_TARGETS} colour targets")));
    }
    framebuffer.colors.resize(framebuffer.colors.len().max(location + 1), None);
    framebuffer.colors[location] = Some(Surface { buffer, level });
    Ok(())
}

/// Reads a set and a binding, and unbinds what is there.
fn vacate(words: &mut Words, resources: &mut Resources) -> Result<[u32; 2], Stop> {
    let place = [words.expect("DESCRIPTOR_SET")?.number()?, words.expect("BINDING")?.number()?];
    resources.bindings.retain(|earlier| earlier.slot[..2] != place);
    resources.samplers.retain(|(slot, _)| slot[..2] != place);
    Ok(place)
}

/// The option of `spirv-opt` for a pass, which scripts name with or without its dashes.
fn optimisation(pass: &str) -> String {
    if matches!(pass, "-O" | "-Os") { pass.to_owned() } else { format!("--{}", pass.trim_start_matches('-')) }
}
