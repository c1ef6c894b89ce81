//! Records what a shader uses.

use std::ops::Range;

use bevy_ecs::prelude::*;
use tepui_core::body::BodyRef;
use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{
    Derefs, Functions, Info, IoKind, IoTable, Location, Modes, Sampling, ShaderView, SlotSet, Stage, Step, Type, Types,
    Usage, UsageFlags, Variable, VariableFlags, Variables,
};
use tepui_core::{Class, Def, Inst, Op, Progress, Result, View};

use super::slots;
use crate::variables::path::Path;

type Tables<'a> = (&'a Info, &'a Types, &'a Variables, &'a Derefs, &'a IoTable, &'a Functions);

/// Fills in [`Usage`], before `lower_io` or after it. An access marks only the slots that it can reach: all those of
/// its type, and all those of an array that it indexes dynamically. A constant index out of range marks the whole
/// variable.
pub fn gather_info(shader: Single<Tables<'static>>, mut usage: Single<&mut Usage>, bodies: Query<BodyRef>) -> Progress {
    let (info, types, variables, derefs, table, functions) = *shader;
    let mut gatherer = Gatherer { types, variables, derefs, table, usage: Usage::default() };
    for code in bodies.iter_many(functions.entities()).flatten() {
        code.insts().iter().try_for_each(|&inst| gatherer.visit(&code, inst))?;
    }
    Ok(usage.set_if_neq(gatherer.finish(info.stage)))
}

/// What [`gather_info`] would find.
pub fn usage_of(shader: &ShaderView) -> Result<Usage> {
    let &ShaderView { types, variables, derefs, io: table, .. } = shader;
    let mut gatherer = Gatherer { types, variables, derefs, table, usage: Usage::default() };
    for code in &shader.functions {
        code.insts().iter().try_for_each(|&inst| gatherer.visit(code, inst))?;
    }
    Ok(gatherer.finish(shader.info.stage))
}

struct Gatherer<'a> {
    types: &'a Types,
    variables: &'a Variables,
    derefs: &'a Derefs,
    table: &'a IoTable,
    usage: Usage,
}

/// What an access may touch, in slots from its variable's location.
struct Reach {
    slots: Range<u32>,
    is_indirect: bool,
}

