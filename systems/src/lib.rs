//! Tepui's lowering and optimisation passes. Each is a bevy system in a file of its own.

pub mod io;
pub mod memory;
pub mod variables;

use tepui_core::schedule::SystemInfo;

/// Every system of this crate, with the classes of ops that give it work.
pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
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
    memory::lower_explicit_io [DEREF] "Turns derefs into memory into addresses";
    memory::lower_mem_access_sizes [MEMORY] "Reshapes loads and stores into those that a back end has";
};
