//! Pipelines, and one submission for each dispatch.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io::Cursor;
use std::sync::{Arc, PoisonError};

use ash::prelude::VkResult;
use ash::vk;

use super::context::Context;
use super::images::{self, Images};
use super::reflect::Interface;
use crate::device::{Pipeline, Stop};
use crate::dispatch::Dispatch;

const TIMEOUT_NANOSECONDS: u64 = 120_000_000_000;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// Vulkan objects that are destroyed together, the youngest first.
pub struct Objects {
    pub context: Arc<Context>,
    destructors: Vec<Destructor>,
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

impl Objects {
    fn new(context: &Arc<Context>) -> Objects {
        Objects { context: context.clone(), destructors: Vec::new() }
    }

    pub fn keep<T: Copy + 'static>(&mut self, created: VkResult<T>, destroy: Destroy<T>) -> VkResult<T> {
        let handle = created?;
        self.destructors.push(Box::new(move |device| unsafe { destroy(device, handle, None) }));
        Ok(handle)
    }

    pub fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> VkResult<vk::DeviceMemory> {
        let mut kinds = (0..).zip(self.context.memory.memory_types_as_slice());
        let kind =
            kinds.find(|(index, kind)| needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(flags));
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let info = info.memory_type_index(kind.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?.0);
        self.keep(unsafe { self.context.device.allocate_memory(&info, None) }, ash::Device::free_memory)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy(&self.context.device));
    }
}

/// The descriptor type and count for each set and binding, and the bytes of push constants.
type Signature = (BTreeMap<[u32; 2], (vk::DescriptorType, u32)>, u32);

struct Built {
    signature: Signature,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    _objects: Objects,
}

/// The layout follows from what a dispatch binds, so the pipeline is built when the first one comes.
pub struct Program {
    context: Arc<Context>,
    pub description: Pipeline,
    subgroup_size: u32,
    interface: Interface,
    built: Option<Built>,
}

impl Program {
    pub fn new(context: Arc<Context>, description: Pipeline, subgroup_size: u32, interface: Interface) -> Program {
        Program { context, description, subgroup_size, interface, built: None }
    }

    pub fn run(&mut self, dispatch: &mut Dispatch) -> Result<(), Stop> {
        let signature = self.signature(dispatch)?;
        let built = match self.built.take().filter(|built| built.signature == signature) {
            Some(built) => built,
            None => self.build(signature)?,
        };
        submit(&self.context, self.built.insert(built), dispatch)
    }

    fn signature(&self, dispatch: &Dispatch) -> Result<Signature, Stop> {
        let limits = &self.context.limits;
        let mut bindings = BTreeMap::new();
        let images = dispatch.images.iter().map(|image| (&image.buffer, Some(image.grid)));
        for (buffer, grid) in dispatch.buffers.iter().map(|buffer| (buffer, None)).chain(images) {
            let slot = [buffer.set, buffer.binding];
            let Some(&kind) = self.interface.descriptors.get(&slot) else { continue };
            let alignment = match (kind, grid) {
                (vk::DescriptorType::UNIFORM_BUFFER, None) => limits.min_uniform_buffer_offset_alignment,
                (vk::DescriptorType::STORAGE_BUFFER, None) => limits.min_storage_buffer_offset_alignment,
                _ => images::check(&self.context, kind, grid).map(|()| limits.min_texel_buffer_offset_alignment)?,
            };
            if !(buffer.range.start as u64).is_multiple_of(alignment) || buffer.range.is_empty() {
                return Err(Stop::unsupported(format_args!(
                    "a buffer that is empty or not aligned to {alignment} bytes"
                )));
            }
            let (_, count) = bindings.entry(slot).or_insert((kind, 0));
            *count = buffer.element.saturating_add(1).max(*count);
        }
        let push_bytes = dispatch.push_constants.len().next_multiple_of(4);
        let fits = push_bytes <= limits.max_push_constants_size as usize
            && bindings.keys().all(|&[set, _]| set < limits.max_bound_descriptor_sets)
            && dispatch
                .workgroups
                .iter()
                .zip(limits.max_compute_work_group_count)
                .all(|(&count, limit)| count <= limit);
        if fits {
            Ok((bindings, push_bytes as u32))
        } else {
            Err(Stop::unsupported("a dispatch beyond the device's limits"))
        }
    }

    fn build(&self, signature: Signature) -> Result<Built, Stop> {
        let (device, mut objects) = (&self.context.device, Objects::new(&self.context));
        let (bindings, push_bytes) = &signature;
        let set_layouts = (0..bindings.keys().last().map_or(0, |&[set, _]| set + 1)).map(|set| {
            let entries =
                bindings.range([set, 0]..[set + 1, 0]).map(|(&[_, binding], &(descriptor_type, descriptor_count))| {
                    vk::DescriptorSetLayoutBinding {
                        binding,
                        descriptor_type,
                        descriptor_count,
                        stage_flags: STAGE,
                        ..Default::default()
                    }
                });
            let entries: Vec<_> = entries.collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
            objects.keep(
                unsafe { device.create_descriptor_set_layout(&info, None) },
                ash::Device::destroy_descriptor_set_layout,
            )
        });
        let set_layouts: Vec<_> = set_layouts.collect::<VkResult<_>>()?;
        let ranges = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: *push_bytes }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        let info = info.push_constant_ranges(&ranges[..usize::from(*push_bytes > 0)]);
        let layout = objects
            .keep(unsafe { device.create_pipeline_layout(&info, None) }, ash::Device::destroy_pipeline_layout)?;

