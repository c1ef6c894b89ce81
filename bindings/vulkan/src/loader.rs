//! Takes our place in the loader's chains of instances and devices.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::{Arc, Mutex};

use ash::vk::{self, Handle};

use crate::optimizer::Optimizer;
use crate::recorder::Recorder;
use crate::{chain, commands, lock};

const INTERFACE_VERSION: u32 = 2;

static INSTANCES: Mutex<BTreeMap<usize, Instance>> = Mutex::new(BTreeMap::new());
static DEVICES: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
struct Instance {
    handle: vk::Instance,
    next_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// Found while the instance is made. Later the loader answers with the first layer's, which would call us again.
    destroy: vk::PFN_vkDestroyInstance,
}

pub struct Device {
    handle: vk::Device,
    next_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub optimizer: Optimizer,
    pub recorder: Option<Recorder>,
    /// The names of the live modules that were recorded.
    pub recorded: Mutex<HashMap<vk::ShaderModule, String>>,
}

impl Device {
    pub unsafe fn of(handle: vk::Device) -> Option<Arc<Device>> {
        lock(&DEVICES).get(&unsafe { key(handle) }?).cloned()
    }

    /// A command of the next layer or the driver. `F` must be its type.
    pub unsafe fn next<F: Copy>(&self, name: &CStr) -> Option<F> {
        unsafe { typed((self.next_proc_addr)(self.handle, name.as_ptr())) }
    }
}

unsafe fn typed<F: Copy>(command: vk::PFN_vkVoidFunction) -> Option<F> {
    command.map(|command| unsafe { std::mem::transmute_copy(&command) })
}

/// The loader's table, with which a handle starts. An instance shares it with its physical devices.
unsafe fn key(handle: impl Handle) -> Option<usize> {
    unsafe { (handle.as_raw() as *const usize).as_ref().copied() }
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    kind: u32,
    next: *mut c_void,
    version: u32,
    instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// How `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo` start. `layers` is there if `function` is 0.
#[repr(C)]
struct LoaderInfo {
    kind: vk::StructureType,
    next: *const c_void,
    function: u32,
    layers: *const NextLayer,
}

/// `VkLayerDeviceLink`, or `VkLayerInstanceLink`, whose last field means something else.
#[repr(C)]
struct NextLayer {
    next: *const NextLayer,
    instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Each layer takes the head of the loader's list.
unsafe fn take_next_layer<'a>(first: *const c_void, kind: vk::StructureType) -> Option<&'a NextLayer> {
    unsafe {
        let infos = chain::links(first).filter(|link| link.0 == kind);
        let info = infos.map(|link| link.1.cast::<LoaderInfo>().cast_mut()).find(|&info| (*info).function == 0)?;
        let layer = (*info).layers.as_ref()?;
        (*info).layers = layer.next;
        Some(layer)
    }
}

#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
unsafe extern "system" fn negotiate(negotiation: &mut Negotiation) -> vk::Result {
    if negotiation.version < INTERFACE_VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = INTERFACE_VERSION;
    negotiation.instance_proc_addr = Some(instance_proc_addr);
    negotiation.device_proc_addr = Some(device_proc_addr);
    negotiation.physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

unsafe fn untyped(command: *const ()) -> vk::PFN_vkVoidFunction {
    unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(command) }
}

unsafe extern "system" fn instance_proc_addr(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    unsafe {
        untyped(match CStr::from_ptr(name).to_bytes() {
            b"vkGetInstanceProcAddr" => instance_proc_addr as _,
            b"vkGetDeviceProcAddr" => device_proc_addr as _,
            b"vkCreateInstance" => create_instance as _,
            b"vkDestroyInstance" => destroy_instance as _,
            b"vkCreateDevice" => create_device as _,
            _ => {
                let next = lock(&INSTANCES).get(&key(instance)?)?.next_proc_addr;
                return next(instance, name);
            }
        })
    }
}

unsafe extern "system" fn device_proc_addr(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    unsafe {
        let name = CStr::from_ptr(name);
        // A command that the device lacks must stay missing.
        let next = Device::of(device)?.next(name)?;
        let ours = match name.to_bytes() {
            b"vkGetDeviceProcAddr" => Some(device_proc_addr as _),
            b"vkDestroyDevice" => Some(destroy_device as _),
            _ => commands::named(name),
        };
        ours.map_or(Some(next), |ours| untyped(ours))
    }
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    instance: *mut vk::Instance,
) -> vk::Result {
    let create = || unsafe {
        let next = take_next_layer(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)?.instance_proc_addr;
        let create: vk::PFN_vkCreateInstance = typed(next(vk::Instance::null(), c"vkCreateInstance".as_ptr()))?;
        let result = create(info, allocator, instance);
        if result == vk::Result::SUCCESS {
            let destroy = typed(next(*instance, c"vkDestroyInstance".as_ptr()))?;
            lock(&INSTANCES).insert(key(*instance)?, Instance { handle: *instance, next_proc_addr: next, destroy });
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    unsafe {
        let Some(next) = key(instance).and_then(|key| lock(&INSTANCES).remove(&key)) else { return };
        (next.destroy)(instance, allocator);
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    handle: *mut vk::Device,
) -> vk::Result {
    let create = || unsafe {
        let instance = lock(&INSTANCES).get(&key(physical)?)?.handle;
        let next = take_next_layer(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
        let next_proc_addr = next.device_proc_addr?;
        let create: vk::PFN_vkCreateDevice = typed((next.instance_proc_addr)(instance, c"vkCreateDevice".as_ptr()))?;
        let result = create(physical, info, allocator, handle);
        if result == vk::Result::SUCCESS {
            let (optimizer, recorder) = (Optimizer::from_environment(), Recorder::from_environment());
            let device = Device { handle: *handle, next_proc_addr, optimizer, recorder, recorded: Mutex::default() };
            lock(&DEVICES).insert(key(*handle)?, Arc::new(device));
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: *const vk::AllocationCallbacks) {
    unsafe {
        let Some(device) = key(handle).and_then(|key| lock(&DEVICES).remove(&key)) else { return };
        if let Some(destroy) = device.next::<vk::PFN_vkDestroyDevice>(c"vkDestroyDevice") {
            destroy(handle, allocator);
        }
    }
}
