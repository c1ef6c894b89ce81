//! Numbers the slots of inputs and outputs for the driver.

pub use tepui_core::shader::slots::{component_width, is_packed, of_type, of_value};
use tepui_core::shader::{BuiltinSlot, IoKind, Location, Modes, Type, Types, Var, Variable, VariableFlags, Variables};
use tepui_core::{Error, Inst, Result, Shape, TypeId, View, invalid};

/// The type without any array of vertices, which takes no slots.
pub fn type_for_one_vertex(types: &Types, variable: &Variable) -> Result<TypeId> {
    match types[variable.ty] {
        _ if !variable.flags.contains(VariableFlags::PER_VERTEX) => Ok(variable.ty),
        Type::Array { element, .. } => Ok(element),
        _ => Err(invalid!("a per-vertex variable is not an array")),
    }
}

pub fn of_variable(types: &Types, variable: &Variable) -> Result<u32> {
    of_type(types, variable, type_for_one_vertex(types, variable)?)
}

/// The shape of what an IO instruction loads or stores.
pub fn data_shape(code: &impl View, inst: Inst) -> Shape {
    if code.shape(inst).is_void() { code.shape(code.operand(inst, 1)) } else { code.shape(inst) }
}

/// Moves the cull distances of a mode to just after its clip distances, which may be in the middle of a slot.
pub fn pack_distances(types: &Types, variables: &mut Variables, mode: Modes) -> Result<()> {
    let is = |variable: &Variable, slot| {
        let unplaced = variable.mode == mode && variable.offset.is_none();
        unplaced && variable.io.is_some_and(|io| io.location == Location::Builtin(slot))
    };
    let count = |slot| match variables.iter().find(|(_, variable)| is(variable, slot)) {
        Some((_, variable)) => type_for_one_vertex(types, variable).map(|ty| types.length(ty).unwrap_or(0)),
        None => Ok(0),
    };
    let (clip, cull) = (count(BuiltinSlot::ClipDistance)?, count(BuiltinSlot::CullDistance)?);
    if clip.saturating_add(cull) > 8 {
        return Err(Error::Limit("there are more than 8 clip and cull distances".into()));
    }
    for (_, variable) in variables.iter_mut().filter(|(_, variable)| is(variable, BuiltinSlot::CullDistance)) {
        variable.flags |= VariableFlags::PACKED_CULL;
        let slot = if clip < 4 { BuiltinSlot::ClipDistance } else { BuiltinSlot::ClipDistance1 };
        variable.io.iter_mut().for_each(|io| (io.location, io.component) = (Location::Builtin(slot), clip as u8 % 4));
    }
    Ok(())
}

/// Variables can share slots only if they are in the same range of locations.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LocationRange {
    kind: IoKind,
    per_view: bool,
    blend_index: u8,
    first: Location,
}

/// Numbers the slots of variables densely, in the order of their locations.
#[derive(Default)]
pub struct Numbering {
    /// The range and the place in it of each variable that has no base yet.
    waiting: Vec<(LocationRange, u32, Var)>,
}

impl Numbering {
    /// Gives a base to each variable of the mode that has none, after those that the driver has placed.
    pub fn assign(&mut self, types: &Types, variables: &mut Variables, mode: Modes) -> Result<bool> {
        self.waiting.clear();
        let mut next_base = 0u64;
        for (var, variable) in variables.iter().filter(|(_, variable)| variable.mode == mode) {
            let io = variable.io.ok_or_else(|| invalid!("an input or an output has no location"))?;
            if let Some(base) = variable.offset {
                next_base = next_base.max(u64::from(base) + u64::from(of_variable(types, variable)?));
                continue;
            }
            let (first, place) = match io.location {
                Location::User(location) => (Location::User(0), location),
                Location::Builtin(BuiltinSlot::ClipDistance1) => (Location::Builtin(BuiltinSlot::ClipDistance), 1),
                Location::Builtin(BuiltinSlot::CullDistance1) => (Location::Builtin(BuiltinSlot::CullDistance), 1),
                builtin => (builtin, 0),
            };
            let per_view = variable.flags.contains(VariableFlags::PER_VIEW);
            // The copies for further views take slots but no locations, so the next location must not overlap them.
            let (first, place) = if per_view { (io.location, 0) } else { (first, place) };
            self.waiting.push((
                LocationRange { kind: variable.io_kind(), per_view, blend_index: io.blend_index, first },
                place,
                var,
            ));
        }
        // Variables that tie get the same base, so the order of their keys does not matter.
        self.waiting.sort_unstable();
        for range in self.waiting.chunk_by(|a, b| a.0 == b.0) {
            let mut next_place = 0u64;
            for &(_, place, var) in range {
                let base = next_base - next_place.saturating_sub(place.into());
                let slots = u64::from(of_variable(types, &variables[var])?);
                (next_base, next_place) = (next_base.max(base + slots), next_place.max(u64::from(place) + slots));
                let base = u32::try_from(base).map_err(|_| Error::Limit("there are too many slots".into()))?;
                variables[var].offset = Some(base);
            }
        }
        Ok(!self.waiting.is_empty())
    }
}
