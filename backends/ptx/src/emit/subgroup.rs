//! Subgroup operations. Each waits for the lanes of its member mask, which [`control`](super::control) keeps.

use tepui_core::op::Reduction;
use tepui_core::{Inst, Op, Result, View};

use super::Emitter;
use super::text::{Value, emit};
use crate::Launch;

impl Emitter<'_> {
    pub(super) fn cross_lane(&mut self, inst: Inst, op: Op) -> Result<()> {
        let (code, lanes) = (self.code, self.mask());
        match (op, code.shape(inst).components, code.bits(inst)) {
            (Op::Ballot, ..) => {
                let mut votes = lanes;
                if code.as_const(code.operand(inst, 0)) != Some(1) {
                    let condition = self.operand_in_register(inst, 0);
                    votes = self.text.register(32);
                    emit!(self.text, ["vote.sync.ballot.b32"], votes, condition, lanes);
                }
                let (votes, result) = (self.text.in_register(votes), self.define(inst));
                emit!(self.text, ["cvt.u64.u32"], result, votes);
            }
            (Op::VoteAny | Op::VoteAll, ..) => {
                let (condition, result) = (self.operand_in_register(inst, 0), self.define(inst));
                let opcode = if op == Op::VoteAny { "vote.sync.any.pred" } else { "vote.sync.all.pred" };
                emit!(self.text, [opcode], result, condition, lanes);
            }
            (Op::ReadLane | Op::Shuffle | Op::ShuffleXor, 1, 32) => {
                let (value, lane, result) =
                    (self.operand_in_register(inst, 0), self.operand(inst, 1), self.define(inst));
                let lane = if let Value::Integer { value, .. } = lane { Value::dword(value as u32 & 31) } else { lane };
                let opcode = if op == Op::ShuffleXor { "shfl.sync.bfly.b32" } else { "shfl.sync.idx.b32" };
                emit!(self.text, [opcode], result, value, lane, Launch::SUBGROUP_SIZE - 1, lanes);
            }
            (Op::Reduce, 1, 32) if let Some(operation) = reduction(code.attr(inst)) => {
                let (value, result) = (self.operand_in_register(inst, 0), self.define(inst));
                emit!(self.text, ["redux.sync", operation], result, value, lanes);
            }
            _ => return Err(self.unlowered(inst)),
        }
        Ok(())
    }
}

fn reduction(Reduction { op, cluster }: Reduction) -> Option<&'static str> {
    Some(match op {
        _ if (1..Launch::SUBGROUP_SIZE).contains(&cluster) => return None,
        Op::IAdd => ".add.u32",
        Op::IMin => ".min.s32",
        Op::IMax => ".max.s32",
        Op::UMin => ".min.u32",
        Op::UMax => ".max.u32",
        Op::And => ".and.b32",
        Op::Or => ".or.b32",
        Op::Xor => ".xor.b32",
        _ => return None,
    })
}
