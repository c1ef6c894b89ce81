//! Writes the kernel's words: instructions with their waits, padding, and constant data.

use bevy_ecs::prelude::*;
use tepui_core::Progress;
use tepui_core::shader::ConstantData;

use super::delays::Delays;
use super::{NO_STALL, Stalls, Step, Steps, Waits};
use crate::Output;
use crate::isa::Opcode::{self, *};
use crate::isa::{CODE_END, Chip, Flags, Format, Inst, ParameterFields, Reg, Wait, depctr, encode, encode_dual};
use crate::kernel::Kernel;

/// The prefetcher reads up to three cache lines past the one with the last instruction.
const PREFETCHED_LINES: usize = 3;

/// A word that is filled in once everything has its place.
struct Patch {
    step: usize,
    word: usize,
    /// Where the distance is measured from.
    origin: usize,
    /// The constant data, if there is no label.
    label: Option<usize>,
    is_short: bool,
}

#[derive(Default)]
pub struct Scratch {
    labels: Vec<usize>,
    patches: Vec<Patch>,
    /// The steps whose branches are out of the reach of 16 bits, in order, and whether each goes back.
    long: Vec<(usize, bool)>,
}

/// Encodes the instructions, with long jumps where a branch does not reach.
pub fn rdna_encode(
    data: Single<&ConstantData>,
    tables: Single<(&Steps, &Waits, &Stalls)>,
    mut output: ResMut<Output>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let ((steps, waits, stalls), kernel, scratch) = (*tables, &mut output.kernel, &mut *scratch);
    scratch.labels.resize(steps.labels, 0);
    scratch.long.clear();
    loop {
        scratch.write(kernel, steps, waits, stalls);
        kernel.code_words = kernel.words.len() as u32;
        let line = kernel.launch.chip.cache_line_words() as usize;
        let padded = kernel.words.len().next_multiple_of(line) + PREFETCHED_LINES * line;
        kernel.words.resize(padded, CODE_END);
        kernel.data_start = padded as u32;
        if scratch.patch(&mut kernel.words) {
            break;
        }
    }
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    kernel.words.extend(data.0.chunks(4).map(word));
    Ok(true)
}

#[inline]
fn emit(kernel: &mut Kernel, inst: &Inst) {
    debug_assert_eq!(crate::isa::validate(inst, kernel.launch.chip, kernel.launch.wave_size), Ok(()), "{inst:?}");
    kernel.instructions += 1;
    encode(inst, kernel.launch.chip, &mut kernel.words);
}

fn with_immediate(op: Opcode, imm: i32) -> Inst {
    Inst { imm, ..Inst::new(op) }
}

/// Moves into an instruction what it has a field of its own for.
fn absorb(inst: &Inst, wait: &mut Wait, stall: &mut i32) -> Inst {
    match inst.op.info().format {
        Format::Vinterp => Inst { imm: std::mem::replace(&mut wait.exp, Wait::NONE.exp).into(), ..*inst },
        Format::Ldsdir if *stall == depctr::VALU_RESULTS => {
            *stall = NO_STALL;
            Inst { imm: ParameterFields { wait_vdst: 0, ..ParameterFields::unpack(inst.imm) }.pack(), ..*inst }
        }
        _ => *inst,
    }
}

