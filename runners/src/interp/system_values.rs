//! The system values of workgroups and subgroups. The feed has the others.

use tepui_core::op::{SystemValue, eval};
use tepui_core::shader::ExecutionFlags;

use super::Step;
use super::subgroup::Subgroup;

impl Subgroup<'_> {
    /// One component of a value whose components have this size.
    pub fn system_value(&self, value: SystemValue, component: usize, bits: u8, lane: usize) -> Step<u64> {
        let (program, axis) = (self.program, component.min(2));
        let (size, index) = (program.workgroup_size, self.id * self.width as u32 + lane as u32);
        let local = match program.shader.info.execution.flags.contains(ExecutionFlags::DERIVATIVE_GROUP_QUADS) {
            true => {
                let (quad, [columns, rows]) = (index / 4, [size[0], size[1]].map(|side| side.div_ceil(2)));
                [quad % columns * 2 + index % 2, quad / columns % rows * 2 + index / 2 % 2, quad / columns / rows]
            }
            false => [index % size[0], index / size[0] % size[1], index / size[0] / size[1]],
        };
        let lane_mask = |includes: fn(&usize, &usize) -> bool| {
            let mask =
                (0..self.width).filter(|other| includes(other, &lane)).fold(0u64, |mask, other| mask | 1 << other);
            Ok(mask.unbounded_shr(component as u32 * u32::from(bits)) & eval::mask(bits))
        };
        let number = match value {
            SystemValue::LocalInvocationId => local[axis],
            SystemValue::LocalInvocationIndex => (local[2] * size[1] + local[1]) * size[0] + local[0],
            SystemValue::GlobalInvocationId => self.workgroup[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]),
            SystemValue::BaseWorkgroup => 0,
            SystemValue::WorkgroupId | SystemValue::RelativeWorkgroup => self.workgroup[axis],
            SystemValue::WorkgroupSize => size[axis],
            SystemValue::NumWorkgroups => program.workgroups[axis],
            SystemValue::SubgroupSize => self.width as u32,
            SystemValue::SubgroupInvocation => lane as u32,
            SystemValue::SubgroupId => self.id,
            SystemValue::NumSubgroups => program.subgroups(),
            SystemValue::DeviceIndex => 0,
            SystemValue::SubgroupEqMask => return lane_mask(usize::eq),
            SystemValue::SubgroupGeMask => return lane_mask(usize::ge),
            SystemValue::SubgroupGtMask => return lane_mask(usize::gt),
            SystemValue::SubgroupLeMask => return lane_mask(usize::le),
            SystemValue::SubgroupLtMask => return lane_mask(usize::lt),
            _ => {
                let (info, invocation) =
                    (program.shader.info, program.batch_part(self.workgroup).start + index as usize);
                let missing = || format!("a {} shader has no {}", <&str>::from(info.stage), <&str>::from(value));
                let number = program.feed.system_value(info, value, component, invocation).ok_or_else(missing)?;
                if bits == 1 { (number != 0).into() } else { number }
            }
        };
        Ok(u64::from(number) & eval::mask(bits))
    }
}
