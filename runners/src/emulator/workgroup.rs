//! Takes the waves of a workgroup through the program, in turns.

use tepui_rdna::check::Step;
use tepui_rdna::isa::{Chip, DEALLOC_VGPRS, Format, GS_ALLOC_REQ, Opcode, Reg};
use tepui_rdna::kernel::FLAT_SCRATCH;

use super::launch::Setup;
use super::memory::{CODE_ADDRESS, Memory};
use super::program::{Instruction, Unit};
use super::wave::{State, Vgpr, Wave, garbage_bytes};
use super::{Error, Fault, Options, Statistics, exports, lds, parameters, scalar, transfer, vector};

/// A wave that spins on what another will write must let that one run.
const TURN: u64 = 100_000;

pub struct Workgroup<'a> {
    program: &'a [Instruction],
    setup: &'a Setup<'a>,
    options: Options,
    pub waves: Vec<Wave>,
    lds: Vec<u8>,
    blank_lds: Vec<u8>,
    workspace: Box<vector::Workspace>,
    pub statistics: Statistics,
}

impl<'a> Workgroup<'a> {
    pub fn new(program: &'a [Instruction], setup: &'a Setup, options: Options) -> Workgroup<'a> {
        Workgroup {
            program,
            setup,
            options,
            waves: Vec::new(),
            lds: Vec::new(),
            blank_lds: garbage_bytes(setup.launch.lds_bytes as usize),
            workspace: Box::default(),
            statistics: Statistics::default(),
        }
    }

    /// Runs `waves` fresh waves, to which `start` gives their system values.
    pub fn run(
        &mut self,
        id: [u32; 3],
        waves: u32,
        memory: &mut Memory,
        mut start: impl FnMut(&mut Wave),
    ) -> Result<(), Error> {
        self.lds.clone_from(&self.blank_lds);
        memory.unfinished.clear();
        self.waves.resize_with(waves as usize, || self.setup.blank_wave.clone());
        for (index, wave) in self.waves.iter_mut().enumerate() {
            wave.reset(&self.setup.blank_wave);
            (wave.index, wave.float_mode.imprecise) = (index, self.options.imprecise);
            start(wave);
        }
        self.statistics.waves += self.waves.len() as u64;
        let mut budget = self.options.instruction_limit;
        while self.waves.iter().any(|wave| wave.state != State::Ended) {
            for index in 0..self.waves.len() {
                self.take_turn(index, memory, &mut budget).map_err(|(step, fault)| Error::Execution {
                    at: step.place(),
                    workgroup: id,
                    wave: index,
                    fault,
                })?;
            }
            if self.waves.iter().all(|wave| wave.state != State::Running) {
                self.pass_barrier(memory);
            }
        }
        self.statistics.cycles += self.waves.iter().map(|wave| wave.pending.clock.now).sum::<u64>();
        Ok(())
    }

    /// A wave that has ended no longer takes part in barriers.
    fn pass_barrier(&mut self, memory: &mut Memory) {
        memory.unfinished.clear();
        let waiting = self.waves.iter().filter(|wave| wave.state == State::AtBarrier);
        let last_arrival = waiting.map(|wave| wave.pending.clock.now).max().unwrap_or(0);
        for wave in self.waves.iter_mut().filter(|wave| wave.state == State::AtBarrier) {
            wave.pending.clock.now = last_arrival;
            memory.unfinished.extend(wave.pending.unfinished_stores().map(|address| (address, wave.index)));
            wave.state = State::Running;
        }
    }

    fn take_turn(&mut self, index: usize, memory: &mut Memory, budget: &mut u64) -> Result<(), (&'a Step, Fault)> {
        let (wave, launch) = (&mut self.waves[index], self.setup.launch);
        let first_shared =
            if launch.shared_vgprs > 0 { Reg::vgpr(launch.first_shared_vgpr() as u16) } else { Reg::NONE };
        for _ in 0..TURN {
            if wave.state != State::Running {
                break;
            }
            let &Instruction { ref step, unit, queue, is_counted, cost } = &self.program[wave.next];
            *budget = budget.checked_sub(1).ok_or((step, Fault::Endless(self.options.instruction_limit)))?;
            self.statistics.instructions += u64::from(is_counted);
            wave.next += 1;
            let inst = &step.decoded.inst;
            if inst.op.info().format == Format::Vinterp {
                wave.pending.wait(step);
            }
            let writes_shared = inst.dst[0] >= first_shared && inst.dst[0].is_vgpr();
            let shared_before = writes_shared.then(|| *wave.vgpr(inst.dst[0], 0));
            let outcome = wave.pending.issue(step, queue, cost, wave.exec()).and_then(|()| match unit {
                Unit::Control => control(self.program, step, wave),
                Unit::Scalar => scalar::execute(inst, step.pc, wave),
                Unit::Vector(operation) => vector::execute(inst, operation, wave, &mut self.workspace),
                Unit::Dual(operations) => vector::execute_pair(&step.decoded, operations, wave, &mut self.workspace),
                Unit::ScalarMemory => transfer::scalar(inst, wave, memory),
                Unit::VectorMemory(atomic) => transfer::vector(inst, queue, atomic, wave, memory),
                Unit::Lds(atomic) => lds::execute(inst, atomic, wave, &mut self.lds, &memory.unfinished),
                Unit::Parameter => parameters::execute(inst, wave),
                Unit::Export => exports::execute(inst, launch, wave),
            });
            match outcome {
                Err(Fault::Undeclared { space: "scratch", .. })
                    if self.options.forgives_scratch_loads && inst.dst[0].is_vgpr() => {}
                _ => outcome.map_err(|fault| (step, fault))?,
            }
            if let Some(before) = &shared_before {
                join_halves(wave.vgpr_mut(inst.dst[0], 0), before);
            }
        }
        Ok(())
    }
}

