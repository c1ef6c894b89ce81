//! Joins stores to the components of a vector.

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{Derefs, Info, Modes, Type, Types, Variables};
use tepui_core::{Class, Def, Edit, Inst, Op, Progress, Result, Rewriter, Shape, View};

use super::alias::{Key, Region, Touch, WINDOW, faithful, touch};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The memories whose accesses may change.
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::all() }
    }
}

/// Stores to one vector, with nothing between them that could see it.
struct Group {
    vector: Region,
    stores: Vec<Inst>,
    /// The latest value stored over each component: a scalar, or the whole vector.
    values: Vec<Option<Def>>,
}

/// Replaces stores that together cover a vector by one store, in the place of the last. Nothing is loaded to fill a gap,
/// which would race with other invocations. Control flow, barriers and accesses that may overlap end a group.
pub fn opt_combine_stores(
    options: InMut<Options>,
    shader: Single<(&Info, &Types, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (info, types, variables, derefs) = *shader;
    let finder = Finder { types, variables, derefs, modes: faithful(options.modes, info) };
    let mut progress = false;
    for function in rewriter.functions().ids() {
        let mut groups = finder.groups(&rewriter.body(function))?;
        groups.retain(|group| group.stores.len() > 1 && !group.values.contains(&None));
        if groups.is_empty() {
            continue;
        }
        let by_store: FxHashMap<Inst, &Group> =
            groups.iter().flat_map(|group| group.stores.iter().map(move |&store| (store, group))).collect();
        progress |= rewriter.edit_function(function, Class::DEREF_ACCESS, |b, inst| {
            let Some(group) = by_store.get(&inst) else { return Ok(Edit::Keep) };
            if group.stores.last() == Some(&inst) {
                let scalar =
                    |(index, &value)| if b.shape(value).components == 1 { value } else { b.extract(value, index) };
                let scalars: Components = (0..).zip(group.values.iter().flatten()).map(scalar).collect();
                let value = b.vec(&scalars);
                b.emit_like(inst, Shape::VOID, &[group.vector.deref, value]);
            }
            Ok(Edit::Remove)
        })?;
    }
    Ok(progress)
}

struct Finder<'a> {
    types: &'a Types,
    variables: &'a Variables,
    derefs: &'a Derefs,
    modes: Modes,
}

impl Finder<'_> {
    fn groups(&self, code: &impl View) -> Result<Vec<Group>> {
        let (mut open, mut ended) = (Vec::<Group>::new(), Vec::new());
        for &inst in code.insts() {
            match touch(code, inst) {
                _ if code.op(inst).is(Class::CONTROL) => ended.append(&mut open),
                Touch::Nothing => {}
                Touch::Modes(modes) => ended.extend(open.extract_if(.., |group| group.vector.modes.intersects(modes))),
                Touch::Derefs { read, written } => {
                    for deref in read.into_iter().chain(written) {
                        let region = Region::new(code, self.derefs, inst, deref)?;
                        let group = self.join(code, inst, &region, &mut open);
                        ended.extend(open.extract_if(.., |other| other.vector.may_overlap(&region, self.variables)));
                        ended.extend(open.drain(..open.len().saturating_sub(WINDOW)));
                        open.extend(group);
                    }
                }
            }
        }
        ended.append(&mut open);
        Ok(ended)
    }

    /// If an access stores to a vector or to a known component of one, takes or starts its group and adds it.
    fn join(&self, code: &impl View, store: Inst, region: &Region, open: &mut Vec<Group>) -> Option<Group> {
        let [deref, value] = code.matches(store.def(), Op::StoreDeref)?;
        if region.is_pinned || !self.modes.contains(region.modes) {
            return None;
        }
        let length = |deref| match self.types[self.derefs.of(code, deref).ty] {
            Type::Vector { components, .. } => Some(usize::from(components)),
            _ => None,
        };
        let (vector, covered) = match (length(deref), region.keys.last()) {
            (Some(length), _) => (region.clone(), 0..length),
            (None, Some(&Key::Known(index))) if index < length(code.operand(deref, 0))? as u64 => {
                (region.parent(code), index as usize..index as usize + 1)
            }
            _ => return None,
        };
        let is_own = |group: &Group| group.vector.equals(&vector) && code.flags(group.stores[0]) == code.flags(store);
        let mut group = match open.iter().position(is_own) {
            Some(position) => open.remove(position),
            None => Group { values: vec![None; length(vector.deref)?], vector, stores: Vec::new() },
        };
        group.stores.push(store);
        group.values[covered].fill(Some(value));
        Some(group)
    }
}
