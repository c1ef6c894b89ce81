//! What the systems for graphics state share: adding slots, following outputs, and adding code at a shader's ends.

use bevy_ecs::query::QueryData;
use tepui_core::builder::Components;
use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{
    BakedState, Count, Derefs, Extension, Info, Interpolation, Io, IoKind, IoSlots, IoTable, Location, Modes, Sampling,
    Scalar, ScalarKind, Stage, Type, Types, Var, Variable, VariableFlags, Variables,
};
use tepui_core::{
    Builder, Class, Copier, Def, Edit, Flags, FunctionId, Inst, Op, Result, Rewriter, Shape, View, invalid, unsupported,
};

use crate::io::{slots, system_values};

pub const F32: Scalar = Scalar { kind: ScalarKind::Float, bits: 32 };
pub const U32: Scalar = Scalar { kind: ScalarKind::Unsigned, bits: 32 };

/// The most vertices that a patch has.
const PATCH_SIZE: u32 = 32;

#[derive(QueryData)]
#[query_data(mutable)]
pub struct Interface {
    pub info: &'static mut Info,
    pub types: &'static mut Types,
    pub variables: &'static mut Variables,
    pub derefs: &'static mut Derefs,
    pub table: &'static mut IoTable,
}

/// A private variable for each component of an output that the shader uses.
#[derive(Clone, Copy, Default)]
pub struct Shadow {
    components: [Option<Var>; 4],
    /// The output's own slot, if the shader uses it.
    pub slot: Option<IoSlots>,
    pub bits: u8,
}

impl InterfaceItem<'_, '_> {
    /// Records that the state is about to become code, unless it already has.
    pub fn bake(&mut self, state: BakedState, rewriter: &Rewriter) -> Result<bool> {
        if self.info.baked.contains(state) {
            return Ok(false);
        }
        for function in rewriter.functions().ids() {
            let code = rewriter.body(function);
            let accesses = code.insts().iter().filter(|&&inst| code.op(inst).is(Class::DEREF_ACCESS));
            let derefs = accesses.flat_map(|&inst| code.operands(inst)).filter(|&&def| code.op(def).is(Class::DEREF));
            let modes: Modes = derefs.map(|&deref| self.derefs.of(&code, deref).modes).collect();
            if modes.intersects(Modes::INPUT | Modes::OUTPUT | Modes::SYSTEM_VALUE) {
                return Err(invalid!("`lower_system_values` and `lower_io` must run before graphics state is lowered"));
            }
        }
        self.info.baked |= state;
        Ok(true)
    }

    /// The slot at a location. Unless a variable covers it, one is added after the others, with this scalar type.
    pub fn slot(&mut self, mode: Modes, location: Location, scalar: Scalar, components: u8) -> Result<IoSlots> {
        let interpolation = if scalar.kind == ScalarKind::Float || mode == Modes::OUTPUT {
            Interpolation::Smooth
        } else {
            Interpolation::Flat
        };
        let mut slot = IoSlots {
            base: 0,
            location,
            count: 1,
            component: 0,
            blend_index: 0,
            per_view: false,
            interpolation,
            sampling: Sampling::Center,
            kind: IoKind::Plain,
            extension: Extension::Zeros,
        };
        for (_, variable) in self.variables.iter().filter(|(_, variable)| variable.mode == mode) {
            let Some((io, base)) = variable.io.zip(variable.offset) else { continue };
            let count = slots::of_variable(&self.types, variable)?;
            if let Some(offset) = (0..count).find(|&offset| io.location.offset_by(offset) == Some(location)) {
                return Ok(IoSlots { base: base.saturating_add(offset), kind: variable.io_kind(), ..slot });
            }
            slot.base = slot.base.max(base.saturating_add(count));
        }
        let mut variable = Variable::new(self.types.vector(scalar, components), mode);
        if self.is_per_vertex(mode) {
            let length = Some(Count::Known(PATCH_SIZE));
            variable.ty = self.types.intern(Type::Array { element: variable.ty, length, stride: 0 });
            variable.flags = VariableFlags::PER_VERTEX;
        }
        (variable.io, variable.offset) =
            (Some(Io { location, component: 0, blend_index: 0, interpolation }), Some(slot.base));
        self.variables.add(variable);
        Ok(slot)
    }

    fn is_per_vertex(&self, mode: Modes) -> bool {
        match self.info.stage {
            Stage::TessControl => true,
            Stage::TessEval | Stage::Geometry => mode == Modes::INPUT,
            _ => false,
        }
    }

    /// Builds an IO instruction at offset 0. `rest` are its other operands.
    pub fn access(&mut self, b: &mut Builder, op: Op, shape: Shape, slot: IoSlots, rest: &[Def]) -> Def {
        let operands: Components = [b.u32(0)].iter().chain(rest).copied().collect();
        b.emit(op, shape, &operands, self.table.0.intern(slot), Flags::empty())
    }

    pub fn store(&mut self, b: &mut Builder, slot: IoSlots, value: Def) {
        self.access(b, Op::StoreOutput, Shape::VOID, slot, &[value]);
    }

    /// The offset at which an IO instruction reaches a location, if it can.
    pub fn offset_of(&self, code: &impl View, inst: Inst, location: Location) -> Option<u32> {
        let slots = self.table.0[code.attr(inst)];
        let offset = match (slots.location, location) {
            (Location::User(first), Location::User(location)) => location.checked_sub(first)?,
            (first, _) => (0..2).find(|&offset| first.offset_by(offset) == Some(location))?,
        };
        let may_be_there = code.as_const(code.operand(inst, 0)).is_none_or(|actual| actual == offset.into());
        (offset < slots.count && may_be_there && slots.kind == IoKind::Plain).then_some(offset)
    }

