//! What a pipeline tells the compiler.

use tepui::ir::texel::Format;
use tepui::ir::{invalid, unsupported};
use tepui::rdna::kernel::DescriptorKind;
use tepui::rdna::state::{Attribute, BindingLayout, ColorTarget};
use tepui::{PipelineState, Result};

use crate::boundary::list;

/// As the offset of a binding: it follows the one before it.
pub const TEPUI_NEXT_OFFSET: u32 = 0xffff_ffff;

/// The hardware's descriptors, as RADV writes them.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum TepuiDescriptorKind {
    Buffer,
    /// It lies behind the push constants.
    DynamicBuffer,
    TexelBuffer,
    Sampler,
    /// A storage image.
    Image,
    /// A sampled image or an input attachment.
    Texture,
    /// A texture with its sampler.
    Combined,
}

/// cbindgen:ignore
#[rustfmt::skip]
pub(super) const KINDS: [DescriptorKind; 7] = {
    use DescriptorKind::*;
    [Buffer, DynamicBuffer, TexelBuffer, Sampler, Image, Texture, Combined]
};

/// An array of descriptors within a set.
#[repr(C)]
pub struct TepuiBindingLayout {
    pub set: u32,
    pub binding: u32,
    /// A TepuiDescriptorKind.
    pub kind: u32,
    pub count: u32,
    /// Bytes from the start of the set, a multiple of 16. In a result, a dynamic buffer's count from the push constants.
    pub offset: u32,
}

#[repr(C)]
pub struct TepuiAttribute {
    pub location: u32,
    pub binding: u32,
    pub offset: u32,
    /// A VkFormat.
    pub format: u32,
    pub stride: u32,
    pub per_instance: bool,
    /// How many instances each value serves, or 0 for all.
    pub divisor: u32,
}

#[repr(C)]
pub struct TepuiColorTarget {
    pub location: u32,
    /// A VkFormat.
    pub format: u32,
}

/// Resource layouts and fixed-function state. A list that is NULL is derived from the shader.
#[repr(C)]
pub struct TepuiPipelineState {
    pub bindings: *const TepuiBindingLayout,
    pub binding_count: usize,
    pub attributes: *const TepuiAttribute,
    pub attribute_count: usize,
    pub targets: *const TepuiColorTarget,
    pub target_count: usize,
    /// The least size of the push constants, which dynamic buffers follow.
    pub push_constant_bytes: u32,
    /// The fragment shader runs for each sample.
    pub sample_shading: bool,
    /// The vertex shader writes the view index as the layer.
    pub multiview: bool,
}

impl TepuiPipelineState {
    pub(crate) unsafe fn read(&self) -> Result<PipelineState> {
        let binding = |&TepuiBindingLayout { set, binding, kind, count, offset }: &_| {
            let kind = *KINDS.get(kind as usize).ok_or_else(|| invalid!("{kind} is no TepuiDescriptorKind"))?;
            Ok(BindingLayout { set, binding, kind, count, offset: (offset != TEPUI_NEXT_OFFSET).then_some(offset) })
        };
        let attribute = |&TepuiAttribute { location, binding, offset, format, stride, per_instance, divisor }: &_| {
            let (format, divisor) = (format_of(format)?, per_instance.then_some(divisor));
            Ok(Attribute { location, binding, offset, format, stride, divisor })
        };
        let target = |it: &TepuiColorTarget| Ok(ColorTarget { location: it.location, format: format_of(it.format)? });
        Ok(PipelineState {
            bindings: unsafe { convert(self.bindings, self.binding_count, "bindings", binding) }?,
            attributes: unsafe { convert(self.attributes, self.attribute_count, "attributes", attribute) }?,
            targets: unsafe { convert(self.targets, self.target_count, "targets", target) }?,
            push_constant_bytes: self.push_constant_bytes,
            sample_shading: self.sample_shading,
            multiview: self.multiview,
            ..PipelineState::default()
        })
    }
}

unsafe fn convert<T, U>(
    first: *const T,
    count: usize,
    name: &str,
    one: impl Fn(&T) -> Result<U>,
) -> Result<Option<Vec<U>>> {
    let items = unsafe { list(first, count, name) }?;
    (!first.is_null()).then(|| items.iter().map(one).collect()).transpose()
}

fn format_of(number: u32) -> Result<Format> {
    let format = Format::every().find(|format| u32::from(format.vulkan) == number);
    format.ok_or_else(|| unsupported!("the VkFormat {number}"))
}
