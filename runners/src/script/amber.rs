//! AmberScript, as far as compute pipelines, buffers and storage images go.

use std::collections::HashMap;
use std::path::Path;

use tepui_core::shader::Dim;

use super::data::{Layout, Number, Type, float};
use super::probe::{ColorProbe, Comparison, Probe, Tolerance};
use super::tools::{Language, Source};
use super::words::{Lines, Words, unknown};
use super::{Binding, Command, Resources, Script, grow};
use crate::device::{Pipeline, Stop};
use crate::dispatch::Grid;
use crate::texel::Format;

#[derive(Clone, Default)]
struct Declared {
    source: Option<Source>,
    pipeline: Pipeline,
    resources: Resources,
}

/// A buffer or an image.
#[derive(Clone, Copy)]
struct Data {
    buffer: usize,
    ty: Type,
    /// How it lies as an image, if its type is that of a texel.
    grid: Option<Grid>,
}

impl Data {
    fn grid(self) -> Result<Grid, Stop> {
        self.grid.ok_or_else(|| Stop::unsupported("texels of this type"))
    }
}

struct Parser<'a> {
    lines: Lines<'a>,
    folder: &'a Path,
    script: Script,
    shaders: HashMap<&'a str, Source>,
    virtual_files: HashMap<&'a str, String>,
    buffers: HashMap<&'a str, Data>,
    pipelines: HashMap<&'a str, (usize, Declared)>,
    /// What `DEVICE_FEATURE` and `DEVICE_EXTENSION` ask for.
    required: Vec<&'a str>,
}

