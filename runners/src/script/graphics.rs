//! Draws as scripts state them, before the sizes and the formats of their buffers are known.

use std::ops::Range;

use tepui_core::shader::Dim;

use super::{Contents, Resources};
use crate::device::Stop;
use crate::dispatch::Grid;
use crate::draw::{Attribute, ColorState, DepthBias, Equation, LogicOp, State, Topology, VertexBinding};
use crate::texel::{Channels, Format};

pub const DEFAULT_SIZE: [u32; 2] = [250; 2];
pub const DEFAULT_FORMAT: &str = "B8G8R8A8_UNORM";
pub const PASSTHROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }\n";

/// A level of an image.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    pub buffer: usize,
    pub level: u32,
}

#[derive(Clone, Debug)]
pub struct Framebuffer {
    pub size: [u32; 2],
    pub colors: Vec<Option<Surface>>,
    pub depth_stencil: Option<usize>,
    /// One for each multisampled colour target.
    pub resolves: Vec<usize>,
}

impl Default for Framebuffer {
    fn default() -> Framebuffer {
        Framebuffer { size: DEFAULT_SIZE, colors: Vec::new(), depth_stencil: None, resolves: Vec::new() }
    }
}

impl Framebuffer {
    /// Gives its buffers its size.
    pub fn resize(&self, buffers: &mut [Contents]) -> Result<(), Stop> {
        let whole = self.depth_stencil.iter().chain(&self.resolves).map(|&buffer| Surface { buffer, level: 0 });
        self.colors.iter().flatten().copied().chain(whole).try_for_each(|Surface { buffer, level }| {
            let contents = &mut buffers[buffer];
            let grid = contents.grid()?;
            let [width, height] = self.size.map(|side| side.saturating_mul(1 << level.min(16)));
            contents.set_grid(Grid { dim: Dim::Two, extent: [width, height, 1], ..grid })
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ClearValues {
    pub color: [f32; 4],
    pub depth: f32,
    pub stencil: u8,
}

impl Default for ClearValues {
    fn default() -> ClearValues {
        ClearValues { color: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

/// State that is set piece by piece, so that each piece keeps its value while it is off.
#[derive(Clone, Debug)]
pub struct Settings {
    pub state: State,
    pub blend: (bool, [Equation; 2]),
    pub write_mask: u8,
    pub logic_op: (bool, LogicOp),
    pub bias: (bool, DepthBias),
    pub bounds: (bool, [f32; 2]),
}

impl Default for Settings {
    fn default() -> Settings {
        let (state, blend, bias, bounds) = Default::default();
        Settings { state, blend, write_mask: 15, logic_op: (false, LogicOp(0)), bias, bounds }
    }
}

impl Settings {
    pub fn state(&self, colors: impl Iterator<Item = Option<Format>>) -> State {
        fn if_on<T>((is_on, value): (bool, T)) -> Option<T> {
            is_on.then_some(value)
        }
        let color = |format| ColorState { format, blend: if_on(self.blend), write_mask: self.write_mask };
        let colors = colors.map(|format| format.map(color)).collect();
        let mut state = State { colors, logic_op: if_on(self.logic_op), ..self.state.clone() };
        (state.depth.bias, state.depth.bounds) = (if_on(self.bias), if_on(self.bounds));
        state
    }
}

/// What a draw is made of.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub topology: Topology,
    pub vertex_buffers: Vec<(usize, VertexBinding)>,
    pub attributes: Vec<Attribute>,
    /// A buffer, and the bytes of each index.
    pub indices: Option<(usize, usize)>,
    /// As in Amber and VkRunner, an indexed draw starts at the first index, and adds the start of these to each.
    pub elements: Range<u32>,
    pub instances: Range<u32>,
    /// Of a task or a mesh shader.
    pub workgroups: [u32; 3],
}

impl Default for Geometry {
    fn default() -> Geometry {
        let (vertex_buffers, attributes, indices, elements, workgroups) = Default::default();
        let (topology, instances) = (Topology::TriangleList, 0..1);
        Geometry { topology, vertex_buffers, attributes, indices, elements, instances, workgroups }
    }
}

impl Geometry {
    /// Puts positions at location 0, from a new buffer.
    pub fn of_positions(topology: Topology, positions: &[[f32; 2]], buffers: &mut Vec<Contents>) -> Geometry {
        let format = Format::named("R32G32_SFLOAT").expect("a format");
        buffers.push(Contents::new(positions.iter().flatten().flat_map(|value| value.to_le_bytes()).collect()));
        Geometry {
            topology,
            vertex_buffers: vec![(buffers.len() - 1, VertexBinding { stride: 8, divisor: None })],
            attributes: vec![Attribute { location: 0, binding: 0, offset: 0, format }],
            elements: 0..positions.len() as u32,
            ..Geometry::default()
        }
    }
}

/// An x, a y, a width and a height, where the framebuffer runs from -1 to 1.
#[derive(Clone, Copy)]
pub struct Rectangle(pub [f32; 4]);

impl Rectangle {
    pub fn of_pixels(pixels: [f32; 4], size: [u32; 2]) -> Rectangle {
        Rectangle(std::array::from_fn(|at| pixels[at] / size[at % 2] as f32 * 2.0 - if at < 2 { 1.0 } else { 0.0 }))
    }

    /// A strip in Amber's order, or else in VkRunner's.
    pub fn corners(self, is_ambers: bool) -> [[f32; 2]; 4] {
        let [left, top, width, height] = self.0;
        let (right, bottom) = (left + width, top + height);
        match is_ambers {
            true => [[left, bottom], [left, top], [right, bottom], [right, top]],
            false => [[left, top], [right, top], [left, bottom], [right, bottom]],
        }
    }

    /// A list of triangles, two for each cell.
    pub fn cells(self, [columns, rows]: [u16; 2]) -> Vec<[f32; 2]> {
        let [x, y, width, height] = self.0;
        let step = [width / f32::from(columns), height / f32::from(rows)];
        let cell = |column: u16, row: u16| {
            let corners = [[1, 1], [0, 1], [0, 0], [1, 1], [0, 0], [1, 0]];
            corners.map(|[right, down]| [x + step[0] * f32::from(column + right), y + step[1] * f32::from(row + down)])
        };
        (0..rows).flat_map(|row| (0..columns).flat_map(move |column| cell(column, row))).collect()
    }
}

#[derive(Debug)]
pub struct DrawCommand {
    pub pipeline: usize,
    pub resources: Resources,
    pub settings: Settings,
    pub framebuffer: Framebuffer,
    pub geometry: Geometry,
}

impl Contents {
    /// An image without a size yet. One of depth and stencil holds all its depths, and then its stencil values.
    pub fn of_format(name: &str) -> Result<Contents, Stop> {
        let depth = name.strip_suffix("_S8_UINT").map(|it| if it == "D24_UNORM" { "X8_D24_UNORM_PACK32" } else { it });
        let format = Format::named(depth.unwrap_or(name));
        let format = format.ok_or_else(|| Stop::unsupported(format_args!("the format {name}")))?;
        Ok(Contents { bytes: Vec::new(), grid: Some(Grid::new(format, Dim::Two, 0, 1)), has_stencil: depth.is_some() })
    }

    /// Where the depths start, and where the stencil values do.
    pub fn planes(&self) -> [Option<(usize, Grid)>; 2] {
        match self.grid {
            Some(grid) if grid.format.channels == Channels::Stencil => [None, Some((0, grid))],
            Some(grid) => {
                let stencil = (grid.bytes().saturating_add(255) & !255, Grid { format: Format::STENCIL, ..grid });
                [Some((0, grid)), self.has_stencil.then_some(stencil)]
            }
            None => [None; 2],
        }
    }

    pub fn set_grid(&mut self, grid: Grid) -> Result<(), Stop> {
        self.grid = Some(grid);
        let ends = self.planes().into_iter().flatten().map(|(start, grid)| start.saturating_add(grid.bytes()));
        let size = ends.max().unwrap_or(0);
        self.bytes.truncate(size);
        super::grow(&mut self.bytes, size)
    }

    /// Where a level starts, and its grid without the further levels.
    pub fn surface(&self, level: u32) -> Result<(usize, Grid), Stop> {
        self.levels_from(level).map(|(start, grid)| (start, Grid { levels: 1, ..grid }))
    }

    pub fn levels_from(&self, level: u32) -> Result<(usize, Grid), Stop> {
        let grid = self.grid()?;
        if !grid.is_possible() {
            return Err(Stop::fail("an image has sizes that no such image can have"));
        }
        grid.level(level).ok_or_else(|| Stop::Fail(format!("the image has no level {level}")))
    }
}
