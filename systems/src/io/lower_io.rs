//! Replaces derefs of inputs and outputs by accesses to slots.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{
    Derefs, Extension, Info, Interpolation, IoKind, IoSlots, IoTable, Modes, Sampling, ScalarKind, Stage, Step, Type,
    Types, Variable, VariableFlags, Variables,
};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, Shape, View};
use tepui_core::{invalid, limits, unsupported};

use super::slots::{self, Numbering};
use crate::variables::path::Path;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    modes: Modes,
    /// Whether 64-bit values are accessed as 32-bit halves, a slot at a time.
    split_64_bit: bool,
    /// Whether cull distances follow clip distances in the same two slots.
    pack_distances: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::INPUT | Modes::OUTPUT, split_64_bit: false, pack_distances: false }
    }
}

/// Gives each input and output a base, and turns its loads, stores and interpolations into IO instructions. These name
/// the whole variable's slots and an offset into them. Booleans become 32 bits. With a constant index out of range, a
/// load is undefined and a store vanishes.
pub fn lower_io(
    options: InMut<Options>,
    shader: Single<(&Info, &Types, &Derefs, &mut Variables, &mut IoTable)>,
    mut rewriter: Rewriter,
    mut numbering: Local<Numbering>,
) -> Progress {
    let (info, types, derefs, mut variables, mut table) = shader.into_inner();
    let modes = options.modes & (Modes::INPUT | Modes::OUTPUT) & variables.modes();
    if modes.is_empty() {
        return Ok(false);
    }
    let mut numbered = false;
    for mode in modes {
        if options.pack_distances {
            slots::pack_distances(types, &mut variables, mode)?;
        }
        numbered |= numbering.assign(types, &mut variables, mode)?;
    }
    let lowered = rewriter.edit(Class::DEREF | Class::DEREF_ACCESS | Class::CALL, |b, inst| {
        let is_lowered = |&def: &Def| b.op(def).is(Class::DEREF) && derefs.of(b, def).modes.intersects(modes);
        if !b.operands(inst).iter().any(is_lowered) {
            return Ok(Edit::Keep);
        }
        // The row of a step outlasts its place, so accesses can still follow their paths.
        if matches!(b.op(inst), Op::DerefArray | Op::DerefWildcard | Op::DerefStruct) {
            return Ok(Edit::Remove);
        }
        let (op, path) = (b.op(inst), Path::to(b, b.operand(inst, 0))?);
        let is_access = op.is(Class::DEREF_ACCESS);
        if !is_access || matches!(op, Op::CopyDeref | Op::AtomicDeref | Op::DerefAddress | Op::ArrayLength) {
            return Err(unsupported!("{} on an input or an output", op.name()));
        }
        let Step::Var(var) = derefs.of(b, path.start).step else {
            return Err(unsupported!("a cast of an input or an output"));
        };
        let variable = &variables[var];
        let Some(place) = Place::find(b, types, derefs, variable, &path)? else {
            return Ok(if op == Op::StoreDeref { Edit::Remove } else { Edit::Replace(b.undef(b.shape(inst))) });
        };
        let scalar = match types[derefs.of(b, b.operand(inst, 0)).ty] {
            Type::Scalar(scalar) | Type::Vector { scalar, .. } => Some((scalar.kind, scalar.bits)),
            _ => None,
        };
        let is_f16_or_f32 = matches!(scalar, Some((ScalarKind::Float, ..64)));
        let mut access = Access::new(b, inst, types, variable, &place, &mut table)?;
        access.split_64_bit = options.split_64_bit;
        access.slots.extension = match scalar {
            Some((ScalarKind::Float, 16)) => Extension::Float,
            Some((ScalarKind::Signed, 16)) => Extension::Sign,
            _ => Extension::Zeros,
        };
        if info.stage == Stage::Fragment && access.op == Op::LoadInput {
            access.interpolate(b, inst, variable, is_f16_or_f32);
        }
        Ok(match op {
            Op::StoreDeref => access.store_at(b, &place, b.operand(inst, 1)),
            _ => Edit::Replace(access.load_at(b, &place, b.shape(inst))),
        })
    })?;
    Ok(numbered | lowered)
}

