//! Scalar, buffer, global and scratch accesses.

use tepui_rdna::check::Queue;
use tepui_rdna::isa::{Chip, Flags, Format, Inst, MemoryFlags, Opcode, OperandType, Reg};

use super::Fault;
use super::atomic::Atomic;
use super::descriptors::{RESOURCE_LEVEL, buffer_format};
use super::error::require;
use super::memory::{
    ADDRESS_BITS, Memory, RING_ADDRESS, SCRATCH_ADDRESS, check_finished, read_bytes, scratch_offset, write_bytes,
};
use super::wave::{Wave, extend, lanes_of};

/// How one lane's data lies in its registers.
#[derive(Clone, Copy)]
pub struct Shape {
    ty: OperandType,
    flags: Flags,
    pub dwords: usize,
    /// The bytes that each dword takes in memory.
    pub size: usize,
}

impl Shape {
    pub fn new(ty: OperandType, flags: Flags) -> Shape {
        Shape { ty, flags, dwords: ty.dwords(32) as usize, size: (ty.bits() as usize / 8).min(4) }
    }

    /// What a register that holds `old` becomes when `loaded` arrives.
    #[inline]
    pub fn merge(self, old: u32, loaded: u64) -> u32 {
        if self.size == 4 {
            return loaded as u32;
        }
        let value = extend(loaded, self.ty) as u32;
        if self.flags.contains(Flags::D16_LOW) {
            old & 0xffff_0000 | value & 0xffff
        } else if self.flags.contains(Flags::D16_HIGH) {
            old & 0xffff | value << 16
        } else {
            value
        }
    }

    #[inline]
    pub fn stored(self, register: u32) -> u64 {
        (if self.flags.contains(Flags::D16_HIGH) { register >> 16 } else { register }).into()
    }

    /// One or two dwords of a lane, from the `index`th value of this shape after `first`.
    pub fn read(self, wave: &Wave, first: Reg, index: usize, lane: usize) -> u64 {
        let dword = |dword| u64::from(wave.vgpr(first, index * self.dwords + dword)[lane]) << (32 * dword);
        (0..self.dwords).map(dword).sum()
    }

    pub fn write(self, wave: &mut Wave, first: Reg, lane: usize, value: u64) {
        if first != Reg::NONE {
            (0..self.dwords).for_each(|dword| wave.vgpr_mut(first, dword)[lane] = (value >> (32 * dword)) as u32);
        }
    }
}

struct Descriptor {
    base: u64,
    stride: u64,
    records: u64,
    /// The `OOB_SELECT` field.
    range_check: u32,
    /// It has 16 bytes of each of 32 records in turn, as the attribute ring does.
    is_swizzled: bool,
}

impl Descriptor {
    fn read(wave: &Wave, first: Reg) -> Result<Descriptor, Fault> {
        let [_, high, records, last] = wave.descriptor(first);
        let is_swizzled = wave.chip == Chip::Gfx1100 && high >> 30 == 3 && last >> 21 & 3 == 2;
        if (high >> 30 != 0 && !is_swizzled) || last >> 23 & 1 != 0 || last >> 30 != 0 {
            return Err(Fault::NotEmulated("a descriptor that swizzles, adds the lane number or is no buffer"));
        }
        // A descriptor without a format is unbound.
        let records = if buffer_format(wave.chip, last) == 0 { 0 } else { records.into() };
        let has_level = wave.chip == Chip::Gfx1100 || records == 0 || last & RESOURCE_LEVEL != 0;
        require(has_level, "gfx1030 needs bit 24 in the last word of a buffer descriptor")?;
        let base = wave.sgpr(first, true) & ADDRESS_BITS;
        Ok(Descriptor { base, stride: (high >> 16 & 0x3fff).into(), records, range_check: last >> 28, is_swizzled })
    }

    fn offset_of(&self, index: u64, offset: u64) -> u64 {
        match self.is_swizzled {
            true => 32 * (index / 32 * self.stride + (offset & !15)) + 16 * (index % 32) + offset % 16,
            false => index * self.stride + offset,
        }
    }

