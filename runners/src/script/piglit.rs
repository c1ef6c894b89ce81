//! What piglit's OpenGL scripts need beyond VkRunner's: plain uniforms, and one RGBA8 image to report in.
//!
//! Each uniform becomes a uniform buffer.

use std::collections::HashMap;

use tepui_core::shader::Dim;

use super::data::{Type, float, integer};
use super::probe::{ColorProbe, Tolerance};
use super::sections::{STD140_ARRAY, Slot, Test};
use super::words::Words;
use crate::device::Stop;
use crate::dispatch::Grid;
use crate::texel::Format;

const UNIFORM_SET: u32 = 1;
const IMAGE_SET: u32 = 2;
const IMAGE: Slot = Some([IMAGE_SET, 0]);

#[derive(Default)]
pub struct OpenGl {
    /// The binding of each plain uniform.
    uniforms: HashMap<String, u32>,
    image: Option<String>,
}

impl OpenGl {
    /// Turns a shader into Vulkan's GLSL, line for line.
    pub fn translate(&mut self, text: &str, test: &mut Test) -> Result<String, Stop> {
        let mut glsl = "#version 450\n#line 1\n".to_owned();
        for line in text.lines() {
            match line.trim_end().trim_end_matches(';').split_whitespace().collect::<Vec<_>>()[..] {
                ["#version", ..] => {}
                ["writeonly", "uniform", "image2D", name] if self.image.is_none() => {
                    self.image = Some(name.to_owned());
                    glsl += &format!("layout(set = {IMAGE_SET}, binding = 0) {line}");
                }
                ["uniform", ty, declarator] if line.contains(';') => {
                    let (name, count) = indexed(declarator)?;
                    let binding = self.uniforms.len() as u32;
                    test.buffer(
                        Some([UNIFORM_SET, binding]),
                        Type::named(ty, STD140_ARRAY)?.stride() * count.unwrap_or(1),
                    )?;
                    self.uniforms.insert(name.to_owned(), binding);
                    glsl +=
                        &format!("layout(std140, set = {UNIFORM_SET}, binding = {binding}) uniform Uniform{binding} ");
                    glsl += &format!("{{ {ty} {declarator}; }};");
                }
                ref words if words.contains(&"uniform") && !line.contains("//") => {
                    return Err(Stop::unsupported(format_args!("OpenGL's `{}`", line.trim())));
                }
                _ => glsl += line,
            }
            glsl.push('\n');
        }
        Ok(glsl)
    }

    pub fn command(&mut self, name: &str, mut words: Words, test: &mut Test) -> Result<(), Stop> {
        match name {
            // The image is the only texture, and the framebuffer that is probed.
            "clear" | "fb" | "image" | "link" => Ok(()),
            "uniform" => self.uniform(words, test),
            "texture" if words.eat("rgbw") => self.texture(words, test),
            "probe" if words.eat("rgb") => self.probe(3, words, test),
            "probe" if words.eat("rgba") => self.probe(4, words, test),
            _ => Err(Stop::unsupported(format_args!("piglit's `{name} {}`", words.next().unwrap_or_default()))),
        }
    }

    fn uniform(&self, mut words: Words, test: &mut Test) -> Result<(), Stop> {
        let (ty, (name, index)) = (Type::named(words.word()?, STD140_ARRAY)?, indexed(words.word()?)?);
        match self.uniforms.get(name) {
            Some(&binding) => {
                test.write(Some([UNIFORM_SET, binding]), ty.stride() * index.unwrap_or(0), ty.encode(ty.parse(words)?)?)
            }
            None if self.image.as_deref() == Some(name) => Ok(()),
            None => Err(Stop::Fail(format!("there is no uniform `{name}`"))),
        }
    }

    /// The quarters start red, green, blue and white.
    fn texture(&self, mut words: Words, test: &mut Test) -> Result<(), Stop> {
        let [_unit, width, height] = [words.number::<u16>()?, words.number()?, words.number()?].map(u32::from);
        let grid = Grid::new(Format::named("R8G8B8A8_UNORM").expect("a format"), Dim::Two, width, height);
        test.image(IMAGE, grid)?;
        let colors = [[0xff00_00ff, 0xff00_ff00], [0xffff_0000, 0xffff_ffff]];
        let row = |y| (0..width).map(move |x| colors[usize::from(y >= height / 2)][usize::from(x >= width / 2)]);
        let contents = (0..height).flat_map(row);
        test.write(IMAGE, 0, contents.flat_map(u32::to_le_bytes).collect())
    }

    fn probe(&self, channels: usize, mut words: Words, test: &mut Test) -> Result<(), Stop> {
        let corner = [words.number()?, words.number()?];
        let color = (0..channels).map(|_| float(words.word()?)).collect::<Result<_, _>>()?;
        let tolerances = vec![Tolerance::Absolute(3.0 / 255.0)];
        test.probe_color(IMAGE, ColorProbe { corner, size: [1, 1], color, tolerances })
    }
}

/// Splits `name[3]`.
fn indexed(word: &str) -> Result<(&str, Option<usize>), Stop> {
    let Some((name, index)) = word.strip_suffix(']').and_then(|word| word.split_once('[')) else {
        return Ok((word, None));
    };
    Ok((name, Some(u32::try_from(integer(index)?).map_err(Stop::fail)? as usize)))
}
