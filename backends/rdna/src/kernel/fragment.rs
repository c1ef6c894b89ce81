//! What a fragment shader expects, and what it leaves.

use tepui_core::shader::Location;

use super::{Chip, ParameterPlace, VertexLaunch, bits};

/// The most colour targets.
pub const TARGETS: u32 = 8;

/// A fragment wave holds quads of four lanes, possibly of different primitives.
///
/// | Register | Content |
/// |---|---|
/// | From `s0` | The user SGPRs, of which RADV makes the first two the address of the [ring table](super::rings) |
/// | Next | The primitive mask, which must be in `m0` for every parameter load |
/// | Next, if `reads_provoking_vertex` | Two bits for each quad: which of the hardware's vertices is the API's first |
/// | Next, on gfx1030 with scratch memory | The wave's scratch offset |
/// | From `v0` | The [`PixelValues`] of `allocated`, in order. Only those of `enabled` are written. |
///
/// `exec` starts without the helper lanes, whose VGPRs are written all the same.
///
/// An interpolated input has the coefficients P0, P10 = P1 - P0 and P20 = P2 - P0, and is P0 + i P10 + j P20. A flat one
/// has the provoking vertex's bits in P0. `lds_param_load` writes the three to the first lanes of each quad that has
/// an active lane, and `v_interp_p10_f32` and `v_interp_p2_f32` read them from there.
///
/// Depth is exported before colours. Colour exports are numbered without gaps: see [`FragmentLaunch::color_target`].
/// The last export has `done`, and on gfx1030 `valid_mask`; the pixels outside `exec` are then killed. A shader with
/// nothing to export still needs an empty one if it kills, to `null` on gfx1030 and to the first colour on gfx1100.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FragmentLaunch {
    /// `SPI_PS_INPUT_ENA`. It needs a barycentric, and a perspective one if it has `W`.
    pub enabled: PixelValues,
    /// `SPI_PS_INPUT_ADDR`, which includes `enabled`.
    pub allocated: PixelValues,
    pub reads_provoking_vertex: bool,
    /// By attribute number. Those that may come from a primitive, as its id does, are last.
    pub inputs: Vec<PixelInput>,
    /// By location.
    pub color_formats: [ExportFormat; TARGETS as usize],
    /// Location 1 is the second source of blending. gfx1100 exports the pair to the dual-source targets: the first
    /// export has both sources of each even lane, in it and in the next lane, and the second those of each odd lane.
    pub dual_source: bool,
    /// These three are x, y and z of the depth export, unless the mask comes without depth: see
    /// [`FragmentLaunch::depth_format`].
    pub writes_depth: bool,
    pub writes_stencil: bool,
    pub writes_sample_mask: bool,
    /// `CONSERVATIVE_Z_EXPORT`: 1 if the depth only gets less, and 2 if only greater.
    pub conservative_depth: u8,
    pub kills: bool,
    pub writes_memory: bool,
    pub early_tests: bool,
    pub post_depth_coverage: bool,
    /// It runs once for each sample.
    pub per_sample: bool,
}

/// What the hardware can put in a fragment's VGPRs. A barycentric is i and j.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PixelValues(u16);

bitflags::bitflags! {
    impl PixelValues: u16 {
        const PERSPECTIVE_SAMPLE = 1;
        const PERSPECTIVE_CENTER = 1 << 1;
        const PERSPECTIVE_CENTROID = 1 << 2;
        /// i/w, j/w and 1/w.
        const PULL_MODEL = 1 << 3;
        const LINEAR_SAMPLE = 1 << 4;
        const LINEAR_CENTER = 1 << 5;
        const LINEAR_CENTROID = 1 << 6;
        const LINE_STIPPLE = 1 << 7;
        /// The position, at the sample if the shader runs for each.
        const X = 1 << 8;
        const Y = 1 << 9;
        const Z = 1 << 10;
        /// The reciprocal of `FragCoord.w`.
        const W = 1 << 11;
        /// A float that is positive at the front.
        const FRONT_FACE = 1 << 12;
        /// The shading rate in bits 5:2, the sample in 11:8 and the layer in 28:16.
        const ANCILLARY = 1 << 13;
        /// The covered samples of the pixel, even if only one of them is shaded.
        const COVERAGE = 1 << 14;
        /// The pixel's column and row, 16 bits each.
        const PIXEL = 1 << 15;

        const PERSPECTIVE = 0x0f;
        const BARYCENTRICS = 0x7f;
    }
}

impl PixelValues {
    pub fn vgprs(self) -> u32 {
        let count = |wanted: PixelValues| (self & wanted).bits().count_ones();
        count(PixelValues::all()) + count(PixelValues::BARYCENTRICS) + count(PixelValues::PULL_MODEL)
    }

