//! Pads vectors of three components to four.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::shader::{Derefs, Member, Modes, Type, Types, Variables};
use tepui_core::{Progress, Rewriter, TypeId};

use super::lower_var_copies::{LONGEST_UNROLLED, expand_copy};
use super::remap::{OWNED, Place, Remap, free_variables};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Of `function`, `private` and `shared`.
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::LOCAL }
    }
}

/// Gives each vector or matrix column of three components in a variable a fourth, which is undefined, so that it is
/// loaded and stored as four. Copies of such variables become loads and stores. One that is cast, passed on or laid
/// out is left alone.
pub fn lower_vec3_to_vec4(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut types, mut variables, mut derefs) = shader.into_inner();
    let (mut plans, mut known) = (SecondaryMap::new(), vec![None; types.len()]);
    for (var, _) in free_variables(&rewriter, &variables, &derefs, options.modes & OWNED) {
        let ty = padded(&mut types, &mut known, variables[var].ty);
        if ty != variables[var].ty {
            plans.insert(var, ty);
        }
    }
    if plans.is_empty() {
        return Ok(false);
    }
    let mut remap = Remap::new(&mut types, &mut variables, &mut derefs);
    remap.edit_copies(
        &mut rewriter,
        &plans,
        |_, _, _| true,
        |b, types, derefs, copy| expand_copy(b, types, derefs, copy, LONGEST_UNROLLED),
    )?;
    remap.apply(&mut rewriter, &plans, |remap, b, var, &ty, steps| {
        let new = remap.part(b, var, Vec::new(), |new| new.ty = ty);
        remap.follow(b, new, steps).map(Place::whole)
    })?;
    Ok(true)
}

/// A type that changes loses its layout. Results are remembered, because a type can hold another exponentially often.
fn padded(types: &mut Types, known: &mut [Option<TypeId>], ty: TypeId) -> TypeId {
    if let Some(padded) = known[ty.index()] {
        return padded;
    }
    let new = match types[ty] {
        Type::Vector { scalar, components: 3, .. } => types.vector(scalar, 4),
        Type::Matrix { scalar, columns, rows: 3, .. } => {
            types.intern(Type::Matrix { scalar, columns, rows: 4, stride: 0, row_major: false })
        }
        Type::Array { element: old, length, .. } => {
            let element = padded(types, known, old);
            if element == old { ty } else { types.intern(Type::Array { element, length, stride: 0 }) }
        }
        Type::Struct { .. } => {
            let old = types.members(ty).to_vec();
            let pad = |member: &Member| Member { ty: padded(types, known, member.ty), offset: None, ..*member };
            let new: Vec<_> = old.iter().map(pad).collect();
            if new.iter().zip(old).all(|(new, old)| new.ty == old.ty) { ty } else { types.structure(&new) }
        }
        _ => ty,
    };
    *known[ty.index()].insert(new)
}
