//! Variables: named memory, reached through derefs.

use std::ops::{Index, IndexMut};

use bevy_ecs::prelude::*;
use slotmap::DenseSlotMap;
use strum::{EnumString, IntoStaticStr};

use super::IoKind;
use crate::op::{Binding, SystemValue};
use crate::{Class, Flags, Shape, TypeId};

slotmap::new_key_type! {
    /// A variable. Keys depend on earlier compiles, so output must never depend on their order.
    pub struct Var;
}

bitflags::bitflags! {
    /// Kinds of memory. A variable has exactly one.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Modes: u32 {
        const FUNCTION = 1;
        const PRIVATE = 1 << 1;
        const SHARED = 1 << 2;
        const INPUT = 1 << 3;
        const OUTPUT = 1 << 4;
        const SYSTEM_VALUE = 1 << 5;
        const UNIFORM = 1 << 6;
        const STORAGE = 1 << 7;
        const PUSH_CONSTANT = 1 << 8;
        /// Reached by physical addresses. It has no variables.
        const GLOBAL = 1 << 9;
        /// Read-only data that comes with the shader.
        const CONSTANT = 1 << 10;
        /// What a task shader's workgroup writes, and its mesh shaders read.
        const TASK_PAYLOAD = 1 << 12;
        /// Lent to the shaders that `trace_ray` or `execute_callable` starts.
        const OUTGOING_PAYLOAD = 1 << 13;
        /// The outgoing payload of the shader that started this one.
        const INCOMING_PAYLOAD = 1 << 14;
        const HIT_ATTRIBUTE = 1 << 15;
        /// The data in this shader's record of the binding table.
        const SHADER_RECORD = 1 << 16;
        /// The ray queries of one invocation.
        const RAY_QUERY = 1 << 17;
        /// Descriptors of images, texel buffers, samplers and acceleration structures.
        const IMAGE = 1 << 11;
    }
}

impl Modes {
    /// Memory that belongs to one invocation.
    pub const LOCAL: Modes = Modes::FUNCTION.union(Modes::PRIVATE);
    /// Memory whose layout is the compiler's to choose.
    pub const OWNED: Modes = Modes::LOCAL.union(Modes::SHARED).union(Modes::CONSTANT).union(Modes::TASK_PAYLOAD);
    pub const PAYLOAD: Modes = Modes::OUTGOING_PAYLOAD.union(Modes::INCOMING_PAYLOAD);
    pub const BUFFER: Modes = Modes::UNIFORM.union(Modes::STORAGE);
    /// Memory whose variables have a binding.
    pub const BOUND: Modes = Modes::BUFFER.union(Modes::IMAGE);
    /// Memory that does not change while the shader runs.
    pub const UNCHANGING: Modes = Modes::INPUT
        .union(Modes::SYSTEM_VALUE)
        .union(Modes::UNIFORM)
        .union(Modes::PUSH_CONSTANT)
        .union(Modes::SHADER_RECORD)
        .union(Modes::CONSTANT);

    /// What a generic pointer can reach, each with the top two bits of its addresses. Global memory also has 3.
    pub const GENERIC_TAGS: [(Modes, u32); 3] = [(Modes::SHARED, 1), (Modes::LOCAL, 2), (Modes::GLOBAL, 0)];

    /// Whether only the running shader knows which kind of memory such a pointer is in.
    #[inline]
    pub fn is_generic(self) -> bool {
        self.bits() & self.bits().wrapping_sub(1) != 0
            && self != Modes::LOCAL
            && (Modes::SHARED | Modes::LOCAL | Modes::GLOBAL).contains(self)
    }

    /// The shape of a pointer as a value: an address, a resource and an offset, or an offset.
    pub fn address_shape(self) -> Shape {
        if self == Modes::GLOBAL || self.is_generic() {
            Shape::B64
        } else if self.intersects(Modes::BUFFER) {
            Shape::new(32, 2)
        } else {
            Shape::B32
        }
    }
}

