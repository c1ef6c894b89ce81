//! The immediates of the wait instructions.

/// How many operations of each kind may still be outstanding after an `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// Vector loads and returning atomics.
    pub vm: u8,
    /// LDS accesses, scalar loads and messages.
    pub lgkm: u8,
    /// Exports and parameter loads.
    pub exp: u8,
}

impl Wait {
    /// Every counter at its maximum, which waits for nothing.
    pub const NONE: Wait = Wait { vm: 63, lgkm: 63, exp: 7 };

    /// The immediate of `s_waitcnt` on every chip: the encoder moves gfx1030's fields. A count above its maximum is lowered to that.
    #[inline]
    pub fn pack(self) -> i32 {
        let Wait { vm, lgkm, exp } = self.stricter(Wait::NONE);
        i32::from(vm) << 10 | i32::from(lgkm) << 4 | i32::from(exp)
    }

    pub const fn unpack(imm: i32) -> Wait {
        Wait { vm: (imm >> 10) as u8 & 63, lgkm: (imm >> 4) as u8 & 63, exp: imm as u8 & 7 }
    }

    pub(super) fn pack_for_gfx1030(self) -> u32 {
        let [vm, lgkm, exp] = [self.vm, self.lgkm, self.exp].map(u32::from);
        (vm >> 4) << 14 | lgkm << 8 | exp << 4 | vm & 15
    }

    pub(super) fn unpack_from_gfx1030(word: u32) -> Wait {
        let [low, high, ..] = word.to_le_bytes();
        Wait { vm: (high >> 6) << 4 | low & 15, lgkm: high & 63, exp: low >> 4 & 7 }
    }

    /// The wait that covers both.
    #[inline]
    pub fn stricter(self, other: Wait) -> Wait {
        Wait { vm: self.vm.min(other.vm), lgkm: self.lgkm.min(other.lgkm), exp: self.exp.min(other.exp) }
    }
}

/// The `s_sendmsg` that frees a wave's VGPRs while its last stores are in flight.
pub const DEALLOC_VGPRS: i32 = 3;

/// The `s_sendmsg` that reserves export space for a group: `m0` holds its vertices, and from bit 12 its primitives.
pub const GS_ALLOC_REQ: i32 = 9;

/// Immediates of `s_waitcnt_depctr`. Combine them with `&`.
pub mod depctr {
    /// Waits until every vector ALU result is written.
    pub const VALU_RESULTS: i32 = 0x0fff;
    /// Waits until the vector ALU has written `vcc`.
    pub const VALU_VCC: i32 = 0xfffd;
    /// Waits until the vector ALU has written the other SGPRs.
    pub const VALU_SGPRS: i32 = 0xf1ff;
    /// Waits until every memory instruction has read its VGPRs.
    pub const MEMORY_SOURCES: i32 = 0xffe3;
    /// Waits until every scalar ALU result is written.
    pub const SALU_RESULTS: i32 = 0xfffe;

    /// Whether waiting for `imm` includes the wait `wanted`.
    pub const fn covers(imm: i32, wanted: i32) -> bool {
        imm & !wanted & 0xffff == 0
    }
}
