//! The local data share, and the permutations that go through its hardware.

use std::ops::Range;

use tepui_rdna::check::Queue;
use tepui_rdna::isa::{Flags, Inst, Opcode, OperandType};

use super::Fault;
use super::atomic::Atomic;
use super::memory::{UnfinishedStores, check_finished, read_bytes, write_bytes};
use super::transfer::Shape;
use super::wave::{Wave, lanes_of};

pub fn execute(
    inst: &Inst,
    atomic: Option<Atomic>,
    wave: &mut Wave,
    lds: &mut [u8],
    unfinished: &UnfinishedStores,
) -> Result<(), Fault> {
    match (inst.op, atomic) {
        (_, Some(atomic)) => modify(inst, atomic, wave, lds),
        (Opcode::ds_append | Opcode::ds_consume, _) => count_lanes(inst, wave, lds),
        (Opcode::ds_swizzle_b32 | Opcode::ds_permute_b32 | Opcode::ds_bpermute_b32, _) => {
            permute(inst, wave);
            Ok(())
        }
        _ => load_or_store(inst, wave, lds, unfinished),
    }
}

#[inline]
fn locate(address: u32, size: usize, lds: &[u8]) -> Result<Range<usize>, Fault> {
    let alignment = size.next_power_of_two() as u32;
    let end = address as usize + size;
    if end > lds.len() {
        Err(Fault::Undeclared { space: "LDS", address: end as u64 - 1, declared: lds.len() })
    } else if address & (alignment - 1) != 0 {
        Err(Fault::Misaligned { address, alignment })
    } else {
        Ok(address as usize..end)
    }
}

fn addresses(range: &Range<usize>) -> Range<u64> {
    range.start as u64..range.end as u64
}

fn load_or_store(inst: &Inst, wave: &mut Wave, lds: &mut [u8], unfinished: &UnfinishedStores) -> Result<(), Fault> {
    let info = inst.op.info();
    let is_load = info.has(Flags::LOAD);
    let has_two = info.has(Flags::TWO_ADDRESSES);
    let ty = match (is_load, has_two, info.dst[0]) {
        (false, ..) => info.src[2],
        (true, true, OperandType::B64) => OperandType::B32,
        (true, true, _) => OperandType::B64,
        (true, false, whole) => whole,
    };
    let shape = Shape::new(ty, info.flags);
    let size = shape.size * shape.dwords;
    let unit = size as u32 * if info.has(Flags::STRIDE64) { 64 } else { 1 };
    let imm = inst.imm as u32;
    let offsets = if has_two { &[(imm & 255) * unit, (imm >> 8) * unit][..] } else { &[imm] };
    let bases = *wave.vgpr(inst.src[1], 0);
    for (part, &offset) in offsets.iter().enumerate() {
        for lane in lanes_of(wave.exec()) {
            let range = locate(bases[lane].wrapping_add(offset), size, lds)?;
            if is_load {
                check_finished(unfinished, addresses(&range), wave.index)?;
            } else {
                wave.pending.note_store(Queue::Lds, addresses(&range));
            }
            for dword in 0..shape.dwords {
                let bytes = &mut lds[range.start + 4 * dword..][..shape.size];
                if is_load {
                    let register = &mut wave.vgpr_mut(inst.dst[0], part * shape.dwords + dword)[lane];
                    *register = shape.merge(*register, read_bytes(bytes));
                } else {
                    write_bytes(bytes, shape.stored(wave.vgpr(inst.src[2 + part], dword)[lane]));
                }
            }
        }
    }
    Ok(())
}

fn modify(inst: &Inst, atomic: Atomic, wave: &mut Wave, lds: &mut [u8]) -> Result<(), Fault> {
    let shape = Shape::new(atomic.ty, Flags::empty());
    let last_source = usize::from(inst.op.info().sources) - 1;
    for lane in lanes_of(wave.exec()) {
        let range = locate(wave.vgpr(inst.src[1], 0)[lane].wrapping_add_signed(inst.imm), 4 * shape.dwords, lds)?;
        let [data, expected] = [2, last_source].map(|source| shape.read(wave, inst.src[source], 0, lane));
        let old = read_bytes(&lds[range.clone()]);
        wave.pending.note_store(Queue::Lds, addresses(&range));
        write_bytes(&mut lds[range], atomic.apply(old, data, expected));
        shape.write(wave, inst.dst[0], lane, old);
    }
    Ok(())
}

/// Adds the number of active lanes to a counter, or subtracts it, and gives every lane the old value.
fn count_lanes(inst: &Inst, wave: &mut Wave, lds: &mut [u8]) -> Result<(), Fault> {
    let range = locate(inst.imm as u32, 4, lds)?;
    let (old, count) = (read_bytes(&lds[range.clone()]), u64::from(wave.exec().count_ones()));
    write_bytes(&mut lds[range], if inst.op == Opcode::ds_append { old + count } else { old.wrapping_sub(count) });
    lanes_of(wave.exec()).for_each(|lane| wave.vgpr_mut(inst.dst[0], 0)[lane] = old as u32);
    Ok(())
}

/// Lanes exchange data within each group of 32, and an inactive one gives zero.
fn permute(inst: &Inst, wave: &mut Wave) {
    let active = wave.exec();
    let is_swizzle = inst.op == Opcode::ds_swizzle_b32;
    let data = wave.vgpr(inst.src[if is_swizzle { 1 } else { 2 }], 0);
    let mut result = [0; 64];
    for lane in lanes_of(active) {
        let addressed = wave.vgpr(inst.src[1], 0)[lane].wrapping_add_signed(inst.imm) as usize / 4;
        let other = lane & 32 | if is_swizzle { swizzle(inst.imm as usize, lane & 31) } else { addressed } & 31;
        if inst.op == Opcode::ds_permute_b32 {
            result[other] = data[lane];
        } else if active >> other & 1 != 0 {
            result[lane] = data[other];
        }
    }
    lanes_of(active).for_each(|lane| wave.vgpr_mut(inst.dst[0], 0)[lane] = result[lane]);
}

fn swizzle(pattern: usize, lane: usize) -> usize {
    let [low, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    match pattern {
        0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> low.count_ones() | lane & low,
        0xc000.. => {
            let rotated = if high & 1 == 0 { lane + middle } else { lane + 32 - middle };
            lane & low | rotated & !low
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}
