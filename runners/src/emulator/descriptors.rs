//! The descriptors that a driver would write for what a dispatch binds.

use tepui_core::shader::Dim;
use tepui_rdna::isa;
use tepui_rdna::kernel::Binding;

use crate::dispatch::{Buffer, Dispatch, Grid, Image};
use crate::texel::Format;

/// The last word of a buffer descriptor: untyped, with a range check in bytes.
const RAW_BUFFER: u32 = 0x3001_6fac;
/// An image's type is its [`isa::Dim`] plus this.
pub const FIRST_IMAGE_TYPE: u32 = 8;
/// Channel selectors. Green, blue and alpha follow red.
pub const SELECT_ONE: u32 = 1;
pub const SELECT_RED: u32 = 4;

/// What the dispatch lacks, or what does not fit the binding, gets a null descriptor.
pub fn descriptor(dispatch: &Dispatch, binding: &Binding, element: u32) -> Vec<u8> {
    let words = match dispatch.image(binding.set, binding.binding, element) {
        Some(Image { buffer, grid }) if grid.dim == Dim::Buffer => texel_buffer(buffer, *grid).to_vec(),
        Some(Image { buffer, grid }) => image(buffer, *grid).to_vec(),
        None => dispatch.buffer(binding.set, binding.binding, element).map_or(Vec::new(), |it| raw_buffer(it).to_vec()),
    };
    let (mut bytes, size): (Vec<u8>, _) =
        (words.into_iter().flat_map(u32::to_le_bytes).collect(), binding.kind.bytes());
    if bytes.len() > size as usize {
        bytes.clear();
    }
    bytes.resize(size as usize, 0);
    bytes
}

fn raw_buffer(buffer: &Buffer) -> [u32; 4] {
    let address = Dispatch::address_of(buffer.range.start);
    [address as u32, (address >> 32) as u32, buffer.range.len().next_multiple_of(4) as u32, RAW_BUFFER]
}

/// Each channel that the format has selects itself.
fn selectors(format: Format) -> u32 {
    let select = |channel: u32| match channel {
        _ if (channel as usize) < format.widths.len() => SELECT_RED + channel,
        3 => SELECT_ONE,
        _ => 0,
    };
    (0..4).map(|channel| select(channel) << (3 * channel)).sum()
}

/// Its range check is on the index.
fn texel_buffer(buffer: &Buffer, Grid { format, extent, .. }: Grid) -> [u32; 4] {
    let [low, high, ..] = raw_buffer(buffer);
    [low, high | (format.bytes() as u32) << 16, extent[0], selectors(format) | u32::from(format.rdna) << 12]
}

/// One level, with linear tiling. As in RADV, a storage cube is an array of its faces.
fn image(buffer: &Buffer, grid: Grid) -> [u32; 8] {
    let address = Dispatch::address_of(buffer.range.start) >> 8;
    let ([last_column, last_row, last_layer], samples) = (grid.extent.map(|size| size - 1), grid.samples.ilog2());
    let dim = match (grid.dim, samples > 0, last_layer > 0) {
        (Dim::One, _, false) => isa::Dim::One,
        (Dim::One, _, true) => isa::Dim::OneArray,
        (Dim::Three, ..) => isa::Dim::Three,
        (_, false, false) => isa::Dim::Two,
        (_, false, true) => isa::Dim::TwoArray,
        (_, true, false) => isa::Dim::TwoMsaa,
        (_, true, true) => isa::Dim::TwoMsaaArray,
    };
    let mut words = [0; 8];
    words[..5].copy_from_slice(&[
        address as u32,
        (address >> 32) as u32 | samples << 16 | u32::from(grid.format.rdna) << 20 | last_column << 30,
        last_column >> 2 | last_row << 14,
        selectors(grid.format) | samples << 16 | (FIRST_IMAGE_TYPE + dim as u32) << 28,
        last_layer,
    ]);
    words
}