        let Pipeline { spirv, entry, spec_constants, full_subgroups, .. } = &self.description;
        let words = ash::util::read_spv(&mut Cursor::new(spirv)).map_err(Stop::fail)?;
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        let module =
            objects.keep(unsafe { device.create_shader_module(&info, None) }, ash::Device::destroy_shader_module)?;
        let places = spec_constants.keys().zip(0..).map(|(&constant_id, index)| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        });
        let places: Vec<_> = places.collect();
        let values: Vec<u8> = spec_constants.values().flat_map(|value| value.to_le_bytes()).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&places).data(&values);
        let name = CString::new(entry.as_str()).map_err(Stop::fail)?;
        let mut size =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(self.subgroup_size);
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(&name);
        if *full_subgroups {
            stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        if self.context.subgroup_sizes.len() > 1 {
            stage = stage.push_next(&mut size);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage.specialization_info(&constants)).layout(layout);
        let created = unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        let pipeline =
            objects.keep(created.map(|all| all[0]).map_err(|(_, error)| error), ash::Device::destroy_pipeline)?;
        Ok(Built { signature, set_layouts, layout, pipeline, _objects: objects })
    }
}

/// One buffer for the whole memory, so that bindings alias as they should, and where the host sees it.
fn allocate(objects: &mut Objects, size: usize) -> Result<(vk::Buffer, *mut u8), Stop> {
    let context = objects.context.clone();
    let device = &context.device;
    let usage = {
        use vk::BufferUsageFlags as Usage;
        let texels = Usage::STORAGE_TEXEL_BUFFER | Usage::UNIFORM_TEXEL_BUFFER;
        Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | texels | Usage::TRANSFER_SRC | Usage::TRANSFER_DST
    };
    let info = vk::BufferCreateInfo::default().size(size.max(4) as u64).usage(usage);
    let buffer = objects.keep(unsafe { device.create_buffer(&info, None) }, ash::Device::destroy_buffer)?;
    let needs = unsafe { device.get_buffer_memory_requirements(buffer) };
    let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let memory = objects.allocate(needs, visible)?;
    unsafe { device.bind_buffer_memory(buffer, memory, 0) }?;
    Ok((buffer, unsafe { device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) }?.cast()))
}

fn bind(
    objects: &mut Objects,
    built: &Built,
    buffer: vk::Buffer,
    images: &mut Images,
    dispatch: &Dispatch,
) -> VkResult<Vec<vk::DescriptorSet>> {
    let (context, bindings) = (objects.context.clone(), &built.signature.0);
    if bindings.is_empty() {
        return Ok(Vec::new());
    }
    let device = &context.device;
    let sizes: Vec<_> =
        bindings.values().map(|&(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(built.set_layouts.len() as u32).pool_sizes(&sizes);
    let pool =
        objects.keep(unsafe { device.create_descriptor_pool(&info, None) }, ash::Device::destroy_descriptor_pool)?;
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&built.set_layouts);
    let sets = unsafe { device.allocate_descriptor_sets(&info) }?;
    for bound in &dispatch.buffers {
        let Some(&(kind, _)) = bindings.get(&[bound.set, bound.binding]) else { continue };
        let range =
            [vk::DescriptorBufferInfo { buffer, offset: bound.range.start as u64, range: bound.range.len() as u64 }];
        let write = vk::WriteDescriptorSet::default().dst_set(sets[bound.set as usize]).dst_binding(bound.binding);
        unsafe {
            device.update_descriptor_sets(
                &[write.dst_array_element(bound.element).descriptor_type(kind).buffer_info(&range)],
                &[],
            )
        };
    }
    for image in &dispatch.images {
        let bound = &image.buffer;
        let Some(&(kind, _)) = bindings.get(&[bound.set, bound.binding]) else { continue };
        let write = vk::WriteDescriptorSet::default().dst_set(sets[bound.set as usize]).dst_binding(bound.binding);
        images.bind(objects, image, write.dst_array_element(bound.element).descriptor_type(kind))?;
    }
    Ok(sets)
}

fn submit(context: &Arc<Context>, built: &Built, dispatch: &mut Dispatch) -> Result<(), Stop> {
    let (device, mut objects) = (&context.device, Objects::new(context));
    let (buffer, mapped) = allocate(&mut objects, dispatch.memory.len())?;
    let mut images = Images::new(buffer);
    let sets = bind(&mut objects, built, buffer, &mut images, dispatch)?;
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.queue_family);
    let pool = objects.keep(unsafe { device.create_command_pool(&info, None) }, ash::Device::destroy_command_pool)?;
    let fence = objects.keep(unsafe { device.create_fence(&Default::default(), None) }, ash::Device::destroy_fence)?;
    let mut push_constants = dispatch.push_constants.clone();
    push_constants.resize(built.signature.1 as usize, 0);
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
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, built.pipeline);
        if !sets.is_empty() {
            device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::COMPUTE, built.layout, 0, &sets, &[]);
        }
        if !push_constants.is_empty() {
            device.cmd_push_constants(commands, built.layout, STAGE, 0, &push_constants);
        }
        images.upload(device, commands);
        device.cmd_dispatch(commands, x, y, z);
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
    Ok(())
}
