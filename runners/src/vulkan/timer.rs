//! Timestamps around the work of a submission.

use std::time::Duration;

use ash::vk;

use super::context::Context;
use super::objects::Objects;
use crate::device::Stop;

pub struct Timer {
    pool: vk::QueryPool,
    runs: u32,
}

impl Timer {
    pub fn new(objects: &mut Objects, runs: u32) -> Result<Timer, Stop> {
        if objects.context.limits.timestamp_compute_and_graphics == vk::FALSE {
            return Err(Stop::unsupported("timestamps"));
        }
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2 * runs);
        let created = unsafe { objects.context.device.create_query_pool(&info, None) };
        Ok(Timer { pool: objects.keep(created, ash::Device::destroy_query_pool)?, runs })
    }

    /// Records the work of one run, between two timestamps.
    pub unsafe fn around(&self, device: &ash::Device, commands: vk::CommandBuffer, run: u32, work: impl FnOnce()) {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        unsafe {
            device.cmd_reset_query_pool(commands, self.pool, 2 * run, 2);
            device.cmd_write_timestamp(commands, stage, self.pool, 2 * run);
            work();
            device.cmd_write_timestamp(commands, stage, self.pool, 2 * run + 1);
        }
    }

    /// The time of the quickest run, once all have ended.
    pub fn least(&self, context: &Context) -> Result<Duration, Stop> {
        let (mut ticks, flags) = (vec![0u64; 2 * self.runs as usize], vk::QueryResultFlags::TYPE_64);
        unsafe { context.device.get_query_pool_results(self.pool, 0, &mut ticks, flags | vk::QueryResultFlags::WAIT) }?;
        let least = ticks.chunks(2).map(|pair| pair[1].wrapping_sub(pair[0])).min().unwrap_or(0);
        Ok(Duration::from_nanos((least as f64 * f64::from(context.limits.timestamp_period)) as u64))
    }
}
