//! The framebuffer, the vertices and the draws of VkScript and VkRunner's scripts.

use super::data::{Layout, Type};
use super::graphics::{ClearValues, DEFAULT_FORMAT, Framebuffer, Geometry, Rectangle, Settings, Surface};
use super::probe::{ColorProbe, Tolerance};
use super::words::{Lines, Words, unknown};
use super::{Command, Contents, grow};
use crate::device::Stop;
use crate::draw::{Attribute, LogicOp, Topology, VertexBinding};
use crate::sampler::CompareOp;
use crate::texel::{Format, Numeric};

pub struct Drawing {
    is_ambers: bool,
    pub settings: Settings,
    pub size: [u32; 2],
    pub color_format: String,
    pub depth_format: Option<String>,
    /// Made by the first command that needs it.
    framebuffer: Option<Framebuffer>,
    clear_values: ClearValues,
    /// What `[vertex data]` and `[indices]` hold.
    arrays: Geometry,
}

impl Drawing {
    pub fn new(is_ambers: bool) -> Drawing {
        let (mut settings, depth_format, framebuffer, clear_values, arrays): (Settings, _, _, _, _) =
            Default::default();
        if !is_ambers {
            (settings.state.depth.compare, settings.logic_op.1) = (CompareOp::Less, LogicOp(15));
        }
        let (size, color_format) = (Framebuffer::default().size, DEFAULT_FORMAT.to_owned());
        Drawing { is_ambers, settings, size, color_format, depth_format, framebuffer, clear_values, arrays }
    }

    pub fn framebuffer(&mut self, buffers: &mut Vec<Contents>) -> Result<Framebuffer, Stop> {
        if let Some(framebuffer) = &self.framebuffer {
            return Ok(framebuffer.clone());
        }
        let mut add = |format: &str| {
            buffers.push(Contents::of_format(format)?);
            Ok::<_, Stop>(buffers.len() - 1)
        };
        let colors = vec![Some(Surface { buffer: add(&self.color_format)?, level: 0 })];
        let depth_stencil = self.depth_format.as_deref().map(add).transpose()?;
        let framebuffer = Framebuffer { size: self.size, colors, depth_stencil, resolves: Vec::new() };
        framebuffer.resize(buffers)?;
        Ok(self.framebuffer.insert(framebuffer).clone())
    }

    /// A row of `LOCATION/FORMAT` or `LOCATION/GL_TYPE/GLSL_TYPE`, and then a row for each vertex.
    pub fn vertex_data(&mut self, text: &str, buffers: &mut Vec<Contents>) -> Result<(), Stop> {
        let (mut lines, mut types, mut stride, mut bytes) = (Lines::new(text), Vec::new(), 0, Vec::new());
        for heading in lines.command().into_iter().flatten() {
            let (location, name) = heading.split_once('/').ok_or_else(|| unknown(heading))?;
            let format = attribute_format(name).ok_or_else(|| Stop::unsupported(format_args!("{name} vertices")))?;
            let location = location.parse().map_err(|_| unknown(heading))?;
            self.arrays.attributes.push(Attribute { location, binding: 0, offset: stride, format });
            types.push(Type::named(name, Layout::default()).unwrap_or(Type::of_format(format)));
            stride += format.bytes().next_multiple_of(4) as u32;
        }
        while let Some(mut row) = lines.command() {
            let start = bytes.len();
            grow(&mut bytes, start + stride as usize)?;
            for (ty, attribute) in types.iter().zip(&self.arrays.attributes) {
                let words = (0..ty.rows).map(|_| row.word()).collect::<Result<Vec<_>, _>>()?;
                let value = ty.encode(ty.parse(words.into_iter())?)?;
                bytes[start + attribute.offset as usize..][..value.len()].copy_from_slice(&value);
            }
            row.finish()?;
        }
        self.arrays.vertex_buffers = vec![(buffers.len(), VertexBinding { stride, divisor: None })];
        buffers.push(Contents::new(bytes));
        Ok(())
    }

    /// VkRunner's have 16 bits, so that 65535 restarts a strip.
    pub fn indices(&mut self, text: &str, buffers: &mut Vec<Contents>) -> Result<(), Stop> {
        let ty = Type::named(if self.is_ambers { "uint32" } else { "uint16" }, Layout::default())?;
        let mut lines = Lines::new(text);
        self.arrays.indices = Some((buffers.len(), ty.stride()));
        buffers.push(Contents::new(ty.encode(ty.parse(std::iter::from_fn(|| lines.command()).flatten())?)?));
        Ok(())
    }

