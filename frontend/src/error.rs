//! Errors while reading.

use tepui_core::Error;

/// The error is boxed so that a result fits in registers.
pub type Result<T = ()> = std::result::Result<T, Box<Error>>;

#[cold]
#[inline(never)]
pub fn make(kind: fn(String) -> Error, message: std::fmt::Arguments) -> Box<Error> {
    Box::new(kind(message.to_string()))
}

/// Refuses a malformed module.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::error::make(tepui_core::Error::Invalid, format_args!($($message)*))) };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            bail!($($message)*);
        }
    }};
}

/// Refuses a feature.
macro_rules! unsupported {
    ($($feature:tt)*) => {
        return Err($crate::error::make(tepui_core::Error::Unsupported, format_args!($($feature)*)))
    };
}

/// Refuses a module that is past a limit.
macro_rules! too_large {
    ($($message:tt)*) => { return Err($crate::error::make(tepui_core::Error::Limit, format_args!($($message)*))) };
}

/// Reads a word as one of the SPIR-V enums.
macro_rules! enumerant {
    ($kind:ident, $word:expr) => {{
        let word: u32 = $word;
        match rspirv::spirv::$kind::from_u32(word) {
            Some(value) => value,
            None => unsupported!("{} {word}", stringify!($kind)),
        }
    }};
}
