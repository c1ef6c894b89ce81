//! Images, which are copied from the memory of a dispatch, and back if they can be written.
//!
//! Vulkan cannot copy a multisampled image. One must hold a single colour at first, and each pixel comes back resolved.

use ash::vk;
use tepui_core::shader::Dim;

use super::objects::Objects;
use crate::device::Stop;
use crate::dispatch::Grid;
use crate::draw::Target;
use crate::texel::{Channels, Format};

pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

pub fn format(format: Format) -> vk::Format {
    vk::Format::from_raw(format.vulkan.into())
}

/// The format of an image that has one plane, or depth and then stencil.
pub fn format_of_planes(planes: &[Format]) -> vk::Format {
    match planes {
        [] => vk::Format::UNDEFINED,
        &[only] => format(only),
        [depth, ..] if depth.widths == [16] => vk::Format::D16_UNORM_S8_UINT,
        [depth, ..] if depth.widths == [24] => vk::Format::D24_UNORM_S8_UINT,
        _ => vk::Format::D32_SFLOAT_S8_UINT,
    }
}

fn aspect(plane: &Target) -> vk::ImageAspectFlags {
    match plane.grid.format.channels {
        Channels::Depth => vk::ImageAspectFlags::DEPTH,
        Channels::Stencil => vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::COLOR,
    }
}

/// Its size without layers, and its layers.
fn extent(grid: Grid) -> (vk::Extent3D, u32) {
    let [width, height, count] = grid.extent;
    let (depth, layers) = if grid.dim == Dim::Three { (count, 1) } else { (1, count) };
    (vk::Extent3D { width, height, depth }, layers)
}

struct Image {
    planes: Vec<Target>,
    handle: vk::Image,
    view: vk::ImageView,
    is_written: bool,
    /// What a multisampled colour image is resolved into.
    resolved: Option<vk::Image>,
}

/// The images of one submission. The memory is in `buffer`.
pub struct Images {
    buffer: vk::Buffer,
    all: Vec<Image>,
}

impl Images {
    pub fn new(buffer: vk::Buffer) -> Images {
        Images { buffer, all: Vec::new() }
    }

    pub fn texel_buffer(
        &self,
        objects: &mut Objects,
        texels: Target,
        is_written: bool,
    ) -> Result<vk::BufferView, Stop> {
        use vk::FormatFeatureFlags as Feature;
        let (context, grid) = (objects.context.clone(), texels.grid);
        let needed = if is_written { Feature::STORAGE_TEXEL_BUFFER } else { Feature::UNIFORM_TEXEL_BUFFER };
        if !context.format_properties(format(grid.format)).buffer_features.contains(needed) {
            return Err(Stop::unsupported(format_args!("{} as a {needed:?}", grid.format)));
        }
        let info = vk::BufferViewCreateInfo::default().buffer(self.buffer).format(format(grid.format));
        let info = info.offset(texels.start as u64).range(grid.bytes() as u64);
        Ok(objects.keep(unsafe { context.device.create_buffer_view(&info, None) }, ash::Device::destroy_buffer_view)?)
    }

