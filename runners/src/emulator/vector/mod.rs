//! The vector ALU.
//!
//! Most instructions take three loops over the wave. The sources are widened to 64 bits (integers extended, floats
//! converted), one function computes on those whatever the width, and the result is narrowed to its type.

/// A [`Compute`] from an expression for one lane. Its arguments are `i64` or `f64`.
macro_rules! each_lane {
    (|$($name:ident: $ty:ty),+| $result:expr) => {
        |inputs: &super::Inputs, results: &mut [u64]| {
            for (lane, result) in results.iter_mut().enumerate().take(64) {
                let [$($name,)+ ..] = &inputs.sources;
                $(let $name = <$ty as super::Wide>::from_bits($name[lane]);)+
                *result = super::Wide::into_bits($result);
            }
        }
    };
}

mod floats;
mod integers;
mod lanes;
mod matrices;
mod operands;

use tepui_rdna::isa::{Decoded, Flags, Format, Inst, OperandType};

use super::Fault;
use super::wave::Wave;
use operands::Half;

type Lanes = [u64; 64];
type Compute = fn(&Inputs, &mut [u64]);

/// A value as a [`Compute`] sees it.
trait Wide {
    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
}

impl Wide for i64 {
    fn from_bits(bits: u64) -> i64 {
        bits as i64
    }

    fn into_bits(self) -> u64 {
        self as u64
    }
}

impl Wide for f64 {
    fn from_bits(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    fn into_bits(self) -> u64 {
        self.to_bits()
    }
}

struct Inputs {
    /// A mask is 0 or 1 in each lane.
    sources: [Lanes; 4],
    inst: Inst,
}

/// Room for one instruction's values.
pub struct Workspace {
    inputs: Inputs,
    results: [Lanes; 2],
}

impl Default for Workspace {
    fn default() -> Workspace {
        let inst = Inst::new(tepui_rdna::isa::Opcode::v_nop);
        Workspace { inputs: Inputs { sources: [[0; 64]; 4], inst }, results: [[0; 64]; 2] }
    }
}

/// An operation in which each lane works on its own.
#[derive(Clone, Copy)]
pub struct Lanewise {
    compute: Compute,
    /// Gives 0 or 1 for the second result.
    carry: Option<Compute>,
    /// Computes each half on its own, as this type.
    packed: Option<OperandType>,
    /// Takes float sources as bits, denormals and all.
    on_bits: bool,
    /// Saturates an integer result even without `clamp`.
    saturates: bool,
    /// The result is not rounded to odd, so it is right only for rounding to the nearest.
    nearest_only: bool,
}

impl Lanewise {
    fn new(compute: Compute) -> Lanewise {
        Lanewise { compute, carry: None, packed: None, on_bits: false, saturates: false, nearest_only: false }
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    Lanewise(Lanewise),
    AcrossLanes(lanes::Execute),
}

impl Operation {
    pub fn of(inst: &Inst) -> Result<Operation, Fault> {
        let info = inst.op.info();
        if info.dst[0].bits() == 64 && !info.dst[0].is_float() && inst.modifiers.clamp {
            return Err(Fault::NotEmulated("saturating to 64 bits"));
        }
        // AMD's guide and LLVM disagree on what these read.
        let is_vague =
            |index: usize| info.src[index].is_packed() && inst.src[index].inline_value(info.src[index]) > Some(0);
        if (info.format != Format::Vop3p || !info.dst[0].is_packed()) && (0..2).any(is_vague) {
            return Err(Fault::NotEmulated("an inline constant in a dot product or v_pk_fmac_f16"));
        }
        let lanewise = integers::operation(inst.op).or_else(|| floats::operation(inst.op)).map(Operation::Lanewise);
        let across = lanes::operation(inst.op).or_else(|| matrices::operation(inst.op));
        lanewise.or(across.map(Operation::AcrossLanes)).ok_or(Fault::NotEmulated(info.name))
    }
}

pub fn execute(inst: &Inst, operation: Operation, wave: &mut Wave, workspace: &mut Workspace) -> Result<(), Fault> {
    match operation {
        Operation::Lanewise(operation) => execute_lanewise(inst, operation, wave, workspace),
        Operation::AcrossLanes(execute) => execute(inst, wave),
    }
}

/// Both halves read the registers as they were before either.
pub fn execute_pair(
    pair: &Decoded,
    operations: [Operation; 2],
    wave: &mut Wave,
    workspace: &mut Workspace,
) -> Result<(), Fault> {
    let first_dst = pair.inst.dst[0];
    let mut held = *wave.vgpr(first_dst, 0);
    for (half, operation) in pair.halves().zip(operations) {
        execute(half, operation, wave, workspace)?;
        std::mem::swap(wave.vgpr_mut(first_dst, 0), &mut held);
    }
    Ok(())
}

fn execute_lanewise(inst: &Inst, operation: Lanewise, wave: &mut Wave, workspace: &mut Workspace) -> Result<(), Fault> {
    let info = inst.op.info();
    let Workspace { inputs, results: [result, second] } = workspace;
    let permutation = inst.dpp.map(|dpp| lanes::permute_source(inst, dpp, wave));
    let active = permutation.as_ref().map_or(wave.exec(), |permuted| permuted.written);
    let count = 64 - active.leading_zeros() as usize;
    inputs.inst = *inst;

    let mut compute = |half: Half, result: &mut [u64]| {
        for (index, source) in inputs.sources.iter_mut().enumerate().take(info.sources.into()) {
            let permuted = permutation.as_ref().filter(|_| index == 0).map(|permuted| &permuted.values);
            operands::widen(inst, index, operation, half, permuted, wave, &mut source[..count]);
        }
        (operation.compute)(inputs, result);
        operands::narrow(inst, operation, wave.float_mode, result)
    };
    let (result, second) = (&mut result[..count], &mut second[..count]);
    compute(Half::Low, result)?;
    if operation.packed.is_some() {
        compute(Half::High, second)?;
        result.iter_mut().zip(&*second).for_each(|(low, high)| *low = *low & 0xffff | high << 16);
    }

    let to_mask = |lanes: &[u64]| lanes.iter().rev().fold(0, |mask, bit| mask << 1 | bit & 1) & active;
    if info.has(Flags::WRITES_EXEC) {
        wave.set_exec(to_mask(result));
    } else if info.format == Format::Vopc {
        wave.set_mask(inst.dst[0], to_mask(result));
    } else {
        operands::write(inst, result, active, wave);
    }
    if let Some(carry) = operation.carry {
        carry(inputs, second);
        wave.set_mask(inst.dst[1], to_mask(second));
    }
    Ok(())
}
