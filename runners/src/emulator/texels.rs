//! Image instructions, and buffer accesses that convert by the descriptor's format.
//!
//! Images are linear, with no padding after a row. No shader can tell that from the hardware's layouts.

use tepui_core::shader;
use tepui_rdna::check::Queue;
use tepui_rdna::isa::{self, Dim, Flags, ImageFields, Inst, Reg};

use super::Fault;
use super::atomic::Atomic;
use super::descriptors::{FIRST_IMAGE_TYPE, SELECT_ONE, SELECT_RED};
use super::memory::{Memory, check_finished};
use super::transfer::{Shape, buffer_targets, modify};
use super::wave::{Wave, lanes_of};
use crate::dispatch::Grid;
use crate::texel::Format;

/// What an instruction and its descriptor say.
struct Texels {
    /// `None` for a null descriptor.
    format: Option<Format>,
    /// Three bits for each channel.
    selectors: u32,
    /// The channels that have a data register each.
    channels: u8,
    /// For each lane, unless it is out of range.
    addresses: [Option<u64>; 64],
}

fn format(number: u32) -> Result<Option<Format>, Fault> {
    let format = Format::ALL.iter().copied().find(|format| u32::from(format.rdna) == number);
    if format.is_some() || number == 0 { Ok(format) } else { Err(Fault::NotEmulated("this texel format")) }
}

fn buffer_texels(inst: &Inst, wave: &Wave) -> Result<Texels, Fault> {
    let last = wave.sgprs[usize::from(inst.src[0].0) + 3];
    let format = format(last >> 12 & 63)?;
    let bytes = format.map_or(1, Format::bytes) as u64;
    let addresses = buffer_targets(inst, wave)?.map(|target| (bytes <= target.room).then_some(target.address));
    let count = inst.dst_dwords(0, 32) + inst.src_dwords(3, 32);
    Ok(Texels { format, selectors: last, channels: (1 << count) - 1, addresses })
}

/// An instruction for an array also takes an image without layers, and the other way round.
fn without_layers(dim: Dim) -> Dim {
    match dim {
        Dim::OneArray => Dim::One,
        Dim::TwoArray | Dim::Cube => Dim::Two,
        Dim::TwoMsaaArray => Dim::TwoMsaa,
        other => other,
    }
}

fn image_texels(inst: &Inst, wave: &Wave) -> Result<Texels, Fault> {
    let ImageFields { dim, dmask, .. } = ImageFields::unpack(inst.imm);
    let words: [u32; 8] = std::array::from_fn(|dword| wave.sgprs[usize::from(inst.src[0].0) + dword]);
    let mut texels = Texels { format: None, selectors: words[3], channels: dmask, addresses: [None; 64] };
    if words == [0; 8] {
        return Ok(texels);
    }
    let own_dim = (words[3] >> 28).checked_sub(FIRST_IMAGE_TYPE).map(|number| Dim::ALL[number as usize]);
    if own_dim.map(without_layers) != Some(without_layers(dim)) {
        return Err(Fault::NotEmulated("an image access whose descriptor has another dimension"));
    }
    let is_multisampled = without_layers(dim) == Dim::TwoMsaa;
    // These are the first level, the tiling, the first layer and the compression.
    if words[3] & 0x01f0_f000 != 0 || words[4] >> 13 != 0 || words[5..] != [0; 3] {
        return Err(Fault::NotEmulated("an image that is tiled or compressed, or a view of a part of one"));
    }
    texels.format = format(words[1] >> 20 & 0xff)?;
    let Some(format) = texels.format else { return Ok(texels) };
    let last = [words[1] >> 30 | (words[2] & 0xfff) << 2, words[2] >> 14 & 0x3fff, words[4]];
    let samples = if is_multisampled { 1 << (words[3] >> 16 & 15) } else { 1 };
    let grid =
        Grid { format, dim: shader::Dim::Three, arrayed: false, extent: last.map(|last| last + 1), samples, levels: 1 };
    let base = (u64::from(words[1] & 0xff) << 32 | u64::from(words[0])) << 8;
    for lane in lanes_of(wave.exec()) {
        let mut address = [0; 4];
        address.iter_mut().zip(inst.image_address()).for_each(|(value, reg)| *value = wave.vgpr(reg, 0)[lane]);
        let offset = match (dim, address) {
            (Dim::OneArray, [x, layer, ..]) => grid.offset([x, 0, layer], 0),
            (Dim::TwoMsaa, [x, y, sample, _]) => grid.offset([x, y, 0], sample),
            (_, [x, y, z, sample]) => grid.offset([x, y, z], sample),
        };
        texels.addresses[lane] = offset.map(|offset| base + offset as u64);
    }
    Ok(texels)
}

pub fn execute(
    inst: &Inst,
    queue: Queue,
    atomic: Option<Atomic>,
    wave: &mut Wave,
    memory: &mut Memory,
) -> Result<(), Fault> {
    let info = inst.op.info();
    let texels = if info.format == isa::Format::Mimg { image_texels(inst, wave)? } else { buffer_texels(inst, wave)? };
    for lane in lanes_of(wave.exec()) {
        if let Some(atomic) = atomic {
            if texels.format.is_some_and(|format| format.bytes() != 4) {
                return Err(Fault::NotEmulated("an atomic on texels that are not dwords"));
            }
            let old = texels.addresses[lane].map(|address| modify(inst, atomic, queue, lane, address, wave, memory));
            Shape::new(atomic.ty, Flags::empty()).write(wave, inst.dst[0], lane, old.transpose()?.unwrap_or(0));
        } else if info.has(Flags::LOAD) {
            texels.load(inst.dst[0], lane, wave, memory)?;
        } else {
            texels.store(inst.src[3], lane, queue, wave, memory)?;
        }
    }
    Ok(())
}

impl Texels {
    /// Each enabled channel, after the position of its register.
    fn enabled(&self) -> impl Iterator<Item = (usize, usize)> {
        lanes_of(self.channels.into()).enumerate()
    }

    fn load(&self, first: Reg, lane: usize, wave: &mut Wave, memory: &Memory) -> Result<(), Fault> {
        let mut stored = [0; 4];
        if let (Some(format), Some(address)) = (self.format, self.addresses[lane]) {
            let mut addresses = address..address + format.bytes() as u64;
            check_finished(&memory.unfinished, addresses.clone(), wave.index)?;
            let append = |bits: u128, address| memory.load(address, 1).map(|byte| bits << 8 | u128::from(byte));
            stored = format.decode(addresses.try_rfold(0, append)?);
        }
        for (position, channel) in self.enabled() {
            wave.vgpr_mut(first, position)[lane] = match self.selectors >> (3 * channel) & 7 {
                SELECT_ONE => self.format.map_or(0, Format::one),
                selector @ SELECT_RED.. => stored[(selector - SELECT_RED) as usize],
                _ => 0,
            };
        }
        Ok(())
    }

    /// The channels that the instruction lacks become 0.
    fn store(&self, first: Reg, lane: usize, queue: Queue, wave: &mut Wave, memory: &mut Memory) -> Result<(), Fault> {
        let (Some(format), Some(address)) = (self.format, self.addresses[lane]) else { return Ok(()) };
        let mut channels = [0; 4];
        self.enabled().for_each(|(position, channel)| channels[channel] = wave.vgpr(first, position)[lane]);
        let addresses = address..address + format.bytes() as u64;
        for (address, byte) in addresses.clone().zip(format.encode(channels).to_le_bytes()) {
            memory.store(address, 1, byte.into())?;
        }
        wave.pending.note_store(queue, addresses);
        Ok(())
    }
}
