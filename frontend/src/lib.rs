//! Reads SPIR-V 1.0 to 1.6 into Tepui's IR.
//!
//! Fill in the [`Source`] resource, then run [`SYSTEMS`] in order. They check as much of a module as it takes to be
//! sure that the IR is valid, which is less than `spirv-val` checks.

#[macro_use]
mod error;
mod blame;
mod check;
mod declarations;
mod function;
mod instruction;
mod module;
mod ops;
mod reader;
mod source;
mod specialize;

pub use blame::{Blame, failed_position};
pub use source::{Source, SpecValue};
use tepui_core::schedule::SystemInfo;

/// The tables that this crate defines.
pub const TABLES: &[tepui_core::schedule::TableName] = tepui_core::tables! {
    source::Source, module::Module
};

pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    declarations::read_declarations [] "Reads the entry point, types, constants and global variables of a module";
    function::read_functions [] "Reads the functions that the entry point can reach";
    specialize::specialize [] "Gives values to the specialisation constants that were read without them";
    check::validate [] "Fails unless the IR is valid";
};
