//! The text form of the IR, which `docs/ir.md` describes.

mod print_function;
mod print_shader;
mod spelling;

pub use print_shader::print;
