//! Reshapes loads and stores into those that a back end has.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{AtomicOp, Memory};
use tepui_core::shader::{Info, MemorySizes, Modes, Variables};
use tepui_core::{Builder, Class, Def, Edit, Inst, Progress, Result, Rewriter, Shape, View};

use super::access::{Access, Kind, UniformBindings, is_uniform_load, memory_of};
use super::address::aligned_to;

/// What a back end takes. The defaults suit RDNA.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The kinds of memory to lower.
    modes: Modes,
    /// Memory in which any address will do. Robust buffers are never taken to be so, nor `dword_loads`.
    unaligned: Modes,
    /// Memory from which only aligned dwords can be loaded.
    dword_loads: Modes,
    /// Memory in which only aligned dwords can be stored. Less than one is stored by two atomics, or in scratch
    /// by a load and a store. Robust buffers keep their narrow loads and stores, which are checked by the byte.
    dword_stores: Modes,
    /// The alignment that one to four dwords need in shared memory.
    shared_alignments: [u32; 4],
    /// Memory in which several dwords are aligned to their size, with three counting as four.
    natural_alignment: Modes,
    /// Memory that is reached one dword at a time.
    single_dwords: Modes,
    /// Whether two, three and four dwords can be moved at once.
    vectors: [bool; 3],
    /// Whether any number of dwords can be loaded at a constant offset in a buffer that never changes.
    wide_uniform_loads: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            modes: Modes::all(),
            dword_stores: Modes::empty(),
            natural_alignment: Modes::empty(),
            single_dwords: Modes::empty(),
            vectors: [true; 3],
            wide_uniform_loads: false,
            unaligned: Modes::STORAGE | Modes::GLOBAL | Modes::LOCAL,
            dword_loads: Modes::UNIFORM | Modes::PUSH_CONSTANT | Modes::CONSTANT,
            shared_alignments: [4, 4, 16, 8],
        }
    }
}

/// An alignment that no access has.
const NEVER: u32 = u32::MAX;

/// What one memory takes.
#[derive(Clone, Copy)]
struct Rules {
    /// The alignment that one to four dwords need. Two bytes need as much as one dword, or 2 if that is less.
    alignments: [u32; 4],
    only_dwords: bool,
}

/// Scalars that hold the bytes of an access, each with the position of its first byte, in order.
type Parts = Vec<(u32, Def)>;

#[derive(Default)]
pub struct Scratch {
    parts: Parts,
    uniform_bindings: UniformBindings,
}

/// Makes every load and store one byte, two bytes or one to four dwords, aligned as its memory needs. A load may be
/// widened to the dwords around it; a store never changes other bytes. Atomics are left alone.
pub fn lower_mem_access_bit_sizes(
    options: InMut<Options>,
    shader: Single<(&Info, &Variables, &mut MemorySizes)>,
    mut rewriter: Rewriter,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (info, variables, mut sizes) = shader.into_inner();
    let Scratch { parts, uniform_bindings } = &mut *scratch;
    uniform_bindings.gather(variables);
    let target = Target { options: &options, robust: info.robust, uniform_bindings };
    let mut progress = false;
    for function in rewriter.functions().ids() {
        // Looking is much cheaper than editing.
        let code = rewriter.body(function);
        let code = code.tables();
        if !code
            .insts()
            .iter()
            .any(|&inst| code.op(inst).is(Class::MEMORY) && target.unmet_rules(&code, inst).is_some())
        {
            continue;
        }
        progress |= rewriter.edit_function(function, Class::MEMORY, |b, inst| {
            parts.clear();
            Ok(match target.unmet_rules(b, inst) {
                None => Edit::Keep,
                Some(rules) if b.shape(inst).is_void() => store(b, inst, rules, parts)?,
                Some(rules) => Edit::Replace(load(b, inst, rules, parts)),
            })
        })?;
    }
    if progress {
        let MemorySizes { shared, scratch, task_payload, .. } = &mut *sizes;
        for (size, modes) in [(shared, Modes::SHARED), (scratch, Modes::LOCAL), (task_payload, Modes::TASK_PAYLOAD)] {
            if modes.intersects(options.dword_loads | options.dword_stores) {
                *size = size.next_multiple_of(4);
            }
        }
    }
    Ok(progress)
}

