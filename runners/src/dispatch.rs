//! A compute dispatch, as any runner takes it. A draw has the same resources.

use std::ops::Range;

use tepui_core::shader::Dim;

use crate::device::Stop;
use crate::sampler::Sampler;
use crate::texel::Format;

/// The inputs of a dispatch. A runner leaves its results in `memory`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dispatch {
    pub memory: Vec<u8>,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    /// By set, binding and element. A combined image and sampler is an image and a sampler in the same place.
    pub samplers: Vec<([u32; 3], Sampler)>,
    /// The sets and bindings of the buffers that have dynamic offsets. Their ranges include those.
    pub dynamic: Vec<[u32; 2]>,
    pub push_constants: Vec<u8>,
    pub workgroups: [u32; 3],
}

/// A storage or uniform buffer. Its range of the memory may overlap those of others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub set: u32,
    pub binding: u32,
    /// The index within an array of descriptors.
    pub element: u32,
    pub range: Range<usize>,
}

impl Buffer {
    pub fn slot(&self) -> [u32; 3] {
        [self.set, self.binding, self.element]
    }
}

/// A storage image, a texture, an input attachment or a texel buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Where it is bound, and where its texels lie. An image starts at a multiple of 256.
    pub buffer: Buffer,
    pub grid: Grid,
}

/// Texels without padding: the samples of each, in rows, in layers or slices. Each further level starts at a
/// multiple of 256 bytes, so the levels from any one on are a grid too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub format: Format,
    pub dim: Dim,
    pub arrayed: bool,
    /// The width, the height, and the layers or slices. A cube has six layers.
    pub extent: [u32; 3],
    pub samples: u32,
    pub levels: u32,
}

impl Grid {
    /// One layer and one level, with one sample.
    pub fn new(format: Format, dim: Dim, width: u32, height: u32) -> Grid {
        Grid { format, dim, arrayed: false, extent: [width, height, 1], samples: 1, levels: 1 }
    }

    /// Of all levels.
    pub fn bytes(self) -> usize {
        let last = self.level(self.levels.min(32).saturating_sub(1));
        last.map_or(0, |(start, grid)| start.saturating_add(grid.first_level_bytes()))
    }

    /// Where a level starts, and the grid of the levels from there on.
    pub fn level(mut self, level: u32) -> Option<(usize, Grid)> {
        self.levels = self.levels.checked_sub(level).filter(|&left| left > 0)?;
        let mut start = 0usize;
        for _ in 0..level {
            start = start.saturating_add(self.first_level_bytes()).saturating_add(255) & !255;
            let axes = if self.dim == Dim::Three { 3 } else { 2 };
            self.extent[..axes].iter_mut().for_each(|side| *side = (*side / 2).max(1));
        }
        Some((start, self))
    }

    pub fn first_level_bytes(self) -> usize {
        let counts = self.extent.into_iter().chain([self.samples]);
        counts.fold(self.format.bytes(), |bytes, count| bytes.saturating_mul(count as usize))
    }

    /// Where a sample of the first level starts, if it is in range.
    pub fn offset(self, position: [u32; 3], sample: u32) -> Option<usize> {
        let mut steps = position.into_iter().zip(self.extent).rev().chain([(sample, self.samples)]);
        let step = |index, (at, count): (u32, u32)| (at < count).then(|| index * count as usize + at as usize);
        steps.try_fold(0, step).map(|index| index * self.format.bytes())
    }

    /// The texels of the first level, each as the mean of its samples. Integers take their first sample.
    pub fn resolve(self, bytes: &[u8]) -> impl Iterator<Item = [u32; 4]> {
        let (format, samples) = (self.format, self.samples as usize);
        bytes[..self.first_level_bytes()].chunks_exact(samples * format.bytes()).map(move |texel| {
            let read = |sample: usize| format.read(&texel[sample * format.bytes()..][..format.bytes()]);
            let mean = |channel| (0..samples).map(|at| f32::from_bits(read(at)[channel])).sum::<f32>() / samples as f32;
            if samples == 1 || format.numeric.is_integer() {
                read(0)
            } else {
                [0, 1, 2, 3].map(|at| mean(at).to_bits())
            }
        })
    }

