//! Systems that lower inputs, outputs and system values.

mod gather_info;
mod io_add_const_offset_to_base;
mod lower_color_inputs;
mod lower_indirect_inputs;
mod lower_io;
mod lower_io_to_scalar;
mod lower_io_to_temporaries;
mod lower_system_values;
pub(crate) mod slots;
pub(crate) mod system_values;

pub use gather_info::{gather_info, usage_of};
pub use io_add_const_offset_to_base::io_add_const_offset_to_base;
pub use lower_color_inputs::lower_color_inputs;
pub use lower_indirect_inputs::lower_indirect_inputs;
pub use lower_io::lower_io;
pub use lower_io_to_scalar::lower_io_to_scalar;
pub use lower_io_to_temporaries::lower_io_to_temporaries;
pub use lower_system_values::lower_system_values;
