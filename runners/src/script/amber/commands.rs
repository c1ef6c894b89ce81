//! What runs, clears and checks.

use super::super::Command;
use super::super::data::{Type, float};
use super::super::graphics::{DrawCommand, Geometry, Rectangle};
use super::super::probe::{ColorProbe, Comparison, Likeness, Probe, Tolerance};
use super::super::words::{Words, unknown};
use super::buffers::Data;
use super::pipeline::Declared;
use super::{Parser, find};
use crate::device::Stop;
use crate::draw::Topology;

const MOST_CELLS: u32 = 1 << 20;

impl Parser<'_> {
    pub(super) fn command(&mut self, name: &str, mut words: Words) -> Result<(), Stop> {
        let commands = match name {
            "RUN" => vec![self.run(&mut words)?],
            "COPY" => {
                let from = find(&self.buffers, &mut words)?.buffer;
                vec![Command::Copy { from, to: find(&self.buffers, words.expect("TO")?)?.buffer }]
            }
            "EXPECT" => self.expectation(&mut words)?,
            "CLEAR" => {
                let declared = find(&self.pipelines, &mut words)?;
                vec![Command::Clear(declared.framebuffer.clone(), declared.clear_values)]
            }
            "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => {
                let pipeline = words.word()?;
                let values = &mut self.pipelines.get_mut(pipeline).ok_or_else(|| unknown(pipeline))?.clear_values;
                match name {
                    "CLEAR_COLOR" => values.color = words.floats()?.map(|channel| channel / 255.0),
                    "CLEAR_DEPTH" => values.depth = words.float()?,
                    _ => values.stencil = words.number()?,
                }
                Vec::new()
            }
            other => return Err(unknown(other)),
        };
        self.script.commands.extend(commands.into_iter().map(|command| (self.lines.number, command)));
        words.finish()
    }

    fn run(&mut self, words: &mut Words) -> Result<Command, Stop> {
        words.eat("TIMED_EXECUTION");
        let Declared { index: pipeline, is_graphics, resources, settings, framebuffer, arrays, .. } =
            find(&self.pipelines, words)?.clone();
        if !is_graphics {
            return Ok(Command::Run { pipeline, resources, workgroups: words.workgroups()? });
        }
        let geometry = match words.word()? {
            "DRAW_ARRAY" => self.arrays(words, arrays)?,
            kind @ ("DRAW_RECT" | "DRAW_GRID") => {
                let ([x, y], [width, height]) = (words.expect("POS")?.floats()?, words.expect("SIZE")?.floats()?);
                let rectangle = Rectangle::of_pixels([x, y, width, height], framebuffer.size);
                let (topology, positions) = match kind {
                    "DRAW_RECT" => (Topology::TriangleStrip, rectangle.corners(true).to_vec()),
                    _ => match [words.expect("CELLS")?.number::<u16>()?, words.number()?] {
                        [columns, rows] if u32::from(columns) * u32::from(rows) > MOST_CELLS => {
                            return Err(Stop::Fail(format!("a grid has at most {MOST_CELLS} cells")));
                        }
                        cells => (Topology::TriangleList, rectangle.cells(cells)),
                    },
                };
                Geometry::of_positions(topology, &positions, &mut self.script.buffers)
            }
            other => return Err(unknown(other)),
        };
        Ok(Command::Draw(Box::new(DrawCommand { pipeline, resources, settings, framebuffer, geometry })))
    }

    fn arrays(&self, words: &mut Words, arrays: Geometry) -> Result<Geometry, Stop> {
        let topology = words.expect("AS")?.variant()?;
        let indices = words.eat("INDEXED").then(|| arrays.indices.ok_or(Stop::fail("there is no index data")));
        let (indices, mut numbers) = (indices.transpose()?, [None; 4]);
        let names = ["START_IDX", "COUNT", "START_INSTANCE", "INSTANCE_COUNT"];
        while let Some(option) = names.iter().position(|name| words.eat(name)) {
            numbers[option] = Some(words.number::<u32>()?);
        }
        let vertices = arrays.vertex_buffers.first().map(|&(buffer, binding)| (buffer, binding.stride as usize));
        let all =
            indices.or(vertices).map_or(0, |(buffer, size)| self.script.buffers[buffer].bytes.len() / size.max(1));
        let [first, first_instance] = [numbers[0], numbers[2]].map(|first| first.unwrap_or(0));
        let elements = first..numbers[1].map_or(all as u32, |count| first.saturating_add(count));
        let instances = first_instance..first_instance.saturating_add(numbers[3].unwrap_or(1));
        Ok(Geometry { topology, indices, elements, instances, ..arrays })
    }

    fn expectation(&self, words: &mut Words) -> Result<Vec<Command>, Stop> {
        let &Data { buffer, ty, ref members, .. } = find(&self.buffers, words)?;
        let offset: u32 = match words.word()? {
            "IDX" => words.number()?,
            kind => {
                let buffers = [buffer, find(&self.buffers, words)?.buffer];
                let likeness = match kind {
                    "EQ_BUFFER" => Likeness::Equal,
                    "RMSE_BUFFER" => Likeness::RootMeanSquare(ty, words.expect("TOLERANCE")?.float()?),
                    "EQ_HISTOGRAM_EMD_BUFFER" => Likeness::Histogram(words.expect("TOLERANCE")?.float()?),
                    other => return Err(unknown(other)),
                };
                return Ok(vec![Command::Compare(buffers, likeness)]);
            }
        };
        if words.peek().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
            return Ok(vec![Command::ProbeColor { buffer, probe: color_probe(offset, words)? }]);
        }
        let comparison = match words.word()? {
            "TOLERANCE" => {
                let tolerances = Tolerance::parse_all(words.numerals())?;
                words.expect("EQ").map(|_| Comparison::Within(tolerances))?
            }
            other => Comparison::named(other).ok_or_else(|| unknown(other))?,
        };
        let probe = |offset, ty: Type, values| {
            Ok(Command::Probe { buffer, probe: Probe::new(offset, ty, comparison.clone(), values)? })
        };
        match members {
            Some(members) if words.peek().is_some() => (words.zip(members.places()))
                .map(|(word, (at, it))| {
                    probe(offset.saturating_add(at as u32), Type::vector(it, 1), vec![it.parse(word)?])
                })
                .collect(),
            _ => Ok(vec![probe(offset, ty, ty.parse(words)?)?]),
        }
    }
}

/// Reads `Y SIZE WIDTH HEIGHT EQ_RGBA R G B A`, where 255 stands for 1.
fn color_probe(x: u32, words: &mut Words) -> Result<ColorProbe, Stop> {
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
        false => vec![Tolerance::TEXEL],
    };
    Ok(ColorProbe { corner, size, color, tolerances })
}
