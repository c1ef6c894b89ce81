//! Puts physical registers in place of virtual ones, and real instructions in place of copies and jumps.

use bevy_ecs::prelude::*;
use tepui_core::shader::{MemorySizes, Stage};
use tepui_core::{Error, Progress, invalid};

use super::copies::{Copies, From, register};
use super::shrink::{join_stores, shrink};
use super::{Placed, Step, Steps};
use crate::Output;
use crate::allocate::assign::{Assignment, Banks, FIRST_VGPR, HELD_SCALARS, Location};
use crate::isa::Opcode::{self, *};
use crate::isa::{Chip, Flags, Format, Inst, OperandType, Reg, RegRange};
use crate::kernel::{FLAT_SCRATCH, Launch, UserSgpr, rings};
use crate::machine::{Bank, Code, Flow, Immediate, Immediates, Jump, Kind, Label, Operand, Registers, Row, Source};

/// A wave has under 8 MiB of scratch memory.
const MAX_SCRATCH_BYTES: u32 = (8 << 20) - 256;
/// Running this few instructions with no lane on costs less than the branch round them.
const SHORT_ARM: usize = 6;

type Kernel<'a> = (&'a Code, &'a Immediates, &'a Registers, &'a Flow, &'a mut Assignment, &'a mut Steps);

/// Lowers copies, phis and jumps, and chooses encodings.
pub fn rdna_resolve(
    sizes: Single<&MemorySizes>,
    kernel: Single<Kernel>,
    mut output: ResMut<Output>,
    mut copies: Local<Copies>,
) -> Progress {
    let (code, immediates, registers, flow, assignment, steps) = kernel.into_inner();
    let Assignment { locations, victims, banks, used, temporary_vgprs, spill_vgprs } = assignment.into_inner();
    if !victims.is_empty() || locations.is_empty() {
        return Err(invalid!("the schedule must repeat register allocation until nothing is spilled"));
    }
    let launch = &mut output.kernel.launch;
    let inputs = launch.input_sgprs() + usize::from(launch.chip == Chip::Gfx1030);
    let sgprs = used[Bank::Scalar as usize].max(inputs as u32);
    let vgprs = used[Bank::Vector as usize].max(launch.input_vgprs());
    let (temporary_sgpr, temporary_vgpr) = (sgprs.next_multiple_of(2), FIRST_VGPR + vgprs);
    let spill_offset = sizes.scratch.saturating_add(3) & !3;
    let stored_scalars = used[Bank::SpilledScalar as usize].saturating_sub(HELD_SCALARS).div_ceil(launch.wave_size);
    let temporary_sgprs = if stored_scalars > 0 { 6 } else { 4 };
    (launch.sgprs, launch.vgprs) = (temporary_sgpr + temporary_sgprs, vgprs + *temporary_vgprs + *spill_vgprs);
    let scalar_spill_offset = spill_offset.saturating_add(4 * used[Bank::SpilledVector as usize]);
    launch.scratch_bytes = scalar_spill_offset.saturating_add(4 * stored_scalars);
    if launch.scratch_bytes > MAX_SCRATCH_BYTES / launch.wave_size {
        return Err(Error::Limit(format!("{} bytes of scratch memory for each invocation", launch.scratch_bytes)));
    }
    locations[Operand::NONE.index()] = Reg::NONE.0.into();
    launch.shared_vgprs = 8 * u32::from(registers.has_shared);
    locations[Operand::SHARED.index()] = FIRST_VGPR + launch.first_shared_vgpr();
    locations[Operand::SAVED_EXEC] = temporary_sgpr;
    locations[Operand::WHOLE_WAVE].iter_mut().zip(temporary_vgpr..).for_each(|(place, location)| *place = location);

    let (Steps { steps, labels }, copies) = (steps.into_inner(), &mut *copies);
    steps.clear();
    *labels = flow.targets.len();
    copies.reserve(64 * banks.total_words());
    let (wave_size, spill_vgpr) = (launch.wave_size, temporary_vgpr + *temporary_vgprs);
    let mut out = Emitter {
        origin: u32::MAX,
        steps,
        labels,
        banks,
        chip: launch.chip,
        wave_size,
        temporary_sgpr,
        temporary_vgpr,
        spill_vgpr,
        spill_offset,
        scalar_spill_offset,
    };
    if launch.has_scratch_offset() {
        out.set_scratch_address(launch);
    }
    let mut resolver = Resolver { flow, locations, copies, out };
    for inst in &code.order {
        resolver.out.origin = inst.0;
        resolver.resolve(&code.rows[inst.index()], &immediates.0[inst.index()]);
    }
    Ok(true)
}

