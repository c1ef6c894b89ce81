//! The ways in which a back end can address each kind of memory.

use serde::{Deserialize, Deserializer};
use tepui_core::builder::Components;
use tepui_core::shader::Modes;
use tepui_core::{Builder, Def, Flags, Op, Result, Shape, View};

use super::access::{Access, Kind, either};
use super::generic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// An offset, for the ops that the memory has of its own.
    Offset32,
    /// A resource and an offset.
    IndexOffset32,
    /// A global address of 32 bits, from `buffer_address` or `base_address`.
    Global32,
    /// A global address of 64 bits.
    Global64,
    /// The same, checked against `buffer_size`. Robust buffers are checked in the other global formats too.
    BoundedGlobal64,
    /// An address whose top two bits name its memory. Generic pointers always have this format.
    Generic62,
}

/// A format decides how memory is reached. A pointer that is kept as a value has the same shape in all of them.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Formats {
    /// `index_offset32`, `global32`, `global64` or `bounded_global64`.
    #[serde(deserialize_with = "of_buffers")]
    uniform: Format,
    /// As for `uniform`.
    #[serde(deserialize_with = "of_buffers")]
    storage: Format,
    /// `global32`, `global64` or `generic62`.
    #[serde(deserialize_with = "of_global_memory")]
    global: Format,
    /// `offset32`, `global32`, `global64` or `generic62`.
    #[serde(deserialize_with = "of_pointed_at_memory")]
    shared: Format,
    /// Function and private memory. As for `shared`.
    #[serde(deserialize_with = "of_pointed_at_memory")]
    scratch: Format,
    /// `offset32`, `global32` or `global64`.
    #[serde(deserialize_with = "of_other_memory")]
    push_constant: Format,
    /// As for `push_constant`.
    #[serde(deserialize_with = "of_other_memory")]
    constant: Format,
    /// As for `push_constant`.
    #[serde(deserialize_with = "of_other_memory")]
    task_payload: Format,
}

impl Default for Formats {
    fn default() -> Formats {
        Formats {
            uniform: Format::IndexOffset32,
            storage: Format::IndexOffset32,
            global: Format::Global64,
            shared: Format::Offset32,
            scratch: Format::Offset32,
            push_constant: Format::Offset32,
            constant: Format::Offset32,
            task_payload: Format::Offset32,
        }
    }
}

macro_rules! fitting_formats {
    ($($name:ident: $($format:ident)*, $memory:literal;)*) => {$(
        fn $name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Format, D::Error> {
            match Format::deserialize(deserializer)? {
                format @ ($(Format::$format)|*) => Ok(format),
                _ => Err(serde::de::Error::custom(concat!("this address format does not fit ", $memory))),
            }
        }
    )*};
}

fitting_formats! {
    of_buffers: IndexOffset32 Global32 Global64 BoundedGlobal64, "a buffer";
    of_global_memory: Global32 Global64 Generic62, "global memory";
    of_pointed_at_memory: Offset32 Global32 Global64 Generic62, "shared memory or scratch";
    of_other_memory: Offset32 Global32 Global64, "push constants, constants or the task payload";
}

impl Formats {
    fn list(&self) -> [(Modes, Format); 9] {
        [
            (Modes::STORAGE, self.storage),
            (Modes::UNIFORM, self.uniform),
            (Modes::GLOBAL, self.global),
            (Modes::SHARED, self.shared),
            (Modes::LOCAL, self.scratch),
            (Modes::PUSH_CONSTANT, self.push_constant),
            (Modes::CONSTANT, self.constant),
            (Modes::TASK_PAYLOAD, self.task_payload),
            (Modes::SHADER_RECORD, Format::Global64),
        ]
    }
}

/// Builds accesses in the formats that were chosen.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    formats: &'a Formats,
    robust: bool,
    /// Memory that is reached through global addresses, although it is not global.
    pub moved: Modes,
    /// Memory whose format is `Generic62`.
    pub tagged: Modes,
}

