//! Subgroup operations.

use tepui_core::op::{Reduction, eval};
use tepui_core::{Inst, Op, View};

use super::GARBAGE;
use super::subgroup::{Subgroup, lanes};

impl Subgroup<'_> {
    pub fn cross_lane(&mut self, inst: Inst) {
        let (code, active) = (self.code, self.active);
        let (op, bits, first) = (code.op(inst), code.bits(inst), active.trailing_zeros() as usize);
        let is_vote = matches!(op, Op::Ballot | Op::VoteAny | Op::VoteAll);
        let votes = if is_vote { self.holds(code.operand(inst, 0)) } else { 0 };
        self.define_all(inst, |this, component, lane| {
            let of = |other: usize| match other < this.width && active >> other & 1 != 0 {
                true => this.get(code.operand(inst, 0), component, other),
                false => GARBAGE & eval::mask(bits),
            };
            match op {
                Op::Ballot => votes,
                Op::VoteAny => (votes != 0).into(),
                Op::VoteAll => (votes == active).into(),
                Op::Elect => (lane == first).into(),
                Op::ReadFirstLane => of(first),
                Op::ReadLane | Op::Shuffle => of(this.scalar(inst, 1, lane) as usize),
                Op::ShuffleXor => of(lane ^ this.scalar(inst, 1, lane) as usize),
                _ => {
                    let Reduction { op: combine, cluster } = code.attr(inst);
                    let counts = |&other: &usize| match op {
                        _ if cluster != 0 && other ^ lane >= cluster as usize => false,
                        Op::InclusiveScan => other <= lane,
                        Op::ExclusiveScan => other < lane,
                        _ => true,
                    };
                    let total =
                        lanes(active).filter(counts).map(of).reduce(|a, b| eval::evaluate(combine, bits, [a, b, 0]));
                    total.or(combine.identity(bits)).unwrap_or(0)
                }
            }
        });
    }
}
