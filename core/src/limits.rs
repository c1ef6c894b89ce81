//! Bounds on the input. Each is far above what real shaders need.

/// Bytes in a module.
pub const MODULE_BYTES: usize = 64 << 20;
/// The id bound of a module, as in SPIR-V's universal limits.
pub const IDS: u32 = 4_194_303;
/// Depth of control flow, after inlining.
pub const NESTING: usize = 256;
/// Depth of a type.
pub const TYPE_NESTING: usize = 64;
/// Instructions in a function, after inlining and unrolling.
pub const INSTRUCTIONS: usize = 4 << 20;
/// Components in a vector.
pub const COMPONENTS: usize = 16;
