//! Fixed-function state. The variants of each enum have Vulkan's names, in lower case, and Vulkan's numbers.

use strum::{EnumString, FromRepr};
use tepui_rdna::state::{self, ColorTarget, PipelineState};

use crate::sampler::CompareOp;
use crate::texel::Format;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub vertex_bindings: Vec<VertexBinding>,
    pub attributes: Vec<Attribute>,
    pub topology: Topology,
    pub primitive_restart: bool,
    pub patch_control_points: u32,
    /// The whole framebuffer, if there is none.
    pub viewport: Option<Viewport>,
    pub polygon_mode: PolygonMode,
    pub culls_front: bool,
    pub culls_back: bool,
    pub front_is_clockwise: bool,
    pub discards_primitives: bool,
    pub line_width: f32,
    pub samples: u32,
    /// By location.
    pub colors: Vec<Option<ColorState>>,
    /// Takes the place of blending.
    pub logic_op: Option<LogicOp>,
    pub blend_constant: [f32; 4],
    pub depth: DepthState,
    pub stencil: StencilState,
}

impl State {
    /// What the compiler needs to know of valid state: the formats of the vertices and of the colour targets.
    pub fn formats(&self) -> PipelineState {
        let attributes = self.attributes.iter().map(|&Attribute { location, binding, offset, format }| {
            let VertexBinding { stride, divisor } = self.vertex_bindings[binding as usize];
            state::Attribute { location, binding, offset, format, stride, divisor }
        });
        let targets =
            (0..).zip(&self.colors).filter_map(|(location, it)| Some(ColorTarget { location, format: (*it)?.format }));
        PipelineState {
            attributes: Some(attributes.collect()),
            targets: Some(targets.collect()),
            ..PipelineState::default()
        }
    }
}

impl Default for State {
    fn default() -> State {
        State {
            vertex_bindings: Vec::new(),
            attributes: Vec::new(),
            topology: Topology::TriangleList,
            primitive_restart: false,
            patch_control_points: 3,
            viewport: None,
            polygon_mode: PolygonMode::Fill,
            culls_front: false,
            culls_back: false,
            front_is_clockwise: false,
            discards_primitives: false,
            line_width: 1.0,
            samples: 1,
            colors: Vec::new(),
            logic_op: None,
            blend_constant: [0.0; 4],
            depth: DepthState::default(),
            stencil: StencilState::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexBinding {
    pub stride: u32,
    /// With it, an element serves this many instances, or all of them if it is 0. Without, it serves a vertex.
    pub divisor: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub location: u32,
    pub binding: u32,
    pub offset: u32,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[rustfmt::skip]
pub enum Topology {
    PointList, LineList, LineStrip, TriangleList, TriangleStrip, TriangleFan,
    LineListWithAdjacency, LineStripWithAdjacency, TriangleListWithAdjacency, TriangleStripWithAdjacency,
    PatchList,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub corner: [f32; 2],
    pub size: [f32; 2],
    pub depths: [f32; 2],
}

impl Viewport {
    pub fn whole(size: [u32; 2]) -> Viewport {
        Viewport { corner: [0.0; 2], size: size.map(|side| side as f32), depths: [0.0, 1.0] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum PolygonMode {
    Fill,
    Line,
    Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorState {
    pub format: Format,
    /// For colour, then for alpha.
    pub blend: Option<[Equation; 2]>,
    /// A bit for each channel, from red.
    pub write_mask: u8,
}

impl ColorState {
    pub fn replacing(format: Format) -> ColorState {
        ColorState { format, blend: None, write_mask: 15 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equation {
    pub op: BlendOp,
    pub source: Factor,
    pub destination: Factor,
}

impl Default for Equation {
    fn default() -> Equation {
        Equation { op: BlendOp::Add, source: Factor::One, destination: Factor::Zero }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[rustfmt::skip]
pub enum BlendOp { Add, Subtract, ReverseSubtract, Min, Max }

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[rustfmt::skip]
pub enum Factor {
    Zero, One, SrcColor, OneMinusSrcColor, DstColor, OneMinusDstColor, SrcAlpha, OneMinusSrcAlpha,
    DstAlpha, OneMinusDstAlpha, ConstantColor, OneMinusConstantColor, ConstantAlpha, OneMinusConstantAlpha,
    SrcAlphaSaturate, Src1Color, OneMinusSrc1Color, Src1Alpha, OneMinusSrc1Alpha,
}

/// Vulkan's number, which is a truth table. From the lowest bit: both set, the source alone, the destination alone,
/// neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogicOp(pub u8);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthState {
    pub format: Option<Format>,
    pub test: bool,
    pub write: bool,
    pub compare: CompareOp,
    /// Clamps to the viewport's depths instead of clipping.
    pub clamp: bool,
    pub bounds: Option<[f32; 2]>,
    pub bias: Option<DepthBias>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StencilState {
    pub is_attached: bool,
    pub test: bool,
    /// The front, then the back.
    pub faces: [StencilFace; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilFace {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: CompareOp,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

impl Default for StencilFace {
    fn default() -> StencilFace {
        let (fail, pass, depth_fail) = (StencilOp::Keep, StencilOp::Keep, StencilOp::Keep);
        let compare = CompareOp::Always;
        StencilFace { fail, pass, depth_fail, compare, compare_mask: 255, write_mask: 255, reference: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[rustfmt::skip]
pub enum StencilOp {
    Keep, Zero, Replace, IncrementAndClamp, DecrementAndClamp, Invert, IncrementAndWrap, DecrementAndWrap,
}
