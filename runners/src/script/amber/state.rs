//! The fixed-function state of an AmberScript pipeline.

use super::super::graphics::Settings;
use super::super::words::{Words, unknown};
use super::Parser;
use crate::device::Stop;
use crate::draw::{DepthBias, Viewport};

impl Words<'_> {
    pub(super) fn switch(&mut self) -> Result<bool, Stop> {
        match self.word()? {
            "on" => Ok(true),
            "off" => Ok(false),
            other => Err(unknown(other)),
        }
    }
}

impl Parser<'_> {
    pub(super) fn setting(&mut self, name: &str, mut words: Words, settings: &mut Settings) -> Result<(), Stop> {
        match name {
            "POLYGON_MODE" => settings.state.polygon_mode = words.variant()?,
            "PATCH_CONTROL_POINTS" => settings.state.patch_control_points = words.number()?,
            "VIEWPORT" => {
                let (corner, size, mut depths) = (words.floats()?, words.expect("SIZE")?.floats()?, [0.0, 1.0]);
                while let Some(end) = ["MIN_DEPTH", "MAX_DEPTH"].iter().position(|name| words.eat(name)) {
                    depths[end] = words.float()?;
                }
                settings.state.viewport = Some(Viewport { corner, size, depths });
            }
            "DEPTH" => self.block(|name, words| depth(name, words, settings))?,
            "BLEND" => self.block(|name, words| blend(name, words, settings))?,
            "STENCIL" => {
                let faces = match words.word()? {
                    "front" => 0..1,
                    "back" => 1..2,
                    "front_and_back" => 0..2,
                    other => return Err(unknown(other)),
                };
                self.block(|name, words| {
                    let value = words.clone();
                    words.word()?;
                    faces.clone().try_for_each(|face| stencil(name, &mut value.clone(), face, settings))
                })?;
            }
            other => return Err(unknown(other)),
        }
        words.finish()
    }

    fn block(&mut self, mut line: impl FnMut(&str, &mut Words) -> Result<(), Stop>) -> Result<(), Stop> {
        while let Some(mut words) = self.lines.command_in_block()? {
            line(words.word()?, &mut words)?;
            words.finish()?;
        }
        Ok(())
    }
}

fn depth(name: &str, words: &mut Words, settings: &mut Settings) -> Result<(), Stop> {
    let depth = &mut settings.state.depth;
    match name {
        "TEST" => depth.test = words.switch()?,
        "WRITE" => depth.write = words.switch()?,
        "CLAMP" => depth.clamp = words.switch()?,
        "COMPARE_OP" => depth.compare = words.variant()?,
        // As in Amber, this does not turn the test on.
        "BOUNDS" => settings.bounds.1 = [words.expect("min")?.float()?, words.expect("max")?.float()?],
        "BIAS" => {
            let mut field = |name| words.expect(name)?.float();
            let bias = DepthBias { constant: field("constant")?, clamp: field("clamp")?, slope: field("slope")? };
            settings.bias = (true, bias);
        }
        other => return Err(unknown(other)),
    }
    Ok(())
}

fn stencil(name: &str, words: &mut Words, face: usize, settings: &mut Settings) -> Result<(), Stop> {
    let stencil = &mut settings.state.stencil;
    let face = &mut stencil.faces[face];
    match name {
        "TEST" => stencil.test = words.switch()?,
        "FAIL_OP" => face.fail = words.variant()?,
        "PASS_OP" => face.pass = words.variant()?,
        "DEPTH_FAIL_OP" => face.depth_fail = words.variant()?,
        "COMPARE_OP" => face.compare = words.variant()?,
        "COMPARE_MASK" => face.compare_mask = words.number()?,
        "WRITE_MASK" => face.write_mask = words.number()?,
        "REFERENCE" => face.reference = words.number()?,
        other => return Err(unknown(other)),
    }
    Ok(())
}

fn blend(name: &str, words: &mut Words, settings: &mut Settings) -> Result<(), Stop> {
    settings.blend.0 = true;
    let equation = &mut settings.blend.1[usize::from(name.contains("ALPHA"))];
    match name {
        "SRC_COLOR_FACTOR" | "SRC_ALPHA_FACTOR" => equation.source = words.variant()?,
        "DST_COLOR_FACTOR" | "DST_ALPHA_FACTOR" => equation.destination = words.variant()?,
        "COLOR_OP" | "ALPHA_OP" => {
            // Amber's manual has the other spelling.
            let op = words.word()?.replace("substract", "subtract");
            equation.op = op.parse().map_err(|_| Stop::unsupported(format_args!("the advanced blend op `{op}`")))?;
        }
        other => return Err(unknown(other)),
    }
    Ok(())
}
