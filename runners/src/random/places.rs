//! Variables of random types, and paths into them.

use std::rc::Rc;

use rspirv::spirv::{Decoration, MemoryAccess, Op, Scope, StorageClass};

use super::globals::ATOMICS;
use super::module::{Id, Kind, Type};
use super::{Generator, Value};

#[derive(Clone)]
pub(super) enum Parts {
    Leaf(Type),
    Array(Rc<Tree>, u32),
    Struct(Vec<Rc<Tree>>),
}

/// A type, with its size and alignment by the rules of std430.
pub(super) struct Tree {
    pub id: Id,
    pub parts: Parts,
    pub size: u32,
    align: u32,
}

/// An object that this invocation may use.
#[derive(Clone)]
pub(super) struct Place {
    pub variable: Id,
    pub class: StorageClass,
    /// The indices that lead from the variable to the object.
    pub path: Vec<Id>,
    pub tree: Rc<Tree>,
    pub is_writable: bool,
    /// Whether the path starts by choosing a descriptor.
    pub is_non_uniform: bool,
}

impl Place {
    pub fn new(variable: Id, class: StorageClass, tree: Rc<Tree>) -> Place {
        Place { variable, class, path: Vec::new(), tree, is_writable: true, is_non_uniform: false }
    }
}

pub(super) fn element(array: &Place, index: Id) -> Place {
    let Parts::Array(tree, _) = array.tree.parts.clone() else { unreachable!("it was declared as an array") };
    Place { path: [&array.path[..], &[index]].concat(), tree, ..array.clone() }
}

