//! What can be asked of a ray query.

use strum::{EnumString, FromRepr, IntoStaticStr};

use super::Attr;
use crate::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RayValue {
    Tmin,
    Flags,
    WorldOrigin,
    WorldDirection,
    AabbIsOpaque,
    /// This and the rest describe an intersection.
    Kind,
    T,
    InstanceCustomIndex,
    InstanceId,
    RecordOffset,
    GeometryIndex,
    PrimitiveIndex,
    Barycentrics,
    FrontFace,
    ObjectOrigin,
    ObjectDirection,
    ObjectToWorld,
    WorldToObject,
    VertexPositions,
}

impl RayValue {
    pub fn describes_intersection(self) -> bool {
        self as u8 >= RayValue::Kind as u8
    }

    /// The shape of each column.
    pub fn shape(self) -> Shape {
        use RayValue::*;
        match self {
            AabbIsOpaque | FrontFace => Shape::BOOL,
            Barycentrics => Shape::new(32, 2),
            WorldOrigin | WorldDirection | ObjectOrigin | ObjectDirection => Shape::new(32, 3),
            ObjectToWorld | WorldToObject | VertexPositions => Shape::new(32, 3),
            _ => Shape::B32,
        }
    }

    pub fn columns(self) -> u8 {
        match self {
            RayValue::ObjectToWorld | RayValue::WorldToObject => 4,
            RayValue::VertexPositions => 3,
            _ => 1,
        }
    }
}

/// The immediate of `ray_query_read`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct RayRead {
    pub value: RayValue,
    /// Of the committed intersection, and not of the candidate.
    pub committed: bool,
    pub column: u8,
}

impl Attr for RayRead {
    fn pack(self) -> u64 {
        self.value as u64 | u64::from(self.committed) << 8 | u64::from(self.column) << 16
    }

    fn unpack(word: u64) -> RayRead {
        let [value, committed, column, ..] = word.to_le_bytes();
        RayRead { value: RayValue::from_repr(value).expect("a packed value"), committed: committed != 0, column }
    }
}
