//! Turns ids into defs, and records the defs of new ids.

use bevy_ecs::prelude::*;
use rspirv::spirv::StorageClass;
use tepui_core::builder::Components;
use tepui_core::shader::{Deref, Derefs, Modes, Step, Types, Variable, VariableFlags, Variables};
use tepui_core::{Builder, Class, Def, Flags, Label, Op, Shape, TypeId, View};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Literal, Module, Ty, TypeKind};

/// Reads one function, or evaluates the declarations.
pub struct Reader<'a> {
    pub b: &'a mut Builder,
    pub m: &'a mut Module,
    pub types: &'a mut Types,
    pub variables: &'a mut Variables,
    pub derefs: &'a mut Derefs,
    pub scratch: &'a mut Scratch,
    pub words: &'a [u32],
    /// Of the instruction being read, for errors.
    pub position: usize,
    pub returns: Option<Returns>,
}

/// How the function being read is left.
#[derive(Clone, Copy)]
pub struct Returns {
    pub label: Label,
    pub ty: Ty,
    /// The deref that receives the result, if there is one.
    pub result: Option<Def>,
}

#[derive(Default)]
pub struct Scratch {
    /// Lists of defs under construction. Each user puts the length back as it found it.
    pub stack: Vec<Def>,
    /// By row: the deref of the variable that carries a value out of its region.
    carriers: Vec<Def>,
    /// The functions to be built, as places in [`Module::functions`].
    pub reached: Vec<u32>,
    /// The constructs being read, outermost first.
    pub open: Vec<crate::function::Open>,
    /// The values of phis that have many, by the phi's position and the parent.
    pub edges: rustc_hash::FxHashMap<(u32, Id), Id>,
    pub cases: crate::function::Cases,
    /// The words of the verbatim op being read.
    pub template: Vec<tepui_core::shader::verbatim::Word>,
}

