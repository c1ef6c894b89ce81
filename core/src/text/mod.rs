//! The text form of the IR, which `docs/ir.md` describes.

mod cursor;
mod opaque;
mod parse_function;
mod parse_shader;
mod print_function;
mod print_shader;
mod spelling;
mod usage;

pub use parse_shader::parse;
pub use print_shader::print;
