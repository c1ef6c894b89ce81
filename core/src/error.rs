//! Why a shader was refused.

/// Why a shader was refused. Each message is one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input breaks the rules of its format.
    #[error("{0}")]
    Invalid(String),
    /// The input is valid, but uses the named feature.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The input is past a stated limit.
    #[error("too large: {0}")]
    Limit(String),
    /// A fault of the compiler.
    #[error("internal error: {0}")]
    Internal(String),
    /// The caller raised a [`Cancel`](crate::Cancel).
    #[error("cancelled")]
    Cancelled,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a system returns: whether it changed anything.
pub type Progress = Result<bool>;

/// Makes an [`Error::Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($argument:tt)*) => { $crate::Error::Invalid(format!($($argument)*)) };
}

/// Makes an [`Error::Unsupported`] from a format string.
#[macro_export]
macro_rules! unsupported {
    ($($argument:tt)*) => { $crate::Error::Unsupported(format!($($argument)*)) };
}
