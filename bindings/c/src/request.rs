//! What a caller asks for.

use std::ffi::{c_char, c_void};

use tepui::ir::invalid;
use tepui::{Input, Options, Result, SpecValue, Stage};

use crate::TepuiModule;
use crate::boundary::{list, text};

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TepuiStage {
    /// In a request: whichever the entry point has.
    Any,
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// cbindgen:ignore
#[rustfmt::skip]
const STAGES: [(TepuiStage, Stage); 14] = {
    use {Stage as S, TepuiStage::*};
    [
        (Vertex, S::Vertex), (TessControl, S::TessControl), (TessEval, S::TessEval), (Geometry, S::Geometry),
        (Fragment, S::Fragment), (Compute, S::Compute), (Task, S::Task), (Mesh, S::Mesh),
        (RayGeneration, S::RayGeneration), (Intersection, S::Intersection), (AnyHit, S::AnyHit),
        (ClosestHit, S::ClosestHit), (Miss, S::Miss), (Callable, S::Callable),
    ]
};

impl From<Stage> for TepuiStage {
    fn from(stage: Stage) -> TepuiStage {
        STAGES.into_iter().find(|pair| pair.1 == stage).map_or(TepuiStage::Any, |pair| pair.0)
    }
}

/// The value of a specialisation constant.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TepuiSpecValue {
    pub id: u32,
    /// Cut to the constant's size. A float is given by its bits, and a boolean is true unless they are all 0.
    pub bits: u64,
}

/// A shader to compile. Start from zeros: each field but the input has a default. Nothing is kept after the call.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TepuiRequest {
    /// SPIR-V in either byte order and at any alignment, or the IR in its text or its binary form.
    pub bytes: *const c_void,
    pub size: usize,
    /// In place of the bytes.
    pub module: *const TepuiModule,
    /// The entry point. With NULL it is the only one, or else "main".
    pub entry: *const c_char,
    /// A TepuiStage, which tells apart entry points that share a name.
    pub stage: u32,
    /// The lanes that a subgroup must have. With 0 the target chooses.
    pub subgroup_size: u32,
    /// The last value for an id counts, and unknown ids are ignored.
    pub spec_values: *const TepuiSpecValue,
    pub spec_value_count: usize,
    /// Buffer accesses out of range read zero and write nothing.
    pub robust: bool,
    /// For RDNA. With NULL, all of it is derived from the shader.
    pub state: *const TepuiPipelineState,
}

#[cfg(feature = "rdna")]
use crate::rdna::TepuiPipelineState;
/// cbindgen:ignore
#[cfg(not(feature = "rdna"))]
type TepuiPipelineState = c_void;

impl TepuiRequest {
    pub(crate) unsafe fn read<'a>(request: *const TepuiRequest) -> Result<(Input<'a>, Options)> {
        let request = unsafe { crate::boundary::required(request, "request") }?;
        let input = match unsafe { request.module.as_ref() } {
            Some(_) if request.size > 0 => return Err(invalid!("a request has both bytes and a module")),
            Some(TepuiModule(module)) => Input::Module(module),
            None => Input::Bytes(unsafe { list(request.bytes.cast(), request.size, "bytes") }?),
        };
        let stage = STAGES.into_iter().find(|pair| pair.0 as u32 == request.stage).map(|pair| pair.1);
        if stage.is_none() && request.stage != TepuiStage::Any as u32 {
            return Err(invalid!("{} is no TepuiStage", request.stage));
        }
        let values = unsafe { list(request.spec_values, request.spec_value_count, "spec_values") }?;
        let mut options = Options { stage, subgroup_size: request.subgroup_size, ..Options::default() };
        options.entry = unsafe { text(request.entry, "entry") }?.map(str::to_owned);
        options.spec_values.extend(values.iter().map(|value| (value.id, SpecValue::Bits(value.bits))));
        options.robust = request.robust;
        #[cfg(feature = "rdna")]
        if let Some(state) = unsafe { request.state.as_ref() } {
            options.state = unsafe { state.read() }?;
        }
        Ok((input, options))
    }

    /// For the calls that take no module.
    pub(crate) unsafe fn read_bytes<'a>(request: *const TepuiRequest) -> Result<(&'a [u8], Options)> {
        match unsafe { TepuiRequest::read(request) }? {
            (Input::Bytes(bytes), options) => Ok((bytes, options)),
            (Input::Module(_), _) => Err(invalid!("this call takes bytes, and not a module")),
        }
    }
}
