//! The ways in which a system changes functions.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use crate::body::{BodyMut, BodyMutItem, BodyMutReadOnlyItem};
use crate::shader::{FloatControls, Functions};
use crate::{Body, Builder, Class, Def, Flags, FunctionId, Inst, Op, Progress, Result, View, limits};

/// What becomes of an instruction in [`Rewriter::edit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// It stays, after anything that was built.
    Keep,
    /// It goes, and its users read this value.
    Replace(Def),
    /// Likewise, and the later users of an earlier instruction read the second value.
    ReplaceBoth(Def, Inst, Def),
    /// It goes. It has no result, or no users.
    Remove,
}

/// Write access to the instruction tables of every function, through the [`Builder`].
#[derive(SystemParam)]
pub struct Rewriter<'w, 's> {
    shader: Single<'w, 's, (&'static mut Functions, &'static FloatControls)>,
    bodies: Query<'w, 's, BodyMut>,
    builder: ResMut<'w, Builder>,
    scratch: Local<'s, Scratch>,
}

#[derive(Default)]
pub struct Scratch {
    order: Vec<Inst>,
    replacements: Vec<Def>,
}

/// Reads the functions, as they were, while one is rebuilt.
pub struct Sources<'a, 'w, 's> {
    functions: &'a Functions,
    bodies: &'a Query<'w, 's, BodyMut>,
}

impl<'a, 's> Sources<'a, '_, 's> {
    pub fn get(&self, function: FunctionId) -> BodyMutReadOnlyItem<'a, 's> {
        self.bodies.get(self.functions.entity(function)).expect("a function entity")
    }
}

impl<'s> Rewriter<'_, 's> {
    pub fn functions(&self) -> &Functions {
        self.shader.0.as_ref()
    }

    pub fn functions_mut(&mut self) -> &mut Functions {
        self.shader.0.as_mut()
    }

    pub fn body(&self, function: FunctionId) -> BodyMutReadOnlyItem<'_, 's> {
        self.bodies.get(self.functions().entity(function)).expect("a function entity")
    }

    pub fn body_mut(&mut self, function: FunctionId) -> BodyMutItem<'_, 's> {
        self.bodies.get_mut(self.shader.0.entity(function)).expect("a function entity")
    }

    /// Replaces a function by what `build` makes from nothing. Streaming the old one through a
    /// [`Copier`](crate::Copier) simplifies all of it and drops the dead rows.
    pub fn build<T>(
        &mut self,
        function: FunctionId,
        build: impl FnOnce(&mut Builder, &Sources<'_, '_, 's>) -> Result<T>,
    ) -> Result<T> {
        let b = &mut *self.builder;
        b.clear(*self.shader.1);
        let outcome = build(b, &Sources { functions: &self.shader.0, bodies: &self.bodies })?;
        b.check_size()?;
        b.finish();
        self.bodies.get_mut(self.shader.0.entity(function)).expect("a function entity").swap(&mut b.body);
        Ok(outcome)
    }

    /// Offers each instruction of these classes to `edit`, in every function, with its operands up to date.
    /// What `edit` builds goes in the instruction's place. Rows keep their ids, and users are not simplified again.
    pub fn edit(&mut self, classes: Class, mut edit: impl FnMut(&mut Builder, Inst) -> Result<Edit>) -> Progress {
        let mut progress = false;
        for function in self.functions().ids() {
            progress |= self.edit_function(function, classes, &mut edit)?;
        }
        Ok(progress)
    }

    /// [Edits](Self::edit) one function.
    pub fn edit_function(
        &mut self,
        function: FunctionId,
        classes: Class,
        edit: impl FnMut(&mut Builder, Inst) -> Result<Edit>,
    ) -> Progress {
        let mut tables = self.bodies.get_mut(self.shader.0.entity(function)).expect("a function entity");
        if !tables.classes().intersects(classes) {
            return Ok(false);
        }
        let b = &mut *self.builder;
        tables.swap(&mut b.body);
        b.start(*self.shader.1);
        let progress = self.scratch.edit(b, classes, edit);
        b.finish();
        tables.swap(&mut b.body);
        progress
    }
}

impl Scratch {
    fn edit(
        &mut self,
        b: &mut Builder,
        classes: Class,
        mut edit: impl FnMut(&mut Builder, Inst) -> Result<Edit>,
    ) -> Progress {
        let Body { order, .. } = &mut b.body;
        std::mem::swap(&mut self.order, &mut order.insts);
        order.insts.clear();
        self.replacements.clear();
        let mut progress = false;
        for &inst in &self.order {
            let op = b.op(inst);
            if !self.replacements.is_empty() {
                let is_conditional_break = op == Op::Break && !b.always_breaks(inst);
                for operand in b.body.operands.get_mut(inst) {
                    *operand = self.replacements[operand.index()];
                }
                if is_conditional_break && b.always_breaks(inst) {
                    b.body.operands.get_mut(inst)[0] = b.unfolded_true();
                }
            }
            if !op.is(classes) {
                b.keep(inst, op);
                continue;
            }
            let rows = b.rows() as u32;
            if rows as usize > limits::INSTRUCTIONS {
                b.check_size()?;
            }
            b.float_flags = b.flags(inst) & (Flags::EXACT | Flags::PRESERVE);
            if !b.body.order.lines.is_empty() {
                b.set_line(b.line(inst));
            }
            match edit(b, inst).map_err(|error| b.blame(inst, error))? {
                Edit::Keep => b.keep(inst, op),
                Edit::Remove => progress = true,
                outcome @ (Edit::Replace(value) | Edit::ReplaceBoth(value, ..)) => {
                    if self.replacements.is_empty() {
                        self.replacements.extend((0..rows).map(Def));
                    }
                    self.replacements[inst.index()] = value;
                    if let Edit::ReplaceBoth(_, earlier, value) = outcome {
                        self.replacements[earlier.index()] = value;
                    }
                    progress = true;
                }
            }
        }
        Ok(progress)
    }
}
