//! The immediates of exports, parameter loads and sub-dword instructions.

use std::fmt::{self, Display};

use super::Chip;

/// Where an export goes. The numbers are those of the `TGT` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExportTarget(pub u8);

impl ExportTarget {
    /// Depth, stencil, sample mask and alpha.
    pub const DEPTH: ExportTarget = ExportTarget(8);
    /// Only on gfx1030.
    pub const NULL: ExportTarget = ExportTarget(9);
    pub const PRIMITIVE: ExportTarget = ExportTarget(20);

    pub const fn color(index: u8) -> ExportTarget {
        ExportTarget(index)
    }

    pub const fn position(index: u8) -> ExportTarget {
        ExportTarget(12 + index)
    }

    /// Only on gfx1100.
    pub const fn dual_source(index: u8) -> ExportTarget {
        ExportTarget(21 + index)
    }

    /// Only on gfx1030.
    pub const fn parameter(index: u8) -> ExportTarget {
        ExportTarget(32 + index)
    }

    pub(super) fn exists_on(self, chip: Chip) -> bool {
        match self.0 {
            0..=8 | 12..=16 | 20 => true,
            21 | 22 => chip == Chip::Gfx1100,
            9 | 32..64 => chip == Chip::Gfx1030,
            _ => false,
        }
    }
}

impl Display for ExportTarget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            index @ ..8 => write!(f, "mrt{index}"),
            8 => f.write_str("mrtz"),
            9 => f.write_str("null"),
            number @ 12..=16 => write!(f, "pos{}", number - 12),
            20 => f.write_str("prim"),
            number @ (21 | 22) => write!(f, "dual_src_blend{}", number - 21),
            number @ 32.. => write!(f, "param{}", number - 32),
            number => write!(f, "invalid_target_{number}"),
        }
    }
}

/// The immediate of `exp`, which packs as the low bits of the first word. The channels that are written are those
/// whose sources are present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExportFields {
    pub target: ExportTarget,
    pub done: bool,
    /// Only on gfx1030: the first two sources hold two 16-bit channels each. gfx1100 goes by the export format alone.
    pub compressed: bool,
    /// Only on gfx1030: `exec` says which pixels live. On gfx1100 it always does.
    pub valid_mask: bool,
}

impl ExportFields {
    pub const fn to(target: ExportTarget) -> ExportFields {
        ExportFields { target, done: false, compressed: false, valid_mask: false }
    }

    pub fn pack(self) -> i32 {
        i32::from(self.target.0) << 4
            | i32::from(self.compressed) << 10
            | i32::from(self.done) << 11
            | i32::from(self.valid_mask) << 12
    }

    pub fn unpack(imm: i32) -> ExportFields {
        let [compressed, done, valid_mask] = [10, 11, 12].map(|bit| imm >> bit & 1 != 0);
        ExportFields { target: ExportTarget((imm >> 4 & 63) as u8), done, compressed, valid_mask }
    }
}

/// The immediate of `lds_param_load` and of gfx1030's interpolation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParameterFields {
    pub attribute: u8,
    pub channel: u8,
    /// For `v_interp_mov_f32`: 0 reads P10, 1 reads P20 and 2 reads P0.
    pub coefficient: u8,
    /// For `lds_param_load`: how many vector ALU instructions may still be in flight when it issues, up to 15.
    pub wait_vdst: u8,
}

impl ParameterFields {
    pub const P0: u8 = 2;

    pub fn pack(self) -> i32 {
        i32::from(self.wait_vdst) << 16
            | i32::from(self.attribute) << 10
            | i32::from(self.channel) << 8
            | i32::from(self.coefficient)
    }

    pub fn unpack(imm: i32) -> ParameterFields {
        let [coefficient, channel, attribute, wait_vdst] =
            [imm & 3, imm >> 8 & 3, imm >> 10 & 63, imm >> 16 & 15].map(|field| field as u8);
        ParameterFields { attribute, channel, coefficient, wait_vdst }
    }
}

/// Some bits of a register: bytes 0 to 3, then the two halves, then all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selection(pub u8);

impl Selection {
    pub const DWORD: Selection = Selection(6);

    /// The first bit, and how many there are.
    pub fn bits(self) -> (u32, u32) {
        match u32::from(self.0) {
            byte @ ..4 => (8 * byte, 8),
            half @ ..6 => (16 * (half - 4), 16),
            _ => (0, 32),
        }
    }

    pub(super) fn name(self) -> &'static str {
        ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD", "RESERVED"][usize::from(self.0 & 7)]
    }
}

/// The immediate of an instruction in [`Form::Sdwa`](super::Form::Sdwa). It packs as its bits of the second word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SdwaFields {
    pub dst: Selection,
    /// What becomes of the rest of the destination: 0 for zeros, [`Self::SIGN_EXTEND`] or [`Self::PRESERVE`].
    pub unused: u8,
    pub src: [Selection; 2],
    pub sign_extends: [bool; 2],
}

impl SdwaFields {
    pub const SIGN_EXTEND: u8 = 1;
    pub const PRESERVE: u8 = 2;

    pub fn pack(self) -> i32 {
        let source = |index: usize| i32::from(self.src[index].0) | i32::from(self.sign_extends[index]) << 3;
        i32::from(self.dst.0) << 8 | i32::from(self.unused) << 11 | source(0) << 16 | source(1) << 24
    }

    pub fn unpack(imm: i32) -> SdwaFields {
        let selection = |low: i32| Selection((imm >> low & 7) as u8);
        SdwaFields {
            dst: selection(8),
            unused: (imm >> 11 & 3) as u8,
            src: [16, 24].map(selection),
            sign_extends: [19, 27].map(|bit| imm >> bit & 1 != 0),
        }
    }

    /// The bits of the immediate that an opcode has.
    pub(super) fn mask(info: &super::Info) -> i32 {
        let result = if info.format == super::Format::Vopc { 0 } else { 0x1f00 };
        result | 0xf << 16 | if info.sources > 1 { 0xf << 24 } else { 0 }
    }
}