/// Where a deref points within its variable.
struct Place {
    vertex: Option<Def>,
    /// In slots.
    offset: Def,
    /// In 32-bit components from that slot. It may run on into later ones.
    component: u32,
    /// A dynamic index among scalars that lie side by side, and how many there are.
    choice: Option<(Def, u32)>,
}

impl Place {
    /// There is none if a constant index is out of range.
    fn find(
        b: &mut Builder,
        types: &Types,
        derefs: &Derefs,
        variable: &Variable,
        path: &Path,
    ) -> Result<Option<Place>> {
        let component = variable.io.map_or(0, |io| io.component.into());
        let mut place = Place { vertex: None, offset: b.u32(0), component, choice: None };
        let mut outer = variable.ty;
        for (depth, &step) in path.steps.iter().enumerate() {
            let deref = derefs.of(b, step);
            let parent = std::mem::replace(&mut outer, deref.ty);
            if let Step::Member(index) = deref.step {
                for earlier in &types.members(parent)[..index as usize] {
                    place.offset = b.iadd(place.offset, slots::of_type(types, variable, earlier.ty)?);
                }
                continue;
            }
            let (index, length) = (b.operand(step, 1), types.length(parent).unwrap_or(u32::MAX));
            if b.as_signed(index).is_some_and(|index| !(0..length.into()).contains(&index)) {
                return Ok(None);
            }
            let index = b.i2i(index, 32);
            if depth == 0 && variable.flags.contains(VariableFlags::PER_VERTEX) {
                place.vertex = Some(index);
            } else if matches!(types[parent], Type::Vector { .. }) || slots::is_packed(types, variable, deref.ty) {
                let width = types.shape(deref.ty).map_or(1, |shape| slots::component_width(shape.bits));
                match b.as_const(index) {
                    Some(index) => {
                        place.component = place.component.saturating_add((index as u32).saturating_mul(width))
                    }
                    None if length as usize <= limits::COMPONENTS => place.choice = Some((index, length)),
                    None => return Err(unsupported!("a compact array of {length} elements")),
                }
            } else {
                let slots = b.imul(index, slots::of_type(types, variable, deref.ty)?);
                place.offset = b.iadd(place.offset, slots);
            }
        }
        Ok(Some(place))
    }
}

/// What all the IO instructions that replace one deref access have in common.
struct Access<'a> {
    op: Op,
    slots: IoSlots,
    /// The vertex, the sample or the position.
    extra: Option<Def>,
    flags: Flags,
    split_64_bit: bool,
    table: &'a mut IoTable,
}

