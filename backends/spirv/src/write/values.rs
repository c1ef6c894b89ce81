//! Gives the id of a value as the type that its user needs.

use rspirv::spirv::{Capability, Op as Spv, StorageClass};
use tepui_core::shader::verbatim::Id;
use tepui_core::{Def, Error, Inst, Op, Result, View, invalid, limits, unsupported};

use super::Writer;
use crate::globals::{Entry, Kind};
use crate::words::opcode;

#[derive(Clone, Copy, Default)]
pub struct Value {
    id: Id,
    /// The block that it was last written in.
    block: Id,
    /// Its latest cast, which may be used while the region is open. For a constant, its latest declaration.
    cast: Id,
    cast_type: Id,
    cast_scope: u32,
}

impl Writer<'_> {
    #[inline]
    pub(super) fn define(&mut self, inst: Inst, id: Id) {
        self.s.values[inst.index()] = Value { id, block: self.block, ..Value::default() };
    }

    #[inline]
    pub(super) fn value(&mut self, def: Def, ty: Id) -> Result<Id> {
        let (value, row) = (self.s.values[def.index()], &self.selection.rows[def.index()]);
        if row.ty == ty && value.id != 0 && row.opcode != Spv::SampledImage as u32 {
            Ok(value.id)
        } else {
            self.make_value(def, ty)
        }
    }

    #[inline]
    pub(super) fn integer(&mut self, def: Def, otherwise: Id) -> Result<Id> {
        let own = self.selection.rows[def.index()].ty;
        self.value(def, if self.globals.get(own).kind.is_integer() { own } else { otherwise })
    }

    fn make_value(&mut self, def: Def, ty: Id) -> Result<Id> {
        let (mut value, row) = (self.s.values[def.index()], self.selection.rows[def.index()]);
        if value.cast_type == ty && self.s.scopes[value.cast_scope as usize] {
            return Ok(value.cast);
        }
        if row.is_constant {
            let cast = self.constant(def, ty)?;
            self.s.values[def.index()] = Value { cast, cast_type: ty, ..value };
            return Ok(cast);
        }
        if self.code.op(def) == Op::VerbatimId {
            value.id = self.globals.require(self.code.attr(def));
        } else if row.opcode == Spv::SampledImage as u32 && value.block != self.block {
            // It must be in the block that uses it.
            let is_nested = |operand: &Def| self.selection.rows[operand.index()].opcode == row.opcode;
            if self.code.operands(def).iter().any(is_nested) {
                return Err(invalid!("invalid SPIR-V: a sampled image is made from another"));
            }
            self.write_selected(def.inst())?;
            value = self.s.values[def.index()];
        }
        if row.ty != ty {
            (value.cast, value.cast_type, value.cast_scope) = (self.cast(value.id, row.ty, ty)?, ty, self.scope);
        }
        self.s.values[def.index()] = value;
        Ok(if row.ty == ty { value.id } else { value.cast })
    }

    /// The recursion is as deep as the type.
    fn constant(&mut self, def: Def, ty: Id) -> Result<Id> {
        let (code, is_handle) = (self.code, self.globals.get(ty).kind == Kind::Handle);
        Ok(match code.op(def) {
            Op::Undef => self.undef(ty),
            Op::Const if !is_handle => self.globals.constant(ty, code.attr(def)),
            Op::ConstVec if !is_handle => {
                self.globals.numbers(ty, code.operands(def).iter().map(|&scalar| code.attr(scalar)))
            }
            Op::Compose if is_handle => {
                let base = self.s.stack.len();
                for (index, &part) in (0..).zip(code.operands(def)) {
                    let part = self.value(part, self.globals.part_type(ty, index)?)?;
                    self.s.stack.push(part);
                }
                let id = self.globals.declare(Spv::ConstantComposite, ty, &self.s.stack[base..]);
                self.s.stack.truncate(base);
                id
            }
            _ => return Err(invalid!("invalid SPIR-V: a constant is used as type %{ty}")),
        })
    }

    pub(super) fn undef(&mut self, ty: Id) -> Id {
        self.globals.declare(Spv::Undef, ty, &[])
    }

    fn unary(&mut self, op: Spv, ty: Id, operand: Id) -> Id {
        let id = self.globals.fresh();
        self.emit(op, &[ty, id, operand]);
        id
    }

    /// Numbers keep their bits, and aggregates their parts. The recursion is as deep as the types.
    fn cast(&mut self, value: Id, from: Id, to: Id) -> Result<Id> {
        if from == to {
            return Ok(value);
        }
        self.globals.require(to);
        if self.globals.get(from).kind != Kind::Handle && self.globals.get(to).kind != Kind::Handle {
            return Ok(self.unary(Spv::Bitcast, to, value));
        }
        if self.globals.is_at_least_1_4() && self.match_logically(from, to, &mut { limits::TYPE_NESTING << 10 }) {
            return Ok(self.unary(Spv::CopyLogical, to, value));
        }
        let Some(count) = self.globals.part_count(to).filter(|&count| Some(count) == self.globals.part_count(from))
        else {
            return Err(unsupported!("a value of type %{from} where type %{to} is needed"));
        };
        let base = self.s.stack.len();
        for index in 0..count {
            if self.out.words.len() > limits::MODULE_BYTES / 4 {
                return Err(Error::Limit(format!("a module has at most {} MiB", limits::MODULE_BYTES >> 20)));
            }
            let (of_part, part) = (self.globals.part_type(from, index)?, self.globals.fresh());
            self.emit(Spv::CompositeExtract, &[of_part, part, value, index]);
            let part = self.cast(part, of_part, self.globals.part_type(to, index)?)?;
            self.s.stack.push(part);
        }
        let id = self.globals.fresh();
        self.emit_from_stack(Spv::CompositeConstruct as u32, to, id, base).map(|()| id)
    }

    /// Whether two types differ only in decorations. It gives up when it has taken too many steps.
    fn match_logically(&self, first: Id, second: Id, steps: &mut usize) -> bool {
        let (x, y) = (self.globals.declaration(first), self.globals.declaration(second));
        *steps = steps.saturating_sub(1);
        let mut parts_match = |x: &[Id], y: &[Id]| {
            x.iter().zip(y).all(|(&x, &y)| x == y || *steps > 0 && self.match_logically(x, y, steps))
        };
        x.first() == y.first()
            && match opcode(x) {
                Some(Spv::TypeArray) => x.get(3) == y.get(3) && parts_match(&x[2..3], &y[2..3]),
                Some(Spv::TypeStruct) => parts_match(&x[2..], &y[2..]),
                _ => false,
            }
    }

    pub(super) fn can_select(&self, ty: Id) -> bool {
        self.globals.get(ty).kind != Kind::Handle
            || match self.globals.opcode_of(ty) {
                Some(Spv::TypePointer | Spv::TypeUntypedPointerKHR) => true,
                Some(Spv::TypeStruct | Spv::TypeArray | Spv::TypeMatrix) => self.globals.is_at_least_1_4(),
                _ => false,
            }
    }

    /// Refuses a type that no phi may have, given the module's capabilities.
    pub(super) fn check_mergeable(&self, ty: Id) -> Result<()> {
        let Entry { kind, bits, .. } = self.globals.get(ty);
        let has = |capability| self.globals.has_capability(capability);
        let (is_allowed, what) = match (kind, bits) {
            (Kind::Unsigned | Kind::Signed, 8) => (has(Capability::Int8), "an 8-bit integer without its capability"),
            (Kind::Unsigned | Kind::Signed, 16) => (has(Capability::Int16), "a 16-bit integer without its capability"),
            (Kind::Float, 16) => (has(Capability::Float16), "a 16-bit float without its capability"),
            (Kind::Handle, _) => match self.globals.opcode_of(ty) {
                Some(Spv::TypeImage | Spv::TypeSampler | Spv::TypeSampledImage | Spv::TypeAccelerationStructureKHR) => {
                    (false, "a descriptor")
                }
                Some(Spv::TypePointer | Spv::TypeUntypedPointerKHR) => {
                    let is_variable = match StorageClass::from_u32(self.globals.declaration(ty)[2]) {
                        Some(StorageClass::PhysicalStorageBuffer) => true,
                        Some(StorageClass::StorageBuffer) if has(Capability::VariablePointersStorageBuffer) => true,
                        Some(StorageClass::StorageBuffer | StorageClass::Workgroup) => {
                            has(Capability::VariablePointers)
                        }
                        _ => false,
                    };
                    (is_variable, "a pointer that may not be variable")
                }
                _ => return Ok(()),
            },
            _ => return Ok(()),
        };
        if is_allowed { Ok(()) } else { Err(unsupported!("control flow that chooses {what}")) }
    }
}
