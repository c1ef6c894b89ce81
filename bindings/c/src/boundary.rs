//! What every call needs on its way in and out: pointers checked, and errors and panics turned into a status.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::panic::PanicHookInfo;
use std::sync::OnceLock;

use tepui::ir::invalid;
use tepui::{Error, Result};

/// How a call ended. The compiler can be used again after any of these.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TepuiStatus {
    Ok,
    /// The input or an argument breaks the rules.
    Invalid,
    /// The input is valid, but uses a feature that the target lacks.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    Cancelled,
    /// A fault of the compiler.
    Internal,
}

/// Frees the message of an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tepui_error_destroy(error: *mut c_char) {
    if !error.is_null() {
        drop(unsafe { CString::from_raw(error) });
    }
}

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Keeps Rust from printing our panics. A static library may share its runtime with other Rust code, whose panics go
/// on as before.
fn silence_panics() {
    type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;
    static OTHERS: OnceLock<Hook> = OnceLock::new();
    OTHERS.get_or_init(|| {
        let others = std::panic::take_hook();
        std::panic::set_hook(Box::new(|panic| {
            if let Some(others) = OTHERS.get().filter(|_| !IS_IN_CALL.get()) {
                others(panic);
            }
        }));
        others
    });
}

/// Runs the body of a function that can fail.
pub(crate) unsafe fn call(error: *mut *mut c_char, body: impl FnOnce() -> Result<()>) -> TepuiStatus {
    let outcome = tepui::catch_panic(|| {
        silence_panics();
        IS_IN_CALL.set(true);
        body()
    });
    IS_IN_CALL.set(false);
    if !error.is_null() {
        let message = outcome.as_ref().err().and_then(|it| CString::new(it.to_string().replace('\0', " ")).ok());
        unsafe { error.write(message.map_or(std::ptr::null_mut(), CString::into_raw)) };
    }
    match outcome {
        Ok(()) => TepuiStatus::Ok,
        Err(Error::Invalid(_)) => TepuiStatus::Invalid,
        Err(Error::Unsupported(_)) => TepuiStatus::Unsupported,
        Err(Error::Limit(_)) => TepuiStatus::Limit,
        Err(Error::Cancelled) => TepuiStatus::Cancelled,
        Err(Error::Internal(_)) => TepuiStatus::Internal,
    }
}

/// Runs the body of a function that makes `N` objects.
pub(crate) unsafe fn make<T, const N: usize>(
    outputs: *mut *mut T,
    error: *mut *mut c_char,
    body: impl FnOnce() -> Result<[T; N]>,
) -> TepuiStatus {
    let outputs = outputs.cast::<[*mut T; N]>();
    unsafe {
        call(error, || {
            write(outputs, [std::ptr::null_mut(); N])?;
            write(outputs, body()?.map(|object| Box::into_raw(Box::new(object))))
        })
    }
}

pub(crate) unsafe fn write<T>(output: *mut T, value: T) -> Result<()> {
    if output.is_null() {
        return Err(invalid!("an output is NULL"));
    }
    unsafe { output.write(value) };
    Ok(())
}

pub(crate) unsafe fn destroy<T>(object: *mut T) {
    if !object.is_null() {
        drop(unsafe { Box::from_raw(object) });
    }
}

pub(crate) unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| invalid!("`{name}` is NULL"))
}

pub(crate) unsafe fn list<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(invalid!("`{name}` is NULL")),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(invalid!("`{name}` cannot have {count} elements")),
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// There is none for NULL.
pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| invalid!("`{name}` is not UTF-8"))
}

/// Writes as many items as there is room for, and counts them all.
pub(crate) unsafe fn fill<T>(room: *mut T, capacity: usize, items: impl IntoIterator<Item = T>) -> usize {
    let capacity = if room.is_null() { 0 } else { capacity };
    items.into_iter().fold(0, |count, item| {
        if count < capacity {
            unsafe { room.add(count).write(item) };
        }
        count + 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_is_not_printed() {
        static REPORTS: std::sync::Mutex<u32> = std::sync::Mutex::new(0);
        std::panic::set_hook(Box::new(|_| *REPORTS.lock().unwrap() += 1));
        let mut error = std::ptr::null_mut();
        let status = unsafe { call(&mut error, || panic!("two\nlines")) };
        let ours = *REPORTS.lock().unwrap();
        std::panic::catch_unwind(|| panic!("the host's own")).unwrap_err();
        drop(std::panic::take_hook());
        assert_eq!((status, ours, *REPORTS.lock().unwrap()), (TepuiStatus::Internal, 0, 1));
        assert_eq!(unsafe { CStr::from_ptr(error) }, c"internal error: the compiler panicked: two lines");
    }
}
