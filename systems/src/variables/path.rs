//! Deref chains as lists of steps.

use arrayvec::ArrayVec;
use tepui_core::shader::{Derefs, Step, Types};
use tepui_core::{Builder, Def, DerefId, Error, Flags, Op, Result, Shape, View, limits};

/// The steps into an object, outermost first.
pub struct Path {
    /// The deref of the object: a variable, a cast or a pointer that was stepped.
    pub start: Def,
    /// A matrix adds two steps to the depth of its type.
    pub steps: ArrayVec<Def, { limits::TYPE_NESTING + 2 }>,
}

impl Path {
    pub fn to(code: &impl View, deref: Def) -> Result<Path> {
        let mut path = Path { start: deref, steps: ArrayVec::new() };
        while matches!(code.op(path.start), Op::DerefArray | Op::DerefWildcard | Op::DerefStruct) {
            path.steps.try_push(path.start).map_err(|_| Error::Limit("a type is nested too deeply".into()))?;
            path.start = code.operand(path.start, 0);
        }
        path.steps.reverse();
        Ok(path)
    }
}

/// Takes the same step from another parent of the same type.
pub fn repeat_step(b: &mut Builder, step: Def, parent: Def) -> Def {
    match *b.operands(step) {
        [same, ..] if same == parent => step,
        [_, index] => b.emit_like(step.inst(), Shape::B32, &[parent, index]),
        _ => b.emit_like(step.inst(), Shape::B32, &[parent]),
    }
}

/// Takes an array or wildcard step from another parent of the same type, with another index.
pub fn index_step(b: &mut Builder, step: Def, parent: Def, index: Def) -> Def {
    b.emit(Op::DerefArray, Shape::B32, &[parent, index], b.attr::<DerefId>(step), Flags::empty())
}

/// Takes the same steps from a parent whose type, layout or mode may differ.
pub fn follow(b: &mut Builder, types: &mut Types, derefs: &mut Derefs, parent: Def, steps: &[Def]) -> Result<Def> {
    steps.iter().try_fold(parent, |parent, &step| match (derefs.of(b, step).step, b.matches(step, Op::DerefArray)) {
        (Step::Member(index), _) => derefs.member(b, types, parent, index),
        (_, Some([_, index])) => derefs.array(b, types, parent, index),
        _ => derefs.wildcard(b, types, parent),
    })
}

/// The index of an array step, if it is constant.
pub fn constant_index(code: &impl View, step: Def) -> Option<u64> {
    code.matches(step, Op::DerefArray).and_then(|[_, index]| code.as_signed(index)).map(i64::cast_unsigned)
}
