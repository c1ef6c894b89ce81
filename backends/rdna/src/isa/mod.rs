//! The instruction set: one table, and the encoder, decoder and printer that it drives.
//!
//! An [`Inst`] means the same on every chip, and is spelt as on gfx1100. Only its words and its text differ.

mod chip;
mod constants;
mod decode;
mod encode;
mod fields;
mod format;
mod image;
mod info;
mod inst;
mod layout;
mod listing;
mod names;
mod print;
mod relatives;
mod rules;
mod table;
mod wait;

pub use chip::Chip;
pub use decode::{DecodeError, Decoded, decode, decode_all};
pub use encode::{CODE_END, encode, encode_dual};
pub use fields::{ExportFields, ExportTarget, ParameterFields, SdwaFields, Selection};
pub use format::Numeric;
pub use image::{Dim, ImageFields, ImageOperands};
pub use info::{Flags, Format, Info, OperandType};
pub use inst::{Dpp, Form, Inst, MemoryFlags, Modifiers, Reg, RegRange};
pub use listing::listing;
pub use rules::{OperandError, check_pair, validate, validate_dual};
pub use table::Opcode;
pub use wait::{DEALLOC_VGPRS, GS_ALLOC_REQ, Wait, depctr};
