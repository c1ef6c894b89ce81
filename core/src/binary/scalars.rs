//! How the small types are stored that cannot derive it, because they are checked or go by name.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::op::{Semantics, SystemValue, TexSources};
use crate::shader::{
    BakedState, ExecutionFlags, Location, Modes, Scalar, ScalarKind, SlotSet, SystemValueSet, UsageFlags, VariableFlags,
};
use crate::{Flags, Op, SpecId, TypeId};

/// Stores a type as another, from which it may fail to come back.
macro_rules! stored_as {
    ($type:ty, $stored:ty, $write:expr, $read:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let write: fn($type) -> $stored = $write;
                write(*self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<$type, D::Error> {
                let read: fn($stored) -> Result<$type, String> = $read;
                read(Deserialize::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    };
}

macro_rules! stored_as_bits {
    ($($type:ty),*) => {$(
        stored_as!($type, <$type as bitflags::Flags>::Bits, |flags| flags.bits(), known_flags);
    )*};
}

fn known_flags<F: bitflags::Flags>(bits: F::Bits) -> Result<F, String> {
    F::from_bits(bits).ok_or_else(|| "a flag is unknown".to_owned())
}

pub(crate) fn read_flags<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Modes, D::Error> {
    known_flags(u32::deserialize(deserializer)?).map_err(D::Error::custom)
}

impl Serialize for Modes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_seq(self.iter_names().map(|(name, _)| name.to_lowercase())),
            false => self.bits().serialize(serializer),
        }
    }
}

stored_as_bits!(Flags, VariableFlags, ExecutionFlags, BakedState, UsageFlags, Semantics, TexSources);
stored_as!(TypeId, u32, |id| id.0, |id| Ok(TypeId(id)));
stored_as!(SpecId, u32, |id| id.0, |id| Ok(SpecId(id)));
stored_as!(Op, String, |op| op.name().to_owned(), |name| Op::from_name(&name)
    .ok_or(format!("there is no op `{name}`")));

stored_as!(Scalar, (ScalarKind, u8), |scalar| (scalar.kind, scalar.bits), |(kind, bits)| match (kind, bits) {
    (ScalarKind::Bool, 1)
    | (ScalarKind::Unsigned | ScalarKind::Signed, 8 | 16 | 32 | 64)
    | (ScalarKind::Float, 16 | 32 | 64)
    | (ScalarKind::BFloat, 16) => Ok(Scalar { kind, bits }),
    _ => Err(format!("a scalar has {bits} bits")),
});

stored_as!(SlotSet, Vec<Location>, |set| set.iter().collect(), |locations| {
    let mut set = SlotSet::default();
    locations.into_iter().try_for_each(|location| set.insert(location)).map_err(|error| error.to_string())?;
    Ok(set)
});

stored_as!(SystemValueSet, Vec<SystemValue>, |set| set.iter().collect(), |values| {
    let mut set = SystemValueSet::default();
    values.into_iter().for_each(|value| set.insert(value));
    Ok(set)
});
