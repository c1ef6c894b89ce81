//! Stalls where gfx1100 would otherwise read a stale value.
//!
//! | Hazard | A stall is needed when |
//! |---|---|
//! | Transcendental use | A vector instruction reads a transcendental result with under six others between |
//! | Partial forwarding, wave64 | One reads two fresh VGPRs, with a scalar write of `exec` between their writes |
//! | Mask write, wave64 | An SGPR is read as a lane mask, then written, then read by either ALU |
//! | Parameter load | It writes a VGPR that a vector or a memory instruction may still be using |

use bevy_ecs::prelude::*;
use tepui_core::Progress;

use super::{NO_STALL, Placed, Stalls, Step, Steps};
use crate::Output;
use crate::isa::{Chip, Flags, Format, Info, Opcode, OperandType, Reg, RegRange, depctr};
use crate::machine::Flow;

/// A set of VGPRs, by their numbers modulo 64. A false match costs only a stall.
type Vgprs = u64;

/// Sets of VGPRs by how many vector instructions ago they were written. Older ones are forgotten.
#[derive(Clone, Copy, PartialEq)]
struct Window<const N: usize>([Vgprs; N]);

impl<const N: usize> Default for Window<N> {
    fn default() -> Self {
        Window([0; N])
    }
}

impl<const N: usize> Window<N> {
    #[inline]
    fn all(&self) -> Vgprs {
        self.0.iter().fold(0, |all, set| all | set)
    }

    #[inline]
    fn advance(&mut self, written: Vgprs) {
        self.0 = std::array::from_fn(|age| if age == 0 { written } else { self.0[age - 1] });
    }

    fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(set, other)| *set |= other);
    }
}

/// Vector results that a stall, or a vector memory instruction, makes safe.
#[derive(Clone, Copy, Default, PartialEq)]
struct Results {
    transcendental: Window<6>,
    /// Written before and after a write of `exec`, and those of the first kind that may pair with the second.
    before_exec: Window<3>,
    after_exec: Window<5>,
    partners: Vgprs,
    /// Whether any of the above is not empty.
    is_watched: bool,
    fresh: Window<3>,
    /// SGPRs that were masks, and that the vector unit has written since.
    masks: u128,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    results: Results,
    read_as_mask: u128,
    /// Those that the scalar unit has written since.
    rewritten: u128,
    /// In a fragment shader, what the vector unit and what memory instructions have used since they were waited for.
    in_use: [Vgprs; 2],
}

impl State {
    fn join(&mut self, other: &State) {
        let (results, others) = (&mut self.results, &other.results);
        results.transcendental.join(&others.transcendental);
        results.before_exec.join(&others.before_exec);
        results.after_exec.join(&others.after_exec);
        results.fresh.join(&others.fresh);
        results.partners |= others.partners;
        results.is_watched |= others.is_watched;
        results.masks |= others.masks;
        self.read_as_mask |= other.read_as_mask;
        self.rewritten |= other.rewritten;
        self.in_use = [0, 1].map(|unit| self.in_use[unit] | other.in_use[unit]);
    }
}

/// What reaches each label, and its position once it has been passed.
#[derive(Default)]
pub struct Labels(Vec<(State, Option<usize>)>);

/// Decides the `s_waitcnt_depctr` instructions that hazards need.
pub fn rdna_fix_hazards(
    kernel: Single<(&Steps, &Flow, &mut Stalls)>,
    output: Res<Output>,
    mut labels: Local<Labels>,
) -> Progress {
    let (steps, flow, stalls) = kernel.into_inner();
    let (stalls, labels) = (&mut stalls.into_inner().0, &mut labels.0);
    stalls.clear();
    if output.kernel.launch.chip != Chip::Gfx1100 {
        return Ok(false);
    }
    labels.clear();
    labels.resize(steps.labels, Default::default());
    let is_wave64 = output.kernel.launch.wave_size == 64;
    let loads_parameters = !output.kernel.launch.fragment.inputs.is_empty();
    let is_header = |label: usize| flow.targets.get(label).is_some_and(|target| target.is_header);
    let (mut state, mut position) = (State::default(), 0);
    while let Some(step) = steps.steps.get(position) {
        position += 1;
        let placed = match step {
            Step::Inst(placed) => placed,
            Step::Label(label) => {
                state.join(&labels[label.index()].0);
                if is_header(label.index()) {
                    // Assuming this spares most loops a second walk.
                    state.results.fresh.0[0] = Vgprs::MAX;
                    labels[label.index()] = (state, Some(position - 1));
                }
                continue;
            }
        };
        let info = placed.inst.op.info();
        let partner = steps.partner(placed, position - 1);
        let mut stall = state.step(placed, partner, info, is_wave64);
        if loads_parameters {
            stall &= state.guard_parameters(placed, info, stall);
            partner.into_iter().for_each(|partner| _ = state.guard_parameters(partner, info, NO_STALL));
        }
        if stall != NO_STALL {
            stalls.push((position as u32 - 1, stall));
        }
        position += usize::from(partner.is_some());
        if info.has(Flags::BRANCH) {
            let (known, header) = &mut labels[placed.inst.imm as usize];
            let before = *known;
            if header.is_some() {
                state.results.fresh = Window::default();
            }
            known.join(&state);
            if let Some(header) = *header
                && *known != before
            {
                position = header;
                stalls.truncate(stalls.partition_point(|&(at, _)| (at as usize) < header));
            }
            if placed.inst.op == Opcode::s_branch {
                state = State::default();
            }
        }
    }
    Ok(true)
}

