//! Splits vector instructions into scalar ones.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::builder::Components;
use tepui_core::{Builder, Class, Copier, Def, Inst, Op, Progress, Rewriter, Shape, View};

#[derive(Default)]
pub struct Splitter {
    copier: Copier,
    scalars: Vec<Def>,
    progress: bool,
}

/// Splits ALU instructions, subgroup operations, derivatives and phis into scalars. Vectors remain only where
/// intrinsics take or give them. Everything is simplified again on the way.
pub fn lower_alu_to_scalar(mut rewriter: Rewriter, mut splitter: Local<Splitter>) -> Progress {
    splitter.progress = false;
    for function in rewriter.functions().ids() {
        rewriter.build(function, |b, sources| {
            splitter.copy(b, &sources.get(function).tables());
            Ok(())
        })?;
    }
    Ok(splitter.progress)
}

impl Splitter {
    fn copy(&mut self, b: &mut Builder, source: &Tables) {
        self.copier.start(source);
        let mut position = 0;
        while let Some(&inst) = source.insts().get(position) {
            let op = source.op(inst);
            if op.is(Class::CONTROL) {
                position = self.split_control(b, source, position);
                continue;
            }
            let by_component =
                op.is(Class::ALU | Class::CONVERGENT) && !op.is(Class::DEREF_ACCESS | Class::IO | Class::TEXTURE);
            if by_component && source.shape(inst).components > 1 {
                self.split(b, source, inst);
            } else {
                self.copier.copy(b, source, inst);
            }
            position += 1;
        }
    }

    fn split(&mut self, b: &mut Builder, source: &Tables, inst: Inst) {
        let Shape { bits, components } = source.shape(inst);
        let operands = self.copier.operands(b, source, inst);
        let scalar = |component| {
            // A lane index is a scalar that serves every component.
            let pick =
                |&operand| if b.shape(operand).components == 1 { operand } else { b.extract(operand, component) };
            let scalars: ArrayVec<Def, 3> = operands.iter().map(pick).collect();
            b.emit(source.op(inst), Shape::scalar(bits), &scalars, source.attr::<u64>(inst), source.flags(inst))
        };
        let scalars: Components = (0..components).map(scalar).collect();
        self.copier.set(inst, b.vec(&scalars));
        self.progress = true;
    }

    fn split_control(&mut self, b: &mut Builder, source: &Tables, position: usize) -> usize {
        let inst = source.insts()[position];
        let op = source.op(inst);
        self.scalars.clear();
        if b.is_reachable() {
            for &operand in self.copier.operands(b, source, inst) {
                for component in 0..b.shape(operand).components {
                    self.scalars.push(b.extract(operand, component));
                }
            }
        }
        let target = (op == Op::Break).then(|| self.copier.target(source, inst));
        self.copier.build_control(b, inst, op, source.flags(inst), target, &self.scalars);

        let phis = source.phis_after(position);
        let next = position + 1 + phis.len();
        if !b.is_reachable() {
            return source.region_end(next);
        }
        let mut first = 0;
        for &phi in phis {
            let components = usize::from(source.shape(phi).components);
            let scalars: Components = b.results()[first..first + components].iter().copied().collect();
            self.copier.set(phi, b.vec(&scalars));
            self.progress |= components > 1;
            first += components;
        }
        next
    }
}
