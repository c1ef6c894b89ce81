//! Texel formats, and conversions between their bits and the 32-bit channels that shaders see.

use std::fmt::{self, Display};

use half::f16;
use tepui_core::op::eval::{f16_towards_zero, mask, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    /// Under 16 bits, a float has no sign.
    Float,
}

/// An uncompressed colour format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The width of each channel, from red in the lowest bits.
    pub widths: &'static [u8],
    pub numeric: Numeric,
    /// Its `VkFormat`.
    pub vulkan: u8,
    /// Its number in an RDNA3 descriptor.
    pub rdna: u8,
}

macro_rules! formats {
    ($($widths:tt: $($numeric:ident $vulkan:literal $rdna:literal),+;)+) => {
        &[$($(Format { widths: &$widths, numeric: Numeric::$numeric, vulkan: $vulkan, rdna: $rdna },)+)+]
    };
}

impl Format {
    pub const ALL: &[Format] = formats! {
        [8]: Unorm 9 1, Snorm 10 2, Uint 13 5, Sint 14 6;
        [8, 8]: Unorm 16 14, Snorm 17 15, Uint 20 18, Sint 21 19;
        [8, 8, 8, 8]: Unorm 37 42, Snorm 38 43, Uint 41 46, Sint 42 47;
        [16]: Unorm 70 7, Snorm 71 8, Uint 74 11, Sint 75 12, Float 76 13;
        [16, 16]: Unorm 77 23, Snorm 78 24, Uint 81 27, Sint 82 28, Float 83 29;
        [16, 16, 16, 16]: Unorm 91 51, Snorm 92 52, Uint 95 55, Sint 96 56, Float 97 57;
        [32]: Uint 98 20, Sint 99 21, Float 100 22;
        [32, 32]: Uint 101 48, Sint 102 49, Float 103 50;
        [32, 32, 32]: Uint 104 58, Sint 105 59, Float 106 60;
        [32, 32, 32, 32]: Uint 107 61, Sint 108 62, Float 109 63;
        [10, 10, 10, 2]: Unorm 64 36, Snorm 65 37, Uint 68 40, Sint 69 41;
        [11, 11, 10]: Float 122 30;
    };

    pub fn new(widths: &[u8], numeric: Numeric) -> Option<Format> {
        Format::ALL.iter().copied().find(|format| format.widths == widths && format.numeric == numeric)
    }

    /// Reads Vulkan's name, without `VK_FORMAT_`.
    pub fn named(name: &str) -> Option<Format> {
        Format::ALL.iter().copied().find(|format| format.to_string() == name)
    }

    pub fn bytes(self) -> usize {
        self.widths.iter().map(|&width| usize::from(width)).sum::<usize>() / 8
    }

    /// Whether its channels are not whole bytes.
    pub fn is_packed(self) -> bool {
        !self.widths[0].is_multiple_of(8)
    }

    /// The number 1, as a channel.
    pub fn one(self) -> u32 {
        if matches!(self.numeric, Numeric::Uint | Numeric::Sint) { 1 } else { 1f32.to_bits() }
    }

    /// The channels of a texel. A missing one is 0, or 1 if it is alpha.
    pub fn decode(self, mut texel: u128) -> [u32; 4] {
        let mut channels = [0, 0, 0, self.one()];
        for (channel, &width) in channels.iter_mut().zip(self.widths) {
            *channel = self.numeric.decode(texel as u64 & mask(width), width);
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
        let fields = self.widths.iter().zip(channels).rev();
        fields.fold(0, |texel, (&width, channel)| {
            texel << width | u128::from(self.numeric.encode(channel, width) & mask(width))
        })
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut channels: Vec<String> =
            "RGBA".chars().zip(self.widths).map(|(c, width)| format!("{c}{width}")).collect();
        let numeric = match self.numeric {
            Numeric::Float if self.is_packed() => "UFLOAT".to_owned(),
            Numeric::Float => "SFLOAT".to_owned(),
            other => format!("{other:?}").to_uppercase(),
        };
        // The name of a packed format starts with its highest bits.
        if self.is_packed() {
            channels.reverse();
        }
        write!(f, "{}_{numeric}{}", channels.concat(), if self.is_packed() { "_PACK32" } else { "" })
    }
}

impl Numeric {
    fn decode(self, bits: u64, width: u8) -> u32 {
        let (largest, signed) = (mask(width), sign_extend(bits, width));
        match self {
            Numeric::Unorm => (bits as f32 / largest as f32).to_bits(),
            Numeric::Snorm => (signed as f32 / (largest >> 1) as f32).max(-1.0).to_bits(),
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
        for format in Format::ALL {
            for _ in 0..200 {
                let channels = format.decode(rng.u128(..));
                let is_nan = |&bits: &u32| format.numeric == Numeric::Float && f32::from_bits(bits).is_nan();
                assert!(channels.iter().any(is_nan) || format.decode(format.encode(channels)) == channels, "{format}");
            }
        }
    }
}
