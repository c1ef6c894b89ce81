//! The fields that only image instructions have.

/// How an instruction addresses an image. The numbers are those of the `DIM` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    One,
    Two,
    Three,
    Cube,
    OneArray,
    TwoArray,
    TwoMsaa,
    TwoMsaaArray,
}

impl Dim {
    pub const ALL: [Dim; 8] =
        [Dim::One, Dim::Two, Dim::Three, Dim::Cube, Dim::OneArray, Dim::TwoArray, Dim::TwoMsaa, Dim::TwoMsaaArray];

    /// The address is the position, then the layer, then the sample.
    pub fn address_dwords(self) -> u32 {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }

    pub(super) fn name(self) -> &'static str {
        ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"][self as usize]
    }
}

/// The immediate of an image instruction. It packs as the low bits of the first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFields {
    pub dim: Dim,
    /// The channels that have a data register each.
    pub dmask: u8,
    /// It means nothing without a sampler, but stores and atomics must set it.
    pub unorm: bool,
    /// The address registers after the first are named by the bytes of [`Inst::literal`](super::Inst::literal).
    pub scattered: bool,
}

impl ImageFields {
    pub fn pack(self) -> i32 {
        i32::from(self.dmask) << 8 | i32::from(self.unorm) << 7 | (self.dim as i32) << 2 | i32::from(self.scattered)
    }

    #[inline]
    pub fn unpack(imm: i32) -> ImageFields {
        let dim = Dim::ALL[imm as usize >> 2 & 7];
        ImageFields { dim, dmask: (imm >> 8 & 15) as u8, unorm: imm & 128 != 0, scattered: imm & 1 != 0 }
    }
}
