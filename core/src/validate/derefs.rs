//! Checks deref chains, and the instructions that use them.

use super::{Check, Function};
use crate::shader::{Deref, Modes, Step, Type, Types};
use crate::{Class, Def, DerefId, Inst, Op, TypeId, View};

impl Function<'_> {
    pub(super) fn check_derefs(self, inst: Inst) -> Check {
        let (code, op) = (self.code, self.code.op(inst));
        if op.is_tex() {
            return self.check_tex(inst);
        }
        // Its template says which operands are pointers.
        if op.is(Class::VERBATIM) {
            return Ok(());
        }
        for (position, &operand) in code.operands(inst).iter().enumerate() {
            let name = op.info().operands.get(position).copied().unwrap_or("operand");
            let needs_deref = matches!(name, "parent" | "deref" | "destination" | "source");
            let is_deref = code.op(operand).is(Class::DEREF);
            ensure!(is_deref || !needs_deref, "its {name} is not a deref");
            ensure!(!is_deref || needs_deref || matches!(op, Op::DerefCast | Op::Call), "a deref is used as a value");
        }
        if op.is(Class::DEREF) {
            ensure!(code.attr::<DerefId>(inst).index() < self.shader.derefs.table.len(), "its deref is missing");
            self.check_step(inst)
        } else if op.is(Class::IMAGE) {
            self.check_image(inst)
        } else if op.is(Class::RAY) {
            self.check_ray(inst)
        } else if op.is(Class::COOPERATIVE) {
            self.check_cooperative(inst)
        } else if op.is(Class::DEREF_ACCESS) {
            self.check_access(inst)
        } else {
            Ok(())
        }
    }

    fn deref(self, def: Def) -> Deref {
        self.shader.derefs.of(self.code, def)
    }

    fn check_step(self, inst: Inst) -> Check {
        let (code, types) = (self.code, self.shader.types);
        let deref = self.deref(inst.def());
        let parent = || self.deref(code.operand(inst, 0));
        ensure!(deref.ty.index() < types.len() && !deref.modes.is_empty(), "it has no type or no mode");
        let typed_right = match (code.op(inst), deref.step) {
            (Op::DerefVar, Step::Var(var)) => {
                let variable = self.shader.variables.get(var).ok_or("its variable has been removed")?;
                ensure!(deref.ty == variable.ty && deref.modes == variable.mode, "a deref differs from its variable");
                return Ok(());
            }
            (Op::DerefCast, Step::Cast { align }) => {
                let pointer = code.operand(inst, 0);
                let is_pointer = code.op(pointer).is(Class::DEREF) || matches!(code.op(pointer), Op::Param | Op::Undef);
                ensure!(
                    is_pointer || code.shape(pointer) == deref.modes.address_shape(),
                    "its address has the wrong shape"
                );
                ensure!(align == 0 || align.is_power_of_two(), "its alignment is no power of two");
                return Ok(());
            }
            (Op::DerefArray | Op::DerefWildcard, Step::Element) => is_element(types, parent().ty, deref.ty),
            (Op::DerefStruct, Step::Member(index)) => {
                types.members(parent().ty).get(index as usize).is_some_and(|member| member.ty == deref.ty)
            }
            (Op::DerefPtrAsArray, Step::PtrAsArray { .. }) => deref.ty == parent().ty,
            _ => return Err("its step does not fit its op".to_owned()),
        };
        ensure!(typed_right, "its type does not follow from its parent's");
        ensure!(deref.modes == parent().modes, "its modes differ from its parent's");
        Ok(())
    }

    fn check_access(self, inst: Inst) -> Check {
        let (code, types) = (self.code, self.shader.types);
        let (op, pointer) = (code.op(inst), code.operand(inst, 0));
        let Deref { ty, modes, .. } = self.deref(pointer);
        ensure!(!op.is(Class::EFFECT) || !Modes::UNCHANGING.contains(modes), "it writes memory that never changes");
        let mut derefs = code.operands(inst).iter().filter(|&&operand| code.op(operand).is(Class::DEREF));
        ensure!(derefs.all(|&deref| types.handle_mode(self.deref(deref).ty).is_none()), "a handle is used as memory");
        ensure!(op == Op::CopyDeref || self.wildcards(pointer).is_empty(), "only a copy may use a wildcard");
        match op {
            Op::CopyDeref => {
                let source = code.operand(inst, 1);
                ensure!(alike(types, ty, self.deref(source).ty), "its two types differ in more than layout");
                ensure!(self.wildcards(pointer) == self.wildcards(source), "its wildcards do not pair up");
            }
            Op::MemcpyDeref => {
                ensure!(self.wildcards(code.operand(inst, 1)).is_empty(), "only a copy may use a wildcard");
            }
            Op::DerefAddress => {
                ensure!(code.shape(inst) == modes.address_shape(), "its result must be {}", modes.address_shape());
            }
            Op::DerefModeIs => {}
            Op::LoadDerefBlock | Op::StoreDerefBlock => {
                let bits = code.bits(if op == Op::StoreDerefBlock { code.operand(inst, 1) } else { inst.def() });
                let fits = bits > 1 && types.shape(ty) == Some(crate::Shape::scalar(bits));
                ensure!(fits, "its deref does not point at a number of {bits} bits");
                let reachable = Modes::BUFFER | Modes::GLOBAL | Modes::SHARED;
                ensure!(reachable.contains(modes), "the lanes of a subgroup do not share its memory");
            }
            Op::ArrayLength => {
                ensure!(matches!(types[ty], Type::Array { length: None, .. }), "it needs a runtime array");
            }
            _ => {
                let shape = code.shape(if op == Op::StoreDeref { code.operand(inst, 1) } else { inst.def() });
                ensure!(types.shape(ty) == Some(shape), "its deref does not point at {shape}");
                let interpolates = !matches!(op, Op::LoadDeref | Op::StoreDeref | Op::AtomicDeref);
                ensure!(!interpolates || modes == Modes::INPUT, "only an input can be interpolated");
            }
        }
        Ok(())
    }

    /// The length of each array that the chain crosses by a wildcard.
    fn wildcards(self, mut deref: Def) -> Vec<Option<u32>> {
        let mut lengths = Vec::new();
        while !matches!(self.code.op(deref), Op::DerefVar | Op::DerefCast) {
            let parent = self.code.operand(deref, 0);
            if self.code.op(deref) == Op::DerefWildcard {
                lengths.push(self.shader.types.length(self.deref(parent).ty));
            }
            deref = parent;
        }
        lengths
    }
}