    /// Whether the shader stores to a location.
    pub fn writes(&self, rewriter: &Rewriter, location: Location) -> bool {
        rewriter.functions().ids().any(|function| {
            let code = rewriter.body(function);
            let mut stores =
                code.insts().iter().filter(|&&inst| code.op(inst).class().contains(Class::IO | Class::EFFECT));
            stores.any(|&inst| self.offset_of(&code, inst, location).is_some())
        })
    }

    /// Keeps an output in private variables too. With `replace`, accesses that reach nothing else use those alone.
    pub fn shadow(&mut self, rewriter: &mut Rewriter, location: Location, source: u8, replace: bool) -> Result<Shadow> {
        let mut shadow = Shadow::default();
        rewriter.edit(Class::IO, |b, inst| {
            let (op, slots, data) = (b.op(inst), self.table.0[b.attr(inst)], slots::data_shape(b, inst));
            let applies = (op == Op::StoreOutput || op == Op::LoadOutput && replace) && slots.blend_index == source;
            let Some(offset) = self.offset_of(b, inst, location).filter(|_| applies) else { return Ok(Edit::Keep) };
            let is_uniform = shadow.slot.is_none() || shadow.bits == data.bits;
            if slots.per_view || !matches!(data.bits, 16 | 32) || !is_uniform || slots.component + data.components > 4 {
                return Err(unsupported!("graphics state on an output such as that at location {location}"));
            }
            let base = slots.base.saturating_add(offset);
            (shadow.slot, shadow.bits) = (Some(IoSlots { base, location, count: 1, component: 0, ..slots }), data.bits);
            let mut derefs = Components::new();
            for component in &mut shadow.components[slots.component.into()..][..data.components.into()] {
                let ty = self.types.of_shape(Shape::scalar(data.bits));
                let var = *component.get_or_insert_with(|| self.variables.add(Variable::new(ty, Modes::PRIVATE)));
                derefs.push(self.derefs.var(b, &self.variables, var));
            }
            let is_here = b.ieq(b.operand(inst, 0), offset);
            let is_certain = b.as_const(is_here).is_some();
            if op == Op::StoreOutput {
                let scalars = b.components(b.operand(inst, 1));
                b.if_then(is_here, |b| {
                    derefs
                        .iter()
                        .zip(scalars)
                        .for_each(|(&deref, value)| self.derefs.store(b, deref, value, Flags::empty()))
                });
                return Ok(if replace && is_certain { Edit::Remove } else { Edit::Keep });
            }
            let scalars = derefs.iter().map(|&deref| self.derefs.load(b, &self.types, deref, Flags::empty()));
            let scalars = scalars.collect::<Result<Components>>()?;
            let kept = b.vec(&scalars);
            if is_certain {
                return Ok(Edit::Replace(kept));
            }
            let (elsewhere, is_here) = (repeat(b, inst), b.splat(is_here, data.components));
            Ok(Edit::Replace(b.select(is_here, kept, elsewhere)))
        })?;
        Ok(shadow)
    }

    /// The components of a shadow that the shader uses, as they are now.
    pub fn current(&mut self, b: &mut Builder, shadow: Shadow) -> [Option<Def>; 4] {
        shadow.components.map(|var| {
            let deref = self.derefs.var(b, &self.variables, var?);
            Some(b.intrinsic(Op::LoadDeref, Shape::scalar(shadow.bits), &[deref]))
        })
    }
}

/// One component of a system value.
pub fn system_value(b: &mut Builder, value: SystemValue, component: u8) -> Def {
    system_values::read(b, value, component, u32::MAX)
}

/// What an instruction reads, if it reads a system value.
pub fn read_by(b: &Builder, inst: Inst) -> Option<(SystemValue, u8)> {
    let read = (b.op(inst) == Op::SystemValue).then(|| b.attr::<SystemValueRead>(inst));
    read.map(|read| (read.value, read.component))
}

/// The same instruction again, for a replacement that uses its result.
pub fn repeat(b: &mut Builder, inst: Inst) -> Def {
    let operands: Components = b.operands(inst).iter().copied().collect();
    b.emit_like(inst, b.shape(inst), &operands)
}

/// Adds code at the start and at the end of the entry point.
pub fn surround(
    rewriter: &mut Rewriter,
    start: impl FnOnce(&mut Builder),
    end: impl FnOnce(&mut Builder),
) -> Result<()> {
    if rewriter.functions().is_empty() {
        return Ok(());
    }
    rewriter.build(FunctionId::ENTRY, |b, sources| {
        let (source, mut copier) = (sources.get(FunctionId::ENTRY), Copier::default());
        let source = source.tables();
        start(b);
        copier.start(&source);
        copier.copy_range(b, &source, 0..source.insts().len());
        b.float_flags = Flags::empty();
        end(b);
        Ok(())
    })
}

/// Adds code wherever the outputs are complete: before each vertex of a geometry shader, or else at the end.
pub fn before_export(rewriter: &mut Rewriter, stage: Stage, mut build: impl FnMut(&mut Builder)) -> Result<()> {
    if stage != Stage::Geometry {
        return surround(rewriter, |_| {}, build);
    }
    let before_emitting = |b: &mut Builder, inst| {
        if b.op(inst) == Op::EmitVertex {
            build(b);
        }
        Ok(Edit::Keep)
    };
    rewriter.edit(Class::EFFECT, before_emitting).map(drop)
}
