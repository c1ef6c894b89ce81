//! Blending, logic ops and write masks.

use tepui_core::op::eval::mask;

use super::{BlendOp, ColorState, Equation, Factor, LogicOp, State};
use crate::texel::Numeric;

/// Combines the two sources with a texel.
pub fn blend(state: &State, color: &ColorState, sources: [[Option<u32>; 4]; 2], texel: &mut [u8]) {
    let (format, mut channels) = (color.format, sources[0].map(|channel| channel.unwrap_or(0)));
    let old = texel.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
    if let Some(equations) = color.blend.filter(|_| state.logic_op.is_none() && !format.numeric.is_integer()) {
        let clamped = |color: [f32; 4]| match format.numeric {
            Numeric::Unorm | Numeric::Srgb => color.map(|channel| channel.clamp(0.0, 1.0)),
            Numeric::Snorm => color.map(|channel| channel.clamp(-1.0, 1.0)),
            _ => color,
        };
        let [source, second] = sources.map(|color| clamped(color.map(|channel| f32::from_bits(channel.unwrap_or(0)))));
        let (destination, constant) = (format.decode(old).map(f32::from_bits), clamped(state.blend_constant));
        let colors = Colors { source, second, destination, constant, is_signed: format.numeric == Numeric::Snorm };
        channels = [0, 1, 2, 3].map(|channel| colors.blend(equations[channel / 3], channel).to_bits());
    }
    let mut new = format.encode(channels);
    if let (Some(LogicOp(table)), false) = (state.logic_op, matches!(format.numeric, Numeric::Float | Numeric::Srgb)) {
        let rows = [new & old, new & !old, !new & old, !new & !old];
        new = (0..4).filter(|row| table >> row & 1 != 0).fold(0, |bits, row| bits | rows[row]);
    }
    let written = format.fields().rfold(0u128, |bits, (channel, width, _)| {
        let is_written = color.write_mask >> channel & 1 != 0 && sources[0][channel].is_some();
        bits << width | u128::from(if is_written { mask(width) } else { 0 })
    });
    texel.copy_from_slice(&(new & written | old & !written).to_le_bytes()[..texel.len()]);
}

struct Colors {
    source: [f32; 4],
    second: [f32; 4],
    destination: [f32; 4],
    constant: [f32; 4],
    /// Factors are clamped like the colours, which matters only when those can be negative.
    is_signed: bool,
}

impl Colors {
    fn blend(&self, equation: Equation, channel: usize) -> f32 {
        let (source, destination) = (self.source[channel], self.destination[channel]);
        let factor = |factor| self.factor(factor, channel).min(if self.is_signed { 1.0 } else { f32::INFINITY });
        let (new, old) = (source * factor(equation.source), destination * factor(equation.destination));
        match equation.op {
            BlendOp::Add => new + old,
            BlendOp::Subtract => new - old,
            BlendOp::ReverseSubtract => old - new,
            BlendOp::Min => source.min(destination),
            BlendOp::Max => source.max(destination),
        }
    }

    fn factor(&self, factor: Factor, channel: usize) -> f32 {
        let Colors { source, second, destination, constant, .. } = self;
        match factor {
            Factor::Zero => 0.0,
            Factor::One => 1.0,
            Factor::SrcColor => source[channel],
            Factor::OneMinusSrcColor => 1.0 - source[channel],
            Factor::DstColor => destination[channel],
            Factor::OneMinusDstColor => 1.0 - destination[channel],
            Factor::SrcAlpha => source[3],
            Factor::OneMinusSrcAlpha => 1.0 - source[3],
            Factor::DstAlpha => destination[3],
            Factor::OneMinusDstAlpha => 1.0 - destination[3],
            Factor::ConstantColor => constant[channel],
            Factor::OneMinusConstantColor => 1.0 - constant[channel],
            Factor::ConstantAlpha => constant[3],
            Factor::OneMinusConstantAlpha => 1.0 - constant[3],
            Factor::SrcAlphaSaturate if channel == 3 => 1.0,
            Factor::SrcAlphaSaturate => source[3].min(1.0 - destination[3]),
            Factor::Src1Color => second[channel],
            Factor::OneMinusSrc1Color => 1.0 - second[channel],
            Factor::Src1Alpha => second[3],
            Factor::OneMinusSrc1Alpha => 1.0 - second[3],
        }
    }
}
