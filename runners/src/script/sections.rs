//! The formats made of `[sections]`: piglit's, VkRunner's, which grew from it, and Amber's VkScript.

use std::collections::BTreeMap;

use super::data::{Layout, Type, integer};
use super::piglit::OpenGl;
use super::probe::{ColorProbe, Comparison, Probe, Tolerance};
use super::tools::{Language, Source};
use super::words::{Lines, Words, unknown};
use super::{Binding, Command, Resources, Script, grow};
use crate::device::{Pipeline, Stop};
use crate::dispatch::Grid;

/// A set and a binding, or `None` for the push constants.
pub type Slot = Option<[u32; 2]>;

pub const STD140_ARRAY: Layout = Layout { std140: true, row_major: false, is_array: true };
const STD430_ARRAY: Layout = Layout { std140: false, ..STD140_ARRAY };

/// The `[test]` section. Each buffer has from the start the size that the whole section needs.
#[derive(Default)]
pub struct Test {
    script: Script,
    slots: BTreeMap<Slot, usize>,
    /// The slots that hold images.
    pub grids: BTreeMap<Slot, Grid>,
    line: usize,
}

impl Test {
    pub fn buffer(&mut self, slot: Slot, size: usize) -> Result<usize, Stop> {
        let buffer = *self.slots.entry(slot).or_insert(self.script.buffers.len());
        self.script.buffers.resize(self.slots.len(), Vec::new());
        grow(&mut self.script.buffers[buffer], size).map(|()| buffer)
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
        let buffer = self.buffer(slot, 0)?;
        self.add(Command::ProbeColor { buffer, probe });
        Ok(())
    }

    fn add(&mut self, command: Command) {
        self.script.commands.push((self.line, command));
    }

    fn finish(mut self) -> Script {
        let bindings = self.slots.iter().filter_map(|(slot, &buffer)| {
            let grid = self.grids.get(slot).copied();
            slot.map(|[set, binding]| Binding { slot: [set, binding, 0], buffer, offset: 0, size: None, grid })
        });
        let all = Resources { bindings: bindings.collect(), push_constants: self.slots.get(&None).copied() };
        for (_, command) in &mut self.script.commands {
            if let Command::Run { resources, .. } = command {
                resources.clone_from(&all);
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
    source: Option<Source>,
    version: Option<u8>,
    pipeline: Pipeline,
    tolerances: Vec<Tolerance>,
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
        source: None,
        version: None,
        pipeline: Pipeline { entry: "main".to_owned(), ..Pipeline::default() },
        tolerances: vec![if is_ambers { Tolerance::LEAST } else { Tolerance::Absolute(0.01) }],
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
            "[compute shader]" => return self.shader(Language::Glsl, body),
            "[compute shader spirv]" => return self.shader(Language::Assembly, body),
            "[compute shader spirv hex]" => return self.shader(Language::Hex, body),
            "[require]" => Parser::requirement,
            "[test]" => Parser::command,
            _ => return Err(Stop::unsupported(header)),
        };
        let (header_line, mut lines) = (self.test.line, Lines::new(&body));
        while let Some(words) = lines.command() {
            self.test.line = header_line + lines.number;
            handle(self, words)?;
        }
        Ok(())
    }

    fn shader(&mut self, language: Language, text: String) -> Result<(), Stop> {
        let text = match &mut self.open_gl {
            Some(open_gl) => open_gl.translate(&text, &mut self.test)?,
            None => text,
        };
        match self.source.replace(Source::new(language, text)) {
            Some(_) => Err(Stop::unsupported("linking shaders")),
            None => Ok(()),
        }
    }

    /// Features are left to the device, which sees the module's capabilities.
    fn requirement(&mut self, mut words: Words) -> Result<(), Stop> {
        match words.word()? {
            "GLSL" => self.open_gl = Some(OpenGl::default()),
            "VK_KHR_spirv_1_4" => self.version = Some(4),
            "robustBufferAccess" => self.pipeline.robust = true,
            "subgroup_size" => self.pipeline.subgroup_sizes = vec![words.number()?],
            "cooperative_matrix" => return Err(Stop::unsupported("cooperative matrices")),
            _ => {}
        }
        Ok(())
    }

    fn command(&mut self, mut words: Words) -> Result<(), Stop> {
        // One value, or Amber's several, which it does not pad as an array.
        const PLAIN: Layout = Layout { is_array: false, ..STD140_ARRAY };
        match (words.word()?, &mut self.open_gl) {
            ("compute", _) if words.eat("entrypoint") => self.pipeline.entry = words.word()?.to_owned(),
            ("compute", _) => self.dispatch(words.workgroups()?)?,
            ("tolerance", _) => self.tolerances = Tolerance::parse_all(&mut words)?,
            ("ssbo", _) if words.eat("layout") => self.storage_layout = layout(&mut words, STD430_ARRAY)?,
            ("ubo", _) if words.eat("layout") => self.uniform_layout = layout(&mut words, STD140_ARRAY)?,
            ("push", _) if words.eat("layout") => self.push_layout = layout(&mut words, STD430_ARRAY)?,
            ("ssbo", _) => self.size_or_data(&mut words, self.storage_layout)?,
            ("probe", _) if words.eat("ssbo") => self.probe(&mut words)?,
            (other, Some(open_gl)) => return open_gl.command(other, words, &mut self.test),
            ("ubo", _) => self.size_or_data(&mut words, self.uniform_layout)?,
            ("uniform", _) if words.eat("ubo") => self.data(slot(&mut words)?, &mut words, PLAIN)?,
            ("push" | "uniform", _) => self.data(None, &mut words, self.push_layout)?,
            ("clear" | "draw" | "probe" | "relative", _) => return Err(Stop::unsupported("framebuffers")),
            (other, _) => return Err(unknown(other)),
        }
        words.finish()
    }

    fn dispatch(&mut self, workgroups: [u32; 3]) -> Result<(), Stop> {
        let source = self.source.as_ref().ok_or(Stop::fail("there is no compute shader"))?;
        let pipelines = &mut self.test.script.pipelines;
        if pipelines.last().is_none_or(|(_, last)| *last != self.pipeline) {
            pipelines.push((Source { version: self.version, ..source.clone() }, self.pipeline.clone()));
        }
        let pipeline = pipelines.len() - 1;
        self.test.add(Command::Run { pipeline, resources: Resources::default(), workgroups });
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
            "~=" => Comparison::Within(self.tolerances.clone()),
            other => Comparison::named(other).ok_or_else(|| unknown(other))?,
        };
        self.note_type(slot, ty);
        self.test.probe(slot, Probe::new(offset, ty, comparison, ty.parse(words)?)?)
    }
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
