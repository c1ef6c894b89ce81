//! The opcode table.

/// A machine operation, named by its mnemonic without an encoding suffix.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Opcode {
    s_nop,
}
