//! Parameter loads and interpolation.

use tepui_rdna::isa::{Format, Inst, Opcode, ParameterFields, Reg};

use super::Fault;
use super::error::require;
use super::wave::{GARBAGE, Wave, lanes_of};

/// P0, P10 and P20, for each channel of an input.
pub type Coefficients = [[u32; 3]; 4];

/// What a fragment wave finds in LDS.
#[derive(Clone, Default)]
pub struct Parameters {
    /// What `m0` must be.
    pub mask: u32,
    /// For each quad, the inputs of its primitive.
    pub quads: Vec<Vec<Coefficients>>,
}

pub fn execute(inst: &Inst, wave: &mut Wave) -> Result<(), Fault> {
    let (mut results, mut written) = (*wave.vgpr(inst.dst[0], 0), wave.exec());
    let source = |index: usize, lane: usize| {
        f32::from_bits(wave.vgpr(inst.src[index], 0)[lane] ^ u32::from(inst.modifiers.neg >> index & 1) << 31)
    };
    let ParameterFields { attribute, channel, coefficient, .. } = ParameterFields::unpack(inst.imm);
    if inst.op.info().format != Format::Vinterp {
        let inputs = wave.parameters.quads.first().map_or(0, Vec::len);
        require(usize::from(attribute) < inputs, "the launch has no such input")?;
        require(wave.sgpr(Reg::M0, false) as u32 == wave.parameters.mask, "m0 is not the primitive mask")?;
    }
    if inst.op == Opcode::lds_param_load {
        written = lanes_of(written).fold(0, |quads, lane| quads | 15 << (lane & !3));
    }
    for lane in lanes_of(written) {
        let first = lane & !3;
        let loaded = |index: usize| {
            let inputs = wave.parameters.quads.get(lane / 4);
            inputs
                .and_then(|it| it[usize::from(attribute)][usize::from(channel)].get(index))
                .map_or(GARBAGE, |&bits| bits)
        };
        let fused = |factor: f32, addend: f32| {
            let sum = factor.mul_add(source(1, lane), addend);
            if inst.modifiers.clamp { if sum > 0.0 { sum.min(1.0) } else { 0.0 } } else { sum }.to_bits()
        };
        results[lane] = match inst.op {
            Opcode::lds_param_load => loaded(lane % 4),
            Opcode::v_interp_p10_f32 => fused(source(0, first + 1), source(2, first)),
            Opcode::v_interp_p2_f32 => fused(source(0, first + 2), source(2, lane)),
            Opcode::v_interp_p1_f32 => fused(f32::from_bits(loaded(1)), f32::from_bits(loaded(0))),
            Opcode::v_interp_p2_lds_f32 => fused(f32::from_bits(loaded(2)), source(2, lane)),
            _ => loaded((usize::from(coefficient) + 1) % 3),
        };
    }
    *wave.vgpr_mut(inst.dst[0], 0) = results;
    Ok(())
}
