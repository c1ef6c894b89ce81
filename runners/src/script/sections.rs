//! The formats made of `[sections]`: piglit's, VkRunner's, which grew from it, and Amber's VkScript.

use std::collections::BTreeMap;

use tepui_core::shader::Stage;

use super::data::{Layout, Type, integer};
use super::drawing::Drawing;
use super::graphics::{DrawCommand, PASSTHROUGH};
use super::piglit::OpenGl;
use super::probe::{ColorProbe, Comparison, Probe, Tolerance};
use super::tools::{Language, Source};
use super::words::{Lines, Words, unknown};
use super::{Binding, Command, Contents, Resources, Script, Shader, View, grow};
use crate::device::{Pipeline, Stop};
use crate::dispatch::Grid;

/// A set and a binding, or `None` for the push constants.
pub type Slot = Option<[u32; 2]>;

pub const STD140_ARRAY: Layout = Layout { std140: true, row_major: false, is_array: true, is_tight: false };
const STD430_ARRAY: Layout = Layout { std140: false, ..STD140_ARRAY };

/// The `[test]` section. Each buffer has from the start the size that the whole section needs.
#[derive(Default)]
pub struct Test {
    script: Script,
    slots: BTreeMap<Slot, usize>,
    line: usize,
}

impl Test {
    pub fn buffer(&mut self, slot: Slot, size: usize) -> Result<usize, Stop> {
        let buffer = *self.slots.entry(slot).or_insert(self.script.buffers.len());
        self.script.buffers.resize(self.script.buffers.len().max(buffer + 1), Contents::default());
        grow(&mut self.script.buffers[buffer].bytes, size)?;
        self.script.check_buffers().map(|()| buffer)
    }

    pub fn image(&mut self, slot: Slot, grid: Grid) -> Result<(), Stop> {
        self.buffer(slot, grid.bytes()).map(|buffer| self.script.buffers[buffer].grid = Some(grid))
    }

    pub fn write(&mut self, slot: Slot, offset: usize, bytes: Vec<u8>) -> Result<(), Stop> {
        let buffer = self.buffer(slot, offset + bytes.len())?;
        self.add(Command::Write { buffer, offset, bytes });
        Ok(())
    }

    pub fn probe(&mut self, slot: Slot, probe: Probe) -> Result<(), Stop> {
        let buffer = *self.slots.get(&slot).ok_or(Stop::fail("the buffer is not declared"))?;
        self.add(Command::Probe { buffer, probe });
        Ok(())
    }

    pub fn probe_color(&mut self, slot: Slot, probe: ColorProbe) -> Result<(), Stop> {
        let buffer = *self.slots.get(&slot).ok_or(Stop::unsupported("OpenGL's framebuffer"))?;
        self.add(Command::ProbeColor { buffer, probe });
        Ok(())
    }

    fn add(&mut self, command: Command) {
        self.script.commands.push((self.line, command));
    }

    fn finish(mut self) -> Script {
        let bindings = self.slots.iter().filter_map(|(slot, &buffer)| {
            let view = self.script.buffers[buffer].grid.map_or(View::Bytes, |_| View::Image { level: 0 });
            slot.map(|[set, binding]| Binding { slot: [set, binding, 0], buffer, offset: 0, size: None, view })
        });
        let all = Resources {
            bindings: bindings.collect(),
            samplers: Vec::new(),
            push_constants: self.slots.get(&None).copied(),
        };
        for (_, command) in &mut self.script.commands {
            match command {
                Command::Run { resources, .. } => resources.clone_from(&all),
                Command::Draw(draw) => draw.resources.clone_from(&all),
                _ => {}
            }
        }
        self.script
    }
}

struct Parser {
    test: Test,
    /// Amber differs from VkRunner in its default tolerance, and counts the size of a storage buffer in elements.
    is_ambers: bool,
    /// For Amber, the count of each storage buffer and the stride of its type.
    elements: BTreeMap<Slot, [usize; 2]>,
    open_gl: Option<OpenGl>,
    sources: Vec<Source>,
    /// Those that are not `main`. The last for a stage counts.
    entries: Vec<(Stage, String)>,
    drawing: Drawing,
    version: Option<u8>,
    /// What all shaders have in common.
    pipeline: Pipeline,
    tolerances: Option<Vec<Tolerance>>,
    storage_layout: Layout,
    uniform_layout: Layout,
    push_layout: Layout,
}

pub fn parse(text: &str, is_ambers: bool) -> Result<Script, Stop> {
    let mut parser = Parser {
        test: Test::default(),
        is_ambers,
        elements: BTreeMap::new(),
        open_gl: None,
        sources: Vec::new(),
        entries: Vec::new(),
        drawing: Drawing::new(is_ambers),
        version: None,
        pipeline: Pipeline::default(),
        tolerances: None,
        storage_layout: STD430_ARRAY,
        uniform_layout: STD140_ARRAY,
        push_layout: STD430_ARRAY,
    };
    let mut lines = Lines::new(text);
    let is_header = |line: &str| line.starts_with('[') && !line.starts_with("[[");
    lines.text_until(is_header);
    while let Some(header) = lines.command() {
        let (header_line, body) = (lines.number, lines.text_until(is_header));
        parser.test.line = header_line;
        parser.section(&header.collect::<Vec<_>>().join(" "), body).map_err(|stop| stop.on_line(parser.test.line))?;
    }
    for (&slot, &[count, stride]) in &parser.elements {
        parser.test.buffer(slot, count * stride.max(1))?;
    }
    Ok(parser.test.finish())
}

