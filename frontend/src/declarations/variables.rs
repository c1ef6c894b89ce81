//! Reads global variables.

use rspirv::spirv::{BuiltIn, Decoration};
use tepui_core::Flags;
use tepui_core::op::Binding;
use tepui_core::shader::{Initializer, Modes, Type, Var, Variable, VariableFlags};

use super::Declarations;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Literal, Ty, TypeKind};
use crate::reader::{Reader, modes_of};

impl Declarations<'_> {
    pub(super) fn read_variable(&mut self, i: Instruction) -> Result {
        let [ty, id] = i.operands()?;
        let ty = self.r.m.ty(ty)?;
        let (pointee, mode) = self.r.variable_type(ty, i.word(3)?)?;
        let first = self.r.m.globals.len();
        let mut initializer = i.rest(4).first().copied();
        let kind = if mode.intersects(Modes::INPUT | Modes::OUTPUT) {
            if self.lists.interface.binary_search(&id).is_err() {
                return self.refuse(id, tepui_core::invalid!("%{id} is not in the entry point's interface"));
            }
            self.read_interface_variable(id, pointee, mode)?
        } else {
            let mut variable = self.memory_variable(id, pointee, mode)?;
            if let Some(value) = initializer.take_if(|_| mode == Modes::SHARED) {
                ensure!(self.is_null(value), "workgroup memory can only be initialised to zero");
                variable.initializer = Initializer::Zero;
            }
            self.add_global(id, variable);
            Kind::Global
        };
        if let Some(value) = initializer {
            ensure!(mode.intersects(Modes::PRIVATE | Modes::OUTPUT), "this storage class has no initialisers");
            self.r.m.initializers.push((id, value));
        }
        self.r.m.declare(id, kind, ty, first)
    }

    pub(super) fn read_untyped_variable(&mut self, i: Instruction) -> Result {
        let [ty, id, class] = i.operands()?;
        let (ty, class, first) = (self.r.m.ty(ty)?, enumerant!(StorageClass, class), self.r.m.globals.len());
        let agrees = matches!(self.r.m[ty].kind, TypeKind::Pointer { class: of_type, .. } if of_type == class);
        ensure!(agrees && self.r.m.is_untyped(ty), "the variable's type is not an untyped pointer of its class");
        let heaps = [BuiltIn::ResourceHeapEXT, BuiltIn::SamplerHeapEXT].map(|heap| Some(heap as u32));
        if let Some(heap) = heaps.iter().position(|&heap| heap == self.r.m.decoration(id, Decoration::BuiltIn)) {
            return self.r.m.declare(id, Kind::Heap, ty, heap);
        }
        let mode = modes_of(class)?;
        let (true, &[content]) = ((Modes::BUFFER | Modes::PUSH_CONSTANT | Modes::SHARED).contains(mode), i.rest(4))
        else {
            unsupported!("an untyped variable that is initialised, has no data type, or is of the class {class:?}");
        };
        let variable = self.memory_variable(id, self.r.m.ty(content)?, mode)?;
        self.add_global(id, variable);
        self.r.m.declare(id, Kind::Global, ty, first)
    }

    pub(super) fn add_global(&mut self, id: Id, variable: Variable) {
        // What feeds an invariant output must not depend on the code around it, and is not known until it is built.
        if variable.mode == Modes::OUTPUT && variable.flags.contains(VariableFlags::INVARIANT) {
            self.r.m.float_flags |= Flags::EXACT;
        }
        let var = self.r.add_named(id, variable);
        self.r.m.globals.push(var);
    }

    fn is_null(&self, id: Id) -> bool {
        let (m, entry) = (&*self.r.m, self.r.m.entry(id));
        let is_zero = |literal: &Literal| literal.known_or_zero() == Some(0);
        entry.kind == Kind::Null || entry.kind == Kind::Constant && m.literals[m.literals_of(entry)].iter().all(is_zero)
    }

    fn memory_variable(&mut self, id: Id, pointee: Ty, mut mode: Modes) -> Result<Variable> {
        match (self.r.types.handle_mode(self.r.m[pointee].bare), mode) {
            (Some(Modes::RAY_QUERY), Modes::PRIVATE) => {
                return Ok(Variable::new(self.r.m[pointee].bare, Modes::RAY_QUERY));
            }
            (Some(Modes::IMAGE), Modes::IMAGE) => {}
            (Some(_), _) => unsupported!("a global variable that holds a copy of a descriptor"),
            (None, Modes::IMAGE) => unsupported!("anything but descriptors in the storage class UniformConstant"),
            (None, _) => {}
        }
        let m = &mut *self.r.m;
        let mut block = pointee;
        while let (TypeKind::Repeat { element, .. }, true) = (m[block].kind, mode.intersects(Modes::BOUND)) {
            block = element;
        }
        let mut flags = VariableFlags::empty();
        let mut binding = None;
        flags.set(VariableFlags::WITH_SAMPLER, m[block].kind == TypeKind::SampledImage);
        if mode.intersects(Modes::BUFFER | Modes::PUSH_CONSTANT) {
            ensure!(matches!(m[block].kind, TypeKind::Struct { .. }), "a buffer is not a struct");
        }
        if mode.intersects(Modes::BOUND) {
            if mode != Modes::IMAGE && m.decoration(m[block].id, Decoration::BufferBlock).is_some() {
                mode = Modes::STORAGE;
            }
            let number = |decoration| m.decoration(id, decoration).unwrap_or(0);
            binding = Some(Binding { set: number(Decoration::DescriptorSet), binding: number(Decoration::Binding) });
        } else if mode == Modes::SHARED {
            if !m.stage.has_workgroups() {
                unsupported!("workgroup memory in a stage without workgroups");
            }
            if m.decoration(m[block].id, Decoration::Block).is_some() {
                m.shared_has_layout = true;
                flags = VariableFlags::ALIASED_BLOCK;
            }
        } else {
            ensure!(!mode.intersects(Modes::FUNCTION | Modes::GLOBAL), "a global variable cannot have this class");
        }
        let has_layout = mode.intersects(Modes::BUFFER | Modes::PUSH_CONSTANT | Modes::SHADER_RECORD)
            || flags == VariableFlags::ALIASED_BLOCK;
        let mut variable = Variable::new(if has_layout { m[pointee].laid_out } else { m[pointee].bare }, mode);
        (variable.flags, variable.binding) = (flags, binding);
        variable.access = (self.r.access_of(id) - Flags::NON_UNIFORM) | self.r.texture_access(pointee);
        if mode == Modes::IMAGE {
            let attachment = self.r.m.decoration(id, Decoration::InputAttachmentIndex).map(u16::try_from).transpose();
            let Ok(attachment) = attachment else { bail!("the index of an input attachment is out of range") };
            variable.attachment = attachment;
        }
        if let (Type::Struct { count: 1.., .. }, true) = (self.r.types[self.r.m[block].laid_out], has_layout) {
            // Some producers put a block's qualifiers on each of its members.
            let members = self.r.types.members(self.r.m[block].laid_out);
            variable.access |= members.iter().fold(Flags::all(), |common, member| common & member.access);
        }
        Ok(variable)
    }
}

