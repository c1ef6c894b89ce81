//! The descriptors that a driver would write for what a dispatch binds, and what the hardware reads from them.

use std::ops::Range;

use tepui_core::shader::Dim;
use tepui_rdna::isa::{self, Chip, ImageFields, Inst};
use tepui_rdna::kernel::{Binding, DescriptorKind};

use super::Fault;
use super::memory::RING_ADDRESS;
use super::wave::Wave;
use crate::device::Stop;
use crate::dispatch::{Dispatch, Grid};
use crate::sampler::{AddressMode, Border, CompareOp, Filter, Sampler};
use crate::texel::{Channels, Format, Numeric};

/// A bit of a buffer descriptor's last word that gfx1030 needs.
pub const RESOURCE_LEVEL: u32 = 1 << 24;
/// An image's type is its [`isa::Dim`] plus this.
const FIRST_IMAGE_TYPE: u32 = 8;
/// The number of each [`AddressMode`].
const CLAMP_MODES: [u32; 5] = [0, 1, 2, 6, 3];

/// The `OOB_SELECT` field.
enum RangeCheck {
    IndexAndOffset = 0,
    Index = 1,
    Bytes = 3,
}

/// Three bits for each channel that a shader sees.
#[derive(Clone, Copy)]
pub struct Selectors(pub u32);

impl Selectors {
    const ONE: u32 = 1;
    /// The other fields follow.
    const FIRST_FIELD: u32 = 4;
    const IDENTITY: Selectors = Selectors(0xfac);

    pub fn of(format: Format) -> Selectors {
        let mut selectors = [0, 0, 0, Selectors::ONE];
        (Selectors::FIRST_FIELD..).zip(format.fields()).for_each(|(field, (channel, ..))| selectors[channel] = field);
        Selectors(selectors.iter().rfold(0, |word, selector| word << 3 | selector))
    }

    /// The field of a texel that a channel shows, unless it is a constant.
    pub fn field(self, channel: usize) -> Option<usize> {
        (self.0 >> (3 * channel) & 7).checked_sub(Selectors::FIRST_FIELD).map(|field| field as usize)
    }

    pub fn apply(self, fields: [u32; 4], one: u32) -> [u32; 4] {
        let constant = |channel: usize| if self.0 >> (3 * channel) & 7 == Selectors::ONE { one } else { 0 };
        std::array::from_fn(|channel| self.field(channel).map_or(constant(channel), |field| fields[field]))
    }
}

/// The format with a number, with its fields in the order of memory. 0 is none.
pub fn format_of(chip: Chip, number: u32) -> Result<Option<Format>, Fault> {
    let known = u8::try_from(number).ok().and_then(|number| chip.format_of(number));
    let format = Format::every().find(|it| Some((it.widths, it.numeric)) == known);
    match format {
        None if number != 0 => Err(Fault::NotEmulated("this texel format")),
        _ => Ok(format.map(|format| Format { channels: Channels::Rgba, ..format })),
    }
}

fn number_of(chip: Chip, format: Format) -> u32 {
    chip.format_number(format.widths, format.numeric).map_or(0, u32::from)
}

/// The format's number in the last word of a buffer descriptor.
pub fn buffer_format(chip: Chip, last: u32) -> u32 {
    last >> 12 & if chip == Chip::Gfx1030 { 127 } else { 63 }
}

/// Names the first image whose format no descriptor of the chip can hold.
pub fn check_formats(chip: Chip, dispatch: &Dispatch) -> Result<(), Stop> {
    let is_missing = |grid: &Grid| match number_of(chip, grid.format) {
        0 => true,
        // Numbers from the first sRGB format on are for images alone.
        _ => grid.dim == Dim::Buffer && (grid.format.numeric == Numeric::Srgb || grid.format.widths[0] == 5),
    };
    dispatch.images.iter().map(|image| image.grid).find(is_missing).map_or(Ok(()), |grid| {
        let kind = if grid.dim == Dim::Buffer { "texel buffers" } else { "images" };
        Err(Stop::unsupported(format_args!("{kind} of {}, which the chip lacks", grid.format)))
    })
}

