//! Fixed-function state, and the commands of a draw.

use ash::vk;
use tepui_core::shader::Stage;

use super::context::Context;
use super::descriptors::compare_op;
use super::images::{self, Images, LAYOUT};
use super::objects::Objects;
use crate::device::Stop;
use crate::draw::{ColorState, Draw, GraphicsPipeline, State, StencilFace, Topology, Viewport};
use crate::texel::Format;

/// Refuses what would make a pipeline invalid.
pub fn check(context: &Context, pipeline: &GraphicsPipeline) -> Result<(), Stop> {
    let (has, state) = (|stage| pipeline.shader(stage).is_some(), &pipeline.state);
    let is_tessellated = state.topology == Topology::PatchList;
    let fits = has(Stage::Vertex) != has(Stage::Mesh)
        && [has(Stage::TessControl), has(Stage::TessEval)] == [is_tessellated; 2]
        && (has(Stage::Mesh) || !has(Stage::Task))
        && !has(Stage::Compute);
    if !fits {
        return Err(Stop::fail("the stages of the pipeline do not fit each other, or its topology"));
    }
    if has(Stage::Mesh) {
        context.require(vk::EXT_MESH_SHADER_NAME)?;
    }
    let is_readable = |format| {
        context
            .format_properties(images::format(format))
            .buffer_features
            .contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
    };
    match state.attributes.iter().find(|attribute| !is_readable(attribute.format)) {
        Some(attribute) => Err(Stop::unsupported(format_args!("{} vertices", attribute.format))),
        None => Ok(()),
    }
}

fn blend_state(color: &Option<ColorState>) -> vk::PipelineColorBlendAttachmentState {
    let Some(ColorState { blend, write_mask, .. }) = *color else { return Default::default() };
    let [(color_op, color), (alpha_op, alpha)] = blend.unwrap_or_default().map(|equation| {
        let factors = [equation.source, equation.destination].map(|factor| vk::BlendFactor::from_raw(factor as i32));
        (vk::BlendOp::from_raw(equation.op as i32), factors)
    });
    vk::PipelineColorBlendAttachmentState {
        blend_enable: blend.is_some().into(),
        src_color_blend_factor: color[0],
        dst_color_blend_factor: color[1],
        color_blend_op: color_op,
        src_alpha_blend_factor: alpha[0],
        dst_alpha_blend_factor: alpha[1],
        alpha_blend_op: alpha_op,
        color_write_mask: vk::ColorComponentFlags::from_raw(write_mask.into()),
    }
}

fn stencil_state(face: StencilFace) -> vk::StencilOpState {
    let ops = [face.fail, face.pass, face.depth_fail];
    let [fail_op, pass_op, depth_fail_op] = ops.map(|op| vk::StencilOp::from_raw(op as i32));
    let [compare_mask, write_mask, reference] = [face.compare_mask, face.write_mask, face.reference].map(u32::from);
    let compare_op = compare_op(face.compare);
    vk::StencilOpState { fail_op, pass_op, depth_fail_op, compare_op, compare_mask, write_mask, reference }
}

/// Shows `create` all of a pipeline but its stages and its layout.
pub fn with_info<T>(state: &State, create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> T) -> T {
    let bindings = (0..).zip(&state.vertex_bindings).map(|(binding, its)| vk::VertexInputBindingDescription {
        binding,
        stride: its.stride,
        input_rate: vk::VertexInputRate::from_raw(its.divisor.is_some().into()),
    });
    let attributes = state.attributes.iter().map(|attribute| vk::VertexInputAttributeDescription {
        location: attribute.location,
        binding: attribute.binding,
        format: images::format(attribute.format),
        offset: attribute.offset,
    });
    let (bindings, attributes): (Vec<_>, Vec<_>) = (bindings.collect(), attributes.collect());
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology as i32))
        .primitive_restart_enable(state.primitive_restart);
    let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(state.patch_control_points);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let (depth, stencil, bias) = (state.depth, state.stencil, state.depth.bias.unwrap_or_default());
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(depth.clamp)
        .rasterizer_discard_enable(state.discards_primitives)
        .polygon_mode(vk::PolygonMode::from_raw(state.polygon_mode as i32))
        .cull_mode(vk::CullModeFlags::from_raw(u32::from(state.culls_front) | u32::from(state.culls_back) << 1))
        .front_face(vk::FrontFace::from_raw(state.front_is_clockwise.into()))
        .depth_bias_enable(depth.bias.is_some())
        .depth_bias_constant_factor(bias.constant)
        .depth_bias_clamp(bias.clamp)
        .depth_bias_slope_factor(bias.slope)
        .line_width(state.line_width);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(state.samples));
    let tests = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(depth.test)
        .depth_write_enable(depth.write)
        .depth_compare_op(compare_op(depth.compare))
        .depth_bounds_test_enable(depth.bounds.is_some())
        .min_depth_bounds(depth.bounds.unwrap_or_default()[0])
        .max_depth_bounds(depth.bounds.unwrap_or_default()[1])
        .stencil_test_enable(stencil.test)
        .front(stencil_state(stencil.faces[0]))
        .back(stencil_state(stencil.faces[1]));
    let colors: Vec<_> = state.colors.iter().map(blend_state).collect();
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .logic_op_enable(state.logic_op.is_some())
        .logic_op(vk::LogicOp::from_raw(state.logic_op.map_or(0, |op| op.0.into())))
        .attachments(&colors)
        .blend_constants(state.blend_constant);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);

    let format = |color: &Option<ColorState>| images::format_of_planes(color.map(|color| color.format).as_slice());
    let formats: Vec<_> = state.colors.iter().map(format).collect();
    let planes = [depth.format, stencil.is_attached.then_some(Format::STENCIL)];
    let both = images::format_of_planes(&planes.into_iter().flatten().collect::<Vec<_>>());
    let [depth_format, stencil_format] = planes.map(|plane| plane.map_or(vk::Format::UNDEFINED, |_| both));
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(depth_format)
        .stencil_attachment_format(stencil_format);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&patches)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&tests)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic);
    create(info.push_next(&mut rendering))
}

