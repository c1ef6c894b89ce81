//! The instance and the device.

use std::ffi::CStr;
use std::sync::Mutex;

use ash::vk;

use crate::device::Stop;

pub struct Context {
    pub device: ash::Device,
    pub queue: Mutex<vk::Queue>,
    pub queue_family: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The usual one first.
    pub subgroup_sizes: Vec<u32>,
    /// The extensions that it would have enabled.
    pub missing: Vec<&'static CStr>,
    pub is_timed: bool,
    physical: vk::PhysicalDevice,
    instance: Instance,
}

struct Instance {
    handle: ash::Instance,
    _library: ash::Entry,
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe { self.handle.destroy_instance(None) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        unsafe { self.device.destroy_device(None) }
    }
}

impl Context {
    pub fn open(is_timed: bool) -> Result<Context, Stop> {
        let library =
            unsafe { ash::Entry::load() }.map_err(|error| Stop::Fail(format!("no Vulkan loader: {error}")))?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = Instance { handle: unsafe { library.create_instance(&info, None) }?, _library: library };
        let handle = &instance.handle;
        let suitable = |physical| {
            let needed = vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS;
            let families = unsafe { handle.get_physical_device_queue_family_properties(physical) };
            let family = families.iter().position(|family| family.queue_flags.contains(needed))?;
            let version = unsafe { handle.get_physical_device_properties(physical) }.api_version;
            (version >= vk::API_VERSION_1_3).then_some((physical, family as u32))
        };
        let found = unsafe { handle.enumerate_physical_devices() }?.into_iter().find_map(suitable);
        let (physical, queue_family) = found.ok_or(Stop::fail("no device has Vulkan 1.3"))?;

        let (mut core11, mut core13) =
            (vk::PhysicalDeviceVulkan11Properties::default(), vk::PhysicalDeviceVulkan13Properties::default());
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut core11).push_next(&mut core13);
        unsafe { handle.get_physical_device_properties2(physical, &mut properties) };
        let limits = properties.properties.limits;
        let mut subgroup_sizes = vec![core11.subgroup_size];
        let others = (0..8).map(|power| 1 << power).filter(|&size| size != core11.subgroup_size);
        subgroup_sizes
            .extend(others.filter(|size| (core13.min_subgroup_size..=core13.max_subgroup_size).contains(size)));
        let memory = unsafe { handle.get_physical_device_memory_properties(physical) };
        let (device, missing) = create_device(handle, physical, queue_family, !is_timed)?;
        let queue = Mutex::new(unsafe { device.get_device_queue(queue_family, 0) });
        Ok(Context {
            device,
            queue,
            queue_family,
            limits,
            memory,
            subgroup_sizes,
            missing,
            is_timed,
            physical,
            instance,
        })
    }

    pub fn require(&self, extension: &CStr) -> Result<(), Stop> {
        if self.missing.contains(&extension) { Err(Stop::unsupported(extension.to_string_lossy())) } else { Ok(()) }
    }

    pub fn has_16_bit_varyings(&self) -> bool {
        let mut core11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut core11);
        unsafe { self.instance.handle.get_physical_device_features2(self.physical, &mut features) };
        core11.storage_input_output16 != 0
    }

    pub fn meshes(&self) -> ash::ext::mesh_shader::Device {
        ash::ext::mesh_shader::Device::new(&self.instance.handle, &self.device)
    }

    pub fn allows_image(&self, info: &vk::ImageCreateInfo) -> bool {
        let &vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, .. } = info;
        let instance = &self.instance.handle;
        let limits = unsafe {
            instance.get_physical_device_image_format_properties(
                self.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        };
        limits.is_ok_and(|vk::ImageFormatProperties { max_extent: most, max_array_layers, sample_counts, .. }| {
            let fits = extent.width <= most.width && extent.height <= most.height && extent.depth <= most.depth;
            fits && info.array_layers <= max_array_layers && sample_counts.contains(info.samples)
        })
    }

    pub fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        unsafe { self.instance.handle.get_physical_device_format_properties(self.physical, format) }
    }
}

/// Also gives the extensions that are missing.
fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
    is_robust: bool,
) -> Result<(ash::Device, Vec<&'static CStr>), Stop> {
    let available = unsafe { instance.enumerate_device_extension_properties(physical) }?;
    let (mut extensions, mut missing) = (Vec::new(), Vec::new());
    let mut features = vk::PhysicalDeviceFeatures2::default();
    let mut enable = |name: Option<&'static CStr>| {
        let is_there = |name| available.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        extensions.extend(name.filter(|&name| is_there(name)).map(CStr::as_ptr));
        missing.extend(name.filter(|&name| !is_there(name)));
        name.is_none_or(is_there)
    };
    enable(Some(vk::EXT_SHADER_STENCIL_EXPORT_NAME));
    enable(Some(vk::EXT_POST_DEPTH_COVERAGE_NAME));
    enable(Some(vk::EXT_SHADER_SUBGROUP_BALLOT_NAME));
    enable(Some(vk::EXT_SHADER_SUBGROUP_VOTE_NAME));
    macro_rules! chain {
        ($($structure:ident $(of $extension:ident)?),+) => {$(
            let mut structure = vk::$structure::default();
            if enable(None$(.or(Some(vk::$extension)))?) {
                features = features.push_next(&mut structure);
            }
        )+};
    }
    chain!(
        PhysicalDeviceVulkan11Features,
        PhysicalDeviceVulkan12Features,
        PhysicalDeviceVulkan13Features,
        PhysicalDeviceDepthClampZeroOneFeaturesEXT of EXT_DEPTH_CLAMP_ZERO_ONE_NAME,
        PhysicalDeviceFragmentShaderBarycentricFeaturesKHR of KHR_FRAGMENT_SHADER_BARYCENTRIC_NAME,
        PhysicalDeviceFragmentShaderInterlockFeaturesEXT of EXT_FRAGMENT_SHADER_INTERLOCK_NAME,
        PhysicalDeviceIndexTypeUint8FeaturesEXT of EXT_INDEX_TYPE_UINT8_NAME,
        PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT of EXT_PRIMITIVE_TOPOLOGY_LIST_RESTART_NAME,
        PhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD of AMD_SHADER_EARLY_AND_LATE_FRAGMENT_TESTS_NAME,
        PhysicalDeviceShaderQuadControlFeaturesKHR of KHR_SHADER_QUAD_CONTROL_NAME,
        PhysicalDeviceShaderAtomicFloatFeaturesEXT of EXT_SHADER_ATOMIC_FLOAT_NAME,
        PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR of KHR_SHADER_MAXIMAL_RECONVERGENCE_NAME,
        PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR of KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_NAME,
        PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR of KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_NAME
    );
    unsafe { instance.get_physical_device_features2(physical, &mut features) };
    features.features.robust_buffer_access &= u32::from(is_robust);
    // Its other features need further extensions.
    let mut meshes = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true).task_shader(true);
    if enable(Some(vk::EXT_MESH_SHADER_NAME)) {
        features = features.push_next(&mut meshes);
    }
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    Ok((unsafe { instance.create_device(physical, &info.push_next(&mut features), None) }?, missing))
}
