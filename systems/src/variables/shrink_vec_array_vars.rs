//! Shrinks vectors, and arrays of them, to what is used.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::shader::{Derefs, Initializer, Modes, Type, Types, Variables};
use tepui_core::{Def, Op, Progress, Result, Rewriter, View};

use super::path::{Path, constant_index};
use super::remap::{Access, Levels, OWNED, Place, Remap, free_variables, rank};
use super::uses::Use;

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

/// The part of a variable that some accesses reach.
#[derive(Clone, PartialEq, Eq)]
struct Extent {
    lengths: Vec<u32>,
    components: u32,
}

/// Keeps, of a vector or an array of vectors or scalars, the components that are both written and read, and the
/// elements up to the last that is. What is indexed dynamically keeps its length. A variable that is copied, cast or
/// passed on is left alone.
pub fn shrink_vec_array_vars(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut types, mut variables, mut derefs) = shader.into_inner();
    let used: Vec<_> = rewriter.functions().ids().map(|function| used_components(&rewriter.body(function))).collect();
    let mut plans = SecondaryMap::new();
    for (var, accesses) in free_variables(&rewriter, &variables, &derefs, options.modes & OWNED) {
        let is_copy = |access: &Access| rewriter.body(access.function).op(access.inst) == Op::CopyDeref;
        if variables[var].initializer != Initializer::None || accesses.iter().any(is_copy) {
            continue;
        }
        let Some(levels) = Levels::of(&mut types, variables[var].ty) else { continue };
        let (Type::Scalar(scalar) | Type::Vector { scalar, .. }) = types[levels.leaf] else { continue };
        let lengths = levels.arrays.iter().map(|level| level.1).collect();
        let whole = Extent { lengths, components: (1 << types.length(levels.leaf).unwrap_or(1)) - 1 };
        let kept = needed(&rewriter, &used, &whole, &accesses)?;
        if kept != whole {
            plans.insert(var, (scalar, whole.components, kept));
        }
    }
    if plans.is_empty() {
        return Ok(false);
    }
    let mut remap = Remap::new(&mut types, &mut variables, &mut derefs);
    remap.apply(&mut rewriter, &plans, |remap, b, var, (scalar, all, Extent { lengths, components }), steps| {
        let (elements, component) = steps.split_at(lengths.len());
        let is_past = |(&step, &length): (&Def, &u32)| constant_index(b, step).unwrap_or(0) >= length.into();
        let index = component.first().and_then(|&step| constant_index(b, step));
        let is_dropped = index.is_some_and(|index| index >= 32 || components >> index & 1 == 0);
        if *components == 0 || is_dropped || elements.iter().zip(lengths).any(is_past) {
            return Ok(None);
        }
        let leaf = remap.types.vector(*scalar, components.count_ones() as u8);
        let ty = lengths.iter().rfold(leaf, |element, &length| remap.array(element, length));
        let part = remap.part(b, var, Vec::new(), |part| part.ty = ty);
        let mut deref = remap.follow(b, part, if components == all { steps } else { elements })?;
        if let Some(index) = index.filter(|_| components != all && components.count_ones() > 1) {
            deref = remap.derefs.child(b, remap.types, deref, rank(*components, index as u8).into())?;
        }
        Ok(Some(Place { deref, components: *components }))
    })?;
    Ok(true)
}

/// For each value, a mask of the components that something uses.
fn used_components(code: &impl View) -> Vec<u32> {
    let mut used = vec![0; code.rows()];
    for &inst in code.insts() {
        let mask = if code.op(inst) == Op::Extract { 1 << code.attr::<u32>(inst) } else { u32::MAX };
        code.operands(inst).iter().for_each(|operand| used[operand.index()] |= mask);
    }
    used
}

fn defined_components(code: &impl View, value: Def) -> u32 {
    if !matches!(code.op(value), Op::Vec | Op::ConstVec) {
        return u32::MAX;
    }
    code.operands(value).iter().rfold(0, |mask, &scalar| mask << 1 | u32::from(code.op(scalar) != Op::Undef))
}

fn needed(rewriter: &Rewriter, used: &[Vec<u32>], whole: &Extent, accesses: &[Access]) -> Result<Extent> {
    // What is read, and what is written. A dynamic index counts as both, so that it never goes out of range.
    let mut reached = [(); 2].map(|()| Extent { lengths: vec![0; whole.lengths.len()], components: 0 });
    for &Access { function, inst, deref, kind } in accesses {
        let (code, side) = (rewriter.body(function), usize::from(kind == Use::Write));
        let steps = Path::to(&code, deref)?.steps;
        for (level, &length) in whole.lengths.iter().enumerate() {
            match constant_index(&code, steps[level]) {
                Some(index) if index >= length.into() => {}
                Some(index) => reached[side].lengths[level] = reached[side].lengths[level].max(index as u32 + 1),
                None => reached.iter_mut().for_each(|extent| extent.lengths[level] = length),
            }
        }
        reached[side].components |= match steps.get(whole.lengths.len()).map(|&step| constant_index(&code, step)) {
            Some(Some(index)) => 1 << index.min(31),
            Some(None) => {
                reached[1 - side].components = u32::MAX;
                u32::MAX
            }
            None if kind == Use::Write => defined_components(&code, code.operand(inst, 1)),
            None => used[function.index()][inst.index()],
        };
    }
    let [read, written] = reached;
    let lengths = read.lengths.into_iter().zip(written.lengths).map(|(read, written)| read.min(written)).collect();
    Ok(Extent { lengths, components: read.components & written.components & whole.components })
}
