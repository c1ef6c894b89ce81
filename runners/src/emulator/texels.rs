//! Image instructions, and buffer accesses that convert by the descriptor's format.
//!
//! Images are linear, with no padding after a row. No shader can tell that from the hardware's layouts.

use tepui_rdna::check::Queue;
use tepui_rdna::isa::{self, Dim, Flags, ImageFields, ImageOperands, Inst, MemoryFlags, Opcode, Reg};

use half::f16;
use tepui_core::op::eval::f16_towards_zero;

use super::Fault;
use super::atomic::Atomic;
use super::descriptors::{Selectors, View, buffer_format, format_of};
use super::memory::{Memory, check_finished};
use super::transfer::{Shape, buffer_targets, modify};
use super::wave::{Wave, lanes_of};
use crate::texel::{Format, Numeric};

/// What an instruction and its descriptor say.
struct Texels {
    /// `None` for a null descriptor.
    format: Option<Format>,
    selectors: Selectors,
    /// The channels that have a data register each.
    channels: u8,
    /// For each lane, unless it is out of range.
    addresses: [Option<u64>; 64],
}

fn buffer_texels(inst: &Inst, wave: &Wave) -> Result<Texels, Fault> {
    let [.., last] = wave.descriptor::<4>(inst.src[0]);
    let (number, selectors) = match inst.op.info().has(Flags::TYPED) {
        true => (inst.literal, None),
        false => (buffer_format(wave.chip, last), Some(Selectors(last))),
    };
    let format = format_of(wave.chip, number)?;
    let selectors = selectors.or(format.map(Selectors::of)).unwrap_or(Selectors(0));
    let bytes = format.map_or(1, Format::bytes) as u64;
    let addresses = buffer_targets(inst, wave)?.map(|target| (bytes <= target.room).then_some(target.address));
    let count = inst.dst_dwords(0, 32) + inst.src_dwords(3, 32);
    Ok(Texels { format, selectors, channels: (1 << count) - 1, addresses })
}

/// Reads a lane's part of an image address, one value at a time.
pub struct Address {
    dwords: [u32; 16],
    /// In halves of a dword.
    position: usize,
}

impl Address {
    pub fn new(registers: &[Reg], lane: usize, wave: &Wave) -> Address {
        let mut dwords = [0; 16];
        dwords.iter_mut().zip(registers).for_each(|(dword, &reg)| *dword = wave.vgpr(reg, 0)[lane]);
        Address { dwords, position: 0 }
    }

    pub fn bits(&mut self, is_half: bool) -> u32 {
        let dword = self.dwords[self.position / 2] >> (16 * (self.position % 2));
        self.position += if is_half { 1 } else { 2 };
        if is_half { dword & 0xffff } else { dword }
    }

    pub fn float(&mut self, is_half: bool) -> f32 {
        let bits = self.bits(is_half);
        if is_half { f16::from_bits(bits as u16).into() } else { f32::from_bits(bits) }
    }

    pub fn finish_dword(&mut self) {
        self.position = self.position.next_multiple_of(2);
    }
}

fn image_texels(inst: &Inst, wave: &Wave) -> Result<Texels, Fault> {
    let ImageFields { dim, dmask, .. } = ImageFields::unpack(inst.imm);
    let mut texels = Texels { format: None, selectors: Selectors(0), channels: dmask, addresses: [None; 64] };
    let Some(View { base, grid, selectors }) = View::read(inst, wave)? else { return Ok(texels) };
    (texels.format, texels.selectors) = (Some(grid.format), selectors);
    let (registers, is_half): (Vec<Reg>, _) = (inst.image_address().collect(), inst.memory.contains(MemoryFlags::A16));
    for lane in lanes_of(wave.exec()) {
        let mut address = Address::new(&registers, lane, wave);
        let coordinates: [u32; 4] =
            std::array::from_fn(|at| if at < dim.address_dwords() as usize { address.bits(is_half) } else { 0 });
        let level = if inst.op.info().image.contains(ImageOperands::LEVEL) { address.bits(is_half) } else { 0 };
        let (position, sample) = match (dim, coordinates) {
            (Dim::OneArray, [x, layer, ..]) => ([x, 0, layer], 0),
            (Dim::TwoMsaa, [x, y, sample, _]) => ([x, y, 0], sample),
            (_, [x, y, z, sample]) => ([x, y, z], sample),
        };
        let offset = grid.level(level).and_then(|(start, grid)| Some(start + grid.offset(position, sample)?));
        texels.addresses[lane] = offset.map(|offset| base + offset as u64);
    }
    Ok(texels)
}

