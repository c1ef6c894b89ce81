//! Types whose content only their own instructions can reach.

use strum::{EnumString, FromRepr, IntoStaticStr};

use super::{Modes, Scalar, Type, Types};
use crate::TypeId;
use crate::op::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Opaque {
    Sampler,
    AccelerationStructure,
    RayQuery,
    /// It is loaded and stored as a 32-bit handle, in an invocation's own memory alone.
    Matrix(CooperativeMatrix),
}

/// The place that a matrix has in `A * B + C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatrixUse {
    A,
    B,
    Accumulator,
}

/// A matrix whose elements are spread over the invocations of a scope, as the back end chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct CooperativeMatrix {
    pub scalar: Scalar,
    pub rows: u8,
    pub columns: u8,
    pub role: MatrixUse,
    pub scope: Scope,
}

impl Types {
    /// The mode of a type that is no data at all: a descriptor or a ray query, or an array of them.
    pub fn handle_mode(&self, mut ty: TypeId) -> Option<Modes> {
        loop {
            match self[ty] {
                Type::Array { element, .. } => ty = element,
                Type::Image(_) | Type::Opaque(Opaque::Sampler | Opaque::AccelerationStructure) => {
                    return Some(Modes::IMAGE);
                }
                Type::Opaque(Opaque::RayQuery) => return Some(Modes::RAY_QUERY),
                _ => return None,
            }
        }
    }
}
