//! Blends in the fragment shader.

use bevy_ecs::prelude::*;
use tepui_core::op::SystemValue;
use tepui_core::shader::{BakedState, IoKind, IoSlots, Location, Stage};
use tepui_core::{Builder, Def, Op, Progress, Rewriter, Shape, invalid};

use super::blend_state::{BlendOp, Equation, Factor, Format, LogicOp, Options, Target};
use super::interface::{Interface, InterfaceItem, surround, system_value};

const ALPHA: usize = 3;

/// Makes each colour output the value that its attachment should hold, from what it holds now, which is an input of
/// the kind `framebuffer`. The constant is the system value `blend_constant`. The second source is no longer output.
pub fn lower_blend(options: InMut<Options>, mut shader: Single<Interface>, mut rewriter: Rewriter) -> Progress {
    let (shader, logic_op) = (&mut *shader, options.logic_op);
    if options.targets.iter().any(|target| target.bits.iter().any(|&bits| bits > 32)) {
        return Err(invalid!("a channel has more than 32 bits"));
    }
    let mut targets = options.targets.iter().filter(|target| !target.only_replaces(logic_op)).peekable();
    if shader.info.stage != Stage::Fragment || targets.peek().is_none() || !shader.bake(BakedState::BLEND, &rewriter)? {
        return Ok(false);
    }
    for &target in targets {
        let location = Location::User(target.location);
        let shadows =
            [shader.shadow(&mut rewriter, location, 0, true)?, shader.shadow(&mut rewriter, location, 1, true)?];
        let (Some(slot), bits) = (shadows[0].slot, shadows[0].bits) else { continue };
        let blend = |b: &mut Builder| {
            let sources = shadows.map(|shadow| shader.current(b, shadow));
            let mut pixel = Pixel { shader, target, slot, sources };
            let channels = [0, 1, 2, 3].map(|channel| {
                let value = pixel.result(b, channel, logic_op);
                if target.is_integer() { b.u2u(value, bits) } else { b.f2f(value, bits) }
            });
            let color = b.vec(&channels);
            pixel.shader.store(b, slot, color);
        };
        surround(&mut rewriter, |_| {}, blend)?;
    }
    Ok(true)
}

impl Target {
    fn is_integer(self) -> bool {
        matches!(self.format, Format::Uint | Format::Sint)
    }

    fn takes_logic_ops(self) -> bool {
        !matches!(self.format, Format::Float | Format::Srgb)
    }

    fn only_replaces(self, logic_op: Option<LogicOp>) -> bool {
        self.write_mask & 15 == 15
            && match logic_op {
                Some(op) => op == LogicOp::Copy || !self.takes_logic_ops(),
                None => self.is_integer() || [self.color, self.alpha] == [Equation::default(); 2],
            }
    }
}

#[derive(Clone, Copy)]
enum Color {
    Source,
    SecondSource,
    Destination,
    Constant,
}

/// Builds one target's channels in 32 bits, and reads only what they need.
struct Pixel<'a, 'w, 's> {
    shader: &'a mut InterfaceItem<'w, 's>,
    target: Target,
    slot: IoSlots,
    sources: [[Option<Def>; 4]; 2],
}

