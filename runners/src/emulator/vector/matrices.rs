//! Matrix products across the wave.

use tepui_core::shader::{Scalar, ScalarKind};
use tepui_rdna::isa::{Inst, Opcode};

use super::lanes::Execute;
use crate::emulator::Fault;
use crate::emulator::wave::Wave;
use crate::matrix;

const SIDE: usize = 16;

/// The types of the factors and of the sums.
fn types(op: Opcode) -> Option<[Scalar; 2]> {
    use ScalarKind::*;
    let types = match op {
        Opcode::v_wmma_f32_16x16x16_f16 => [(Float, 16), (Float, 32)],
        Opcode::v_wmma_f32_16x16x16_bf16 => [(BFloat, 16), (Float, 32)],
        Opcode::v_wmma_f16_16x16x16_f16 => [(Float, 16), (Float, 16)],
        Opcode::v_wmma_i32_16x16x16_iu8 => [(Unsigned, 8), (Signed, 32)],
        _ => return None,
    };
    Some(types.map(|(kind, bits)| Scalar { kind, bits }))
}

pub fn operation(op: Opcode) -> Option<Execute> {
    types(op).map(|_| multiply as Execute)
}

fn multiply(inst: &Inst, wave: &mut Wave) -> Result<(), Fault> {
    let ([factor, sum], modifiers) = (types(inst.op).expect("a matrix product"), inst.modifiers);
    let is_integer = sum.kind == ScalarKind::Signed;
    if modifiers.op_sel | modifiers.abs != 0 || (!is_integer && (modifiers.neg != 0 || modifiers.clamp)) {
        return Err(Fault::NotEmulated("a modifier on a matrix product"));
    }
    let (factor_dwords, sum_dwords) = (usize::from(factor.bits / 2), SIDE * SIDE / wave.lanes);
    if wave.exec().count_ones() as usize != wave.lanes {
        return Err(Fault::Forbidden("a matrix product needs every lane"));
    }
    let is_repeated = |side: usize| {
        let mut dwords = (0..factor_dwords).map(|dword| wave.vgpr(inst.src[side], dword));
        dwords.all(|lanes| (SIDE..wave.lanes).all(|lane| lanes[lane] == lanes[lane % SIDE]))
    };
    if !(0..2).all(is_repeated) {
        return Err(Fault::Forbidden("every sixteen lanes must hold the same factors of a matrix product"));
    }
    let [a, b] =
        [1, 2].map(|bit| if modifiers.neg & bit != 0 { Scalar { kind: ScalarKind::Signed, ..factor } } else { factor });
    let element = |index: usize| {
        let read = |side: usize, lane: usize, term| {
            matrix::packed(|dword| wave.vgpr(inst.src[side], dword)[lane].into(), term, factor)
        };
        let factors = (0..SIDE).map(|term| [read(0, index / SIDE, term), read(1, index % SIDE, term)]);
        let addend = match inst.src[2].is_vgpr() {
            true => wave.vgpr(inst.src[2], index / wave.lanes)[index % wave.lanes].into(),
            false => wave.scalar_source(inst, 2),
        };
        matrix::mul_add(factors, addend, [a, b, sum, sum], modifiers.clamp) as u32
    };
    if !inst.src[2].is_vgpr() && wave.scalar_source(inst, 2) != 0 {
        return Err(Fault::NotEmulated("a constant other than 0 in a matrix product"));
    }
    let results: [u32; SIDE * SIDE] = std::array::from_fn(element);
    let kept = if sum.bits == 16 { 0xffff_0000 } else { 0 };
    for (dword, results) in (0..sum_dwords).zip(results.chunks(wave.lanes)) {
        wave.vgpr_mut(inst.dst[0], dword)
            .iter_mut()
            .zip(results)
            .for_each(|(place, result)| *place = *place & kept | result);
    }
    Ok(())
}
