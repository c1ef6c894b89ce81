//! Reads the inputs and outputs of the entry point.

use rspirv::spirv::{BuiltIn, Decoration};
use tepui_core::op::SystemValue;
use tepui_core::shader::{
    BuiltinSlot, Interpolation, Io, Location, Modes, Stage, Type, Variable, VariableFlags, slots,
};

use super::Declarations;
use crate::error::Result;
use crate::instruction::Id;
use crate::module::{Decorated, Kind, Ty, TypeKind};

/// The decorations of a variable or of a member.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Qualifiers {
    builtin: Option<u32>,
    location: Option<u32>,
    component: u32,
    blend_index: u32,
    interpolation: Interpolation,
    flags: VariableFlags,
}

impl Qualifiers {
    fn add(&mut self, &Decorated { decoration, value, .. }: &Decorated) {
        match decoration {
            Some(Decoration::BuiltIn) => self.builtin = Some(value),
            Some(Decoration::Location) => self.location = Some(value),
            Some(Decoration::Component) => self.component = value,
            Some(Decoration::Index) => self.blend_index = value,
            Some(Decoration::Flat) => self.interpolation = Interpolation::Flat,
            Some(Decoration::NoPerspective) if self.interpolation != Interpolation::Flat => {
                self.interpolation = Interpolation::NoPerspective;
            }
            Some(Decoration::Centroid) => self.flags |= VariableFlags::CENTROID,
            Some(Decoration::Sample) => self.flags |= VariableFlags::SAMPLE,
            Some(Decoration::Invariant) => self.flags |= VariableFlags::INVARIANT,
            Some(Decoration::PerVertexKHR) => self.flags |= VariableFlags::PER_VERTEX,
            Some(Decoration::PerViewNV) => self.flags |= VariableFlags::PER_VIEW,
            _ => {}
        }
    }
}

enum Builtin {
    Value(SystemValue),
    Slot(BuiltinSlot),
}

