//! Splits vector instructions into narrower ones.

use std::num::NonZeroU8;

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::body::Tables;
use tepui_core::builder::Components;
use tepui_core::{Builder, Class, Copier, Def, Inst, Op, Progress, Rewriter, Shape, View};

use super::expansion::{OpList, size_of};

#[derive(Default)]
pub struct Splitter {
    copier: Copier,
    operands: Vec<Def>,
    progress: bool,
    /// For each source row that is kept as scalars, where those start in `scalars`. Few are ever needed as vectors.
    starts: Vec<u32>,
    scalars: Vec<Def>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most components in one instruction on booleans, and on values of each size.
    bool: NonZeroU8,
    b8: NonZeroU8,
    b16: NonZeroU8,
    b32: NonZeroU8,
    b64: NonZeroU8,
    /// Ops that take only scalars, such as `frcp` or `phi`.
    scalar: OpList,
}

impl Default for Options {
    fn default() -> Options {
        let one = NonZeroU8::MIN;
        Options { bool: one, b8: one, b16: one, b32: one, b64: one, scalar: OpList::default() }
    }
}

/// Splits ALU instructions, subgroup operations, derivatives and phis into pieces no wider than the options allow.
/// The larger of an op's size and its result's decides. Everything is simplified again on the way.
pub fn lower_alu_width(options: InMut<Options>, mut rewriter: Rewriter, mut splitter: Local<Splitter>) -> Progress {
    splitter.run(&mut rewriter, &|op, bits| match bits {
        _ if options.scalar.has(op) => 1,
        1 => options.bool.get(),
        8 => options.b8.get(),
        16 => options.b16.get(),
        32 => options.b32.get(),
        _ => options.b64.get(),
    })
}

const WHOLE: u32 = u32::MAX;

/// The first component and the length of each piece of a vector.
fn pieces(components: u8, width: u8) -> impl Iterator<Item = (u8, u8)> {
    (0..components).step_by(width.into()).map(move |first| (first, width.min(components - first)))
}

impl Splitter {
    /// `width` gives the most components for an op of a size.
    pub(super) fn run(&mut self, rewriter: &mut Rewriter, width: &impl Fn(Op, u8) -> u8) -> Progress {
        self.progress = false;
        for function in rewriter.functions().ids() {
            rewriter.build(function, |b, sources| {
                self.copy(b, &sources.get(function).tables(), width);
                Ok(())
            })?;
        }
        Ok(self.progress)
    }

    fn copy(&mut self, b: &mut Builder, source: &Tables, width: &impl Fn(Op, u8) -> u8) {
        self.copier.start(source);
        self.starts.clear();
        self.starts.resize(source.rows(), WHOLE);
        self.scalars.clear();
        let mut position = 0;
        while let Some(&inst) = source.insts().get(position) {
            let (op, Shape { bits, components }) = (source.op(inst), source.shape(inst));
            if op.is(Class::CONTROL) {
                self.join_operands(b, source, inst);
                position = self.split_control(b, source, position, |bits| width(Op::Phi, bits));
                continue;
            }
            position += 1;
            let width = || width(op, if op.is(Class::ALU) { bits.max(size_of(source, inst)) } else { bits });
            match op {
                _ if op.is(Class::ALU) && components == 1 => self.copier.copy(b, source, inst),
                _ if op.is(Class::ALU) && width() == 1 => self.split_into_scalars(b, source, inst),
                Op::Extract => {
                    let scalar = self.scalar(b, source, source.operand(inst, 0), source.attr::<u32>(inst) as u8);
                    self.copier.set(inst, scalar);
                }
                Op::Vec => {
                    self.starts[inst.index()] = self.scalars.len() as u32;
                    self.scalars.extend(source.operands(inst).iter().map(|&scalar| self.copier.get(b, source, scalar)));
                }
                _ => {
                    self.join_operands(b, source, inst);
                    let by_component = op.is(Class::ALU | Class::CONVERGENT)
                        && !op.is(Class::DEREF_ACCESS | Class::IO | Class::TEXTURE)
                        && op != Op::WaveMatrixMulAdd;
                    match by_component && components > 1 && components > width() {
                        true => self.split(b, source, inst, width()),
                        false => self.copier.copy(b, source, inst),
                    }
                }
            }
        }
    }

