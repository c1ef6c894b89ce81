//! Replaces loads of system values by the values themselves.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{Derefs, Info, Modes, Primitive, Step, Types, Variables};
use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, View, limits, unsupported};

use super::system_values::{SystemValues, read};
use crate::variables::path::Path;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most workgroups that a dispatch has along each axis.
    largest_dispatch: [u32; 3],
    /// The values that the hardware lacks, besides those that are always built.
    derive: Vec<Derived>,
}

impl Default for Options {
    fn default() -> Options {
        Options { largest_dispatch: [u32::MAX, 65535, 65535], derive: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Derived {
    /// These three are each a base, plus a count that starts at 0.
    VertexIndex,
    InstanceIndex,
    WorkgroupId,
    /// From the local index, which the hardware then gives instead.
    LocalInvocationId,
    /// From the fragment's coordinate, which is that of the sample when shading runs for each.
    SamplePosition,
    /// From the other two coordinates, if the shader names its domain.
    TessCoordZ,
}

/// Turns loads of system value variables into bounded scalar reads, constants and arithmetic. By default a compute
/// shader is left with its local, workgroup and subgroup ids, its lane and the number of workgroups.
pub fn lower_system_values(
    options: InMut<Options>,
    shader: Single<(&Info, &Types, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (info, types, variables, derefs) = *shader;
    let values = SystemValues { info, largest_dispatch: options.largest_dispatch };
    let has_index = options.derive.contains(&Derived::LocalInvocationId);
    let has_variables = variables.modes().contains(Modes::SYSTEM_VALUE);
    let loaded = has_variables
        && rewriter.edit(Class::DEREF_ACCESS, |b, inst| {
            let deref = b.operand(inst, 0);
            if b.op(inst) != Op::LoadDeref || derefs.of(b, deref).modes != Modes::SYSTEM_VALUE {
                return Ok(Edit::Keep);
            }
            let (path, shape) = (Path::to(b, deref)?, b.shape(inst));
            let value =
                if let Step::Var(var) = derefs.of(b, path.start).step { variables[var].system_value } else { None };
            // Components are numbered depth first: `element` is among `count` objects like the one that is loaded.
            let (mut element, mut count) = (b.u32(0), 1u32);
            for &step in &path.steps {
                let (parent, index) = b.matches(step, Op::DerefArray).map(|[parent, index]| (parent, index)).unzip();
                let length = parent.and_then(|parent| types.length(derefs.of(b, parent).ty)).unwrap_or(0);
                let (first, index) = (b.imul(element, length), index.map_or(element, |index| b.i2i(index, 32)));
                (element, count) = (b.iadd(first, index), count.saturating_mul(length));
            }
            let fits = (1..=limits::COMPONENTS as u32).contains(&count.saturating_mul(shape.components.into()));
            let value = value.filter(|_| fits).ok_or_else(|| unsupported!("a system value of this type"))?;
            let scalar = |b: &mut Builder, element: u32, component: u8| match value {
                SystemValue::LocalInvocationIndex if has_index => {
                    let index = local_index(b, &values);
                    b.u2u(index, shape.bits)
                }
                _ => values.scalar(b, value, element as u8 * shape.components + component, shape.bits),
            };
            let scalars = (0..shape.components).map(|component| match b.as_const(element) {
                Some(element) if element < count.into() => scalar(b, element as u32, component),
                _ => {
                    let choices: Components = (0..count).map(|element| scalar(b, element, component)).collect();
                    let choices = b.vec(&choices);
                    b.extract_dynamic(choices, element)
                }
            });
            let scalars: Components = scalars.collect();
            Ok(Edit::Replace(b.vec(&scalars)))
        })?;
    let derived = !options.derive.is_empty()
        && rewriter.edit(Class::SYSTEM_VALUE, |b, inst| {
            let wanted = (b.op(inst) == Op::SystemValue && b.bits(inst) == 32).then(|| b.attr(inst));
            let derived = wanted.and_then(|wanted| options.derive.iter().find_map(|how| how.build(b, &values, wanted)));
            Ok(derived.map_or(Edit::Keep, Edit::Replace))
        })?;
    Ok(loaded | derived)
}

fn local_index(b: &mut Builder, values: &SystemValues) -> Def {
    let invocations = values.invocations(b);
    let largest = b.as_const(invocations).map_or(u32::MAX, |count| (count as u32).saturating_sub(1));
    read(b, SystemValue::LocalInvocationIndex, 0, largest)
}

impl Derived {
    /// The value that is wanted, if it is this one.
    fn build(self, b: &mut Builder, values: &SystemValues, wanted: SystemValueRead) -> Option<Def> {
        use SystemValue as Value;
        let SystemValueRead { value, component, largest } = wanted;
        let mut sum = |base, relative| {
            let (base, relative) = (read(b, base, component, largest), read(b, relative, component, largest));
            b.iadd(base, relative)
        };
        Some(match (self, value) {
            (Derived::VertexIndex, Value::VertexIndex) => sum(Value::BaseVertex, Value::RelativeVertex),
            (Derived::InstanceIndex, Value::InstanceIndex) => sum(Value::BaseInstance, Value::RelativeInstance),
            (Derived::WorkgroupId, Value::WorkgroupId) => sum(Value::BaseWorkgroup, Value::RelativeWorkgroup),
            (Derived::LocalInvocationId, Value::LocalInvocationId) => {
                let mut rest = local_index(b, values);
                for axis in 0..component {
                    let size = values.scalar(b, Value::WorkgroupSize, axis, 32);
                    rest = b.udiv(rest, size);
                }
                let size = values.scalar(b, Value::WorkgroupSize, component, 32);
                b.umod(rest, size)
            }
            (Derived::SamplePosition, Value::SamplePosition) => {
                let coordinate = read(b, Value::FragCoord, component, u32::MAX);
                b.ffract(coordinate)
            }
            (Derived::TessCoordZ, Value::TessCoord) if component == 2 => match values.info.execution.input {
                Primitive::Triangles => {
                    let [u, v] = [0, 1].map(|axis| read(b, Value::TessCoord, axis, u32::MAX));
                    // Patches that share an edge must agree on it to the last bit.
                    b.float_flags = tepui_core::Flags::EXACT;
                    let sum = b.fadd(u, v);
                    b.fsub(1.0, sum)
                }
                Primitive::Quads | Primitive::Isolines => b.u32(0),
                _ => return None,
            },
            _ => return None,
        })
    }
}