impl Parser {
    fn section(&mut self, header: &str, body: String) -> Result<(), Stop> {
        let handle: fn(&mut Parser, Words) -> Result<(), Stop> = match header {
            "[comment]" => return Ok(()),
            "[vertex data]" if self.open_gl.is_none() => {
                return self.drawing.vertex_data(&body, &mut self.test.script.buffers);
            }
            "[indices]" => return self.drawing.indices(&body, &mut self.test.script.buffers),
            "[require]" => Parser::requirement,
            "[test]" => Parser::command,
            _ => return self.shader(header, body),
        };
        let (header_line, mut lines) = (self.test.line, Lines::new(&body));
        while let Some(words) = lines.command() {
            self.test.line = header_line + lines.number;
            handle(self, words)?;
        }
        Ok(())
    }

    fn shader(&mut self, header: &str, text: String) -> Result<(), Stop> {
        let parts = header[1..].split_once(" shader").and_then(|(name, form)| Some((stage(name)?, form)));
        let (stage, language, text) = match (parts, &mut self.open_gl) {
            (Some((Stage::Compute, "]")), Some(gl)) => {
                (Stage::Compute, Language::Glsl, gl.translate(&text, &mut self.test)?)
            }
            (Some((stage, "]")), None) => (stage, Language::Glsl, text),
            (Some((stage, " spirv]")), None) => (stage, Language::Assembly, text),
            (Some((stage, " spirv hex]")), None) => (stage, Language::Hex, text),
            (Some((Stage::Vertex, " passthrough]")), None) => (Stage::Vertex, Language::Glsl, PASSTHROUGH.to_owned()),
            _ => return Err(Stop::unsupported(header)),
        };
        if self.sources.iter().any(|source| source.stage == stage) {
            return Err(Stop::unsupported("linking shaders"));
        }
        self.sources.push(Source::new(stage, language, text));
        Ok(())
    }

    /// Features are left to the device, which sees the module's capabilities.
    fn requirement(&mut self, mut words: Words) -> Result<(), Stop> {
        match words.word()? {
            "GLSL" => self.open_gl = Some(OpenGl::default()),
            "VK_KHR_spirv_1_4" => self.version = Some(4),
            "robustBufferAccess" => self.pipeline.robust = true,
            "subgroup_size" => self.pipeline.subgroup_sizes = vec![words.number()?],
            "cooperative_matrix" => return Err(Stop::unsupported("cooperative matrices")),
            "framebuffer" => self.drawing.color_format = words.word()?.to_owned(),
            "depthstencil" => self.drawing.depth_format = Some(words.word()?.to_owned()),
            "fbsize" => self.drawing.size = [words.number::<u16>()?, words.number()?].map(u32::from),
            _ => {}
        }
        Ok(())
    }

    fn command(&mut self, mut words: Words) -> Result<(), Stop> {
        // One value, or Amber's several, which it does not pad as an array.
        const PLAIN: Layout = Layout { is_array: false, ..STD140_ARRAY };
        let mut name = words.word()?.to_owned();
        if name == "tessellation" {
            name = format!("{name} {}", words.word()?);
        }
        match (name.as_str(), &mut self.open_gl) {
            (name, _) if words.eat("entrypoint") => {
                self.entries.push((stage(name).ok_or_else(|| unknown(name))?, words.word()?.to_owned()));
            }
            ("compute", _) => {
                let (pipeline, workgroups) = (self.pipeline(true)?, words.workgroups()?);
                self.test.add(Command::Run { pipeline, resources: Resources::default(), workgroups });
            }
            ("tolerance", _) => self.tolerances = Some(Tolerance::parse_all(&mut words)?),
            ("ssbo", _) if words.eat("layout") => self.storage_layout = layout(&mut words, STD430_ARRAY)?,
            ("ubo", _) if words.eat("layout") => self.uniform_layout = layout(&mut words, STD140_ARRAY)?,
            ("push", _) if words.eat("layout") => self.push_layout = layout(&mut words, STD430_ARRAY)?,
            ("ssbo", _) => self.size_or_data(&mut words, self.storage_layout)?,
            ("probe", _) if words.eat("ssbo") => self.probe(&mut words)?,
            (other, Some(open_gl)) => return open_gl.command(other, words, &mut self.test),
            ("ubo", _) => self.size_or_data(&mut words, self.uniform_layout)?,
            ("uniform", _) if words.eat("ubo") => self.data(slot(&mut words)?, &mut words, PLAIN)?,
            ("push" | "uniform", _) => self.data(None, &mut words, self.push_layout)?,
            ("clear", _) => {
                let command = self.drawing.clear(&mut words, &mut self.test.script.buffers)?;
                command.into_iter().for_each(|command| self.test.add(command));
            }
            ("draw", _) => self.draw(&mut words)?,
            ("probe", _) => self.probe_framebuffer(false, &mut words)?,
            ("relative", _) => self.probe_framebuffer(true, words.expect("probe")?)?,
            ("patch", _) => {
                self.drawing.settings.set("patchControlPoints", words.expect("parameter")?.expect("vertices")?)?
            }
            (other, _) => self.drawing.settings.set(other, &mut words)?,
        }
        words.finish()
    }

