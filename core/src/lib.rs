//! The IR of the Tepui shader compiler.
//!
//! A shader and each of its functions is a bevy entity whose components are dense tables. Instructions, defs, derefs,
//! types and variables are typed ids that index those tables.

pub mod binary;
pub mod body;
pub mod builder;
mod cancel;
pub mod copier;
pub mod divergence;
mod entity;
mod error;
pub mod limits;
pub mod op;
pub mod rewriter;
pub mod schedule;
pub mod shader;
mod shape;
pub mod texel;
pub mod text;
pub mod validate;

pub use body::{Body, Flags, View};
pub use builder::{Builder, Label};
pub use cancel::Cancel;
pub use copier::Copier;
pub use entity::{Def, DerefId, FunctionId, Inst, Interned, IoId, Row, SpecId, TypeId};
pub use error::{Error, Progress, Result};
pub use op::{Class, Op};
pub use rewriter::{Edit, Rewriter};
use shader::verbatim;
pub use shape::Shape;

/// The tables that this crate defines.
pub const TABLES: &[schedule::TableName] = tables! {
    body::Ops, body::Shapes, body::Operands, body::Attrs, body::InstFlags, body::Order, builder::Builder, cancel::Cancel,
    shader::Info, shader::FloatControls, shader::Types, shader::Variables, shader::Derefs, shader::IoTable, shader::Usage,
    shader::Specs, shader::MemorySizes, shader::ConstantData, shader::Functions, verbatim::Verbatim,
    divergence::Divergence,
};

/// The positions of the bits that are set, from the lowest.
#[inline]
pub fn set_bits(mask: impl Into<u128>) -> impl Iterator<Item = u32> {
    let mut mask = mask.into();
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
