//! Splits struct variables into their members.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::shader::{Derefs, Modes, Step, Type, Types, Variables};
use tepui_core::{Progress, Rewriter, TypeId};

use super::remap::{OWNED, Place, Remap, free_variables};
use super::split_var_copies::split_copy;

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

/// Replaces a variable that holds structs by one for each innermost member that is used. The arrays around a struct go
/// around each of its members, so they may be indexed dynamically. A variable that is cast or passed on stays whole.
pub fn split_struct_vars(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut types, mut variables, mut derefs) = shader.into_inner();
    let free = free_variables(&rewriter, &variables, &derefs, options.modes & OWNED).into_iter();
    let plans: SecondaryMap<_, ()> =
        free.filter(|&(var, _)| holds_struct(&types, variables[var].ty)).map(|(var, _)| (var, ())).collect();
    if plans.is_empty() {
        return Ok(false);
    }
    let mut remap = Remap::new(&mut types, &mut variables, &mut derefs);
    remap.edit_copies(&mut rewriter, &plans, |_, _, _| true, split_copy)?;
    remap.apply(&mut rewriter, &plans, |remap, b, var, (), steps| {
        let (mut members, mut indexings, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        let (mut ty, mut access) = (remap.variables[var].ty, remap.variables[var].access);
        for &step in steps {
            match (remap.derefs.of(b, step).step, remap.types[ty]) {
                (Step::Member(index), _) => {
                    let member = remap.types.members(ty)[index as usize];
                    (ty, access) = (member.ty, access | member.access);
                    members.push(index);
                    continue;
                }
                (_, Type::Array { element, length, .. }) if holds_struct(remap.types, element) => {
                    lengths.push(length);
                    ty = element;
                }
                _ => {}
            }
            indexings.push(step);
        }
        let wrap = |element, length| remap.types.intern(Type::Array { element, length, stride: 0 });
        let ty = lengths.into_iter().rfold(ty, wrap);
        let part = remap.part(b, var, members, |part| (part.ty, part.access) = (ty, access));
        remap.follow(b, part, &indexings).map(Place::whole)
    })?;
    Ok(true)
}

fn holds_struct(types: &Types, mut ty: TypeId) -> bool {
    while let Type::Array { element, .. } = types[ty] {
        ty = element;
    }
    matches!(types[ty], Type::Struct { .. })
}
