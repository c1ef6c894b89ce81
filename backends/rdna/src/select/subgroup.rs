//! Operations across the lanes of a wave.

use tepui_core::divergence::Holding;
use tepui_core::op::{Reduction, eval};
use tepui_core::{Class, Def, Inst, Op, Result, View};

use super::Selector;
use super::emit::{MASK_AND_NOT, MASK_MOV, NULL, ONES, ZERO};
use super::values::Form;
use crate::isa::Opcode::{self, *};
use crate::isa::{Dpp, Flags};
use crate::machine::{Bank, Freedom, Immediate, Kind, Operand, Row, Source};

/// The registers that are written with every lane on. Nothing else is touched then, as even a reload would overwrite
/// what inactive lanes keep in its register.
const TOTAL: Operand = Operand::new(Operand::WHOLE_WAVE.start, 1);
const OTHER: Operand = TOTAL.dword(1);
const SPARE: Operand = TOTAL.dword(2);

/// How two lanes' values are combined.
#[derive(Clone, Copy)]
struct Combiner {
    opcode: Opcode,
    identity: Source,
}

/// A permutation under which lanes without a source are left as they are.
fn sparing(control: u16, row_mask: u8) -> Dpp {
    Dpp { row_mask, bound_control: false, ..Dpp::new(control) }
}

