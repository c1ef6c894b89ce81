//! How PTX is launched. For a result of another target, all is 0 or empty.

use tepui::ptx::Binding;

use crate::TepuiResult;
use crate::boundary::fill;

/// The entry "main" has one parameter: a block of bytes that holds the buffers, and then the push constants.
#[repr(C)]
#[derive(Default)]
pub struct TepuiPtxLaunch {
    pub argument_bytes: u32,
    pub push_constant_offset: u32,
    /// The shared memory to ask for at the launch.
    pub dynamic_shared_bytes: u32,
}

/// Buffers that follow each other in that block. Each is a 64-bit address, a 32-bit size and four unused bytes.
#[repr(C)]
pub struct TepuiPtxBinding {
    pub set: u32,
    pub binding: u32,
    pub count: u32,
    pub offset: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn tepui_ptx_launch(result: &TepuiResult) -> TepuiPtxLaunch {
    result.0.ptx.as_ref().map_or_else(TepuiPtxLaunch::default, |launch| TepuiPtxLaunch {
        argument_bytes: launch.argument_bytes,
        push_constant_offset: launch.push_constant_offset,
        dynamic_shared_bytes: launch.dynamic_shared_bytes(),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_ptx_layout(
    result: &TepuiResult,
    bindings: *mut TepuiPtxBinding,
    capacity: usize,
) -> usize {
    let laid_out = result.0.ptx.iter().flat_map(|launch| &launch.bindings);
    let laid_out =
        laid_out.map(|&Binding { set, binding, count, offset }| TepuiPtxBinding { set, binding, count, offset });
    unsafe { fill(bindings, capacity, laid_out) }
}
