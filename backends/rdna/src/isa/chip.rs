//! The chips that the table has a column for.

use serde::{Deserialize, Serialize};

use super::Opcode;
use super::info::ABSENT;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chip {
    /// RDNA3.
    #[default]
    Gfx1100,
    /// RDNA2.
    Gfx1030,
}

impl Chip {
    pub const ALL: [Chip; 2] = [Chip::Gfx1100, Chip::Gfx1030];

    pub const fn name(self) -> &'static str {
        ["gfx1100", "gfx1030"][self as usize]
    }

    #[inline]
    pub const fn has(self, op: Opcode) -> bool {
        op.info().code(self) != ABSENT
    }

    /// Code is padded to a line of the instruction cache, and then by three more.
    pub const fn cache_line_words(self) -> u32 {
        [32, 16][self as usize]
    }

    /// The offsets of global and scratch accesses.
    pub const fn flat_offsets(self) -> std::ops::Range<i32> {
        match self {
            Chip::Gfx1100 => -4096..4096,
            Chip::Gfx1030 => -2048..2048,
        }
    }
}