impl Generator<'_> {
    pub fn leaf(&mut self, ty: Type) -> Rc<Tree> {
        let size = u32::from(ty.bits / 8).max(1) * ty.components;
        Rc::new(Tree { id: self.module.ty(ty), parts: Parts::Leaf(ty), size, align: size.next_power_of_two() })
    }

    /// A type with an explicit layout holds only integers, for which any bits will do.
    pub fn tree(&mut self, depth: u32, explicit: bool) -> Rc<Tree> {
        match if depth == 0 { 0 } else { self.below(5) } {
            0 => {
                let ty = if explicit { self.type_of(Kind::Int) } else { self.any_type() };
                self.leaf(ty)
            }
            1 | 2 => {
                let length = if depth == 1 { self.pick(&[2, 4, 7, 16, 70]) } else { 1 + self.below(3) };
                let element = self.tree(if depth > 2 { depth - 1 } else { 0 }, explicit);
                self.array(element, length, explicit)
            }
            _ => {
                let members = (0..2 + self.below(3)).map(|_| self.tree(depth - 1, explicit)).collect();
                self.structure(members, explicit)
            }
        }
    }

    pub fn array(&mut self, element: Rc<Tree>, length: u32, explicit: bool) -> Rc<Tree> {
        let (count, stride) = (self.module.u32(length), element.size.next_multiple_of(element.align));
        let id = self.module.fresh(Op::TypeArray, None, &[element.id, count]);
        if explicit {
            self.module.decorate(id, Decoration::ArrayStride, &[stride]);
        }
        Rc::new(Tree { id, size: stride * length, align: element.align, parts: Parts::Array(element, length) })
    }

    pub fn structure(&mut self, members: Vec<Rc<Tree>>, explicit: bool) -> Rc<Tree> {
        let id = self.module.fresh(Op::TypeStruct, None, &members.iter().map(|member| member.id).collect::<Vec<_>>());
        let (mut size, mut align) = (0u32, 1);
        for (index, member) in (0..).zip(&members) {
            let offset = size.next_multiple_of(member.align);
            if explicit {
                self.module.member_offset(id, index, offset);
            }
            (size, align) = (offset + member.size, member.align.max(align));
        }
        Rc::new(Tree { id, size: size.next_multiple_of(align), align, parts: Parts::Struct(members) })
    }

    /// Declares a variable, with a first value unless its class can have none.
    pub fn declare(&mut self, class: StorageClass, tree: Rc<Tree>) -> Place {
        let is_local = matches!(class, StorageClass::Function | StorageClass::Private);
        let initializer = is_local.then(|| self.initializer(&tree));
        let variable = self.module.variable(class, tree.id, initializer);
        Place::new(variable, class, tree)
    }

    pub fn declare_temporary(&mut self) -> Place {
        let (class, tree) = (StorageClass::Function, self.tree(0, false));
        Place::new(self.module.variable(class, tree.id, None), class, tree)
    }

    pub fn any_temporary(&mut self) -> Place {
        self.pick(&self.temporaries.clone())
    }

    /// Writes the whole of a temporary.
    pub fn assign(&mut self, temporary: &Place) {
        let Parts::Leaf(ty) = temporary.tree.parts else { unreachable!("it was declared as a leaf") };
        let value = self.expression(ty, 2);
        self.module.effect(Op::Store, &[temporary.variable, value.id]);
    }

    fn initializer(&mut self, tree: &Tree) -> Id {
        let parts: Vec<Id> = match &tree.parts {
            _ if self.below(4) == 0 => return self.module.global(Op::ConstantNull, Some(tree.id), &[]),
            Parts::Leaf(ty) => return self.constant(*ty).id,
            Parts::Array(element, length) => (0..*length).map(|_| self.initializer(element)).collect(),
            Parts::Struct(members) => members.iter().map(|member| self.initializer(member)).collect(),
        };
        self.module.global(Op::ConstantComposite, Some(tree.id), &parts)
    }

    pub fn any_place(&mut self, fits: impl Fn(&Place) -> bool) -> Place {
        let places: Vec<Place> = self.places.iter().filter(|place| fits(place)).cloned().collect();
        self.pick(&places)
    }

    pub fn pointer_to(&mut self, place: &Place) -> Id {
        if place.path.is_empty() {
            return place.variable;
        }
        let ty = self.module.pointer(place.class, place.tree.id);
        let pointer = self.module.value(Op::AccessChain, ty, &[&[place.variable], &place.path[..]].concat());
        if place.is_non_uniform {
            self.module.decorate(pointer, Decoration::NonUniform, &[]);
        }
        pointer
    }

    /// Follows a random path to a scalar or a vector. Indices are expressions of this depth, or constants if it is 0.
    pub fn descend(&mut self, mut place: Place, depth: u32) -> (Place, Type) {
        loop {
            let (index, inner) = match place.tree.parts.clone() {
                Parts::Leaf(ty) if ty.components == 1 || self.below(3) > 0 => return (place, ty),
                Parts::Leaf(ty) => (self.index(ty.components, depth), self.leaf(ty.times(1))),
                Parts::Array(element, length) => (self.index(length, depth), element),
                Parts::Struct(members) => {
                    let index = self.below(members.len() as u32);
                    (self.module.u32(index), members[index as usize].clone())
                }
            };
            place.path.push(index);
            place.tree = inner;
        }
    }

    pub fn index(&mut self, length: u32, depth: u32) -> Id {
        let known = self.below(length);
        if depth == 0 || self.below(3) == 0 {
            return self.module.u32(known);
        }
        let (any, length) = (self.expression(Type::U32, depth - 1), self.module.u32(length));
        self.op(Op::UMod, Type::U32, &[any.id, length]).id
    }

    /// The memory operands of an access.
    fn alignment(place: &Place) -> Vec<u32> {
        let is_physical = place.class == StorageClass::PhysicalStorageBuffer;
        if is_physical { vec![MemoryAccess::ALIGNED.bits(), place.tree.align] } else { Vec::new() }
    }

    fn read(&mut self, place: &Place) -> Id {
        let operands = [vec![self.pointer_to(place)], Self::alignment(place)].concat();
        self.module.value(Op::Load, place.tree.id, &operands)
    }

    pub fn write(&mut self, place: &Place, value: Id) {
        let operands = [vec![self.pointer_to(place), value], Self::alignment(place)].concat();
        self.module.effect(Op::Store, &operands);
    }

    pub fn load(&mut self, place: Place, depth: u32) -> Value {
        let (leaf, ty) = self.descend(place, depth);
        Value { id: self.read(&leaf), ty }
    }

    pub fn store(&mut self, place: Place, depth: u32) {
        let (leaf, ty) = self.descend(place, 2);
        let value = self.expression(ty, depth);
        self.write(&leaf, value.id);
    }

    /// An atomic on memory that no other invocation touches, so that its result is known. A load if none fits.
    pub fn exchange_own(&mut self, depth: u32) -> Value {
        use Op::*;
        let place = self.any_place(|place| {
            place.is_writable && !matches!(place.class, StorageClass::Function | StorageClass::Private)
        });
        let (leaf, ty) = self.descend(place, depth);
        if ty.kind != Kind::Int || ty.bits < 32 || ty.components > 1 {
            return Value { id: self.read(&leaf), ty };
        }
        let others = [AtomicISub, AtomicUMin, AtomicSMax, AtomicExchange, AtomicCompareExchange, AtomicCompareExchange];
        let (op, value) = (self.pick([ATOMICS, others].as_flattened()), self.expression(ty, depth - 1).id);
        let (pointer, scope, relaxed) =
            (self.pointer_to(&leaf), self.module.u32(Scope::Workgroup as u32), self.module.u32(0));
        if op != AtomicCompareExchange {
            return self.op(op, ty, &[pointer, scope, relaxed, value]);
        }
        let (old, noise) = (self.read(&leaf), self.expression(ty, 0));
        let low_bit = self.with(BitwiseAnd, noise, 1);
        let expected = self.op(BitwiseXor, ty, &[old, low_bit.id]);
        self.op(op, ty, &[pointer, scope, relaxed, relaxed, value, expected.id])
    }

    /// Copies one object to another of the same type, or to itself.
    pub fn copy(&mut self) {
        let to = self.any_place(|place| place.is_writable);
        let from = self.any_place(|place| place.tree.id == to.tree.id);
        if self.random.bool() && to.variable != from.variable && to.path.is_empty() && from.path.is_empty() {
            return self.module.effect(Op::CopyMemory, &[to.variable, from.variable]);
        }
        let value = self.read(&from);
        self.write(&to, value);
    }
}
