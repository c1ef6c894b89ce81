//! The lifetimes of Vulkan objects.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use super::context::Context;

/// Vulkan objects that are destroyed together, the youngest first.
pub struct Objects {
    pub context: Arc<Context>,
    destructors: Vec<Destructor>,
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

impl Objects {
    pub fn new(context: &Arc<Context>) -> Objects {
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
