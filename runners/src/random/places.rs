//! Variables of random types, and paths into them.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op, StorageClass};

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
        Place { variable, class, path: Vec::new(), tree, is_writable: true }
    }

    pub fn declare_temporary(&mut self) -> Place {
        let (class, tree) = (StorageClass::Function, self.tree(0, false));
        Place { variable: self.module.variable(class, tree.id, None), class, path: Vec::new(), tree, is_writable: true }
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
        self.module.value(Op::AccessChain, ty, &[&[place.variable], &place.path[..]].concat())
    }

    /// Follows a random path to a scalar or a vector. Indices are expressions of this depth, or constants if it is 0.
    pub fn descend(&mut self, mut place: Place, depth: u32) -> (Id, Type) {
        loop {
            let (index, inner) = match place.tree.parts.clone() {
                Parts::Leaf(ty) if ty.components == 1 || self.below(3) > 0 => return (self.pointer_to(&place), ty),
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

    pub fn load(&mut self, place: Place, depth: u32) -> Value {
        let (pointer, ty) = self.descend(place, depth);
        self.op(Op::Load, ty, &[pointer])
    }

    pub fn store(&mut self, place: Place, depth: u32) {
        let (pointer, ty) = self.descend(place, 2);
        let value = self.expression(ty, depth);
        self.module.effect(Op::Store, &[pointer, value.id]);
    }

    /// Copies one object to another of the same type, if there is one.
    pub fn copy(&mut self) {
        let to = self.any_place(|place| place.is_writable);
        let from = self.any_place(|place| place.tree.id == to.tree.id);
        let (destination, source) = (self.pointer_to(&to), self.pointer_to(&from));
        if self.random.bool() && destination != source {
            return self.module.effect(Op::CopyMemory, &[destination, source]);
        }
        let value = self.module.value(Op::Load, to.tree.id, &[source]);
        self.module.effect(Op::Store, &[destination, value]);
    }
}