impl Reader<'_> {
    /// What a variable of this pointer type and storage class holds, and its mode.
    pub fn variable_type(&self, ty: Ty, class: u32) -> Result<(Ty, Modes)> {
        let (pointee, class) = (self.m.pointee(ty)?, enumerant!(StorageClass, class));
        let agrees = matches!(self.m[ty].kind, TypeKind::Pointer { class: of_type, .. } if of_type == class);
        ensure!(agrees, "a variable and its type differ in storage class");
        let mode = modes_of(class)?;
        ensure!(
            !self.m[pointee].has_runtime_array || mode.intersects(Modes::BOUND | Modes::SHADER_RECORD),
            "only buffers and images have runtime arrays"
        );
        Ok((pointee, mode))
    }

    /// Adds a variable under the name of an id.
    pub fn add_named(&mut self, id: Id, variable: Variable) -> Var {
        let var = self.variables.add(variable);
        let name = self.m.decorations(id).find(|found| found.decoration.is_none());
        if let Some(name) = name.and_then(|name| Instruction::at(self.words, name.value as usize).ok()) {
            let bytes: arrayvec::ArrayVec<u8, 64> = name.string(2).take(64).collect();
            self.variables.set_name(var, &String::from_utf8_lossy(&bytes));
        }
        var
    }
}