const VCC: u128 = 3 << Reg::VCC.0;
const EXEC: u128 = 3 << Reg::EXEC.0;

impl State {
    /// Returns the further stall that a parameter load needs.
    #[inline]
    fn guard_parameters(&mut self, placed: &Placed, info: &Info, earlier_stall: i32) -> i32 {
        if depctr::covers(earlier_stall, depctr::VALU_RESULTS) {
            self.in_use[0] = 0;
        }
        let used = placed.read.vgprs | placed.written.vgprs;
        if info.format != Format::Ldsdir {
            self.in_use[usize::from(!info.format.is_valu())] |= used;
            return NO_STALL;
        }
        let mut stall = NO_STALL;
        for (in_use, cure) in self.in_use.iter_mut().zip([depctr::VALU_RESULTS, depctr::MEMORY_SOURCES]) {
            if *in_use & used != 0 {
                (*in_use, stall) = (0, stall & cure);
            }
        }
        stall
    }

    /// Passes an instruction, and returns the stall that must come before it.
    #[inline]
    fn step(&mut self, placed: &Placed, partner: Option<&Placed>, info: &Info, is_wave64: bool) -> i32 {
        let is_vector = info.format.is_valu();
        if !is_vector && !info.format.is_salu() {
            if info.format == Format::Ds || (info.format.is_vmem() && info.sources > 0) {
                self.results = Results::default();
            }
            return NO_STALL;
        }
        if !is_wave64 && !self.results.is_watched && !info.has(Flags::TRANSCENDENTAL) {
            return NO_STALL;
        }
        let (mut vgprs_read, mut vgprs_written) = (placed.read.vgprs, placed.written.vgprs);
        let (sgprs_read, sgprs_written) = (placed.read.sgprs(), placed.written.sgprs());
        // Pairs are in wave32, where SGPRs have no hazards.
        if let Some(partner) = partner {
            vgprs_read |= partner.read.vgprs;
            vgprs_written |= partner.written.vgprs;
        }
        let mut stall = NO_STALL;
        if is_vector && self.results.is_watched && self.results.is_unsafe(placed, vgprs_read) {
            self.results = Results::default();
            stall &= depctr::VALU_RESULTS;
        }
        let cures = [(VCC, depctr::VALU_VCC), (!VCC, depctr::VALU_SGPRS)];
        for &(kind, cure) in if self.results.masks == 0 { &[][..] } else { &cures } {
            // The scalar unit waits for these by itself.
            let waits = !is_vector && (sgprs_read | sgprs_written) & kind & !EXEC != 0;
            if waits || self.results.masks & sgprs_read & kind != 0 {
                stall &= if self.results.masks & sgprs_read & kind != 0 { cure } else { NO_STALL };
                self.results.masks &= !kind;
            }
        }
        if self.rewritten & sgprs_read != 0 {
            self.rewritten = 0;
            stall &= depctr::SALU_RESULTS;
        }
        if is_vector {
            self.results.advance(vgprs_written, info.has(Flags::TRANSCENDENTAL));
        }
        if !is_wave64 {
            return stall;
        }
        if !is_vector {
            self.rewritten |= self.read_as_mask & sgprs_written;
            if sgprs_written & EXEC != 0 || info.has(Flags::WRITES_EXEC) {
                let results = &mut self.results;
                results.before_exec.join(&results.fresh);
                results.is_watched = true;
            }
            return stall;
        }
        if sgprs_read & !EXEC != 0 || placed.inst.has_literal() {
            self.read_as_mask = 0;
        }
        self.results.masks |= self.read_as_mask & sgprs_written;
        if info.src[2] == OperandType::Mask {
            self.read_as_mask |= 3 << placed.inst.src[2].0 & !EXEC;
        }
        stall
    }
}

impl Results {
    fn is_unsafe(&self, placed: &Placed, read: Vgprs) -> bool {
        let reads_two = || {
            let mut vgprs = placed.reads().filter(|range| range.first.is_vgpr()).flat_map(RegRange::numbers);
            vgprs.next().is_some_and(|first| vgprs.any(|other| other != first))
        };
        read & self.transcendental.all() != 0
            || (read & self.partners != 0 && read & self.after_exec.all() != 0 && reads_two())
    }

    #[inline]
    fn advance(&mut self, written: Vgprs, is_transcendental: bool) {
        self.fresh.advance(written);
        if !self.is_watched && !is_transcendental {
            return;
        }
        let before = self.before_exec.all();
        self.transcendental.advance(if is_transcendental { written } else { 0 });
        self.before_exec.advance(0);
        self.after_exec.advance(if before != 0 { written } else { 0 });
        self.partners = if self.after_exec.all() != 0 { self.partners | before } else { 0 };
        self.is_watched = self.transcendental.all() | self.before_exec.all() | self.after_exec.all() != 0;
    }
}
