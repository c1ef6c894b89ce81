//! Points copies of the application's structures at optimised code. Its own may be read-only, or shared by threads.

use std::ffi::c_void;

use ash::vk;

use crate::chain::{self, array, find};
use crate::loader::Device;
use crate::lock;
use crate::optimizer::pass_through;

pub unsafe fn code_of<'a>(info: &vk::ShaderModuleCreateInfo) -> &'a [u8] {
    unsafe { array(info.p_code.cast(), info.code_size) }
}

/// Owns what the copies point to, for the length of one command.
pub struct Rewriter<'a> {
    device: &'a Device,
    /// Words of 64 bits are aligned for any of Vulkan's structures.
    kept: Vec<Vec<u64>>,
}

impl Rewriter<'_> {
    pub fn new(device: &Device) -> Rewriter<'_> {
        Rewriter { device, kept: Vec::new() }
    }

    unsafe fn copy<T>(&mut self, original: *const T, bytes: usize) -> *mut T {
        let mut words = vec![0u64; bytes.div_ceil(8)];
        let copy = words.as_mut_ptr();
        self.kept.push(words);
        unsafe { copy.cast::<u8>().copy_from_nonoverlapping(original.cast(), bytes) };
        copy.cast()
    }

    /// The optimised code and its size in bytes.
    fn optimize(&mut self, code: &[u8]) -> Option<(*const u32, usize)> {
        let words = self.device.optimizer.optimize(code)?;
        let bytes = size_of_val(&words[..]);
        Some((unsafe { self.copy(words.as_ptr(), bytes) }, bytes))
    }

    pub unsafe fn module(&mut self, info: &mut vk::ShaderModuleCreateInfo) {
        if let Some(optimised) = self.optimize(unsafe { code_of(info) }) {
            (info.p_code, info.code_size) = optimised;
        }
    }

    pub unsafe fn object(&mut self, info: &mut vk::ShaderCreateInfoEXT) {
        if info.code_type != vk::ShaderCodeTypeEXT::SPIRV {
            return;
        }
        let code = unsafe { array(info.p_code.cast(), info.code_size) };
        unsafe { self.record(Some(code), vk::ShaderModule::null(), info.p_specialization_info, info.p_next) };
        if let Some((words, bytes)) = self.optimize(code) {
            (info.p_code, info.code_size) = (words.cast(), bytes);
        }
    }

    pub unsafe fn graphics(&mut self, info: &mut vk::GraphicsPipelineCreateInfo) {
        unsafe {
            if has_stages(info) {
                let stages = array(info.p_stages, info.stage_count as usize);
                let copies = self.copy(stages.as_ptr(), size_of_val(stages));
                (0..stages.len()).for_each(|index| self.stage(&mut *copies.add(index)));
                info.p_stages = copies;
            }
        }
    }

    pub unsafe fn rays(&self, info: &vk::RayTracingPipelineCreateInfoKHR) {
        for stage in unsafe { array(info.p_stages, info.stage_count as usize) } {
            if let Some(code) = unsafe { self.record_stage(stage) } {
                pass_through(code, "it is chained into a ray tracing pipeline");
            }
        }
    }

    pub unsafe fn stage(&mut self, stage: &mut vk::PipelineShaderStageCreateInfo) {
        unsafe {
            let Some(code) = self.record_stage(stage) else { return };
            // The chain is copied as far as the module, and shares the rest.
            let mut pointer: *mut *const c_void = &raw mut stage.p_next;
            for (kind, link) in chain::links(*pointer) {
                let Some(bytes) = size_in_stage(kind) else {
                    return pass_through(code, &format!("it is chained after a structure of type {}", kind.as_raw()));
                };
                let copy = self.copy(link, bytes);
                *pointer = copy.cast();
                if kind == vk::StructureType::SHADER_MODULE_CREATE_INFO {
                    return self.module(&mut *copy.cast());
                }
                pointer = (&raw mut (*copy).p_next).cast();
            }
        }
    }

    /// Returns the code, if the stage has it in its chain.
    unsafe fn record_stage<'a>(&self, stage: &vk::PipelineShaderStageCreateInfo) -> Option<&'a [u8]> {
        unsafe {
            let is_chained = stage.module == vk::ShaderModule::null();
            let code = find(stage.p_next).filter(|_| is_chained).map(|info| code_of(info));
            self.record(code, stage.module, stage.p_specialization_info, stage.p_next);
            code
        }
    }

    unsafe fn record(
        &self,
        code: Option<&[u8]>,
        module: vk::ShaderModule,
        constants: *const vk::SpecializationInfo,
        chain: *const c_void,
    ) {
        let Some(recorder) = &self.device.recorder else { return };
        let name = code.map_or_else(|| lock(&self.device.recorded).get(&module).cloned(), |code| recorder.save(code));
        let Some(name) = name else { return };
        unsafe {
            let size = find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(chain);
            let constants = constants.as_ref().map(|info| values(info)).unwrap_or_default();
            recorder.list(&name, constants, size.map_or(0, |size| size.required_subgroup_size));
        }
    }
}

/// The id and the bits of each specialisation constant.
unsafe fn values(info: &vk::SpecializationInfo) -> Vec<(u32, u64)> {
    let data: &[u8] = unsafe { array(info.p_data.cast(), info.data_size) };
    let value = |entry: &vk::SpecializationMapEntry| {
        let bits = match *data.get(entry.offset as usize..)?.get(..entry.size)? {
            [byte] => byte.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref bytes => u64::from_ne_bytes(bytes.try_into().ok()?),
        };
        Some((entry.constant_id, bits))
    };
    unsafe { array(info.p_map_entries, info.map_entry_count as usize) }.iter().filter_map(value).collect()
}

/// A library without shaders, or a pipeline that only links libraries, may leave anything in `pStages`.
unsafe fn has_stages(info: &vk::GraphicsPipelineCreateInfo) -> bool {
    type Parts = vk::GraphicsPipelineLibraryFlagsEXT;
    unsafe {
        if let Some(parts) = find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
            return parts.flags.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER);
        }
        let is_library = match find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next) {
            Some(wide) => wide.flags.contains(vk::PipelineCreateFlags2KHR::LIBRARY),
            None => info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR),
        };
        !is_library && find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next).is_none_or(|it| it.library_count == 0)
    }
}

/// The size of a structure that can be in a stage's chain.
fn size_in_stage(kind: vk::StructureType) -> Option<usize> {
    fn row<T: vk::TaggedStructure>() -> (vk::StructureType, usize) {
        (T::STRUCTURE_TYPE, size_of::<T>())
    }
    let rows = [
        row::<vk::ShaderModuleCreateInfo>(),
        row::<vk::DebugUtilsObjectNameInfoEXT>(),
        row::<vk::PipelineRobustnessCreateInfoEXT>(),
        row::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>(),
        row::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(),
        row::<vk::ShaderModuleValidationCacheCreateInfoEXT>(),
    ];
    rows.into_iter().find(|row| row.0 == kind).map(|row| row.1)
}
