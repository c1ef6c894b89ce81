//! Compilers, modules, stored IR and cancelling.

use std::ffi::c_char;

use tepui::ir::invalid;
use tepui::{Cancel, Config, Module, Pool, Target};

use crate::boundary::{call, destroy, make, required, text, write};
use crate::{TepuiRequest, TepuiResult, TepuiStatus};

/// A target and a schedule. It keeps warm tables for as many threads as have called it at once.
pub struct TepuiCompiler(pub(crate) Pool);

/// An entry point that has been read, to be specialised many times by the compiler that read it, or by an equal one.
pub struct TepuiModule(pub(crate) Module);

/// A shader in the binary form of the IR.
pub struct TepuiStored(Vec<u8>);

/// A flag that stops compiles.
pub struct TepuiCancel(Cancel);

/// Names a result in a cache. It covers the request, the target, the schedule and the library's version.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TepuiKey {
    pub bytes: [u8; 32],
}

pub(crate) unsafe fn flag<'a>(cancel: *const TepuiCancel) -> Option<&'a Cancel> {
    unsafe { cancel.as_ref() }.map(|cancel| &cancel.0)
}

/// `target` is named as on the command line, such as "gfx1100". `schedule` is TOML, or NULL for the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_compiler_create(
    target: *const c_char,
    schedule: *const c_char,
    compiler: *mut *mut TepuiCompiler,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        make(compiler, error, || {
            let target: Target = text(target, "target")?.ok_or_else(|| invalid!("`target` is NULL"))?.parse()?;
            let config = match text(schedule, "schedule")? {
                Some(schedule) => Config::of_target(target, schedule.parse()?),
                None => Config::new(target),
            };
            Ok([TepuiCompiler(Pool::new(config)?)])
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_compiler_destroy(compiler: *mut TepuiCompiler) {
    unsafe { destroy(compiler) }
}

/// Compiles one shader, on the calling thread. Here and below, `cancel` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_compile(
    compiler: *const TepuiCompiler,
    request: *const TepuiRequest,
    cancel: *const TepuiCancel,
    result: *mut *mut TepuiResult,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        make(result, error, || {
            let (pool, (input, options)) = (&required(compiler, "compiler")?.0, TepuiRequest::read(request)?);
            pool.with_compiler(flag(cancel), |compiler| Ok([TepuiResult(compiler.build(input, &options)?)]))
        })
    }
}

/// The key that tepui_compile would give its result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_key(
    compiler: *const TepuiCompiler,
    request: *const TepuiRequest,
    key: *mut TepuiKey,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        call(error, || {
            let (pool, (input, options)) = (&required(compiler, "compiler")?.0, TepuiRequest::read(request)?);
            write(key, TepuiKey { bytes: pool.config().key(input, &options).0 })
        })
    }
}

/// Reads the request's entry point. Its other options are left to each compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_module_read(
    compiler: *const TepuiCompiler,
    request: *const TepuiRequest,
    cancel: *const TepuiCancel,
    module: *mut *mut TepuiModule,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        make(module, error, || {
            let (pool, (bytes, options)) = (&required(compiler, "compiler")?.0, TepuiRequest::read_bytes(request)?);
            pool.with_compiler(flag(cancel), |compiler| Ok([TepuiModule(compiler.read(bytes, &options)?)]))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_module_destroy(module: *mut TepuiModule) {
    unsafe { destroy(module) }
}

/// Runs the schedule to the end of the stage `after`, or with NULL up to the back end. A compile of the stored bytes
/// goes on from there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_store(
    compiler: *const TepuiCompiler,
    request: *const TepuiRequest,
    after: *const c_char,
    cancel: *const TepuiCancel,
    stored: *mut *mut TepuiStored,
    error: *mut *mut c_char,
) -> TepuiStatus {
    unsafe {
        make(stored, error, || {
            let (pool, (bytes, options)) = (&required(compiler, "compiler")?.0, TepuiRequest::read_bytes(request)?);
            let after = text(after, "after")?;
            pool.with_compiler(flag(cancel), |compiler| Ok([TepuiStored(compiler.store(bytes, &options, after)?)]))
        })
    }
}

/// The bytes last as long as `stored`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_stored_bytes(stored: &TepuiStored, size: *mut usize) -> *const u8 {
    unsafe { size.write(stored.0.len()) };
    stored.0.as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_stored_destroy(stored: *mut TepuiStored) {
    unsafe { destroy(stored) }
}

#[unsafe(no_mangle)]
pub extern "C" fn tepui_cancel_create() -> *mut TepuiCancel {
    Box::into_raw(Box::new(TepuiCancel(Cancel::default())))
}

/// While the flag is raised, each call that was given it ends soon with TEPUI_STATUS_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn tepui_cancel_set(cancel: &TepuiCancel, is_raised: bool) {
    if is_raised { cancel.0.cancel() } else { cancel.0.reset() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_cancel_destroy(cancel: *mut TepuiCancel) {
    unsafe { destroy(cancel) }
}
