//! How a result is launched. For a result of another target, each list is empty.

use std::ffi::c_char;

use tepui::rdna::kernel::{ArgumentKind, Binding, UserSgpr};

use super::state::KINDS;
use crate::boundary::fill;
use crate::{TepuiBindingLayout, TepuiResult};

/// What a user SGPR or a kernel argument holds. An address in one register is its low half.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum TepuiContent {
    Unused,
    /// The address of the kernel arguments. For this and the next two, the index is 0 or 1, for the low or high half.
    Arguments,
    Scratch,
    Rings,
    /// The set with this index: in a register its address, and among the arguments its descriptors.
    DescriptorSet,
    /// The address of a table that has the address of each set.
    DescriptorSetTable,
    /// In a register their address, and among the arguments their bytes.
    PushConstants,
    /// The push constant dword with this index.
    PushConstantDword,
    /// In a register the number of workgroups along the axis with this index, and among the arguments all three.
    WorkgroupCount,
    VertexBuffers,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    VertexState,
    FragmentState,
}

#[repr(C)]
pub struct TepuiUserSgpr {
    pub content: TepuiContent,
    pub index: u32,
}

/// A range of the kernel arguments, in bytes.
#[repr(C)]
pub struct TepuiArgument {
    pub content: TepuiContent,
    pub index: u32,
    pub offset: u32,
    pub size: u32,
}

#[repr(C)]
pub struct TepuiRegister {
    /// Such as "RSRC1" or "SPI_PS_INPUT_ENA".
    pub name: [c_char; 32],
    pub value: u32,
}

/// What a vertex shader needs beside its registers.
#[repr(C)]
#[derive(Default)]
pub struct TepuiVertexLaunch {
    /// A bit for each vertex buffer that has a descriptor in the table of TEPUI_CONTENT_VERTEX_BUFFERS.
    pub vertex_buffers: u32,
    /// The bits are the locations of attributes instead.
    pub descriptor_per_attribute: bool,
    pub passthrough: bool,
    pub reads_primitive_id: bool,
}

/// The registers that a driver programs for this shader alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_registers(
    result: &TepuiResult,
    registers: *mut TepuiRegister,
    capacity: usize,
) -> usize {
    let named = result.0.rdna.iter().flat_map(|launch| launch.registers()).map(|(text, value)| {
        let mut name = [0; 32];
        name[..31].iter_mut().zip(text.bytes()).for_each(|(letter, byte)| *letter = byte as c_char);
        TepuiRegister { name, value }
    });
    unsafe { fill(registers, capacity, named) }
}

/// What s0, s1, ... must hold; in a vertex shader, s8, s9, ...
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_user_sgprs(
    result: &TepuiResult,
    sgprs: *mut TepuiUserSgpr,
    capacity: usize,
) -> usize {
    let contents = result.0.rdna.iter().flat_map(|launch| &launch.user_sgprs).map(|&sgpr| {
        let (content, index) = match sgpr {
            UserSgpr::Unused => (TepuiContent::Unused, 0),
            UserSgpr::Arguments { high } => (TepuiContent::Arguments, high.into()),
            UserSgpr::Scratch { high } => (TepuiContent::Scratch, high.into()),
            UserSgpr::Rings { high } => (TepuiContent::Rings, high.into()),
            UserSgpr::DescriptorSet(set) => (TepuiContent::DescriptorSet, set),
            UserSgpr::DescriptorSetTable => (TepuiContent::DescriptorSetTable, 0),
            UserSgpr::PushConstants => (TepuiContent::PushConstants, 0),
            UserSgpr::PushConstantDword(dword) => (TepuiContent::PushConstantDword, dword),
            UserSgpr::WorkgroupCount(axis) => (TepuiContent::WorkgroupCount, axis),
            UserSgpr::VertexBuffers => (TepuiContent::VertexBuffers, 0),
            UserSgpr::BaseVertex => (TepuiContent::BaseVertex, 0),
            UserSgpr::BaseInstance => (TepuiContent::BaseInstance, 0),
            UserSgpr::DrawIndex => (TepuiContent::DrawIndex, 0),
            UserSgpr::ViewIndex => (TepuiContent::ViewIndex, 0),
            UserSgpr::VertexState => (TepuiContent::VertexState, 0),
            UserSgpr::FragmentState => (TepuiContent::FragmentState, 0),
        };
        TepuiUserSgpr { content, index }
    });
    unsafe { fill(sgprs, capacity, contents) }
}

/// What lies behind TEPUI_CONTENT_ARGUMENTS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_arguments(
    result: &TepuiResult,
    arguments: *mut TepuiArgument,
    capacity: usize,
) -> usize {
    let ranges = result.0.rdna.iter().flat_map(|launch| &launch.arguments).map(|argument| {
        let (content, index) = match argument.kind {
            ArgumentKind::DescriptorSet(set) => (TepuiContent::DescriptorSet, set),
            ArgumentKind::PushConstants => (TepuiContent::PushConstants, 0),
            ArgumentKind::WorkgroupCounts => (TepuiContent::WorkgroupCount, 0),
        };
        TepuiArgument { content, index, offset: argument.offset, size: argument.size }
    });
    unsafe { fill(arguments, capacity, ranges) }
}

/// Where the code expects each binding, used or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_layout(
    result: &TepuiResult,
    bindings: *mut TepuiBindingLayout,
    capacity: usize,
) -> usize {
    let laid_out = result.0.rdna.iter().flat_map(|launch| &launch.bindings);
    let laid_out = laid_out.map(|&Binding { set, binding, kind, offset, count, .. }| {
        let kind = KINDS.iter().take_while(|&&known| known != kind).count() as u32;
        TepuiBindingLayout { set, binding, kind, count, offset }
    });
    unsafe { fill(bindings, capacity, laid_out) }
}

#[unsafe(no_mangle)]
pub extern "C" fn tepui_rdna_vertex_launch(result: &TepuiResult) -> TepuiVertexLaunch {
    result.0.rdna.as_ref().map_or_else(TepuiVertexLaunch::default, |launch| TepuiVertexLaunch {
        vertex_buffers: launch.vertex.vertex_buffers,
        descriptor_per_attribute: launch.vertex.descriptor_per_attribute,
        passthrough: launch.vertex.passthrough,
        reads_primitive_id: launch.vertex.reads_primitive_id,
    })
}

/// SPI_PS_INPUT_CNTL_0 and those after it, which join a fragment shader's inputs to a vertex shader's outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_input_controls(
    vertex: &TepuiResult,
    fragment: &TepuiResult,
    controls: *mut u32,
    capacity: usize,
) -> usize {
    let Some((before, after)) = vertex.0.rdna.as_ref().zip(fragment.0.rdna.as_ref()) else { return 0 };
    unsafe { fill(controls, capacity, after.fragment.spi_ps_input_cntl(&before.vertex, after.chip)) }
}
