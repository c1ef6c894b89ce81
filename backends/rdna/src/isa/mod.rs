//! The instruction set: one table, and the encoder, decoder and printer that it drives.

mod constants;
mod decode;
mod encode;
mod image;
mod info;
mod inst;
mod listing;
mod print;
mod relatives;
mod rules;
mod table;
mod wait;

pub use decode::{DecodeError, Decoded, decode, decode_all};
pub use encode::{CODE_END, encode, encode_dual};
pub use image::{Dim, ImageFields};
pub use info::{Flags, Format, Info, OperandType};
pub use inst::{Dpp, Form, Inst, MemoryFlags, Modifiers, Reg, RegRange};
pub use listing::listing;
pub use rules::{OperandError, validate, validate_dual};
pub use table::Opcode;
pub use wait::{DEALLOC_VGPRS, Wait, depctr};
