//! The types of images and texel buffers.

use strum::{EnumString, FromRepr, IntoStaticStr};

use super::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dim {
    #[strum(serialize = "1d")]
    One,
    #[strum(serialize = "2d")]
    Two,
    #[strum(serialize = "3d")]
    Three,
    Cube,
    /// A texel buffer.
    Buffer,
    /// An input attachment.
    Subpass,
}

/// What a shader declares about the texels of an image. The numbers are SPIR-V's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
#[rustfmt::skip]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageFormat {
    #[default]
    Unknown,
    Rgba32f, Rgba16f, R32f, Rgba8, Rgba8Snorm, Rg32f, Rg16f, R11fG11fB10f, R16f,
    Rgba16, Rgb10A2, Rg16, Rg8, R16, R8, Rgba16Snorm, Rg16Snorm, Rg8Snorm, R16Snorm, R8Snorm,
    Rgba32i, Rgba16i, Rgba8i, R32i, Rg32i, Rg16i, Rg8i, R16i, R8i,
    Rgba32ui, Rgba16ui, Rgba8ui, R32ui, Rgb10A2ui, Rg32ui, Rg16ui, Rg8ui, R16ui, R8ui,
}

impl ImageFormat {
    /// The most channels that a texel can have.
    pub fn channels(self) -> u8 {
        use ImageFormat::*;
        match self {
            R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui => 1,
            Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui | Rg16ui | Rg8ui => 2,
            R11fG11fB10f => 3,
            _ => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Image {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// A texture or a uniform texel buffer, which is never written.
    pub sampled: bool,
    /// What a channel is to the shader.
    pub texel: Scalar,
    pub format: ImageFormat,
}

impl Image {
    /// Whether the dimension allows the layers and the samples.
    pub fn is_possible(self) -> bool {
        let has_layers = !matches!(self.dim, Dim::Three | Dim::Buffer | Dim::Subpass);
        (has_layers || !self.arrayed) && (matches!(self.dim, Dim::Two | Dim::Subpass) || !self.multisampled)
    }

    /// The components of its size: one for each axis, then the number of layers or of whole cubes.
    pub fn axes(self) -> u8 {
        let within_layer = match self.dim {
            Dim::One | Dim::Buffer => 1,
            Dim::Two | Dim::Cube | Dim::Subpass => 2,
            Dim::Three => 3,
        };
        within_layer + u8::from(self.arrayed)
    }

    /// The components of a coordinate: the position, the layer, then the sample. A cube is six layers.
    pub fn coordinates(self) -> u8 {
        if self.dim == Dim::Cube { 3 } else { self.axes() + u8::from(self.multisampled) }
    }
}
