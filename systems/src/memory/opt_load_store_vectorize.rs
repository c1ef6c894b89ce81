//! Joins accesses to neighbouring bytes.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::body::Tables;
use tepui_core::builder::Components;
use tepui_core::op::Memory;
use tepui_core::shader::Info;
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Rewriter, Shape, View, limits};

use super::access::is_uniform_load;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most bytes in one access.
    bytes: u8,
    /// The same for a load of dwords at a constant offset in a buffer that never changes. It may span small gaps.
    uniform_bytes: u8,
    /// Accesses that are more instructions apart than this stay apart, as joining them takes registers.
    distance: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { bytes: 16, uniform_bytes: 64, distance: 160 }
    }
}

const GAP: i64 = 16;
/// A uniform value takes a scalar register, of which there are more to spare.
const UNIFORM_DISTANCE: u32 = 4;
const ALONE: u32 = u32::MAX;

/// What accesses must share to be joined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    op: Op,
    resource: Def,
    base: Def,
    bits: u8,
    flags: u16,
}

#[derive(Clone, Copy)]
struct Entry {
    key: Key,
    /// In bytes from the base.
    start: i64,
    end: i64,
    position: u32,
    inst: Inst,
}

struct Group {
    memory: Memory,
    components: u8,
    /// The load once it is made, or else the values to store and how many stores have yet to give theirs.
    loaded: Def,
    stored: Components,
    waiting: usize,
}

#[derive(Default)]
pub struct Scratch {
    /// The loads and the stores that may still be joined.
    open: [Vec<Entry>; 2],
    groups: Vec<Group>,
    /// For each row, its group and its first component in that.
    members: Vec<(u32, u8)>,
}

/// Joins loads at the place of the first, and stores at that of the last, within straight-line code and where no
/// access between them may reach the same bytes. Robust accesses are joined only at constant offsets. It runs before
/// `lower_mem_access_bit_sizes`, which splits what is not aligned well enough.
pub fn opt_load_store_vectorize(
    options: InMut<Options>,
    info: Single<&Info>,
    mut rewriter: Rewriter,
    mut scratch: Local<Scratch>,
) -> Progress {
    let mut progress = false;
    for function in rewriter.functions().ids() {
        scratch.plan(&rewriter.body(function).tables(), &options, info.robust);
        if !scratch.groups.is_empty() {
            progress |= rewriter.edit_function(function, Class::MEMORY, |b, inst| Ok(scratch.join(b, inst)))?;
        }
    }
    Ok(progress)
}

/// Kinds of memory that differ in this never overlap.
fn space(op: Op) -> Option<u8> {
    match op {
        Op::LoadBuffer | Op::StoreBuffer | Op::LoadGlobal | Op::StoreGlobal | Op::LoadImage => Some(0),
        Op::LoadShared | Op::StoreShared => Some(1),
        Op::LoadScratch | Op::StoreScratch => Some(2),
        _ => None,
    }
}

fn offset_position(op: Op) -> usize {
    op.is(Class::RESOURCE).into()
}

impl Entry {
    fn of(code: &Tables, inst: Inst, position: u32, robust: bool) -> Option<Entry> {
        let (op, flags, operands) = (code.op(inst), code.flags(inst), code.operands(inst));
        if !op.is(Class::MEMORY) || flags.intersects(Flags::VOLATILE | Flags::COHERENT) {
            return None;
        }
        let offset = operands[offset_position(op)];
        let shape = code.shape(if op.is(Class::EFFECT) { *operands.last()? } else { inst.def() });
        let (base, constant) = code.matches(offset, Op::IAdd).map_or((Def::NONE, offset), |[rest, last]| (rest, last));
        let (base, start) = code.as_signed(constant).map_or((offset, 0), |start| (base, start));
        if (robust && op.is(Class::RESOURCE) && base != Def::NONE) || start.unsigned_abs() >> 30 != 0 || shape.bits < 8
        {
            return None;
        }
        let resource = if op.is(Class::RESOURCE) { operands[0] } else { Def::NONE };
        let key = Key { op, resource, base, bits: shape.bits, flags: flags.bits() };
        Some(Entry { key, start, end: start + i64::from(shape.total_bits() / 8), position, inst })
    }

    fn is_apart_from(&self, other: Option<&Entry>) -> bool {
        other.is_some_and(|other| {
            (self.key.resource, self.key.base) == (other.key.resource, other.key.base)
                && (self.end <= other.start || other.end <= self.start)
        })
    }
}

