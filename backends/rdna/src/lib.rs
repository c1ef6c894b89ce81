//! Tepui's back end for AMD RDNA GPUs.

pub mod isa;
pub mod kernel;
pub mod object;