/// `FILE` names a file in `folder`.
pub fn parse(text: &str, folder: &Path) -> Result<Script, Stop> {
    let (shaders, virtual_files, buffers, pipelines, required) = Default::default();
    let (lines, script) = (Lines::new(text), Script::default());
    let mut parser = Parser { lines, folder, script, shaders, virtual_files, buffers, pipelines, required };
    while let Some(words) = parser.lines.command() {
        parser.top_level(words).map_err(|stop| stop.on_line(parser.lines.number))?;
    }
    for (source, pipeline) in &mut parser.script.pipelines {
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
            "PIPELINE" => match words.word()? {
                "compute" => self.pipeline(words.word()?, Declared::default())?,
                other => return Err(Stop::unsupported(format_args!("{other} pipelines"))),
            },
            "DERIVE_PIPELINE" => {
                let name = words.word()?;
                self.pipeline(name, find(&self.pipelines, words.expect("FROM")?)?.1.clone())?;
            }
            "IMAGE" => self.image(words)?,
            "SAMPLER" => return Err(Stop::unsupported("samplers")),
            "STRUCT" => return Err(Stop::unsupported("buffers of structs")),
            "ACCELERATION_STRUCTURE" => return Err(Stop::unsupported("ray tracing")),
            "REPEAT" => {
                let (count, mut commands) = (words.number()?, Vec::new());
                while let Some(mut words) = self.lines.command_in_block()? {
                    commands.push((self.lines.number, self.command(words.word()?, words)?));
                }
                self.script.commands.push((line, Command::Repeat(count, commands)));
            }
            other => {
                let command = self.command(other, words)?;
                self.script.commands.push((line, command));
            }
        }
        Ok(())
    }

    fn text(&mut self) -> Result<String, Stop> {
        let text =
            self.lines.text_until(|line| line.split(['#', ' ', '\t']).find(|word| !word.is_empty()) == Some("END"));
        self.lines.command_in_block().map(|_| text)
    }

    fn file(&self, name: &str) -> Result<Vec<u8>, Stop> {
        std::fs::read(self.folder.join(name)).map_err(|error| Stop::Fail(format!("{name}: {error}")))
    }

    fn text_file(&self, name: &str) -> Result<String, Stop> {
        String::from_utf8(self.file(name)?).map_err(|error| Stop::Fail(format!("{name}: {error}")))
    }

    fn shader(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let (stage, name) = (words.word()?, words.word()?);
        let language = match (stage, words.word()?) {
            ("compute", "GLSL") => Language::Glsl,
            ("compute" | "multi", "SPIRV-ASM") => Language::Assembly,
            ("compute" | "multi", "SPIRV-HEX") => Language::Hex,
            ("compute", other) => return Err(Stop::unsupported(format_args!("shaders in {other}"))),
            _ => return Err(Stop::unsupported(format_args!("{stage} shaders"))),
        };
        let (mut version, mut text) = (None, None);
        while let Some(option) = words.next() {
            match option {
                "TARGET_ENV" => version = Some(spirv_version(words.word()?)?),
                "FILE" => text = Some(self.text_file(words.word()?)?),
                "VIRTUAL_FILE" => text = Some(find(&self.virtual_files, &mut words)?.clone()),
                other => return Err(unknown(other)),
            }
        }
        let text = text.map_or_else(|| self.text(), Ok)?;
        self.shaders.insert(name, Source { version, ..Source::new(language, text) });
        Ok(())
    }

    fn buffer(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let name = words.word()?;
        if words.eat("FORMAT") {
            return Err(Stop::unsupported("framebuffers"));
        }
        let (ty, format) = data_type(words.expect("DATA_TYPE")?)?;
        let mut height = 1;
        let bytes = match words.word()? {
            "DATA" => self.listed(ty, words)?,
            "SIZE" => self.initialised(words.number::<u32>()? as usize, ty, words)?,
            "WIDTH" => {
                let width = words.number::<u16>()?;
                height = words.expect("HEIGHT")?.number::<u16>()?;
                self.initialised(usize::from(width) * usize::from(height), ty, words)?
            }
            other => return Err(unknown(other)),
        };
        let width = bytes.len() / ty.stride() / usize::from(height.max(1));
        self.declare(name, bytes, ty, format.map(|format| Grid::new(format, Dim::Two, width as u32, height.into())));
        Ok(())
    }

    fn image(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let name = words.word()?;
        if !words.eat("FORMAT") {
            words.expect("DATA_TYPE")?;
        }
        let (ty, format) = data_type(&mut words)?;
        let mut grid = Grid::new(format.ok_or_else(|| Stop::unsupported("texels of this type"))?, Dim::Two, 1, 1);
        let mut bytes = loop {
            match words.peek() {
                Some("FILL" | "SERIES_FROM") => break self.initialised(grid.bytes() / ty.stride(), ty, words)?,
                None => break Vec::new(),
                _ => {}
            }
            match words.word()? {
                "DATA" => break self.listed(ty, words)?,
                "DIM_1D" => grid.dim = Dim::One,
                "DIM_2D" => grid.dim = Dim::Two,
                "DIM_3D" => grid.dim = Dim::Three,
                "WIDTH" => grid.extent[0] = words.number()?,
                "HEIGHT" => grid.extent[1] = words.number()?,
                "DEPTH" => grid.extent[2] = words.number()?,
                "SAMPLES" => grid.samples = words.number()?,
                "MIP_LEVELS" if words.eat("1") => {}
                "MIP_LEVELS" => return Err(Stop::unsupported("mipmaps")),
                other => return Err(unknown(other)),
            }
        };
        grow(&mut bytes, grid.bytes())?;
        self.declare(name, bytes, ty, Some(grid));
        Ok(())
    }

    fn declare(&mut self, name: &'a str, bytes: Vec<u8>, ty: Type, grid: Option<Grid>) {
        self.buffers.insert(name, Data { buffer: self.script.buffers.len(), ty, grid });
        self.script.buffers.push(bytes);
    }

    /// Whole values, from the words up to `END`.
    fn listed(&mut self, ty: Type, words: Words<'a>) -> Result<Vec<u8>, Stop> {
        let mut values: Vec<&str> = words.collect();
        while values.pop_if(|last| *last == "END").is_none() {
            values.extend(self.lines.command().ok_or(Stop::fail("END is missing"))?);
        }
        let mut bytes = ty.encode(ty.parse(values.into_iter())?)?;
        bytes.resize(bytes.len().next_multiple_of(ty.stride()), 0);
        Ok(bytes)
    }

    fn initialised(&self, count: usize, ty: Type, mut words: Words) -> Result<Vec<u8>, Stop> {
        let components = count.saturating_mul(ty.components());
        let mut bytes = match words.word()? {
            "FILL" => ty.encode(std::iter::repeat_n(ty.scalar.parse(words.word()?)?, components))?,
            "SERIES_FROM" => {
                let (first, step) =
                    (ty.scalar.parse(words.word()?)?, ty.scalar.parse(words.expect("INC_BY")?.word()?)?);
                let series = std::iter::successors(Some(first), |&last| match (last, step) {
                    (Number::Integer(last), Number::Integer(step)) => Some(Number::Integer(last + step)),
                    _ => Some(Number::Float(last.as_float() + step.as_float())),
                });
                ty.encode(series.take(components))?
            }
            "FILE" if words.eat("TEXT") => {
                let text = self.text_file(words.word()?)?;
                let mut lines = Lines::new(&text);
                ty.encode(ty.parse(std::iter::from_fn(|| lines.command()).flatten())?)?
            }
            "FILE" => self.file(words.expect("BINARY")?.word()?)?,
            other => return Err(unknown(other)),
        };
        let size = bytes.len().next_multiple_of(ty.stride()).max(count * ty.stride());
        grow(&mut bytes, size)?;
        words.finish().map(|()| bytes)
    }

    fn pipeline(&mut self, name: &'a str, mut declared: Declared) -> Result<(), Stop> {
        while let Some(mut words) = self.lines.command_in_block()? {
            match words.word()? {
                "ATTACH" => self.attach(words, &mut declared)?,
                "BIND" => self.bind(words, &mut declared.resources)?,
                "SUBGROUP" => self.subgroup(&mut declared.pipeline)?,
                "SHADER_OPTIMIZATION" => {
                    let source = declared.source.as_mut().ok_or(Stop::fail("no shader is attached"))?;
                    source.optimisations = self.text()?.split_whitespace().map(optimisation).collect();
                }
                other => return Err(unknown(other)),
            }
        }
        let source = declared.source.clone().ok_or(Stop::fail("no shader is attached"))?;
        self.script.pipelines.push((source, declared.pipeline.clone()));
        self.pipelines.insert(name, (self.script.pipelines.len() - 1, declared));
        Ok(())
    }

    fn attach(&self, mut words: Words, declared: &mut Declared) -> Result<(), Stop> {
        declared.source = Some(find(&self.shaders, &mut words)?.clone());
        declared.pipeline.entry = "main".to_owned();
        while let Some(option) = words.next() {
            match option {
                "TYPE" => _ = words.expect("compute")?,
                "ENTRY_POINT" => declared.pipeline.entry = words.word()?.to_owned(),
                "SPECIALIZE" => {
                    let id = words.number()?;
                    let scalar = Type::named(words.expect("AS")?.word()?, Layout::default())?.scalar;
                    declared.pipeline.spec_constants.insert(id, scalar.encode(scalar.parse(words.word()?)?) as u32);
                }
                other => return Err(unknown(other)),
            }
        }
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

    fn bind(&self, mut words: Words, resources: &mut Resources) -> Result<(), Stop> {
        if !words.eat("BUFFER_ARRAY") {
            words.expect("BUFFER")?;
        }
        let mut buffers = vec![*find(&self.buffers, &mut words)?];
        while !words.eat("AS") {
            buffers.push(*find(&self.buffers, &mut words)?);
        }
        let as_texel_buffer =
            |grid: Grid| Grid::new(grid.format, Dim::Buffer, (grid.bytes() / grid.format.bytes()) as u32, 1);
        let view: &dyn Fn(Data) -> Result<Option<Grid>, Stop> = match words.word()? {
            "storage" | "uniform" | "storage_dynamic" | "uniform_dynamic" => &|_| Ok(None),
            "storage_image" => &|data| data.grid().map(Some),
            "storage_texel_buffer" | "uniform_texel_buffer" => &|data| data.grid().map(as_texel_buffer).map(Some),
            "push_constant" => {
                resources.push_constants = Some(buffers[0].buffer);
                return words.finish();
            }
            other => return Err(Stop::unsupported(format_args!("{other} descriptors"))),
        };
        let (set, binding) = (words.expect("DESCRIPTOR_SET")?.number()?, words.expect("BINDING")?.number()?);
        let element = |(data, index): (Data, u32)| {
            view(data).map(|grid| Binding {
                slot: [set, binding, index],
                buffer: data.buffer,
                offset: 0,
                size: None,
                grid,
            })
        };
        let mut elements: Vec<Binding> = buffers.into_iter().zip(0..).map(element).collect::<Result<_, _>>()?;
        while let Some(option) = words.next() {
            for element in &mut elements {
                match option {
                    "OFFSET" | "DESCRIPTOR_OFFSET" => element.offset += words.number::<u32>()? as usize,
                    "BASE_MIP_LEVEL" => _ = words.expect("0")?,
                    // -1 is the whole size.
                    "DESCRIPTOR_RANGE" => element.size = words.number::<i64>()?.try_into().ok(),
                    other => return Err(unknown(other)),
                }
            }
        }
        resources.bindings.retain(|earlier| earlier.slot[..2] != [set, binding]);
        resources.bindings.extend(elements);
        Ok(())
    }

    fn command(&self, name: &str, mut words: Words) -> Result<Command, Stop> {
        let command = match name {
            "RUN" => {
                words.eat("TIMED_EXECUTION");
                let (pipeline, declared) = find(&self.pipelines, &mut words)?;
                Command::Run {
                    pipeline: *pipeline,
                    resources: declared.resources.clone(),
                    workgroups: words.workgroups()?,
                }
            }
            "COPY" => Command::Copy {
                from: find(&self.buffers, &mut words)?.buffer,
                to: find(&self.buffers, words.expect("TO")?)?.buffer,
            },
            "EXPECT" => self.expectation(&mut words)?,
            other => return Err(unknown(other)),
        };
        words.finish().map(|()| command)
    }

    fn expectation(&self, words: &mut Words) -> Result<Command, Stop> {
        let data @ Data { buffer, ty, .. } = *find(&self.buffers, words)?;
        let offset = match words.word()? {
            "EQ_BUFFER" => return Ok(Command::ExpectEqual([buffer, find(&self.buffers, words)?.buffer])),
            "IDX" => words.number()?,
            other @ ("RMSE_BUFFER" | "EQ_HISTOGRAM_EMD_BUFFER") => return Err(Stop::unsupported(other)),
            other => return Err(unknown(other)),
        };
        if words.peek().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
            return Ok(Command::ProbeColor { buffer, probe: color_probe(data.grid()?, offset, words)? });
        }
        let comparison = match words.word()? {
            "TOLERANCE" => {
                let tolerances = Tolerance::parse_all(words.numerals())?;
                words.expect("EQ").map(|_| Comparison::Within(tolerances))?
            }
            other => Comparison::named(other).ok_or_else(|| unknown(other))?,
        };
        Ok(Command::Probe { buffer, probe: Probe::new(offset, ty, comparison, ty.parse(words)?)? })
    }
}

