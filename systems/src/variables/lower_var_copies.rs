//! Turns copies into loads and stores.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::shader::{Derefs, Types};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, View, invalid};

use super::path::{Path, index_step, repeat_step};
use super::split_var_copies::for_each_leaf;

pub(super) const LONGEST_UNROLLED: u32 = 128;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// An array with more elements than this, counting those of the arrays within it, is copied by a loop.
    longest_unrolled: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { longest_unrolled: LONGEST_UNROLLED }
    }
}

/// Replaces every copy, split or not, by a load and a store for each scalar or vector.
pub fn lower_var_copies(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut types, mut derefs) = shader.into_inner();
    let progress = rewriter
        .edit(Class::COPY, |b, inst| expand_copy(b, &mut types, &mut derefs, inst, options.longest_unrolled))?;
    for function in rewriter.functions().ids() {
        rewriter.body_mut(function).order.classes.remove(Class::COPY);
    }
    Ok(progress)
}

pub(super) fn expand_copy(
    b: &mut Builder,
    types: &mut Types,
    derefs: &mut Derefs,
    inst: Inst,
    longest_unrolled: u32,
) -> Result<Edit> {
    let (sides, flags) = (b.args(inst), b.flags(inst));
    for_each_leaf(b, types, derefs, sides, &mut |b, types, derefs, [destination, source]| {
        let (destination, source) = (Path::to(b, destination)?, Path::to(b, source)?);
        LeafCopy { types, derefs, flags, longest_unrolled }.expand(b, Side::new(&destination), Side::new(&source))
    })?;
    Ok(Edit::Remove)
}

/// How far one side of a copy has been followed.
#[derive(Clone, Copy)]
struct Side<'a> {
    deref: Def,
    rest: &'a [Def],
}

impl<'a> Side<'a> {
    fn new(path: &'a Path) -> Side<'a> {
        Side { deref: path.start, rest: &path.steps }
    }

    fn up_to_wildcard(mut self, b: &mut Builder) -> Side<'a> {
        while let [step, rest @ ..] = self.rest
            && b.op(*step) != Op::DerefWildcard
        {
            self = Side { deref: repeat_step(b, *step, self.deref), rest };
        }
        self
    }

    fn element(self, b: &mut Builder, index: Def) -> Side<'a> {
        Side { deref: index_step(b, self.rest[0], self.deref, index), rest: &self.rest[1..] }
    }
}

struct LeafCopy<'a> {
    types: &'a Types,
    derefs: &'a Derefs,
    flags: Flags,
    longest_unrolled: u32,
}

impl LeafCopy<'_> {
    fn expand(&self, b: &mut Builder, destination: Side, source: Side) -> Result<()> {
        let (destination, source) = (destination.up_to_wildcard(b), source.up_to_wildcard(b));
        let (Some(&wildcard), false) = (destination.rest.first(), source.rest.is_empty()) else {
            let value = self.derefs.load(b, self.types, source.deref, self.flags)?;
            self.derefs.store(b, destination.deref, value, self.flags);
            return b.check_size();
        };
        let length_at = |wildcard: Def| {
            let array = self.derefs.of(b, b.operand(wildcard, 0)).ty;
            self.types.length(array).ok_or_else(|| invalid!("an array of unknown length is copied"))
        };
        let length = length_at(wildcard)?;
        let mut wildcards = destination.rest.iter().filter(|&&step| b.op(step) == Op::DerefWildcard);
        let elements = wildcards.try_fold(1u32, |product, &step| length_at(step).map(|n| product.saturating_mul(n)))?;
        let copy_element = |b: &mut Builder, index: Def| {
            let (destination, source) = (destination.element(b, index), source.element(b, index));
            self.expand(b, destination, source)
        };
        if elements == 0 {
            return Ok(());
        }
        if elements <= self.longest_unrolled {
            return (0..length).try_for_each(|index| {
                let index = b.u32(index);
                copy_element(b, index)
            });
        }
        let zero = b.u32(0);
        let label = b.begin_loop(&[zero], Flags::DONT_UNROLL);
        let index = b.results()[0];
        copy_element(b, index)?;
        let next = b.iadd(index, 1);
        let done = b.uge(next, length);
        b.break_if(label, done, &[]);
        b.end_loop(&[next]);
        Ok(())
    }
}
