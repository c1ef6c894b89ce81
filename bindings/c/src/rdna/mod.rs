//! What only a library with the RDNA back end has.

mod launch;
mod state;

use std::ffi::c_char;

pub use launch::*;
pub use state::*;
use tepui::Linker;

use crate::boundary::{call, make, required, write};
use crate::compiler::flag;
use crate::{TepuiCancel, TepuiCompiler, TepuiKey, TepuiRequest, TepuiResult, TepuiStatus};

/// Compiles a vertex and a fragment shader for each other. `results` has room for two, which come in that order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_link(
    compiler: *const TepuiCompiler,
    vertex: *const TepuiRequest,
    fragment: *const TepuiRequest,
    cancel: *const TepuiCancel,
    results: *mut *mut TepuiResult,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        make(results, error, || {
            let pool = &required(compiler, "compiler")?.0;
            let shaders = [TepuiRequest::read(vertex)?, TepuiRequest::read(fragment)?];
            let shaders = shaders.each_ref().map(|(input, options)| (*input, options));
            Ok(pool.link(shaders, flag(cancel))?.map(TepuiResult))
        })
    }
}

/// The two keys that tepui_rdna_link would give its results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_rdna_link_keys(
    compiler: *const TepuiCompiler,
    vertex: *const TepuiRequest,
    fragment: *const TepuiRequest,
    keys: *mut TepuiKey,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        call(error, || {
            let config = required(compiler, "compiler")?.0.config();
            let shaders = [TepuiRequest::read(vertex)?, TepuiRequest::read(fragment)?];
            let shaders = shaders.each_ref().map(|(input, options)| (*input, options));
            write(keys.cast(), Linker::keys(config, shaders).map(|key| TepuiKey { bytes: key.0 }))
        })
    }
}