impl Gatherer<'_> {
    fn finish(self, stage: Stage) -> Usage {
        let mut found = self.usage;
        let per_sample = [SystemValue::SampleId, SystemValue::SamplePosition];
        if per_sample.into_iter().any(|value| found.system_values.contains(value)) {
            found.flags |= UsageFlags::SAMPLE_SHADING;
        }
        if stage != Stage::Fragment {
            found.flags -= UsageFlags::SAMPLE_SHADING;
        }
        found
    }

    #[inline]
    fn visit(&mut self, code: &impl View, inst: Inst) -> Result<()> {
        match code.op(inst) {
            Op::Terminate => self.usage.flags |= UsageFlags::TERMINATES,
            Op::Demote => self.usage.flags |= UsageFlags::DEMOTES,
            Op::IsHelper => self.usage.system_values.insert(SystemValue::HelperInvocation),
            Op::SystemValue => self.usage.system_values.insert(code.attr::<SystemValueRead>(inst).value),
            Op::DerefArray | Op::DerefWildcard | Op::DerefStruct => {}
            op if op.is(Class::IO) => self.lowered(code, inst)?,
            op if op.is(Class::DEREF | Class::DEREF_ACCESS | Class::CALL) => {
                let operands = code.operands(inst).iter().enumerate();
                for (position, &deref) in operands.filter(|&(_, &def)| code.op(def).is(Class::DEREF)) {
                    let (reads, writes) = match op {
                        Op::StoreDeref | Op::CopyDeref => (position > 0, position == 0),
                        Op::LoadDeref => (true, false),
                        // Anything may happen to a pointer that is passed on.
                        _ => (true, true),
                    };
                    self.deref(code, deref, reads, writes)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn lowered(&mut self, code: &impl View, inst: Inst) -> Result<()> {
        let (mode, io) = (code.op(inst).io_mode(), self.table.0[code.attr(inst)]);
        let size = slots::of_value(slots::data_shape(code, inst), io.component);
        let offset = code.as_const(code.operand(inst, 0)).map(|offset| offset as u32);
        let slots = match offset {
            _ if io.per_view => {
                let mut variables = self.variables.iter().map(|(_, variable)| variable);
                let variable = variables.find(|variable| variable.mode == mode && variable.offset == Some(io.base));
                0..variable.map_or(Ok(size), |variable| self.locations(variable))?
            }
            Some(offset) if offset < io.count => offset..offset.saturating_add(size),
            _ => 0..io.count,
        };
        let is_store = code.shape(inst).is_void();
        self.note(io.sampling == Sampling::Sample, is_store && io.blend_index > 0);
        self.mark(io.location, Reach { slots, is_indirect: offset.is_none() }, mode, io.kind, (!is_store, is_store))
    }

    fn deref(&mut self, code: &impl View, deref: Def, reads: bool, writes: bool) -> Result<()> {
        let Some(variable) = self.derefs.root(code, deref).map(|var| &self.variables[var]) else { return Ok(()) };
        variable.system_value.into_iter().for_each(|value| self.usage.system_values.insert(value));
        let Some(io) = variable.io else { return Ok(()) };
        let is_per_sample = variable.mode == Modes::INPUT && variable.flags.contains(VariableFlags::SAMPLE);
        self.note(is_per_sample, writes && io.blend_index > 0);
        let reach = self.reach(code, variable, &Path::to(code, deref)?)?;
        self.mark(io.location, reach, variable.mode, variable.io_kind(), (reads, writes))
    }

    fn note(&mut self, is_per_sample: bool, is_second_source: bool) {
        if is_per_sample {
            self.usage.flags |= UsageFlags::SAMPLE_SHADING;
        }
        if is_second_source {
            self.usage.flags |= UsageFlags::DUAL_SOURCE;
        }
    }

    /// How many locations a variable has. Its vertices and its views all have the same ones.
    fn locations(&self, variable: &Variable) -> Result<u32> {
        let ty = slots::type_for_one_vertex(self.types, variable)?;
        match self.types[ty] {
            Type::Array { element, .. } if variable.flags.contains(VariableFlags::PER_VIEW) => {
                slots::of_type(self.types, variable, element)
            }
            _ => slots::of_type(self.types, variable, ty),
        }
    }

    fn reach(&self, code: &impl View, variable: &Variable, path: &Path) -> Result<Reach> {
        let (types, whole) = (self.types, 0..self.locations(variable)?);
        let outer_arrays = (variable.flags & (VariableFlags::PER_VERTEX | VariableFlags::PER_VIEW)).bits().count_ones();
        let steps = path.steps.get(outer_arrays as usize..).unwrap_or_default();
        let is_dynamic =
            |&step: &Def| code.op(step) == Op::DerefArray && code.as_const(code.operand(step, 1)).is_none();
        let (mut reach, mut is_narrowing) =
            (Reach { slots: whole.clone(), is_indirect: steps.iter().any(is_dynamic) }, true);
        for &step in steps {
            let (deref, parent) = (self.derefs.of(code, step), self.derefs.of(code, code.operand(step, 0)).ty);
            let size = slots::of_type(types, variable, deref.ty)?;
            let (first, size) = match (deref.step, code.operands(step).get(1).and_then(|&index| code.as_signed(index)))
            {
                (Step::Member(index), _) => {
                    let earlier = types.members(parent)[..index as usize].iter();
                    (earlier.map(|member| slots::of_type(types, variable, member.ty)).sum::<Result<u32>>()?, size)
                }
                (_, None) => {
                    is_narrowing = false;
                    continue;
                }
                (_, Some(index)) if !(0..types.length(parent).unwrap_or(0).into()).contains(&index) => {
                    return Ok(Reach { slots: whole, ..reach });
                }
                (_, Some(index))
                    if matches!(types[parent], Type::Vector { .. }) || slots::is_packed(types, variable, deref.ty) =>
                {
                    let width = types.shape(deref.ty).map_or(1, |shape| slots::component_width(shape.bits));
                    ((variable.io.map_or(0, |io| io.component.into()) + index as u32 * width) / 4, 1)
                }
                (_, Some(index)) => (index as u32 * size, size),
            };
            if is_narrowing {
                reach.slots = reach.slots.start + first..reach.slots.start + first + size;
            }
        }
        Ok(reach)
    }

    fn mark(
        &mut self,
        first: Location,
        reach: Reach,
        mode: Modes,
        kind: IoKind,
        (reads, writes): (bool, bool),
    ) -> Result<()> {
        let mut reached = SlotSet::default();
        // A built-in with no second location keeps its first.
        for slot in reach.slots.take(SlotSet::NUMBERED as usize + 1) {
            reached.insert(first.offset_by(slot).unwrap_or(first))?;
        }
        let (usage, is_output) = (&mut self.usage, mode == Modes::OUTPUT);
        let is_input = !is_output && !matches!(kind, IoKind::Color | IoKind::Framebuffer);
        let sets = [
            (is_input, &mut usage.inputs_read),
            (is_output && writes, &mut usage.outputs_written),
            (is_output && reads, &mut usage.outputs_read),
            (is_input && reach.is_indirect, &mut usage.indirect_inputs),
            (is_output && reach.is_indirect, &mut usage.indirect_outputs),
            (kind == IoKind::Patch, &mut usage.patch),
            (kind == IoKind::Primitive, &mut usage.per_primitive),
            (kind == IoKind::Color, &mut usage.colors_read),
            (kind == IoKind::Framebuffer, &mut usage.framebuffer_read),
        ];
        sets.into_iter().filter(|(applies, _)| *applies).for_each(|(_, set)| set.0 |= reached.0);
        Ok(())
    }
}
