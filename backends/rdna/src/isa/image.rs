//! The fields that only image instructions have.

use super::{Format, Opcode};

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

    /// How many coordinates have gradients. A cube has those of its face.
    pub fn axes(self) -> u32 {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }

    pub(super) fn name(self) -> &'static str {
        ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"][self as usize]
    }
}

/// The immediate of an image instruction. It packs as the low bits of the first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFields {
    pub dim: Dim,
    /// The channels that have a data register each. A gather names one channel, and gets four texels of it.
    pub dmask: u8,
    /// Coordinates count texels. It means nothing without a sampler, but stores and atomics must set it.
    pub unorm: bool,
    /// The address registers after the first are named by the bytes of [`Inst::literal`](super::Inst::literal).
    /// On gfx1100 the fifth starts a run of all that remain; on gfx1030 see [`Form::LongAddress`](super::Form).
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

bitflags::bitflags! {
    /// What an image opcode's mnemonic says. An address holds the offset, the bias, the reference, the gradients along
    /// x, those along y, the coordinates, and the level or the clamp.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ImageOperands: u16 {
        const SAMPLE = 1;
        const GATHER = 1 << 1;
        /// Six bits for each axis, a byte apart.
        const OFFSET = 1 << 2;
        const BIAS = 1 << 3;
        const COMPARE = 1 << 4;
        const GRADIENTS = 1 << 5;
        /// A float when sampling, and otherwise an integer.
        const LEVEL = 1 << 6;
        const LEVEL_ZERO = 1 << 7;
        /// The least level.
        const CLAMP = 1 << 8;
        /// The gradients are halves.
        const G16 = 1 << 9;
    }
}

impl ImageOperands {
    pub(super) const fn of_mnemonic(name: &str) -> ImageOperands {
        let (mut operands, mut rest) = (ImageOperands::empty(), name.as_bytes());
        while let [_, tail @ ..] = rest {
            operands = operands.union(match rest {
                [b'_', b's', b'a', ..] => Self::SAMPLE,
                [b'_', b'g', b'a', ..] => Self::GATHER,
                [b'_', b'o'] | [b'_', b'o', b'_', ..] => Self::OFFSET,
                [b'_', b'b', ..] => Self::BIAS,
                [b'_', b'c'] | [b'_', b'c', b'_', ..] => Self::COMPARE,
                [b'_', b'd'] | [b'_', b'd', b'_', ..] => Self::GRADIENTS,
                [b'_', b'l'] | [b'_', b'l', b'_', ..] | [b'_', b'm', b'i', b'p'] => Self::LEVEL,
                [b'_', b'l', b'z', ..] => Self::LEVEL_ZERO,
                [b'_', b'c', b'l', ..] => Self::CLAMP,
                [b'_', b'g', b'1', ..] => Self::G16,
                _ => Self::empty(),
            });
            rest = tail;
        }
        operands
    }

    /// The sample or gather with exactly these operands. Both chips have the same ones.
    #[inline]
    pub fn opcode(self) -> Option<Opcode> {
        static SAMPLING: [Option<Opcode>; ImageOperands::all().bits() as usize + 1] = {
            let (mut table, mut index) = ([None; _], 0);
            while index < Opcode::ALL.len() {
                let info = Opcode::ALL[index].info();
                if info.image.intersects(ImageOperands::SAMPLE.union(ImageOperands::GATHER)) {
                    table[info.image.bits() as usize] = Some(Opcode::ALL[index]);
                }
                index += 1;
            }
            table
        };
        SAMPLING[usize::from(self.bits())]
    }
}

impl Opcode {
    /// How many registers the address of an image instruction takes. With `a16`, coordinates and the level are halves.
    pub fn image_address_dwords(self, dim: Dim, a16: bool) -> u32 {
        use ImageOperands as Operands;
        if self == Opcode::image_get_resinfo {
            return 1;
        }
        let count = |wanted: Operands| (self.info().image & wanted).bits().count_ones();
        let packed = |values: u32, is_half: bool| if is_half { values.div_ceil(2) } else { values };
        count(Operands::OFFSET | Operands::BIAS | Operands::COMPARE)
            + 2 * count(Operands::GRADIENTS) * packed(dim.axes(), count(Operands::G16) > 0)
            + packed(dim.address_dwords() + count(Operands::LEVEL | Operands::CLAMP), a16)
    }

    #[inline]
    pub const fn has_sampler(self) -> bool {
        matches!(self.info().format, Format::Mimg) && !self.info().src[2].is_none()
    }

    /// Whether this takes differences across a quad, and so needs its helper lanes' coordinates.
    pub fn has_implicit_gradients(self) -> bool {
        let explicit = ImageOperands::GRADIENTS | ImageOperands::LEVEL | ImageOperands::LEVEL_ZERO;
        self.has_sampler() && !self.info().image.intersects(explicit)
    }
}
