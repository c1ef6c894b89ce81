//! Replaces dynamic indexing by constant indexing, so that small arrays can live in registers.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::shader::{Derefs, Modes, Type, Types, Var, Variables};
use tepui_core::{Builder, Class, Def, Edit, Inst, Op, Progress, Rewriter, Shape, View};

use super::path::{Path, index_step, repeat_step};
use super::uses::{Roots, Use};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    modes: Modes,
    /// A variable is left alone if one access could reach more elements than this.
    longest: u16,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::LOCAL, longest: 64 }
    }
}

#[derive(Default)]
pub struct Scratch {
    roots: Roots,
    /// The most elements that one access to each variable could reach. The maximum if it must stay in memory.
    reach: SecondaryMap<Var, u32>,
}

/// Makes a load at a dynamic index read every element that it could mean and select one, and a store update each of
/// them conditionally. A variable is lowered whole or not at all. An index into a vector is left as it is.
pub fn lower_indirect_derefs(
    options: InMut<Options>,
    shader: Single<(&Types, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (types, variables, derefs) = *shader;
    let mut candidates = variables.iter().filter(|(_, variable)| variable.mode.intersects(options.modes));
    if candidates.all(|(_, variable)| types.shape(variable.ty).is_some()) {
        return Ok(false);
    }
    let chains = Chains { types, derefs };
    let Scratch { roots, reach } = &mut *scratch;
    reach.clear();
    for function in rewriter.functions().ids() {
        let code = rewriter.body(function);
        roots.walk(&code, derefs, |_, inst, deref, var, kind| {
            if variables[var].mode.intersects(options.modes) {
                let is_plain = kind != Use::Opaque && code.op(inst) != Op::CopyDeref;
                if let Some(elements) = if is_plain { chains.reach(&code, deref) } else { Some(u32::MAX) } {
                    reach.insert(var, reach.get(var).map_or(elements, |&most| most.max(elements)));
                }
            }
        });
    }
    reach.retain(|_, &mut elements| elements <= options.longest.into());
    if reach.is_empty() {
        return Ok(false);
    }
    rewriter.edit(Class::DEREF_ACCESS, |b, inst| {
        let deref = b.operand(inst, 0);
        let lowered = derefs.of(b, deref).modes.intersects(options.modes)
            && chains.reach(b, deref).is_some()
            && derefs.root(b, deref).is_some_and(|var| reach.contains_key(var));
        if !lowered {
            return Ok(Edit::Keep);
        }
        b.check_size()?;
        let path = Path::to(b, deref)?;
        if b.op(inst) == Op::LoadDeref {
            return Ok(Edit::Replace(chains.load(b, inst, path.start, &path.steps)));
        }
        let always = b.bool(true);
        chains.store(b, inst, path.start, &path.steps, always);
        Ok(Edit::Remove)
    })
}

struct Chains<'a> {
    types: &'a Types,
    derefs: &'a Derefs,
}

impl Chains<'_> {
    /// The index and the length, if a step indexes an array or a matrix dynamically. An unknown length is the maximum.
    fn dynamic(&self, code: &impl View, step: Def) -> Option<(Def, u32)> {
        let [parent, index] = code.matches(step, Op::DerefArray).filter(|&[_, index]| code.op(index) != Op::Const)?;
        let ty = self.derefs.of(code, parent).ty;
        let length = self.types.length(ty).filter(|&length| length > 0).unwrap_or(u32::MAX);
        (!matches!(self.types[ty], Type::Vector { .. })).then_some((index, length))
    }

    /// How many elements a deref could mean, if it has a dynamic index.
    fn reach(&self, code: &impl View, mut deref: Def) -> Option<u32> {
        let mut elements = None;
        while matches!(code.op(deref), Op::DerefArray | Op::DerefStruct) {
            if let Some((_, length)) = self.dynamic(code, deref) {
                elements = Some(length.saturating_mul(elements.unwrap_or(1)));
            }
            deref = code.operand(deref, 0);
        }
        elements
    }

    fn load(&self, b: &mut Builder, load: Inst, parent: Def, steps: &[Def]) -> Def {
        let [step, rest @ ..] = steps else { return b.emit_like(load, b.shape(load), &[parent]) };
        let Some((index, length)) = self.dynamic(b, *step) else {
            let deref = repeat_step(b, *step, parent);
            return self.load(b, load, deref, rest);
        };
        select_element(b, index, length, &|b, element| {
            let element = b.u32(element);
            let deref = index_step(b, *step, parent, element);
            self.load(b, load, deref, rest)
        })
    }

    fn store(&self, b: &mut Builder, store: Inst, parent: Def, steps: &[Def], condition: Def) {
        let [step, rest @ ..] = steps else { return self.store_if(b, store, parent, condition) };
        let Some((index, length)) = self.dynamic(b, *step) else {
            let deref = repeat_step(b, *step, parent);
            return self.store(b, store, deref, rest, condition);
        };
        let possible = b.possible_ones(index);
        for element in (0..length).filter(|&element| u64::from(element) & !possible == 0) {
            let (here, element) = (b.ieq(index, element), b.u32(element));
            let (deref, condition) = (index_step(b, *step, parent, element), b.and(condition, here));
            self.store(b, store, deref, rest, condition);
        }
    }

    fn store_if(&self, b: &mut Builder, store: Inst, deref: Def, condition: Def) {
        let value = b.operand(store, 1);
        // Writing an old value back would race wherever others can see it.
        if !Modes::LOCAL.contains(self.derefs.of(b, deref).modes) {
            return b.if_then(condition, |b| _ = b.emit_like(store, Shape::VOID, &[deref, value]));
        }
        let shape = b.shape(value);
        let old = b.emit(Op::LoadDeref, shape, &[deref], (), b.flags(store));
        let condition = b.splat(condition, shape.components);
        let new = b.select(condition, value, old);
        b.emit_like(store, Shape::VOID, &[deref, new]);
    }
}

/// Selects one of `length` values by an index. Out of range, it is any of them.
pub(super) fn select_element(
    b: &mut Builder,
    index: Def,
    length: u32,
    element: &dyn Fn(&mut Builder, u32) -> Def,
) -> Def {
    let bits = b.possible_ones(index) as u32 & (length.next_power_of_two() - 1);
    select_by_bits(b, index, length, 0, bits, element)
}

/// Selects among the elements whose numbers are `first` plus some of `bits`. A tree needs only one test for each bit.
fn select_by_bits(
    b: &mut Builder,
    index: Def,
    length: u32,
    first: u32,
    bits: u32,
    element: &dyn Fn(&mut Builder, u32) -> Def,
) -> Def {
    let Some(top) = bits.checked_ilog2().map(|position| 1u32 << position) else { return element(b, first) };
    let low = select_by_bits(b, index, length, first, bits - top, element);
    if first + top >= length {
        return low;
    }
    let high = select_by_bits(b, index, length, first + top, bits - top, element);
    let bit = b.and(index, top);
    let is_high = b.ine(bit, 0);
    let is_high = b.splat(is_high, b.shape(low).components);
    b.select(is_high, high, low)
}