    /// The compute pipeline or the graphics pipeline, as it is now.
    fn pipeline(&mut self, is_compute: bool) -> Result<usize, Stop> {
        let sources = self.sources.iter().filter(|source| (source.stage == Stage::Compute) == is_compute);
        let shaders = sources.map(|source| {
            let entry = self.entries.iter().rfind(|(stage, _)| *stage == source.stage);
            let entry = entry.map_or("main", |(_, name)| name).to_owned();
            let source = Source { version: self.version, ..source.clone() };
            Shader { source, pipeline: Pipeline { entry, ..self.pipeline.clone() } }
        });
        let (shaders, pipelines): (Vec<_>, _) = (shaders.collect(), &mut self.test.script.pipelines);
        if shaders.is_empty() {
            return Err(Stop::Fail(format!("there is no {} shader", if is_compute { "compute" } else { "vertex" })));
        }
        Ok(pipelines.iter().position(|known| *known == shaders).unwrap_or_else(|| {
            pipelines.push(shaders);
            pipelines.len() - 1
        }))
    }

    fn draw(&mut self, words: &mut Words) -> Result<(), Stop> {
        let (pipeline, buffers) = (self.pipeline(false)?, &mut self.test.script.buffers);
        let (geometry, settings) = self.drawing.draw(words, buffers)?;
        let (framebuffer, resources) = (self.drawing.framebuffer(buffers)?, Resources::default());
        self.test.add(Command::Draw(Box::new(DrawCommand { pipeline, resources, settings, framebuffer, geometry })));
        Ok(())
    }

    fn tolerances(&self, ambers_default: Tolerance) -> Vec<Tolerance> {
        let default = if self.is_ambers { ambers_default } else { Tolerance::Absolute(0.01) };
        self.tolerances.clone().unwrap_or(vec![default])
    }

    fn probe_framebuffer(&mut self, is_relative: bool, words: &mut Words) -> Result<(), Stop> {
        let tolerances = self.tolerances(Tolerance::TEXEL);
        let command = self.drawing.probe(is_relative, words, tolerances, &mut self.test.script.buffers)?;
        self.test.add(command);
        Ok(())
    }

    fn size_or_data(&mut self, words: &mut Words, layout: Layout) -> Result<(), Stop> {
        let slot = slot(words)?;
        if words.eat("subdata") {
            return self.data(slot, words, layout);
        }
        let size = words.number::<u32>()? as usize;
        if self.is_ambers {
            self.elements.entry(slot).or_default()[0] = size;
        }
        self.test.buffer(slot, size).map(drop)
    }

    fn note_type(&mut self, slot: Slot, ty: Type) {
        self.elements.entry(slot).or_default()[1] = ty.stride();
    }

    fn data(&mut self, slot: Slot, words: &mut Words, layout: Layout) -> Result<(), Stop> {
        let ty = Type::named(words.word()?, layout)?;
        self.note_type(slot, ty);
        self.test.write(slot, words.number::<u32>()? as usize, ty.encode(ty.parse(words)?)?)
    }

    fn probe(&mut self, words: &mut Words) -> Result<(), Stop> {
        let ty = Type::named(words.word()?, self.storage_layout)?;
        let (slot, offset) = (slot(words)?, words.number()?);
        let comparison = match words.word()? {
            "~=" => Comparison::Within(self.tolerances(Tolerance::LEAST)),
            other => Comparison::named(other).ok_or_else(|| unknown(other))?,
        };
        self.note_type(slot, ty);
        self.test.probe(slot, Probe::new(offset, ty, comparison, ty.parse(words)?)?)
    }
}

fn stage(name: &str) -> Option<Stage> {
    let name = name.replace("tessellation ", "tess_").replace("evaluation", "eval");
    name.parse().ok().filter(|stage: &Stage| !stage.is_ray_tracing())
}

/// `BINDING` or `SET:BINDING`.
fn slot(words: &mut Words) -> Result<Slot, Stop> {
    let word = words.word()?;
    let (set, binding) = word.split_once(':').unwrap_or(("0", word));
    let number = |text| integer(text)?.try_into().map_err(|_| unknown(word));
    Ok(Some([number(set)?, number(binding)?]))
}

fn layout(words: &mut Words, mut layout: Layout) -> Result<Layout, Stop> {
    for word in words {
        match word {
            "std140" | "std430" => layout.std140 = word == "std140",
            "row_major" | "column_major" => layout.row_major = word == "row_major",
            other => return Err(unknown(other)),
        }
    }
    Ok(layout)
}