struct Target<'a> {
    options: &'a Options,
    robust: bool,
    uniform_bindings: &'a UniformBindings,
}

impl Target<'_> {
    /// The rules of an access's memory, if it breaks them.
    #[inline]
    fn unmet_rules(&self, code: &impl View, inst: Inst) -> Option<Rules> {
        let (op, options) = (code.op(inst), self.options);
        let mode = memory_of(op).unwrap_or_else(|| self.uniform_bindings.mode_of(code, code.operand(inst, 0)));
        if !options.modes.intersects(mode) || op.class().contains(Class::READS | Class::EFFECT) {
            return None;
        }
        if options.wide_uniform_loads && is_uniform_load(code, inst) {
            return None;
        }
        let is_store = code.shape(inst).is_void();
        // A dword that is partly out of range reads as zero, even its bytes that are in range.
        let checked = self.robust && mode.intersects(Modes::BUFFER);
        let only_dwords =
            !checked && if is_store { options.dword_stores } else { options.dword_loads }.intersects(mode);
        let mut alignments = match mode {
            _ if options.natural_alignment.intersects(mode) => [4, 8, 16, 16],
            _ if options.unaligned.intersects(mode) && !checked && !only_dwords => [1; 4],
            Modes::SHARED => options.shared_alignments.map(|bytes| bytes.max(if only_dwords { 4 } else { 1 })),
            _ => [4; 4],
        };
        for (alignment, exists) in alignments[1..].iter_mut().zip(options.vectors) {
            if !exists || options.single_dwords.intersects(mode) {
                *alignment = NEVER;
            }
        }
        let rules = Rules { alignments, only_dwords };
        let shape = code.shape(if is_store { *code.operands(inst).last()? } else { inst.def() });
        let is_met =
            rules.piece(code.attr(inst), shape.total_bits() / 8) == shape && (!only_dwords || shape.bits == 32);
        (!is_met).then_some(rules)
    }
}

impl Rules {
    /// The largest access that can start a run of bytes.
    #[inline]
    fn piece(self, memory: Memory, bytes: u32) -> Shape {
        let alignment = memory.alignment();
        match (1..=(bytes / 4).min(4)).rfind(|&dwords| alignment >= self.alignments[dwords as usize - 1]) {
            Some(dwords) => Shape::new(32, dwords as u8),
            None if bytes >= 2 && alignment >= self.alignments[0].min(2) => Shape::scalar(16),
            None => Shape::scalar(8),
        }
    }
}

/// Builds an access like `inst`, at another offset.
fn emit_piece(b: &mut Builder, inst: Inst, offset: Def, memory: Memory, shape: Shape, value: Option<Def>) -> Def {
    let mut operands = ArrayVec::<Def, 3>::new();
    operands.extend(b.op(inst).is(Class::RESOURCE).then(|| b.operand(inst, 0)));
    operands.push(offset);
    operands.extend(value);
    b.emit(b.op(inst), shape, &operands, memory, b.flags(inst))
}

fn offset_of(b: &mut Builder, inst: Inst, bytes: i32) -> Def {
    let offset = b.operand(inst, b.op(inst).is(Class::RESOURCE).into());
    if bytes == 0 { offset } else { b.iadd(offset, bytes) }
}

/// The dword that a piece lies in, and the first bit of the piece in it.
fn dword_and_shift(b: &mut Builder, offset: Def, memory: Memory) -> (Def, Def) {
    if memory.align_log2 >= 2 {
        let within = memory.align_offset % 4;
        return (b.iadd(offset, -(within as i32)), b.u32(within * 8));
    }
    let (dword_offset, within) = (b.and(offset, !3), b.and(offset, 3));
    let within = b.u2u(within, 32);
    (dword_offset, b.shl(within, 3))
}

