//! Systems that reduce arithmetic to what hardware has.

mod division;
mod float;
mod int64;
mod lower_alu;
mod lower_alu_to_scalar;
mod lower_subgroups;

pub use lower_alu::lower_alu;
pub use lower_alu_to_scalar::lower_alu_to_scalar;
pub use lower_subgroups::lower_subgroups;