impl<'a> Access<'a> {
    fn new(
        b: &Builder,
        inst: Inst,
        types: &Types,
        variable: &Variable,
        place: &Place,
        table: &'a mut IoTable,
    ) -> Result<Access<'a>> {
        let (io, base) =
            variable.io.zip(variable.offset).ok_or_else(|| invalid!("an input or an output has no slot"))?;
        let op = match (variable.mode == Modes::INPUT, b.op(inst) == Op::StoreDeref, place.vertex) {
            (true, true, _) => return Err(invalid!("an input is written")),
            (true, false, None) => Op::LoadInput,
            (true, false, Some(_)) => Op::LoadPerVertexInput,
            (false, true, None) => Op::StoreOutput,
            (false, false, None) => Op::LoadOutput,
            (false, true, Some(_)) => Op::StorePerVertexOutput,
            (false, false, Some(_)) => Op::LoadPerVertexOutput,
        };
        let slots = IoSlots {
            base,
            location: io.location,
            count: slots::of_variable(types, variable)?,
            component: 0,
            blend_index: io.blend_index,
            per_view: variable.flags.contains(VariableFlags::PER_VIEW),
            interpolation: io.interpolation,
            sampling: Sampling::Center,
            kind: variable.io_kind(),
            extension: Extension::Zeros,
        };
        Ok(Access {
            op,
            slots,
            extra: place.vertex,
            flags: b.flags(inst) & Flags::VOLATILE,
            split_64_bit: false,
            table,
        })
    }

    /// Adapts a load to a fragment shader. Interpolating a flat input, anywhere, is a plain load.
    fn interpolate(&mut self, b: &mut Builder, inst: Inst, variable: &Variable, is_f16_or_f32: bool) {
        if !is_f16_or_f32 || self.slots.kind == IoKind::Primitive || self.slots.interpolation == Interpolation::Flat {
            self.slots.interpolation = Interpolation::Flat;
            return;
        }
        self.op = Op::LoadInterpolatedInput;
        match b.op(inst) {
            Op::InterpDerefAtSample => (self.op, self.extra) = (Op::InterpInputAtSample, Some(b.operand(inst, 1))),
            Op::InterpDerefAtOffset => (self.op, self.extra) = (Op::InterpInputAtOffset, Some(b.operand(inst, 1))),
            Op::InterpDerefAtCentroid => self.slots.sampling = Sampling::Centroid,
            _ if variable.flags.contains(VariableFlags::SAMPLE) => self.slots.sampling = Sampling::Sample,
            _ if variable.flags.contains(VariableFlags::CENTROID) => self.slots.sampling = Sampling::Centroid,
            _ => {}
        }
    }

    fn load_at(&mut self, b: &mut Builder, place: &Place, shape: Shape) -> Def {
        let Some((index, length)) = place.choice else { return self.load(b, place.offset, place.component, shape) };
        let component = |element| place.component + element * slots::component_width(shape.bits);
        let scalars: Components =
            (0..length).map(|element| self.load(b, place.offset, component(element), shape)).collect();
        let vector = if scalars.is_empty() { b.undef(shape) } else { b.vec(&scalars) };
        b.extract_dynamic(vector, index)
    }

    fn store_at(&mut self, b: &mut Builder, place: &Place, value: Def) -> Edit {
        let Some((index, length)) = place.choice else {
            self.store(b, place.offset, place.component, value);
            return Edit::Remove;
        };
        for element in 0..length {
            let (here, component) =
                (b.ieq(index, element), place.component + element * slots::component_width(b.bits(value)));
            b.if_then(here, |b| self.store(b, place.offset, component, value));
        }
        Edit::Remove
    }

    fn load(&mut self, b: &mut Builder, offset: Def, component: u32, shape: Shape) -> Def {
        match shape.bits {
            1 => {
                let dwords = self.load(b, offset, component, Shape { bits: 32, ..shape });
                b.ine(dwords, 0)
            }
            64 if self.split_64_bit => {
                let mut scalars = Components::new();
                for (component, count) in runs_within_slots(component, shape.components) {
                    let dwords = self.load(b, offset, component, Shape::new(32, 2 * count));
                    let run = b.bitcast(dwords, 64);
                    scalars.extend(b.components(run));
                }
                b.vec(&scalars)
            }
            _ => self.emit(b, offset, component, shape, None),
        }
    }

    fn store(&mut self, b: &mut Builder, offset: Def, component: u32, value: Def) {
        match b.bits(value) {
            1 => {
                let dwords = b.b2i(value, 32);
                self.store(b, offset, component, dwords);
            }
            64 if self.split_64_bit => {
                let mut scalars = b.components(value).into_iter();
                for (component, count) in runs_within_slots(component, b.shape(value).components) {
                    let run = b.vec(&scalars.by_ref().take(count.into()).collect::<Components>());
                    let dwords = b.bitcast(run, 32);
                    self.store(b, offset, component, dwords);
                }
            }
            _ => _ = self.emit(b, offset, component, Shape::VOID, Some(value)),
        }
    }

    fn emit(&mut self, b: &mut Builder, offset: Def, component: u32, shape: Shape, value: Option<Def>) -> Def {
        let offset = b.iadd(offset, component / 4);
        let id = self.table.0.intern(IoSlots { component: (component % 4) as u8, ..self.slots });
        let operands: Components = [offset].into_iter().chain(value).chain(self.extra).collect();
        b.emit(self.op, shape, &operands, id, self.flags)
    }
}

/// Divides 64-bit scalars among slots, as the first component and the number of scalars in each.
fn runs_within_slots(mut component: u32, mut scalars: u8) -> impl Iterator<Item = (u32, u8)> {
    std::iter::from_fn(move || {
        let run = (component, scalars.min(if component.is_multiple_of(4) { 2 } else { 1 }));
        (component, scalars) = (component.saturating_add(2 * u32::from(run.1)), scalars - run.1);
        (run.1 > 0).then_some(run)
    })
}