impl Scratch {
    fn plan(&mut self, code: &Tables, options: &Options, robust: bool) {
        self.groups.clear();
        self.members.clear();
        // Bounds the time that looking for overlaps takes.
        const MOST_STORES: usize = 64;
        for (position, &inst) in (0..).zip(code.insts()) {
            let op = code.op(inst);
            if !op.is(Class::CONTROL | Class::EFFECT | Class::READS) {
                continue;
            }
            let Some(own_space) = space(op) else {
                self.close(1, code, options, |_| true);
                if op.is(Class::CONTROL | Class::EFFECT) {
                    self.close(0, code, options, |_| true);
                }
                continue;
            };
            let (entry, is_store) = (Entry::of(code, inst, position, robust), op.is(Class::EFFECT));
            let is_near = |other: &Entry| {
                space(other.key.op) == Some(own_space) && other.key.flags & Flags::REORDERABLE.bits() == 0
            };
            let collides = self.open[1].iter().any(|store| is_near(store) && !store.is_apart_from(entry.as_ref()));
            if (collides && !code.flags(inst).contains(Flags::REORDERABLE)) || self.open[1].len() == MOST_STORES {
                self.close(1, code, options, |_| true);
            }
            if is_store || code.flags(inst).intersects(Flags::VOLATILE | Flags::COHERENT) {
                let is_crowded = self.open[0].len() > MOST_STORES;
                self.close(0, code, options, |load| is_crowded || is_near(load));
            }
            self.open[usize::from(is_store)].extend(entry);
        }
        (0..2).for_each(|side| self.close(side, code, options, |_| true));
    }

    /// Groups the open loads or stores that `is_closed` picks, and takes them off the list.
    #[inline]
    fn close(&mut self, side: usize, code: &Tables, options: &Options, is_closed: impl Fn(&Entry) -> bool) {
        if self.open[side].is_empty() {
            return;
        }
        let mut open = std::mem::take(&mut self.open[side]);
        open.sort_unstable_by_key(|entry| (is_closed(entry), entry.key, entry.start, entry.position));
        let kept = open.partition_point(|entry| !is_closed(entry));
        let mut rest = &open[kept..];
        while let [first, ..] = rest {
            let (members, end) = run_at(rest, code, options);
            if members > 1 {
                self.add_group(code, &rest[..members], (end - first.start) as u32);
            }
            rest = &rest[members..];
        }
        open.truncate(kept);
        self.open[side] = open;
    }

    fn add_group(&mut self, code: &Tables, members: &[Entry], bytes: u32) {
        let (Entry { key, start, inst, .. }, size) = (members[0], u32::from(members[0].key.bits / 8));
        let mut memory: Memory = code.attr(inst);
        // An offset into shared memory is the address itself.
        if space(key.op) == Some(1) {
            let zeros = if key.base == Def::NONE { 4 } else { code.possible_ones(key.base).trailing_zeros().min(4) };
            if zeros > memory.align_log2.into() {
                memory = Memory { align_log2: zeros as u8, align_offset: 0, atomic: None }.offset_by(start as u32);
            }
        }
        self.members.resize(code.rows(), (ALONE, 0));
        for member in members {
            self.members[member.inst.index()] =
                (self.groups.len() as u32, ((member.start - start) as u32 / size) as u8);
        }
        let components = (bytes / size) as u8;
        let stored = (0..components).map(|_| Def::NONE).collect();
        self.groups.push(Group { memory, components, loaded: Def::NONE, stored, waiting: members.len() });
    }

    fn join(&mut self, b: &mut Builder, inst: Inst) -> Edit {
        let (index, first) = self.members[inst.index()];
        let Some(group) = self.groups.get_mut(index as usize) else { return Edit::Keep };
        let (op, shape) = (b.op(inst), b.shape(inst));
        let mut operands: Components = b.operands(inst).iter().copied().collect();
        let emit = |b: &mut Builder, mut operands: Components, bits: u8, shape| {
            let offset = &mut operands[offset_position(op)];
            *offset = b.iadd(*offset, -i32::from(first) * i32::from(bits / 8));
            b.emit(op, shape, &operands, group.memory, b.flags(inst))
        };
        if !shape.is_void() {
            if group.loaded == Def::NONE {
                group.loaded = emit(b, operands, shape.bits, Shape::new(shape.bits, group.components));
            }
            return Edit::Replace(b.subvector(group.loaded, first, shape.components));
        }
        let value = operands.pop().expect("a value to store");
        group.stored[first.into()..].iter_mut().zip(b.components(value)).for_each(|(place, scalar)| *place = scalar);
        group.waiting -= 1;
        if group.waiting == 0 {
            operands.push(b.vec(&group.stored));
            emit(b, operands, b.bits(value), Shape::VOID);
        }
        Edit::Remove
    }
}

/// How many of the sorted entries make one access, and where that ends.
fn run_at(entries: &[Entry], code: &Tables, options: &Options) -> (usize, i64) {
    let first = entries[0];
    let size = i64::from(first.key.bits / 8);
    let (bytes, gap, distance) = match is_uniform_load(code, first.inst) {
        true => (options.uniform_bytes, GAP, options.distance.saturating_mul(UNIFORM_DISTANCE)),
        false => (options.bytes, 0, options.distance),
    };
    let limit = first.start + i64::from(bytes).min(size * limits::COMPONENTS as i64);
    let (mut end, mut earliest, mut latest) = (first.end, first.position, first.position);
    let joins = |entry: &&Entry| {
        (earliest, latest) = (earliest.min(entry.position), latest.max(entry.position));
        let fits = entry.key == first.key && entry.start <= end + gap && end.max(entry.end) <= limit;
        let joins = fits && (entry.start - first.start) % size == 0 && latest - earliest <= distance;
        end = if joins { end.max(entry.end) } else { end };
        joins
    };
    (1 + entries[1..].iter().take_while(joins).count(), end)
}
