//! Turns variables into SSA values.

mod lower_vars_to_ssa;
mod slots;

pub use lower_vars_to_ssa::lower_vars_to_ssa;