/// The sizes of a level, then the number of levels.
fn query(inst: &Inst, wave: &mut Wave) -> Result<(), Fault> {
    let (view, fields) = (View::read(inst, wave)?, ImageFields::unpack(inst.imm));
    for lane in lanes_of(wave.exec()) {
        let level = Address::new(&[inst.src[1]], lane, wave).bits(inst.memory.contains(MemoryFlags::A16));
        let sizes = view.as_ref().map_or([0; 4], |View { grid, .. }| {
            let [width, height, layers] = grid.level(level).map_or([0; 3], |(_, grid)| grid.extent);
            [width, if fields.dim == Dim::OneArray { layers } else { height }, layers, grid.levels]
        });
        write_channels(inst, lane, sizes, fields.dmask, Numeric::Uint, wave);
    }
    Ok(())
}

/// Writes the channels in `mask` to the result's registers, and after them a status, if that is asked for.
pub fn write_channels(inst: &Inst, lane: usize, channels: [u32; 4], mask: u8, numeric: Numeric, wave: &mut Wave) {
    for (position, channel) in lanes_of(mask.into()).enumerate() {
        let value = channels[channel];
        if inst.memory.contains(MemoryFlags::D16) {
            let half =
                if numeric.is_integer() { value as u16 } else { f16_towards_zero(f32::from_bits(value).into()) as u16 };
            let register = &mut wave.vgpr_mut(inst.dst[0], position / 2)[lane];
            *register = if position % 2 == 0 { half.into() } else { *register | u32::from(half) << 16 };
        } else {
            wave.vgpr_mut(inst.dst[0], position)[lane] = value;
        }
    }
    if inst.memory.contains(MemoryFlags::TFE) {
        // Every texel is resident.
        wave.vgpr_mut(inst.dst[0], inst.dst_dwords(0, 32) as usize - 1)[lane] = 0;
    }
}

pub fn execute(
    inst: &Inst,
    queue: Queue,
    atomic: Option<Atomic>,
    wave: &mut Wave,
    memory: &mut Memory,
) -> Result<(), Fault> {
    let info = inst.op.info();
    if inst.op == Opcode::image_get_resinfo {
        return query(inst, wave);
    }
    let texels = if info.format == isa::Format::Mimg { image_texels(inst, wave)? } else { buffer_texels(inst, wave)? };
    for lane in lanes_of(wave.exec()) {
        if let Some(atomic) = atomic {
            if texels.format.is_some_and(|format| format.bytes() != 4) {
                return Err(Fault::NotEmulated("an atomic on texels that are not dwords"));
            }
            let old = texels.addresses[lane].map(|address| modify(inst, atomic, queue, lane, address, wave, memory));
            Shape::new(atomic.ty, Flags::empty()).write(wave, inst.dst[0], lane, old.transpose()?.unwrap_or(0));
        } else if info.has(Flags::LOAD) {
            texels.load(inst, lane, wave, memory)?;
        } else {
            texels.store(inst, lane, queue, wave, memory)?;
        }
    }
    Ok(())
}

impl Texels {
    fn load(&self, inst: &Inst, lane: usize, wave: &mut Wave, memory: &Memory) -> Result<(), Fault> {
        let mut stored = [0; 4];
        if let (Some(format), Some(address)) = (self.format, self.addresses[lane]) {
            let mut addresses = address..address + format.bytes() as u64;
            check_finished(&memory.unfinished, addresses.clone(), wave.index)?;
            let append = |bits: u128, address| memory.load(address, 1).map(|byte| bits << 8 | u128::from(byte));
            stored = format.decode(addresses.try_rfold(0, append)?);
        }
        let channels = self.selectors.apply(stored, self.format.map_or(0, Format::one));
        write_channels(inst, lane, channels, self.channels, self.format.map_or(Numeric::Uint, |it| it.numeric), wave);
        Ok(())
    }

    /// The channels that the instruction lacks become 0.
    fn store(&self, inst: &Inst, lane: usize, queue: Queue, wave: &mut Wave, memory: &mut Memory) -> Result<(), Fault> {
        let (Some(format), Some(address)) = (self.format, self.addresses[lane]) else { return Ok(()) };
        let mut channels = [0; 4];
        let registers = [0, 1, 2, 3].map(|dword| Reg(inst.src[3].0 + dword));
        let mut data = Address::new(&registers[..inst.src_dwords(3, 32) as usize], lane, wave);
        let is_half = inst.memory.contains(MemoryFlags::D16);
        for channel in lanes_of(self.channels.into()) {
            let value = match format.numeric {
                Numeric::Sint if is_half => data.bits(true) as i16 as u32,
                Numeric::Uint | Numeric::Sint => data.bits(is_half),
                _ => data.float(is_half).to_bits(),
            };
            if let Some(field) = self.selectors.field(channel) {
                channels[field] = value;
            }
        }
        let addresses = address..address + format.bytes() as u64;
        for (address, byte) in addresses.clone().zip(format.encode(channels).to_le_bytes()) {
            memory.store(address, 1, byte.into())?;
        }
        wave.pending.note_store(queue, addresses);
        Ok(())
    }
}