impl Scratch {
    fn write(&mut self, kernel: &mut Kernel, steps: &Steps, waits: &Waits, stalls: &Stalls) {
        kernel.words.clear();
        kernel.instructions = 0;
        self.patches.clear();
        let (mut waits, mut stalls) = (waits.0.iter().peekable(), stalls.0.iter().peekable());
        // What `s_getpc_b64` has just read. The next instruction adds the distance to the constant data.
        let mut program_counter = None;
        let (mut items, mut delays) = (steps.steps.iter().enumerate(), Delays::default());
        while let Some((step, item)) = items.next() {
            let (placed, inst) = match item {
                Step::Inst(placed) => (placed, &placed.inst),
                Step::Label(label) => {
                    delays.forget();
                    self.labels[label.index()] = kernel.words.len();
                    continue;
                }
            };
            let mut wait = waits.next_if(|&&(at, _)| at as usize == step).map_or(Wait::NONE, |&(_, wait)| wait);
            let mut stall = stalls.next_if(|&&(at, _)| at as usize == step).map_or(NO_STALL, |&(_, stall)| stall);
            let waiting;
            let inst = if wait == Wait::NONE && stall == NO_STALL {
                inst
            } else {
                waiting = absorb(inst, &mut wait, &mut stall);
                &waiting
            };
            if wait != Wait::NONE {
                emit(kernel, &with_immediate(s_waitcnt, wait.pack()));
            }
            if stall != NO_STALL {
                emit(kernel, &with_immediate(s_waitcnt_depctr, stall));
                delays.forget();
            }
            let partner = steps.partner(placed, step);
            if kernel.launch.chip == Chip::Gfx1100 && inst.op.info().format.is_valu() {
                delays.add([Some(placed), partner], kernel.launch.wave_size, kernel.instructions, &mut kernel.words);
            }
            if let Some(partner) = partner {
                items.next();
                kernel.instructions += 1;
                encode_dual(inst, &partner.inst, &mut kernel.words);
                continue;
            }
            if inst.op.info().has(Flags::BRANCH) {
                self.branch(kernel, step, inst);
                delays.forget();
                continue;
            }
            // What a load has as data is there only to be tracked.
            if inst.src[3] != Reg::NONE && inst.op.info().has(Flags::LOAD) {
                emit(kernel, &Inst { src: [inst.src[0], inst.src[1], inst.src[2], Reg::NONE], ..*inst });
                continue;
            }
            emit(kernel, inst);
            if inst.op == s_getpc_b64 {
                program_counter = Some(kernel.words.len());
            } else if let Some(origin) = program_counter.take() {
                self.patches.push(Patch { step, word: kernel.words.len() - 1, origin, label: None, is_short: false });
            }
        }
    }

    fn branch(&mut self, kernel: &mut Kernel, step: usize, inst: &Inst) {
        let label = Some(inst.imm as usize);
        let Ok(place) = self.long.binary_search_by_key(&step, |&(step, _)| step) else {
            emit(kernel, &Inst::new(inst.op));
            let origin = kernel.words.len();
            return self.patches.push(Patch { step, word: origin - 1, origin, label, is_short: true });
        };
        // Allocation leaves the last four SGPRs free, and `scc` is dead at every branch.
        let [low, high] = [4, 3].map(|back| Reg::sgpr(kernel.launch.sgprs as u16 - back));
        let is_backward = self.long[place].1;
        let settle = with_immediate(s_waitcnt_depctr, depctr::SALU_RESULTS);
        let sequence = [
            Inst::with(s_getpc_b64, &[low], &[]),
            settle,
            Inst::with(s_add_u32, &[low], &[low, Reg::LITERAL]),
            Inst::with(s_addc_u32, &[high], &[high, Reg::inline_integer(-i64::from(is_backward)).expect("0 or -1")]),
            settle,
            Inst::with(s_setpc_b64, &[], &[low]),
        ];
        if let Some(negated) = inst.op.negated() {
            emit(kernel, &with_immediate(negated, sequence.iter().map(Inst::words).sum::<u32>() as i32));
        }
        let origin = kernel.words.len() + 1;
        sequence.iter().for_each(|inst| emit(kernel, inst));
        self.patches.push(Patch { step, word: origin + 2, origin, label, is_short: false });
    }

    /// Returns whether every branch reached.
    fn patch(&mut self, words: &mut [u32]) -> bool {
        let known = self.long.len();
        for patch in &self.patches {
            let distance = patch.label.map_or(words.len(), |label| self.labels[label]) as i64 - patch.origin as i64;
            match i16::try_from(distance) {
                _ if !patch.is_short => words[patch.word] = (4 * distance) as u32,
                Ok(short) => words[patch.word] |= u32::from(short as u16),
                Err(_) => self.long.push((patch.step, distance < 0)),
            }
        }
        self.long.sort_unstable();
        self.long.len() == known
    }
}
