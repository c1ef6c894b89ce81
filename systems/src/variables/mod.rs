//! Systems that work on variables and their derefs.

mod lower_indirect_derefs;
mod lower_var_copies;
mod opt_constant_vars;
pub(crate) mod path;
mod remove_dead_variables;
mod split_var_copies;
mod uses;

pub use lower_indirect_derefs::lower_indirect_derefs;
pub use lower_var_copies::lower_var_copies;
pub use opt_constant_vars::opt_constant_vars;
pub use remove_dead_variables::remove_dead_variables;
pub use split_var_copies::split_var_copies;
