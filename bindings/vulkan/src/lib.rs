//! A Vulkan layer that optimises an application's shaders as they are created. `docs/layer.md` says how to use it.
//!
//! Every `unsafe` function here trusts its arguments as far as Vulkan's rules of valid usage promise.

#[allow(unsafe_code, reason = "Vulkan's structures")]
mod chain;
#[allow(unsafe_code, reason = "Vulkan's commands")]
mod commands;
#[allow(unsafe_code, reason = "the loader's interface")]
mod loader;
mod optimizer;
mod recorder;
#[allow(unsafe_code, reason = "Vulkan's structures")]
mod rewrite;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// One write, so that the lines of threads do not mix. An application may have closed the stream.
fn log(message: &str) {
    let line = format!("tepui: {}\n", message.replace(char::is_control, " "));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// What our locks guard is sound at every step, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
