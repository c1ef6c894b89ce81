//! Removes variables that make no difference.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::body::BodyMut;
use tepui_core::op::Binding;
use tepui_core::shader::{Derefs, Functions, Initializer, Modes, Var, Variable, VariableFlags, Variables};
use tepui_core::{Class, Op, Progress, View};

use super::uses::{Roots, Use};

/// Memory that nothing outside the shader reads, so that a write alone does not keep a variable.
const INTERNAL: Modes = Modes::LOCAL.union(Modes::SHARED);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::all() }
    }
}

#[derive(Default)]
pub struct Scratch {
    roots: Roots,
    /// Whether each variable that is used at all must stay.
    live: SecondaryMap<Var, bool>,
    /// The destination and the source of each copy that may go. The source is read only if the destination stays.
    copies: Vec<(Var, Var)>,
    /// The memories and the bindings that lowered instructions reach without a deref.
    lowered: Modes,
    has_descriptors: bool,
    bindings: Vec<Binding>,
    worklist: Vec<Var>,
}

/// Removes the variables of the given modes that nothing uses, with their derefs. Local and shared variables that are
/// never read go too, with their stores. What lowered instructions may reach is kept.
pub fn remove_dead_variables(
    options: InMut<Options>,
    shader: Single<(&Functions, &Derefs, &mut Variables)>,
    mut bodies: Query<BodyMut>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (functions, derefs, mut variables) = shader.into_inner();
    if !variables.modes().intersects(options.modes) {
        return Ok(false);
    }
    scratch.clear();
    for code in functions.entities().iter().filter_map(|&function| bodies.get(function).ok()) {
        scratch.note_uses(&code, derefs, &variables);
        scratch.note_lowered(&code);
    }
    scratch.propagate(&variables, options.modes);
    let count = variables.len();
    variables.retain(|var, _| scratch.live.get(var) == Some(&true));
    if variables.len() == count {
        return Ok(false);
    }
    for &function in functions.entities() {
        let Ok(mut code) = bodies.get_mut(function) else { continue };
        // The roots are still those of the last function.
        if functions.len() > 1 {
            scratch.roots.walk(&code, derefs, |_, _, _, _, _| {});
        }
        let mut insts = std::mem::take(&mut code.order.insts);
        insts.retain(|&inst| {
            let on_path = code.op(inst).is(Class::DEREF | Class::DEREF_ACCESS);
            let root = if on_path { scratch.roots.of(&code, derefs, code.operand(inst, 0)) } else { None };
            root.is_none_or(|root| variables.get(root.var).is_some())
        });
        code.order.insts = insts;
    }
    Ok(true)
}

impl Scratch {
    fn clear(&mut self) {
        self.live.clear();
        self.copies.clear();
        self.bindings.clear();
        self.lowered = Modes::empty();
        self.has_descriptors = false;
    }

    fn note_uses(&mut self, code: &impl View, derefs: &Derefs, variables: &Variables) {
        self.roots.walk(code, derefs, |roots, inst, deref, var, kind| {
            let mut keep =
                |var: Var, needed: bool| _ = self.live.insert(var, needed || self.live.get(var) == Some(&true));
            let is_copied_from = code.op(inst) == Op::CopyDeref && deref != code.operand(inst, 0);
            let destination = if is_copied_from { roots.of(code, derefs, code.operand(inst, 0)) } else { None };
            match (kind, destination) {
                (Use::Read, Some(destination)) => self.copies.push((destination.var, var)),
                (Use::Write, _) => keep(var, !INTERNAL.contains(variables[var].mode)),
                _ => {
                    keep(var, true);
                    // A volatile read must happen, so the copy that makes it needs somewhere to write.
                    destination.into_iter().for_each(|destination| keep(destination.var, true));
                }
            }
        });
    }

    fn note_lowered(&mut self, code: &impl View) {
        if !code.classes().intersects(Class::MEMORY | Class::RESOURCE | Class::IO) {
            return;
        }
        for &inst in code.insts() {
            match code.op(inst) {
                Op::Resource => self.bindings.push(code.attr(inst)),
                Op::LoadShared | Op::StoreShared | Op::AtomicShared => self.lowered |= Modes::SHARED,
                Op::LoadScratch | Op::StoreScratch => self.lowered |= Modes::LOCAL,
                Op::LoadTaskPayload | Op::StoreTaskPayload | Op::AtomicTaskPayload => {
                    self.lowered |= Modes::TASK_PAYLOAD
                }
                Op::BaseAddress => self.lowered |= code.attr(inst),
                // It no longer says which binding it is from.
                Op::Descriptor => self.has_descriptors = true,
                Op::LoadPushConstant => self.lowered |= Modes::PUSH_CONSTANT,
                Op::LoadConstant => self.lowered |= Modes::CONSTANT,
                op if op.is(Class::IO) => self.lowered |= op.io_mode(),
                _ => {}
            }
        }
    }

    /// Completes `live`, by following copies backwards and by the overlap of aliased blocks.
    fn propagate(&mut self, variables: &Variables, removable: Modes) {
        self.bindings.sort_unstable();
        self.copies.sort_unstable();
        let is_block = |variable: &Variable| variable.flags.contains(VariableFlags::ALIASED_BLOCK);
        for (var, variable) in variables.iter() {
            let placed =
                variable.offset.is_some() || variable.mode.intersects(Modes::PUSH_CONSTANT | Modes::SHADER_RECORD);
            let needed = self.live.get(var) == Some(&true)
                || !removable.contains(variable.mode)
                || placed && self.lowered.contains(variable.mode)
                || variable
                    .binding
                    .is_some_and(|binding| self.has_descriptors || self.bindings.binary_search(&binding).is_ok());
            if needed {
                self.live.insert(var, true);
                self.worklist.push(var);
            }
        }
        let mut blocks_are_read = false;
        while let Some(var) = self.worklist.pop() {
            let mut keep = |live: &mut SecondaryMap<Var, bool>, var: Var| {
                if live.insert(var, true) != Some(true) {
                    self.worklist.push(var);
                }
            };
            let first = self.copies.partition_point(|&(destination, _)| destination < var);
            for &(_, source) in self.copies[first..].iter().take_while(|&&(destination, _)| destination == var) {
                keep(&mut self.live, source);
            }
            if is_block(&variables[var]) && !std::mem::replace(&mut blocks_are_read, true) {
                for (other, block) in variables.iter().filter(|(_, variable)| is_block(variable)) {
                    if self.live.contains_key(other) || block.initializer == Initializer::Zero {
                        keep(&mut self.live, other);
                    }
                }
            }
        }
    }
}
