//! The other roundings that a compiler may choose. A shader whose results depend on them has no one right answer.

use tepui_core::op::eval;
use tepui_core::{Def, Flags, Inst, Op, View};

use super::Fusion;
use super::subgroup::Subgroup;

impl Subgroup<'_> {
    /// Executes an instruction, if the options make it round otherwise than it says.
    pub fn change_fusion(&mut self, inst: Inst) -> bool {
        let (code, bits) = (self.code, self.code.bits(inst));
        let is_open = |def: Def, op| code.op(def) == op && !code.flags(def).contains(Flags::EXACT);
        let apply = |op, values| eval::evaluate(op, bits, values);
        if self.program.options.fusion == Fusion::Unfused && is_open(inst.def(), Op::FFma) {
            self.define_all(inst, |this, component, lane| {
                let [a, b, c] = code.args(inst).map(|def| this.get(def, component, lane));
                apply(Op::FAdd, [apply(Op::FMul, [a, b, 0]), c, 0])
            });
            return true;
        }
        if self.program.options.fusion != Fusion::Fused || !is_open(inst.def(), Op::FAdd) {
            return false;
        }
        let [left, right] = code.args(inst);
        let product = |(term, addend): (Def, Def)| {
            let is_negated = code.op(term) == Op::FNeg;
            let term = if is_negated { code.operand(term, 0) } else { term };
            is_open(term, Op::FMul).then(|| ([code.operand(term, 0), code.operand(term, 1), addend], is_negated))
        };
        let Some((operands, is_negated)) = [(left, right), (right, left)].into_iter().find_map(product) else {
            return false;
        };
        self.define_all(inst, |this, component, lane| {
            let [a, b, c] = operands.map(|def| this.get(def, component, lane));
            apply(Op::FFma, [a ^ u64::from(is_negated) << (bits - 1), b, c])
        });
        true
    }
}
