//! Replaces local variables by SSA values and phis.

use std::ops::Range;

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::body::Tables;
use tepui_core::shader::{Derefs, Modes, Types, Variables};
use tepui_core::{Builder, Class, Copier, Def, Inst, Op, Progress, Result, Rewriter, View};

use super::aggregates;
use super::slots::{Reach, Slots, Target};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Of `function` and `private`.
    modes: Modes,
    /// A variable with more scalars and vectors than this stays in memory.
    most_values: u16,
    /// Whether a vector stays in memory if an index that is not constant chooses its component.
    keep_indexed_vectors: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::LOCAL, most_values: 4096, keep_indexed_vectors: false }
    }
}

/// Turns into SSA values each local variable whose accesses all have constant paths, apart from a last index into
/// a vector. A constant index out of range loads an undefined value and stores nothing.
pub fn lower_vars_to_ssa(
    options: InMut<Options>,
    mut rewriter: Rewriter,
    shader: Single<(&Types, &mut Variables, &Derefs)>,
    mut promoter: Local<Promoter>,
) -> Progress {
    let (types, mut variables, derefs) = shader.into_inner();
    // A private variable carries values between functions.
    let only_function = rewriter.functions().len() == 1;
    promoter.slots.limit = options.most_values.into();
    promoter.slots.keeps_indexed_vectors = options.keep_indexed_vectors;
    let modes = options.modes & if only_function { Modes::LOCAL } else { Modes::FUNCTION };
    if !variables.modes().intersects(modes) {
        return Ok(false);
    }
    let mut progress = false;
    for function in rewriter.functions().ids() {
        if !promoter.slots.find(&rewriter.body(function).tables(), types, &variables, derefs, modes) {
            continue;
        }
        rewriter.build(function, |b, sources| promoter.copy(b, &sources.get(function).tables(), types, derefs))?;
        if only_function {
            variables.retain(|var, _| !promoter.slots.is_promoted(var));
        }
        progress = true;
    }
    Ok(progress)
}

/// An open construct.
struct Frame {
    opener: Inst,
    /// Ranges of `Promoter::merged`: the slots that get a phi after its end, and those that get one at a loop's start.
    at_end: Range<usize>,
    at_start: Range<usize>,
}

#[derive(Default)]
pub struct Promoter {
    slots: Slots,
    copier: Copier,
    /// The value of each slot here, or `Def::NONE`.
    current: Vec<Def>,
    frames: Vec<Frame>,
    /// The slots of the frames, each with its value where the construct began.
    merged: Vec<(u32, Def)>,
    operands: Vec<Def>,
}

impl Promoter {
    fn copy(&mut self, b: &mut Builder, source: &Tables, types: &Types, derefs: &Derefs) -> Result<()> {
        self.copier.start(source);
        self.frames.clear();
        self.merged.clear();
        self.current.clear();
        self.current.resize(self.slots.slots.len(), Def::NONE);
        let mut position = 0;
        while let Some(&inst) = source.insts().get(position) {
            let op = source.op(inst);
            if op.is(Class::CONTROL) {
                position = self.copy_control(b, source, position);
                b.check_size()?;
                continue;
            }
            let promoted = || self.slots.target(source.operand(inst, 0));
            match op.is(Class::DEREF | Class::DEREF_ACCESS).then(promoted).flatten() {
                None => self.copier.copy(b, source, inst),
                Some(target) if op == Op::LoadDeref => self.load(b, source, inst, target),
                Some(target) if op == Op::StoreDeref => self.store(b, source, inst, target),
                Some(target) if op.is(Class::VERBATIM) => self.move_aggregate(b, source, (types, derefs), inst, target),
                Some(_) => {}
            }
            position += 1;
        }
        Ok(())
    }

    fn read(&mut self, b: &mut Builder, slot: u32) -> Def {
        let value = self.current[slot as usize];
        // A value is left behind in its region only where no load can see it.
        if value != Def::NONE && b.is_visible(value) { value } else { b.undef(self.slots.slots[slot as usize].shape) }
    }

    fn component_index(&mut self, b: &mut Builder, source: &Tables, access: Inst) -> Def {
        self.copier.get(b, source, source.operand(source.operand(access, 0), 1))
    }

    fn load(&mut self, b: &mut Builder, source: &Tables, inst: Inst, target: Target) {
        let value = match target {
            Target::Slot(slot) => self.read(b, slot),
            Target::Component(slot) => {
                let (vector, index) = (self.read(b, slot), self.component_index(b, source, inst));
                b.extract_dynamic(vector, index)
            }
            Target::OutOfRange | Target::Unknown => b.undef(source.shape(inst)),
        };
        self.copier.set(inst, value);
    }

