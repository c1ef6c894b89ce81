//! Opcodes that compute nearly the same thing.

use super::{Chip, Flags, Format, Opcode};

/// The chip whose numbers for comparisons are regular.
const ORDERED: Chip = Chip::Gfx1100;
/// The outcomes of a comparison that make it true are the low bits of its opcode number.
const LESS: u16 = 1;
const GREATER: u16 = 4;
const WRITES_EXEC: u16 = 128;

const REVERSED: [(Opcode, Opcode); 9] = {
    use Opcode::*;
    [
        (v_sub_f32, v_subrev_f32),
        (v_sub_f16, v_subrev_f16),
        (v_sub_nc_u32, v_subrev_nc_u32),
        (v_sub_co_u32, v_subrev_co_u32),
        (v_sub_co_ci_u32, v_subrev_co_ci_u32),
        (s_cmp_lt_i32, s_cmp_gt_i32),
        (s_cmp_le_i32, s_cmp_ge_i32),
        (s_cmp_lt_u32, s_cmp_gt_u32),
        (s_cmp_le_u32, s_cmp_ge_u32),
    ]
};

/// The dual-issue opcode numbers. Those from 16 up fit only the second half.
const DUAL: [(Opcode, u32); 16] = {
    use Opcode::*;
    [
        (v_fmac_f32, 0),
        (v_fmaak_f32, 1),
        (v_fmamk_f32, 2),
        (v_mul_f32, 3),
        (v_add_f32, 4),
        (v_sub_f32, 5),
        (v_subrev_f32, 6),
        (v_mul_dx9_zero_f32, 7),
        (v_mov_b32, 8),
        (v_cndmask_b32, 9),
        (v_max_f32, 10),
        (v_min_f32, 11),
        (v_dot2acc_f32_f16, 12),
        (v_add_nc_u32, 16),
        (v_lshlrev_b32, 17),
        (v_and_b32, 18),
    ]
};

static SWAPPED: [Option<Opcode>; Opcode::ALL.len()] = {
    let mut table = [None; Opcode::ALL.len()];
    let mut index = 0;
    while index < table.len() {
        let op = Opcode::ALL[index];
        if op.info().has(Flags::COMMUTATIVE) {
            table[index] = Some(op);
        } else if let Some(outcomes) = op.compare_outcomes() {
            let one_sided = (outcomes as u16 & LESS == 0) != (outcomes as u16 & GREATER == 0);
            table[index] = op.compare_with_bits_flipped(if one_sided { LESS | GREATER } else { 0 });
        }
        index += 1;
    }
    let mut index = 0;
    while index < REVERSED.len() {
        let (forward, reverse) = REVERSED[index];
        table[forward as usize] = Some(reverse);
        table[reverse as usize] = Some(forward);
        index += 1;
    }
    table
};

impl Opcode {
    /// The opcode that gives the same result with the first two sources, and their modifiers, exchanged.
    #[inline]
    pub fn swapped(self) -> Option<Opcode> {
        SWAPPED[self as usize]
    }

    /// For a vector comparison, when it is true: bit 0 if less, 1 if equal, 2 if greater, 3 if unordered.
    pub const fn compare_outcomes(self) -> Option<u8> {
        let info = self.info();
        let is_float = info.src[0].is_float();
        // A class test is the only one whose second source is no float when the first is.
        if !matches!(info.format, Format::Vopc) || is_float != info.src[1].is_float() {
            return None;
        }
        Some(info.code(ORDERED) as u8 & if is_float { 15 } else { 7 })
    }

    /// The comparison or conditional branch with the opposite outcome, NaNs included.
    pub fn negated(self) -> Option<Opcode> {
        use Opcode::*;
        const OPPOSITES: [(Opcode, Opcode); 12] = [
            (s_cmp_eq_i32, s_cmp_lg_i32),
            (s_cmp_lt_i32, s_cmp_ge_i32),
            (s_cmp_gt_i32, s_cmp_le_i32),
            (s_cmp_eq_u32, s_cmp_lg_u32),
            (s_cmp_lt_u32, s_cmp_ge_u32),
            (s_cmp_gt_u32, s_cmp_le_u32),
            (s_cmp_eq_u64, s_cmp_lg_u64),
            (s_bitcmp0_b32, s_bitcmp1_b32),
            (s_bitcmp0_b64, s_bitcmp1_b64),
            (s_cbranch_scc0, s_cbranch_scc1),
            (s_cbranch_vccz, s_cbranch_vccnz),
            (s_cbranch_execz, s_cbranch_execnz),
        ];
        if self.compare_outcomes().is_some() {
            return self.compare_with_bits_flipped(if self.info().src[0].is_float() { 15 } else { 7 });
        }
        OPPOSITES.iter().find_map(|&(a, b)| (a == self).then_some(b).or((b == self).then_some(a)))
    }

    /// Whether this exchanges two registers, or two halves.
    pub const fn is_swap(self) -> bool {
        matches!(self, Opcode::v_swap_b32 | Opcode::v_swap_b16)
    }

    /// The `v_cmpx` for a `v_cmp`.
    pub fn writing_exec(self) -> Option<Opcode> {
        let info = self.info();
        (info.format == Format::Vopc)
            .then(|| Opcode::from_code(ORDERED, Format::Vopc, info.code(ORDERED) | WRITES_EXEC))?
    }

    /// The number of this opcode in a dual-issue pair. Only those below 16 may come first.
    pub fn dual_code(self) -> Option<u32> {
        DUAL.iter().find(|&&(op, _)| op == self).map(|&(_, code)| code)
    }

    pub(super) fn from_dual_code(code: u32) -> Option<Opcode> {
        DUAL.iter().find(|&&(_, number)| number == code).map(|&(op, _)| op)
    }

    const fn compare_with_bits_flipped(self, bits: u16) -> Option<Opcode> {
        Opcode::from_code(ORDERED, Format::Vopc, self.info().code(ORDERED) ^ bits)
    }
}
