//! Texel formats, and conversions between their bits and the 32-bit channels that shaders see.

use std::fmt::{self, Display};

use crate::op::eval::{f16_towards_zero, mask, sign_extend};
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    /// Under 16 bits, a float has no sign.
    Float,
    /// Alpha is `Unorm`.
    Srgb,
    /// Integers that shaders see as floats.
    Uscaled,
    Sscaled,
}

/// What the fields of a texel hold, from its lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    Rgba,
    Bgra,
    /// Shaders see it as red.
    Depth,
    Stencil,
}

/// An uncompressed format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The width of each channel, from the lowest bits.
    pub widths: &'static [u8],
    pub numeric: Numeric,
    pub channels: Channels,
    /// Its `VkFormat`.
    pub vulkan: u8,
}

macro_rules! formats {
    ($($channels:ident $widths:tt: $($numeric:ident $vulkan:literal),+;)+) => {
        &[$($(Format { widths: &$widths, numeric: Numeric::$numeric, channels: Channels::$channels,
            vulkan: $vulkan },)+)+]
    };
}

impl Format {
    /// The formats that a descriptor names on its own, and that shaders can store.
    pub const ALL: &[Format] = formats! {
        Rgba [8]: Unorm 9, Snorm 10, Uint 13, Sint 14;
        Rgba [8, 8]: Unorm 16, Snorm 17, Uint 20, Sint 21;
        Rgba [8, 8, 8, 8]: Unorm 37, Snorm 38, Uint 41, Sint 42;
        Rgba [16]: Unorm 70, Snorm 71, Uint 74, Sint 75, Float 76;
        Rgba [16, 16]: Unorm 77, Snorm 78, Uint 81, Sint 82, Float 83;
        Rgba [16, 16, 16, 16]: Unorm 91, Snorm 92, Uint 95, Sint 96, Float 97;
        Rgba [32]: Uint 98, Sint 99, Float 100;
        Rgba [32, 32]: Uint 101, Sint 102, Float 103;
        Rgba [32, 32, 32]: Uint 104, Sint 105, Float 106;
        Rgba [32, 32, 32, 32]: Uint 107, Sint 108, Float 109;
        Rgba [10, 10, 10, 2]: Unorm 64, Snorm 65, Uint 68, Sint 69;
        Rgba [11, 11, 10]: Float 122;
    };

    /// Those that only attachments, textures and vertex attributes have.
    pub const OTHERS: &[Format] = formats! {
        Stencil [8]: Uint 127;
        Depth [16]: Unorm 124;
        Depth [24]: Unorm 125;
        Depth [32]: Float 126;
        Rgba [8]: Uscaled 11, Sscaled 12, Srgb 15;
        Rgba [8, 8]: Uscaled 18, Sscaled 19, Srgb 22;
        Rgba [8, 8, 8]: Unorm 23, Snorm 24, Uscaled 25, Sscaled 26, Uint 27, Sint 28, Srgb 29;
        Bgra [8, 8, 8]: Unorm 30, Snorm 31, Uscaled 32, Sscaled 33, Uint 34, Sint 35, Srgb 36;
        Rgba [8, 8, 8, 8]: Uscaled 39, Sscaled 40, Srgb 43;
        Bgra [8, 8, 8, 8]: Unorm 44, Snorm 45, Uscaled 46, Sscaled 47, Uint 48, Sint 49, Srgb 50;
        Rgba [16]: Uscaled 72, Sscaled 73;
        Rgba [16, 16]: Uscaled 79, Sscaled 80;
        Rgba [16, 16, 16]: Unorm 84, Snorm 85, Uscaled 86, Sscaled 87, Uint 88, Sint 89, Float 90;
        Rgba [16, 16, 16, 16]: Uscaled 93, Sscaled 94;
        Rgba [10, 10, 10, 2]: Uscaled 66, Sscaled 67;
        Bgra [10, 10, 10, 2]: Unorm 58, Snorm 59, Uscaled 60, Sscaled 61, Uint 62, Sint 63;
        Bgra [5, 6, 5]: Unorm 4;
        Rgba [5, 6, 5]: Unorm 5;
        Bgra [5, 5, 5, 1]: Unorm 8;
    };
    pub const STENCIL: Format = Format::OTHERS[0];

