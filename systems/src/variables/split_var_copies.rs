//! Splits copies of aggregates.

use bevy_ecs::prelude::*;
use tepui_core::shader::{Derefs, Type, Types};
use tepui_core::{Builder, Class, Def, Edit, Inst, Progress, Result, Rewriter, Shape, View};

/// Replaces a copy of an aggregate by a copy for each scalar or vector in its type. Wildcards cross arrays and
/// matrices, so their lengths add no code. Each side keeps its own layout and qualifiers.
pub fn split_var_copies(shader: Single<(&mut Types, &mut Derefs)>, mut rewriter: Rewriter) -> Progress {
    let (mut types, mut derefs) = shader.into_inner();
    rewriter.edit(Class::COPY, |b, copy| split_copy(b, &mut types, &mut derefs, copy))
}

pub(super) fn split_copy(b: &mut Builder, types: &mut Types, derefs: &mut Derefs, copy: Inst) -> Result<Edit> {
    let sides: [Def; 2] = b.args(copy);
    if types.shape(derefs.of(b, sides[0]).ty).is_some() {
        return Ok(Edit::Keep);
    }
    for_each_leaf(b, types, derefs, sides, &mut |b, _, _, leaves| {
        b.emit_like(copy, Shape::VOID, &leaves);
        Ok(())
    })?;
    Ok(Edit::Remove)
}

/// Visits the matching scalars and vectors of a copy's two sides.
pub(super) fn for_each_leaf(
    b: &mut Builder,
    types: &mut Types,
    derefs: &mut Derefs,
    sides @ [destination, source]: [Def; 2],
    visit: &mut impl FnMut(&mut Builder, &Types, &Derefs, [Def; 2]) -> Result<()>,
) -> Result<()> {
    b.check_size()?;
    match types[derefs.of(b, destination).ty] {
        Type::Scalar(_) | Type::Vector { .. } | Type::Image(_) | Type::Opaque(_) => visit(b, types, derefs, sides),
        Type::Array { .. } | Type::Matrix { .. } => {
            let elements = [derefs.wildcard(b, types, destination)?, derefs.wildcard(b, types, source)?];
            for_each_leaf(b, types, derefs, elements, visit)
        }
        Type::Struct { count, .. } => (0..count).try_for_each(|index| {
            let members = [derefs.member(b, types, destination, index)?, derefs.member(b, types, source, index)?];
            for_each_leaf(b, types, derefs, members, visit)
        }),
    }
}
