//! Access chains, and other operations on pointers.

use rspirv::spirv::Op as Spv;
use tepui_core::shader::{Deref, Modes, Step, Type};
use tepui_core::{Def, Flags, Op, Shape, TypeId, View};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Ty, TypeKind};
use crate::reader::Reader;

impl Reader<'_> {
    #[inline]
    pub(super) fn read_access_chain(&mut self, i: Instruction, steps_pointer: bool) -> Result {
        let [result_ty, id, base] = i.operands()?;
        if self.is_indirect(base) {
            ensure!(!steps_pointer, "this pointer cannot be stepped");
            return self.chain_from_indirect(self.m.ty(result_ty)?, [id, base], i.rest(4));
        }
        self.access_chain(self.m.ty(result_ty)?, [id, base], i.rest(4), steps_pointer)
    }

    #[inline]
    pub(super) fn access_chain(
        &mut self,
        result_ty: Ty,
        [id, base]: [Id; 2],
        mut indices: &[Id],
        steps_pointer: bool,
    ) -> Result {
        let base_ty = self.m.type_of(base)?;
        let (mut ty, mut deref) = (self.m.pointee(base_ty)?, self.pointer(base)?);
        if steps_pointer {
            let Some(&index) = indices.split_off_first() else { bail!("an operand is missing") };
            deref = self.step_pointer(deref, base_ty, index)?;
        }
        // Producers disagree on whether the index or the pointer is marked.
        let non_uniform = self.m.entry(id).flags & Flags::NON_UNIFORM;
        let mut outer = self.derefs.of(self.b, deref);
        outer.access |= non_uniform;
        for &index in indices {
            if let TypeKind::Repeat { element, .. } = self.m[ty].kind {
                ty = element;
                outer.access |= self.m.entry(index).flags & Flags::NON_UNIFORM;
                outer = Deref { step: Step::Element, ty: self.types.element(outer.ty).expect("types match"), ..outer };
                let index = self.index(index)?;
                deref = self.derefs.build(self.b, Op::DerefArray, &[deref, index], outer);
            } else if self.is_cooperative(ty) {
                return self.point_into_matrix([id, index], result_ty, deref, ty);
            } else {
                let index = self.m.known(index)?;
                ty = self.m.part(ty, index)?.ty;
                let member = self.types.members(outer.ty)[index as usize];
                outer =
                    Deref { step: Step::Member(index), ty: member.ty, access: outer.access | member.access, ..outer };
                deref = self.derefs.build(self.b, Op::DerefStruct, &[deref], outer);
            }
        }
        if !self.m.is_untyped(result_ty) {
            self.m.check_alike(ty, self.m.pointee(result_ty)?)?;
        }
        self.check_same_class(base_ty, result_ty)?;
        self.m.define(id, Kind::Pointer, result_ty, ty.index() + 1, deref)
    }

    /// A copy of a pointer may be the first to be marked as not uniform. A variable has no index that could differ.
    pub(super) fn with_mark_of(&mut self, copy: Id, deref: Def) -> Def {
        let (mut marked, op) = (self.derefs.of(self.b, deref), self.b.op(deref));
        if op == Op::DerefVar || !(self.m.entry(copy).flags - marked.access).contains(Flags::NON_UNIFORM) {
            return deref;
        }
        marked.access |= Flags::NON_UNIFORM;
        let operands = self.b.operands(deref).to_vec();
        self.derefs.build(self.b, op, &operands, marked)
    }

    fn step_pointer(&mut self, deref: Def, ty: Ty, index: Id) -> Result<Def> {
        let (index, outer) = (self.index(index)?, self.derefs.of(self.b, deref));
        if self.b.as_const(index) == Some(0) {
            return Ok(deref);
        }
        if !outer.modes.intersects(Modes::STORAGE | Modes::SHARED | Modes::GLOBAL) {
            unsupported!("pointer arithmetic outside storage buffers and workgroup memory");
        }
        let stride = self.pointer_stride(ty);
        ensure!(stride != 0 || !self.has_layout(outer.modes), "the pointer type has no stride");
        let stepped = Deref { step: Step::PtrAsArray { stride }, ..outer };
        Ok(self.derefs.build(self.b, Op::DerefPtrAsArray, &[deref, index], stepped))
    }

    fn pointer_stride(&self, ty: Ty) -> u32 {
        if let TypeKind::Pointer { stride, .. } = self.m[ty].kind { stride } else { 0 }
    }

    #[inline]
    fn check_same_class(&self, found: Ty, wanted: Ty) -> Result {
        match (self.m[found].kind, self.m[wanted].kind) {
            (TypeKind::Pointer { class, .. }, TypeKind::Pointer { class: other, .. }) if class == other => Ok(()),
            _ => bail!("%{} and %{} are not pointers of one storage class", self.m[found].id, self.m[wanted].id),
        }
    }

    pub fn check_same_pointer(&self, found: Ty, wanted: Ty) -> Result {
        self.check_same_class(found, wanted)?;
        if self.m.is_untyped(found) && self.m.is_untyped(wanted) {
            return Ok(());
        }
        self.m.check_alike(self.m.pointee(found)?, self.m.pointee(wanted)?)
    }

    pub(super) fn read_array_length(&mut self, i: Instruction) -> Result {
        let [block, member] = match i.is(Spv::UntypedArrayLengthKHR) {
            true => [self.typed(i.word(4)?, self.m.ty(i.word(3)?)?)?, i.word(5)?],
            false => i.words(3)?,
        };
        let block = self.pointer(block)?;
        let array = self.derefs.member(self.b, self.types, block, member)?;
        let Deref { ty, modes, .. } = self.derefs.of(self.b, array);
        let is_runtime_array = matches!(self.types[ty], Type::Array { length: None, .. });
        ensure!(is_runtime_array && modes.intersects(Modes::BUFFER), "the member is not a runtime array in a buffer");
        let length = self.b.intrinsic(Op::ArrayLength, Shape::B32, &[array]);
        let length = self.b.u2u(length, self.result_shape(i)?.bits);
        self.define(i, length)
    }

    pub(super) fn read_pointer_comparison(&mut self, op: Spv, i: Instruction) -> Result {
        let [first, second] = i.words(3)?;
        let ty = self.m.type_of(first)?;
        self.check_same_class(self.m.type_of(second)?, ty)?;
        let (first, second) = (self.value(first)?, self.value(second)?);
        let result = if op == Spv::PtrDiff {
            let offset = self.b.shape(first).components - 1;
            let (first, second) = (self.b.extract(first, offset), self.b.extract(second, offset));
            let bytes = self.b.isub(first, second);
            let stride = self.stride_of(ty, self.b.bits(bytes))?;
            let elements = self.b.idiv(bytes, stride);
            self.b.i2i(elements, self.result_shape(i)?.bits)
        } else {
            let equal = self.b.ieq(first, second);
            let equal = super::math::reduce(self.b, Op::And, equal);
            if op == Spv::PtrEqual { equal } else { self.b.not(equal) }
        };
        self.define(i, result)
    }

    /// How far apart neighbouring objects are. Without a layout, that is the address of the one after address 0.
    fn stride_of(&mut self, pointer: Ty, bits: u8) -> Result<Def> {
        let stride = self.pointer_stride(pointer);
        if stride != 0 && (self.m[pointer].shape != Shape::B32 || self.m.shared_has_layout) {
            return Ok(self.b.constant(bits, stride.into()));
        }
        if self.m[pointer].shape != Shape::B32 || self.m.shared_has_layout {
            let size = self.packed_size(self.m[self.m.pointee(pointer)?].laid_out);
            ensure!(size != 0, "the pointer type has no stride");
            return Ok(self.b.constant(bits, size));
        }
        let (zero, one) = (self.b.u32(0), self.b.u32(1));
        let first = self.cast(zero, pointer, Flags::empty())?;
        let stepped = Deref { step: Step::PtrAsArray { stride }, ..self.derefs.of(self.b, first) };
        let second = self.derefs.build(self.b, Op::DerefPtrAsArray, &[first, one], stepped);
        Ok(self.b.intrinsic(Op::DerefAddress, Shape::B32, &[second]))
    }

    /// The bytes that a scalar, a vector or an array fills; 0 for other types. Vulkan's conformance tests subtract
    /// pointers to these without giving a stride.
    fn packed_size(&self, ty: TypeId) -> u64 {
        let length = u64::from(self.types.length(ty).unwrap_or(0));
        match self.types[ty] {
            Type::Scalar(scalar) => scalar.bytes().into(),
            Type::Vector { scalar, .. } => length * u64::from(scalar.bytes()),
            Type::Array { stride, .. } => length * u64::from(stride),
            _ => 0,
        }
    }
}
