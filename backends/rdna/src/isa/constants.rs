//! Inline constants and literals, as each operand type reads them.

use super::{OperandType, Reg};

const FIRST_FLOAT: u16 = 240;

pub(super) const FLOAT_NAMES: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const HALVES: [u64; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const SINGLES: [u64; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
const DOUBLES: [u64; 9] = [
    0x3fe0 << 48,
    0xbfe0 << 48,
    0x3ff0 << 48,
    0xbff0 << 48,
    0x4000 << 48,
    0xc000 << 48,
    0x4010 << 48,
    0xc010 << 48,
    0x3fc4_5f30_6dc9_c882,
];

impl OperandType {
    /// How many bits of a 64-bit constant this type does not see.
    #[inline]
    const fn unread_bits(self) -> u32 {
        match self {
            Self::B16 | Self::I16 | Self::F16 => 48,
            Self::B64 | Self::I64 | Self::F64 | Self::Mask => 0,
            _ => 32,
        }
    }

    /// A 16-bit integer operand reads the low half of the f32 constant; a packed f16 one gets a zero high half.
    #[inline]
    const fn float_constants(self) -> &'static [u64; 9] {
        match self {
            Self::F16 | Self::PackedF16 => &HALVES,
            Self::B64 | Self::I64 | Self::F64 => &DOUBLES,
            _ => &SINGLES,
        }
    }

    /// The value that an operand of this type reads from a literal.
    pub const fn expand_literal(self, literal: u32) -> u64 {
        match self {
            Self::F64 => (literal as u64) << 32,
            Self::I64 => literal as i32 as u64,
            _ => literal as u64,
        }
    }
}

impl Reg {
    /// The inline constant that an operand of this type reads as `bits`. Bits above its width are ignored; a
    /// packed operand is 32 bits wide, and a mask 64.
    #[inline]
    pub fn inline(bits: u64, ty: OperandType) -> Option<Reg> {
        let unread = ty.unread_bits();
        let top = bits << unread;
        Reg::inline_integer((top as i64) >> unread).or_else(|| {
            let index = ty.float_constants().iter().position(|&float| float == top >> unread)?;
            (!matches!(ty, OperandType::Mask | OperandType::PackedBf16)).then_some(Reg(FIRST_FLOAT + index as u16))
        })
    }

    /// The inline constant for an integer from -16 to 64.
    #[inline]
    pub const fn inline_integer(value: i64) -> Option<Reg> {
        match value {
            0..=64 => Some(Reg(128 + value as u16)),
            -16..=-1 => Some(Reg((192 - value) as u16)),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_inline(self) -> bool {
        matches!(self.0, 128..=208 | 240..=248)
    }

    /// What an operand of this type reads from this inline constant, with zeros above its width.
    pub fn inline_value(self, ty: OperandType) -> Option<u64> {
        let value = match self.as_integer() {
            Some(integer) => integer as u64,
            None => ty.float_constants()[self.float_index()?],
        };
        Some(value & (u64::MAX >> ty.unread_bits()))
    }

    pub(super) fn as_integer(self) -> Option<i64> {
        match self.0 {
            128..=192 => Some(i64::from(self.0) - 128),
            193..=208 => Some(192 - i64::from(self.0)),
            _ => None,
        }
    }

    pub(super) fn float_index(self) -> Option<usize> {
        (240..=248).contains(&self.0).then(|| usize::from(self.0 - FIRST_FLOAT))
    }
}
