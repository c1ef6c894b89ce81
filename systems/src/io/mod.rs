//! Systems that lower inputs, outputs and system values.

mod io_add_const_offset_to_base;
mod lower_io;
mod lower_system_values;
mod slots;
pub(crate) mod system_values;

pub use io_add_const_offset_to_base::io_add_const_offset_to_base;
pub use lower_io::lower_io;
pub use lower_system_values::lower_system_values;
