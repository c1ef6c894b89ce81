//! Subgroup operations that read only active lanes.

use rspirv::spirv::{GroupOperation, Op, Scope};

use super::module::{Kind, Type};
use super::{Generator, Value};

impl Generator<'_> {
    pub fn subgroup_operation(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let (scope, value) = (self.module.u32(Scope::Subgroup as u32), self.expression(ty, depth - 1));
        let result = match self.below(8) {
            0 => self.op(GroupNonUniformBroadcastFirst, ty, &[scope, value.id]),
            1 => {
                let (op, vote) =
                    (self.pick(&[GroupNonUniformAny, GroupNonUniformAll]), self.convert(value, Type::BOOL));
                self.op(op, Type::BOOL, &[scope, vote.id])
            }
            2 => {
                let vote = self.convert(value, Type::BOOL);
                let ballot = self.op(GroupNonUniformBallot, Type::U32.times(4), &[scope, vote.id]);
                match self.below(4) {
                    half @ 0..2 => self.component(ballot, half),
                    2 => self.op(GroupNonUniformElect, Type::BOOL, &[scope]),
                    _ => {
                        let operation = self.below(3);
                        self.op(GroupNonUniformBallotBitCount, Type::U32, &[scope, operation, ballot.id])
                    }
                }
            }
            3 | 4 => self.shuffle(value, depth),
            _ => self.reduction(value),
        };
        self.convert(result, ty)
    }

    fn shuffle(&mut self, value: Value, depth: u32) -> Value {
        let (scope, always) = (self.module.u32(Scope::Subgroup as u32), self.module.constant(Type::BOOL, 1));
        let (distance, own) = (self.index(64, depth - 1), self.values[0]);
        let lane = self.op(Op::BitwiseXor, Type::U32, &[own.id, distance]);
        let theirs = match self.random.bool() {
            true => self.op(Op::GroupNonUniformShuffle, value.ty, &[scope, value.id, lane.id]),
            false => self.op(Op::GroupNonUniformShuffleXor, value.ty, &[scope, value.id, distance]),
        };
        let active = self.op(Op::GroupNonUniformBallot, Type::U32.times(4), &[scope, always]);
        let half = self.with(Op::ShiftRightLogical, lane, 5);
        let (word, bit) =
            (self.op(Op::VectorExtractDynamic, Type::U32, &[active.id, half.id]), self.with(Op::BitwiseAnd, lane, 31));
        let shifted = self.op(Op::ShiftRightLogical, Type::U32, &[word.id, bit.id]);
        let operands = [self.with(Op::BitwiseAnd, shifted, 1).id, self.module.u32(0)];
        let is_active = self.op(Op::INotEqual, Type::BOOL, &operands);
        self.op(Op::Select, value.ty, &[is_active.id, theirs.id, value.id])
    }

    fn reduction(&mut self, Value { id, ty }: Value) -> Value {
        use GroupOperation::*;
        use Op::*;
        let op = self.pick(match ty.kind {
            Kind::Bool => &[GroupNonUniformLogicalAnd, GroupNonUniformLogicalOr, GroupNonUniformLogicalXor][..],
            Kind::Float => &[GroupNonUniformFAdd, GroupNonUniformFMin, GroupNonUniformFMax],
            Kind::Int => &[
                GroupNonUniformIAdd,
                GroupNonUniformIMul,
                GroupNonUniformSMin,
                GroupNonUniformUMin,
                GroupNonUniformSMax,
                GroupNonUniformUMax,
                GroupNonUniformBitwiseAnd,
                GroupNonUniformBitwiseOr,
                GroupNonUniformBitwiseXor,
            ],
        });
        // The identities of these two are infinite.
        let choices = if matches!(op, GroupNonUniformFMin | GroupNonUniformFMax) { 3 } else { 4 };
        let operation = self.pick(&[Reduce, ClusteredReduce, InclusiveScan, ExclusiveScan][..choices]);
        let mut operands = vec![self.module.u32(Scope::Subgroup as u32), operation as u32, id];
        if operation == ClusteredReduce {
            let size = self.recipe.subgroup_size.min(1 << self.below(7));
            operands.push(self.module.u32(size));
        }
        let total = self.op(op, ty, &operands);
        if ty.kind == Kind::Float { self.make_small(total) } else { total }
    }
}
