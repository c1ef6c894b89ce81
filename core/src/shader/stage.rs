//! Stages, and the execution modes that tie a shader to the fixed functions around it.

use strum::{EnumString, IntoStaticStr, VariantNames};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    #[default]
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

impl Stage {
    pub const NAMES: &[&str] = Stage::VARIANTS;

    /// Whether it runs in workgroups, which have a size and shared memory.
    pub fn has_workgroups(self) -> bool {
        matches!(self, Stage::Compute | Stage::Task | Stage::Mesh)
    }

    /// Whether its outputs describe vertices.
    pub fn writes_vertices(self) -> bool {
        matches!(self, Stage::Vertex | Stage::TessControl | Stage::TessEval | Stage::Geometry | Stage::Mesh)
    }

    pub fn is_ray_tracing(self) -> bool {
        use Stage::*;
        matches!(self, RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Primitive {
    #[default]
    None,
    Points,
    Lines,
    LinesAdjacency,
    LineStrip,
    Triangles,
    TrianglesAdjacency,
    TriangleStrip,
    Quads,
    Isolines,
}

bitflags::bitflags! {
    /// The execution modes that have no operand, under SPIR-V's names.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ExecutionFlags: u32 {
        const SPACING_EQUAL = 1;
        const SPACING_FRACTIONAL_EVEN = 1 << 1;
        const SPACING_FRACTIONAL_ODD = 1 << 2;
        const VERTEX_ORDER_CW = 1 << 3;
        const VERTEX_ORDER_CCW = 1 << 4;
        const POINT_MODE = 1 << 5;
        const EARLY_FRAGMENT_TESTS = 1 << 6;
        const POST_DEPTH_COVERAGE = 1 << 7;
        const DEPTH_REPLACING = 1 << 8;
        const DEPTH_GREATER = 1 << 9;
        const DEPTH_LESS = 1 << 10;
        const DEPTH_UNCHANGED = 1 << 11;
        const STENCIL_REF_REPLACING = 1 << 12;
        /// What the critical section between `begin_interlock` and `end_interlock` is exclusive over.
        const PIXEL_INTERLOCK = 1 << 13;
        const SAMPLE_INTERLOCK = 1 << 14;
        const SHADING_RATE_INTERLOCK = 1 << 15;
        /// Critical sections run in the order of their primitives.
        const ORDERED_INTERLOCK = 1 << 16;
        /// How the invocations of a workgroup form the quads that derivatives are taken in.
        const DERIVATIVE_GROUP_QUADS = 1 << 17;
        const DERIVATIVE_GROUP_LINEAR = 1 << 18;
        const QUAD_DERIVATIVES = 1 << 19;
        const REQUIRE_FULL_QUADS = 1 << 20;
    }
}

/// The execution modes of an entry point. A count is 0 unless it is declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Execution {
    pub flags: ExecutionFlags,
    /// What a geometry shader is given, or the domain that is tessellated.
    pub input: Primitive,
    /// What a geometry or a mesh shader makes.
    pub output: Primitive,
    /// The size of an output patch, or the most vertices that a geometry or a mesh shader makes.
    pub vertices: u32,
    /// The most primitives that a mesh shader makes.
    pub primitives: u32,
    /// How often a geometry shader runs for each primitive.
    pub invocations: u32,
}

bitflags::bitflags! {
    /// The pipeline state that has become code. No system applies such state twice.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BakedState: u8 {
        const MULTIVIEW = 1;
        const CLIP_PLANES = 1 << 1;
        const BLEND = 1 << 2;
        const TWO_SIDED_COLOR = 1 << 3;
        const POINT_SIZE = 1 << 4;
        const WINDOW_TRANSFORM = 1 << 5;
        const TEXTURE_VIEWS = 1 << 6;
    }
}