    /// The image of these planes, which must allow this use.
    pub fn view(
        &mut self,
        objects: &mut Objects,
        planes: &[Target],
        needed: vk::ImageUsageFlags,
    ) -> Result<vk::ImageView, Stop> {
        use vk::{FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
        let (context, grid) = (objects.context.clone(), planes[0].grid);
        let format = format_of_planes(&planes.iter().map(|plane| plane.grid.format).collect::<Vec<_>>());
        let features = context.format_properties(format).optimal_tiling_features;
        let uses = [
            (Feature::SAMPLED_IMAGE, Usage::SAMPLED),
            (Feature::STORAGE_IMAGE, Usage::STORAGE),
            (Feature::COLOR_ATTACHMENT, Usage::COLOR_ATTACHMENT),
            (Feature::DEPTH_STENCIL_ATTACHMENT, Usage::DEPTH_STENCIL_ATTACHMENT),
        ];
        let allowed = uses.into_iter().filter(|&(feature, _)| features.contains(feature)).map(|(_, usage)| usage);
        let usage = allowed.fold(Usage::TRANSFER_SRC | Usage::TRANSFER_DST, |all, usage| all | usage);
        if !usage.contains(needed) {
            return Err(Stop::unsupported(format_args!("{format:?} for {needed:?}")));
        }
        if let Some(known) = self.all.iter_mut().find(|image| image.planes == planes) {
            known.is_written |= needed != Usage::SAMPLED;
            return Ok(known.view);
        }
        let handle = create(objects, grid, format, usage)?;
        let resolves = grid.samples > 1 && aspect(&planes[0]) == vk::ImageAspectFlags::COLOR;
        let resolved = resolves.then(|| create(objects, Grid { samples: 1, ..grid }, format, usage)).transpose()?;
        let view_type = match (grid.dim, grid.arrayed) {
            (Dim::One, false) => vk::ImageViewType::TYPE_1D,
            (Dim::One, true) => vk::ImageViewType::TYPE_1D_ARRAY,
            (Dim::Three, _) => vk::ImageViewType::TYPE_3D,
            (Dim::Cube, false) => vk::ImageViewType::CUBE,
            (Dim::Cube, true) => vk::ImageViewType::CUBE_ARRAY,
            (_, false) => vk::ImageViewType::TYPE_2D,
            (_, true) => vk::ImageViewType::TYPE_2D_ARRAY,
        };
        let info = vk::ImageViewCreateInfo::default().image(handle).view_type(view_type).format(format);
        let created = unsafe { context.device.create_image_view(&info.subresource_range(whole(planes)), None) };
        let view = objects.keep(created, ash::Device::destroy_image_view)?;
        self.all.push(Image { planes: planes.to_vec(), handle, view, is_written: needed != Usage::SAMPLED, resolved });
        Ok(view)
    }

    pub fn upload(&self, device: &ash::Device, commands: vk::CommandBuffer, memory: &[u8]) -> Result<(), Stop> {
        for image @ Image { planes, handle, .. } in &self.all {
            barrier(device, commands, *handle, planes, vk::ImageLayout::UNDEFINED);
            if planes[0].grid.samples == 1 {
                unsafe { device.cmd_copy_buffer_to_image(commands, self.buffer, *handle, LAYOUT, &copies(planes)) };
            } else {
                planes.iter().try_for_each(|plane| image.clear(device, commands, plane, memory))?;
            }
            barrier(device, commands, *handle, planes, LAYOUT);
        }
        Ok(())
    }

    pub fn download(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        for &Image { ref planes, handle, resolved, .. } in self.all.iter().filter(|image| image.is_written) {
            let copies = copies(planes);
            barrier(device, commands, handle, planes, LAYOUT);
            if let Some(resolved) = resolved {
                let (layers, extent) = (copies[0].image_subresource, copies[0].image_extent);
                let region = vk::ImageResolve::default().src_subresource(layers).dst_subresource(layers).extent(extent);
                barrier(device, commands, resolved, planes, vk::ImageLayout::UNDEFINED);
                unsafe { device.cmd_resolve_image(commands, handle, LAYOUT, resolved, LAYOUT, &[region]) };
                barrier(device, commands, resolved, planes, LAYOUT);
            }
            if let Some(image) = resolved.or((planes[0].grid.samples == 1).then_some(handle)) {
                unsafe { device.cmd_copy_image_to_buffer(commands, image, LAYOUT, self.buffer, &copies) };
            }
        }
    }

    /// Gives each sample of a downloaded image the colour of its pixel.
    pub fn spread_samples(&self, memory: &mut [u8]) {
        for image in self.all.iter().filter(|image| image.is_written && image.resolved.is_some()) {
            let (bytes, Grid { format, samples, .. }) = (&mut memory[image.planes[0].range()], image.planes[0].grid);
            let pixels = bytes[..bytes.len() / samples as usize].to_vec();
            let spread = pixels.chunks(format.bytes()).flat_map(|pixel| std::iter::repeat_n(pixel, samples as usize));
            bytes.chunks_mut(format.bytes()).zip(spread).for_each(|(sample, pixel)| sample.copy_from_slice(pixel));
        }
    }
}

impl Image {
    fn clear(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        plane: &Target,
        memory: &[u8],
    ) -> Result<(), Stop> {
        let (format, bytes) = (plane.grid.format, &memory[plane.range()]);
        let (first, range) = (&bytes[..format.bytes()], [whole(&[*plane])]);
        if bytes.chunks(format.bytes()).any(|texel| texel != first) {
            return Err(Stop::unsupported("keeping a multisampled image, which cannot be copied"));
        }
        let uint32 = format.read(first);
        let both = vk::ClearDepthStencilValue { depth: f32::from_bits(uint32[0]), stencil: uint32[0] };
        match self.resolved {
            Some(_) => unsafe {
                device.cmd_clear_color_image(commands, self.handle, LAYOUT, &vk::ClearColorValue { uint32 }, &range)
            },
            None => unsafe { device.cmd_clear_depth_stencil_image(commands, self.handle, LAYOUT, &both, &range) },
        }
        Ok(())
    }
}

fn create(
    objects: &mut Objects,
    grid: Grid,
    format: vk::Format,
    usage: vk::ImageUsageFlags,
) -> Result<vk::Image, Stop> {
    let (context, (extent, layers)) = (objects.context.clone(), extent(grid));
    let image_type = match grid.dim {
        Dim::One => vk::ImageType::TYPE_1D,
        Dim::Three => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    };
    let info = vk::ImageCreateInfo::default()
        .flags(if grid.dim == Dim::Cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { Default::default() })
        .image_type(image_type)
        .format(format)
        .extent(extent)
        .mip_levels(grid.levels)
        .array_layers(layers)
        .samples(vk::SampleCountFlags::from_raw(grid.samples))
        .usage(usage);
    if !context.allows_image(&info) {
        return Err(Stop::unsupported(format_args!(
            "a {:?} image of {format:?} with {} samples",
            grid.extent, grid.samples
        )));
    }
    let device = &context.device;
    let image = objects.keep(unsafe { device.create_image(&info, None) }, ash::Device::destroy_image)?;
    let memory = objects.allocate(unsafe { device.get_image_memory_requirements(image) }, Default::default())?;
    unsafe { device.bind_image_memory(image, memory, 0) }?;
    Ok(image)
}

/// One for each level of each plane.
fn copies(planes: &[Target]) -> Vec<vk::BufferImageCopy> {
    let copy = |plane: &Target, mip_level| {
        let (start, grid) = plane.grid.level(mip_level)?;
        let ((image_extent, layer_count), aspect_mask) = (extent(grid), aspect(plane));
        let image_subresource = vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer: 0, layer_count };
        let buffer_offset = (plane.start + start) as u64;
        Some(vk::BufferImageCopy { buffer_offset, image_subresource, image_extent, ..Default::default() })
    };
    planes.iter().flat_map(|plane| (0..).map_while(move |level| copy(plane, level))).collect()
}

fn whole(planes: &[Target]) -> vk::ImageSubresourceRange {
    let aspects = planes.iter().fold(vk::ImageAspectFlags::empty(), |all, plane| all | aspect(plane));
    let range = vk::ImageSubresourceRange::default().aspect_mask(aspects);
    range.level_count(vk::REMAINING_MIP_LEVELS).layer_count(vk::REMAINING_ARRAY_LAYERS)
}

/// Orders every use of an image.
fn barrier(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    image: vk::Image,
    planes: &[Target],
    old: vk::ImageLayout,
) {
    let barrier = vk::ImageMemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        .old_layout(old)
        .new_layout(LAYOUT)
        .image(image)
        .subresource_range(whole(planes));
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    unsafe { device.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]) };
}
