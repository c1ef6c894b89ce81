//! Converts texels as an image view or a sampler would: from sRGB, by a swizzle, then from YCbCr.

use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{Binding, TexInst, TexOp, TexSources};
use tepui_core::shader::ScalarKind;
use tepui_core::{Builder, Def, Op, Result, Shape, View, invalid};

use super::lower_tex::least_resident;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextureView {
    #[serde(default)]
    set: u32,
    binding: u32,
    /// Decodes the colour channels. That comes after filtering, where hardware would do it before.
    #[serde(default)]
    srgb: bool,
    swizzle: Option<[Channel; 4]>,
    ycbcr: Option<Ycbcr>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
enum Channel { R, G, B, A, Zero, One }

/// As in Vulkan, luma is the green channel, Cb the blue and Cr the red.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ycbcr {
    model: Model,
    /// Whether the values leave headroom, as 16 to 235 do in 8 bits.
    #[serde(default)]
    narrow: bool,
    /// The size of a channel, from 8 to 16.
    bits: u8,
    /// For a planar image, the binding in the same set that has Cb and Cr, or one for each. The view's own has luma.
    #[serde(default)]
    chroma_bindings: Vec<u32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Model {
    /// Only the range is expanded.
    Identity,
    Bt601,
    Bt709,
    Bt2020,
}

impl TextureView {
    pub fn binding(&self) -> Binding {
        Binding { set: self.set, binding: self.binding }
    }

    /// Queries and comparisons give no texels.
    pub fn applies_to(&self, tex: &TexInst) -> bool {
        matches!(tex.op, TexOp::Sample | TexOp::Fetch | TexOp::Gather) && tex[TexSources::COMPARATOR].is_none()
    }

    /// Gives the converted result of an instruction. `emit` builds each read that it takes.
    pub fn read(
        &self,
        b: &mut Builder,
        mut tex: TexInst,
        mut emit: impl FnMut(&mut Builder, TexInst) -> Def,
    ) -> Result<Def> {
        let (is_float, bits) = (tex.image.texel.kind == ScalarKind::Float, tex.image.texel.bits);
        if !is_float && (self.srgb || self.ycbcr.is_some()) {
            return Err(invalid!("an image of integers is converted from sRGB or YCbCr"));
        }
        let swizzle = self.swizzle.unwrap_or([Channel::R, Channel::G, Channel::B, Channel::A]);
        // A gather picks its channel before it reads, and gives that of four texels.
        let gathered = (tex.op == TexOp::Gather).then(|| swizzle[usize::from(tex.channel)]);
        if let Some(channel) = gathered {
            self.ycbcr.as_ref().map_or(Ok(()), |_| Err(invalid!("a YCbCr image is gathered from")))?;
            tex.channel = channel as u8 % 4;
        }
        let stored = emit(b, tex);
        let mut stored = b.components(stored);
        if let Some(ycbcr) = &self.ycbcr {
            ycbcr.add_planes(b, tex, &mut stored, emit)?;
        }
        let mut texel = stored.clone();
        for (position, value) in texel[..4].iter_mut().enumerate() {
            *value = match gathered.unwrap_or(swizzle[position]) {
                Channel::Zero => b.constant(bits, 0),
                Channel::One if is_float => b.float(bits, 1.0),
                Channel::One => b.constant(bits, 1),
                channel => {
                    let value = stored[if gathered.is_some() { position } else { channel as usize }];
                    if self.srgb && !matches!(channel, Channel::A) { decode_srgb(b, value) } else { value }
                }
            };
        }
        if let Some(ycbcr) = &self.ycbcr {
            ycbcr.convert(b, &mut texel)?;
        }
        Ok(b.vec(&texel))
    }
}

fn decode_srgb(b: &mut Builder, encoded: Def) -> Def {
    let base = b.ffma(encoded, 1.0 / 1.055, 0.055 / 1.055);
    let logarithm = b.flog2(base);
    let exponent = b.fmul(logarithm, 2.4);
    let (is_dark, line, curve) = (b.fge(0.04045, encoded), b.fmul(encoded, 1.0 / 12.92), b.fexp2(exponent));
    b.select(is_dark, line, curve)
}

impl Ycbcr {
    /// Makes a texel of the first plane into one of the whole image.
    fn add_planes(
        &self,
        b: &mut Builder,
        tex: TexInst,
        texel: &mut Components,
        mut emit: impl FnMut(&mut Builder, TexInst) -> Def,
    ) -> Result<()> {
        // The channel of the whole that each channel of each plane is.
        let planes: &[&[usize]] = match self.chroma_bindings.len() {
            0 => return Ok(()),
            1 => &[&[2, 0]],
            2 => &[&[2], &[0]],
            _ => return Err(invalid!("an image has more than three planes")),
        };
        let [element] = b
            .matches(tex.handle, Op::Resource)
            .ok_or_else(|| invalid!("`lower_image_derefs` must run before planes are read"))?;
        if tex.op == TexOp::Fetch || tex[TexSources::OFFSET].is_some() {
            return Err(invalid!("a planar image is read by whole texels"));
        }
        (texel[1], texel[3]) = (texel[0], b.float(tex.image.texel.bits, 1.0));
        for (&binding, channels) in self.chroma_bindings.iter().zip(planes) {
            let mut plane = tex;
            plane.handle = b.emit(
                Op::Resource,
                Shape::B32,
                &[element],
                Binding { binding, ..b.attr(tex.handle) },
                b.flags(tex.handle),
            );
            let chroma = emit(b, plane);
            (0..).zip(*channels).for_each(|(from, &to)| texel[to] = b.extract(chroma, from));
            if tex.sparse {
                let code = b.extract(chroma, 4);
                texel[4] = least_resident(b, texel[4], code);
            }
        }
        Ok(())
    }

    fn convert(&self, b: &mut Builder, texel: &mut [Def]) -> Result<()> {
        if !(8..=16).contains(&self.bits) {
            return Err(invalid!("a YCbCr channel has {} bits", self.bits));
        }
        let (largest, step) = (f64::from((1 << self.bits) - 1), f64::from(1 << (self.bits - 8)));
        let [cr, luma, cb] = [0, 1, 2].map(|channel| {
            let (origin, span) = match (channel == 1, self.narrow) {
                (true, true) => (16.0 * step, 219.0 * step),
                (false, true) => (128.0 * step, 224.0 * step),
                (true, false) => return texel[channel],
                (false, false) => (128.0 * step, largest),
            };
            b.ffma(texel[channel], largest / span, -origin / span)
        });
        // The shares of red and blue in luma.
        let (red, blue) = match self.model {
            Model::Identity => {
                texel[..3].copy_from_slice(&[cr, luma, cb]);
                return Ok(());
            }
            Model::Bt601 => (0.299, 0.114),
            Model::Bt709 => (0.2126, 0.0722),
            Model::Bt2020 => (0.2627, 0.0593),
        };
        let (green, from_cr, from_cb): (f64, f64, f64) = (1.0 - red - blue, 2.0 - 2.0 * red, 2.0 - 2.0 * blue);
        let without_red = b.ffma(cr, -from_cr * red / green, luma);
        texel[0] = b.ffma(cr, from_cr, luma);
        texel[1] = b.ffma(cb, -from_cb * blue / green, without_red);
        texel[2] = b.ffma(cb, from_cb, luma);
        Ok(())
    }
}
