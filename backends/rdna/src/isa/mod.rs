//! The instruction set: one table, and the encoder, decoder and printer that it drives.

mod inst;
mod table;

pub use inst::{Dpp, Form, Inst, MemoryFlags, Modifiers, Reg};
pub use table::Opcode;