pub(super) struct Emitter<'a> {
    steps: &'a mut Vec<Step>,
    labels: &'a mut usize,
    pub(super) banks: &'a Banks,
    pub(super) chip: Chip,
    pub(super) wave_size: u32,
    /// Four SGPRs that hold nothing from one instruction of the allocated code to the next: a pair, then two more.
    /// Another pair follows if scalars are spilled to memory.
    pub(super) temporary_sgpr: Location,
    pub(super) temporary_vgpr: Location,
    pub(super) spill_vgpr: Location,
    /// Where spill slots start in scratch memory.
    pub(super) spill_offset: u32,
    /// The row that is being resolved.
    origin: u32,
    pub(super) scalar_spill_offset: u32,
}

struct Resolver<'a> {
    flow: &'a Flow,
    locations: &'a [Location],
    copies: &'a mut Copies,
    out: Emitter<'a>,
}

impl Resolver<'_> {
    #[inline]
    fn reg(&self, operand: Operand) -> Reg {
        register(self.locations[operand.index()])
    }

    #[inline]
    fn resolve(&mut self, row: &Row, immediate: &Immediate) {
        match row.kind {
            Kind::Pure | Kind::Kept => {
                let &Immediate { literal, imm, modifiers, memory, dpp, .. } = immediate;
                let (dst, src) = (row.dst.map(|dst| self.reg(dst)), row.src.map(|src| self.reg(src)));
                let inst = Inst {
                    op: row.op,
                    form: Default::default(),
                    dst,
                    src,
                    literal,
                    imm,
                    modifiers,
                    memory,
                    dpp,
                    far_addresses: [0; 8],
                };
                let dwords = |operand: Operand| operand.dwords() as u8;
                self.out.push(Placed::new(inst, row.dst.map(dwords), row.src.map(dwords), self.out.origin));
            }
            Kind::Copy | Kind::KeptCopy => {
                self.gather(row.dst[0].indices(), self.flow.copy_sources(row, immediate));
                self.copies.emit(&mut self.out);
            }
            Kind::Label => self.out.label(Label(immediate.imm as u32)),
            Kind::Jump => self.jump(&self.flow.jumps[immediate.imm as usize], row.src[0]),
            Kind::ConstantsAddress => {
                let [low, high] = [0, 1].map(|half| self.reg(row.dst[0].dword(half)));
                self.out.plain(Inst::with(s_getpc_b64, &[low], &[]));
                // The encoder fills in the distance.
                self.out.plain(Inst::with(s_add_u32, &[low], &[low, Reg::LITERAL]));
                self.out.plain(Inst::with(s_addc_u32, &[high], &[high, Reg::ZERO]));
            }
        }
    }

    fn gather(&mut self, destinations: std::ops::Range<usize>, sources: &[Source]) {
        self.copies.moves.clear();
        for (destination, source) in destinations.zip(sources).filter(|(_, source)| source.operand != Operand::NONE) {
            let to = self.locations[destination];
            let from =
                source.as_constant().map_or(From::Location(self.locations[source.operand.index()]), From::Constant);
            if from != From::Location(to) {
                self.copies.moves.push((to, from));
            }
        }
    }

    fn jump(&mut self, jump: &Jump, lanes: Operand) {
        let (phis, sources) = self.flow.phi_sources(jump);
        self.gather(phis, sources);
        let (mask, out) = (self.reg(lanes), &mut self.out);
        if self.copies.moves.is_empty() {
            return jump.branch.into_iter().for_each(|branch| out.branch(branch, jump.target));
        }
        match jump.branch {
            None if lanes != Operand::NONE => {
                let saved = register(out.temporary_sgpr);
                let [narrow, restore] = match out.wave_size {
                    32 => [s_and_saveexec_b32, s_mov_b32],
                    _ => [s_and_saveexec_b64, s_mov_b64],
                };
                out.plain(Inst::with(narrow, &[saved], &[mask]));
                self.copies.emit(out);
                out.plain(Inst::with(restore, &[Reg::EXEC], &[saved]));
            }
            None => self.copies.emit(out),
            Some(branch) => {
                let stay = branch.negated().map(|negated| {
                    let stay = Label::from(*out.labels);
                    *out.labels += 1;
                    out.branch(negated, stay);
                    stay
                });
                self.copies.emit(out);
                out.branch(s_branch, jump.target);
                stay.into_iter().for_each(|stay| out.label(stay));
            }
        }
    }
}

#[inline]
fn is_matrix_product(placed: &Placed) -> bool {
    placed.inst.op.info().dst[0] == OperandType::Matrix
}