/// In options, modes are a list of names in lower case.
impl<'de> serde::Deserialize<'de> for Modes {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Modes, D::Error> {
        if !deserializer.is_human_readable() {
            return crate::binary::read_flags(deserializer);
        }
        let mode = |name: &String| {
            Modes::from_name(&name.to_uppercase()).ok_or_else(|| serde::de::Error::custom(format!("no mode `{name}`")))
        };
        Vec::<String>::deserialize(deserializer)?.iter().map(mode).collect()
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct VariableFlags: u16 {
        /// Carries one SSA value out of its region: the only store comes before every load, in the same iteration.
        const CARRIER = 1;
        /// Shared memory with an explicit layout. All such blocks overlap.
        const ALIASED_BLOCK = 1 << 1;
        /// An array of scalars that packs four to a slot.
        const COMPACT = 1 << 2;
        /// The outermost array is indexed by vertex, or by primitive with `PER_PRIMITIVE`, and takes no slots.
        const PER_VERTEX = 1 << 3;
        /// The outermost array is indexed by view. Each view has slots of its own, at the same location.
        const PER_VIEW = 1 << 4;
        const CENTROID = 1 << 5;
        const SAMPLE = 1 << 6;
        const INVARIANT = 1 << 7;
        /// One for a whole patch, between the tessellation stages.
        const PATCH = 1 << 12;
        /// One for each primitive, from a mesh shader to a fragment shader.
        const PER_PRIMITIVE = 1 << 13;
        /// Cull distances that have been moved into the slots of clip distances.
        const PACKED_CULL = 1 << 11;
        /// Each descriptor of the image holds a sampler too.
        const WITH_SAMPLER = 1 << 14;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    #[default]
    Smooth,
    NoPerspective,
    Flat,
}

/// A slot with a fixed meaning. Clip and cull distances each run on into a second slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, strum::FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuiltinSlot {
    Position,
    PointSize,
    ClipDistance,
    ClipDistance1,
    CullDistance,
    CullDistance1,
    Layer,
    ViewportIndex,
    PrimitiveId,
    PrimitiveShadingRate,
    TessLevelOuter,
    TessLevelInner,
    /// The vertices of each primitive of a mesh shader.
    PrimitiveIndices,
    CullPrimitive,
    FragDepth,
    FragStencil,
    SampleMask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    Builtin(BuiltinSlot),
    User(u32),
}

impl Location {
    /// The location that is `slots` further on, if there is one.
    pub fn offset_by(self, slots: u32) -> Option<Location> {
        match (self, slots) {
            (_, 0) => Some(self),
            (Location::User(first), _) => first.checked_add(slots).map(Location::User),
            (Location::Builtin(BuiltinSlot::ClipDistance), 1) => Some(Location::Builtin(BuiltinSlot::ClipDistance1)),
            (Location::Builtin(BuiltinSlot::CullDistance), 1) => Some(Location::Builtin(BuiltinSlot::CullDistance1)),
            (Location::Builtin(_), _) => None,
        }
    }
}

/// Where an input or an output lies. A block is split into a variable for each member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Io {
    pub location: Location,
    /// The first 32-bit component used in each slot.
    pub component: u8,
    /// Which of the two sources of blending a fragment output is.
    pub blend_index: u8,
    pub interpolation: Interpolation,
}

