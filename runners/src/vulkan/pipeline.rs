//! Shader modules and pipelines.

use std::ffi::CString;
use std::io::Cursor;
use std::sync::Arc;

use ash::vk;
use tepui_core::shader::Stage;

use super::Cached;
use super::context::Context;
use super::descriptors::{Layout, Signature};
use super::graphics;
use super::objects::Objects;
use super::reflect::Interface;
use crate::device::{Pipeline, Stop};
use crate::dispatch::Dispatch;
use crate::draw::GraphicsPipeline;

pub struct Built {
    pub layout: Layout,
    pub pipeline: vk::Pipeline,
    _objects: Objects,
}

/// The layout follows from what is bound, so the pipeline is built when that is known.
pub struct Program {
    /// A compute pipeline is one with only a compute shader, whose state is ignored.
    pub description: GraphicsPipeline,
    subgroup_size: u32,
    interface: Interface,
    built: Option<Built>,
}

/// What the description of a stage points to.
struct Module {
    handle: vk::ShaderModule,
    entry: CString,
    places: Vec<vk::SpecializationMapEntry>,
    values: Vec<u8>,
}

impl Module {
    fn new(objects: &mut Objects, Pipeline { spirv, entry, spec_constants, .. }: &Pipeline) -> Result<Module, Stop> {
        let words = ash::util::read_spv(&mut Cursor::new(spirv)).map_err(Stop::fail)?;
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        let created = unsafe { objects.context.device.create_shader_module(&info, None) };
        let place =
            |(&constant_id, index): (_, u32)| vk::SpecializationMapEntry { constant_id, offset: 4 * index, size: 4 };
        Ok(Module {
            handle: objects.keep(created, ash::Device::destroy_shader_module)?,
            entry: CString::new(entry.as_str()).map_err(Stop::fail)?,
            places: spec_constants.keys().zip(0..).map(place).collect(),
            values: spec_constants.values().flat_map(|value| value.to_le_bytes()).collect(),
        })
    }
}

fn stage_flag(stage: Stage) -> Result<vk::ShaderStageFlags, Stop> {
    Ok(match stage {
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::TessControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessEval => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        Stage::Task => vk::ShaderStageFlags::TASK_EXT,
        Stage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        _ => return Err(Stop::unsupported("ray tracing")),
    })
}

impl Program {
    /// `sizes` are the subgroup sizes that may be used.
    pub fn new(context: &Context, description: GraphicsPipeline, sizes: &[u32]) -> Result<Program, Stop> {
        if description.state.vertex_bindings.iter().any(|binding| binding.divisor.is_some_and(|divisor| divisor != 1)) {
            return Err(Stop::unsupported("vertex divisors other than 1"));
        }
        let (mut interface, mut subgroup_size) = (Interface::default(), 0);
        for (stage, shader) in &description.shaders {
            interface.add(&shader.spirv)?;
            // Only a compute shader can be given a size.
            subgroup_size =
                shader.subgroup_size(if *stage == Stage::Compute { sizes } else { &context.subgroup_sizes[..1] })?;
        }
        interface.check_support(context)?;
        Ok(Program { description, subgroup_size, interface, built: None })
    }

    pub fn build_for(&mut self, context: &Arc<Context>, dispatch: &Dispatch) -> Result<&Built, Stop> {
        let signature = Signature::new(context, &self.interface, dispatch)?;
        let built = match self.built.take().filter(|built| built.layout.signature == signature) {
            Some(built) => built,
            None => self.build(context, signature, vk::PipelineCache::null())?,
        };
        Ok(self.built.insert(built))
    }

    pub fn compile(&self, context: &Arc<Context>, dispatch: &Dispatch) -> Result<Cached, Stop> {
        let (mut objects, signature) = (Objects::new(context), Signature::new(context, &self.interface, dispatch)?);
        let created = unsafe { context.device.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default(), None) };
        let cache = objects.keep(created, ash::Device::destroy_pipeline_cache)?;
        let (bindings, push_constant_bytes) = (signature.bindings().collect(), signature.push_bytes);
        let _built = self.build(context, signature, cache)?;
        Ok(Cached {
            data: unsafe { context.device.get_pipeline_cache_data(cache) }?,
            bindings,
            push_constant_bytes,
            _built,
        })
    }

    fn build(&self, context: &Arc<Context>, signature: Signature, cache: vk::PipelineCache) -> Result<Built, Stop> {
        let (mut objects, shaders) = (Objects::new(context), &self.description.shaders);
        let layout = Layout::new(&mut objects, signature)?;
        let modules =
            shaders.iter().map(|(_, shader)| Module::new(&mut objects, shader)).collect::<Result<Vec<_>, _>>()?;
        let constants =
            modules.iter().map(|it| vk::SpecializationInfo::default().map_entries(&it.places).data(&it.values));
        let constants: Vec<_> = constants.collect();
        let stages = shaders.iter().zip(&modules).zip(&constants).map(|(((stage, _), module), constants)| {
            let info = vk::PipelineShaderStageCreateInfo::default().module(module.handle).name(&module.entry);
            Ok(info.stage(stage_flag(*stage)?).specialization_info(constants))
        });
        let stages = stages.collect::<Result<Vec<_>, Stop>>()?;
        let created = if let [(Stage::Compute, shader)] = &shaders[..] {
            let size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
            let (mut size, mut stage) = (size.required_subgroup_size(self.subgroup_size), stages[0]);
            if shader.full_subgroups {
                stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
            if context.subgroup_sizes.len() > 1 {
                stage = stage.push_next(&mut size);
            }
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
            unsafe { context.device.create_compute_pipelines(cache, &[info], None) }
        } else {
            graphics::with_info(&self.description.state, |info| {
                let info = info.stages(&stages).layout(layout.handle);
                unsafe { context.device.create_graphics_pipelines(cache, &[info], None) }
            })
        };
        let pipeline =
            objects.keep(created.map(|all| all[0]).map_err(|(_, error)| error), ash::Device::destroy_pipeline)?;
        Ok(Built { layout, pipeline, _objects: objects })
    }
}
