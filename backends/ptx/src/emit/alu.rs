//! Arithmetic: one instruction for each op.

use arrayvec::ArrayVec;
use tepui_core::{Flags, Inst, Op, Result, Shape, View, unsupported};

use super::Emitter;
use super::text::{Piece, Value, Vector, digits, emit};

/// The opcode of an op whose sizing operand has these bits. In it:
///
/// - `#` is the size, and `W` that of its register;
/// - `R` is the rounding mode, and `C` is too unless the driver may contract the instruction;
/// - `F` flushes singles if the shader asks for that, and `A` does unless it asks to keep them.
fn opcode(op: Op, bits: u8) -> Option<&'static str> {
    use Op::*;
    Some(match (op, bits) {
        (And, 1) => "and.pred",
        (Or, 1) => "or.pred",
        (Xor, 1) => "xor.pred",
        (Not, 1) => "not.pred",
        (_, 1) => return None,

        (U2U8 | U2U16, _) => "cvt.u16.u#",
        (U2U32, _) => "cvt.u32.u#",
        (U2U64, _) => "cvt.u64.u#",
        (I2I16, _) => "cvt.s16.s#",
        (I2I32, _) => "cvt.s32.s#",
        (I2I64, _) => "cvt.s64.s#",
        (U2F16, _) => "cvt.rn.f16.u#",
        (U2F32, _) => "cvtR.f32.u#",
        (U2F64, _) => "cvtR.f64.u#",
        (I2F16, _) => "cvt.rn.f16.s#",
        (I2F32, _) => "cvtR.f32.s#",
        (I2F64, _) => "cvtR.f64.s#",

        // These give the right low byte whatever a register holds above it.
        (Select | And | Or | Xor | Not | IAdd | ISub | IMul, 8) => return opcode(op, 16),
        (_, 8) => return None,
        (Select, _) => "selp.bW",
        (And, _) => "and.bW",
        (Or, _) => "or.bW",
        (Xor, _) => "xor.bW",
        (Not, _) => "not.bW",
        (IAdd, _) => "add.sW",
        (ISub, _) => "sub.sW",
        (IMul, _) => "mul.lo.sW",
        (UMulHigh, _) => "mul.hi.u#",
        (IMulHigh, _) => "mul.hi.s#",
        (UDiv, _) => "div.u#",
        (UMod, _) => "rem.u#",
        (IDiv, _) => "div.s#",
        (IRem, _) => "rem.s#",
        (IAbs, _) => "abs.s#",
        (IMin, _) => "min.s#",
        (IMax, _) => "max.s#",
        (UMin, _) => "min.u#",
        (UMax, _) => "max.u#",
        (Shl, _) => "shl.b#",
        (UShr, _) => "shr.u#",
        (IShr, _) => "shr.s#",
        (UBfe, _) => "bfe.u32",
        (IBfe, _) => "bfe.s32",
        (BitReverse, 32 | 64) => "brev.b#",
        (BitCount, 32 | 64) => "popc.b#",
        (UFindMsb, 32 | 64) => "bfind.u#",
        (IFindMsb, 32 | 64) => "bfind.s#",
        (UDot4x8, _) => "dp4a.u32.u32",
        (SDot4x8, _) => "dp4a.s32.s32",
        (SUDot4x8, _) => "dp4a.s32.u32",
        (IEq, _) => "setp.eq.s#",
        (INe, _) => "setp.ne.s#",
        (ILt, _) => "setp.lt.s#",
        (IGe, _) => "setp.ge.s#",
        (ULt, _) => "setp.lt.u#",
        (UGe, _) => "setp.ge.u#",

        (FEq, _) => "setp.eqF.f#",
        (FNeu, _) => "setp.neuF.f#",
        (FLt, _) => "setp.ltF.f#",
        (FGe, _) => "setp.geF.f#",
        (FNeg, _) => "neg.f#",
        (FAbs, _) => "abs.f#",
        (FAdd, _) => "addCF.f#",
        (FMul, _) => "mulCF.f#",
        (FFma, _) => "fmaRF.f#",
        (FMin, _) => "minF.f#",
        (FMax, _) => "maxF.f#",
        (F2F16, 16) | (F2F32, 32) | (F2F64, 64) => "mov.b#",
        (F2F16, _) => "cvt.rnF.f16.f#",
        (F2F16Rtz, _) => "cvt.rzF.f16.f32",
        (F2F32, 16) => "cvt.f32.f16",
        (F2F32, _) => "cvtRF.f32.f64",
        (F2F64, _) => "cvtF.f64.f#",
        (F2U32, _) => "cvt.rzi.u32.f#",
        (F2U64, _) => "cvt.rzi.u64.f#",
        (F2I32, _) => "cvt.rzi.s32.f#",
        (F2I64, _) => "cvt.rzi.s64.f#",

        (_, 16) => return None,
        (FSat, _) => "cvtF.sat.f#.f#",
        (FFloor, _) => "cvt.rmiF.f#.f#",
        (FCeil, _) => "cvt.rpiF.f#.f#",
        (FTrunc, _) => "cvt.rziF.f#.f#",
        (FRoundEven, _) => "cvt.rniF.f#.f#",
        (FDiv, 64) => "divR.f64",
        (FRcp, 64) => "rcpR.f64",
        (FSqrt, 64) => "sqrtR.f64",
        (FRsq, _) => "rsqrt.approxA.f#",
        (FDiv, _) => "div.approxA.f32",
        (FRcp, _) => "rcp.approxA.f32",
        (FSqrt, _) => "sqrt.approxA.f32",
        (FExp2, 32) => "ex2.approxA.f32",
        (FLog2, 32) => "lg2.approxA.f32",
        (FSin, 32) => "sin.approxA.f32",
        (FCos, 32) => "cos.approxA.f32",
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn alu(&mut self, inst: Inst, op: Op) -> Result<()> {
        let (code, alu) = (self.code, op.alu());
        let bits = code.bits(code.operand(inst, alu.sizing_operand));
        if code.shape(inst).components > 1 {
            return self.packed(inst, op);
        }
        let mut operands = ArrayVec::<Value, 3>::new();
        for (position, kind) in alu.operands.iter().enumerate() {
            operands.push(match self.operand(inst, position) {
                // PTX clamps counts where the IR wraps them.
                count if position > 0 && matches!(op, Op::Shl | Op::UShr | Op::IShr | Op::UBfe | Op::IBfe) => {
                    self.wrapped(count, bits)
                }
                Value::Integer { bits: bits @ (32 | 64), value } if kind.is_float() => Value::Float { bits, value },
                constant @ Value::Integer { bits, .. } if bits == 1 || kind.is_float() => {
                    self.text.in_register(constant)
                }
                value => value,
            });
        }
        let result = self.define(inst);
        match op {
            Op::Pack32 | Op::Pack64 => emit!(self.text, ["mov.b", digits(2 * bits)], result, Vector(&operands)),
            Op::High32 => {
                let (low, whole) = (self.text.register(32), self.text.in_register(operands[0]));
                emit!(self.text, ["mov.b64"], Vector(&[low, result]), whole);
            }
            Op::FExp2 | Op::FLog2 | Op::FSin | Op::FCos if bits == 64 => {
                return Err(unsupported!("{} of doubles on PTX", op.name()));
            }
            _ => {
                if op == Op::Select {
                    operands.rotate_left(1);
                }
                let opcode = opcode(op, bits).ok_or_else(|| self.unlowered(inst))?;
                self.instruction(inst, [opcode, ""], bits, result, &operands);
            }
        }
        Ok(())
    }

    fn wrapped(&mut self, count: Value, bits: u8) -> Value {
        if let Value::Integer { value, .. } = count {
            return Value::dword(value as u32 % u32::from(bits));
        }
        let wrapped = self.text.register(32);
        emit!(self.text, ["and.b32"], wrapped, count, u32::from(bits) - 1);
        wrapped
    }

    /// Two halves at once. The driver drops the moves between one such instruction and the next.
    fn packed(&mut self, inst: Inst, op: Op) -> Result<()> {
        let is_packed = matches!(op, Op::FAdd | Op::FMul | Op::FFma | Op::FMin | Op::FMax);
        let opcode = opcode(op, 16).filter(|_| is_packed && self.code.shape(inst) == Shape::new(16, 2));
        let (opcode, code) = (opcode.ok_or_else(|| self.unlowered(inst))?, self.code);
        let mut operands = ArrayVec::<Value, 3>::new();
        for &operand in code.operands(inst) {
            let (pair, halves) = (self.text.register(32), [0, 1].map(|half| self.component(operand, half)));
            emit!(self.text, ["mov.b32"], pair, Vector(&halves));
            operands.push(pair);
        }
        let result = self.text.register(32);
        self.instruction(inst, [opcode, "x2"], 16, result, &operands);
        self.define(inst);
        let halves = [0, 1].map(|half| self.component(inst.def(), half));
        emit!(self.text, ["mov.b32"], Vector(&halves), result);
        Ok(())
    }

    fn instruction(&mut self, inst: Inst, [opcode, suffix]: [&str; 2], bits: u8, result: Value, operands: &[Value]) {
        let (controls, out) = (self.controls, &mut self.text.lines);
        let is_truncated = controls.round_towards_zero & result.bits() != 0 && suffix.is_empty();
        let has_singles = suffix.is_empty() && (bits == 32 || result.bits() == 32);
        out.push('\t');
        for letter in opcode.bytes() {
            match letter {
                b'#' => out.push_str(digits(bits)),
                b'W' => out.push_str(digits(bits.max(16))),
                b'R' | b'C' if is_truncated => out.push_str(".rz"),
                b'C' if !self.code.flags(inst).contains(Flags::EXACT) => {}
                b'R' | b'C' => out.push_str(".rn"),
                b'F' if has_singles && controls.flush_denormals & 32 != 0 => out.push_str(".ftz"),
                b'A' if has_singles && controls.keep_denormals & 32 == 0 => out.push_str(".ftz"),
                b'F' | b'A' => {}
                _ => out.push(letter.into()),
            }
        }
        out.push_str(suffix);
        out.push(' ');
        result.write(out);
        for operand in operands {
            out.push_str(", ");
            operand.write(out);
        }
        self.text.end_instruction();
    }
}