fn is_element(types: &Types, whole: TypeId, part: TypeId) -> bool {
    match types[whole] {
        Type::Array { element, .. } => element == part,
        Type::Vector { scalar, .. } => types[part] == Type::Scalar(scalar),
        Type::Matrix { scalar, rows, stride, row_major, .. } => {
            types[part] == Type::Vector { scalar, components: rows, stride: if row_major { stride } else { 0 } }
        }
        Type::Scalar(_) | Type::Struct { .. } | Type::Image(_) | Type::Opaque(_) => false,
    }
}

/// Whether two types have the same leaves in the same places.
fn alike(types: &Types, a: TypeId, b: TypeId) -> bool {
    match (types[a], types[b]) {
        _ if a == b => true,
        (Type::Array { element: first, .. }, Type::Array { element: second, .. }) => {
            types.length(a) == types.length(b) && alike(types, first, second)
        }
        (Type::Matrix { scalar, columns, rows, .. }, Type::Matrix { scalar: s, columns: c, rows: r, .. }) => {
            (scalar.bits, columns, rows) == (s.bits, c, r)
        }
        (Type::Struct { count, .. }, Type::Struct { count: other, .. }) => {
            count == other && types.members(a).iter().zip(types.members(b)).all(|(a, b)| alike(types, a.ty, b.ty))
        }
        _ => types.shape(a).is_some() && types.shape(a) == types.shape(b),
    }
}
