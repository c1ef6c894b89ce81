//! Replaces derefs into memory by addresses.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{Barrier, Memory, SystemValue};
use tepui_core::shader::{Deref, Derefs, Info, Modes, Step, Type, Types, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, Shape, View};
use tepui_core::{invalid, unsupported};

use super::access::{Access, Kind, memory_of};
use super::address::{Address, Buffer, aligned_to};
use super::formats::{Formats, Target};
use super::generic;
use super::layout::{element_stride, member_offset};
use crate::io::system_values::SystemValues;

const ADDRESSABLE: Modes = Modes::LOCAL
    .union(Modes::BUFFER)
    .union(Modes::SHARED)
    .union(Modes::GLOBAL)
    .union(Modes::PUSH_CONSTANT)
    .union(Modes::CONSTANT)
    .union(Modes::TASK_PAYLOAD)
    .union(Modes::SHADER_RECORD);

/// The alignments are those that the start of each memory is known to have, in bytes.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The kinds of memory to lower.
    modes: Modes,
    /// How each kind of memory is addressed.
    formats: Formats,
    storage_alignment: u32,
    uniform_alignment: u32,
    shared_alignment: u32,
    /// Of scratch, push constants, constant data, the task payload and the shader record.
    other_alignment: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            modes: ADDRESSABLE,
            formats: Formats::default(),
            storage_alignment: 4,
            uniform_alignment: 16,
            shared_alignment: 256,
            other_alignment: 4,
        }
    }
}

/// Turns the derefs of the given modes into arithmetic, and their accesses into loads, stores and atomics that carry
/// their alignment and the qualifiers of the path. Calls and copies must be gone, and variables laid out.
pub fn lower_explicit_io(
    options: InMut<Options>,
    shader: Single<(&Info, &Types, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
    mut addresses: Local<Vec<Address>>,
    mut places: Local<Vec<u32>>,
) -> Progress {
    let (info, types, variables, derefs) = *shader;
    let modes = options.modes & ADDRESSABLE;
    if !variables.modes().intersects(modes) && !derefs.table.iter().any(|(_, deref)| deref.modes.intersects(modes)) {
        return Ok(false);
    }
    let target = Target::new(&options.formats, modes, info.robust);
    let mut classes = Class::DEREF | Class::DEREF_ACCESS | Class::CALL;
    if target.moved.intersects(variables.modes()) {
        classes |= Class::MEMORY | Class::CONVERGENT;
    }
    let mut progress = false;
    for function in rewriter.functions().ids() {
        let rows = rewriter.body(function).rows().max(places.len());
        places.resize(rows, 0);
        addresses.clear();
        let (addresses, places) = (&mut *addresses, &mut places[..]);
        let mut lowering = Lowering {
            options: &options,
            modes,
            target,
            info,
            types,
            variables,
            derefs,
            addresses,
            places,
            zero: None,
        };
        progress |= rewriter.edit_function(function, classes, |b, inst| lowering.edit(b, inst))?;
    }
    Ok(progress)
}

struct Lowering<'a> {
    options: &'a Options,
    modes: Modes,
    target: Target<'a>,
    info: &'a Info,
    types: &'a Types,
    variables: &'a Variables,
    derefs: &'a Derefs,
    addresses: &'a mut Vec<Address>,
    /// Where in `addresses` each lowered deref is. Other rows hold leftovers.
    places: &'a mut [u32],
    zero: Option<Def>,
}

