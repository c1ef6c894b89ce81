//! Products of matrices that are spread over a wave.

use tepui_core::op::Cooperative;
use tepui_core::shader::ScalarKind::{BFloat, Float, Signed, Unsigned};
use tepui_core::{Inst, Result, View, unsupported};

use super::Selector;
use super::values::Form;
use crate::isa::Opcode::*;
use crate::machine::{Bank, Source};

impl Selector<'_> {
    pub(super) fn matrix_product(&mut self, inst: Inst) -> Result<Source> {
        let Cooperative { matrix, operands, saturates, .. } = self.ir.attr(inst);
        let ([a, b, c], result) = (operands.map(|it| (it.kind, it.bits)), (matrix.scalar.kind, matrix.scalar.bits));
        let opcode = match (a, b, c, result) {
            ((Float, 16), (Float, 16), (Float, 32), (Float, 32)) => v_wmma_f32_16x16x16_f16,
            ((Float, 16), (Float, 16), (Float, 16), (Float, 16)) => v_wmma_f16_16x16x16_f16,
            ((BFloat, 16), (BFloat, 16), (Float, 32), (Float, 32)) => v_wmma_f32_16x16x16_bf16,
            // The hardware saturates only as signed.
            ((Signed | Unsigned, 8), (Signed | Unsigned, 8), (Signed | Unsigned, 32), (Signed | Unsigned, 32))
                if !saturates || (c.0, result.0) == (Signed, Signed) =>
            {
                v_wmma_i32_16x16x16_iu8
            }
            _ => return Err(unsupported!("a product of cooperative matrices of the types {a:?}, {b:?} and {c:?}")),
        };
        let chip = self.launch.chip;
        if !chip.has(opcode) || u32::from(self.ir.shape(inst).components) != 256 / self.launch.wave_size {
            return Err(unsupported!("cooperative matrices on {}", chip.name()));
        }
        self.registers.has_matrices = true;
        let [left, right, addend] = self.ir.args(inst);
        let [left, right] = [(left, a.0), (right, b.0)].map(|(factor, kind)| {
            let gather = |this: &mut Self| this.tuple(Bank::Vector, &this.parts(factor));
            // Here `neg` marks a source as signed.
            Source { neg: kind == Signed, ..self.converted(Form::Factor, Source::constant(factor.0), gather).into() }
        });
        // The result may overlap neither factor, nor part of the addend, so it replaces a copy of the addend.
        let sum = self.copy(Bank::Vector, &self.parts(addend));
        self.alu_into(opcode, &[sum], &[left, right, sum.into()]);
        let modifiers = &mut self.last().modifiers;
        (modifiers.clamp, modifiers.op_sel_hi) = (saturates && opcode == v_wmma_i32_16x16x16_iu8, 0b111);
        Ok(sum.dword(0).into())
    }
}
