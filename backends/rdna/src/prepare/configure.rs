//! Chooses the wave size, the float mode and the layout of what a shader is given.

use bevy_ecs::prelude::*;
use tepui_core::op::SystemValue;
use tepui_core::shader::{
    ExecutionFlags, FloatControls, Info, Location, Modes, Stage, Types, VariableFlags, Variables, slots,
};
use tepui_core::texel::{Format, Numeric};
use tepui_core::{Error, Progress, Result, invalid, unsupported};

use super::bindings;
use crate::kernel::FragmentLaunch;
use crate::state::Attribute;
use crate::{Output, Pipeline};

const MAX_INVOCATIONS: u32 = 1024;

/// Starts the kernel's launch state. It runs before anything is removed, so that layouts depend only on what the
/// entry point declares. Stages that RDNA lacks are left alone.
pub fn rdna_configure(
    mut shader: Single<(&mut Info, &FloatControls, &Types, &Variables)>,
    mut pipeline: ResMut<Pipeline>,
    mut output: ResMut<Output>,
) -> Progress {
    let (info, controls, types, variables) = &mut *shader;
    let (launch, Pipeline { state, attributes, .. }) = (&mut output.kernel.launch, &mut *pipeline);
    state.check_locations()?;
    launch.clear();
    launch.stage = info.stage;
    match info.stage {
        Stage::Compute => {
            launch.workgroup_size =
                info.known_workgroup_size().ok_or_else(|| invalid!("the workgroup size is not specialised"))?;
            let invocations = launch.invocations();
            if !(1..=MAX_INVOCATIONS).contains(&invocations) {
                let limit = format!("a workgroup has 1 to {MAX_INVOCATIONS} invocations, not {invocations}");
                return Err(Error::Limit(limit));
            }
        }
        Stage::Vertex => {
            attributes.clear();
            match &state.attributes {
                Some(given) => attributes.extend_from_slice(given),
                None => derive_attributes(attributes, types, variables)?,
            }
        }
        Stage::Fragment => configure_tests(&mut launch.fragment, info, variables, state.sample_shading),
        _ => return Ok(false),
    }
    let is_chosen_here = info.subgroup_size == 0;
    launch.wave_size = match info.subgroup_size {
        0 if info.stage == Stage::Compute && launch.invocations() <= 32 => 32,
        0 => 64,
        // The IR can be lowered for any size. Those that RDNA lacks are refused when code is asked for.
        size => size,
    };
    info.subgroup_size = launch.wave_size;
    launch.float_mode = float_mode(**controls)?;
    bindings::lay_out(launch, state.bindings.as_deref(), types, variables)?;
    if info.stage == Stage::Compute && state.bindings.is_none() {
        bindings::pass_as_arguments(launch);
    }
    Ok(is_chosen_here)
}

fn derive_attributes(attributes: &mut Vec<Attribute>, types: &Types, variables: &Variables) -> Result<()> {
    let mut declared = 0u64;
    for (_, variable) in variables.iter().filter(|(_, variable)| variable.mode == Modes::INPUT) {
        if let Some(Location::User(first)) = variable.io.map(|io| io.location) {
            let end = first.saturating_add(slots::of_type(types, variable, variable.ty)?);
            declared |= (first..end.min(64)).fold(0, |mask, location| mask | 1 << location);
        }
    }
    let (format, stride) = (Format::new(&[32; 4], Numeric::Float).expect("a format"), 16 * declared.count_ones());
    let places = (0..64).filter(|location| declared >> location & 1 != 0).zip((0..).step_by(16));
    attributes.extend(places.map(|(location, offset)| Attribute {
        location,
        binding: 0,
        offset,
        format,
        stride,
        divisor: None,
    }));
    Ok(())
}

fn configure_tests(fragment: &mut FragmentLaunch, info: &Info, variables: &Variables, sample_shading: bool) {
    let has = |flag| info.execution.flags.contains(flag);
    fragment.early_tests = has(ExecutionFlags::EARLY_FRAGMENT_TESTS);
    fragment.post_depth_coverage = has(ExecutionFlags::POST_DEPTH_COVERAGE);
    fragment.conservative_depth =
        if has(ExecutionFlags::DEPTH_GREATER) { 2 } else { has(ExecutionFlags::DEPTH_LESS).into() };
    fragment.per_sample = sample_shading
        || variables.iter().any(|(_, variable)| {
            matches!(variable.system_value, Some(SystemValue::SampleId | SystemValue::SamplePosition))
                || (variable.mode == Modes::INPUT && variable.flags.contains(VariableFlags::SAMPLE))
        });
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
