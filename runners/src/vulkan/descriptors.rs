//! Pipeline layouts, which follow from what is bound, and descriptor sets.

use std::collections::BTreeMap;

use ash::prelude::VkResult;
use ash::vk::{self, DescriptorType as Kind};
use tepui_core::shader::Dim;
use tepui_rdna::kernel::{Binding, DescriptorKind};

use super::context::Context;
use super::images::{Images, LAYOUT};
use super::objects::Objects;
use super::reflect::Interface;
use crate::device::Stop;
use crate::dispatch::{Dispatch, Image};
use crate::draw::Target;
use crate::sampler::{CompareOp, Sampler};

pub const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;

#[derive(PartialEq, Eq)]
pub struct Signature {
    /// The type and the count for each set and binding that a shader declares.
    bindings: BTreeMap<[u32; 2], (Kind, u32)>,
    pub push_bytes: u32,
}

impl Signature {
    /// They have no offsets yet.
    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        self.bindings.iter().map(|(&[set, binding], &(kind, count))| {
            let kind = match kind {
                Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC => DescriptorKind::DynamicBuffer,
                Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => DescriptorKind::TexelBuffer,
                Kind::SAMPLER => DescriptorKind::Sampler,
                Kind::STORAGE_IMAGE => DescriptorKind::Image,
                Kind::SAMPLED_IMAGE | Kind::INPUT_ATTACHMENT => DescriptorKind::Texture,
                Kind::COMBINED_IMAGE_SAMPLER => DescriptorKind::Combined,
                _ => DescriptorKind::Buffer,
            };
            Binding { set, binding, kind, offset: 0, stride: 0, count }
        })
    }

    pub fn new(context: &Context, interface: &Interface, dispatch: &Dispatch) -> Result<Signature, Stop> {
        let (limits, mut bindings) = (&context.limits, BTreeMap::new());
        let buffers = dispatch.buffers.iter().map(|buffer| (buffer.slot(), Some(buffer), None));
        let images = dispatch.images.iter().map(|Image { buffer, grid }| (buffer.slot(), Some(buffer), Some(grid.dim)));
        let samplers = dispatch.samplers.iter().map(|&(slot, _)| (slot, None, None));
        for ([set, binding, element], buffer, dim) in buffers.chain(images).chain(samplers) {
            let Some(&declared) = interface.descriptors.get(&[set, binding]) else { continue };
            let is_combined =
                dispatch.image(set, binding, element).and(dispatch.sampler(set, binding, element)).is_some();
            let kind = if is_combined { Kind::COMBINED_IMAGE_SAMPLER } else { declared };
            let alignment = match (kind, buffer, dim) {
                (Kind::UNIFORM_BUFFER, Some(_), None) => limits.min_uniform_buffer_offset_alignment,
                (Kind::STORAGE_BUFFER, Some(_), None) => limits.min_storage_buffer_offset_alignment,
                (Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER, _, Some(Dim::Buffer)) => {
                    limits.min_texel_buffer_offset_alignment
                }
                (Kind::STORAGE_IMAGE | Kind::SAMPLED_IMAGE, _, Some(dim)) if dim != Dim::Buffer => 1,
                (Kind::SAMPLER, None, _) => 1,
                _ if is_combined && dim != Some(Dim::Buffer) => 1,
                _ => return Err(Stop::Fail(format!("what is bound is no {kind:?}"))),
            };
            if buffer.is_some_and(|it| !(it.range.start as u64).is_multiple_of(alignment) || it.range.is_empty()) {
                return Err(Stop::unsupported(format_args!(
                    "a buffer that is empty or not aligned to {alignment} bytes"
                )));
            }
            let (_, count) = bindings.entry([set, binding]).or_insert((kind, 0));
            *count = element.saturating_add(1).max(*count);
        }
        let push_bytes = dispatch.push_constants.len().next_multiple_of(4);
        let fits = push_bytes <= limits.max_push_constants_size as usize
            && bindings.keys().all(|&[set, _]| set < limits.max_bound_descriptor_sets)
            && dispatch
                .workgroups
                .iter()
                .zip(limits.max_compute_work_group_count)
                .all(|(&count, limit)| count <= limit);
        let signature = Signature { bindings, push_bytes: push_bytes as u32 };
        fits.then_some(signature).ok_or_else(|| Stop::unsupported("a dispatch beyond the device's limits"))
    }
}

pub struct Layout {
    pub signature: Signature,
    sets: Vec<vk::DescriptorSetLayout>,
    pub handle: vk::PipelineLayout,
}

