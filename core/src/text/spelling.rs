//! How shapes, scalars, constants and sets of flags are spelt.

use std::fmt::{self, Display, Formatter, from_fn};

use crate::Shape;
use crate::op::eval;
use crate::shader::{Count, Image, Location, Scalar, ScalarKind};

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.bits {
            0 => return f.write_str("void"),
            1 => f.write_str("bool")?,
            bits => write!(f, "b{bits}")?,
        }
        if self.components == 1 { Ok(()) } else { write!(f, "x{}", self.components) }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.kind {
            ScalarKind::Bool => f.write_str("bool"),
            ScalarKind::Unsigned => write!(f, "u{}", self.bits),
            ScalarKind::Signed => write!(f, "i{}", self.bits),
            ScalarKind::Float => write!(f, "f{}", self.bits),
            ScalarKind::BFloat => write!(f, "bf{}", self.bits),
        }
    }
}

impl Display for Image {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "dim={} texel={}", <&str>::from(self.dim), self.texel)?;
        choice(f, "format", self.format)?;
        let traits = [(self.arrayed, " arrayed"), (self.multisampled, " multisampled"), (self.sampled, " sampled")];
        traits.into_iter().filter(|&(has, _)| has).try_for_each(|(_, word)| f.write_str(word))
    }
}

impl Display for Count {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Count::Known(count) => write!(f, "{count}"),
            Count::Spec(spec) => write!(f, "${}", spec.0),
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Location::Builtin(slot) => f.write_str(slot.into()),
            Location::User(location) => write!(f, "{location}"),
        }
    }
}

/// A scalar constant. A suffix gives its size unless that is 32 bits.
pub(super) fn constant(value: u64, bits: u8, is_float: bool) -> impl Display {
    from_fn(move |f| {
        if bits == 1 {
            return write!(f, "{}", value != 0);
        }
        let (float, signed) = (eval::decode_float(value, bits), eval::sign_extend(value, bits.max(1)));
        let is_float = is_float && bits >= 16 && float.is_finite();
        match bits {
            16 | 32 if is_float => write!(f, "{:?}", float as f32)?,
            _ if is_float => write!(f, "{float:?}")?,
            _ if value < 0x1_0000 => write!(f, "{value}")?,
            _ if (-0x1000..0).contains(&signed) => write!(f, "{signed}")?,
            _ => write!(f, "{value:#x}")?,
        }
        if bits == 32 { Ok(()) } else { write!(f, "{}{bits}", if is_float { 'f' } else { 'u' }) }
    })
}

/// The members of a set in lower case, each after a space.
pub(super) fn words(set: impl bitflags::Flags) -> impl Display {
    from_fn(move |f| set.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase())))
}

/// The members of a set as one word.
pub(super) fn union(set: impl bitflags::Flags) -> String {
    if set.is_empty() { "none".to_owned() } else { words(set).to_string().trim_start().replace(' ', "|") }
}

/// Writes ` key=value`, unless the value is the default.
pub(super) fn field<T: Display + Default + PartialEq>(f: &mut Formatter, key: &str, value: T) -> fmt::Result {
    if value == T::default() { Ok(()) } else { write!(f, " {key}={value}") }
}

/// Writes ` key=name`, unless the value is the default.
pub(super) fn choice<T: Into<&'static str> + Default + PartialEq>(
    f: &mut Formatter,
    key: &str,
    value: T,
) -> fmt::Result {
    if value == T::default() { Ok(()) } else { write!(f, " {key}={}", value.into()) }
}

/// Writes items with commas between them.
pub(super) fn list(f: &mut Formatter, items: impl IntoIterator<Item: Display>) -> fmt::Result {
    let mut items = items.into_iter().enumerate();
    items.try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
}
