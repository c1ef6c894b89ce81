//! The Vulkan layer, on lavapipe.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use ash::{ext, khr, vk};
use tepui::{Compiler, Options, Target};

use crate::spirv::bytes;
use crate::{TEPUI, output};

const LAYER: &str = "VK_LAYER_TEPUI_optimize";
const SOFTMAX: &[u8] = include_bytes!("../../examples/softmax.comp.spv");

/// A command that runs under so many copies of the layer, each of which is given what the one before it made.
fn under_layers(scratch: &Path, count: usize) -> Command {
    let library = std::env::current_exe().unwrap().with_file_name("libtepui_layer.so");
    let manifest = include_str!("../../bindings/vulkan/tepui_layer.json");
    let names: Vec<String> = (0..count).map(|copy| format!("{LAYER}{}", "_again".repeat(copy))).collect();
    for name in &names {
        let folder = scratch.join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::copy(&library, folder.join("libtepui_layer.so")).unwrap();
        fs::write(folder.join("tepui_layer.json"), manifest.replace(LAYER, name)).unwrap();
    }
    let mut command = Command::new("with-lavapipe");
    command.env("VK_LAYER_PATH", std::env::join_paths(names.iter().map(|name| scratch.join(name))).unwrap());
    command.env("VK_INSTANCE_LAYERS", names.join(":")).current_dir(scratch);
    command
}

/// The layer's lines, from a command that must succeed.
fn log_of(command: &mut Command) -> Vec<String> {
    let ran = command.output().unwrap();
    let log = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success(), "{}\n{log}", String::from_utf8_lossy(&ran.stdout));
    log.lines().filter_map(|line| line.strip_prefix("tepui: ")).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs glslang and lavapipe"]
fn scripts_pass_under_the_layer_and_are_recorded_if_asked() {
    let (scratch, root) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let scripts = ["examples/triangle.amber", "tests/outside/scripts/atomics.amber"].map(|path| root.join(path));
    let run = |variables: &[(&str, &str)]| {
        let mut command = under_layers(scratch.path(), 1);
        command.args([TEPUI, "run", "--on", "vulkan", "--unoptimised"]).args(&scripts);
        log_of(command.envs(variables.iter().copied()))
    };
    assert_eq!(run(&[]), [""; 0]);
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1, "nothing is written unasked");

    let log = run(&[("TEPUI_LAYER_LOG", "all"), ("TEPUI_LAYER_RECORD", "seen")]);
    let name = |line: &str| line.split([':', '\t']).next().unwrap().to_owned();
    let optimised: BTreeSet<_> = log.iter().map(|line| name(line.strip_prefix("optimised ").expect(line))).collect();
    let path = scratch.path().join("seen/list.tsv");
    let list = fs::read_to_string(&path).unwrap();
    assert!(optimised.len() >= 3, "{log:?}");
    assert_eq!(list.lines().map(name).collect::<BTreeSet<_>>(), optimised);
    let mut bench = Command::new(TEPUI);
    let table = output(bench.args(["bench", "-C", "seen", "-l", "seen/list.tsv"]).current_dir(&scratch));
    assert!(optimised.iter().all(|name| table.contains(name)), "{table}");

    run(&[("TEPUI_LAYER_RECORD", "seen")]);
    let log = run(&[("TEPUI_LAYER_RECORD", "seen/list.tsv")]);
    assert!(!log.is_empty() && log.iter().all(|line| line.starts_with("cannot record")), "{log:?}");
    assert_eq!(fs::read_to_string(&path).unwrap(), list);
}

const THREADS: u32 = 4;
const FRAGMENT: &str = "plain.spv";

#[test]
#[ignore = "needs glslang and lavapipe"]
fn each_way_to_make_a_shader_reaches_the_driver_optimised() {
    const IS_INNER: &str = "TEPUI_UNDER_LAYER";
    if std::env::var_os(IS_INNER).is_some() {
        return make_shaders();
    }
    let scratch = tempfile::tempdir().unwrap();
    let source = "#version 450\nlayout(location = 0) out vec4 color; void main() { vec4 v = vec4(1); color = v + v; }";
    fs::write(scratch.path().join("plain.frag"), source).unwrap();
    output(Command::new("glslang").args(["-V", "plain.frag", "-o", FRAGMENT]).current_dir(&scratch));
    let mut command = under_layers(scratch.path(), 2);
    command.arg(std::env::current_exe().unwrap()).args(["--ignored", "--nocapture", "each_way_to_make_a_shader"]);
    let log = log_of(command.env("TEPUI_LAYER_RECORD", ".").env(IS_INNER, "1"));
    assert_eq!(log.len(), 2, "{log:?}");
    assert!(log.iter().all(|line| line.starts_with("passed through")), "{log:?}");

    // The first copy records what the application gave, and the second what the first made of it.
    let list = fs::read_to_string(scratch.path().join("list.tsv")).unwrap();
    let check = |given: &[u8], expected: BTreeSet<String>| {
        let optimised = bytes(Compiler::new(Target::Spirv).optimize(given, &Options::default()).unwrap());
        assert_ne!(given, optimised);
        for module in [given, &optimised] {
            let rows = list.lines().map(|line| line.split_once('\t').unwrap());
            let uses = rows.filter(|(name, _)| fs::read(scratch.path().join(name)).unwrap() == module);
            assert_eq!(uses.map(|row| row.1.to_owned()).collect::<BTreeSet<_>>(), expected);
        }
    };
    check(SOFTMAX, (1..=3 * THREADS).map(|size| format!("0={size}\t{}", if size % 3 == 2 { 8 } else { 0 })).collect());
    check(&fs::read(scratch.path().join(FRAGMENT)).unwrap(), ["\t0".to_owned()].into());
}

