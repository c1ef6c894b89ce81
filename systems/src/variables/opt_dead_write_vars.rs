//! Removes writes that nothing can see.

use bevy_ecs::prelude::*;
use fixedbitset::FixedBitSet;
use serde::Deserialize;
use tepui_core::shader::{Derefs, Modes, Variables};
use tepui_core::{Class, Edit, Inst, Op, Progress, Result, Rewriter, View};

use super::alias::{Region, Touch, WINDOW, touch};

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

/// Removes a store or a copy if a later one covers it, with no control flow between them and nothing that could read
/// it. Volatile and coherent writes stay.
pub fn opt_dead_write_vars(
    options: InMut<Options>,
    shader: Single<(&Variables, &Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (variables, derefs) = *shader;
    let mut progress = false;
    for function in rewriter.functions().ids() {
        let dead = find_dead(&rewriter.body(function), variables, derefs, options.modes)?;
        if !dead.is_clear() {
            let edit = |inst: Inst| if dead[inst.index()] { Edit::Remove } else { Edit::Keep };
            progress |= rewriter.edit_function(function, Class::DEREF_ACCESS, |_, inst| Ok(edit(inst)))?;
        }
    }
    Ok(progress)
}

fn find_dead(code: &impl View, variables: &Variables, derefs: &Derefs, modes: Modes) -> Result<FixedBitSet> {
    let mut dead = FixedBitSet::with_capacity(code.rows());
    let mut unread = Vec::<(Inst, Region)>::new();
    for &inst in code.insts() {
        match touch(code, inst) {
            _ if code.op(inst).is(Class::CONTROL) => unread.clear(),
            Touch::Nothing => {}
            Touch::Modes(modes) => unread.retain(|(_, region)| !region.modes.intersects(modes)),
            Touch::Derefs { read, written } => {
                let mut is_removable = code.op(inst) != Op::AtomicDeref;
                if let Some(read) = read {
                    let read = Region::new(code, derefs, inst, read)?;
                    unread.retain(|(_, region)| !region.may_overlap(&read, variables));
                    is_removable &= !read.is_pinned;
                }
                let Some(written) = written else { continue };
                let written = Region::new(code, derefs, inst, written)?;
                let covered = unread.extract_if(.., |(_, region)| written.contains(region));
                dead.extend(covered.map(|(write, _)| write.index()));
                if is_removable && !written.is_pinned && modes.contains(written.modes) {
                    unread.drain(..unread.len().saturating_sub(WINDOW));
                    unread.push((inst, written));
                }
            }
        }
    }
    Ok(dead)
}