const SAME_LANE: u16 = Dpp::quad_perm([0, 1, 2, 3]);

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let ir = self.ir;
        if op == Op::Elect {
            let first = self.mask_alu([s_ctz_i32_b32, s_ctz_i32_b64], &[self.exec().into()]);
            return Ok(self.mask_alu([s_lshl_b32, s_lshl_b64], &[Source::constant(1), first]));
        }
        let operand = ir.operand(inst, 0);
        match op {
            Op::Ballot => {
                let lanes = self.active_lanes(operand);
                let whole = if self.mask_dwords == 2 { lanes.operand } else { self.copy(Bank::Scalar, &[lanes, ZERO]) };
                return Ok(whole.dword(0).into());
            }
            Op::VoteAny => {
                self.active_lanes(operand);
                return Ok(self.alu(s_cselect_b32, &[ONES, ZERO]));
            }
            Op::VoteAll => {
                let sources = [self.exec().into(), self.mask(operand)];
                self.alu_into(self.for_wave(MASK_AND_NOT), &[NULL], &sources);
                return Ok(self.alu(s_cselect_b32, &[ZERO, ONES]));
            }
            _ if !(8..=32).contains(&ir.bits(operand)) => return Err(self.refuse(inst)),
            _ => {}
        }
        let value = self.value(operand);
        Ok(match op {
            Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => self.reduction(inst, op, value)?,
            _ if op == Op::ReadFirstLane || self.holding(operand) != Holding::Divergent => self.scalar(value),
            Op::ShuffleXor => self.shuffle_xor(value, ir.operand(inst, 1)),
            _ if self.is_scalar(inst) => {
                let lane = self.value(ir.operand(inst, 1));
                let lane = lane.as_constant().map_or_else(|| self.scalar(lane), |lane| Source::constant(lane & 63));
                let value = self.in_vgprs(value).into();
                self.alu(v_readlane_b32, &[value, lane])
            }
            _ => {
                let lane = self.value(ir.operand(inst, 1));
                self.shuffle(value, lane, self.invocations > 32)
            }
        })
    }

    fn shuffle_xor(&mut self, value: Source, mask: Def) -> Source {
        let value = Source::of(self.in_vgprs(value));
        match self.ir.as_const(mask) {
            Some(mask @ 0..16) => {
                let result = self.alu(v_mov_b32, &[value]);
                self.last().dpp = Some(Dpp::new(Dpp::ROW_XMASK | mask as u16));
                result
            }
            Some(mask @ 16..32) => {
                let result = self.registers.tuple(Bank::Vector, 1);
                // The pattern keeps all five bits of the lane, and flips those of the mask.
                self.permute(ds_swizzle_b32, Kind::Pure, result, [value.operand, Operand::NONE]);
                self.last().imm = 0x1f | (mask as i32) << 10;
                result.into()
            }
            Some(32) if self.mask_dwords == 2 && self.launch.chip.has(v_permlane64_b32) => {
                self.alu(v_permlane64_b32, &[value])
            }
            _ => {
                let own = self.lane_index();
                let lane = self.dword_op(Op::Xor, own, self.value(mask));
                self.shuffle(value, lane, self.ir.possible_ones(mask) & 32 != 0)
            }
        }
    }

    fn permute(&mut self, opcode: Opcode, kind: Kind, dst: Operand, [first, second]: [Operand; 2]) {
        let src = [Operand::NONE, first, second, Operand::NONE];
        self.push(
            Row { kind, op: opcode, dst: [dst, Operand::NONE], src },
            Immediate { freedom: Freedom::Stores, ..Immediate::default() },
        );
    }

    /// The permutation unit stays within each half of a wave64, so crossing halves takes a second one.
    fn shuffle(&mut self, value: Source, lane: Source, may_cross_halves: bool) -> Source {
        let address = self.converted(Form::LaneAddress, lane, |this| {
            let address = this.dword_op(Op::Shl, lane, Source::constant(2));
            this.in_vgprs(address)
        });
        let within_half = |this: &mut Self, value: Source| {
            let (result, value) = (this.registers.tuple(Bank::Vector, 1), this.in_vgprs(value));
            this.permute(ds_bpermute_b32, Kind::Pure, result, [address, value]);
            Source::of(result)
        };
        if self.mask_dwords == 1 || !may_cross_halves {
            return within_half(self, value);
        }
        let crosses = Source::of(self.converted(Form::Crossing, lane, |this| {
            let own = this.lane_index();
            let distance = this.dword_op(Op::Xor, own, lane);
            this.alu(v_cmp_ge_u32, &[distance, Source::constant(32)]).operand
        }));
        // With no lane off, ordinary registers will do, and the scheduler can move it all.
        if self.is_wave_full() && self.launch.chip.has(v_permlane64_b32) {
            let value = Source::of(self.in_vgprs(value));
            let swapped = self.alu(v_permlane64_b32, &[value]);
            let [near, far] = [value, swapped].map(|value| within_half(self, value));
            return self.alu(v_cndmask_b32, &[near, far, crosses]);
        }
        self.keep(v_mov_b32, &[TOTAL], &[value]);
        self.registers.whole_wave = 3;
        self.keep(v_mov_b32, &[SPARE], &[address.into()]);
        self.with_all_lanes(|this, _| {
            this.fetch_other_half();
            for register in [TOTAL, OTHER] {
                this.permute(ds_bpermute_b32, Kind::Kept, register, [SPARE, register]);
            }
        });
        self.alu(v_cndmask_b32, &[TOTAL.into(), OTHER.into(), crosses])
    }

    /// Runs `body` with every lane on. It is given the lanes that were active, unless all were.
    fn with_all_lanes(&mut self, body: impl FnOnce(&mut Self, Option<Source>)) {
        self.registers.whole_wave = self.registers.whole_wave.max(2);
        if self.is_wave_full() {
            return body(self, None);
        }
        let saved = Operand::new(Operand::SAVED_EXEC, self.mask_dwords);
        self.keep(self.for_wave([s_or_saveexec_b32, s_or_saveexec_b64]), &[saved], &[ONES]);
        body(self, Some(saved.into()));
        self.keep(self.for_wave(MASK_MOV), &[self.exec()], &[saved.into()]);
    }

    fn reduction(&mut self, inst: Inst, kind: Op, value: Source) -> Result<Source> {
        let (Reduction { op, cluster }, bits) = (self.ir.attr(inst), self.ir.bits(inst));
        let opcode = match op.is(Class::FLOAT) {
            true => super::float::plain_opcode(op, bits),
            false => super::integer::vector_opcode(op).filter(|_| bits == 32),
        };
        let (opcode, identity) = opcode.zip(op.identity(bits)).ok_or_else(|| self.refuse(inst))?;
        let combiner = Combiner { opcode, identity: Source::constant(eval::sign_extend(identity, bits) as u32) };
        let is_whole = self.is_scalar(inst);
        // Lanes past the end of a small workgroup hold only the identity.
        let occupied = self.launch.wave_size.min(self.invocations.next_power_of_two());
        let lanes = if kind == Op::Reduce && !is_whole { cluster } else { occupied };
        self.keep(v_mov_b32, &[TOTAL], &[value]);
        self.with_all_lanes(|this, active| {
            if let Some(active) = active {
                this.keep(v_cndmask_b32, &[TOTAL], &[combiner.identity, TOTAL.into(), active]);
            }
            match kind {
                Op::Reduce => this.reduce(combiner, lanes),
                _ => this.scan(combiner, lanes, kind == Op::ExclusiveScan),
            }
        });
        Ok(if is_whole { self.scalar(TOTAL.into()) } else { self.alu(v_mov_b32, &[TOTAL.into()]) })
    }

    /// Combines the total with a permutation of `from`.
    fn combine(&mut self, Combiner { opcode, identity }: Combiner, mut from: Operand, mut dpp: Option<Dpp>) {
        if dpp.is_some() && opcode.info().has(Flags::NO_DPP) {
            self.registers.whole_wave = 3;
            self.keep(v_mov_b32, &[SPARE], &[identity]);
            self.keep(v_mov_b32, &[SPARE], &[from.into()]);
            (self.last().dpp, from) = (dpp.take(), SPARE);
        }
        self.keep(opcode, &[TOTAL], &[from.into(), TOTAL.into()]);
        self.last().dpp = dpp;
    }

    /// Gives each lane the last total of the neighbouring row of sixteen.
    fn fetch_other_row(&mut self) {
        self.keep(v_permlanex16_b32, &[OTHER], &[TOTAL.into(), ONES, ONES]);
    }

    /// Gives each lane the total of the one 32 away. All lanes must be on.
    fn fetch_other_half(&mut self) {
        if self.launch.chip.has(v_permlane64_b32) {
            return self.keep(v_permlane64_b32, &[OTHER], &[TOTAL.into()]);
        }
        self.registers.has_shared = true;
        let (low_rows, high_rows) = (0b0011, 0b1100);
        for (from, to) in [(low_rows, high_rows), (high_rows, low_rows)] {
            self.keep(v_mov_b32, &[Operand::SHARED], &[TOTAL.into()]);
            self.last().dpp = Some(sparing(SAME_LANE, from));
            self.keep(v_mov_b32, &[OTHER], &[Operand::SHARED.into()]);
            self.last().dpp = Some(sparing(SAME_LANE, to));
        }
    }

    /// Leaves each cluster's total in all of its lanes.
    fn reduce(&mut self, combiner: Combiner, cluster: u32) {
        for distance in (0..cluster.ilog2()).map(|step| 1 << step) {
            match distance {
                16 => self.fetch_other_row(),
                32 if self.launch.chip.has(v_permlane64_b32) => self.fetch_other_half(),
                32 => {
                    let [low, high] =
                        [0, 32].map(|lane| self.alu(v_readlane_b32, &[TOTAL.into(), Source::constant(lane)]));
                    self.keep(combiner.opcode, &[TOTAL], &[low, high]);
                    continue;
                }
                _ => {
                    self.combine(combiner, TOTAL, Some(Dpp::new(Dpp::ROW_XMASK | distance)));
                    continue;
                }
            }
            self.combine(combiner, OTHER, None);
        }
    }

    fn scan(&mut self, combiner: Combiner, lanes: u32, is_exclusive: bool) {
        if is_exclusive {
            self.keep(v_mov_b32, &[OTHER], &[combiner.identity]);
            self.keep(v_mov_b32, &[OTHER], &[TOTAL.into()]);
            self.last().dpp = Some(sparing(Dpp::ROW_SHR | 1, 15));
            for first_of_row in (16..lanes).step_by(16) {
                let before = self.alu(v_readlane_b32, &[TOTAL.into(), Source::constant(first_of_row - 1)]);
                self.keep(v_writelane_b32, &[OTHER], &[before, Source::constant(first_of_row), OTHER.into()]);
            }
            self.keep(v_mov_b32, &[TOTAL], &[OTHER.into()]);
        }
        for distance in (0..lanes.ilog2()).map(|step| 1 << step) {
            let rows = match distance {
                16 => {
                    self.fetch_other_row();
                    0b1010
                }
                32 => {
                    let lower_half = self.alu(v_readlane_b32, &[TOTAL.into(), Source::constant(31)]);
                    self.keep(v_mov_b32, &[OTHER], &[lower_half]);
                    0b1100
                }
                _ => {
                    self.combine(combiner, TOTAL, Some(sparing(Dpp::ROW_SHR | distance, 15)));
                    continue;
                }
            };
            self.combine(combiner, OTHER, Some(sparing(SAME_LANE, rows)));
        }
    }
}
