//! What a vertex shader expects, and what it leaves.

use tepui_core::shader::Location;

/// A vertex shader runs as an NGG group of up to 256 threads, each with a vertex, a primitive, both or neither.
///
/// | Register | Content |
/// |---|---|
/// | `s[0:1]` | The address of the [ring table](super::rings) |
/// | `s2` | The group's vertex count in bits 20:12, and its primitive count in 30:22 |
/// | `s3` | The wave's vertex count in bits 7:0, its primitive count in 15:8, its index in 27:24, the wave count in 31:28 |
/// | `s5` | gfx1100: the group's place in the attribute ring in bits 14:0, in units of 512 bytes. gfx1030: the wave's scratch offset |
/// | From `s8` | The user SGPRs |
/// | `v0` | In passthrough mode the primitive as it is exported; otherwise its first two vertices, 16 bits each |
/// | `v1` | Outside passthrough mode, its third vertex |
/// | `v2` | The primitive id, if `reads_primitive_id` |
/// | `v5` | The vertex index, without [`UserSgpr::BaseVertex`](super::UserSgpr) |
/// | `v8` | The instance, without [`UserSgpr::BaseInstance`](super::UserSgpr), if `reads_instance` |
///
/// `exec` is undefined: the first lanes, as many as `s3` says, have vertices or primitives. Then:
///
/// 1. The first wave sends [`GS_ALLOC_REQ`](crate::isa::GS_ALLOC_REQ) before any export, except in gfx1100's
///    passthrough mode.
/// 2. Each primitive's lane exports it, with `done`: three thread numbers ten bits apart, and bit 31 to drop it.
/// 3. Each vertex's lane exports the position, then the vector of [`VertexLaunch::has_misc_vector`] if there is one,
///    then the vectors of distances that are in use. They are numbered without gaps, and the last has `done`.
/// 4. gfx1030 exports parameters. gfx1100 stores them to the attribute ring, and waits for that before the last
///    position. Its descriptor gets [`VertexLaunch::ring_stride`] as its stride; the index is the thread's number in
///    the group, the offset is 16 times the slot, and the scalar offset comes from `s5`. A parameter of a primitive
///    is written by the primitive's lane, on gfx1100 before it exports the primitive.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct VertexLaunch {
    pub passthrough: bool,
    pub reads_primitive_id: bool,
    pub reads_instance: bool,
    /// A bit for each binding that has a descriptor in the table of [`UserSgpr::VertexBuffers`](super::UserSgpr).
    /// They take 16 bytes each, in order, with the binding's stride and the format `32_UINT`, and are checked by index.
    pub vertex_buffers: u32,
    /// The bits are attributes' locations instead, and each descriptor ends with the last vertex that has all of its
    /// attribute. It still starts where the binding does.
    pub descriptor_per_attribute: bool,
    /// The slots of primitives follow those of vertices.
    pub parameters: Vec<Parameter>,
    /// In x of the vector after the position.
    pub writes_point_size: bool,
    /// In y of that vector.
    pub writes_shading_rate: bool,
    /// In bits 10:0 of its z.
    pub writes_layer: bool,
    /// In bits 19:16 of its z.
    pub writes_viewport: bool,
    /// Which of the eight exported distances clip, and which only cull.
    pub clip_distances: u8,
    pub cull_distances: u8,
}

/// Where a fragment shader finds an output of the vertex shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Parameter {
    pub location: Location,
    pub place: ParameterPlace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParameterPlace {
    /// A slot that each vertex writes.
    Vertex(u8),
    /// A slot that each primitive writes. On gfx1100 slot 0 is never one of these.
    Primitive(u8),
    /// Nothing is written. Bit 0 makes w 1.0, bit 1 makes x, y and z 1.0, and the rest are 0.
    Constant(u8),
}

impl VertexLaunch {
    /// The SGPR that is the first user SGPR.
    pub const FIRST_USER_SGPR: usize = 8;

    pub fn place_of(&self, location: Location) -> Option<ParameterPlace> {
        self.parameters.iter().find(|parameter| parameter.location == location).map(|parameter| parameter.place)
    }

    /// How many slots the vertices have, and how many the primitives.
    pub fn slots(&self) -> [u32; 2] {
        self.parameters.iter().fold([0, 0], |[vertex, primitive], parameter| match parameter.place {
            ParameterPlace::Vertex(slot) => [vertex.max(u32::from(slot) + 1), primitive],
            ParameterPlace::Primitive(_) => [vertex, primitive + 1],
            ParameterPlace::Constant(_) => [vertex, primitive],
        })
    }

    pub fn ring_stride(&self) -> u32 {
        let [vertex, primitive] = self.slots();
        16 * (vertex.max(1) + primitive)
    }

    pub fn has_misc_vector(&self) -> bool {
        self.writes_point_size || self.writes_shading_rate || self.writes_layer || self.writes_viewport
    }

    /// Whether the first four distances are exported, and whether the others are.
    pub fn distance_vectors(&self) -> [bool; 2] {
        [0x0f, 0xf0].map(|half| (self.clip_distances | self.cull_distances) & half != 0)
    }

    pub fn position_exports(&self) -> u32 {
        1 + u32::from(self.has_misc_vector()) + self.distance_vectors().map(u32::from).iter().sum::<u32>()
    }

    /// `SPI_VS_OUT_CONFIG`.
    pub fn spi_vs_out_config(&self) -> u32 {
        let [vertex, primitive] = self.slots();
        vertex.saturating_sub(1) << 1 | u32::from(vertex + primitive == 0) << 7 | primitive << 8
    }

    /// `SPI_SHADER_POS_FORMAT`: four channels in each export.
    pub fn spi_shader_pos_format(&self) -> u32 {
        0x4444 >> (4 * (4 - self.position_exports()))
    }

    /// `PA_CL_VS_OUT_CNTL`.
    pub fn pa_cl_vs_out_cntl(&self) -> u32 {
        let [low, high] = self.distance_vectors();
        let flags = [
            (self.writes_point_size, 16),
            (self.writes_layer, 18),
            (self.writes_viewport, 19),
            (self.has_misc_vector(), 21),
            (low, 22),
            (high, 23),
            (self.position_exports() > 1, 24),
            (self.writes_shading_rate, 28),
        ];
        u32::from(self.clip_distances) | u32::from(self.clip_distances | self.cull_distances) << 8 | super::bits(&flags)
    }
}
