//! Tepui's back end for AMD RDNA GPUs.

pub mod check;
pub mod isa;
pub mod kernel;
pub mod object;
