//! Systems that work on variables and their derefs.

mod alias;
mod lower_indirect_derefs;
mod lower_memcpy;
mod lower_var_copies;
mod lower_variable_initializers;
mod lower_vec3_to_vec4;
mod opt_combine_stores;
mod opt_constant_vars;
mod opt_copy_prop_vars;
mod opt_dead_write_vars;
pub(crate) mod path;
pub(crate) mod remap;
mod remove_dead_variables;
mod shrink_vec_array_vars;
mod split_array_vars;
mod split_struct_vars;
mod split_var_copies;
mod uses;

pub use lower_indirect_derefs::lower_indirect_derefs;
pub use lower_memcpy::lower_memcpy;
pub use lower_var_copies::lower_var_copies;
pub use lower_variable_initializers::lower_variable_initializers;
pub use lower_vec3_to_vec4::lower_vec3_to_vec4;
pub use opt_combine_stores::opt_combine_stores;
pub use opt_constant_vars::opt_constant_vars;
pub use opt_copy_prop_vars::opt_copy_prop_vars;
pub use opt_dead_write_vars::opt_dead_write_vars;
pub use remove_dead_variables::remove_dead_variables;
pub use shrink_vec_array_vars::shrink_vec_array_vars;
pub use split_array_vars::split_array_vars;
pub use split_struct_vars::split_struct_vars;
pub use split_var_copies::split_var_copies;
