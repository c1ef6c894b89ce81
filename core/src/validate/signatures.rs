//! Checks each instruction's operands, result and immediate against its op.

use super::{Check, Function};
use crate::op::{Alu, AtomicOp, AttrKind, ImageAccess, Kind, Memory, Reduction, eval};
use crate::{Class, FunctionId, Inst, IoId, Op, Shape, SpecId, View, limits};

impl Function<'_> {
    pub(super) fn check_signature(self, inst: Inst) -> Check {
        let code = self.code;
        let (op, shape, operands) = (code.op(inst), code.shape(inst), code.operands(inst));
        let info = op.info();
        let arity = info.operands.len();
        ensure!(operands.len() == arity || info.variadic && operands.len() > arity, "it needs {arity} operands");
        let is_value = matches!(shape.bits, 1 | 8 | 16 | 32 | 64)
            && (1..=limits::COMPONENTS).contains(&usize::from(shape.components));
        ensure!(if info.has_result { is_value } else { shape == Shape::VOID }, "its result cannot be {shape}");
        ensure!(code.classes().contains(info.class), "the function does not list its class");
        let is_uniform = code.varying_handles(inst).next().is_none();
        ensure!(is_uniform || code.classes().contains(Class::NON_UNIFORM), "the function lists no varying descriptor");
        ensure!(code.classes().contains(shape.classes()), "the function does not list the class of its shape");
        self.check_derefs(inst)?;
        self.check_registers(inst)?;
        match &info.alu {
            Some(alu) => self.check_alu(inst, alu),
            None => {
                self.check_operands(inst).and_then(|()| self.check_result(inst)).and_then(|()| self.check_attr(inst))
            }
        }
    }

    fn check_registers(self, inst: Inst) -> Check {
        let (code, op) = (self.code, self.code.op(inst));
        for (position, &operand) in code.operands(inst).iter().enumerate() {
            let needs_register = op.is(Class::REGISTER) && position == 0;
            ensure!(needs_register == (code.op(operand) == Op::DeclReg), "it confuses a register with a value");
            let moved = code.operands(inst).get(1).copied().unwrap_or(inst.def());
            ensure!(!needs_register || code.shape(operand) == code.shape(moved), "its register has another shape");
        }
        Ok(())
    }

    fn check_alu(self, inst: Inst, alu: &Alu) -> Check {
        let code = self.code;
        let Shape { bits, components } = code.shape(code.operand(inst, alu.sizing_operand));
        let shapes = code.operands(inst).iter().map(|&operand| code.shape(operand)).chain([code.shape(inst)]);
        for (shape, &kind) in shapes.zip(alu.operands.iter().chain([&alu.result])) {
            let expected = Shape::new(kind.bits().unwrap_or(bits), components);
            ensure!(shape == expected, "it has {shape} where it needs {expected}");
            ensure!(kind != Kind::Int || bits > 1, "a boolean is not an integer");
            ensure!(kind != Kind::Float || bits > 8, "{shape} is not a float");
        }
        Ok(())
    }

    /// The name that the op table gives an operand decides its shape.
    fn check_operands(self, inst: Inst) -> Check {
        let (code, op) = (self.code, self.code.op(inst));
        for (&name, &operand) in op.info().operands.iter().zip(code.operands(inst)) {
            let shape = code.shape(operand);
            let fits = match name {
                "condition" => shape == Shape::BOOL,
                "bytes" => shape == Shape::B32,
                "offset" if matches!(op, Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal) => {
                    shape == Shape::B64 || shape == Shape::B32
                }
                "offset" if op == Op::InterpDerefAtOffset => shape.components == 2,
                "position" => shape.components == 2,
                "vertices" | "primitives" | "x" | "y" | "z" | "code" => shape == Shape::B32,
                "index" if op.is(Class::DEREF) => shape.components == 1 && shape.bits > 1,
                "offset" | "resource" | "index" | "lane" | "mask" | "sample" | "vertex" => shape == Shape::B32,
                "value" if op.is(Class::MEMORY | Class::IO) && shape.bits == 1 => false,
                "value" => !op.info().has_result || shape == code.shape(inst),
                _ => true,
            };
            ensure!(fits, "its {name} cannot be {shape}");
        }
        Ok(())
    }

    fn check_result(self, inst: Inst) -> Check {
        let code = self.code;
        let (op, shape, operands) = (code.op(inst), code.shape(inst), code.operands(inst));
        let fits = match op {
            Op::Const => shape.components == 1 && code.attr::<u64>(inst) <= eval::mask(shape.bits),
            Op::Vec | Op::ConstVec => {
                operands.len() == usize::from(shape.components)
                    && operands.iter().all(|&scalar| code.shape(scalar) == Shape::scalar(shape.bits))
            }
            Op::Extract => {
                let vector = code.shape(operands[0]);
                shape == Shape::scalar(vector.bits) && code.attr::<u32>(inst) < vector.components.into()
            }
            Op::MatrixMultiply => {
                let [left, right] = [0, 1].map(|position| code.shape(operands[position]));
                let dimensions = crate::op::product_dimensions(left.components, right.components, shape.components);
                dimensions.is_some() && shape.bits > 8 && [left.bits, right.bits] == [shape.bits; 2]
            }
            Op::WaveMatrixMulAdd => {
                let [a, b, _] =
                    code.attr::<crate::op::Cooperative>(inst).operands.map(|it| Shape::new(32, it.bits / 2));
                matches!((shape.bits, shape.components), (32, 4 | 8))
                    && operands.iter().map(|&operand| code.shape(operand)).eq([a, b, shape])
            }
            Op::Spec => {
                let spec = self.shader.specs.0.get(code.attr::<SpecId>(inst).index());
                spec.is_some_and(|spec| shape == Shape::scalar(spec.bits()))
            }
            Op::IsHelper | Op::IsResident | Op::VoteAny | Op::VoteAll | Op::Elect => shape == Shape::BOOL,
            Op::Ballot => shape == Shape::B64,
            Op::HeapResource | Op::HeapSampler | Op::Resource | Op::BufferSize | Op::ArrayLength => shape == Shape::B32,
            Op::DerefModeIs => shape == Shape::BOOL,
            Op::Descriptor => shape == Shape::B32,
            Op::BufferAddress | Op::BaseAddress => shape == Shape::B64 || shape == Shape::B32,
            Op::SystemValue => shape.components == 1,
            _ if op.is(Class::DEREF) => shape == Shape::B32,
            _ if op.is(Class::MEMORY | Class::IO) => shape.bits != 1,
            _ => true,
        };
        ensure!(fits, "its result cannot be {shape}");
        Ok(())
    }

    fn check_atomic(self, inst: Inst, atomic: Option<AtomicOp>) -> Check {
        let code = self.code;
        let (info, operands) = (code.op(inst).info(), code.operands(inst));
        let is_atomic = info.class.contains(Class::READS | Class::EFFECT);
        ensure!(atomic.is_some() == is_atomic, "it must name an operation exactly if it is atomic");
        let extra = &operands[info.operands.len()..];
        let compares = atomic == Some(AtomicOp::CompareExchange);
        let fits = extra.len() == usize::from(compares) && extra.iter().all(|&def| code.shape(def) == code.shape(inst));
        ensure!(fits, "only a compare-and-swap has an expected value, which is shaped like its result");
        Ok(())
    }

    fn check_attr(self, inst: Inst) -> Check {
        let code = self.code;
        let (info, operands) = (code.op(inst).info(), code.operands(inst));
        match info.attr {
            AttrKind::Memory => {
                let Memory { align_log2, align_offset, atomic } = code.attr(inst);
                ensure!(align_log2 < 32 && align_offset >> align_log2 == 0, "its offset is not below its alignment");
                self.check_atomic(inst, atomic)?;
            }
            AttrKind::Image => self.check_atomic(inst, code.attr::<ImageAccess>(inst).atomic)?,
            AttrKind::String => {
                ensure!((code.attr::<u32>(inst) as usize) < self.shader.info.strings.len(), "its format is missing");
            }
            AttrKind::Io => {
                let id: IoId = code.attr(inst);
                ensure!(id.index() < self.shader.io.0.len(), "its slots are missing");
                ensure!(self.shader.io.0[id].count > 0 && self.shader.io.0[id].component < 4, "it names no component");
            }
            AttrKind::Reduction => {
                let Reduction { op, cluster } = code.attr(inst);
                ensure!(op.identity(32).is_some(), "{} is no reduction", op.name());
                ensure!(cluster == 0 || cluster.is_power_of_two(), "its cluster size is no power of two");
            }
            AttrKind::Function => {
                let callee: FunctionId = code.attr(inst);
                ensure!(callee != FunctionId::ENTRY, "it calls the entry point");
                let callee = self.shader.functions.get(callee.index()).ok_or("its callee is missing")?;
                for &param in callee.insts().iter().filter(|&&inst| callee.ops.0.get(inst.index()) == Some(&Op::Param))
                {
                    let index: u32 = callee.attr(param);
                    let given = operands.get(index as usize).map(|&argument| code.shape(argument));
                    ensure!(given == Some(callee.shape(param)), "argument {index} must be {}", callee.shape(param));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
