//! The commands that are given shaders.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use crate::chain::array;
use crate::loader::Device;
use crate::rewrite::{Rewriter, code_of};
use crate::{lock, log};

const CREATE_MODULE: &CStr = c"vkCreateShaderModule";
const DESTROY_MODULE: &CStr = c"vkDestroyShaderModule";
const IDENTIFY_MODULE: &CStr = c"vkGetShaderModuleCreateInfoIdentifierEXT";
const CREATE_COMPUTE: &CStr = c"vkCreateComputePipelines";
const CREATE_GRAPHICS: &CStr = c"vkCreateGraphicsPipelines";
const CREATE_RAY_TRACING: &CStr = c"vkCreateRayTracingPipelinesKHR";
const CREATE_SHADERS: &CStr = c"vkCreateShadersEXT";

pub fn named(name: &CStr) -> Option<*const ()> {
    let commands: [(&CStr, *const ()); _] = [
        (CREATE_MODULE, create_module as _),
        (DESTROY_MODULE, destroy_module as _),
        (IDENTIFY_MODULE, identify_module as _),
        (CREATE_COMPUTE, create_compute as _),
        (CREATE_GRAPHICS, create_graphics as _),
        (CREATE_RAY_TRACING, create_ray_tracing as _),
        (CREATE_SHADERS, create_shaders as _),
    ];
    commands.into_iter().find(|command| command.0 == name).map(|command| command.1)
}

/// Calls the next layer's command with rewritten copies of `infos`, or with the originals after a panic.
unsafe fn forward<Info: Copy, Command: Copy>(
    handle: vk::Device,
    name: &CStr,
    infos: &[Info],
    rewrite: impl Fn(&mut Rewriter, &mut Info),
    call: impl FnOnce(Command, *const Info) -> vk::Result,
) -> vk::Result {
    let Some(device) = (unsafe { Device::of(handle) }) else { return vk::Result::ERROR_UNKNOWN };
    let Some(command) = (unsafe { device.next(name) }) else { return vk::Result::ERROR_UNKNOWN };
    let (mut rewriter, mut copies) = (Rewriter::new(&device), infos.to_vec());
    if catch_unwind(AssertUnwindSafe(|| copies.iter_mut().for_each(|info| rewrite(&mut rewriter, info)))).is_err() {
        log(&format!("passed through {}: the layer panicked", name.to_string_lossy()));
        return call(command, infos.as_ptr());
    }
    call(command, copies.as_ptr())
}

unsafe extern "system" fn create_module(
    handle: vk::Device,
    info: &vk::ShaderModuleCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    unsafe {
        let call = |next: vk::PFN_vkCreateShaderModule, info| next(handle, info, allocator, module);
        let result = forward(handle, CREATE_MODULE, &[*info], |rewriter, info| rewriter.module(info), call);
        if result == vk::Result::SUCCESS
            && let Some(device) = Device::of(handle)
            && let Some(name) = device.recorder.as_ref().and_then(|recorder| recorder.save(code_of(info)))
        {
            lock(&device.recorded).insert(*module, name);
        }
        result
    }
}

unsafe extern "system" fn destroy_module(
    handle: vk::Device,
    module: vk::ShaderModule,
    allocator: *const vk::AllocationCallbacks,
) {
    unsafe {
        let Some(device) = Device::of(handle) else { return };
        // First, since another thread may be given the same handle straight afterwards.
        lock(&device.recorded).remove(&module);
        if let Some(next) = device.next::<vk::PFN_vkDestroyShaderModule>(DESTROY_MODULE) {
            next(handle, module, allocator);
        }
    }
}

/// The identifier must be that of the module that the same code would make.
unsafe extern "system" fn identify_module(
    handle: vk::Device,
    info: &vk::ShaderModuleCreateInfo,
    identifier: *mut vk::ShaderModuleIdentifierEXT,
) {
    unsafe {
        let call = |next: vk::PFN_vkGetShaderModuleCreateInfoIdentifierEXT, info| {
            next(handle, info, identifier);
            vk::Result::SUCCESS
        };
        let _ = forward(handle, IDENTIFY_MODULE, &[*info], |rewriter, info| rewriter.module(info), call);
    }
}

unsafe extern "system" fn create_compute(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    unsafe {
        let call =
            |next: vk::PFN_vkCreateComputePipelines, infos| next(handle, cache, count, infos, allocator, pipelines);
        let infos = array(infos, count as usize);
        forward(handle, CREATE_COMPUTE, infos, |rewriter, info| rewriter.stage(&mut info.stage), call)
    }
}

unsafe extern "system" fn create_graphics(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    unsafe {
        let call =
            |next: vk::PFN_vkCreateGraphicsPipelines, infos| next(handle, cache, count, infos, allocator, pipelines);
        forward(handle, CREATE_GRAPHICS, array(infos, count as usize), |rewriter, info| rewriter.graphics(info), call)
    }
}

unsafe extern "system" fn create_ray_tracing(
    handle: vk::Device,
    deferred: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    unsafe {
        // The driver may read the arguments after it has returned, so it must have the application's own.
        let call = |next: vk::PFN_vkCreateRayTracingPipelinesKHR, _| {
            next(handle, deferred, cache, count, infos, allocator, pipelines)
        };
        forward(handle, CREATE_RAY_TRACING, array(infos, count as usize), |rewriter, info| rewriter.rays(info), call)
    }
}

unsafe extern "system" fn create_shaders(
    handle: vk::Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    allocator: *const vk::AllocationCallbacks,
    shaders: *mut vk::ShaderEXT,
) -> vk::Result {
    unsafe {
        let call = |next: vk::PFN_vkCreateShadersEXT, infos| next(handle, count, infos, allocator, shaders);
        forward(handle, CREATE_SHADERS, array(infos, count as usize), |rewriter, info| rewriter.object(info), call)
    }
}