    /// The copy of one component of a source value.
    #[inline]
    fn scalar(&mut self, b: &mut Builder, source: &Tables, vector: Def, component: u8) -> Def {
        match self.starts[vector.index()] {
            WHOLE => {
                let copy = self.copier.get(b, source, vector);
                b.extract(copy, component)
            }
            start => self.scalars[start as usize + usize::from(component)],
        }
    }

    /// Makes vectors of the operands that are kept as scalars.
    #[inline]
    fn join_operands(&mut self, b: &mut Builder, source: &Tables, inst: Inst) {
        for &operand in source.operands(inst) {
            let start = self.starts[operand.index()];
            if start != WHOLE && b.is_reachable() {
                let vector = b.vec(&self.scalars[start as usize..][..source.shape(operand).components.into()]);
                self.copier.set(operand.inst(), vector);
            }
        }
    }

    fn split_into_scalars(&mut self, b: &mut Builder, source: &Tables, inst: Inst) {
        b.inherit_line(source, inst);
        let (op, operands, start) = (source.op(inst), source.operands(inst), self.scalars.len() as u32);
        let outer = std::mem::replace(&mut b.float_flags, source.flags(inst));
        for component in 0..source.shape(inst).components {
            let mut parts = [Def::NONE; 3];
            for (part, &operand) in parts.iter_mut().zip(operands) {
                *part = self.scalar(b, source, operand, component);
            }
            self.scalars.push(b.alu(op, &parts[..operands.len()]));
        }
        (b.float_flags, self.starts[inst.index()], self.progress) = (outer, start, true);
    }

    fn split(&mut self, b: &mut Builder, source: &Tables, inst: Inst, width: u8) {
        let Shape { bits, components } = source.shape(inst);
        b.inherit_line(source, inst);
        let operands = self.copier.operands(b, source, inst);
        let piece = |(first, count)| {
            // A lane index is a scalar that serves every component.
            let pick =
                |&operand| if b.shape(operand).components == 1 { operand } else { b.subvector(operand, first, count) };
            let parts: ArrayVec<Def, 3> = operands.iter().map(pick).collect();
            b.emit(source.op(inst), Shape::new(bits, count), &parts, source.attr::<u64>(inst), source.flags(inst))
        };
        let pieces: Components = pieces(components, width).map(piece).collect();
        self.copier.set(inst, b.concatenate(&pieces));
        self.progress = true;
    }

    fn split_control(&mut self, b: &mut Builder, source: &Tables, position: usize, width: impl Fn(u8) -> u8) -> usize {
        let inst = source.insts()[position];
        let op = source.op(inst);
        self.operands.clear();
        if b.is_reachable() {
            for &operand in self.copier.operands(b, source, inst) {
                for (first, count) in pieces(b.shape(operand).components, width(b.bits(operand))) {
                    self.operands.push(b.subvector(operand, first, count));
                }
            }
        }
        let target = (op == Op::Break).then(|| self.copier.target(source, inst));
        self.copier.build_control(b, inst, op, source.flags(inst), target, &self.operands);

        let phis = source.phis_after(position);
        let next = position + 1 + phis.len();
        if !b.is_reachable() {
            return source.region_end(next);
        }
        let mut first = 0;
        for &phi in phis {
            let count = usize::from(source.shape(phi).components.div_ceil(width(source.bits(phi))));
            let pieces: Components = b.results()[first..first + count].iter().copied().collect();
            self.copier.set(phi, b.concatenate(&pieces));
            self.progress |= count > 1;
            first += count;
        }
        next
    }
}
