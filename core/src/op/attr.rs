//! The immediates of instructions. Each packs into one word of the `Attrs` table.

use strum::{EnumString, FromRepr, IntoStaticStr};

use super::Op;
use crate::shader::{Dim, Image, ImageFormat, Modes, Scalar, ScalarKind};
use crate::{DerefId, FunctionId, Inst, IoId, SpecId};

/// Which immediate an op has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrKind {
    None,
    /// A `u64`.
    Bits,
    /// A `u32`.
    Index,
    Spec,
    /// The [`Inst`] that opens a block or a loop.
    Target,
    Function,
    Deref,
    Io,
    Memory,
    Image,
    Tex,
    Ray,
    Cooperative,
    /// A `u32` that indexes [`Info::strings`](crate::shader::Info::strings).
    String,
    Binding,
    Modes,
    Barrier,
    SystemValue,
    Reduction,
}

/// An immediate.
pub trait Attr: Copy {
    fn pack(self) -> u64;
    fn unpack(word: u64) -> Self;
}

macro_rules! attr {
    ($type:ty, |$value:pat_param| $pack:expr, |$word:pat_param| $unpack:expr) => {
        impl Attr for $type {
            #[inline]
            fn pack(self) -> u64 {
                let $value = self;
                $pack
            }

            #[inline]
            fn unpack($word: u64) -> Self {
                $unpack
            }
        }
    };
}

attr!((), |()| 0, |_| {});
attr!(u64, |value| value, |word| word);
attr!(u32, |value| value.into(), |word| word as u32);
attr!(Inst, |id| id.0.into(), |word| Inst(word as u32));
attr!(FunctionId, |id| id.0.into(), |word| FunctionId(word as u32));
attr!(DerefId, |id| id.0.into(), |word| DerefId(word as u32));
attr!(IoId, |id| id.0.into(), |word| IoId(word as u32));
attr!(Modes, |modes| modes.bits().into(), |word| Modes::from_bits_retain(word as u32));
attr!(SpecId, |id| id.0.into(), |word| SpecId(word as u32));

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AtomicOp {
    IAdd,
    IMin,
    UMin,
    IMax,
    UMax,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
    FAdd,
    FMin,
    FMax,
}

impl AtomicOp {
    /// The op that combines the old value with the operand. The two exchanges have none.
    pub fn arithmetic(self) -> Option<Op> {
        Some(match self {
            AtomicOp::IAdd => Op::IAdd,
            AtomicOp::IMin => Op::IMin,
            AtomicOp::UMin => Op::UMin,
            AtomicOp::IMax => Op::IMax,
            AtomicOp::UMax => Op::UMax,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::FAdd => Op::FAdd,
            AtomicOp::FMin => Op::FMin,
            AtomicOp::FMax => Op::FMax,
            AtomicOp::Exchange | AtomicOp::CompareExchange => return None,
        })
    }
}

/// A memory access. Its address is `align_offset` more than a multiple of `1 << align_log2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Memory {
    pub align_log2: u8,
    pub align_offset: u32,
    pub atomic: Option<AtomicOp>,
}

impl Memory {
    /// The largest power of two that divides the address.
    pub fn alignment(self) -> u32 {
        1 << self.align_offset.trailing_zeros().min(self.align_log2.into())
    }

    /// The same access, `bytes` further on.
    pub fn offset_by(self, bytes: u32) -> Memory {
        Memory { align_offset: self.align_offset.wrapping_add(bytes) & ((1 << self.align_log2) - 1), ..self }
    }
}

attr!(
    Memory,
    |memory| {
        let atomic = memory.atomic.map_or(0, |op| op as u64 + 1);
        u64::from(memory.align_log2) | atomic << 8 | u64::from(memory.align_offset) << 32
    },
    |word| Memory {
        align_log2: word as u8,
        atomic: AtomicOp::from_repr(((word >> 8) as u8).wrapping_sub(1)),
        align_offset: (word >> 32) as u32,
    }
);

/// A use of an image that no deref describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ImageAccess {
    pub image: Image,
    pub atomic: Option<AtomicOp>,
}

