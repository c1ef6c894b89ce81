//! Pointers that are no deref of their own type: into split blocks, heaps and cooperative matrices, to local variables
//! that hold a descriptor, and untyped ones.

use rspirv::spirv::Decoration;
use tepui_core::shader::Modes;
use tepui_core::{Def, Flags, Op, Shape, View};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Entry, Kind, Ty, TypeInfo, TypeKind, UNTYPED};
use crate::reader::{Reader, modes_of};

/// No module may use this id, so it can name a typed pointer for the length of one instruction.
const STAND_IN: Id = 0;

impl Reader<'_> {
    #[inline]
    pub(super) fn is_indirect(&self, pointer: Id) -> bool {
        use Kind::{Heap, Holder, MatrixElement, SplitBlock, SplitElement};
        matches!(self.m.entry(pointer).kind, SplitBlock | SplitElement | Heap | MatrixElement | Holder)
            || self.m.has_rare_types && self.m.type_of(pointer).is_ok_and(|ty| self.m.is_untyped(ty))
    }

    /// Names a deref as a pointer to `pointee`, which is otherwise of the type `like`.
    fn stand_in(&mut self, deref: Def, like: Ty, pointee: Ty) -> Result<Id> {
        let TypeKind::Pointer { class, stride, .. } = self.m[like].kind else { bail!("an operand is no pointer") };
        let kind = TypeKind::Pointer { class, pointee: self.m[pointee].id, stride };
        self.m.types.push(TypeInfo { kind, ..self.m[like] });
        self.m.entry_mut(STAND_IN)?.kind = Kind::Undefined;
        self.m.define(STAND_IN, Kind::Pointer, Ty::from(self.m.types.len() - 1), 0, deref).map(|()| STAND_IN)
    }

    /// A pointer that has a type: itself, or else a stand-in that points at `pointee`.
    pub(super) fn typed(&mut self, pointer: Id, pointee: Ty) -> Result<Id> {
        let (ty, entry) = (self.m.type_of(pointer)?, *self.m.entry(pointer));
        if !self.m.is_untyped(ty) {
            return Ok(pointer);
        }
        if entry.kind == Kind::Heap {
            unsupported!("anything but descriptors in a heap");
        }
        let mut deref = self.pointer(pointer)?;
        let step = self.derefs.of(self.b, deref);
        let wanted = if self.has_layout(step.modes) { self.m[pointee].laid_out } else { self.m[pointee].bare };
        // The chain that led to a matrix knows its stride, which its type does not.
        let is_known = entry.kind == Kind::Pointer && entry.data == pointee.0 + 1;
        if !is_known && step.ty != wanted {
            deref = self.cast_to(deref, wanted, step.modes, step.access);
        }
        self.stand_in(deref, ty, pointee)
    }

    pub(super) fn load_indirect(&mut self, ty: Ty, [id, pointer]: [Id; 2], operands: &[u32]) -> Result {
        let (pointer_ty, entry) = (self.m.type_of(pointer)?, *self.m.entry(pointer));
        if entry.kind == Kind::Heap && self.holds_images(ty) {
            let (resource, access) = self.heap_resource(pointer, id)?;
            let deref = self.cast_to(resource, self.m[ty].bare, Modes::IMAGE, access | self.texture_access(ty));
            return self.define_image(id, ty, deref);
        }
        if self.m.is_untyped(pointer_ty) {
            let pointer = self.typed(pointer, ty)?;
            return self.load(ty, [id, pointer], operands);
        }
        self.m.check_alike(self.pointee_of(pointer)?, ty)?;
        match entry.kind {
            Kind::Heap => unsupported!("anything but descriptors in a heap"),
            Kind::Holder => self.pointer(pointer).and_then(|deref| self.define_image(id, ty, deref)),
            Kind::MatrixElement => {
                let (_, matrix_ty, [matrix, index]) = self.whole_matrix(&entry)?;
                let element = self.matrix_element(matrix_ty, matrix, index)?;
                self.define_value(id, ty, element)
            }
            _ => {
                let base = self.scratch.stack.len();
                self.for_each_split_member(pointer, |r, member, ty| r.push_loaded(member, ty, Flags::empty()))?;
                self.define_from_stack(id, ty, base)
            }
        }
    }

    pub(super) fn store_indirect(&mut self, pointer: Id, value: Id, operands: &[u32]) -> Result {
        if self.m.is_untyped(self.m.type_of(pointer)?) {
            let pointer = self.typed(pointer, self.m.type_of(value)?)?;
            return self.store(pointer, value, operands);
        }
        let (ty, entry) = (self.pointee_of(pointer)?, *self.m.entry(pointer));
        self.m.check_alike(self.m.type_of(value)?, ty)?;
        match entry.kind {
            Kind::Heap => bail!("a heap is written"),
            Kind::Holder => self.hold(pointer, value),
            Kind::MatrixElement => {
                let ((deref, matrix_ty, [matrix, index]), element) = (self.whole_matrix(&entry)?, self.value(value)?);
                let changed = self.with_matrix_element(matrix_ty, [matrix, index, element])?;
                self.writable(deref).map(|_| self.derefs.store(self.b, deref, changed, Flags::empty()))
            }
            _ => {
                let base = self.scratch.stack.len();
                let mut next = base;
                self.push_leaves(value, ty)?;
                self.for_each_split_member(pointer, |r, member, ty| {
                    r.store_leaves(member, ty, &mut next, Flags::empty())
                })?;
                self.scratch.stack.truncate(base);
                Ok(())
            }
        }
    }

    /// Copies between pointers of which either is indirect.
    pub(super) fn copy_indirect(&mut self, [destination, source]: [Id; 2], operands: &[u32]) -> Result {
        let ty = self.pointee_of(destination).or_else(|_| self.pointee_of(source))?;
        if self.m.is_untyped(self.m.type_of(destination)?) || self.m.is_untyped(self.m.type_of(source)?) {
            let pointers = [self.typed(destination, ty)?, self.typed(source, ty)?];
            return self.copy_memory(pointers, operands);
        }
        self.m.entry_mut(STAND_IN)?.kind = Kind::Undefined;
        self.load(ty, [STAND_IN, source], &[])?;
        self.store(destination, STAND_IN, &[])
    }

    /// Vulkan has no local variables of descriptors, but old compilers make them. One stands for the descriptor that is
    /// stored in it, provided that this cannot depend on the path taken.
    fn hold(&mut self, holder: Id, value: Id) -> Result {
        let (deref, stored) = (self.descriptor(value)?, *self.m.entry(value));
        let is_certain = self.b.op(deref) == Op::DerefVar || self.b.depth() <= 1;
        let held = &mut self.m.entry_mut(holder)?.def;
        if !is_certain || stored.data != stored.def.0 || ![Def::NONE, deref].contains(held) {
            unsupported!("a local variable that holds several descriptors");
        }
        *held = deref;
        Ok(())
    }

    pub(super) fn point_into_matrix(&mut self, [id, index]: [Id; 2], ty: Ty, deref: Def, matrix: Ty) -> Result {
        self.m.check_alike(self.m.part(matrix, 0)?.ty, self.m.pointee(ty)?)?;
        let index = self.index32(index)?;
        self.m.matrix_elements.push((matrix, index));
        self.m.define(id, Kind::MatrixElement, ty, self.m.matrix_elements.len() - 1, deref)
    }

    /// The deref and the type of the matrix that an element is in, then the matrix and the index.
    fn whole_matrix(&mut self, element: &Entry) -> Result<(Def, Ty, [Def; 2])> {
        let ((ty, index), deref) = (self.m.matrix_elements[element.data as usize], self.rebuild_deref(element.def));
        Ok((deref, ty, [self.derefs.load(self.b, self.types, deref, Flags::empty())?, self.in_scope(index)]))
    }

    fn for_each_split_member(&mut self, block: Id, mut visit: impl FnMut(&mut Self, Def, Ty) -> Result) -> Result {
        let (whole, mut vertex) = (self.pointee_of(block)?, self.split_vertex(block));
        let (ty, vertices) = match self.m[whole].kind {
            TypeKind::Repeat { length: 0, .. } => unsupported!("a value of an array whose length is not known yet"),
            TypeKind::Repeat { element, length } => (element, length),
            _ => (whole, 1),
        };
        for place in 0..vertices {
            vertex = if ty == whole { vertex } else { Some(self.b.u32(place)) };
            self.m.spend(self.m.part_count(ty))?;
            for index in 0..self.m.part_count(ty) {
                let member = self.split_member(block, vertex, index)?;
                visit(self, member, self.m.part(ty, index)?.ty)?;
            }
        }
        Ok(())
    }

    fn split_vertex(&mut self, block: Id) -> Option<Def> {
        let entry = *self.m.entry(block);
        (entry.kind == Kind::SplitElement).then(|| self.in_scope(entry.def))
    }

    /// The deref of a member that a split block has.
    fn split_member(&mut self, block: Id, vertex: Option<Def>, index: u32) -> Result<Def> {
        let member =
            self.derefs.var(self.b, self.variables, self.m.globals[(self.m.entry(block).data + index) as usize]);
        Ok(vertex.map_or(Ok(member), |vertex| self.derefs.array(self.b, self.types, member, vertex))?)
    }

    pub(super) fn chain_from_indirect(&mut self, result_ty: Ty, [id, base]: [Id; 2], mut indices: &[Id]) -> Result {
        let (base_ty, entry) = (self.m.type_of(base)?, *self.m.entry(base));
        if !matches!(entry.kind, Kind::SplitBlock | Kind::SplitElement) {
            unsupported!("a typed access chain from a heap, an untyped pointer or an element of a cooperative matrix");
        }
        let (mut ty, mut vertex) = (self.m.pointee(base_ty)?, self.split_vertex(base));
        if let TypeKind::Repeat { element, .. } = self.m[ty].kind
            && let Some(&index) = indices.split_off_first()
        {
            (ty, vertex) = (element, Some(self.index(index)?));
        }
        let Some(&member) = indices.split_off_first() else {
            self.m.check_alike(ty, self.m.pointee(result_ty)?)?;
            let kind = if vertex.is_some() { Kind::SplitElement } else { Kind::SplitBlock };
            return self.m.define(id, kind, result_ty, entry.data as usize, vertex.unwrap_or(Def::NONE));
        };
        let member = self.m.known(member)?;
        let (ty, deref) = (self.m.part(ty, member)?.ty, self.split_member(base, vertex, member)?);
        let base = self.stand_in(deref, base_ty, ty)?;
        self.access_chain(result_ty, [id, base], indices, false)
    }

    pub(super) fn read_untyped_chain(&mut self, i: Instruction, steps_pointer: bool) -> Result {
        let [result_ty, id, ty, base] = i.operands()?;
        let (result_ty, mut ty, base_ty) = (self.m.ty(result_ty)?, self.m.ty(ty)?, self.m.type_of(base)?);
        let entry = *self.m.entry(base);
        if entry.kind != Kind::Heap {
            let untyped = match self.m[base_ty].kind {
                TypeKind::Pointer { pointee: UNTYPED, .. } => base,
                TypeKind::Pointer { pointee, .. } if pointee == self.m[ty].id => base,
                _ => self.without_type(base, base_ty)?,
            };
            let base = self.typed(untyped, ty)?;
            return self.access_chain(result_ty, [id, base], i.rest(5), steps_pointer);
        }
        let mut offset = self.heap_offset(&entry);
        for &index in i.rest(5) {
            let (TypeKind::Repeat { element, .. }, false) = (self.m[ty].kind, steps_pointer) else {
                unsupported!("anything but arrays of descriptors in a heap");
            };
            let decoration = |decoration| self.m.decoration(self.m[ty].id, decoration);
            let stride = match (decoration(Decoration::ArrayStrideIdEXT), decoration(Decoration::ArrayStride)) {
                (Some(stride), _) => self.m.known(stride)?,
                (None, Some(stride)) => stride,
                (None, None) => bail!("an array in a heap has no stride"),
            };
            let index = self.index32(index)?;
            let bytes = self.b.imul(index, stride);
            (ty, offset) = (element, self.b.iadd(offset, bytes));
        }
        self.m.define(id, Kind::Heap, result_ty, entry.data as usize, offset)
    }

    fn without_type(&mut self, pointer: Id, ty: Ty) -> Result<Id> {
        let deref = self.pointer(pointer)?;
        let stand_in = self.stand_in(deref, ty, ty)?;
        if let Some(TypeInfo { kind: TypeKind::Pointer { pointee, .. }, .. }) = self.m.types.last_mut() {
            *pointee = UNTYPED;
        }
        Ok(stand_in)
    }

    fn heap_offset(&mut self, pointer: &Entry) -> Def {
        if pointer.def == Def::NONE { self.b.u32(0) } else { self.in_scope(pointer.def) }
    }

    /// The resource that a pointer into a heap points at, and the qualifiers that it has as `id`.
    fn heap_resource(&mut self, pointer: Id, id: Id) -> Result<(Def, Flags)> {
        self.m.type_of(pointer)?;
        let entry = *self.m.expect(pointer, Kind::Heap, "a pointer into a heap")?;
        let (offset, mut access) = (self.heap_offset(&entry), self.access_of(id));
        // Unlike an index into a binding, an offset into a heap need not be marked.
        access.set(Flags::NON_UNIFORM, self.b.as_const(offset).is_none());
        let op = if entry.data == 0 { Op::HeapResource } else { Op::HeapSampler };
        Ok((self.b.intrinsic(op, Shape::B32, &[offset]), access))
    }

    pub(super) fn read_buffer_pointer(&mut self, i: Instruction) -> Result {
        let [ty, id, pointer] = i.operands()?;
        let ty = self.m.ty(ty)?;
        let is_buffer = |class| modes_of(class).is_ok_and(|modes| modes.intersects(Modes::BUFFER));
        ensure!(matches!(self.m[ty].kind, TypeKind::Pointer { class, .. } if is_buffer(class)), "it gives no buffer");
        let ((resource, access), start) = (self.heap_resource(pointer, id)?, self.b.u32(0));
        let address = self.b.vec(&[resource, start]);
        let deref = self.cast(address, ty, access)?;
        self.m.define(id, Kind::Pointer, ty, 0, deref)
    }
}
