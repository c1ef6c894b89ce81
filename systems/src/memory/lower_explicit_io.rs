//! Replaces derefs into memory by addresses.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{AtomicOp, Memory};
use tepui_core::shader::{Deref, Derefs, Modes, Step, Type, Types, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, Shape, View};
use tepui_core::{invalid, unsupported};

use super::address::{Address, Buffer, aligned_to};
use super::layout::{element_stride, member_offset};

const ADDRESSABLE: Modes = Modes::LOCAL
    .union(Modes::BUFFER)
    .union(Modes::SHARED)
    .union(Modes::PUSH_CONSTANT)
    .union(Modes::GLOBAL)
    .union(Modes::CONSTANT);

/// The alignments are those that the start of each memory is known to have, in bytes.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    modes: Modes,
    storage_alignment: u32,
    uniform_alignment: u32,
    shared_alignment: u32,
    /// Of scratch, push constants and constant data.
    other_alignment: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            modes: ADDRESSABLE,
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
    shader: Single<(&Types, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
    mut addresses: Local<Vec<Address>>,
    mut places: Local<Vec<u32>>,
) -> Progress {
    let (types, variables, derefs) = *shader;
    let modes = options.modes & ADDRESSABLE;
    if !variables.modes().intersects(modes) && !derefs.table.iter().any(|(_, deref)| deref.modes.intersects(modes)) {
        return Ok(false);
    }
    let mut progress = false;
    for function in rewriter.functions().ids() {
        let rows = rewriter.body(function).rows().max(places.len());
        places.resize(rows, 0);
        addresses.clear();
        let (addresses, places) = (&mut *addresses, &mut places[..]);
        let mut lowering =
            Lowering { options: &options, modes, types, variables, derefs, addresses, places, zero: None };
        let classes = Class::DEREF | Class::DEREF_ACCESS | Class::CALL;
        progress |= rewriter.edit_function(function, classes, |b, inst| lowering.edit(b, inst))?;
    }
    Ok(progress)
}

struct Lowering<'a> {
    options: &'a Options,
    modes: Modes,
    types: &'a Types,
    variables: &'a Variables,
    derefs: &'a Derefs,
    addresses: &'a mut Vec<Address>,
    /// Where in `addresses` each lowered deref is. Other rows hold leftovers.
    places: &'a mut [u32],
    zero: Option<Def>,
}

/// One load, store or atomic, before it is given an address.
#[derive(Clone, Copy)]
struct Access {
    op: Op,
    resource: Option<Def>,
    atomic: Option<AtomicOp>,
    flags: Flags,
}

impl Lowering<'_> {
    fn edit(&mut self, b: &mut Builder, inst: Inst) -> Result<Edit> {
        let op = b.op(inst);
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
            Some(offset) => Ok(start.plus(offset.into())),
            None if variable.mode == Modes::PUSH_CONSTANT => Ok(start),
            None => Err(invalid!("a variable must be laid out before it is given an address")),
        }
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
        let mut address = if b.op(pointer).is(Class::DEREF) {
            if self.derefs.of(b, pointer).modes != modes {
                return Err(unsupported!("a cast between kinds of memory"));
            }
            self.address(b, pointer)?
        } else if modes.intersects(Modes::BUFFER) {
            let (resource, offset) = (b.extract(pointer, 0), b.extract(pointer, 1));
            Address { buffer: Buffer::Resource(resource), dynamic: Some(offset), ..Address::default() }
        } else {
            let dynamic = Some(b.u2u(pointer, modes.address_shape().bits));
            Address { dynamic, is_64_bit: modes == Modes::GLOBAL, ..Address::default() }
        };
        if align > address.alignment.map_or(0, Memory::alignment) {
            address.alignment = Some(aligned_to(align));
        }
        Ok(address)
    }

    fn access(&self, b: &mut Builder, inst: Inst, deref: Deref, address: Address) -> Result<Edit> {
        let (op, shape, flags) = (b.op(inst), b.shape(inst), b.flags(inst) | deref.access);
        let resource = address.resource(b, flags)?;
        let access = |atomic| explicit_op(op, deref.modes).map(|op| Access { op, resource, atomic, flags });
        // The components of a row-major column lie apart.
        let gap = match self.types[deref.ty] {
            Type::Vector { scalar, stride, .. } if stride != 0 && stride != scalar.bytes() => Some(u64::from(stride)),
            _ => None,
        };
        Ok(Edit::Replace(match op {
            Op::LoadDeref => {
                let (load, bits) = (access(None)?, if shape.bits == 1 { 32 } else { shape.bits });
                let value = if let Some(gap) = gap {
                    let scalar = |index| load.emit(b, address.plus(index * gap), Shape::scalar(bits), &[]);
                    let scalars: Components = (0..shape.components.into()).map(scalar).collect();
                    b.vec(&scalars)
                } else {
                    load.emit(b, address, Shape { bits, ..shape }, &[])
                };
                if shape.bits == 1 { b.ine(value, 0) } else { value }
            }
            Op::StoreDeref => {
                let (store, value) = (access(None)?, b.operand(inst, 1));
                let value = if b.bits(value) == 1 { b.b2i(value, 32) } else { value };
                if let Some(gap) = gap {
                    for (index, scalar) in (0..).zip(b.components(value)) {
                        store.emit(b, address.plus(index * gap), Shape::VOID, &[scalar]);
                    }
                } else {
                    store.emit(b, address, Shape::VOID, &[value]);
                }
                return Ok(Edit::Remove);
            }
            Op::AtomicDeref if shape.bits > 1 => {
                let values: ArrayVec<Def, 2> = b.operands(inst)[1..].iter().copied().collect();
                access(b.attr::<Memory>(inst).atomic)?.emit(b, address, shape, &values)
            }
            Op::DerefAddress => {
                let offset = address.offset(b);
                resource.map_or(offset, |resource| b.vec(&[resource, offset]))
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
}

impl Access {
    #[inline]
    fn emit(self, b: &mut Builder, address: Address, shape: Shape, values: &[Def]) -> Def {
        let bits = values.first().map_or(shape.bits, |&value| b.bits(value));
        let memory = address.alignment.unwrap_or_else(|| aligned_to(u32::from(bits / 8)));
        let mut operands = ArrayVec::<Def, 4>::new();
        operands.extend(self.resource);
        operands.push(address.offset(b));
        operands.extend(values.iter().copied());
        b.emit(self.op, shape, &operands, Memory { atomic: self.atomic, ..memory }, self.flags)
    }
}

#[inline]
fn explicit_op(op: Op, modes: Modes) -> Result<Op> {
    let (load, store, atomic) = match modes {
        Modes::SHARED => (Op::LoadShared, Some(Op::StoreShared), Some(Op::AtomicShared)),
        Modes::GLOBAL => (Op::LoadGlobal, Some(Op::StoreGlobal), Some(Op::AtomicGlobal)),
        Modes::PUSH_CONSTANT => (Op::LoadPushConstant, None, None),
        Modes::CONSTANT => (Op::LoadConstant, None, None),
        _ if Modes::BUFFER.contains(modes) => (Op::LoadBuffer, Some(Op::StoreBuffer), Some(Op::AtomicBuffer)),
        _ if Modes::LOCAL.contains(modes) => (Op::LoadScratch, Some(Op::StoreScratch), None),
        _ => return Err(unsupported!("a pointer into several kinds of memory")),
    };
    let explicit = match op {
        Op::LoadDeref => Some(load),
        Op::StoreDeref => store,
        _ => atomic,
    };
    explicit.ok_or_else(|| unsupported!("{} in this kind of memory", op.name()))
}