    /// How many bytes are in range from an offset on.
    fn room(&self, index: u64, offset: u64, scalar_offset: u64) -> u64 {
        match self.range_check {
            0 if index < self.records => self.stride.saturating_sub(offset),
            1 if index < self.records => u64::MAX,
            2 if self.records != 0 => u64::MAX,
            3 => self.records.saturating_sub(scalar_offset + offset),
            _ => 0,
        }
    }
}

pub fn scalar(inst: &Inst, wave: &mut Wave, memory: &mut Memory) -> Result<(), Fault> {
    let info = inst.op.info();
    if !info.has(Flags::LOAD) {
        if inst.op == Opcode::s_dcache_inv {
            memory.invalidate_scalar_cache();
        }
        return Ok(());
    }
    let offset = wave.sgpr(inst.src[1], false).wrapping_add_signed(inst.imm.into()) & !3;
    let (base, limit) = if info.src[0] == OperandType::B128 {
        let records = u64::from(wave.sgprs[usize::from(inst.src[0].0) + 2]);
        let address = wave.sgpr(inst.src[0], true);
        (address, Some(records * (address >> 48 & 0x3fff).max(1)))
    } else {
        (wave.sgpr(inst.src[0], true), None)
    };
    for dword in 0..inst.dst_dwords(0, 32) as u16 {
        let offset = offset.wrapping_add(4 * u64::from(dword));
        let address = (base & !3).wrapping_add(offset);
        let value = match limit {
            Some(limit) if offset >= limit => 0,
            _ if inst.memory.contains(MemoryFlags::GLC) => memory.load(address, 4)?,
            _ => memory.load_through_scalar_cache(address)?,
        };
        wave.set_sgpr(Reg(inst.dst[0].0 + dword), false, value);
    }
    Ok(())
}

/// Where one lane's access goes, and how many bytes from there are in range.
#[derive(Clone, Copy, Default)]
pub struct Target {
    pub address: u64,
    pub room: u64,
}

pub fn vector(
    inst: &Inst,
    queue: Option<Queue>,
    atomic: Option<Atomic>,
    wave: &mut Wave,
    memory: &mut Memory,
) -> Result<(), Fault> {
    let info = inst.op.info();
    let active = wave.exec();
    // There are no vector caches to invalidate.
    let Some(queue) = queue.filter(|_| active != 0) else { return Ok(()) };
    if inst.op.has_sampler() {
        return super::sampling::execute(inst, wave, memory);
    }
    if info.format == Format::Mimg || info.has(Flags::FORMATTED) {
        return super::texels::execute(inst, queue, atomic, wave, memory);
    }
    let shape = Shape::new(if info.has(Flags::STORE) { info.src[3] } else { info.dst[0] }, info.flags);
    let targets = match info.format {
        Format::Scratch => return scratch(inst, shape, wave),
        Format::Global => global_targets(inst, wave),
        _ => buffer_targets(inst, wave)?,
    };
    for lane in lanes_of(active) {
        let Target { address, room } = targets[lane];
        if let Some(atomic) = atomic {
            let size = 4 * shape.dwords;
            let old = if size as u64 <= room { modify(inst, atomic, queue, lane, address, wave, memory)? } else { 0 };
            shape.write(wave, inst.dst[0], lane, old);
            continue;
        }
        // The range check is for each dword on its own.
        for dword in 0..shape.dwords {
            let is_in_range = (4 * dword + shape.size) as u64 <= room;
            let start = address + 4 * dword as u64;
            let addresses = start..start + shape.size as u64;
            if info.has(Flags::LOAD) {
                let mut loaded = 0;
                if is_in_range {
                    check_finished(&memory.unfinished, addresses, wave.index)?;
                    loaded = memory.load(start, shape.size)?;
                }
                let register = &mut wave.vgpr_mut(inst.dst[0], dword)[lane];
                *register = shape.merge(*register, loaded);
            } else if is_in_range {
                require(
                    start < RING_ADDRESS || !wave.exports.is_done,
                    "a parameter is stored after the last position",
                )?;
                memory.store(start, shape.size, shape.stored(wave.vgpr(inst.src[3], dword)[lane]))?;
                wave.pending.note_store(queue, addresses);
            }
        }
    }
    Ok(())
}

