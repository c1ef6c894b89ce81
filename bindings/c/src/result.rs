//! What any target's result holds.

use tepui::Compiled;
use tepui::ir::shader::{SlotSet, Usage};

use crate::boundary::{destroy, fill};
use crate::{TepuiKey, TepuiStage};

/// A compiled shader.
pub struct TepuiResult(pub(crate) Compiled);

/// Code, and what it needs in order to run. A figure is 0 where the target leaves it to a later compiler.
#[repr(C)]
pub struct TepuiInfo {
    pub key: TepuiKey,
    /// Machine code with its constant data, SPIR-V in little-endian words, or PTX with no NUL after it. It lasts as long
    /// as the result.
    pub code: *const u8,
    pub code_size: usize,
    pub stage: TepuiStage,
    pub workgroup_size: [u32; 3],
    pub subgroup_size: u32,
    /// For each lane.
    pub vector_registers: u32,
    /// For each subgroup.
    pub scalar_registers: u32,
    /// For each workgroup.
    pub shared_bytes: u32,
    /// For each invocation.
    pub scratch_bytes: u32,
    pub push_constant_bytes: u32,
    /// Whether the locations and the used bindings are known. SPIR-V keeps all that the module declares, and lists none.
    pub has_interface: bool,
    /// Location `n` is bit `n % 32` of word `n / 32`.
    pub inputs_read: [u32; 3],
    pub outputs_written: [u32; 3],
}

#[repr(C)]
pub struct TepuiBinding {
    pub set: u32,
    pub binding: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn tepui_result_info(result: &TepuiResult) -> TepuiInfo {
    let TepuiResult(shader) = result;
    let usage = shader.interface.as_ref().map_or_else(Usage::default, |interface| interface.usage);
    let numbered = |SlotSet(slots)| [0, 32, 64].map(|first| (slots >> first) as u32);
    TepuiInfo {
        key: TepuiKey { bytes: shader.key.0 },
        code: shader.code.as_ptr(),
        code_size: shader.code.len(),
        stage: shader.stage.into(),
        workgroup_size: shader.workgroup_size,
        subgroup_size: shader.subgroup_size,
        vector_registers: shader.vector_registers,
        scalar_registers: shader.scalar_registers,
        shared_bytes: shader.shared_bytes,
        scratch_bytes: shader.scratch_bytes,
        push_constant_bytes: shader.push_constant_bytes,
        has_interface: shader.interface.is_some(),
        inputs_read: numbered(usage.inputs_read),
        outputs_written: numbered(usage.outputs_written),
    }
}

/// The bindings that the code uses, in order. Like each function that takes a `capacity`, it writes at most that many,
/// and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_result_bindings(
    result: &TepuiResult,
    bindings: *mut TepuiBinding,
    capacity: usize,
) -> usize {
    let used = result.0.interface.iter().flat_map(|interface| &interface.bindings);
    unsafe { fill(bindings, capacity, used.map(|at| TepuiBinding { set: at.set, binding: at.binding })) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_result_destroy(result: *mut TepuiResult) {
    unsafe { destroy(result) }
}
