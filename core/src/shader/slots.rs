//! Counts the slots that inputs and outputs take.

use super::{Type, Types, Variable, VariableFlags};
use crate::{Error, Result, Shape, TypeId, invalid};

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
        Type::Scalar(_) | Type::Image(_) | Type::Opaque(_) => 1,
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