    fn store(&mut self, b: &mut Builder, source: &Tables, inst: Inst, target: Target) {
        let value = self.copier.get(b, source, source.operand(inst, 1));
        match target {
            Target::Slot(slot) => self.current[slot as usize] = value,
            Target::Component(slot) => {
                let (vector, index) = (self.read(b, slot), self.component_index(b, source, inst));
                self.current[slot as usize] = b.insert_dynamic(vector, index, value);
            }
            Target::OutOfRange | Target::Unknown => {}
        }
    }

    fn move_aggregate(
        &mut self,
        b: &mut Builder,
        source: &Tables,
        (types, derefs): (&Types, &Derefs),
        inst: Inst,
        target: Target,
    ) {
        let Target::Slot(mut slot) = target else {
            return self.copier.set(inst, b.undef(tepui_core::Shape::B32));
        };
        let ty = derefs.of(source, source.operand(inst, 0)).ty;
        if source.op(inst) == Op::StoreAggregate {
            let whole = self.copier.get(b, source, source.operand(inst, 1));
            return aggregates::split(b, types, ty, whole, &mut |leaf| {
                self.current[slot as usize] = leaf;
                slot += 1;
            });
        }
        let mut stack = std::mem::take(&mut self.operands);
        let whole = aggregates::join(b, types, ty, &mut stack, &mut |b| {
            slot += 1;
            self.read(b, slot - 1)
        });
        self.operands = stack;
        self.copier.set(inst, whole);
    }

    /// Lists the slots that a construct stores to and that are live at a position.
    fn list_merged(&mut self, stores: Range<usize>, live_at: u32) -> Range<usize> {
        let first = self.merged.len();
        let (start, reaches) = (stores.start as u32, &self.slots.reaches[stores.clone()]);
        let matters = |reach: &Reach| (reach.after <= start) & (reach.until >= live_at.max(1));
        // Deep nests look at each store many times, so those that do not matter are skipped in bulk.
        for (reaches, slots) in reaches.chunks(32).zip(self.slots.stores[stores].chunks(32)) {
            if reaches.len() == 32 && !reaches.iter().fold(false, |any, reach| any | matters(reach)) {
                continue;
            }
            for (reach, &slot) in reaches.iter().zip(slots) {
                if matters(reach) && self.slots.slots[slot as usize].live_from <= live_at {
                    self.merged.push((slot, self.current[slot as usize]));
                }
            }
        }
        first..self.merged.len()
    }

    fn open(&mut self, opener: Inst, op: Op, position: usize) {
        let constructs = &self.slots.constructs;
        let construct = &constructs[constructs.partition_point(|construct| construct.start < position as u32)];
        let (stores, start, end) = (construct.stores.clone(), construct.start, construct.end);
        let at_end = self.list_merged(stores.clone(), end);
        let at_start = if op == Op::Block { at_end.end..at_end.end } else { self.list_merged(stores, start) };
        self.frames.push(Frame { opener, at_end, at_start });
    }

    fn copy_control(&mut self, b: &mut Builder, source: &Tables, position: usize) -> usize {
        let inst = source.insts()[position];
        let op = source.op(inst);
        if matches!(op, Op::Block | Op::If | Op::Loop) {
            self.open(inst, op, position);
        }
        let innermost = self.frames.last().expect("an open construct");
        let (at_start, at_end) = (innermost.at_start.clone(), innermost.at_end.clone());
        let passed = match op {
            Op::Block | Op::If => 0..0,
            Op::Loop | Op::EndLoop => at_start.clone(),
            Op::Break => {
                let target = self.frames.iter().rfind(|frame| frame.opener == source.attr(inst));
                target.expect("a break is inside its target").at_end.clone()
            }
            _ => at_end.clone(),
        };
        self.operands.clear();
        if b.is_reachable() {
            self.operands.extend_from_slice(self.copier.operands(b, source, inst));
            for index in passed {
                let value = self.read(b, self.merged[index].0);
                self.operands.push(value);
            }
        }
        let target = (op == Op::Break).then(|| self.copier.target(source, inst));
        self.copier.build_control(b, inst, op, source.flags(inst), target, &self.operands);

        let next = self.copier.bind_phis(b, source, position);
        let added = b.results().iter().skip(next - position - 1);
        let mut assign = |slots: Range<usize>| {
            self.merged[slots]
                .iter()
                .zip(added.clone())
                .for_each(|(&(slot, _), &phi)| self.current[slot as usize] = phi);
        };
        match op {
            Op::Loop => assign(at_start),
            Op::EndBlock | Op::EndIf | Op::EndLoop => {
                assign(at_end.clone());
                self.merged.truncate(at_end.start);
                self.frames.pop();
            }
            Op::Else => {
                self.merged[at_end.start..].iter().for_each(|&(slot, before)| self.current[slot as usize] = before);
            }
            _ => {}
        }
        if b.is_reachable() { next } else { source.region_end(next) }
    }
}
