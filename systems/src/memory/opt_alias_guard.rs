//! Lets loads pass stores to other bindings, once a test at run time has shown that the two do not overlap.

use std::ops::Range;

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::op::{Binding, SystemValue, SystemValueRead};
use tepui_core::{Builder, Class, Copier, Def, Flags, FunctionId, Inst, Op, Progress, Rewriter, Shape, View};

/// The most pairs of a buffer that is read and one that is written, for each of which there is a test.
const PAIRS: usize = 4;
/// How many instructions may be copied for each wait that is saved, for a load that becomes scalar, and in all.
const SIZE_PER_STALL: usize = 160;
const SIZE_PER_SCALAR: usize = 48;
const SIZE: usize = 2400;
/// How deep an address is followed to see that it is uniform.
const DEPTH: u32 = 5;

/// A binding and an element of it.
type Buffer = (Binding, u32);
type Buffers = ArrayVec<Buffer, PAIRS>;

#[derive(Default)]
pub struct Scratch {
    copier: Copier,
    written: Buffers,
    /// Each runs to the end of a region, and reads these buffers.
    tails: Vec<(Range<usize>, Buffers)>,
    values: Vec<Def>,
}

/// Where loads have to wait for each other only because stores to other bindings lie between them, makes two copies of
/// the rest of the region. The first runs if no buffer that it reads overlaps any that the shader writes, and its loads
/// are reorderable. The second keeps their order. A shader with inputs and outputs, or other writes, is left alone.
pub fn opt_alias_guard(mut rewriter: Rewriter, mut scratch: Local<Scratch>) -> Progress {
    if !scratch.plan(&rewriter.body(FunctionId::ENTRY).tables()) {
        return Ok(false);
    }
    rewriter.build(FunctionId::ENTRY, |b, sources| {
        scratch.copy(b, &sources.get(FunctionId::ENTRY).tables());
        Ok(true)
    })
}

fn buffer_of(code: &Tables, access: Inst) -> Option<Buffer> {
    let resource = code.operand(access, 0);
    let [element] = code.matches(resource, Op::Resource)?;
    Some((code.attr(resource), code.as_const(element)? as u32))
}

/// Adds a buffer unless it is there, and returns whether there was room.
fn include(buffers: &mut Buffers, buffer: Buffer) -> bool {
    buffers.contains(&buffer) || buffers.try_push(buffer).is_ok()
}

fn is_uniform(code: &Tables, def: Def, depth: u32) -> bool {
    match code.op(def) {
        Op::Const => true,
        Op::SystemValue => code.attr::<SystemValueRead>(def).value == SystemValue::WorkgroupId,
        op if op.is(Class::ALU) || matches!(op, Op::Extract | Op::LoadPushConstant) => {
            depth > 0 && code.operands(def).iter().all(|&operand| is_uniform(code, operand, depth - 1))
        }
        _ => false,
    }
}

/// Straight-line code, from its first load on.
#[derive(Default)]
struct Run {
    start: Option<usize>,
    /// How many of its loads wait for a store, and how many could go through the scalar cache.
    stalls: usize,
    scalars: usize,
    follows_store: bool,
}

impl Scratch {
    fn plan(&mut self, code: &Tables) -> bool {
        self.tails.clear();
        if code.classes().intersects(Class::IO) || !self.find_written(code) {
            return false;
        }
        let (mut run, mut has_stored, mut position) = (Run::default(), false, 0);
        while position <= code.insts().len() {
            let inst = code.insts().get(position).copied();
            match inst.map(|inst| (inst, code.op(inst))) {
                Some((_, Op::StoreBuffer)) => (run.follows_store, has_stored) = (run.start.is_some(), true),
                Some((load, Op::LoadBuffer)) if self.unwritten(code, load).is_some() => {
                    run.start.get_or_insert(position);
                    let is_scalar =
                        has_stored && code.bits(load) == 32 && is_uniform(code, code.operand(load, 1), DEPTH);
                    run.stalls += usize::from(std::mem::take(&mut run.follows_store));
                    run.scalars += usize::from(is_scalar);
                }
                Some((_, op)) if !op.is(Class::CONTROL) => {}
                _ => {
                    let Run { start, stalls, scalars, .. } = std::mem::take(&mut run);
                    let size = scalars * SIZE_PER_SCALAR + if stalls > 1 { stalls * SIZE_PER_STALL } else { 0 };
                    if let Some(start) = start.filter(|_| size > 0) {
                        position = self
                            .add_tail(code, start, size.min(SIZE), if stalls > 1 { PAIRS } else { 1 })
                            .unwrap_or(position);
                    }
                }
            }
            position += 1;
        }
        !self.tails.is_empty()
    }