attr!(
    ImageAccess,
    |ImageAccess { image, atomic }| u64::from_le_bytes([
        image.dim as u8,
        atomic.map_or(0, |op| op as u8 + 1),
        image.arrayed.into(),
        image.multisampled.into(),
        image.sampled.into(),
        image.texel.kind as u8,
        image.texel.bits,
        image.format as u8,
    ]),
    |word| {
        let [dim, atomic, arrayed, multisampled, sampled, kind, bits, format] = word.to_le_bytes();
        let image = Image {
            dim: Dim::from_repr(dim).expect("a packed dimension"),
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            sampled: sampled != 0,
            texel: Scalar { kind: ScalarKind::from_repr(kind).expect("a packed kind"), bits },
            format: ImageFormat::from_repr(format).unwrap_or_default(),
        };
        ImageAccess { image, atomic: AtomicOp::from_repr(atomic.wrapping_sub(1)) }
    }
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
}

attr!(Binding, |at| u64::from(at.set) << 32 | u64::from(at.binding), |word| Binding {
    set: (word >> 32) as u32,
    binding: word as u32
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// This invocation alone, which needs no ordering.
    #[default]
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Semantics: u8 {
        const ACQUIRE = 1;
        const RELEASE = 2;
    }
}

/// Waits for the invocations of `execution`, and orders accesses to `modes` among those of `memory`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Barrier {
    pub execution: Scope,
    pub memory: Scope,
    pub semantics: Semantics,
    pub modes: Modes,
}

attr!(
    Barrier,
    |barrier| {
        let scopes = barrier.execution as u64 | (barrier.memory as u64) << 8;
        scopes | u64::from(barrier.semantics.bits()) << 16 | u64::from(barrier.modes.bits()) << 32
    },
    |word| Barrier {
        execution: Scope::from_repr(word as u8).unwrap_or_default(),
        memory: Scope::from_repr((word >> 8) as u8).unwrap_or_default(),
        semantics: Semantics::from_bits_retain((word >> 16) as u8),
        modes: Modes::from_bits_retain((word >> 32) as u32),
    }
);

/// A value that the hardware or the driver gives to an invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SystemValue {
    LocalInvocationId,
    LocalInvocationIndex,
    GlobalInvocationId,
    WorkgroupId,
    WorkgroupSize,
    NumWorkgroups,
    SubgroupSize,
    SubgroupInvocation,
    SubgroupId,
    NumSubgroups,
    SubgroupEqMask,
    SubgroupGeMask,
    SubgroupGtMask,
    SubgroupLeMask,
    SubgroupLtMask,
    DeviceIndex,
    ViewIndex,
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    FragCoord,
    FrontFacing,
    PointCoord,
    SampleId,
    SamplePosition,
    SampleMaskIn,
    HelperInvocation,
    BaryCoord,
    BaryCoordNoPerspective,
    ShadingRate,
    FullyCovered,
    FragSize,
    FragInvocationCount,
    InvocationId,
    /// In a fragment shader it is an input instead.
    PrimitiveId,
    PatchVertices,
    TessCoord,
    /// These three count from 0, where their namesakes count from a base.
    RelativeVertex,
    RelativeInstance,
    RelativeWorkgroup,
    BaseWorkgroup,
    /// Four coefficients for each of eight planes.
    ClipPlanes,
    BlendConstant,
    /// A factor of 1 or -1, and an offset, that take the hardware's window y to the shader's.
    WindowTransform,
    LaunchId,
    LaunchSize,
    WorldRayOrigin,
    WorldRayDirection,
    ObjectRayOrigin,
    ObjectRayDirection,
    RayTmin,
    RayTmax,
    RayFlags,
    CullMask,
    InstanceId,
    InstanceCustomIndex,
    GeometryIndex,
    ObjectToWorld,
    WorldToObject,
    HitKind,
    HitVertexPositions,
}

/// One component of a system value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct SystemValueRead {
    pub value: SystemValue,
    pub component: u8,
    /// An upper bound on the bits, read as an unsigned number.
    pub largest: u32,
}

attr!(
    SystemValueRead,
    |read| read.value as u64 | u64::from(read.component) << 8 | u64::from(read.largest) << 32,
    |word| SystemValueRead {
        value: SystemValue::from_repr(word as u8).expect("a packed system value"),
        component: (word >> 8) as u8,
        largest: (word >> 32) as u32,
    }
);

/// How a reduction or a scan combines lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Reduction {
    /// An ALU op that has an [identity](Op::identity).
    pub op: Op,
    /// Lanes in each cluster, a power of two; 0 for the whole subgroup.
    pub cluster: u32,
}

attr!(Reduction, |reduction| reduction.op as u64 | u64::from(reduction.cluster) << 32, |word| Reduction {
    op: Op::ALL[usize::from(word as u8)],
    cluster: (word >> 32) as u32
});