    /// The first VGPR of one of these values.
    pub fn vgpr_of(self, value: PixelValues) -> u32 {
        (self & PixelValues::from_bits_retain(value.bits() - 1)).vgprs()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PixelInput {
    Interpolated(Location),
    Flat(Location),
    /// The coefficients are the bits of the three vertices, in the API's order.
    PerVertex(Location),
    /// Interpolated, in x and y.
    PointCoord,
}

/// How the hardware reads the registers of an export. The numbers are those of `SPI_SHADER_COL_FORMAT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::FromRepr, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    #[default]
    None,
    R32,
    Rg32,
    /// Alpha is the second channel.
    Ra32,
    /// These five have two channels in each of the first two registers.
    Float16,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Rgba32,
}

impl ExportFormat {
    pub fn is_packed(self) -> bool {
        (ExportFormat::Float16 as u8..=ExportFormat::Sint16 as u8).contains(&(self as u8))
    }

    /// The channels that it carries, a bit each.
    pub fn channels(self) -> u8 {
        match self {
            ExportFormat::None => 0,
            ExportFormat::R32 => 1,
            ExportFormat::Rg32 => 3,
            ExportFormat::Ra32 => 9,
            _ => 15,
        }
    }
}

impl FragmentLaunch {
    /// The number of the export for a location.
    pub fn color_target(&self, location: usize) -> u8 {
        self.color_formats[..location].iter().filter(|&&format| format != ExportFormat::None).count() as u8
    }

    /// `SPI_SHADER_Z_FORMAT`. As `Uint16`, the stencil is the high half of x, and the mask is y.
    pub fn depth_format(&self) -> ExportFormat {
        match (self.writes_depth, self.writes_stencil, self.writes_sample_mask) {
            (true, _, true) => ExportFormat::Rgba32,
            (false, _, true) => ExportFormat::Uint16,
            (_, true, _) => ExportFormat::Rg32,
            (true, ..) => ExportFormat::R32,
            _ => ExportFormat::None,
        }
    }

    /// `SPI_SHADER_COL_FORMAT`.
    pub fn spi_shader_col_format(&self) -> u32 {
        let formats = self.color_formats.iter().rev().filter(|&&format| format != ExportFormat::None);
        formats.fold(0, |word, &format| word << 4 | format as u32)
    }

    /// `CB_SHADER_MASK`.
    pub fn cb_shader_mask(&self) -> u32 {
        self.color_formats.iter().rev().fold(0, |word, format| word << 4 | u32::from(format.channels()))
    }

    /// `DB_SHADER_CONTROL`.
    pub fn db_shader_control(&self) -> u32 {
        let flags = [
            (self.writes_depth, 0),
            (self.writes_stencil, 1),
            (self.early_tests || !self.writes_memory, 4),
            (self.kills, 6),
            (self.writes_sample_mask, 8),
            (self.writes_memory, 9),
            (self.writes_memory, 10),
            (self.early_tests, 12),
            (self.post_depth_coverage, 23),
        ];
        bits(&flags) | u32::from(self.conservative_depth) << 13
    }

    /// `SPI_PS_INPUT_CNTL_0` and those after it, which join the inputs to a vertex shader. What that lacks reads as 0.
    pub fn spi_ps_input_cntl(&self, vertex: &VertexLaunch, chip: Chip) -> impl Iterator<Item = u32> {
        use input_control::*;
        self.inputs.iter().map(move |&input| {
            let (location, mode) = match input {
                PixelInput::Interpolated(location) => (location, 0),
                PixelInput::Flat(location) => (location, FLAT),
                PixelInput::PerVertex(location) => (location, FLAT | NO_SLOT | API_ORDER),
                PixelInput::PointCoord => return POINT_COORD | NO_SLOT,
            };
            match vertex.place_of(location).unwrap_or(ParameterPlace::Constant(0)) {
                ParameterPlace::Vertex(slot) => u32::from(slot) | mode,
                ParameterPlace::Primitive(slot) => u32::from(slot) | if chip == Chip::Gfx1100 { PRIMITIVE } else { 0 },
                ParameterPlace::Constant(ones) => NO_SLOT | u32::from(ones) << 8,
            }
        })
    }
}

/// Bits of `SPI_PS_INPUT_CNTL`, above the slot.
pub mod input_control {
    /// A constant, from bits 9:8; or with [`FLAT`], the slot's bits at each vertex.
    pub const NO_SLOT: u32 = 1 << 5;
    pub const FLAT: u32 = 1 << 10;
    pub const API_ORDER: u32 = 1 << 11;
    pub const PRIMITIVE: u32 = 1 << 12;
    pub const POINT_COORD: u32 = 1 << 17;
}