/// A draw whose targets have images.
pub struct Pass<'a> {
    pipeline: &'a GraphicsPipeline,
    draw: &'a Draw,
    colors: Vec<vk::RenderingAttachmentInfo<'static>>,
    depth_stencil: [vk::RenderingAttachmentInfo<'static>; 2],
}

impl<'a> Pass<'a> {
    pub fn new(
        objects: &mut Objects,
        images: &mut Images,
        pipeline: &'a GraphicsPipeline,
        draw: &'a Draw,
    ) -> Result<Pass<'a>, Stop> {
        if draw.indices.as_ref().is_some_and(|indices| indices.bytes == 1) {
            objects.context.require(vk::EXT_INDEX_TYPE_UINT8_NAME)?;
        }
        // By default an attachment is loaded and stored.
        let mut attach = |planes: &[_], usage| {
            let view = if planes.is_empty() { Ok(vk::ImageView::null()) } else { images.view(objects, planes, usage) };
            view.map(|view| vk::RenderingAttachmentInfo::default().image_view(view).image_layout(LAYOUT))
        };
        let colors = draw.colors.iter().map(|target| attach(target.as_slice(), vk::ImageUsageFlags::COLOR_ATTACHMENT));
        let (colors, planes) = (colors.collect::<Result<_, _>>()?, [draw.depth, draw.stencil]);
        let both =
            attach(&planes.into_iter().flatten().collect::<Vec<_>>(), vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT)?;
        Ok(Pass { pipeline, draw, colors, depth_stencil: planes.map(|plane| plane.map(|_| both).unwrap_or_default()) })
    }

    /// The memory is in `buffer`.
    pub fn record(&self, context: &Context, commands: vk::CommandBuffer, buffer: vk::Buffer, [x, y, z]: [u32; 3]) {
        let (device, Draw { vertex_buffers, indices, elements, instances, size, .. }) = (&context.device, self.draw);
        let area = vk::Rect2D::default().extent(vk::Extent2D { width: size[0], height: size[1] });
        let info = vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&self.colors);
        let info = info.depth_attachment(&self.depth_stencil[0]).stencil_attachment(&self.depth_stencil[1]);
        let Viewport { corner, size: [width, height], depths: [min_depth, max_depth] } =
            self.pipeline.state.viewport.unwrap_or(Viewport::whole(*size));
        let viewport = vk::Viewport { x: corner[0], y: corner[1], width, height, min_depth, max_depth };
        let (count, copies) = (elements.len() as u32, instances.len() as u32);
        unsafe {
            device.cmd_begin_rendering(commands, &info);
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[area]);
            for (binding, range) in (0..).zip(vertex_buffers) {
                let (start, size) = ([range.start as u64], [range.len() as u64]);
                device.cmd_bind_vertex_buffers2(commands, binding, &[buffer], &start, Some(&size), None);
            }
            match indices {
                _ if self.pipeline.shader(Stage::Mesh).is_some() => {
                    context.meshes().cmd_draw_mesh_tasks(commands, x, y, z)
                }
                Some(indices) => {
                    let types = [vk::IndexType::UINT8_EXT, vk::IndexType::UINT16, vk::IndexType::UINT32];
                    device.cmd_bind_index_buffer(
                        commands,
                        buffer,
                        indices.range.start as u64,
                        types[indices.bytes / 2],
                    );
                    device.cmd_draw_indexed(
                        commands,
                        count,
                        copies,
                        elements.start,
                        indices.base_vertex,
                        instances.start,
                    );
                }
                None => device.cmd_draw(commands, count, copies, elements.start, instances.start),
            }
            device.cmd_end_rendering(commands);
        }
    }
}
