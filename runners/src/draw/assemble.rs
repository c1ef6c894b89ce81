//! Groups the vertices of a draw into primitives.

use super::{Draw, Indices, State, Topology};

/// The `VertexIndex` of each vertex that is shaded, and each primitive as places in that list.
pub struct Assembly {
    pub indices: Vec<u32>,
    /// The provoking vertex first. A line repeats its last, and a point its only one.
    pub primitives: Vec<[usize; 3]>,
}

impl Topology {
    /// The vertices of each primitive that is rasterised, or 0 for patches.
    pub fn corners(self) -> usize {
        use Topology::*;
        match self {
            PointList => 1,
            LineList | LineStrip | LineListWithAdjacency | LineStripWithAdjacency => 2,
            PatchList => 0,
            _ => 3,
        }
    }

    /// The vertices of a primitive, and how many it needs with those that are only adjacent.
    fn primitive(self, n: usize) -> ([usize; 3], usize) {
        let odd = n % 2;
        match self {
            Topology::PointList | Topology::PatchList => ([n; 3], n + 1),
            Topology::LineList => ([2 * n, 2 * n + 1, 2 * n + 1], 2 * n + 2),
            Topology::LineStrip => ([n, n + 1, n + 1], n + 2),
            Topology::TriangleList => ([3 * n, 3 * n + 1, 3 * n + 2], 3 * n + 3),
            Topology::TriangleStrip => ([n, n + 1 + odd, n + 2 - odd], n + 3),
            Topology::TriangleFan => ([n + 1, n + 2, 0], n + 3),
            Topology::LineListWithAdjacency => ([4 * n + 1, 4 * n + 2, 4 * n + 2], 4 * n + 4),
            Topology::LineStripWithAdjacency => ([n + 1, n + 2, n + 2], n + 4),
            Topology::TriangleListWithAdjacency => ([6 * n, 6 * n + 2, 6 * n + 4], 6 * n + 6),
            Topology::TriangleStripWithAdjacency => ([n, n + 1 + odd, n + 2 - odd].map(|at| 2 * at), 2 * n + 6),
        }
    }
}

impl Assembly {
    pub fn new(state: &State, draw: &Draw, memory: &[u8]) -> Assembly {
        let element = |at: u32| match &draw.indices {
            None => Some(at),
            Some(Indices { range, bytes, base_vertex }) => {
                let stored = &memory[range.start + at as usize * bytes..][..*bytes];
                let restarts = state.primitive_restart && stored.iter().all(|&byte| byte == 0xff);
                let index = stored.iter().rfold(0u32, |index, &byte| index << 8 | u32::from(byte));
                (!restarts).then(|| index.wrapping_add_signed(*base_vertex))
            }
        };
        let elements: Vec<_> = draw.elements.clone().map(element).collect();
        let mut assembly = Assembly { indices: Vec::new(), primitives: Vec::new() };
        for strip in elements.split(Option::is_none) {
            let first = assembly.indices.len();
            let whole = (0..).map(|n| state.topology.primitive(n)).take_while(|&(_, needed)| needed <= strip.len());
            assembly.primitives.extend(whole.map(|(vertices, _)| vertices.map(|vertex| first + vertex)));
            assembly.indices.extend(strip.iter().flatten());
        }
        assembly
    }
}