impl Pixel<'_, '_, '_> {
    fn result(&mut self, b: &mut Builder, channel: usize, logic_op: Option<LogicOp>) -> Def {
        let target = self.target;
        match logic_op {
            _ if target.bits[channel] == 0 => self.read(b, Color::Source, channel),
            _ if target.write_mask >> channel & 1 == 0 => self.read(b, Color::Destination, channel),
            Some(op) if target.takes_logic_ops() => self.logic(b, op, channel),
            None if !target.is_integer() => self.blend(b, channel),
            _ => self.read(b, Color::Source, channel),
        }
    }

    fn read(&mut self, b: &mut Builder, color: Color, channel: usize) -> Def {
        let value = match color {
            Color::Source => self.sources[0][channel],
            Color::SecondSource => self.sources[1][channel],
            Color::Constant => Some(system_value(b, SystemValue::BlendConstant, channel as u8)),
            Color::Destination if self.target.bits[channel] == 0 => None,
            Color::Destination => {
                let slot = IoSlots { kind: IoKind::Framebuffer, component: channel as u8, ..self.slot };
                return self.shader.access(b, Op::LoadInput, Shape::B32, slot, &[]);
            }
        };
        match (value, self.target.format) {
            (None, _) if self.target.is_integer() => b.u32((channel == ALPHA).into()),
            (None, _) => b.float(32, if channel == ALPHA { 1.0 } else { 0.0 }),
            (Some(value), Format::Uint) => b.u2u(value, 32),
            (Some(value), Format::Sint) => b.i2i(value, 32),
            (Some(value), _) => {
                let value = b.f2f(value, 32);
                self.clamp(b, value)
            }
        }
    }

    /// A fixed-point attachment clamps the sources and the factors to its own range.
    fn clamp(&self, b: &mut Builder, value: Def) -> Def {
        match self.target.format {
            Format::Unorm | Format::Srgb => b.fsat(value),
            Format::Snorm => {
                let value = b.fmax(value, -1.0);
                b.fmin(value, 1.0)
            }
            _ => value,
        }
    }

    fn blend(&mut self, b: &mut Builder, channel: usize) -> Def {
        let Equation { op, src, dst } = if channel == ALPHA { self.target.alpha } else { self.target.color };
        let (src, dst) =
            if matches!(op, BlendOp::Min | BlendOp::Max) { (Factor::One, Factor::One) } else { (src, dst) };
        let [source, destination] = [(Color::Source, src), (Color::Destination, dst)].map(|(color, factor)| {
            // Even an infinity or a NaN counts for nothing.
            if factor == Factor::Zero {
                return b.u32(0);
            }
            let (value, factor) = (self.read(b, color, channel), self.factor(b, factor, channel));
            b.fmul(value, factor)
        });
        match op {
            BlendOp::Add => b.fadd(source, destination),
            BlendOp::Subtract => b.fsub(source, destination),
            BlendOp::ReverseSubtract => b.fsub(destination, source),
            BlendOp::Min => b.fmin(source, destination),
            BlendOp::Max => b.fmax(source, destination),
        }
    }

    fn factor(&mut self, b: &mut Builder, factor: Factor, channel: usize) -> Def {
        use Factor::*;
        let (color, channel, is_inverse) = match factor {
            Zero => return b.u32(0),
            SrcAlphaSaturate if channel != ALPHA => {
                let [alpha, room] = [SrcAlpha, OneMinusDstAlpha].map(|factor| self.factor(b, factor, channel));
                return b.fmin(alpha, room);
            }
            One | SrcAlphaSaturate => return b.float(32, 1.0),
            SrcColor | OneMinusSrcColor => (Color::Source, channel, factor != SrcColor),
            SrcAlpha | OneMinusSrcAlpha => (Color::Source, ALPHA, factor != SrcAlpha),
            DstColor | OneMinusDstColor => (Color::Destination, channel, factor != DstColor),
            DstAlpha | OneMinusDstAlpha => (Color::Destination, ALPHA, factor != DstAlpha),
            ConstantColor | OneMinusConstantColor => (Color::Constant, channel, factor != ConstantColor),
            ConstantAlpha | OneMinusConstantAlpha => (Color::Constant, ALPHA, factor != ConstantAlpha),
            Src1Color | OneMinusSrc1Color => (Color::SecondSource, channel, factor != Src1Color),
            Src1Alpha | OneMinusSrc1Alpha => (Color::SecondSource, ALPHA, factor != Src1Alpha),
        };
        let value = self.read(b, color, channel);
        if !is_inverse {
            return value;
        }
        let inverse = b.fsub(1.0, value);
        if self.target.format == Format::Snorm { b.fmin(inverse, 1.0) } else { inverse }
    }

    /// Works on the bits that the attachment stores.
    fn logic(&mut self, b: &mut Builder, op: LogicOp, channel: usize) -> Def {
        let (unused, is_signed) =
            (32 - u32::from(self.target.bits[channel]), matches!(self.target.format, Format::Snorm | Format::Sint));
        let scale = (!self.target.is_integer()).then(|| f64::from((u32::MAX >> unused >> u32::from(is_signed)).max(1)));
        let [source, destination] = [Color::Source, Color::Destination].map(|color| {
            let value = self.read(b, color, channel);
            let Some(scale) = scale else { return value };
            let scaled = b.fmul(value, scale);
            let rounded = b.fround_even(scaled);
            if is_signed { b.f2i32(rounded) } else { b.f2u32(rounded) }
        });
        // For each value of a source bit, the result is 0, 1, the destination's bit or its inverse.
        let [if_set, if_clear] = [op as u8 & 3, op as u8 >> 2].map(|table| match table {
            0 => b.u32(0),
            1 => destination,
            2 => b.not(destination),
            _ => b.u32(u32::MAX),
        });
        let difference = b.xor(if_set, if_clear);
        let changed = b.and(difference, source);
        let bits = b.xor(changed, if_clear);
        let aligned = b.shl(bits, unused);
        let stored = if is_signed { b.ishr(aligned, unused) } else { b.ushr(aligned, unused) };
        let Some(scale) = scale else { return stored };
        let scaled = if is_signed { b.i2f32(stored) } else { b.u2f32(stored) };
        let value = b.fdiv(scaled, scale);
        self.clamp(b, value)
    }
}