/// The first content of a constant variable, or zeros for shared memory. Other variables are initialised by stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Initializer {
    #[default]
    None,
    Zero,
    /// A range of [`Variables::scalars`]: every scalar of the type, depth first, matrices by columns.
    Scalars {
        first: u32,
        count: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Variable {
    /// Arrays around an image or the struct of a buffer are arrays of descriptors.
    pub ty: TypeId,
    pub mode: Modes,
    /// Qualifiers of every access to the variable.
    pub access: Flags,
    pub flags: VariableFlags,
    pub binding: Option<Binding>,
    pub io: Option<Io>,
    /// The index of an input attachment.
    pub attachment: Option<u16>,
    pub system_value: Option<SystemValue>,
    pub initializer: Initializer,
    /// Bytes from the start of its memory, or the driver's slot for IO, once it is laid out.
    pub offset: Option<u32>,
    /// A range of the names' text; see [`Variables::name`].
    #[serde(skip)]
    name: (u32, u32),
}

impl Variable {
    /// The qualifiers that a deref of the variable starts with.
    pub fn deref_access(&self) -> Flags {
        let unchanging =
            Modes::UNCHANGING.contains(self.mode) || self.access.contains(Flags::READ_ONLY | Flags::RESTRICT);
        if unchanging { self.access | Flags::REORDERABLE } else { self.access }
    }

    /// What the slots of an input or an output hold values for.
    pub fn io_kind(&self) -> IoKind {
        match self.flags {
            flags if flags.contains(VariableFlags::PATCH) => IoKind::Patch,
            flags if flags.contains(VariableFlags::PER_PRIMITIVE) => IoKind::Primitive,
            _ => IoKind::Plain,
        }
    }

    pub fn new(ty: TypeId, mode: Modes) -> Variable {
        Variable {
            ty,
            mode,
            access: Flags::empty(),
            flags: VariableFlags::empty(),
            binding: None,
            io: None,
            attachment: None,
            system_value: None,
            initializer: Initializer::None,
            offset: None,
            name: (0, 0),
        }
    }
}

/// The variables of a shader, those of its functions included.
#[derive(Component, Debug, Default)]
pub struct Variables {
    table: DenseSlotMap<Var, Variable>,
    names: String,
    /// The values of initialisers.
    pub scalars: Vec<u64>,
}

crate::entity::clone_in_place! {
    Variables { table, names, scalars }
}

impl Variables {
    pub fn add(&mut self, variable: Variable) -> Var {
        self.table.insert(variable)
    }

    pub fn set_name(&mut self, var: Var, name: &str) {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        self.table[var].name = (start, self.names.len() as u32);
    }

    /// The name that the author gave, which may be empty and need not be unique.
    pub fn name(&self, var: Var) -> &str {
        let (start, end) = self.table[var].name;
        &self.names[start as usize..end as usize]
    }

    /// A variable, unless it has been removed.
    pub fn get(&self, var: Var) -> Option<&Variable> {
        self.table.get(var)
    }

    /// The order depends only on what was added to and removed from this shader.
    pub fn iter(&self) -> impl Iterator<Item = (Var, &Variable)> {
        self.table.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Var, &mut Variable)> {
        self.table.iter_mut()
    }

    pub fn retain(&mut self, keep: impl FnMut(Var, &mut Variable) -> bool) {
        self.table.retain(keep);
    }

    /// The modes that have a variable.
    pub fn modes(&self) -> Modes {
        self.table.values().fold(Modes::empty(), |modes, variable| modes | variable.mode)
    }

    /// The classes that its variables give to a shader.
    pub fn classes(&self) -> Class {
        let (mut modes, mut unplaced, mut initialized) = (Modes::empty(), Modes::empty(), Modes::empty());
        for variable in self.table.values() {
            modes |= variable.mode;
            unplaced |= if variable.offset.is_none() { variable.mode } else { Modes::empty() };
            initialized |= if variable.initializer == Initializer::None { Modes::empty() } else { variable.mode };
        }
        let facts = [
            (Class::VARIABLE, modes),
            (Class::LOCAL_VARIABLE, modes & Modes::LOCAL),
            (Class::IO_VARIABLE, modes & (Modes::INPUT | Modes::OUTPUT)),
            (Class::UNPLACED_VARIABLE, unplaced & (Modes::OWNED | Modes::PUSH_CONSTANT)),
            (Class::INITIALIZER, initialized),
            (Class::ZEROED_SHARED, initialized & Modes::SHARED),
        ];
        facts.into_iter().filter(|(_, modes)| !modes.is_empty()).map(|(class, _)| class).collect()
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn clear(&mut self) {
        self.table.clear();
        self.names.clear();
        self.scalars.clear();
    }
}

impl Index<Var> for Variables {
    type Output = Variable;

    #[inline]
    fn index(&self, var: Var) -> &Variable {
        &self.table[var]
    }
}

impl IndexMut<Var> for Variables {
    #[inline]
    fn index_mut(&mut self, var: Var) -> &mut Variable {
        &mut self.table[var]
    }
}
