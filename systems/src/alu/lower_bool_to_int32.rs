//! Holds booleans as 32-bit masks.

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use tepui_core::body::Tables;
use tepui_core::{Builder, Class, Copier, Def, Inst, Op, Progress, Rewriter, Shape, View};

/// Makes logic, selects, vectors, phis and moves between lanes work on 0 and -1 in 32 bits instead of on booleans.
/// A boolean is then only made by a comparison, a vote or a load, and only used as a condition, stored or passed, so
/// a back end reads `select p, -1, 0` and `ine x, 0` as plain moves. Those left unused are for `opt_dce`.
pub fn lower_bool_to_int32(mut rewriter: Rewriter, mut widener: Local<Widener>) -> Progress {
    let mut progress = false;
    for function in rewriter.functions().ids() {
        let code = rewriter.body(function);
        if code.insts().iter().any(|&inst| carries_booleans(&code, inst)) {
            progress |= rewriter.build(function, |b, sources| {
                widener.copy(b, &sources.get(function).tables());
                Ok(true)
            })?;
        }
    }
    Ok(progress)
}

/// Whether an instruction makes booleans from booleans.
fn carries_booleans(code: &impl View, inst: Inst) -> bool {
    use Op::*;
    let op = code.op(inst);
    let moves = op.is(Class::SUBGROUP) && op.operand_position("value").is_some();
    code.bits(inst) == 1 && (moves || matches!(op, Select | And | Or | Xor | Not | Vec | Extract | Phi))
}

#[derive(Default)]
pub struct Widener {
    copier: Copier,
    /// The mask that each new boolean tests.
    masks: FxHashMap<Def, Def>,
}

impl Widener {
    fn copy(&mut self, b: &mut Builder, source: &Tables) {
        self.copier.start(source);
        self.masks.clear();
        let mut position = 0;
        while let Some(&inst) = source.insts().get(position) {
            let op = source.op(inst);
            if op.is(Class::CONTROL) {
                position = self.copy_control(b, source, position);
                continue;
            }
            if carries_booleans(source, inst) {
                let (operands, shape) = (self.operands(b, source, inst), Shape::new(32, source.shape(inst).components));
                let mask = b.emit(op, shape, &operands, source.attr::<u64>(inst), source.flags(inst));
                self.define(b, inst, mask);
            } else {
                self.copier.copy(b, source, inst);
            }
            position += 1;
        }
    }

    fn copy_control(&mut self, b: &mut Builder, source: &Tables, position: usize) -> usize {
        let inst = source.insts()[position];
        let op = source.op(inst);
        let operands = if b.is_reachable() { self.operands(b, source, inst) } else { Vec::new() };
        let target = (op == Op::Break).then(|| self.copier.target(source, inst));
        self.copier.build_control(b, inst, op, source.flags(inst), target, &operands);
        let next = self.copier.bind_phis(b, source, position);
        if !b.is_reachable() {
            return source.region_end(next);
        }
        for &phi in source.phis_after(position).iter().filter(|&&phi| source.bits(phi) == 1) {
            let mask = self.copier.get(b, source, phi.def());
            self.define(b, phi, mask);
        }
        next
    }

    /// An instruction's operands, with masks for the booleans other than its condition.
    fn operands(&mut self, b: &mut Builder, source: &Tables, inst: Inst) -> Vec<Def> {
        let mut operands = self.copier.operands(b, source, inst).to_vec();
        let has_condition = source.op(inst).operand_position("condition").is_some();
        for operand in &mut operands[usize::from(has_condition)..] {
            *operand = match self.masks.get(operand) {
                Some(&mask) if b.is_visible(mask) => mask,
                _ if b.bits(*operand) != 1 => continue,
                _ if b.op(*operand) == Op::Undef => b.undef(Shape::new(32, b.shape(*operand).components)),
                _ => b.select(*operand, -1, 0),
            };
        }
        operands
    }

    fn define(&mut self, b: &mut Builder, inst: Inst, mask: Def) {
        let boolean = b.ine(mask, 0);
        self.masks.insert(boolean, mask);
        self.copier.set(inst, boolean);
    }
}
