//! Tepui's lowering and optimisation passes. Each is a bevy system in a file of its own.

pub mod alu;
pub mod control;
pub mod io;
pub mod memory;
pub mod ssa;
pub mod variables;

use tepui_core::schedule::SystemInfo;

/// Every system of this crate, with the classes of ops that give it work.
pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    control::inline_functions [] "Inlines every call, and drops all functions but the entry point";
    control::unroll_loops [LOOP] "Unrolls loops whose iterations can be counted";
    control::opt_dce [] "Removes instructions and control flow that no effect depends on";
    ssa::lower_vars_to_ssa [DEREF_ACCESS] "Turns local variables with constant paths into SSA values";
    variables::opt_constant_vars [DEREF_ACCESS] "Reads constant data in place instead of from copies, and folds its loads";
    variables::split_var_copies [COPY] "Splits copies of aggregates into copies of scalars and vectors";
    variables::lower_var_copies [COPY] "Turns copies into loads and stores";
    variables::lower_indirect_derefs [DEREF_ACCESS] "Replaces dynamic indexing of short arrays by selects";
    variables::remove_dead_variables [] "Removes variables that are unused, or written but never read";
    io::lower_system_values [DEREF_ACCESS] "Builds system values from the few that hardware provides";
    io::lower_io [] "Turns derefs of inputs and outputs into accesses to slots";
    io::io_add_const_offset_to_base [IO] "Folds constant slot offsets into IO instructions";
    memory::lower_vars_to_explicit_types [] "Lays out scratch, shared and constant variables";
    memory::zero_shared_variables [] "Clears shared memory if a variable in it starts as zeros";
    memory::lower_image_derefs [IMAGE TEXTURE RAY] "Turns derefs of images, samplers and other descriptors into resources";
    memory::lower_explicit_io [DEREF] "Turns derefs into memory into addresses";
    memory::lower_mem_access_bit_sizes [MEMORY] "Reshapes loads and stores into those that a back end has";
    alu::lower_alu_to_scalar [] "Splits vector instructions and phis into scalars, and simplifies everything again";
    alu::lower_subgroups [SUBGROUP] "Reduces subgroup operations to those on 32 bits";
    alu::lower_alu [ALU] "Expands division, and the 8-, 16- and 64-bit ops that hardware lacks";
};

/// The default stages of these systems, in TOML. A back end's stages follow them.
pub const SCHEDULE: &str = include_str!("schedule.toml");