/// The name of a type or a format, and its layout.
fn data_type(words: &mut Words) -> Result<(Type, Option<Format>), Stop> {
    let name = words.word()?;
    let std140 = !words.eat("STD430") && words.eat("STD140");
    let ty = Type::named(name, Layout { std140, ..Layout::default() })?;
    Ok((ty, Format::named(name).or(ty.format())))
}

/// Reads `Y SIZE WIDTH HEIGHT EQ_RGBA R G B A`, where 255 stands for 1.
fn color_probe(grid: Grid, x: u32, words: &mut Words) -> Result<ColorProbe, Stop> {
    let corner = [x.try_into().map_err(Stop::fail)?, words.number()?];
    let size = [words.expect("SIZE")?.number()?, words.number()?];
    let channels = match words.word()? {
        "EQ_RGB" => 3,
        "EQ_RGBA" => 4,
        other => return Err(unknown(other)),
    };
    let color = (0..channels).map(|_| Ok(float(words.word()?)? / 255.0)).collect::<Result<_, Stop>>()?;
    let tolerances = match words.eat("TOLERANCE") {
        true => Tolerance::parse_all(words)?,
        false => vec![Tolerance::Absolute(0.002)],
    };
    Ok(ColorProbe { grid, corner, size, color, tolerances })
}

/// The option of `spirv-opt` for a pass, which scripts name with or without its dashes.
fn optimisation(pass: &str) -> String {
    if matches!(pass, "-O" | "-Os") { pass.to_owned() } else { format!("--{}", pass.trim_start_matches('-')) }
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
