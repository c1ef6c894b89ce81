//! Executes the text that the PTX back end writes, for machines without an NVIDIA GPU.
//!
//! Threads never run in lockstep. Each runs alone until an instruction makes it wait for others, so a wrong member mask
//! shows as a wrong result or a deadlock. Accesses that would trap are errors. Memory is sequentially consistent, so a
//! missing fence does not show.

mod arithmetic;
mod parse;
mod thread;

use parse::{Instruction, Modifier, Module, Opcode, SPECIAL_REGISTERS};
use tepui_core::set_bits;
use tepui_ptx::{Kernel, Launch};
use thread::{Memories, State, Thread};

use crate::device::Stop;
use crate::dispatch::Dispatch;
use crate::interp::GARBAGE;

/// The bytes before and after a dispatch's memory that a kernel may load from, here and on a GPU. Some of llama.cpp's
/// kernels load at any offset from a buffer, and discard the value.
pub const MARGINS: [u64; 2] = [1 << 20, 1 << 32];

const WARP: usize = Launch::SUBGROUP_SIZE as usize;
/// How many instructions a thread runs before the next has its turn, so that one may spin until another stores.
const TURN: u32 = 4096;
/// A block that runs more instructions than this, for each of its warps, is taken to hang.
const INSTRUCTION_LIMIT: u64 = 1 << 31;
const UNMODELLED: &str = "the simulator does not model this form";

/// The error is what the current instruction did wrong.
type Step<T = ()> = Result<T, String>;

/// Runs every workgroup, and leaves the results in the dispatch's memory.
pub fn run(kernel: &Kernel, dispatch: &mut Dispatch) -> Result<(), Stop> {
    let module = parse::parse(&kernel.text).map_err(Stop::Fail)?;
    let (launch, grid) = (&kernel.launch, dispatch.workgroups);
    let parameter = dispatch.ptx_arguments(launch, Dispatch::ADDRESS)?;
    if module.block != launch.workgroup_size || module.parameter_bytes != parameter.len() {
        return Err(Stop::fail("the launch does not match the module"));
    }
    let shared = vec![0; module.shared_bytes.unwrap_or(launch.dynamic_shared_bytes() as usize)];
    let mut memories = Memories { global: &mut dispatch.memory, data: module.data.clone(), parameter, shared };
    let (registers, local) = (vec![GARBAGE; module.registers as usize], vec![GARBAGE as u8; module.local_bytes]);
    let mut threads = vec![Thread { registers, local, next: 0, state: State::Exited }; positions(module.block).count()];
    for block in positions(grid) {
        memories.shared.fill(GARBAGE as u8);
        for ((thread, position), index) in threads.iter_mut().zip(positions(module.block)).zip(0..) {
            let special = [position, block, grid].into_iter().flatten().chain([index % WARP as u32]);
            thread.registers[..SPECIAL_REGISTERS.len()]
                .iter_mut()
                .zip(special)
                .for_each(|(to, from)| *to = from.into());
            (thread.next, thread.state) = (0, State::Running);
        }
        run_block(&module, &mut threads, &mut memories).map_err(|(inst, cause)| {
            let text = kernel.text.lines().nth(inst.line - 1).unwrap_or_default().trim();
            let report = format!("workgroup {block:?}, line {} ({text}): {cause}", inst.line);
            if cause == UNMODELLED { Stop::Skip(report) } else { Stop::Fail(report) }
        })?;
    }
    Ok(())
}

fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn run_block<'m>(
    module: &'m Module,
    threads: &mut [Thread],
    memories: &mut Memories,
) -> Result<(), (&'m Instruction, String)> {
    let (code, mut budget) = (&module.instructions, INSTRUCTION_LIMIT * threads.len().div_ceil(WARP) as u64);
    loop {
        for warp in threads.chunks_mut(WARP) {
            for thread in warp.iter_mut() {
                for _ in 0..TURN {
                    let State::Running = thread.state else { break };
                    let inst = &code[thread.next];
                    budget = budget.checked_sub(1).ok_or_else(|| (inst, "the kernel does not end".to_owned()))?;
                    thread.step(inst, memories).map_err(|cause| (inst, cause))?;
                }
            }
            for lane in 0..warp.len() {
                if warp[lane].state == State::Waiting {
                    let inst = &code[warp[lane].next];
                    meet(inst, warp, lane).map_err(|cause| (inst, cause))?;
                }
            }
        }
        if threads.iter().any(|thread| thread.state == State::Running) {
            continue;
        }
        let Some(next) = threads.iter().find(|thread| thread.state == State::Waiting).map(|thread| thread.next) else {
            return Ok(());
        };
        for thread in threads.iter_mut().filter(|thread| thread.state == State::Waiting) {
            if thread.next != next || !is_for_block(&code[next]) {
                return Err((&code[thread.next], "it waits for threads that never come".into()));
            }
            (thread.next, thread.state) = (next + 1, State::Running);
        }
    }
}

fn is_for_block(inst: &Instruction) -> bool {
    inst.opcode == Opcode::Bar && !inst.has(Modifier::Warp)
}

/// Executes the instruction that a lane waits at, if all the lanes of its mask are there with the same mask.
fn meet(inst: &Instruction, warp: &mut [Thread], lane: usize) -> Step {
    let (Some(&members), false) = (inst.operands.last(), is_for_block(inst)) else { return Ok(()) };
    let (mask, next) = (warp[lane].read(members) as u32, warp[lane].next);
    if mask >> lane & 1 == 0 {
        return Err(format!("lane {lane} is not in its mask {mask:#x}"));
    }
    let lanes = || set_bits(mask).map(|lane| lane as usize);
    let is_here = |it: &Thread| it.state == State::Waiting && it.next == next && it.read(members) as u32 == mask;
    if !lanes().all(|lane| warp.get(lane).is_some_and(is_here)) {
        return Ok(());
    }
    let mut values = [GARBAGE & u64::from(u32::MAX); WARP];
    lanes().for_each(|lane| values[lane] = inst.operands.get(1).map_or(0, |&value| warp[lane].read(value)));
    let votes = lanes().fold(0, |votes, lane| votes | (values[lane] as u32 & 1) << lane);
    let common = match inst.opcode {
        Opcode::Vote if inst.has(Modifier::Any) => (votes != 0).into(),
        Opcode::Vote if inst.has(Modifier::All) => (votes == mask).into(),
        Opcode::Redux => {
            let mut others = lanes().filter(|&other| other != lane).map(|other| values[other]);
            others.try_fold(values[lane], |total, value| arithmetic::combine(inst, total, value)).ok_or(UNMODELLED)?
        }
        _ => votes.into(),
    };
    for lane in lanes() {
        let thread = &mut warp[lane];
        match (inst.opcode, &inst.operands[..]) {
            (Opcode::Bar, _) => {}
            (Opcode::Shfl, &[result, _, source, clamp, _]) if thread.read(clamp) == WARP as u64 - 1 => {
                let source = thread.read(source) as usize % WARP;
                thread.write(result, values[if inst.has(Modifier::Bfly) { lane ^ source } else { source }])?;
            }
            (Opcode::Vote | Opcode::Redux, &[result, _, _]) => thread.write(result, common)?,
            _ => return Err(UNMODELLED.into()),
        }
        (thread.next, thread.state) = (next + 1, State::Running);
    }
    Ok(())
}