    pub fn clear(&mut self, words: &mut Words, buffers: &mut Vec<Contents>) -> Result<Option<Command>, Stop> {
        match words.next() {
            Some("color") => self.clear_values.color = words.floats()?,
            Some("depth") => self.clear_values.depth = words.float()?,
            Some("stencil") => self.clear_values.stencil = words.number()?,
            Some(other) => return Err(unknown(other)),
            None => return Ok(Some(Command::Clear(self.framebuffer(buffers)?, self.clear_values))),
        }
        Ok(None)
    }

    /// What follows `draw`, and the settings for it.
    pub fn draw(&self, words: &mut Words, buffers: &mut Vec<Contents>) -> Result<(Geometry, Settings), Stop> {
        let (kind, mut settings) = (words.word()?, self.settings.clone());
        let names = ["ortho", "patch", "indexed", "instanced"];
        let mut options = [false; 4];
        while let Some(option) = names.iter().position(|name| words.eat(name)) {
            options[option] = true;
        }
        let [is_ortho, is_patch, is_indexed, is_instanced] = options;
        let geometry = match kind {
            "rect" => {
                let sides = words.floats()?;
                let rectangle = if is_ortho { Rectangle::of_pixels(sides, self.size) } else { Rectangle(sides) };
                let topology = if is_patch { Topology::PatchList } else { Topology::TriangleStrip };
                settings.state.patch_control_points = 4;
                Geometry::of_positions(topology, &rectangle.corners(self.is_ambers), buffers)
            }
            "arrays" => {
                let topology = topology(words.word()?)?;
                let (first, count) = (words.number::<u32>()?, words.number()?);
                let instances = 0..if is_instanced && words.peek().is_some() { words.number()? } else { 1 };
                let indices = is_indexed.then(|| self.arrays.indices.ok_or(Stop::fail("there are no indices")));
                let (indices, elements) = (indices.transpose()?, first..first.saturating_add(count));
                Geometry { topology, indices, elements, instances, ..self.arrays.clone() }
            }
            "mesh" => Geometry { workgroups: words.workgroups()?, ..Geometry::default() },
            other => return Err(unknown(other)),
        };
        Ok((geometry, settings))
    }

    /// What follows `probe`.
    pub fn probe(
        &mut self,
        is_relative: bool,
        words: &mut Words,
        tolerances: Vec<Tolerance>,
        buffers: &mut Vec<Contents>,
    ) -> Result<Command, Stop> {
        let (is_all, is_rectangle) = (words.eat("all"), words.eat("rect"));
        let channels = if words.eat("rgb") { 3 } else { words.expect("rgba").map(|_| 4)? };
        let mut pair = || {
            let pair: [f32; 2] = words.floats()?;
            Ok::<_, Stop>([0, 1].map(|at| (pair[at] * if is_relative { self.size[at] as f32 } else { 1.0 }) as u16))
        };
        let corner = if is_all { [0; 2] } else { pair()? };
        let size = match () {
            _ if is_all => self.size.map(|side| side as u16),
            _ if is_rectangle => pair()?,
            _ => [1; 2],
        };
        let color = (0..channels).map(|_| words.float().map(f64::from)).collect::<Result<_, _>>()?;
        let buffer = self.framebuffer(buffers)?.colors[0].expect("one colour target").buffer;
        Ok(Command::ProbeColor { buffer, probe: ColorProbe { corner, size, color, tolerances } })
    }
}

/// Under Vulkan's name or OpenGL's.
fn topology(word: &str) -> Result<Topology, Stop> {
    let name = match word.strip_prefix("GL_") {
        Some("PATCHES") => "PATCH_LIST".to_owned(),
        Some(name) => (name.replace("POINTS", "POINT_LIST").replace("ES", "E_LIST")).replace("_ADJ", "_WITH_ADJ"),
        None => word.to_owned(),
    };
    name.parse().map_err(|_| unknown(word))
}

fn attribute_format(name: &str) -> Option<Format> {
    let Some((stored, seen)) = name.split_once('/') else { return Format::named(name) };
    let (width, numeric) = match stored {
        "byte" => (8, Numeric::Sint),
        "ubyte" => (8, Numeric::Uint),
        "short" => (16, Numeric::Sint),
        "ushort" => (16, Numeric::Uint),
        "int" => (32, Numeric::Sint),
        "uint" => (32, Numeric::Uint),
        "half" => (16, Numeric::Float),
        "float" => (32, Numeric::Float),
        _ => return None,
    };
    Format::new(&vec![width; Type::named(seen, Layout::default()).ok()?.rows], numeric)
}
