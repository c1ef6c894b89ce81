//! Applies a driver's layout of descriptors.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::op::Binding;
use tepui_core::shader::{DescriptorRange, Info, Modes, Types, Variables};
use tepui_core::{Class, Edit, Op, Progress, Result, Rewriter, Shape, View, invalid};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The driver's layout. If it is empty, each set becomes a table in which the shader's bindings follow each other.
    bindings: Vec<DescriptorRange>,
    /// The room that a buffer takes in such a table.
    buffer_stride: u32,
    /// The room that any other descriptor takes there.
    image_stride: u32,
    /// Whether an index past the end of a binding is made its last.
    clamp: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { bindings: Vec::new(), buffer_stride: 16, image_stride: 32, clamp: false }
    }
}

/// Turns each `resource` into a `descriptor`, and records the layout in the shader. Uniform buffers cannot be told
/// from storage buffers afterwards, so it belongs after the other memory systems.
pub fn lower_descriptors(
    options: InMut<Options>,
    shader: Single<(&mut Info, &Types, &Variables)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut info, types, variables) = shader.into_inner();
    let ranges = &mut info.descriptors;
    let is_new = ranges.is_empty();
    if is_new {
        ranges.extend_from_slice(&options.bindings);
        if ranges.is_empty() {
            pack(ranges, &options, types, variables)?;
        }
        check_and_sort(ranges)?;
    }
    let edited = rewriter.edit(Class::RESOURCE, |b, inst| {
        if b.op(inst) != Op::Resource {
            return Ok(Edit::Keep);
        }
        let Binding { set, binding } = b.attr(inst);
        let found = ranges.binary_search_by_key(&(set, binding), |range| (range.set, range.binding));
        let range = ranges[found.map_err(|_| invalid!("the layout lacks set {set}, binding {binding}"))?];
        let mut index = b.operand(inst, 0);
        if let Some(count) = range.count.filter(|_| options.clamp) {
            index = b.umin(index, count - 1);
        }
        let distance = b.imul(index, range.stride);
        let offset = b.iadd(distance, range.offset);
        Ok(Edit::Replace(b.emit(Op::Descriptor, Shape::B32, &[offset], range.table, b.flags(inst))))
    })?;
    Ok(edited || is_new && !ranges.is_empty())
}

/// An array without a length takes the rest of its table.
fn end(range: &DescriptorRange) -> u64 {
    range.count.map_or(1 << 32, |count| u64::from(range.offset) + u64::from(count) * u64::from(range.stride))
}

fn pack(ranges: &mut Vec<DescriptorRange>, options: &Options, types: &Types, variables: &Variables) -> Result<()> {
    ranges.extend(variables.iter().filter_map(|(_, variable)| {
        let Binding { set, binding } = variable.binding?;
        let stride = if variable.mode.intersects(Modes::BUFFER) { options.buffer_stride } else { options.image_stride };
        let count = types.descriptor_count(variable.ty);
        Some(DescriptorRange { set, binding, table: set, offset: 0, stride, count })
    }));
    ranges.sort_unstable_by_key(|range| (range.set, range.binding));
    // Variables may share a binding.
    ranges.dedup_by(|other, kept| {
        let is_same = (other.set, other.binding) == (kept.set, kept.binding);
        if is_same {
            kept.stride = kept.stride.max(other.stride);
            kept.count = kept.count.zip(other.count).map(|(kept, other)| kept.max(other));
        }
        is_same
    });
    for set in ranges.chunk_by_mut(|a, b| a.set == b.set) {
        let mut next = 0;
        for range in set {
            let no_room = |_| invalid!("set {} has no room for binding {}", range.set, range.binding);
            range.offset = u32::try_from(next).map_err(no_room)?;
            next = end(range);
        }
    }
    Ok(())
}

fn check_and_sort(ranges: &mut [DescriptorRange]) -> Result<()> {
    let refuse = |range: &DescriptorRange, cause| Err(invalid!("set {}, binding {} {cause}", range.set, range.binding));
    if let Some(range) = ranges.iter().find(|range| range.stride == 0 || range.count == Some(0)) {
        return refuse(range, "takes no room in the layout");
    }
    if let Some(range) = ranges.iter().find(|range| end(range) > 1 << 32) {
        return refuse(range, "ends past 32 bits in the layout");
    }
    ranges.sort_unstable_by_key(|range| (range.table, range.offset, range.set, range.binding));
    if let Some([_, range]) = ranges.array_windows().find(|[a, b]| a.table == b.table && end(a) > b.offset.into()) {
        return refuse(range, "overlaps another in the layout");
    }
    ranges.sort_unstable_by_key(|range| (range.set, range.binding));
    match ranges.array_windows().find(|[a, b]| (a.set, a.binding) == (b.set, b.binding)) {
        Some([range, _]) => refuse(range, "is in the layout twice"),
        None => Ok(()),
    }
}
