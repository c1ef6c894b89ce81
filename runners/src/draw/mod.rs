//! A draw, as any runner takes it, and the fixed functions for runners that only shade.
//!
//! The memory and the descriptors of a draw are those of a [`Dispatch`]. Ranges here are of that memory.

mod assemble;
mod blend;
mod output;
mod raster;
mod setup;
mod shading;
mod state;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use blend::blend;
pub use raster::run;
pub use shading::*;
pub use state::*;
use tepui_core::shader::Stage;

use crate::device::{Pipeline, Stop};
use crate::dispatch::{Dispatch, Grid};
use crate::texel::Format;

pub const MAX_COLOR_TARGETS: usize = 8;

/// The shaders of a draw, and all that is fixed along with them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphicsPipeline {
    /// In the order in which they run.
    pub shaders: Vec<(Stage, Pipeline)>,
    pub state: State,
}

impl GraphicsPipeline {
    pub fn shader(&self, stage: Stage) -> Option<&Pipeline> {
        self.shaders.iter().find(|(its, _)| *its == stage).map(|(_, shader)| shader)
    }
}

/// What is drawn, and where. A mesh shader is run for the workgroups of the dispatch instead of for `elements`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draw {
    /// One for each of the state's vertex bindings.
    pub vertex_buffers: Vec<Range<usize>>,
    pub indices: Option<Indices>,
    /// The vertices, or the places in the index buffer.
    pub elements: Range<u32>,
    pub instances: Range<u32>,
    /// The width and the height of the area that is drawn in. No target is smaller.
    pub size: [u32; 2],
    /// Where each of the state's colour targets starts.
    pub colors: Vec<Option<Target>>,
    pub depth: Option<Target>,
    pub stencil: Option<Target>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indices {
    pub range: Range<usize>,
    /// Of each index: 1, 2 or 4.
    pub bytes: usize,
    /// Is added to each index.
    pub base_vertex: i32,
}

/// An attachment, which is loaded and stored. Depth and stencil are two, even if Vulkan has them in one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Where its texels start.
    pub start: usize,
    pub grid: Grid,
}

impl Target {
    pub fn range(self) -> Range<usize> {
        self.start..self.start.saturating_add(self.grid.bytes())
    }
}

impl Draw {
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten().copied()
    }

    /// The `BaseVertex` that shaders see.
    pub fn base_vertex(&self) -> u32 {
        self.indices.as_ref().map_or(self.elements.start, |indices| indices.base_vertex as u32)
    }

    /// Checks that it fits the state and the memory.
    pub fn validate(&self, state: &State, resources: &Dispatch) -> Result<(), Stop> {
        resources.validate().map_err(Stop::fail)?;
        let require = |holds: bool, otherwise: &str| if holds { Ok(()) } else { Err(Stop::fail(otherwise)) };
        let buffers = self.vertex_buffers.iter().chain(self.indices.iter().map(|indices| &indices.range)).cloned();
        let mut ranges = buffers.chain(self.targets().map(Target::range));
        require(ranges.all(|range| resources.memory.get(range).is_some()), "a draw reaches beyond the memory")?;
        let bindings = state.vertex_bindings.len();
        let is_bound = state.attributes.iter().all(|attribute| (attribute.binding as usize) < bindings);
        require(is_bound && self.vertex_buffers.len() == bindings, "a vertex buffer is missing")?;
        let holds_indices = |Indices { range, bytes, .. }: &Indices| {
            matches!(bytes, 1 | 2 | 4) && self.elements.end as usize <= range.len() / bytes
        };
        require(self.indices.iter().all(holds_indices), "a draw reaches beyond its indices")?;
        let format = |target: &Option<Target>| target.map(|target| target.grid.format);
        let stated = state.colors.iter().map(|color| color.map(|color| color.format));
        let fits = self.colors.iter().map(format).eq(stated)
            && format(&self.depth) == state.depth.format
            && format(&self.stencil) == state.stencil.is_attached.then_some(Format::STENCIL);
        require(fits && self.colors.len() <= MAX_COLOR_TARGETS, "the targets are not those of the pipeline")?;
        let covers = |Target { grid, .. }: Target| {
            grid.is_possible() && grid.samples == state.samples && (0..2).all(|at| grid.extent[at] >= self.size[at])
        };
        require(self.targets().all(covers), "a target is too small, or has another number of samples")?;
        require(self.size.iter().all(|side| (1..=1 << 14).contains(side)), "no framebuffer has this size")
    }
}
