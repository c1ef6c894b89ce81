//! Chooses the shortest encoding that an instruction's operands allow.

use super::Placed;
use crate::isa::{Chip, Flags, Form, Format, ImageFields, Inst, MemoryFlags, Modifiers, Opcode, OperandType, Reg};

#[inline]
pub(super) fn shrink(placed: &mut Placed, chip: Chip) {
    let inst = &mut placed.inst;
    let info = inst.op.info();
    match info.format {
        Format::Vop1 | Format::Vop2 | Format::Vopc if !info.has(Flags::NO_VOP3) => {
            let swaps = info.sources >= 2 && !inst.src[1].is_vgpr() && inst.src[0].is_vgpr();
            if !has_short_operands(inst, chip) {
                inst.form = Form::Vop3;
            } else if swaps && let Some(swapped) = inst.op.swapped().filter(|op| op.info().format == info.format) {
                inst.op = swapped;
                swap_sources(placed);
            } else if info.sources >= 2 && !inst.src[1].is_vgpr() {
                inst.form = Form::Vop3;
            }
        }
        Format::Vop3 if matches!(inst.op, Opcode::v_fma_f32 | Opcode::v_fma_f16) && has_short_operands(inst, chip) => {
            shrink_fma(placed);
        }
        Format::Sop1 if inst.op == Opcode::s_mov_b32 && inst.src[0] == Reg::LITERAL => {
            if let Ok(short) = i16::try_from(inst.literal as i32) {
                *inst = Inst { imm: short.into(), ..Inst::with(Opcode::s_movk_i32, &inst.dst[..1], &[]) };
            }
        }
        // In the place of data, a load names its zeroed result if it is sparse, or else a second address.
        Format::Mimg if info.has(Flags::LOAD) && !inst.memory.contains(MemoryFlags::TFE) && is_scattered(inst) => {
            inst.imm = ImageFields { scattered: true, ..ImageFields::unpack(inst.imm) }.pack();
            inst.literal = u32::from(inst.src[3].0 - Reg::vgpr(0).0);
        }
        _ => {}
    }
}

fn is_scattered(load: &Inst) -> bool {
    load.src[3] != Reg::NONE && load.src[3].0 != load.src[1].0 + 1
}

pub(super) fn swap_sources(placed: &mut Placed) {
    placed.inst.src.swap(0, 1);
    placed.src_dwords.swap(0, 1);
}

/// Whether there are no modifiers, masks are in `vcc`, and on gfx1100 16-bit operands are in the lower half of the file.
#[inline]
fn has_short_operands(inst: &Inst, chip: Chip) -> bool {
    let info = inst.op.info();
    let fits = |(reg, ty): (Reg, OperandType)| match ty {
        OperandType::Mask => reg == Reg::VCC,
        OperandType::B16 | OperandType::I16 | OperandType::F16 => chip == Chip::Gfx1030 || reg < Reg::vgpr(128),
        _ => true,
    };
    inst.modifiers == Modifiers::default()
        && inst.dst.into_iter().zip(info.dst).all(fits)
        && inst.src.into_iter().zip(info.src).all(fits)
}

fn shrink_fma(placed: &mut Placed) {
    use Opcode::*;
    if !placed.inst.src[1].is_vgpr() {
        swap_sources(placed);
    }
    let inst = &mut placed.inst;
    let [accumulate, add_literal, multiply_literal] = match inst.op {
        v_fma_f32 => [v_fmac_f32, v_fmaak_f32, v_fmamk_f32],
        _ => [v_fmac_f16, v_fmaak_f16, v_fmamk_f16],
    };
    match inst.src {
        [_, second, ..] if !second.is_vgpr() => {}
        [_, _, addend, _] if addend == inst.dst[0] => inst.op = accumulate,
        [first, _, Reg::LITERAL, _] if first != Reg::LITERAL => inst.op = add_literal,
        [Reg::LITERAL, _, addend, _] if addend.is_vgpr() => {
            inst.op = multiply_literal;
            swap_sources(placed);
        }
        _ => {}
    }
}

/// Makes one store of a dword to shared memory do the next one too, if their addresses differ only by their offsets.
pub(super) fn join_stores(first: &mut Placed, second: &Placed) -> bool {
    let (offsets, inst) = ([first.inst.imm, second.inst.imm], &mut first.inst);
    let forms = [(Opcode::ds_store_2addr_b32, 4), (Opcode::ds_store_2addr_stride64_b32, 256)];
    let fits = |&(_, unit): &(Opcode, i32)| offsets.iter().all(|offset| offset % unit == 0 && offset / unit < 256);
    let is_alike = (inst.op, inst.src[1]) == (second.inst.op, second.inst.src[1]) && offsets[0] != offsets[1];
    let Some((op, unit)) = forms.into_iter().find(fits).filter(|_| is_alike) else { return false };
    (inst.op, inst.imm, inst.src[3]) = (op, (offsets[0] / unit) | (offsets[1] / unit) << 8, second.inst.src[2]);
    (first.src_dwords[3], first.read) = (1, first.read.union(&second.read));
    true
}
