//! Lays out the descriptor sets.

use tepui_core::shader::{Dim, Modes, Opaque, Type, Types, Variable, VariableFlags, Variables};
use tepui_core::{Error, Result, invalid};

use crate::kernel::{Argument, ArgumentKind, Binding, DescriptorKind, Launch};
use crate::state::{BindingLayout, UNSIZED_COUNT};

/// Scalar loads reach this far with their immediate offset.
const MAX_DESCRIPTOR_BYTES: u32 = 1 << 19;
/// Stands for an offset that is not chosen yet.
const UNPLACED: u32 = u32::MAX;

/// Fills in the launch's bindings, in order. Dynamic buffers count from the end of the push constants for now.
pub fn lay_out(
    launch: &mut Launch,
    given: Option<&[BindingLayout]>,
    types: &Types,
    variables: &Variables,
) -> Result<()> {
    let bindings = &mut launch.bindings;
    bindings.clear();
    match given {
        Some(given) => take_given(bindings, given)?,
        None => derive(bindings, types, variables)?,
    }
    let (mut dynamic_end, mut total) = (0, 0u32);
    for set in bindings.chunk_by_mut(|a, b| a.set == b.set) {
        let mut set_end = 0;
        for binding in set {
            let end = if binding.kind == DescriptorKind::DynamicBuffer { &mut dynamic_end } else { &mut set_end };
            binding.offset = if binding.offset == UNPLACED { *end } else { binding.offset };
            *end = binding.offset.saturating_add(binding.count.saturating_mul(binding.stride)).max(*end);
        }
        total = total.saturating_add(set_end);
    }
    if total.saturating_add(dynamic_end) > MAX_DESCRIPTOR_BYTES {
        return Err(Error::Limit(format!("more than {MAX_DESCRIPTOR_BYTES} bytes of descriptors")));
    }
    Ok(())
}

/// Makes the sets the first of the kernel's arguments.
pub fn pass_as_arguments(launch: &mut Launch) {
    let mut offset = 0;
    for set in launch.bindings.chunk_by(|a, b| a.set == b.set) {
        let size = set.iter().map(|binding| binding.count * binding.stride).sum();
        launch.arguments.push(Argument { kind: ArgumentKind::DescriptorSet(set[0].set), offset, size });
        offset += size;
    }
}

fn take_given(bindings: &mut Vec<Binding>, given: &[BindingLayout]) -> Result<()> {
    for &BindingLayout { set, binding, kind, count, offset } in given {
        if offset.is_some_and(|offset| !offset.is_multiple_of(16)) {
            return Err(invalid!("the offset of binding {binding} of set {set} is not a multiple of 16"));
        }
        bindings.push(Binding { set, binding, kind, offset: offset.unwrap_or(UNPLACED), stride: kind.bytes(), count });
    }
    bindings.sort_unstable_by_key(|it| (it.set, it.binding));
    match bindings.windows(2).find(|pair| (pair[0].set, pair[0].binding) == (pair[1].set, pair[1].binding)) {
        Some([Binding { set, binding, .. }, _]) => Err(invalid!("binding {binding} of set {set} is given twice")),
        _ => Ok(()),
    }
}

fn derive(bindings: &mut Vec<Binding>, types: &Types, variables: &Variables) -> Result<()> {
    for (_, variable) in variables.iter().filter(|(_, variable)| variable.mode.intersects(Modes::BOUND)) {
        let at = variable.binding.ok_or_else(|| invalid!("a buffer or an image has no binding"))?;
        let Some(kind) = kind_of(types, variable) else { continue };
        let count = types.descriptor_count(variable.ty).unwrap_or(UNSIZED_COUNT);
        bindings.push(Binding {
            set: at.set,
            binding: at.binding,
            kind,
            offset: UNPLACED,
            stride: kind.bytes(),
            count,
        });
    }
    // Of the variables that share a binding, the largest descriptor and the longest array count.
    bindings.sort_unstable_by_key(|it| (it.set, it.binding, std::cmp::Reverse(it.kind)));
    bindings.dedup_by(|other, kept| {
        let is_shared = (other.set, other.binding) == (kept.set, kept.binding);
        if is_shared {
            kept.count = kept.count.max(other.count);
            if (kept.kind, other.kind) == (DescriptorKind::Texture, DescriptorKind::Sampler) {
                (kept.kind, kept.stride) = (DescriptorKind::Combined, DescriptorKind::Combined.bytes());
            }
        }
        is_shared
    });
    Ok(())
}

/// There is none for an acceleration structure, any use of which is refused later.
fn kind_of(types: &Types, variable: &Variable) -> Option<DescriptorKind> {
    let mut ty = variable.ty;
    while let Type::Array { element, .. } = types[ty] {
        ty = element;
    }
    Some(match types[ty] {
        _ if variable.mode != Modes::IMAGE => DescriptorKind::Buffer,
        Type::Opaque(Opaque::Sampler) => DescriptorKind::Sampler,
        Type::Image(image) if image.dim == Dim::Buffer => DescriptorKind::TexelBuffer,
        Type::Image(_) if variable.flags.contains(VariableFlags::WITH_SAMPLER) => DescriptorKind::Combined,
        Type::Image(image) if image.sampled || image.dim == Dim::Subpass => DescriptorKind::Texture,
        Type::Image(_) => DescriptorKind::Image,
        _ => return None,
    })
}
