//! Specialisation constants that have no value yet.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;

use crate::{Op, SpecId};

/// An array length or a workgroup size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    Known(u32),
    Spec(SpecId),
}

impl Default for Count {
    fn default() -> Count {
        Count::Known(1)
    }
}

impl Count {
    pub fn known(self) -> Option<u32> {
        match self {
            Count::Known(count) => Some(count),
            Count::Spec(_) => None,
        }
    }
}

/// A scalar expression. Its operands come before it in the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpecExpr {
    /// The constant that the application sets by this id.
    Input {
        id: u32,
        bits: u8,
        default: u64,
    },
    Literal {
        bits: u8,
        value: u64,
    },
    Alu {
        op: Op,
        bits: u8,
        operands: ArrayVec<SpecId, 3>,
    },
}

impl SpecExpr {
    /// The size of the result.
    pub fn bits(&self) -> u8 {
        match *self {
            SpecExpr::Input { bits, .. } | SpecExpr::Literal { bits, .. } | SpecExpr::Alu { bits, .. } => bits,
        }
    }
}

/// Indexed by [`SpecId`].
#[derive(Component, Debug, Default)]
pub struct Specs(pub Vec<SpecExpr>);

crate::entity::clone_in_place! {
    Specs { 0 }
}
