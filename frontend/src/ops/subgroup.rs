//! Subgroup operations.

use rspirv::spirv::{GroupOperation, Op as Spv};
use tepui_core::op::{Reduction, Scope, SystemValue};
use tepui_core::shader::{Modes, Variable};
use tepui_core::{Def, Flags, Op, Shape, View};

use super::math;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::TypeKind;
use crate::reader::Reader;

const BALLOT: Shape = Shape::new(32, 4);

#[inline]
pub fn is_subgroup(op: Spv) -> bool {
    (Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || op == Spv::GroupNonUniformRotateKHR
        || has_no_scope(op)
}

/// The votes of a quad, and the extensions that came before SPIR-V 1.3.
fn has_no_scope(op: Spv) -> bool {
    matches!(
        op,
        Spv::GroupNonUniformQuadAllKHR
            | Spv::GroupNonUniformQuadAnyKHR
            | Spv::SubgroupBallotKHR
            | Spv::SubgroupFirstInvocationKHR
            | Spv::SubgroupAllKHR
            | Spv::SubgroupAnyKHR
            | Spv::SubgroupAllEqualKHR
            | Spv::SubgroupReadInvocationKHR
    )
}

impl Reader<'_> {
    pub(super) fn read_subgroup(&mut self, op: Spv, i: Instruction) -> Result {
        let first = if has_no_scope(op) { 3 } else { 4 };
        if first == 4 && self.scope(i.word(3)?)? != Scope::Subgroup {
            unsupported!("Op{op:?} on a scope other than the subgroup");
        }
        self.b.float_flags = self.m.float_flags;
        let operand = |position: usize| i.word(first + position);
        let result = match op {
            Spv::GroupNonUniformElect => self.b.intrinsic(Op::Elect, Shape::BOOL, &[]),
            Spv::GroupNonUniformAll | Spv::SubgroupAllKHR => self.vote(Op::VoteAll, Shape::BOOL, operand(0)?)?,
            Spv::GroupNonUniformAny | Spv::SubgroupAnyKHR => self.vote(Op::VoteAny, Shape::BOOL, operand(0)?)?,
            Spv::GroupNonUniformQuadAllKHR | Spv::GroupNonUniformQuadAnyKHR => {
                let (condition, is_all) =
                    (self.shaped(operand(0)?, Shape::BOOL)?, op == Spv::GroupNonUniformQuadAllKHR);
                let quad = Reduction { op: if is_all { Op::And } else { Op::Or }, cluster: 4 };
                self.b.emit(Op::Reduce, Shape::BOOL, &[condition], quad, Flags::empty())
            }
            Spv::GroupNonUniformAllEqual | Spv::SubgroupAllEqualKHR => self.all_equal(operand(0)?)?,
            Spv::GroupNonUniformBallot | Spv::SubgroupBallotKHR => {
                let mask = self.vote(Op::Ballot, Shape::B64, operand(0)?)?;
                let parts = [self.b.u2u32(mask), self.b.high32(mask), self.b.u32(0), self.b.u32(0)];
                self.b.vec(&parts)
            }
            Spv::GroupNonUniformInverseBallot | Spv::GroupNonUniformBallotBitExtract => {
                let mask = self.ballot_mask(operand(0)?)?;
                let lane =
                    if op == Spv::GroupNonUniformInverseBallot { self.lane() } else { self.index32(operand(1)?)? };
                let shifted = self.b.ushr(mask, lane);
                let low = self.b.u2u32(shifted);
                let bit = self.b.and(low, 1);
                self.b.ine(bit, 0)
            }
            Spv::GroupNonUniformBallotBitCount => self.count_ballot(operand(0)?, operand(1)?, i)?,
            Spv::GroupNonUniformBallotFindLSB | Spv::GroupNonUniformBallotFindMSB => {
                let mask = self.ballot_mask(operand(0)?)?;
                let lane = if op == Spv::GroupNonUniformBallotFindLSB {
                    // It is undefined if no bit within the subgroup is set, so those beyond do not matter.
                    self.b.find_lsb(mask)
                } else {
                    let mask = self.within_subgroup(mask);
                    self.b.ufind_msb(mask)
                };
                self.b.u2u(lane, self.result_shape(i)?.bits)
            }
            Spv::GroupNonUniformBroadcastFirst | Spv::SubgroupFirstInvocationKHR => {
                let value = self.value(operand(0)?)?;
                self.b.intrinsic(Op::ReadFirstLane, self.b.shape(value), &[value])
            }
            _ => match reduction_op(op) {
                Some(combine) => self.read_reduction(combine, i)?,
                None => self.read_exchange(op, operand(0)?, operand(1)?, i.rest(first + 2))?,
            },
        };
        self.define(i, result)
    }

    fn vote(&mut self, op: Op, shape: Shape, condition: Id) -> Result<Def> {
        let condition = self.shaped(condition, Shape::BOOL)?;
        Ok(self.b.intrinsic(op, shape, &[condition]))
    }

    fn all_equal(&mut self, id: Id) -> Result<Def> {
        let (value, mut ty) = (self.value(id)?, self.m.type_of(id)?);
        if let TypeKind::Repeat { element, .. } = self.m[ty].kind {
            ty = element;
        }
        let first = self.b.intrinsic(Op::ReadFirstLane, self.b.shape(value), &[value]);
        let equal = match self.m[ty].kind {
            TypeKind::Float => self.b.feq(value, first),
            TypeKind::Bool => math::same_truth(self.b, value, first),
            _ => self.b.ieq(value, first),
        };
        let equal = math::reduce(self.b, Op::And, equal);
        Ok(self.b.intrinsic(Op::VoteAll, Shape::BOOL, &[equal]))
    }

    /// The part of a ballot that can hold lanes.
    fn ballot_mask(&mut self, id: Id) -> Result<Def> {
        let ballot = self.shaped(id, BALLOT)?;
        let (low, high) = (self.b.extract(ballot, 0), self.b.extract(ballot, 1));
        Ok(self.b.pack64(low, high))
    }

    fn within_subgroup(&mut self, mask: Def) -> Def {
        let size = self.system_value(SystemValue::SubgroupSize);
        let spare = self.b.isub(64, size);
        let lanes = self.b.alu_with(Op::UShr, 64, [u64::MAX.into(), spare.into()]);
        self.b.and(mask, lanes)
    }

    fn count_ballot(&mut self, operation: u32, ballot: Id, i: Instruction) -> Result<Def> {
        let mask = self.ballot_mask(ballot)?;
        let counted = match enumerant!(GroupOperation, operation) {
            GroupOperation::Reduce => self.within_subgroup(mask),
            scan @ (GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan) => {
                let lane = self.lane();
                let first_left_out = if scan == GroupOperation::InclusiveScan { 2 } else { 1 };
                let above = self.b.alu_with(Op::Shl, 64, [first_left_out.into(), lane.into()]);
                let below = self.b.iadd(above, -1);
                self.b.and(mask, below)
            }
            operation => unsupported!("the group operation {operation:?} on a ballot"),
        };
        let count = self.b.bit_count(counted);
        Ok(self.b.u2u(count, self.result_shape(i)?.bits))
    }

    fn read_reduction(&mut self, combine: Op, i: Instruction) -> Result<Def> {
        let [operation, value] = i.words(4)?;
        let value = self.value(value)?;
        self.check_size(combine, value)?;
        let (op, cluster) = match enumerant!(GroupOperation, operation) {
            GroupOperation::Reduce => (Op::Reduce, 0),
            GroupOperation::InclusiveScan => (Op::InclusiveScan, 0),
            GroupOperation::ExclusiveScan => (Op::ExclusiveScan, 0),
            GroupOperation::ClusteredReduce => (Op::Reduce, self.cluster_size(i.word(6)?)?),
            operation => unsupported!("the group operation {operation:?}"),
        };
        Ok(self.b.emit(op, self.b.shape(value), &[value], Reduction { op: combine, cluster }, Flags::empty()))
    }

    fn cluster_size(&self, id: Id) -> Result<u32> {
        let size = self.m.known(id)?;
        ensure!(size.is_power_of_two(), "the cluster size is no power of two");
        Ok(size)
    }

    /// Reads a value from another lane.
    fn read_exchange(&mut self, op: Spv, value: Id, operand: Id, rest: &[Id]) -> Result<Def> {
        let (value, operand) = (self.value(value)?, self.index32(operand)?);
        let (exchange, source) = match op {
            Spv::GroupNonUniformBroadcast | Spv::SubgroupReadInvocationKHR => (Op::ReadLane, operand),
            Spv::GroupNonUniformShuffle => (Op::Shuffle, operand),
            Spv::GroupNonUniformShuffleXor => (Op::ShuffleXor, operand),
            // The directions are horizontal, vertical and diagonal.
            Spv::GroupNonUniformQuadSwap => (Op::ShuffleXor, self.b.iadd(operand, 1)),
            Spv::GroupNonUniformShuffleUp => {
                let lane = self.lane();
                (Op::Shuffle, self.b.isub(lane, operand))
            }
            Spv::GroupNonUniformShuffleDown => {
                let lane = self.lane();
                (Op::Shuffle, self.b.iadd(lane, operand))
            }
            Spv::GroupNonUniformQuadBroadcast => {
                let four = self.b.u32(4);
                (Op::Shuffle, self.lane_in_cluster(operand, four))
            }
            _ => {
                let size = match rest.first() {
                    Some(&size) => self.cluster_size(size).map(|size| self.b.u32(size))?,
                    None => self.system_value(SystemValue::SubgroupSize),
                };
                let lane = self.lane();
                let rotated = self.b.iadd(lane, operand);
                (Op::Shuffle, self.lane_in_cluster(rotated, size))
            }
        };
        Ok(self.b.intrinsic(exchange, self.b.shape(value), &[value, source]))
    }

    /// The lane at an index, which wraps, in this lane's cluster.
    fn lane_in_cluster(&mut self, index: Def, size: Def) -> Def {
        let (lane, inner) = (self.lane(), self.b.iadd(size, -1));
        let outer = self.b.not(inner);
        let (cluster, index) = (self.b.and(lane, outer), self.b.and(index, inner));
        self.b.or(cluster, index)
    }

    fn lane(&mut self) -> Def {
        self.system_value(SystemValue::SubgroupInvocation)
    }

    /// A 32-bit system value that the module need not have declared.
    fn system_value(&mut self, value: SystemValue) -> Def {
        let mut variable = Variable::new(self.types.of_shape(Shape::B32), Modes::SYSTEM_VALUE);
        variable.system_value = Some(value);
        let deref = self.add_variable(variable);
        self.b.emit(Op::LoadDeref, Shape::B32, &[deref], (), variable.deref_access())
    }
}

fn reduction_op(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::GroupNonUniformIAdd => Op::IAdd,
        Spv::GroupNonUniformFAdd => Op::FAdd,
        Spv::GroupNonUniformIMul => Op::IMul,
        Spv::GroupNonUniformFMul => Op::FMul,
        Spv::GroupNonUniformSMin => Op::IMin,
        Spv::GroupNonUniformUMin => Op::UMin,
        Spv::GroupNonUniformFMin => Op::FMin,
        Spv::GroupNonUniformSMax => Op::IMax,
        Spv::GroupNonUniformUMax => Op::UMax,
        Spv::GroupNonUniformFMax => Op::FMax,
        Spv::GroupNonUniformBitwiseAnd | Spv::GroupNonUniformLogicalAnd => Op::And,
        Spv::GroupNonUniformBitwiseOr | Spv::GroupNonUniformLogicalOr => Op::Or,
        Spv::GroupNonUniformBitwiseXor | Spv::GroupNonUniformLogicalXor => Op::Xor,
        _ => return None,
    })
}
