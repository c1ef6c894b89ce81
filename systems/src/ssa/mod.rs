//! Turns variables into SSA values.

mod aggregates;
mod convert_from_ssa;
mod lower_vars_to_ssa;
mod slots;
mod webs;

pub use convert_from_ssa::convert_from_ssa;
pub use lower_vars_to_ssa::lower_vars_to_ssa;
