//! Buffers, images and samplers.

use tepui_core::shader::Dim;

use super::super::data::{Layout, Number, Type};
use super::super::words::{Lines, Words, unknown};
use super::super::{Contents, Picture, check_size, grow};
use super::Parser;
use super::structs::Struct;
use crate::device::Stop;
use crate::dispatch::Grid;
use crate::sampler::{CompareOp, Sampler};
use crate::texel::Format;

/// A buffer or an image.
#[derive(Clone)]
pub struct Data {
    pub buffer: usize,
    pub ty: Type,
    /// That of its values as vertex attributes.
    pub format: Option<Format>,
    /// Takes the place of the type.
    pub members: Option<Struct>,
}

impl<'a> Parser<'a> {
    pub(super) fn buffer(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let name = words.word()?;
        if words.peek() == Some("FORMAT") {
            return self.named_image(name, words, 0);
        }
        let ty = words.expect("DATA_TYPE")?.word()?;
        let std140 = !words.eat("STD430") && words.eat("STD140");
        if let Some(members) = self.structs.get(ty).map(|both| both[usize::from(std140)].clone()) {
            return self.buffer_of_structs(name, members, words);
        }
        let (format, ty) = (Format::named(ty), Type::named(ty, Layout { std140, ..Layout::default() })?);
        let (format, mut height) = (format.or(ty.format()), 1);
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
        let grid = format.map(|format| Grid::new(format, Dim::Two, width as u32, height.into()));
        self.declare(name, Contents { grid, ..Contents::new(bytes) }, ty, format);
        Ok(())
    }

    fn buffer_of_structs(&mut self, name: &'a str, members: Struct, mut words: Words<'a>) -> Result<(), Stop> {
        let bytes = if words.eat("SIZE") {
            let count = words.number::<u32>()? as usize * members.scalars.len();
            check_size(count)?;
            members.encode(std::iter::repeat_n(words.expect("FILL")?.word()?, count))?
        } else {
            words.expect("DATA")?;
            members.encode(self.words_until_end(words)?.into_iter())?
        };
        let ty = Type::vector(members.scalars[0].1, 1);
        self.declare(name, Contents::new(bytes), ty, None).members = Some(members);
        Ok(())
    }

    pub(super) fn image(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        self.named_image(words.word()?, words, 1)
    }

    /// One of no width gets its size from a framebuffer.
    fn named_image(&mut self, name: &'a str, mut words: Words<'a>, width: u32) -> Result<(), Stop> {
        if !words.eat("FORMAT") {
            words.expect("DATA_TYPE")?;
        }
        let ty = words.word()?;
        let format =
            Type::named(ty, Layout::default()).ok().and_then(Type::format).filter(|_| Format::named(ty).is_none());
        let mut contents = Contents::of_format(&format.map_or(ty.to_owned(), |format| format.to_string()))?;
        let mut grid = Grid { extent: [width, 1, 1], ..contents.grid()? };
        let ty = Type::named(ty, Layout::default()).unwrap_or(Type::of_format(grid.format));
        let ty = Type { layout: Layout { is_tight: true, ..ty.layout }, ..ty };
        contents.bytes = loop {
            match words.peek() {
                Some("FILL" | "SERIES_FROM") => {
                    break self.initialised(grid.first_level_bytes() / ty.stride(), ty, words)?;
                }
                None => break Vec::new(),
                _ => {}
            }
            match words.word()? {
                "DATA" => break self.listed(ty, words)?,
                "FILE" => {
                    let Picture { size: [width, height], pixels } =
                        Picture::from_png(&self.file(words.expect("PNG")?.word()?)?)?;
                    grid.extent = [width, height, 1];
                    break pixels;
                }
                "STD140" | "STD430" => {}
                "DIM_1D" => grid.dim = Dim::One,
                "DIM_2D" => grid.dim = Dim::Two,
                "DIM_3D" => grid.dim = Dim::Three,
                "WIDTH" => grid.extent[0] = words.number()?,
                "HEIGHT" => grid.extent[1] = words.number()?,
                "DEPTH" => grid.extent[2] = words.number()?,
                "SAMPLES" => grid.samples = words.number()?,
                "MIP_LEVELS" => grid.levels = words.number()?,
                other => return Err(unknown(other)),
            }
        };
        contents.set_grid(grid)?;
        self.declare(name, contents, ty, Some(grid.format));
        Ok(())
    }

    pub(super) fn declare(&mut self, name: &'a str, contents: Contents, ty: Type, format: Option<Format>) -> &mut Data {
        let data = Data { buffer: self.script.buffers.len(), ty, format, members: None };
        self.script.buffers.push(contents);
        self.buffers.entry(name).insert_entry(data).into_mut()
    }

    fn words_until_end(&mut self, words: Words<'a>) -> Result<Vec<&'a str>, Stop> {
        let mut values: Vec<&str> = words.collect();
        while values.pop_if(|last| *last == "END").is_none() {
            values.extend(self.lines.command().ok_or(Stop::fail("END is missing"))?);
        }
        Ok(values)
    }

    /// Whole values, from the words up to `END`.
    fn listed(&mut self, ty: Type, words: Words<'a>) -> Result<Vec<u8>, Stop> {
        let mut bytes = ty.encode(ty.parse(self.words_until_end(words)?.into_iter())?)?;
        bytes.resize(bytes.len().next_multiple_of(ty.stride()), 0);
        Ok(bytes)
    }

    fn initialised(&self, count: usize, ty: Type, mut words: Words) -> Result<Vec<u8>, Stop> {
        check_size(count.saturating_mul(ty.stride()))?;
        let components = count.saturating_mul(ty.components());
        let mut bytes = match words.word()? {
            "FILL" => {
                let mut element = ty.encode(std::iter::repeat_n(ty.scalar.parse(words.word()?)?, ty.components()))?;
                grow(&mut element, ty.stride()).map(|()| element.repeat(count))?
            }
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

    pub(super) fn sampler(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let (name, mut sampler) = (words.word()?, Sampler { max_lod: 1.0, ..Sampler::default() });
        let (mut compares, mut op) = (false, CompareOp::Never);
        while let Some(option) = words.next() {
            match option {
                "MAG_FILTER" => sampler.magnify = words.variant()?,
                "MIN_FILTER" => sampler.minify = words.variant()?,
                "ADDRESS_MODE_U" | "ADDRESS_MODE_V" | "ADDRESS_MODE_W" => {
                    let (axis, mode) = (option.as_bytes()[option.len() - 1] - b'U', words.word()?);
                    let known = mode.replace("mirrored_clamp", "mirror_clamp").parse();
                    sampler.address[usize::from(axis)] = known.map_err(|_| unknown(mode))?;
                }
                "BORDER_COLOR" => {
                    let word = words.word()?;
                    let (kind, color) = word.split_once('_').ok_or_else(|| unknown(word))?;
                    sampler.border = color.parse().map_err(|_| unknown(word))?;
                    sampler.has_integer_border = kind == "int";
                }
                "MIN_LOD" => sampler.min_lod = words.float()?,
                "MAX_LOD" => sampler.max_lod = words.float()?,
                "NORMALIZED_COORDS" => sampler.unnormalized = false,
                "UNNORMALIZED_COORDS" => (sampler.unnormalized, sampler.min_lod, sampler.max_lod) = (true, 0.0, 0.0),
                "COMPARE" => compares = words.switch()?,
                "COMPARE_OP" => op = words.variant()?,
                other => return Err(unknown(other)),
            }
        }
        self.samplers.insert(name, Sampler { compare: compares.then_some(op), ..sampler });
        Ok(())
    }
}