impl Emitter<'_> {
    #[inline]
    fn push(&mut self, mut placed: Placed) {
        shrink(&mut placed, self.chip);
        if is_matrix_product(&placed) && self.may_have_made_factor(&placed) {
            self.plain(Inst::new(v_nop));
        }
        if let (Some(Step::Inst(last)), ds_store_b32) = (self.steps.last_mut(), placed.inst.op)
            && join_stores(last, &placed)
        {
            return;
        }
        self.steps.push(Step::Inst(placed));
    }

    /// A matrix product may not read as a factor what one has written just before, with no vector instruction between.
    #[cold]
    fn may_have_made_factor(&self, product: &Placed) -> bool {
        let is_factor = |written: RegRange| product.reads().take(2).any(|factor| factor.overlaps(written));
        let verdict = self.steps.iter().rev().take(64).find_map(|step| match step {
            Step::Inst(earlier) if !earlier.inst.op.info().format.is_valu() => None,
            Step::Inst(earlier) => Some(is_matrix_product(earlier) && earlier.writes().any(is_factor)),
            Step::Label(_) => Some(true),
        });
        verdict.unwrap_or(true)
    }

    pub(super) fn plain(&mut self, inst: Inst) {
        let info = inst.op.info();
        let dwords = |reg: Reg, dwords: u32| if reg.is_scalar() || reg.is_vgpr() { dwords as u8 } else { 0 };
        let dst_dwords = [0, 1].map(|index| dwords(inst.dst[index], info.dst[index].dwords(self.wave_size)));
        let src_dwords = [0, 1, 2, 3].map(|index| dwords(inst.src[index], info.src[index].dwords(self.wave_size)));
        self.push(Placed::new(inst, dst_dwords, src_dwords, self.origin));
    }

    /// gfx1030 leaves this to the code, which does it before it touches any register that the hardware filled.
    fn set_scratch_address(&mut self, launch: &Launch) {
        let [low, high] = [0, 1].map(|half| register(self.temporary_sgpr + half));
        let given = launch.user_sgprs.iter().position(|&sgpr| sgpr == UserSgpr::Scratch { high: false });
        let [base_low, base_high] =
            given.map_or([low, high], |first| [0, 1].map(|half| Reg::sgpr(first as u16 + half)));
        if given.is_none() {
            self.plain(Inst {
                imm: rings::SCRATCH as i32,
                ..Inst::with(s_load_b64, &[low], &[Reg::sgpr(0), Reg::NULL])
            });
        }
        let offset = Reg::sgpr(if launch.stage == Stage::Vertex { 5 } else { launch.input_sgprs() as u16 });
        self.plain(Inst { literal: 0xffff, ..Inst::with(s_and_b32, &[high], &[base_high, Reg::LITERAL]) });
        self.plain(Inst::with(s_add_u32, &[low], &[base_low, offset]));
        self.plain(Inst::with(s_addc_u32, &[high], &[high, Reg::ZERO]));
        for (half, imm) in [low, high].into_iter().zip(FLAT_SCRATCH) {
            self.plain(Inst { imm, ..Inst::with(s_setreg_b32, &[], &[half]) });
        }
    }

    fn branch(&mut self, opcode: Opcode, target: Label) {
        self.plain(Inst { imm: target.0 as i32, ..Inst::new(opcode) });
    }

    /// Places a label, and drops branches to it that skip nothing, or too little to pay.
    fn label(&mut self, label: Label) {
        while let Some(position) = self.needless_branch(label) {
            self.steps.remove(position);
            // With the second arm of an if gone, switching to its lanes is as needless.
            if let [.., Step::Label(_), Step::Inst(Placed { inst, .. })] = self.steps[..]
                && position == self.steps.len()
                && matches!(inst.op, s_and_not1_b32 | s_and_not1_b64)
                && (inst.dst[0], inst.src[1]) == (Reg::EXEC, Reg::EXEC)
            {
                self.steps.pop();
            }
        }
        self.steps.push(Step::Label(label));
    }

    fn needless_branch(&self, label: Label) -> Option<usize> {
        let mut skipped = 0;
        for (position, step) in self.steps.iter().enumerate().rev().take(2 * SHORT_ARM) {
            let Step::Inst(Placed { inst, .. }) = step else { continue };
            let info = inst.op.info();
            if info.has(Flags::BRANCH) {
                let is_needless = inst.imm == label.0 as i32 && (skipped == 0 || inst.op == s_cbranch_execz);
                return is_needless.then_some(position);
            }
            let needs_a_lane = info.format.is_valu()
                || matches!(info.format, Format::Ds | Format::Mubuf | Format::Mimg | Format::Global);
            let ignores_exec = info.has(Flags::SCALAR_RESULT) || inst.op == v_writelane_b32 || info.sources == 0;
            // Its wait would cost far more than the branch.
            let is_slow = info.format.is_vmem() && !info.has(Flags::STORE);
            skipped += 1;
            if !needs_a_lane
                || ignores_exec
                || is_slow
                || skipped > SHORT_ARM
                || inst.dst.iter().any(|dst| dst.is_scalar())
            {
                return None;
            }
        }
        None
    }
}