    /// Whether a descriptor can describe it.
    pub fn is_possible(self) -> bool {
        let [width, height, layers] = self.extent;
        let (has_layers, sides) = (self.arrayed || layers == 1, 1..=1 << 14);
        let fits_dim = match self.dim {
            Dim::Buffer => return [height, layers, self.samples, self.levels] == [1; 4] && !self.arrayed,
            Dim::One => height == 1 && has_layers,
            Dim::Two | Dim::Subpass => has_layers,
            Dim::Three => !self.arrayed,
            Dim::Cube => width == height && (layers == 6 || (self.arrayed && layers.is_multiple_of(6))),
        };
        let fits_samples =
            self.samples == 1 || (self.dim == Dim::Two && matches!(self.samples, 2 | 4 | 8 | 16 | 32 | 64));
        let longest = width.max(height).max(if self.dim == Dim::Three { layers } else { 1 });
        let fits_levels = (1..=if self.samples == 1 { longest.ilog2() + 1 } else { 1 }).contains(&self.levels);
        fits_dim
            && fits_samples
            && fits_levels
            && sides.contains(&width)
            && sides.contains(&height)
            && (1..=1 << 13).contains(&layers)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("set {}, binding {}, at bytes {:?}, {fault}", .buffer.set, .buffer.binding, .buffer.range)]
pub struct BadBinding {
    pub buffer: Buffer,
    pub fault: &'static str,
}

impl Dispatch {
    /// The device address of the first byte. It lies just below a multiple of 2^32, so that a dropped carry shows.
    pub const ADDRESS: u64 = 0x12_ffff_ff00;

    /// The device address of a byte of the memory.
    pub fn address_of(offset: usize) -> u64 {
        Dispatch::ADDRESS + offset as u64
    }

    /// Appends `bytes` to the memory, and binds them.
    pub fn add_buffer(&mut self, set: u32, binding: u32, element: u32, bytes: &[u8]) -> Range<usize> {
        let range = self.append(bytes);
        self.buffers.push(Buffer { set, binding, element, range: range.clone() });
        range
    }

    /// Appends the texels of an image or a texel buffer to the memory, and binds them.
    pub fn add_image(&mut self, [set, binding, element]: [u32; 3], grid: Grid, bytes: &[u8]) -> Range<usize> {
        let range = self.append(bytes);
        self.images.push(Image { buffer: Buffer { set, binding, element, range: range.clone() }, grid });
        range
    }

    /// Appends `bytes` to the memory at a multiple of 256. Descriptors count whole words, so it ends with one.
    pub fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.memory.len().next_multiple_of(256);
        self.memory.resize(start, 0);
        self.memory.extend_from_slice(bytes);
        self.memory.resize(self.memory.len().next_multiple_of(4), 0);
        start..start + bytes.len()
    }

    pub fn buffer(&self, set: u32, binding: u32, element: u32) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.slot() == [set, binding, element])
    }

    pub fn image(&self, set: u32, binding: u32, element: u32) -> Option<&Image> {
        self.images.iter().find(|image| image.buffer.slot() == [set, binding, element])
    }

    pub fn sampler(&self, set: u32, binding: u32, element: u32) -> Option<&Sampler> {
        self.samplers.iter().find(|(slot, _)| *slot == [set, binding, element]).map(|(_, sampler)| sampler)
    }

    /// The parameter of a PTX kernel, if the memory is at this address.
    pub(crate) fn ptx_arguments(&self, launch: &tepui_ptx::Launch, address: u64) -> Result<Vec<u8>, Stop> {
        self.validate().map_err(Stop::fail)?;
        if self.buffers.iter().any(|buffer| !buffer.range.start.is_multiple_of(16)) {
            return Err(Stop::unsupported("buffers that do not start at a multiple of 16 bytes"));
        }
        let place = |Buffer { range, .. }: &Buffer| (address + range.start as u64, range.len() as u32);
        let buffer = |[set, binding, element]: [u32; 3]| self.buffer(set, binding, element).map(place);
        Ok(launch.arguments(buffer, &self.push_constants))
    }

    pub fn validate(&self) -> Result<(), BadBinding> {
        let require = |holds: bool, buffer: &Buffer, fault| {
            if holds { Ok(()) } else { Err(BadBinding { buffer: buffer.clone(), fault }) }
        };
        for buffer in self.buffers.iter().chain(self.images.iter().map(|image| &image.buffer)) {
            require(self.memory.get(buffer.range.clone()).is_some(), buffer, "is not within the memory")?;
        }
        self.images.iter().try_for_each(|Image { buffer, grid }| {
            require(grid.is_possible(), buffer, "has sizes that no such image can have")?;
            require(grid.bytes() <= buffer.range.len(), buffer, "is too small for its texels")?;
            require(grid.dim == Dim::Buffer || buffer.range.start.is_multiple_of(256), buffer, "is misaligned")
        })
    }
}
