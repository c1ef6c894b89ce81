//! Reads the inputs and outputs of the entry point.

use rspirv::spirv::Decoration;
use tepui_core::op::SystemValue;
use tepui_core::shader::{
    BuiltinSlot, Interpolation, Io, Location, Modes, Stage, Type, Variable, VariableFlags, slots,
};

use super::Declarations;
use super::builtins::{Builtin, classify};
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
    stream: u32,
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
            Some(Decoration::Patch) => self.flags |= VariableFlags::PATCH,
            Some(Decoration::PerPrimitiveEXT) => self.flags |= VariableFlags::PER_PRIMITIVE,
            Some(Decoration::Stream) => self.stream = value,
            Some(Decoration::PerViewNV) => self.flags |= VariableFlags::PER_VIEW,
            _ => {}
        }
    }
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

        // The array of vertices around a block goes around each of its members.
        let is_arrayed = self.has_vertices(mode, members.first().map_or(outer.flags, |first| first.flags))
            && matches!(self.r.m[pointee].kind, TypeKind::Repeat { element, .. } if element == block);
        if block != pointee && !is_arrayed || !is_block && members.iter().all(|&member| member == inherited) {
            if let Some(&first) = members.first() {
                if members[1..].iter().any(|&member| member != Qualifiers { location: None, ..first }) {
                    unsupported!("an array of interface blocks whose members are qualified differently");
                }
                outer = Qualifiers { location: first.location.or(outer.location), ..first };
            }
            let mut variable = self.interface_variable(outer, pointee, mode)?;
            variable.access = self.r.access_of(id) & tepui_core::Flags::VOLATILE;
            return self.add_interface_variable(id, variable).map(|()| Kind::Global);
        }
        let mut next = outer.location;
        for (index, mut member) in (0..).zip(members) {
            member.location = member.location.or(next);
            let mut variable = self.interface_variable(member, self.r.m.part(block, index)?.ty, mode)?;
            let slots = slots::of_type(self.r.types, &variable, variable.ty)?;
            next = member.location.and_then(|location| location.checked_add(slots));
            if let Type::Array { length, .. } = self.r.types[self.r.m[pointee].bare] {
                variable.ty = self.r.types.intern(Type::Array { element: variable.ty, length, stride: 0 });
            }
            self.add_interface_variable(id, variable)?;
        }
        Ok(Kind::SplitBlock)
    }

    /// Whether an input or an output is an array of its value in each vertex, or in each primitive of a mesh.
    fn has_vertices(&self, mode: Modes, flags: VariableFlags) -> bool {
        match (self.r.m.stage, mode == Modes::INPUT) {
            (Stage::TessControl, _) | (Stage::TessEval | Stage::Geometry, true) | (Stage::Mesh, false) => {
                !flags.contains(VariableFlags::PATCH)
            }
            _ => flags.contains(VariableFlags::PER_VERTEX),
        }
    }

    fn add_interface_variable(&mut self, id: Id, variable: Variable) -> Result {
        let is_array = matches!(self.r.types[variable.ty], Type::Array { .. });
        ensure!(is_array || !variable.flags.contains(VariableFlags::PER_VERTEX), "it needs an array of vertices");
        self.add_global(id, variable);
        Ok(())
    }

    fn interface_variable(&mut self, qualifiers: Qualifiers, ty: Ty, mode: Modes) -> Result<Variable> {
        let Qualifiers { builtin, location, component, blend_index, mut interpolation, flags, stream } = qualifiers;
        if stream != 0 {
            unsupported!("an output to a vertex stream other than the first");
        }
        let stage = self.r.m.stage;
        let mut variable = Variable::new(self.r.m[ty].bare, mode);
        let location = match builtin {
            None => match location {
                Some(location) => Location::User(location),
                None => bail!("an input or an output has no location"),
            },
            Some(builtin) => match classify(enumerant!(BuiltIn, builtin), mode == Modes::INPUT, stage)? {
                Builtin::Value(value) => {
                    self.check_system_value(value, ty)?;
                    (variable.mode, variable.system_value) = (Modes::SYSTEM_VALUE, Some(value));
                    return Ok(variable);
                }
                Builtin::Slot(slot @ (BuiltinSlot::ClipDistance | BuiltinSlot::CullDistance)) => {
                    variable.flags = VariableFlags::COMPACT;
                    Location::Builtin(slot)
                }
                Builtin::Slot(slot @ (BuiltinSlot::TessLevelOuter | BuiltinSlot::TessLevelInner)) => {
                    variable.flags = VariableFlags::COMPACT | VariableFlags::PATCH;
                    Location::Builtin(slot)
                }
                Builtin::Slot(slot) => {
                    let of_vertex = matches!(slot, BuiltinSlot::Position | BuiltinSlot::PointSize);
                    variable.flags.set(VariableFlags::PER_PRIMITIVE, stage == Stage::Mesh && !of_vertex);
                    if mode == Modes::INPUT && stage == Stage::Fragment {
                        interpolation = Interpolation::Flat;
                    }
                    Location::Builtin(slot)
                }
            },
        };
        ensure!(
            stage.writes_vertices() || stage == Stage::Fragment,
            "this stage has no inputs or outputs but system values"
        );
        ensure!(component < 4 && blend_index < 2, "a component or a blend index is out of range");
        variable.flags |= flags;
        variable.flags.set(VariableFlags::PER_VERTEX, self.has_vertices(mode, variable.flags));
        variable.io = Some(Io { location, component: component as u8, blend_index: blend_index as u8, interpolation });
        Ok(variable)
    }

    fn check_system_value(&self, value: SystemValue, ty: Ty) -> Result {
        let m = &*self.r.m;
        let shape = match (self.r.types[m[ty].bare], m[ty].kind) {
            (Type::Array { .. } | Type::Matrix { .. }, TypeKind::Repeat { element, length })
                if length == 1 || m.stage.is_ray_tracing() =>
            {
                m[element].shape
            }
            _ => m[ty].shape,
        };
        let is_bool =
            matches!(value, SystemValue::FullyCovered | SystemValue::FrontFacing | SystemValue::HelperInvocation);
        ensure!(if is_bool { shape.bits == 1 } else { shape.bits >= 32 }, "the built-in {value:?} has the wrong type");
        Ok(())
    }
}
