//! Checks the shader against the hardware's limits, and lays out the arguments.

use bevy_ecs::prelude::*;
use tepui_core::shader::{
    DescriptorRange, ExecutionFlags, FloatControls, Info, MemorySizes, Modes, Stage, Types, Variables,
};
use tepui_core::{Error, Progress, Result, invalid, unsupported};

use crate::{Binding, Launch};

const MOST_INVOCATIONS: u32 = 1024;
const MOST_LAYERS: u32 = 64;
const MOST_ARGUMENT_BYTES: u32 = 4096;
/// On sm_90. Other chips have less, and their drivers say so.
const MOST_SHARED_BYTES: u32 = 227 << 10;
const MOST_LOCAL_BYTES: u32 = 256 << 10;

/// Records the layout for `lower_descriptors`. It runs before anything is removed, so that the layout depends only on
/// what the entry point declares.
pub fn ptx_configure(mut shader: Single<(&mut Info, &FloatControls, &Types, &Variables)>) -> Progress {
    let (info, controls, types, variables) = &mut *shader;
    let asked = std::mem::replace(&mut info.subgroup_size, Launch::SUBGROUP_SIZE);
    if ![0, Launch::SUBGROUP_SIZE].contains(&asked) {
        return Err(unsupported!("subgroup size {asked}; PTX has 32"));
    }
    workgroup_size(info, controls)?;
    if !info.descriptors.is_empty() {
        return Ok(asked == 0);
    }
    let ranges = &mut info.descriptors;
    for (_, variable) in variables.iter().filter(|(_, variable)| variable.mode.intersects(Modes::BUFFER)) {
        let at = variable.binding.ok_or_else(|| invalid!("a buffer has no binding"))?;
        let count = Some(types.descriptor_count(variable.ty).unwrap_or(Binding::UNSIZED_COUNT));
        let (set, binding) = (at.set, at.binding);
        ranges.push(DescriptorRange { set, binding, table: 0, offset: 0, stride: Binding::STRIDE, count });
    }
    // Of the variables that share a binding, the longest array counts.
    ranges.sort_unstable_by_key(|range| (range.set, range.binding, std::cmp::Reverse(range.count)));
    ranges.dedup_by_key(|range| (range.set, range.binding));
    let mut next = 0;
    for range in ranges {
        range.offset = next;
        next = end_of(range)?;
    }
    Ok(true)
}

fn at_most(amount: u32, most: u32, what: &str) -> Result<u32> {
    if amount <= most { Ok(amount) } else { Err(Error::Limit(format!("PTX allows {most} {what}, not {amount}"))) }
}

fn end_of(range: &DescriptorRange) -> Result<u32> {
    let bytes = range.count.unwrap_or(u32::MAX).saturating_mul(range.stride);
    at_most(range.offset.saturating_add(bytes), MOST_ARGUMENT_BYTES, "bytes of arguments")
}

/// Fails for a shader whose stage or modes PTX lacks.
fn workgroup_size(info: &Info, controls: &FloatControls) -> Result<[u32; 3]> {
    if info.stage != Stage::Compute {
        return Err(unsupported!("{} shaders on PTX", <&str>::from(info.stage)));
    }
    if info.execution.flags.contains(ExecutionFlags::DERIVATIVE_GROUP_QUADS) {
        return Err(unsupported!("derivatives in quads of a workgroup on PTX"));
    }
    if controls.flush_denormals & (16 | 64) != 0 {
        return Err(unsupported!("flushing 16- or 64-bit denormals on PTX"));
    }
    if controls.round_towards_zero & 16 != 0 {
        return Err(unsupported!("rounding 16-bit floats towards zero on PTX"));
    }
    let size = info.known_workgroup_size().ok_or_else(|| invalid!("the workgroup size is not specialised"))?;
    at_most(size[2], MOST_LAYERS, "invocations along z")?;
    match at_most(size.into_iter().fold(1, u32::saturating_mul), MOST_INVOCATIONS, "invocations in a workgroup")? {
        0 => Err(invalid!("a workgroup has no invocations")),
        _ => Ok(size),
    }
}

/// Fills in the launch of a shader that has been lowered.
pub fn describe(launch: &mut Launch, info: &Info, controls: &FloatControls, sizes: &MemorySizes) -> Result<()> {
    launch.workgroup_size = workgroup_size(info, controls)?;
    if info.subgroup_size != Launch::SUBGROUP_SIZE {
        return Err(invalid!("the schedule must run `ptx_configure` first"));
    }
    launch.bindings.clear();
    launch.push_constant_offset = 0;
    for range @ &DescriptorRange { set, binding, table, offset, stride, count } in &info.descriptors {
        if table != 0 || stride != Binding::STRIDE || !offset.is_multiple_of(stride) {
            return Err(invalid!("binding {binding} of set {set} is not laid out as `ptx_configure` would"));
        }
        launch.push_constant_offset = end_of(range)?.max(launch.push_constant_offset);
        launch.bindings.extend(count.map(|count| Binding { set, binding, count, offset }));
    }
    launch.push_constant_bytes = sizes.push_constants;
    let end = launch.push_constant_offset.saturating_add(sizes.push_constants);
    launch.argument_bytes = at_most(end.max(1), MOST_ARGUMENT_BYTES, "bytes of arguments")?.next_multiple_of(16);
    launch.shared_bytes = at_most(sizes.shared, MOST_SHARED_BYTES, "bytes of shared memory")?;
    launch.local_bytes = at_most(sizes.scratch, MOST_LOCAL_BYTES, "bytes of local memory")?;
    Ok(())
}
