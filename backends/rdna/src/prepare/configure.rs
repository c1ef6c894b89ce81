//! Chooses the wave size, the float mode and the layout of the kernel arguments.

use bevy_ecs::prelude::*;
use tepui_core::shader::{Dim, FloatControls, Info, Modes, Stage, Types, Variables};
use tepui_core::{Error, Progress, Result, invalid, unsupported};

use crate::Output;
use crate::kernel::{Argument, ArgumentKind, Binding, DescriptorKind, Launch};

const MAX_INVOCATIONS: u32 = 1024;
/// Scalar loads reach this far with their immediate offset.
const MAX_DESCRIPTOR_BYTES: u64 = 1 << 19;

/// Starts the kernel's [`Launch`]. It runs before anything is removed, so that the layout of the arguments depends
/// only on what the entry point declares. Other stages than compute are left alone.
pub fn rdna_configure(
    mut shader: Single<(&mut Info, &FloatControls, &Types, &Variables)>,
    mut output: ResMut<Output>,
) -> Progress {
    let (info, controls, types, variables) = &mut *shader;
    let launch = &mut output.kernel.launch;
    launch.wave_size = 0;
    if info.stage != Stage::Compute {
        return Ok(false);
    }
    launch.workgroup_size =
        info.known_workgroup_size().ok_or_else(|| invalid!("the workgroup size is not specialised"))?;
    let invocations = launch.invocations();
    if !(1..=MAX_INVOCATIONS).contains(&invocations) {
        return Err(Error::Limit(format!("a workgroup has 1 to {MAX_INVOCATIONS} invocations, not {invocations}")));
    }
    let is_chosen_here = info.subgroup_size == 0;
    launch.wave_size = match info.subgroup_size {
        0 if invocations <= 32 => 32,
        0 => 64,
        // The IR can be lowered for any size. Those that RDNA lacks are refused when code is asked for.
        size => size,
    };
    info.subgroup_size = launch.wave_size;
    launch.float_mode = float_mode(**controls)?;
    lay_out_descriptors(launch, types, variables)?;
    Ok(is_chosen_here)
}

/// Singles flush denormals unless told otherwise, as the transcendental unit does anyway. Other sizes keep them.
fn float_mode(controls: FloatControls) -> Result<u8> {
    const HALVES_AND_DOUBLES: u8 = 16 | 64;
    let FloatControls { keep_denormals, flush_denormals, round_towards_zero } = controls;
    if keep_denormals & HALVES_AND_DOUBLES != 0 && flush_denormals & HALVES_AND_DOUBLES != 0 {
        return Err(unsupported!("different denormal modes for 16- and 64-bit floats"));
    }
    let field = |is_set: bool, position: u8| if is_set { 3 << position } else { 0 };
    Ok(field(round_towards_zero & 32 != 0, 0)
        | field(round_towards_zero & HALVES_AND_DOUBLES != 0, 2)
        | field(keep_denormals & 32 != 0, 4)
        | field(flush_denormals & HALVES_AND_DOUBLES == 0, 6))
}

/// The sets follow each other in the arguments, each with its descriptors in binding order.
fn lay_out_descriptors(launch: &mut Launch, types: &Types, variables: &Variables) -> Result<()> {
    let Launch { bindings, arguments, .. } = launch;
    bindings.clear();
    arguments.clear();
    for (_, variable) in variables.iter().filter(|(_, variable)| variable.mode.intersects(Modes::BOUND)) {
        let at = variable.binding.ok_or_else(|| invalid!("a buffer or an image has no binding"))?;
        let kind = match types.image(variable.ty) {
            // Any use of a sampler, a texture or an acceleration structure is refused later.
            None if variable.mode == Modes::IMAGE => continue,
            None => DescriptorKind::Buffer,
            Some(image) if image.dim == Dim::Buffer => DescriptorKind::TexelBuffer,
            Some(image) if image.sampled => continue,
            Some(_) => DescriptorKind::Image,
        };
        let count = types
            .descriptor_count(variable.ty)
            .ok_or_else(|| unsupported!("an array of descriptors without a length"))?;
        bindings.push(Binding { set: at.set, binding: at.binding, kind, offset: 0, stride: kind.bytes(), count });
    }
    // Of the variables that share a binding, the largest descriptor and the longest array count.
    bindings.sort_unstable_by_key(|it| (it.set, it.binding, std::cmp::Reverse(it.kind)));
    bindings.dedup_by(|other, kept| {
        let is_shared = (other.set, other.binding) == (kept.set, kept.binding);
        kept.count = kept.count.max(if is_shared { other.count } else { 0 });
        is_shared
    });
    if bindings.iter().map(|it| u64::from(it.count) * u64::from(it.stride)).sum::<u64>() > MAX_DESCRIPTOR_BYTES {
        return Err(Error::Limit(format!("more than {MAX_DESCRIPTOR_BYTES} bytes of descriptors")));
    }
    let mut offset = 0;
    for set in bindings.chunk_by_mut(|a, b| a.set == b.set) {
        let mut size = 0;
        for binding in set.iter_mut() {
            binding.offset = size;
            size += binding.count * binding.stride;
        }
        arguments.push(Argument { kind: ArgumentKind::DescriptorSet(set[0].set), offset, size });
        offset += size;
    }
    Ok(())
}