    /// Returns whether there are writes to buffers, and all are known.
    fn find_written(&mut self, code: &Tables) -> bool {
        self.written.clear();
        let are_known = code.insts().iter().all(|&inst| match code.op(inst) {
            Op::StoreBuffer | Op::AtomicBuffer => {
                buffer_of(code, inst).is_some_and(|it| include(&mut self.written, it))
            }
            // The shader has been through here before.
            Op::BufferAddress => false,
            op => !op.is(Class::EFFECT) || op == Op::Barrier || code.spares_buffers(inst),
        });
        are_known && !self.written.is_empty()
    }

    /// The buffer of a load that only an overlap keeps from being reorderable.
    fn unwritten(&self, code: &Tables, inst: Inst) -> Option<Buffer> {
        let is_plain = code.op(inst) == Op::LoadBuffer
            && !code.flags(inst).intersects(Flags::REORDERABLE | Flags::VOLATILE | Flags::COHERENT);
        is_plain.then(|| buffer_of(code, inst)).flatten().filter(|buffer| !self.written.contains(buffer))
    }

    /// Returns where the tail ends, if it is worth copying.
    fn add_tail(&mut self, code: &Tables, start: usize, size: usize, pairs: usize) -> Option<usize> {
        let end = code.region_end_within(start, size)?;
        let mut read = Buffers::new();
        let mut loads = code.insts()[start..end].iter().filter_map(|&inst| self.unwritten(code, inst));
        (loads.all(|buffer| include(&mut read, buffer)) && read.len() * self.written.len() <= pairs).then(|| {
            self.tails.push((start..end, read));
            end
        })
    }

    fn copy(&mut self, b: &mut Builder, source: &Tables) {
        self.copier.start(source);
        let (mut position, mut next_tail) = (0, 0);
        while position < source.insts().len() {
            // A tail may lie in code that has become unreachable.
            next_tail += self.tails[next_tail..].iter().take_while(|(tail, _)| tail.start < position).count();
            position = match self.tails.get(next_tail).filter(|(tail, _)| tail.start == position).cloned() {
                Some((tail, read)) => self.copy_twice(b, source, tail, &read),
                None => self.copier.step(b, source, position),
            };
        }
    }

    fn copy_twice(&mut self, b: &mut Builder, source: &Tables, tail: Range<usize>, read: &[Buffer]) -> usize {
        let results = source.insts().get(tail.end).map_or(&[][..], |&marker| source.operands(marker));
        let whole = b.begin_block();
        let guarded = b.begin_block();
        for (&input, &output) in read.iter().flat_map(|input| self.written.iter().map(move |output| (input, output))) {
            break_on_overlap(b, guarded, [input, output]);
        }
        let mut position = tail.start;
        while position < tail.end {
            let inst = source.insts()[position];
            if self.unwritten(source, inst).is_none() {
                position = self.copier.step(b, source, position);
                continue;
            }
            let operands = source.args::<2>(inst).map(|operand| self.copier.get(b, source, operand));
            let flags = source.flags(inst) | Flags::REORDERABLE;
            b.inherit_line(source, inst);
            self.copier
                .set(inst, b.emit(Op::LoadBuffer, source.shape(inst), &operands, source.attr::<u64>(inst), flags));
            position += 1;
        }
        self.gather(b, source, results);
        b.break_to(whole, &self.values);
        b.end_block(&[]);
        self.copier.copy_range(b, source, tail.clone());
        self.gather(b, source, results);
        b.end_block(&self.values);
        results.iter().zip(b.results()).for_each(|(result, &value)| self.copier.set(result.inst(), value));
        tail.end
    }

    /// Lists what a copy of the tail gives to the marker after it.
    fn gather(&mut self, b: &mut Builder, source: &Tables, results: &[Def]) {
        self.values.clear();
        if b.is_reachable() {
            self.values.extend(results.iter().map(|&result| self.copier.get(b, source, result)));
        }
    }
}

/// Two ranges overlap if either starts inside the other. The low halves of the addresses show every such case.
fn break_on_overlap(b: &mut Builder, target: tepui_core::Label, buffers: [Buffer; 2]) {
    let [first, second] = buffers.map(|(binding, element)| {
        let element = b.u32(element);
        let resource = b.emit(Op::Resource, Shape::B32, &[element], binding, Flags::empty());
        [Op::BufferAddress, Op::BufferSize].map(|op| b.intrinsic(op, Shape::B32, &[resource]))
    });
    for ([start, size], [other, _]) in [(first, second), (second, first)] {
        let distance = b.isub(other, start);
        let is_inside = b.ult(distance, size);
        b.break_if(target, is_inside, &[]);
    }
}
