//! Tepui's C library. `include/tepui.h` is generated from this crate, and states the rules that callers must keep.

#![allow(unsafe_code, reason = "it is a foreign interface")]
#![allow(clippy::missing_safety_doc, reason = "the head of the header has one contract for all functions")]

mod boundary;
mod compiler;
#[cfg(feature = "ptx")]
mod ptx;
#[cfg(feature = "rdna")]
mod rdna;
mod request;
mod result;

use std::ffi::c_char;

pub use boundary::*;
pub use compiler::*;
#[cfg(feature = "ptx")]
pub use ptx::*;
#[cfg(feature = "rdna")]
pub use rdna::*;
pub use request::*;
pub use result::*;

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn tepui_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
