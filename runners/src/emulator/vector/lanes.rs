//! Moves between lanes, and between registers chosen at run time.

use tepui_rdna::isa::{Dpp, Inst, Opcode, Reg, RegRange};

use crate::emulator::Fault;
use crate::emulator::wave::{Vgpr, Wave, lanes_of};

pub type Execute = fn(&Inst, &mut Wave) -> Result<(), Fault>;

/// A register with its lanes rearranged.
pub struct Permuted {
    pub values: Vgpr,
    /// The lanes that get a result.
    pub written: u64,
}

impl Permuted {
    /// A lane whose source is missing, or inactive and not fetched, reads zero under `bound_control` and is
    /// otherwise left alone.
    fn new(
        source: &Vgpr,
        active: u64,
        [fetch_inactive, bound_control]: [bool; 2],
        source_lane: impl Fn(usize) -> Option<usize>,
    ) -> Permuted {
        let mut permuted = Permuted { values: [0; 64], written: active };
        for lane in lanes_of(active) {
            match source_lane(lane).filter(|&from| fetch_inactive || active >> from & 1 != 0) {
                Some(from) => permuted.values[lane] = source[from],
                None if bound_control => {}
                None => permuted.written &= !(1 << lane),
            }
        }
        permuted
    }
}

pub fn permute_source(inst: &Inst, dpp: Dpp, wave: &Wave) -> Permuted {
    let controls = [dpp.fetch_inactive, dpp.bound_control];
    let mut permuted = Permuted::new(wave.vgpr(inst.src[0], 0), wave.exec(), controls, |lane| {
        Some(lane & !15 | lane_in_row(dpp.control, inst.literal, lane & 15)?)
    });
    let is_enabled = |lane: &usize| dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0;
    permuted.written &= (0..64).filter(is_enabled).fold(0, |mask, lane| mask | 1 << lane);
    permuted
}

fn lane_in_row(control: u16, eight_lanes: u32, lane: usize) -> Option<usize> {
    let amount = usize::from(control & 15);
    match (control, control & !15) {
        (Dpp::EIGHT_LANES, _) => Some(lane & 8 | eight_lanes as usize >> (3 * (lane & 7)) & 7),
        (0..=0xff, _) => Some(lane & !3 | usize::from(control) >> (2 * (lane & 3)) & 3),
        (Dpp::ROW_MIRROR, _) => Some(lane ^ 15),
        (Dpp::ROW_HALF_MIRROR, _) => Some(lane ^ 7),
        (_, Dpp::ROW_SHL) => Some(lane + amount).filter(|&from| from < 16),
        (_, Dpp::ROW_SHR) => lane.checked_sub(amount),
        (_, Dpp::ROW_ROR) => Some((lane + 16 - amount) % 16),
        (_, Dpp::ROW_SHARE) => Some(amount),
        _ => Some(lane ^ amount),
    }
}

pub fn operation(op: Opcode) -> Option<Execute> {
    Some(match op {
        Opcode::v_nop => |_, _| Ok(()),
        Opcode::v_readfirstlane_b32 => |inst, wave| read_lane(inst, wave, wave.exec().trailing_zeros() as usize),
        Opcode::v_readlane_b32 => |inst, wave| read_lane(inst, wave, wave.scalar_source(inst, 1) as usize),
        Opcode::v_writelane_b32 => |inst, wave| {
            let lane = wave.scalar_source(inst, 1) as usize % wave.lanes;
            wave.vgpr_mut(inst.dst[0], 0)[lane] = wave.scalar_source(inst, 0) as u32;
            Ok(())
        },
        Opcode::v_permlane16_b32 => |inst, wave| permute_rows(inst, wave, 0),
        Opcode::v_permlanex16_b32 => |inst, wave| permute_rows(inst, wave, 16),
        Opcode::v_permlane64_b32 => |inst, wave| {
            let source = wave.vgpr(inst.src[0], 0);
            let exchanged = std::array::from_fn(|lane| source[lane ^ 32]);
            // In wave32 it does nothing.
            write(wave, inst.dst[0], exchanged, if wave.lanes == 64 { wave.exec() } else { 0 })
        },
        Opcode::v_swap_b32 => |inst, wave| {
            let [first, second] = [0, 1].map(|index| *wave.vgpr(inst.src[index], 0));
            write(wave, inst.dst[0], first, wave.exec())?;
            write(wave, inst.dst[1], second, wave.exec())
        },
        Opcode::v_swap_b16 => |inst, wave| {
            let halves = [(inst.dst[0], 8), (inst.src[0], 1)];
            let halves = halves.map(|(reg, bit)| (reg, if inst.modifiers.op_sel & bit != 0 { 16 } else { 0 }));
            for lane in lanes_of(wave.exec()) {
                let [first, second] = halves.map(|(reg, shift)| wave.vgpr(reg, 0)[lane] >> shift & 0xffff);
                halves.iter().for_each(|&(reg, shift)| wave.vgpr_mut(reg, 0)[lane] ^= (first ^ second) << shift);
            }
            Ok(())
        },
        Opcode::v_movrels_b32 => {
            |inst, wave| write(wave, inst.dst[0], *wave.vgpr(indexed(inst.src[0], wave)?, 0), wave.exec())
        }
        Opcode::v_movreld_b32 => |inst, wave| {
            let source = inst.src[0];
            let values =
                if source.is_vgpr() { *wave.vgpr(source, 0) } else { [wave.scalar_source(inst, 0) as u32; 64] };
            write(wave, indexed(inst.dst[0], wave)?, values, wave.exec())
        },
        _ => return None,
    })
}

fn write(wave: &mut Wave, dst: Reg, values: Vgpr, written: u64) -> Result<(), Fault> {
    let register = wave.vgpr_mut(dst, 0);
    lanes_of(written).for_each(|lane| register[lane] = values[lane]);
    Ok(())
}

fn read_lane(inst: &Inst, wave: &mut Wave, lane: usize) -> Result<(), Fault> {
    wave.set_sgpr(inst.dst[0], false, wave.vgpr(inst.src[0], 0)[lane % wave.lanes].into());
    Ok(())
}

fn permute_rows(inst: &Inst, wave: &mut Wave, other_row: usize) -> Result<(), Fault> {
    let selectors = wave.scalar_source(inst, 1) | wave.scalar_source(inst, 2) << 32;
    let controls = [1, 2].map(|bit| inst.modifiers.op_sel & bit != 0);
    let permuted = Permuted::new(wave.vgpr(inst.src[0], 0), wave.exec(), controls, |lane| {
        Some((lane & !15 ^ other_row) | (selectors >> (4 * (lane & 15)) & 15) as usize)
    });
    write(wave, inst.dst[0], permuted.values, permuted.written)
}

/// The VGPR that lies `m0` places after `base`.
fn indexed(base: Reg, wave: &Wave) -> Result<Reg, Fault> {
    let (used, declared) = (usize::from(base.0 - 256) + wave.sgpr(Reg::M0, false) as usize, wave.vgprs.len());
    if used >= declared {
        return Err(Fault::UndeclaredVgpr { used, declared });
    }
    let reg = Reg::vgpr(used as u16);
    wave.pending.check(RegRange { first: reg, dwords: 1 }, wave.exec(), None).map(|()| reg)
}