/// What the dispatch lacks, or what does not fit the binding, gets a null descriptor.
pub fn descriptor(chip: Chip, dispatch: &Dispatch, binding: &Binding, element: u32) -> Vec<u8> {
    let (set, number, kind) = (binding.set, binding.binding, binding.kind);
    let mut words = match dispatch.image(set, number, element) {
        _ if kind == DescriptorKind::Sampler => Vec::new(),
        Some(it) if it.grid.dim == Dim::Buffer => texel_buffer(chip, it.buffer.range.start, it.grid).to_vec(),
        Some(it) => image(chip, it.buffer.range.start, it.grid, kind != DescriptorKind::Image).to_vec(),
        None => dispatch.buffer(set, number, element).map_or(Vec::new(), |it| raw_buffer(chip, &it.range).to_vec()),
    };
    let size = kind.bytes() as usize / 4;
    if words.len() > size {
        words.clear();
    }
    words.resize(size, 0);
    if let (DescriptorKind::Sampler | DescriptorKind::Combined, Some(state)) =
        (kind, dispatch.sampler(set, number, element))
    {
        words[size - 4..].copy_from_slice(&sampler(state));
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn buffer(
    chip: Chip,
    address: u64,
    [stride, records]: [u32; 2],
    format: u32,
    selectors: Selectors,
    check: RangeCheck,
) -> [u32; 4] {
    let level = if chip == Chip::Gfx1030 { RESOURCE_LEVEL } else { 0 };
    let last = selectors.0 | format << 12 | level | (check as u32) << 28;
    [address as u32, (address >> 32) as u32 | stride << 16, records, last]
}

/// The format of buffers that are read without one.
fn dwords(chip: Chip, numeric: Numeric) -> u32 {
    chip.format_number(&[32], numeric).map_or(0, u32::from)
}

fn raw_buffer(chip: Chip, range: &Range<usize>) -> [u32; 4] {
    let (address, size) = (Dispatch::address_of(range.start), range.len().next_multiple_of(4) as u32);
    buffer(chip, address, [0, size], dwords(chip, Numeric::Float), Selectors::IDENTITY, RangeCheck::Bytes)
}

fn texel_buffer(chip: Chip, start: usize, Grid { format, extent, .. }: Grid) -> [u32; 4] {
    let (address, sizes) = (Dispatch::address_of(start), [format.bytes() as u32, extent[0]]);
    buffer(chip, address, sizes, number_of(chip, format), Selectors::of(format), RangeCheck::IndexAndOffset)
}

/// Without a stride, the records are bytes.
pub fn vertex_buffer(chip: Chip, start: usize, stride: u32, records: u32) -> [u32; 4] {
    let (address, check) =
        (Dispatch::address_of(start), if stride == 0 { RangeCheck::Bytes } else { RangeCheck::Index });
    buffer(chip, address, [stride, records], dwords(chip, Numeric::Uint), Selectors::IDENTITY, check)
}

pub fn attribute_ring() -> [u32; 4] {
    const SWIZZLES_16_BYTES: u32 = 3 << 30;
    const OF_32_RECORDS: u32 = 2 << 21;
    let (chip, check) = (Chip::Gfx1100, RangeCheck::IndexAndOffset);
    let [low, high, records, last] =
        buffer(chip, RING_ADDRESS, [0, 1 << 20], dwords(chip, Numeric::Float), Selectors::IDENTITY, check);
    [low, high | SWIZZLES_16_BYTES, records, last | OF_32_RECORDS]
}

/// With linear tiling. As in RADV, a storage cube is an array of its faces.
fn image(chip: Chip, start: usize, grid: Grid, is_sampled: bool) -> [u32; 8] {
    let address = Dispatch::address_of(start) >> 8;
    let [last_column, last_row, last_layer] = grid.extent.map(|size| size - 1);
    let dim = match (grid.dim, grid.samples > 1, last_layer > 0) {
        (Dim::One, _, false) => isa::Dim::One,
        (Dim::One, _, true) => isa::Dim::OneArray,
        (Dim::Three, ..) => isa::Dim::Three,
        (Dim::Cube, ..) if is_sampled => isa::Dim::Cube,
        (_, false, false) => isa::Dim::Two,
        (_, false, true) => isa::Dim::TwoArray,
        (_, true, false) => isa::Dim::TwoMsaa,
        (_, true, true) => isa::Dim::TwoMsaaArray,
    };
    let last_level = grid.samples.ilog2().max(grid.levels - 1);
    let mut words = [0; 8];
    words[..5].copy_from_slice(&[
        address as u32,
        (address >> 32) as u32 | number_of(chip, grid.format) << 20 | last_column << 30,
        last_column >> 2 | last_row << 14 | u32::from(chip == Chip::Gfx1030) << 31,
        Selectors::of(grid.format).0 | last_level << 16 | (FIRST_IMAGE_TYPE + dim as u32) << 28,
        last_layer,
    ]);
    match chip {
        Chip::Gfx1100 => words[1] |= last_level << 16,
        Chip::Gfx1030 => words[5] |= last_level << 4,
    }
    words
}

/// What an image descriptor shows.
pub struct View {
    pub base: u64,
    pub grid: Grid,
    pub selectors: Selectors,
}

/// An instruction for an array also takes an image without layers, and the other way round.
fn without_layers(dim: isa::Dim) -> isa::Dim {
    match dim {
        isa::Dim::OneArray => isa::Dim::One,
        isa::Dim::TwoArray | isa::Dim::Cube => isa::Dim::Two,
        isa::Dim::TwoMsaaArray => isa::Dim::TwoMsaa,
        other => other,
    }
}

impl View {
    /// `None` for a null descriptor.
    pub fn read(inst: &Inst, wave: &Wave) -> Result<Option<View>, Fault> {
        let (words, dim) = (wave.descriptor::<8>(inst.src[0]), ImageFields::unpack(inst.imm).dim);
        if words == [0; 8] {
            return Ok(None);
        }
        let own_dim = (words[3] >> 28).checked_sub(FIRST_IMAGE_TYPE).map(|number| isa::Dim::ALL[number as usize]);
        let is_cube = own_dim == Some(isa::Dim::Cube);
        let fits_cube = !inst.op.has_sampler() || is_cube == (dim == isa::Dim::Cube);
        if own_dim.map(without_layers) != Some(without_layers(dim)) || !fits_cube {
            return Err(Fault::NotEmulated("an image access whose descriptor has another dimension"));
        }
        // These are the first level, the tiling, the first layer and the compression.
        if words[3] & 0x01f0_f000 != 0 || words[4] >> 13 != 0 || words[5] & !0xf0 != 0 || words[6..] != [0; 2] {
            return Err(Fault::NotEmulated("an image that is tiled or compressed, or a view of a part of one"));
        }
        let Some(format) = format_of(wave.chip, words[1] >> 20 & 0x1ff)? else { return Ok(None) };
        let last = [words[1] >> 30 | (words[2] & 0xfff) << 2, words[2] >> 14 & 0x3fff, words[4]];
        let last_level = words[3] >> 16 & 15;
        let (dim, samples, levels) = match without_layers(dim) {
            isa::Dim::TwoMsaa => (Dim::Two, 1 << last_level, 1),
            isa::Dim::One => (Dim::One, 1, last_level + 1),
            isa::Dim::Three => (Dim::Three, 1, last_level + 1),
            _ => (if is_cube { Dim::Cube } else { Dim::Two }, 1, last_level + 1),
        };
        let grid = Grid { format, dim, arrayed: dim != Dim::Three, extent: last.map(|last| last + 1), samples, levels };
        let base = (u64::from(words[1] & 0xff) << 32 | u64::from(words[0])) << 8;
        Ok(Some(View { base, grid, selectors: Selectors(words[3]) }))
    }
}

/// Levels of detail have eight bits after the point.
fn sampler(state: &Sampler) -> [u32; 4] {
    let [x, y, z] = state.address.map(|mode| CLAMP_MODES[mode as usize]);
    let compare = state.compare.unwrap_or(CompareOp::Never) as u32;
    let [least, most] = [state.min_lod, state.max_lod].map(|lod| (lod.clamp(0.0, 15.0) * 256.0) as u32);
    let bias = (state.lod_bias.clamp(-32.0, 31.0) * 256.0) as i32 as u32 & 0x3fff;
    [
        x | y << 3 | z << 6 | compare << 12 | u32::from(state.unnormalized) << 15,
        least | most << 12,
        bias | (state.magnify as u32) << 20 | (state.minify as u32) << 22 | (state.mipmap as u32 + 1) << 26,
        (state.border as u32) << 30,
    ]
}

/// `None` for words that [`descriptor`] does not write, as those of another kind of descriptor are.
pub fn read_sampler(words: [u32; 4]) -> Option<Sampler> {
    let field = |word: usize, low: u32, count: u32| (words[word] >> low & ((1 << count) - 1)) as usize;
    let mode = |low| AddressMode::from_repr(CLAMP_MODES.iter().position(|&mode| mode as usize == field(0, low, 3))?);
    let state = Sampler {
        magnify: Filter::from_repr(field(2, 20, 2))?,
        minify: Filter::from_repr(field(2, 22, 2))?,
        mipmap: Filter::from_repr(field(2, 26, 2).checked_sub(1)?)?,
        address: [mode(0)?, mode(3)?, mode(6)?],
        border: Border::from_repr(field(3, 30, 2))?,
        lod_bias: ((words[2] << 18) as i32 >> 18) as f32 / 256.0,
        min_lod: field(1, 0, 12) as f32 / 256.0,
        max_lod: field(1, 12, 12) as f32 / 256.0,
        compare: CompareOp::from_repr(field(0, 12, 3)),
        unnormalized: field(0, 15, 1) != 0,
        ..Sampler::default()
    };
    (sampler(&state) == words).then_some(state)
}
