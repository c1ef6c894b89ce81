//! One submission for each dispatch or draw.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use ash::vk;

use super::context::Context;
use super::descriptors::STAGES;
use super::graphics::Pass;
use super::images::Images;
use super::objects::Objects;
use super::pipeline::Built;
use super::timer::Timer;
use crate::device::{Stop, TIMED_RUNS};
use crate::dispatch::Dispatch;
use crate::draw::{Draw, GraphicsPipeline};

const TIMEOUT_NANOSECONDS: u64 = 120_000_000_000;

/// One buffer for the whole memory, so that bindings alias as they should.
fn allocate(
    objects: &mut Objects,
    size: usize,
    place: vk::MemoryPropertyFlags,
) -> Result<(vk::Buffer, vk::DeviceMemory), Stop> {
    let context = objects.context.clone();
    let device = &context.device;
    let usage = {
        use vk::BufferUsageFlags as Usage;
        let texels = Usage::STORAGE_TEXEL_BUFFER | Usage::UNIFORM_TEXEL_BUFFER;
        let others = Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | texels | others
    };
    let info = vk::BufferCreateInfo::default().size(size as u64 + 4).usage(usage);
    let buffer = objects.keep(unsafe { device.create_buffer(&info, None) }, ash::Device::destroy_buffer)?;
    let needs = unsafe { device.get_buffer_memory_requirements(buffer) };
    let memory = objects.allocate(needs, place)?;
    unsafe { device.bind_buffer_memory(buffer, memory, 0) }?;
    Ok((buffer, memory))
}

/// Copies a buffer after all earlier commands, and before all later ones.
unsafe fn copy(device: &ash::Device, commands: vk::CommandBuffer, [from, to]: [vk::Buffer; 2], size: usize) {
    let (all, access) =
        (vk::PipelineStageFlags::ALL_COMMANDS, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
    let barriers = [vk::MemoryBarrier::default().src_access_mask(access).dst_access_mask(access)];
    unsafe {
        device.cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &barriers, &[], &[]);
        device.cmd_copy_buffer(commands, from, to, &[vk::BufferCopy::default().size(size as u64)]);
        device.cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &barriers, &[], &[]);
    }
}

/// Returns the time, if the driver keeps it. A dispatch without images then runs several times, in the device's own memory.
pub fn submit(
    context: &Arc<Context>,
    built: &Built,
    draw: Option<(&GraphicsPipeline, &Draw)>,
    dispatch: &mut Dispatch,
) -> Result<Duration, Stop> {
    let (device, mut objects) = (&context.device, Objects::new(context));
    let (size, visible) =
        (dispatch.memory.len(), vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT);
    let (on_host, memory) = allocate(&mut objects, size, visible)?;
    let mapped: *mut u8 = unsafe { device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) }?.cast();
    let is_staged = context.is_timed && draw.is_none() && dispatch.images.is_empty() && size > 0;
    let mut on_device =
        || allocate(&mut objects, size, vk::MemoryPropertyFlags::DEVICE_LOCAL).map(|(buffer, _)| buffer);
    let (input, buffer, runs) =
        if is_staged { (on_device()?, on_device()?, TIMED_RUNS) } else { (on_host, on_host, 1) };
    let timer = context.is_timed.then(|| Timer::new(&mut objects, runs)).transpose()?;
    let mut images = Images::new(buffer);
    let sets = built.layout.bind(&mut objects, buffer, &mut images, dispatch)?;
    let pass = draw.map(|(pipeline, draw)| Pass::new(&mut objects, &mut images, pipeline, draw)).transpose()?;
    let point = if pass.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.queue_family);
    let pool = objects.keep(unsafe { device.create_command_pool(&info, None) }, ash::Device::destroy_command_pool)?;
    let fence = objects.keep(unsafe { device.create_fence(&Default::default(), None) }, ash::Device::destroy_fence)?;
    let mut push_constants = dispatch.push_constants.clone();
    push_constants.resize(built.layout.signature.push_bytes as usize, 0);
    let [x, y, z] = dispatch.workgroups;
    let to_host = vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::HOST_READ);
    let (all, host) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
    unsafe {
        mapped.copy_from_nonoverlapping(dispatch.memory.as_ptr(), dispatch.memory.len());
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?[0];
        device.begin_command_buffer(commands, &Default::default())?;
        device.cmd_bind_pipeline(commands, point, built.pipeline);
        if !sets.is_empty() {
            device.cmd_bind_descriptor_sets(commands, point, built.layout.handle, 0, &sets, &[]);
        }
        if !push_constants.is_empty() {
            device.cmd_push_constants(commands, built.layout.handle, STAGES, 0, &push_constants);
        }
        images.upload(device, commands, &dispatch.memory)?;
        let work = || match &pass {
            Some(pass) => pass.record(context, commands, buffer, dispatch.workgroups),
            None => device.cmd_dispatch(commands, x, y, z),
        };
        match &timer {
            None => work(),
            Some(timer) if !is_staged => timer.around(device, commands, 0, work),
            Some(timer) => {
                copy(device, commands, [on_host, input], size);
                for run in 0..runs {
                    copy(device, commands, [input, buffer], size);
                    timer.around(device, commands, run, work);
                }
                copy(device, commands, [buffer, on_host], size);
            }
        }
        images.download(device, commands);
        device.cmd_pipeline_barrier(commands, all, host, vk::DependencyFlags::empty(), &[to_host], &[], &[]);
        device.end_command_buffer(commands)?;
        let queue = context.queue.lock().unwrap_or_else(PoisonError::into_inner);
        device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], fence)?;
        drop(queue);
        if let Err(error) = device.wait_for_fences(&[fence], true, TIMEOUT_NANOSECONDS) {
            // The device may still be using them.
            std::mem::forget(objects);
            return Err(error.into());
        }
        mapped.copy_to_nonoverlapping(dispatch.memory.as_mut_ptr(), dispatch.memory.len());
    }
    images.spread_samples(&mut dispatch.memory);
    timer.map_or(Ok(Duration::ZERO), |timer| timer.least(context))
}