/// Each thread makes a compute shader in three ways, each with a workgroup size of its own. Then come a fragment
/// shader that is chained into a library, and a module that is cut short.
#[allow(unsafe_code, reason = "calls Vulkan")]
fn make_shaders() {
    let read = |bytes: &[u8]| ash::util::read_spv(&mut std::io::Cursor::new(bytes)).unwrap();
    let (words, fragment) = (read(SOFTMAX), read(&fs::read(FRAGMENT).unwrap()));
    let compute = vk::ShaderStageFlags::COMPUTE;
    unsafe {
        let library = ash::Entry::load().unwrap();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = library.create_instance(&instance, None).unwrap();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [
            ext::shader_object::NAME,
            khr::maintenance5::NAME,
            khr::pipeline_library::NAME,
            ext::graphics_pipeline_library::NAME,
        ]
        .map(|name| name.as_ptr());
        let mut libraries =
            vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default().graphics_pipeline_library(true);
        let mut objects = vk::PhysicalDeviceShaderObjectFeaturesEXT::default().shader_object(true);
        let mut chained = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
        let mut core =
            vk::PhysicalDeviceVulkan13Features::default().subgroup_size_control(true).dynamic_rendering(true);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let info = info.push_next(&mut objects).push_next(&mut chained).push_next(&mut core).push_next(&mut libraries);
        let device = instance.create_device(instance.enumerate_physical_devices().unwrap()[0], &info, None).unwrap();
        let objects = ext::shader_object::Device::new(&instance, &device);
        assert!(instance.get_device_proc_addr(device.handle(), c"vkCreateRayTracingPipelinesKHR".as_ptr()).is_none());

        let buffer = vk::DescriptorSetLayoutBinding::default().descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        let bindings = [0, 1].map(|binding| buffer.binding(binding).descriptor_count(1).stage_flags(compute));
        let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let sets = [device.create_descriptor_set_layout(&set, None).unwrap()];
        let ranges = [vk::PushConstantRange::default().stage_flags(compute).size(8)];
        let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        let layout = device.create_pipeline_layout(&layout, None).unwrap();

        let make = |thread: u32| {
            let entries = [vk::SpecializationMapEntry::default().size(4)];
            let sizes = [1, 2, 3].map(|way| (3 * thread + way).to_ne_bytes());
            let constants = sizes.each_ref().map(|it| vk::SpecializationInfo::default().map_entries(&entries).data(it));
            let mut code = vk::ShaderModuleCreateInfo::default().code(&words);
            let module = device.create_shader_module(&code, None).unwrap();
            let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(8);
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(compute).name(c"main");
            let stages = [
                stage.module(module).specialization_info(&constants[0]),
                stage.push_next(&mut code).push_next(&mut size).specialization_info(&constants[1]),
            ];
            let infos = stages.map(|stage| vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout));
            device.create_compute_pipelines(vk::PipelineCache::null(), &infos, None).unwrap();
            assert_eq!(code.p_code, words.as_ptr(), "the application's structures stay as they are");
            assert_eq!(size.p_next, (&raw mut code).cast());
            device.destroy_shader_module(module, None);

            let info = vk::ShaderCreateInfoEXT::default().stage(compute).name(c"main").set_layouts(&sets);
            let info = info.push_constant_ranges(&ranges).code_type(vk::ShaderCodeTypeEXT::SPIRV).code(SOFTMAX);
            objects.create_shaders(&[info.specialization_info(&constants[2])], None).unwrap();
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|thread| drop(scope.spawn(move || make(thread)))));

        let mut code = vk::ShaderModuleCreateInfo::default().code(&fragment);
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::FRAGMENT).name(c"main");
        let (stages, depth) = ([stage.push_next(&mut code)], vk::PipelineDepthStencilStateCreateInfo::default());
        let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default()
            .flags(vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER);
        let info = vk::GraphicsPipelineCreateInfo::default().flags(vk::PipelineCreateFlags::LIBRARY_KHR).layout(layout);
        let info = info.stages(&stages).depth_stencil_state(&depth).push_next(&mut parts);
        device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None).unwrap();

        // Lavapipe does not read a module until a pipeline uses it.
        device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words[..5]), None).unwrap();
    }
}