impl Layout {
    pub fn new(objects: &mut Objects, signature: Signature) -> VkResult<Layout> {
        let (context, Signature { bindings, push_bytes }) = (objects.context.clone(), &signature);
        let device = &context.device;
        let sets = (0..bindings.keys().last().map_or(0, |&[set, _]| set + 1)).map(|set| {
            let entries = bindings.range([set, 0]..[set + 1, 0]).map(|(&[_, binding], &(kind, count))| {
                let entry = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(STAGES);
                entry.descriptor_type(kind).descriptor_count(count)
            });
            let entries: Vec<_> = entries.collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
            let created = unsafe { device.create_descriptor_set_layout(&info, None) };
            objects.keep(created, ash::Device::destroy_descriptor_set_layout)
        });
        let sets: Vec<_> = sets.collect::<VkResult<_>>()?;
        let ranges = [vk::PushConstantRange { stage_flags: STAGES, offset: 0, size: *push_bytes }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        let info = info.push_constant_ranges(&ranges[..usize::from(*push_bytes > 0)]);
        let created = unsafe { device.create_pipeline_layout(&info, None) };
        Ok(Layout { handle: objects.keep(created, ash::Device::destroy_pipeline_layout)?, signature, sets })
    }

    /// Sets that hold what the dispatch binds. Its memory is in `buffer`.
    pub fn bind(
        &self,
        objects: &mut Objects,
        buffer: vk::Buffer,
        images: &mut Images,
        dispatch: &Dispatch,
    ) -> Result<Vec<vk::DescriptorSet>, Stop> {
        let (context, bindings) = (objects.context.clone(), &self.signature.bindings);
        if bindings.is_empty() {
            return Ok(Vec::new());
        }
        let device = &context.device;
        let sizes: Vec<_> =
            bindings.values().map(|&(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(self.sets.len() as u32).pool_sizes(&sizes);
        let pool = objects
            .keep(unsafe { device.create_descriptor_pool(&info, None) }, ash::Device::destroy_descriptor_pool)?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&self.sets);
        let sets = unsafe { device.allocate_descriptor_sets(&info) }?;
        let write_to = |[set, binding, element]: [u32; 3]| {
            let &(kind, _) = bindings.get(&[set, binding])?;
            let write = vk::WriteDescriptorSet::default().dst_set(sets[set as usize]).dst_binding(binding);
            Some(write.dst_array_element(element).descriptor_type(kind))
        };
        let update = |write: vk::WriteDescriptorSet| unsafe { device.update_descriptor_sets(&[write], &[]) };
        for (write, bound) in dispatch.buffers.iter().filter_map(|bound| Some((write_to(bound.slot())?, bound))) {
            let (offset, range) = (bound.range.start as u64, bound.range.len() as u64);
            update(write.buffer_info(&[vk::DescriptorBufferInfo { buffer, offset, range }]));
        }
        for &Image { ref buffer, grid } in &dispatch.images {
            let Some(write) = write_to(buffer.slot()) else { continue };
            let (kind, texels) = (write.descriptor_type, Target { start: buffer.range.start, grid });
            if grid.dim == Dim::Buffer {
                update(write.texel_buffer_view(&[images.texel_buffer(
                    objects,
                    texels,
                    kind == Kind::STORAGE_TEXEL_BUFFER,
                )?]));
                continue;
            }
            let usage =
                if kind == Kind::STORAGE_IMAGE { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
            let state = dispatch.sampler(buffer.set, buffer.binding, buffer.element);
            let sampler = state.map_or(Ok(vk::Sampler::null()), |state| sampler(objects, state))?;
            let image_view = images.view(objects, &[texels], usage)?;
            update(write.image_info(&[vk::DescriptorImageInfo { sampler, image_view, image_layout: LAYOUT }]));
        }
        for (slot, state) in &dispatch.samplers {
            if let Some(write) = write_to(*slot).filter(|write| write.descriptor_type == Kind::SAMPLER) {
                update(write.image_info(&[vk::DescriptorImageInfo::default().sampler(sampler(objects, state)?)]));
            }
        }
        Ok(sets)
    }
}

pub fn compare_op(op: CompareOp) -> vk::CompareOp {
    vk::CompareOp::from_raw(op as i32)
}

fn sampler(objects: &mut Objects, state: &Sampler) -> VkResult<vk::Sampler> {
    let [u, v, w] = state.address.map(|mode| vk::SamplerAddressMode::from_raw(mode as i32));
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::from_raw(state.magnify as i32))
        .min_filter(vk::Filter::from_raw(state.minify as i32))
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(state.mipmap as i32))
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .mip_lod_bias(state.lod_bias)
        .compare_enable(state.compare.is_some())
        .compare_op(compare_op(state.compare.unwrap_or(CompareOp::Never)))
        .min_lod(state.min_lod)
        .max_lod(state.max_lod)
        .border_color(vk::BorderColor::from_raw(2 * state.border as i32 + i32::from(state.has_integer_border)))
        .unnormalized_coordinates(state.unnormalized);
    objects.keep(unsafe { objects.context.device.create_sampler(&info, None) }, ash::Device::destroy_sampler)
}
