//! Replaces loads of system values by the values themselves.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{Derefs, Info, Modes, Step, Types, Variables};
use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, View, limits, unsupported};

use super::system_values::SystemValues;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most workgroups that a dispatch has along each axis.
    largest_dispatch: [u32; 3],
}

impl Default for Options {
    fn default() -> Options {
        Options { largest_dispatch: [u32::MAX, 65535, 65535] }
    }
}

/// Turns loads of system value variables into bounded scalar reads, constants and arithmetic. A compute shader is left
/// with its local, workgroup and subgroup ids, its lane and the number of workgroups.
pub fn lower_system_values(
    options: InMut<Options>,
    shader: Single<(&Info, &Types, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (info, types, variables, derefs) = *shader;
    if !variables.modes().contains(Modes::SYSTEM_VALUE) {
        return Ok(false);
    }
    let values = SystemValues { info, largest_dispatch: options.largest_dispatch };
    rewriter.edit(Class::DEREF_ACCESS, |b, inst| {
        let deref = b.operand(inst, 0);
        if b.op(inst) != Op::LoadDeref || derefs.of(b, deref).modes != Modes::SYSTEM_VALUE {
            return Ok(Edit::Keep);
        }
        let (whole, index) = b.matches(deref, Op::DerefArray).map_or((deref, None), |[whole, at]| (whole, Some(at)));
        let (whole, bits) = (derefs.of(b, whole), b.bits(inst));
        let length = types.length(whole.ty).unwrap_or(1);
        let value = if let Step::Var(var) = whole.step { variables[var].system_value } else { None };
        let is_flat =
            (1..=limits::COMPONENTS as u32).contains(&length) && (index.is_none() || b.shape(inst).components == 1);
        let value = value.filter(|_| is_flat).ok_or_else(|| unsupported!("a system value of this type"))?;
        let vector = |b: &mut Builder| -> Def {
            let scalars: Components =
                (0..length as u8).map(|component| values.scalar(b, value, component, bits)).collect();
            b.vec(&scalars)
        };
        Ok(Edit::Replace(match index.map(|index| (index, b.as_const(index))) {
            None => vector(b),
            Some((_, Some(component))) if component < length.into() => values.scalar(b, value, component as u8, bits),
            Some((index, _)) => {
                let vector = vector(b);
                b.extract_dynamic(vector, index)
            }
        }))
    })
}
