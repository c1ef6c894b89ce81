//! Texel buffers, which are views of the dispatch's memory, and images, which are copied from it and back.

use ash::prelude::VkResult;
use ash::vk;
use tepui_core::shader::Dim;

use super::context::Context;
use super::submit::Objects;
use crate::device::Stop;
use crate::dispatch::{Grid, Image};

const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn format(grid: Grid) -> vk::Format {
    vk::Format::from_raw(grid.format.vulkan.into())
}

/// Checks that what is bound fits the kind of descriptor, and that the device can use it so.
pub fn check(context: &Context, kind: vk::DescriptorType, grid: Option<Grid>) -> Result<(), Stop> {
    use vk::{DescriptorType as Kind, FormatFeatureFlags as Feature};
    let mismatch = || Stop::Fail(format!("what is bound is no {kind:?}"));
    let grid = grid.ok_or_else(mismatch)?;
    let has = context.format_properties(format(grid));
    let is_supported = match (kind, grid.dim == Dim::Buffer) {
        (Kind::UNIFORM_TEXEL_BUFFER, true) => has.buffer_features.contains(Feature::UNIFORM_TEXEL_BUFFER),
        (Kind::STORAGE_TEXEL_BUFFER, true) => has.buffer_features.contains(Feature::STORAGE_TEXEL_BUFFER),
        (Kind::STORAGE_IMAGE, false) => has.optimal_tiling_features.contains(Feature::STORAGE_IMAGE),
        _ => return Err(mismatch()),
    };
    match grid.samples {
        1 if is_supported => Ok(()),
        1 => Err(Stop::unsupported(format_args!("{} as a {kind:?}", grid.format))),
        _ => Err(Stop::unsupported("multisampled images, which cannot be copied")),
    }
}

/// The images of one dispatch, each with its place in the buffer that holds the memory.
pub struct Images {
    buffer: vk::Buffer,
    copies: Vec<(vk::Image, vk::BufferImageCopy)>,
}

impl Images {
    pub fn new(buffer: vk::Buffer) -> Images {
        Images { buffer, copies: Vec::new() }
    }

    /// Completes a descriptor write, and performs it.
    pub fn bind(&mut self, objects: &mut Objects, image: &Image, write: vk::WriteDescriptorSet) -> VkResult<()> {
        let (context, grid, offset) = (objects.context.clone(), image.grid, image.buffer.range.start as u64);
        let device = &context.device;
        let view_type = match (grid.dim, grid.arrayed) {
            (Dim::One, false) => vk::ImageViewType::TYPE_1D,
            (Dim::One, true) => vk::ImageViewType::TYPE_1D_ARRAY,
            (Dim::Two | Dim::Subpass, false) => vk::ImageViewType::TYPE_2D,
            (Dim::Two | Dim::Subpass, true) => vk::ImageViewType::TYPE_2D_ARRAY,
            (Dim::Three, _) => vk::ImageViewType::TYPE_3D,
            (Dim::Cube, false) => vk::ImageViewType::CUBE,
            (Dim::Cube, true) => vk::ImageViewType::CUBE_ARRAY,
            (Dim::Buffer, _) => {
                let info = vk::BufferViewCreateInfo::default().buffer(self.buffer).format(format(grid));
                let created =
                    unsafe { device.create_buffer_view(&info.offset(offset).range(grid.bytes() as u64), None) };
                let views = [objects.keep(created, ash::Device::destroy_buffer_view)?];
                unsafe { device.update_descriptor_sets(&[write.texel_buffer_view(&views)], &[]) };
                return Ok(());
            }
        };
        let shared = self.copies.iter().find(|(_, copy)| copy.buffer_offset == offset).map(|&(image, _)| image);
        let image = shared.map_or_else(|| self.create(objects, grid, offset), Ok)?;
        let info = vk::ImageViewCreateInfo::default().image(image).view_type(view_type).format(format(grid));
        let created = unsafe { device.create_image_view(&info.subresource_range(whole()), None) };
        let image_view = objects.keep(created, ash::Device::destroy_image_view)?;
        let views = [vk::DescriptorImageInfo { image_view, image_layout: LAYOUT, ..Default::default() }];
        unsafe { device.update_descriptor_sets(&[write.image_info(&views)], &[]) };
        Ok(())
    }

    fn create(&mut self, objects: &mut Objects, grid: Grid, buffer_offset: u64) -> VkResult<vk::Image> {
        let (context, [width, height, count]) = (objects.context.clone(), grid.extent);
        let (image_type, depth, layer_count) = match grid.dim {
            Dim::One => (vk::ImageType::TYPE_1D, 1, count),
            Dim::Three => (vk::ImageType::TYPE_3D, count, 1),
            _ => (vk::ImageType::TYPE_2D, 1, count),
        };
        let (device, image_extent) = (&context.device, vk::Extent3D { width, height, depth });
        let info = vk::ImageCreateInfo::default()
            .flags(if grid.dim == Dim::Cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { Default::default() })
            .image_type(image_type)
            .format(format(grid))
            .extent(image_extent)
            .mip_levels(1)
            .array_layers(layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(
                vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
            );
        let image = objects.keep(unsafe { device.create_image(&info, None) }, ash::Device::destroy_image)?;
        let memory = objects.allocate(unsafe { device.get_image_memory_requirements(image) }, Default::default())?;
        unsafe { device.bind_image_memory(image, memory, 0) }?;
        let image_subresource = vk::ImageSubresourceLayers { aspect_mask: COLOR, layer_count, ..Default::default() };
        let copy = vk::BufferImageCopy { buffer_offset, image_subresource, image_extent, ..Default::default() };
        self.copies.push((image, copy));
        Ok(image)
    }

    pub fn upload(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        for &(image, copy) in &self.copies {
            barrier(device, commands, image, vk::ImageLayout::UNDEFINED);
            unsafe { device.cmd_copy_buffer_to_image(commands, self.buffer, image, LAYOUT, &[copy]) };
            barrier(device, commands, image, LAYOUT);
        }
    }

    pub fn download(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        for &(image, copy) in &self.copies {
            barrier(device, commands, image, LAYOUT);
            unsafe { device.cmd_copy_image_to_buffer(commands, image, LAYOUT, self.buffer, &[copy]) };
        }
    }
}

fn whole() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(vk::REMAINING_ARRAY_LAYERS)
}

/// Orders every use of an image.
fn barrier(device: &ash::Device, commands: vk::CommandBuffer, image: vk::Image, old_layout: vk::ImageLayout) {
    let barrier = vk::ImageMemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        .old_layout(old_layout)
        .new_layout(LAYOUT)
        .image(image)
        .subresource_range(whole());
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    unsafe { device.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]) };
}
