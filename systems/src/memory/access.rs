//! Loads, stores and atomics that have an address, whichever memory they are in.

use arrayvec::ArrayVec;
use tepui_core::op::{AtomicOp, Binding, Memory};
use tepui_core::shader::{Modes, Variables};
use tepui_core::{Builder, Class, Def, Flags, Inst, Op, Result, Shape, View, unsupported};

#[derive(Clone, Copy)]
pub enum Kind {
    Load,
    Store,
    Atomic(AtomicOp),
}

#[derive(Clone)]
pub struct Access {
    pub kind: Kind,
    pub resource: Option<Def>,
    pub offset: Def,
    pub values: ArrayVec<Def, 2>,
    /// Of the result.
    pub shape: Shape,
    pub memory: Memory,
    pub flags: Flags,
}

impl Access {
    /// Takes apart an instruction of the class `MEMORY`.
    pub fn of(code: &impl View, inst: Inst) -> Access {
        let (memory, shape) = (code.attr::<Memory>(inst), code.shape(inst));
        let (resource, rest) = code.operands(inst).split_at(code.op(inst).is(Class::RESOURCE).into());
        Access {
            kind: memory.atomic.map_or(if shape.is_void() { Kind::Store } else { Kind::Load }, Kind::Atomic),
            resource: resource.first().copied(),
            offset: rest[0],
            values: rest[1..].iter().copied().collect(),
            shape,
            memory,
            flags: code.flags(inst),
        }
    }

    /// The shape of what is moved.
    pub fn data_shape(&self, b: &Builder) -> Shape {
        self.values.first().map_or(self.shape, |&value| b.shape(value))
    }

    /// Builds the instruction that this kind of memory has for it.
    #[inline]
    pub fn emit(&self, b: &mut Builder, modes: Modes) -> Result<Def> {
        let ops: &[Op] = match modes {
            Modes::SHARED => &[Op::LoadShared, Op::StoreShared, Op::AtomicShared],
            Modes::GLOBAL => &[Op::LoadGlobal, Op::StoreGlobal, Op::AtomicGlobal],
            Modes::TASK_PAYLOAD => &[Op::LoadTaskPayload, Op::StoreTaskPayload, Op::AtomicTaskPayload],
            Modes::PUSH_CONSTANT => &[Op::LoadPushConstant],
            Modes::CONSTANT => &[Op::LoadConstant],
            _ if Modes::BUFFER.contains(modes) => &[Op::LoadBuffer, Op::StoreBuffer, Op::AtomicBuffer],
            _ if Modes::LOCAL.contains(modes) => &[Op::LoadScratch, Op::StoreScratch],
            _ => return Err(unsupported!("a pointer into several kinds of memory")),
        };
        let (op, atomic) = match (self.kind, ops) {
            (Kind::Load, &[op, ..]) | (Kind::Store, &[_, op, ..]) => (op, None),
            (Kind::Atomic(atomic), &[_, _, op]) => (op, Some(atomic)),
            (Kind::Atomic(atomic), [_, _]) => return self.uncontended(b, modes, atomic),
            _ => return Err(unsupported!("a write to this kind of memory")),
        };
        let mut operands = ArrayVec::<Def, 4>::new();
        operands.extend(self.resource);
        operands.push(self.offset);
        operands.extend(self.values.iter().copied());
        Ok(b.emit(op, self.shape, &operands, Memory { atomic, ..self.memory }, self.flags))
    }

    /// An atomic in memory that no other invocation reaches.
    #[cold]
    fn uncontended(&self, b: &mut Builder, modes: Modes, atomic: AtomicOp) -> Result<Def> {
        let old = Access { kind: Kind::Load, values: ArrayVec::new(), ..*self }.emit(b, modes)?;
        let value = self.values[0];
        b.float_flags = Flags::EXACT | Flags::PRESERVE;
        let mut new = atomic.arithmetic().map_or(value, |op| b.alu(op, &[old, value]));
        if atomic == AtomicOp::CompareExchange {
            let is_expected = b.ieq(old, self.values[1]);
            new = b.select(is_expected, value, old);
        }
        Access { kind: Kind::Store, values: [new].into_iter().collect(), shape: Shape::VOID, ..*self }
            .emit(b, modes)?;
        Ok(old)
    }
}

/// The memory that an op reaches by an offset alone.
#[inline]
pub fn memory_of(op: Op) -> Option<Modes> {
    Some(match op {
        Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal => Modes::GLOBAL,
        Op::LoadShared | Op::StoreShared | Op::AtomicShared => Modes::SHARED,
        Op::LoadTaskPayload | Op::StoreTaskPayload | Op::AtomicTaskPayload => Modes::TASK_PAYLOAD,
        Op::LoadScratch | Op::StoreScratch => Modes::LOCAL,
        Op::LoadPushConstant => Modes::PUSH_CONSTANT,
        Op::LoadConstant => Modes::CONSTANT,
        _ => return None,
    })
}

/// Builds an `if` whose arms each make an access with a result of this shape, which may be void.
pub fn either(
    b: &mut Builder,
    condition: Def,
    shape: Shape,
    then: impl FnOnce(&mut Builder) -> Result<Def>,
    otherwise: impl FnOnce(&mut Builder) -> Result<Def>,
) -> Result<Def> {
    let results = usize::from(!shape.is_void());
    b.begin_if(condition);
    let first = then(b)?;
    b.begin_else(&[first][..results]);
    let second = otherwise(b)?;
    b.end_if(&[second][..results]);
    Ok(b.results().first().copied().unwrap_or(second))
}

/// Tells uniform buffers from storage buffers, which share their ops.
#[derive(Default)]
pub struct UniformBindings(Vec<Binding>);

impl UniformBindings {
    pub fn gather(&mut self, variables: &Variables) {
        let uniforms = variables.iter().filter(|(_, variable)| variable.mode == Modes::UNIFORM);
        self.0.clear();
        self.0.extend(uniforms.filter_map(|(_, variable)| variable.binding));
    }

    /// A buffer whose binding cannot be seen counts as storage.
    #[inline]
    pub fn mode_of(&self, code: &impl View, resource: Def) -> Modes {
        let is_uniform = code.op(resource) == Op::Resource && self.0.contains(&code.attr(resource));
        if is_uniform { Modes::UNIFORM } else { Modes::STORAGE }
    }
}

/// Whether it loads dwords that are the same for every invocation, as a scalar unit can.
#[inline]
pub fn is_uniform_load(code: &impl View, inst: Inst) -> bool {
    let flags = code.flags(inst) & (Flags::REORDERABLE | Flags::VOLATILE | Flags::COHERENT);
    code.op(inst) == Op::LoadBuffer
        && (flags, code.bits(inst), code.op(code.operand(inst, 1))) == (Flags::REORDERABLE, 32, Op::Const)
        && code.attr::<Memory>(inst).alignment() >= 4
}