/// Performs one lane's atomic, and gives the old value.
pub fn modify(
    inst: &Inst,
    atomic: Atomic,
    queue: Queue,
    lane: usize,
    address: u64,
    wave: &mut Wave,
    memory: &mut Memory,
) -> Result<u64, Fault> {
    let shape = Shape::new(atomic.ty, Flags::empty());
    let size = 4 * shape.dwords;
    let values = inst.src_dwords(3, 32) as usize / shape.dwords;
    let [data, expected] = [0, values - 1].map(|index| shape.read(wave, inst.src[3], index, lane));
    let old = memory.load(address, size)?;
    memory.store(address, size, atomic.apply(old, data, expected))?;
    wave.pending.note_store(queue, address..address + size as u64);
    Ok(old)
}

pub fn buffer_targets(inst: &Inst, wave: &Wave) -> Result<[Target; 64], Fault> {
    let descriptor = Descriptor::read(wave, inst.src[0])?;
    let scalar_offset = wave.scalar_source(inst, 2);
    let [has_index, has_offset] = [MemoryFlags::IDXEN, MemoryFlags::OFFEN].map(|flag| inst.memory.contains(flag));
    let indices = if has_index { wave.vgpr(inst.src[1], 0) } else { &[0; 64] };
    let offsets = if has_offset { wave.vgpr(inst.src[1], has_index.into()) } else { &[0; 64] };
    Ok(std::array::from_fn(|lane| {
        let (index, offset) = (u64::from(indices[lane]), u64::from(offsets[lane].wrapping_add_signed(inst.imm)));
        let address = descriptor.base + scalar_offset + descriptor.offset_of(index, offset);
        Target { address, room: descriptor.room(index, offset, scalar_offset) }
    }))
}

fn global_targets(inst: &Inst, wave: &Wave) -> [Target; 64] {
    let base = wave.sgpr(inst.src[0], true).wrapping_add_signed(inst.imm.into());
    let low = wave.vgpr(inst.src[1], 0);
    let high = if inst.src[0] == Reg::NULL { wave.vgpr(inst.src[1], 1) } else { &[0; 64] };
    std::array::from_fn(|lane| Target {
        address: base.wrapping_add(u64::from(high[lane]) << 32 | u64::from(low[lane])) & ADDRESS_BITS,
        room: u64::MAX,
    })
}

fn scratch(inst: &Inst, shape: Shape, wave: &mut Wave) -> Result<(), Fault> {
    let address = (u64::from(wave.flat_scratch[1]) << 32 | u64::from(wave.flat_scratch[0])) & ADDRESS_BITS;
    let is_set_up = wave.chip == Chip::Gfx1100 || address == SCRATCH_ADDRESS + u64::from(scratch_offset(wave.index));
    require(is_set_up, "FLAT_SCRATCH is not the wave's scratch address")?;
    let (declared, mut outcome) = (wave.scratch.len() / wave.lanes, Ok(()));
    let base = (wave.sgpr(inst.src[0], false) as u32).wrapping_add_signed(inst.imm);
    let offsets = if inst.src[1] == Reg::NONE { [0; 64] } else { *wave.vgpr(inst.src[1], 0) };
    for lane in lanes_of(wave.exec()) {
        let offset = base.wrapping_add(offsets[lane]) as usize;
        let end = offset + shape.size * shape.dwords;
        if end > declared {
            outcome = Err(Fault::Undeclared { space: "scratch", address: end as u64 - 1, declared });
            continue;
        }
        for dword in 0..shape.dwords {
            let start = lane * declared + offset + 4 * dword;
            if inst.dst[0] == Reg::NONE {
                let value = shape.stored(wave.vgpr(inst.src[3], dword)[lane]);
                write_bytes(&mut wave.scratch[start..][..shape.size], value);
            } else {
                let loaded = read_bytes(&wave.scratch[start..][..shape.size]);
                let register = &mut wave.vgpr_mut(inst.dst[0], dword)[lane];
                *register = shape.merge(*register, loaded);
            }
        }
    }
    outcome
}