/// The tables of the shader that a [`Reader`] adds to.
pub type ShaderTables = (&'static mut Types, &'static mut Variables, &'static mut Derefs);

impl<'a> Reader<'a> {
    pub fn new(
        b: &'a mut Builder,
        m: &'a mut Module,
        (types, variables, derefs): &'a mut (Mut<Types>, Mut<Variables>, Mut<Derefs>),
        scratch: &'a mut Scratch,
        words: &'a [u32],
    ) -> Reader<'a> {
        scratch.stack.clear();
        scratch.carriers.clear();
        scratch.open.clear();
        if !scratch.edges.is_empty() {
            scratch.edges = Default::default();
        }
        scratch.cases.clear();
        m.leaves.clear();
        Reader { b, m, types, variables, derefs, scratch, words, position: 0, returns: None }
    }

    /// The instruction at `position`, which errors are then blamed on.
    #[inline]
    pub fn fetch(&mut self, position: usize) -> Result<Instruction<'a>> {
        self.position = position;
        Instruction::at(self.words, position)
    }

    /// Runs `read`, and locates its error.
    pub fn run(&mut self, read: impl FnOnce(&mut Self) -> Result) -> tepui_core::Result<()> {
        read(self).map_err(|error| self.locate(*error))
    }

    #[cold]
    pub fn locate(&mut self, error: tepui_core::Error) -> tepui_core::Error {
        self.m.failed_at = Some(self.position);
        crate::instruction::locate(error, self.words, self.position)
    }

    /// A scalar or a vector, or the address of a pointer.
    #[inline]
    pub fn value(&mut self, id: Id) -> Result<Def> {
        let entry = self.m.entry(id);
        let has_def = matches!(entry.kind, Kind::Value | Kind::Constant) && entry.owner == self.m.owner;
        if has_def && self.b.is_visible(entry.def) { Ok(entry.def) } else { self.make_value(id) }
    }

    fn make_value(&mut self, id: Id) -> Result<Def> {
        let entry = *self.m.entry(id);
        let shape = self.m.type_of(id).map(|ty| self.m[ty].shape)?;
        match entry.kind {
            Kind::Value => Ok(self.in_scope(entry.def)),
            Kind::Constant if !shape.is_void() => {
                let def = self.literal_of_type(entry.data as usize, entry.ty);
                self.cache(id, def)
            }
            _ if self.m.is_verbatim => self.verbatim_value(id, &entry),
            Kind::Pointer | Kind::Global if !shape.is_void() => {
                let deref = self.pointer(id)?;
                Ok(self.b.intrinsic(Op::DerefAddress, shape, &[deref]))
            }
            _ => Err(self.m.misuse(id, "a scalar, a vector or a pointer that has an address")),
        }
    }

    /// A value that must have this shape.
    #[inline]
    pub fn shaped(&mut self, id: Id, shape: Shape) -> Result<Def> {
        let def = self.value(id)?;
        ensure!(self.b.shape(def) == shape, "%{id} is {} where {shape} is needed", self.b.shape(def));
        Ok(def)
    }

    /// A scalar integer of any size.
    #[inline]
    pub fn index(&mut self, id: Id) -> Result<Def> {
        let def = self.value(id)?;
        let Shape { bits, components } = self.b.shape(def);
        ensure!(components == 1 && bits > 1, "%{id} is not a scalar integer");
        Ok(def)
    }

    /// A scalar integer, as 32 bits.
    pub fn index32(&mut self, id: Id) -> Result<Def> {
        let index = self.index(id)?;
        Ok(self.b.u2u(index, 32))
    }

    /// A scalar or a vector of floats.
    #[inline]
    pub fn float(&mut self, id: Id) -> Result<Def> {
        let def = self.value(id)?;
        ensure!(self.b.bits(def) >= 16, "%{id} is not a float");
        Ok(def)
    }

    /// A scalar or a vector of integers.
    #[inline]
    pub fn integer(&mut self, id: Id) -> Result<Def> {
        let def = self.value(id)?;
        ensure!(self.b.bits(def) >= 8, "%{id} is not an integer");
        Ok(def)
    }

    /// The value of a leaf, whose scalars start at `first` in [`Module::literals`].
    #[inline]
    pub fn literal_of_type(&mut self, first: usize, ty: Ty) -> Def {
        match self.m[ty].kind {
            TypeKind::Cooperative { element } if self.m.literals[first] != Literal::Undef => {
                let element = self.literal_value(first, self.m[element].shape);
                self.splat_matrix(ty, element)
            }
            _ => self.literal_value(first, self.m[ty].shape),
        }
    }

    /// The scalar or vector whose components start at `first` in [`Module::literals`].
    pub fn literal_value(&mut self, first: usize, shape: Shape) -> Def {
        let scalar = |literal: &Literal| match *literal {
            Literal::Known(value) => self.b.constant(shape.bits, value),
            Literal::Spec(spec) => self.b.emit(Op::Spec, Shape::scalar(shape.bits), &[], spec, Flags::empty()),
            Literal::Undef => self.b.undef(Shape::scalar(shape.bits)),
        };
        let components: Components = self.m.literals[first..][..shape.components.into()].iter().map(scalar).collect();
        self.b.vec(&components)
    }

    fn cache(&mut self, id: Id, def: Def) -> Result<Def> {
        let owner = self.m.owner;
        let entry = self.m.entry_mut(id)?;
        (entry.owner, entry.def) = (owner, def);
        Ok(def)
    }

    /// The deref of a pointer. Its type matches the pointee of the id's type.
    #[inline]
    pub fn pointer(&mut self, id: Id) -> Result<Def> {
        let entry = self.m.entry(id);
        let has_def = matches!(entry.kind, Kind::Pointer | Kind::Global) && entry.owner == self.m.owner;
        if has_def && self.b.is_visible(entry.def) { Ok(entry.def) } else { self.make_pointer(id) }
    }

    fn make_pointer(&mut self, id: Id) -> Result<Def> {
        let (entry, ty) = (*self.m.entry(id), self.m.type_of(id)?);
        match entry.kind {
            Kind::Holder if entry.def == Def::NONE => unsupported!("a local variable that holds no known descriptor"),
            Kind::Pointer | Kind::Holder => Ok(self.rebuild_deref(entry.def)),
            Kind::Global => {
                let deref = self.derefs.var(self.b, self.variables, self.m.globals[entry.data as usize]);
                self.cache(id, deref)
            }
            _ if self.m.is_verbatim => unsupported!("a pointer to a local variable that is used as a value"),
            Kind::Value | Kind::Constant => {
                let address = self.value(id)?;
                self.cast(address, ty, self.access_of(id))
            }
            _ => Err(self.m.misuse(id, "a pointer that can be used here")),
        }
    }

    /// Makes an address or a parameter a deref of this pointer type.
    pub fn cast(&mut self, pointer: Def, ty: Ty, access: Flags) -> Result<Def> {
        let TypeKind::Pointer { class, .. } = self.m[ty].kind else {
            bail!("%{} is not a pointer type", self.m[ty].id)
        };
        let mut modes = modes_of(class)?;
        let ty = if self.m.is_untyped(ty) {
            self.types.structure(&[])
        } else {
            let pointee = &self.m[self.m.pointee(ty)?];
            modes = self.types.handle_mode(pointee.bare).unwrap_or(modes);
            if self.has_layout(modes) { pointee.laid_out } else { pointee.bare }
        };
        Ok(self.cast_to(pointer, ty, modes, access))
    }

    pub fn cast_to(&mut self, pointer: Def, ty: TypeId, modes: Modes, access: Flags) -> Def {
        self.derefs.build(self.b, Op::DerefCast, &[pointer], Deref { step: Step::Cast { align: 0 }, ty, modes, access })
    }

    pub fn has_layout(&self, modes: Modes) -> bool {
        modes.intersects(Modes::BUFFER | Modes::PUSH_CONSTANT | Modes::GLOBAL | Modes::SHADER_RECORD)
            || modes == Modes::SHARED && self.m.shared_has_layout
    }

    /// The memory qualifiers that an id is decorated with.
    #[inline]
    pub fn access_of(&self, id: Id) -> Flags {
        if self.m.is_verbatim { Flags::empty() } else { self.m.entry(id).flags - (Flags::EXACT | Flags::PRESERVE) }
    }

    /// A value that is equal to `def` and may be used here.
    ///
    /// SPIR-V lets a value be used wherever it dominates, and the IR only inside the region that makes it. Whether a
    /// region needs a phi is not known when it ends, so a variable carries the value and becomes the phi later.
    #[inline]
    pub fn in_scope(&mut self, def: Def) -> Def {
        if self.b.is_visible(def) { def } else { self.rebuild_handle(def, 0).unwrap_or_else(|| self.carry(def)) }
    }

    pub fn carry(&mut self, def: Def) -> Def {
        let shape = self.b.shape(def);
        if self.scratch.carriers.len() <= def.index() {
            self.scratch.carriers.resize(self.b.rows(), Def::NONE);
        }
        if self.scratch.carriers[def.index()] == Def::NONE {
            let ty = self.types.of_shape(shape);
            let carrier = self.temporary(ty, VariableFlags::CARRIER);
            self.b.insert_after(def, Op::StoreDeref, &[carrier, def]);
            self.scratch.carriers[def.index()] = carrier;
        }
        self.b.intrinsic(Op::LoadDeref, shape, &[self.scratch.carriers[def.index()]])
    }

    /// No variable can carry a deref, so the steps that are out of scope are taken again.
    pub fn rebuild_deref(&mut self, mut deref: Def) -> Def {
        let base = self.scratch.stack.len();
        while self.b.op(deref).is(Class::DEREF) && !self.b.is_visible(deref) {
            self.scratch.stack.push(deref);
            deref = self.b.operand(deref, 0);
        }
        deref = self.in_scope(deref);
        for position in (base..self.scratch.stack.len()).rev() {
            let step = self.scratch.stack[position];
            deref = match self.b.operands(step).get(1) {
                Some(&index) => {
                    let index = self.in_scope(index);
                    self.b.emit_like(step.inst(), Shape::B32, &[deref, index])
                }
                None => self.b.emit_like(step.inst(), Shape::B32, &[deref]),
            };
        }
        self.scratch.stack.truncate(base);
        deref
    }

    /// The deref of a new function variable.
    pub fn temporary(&mut self, ty: TypeId, flags: VariableFlags) -> Def {
        let mut variable = Variable::new(ty, Modes::FUNCTION);
        variable.flags = flags;
        self.add_variable(variable)
    }

    pub fn add_variable(&mut self, variable: Variable) -> Def {
        let var = self.variables.add(variable);
        self.derefs.var(self.b, self.variables, var)
    }

    /// The shape of an instruction's result type.
    #[inline]
    pub fn result_shape(&self, i: Instruction) -> Result<Shape> {
        let shape = self.m[self.m.ty(i.word(1)?)?].shape;
        ensure!(!shape.is_void(), "the result is not a scalar or a vector");
        Ok(shape)
    }

    /// Makes `def` the result of an instruction.
    #[inline]
    pub fn define(&mut self, i: Instruction, def: Def) -> Result {
        let [ty, id] = i.operands()?;
        self.define_value(id, self.m.ty(ty)?, def)
    }

    #[inline]
    pub fn define_value(&mut self, id: Id, ty: Ty, def: Def) -> Result {
        let shape = self.b.shape(def);
        ensure!(self.m[ty].shape == shape, "the result is {shape}, which is not its type");
        self.m.define(id, Kind::Value, ty, 0, def)
    }
}

pub fn modes_of(class: StorageClass) -> Result<Modes> {
    Ok(match class {
        StorageClass::Function => Modes::FUNCTION,
        StorageClass::Private => Modes::PRIVATE,
        StorageClass::Workgroup => Modes::SHARED,
        StorageClass::Input => Modes::INPUT,
        StorageClass::Output => Modes::OUTPUT,
        StorageClass::Uniform => Modes::UNIFORM,
        StorageClass::StorageBuffer => Modes::STORAGE,
        StorageClass::PushConstant => Modes::PUSH_CONSTANT,
        StorageClass::PhysicalStorageBuffer => Modes::GLOBAL,
        StorageClass::UniformConstant => Modes::IMAGE,
        StorageClass::TaskPayloadWorkgroupEXT => Modes::TASK_PAYLOAD,
        StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR => Modes::OUTGOING_PAYLOAD,
        StorageClass::IncomingRayPayloadKHR | StorageClass::IncomingCallableDataKHR => Modes::INCOMING_PAYLOAD,
        StorageClass::HitAttributeKHR => Modes::HIT_ATTRIBUTE,
        StorageClass::ShaderRecordBufferKHR => Modes::SHADER_RECORD,
        _ => unsupported!("the storage class {class:?}"),
    })
}
