//! The options of `lower_blend`. Factors and ops have Vulkan's names.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub(super) targets: Vec<Target>,
    /// It turns blending off, and applies to all targets but those of floats.
    pub(super) logic_op: Option<LogicOp>,
}

/// A colour attachment.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    pub location: u32,
    pub format: Format,
    /// The size of each channel. One that is missing has 0, and a missing alpha reads as 1.
    pub bits: [u8; 4],
    pub color: Equation,
    pub alpha: Equation,
    /// A bit for each channel that is written.
    pub write_mask: u8,
}

impl Default for Target {
    fn default() -> Target {
        let replace = Equation::default();
        Target { location: 0, format: Format::Unorm, bits: [8; 4], color: replace, alpha: replace, write_mask: 15 }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Unorm,
    Snorm,
    /// An sRGB attachment, whose values the shader reads and writes as linear.
    Srgb,
    Float,
    Uint,
    Sint,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Equation {
    pub op: BlendOp,
    pub src: Factor,
    pub dst: Factor,
}

impl Default for Equation {
    fn default() -> Equation {
        Equation { op: BlendOp::Add, src: Factor::One, dst: Factor::Zero }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Factor {
    Zero, One, SrcAlphaSaturate,
    SrcColor, OneMinusSrcColor, SrcAlpha, OneMinusSrcAlpha,
    DstColor, OneMinusDstColor, DstAlpha, OneMinusDstAlpha,
    ConstantColor, OneMinusConstantColor, ConstantAlpha, OneMinusConstantAlpha,
    Src1Color, OneMinusSrc1Color, Src1Alpha, OneMinusSrc1Alpha,
}

/// Each number is a truth table. From the lowest bit: both set, the source alone, the destination alone, neither.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum LogicOp {
    Clear, And, AndReverse, Copy, AndInverted, NoOp, Xor, Or,
    Nor, Equivalent, Invert, OrReverse, CopyInverted, OrInverted, Nand, Set,
}