impl Declarations<'_> {
    /// Adds one variable, or one for each member of a block.
    pub(super) fn read_interface_variable(&mut self, id: Id, pointee: Ty, mode: Modes) -> Result<Kind> {
        let m = &*self.r.m;
        let mut outer = Qualifiers::default();
        m.decorations(id).for_each(|decorated| outer.add(decorated));
        let mut block = pointee;
        while let TypeKind::Repeat { element, .. } = m[block].kind {
            block = element;
        }
        let count = if matches!(m[block].kind, TypeKind::Struct { .. }) { m.part_count(block) } else { 0 };
        let inherited = Qualifiers { location: None, ..outer };
        let mut members = vec![inherited; count as usize];
        for decorated in m.decorations(m[block].id) {
            decorated.member.and_then(|index| members.get_mut(index as usize)).into_iter().for_each(|member| {
                member.add(decorated);
            });
        }
        let is_block = count > 0 && m.decoration(m[block].id, Decoration::Block).is_some();
        self.r.m.spend(count)?;

        if block != pointee || !is_block && members.iter().all(|&member| member == inherited) {
            if let Some(&first) = members.first() {
                if members[1..].iter().any(|&member| member != Qualifiers { location: None, ..first }) {
                    unsupported!("an array of interface blocks whose members are qualified differently");
                }
                outer = Qualifiers { location: first.location.or(outer.location), ..first };
            }
            let mut variable = self.interface_variable(outer, pointee, mode)?;
            variable.access = self.r.access_of(id) & tepui_core::Flags::VOLATILE;
            self.add_global(id, variable);
            return Ok(Kind::Global);
        }
        let mut next = outer.location;
        for (index, mut member) in (0..).zip(members) {
            member.location = member.location.or(next);
            let variable = self.interface_variable(member, self.r.m.part(block, index)?.ty, mode)?;
            let slots = slots::of_type(self.r.types, &variable, variable.ty)?;
            next = member.location.and_then(|location| location.checked_add(slots));
            self.add_global(id, variable);
        }
        Ok(Kind::SplitBlock)
    }

    fn interface_variable(&mut self, qualifiers: Qualifiers, ty: Ty, mode: Modes) -> Result<Variable> {
        let Qualifiers { builtin, location, component, blend_index, mut interpolation, flags } = qualifiers;
        let stage = self.r.m.stage;
        let mut variable = Variable::new(self.r.m[ty].bare, mode);
        let location = match builtin {
            None => match location {
                Some(location) => Location::User(location),
                None => bail!("an input or an output has no location"),
            },
            Some(builtin) => match classify(enumerant!(BuiltIn, builtin), mode, stage)? {
                Builtin::Value(value) => {
                    self.check_system_value(value, ty)?;
                    (variable.mode, variable.system_value) = (Modes::SYSTEM_VALUE, Some(value));
                    return Ok(variable);
                }
                Builtin::Slot(slot @ (BuiltinSlot::ClipDistance | BuiltinSlot::CullDistance)) => {
                    variable.flags = VariableFlags::COMPACT;
                    Location::Builtin(slot)
                }
                Builtin::Slot(slot) => {
                    if mode == Modes::INPUT {
                        interpolation = Interpolation::Flat;
                    }
                    Location::Builtin(slot)
                }
            },
        };
        ensure!(stage != Stage::Compute, "a compute shader has no inputs or outputs but system values");
        ensure!(component < 4 && blend_index < 2, "a component or a blend index is out of range");
        variable.flags |= flags;
        variable.io = Some(Io { location, component: component as u8, blend_index: blend_index as u8, interpolation });
        Ok(variable)
    }

    fn check_system_value(&self, value: SystemValue, ty: Ty) -> Result {
        let m = &*self.r.m;
        let shape = match (self.r.types[m[ty].bare], m[ty].kind) {
            (Type::Array { .. }, TypeKind::Repeat { element, length: 1 }) => m[element].shape,
            _ => m[ty].shape,
        };
        let is_bool = matches!(value, SystemValue::FrontFacing | SystemValue::HelperInvocation);
        ensure!(if is_bool { shape.bits == 1 } else { shape.bits >= 32 }, "the built-in {value:?} has the wrong type");
        Ok(())
    }
}

