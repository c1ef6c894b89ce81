//! Systems that lay variables out in memory and turn their accesses into ones by address.

mod access;
mod address;
mod formats;
mod generic;
mod layout;
mod lower_buffers_to_global;
mod lower_descriptors;
mod lower_explicit_io;
mod lower_image_derefs;
mod lower_mem_access_bit_sizes;
mod lower_mem_constant_vars;
mod lower_non_uniform_access;
mod lower_vars_to_explicit_types;
mod opt_alias_guard;
mod opt_load_store_vectorize;
mod zero_shared_variables;

pub use lower_buffers_to_global::lower_buffers_to_global;
pub use lower_descriptors::lower_descriptors;
pub use lower_explicit_io::lower_explicit_io;
pub use lower_image_derefs::lower_image_derefs;
pub use lower_mem_access_bit_sizes::lower_mem_access_bit_sizes;
pub use lower_mem_constant_vars::lower_mem_constant_vars;
pub use lower_non_uniform_access::lower_non_uniform_access;
pub use lower_vars_to_explicit_types::lower_vars_to_explicit_types;
pub use opt_alias_guard::opt_alias_guard;
pub use opt_load_store_vectorize::opt_load_store_vectorize;
pub use zero_shared_variables::zero_shared_variables;