    /// Each format, those of [`Format::ALL`] first.
    pub fn every() -> impl Iterator<Item = Format> {
        Format::ALL.iter().chain(Format::OTHERS).copied()
    }

    pub fn new(widths: &[u8], numeric: Numeric) -> Option<Format> {
        Format::every().find(|it| it.widths == widths && it.numeric == numeric && it.channels == Channels::Rgba)
    }

    /// Reads Vulkan's name, without `VK_FORMAT_`.
    pub fn named(name: &str) -> Option<Format> {
        let alias = name.strip_prefix("A8B8G8R8_").and_then(|rest| rest.strip_suffix("_PACK32"));
        let name = alias.map_or(name.to_owned(), |numeric| format!("R8G8B8A8_{numeric}"));
        Format::every().find(|format| format.to_string() == name)
    }

    pub fn bytes(self) -> usize {
        match self.widths {
            [24] => 4,
            widths => widths.iter().map(|&width| usize::from(width)).sum::<usize>() / 8,
        }
    }

    /// Whether its channels are not whole bytes.
    pub fn is_packed(self) -> bool {
        !self.widths[0].is_multiple_of(8)
    }

    /// The number 1, as a channel.
    pub fn one(self) -> u32 {
        if self.numeric.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// The channel, the width and the meaning of each field, from the lowest bits.
    pub fn fields(self) -> impl DoubleEndedIterator<Item = (usize, u8, Numeric)> {
        self.widths.iter().enumerate().map(move |(field, &width)| match (field, self.channels, self.numeric) {
            (3, _, Numeric::Srgb) => (3, width, Numeric::Unorm),
            (0..3, Channels::Bgra, numeric) => (2 - field, width, numeric),
            (.., numeric) => (field, width, numeric),
        })
    }

    /// The channels of a texel. A missing one is 0, or 1 if it is alpha.
    pub fn decode(self, mut texel: u128) -> [u32; 4] {
        let mut channels = [0, 0, 0, self.one()];
        for (channel, width, numeric) in self.fields() {
            channels[channel] = numeric.decode(texel as u64 & mask(width), width);
            texel >>= width;
        }
        channels
    }

    /// [Decodes](Self::decode) the bytes of a texel.
    pub fn read(self, bytes: &[u8]) -> [u32; 4] {
        self.decode(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    /// The texel nearest to these channels. Floats of under 16 bits round down, as Vulkan allows.
    pub fn encode(self, channels: [u32; 4]) -> u128 {
        self.fields().rfold(0, |texel, (channel, width, numeric)| {
            texel << width | u128::from(numeric.encode(channels[channel], width) & mask(width))
        })
    }

    /// [Encodes](Self::encode) into the bytes of a texel.
    pub fn write(self, channels: [u32; 4], bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.encode(channels).to_le_bytes()[..bytes.len()]);
    }
}

/// In a file, a format is Vulkan's name for it, in either case, with or without `VK_FORMAT_`.
impl<'de> serde::Deserialize<'de> for Format {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Format, D::Error> {
        let name = String::deserialize(deserializer)?.to_uppercase();
        let format = Format::named(name.trim_start_matches("VK_FORMAT_"));
        format.ok_or_else(|| serde::de::Error::custom(format!("no format `{name}`")))
    }
}

impl serde::Serialize for Format {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { self.vulkan.serialize(serializer) }
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let letters = match self.channels {
            Channels::Rgba => "RGBA",
            Channels::Bgra => "BGRA",
            Channels::Depth if self.widths == [24] => return write!(f, "X8_D24_UNORM_PACK32"),
            Channels::Depth => "D",
            Channels::Stencil => "S",
        };
        let mut channels: Vec<String> =
            letters.chars().zip(self.widths).map(|(c, width)| format!("{c}{width}")).collect();
        let numeric = match self.numeric {
            Numeric::Float if self.is_packed() => "UFLOAT".to_owned(),
            Numeric::Float => "SFLOAT".to_owned(),
            other => format!("{other:?}").to_uppercase(),
        };
        // The name of a packed format starts with its highest bits.
        if self.is_packed() {
            channels.reverse();
        }
        write!(f, "{}_{numeric}", channels.concat())?;
        if self.is_packed() { write!(f, "_PACK{}", 8 * self.bytes()) } else { Ok(()) }
    }
}

pub fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { libm::pow((value + 0.055) / 1.055, 2.4) }
}

