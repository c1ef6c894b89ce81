//! Splits array variables into their elements.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::shader::{Derefs, Modes, Type, Types, Variables};
use tepui_core::{Def, Op, Progress, Result, Rewriter, View};

use super::lower_var_copies::{LONGEST_UNROLLED, expand_copy};
use super::path::{Path, constant_index};
use super::remap::{Access, Levels, OWNED, Place, Remap, free_variables};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Of `function`, `private` and `shared`.
    modes: Modes,
    /// A variable that would fall into more parts than this stays whole.
    most_parts: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::LOCAL, most_parts: 256 }
    }
}

struct Plan {
    levels: Levels,
    /// Whether each level is split.
    splits: Vec<bool>,
}

/// Splits each level of an array of scalars, vectors or matrices that only constants index, and keeps the others.
/// An index out of range loads an undefined value and stores nothing. Copies across a split level are unrolled.
pub fn split_array_vars(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut types, mut variables, mut derefs) = shader.into_inner();
    let mut plans = SecondaryMap::new();
    for (var, accesses) in free_variables(&rewriter, &variables, &derefs, options.modes & OWNED) {
        let Some(levels) = Levels::of(&mut types, variables[var].ty) else { continue };
        let splits = choose_levels(&rewriter, &levels, &accesses)?;
        let split_lengths = levels.arrays.iter().zip(&splits).filter(|(_, split)| **split).map(|(level, _)| level.1);
        if split_lengths.reduce(u32::saturating_mul).is_some_and(|parts| parts <= options.most_parts) {
            plans.insert(var, Plan { levels, splits });
        }
    }
    if plans.is_empty() {
        return Ok(false);
    }
    let mut remap = Remap::new(&mut types, &mut variables, &mut derefs);
    remap.edit_copies(
        &mut rewriter,
        &plans,
        |b, plan, path| (0..plan.splits.len()).any(|level| plan.splits[level] && crosses(b, &path.steps, level)),
        |b, types, derefs, copy| expand_copy(b, types, derefs, copy, LONGEST_UNROLLED),
    )?;
    remap.apply(&mut rewriter, &plans, |remap, b, var, Plan { levels, splits }, steps| {
        let (mut indices, mut kept) = (Vec::new(), Vec::new());
        for (level, &step) in steps.iter().enumerate() {
            match constant_index(b, step).filter(|_| splits.get(level) == Some(&true)) {
                Some(index) if index >= levels.arrays[level].1.into() => return Ok(None),
                Some(index) => indices.push(index as u32),
                None => kept.push(step),
            }
        }
        let unsplit = levels.arrays.iter().zip(splits).filter(|(_, split)| !**split);
        let ty = unsplit.rfold(levels.leaf, |element, (&(old, length), _)| match remap.types[old] {
            Type::Matrix { .. } => old,
            _ => remap.array(element, length),
        });
        let part = remap.part(b, var, indices, |part| part.ty = ty);
        remap.follow(b, part, &kept).map(Place::whole)
    })?;
    Ok(true)
}

fn choose_levels(rewriter: &Rewriter, levels: &Levels, accesses: &[Access]) -> Result<Vec<bool>> {
    let mut splits = vec![true; levels.arrays.len()];
    let unrolls = levels.arrays.iter().fold(1, |count, level| level.1.saturating_mul(count)) <= LONGEST_UNROLLED;
    for access in accesses {
        let code = rewriter.body(access.function);
        let steps = Path::to(&code, access.deref)?.steps;
        for (level, split) in splits.iter_mut().enumerate() {
            *split &=
                if crosses(&code, &steps, level) { unrolls } else { constant_index(&code, steps[level]).is_some() };
        }
    }
    Ok(splits)
}

/// Whether a side of a copy takes in every element of a level.
fn crosses(code: &impl View, steps: &[Def], level: usize) -> bool {
    steps.get(level).is_none_or(|&step| code.op(step) == Op::DerefWildcard)
}
