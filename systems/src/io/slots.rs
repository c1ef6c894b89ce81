//! Counts the slots that inputs and outputs take, and numbers them for the driver.

use tepui_core::shader::{BuiltinSlot, Location, Modes, Type, Types, Var, Variable, VariableFlags, Variables};
use tepui_core::{Error, Result, Shape, TypeId, invalid};

/// The most slots that one variable may take.
const LIMIT: u32 = 4096;

/// How many 32-bit components each scalar of a value takes. A narrower one still takes a whole component.
pub fn component_width(bits: u8) -> u32 {
    if bits == 64 { 2 } else { 1 }
}

/// How many slots a value touches if it starts at `component`.
pub fn of_value(shape: Shape, component: u8) -> u32 {
    (u32::from(component) + u32::from(shape.components) * component_width(shape.bits)).div_ceil(4)
}

/// How many slots a part of a variable takes.
pub fn of_type(types: &Types, variable: &Variable, ty: TypeId) -> Result<u32> {
    let length = || types.length(ty).ok_or_else(|| invalid!("an input or an output has no known length"));
    let slots = match types[ty] {
        Type::Scalar(_) => 1,
        Type::Vector { scalar, components, .. } => of_value(Shape::new(scalar.bits, components), 0),
        Type::Matrix { scalar, columns, rows, .. } => u32::from(columns) * of_value(Shape::new(scalar.bits, rows), 0),
        Type::Array { element, .. } if is_packed(types, variable, element) => {
            length()?.saturating_add(variable.io.map_or(0, |io| io.component.into())).div_ceil(4)
        }
        Type::Array { element, .. } => length()?.saturating_mul(of_type(types, variable, element)?),
        Type::Struct { .. } => {
            let mut members = types.members(ty).iter();
            members.try_fold(0, |sum, member| bounded(sum + of_type(types, variable, member.ty)?))?
        }
    };
    bounded(slots.max(1))
}

fn bounded(slots: u32) -> Result<u32> {
    if slots <= LIMIT {
        Ok(slots)
    } else {
        Err(Error::Limit(format!("an input or an output takes over {LIMIT} slots")))
    }
}

/// Whether elements of this type lie four to a slot.
pub fn is_packed(types: &Types, variable: &Variable, element: TypeId) -> bool {
    variable.flags.contains(VariableFlags::COMPACT) && matches!(types[element], Type::Scalar(_))
}

/// The type without any array of vertices, which takes no slots.
fn type_for_one_vertex(types: &Types, variable: &Variable) -> Result<TypeId> {
    match types[variable.ty] {
        _ if !variable.flags.contains(VariableFlags::PER_VERTEX) => Ok(variable.ty),
        Type::Array { element, .. } => Ok(element),
        _ => Err(invalid!("a per-vertex variable is not an array")),
    }
}

pub fn of_variable(types: &Types, variable: &Variable) -> Result<u32> {
    of_type(types, variable, type_for_one_vertex(types, variable)?)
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
        let slot = if clip < 4 { BuiltinSlot::ClipDistance } else { BuiltinSlot::ClipDistance1 };
        variable.io.iter_mut().for_each(|io| (io.location, io.component) = (Location::Builtin(slot), clip as u8 % 4));
    }
    Ok(())
}

/// Variables can share slots only if they are in the same range of locations.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LocationRange {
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
            self.waiting.push((LocationRange { per_view, blend_index: io.blend_index, first }, place, var));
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
