//! Checks the instructions on textures, rays and cooperative matrices.

use super::{Check, Function};
use crate::op::{Cooperative, RayRead, Tex, TexSources};
use crate::shader::{Deref, Modes, Opaque, Type};
use crate::{Class, Def, Inst, Op, Shape, View};

impl Function<'_> {
    /// The type that an operand points at, if it is a deref.
    fn pointee(self, operand: Def) -> Option<Type> {
        let is_deref = self.code.op(operand).is(Class::DEREF);
        is_deref.then(|| self.shader.types[self.shader.derefs.of(self.code, operand).ty])
    }

    pub(super) fn check_tex(self, inst: Inst) -> Check {
        let (code, op, tex) = (self.code, self.code.op(inst), self.code.attr::<Tex>(inst));
        let (image, operands) = (code.operand(inst, 0), &code.operands(inst)[1..]);
        let has_derefs = op.is(Class::DEREF_ACCESS);
        ensure!(tex.is_possible(), "its sources do not fit its operation and its image");
        ensure!(operands.len() == tex.sources.iter().count(), "it needs one operand for each source");
        ensure!(op.is(Class::CONVERGENT) == tex.takes_derivatives(), "it is implicit exactly if it takes derivatives");
        ensure!(self.pointee(image) == has_derefs.then_some(Type::Image(tex.image)), "its deref is of another image");
        for ((name, source), &operand) in tex.sources.iter_names().zip(operands) {
            let fits = match (self.pointee(operand), has_derefs && source == TexSources::SAMPLER) {
                (Some(Type::Image(_) | Type::Opaque(Opaque::Sampler)), true) => true,
                (None, false) => code.shape(operand) == Shape::new(32, tex.components(source)),
                _ => false,
            };
            ensure!(fits, "its {} is of the wrong kind or shape", name.to_lowercase());
        }
        ensure!(code.shape(inst) == tex.result(), "its result must be {}", tex.result());
        Ok(())
    }

    pub(super) fn check_ray(self, inst: Inst) -> Check {
        let (code, op) = (self.code, self.code.op(inst));
        let (operands, names) = (code.operands(inst), op.info().operands);
        for (position, &operand) in operands.iter().enumerate() {
            let needed = match names.get(position).copied() {
                Some("structure") => Shape::B64,
                Some("origin" | "direction") => Shape::new(32, 3),
                _ => Shape::B32,
            };
            ensure!(code.shape(operand) == needed && position <= names.len(), "operand {position} does not fit");
        }
        if op.is(Class::DEREF_ACCESS) {
            let Deref { ty, modes, .. } = self.shader.derefs.of(code, operands[0]);
            let fits = match (op, self.shader.types[ty]) {
                (Op::TraceRay | Op::ExecuteCallable, _) => modes.intersects(Modes::PAYLOAD),
                (Op::AccelerationStructureDeref, ty) => ty == Type::Opaque(Opaque::AccelerationStructure),
                (_, ty) => ty == Type::Opaque(Opaque::RayQuery),
            };
            ensure!(fits, "its deref points at the wrong thing");
        }
        let result = match op {
            Op::AccelerationStructureDeref | Op::AccelerationStructure => Shape::B64,
            Op::ReportIntersection | Op::RayQueryProceed => Shape::BOOL,
            Op::RayQueryRead => {
                let RayRead { value, column, .. } = code.attr(inst);
                ensure!(column < value.columns(), "its value has no such column");
                value.shape()
            }
            _ => Shape::VOID,
        };
        ensure!(code.shape(inst) == result, "its result must be {result}");
        Ok(())
    }

    pub(super) fn check_cooperative(self, inst: Inst) -> Check {
        let (code, op) = (self.code, self.code.op(inst));
        let Cooperative { matrix, alu, depth, .. } = code.attr(inst);
        let (operands, element) = (code.operands(inst), Shape::scalar(matrix.scalar.bits));
        ensure!(alu.is_some() == (op == Op::CooperativeAlu), "it must name an op exactly if it applies one");
        let arity = alu.map_or(Some(operands.len()), |alu| alu.info().alu.map(|alu| alu.operands.len()));
        ensure!(arity == Some(operands.len()), "its operands do not fit the op that it applies");
        ensure!((depth > 0) == (op == Op::CooperativeMulAdd), "it must have a depth exactly if it is a product");
        for (position, &operand) in operands.iter().enumerate() {
            let needed = if op.operand_position("element") == Some(position) { element } else { Shape::B32 };
            ensure!(code.shape(operand) == needed, "operand {position} must be {needed}");
        }
        if op.is(Class::DEREF_ACCESS) {
            let Deref { ty, modes, .. } = self.shader.derefs.of(code, operands[0]);
            let is_shared = (Modes::STORAGE | Modes::SHARED | Modes::GLOBAL).contains(modes);
            ensure!(is_shared && self.shader.types.shape(ty).is_some(), "it needs a number in memory that lanes share");
        }
        let result = if op == Op::CooperativeExtract { element } else { Shape::B32 };
        ensure!(op == Op::CooperativeStore || code.shape(inst) == result, "its result must be {result}");
        Ok(())
    }
}
