//! Reads instructions into [verbatim](tepui_core::shader::verbatim) IR. An instruction becomes ops of the IR only if
//! it can be written back as one instruction that means the same.

mod composite;
mod template;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv, StorageClass};
pub use template::is_kept_on_results;
use tepui_core::shader::verbatim::Origin;
use tepui_core::shader::{Modes, Variable};
use tepui_core::{Def, Flags, Op, Shape, View};

use super::debug::PRINTF_SET;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Ty, TypeKind, Usage};
use crate::reader::Reader;

bitflags::bitflags! {
    /// What a module declares that bears on all its functions.
    #[derive(Clone, Copy, Default)]
    pub struct Traits: u8 {
        /// Without its capability, a narrow type can only be loaded, stored and converted.
        const INT8 = 1;
        const INT16 = 1 << 1;
        const FLOAT16 = 1 << 2;
        const VOLATILE = 1 << 3;
        const COHERENT = 1 << 4;
        const WRITTEN_UNIFORMS = 1 << 5;
        const CHANGING_INPUTS = 1 << 6;
    }
}

impl Reader<'_> {
    pub fn read_verbatim_instructions(&mut self, mut position: usize, end: usize) -> Result {
        while position < end {
            let i = self.fetch(position)?;
            self.read_verbatim(i)?;
            position += i.len();
        }
        Ok(())
    }

    #[inline]
    pub fn read_verbatim(&mut self, i: Instruction) -> Result {
        let Some(op) = Spv::from_u32(i.opcode()) else { return self.keep_newer(i) };
        let def = match op {
            Spv::Nop => return Ok(()),
            Spv::Line | Spv::NoLine => return self.read_line(i),
            Spv::Variable => return self.declare_local(i),
            Spv::FunctionCall => return self.read_call(i),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR if self.is_non_semantic(i) => {
                let prints = self.m.entry(i.word(3)?).data == PRINTF_SET;
                return if prints { self.keep(op, i) } else { self.read_non_semantic(i) };
            }
            Spv::Store if i.len() == 3 && self.is_local(i.word(1)?) => {
                return self.store_local(i.word(1)?, i.word(2)?, Flags::empty());
            }
            Spv::CopyMemory if i.len() == 3 && self.is_local(i.word(1)?) && self.is_local(i.word(2)?) => {
                return self.copy_local(i.word(1)?, i.word(2)?);
            }
            Spv::AccessChain | Spv::InBoundsAccessChain if self.is_local(i.word(3)?) => return self.chain_local(op, i),
            Spv::CopyObject if self.is_local(i.word(3)?) => return self.chain_local(op, i),
            Spv::Load if i.len() == 4 && self.is_local(i.word(3)?) => {
                self.m.check_alike(self.pointee_of(i.word(3)?)?, self.m.ty(i.word(1)?)?)?;
                Some(self.load_local(i.word(3)?)?)
            }
            Spv::Undef => Some(self.result_shape(i).map(|shape| self.b.undef(shape))?),
            Spv::CopyObject | Spv::CopyLogical => Some(self.value(i.word(3)?)?),
            Spv::Select if self.are_numeric(&[i.word(3)?]) => Some(self.select(i)?),
            Spv::CompositeExtract => self.extract(i)?,
            Spv::CompositeInsert => self.insert(i)?,
            Spv::CompositeConstruct => self.construct(i)?,
            Spv::VectorShuffle if self.are_numeric(&[i.word(1)?, i.word(3)?, i.word(4)?]) => {
                return self.read_shuffle(i).and_then(|()| self.mark_non_uniform(i.word(2)?));
            }
            Spv::Bitcast => self.same_bits(i)?,
            _ => self.arithmetic(op, i)?,
        };
        match def {
            Some(def) => self.define(i, def).and_then(|()| self.mark_non_uniform(i.word(2)?)),
            None => self.keep(op, i),
        }
    }

    /// Whether an id is a pointer to a function's variable or a private one, and so a deref.
    #[inline]
    fn is_local(&self, id: Id) -> bool {
        matches!(self.m.entry(id).kind, Kind::Pointer | Kind::Global)
    }

    /// Whether these types, or the types of these values, are scalars and vectors. A long vector is a handle.
    fn are_numeric(&self, ids: &[Id]) -> bool {
        ids.iter().all(|&id| self.m.types.get(self.m.entry(id).ty.index()).is_some_and(|ty| ty.usage.is_numeric()))
    }

    pub fn is_local_pointer(&self, ty: Ty) -> bool {
        matches!(self.m[ty].kind, TypeKind::Pointer { class: StorageClass::Function | StorageClass::Private, .. })
    }

    fn declare_local(&mut self, i: Instruction) -> Result {
        let [ty, id, class] = i.operands()?;
        let ty = self.m.ty(ty)?;
        let (pointee, mode) = self.variable_type(ty, class)?;
        ensure!(mode == Modes::FUNCTION, "a variable in a function has another storage class");
        let var = self.variables.add(Variable::new(self.m[pointee].bare, mode));
        self.m.kept.origins.insert(var, Origin { id, pointee: self.m[pointee].id });
        let deref = self.derefs.var(self.b, self.variables, var);
        self.m.define(id, Kind::Pointer, ty, 0, deref)?;
        i.rest(4).first().map_or(Ok(()), |&value| self.store_local(id, value, Flags::empty()))
    }

    fn chain_local(&mut self, op: Spv, i: Instruction) -> Result {
        let [pointer, id, base] = i.operands()?;
        let (mut deref, mut ty) = (self.pointer(base)?, self.pointee_of(base)?);
        for &index in i.rest(4) {
            (deref, ty) = match self.m[ty].kind {
                TypeKind::Struct { .. } => {
                    let member = self.m.known(index)?;
                    (self.derefs.member(self.b, self.types, deref, member)?, self.m.part(ty, member)?.ty)
                }
                TypeKind::Repeat { element, .. } => {
                    let index = self.index(index)?;
                    (self.derefs.array(self.b, self.types, deref, index)?, element)
                }
                _ => return self.keep(op, i),
            };
        }
        let pointer = self.m.ty(pointer)?;
        self.m.check_alike(ty, self.m.pointee(pointer)?)?;
        self.m.define(id, Kind::Pointer, pointer, 0, deref)
    }

    /// The two ops for a value of this type.
    fn accesses(&self, ty: Ty) -> Result<[Op; 2]> {
        ensure!(self.m[ty].leaves > 0, "type %{} has no values", self.m[ty].id);
        Ok(match self.m[ty].usage {
            Usage::Aggregate => [Op::LoadAggregate, Op::StoreAggregate],
            _ => [Op::LoadDeref, Op::StoreDeref],
        })
    }

    fn load_local(&mut self, pointer: Id) -> Result<Def> {
        let (deref, ty) = (self.pointer(pointer)?, self.pointee_of(pointer)?);
        Ok(self.b.intrinsic(self.accesses(ty)?[0], self.m[ty].shape, &[deref]))
    }

    pub fn store_local(&mut self, pointer: Id, value: Id, flags: Flags) -> Result {
        let (def, ty) = (self.value(value)?, self.m.type_of(value)?);
        self.store_local_def(pointer, def, ty, flags)
    }

    fn copy_local(&mut self, destination: Id, source: Id) -> Result {
        let value = self.load_local(source)?;
        self.store_local_def(destination, value, self.pointee_of(source)?, Flags::empty())
    }

    fn store_local_def(&mut self, pointer: Id, value: Def, of_value: Ty, flags: Flags) -> Result {
        let (deref, ty) = (self.pointer(pointer)?, self.pointee_of(pointer)?);
        self.m.check_alike(of_value, ty)?;
        self.b.emit(self.accesses(ty)?[1], Shape::VOID, &[deref, value], (), flags);
        Ok(())
    }

    fn select(&mut self, i: Instruction) -> Result<Def> {
        let ([condition, x, y], shape) = (i.words(3)?, self.result_shape(i)?);
        let (mut condition, x, y) = (self.value(condition)?, self.shaped(x, shape)?, self.shaped(y, shape)?);
        if self.b.shape(condition) == Shape::BOOL {
            condition = self.b.splat(condition, shape.components);
        }
        ensure!(self.b.shape(condition) == Shape::new(1, shape.components), "the condition has the wrong type");
        Ok(self.b.select(condition, x, y))
    }

    /// Values have no types in the IR, so a cast that keeps the shape is left for the writer to make if it is needed.
    fn same_bits(&mut self, i: Instruction) -> Result<Option<Def>> {
        let (to, from) = (self.m[self.m.ty(i.word(1)?)?], self.m[self.m.type_of(i.word(3)?)?]);
        let is_free = to.usage.is_numeric() && from.usage.is_numeric() && to.shape == from.shape;
        is_free.then(|| self.value(i.word(3)?)).transpose()
    }

    /// The value of an instruction, if the IR has an op for it.
    #[inline]
    fn arithmetic(&mut self, op: Spv, i: Instruction) -> Result<Option<Def>> {
        let extended = match op {
            Spv::ExtInst if self.m.entry(i.word(3)?).kind == Kind::GlslSet => {
                match Glsl::from_u32(i.word(4)?).filter(|&op| has_own_op(op)) {
                    None => return Ok(None),
                    some => some,
                }
            }
            Spv::Not
            | Spv::LogicalNot
            | Spv::FNegate
            | Spv::SNegate
            | Spv::FSub
            | Spv::VectorTimesScalar
            | Spv::ShiftLeftLogical
            | Spv::ShiftRightLogical
            | Spv::ShiftRightArithmetic
            | Spv::UConvert
            | Spv::SConvert
            | Spv::FConvert
            | Spv::ConvertUToF
            | Spv::ConvertSToF
            | Spv::ConvertFToU
            | Spv::ConvertFToS => None,
            _ if super::alu::binary_op(op).is_some() => None,
            _ => return Ok(None),
        };
        let [ty, id] = i.operands()?;
        let (result, flags) = (self.m[self.m.ty(ty)?], self.m.entry(id).flags);
        let first = self.m[self.m.type_of(i.word(if extended.is_some() { 5 } else { 3 })?)?];
        // Only float ops have flags.
        let is_float = |ty: &crate::module::TypeInfo| match ty.kind {
            TypeKind::Repeat { element, .. } => self.m[element].kind == TypeKind::Float,
            kind => kind == TypeKind::Float,
        };
        let fits = (result.usage, first.usage) == (Usage::Arithmetic, Usage::Arithmetic)
            && !flags.contains(Flags::VOLATILE)
            && (!flags.contains(Flags::RELAXED) || is_float(&result) || is_float(&first))
            && match op {
                Spv::ConvertFToU | Spv::ConvertFToS => result.shape.bits >= 32,
                Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic => {
                    let count = i.word(4)?;
                    self.m.entry(count).kind == Kind::Constant || self.m[self.m.type_of(count)?].shape.bits == 32
                }
                _ => true,
            };
        if !fits {
            return Ok(None);
        }
        self.b.float_flags = self.m.float_flags | flags & (Flags::EXACT | Flags::RELAXED);
        match extended {
            Some(op) => self.glsl_result(op, i).map(Some),
            None => self.alu_result(op, i).map(Some),
        }
    }
}

/// `NMin` and `NMax` promise more about NaN than what is written for the IR's minimum and maximum.
fn has_own_op(op: Glsl) -> bool {
    super::glsl::direct_op(op).is_some() && !matches!(op, Glsl::Round | Glsl::NMin | Glsl::NMax | Glsl::Fma)
}