fn classify(builtin: BuiltIn, mode: Modes, stage: Stage) -> Result<Builtin> {
    use Builtin::{Slot, Value};
    use Stage::{Compute, Fragment, Vertex};
    Ok(match (mode == Modes::INPUT, stage, builtin) {
        (true, Compute, BuiltIn::LocalInvocationId) => Value(SystemValue::LocalInvocationId),
        (true, Compute, BuiltIn::LocalInvocationIndex) => Value(SystemValue::LocalInvocationIndex),
        (true, Compute, BuiltIn::GlobalInvocationId) => Value(SystemValue::GlobalInvocationId),
        (true, Compute, BuiltIn::WorkgroupId) => Value(SystemValue::WorkgroupId),
        (true, Compute, BuiltIn::WorkgroupSize) => Value(SystemValue::WorkgroupSize),
        (true, Compute, BuiltIn::NumWorkgroups) => Value(SystemValue::NumWorkgroups),
        (true, Compute, BuiltIn::SubgroupId) => Value(SystemValue::SubgroupId),
        (true, Compute, BuiltIn::NumSubgroups) => Value(SystemValue::NumSubgroups),
        (true, _, BuiltIn::SubgroupSize) => Value(SystemValue::SubgroupSize),
        (true, _, BuiltIn::SubgroupLocalInvocationId) => Value(SystemValue::SubgroupInvocation),
        (true, _, BuiltIn::SubgroupEqMask) => Value(SystemValue::SubgroupEqMask),
        (true, _, BuiltIn::SubgroupGeMask) => Value(SystemValue::SubgroupGeMask),
        (true, _, BuiltIn::SubgroupGtMask) => Value(SystemValue::SubgroupGtMask),
        (true, _, BuiltIn::SubgroupLeMask) => Value(SystemValue::SubgroupLeMask),
        (true, _, BuiltIn::SubgroupLtMask) => Value(SystemValue::SubgroupLtMask),
        (true, _, BuiltIn::DeviceIndex) => Value(SystemValue::DeviceIndex),
        (true, Vertex | Fragment, BuiltIn::ViewIndex) => Value(SystemValue::ViewIndex),
        (true, Vertex, BuiltIn::VertexIndex) => Value(SystemValue::VertexIndex),
        (true, Vertex, BuiltIn::InstanceIndex) => Value(SystemValue::InstanceIndex),
        (true, Vertex, BuiltIn::BaseVertex) => Value(SystemValue::BaseVertex),
        (true, Vertex, BuiltIn::BaseInstance) => Value(SystemValue::BaseInstance),
        (true, Vertex, BuiltIn::DrawIndex) => Value(SystemValue::DrawIndex),
        (true, Fragment, BuiltIn::FragCoord) => Value(SystemValue::FragCoord),
        (true, Fragment, BuiltIn::FrontFacing) => Value(SystemValue::FrontFacing),
        (true, Fragment, BuiltIn::PointCoord) => Value(SystemValue::PointCoord),
        (true, Fragment, BuiltIn::SampleId) => Value(SystemValue::SampleId),
        (true, Fragment, BuiltIn::SamplePosition) => Value(SystemValue::SamplePosition),
        (true, Fragment, BuiltIn::SampleMask) => Value(SystemValue::SampleMaskIn),
        (true, Fragment, BuiltIn::HelperInvocation) => Value(SystemValue::HelperInvocation),
        (true, Fragment, BuiltIn::BaryCoordKHR) => Value(SystemValue::BaryCoord),
        (true, Fragment, BuiltIn::BaryCoordNoPerspKHR) => Value(SystemValue::BaryCoordNoPerspective),
        (true, Fragment, BuiltIn::ShadingRateKHR) => Value(SystemValue::ShadingRate),
        (true, Fragment, BuiltIn::PrimitiveId) => Slot(BuiltinSlot::PrimitiveId),
        (true, Fragment, BuiltIn::ClipDistance) | (false, Vertex, BuiltIn::ClipDistance) => {
            Slot(BuiltinSlot::ClipDistance)
        }
        (true, Fragment, BuiltIn::CullDistance) | (false, Vertex, BuiltIn::CullDistance) => {
            Slot(BuiltinSlot::CullDistance)
        }
        (true, Fragment, BuiltIn::Layer) | (false, Vertex, BuiltIn::Layer) => Slot(BuiltinSlot::Layer),
        (true, Fragment, BuiltIn::ViewportIndex) | (false, Vertex, BuiltIn::ViewportIndex) => {
            Slot(BuiltinSlot::ViewportIndex)
        }
        (false, Vertex, BuiltIn::Position) => Slot(BuiltinSlot::Position),
        (false, Vertex, BuiltIn::PointSize) => Slot(BuiltinSlot::PointSize),
        (false, Vertex, BuiltIn::PrimitiveShadingRateKHR) => Slot(BuiltinSlot::PrimitiveShadingRate),
        (false, Fragment, BuiltIn::FragDepth) => Slot(BuiltinSlot::FragDepth),
        (false, Fragment, BuiltIn::FragStencilRefEXT) => Slot(BuiltinSlot::FragStencil),
        (false, Fragment, BuiltIn::SampleMask) => Slot(BuiltinSlot::SampleMask),
        (is_input, ..) => {
            let (direction, stage): (_, &str) = (if is_input { "input" } else { "output" }, stage.into());
            unsupported!("the built-in {builtin:?} as a {stage} {direction}")
        }
    })
}