impl Target<'_> {
    pub fn new(formats: &Formats, lowered: Modes, robust: bool) -> Target<'_> {
        let having = |wanted: &[Format]| -> Modes {
            formats.list().into_iter().filter(|(_, format)| wanted.contains(format)).map(|(modes, _)| modes).collect()
        };
        let global = having(&[Format::Global32, Format::Global64, Format::BoundedGlobal64]);
        Target { formats, robust, moved: (global & lowered) - Modes::GLOBAL, tagged: having(&[Format::Generic62]) }
    }

    #[inline]
    pub fn emit(&self, b: &mut Builder, modes: Modes, access: &Access) -> Result<Def> {
        let is_plain = b.bits(access.offset) == 32 && !self.moved.intersects(modes);
        if is_plain { access.emit(b, modes) } else { self.emit_wide_or_moved(b, modes, access) }
    }

    fn emit_wide_or_moved(&self, b: &mut Builder, modes: Modes, access: &Access) -> Result<Def> {
        if modes.is_generic() {
            let first = if modes.contains(Modes::SHARED) { Modes::SHARED } else { modes & Modes::LOCAL };
            let is_first = generic::is_in(b, access.offset, modes, first);
            let arm = |modes| move |b: &mut Builder| self.emit(b, modes, access);
            return either(b, is_first, access.shape, arm(first), arm(modes - first));
        }
        let format = self.formats.list().into_iter().find(|(known, _)| known.intersects(modes)).map(|(_, it)| it);
        let bits = if format == Some(Format::Global32) { 32 } else { 64 };
        let offset = b.u2u(access.offset, if modes == Modes::GLOBAL { bits } else { 32 });
        let access = Access { offset, ..access.clone() };
        if !self.moved.intersects(modes) {
            return access.emit(b, modes);
        }
        let Some(resource) = access.resource else {
            let memory = if Modes::LOCAL.contains(modes) { Modes::LOCAL } else { modes };
            let base = b.emit(Op::BaseAddress, Shape::scalar(bits), &[], memory, Flags::empty());
            return from_base(b, base, &access);
        };
        let flags = access.flags & Flags::NON_UNIFORM;
        let base = b.emit(Op::BufferAddress, Shape::scalar(bits), &[resource], (), flags);
        if self.robust || format == Some(Format::BoundedGlobal64) {
            let size = b.emit(Op::BufferSize, Shape::B32, &[resource], (), flags);
            bounded(b, base, size, &access)
        } else {
            from_base(b, base, &access)
        }
    }
}

fn from_base(b: &mut Builder, base: Def, access: &Access) -> Result<Def> {
    let offset = b.u2u(access.offset, b.bits(base));
    let (offset, flags) = (b.iadd(base, offset), access.flags - Flags::NON_UNIFORM);
    Access { resource: None, offset, flags, ..access.clone() }.emit(b, Modes::GLOBAL)
}

/// Out of range, a scalar reads as zero and is not written. The others of its vector are not affected.
pub(super) fn bounded(b: &mut Builder, base: Def, size: Def, access: &Access) -> Result<Def> {
    let data = access.data_shape(b);
    // The sum of the offset and the length could wrap.
    let (end, bytes) = (b.umax(size, access.offset), data.total_bits() / 8);
    let room = b.isub(end, access.offset);
    let fits = b.uge(room, bytes);
    let by_component = |b: &mut Builder| {
        let zero = b.constant(data.bits, 0);
        if data.components == 1 {
            return Ok(zero);
        }
        let mut scalars = Components::new();
        for index in 0..data.components {
            let distance = u32::from(index) * u32::from(data.bits / 8);
            let scalar = Access {
                offset: b.iadd(access.offset, distance),
                values: access.values.iter().map(|&value| b.extract(value, index)).collect(),
                shape: if matches!(access.kind, Kind::Store) { Shape::VOID } else { Shape::scalar(data.bits) },
                memory: access.memory.offset_by(distance),
                ..*access
            };
            scalars.push(bounded(b, base, size, &scalar)?);
        }
        Ok(if access.shape.is_void() { zero } else { b.vec(&scalars) })
    };
    either(b, fits, access.shape, |b| from_base(b, base, access), by_component)
}