/// Other invocations may be writing the rest of the dword.
fn store_within_dword(b: &mut Builder, inst: Inst, offset: Def, memory: Memory, value: Def) -> Result<()> {
    let ((offset, shift), ones) = (dword_and_shift(b, offset, memory), (1u32 << b.bits(value)) - 1);
    let (field, value) = (b.shl(ones, shift), b.u2u(value, 32));
    let (others, value) = (b.not(field), b.shl(value, shift));
    let modes = memory_of(b.op(inst)).unwrap_or(Modes::STORAGE);
    let dword = Access { offset, memory: aligned_to(4), shape: Shape::B32, ..Access::of(b, inst) };
    [(AtomicOp::And, others), (AtomicOp::Or, value)].into_iter().try_for_each(|(op, value)| {
        let values = [value].into_iter().collect();
        Access { kind: Kind::Atomic(op), values, ..dword }.emit(b, modes).map(drop)
    })
}

fn load(b: &mut Builder, inst: Inst, rules: Rules, parts: &mut Parts) -> Def {
    let (shape, mut memory) = (b.shape(inst), b.attr::<Memory>(inst));
    let (mut bytes, mut lead) = (shape.total_bits() / 8, 0);
    if rules.only_dwords && memory.align_log2 >= 2 {
        lead = memory.align_offset % 4;
        (memory, bytes) = (memory.offset_by(lead.wrapping_neg()), (lead + bytes).next_multiple_of(4));
    }
    let mut start = 0;
    while start < bytes {
        let (memory, offset) = (memory.offset_by(start), offset_of(b, inst, start as i32 - lead as i32));
        let piece = rules.piece(memory, bytes - start);
        let value = if rules.only_dwords && piece.bits < 32 {
            // Only the running shader knows where in its dword the piece is.
            let (dword_offset, shift) = dword_and_shift(b, offset, memory);
            let dword = emit_piece(b, inst, dword_offset, aligned_to(4), Shape::B32, None);
            let shifted = b.ushr(dword, shift);
            b.u2u(shifted, piece.bits)
        } else {
            emit_piece(b, inst, offset, memory, piece, None)
        };
        start = add_parts(b, parts, start, value);
    }
    assemble(b, parts, lead, shape)
}

fn store(b: &mut Builder, inst: Inst, rules: Rules, parts: &mut Parts) -> Result<Edit> {
    let value = b.operands(inst)[b.operands(inst).len() - 1];
    let bytes = add_parts(b, parts, 0, value);
    let mut start = 0;
    while start < bytes {
        let (memory, offset) = (b.attr::<Memory>(inst).offset_by(start), offset_of(b, inst, start as i32));
        let piece = rules.piece(memory, bytes - start);
        let value = assemble(b, parts, start, piece);
        if rules.only_dwords && piece.bits < 32 {
            store_within_dword(b, inst, offset, memory, value)?;
        } else {
            emit_piece(b, inst, offset, memory, Shape::VOID, Some(value));
        }
        start += piece.total_bits() / 8;
    }
    Ok(Edit::Remove)
}

/// Adds the components of a value that lies at `start`, and returns where it ends.
fn add_parts(b: &mut Builder, parts: &mut Parts, start: u32, value: Def) -> u32 {
    let shape = b.shape(value);
    parts.extend((start..).step_by((shape.bits / 8).into()).zip(b.components(value)));
    start + shape.total_bits() / 8
}

fn assemble(b: &mut Builder, parts: &Parts, start: u32, shape: Shape) -> Def {
    let starts = (start..).step_by((shape.bits / 8).into()).take(shape.components.into());
    let scalars: Components = starts.map(|start| scalar_at(b, parts, start, shape.bits)).collect();
    b.vec(&scalars)
}

fn scalar_at(b: &mut Builder, parts: &Parts, start: u32, bits: u8) -> Def {
    let (part_start, part) = parts[parts.partition_point(|&(part_start, _)| part_start <= start) - 1];
    let first_bit = (start - part_start) * 8;
    let end_bit = first_bit + u32::from(bits);
    if end_bit <= b.bits(part).into() && first_bit / 32 == (end_bit - 1) / 32 {
        return b.slice_bits(part, first_bit, bits);
    }
    let halves = [start, start + u32::from(bits / 16)].map(|start| scalar_at(b, parts, start, bits / 2));
    b.join_bits(&halves)
}