fn linear_to_srgb(value: f64) -> f64 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * libm::pow(value, 1.0 / 2.4) - 0.055 }
}

impl Numeric {
    /// Whether shaders see integers.
    pub fn is_integer(self) -> bool {
        matches!(self, Numeric::Uint | Numeric::Sint)
    }

    fn decode(self, bits: u64, width: u8) -> u32 {
        let (largest, signed) = (mask(width), sign_extend(bits, width));
        match self {
            Numeric::Unorm => (bits as f32 / largest as f32).to_bits(),
            Numeric::Snorm => (signed as f32 / (largest >> 1) as f32).max(-1.0).to_bits(),
            Numeric::Srgb => (srgb_to_linear(bits as f64 / largest as f64) as f32).to_bits(),
            Numeric::Uscaled => (bits as f32).to_bits(),
            Numeric::Sscaled => (signed as f32).to_bits(),
            Numeric::Sint => signed as u32,
            // A smaller float is a half without its sign and its lowest bits.
            Numeric::Float if width < 32 => f16::from_bits((bits << (15 - width.min(15))) as u16).to_f32().to_bits(),
            Numeric::Uint | Numeric::Float => bits as u32,
        }
    }

    fn encode(self, channel: u32, width: u8) -> u64 {
        let (largest, value) = (mask(width), f32::from_bits(channel));
        let scaled = |lowest: f64, scale: u64| (f64::from(value).clamp(lowest, 1.0) * scale as f64).round_ties_even();
        match (self, width) {
            (Numeric::Unorm, _) => scaled(0.0, largest) as u64,
            (Numeric::Snorm, _) => scaled(-1.0, largest >> 1) as i64 as u64,
            (Numeric::Srgb, _) => Numeric::Unorm.encode((linear_to_srgb(value.into()) as f32).to_bits(), width),
            (Numeric::Uscaled, _) => Numeric::Uint.encode(value as u32, width),
            (Numeric::Sscaled, _) => Numeric::Sint.encode(value as i32 as u32, width),
            (Numeric::Uint, _) => largest.min(channel.into()),
            (Numeric::Sint, _) => i64::from(channel as i32).clamp(!(largest as i64 >> 1), largest as i64 >> 1) as u64,
            (Numeric::Float, 32) => channel.into(),
            (Numeric::Float, 16) => f16::from_f32(value).to_bits().into(),
            (Numeric::Float, _) if value.is_nan() => largest,
            (Numeric::Float, _) if value.is_sign_negative() => 0,
            (Numeric::Float, _) => f16_towards_zero(value.into()) >> (15 - width),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(name: &str, channels: [f32; 4]) -> u128 {
        Format::named(name).unwrap().encode(channels.map(f32::to_bits))
    }

    #[test]
    fn values_are_clamped_and_rounded() {
        assert_eq!(encoded("R8G8B8A8_UNORM", [f32::NAN, 2.0, 0.5, -1.0]), 0x0080_ff00);
        assert_eq!(encoded("R8G8_SNORM", [-3.0, 0.25, 1.0, 1.0]), 0x2081);
        assert_eq!(encoded("A2B10G10R10_UNORM_PACK32", [1.0, 0.0, 0.0, 0.4]), 0x4000_03ff);
        assert_eq!(encoded("B10G11R11_UFLOAT_PACK32", [1e9, -1.0, 1.0, 0.0]), 0x7bf | 0x1e0 << 22);
        assert_eq!(Format::named("R8G8_SINT").unwrap().encode([300, -300i32 as u32, 0, 0]), 0x807f);
    }

    #[test]
    fn decoding_loses_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for format in Format::every().filter(|format| format.widths != [24]) {
            for _ in 0..200 {
                let channels = format.decode(rng.u128(..));
                let is_nan = |&bits: &u32| format.numeric == Numeric::Float && f32::from_bits(bits).is_nan();
                assert!(channels.iter().any(is_nan) || format.decode(format.encode(channels)) == channels, "{format}");
            }
        }
    }
}