/// The halves of a shared VGPR are one, and the upper lanes write last.
fn join_halves(register: &mut Vgpr, before: &Vgpr) {
    for low in 0..32 {
        let high = low + 32;
        let value = register[if register[high] != before[high] || register[low] == before[low] { high } else { low }];
        (register[low], register[high]) = (value, value);
    }
}

fn control(program: &[Instruction], step: &Step, wave: &mut Wave) -> Result<(), Fault> {
    use Opcode::*;
    let inst = &step.decoded.inst;
    let mode = inst.imm as u8 & 15;
    let mut is_taken = false;
    match inst.op {
        s_nop | s_delay_alu | s_clause | s_waitcnt_depctr | s_sleep | s_setprio | s_icache_inv => {}
        s_set_inst_prefetch_distance => {}
        s_sendmsg if inst.imm == DEALLOC_VGPRS && wave.chip == Chip::Gfx1100 => {}
        s_sendmsg if inst.imm == GS_ALLOC_REQ => exports::allocate(wave)?,
        s_setreg_b32 if wave.chip == Chip::Gfx1030 && FLAT_SCRATCH.contains(&inst.imm) => {
            wave.flat_scratch[usize::from(inst.imm == FLAT_SCRATCH[1])] = wave.scalar_source(inst, 0) as u32;
        }
        s_waitcnt | s_waitcnt_expcnt | s_waitcnt_vmcnt | s_waitcnt_lgkmcnt | s_waitcnt_vscnt => wave.pending.wait(step),
        s_round_mode => wave.float_mode.bits = wave.float_mode.bits & 0xf0 | mode,
        s_denorm_mode => wave.float_mode.bits = wave.float_mode.bits & 15 | mode << 4,
        s_barrier => wave.state = State::AtBarrier,
        s_endpgm => wave.state = State::Ended,
        s_setpc_b64 => {
            let expected = step.target.map(|target| CODE_ADDRESS + u64::from(program[target].step.pc));
            if expected != Some(wave.sgpr(inst.src[0], true)) {
                return Err(Fault::BadTarget);
            }
            is_taken = true;
        }
        s_branch => is_taken = true,
        s_cbranch_scc0 => is_taken = !wave.scc,
        s_cbranch_scc1 => is_taken = wave.scc,
        s_cbranch_vccz => is_taken = wave.mask(Reg::VCC) == 0,
        s_cbranch_vccnz => is_taken = wave.mask(Reg::VCC) != 0,
        s_cbranch_execz => is_taken = wave.exec() == 0,
        s_cbranch_execnz => is_taken = wave.exec() != 0,
        other => return Err(Fault::NotEmulated(other.info().name)),
    }
    if let Some(target) = step.target.filter(|_| is_taken) {
        wave.next = target;
    }
    Ok(())
}
