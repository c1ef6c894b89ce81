//! Bounds on the input. Each is far above what real shaders need.

/// Bytes in a module.
pub const MODULE_BYTES: usize = 64 << 20;
/// The id bound of a module, as in SPIR-V's universal limits.
pub const IDS: u32 = 4_194_303;
/// Depth of control flow after inlining, and of calls. A selection or a loop of SPIR-V, which nests 1,023, takes two.
pub const NESTING: usize = 4096;
/// Depth of a type.
pub const TYPE_NESTING: usize = 64;
/// Instructions in a function, after inlining and unrolling.
pub const INSTRUCTIONS: usize = 4 << 20;
/// Instructions that inlining copies, or that unrolling does, those that fold away included.
pub const COPIED: usize = 2 * INSTRUCTIONS;
/// Operands in a function. Phis multiply variables by the edges that carry them.
pub const OPERANDS: usize = 4 * INSTRUCTIONS;
/// The sum, over the breaks of a function, of the constructs that each leaves. Finding its target takes as long.
pub const CROSSINGS: usize = 8 * INSTRUCTIONS;
/// Components in a vector.
pub const COMPONENTS: usize = 16;
