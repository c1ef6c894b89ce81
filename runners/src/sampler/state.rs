//! The state of a sampler. The variants of each enum have Vulkan's names, in lower case, and Vulkan's numbers.

use strum::{EnumString, FromRepr};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub magnify: Filter,
    pub minify: Filter,
    pub mipmap: Filter,
    pub address: [AddressMode; 3],
    pub border: Border,
    /// Only Vulkan needs to be told.
    pub has_integer_border: bool,
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// For the instructions that have a comparator.
    pub compare: Option<CompareOp>,
    /// Coordinates count texels.
    pub unnormalized: bool,
}

impl Default for Sampler {
    fn default() -> Sampler {
        Sampler {
            magnify: Filter::Nearest,
            minify: Filter::Nearest,
            mipmap: Filter::Nearest,
            address: [AddressMode::Repeat; 3],
            border: Border::TransparentBlack,
            has_integer_border: false,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 15.0,
            compare: None,
            unnormalized: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case")]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum AddressMode { Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge }

/// Of floats or of integers, as the image is. Vulkan's number for floats is twice this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum Border { TransparentBlack, OpaqueBlack, OpaqueWhite }

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[rustfmt::skip]
pub enum CompareOp { Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, #[default] Always }

impl CompareOp {
    /// The number of an op has a bit for each order in which it holds.
    pub fn holds<T: PartialOrd>(self, new: T, stored: T) -> bool {
        match new.partial_cmp(&stored) {
            Some(order) => self as u8 >> (order as i8 + 1) & 1 != 0,
            None => matches!(self, CompareOp::NotEqual | CompareOp::Always),
        }
    }
}
