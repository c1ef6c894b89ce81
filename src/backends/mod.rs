//! Fits each back end that comes with the compiler to [`Backend`](crate::Backend). Each is a cargo feature.

#[cfg(feature = "ptx")]
pub mod ptx;
#[cfg(feature = "rdna")]
pub mod rdna;
#[cfg(feature = "spirv")]
pub mod spirv;