impl Lowering<'_> {
    fn edit(&mut self, b: &mut Builder, inst: Inst) -> Result<Edit> {
        let op = b.op(inst);
        if !op.is(Class::DEREF | Class::DEREF_ACCESS | Class::CALL) {
            return self.follow_moved_memory(b, inst);
        }
        if matches!(op, Op::Call | Op::CopyDeref | Op::MemcpyDeref | Op::DerefCast) {
            let is_lowered =
                |&def: &Def| b.op(def).is(Class::DEREF) && self.modes.intersects(self.derefs.of(b, def).modes);
            let stays = op != Op::DerefCast || !is_lowered(&inst.def());
            if stays && b.operands(inst).iter().any(is_lowered) {
                return Err(unsupported!("{} of a pointer that needs an explicit address", op.name()));
            } else if stays {
                return Ok(Edit::Keep);
            }
        }
        let pointer = if op.is(Class::DEREF) { inst.def() } else { b.operand(inst, 0) };
        let deref = self.derefs.of(b, pointer);
        if !self.modes.intersects(deref.modes) {
            return Ok(Edit::Keep);
        }
        if !op.is(Class::DEREF) {
            let address = self.address(b, pointer)?;
            return self.access(b, inst, deref, address);
        }
        // A wildcard that is still here is dead, like whatever follows it, because its copy would have been refused.
        let address = if op == Op::DerefWildcard { Address::default() } else { self.step(b, inst, deref)? };
        self.places[inst.index()] = self.addresses.len() as u32;
        self.addresses.push(address);
        Ok(Edit::Remove)
    }

    /// Barriers, and accesses that never had a deref, go where their memory has gone.
    fn follow_moved_memory(&self, b: &mut Builder, inst: Inst) -> Result<Edit> {
        let (op, moved) = (b.op(inst), self.target.moved);
        if op == Op::Barrier {
            let barrier: Barrier = b.attr(inst);
            if barrier.modes.intersects(moved) && !barrier.modes.contains(Modes::GLOBAL) {
                b.emit(
                    op,
                    Shape::VOID,
                    &[],
                    Barrier { modes: barrier.modes | Modes::GLOBAL, ..barrier },
                    b.flags(inst),
                );
                return Ok(Edit::Remove);
            }
        } else if let Some(modes) = memory_of(op).filter(|&modes| moved.contains(modes)) {
            return self.target.emit(b, modes, &Access::of(b, inst)).map(Edit::Replace);
        }
        Ok(Edit::Keep)
    }

    #[inline]
    fn address(&mut self, b: &mut Builder, deref: Def) -> Result<Address> {
        if b.op(deref) != Op::DerefVar {
            return Ok(self.addresses[self.places[deref.index()] as usize]);
        }
        let Step::Var(var) = self.derefs.of(b, deref).step else { return Err(invalid!("a deref has no variable")) };
        let variable = &self.variables[var];
        let alignment = Some(aligned_to(match variable.mode {
            Modes::STORAGE => self.options.storage_alignment,
            Modes::UNIFORM => self.options.uniform_alignment,
            Modes::SHARED => self.options.shared_alignment,
            _ => self.options.other_alignment,
        }));
        let start = Address { alignment, ..Address::default() };
        if variable.mode.intersects(Modes::BUFFER) {
            let binding = variable.binding.ok_or_else(|| invalid!("a buffer has no binding"))?;
            let zero = *self.zero.get_or_insert_with(|| b.u32(0));
            let is_array = matches!(self.types[variable.ty], Type::Array { .. });
            let buffer = if is_array { Buffer::Array(binding, zero) } else { Buffer::Element(binding, zero) };
            return Ok(Address { buffer, ..start });
        }
        match variable.offset {
            Some(offset) => Ok(self.in_format(b, start.plus(offset.into()), variable.mode)),
            None if variable.mode.intersects(Modes::PUSH_CONSTANT | Modes::SHADER_RECORD) => Ok(start),
            None => Err(invalid!("a variable must be laid out before it is given an address")),
        }
    }

    /// An offset into one kind of memory, as wide as its format says.
    #[inline]
    fn in_format(&self, b: &mut Builder, address: Address, modes: Modes) -> Address {
        if self.target.tagged.intersects(modes) { generic::tagged(b, address, modes) } else { address }
    }

    fn step(&mut self, b: &mut Builder, inst: Inst, deref: Deref) -> Result<Address> {
        let parent = b.operand(inst, 0);
        if let Step::Cast { align } = deref.step {
            return self.cast(b, parent, deref.modes, align);
        }
        let (address, outer) = (self.address(b, parent)?, self.derefs.of(b, parent).ty);
        Ok(match (deref.step, address.buffer) {
            (Step::Member(index), _) => address.plus(member_offset(&self.types.members(outer)[index as usize])?.into()),
            (Step::Element, Buffer::Array(binding, outer_index)) => {
                let first = b.imul(outer_index, self.types.length(outer).unwrap_or(0));
                let index = b.i2i(b.operand(inst, 1), 32);
                let index = b.iadd(first, index);
                let is_array = matches!(self.types[deref.ty], Type::Array { .. });
                let buffer = if is_array { Buffer::Array(binding, index) } else { Buffer::Element(binding, index) };
                Address { buffer, ..address }
            }
            (Step::PtrAsArray { stride }, _) => address.plus_scaled(b, b.operand(inst, 1), stride),
            _ => address.plus_scaled(b, b.operand(inst, 1), element_stride(self.types[outer])?),
        })
    }

    fn cast(&mut self, b: &mut Builder, pointer: Def, modes: Modes, align: u32) -> Result<Address> {
        if modes.is_generic() && !self.modes.contains(modes) {
            return Err(unsupported!("lowering only some of the memory that a generic pointer reaches"));
        }
        let mut address = if b.op(pointer).is(Class::DEREF) {
            let from = self.derefs.of(b, pointer).modes;
            let converts = from.intersects(modes) && (from.is_generic() || modes.is_generic());
            if from != modes && !converts {
                return Err(unsupported!("a cast between kinds of memory"));
            }
            let address = self.address(b, pointer)?;
            if modes.is_generic() { generic::tagged(b, address, from) } else { address }
        } else if modes.intersects(Modes::BUFFER) {
            let (resource, offset) = (b.extract(pointer, 0), b.extract(pointer, 1));
            Address { buffer: Buffer::Resource(resource), dynamic: Some(offset), ..Address::default() }
        } else {
            let bits = modes.address_shape().bits;
            let address = Address { dynamic: Some(b.u2u(pointer, bits)), is_64_bit: bits == 64, ..Address::default() };
            self.in_format(b, address, modes)
        };
        if align > address.alignment.map_or(0, Memory::alignment) {
            address.alignment = Some(aligned_to(align));
        }
        Ok(address)
    }

    fn access(&self, b: &mut Builder, inst: Inst, deref: Deref, address: Address) -> Result<Edit> {
        let (op, shape, flags) = (b.op(inst), b.shape(inst), b.flags(inst) | deref.access);
        let resource = address.resource(b, flags)?;
        let emit = |b: &mut Builder, kind, address: Address, shape: Shape, values: &[Def]| {
            let bits = values.first().map_or(shape.bits, |&value| b.bits(value));
            let memory = address.alignment.unwrap_or_else(|| aligned_to(u32::from(bits / 8)));
            let (offset, values) = (address.offset(b), values.iter().copied().collect());
            self.target.emit(b, deref.modes, &Access { kind, resource, offset, values, shape, memory, flags })
        };
        Ok(Edit::Replace(match op {
            Op::LoadDeref | Op::LoadDerefBlock => {
                let bits = if shape.bits == 1 { 32 } else { shape.bits };
                let value = if self.is_scattered(op, deref) {
                    let scalars = (0..shape.components).map(|index| {
                        let address = self.component(b, op, deref, address, index)?;
                        emit(b, Kind::Load, address, Shape::scalar(bits), &[])
                    });
                    let scalars: Components = scalars.collect::<Result<_>>()?;
                    b.vec(&scalars)
                } else {
                    emit(b, Kind::Load, address, Shape { bits, ..shape }, &[])?
                };
                if shape.bits == 1 { b.ine(value, 0) } else { value }
            }
            Op::StoreDeref | Op::StoreDerefBlock => {
                let value = b.operand(inst, 1);
                let value = if b.bits(value) == 1 { b.b2i(value, 32) } else { value };
                if self.is_scattered(op, deref) {
                    for (index, scalar) in (0..).zip(b.components(value)) {
                        let address = self.component(b, op, deref, address, index)?;
                        emit(b, Kind::Store, address, Shape::VOID, &[scalar])?;
                    }
                } else {
                    emit(b, Kind::Store, address, Shape::VOID, &[value])?;
                }
                return Ok(Edit::Remove);
            }
            Op::AtomicDeref
                if let Some(atomic) = b.attr::<Memory>(inst).atomic
                    && shape.bits > 1 =>
            {
                let values: ArrayVec<Def, 2> = b.operands(inst)[1..].iter().copied().collect();
                emit(b, Kind::Atomic(atomic), address, shape, &values)?
            }
            Op::DerefAddress => {
                let offset = address.offset(b);
                let offset = b.u2u(offset, shape.bits);
                resource.map_or(offset, |resource| b.vec(&[resource, offset]))
            }
            Op::DerefModeIs => {
                let offset = address.offset(b);
                generic::is_in(b, offset, deref.modes, b.attr(inst))
            }
            Op::ArrayLength if let Some(resource) = resource => {
                let size = b.emit(Op::BufferSize, Shape::B32, &[resource], (), flags & Flags::NON_UNIFORM);
                // The buffer may end before the array starts.
                let start = address.offset(b);
                let end = b.umax(size, start);
                let bytes = b.isub(end, start);
                b.udiv(bytes, element_stride(self.types[deref.ty])?)
            }
            _ => return Err(unsupported!("{} in this kind of memory", op.name())),
        }))
    }

    /// Whether the components of an access lie apart, as those of a row-major column do.
    #[inline]
    fn is_scattered(&self, op: Op, deref: Deref) -> bool {
        match self.types[deref.ty] {
            Type::Vector { scalar, stride, .. } => stride != 0 && stride != scalar.bytes(),
            _ => matches!(op, Op::LoadDerefBlock | Op::StoreDerefBlock),
        }
    }

    /// Where one component of a scattered access is.
    fn component(&self, b: &mut Builder, op: Op, deref: Deref, start: Address, index: u8) -> Result<Address> {
        match self.types[deref.ty] {
            Type::Vector { stride, .. } => Ok(start.plus(u64::from(index) * u64::from(stride))),
            Type::Scalar(scalar) => {
                let values = SystemValues { info: self.info, largest_dispatch: [u32::MAX; 3] };
                let lane = values.scalar(b, SystemValue::SubgroupInvocation, 0, 32);
                let lanes = values.scalar(b, SystemValue::SubgroupSize, 0, 32);
                let round = b.imul(lanes, u32::from(index));
                Ok(start.plus_scaled(b, lane, scalar.bytes()).plus_scaled(b, round, scalar.bytes()))
            }
            _ => Err(invalid!("{} of an aggregate", op.name())),
        }
    }
}
