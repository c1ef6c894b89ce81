//! Takes apart the aggregates that are loaded and stored whole, which only verbatim IR has.

use tepui_core::shader::{Type, Types};
use tepui_core::{Builder, Def, Shape, TypeId};

/// A type, or the column of a matrix, which need not be among the types.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Leaf(Shape),
    Aggregate(TypeId),
}

impl Piece {
    fn shape(self) -> Shape {
        if let Piece::Leaf(shape) = self { shape } else { Shape::B32 }
    }
}

fn pieces(types: &Types, ty: TypeId) -> impl Iterator<Item = (u32, Piece)> {
    let of = |ty| types.shape(ty).map_or(Piece::Aggregate(ty), Piece::Leaf);
    (0..types.length(ty).unwrap_or(0)).map(move |index| match types[ty] {
        Type::Matrix { scalar, rows, .. } => (index, Piece::Leaf(Shape::new(scalar.bits, rows))),
        Type::Array { element, .. } => (index, of(element)),
        _ => (index, of(types.members(ty)[index as usize].ty)),
    })
}

/// Visits the shape of each scalar and vector, in the order of their slots.
pub(super) fn for_each_leaf(types: &Types, ty: TypeId, visit: &mut impl FnMut(Shape)) {
    for (_, piece) in pieces(types, ty) {
        match piece {
            Piece::Leaf(shape) => visit(shape),
            Piece::Aggregate(inner) => for_each_leaf(types, inner, visit),
        }
    }
}

/// Gives each scalar and vector of an aggregate to `take`.
pub(super) fn split(b: &mut Builder, types: &Types, ty: TypeId, whole: Def, take: &mut impl FnMut(Def)) {
    for (index, piece) in pieces(types, ty) {
        let part = b.part(ty, whole, index, piece.shape());
        match piece {
            Piece::Leaf(_) => take(part),
            Piece::Aggregate(inner) => split(b, types, inner, part, take),
        }
    }
}

/// Makes an aggregate of the scalars and vectors that `next` gives. The stack is left as it was.
pub(super) fn join(
    b: &mut Builder,
    types: &Types,
    ty: TypeId,
    stack: &mut Vec<Def>,
    next: &mut impl FnMut(&mut Builder) -> Def,
) -> Def {
    let base = stack.len();
    for (_, piece) in pieces(types, ty) {
        let part = match piece {
            Piece::Leaf(_) => next(b),
            Piece::Aggregate(inner) => join(b, types, inner, stack, next),
        };
        stack.push(part);
    }
    let whole = b.compose(ty, &stack[base..]);
    stack.truncate(base);
    whole
}
