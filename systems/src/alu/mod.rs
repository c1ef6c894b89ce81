//! Systems that reduce arithmetic to what hardware has.

mod division;
mod expansion;
mod float;
mod int64;
mod lower_alu;
mod lower_alu_to_scalar;
mod lower_alu_width;
mod lower_bit_size;
mod lower_bool_to_int32;
mod lower_doubles;
mod lower_int64;
mod lower_matrices;
mod lower_subgroups;
mod opt_idiv_const;
mod opt_pack_16;

pub use lower_alu::lower_alu;
pub use lower_alu_to_scalar::lower_alu_to_scalar;
pub use lower_alu_width::lower_alu_width;
pub use lower_bit_size::lower_bit_size;
pub use lower_bool_to_int32::lower_bool_to_int32;
pub use lower_doubles::lower_doubles;
pub use lower_int64::lower_int64;
pub use lower_matrices::lower_matrices;
pub use lower_subgroups::lower_subgroups;
pub use opt_idiv_const::opt_idiv_const;
pub use opt_pack_16::opt_pack_16;
