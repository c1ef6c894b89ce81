//! One thread, and the memory that it reaches.

use tepui_core::op::eval::mask;

use super::arithmetic::{combine, compute};
use super::parse::{DATA_ADDRESS, Instruction, Modifier, Opcode, Operand};
use super::{MARGINS, Step, UNMODELLED};
use crate::dispatch::Dispatch;
use crate::interp::GARBAGE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// At an instruction that it executes together with others.
    Waiting,
    Exited,
}

#[derive(Clone)]
pub struct Thread {
    pub registers: Vec<u64>,
    pub local: Vec<u8>,
    pub next: usize,
    pub state: State,
}

pub struct Memories<'a> {
    pub global: &'a mut [u8],
    pub data: Vec<u8>,
    pub parameter: Vec<u8>,
    pub shared: Vec<u8>,
}

impl Thread {
    #[inline]
    pub fn read(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Register(number) => self.registers[number as usize],
            Operand::Not(number) => !self.registers[number as usize] & 1,
            Operand::Constant(value) => value,
        }
    }

    #[inline]
    pub fn write(&mut self, operand: Operand, value: u64) -> Step {
        let Operand::Register(number) = operand else { return Err("its result is no register".into()) };
        self.registers[number as usize] = value;
        Ok(())
    }

    #[inline]
    pub fn step(&mut self, inst: &Instruction, memories: &mut Memories) -> Step {
        let mut next = self.next + 1;
        match (inst.opcode, &inst.operands[..]) {
            _ if inst.guard.is_some_and(|guard| self.read(guard) & 1 == 0) => {}
            (Opcode::Fence, _) => {}
            (Opcode::Ret, _) => self.state = State::Exited,
            (Opcode::Bar | Opcode::Vote | Opcode::Shfl | Opcode::Redux, _) => {
                (self.state, next) = (State::Waiting, self.next)
            }
            (Opcode::Bra, &[target]) => next = self.read(target) as usize,
            (Opcode::Ld | Opcode::St | Opcode::Atom, _) => self.access(inst, memories)?,
            (Opcode::Mov, &[first, second, third]) => {
                let half = inst.types[0].bits / 2;
                if inst.first_length == 1 {
                    self.write(first, self.read(second) & mask(half) | (self.read(third) & mask(half)) << half)?;
                } else {
                    self.write(first, self.read(third) & mask(half))?;
                    self.write(second, self.read(third) >> half & mask(half))?;
                }
            }
            (_, [result, sources @ ..]) => {
                let values = [0, 1, 2].map(|position| sources.get(position).map_or(0, |&source| self.read(source)));
                self.write(*result, compute(inst, values).ok_or(UNMODELLED)?)?;
            }
            _ => return Err(UNMODELLED.into()),
        }
        self.next = next;
        Ok(())
    }

    fn access(&mut self, inst: &Instruction, memories: &mut Memories) -> Step {
        let (size, operands) = (usize::from(inst.types[0].bits / 8), &inst.operands[..]);
        let (base, data) = match (inst.opcode, operands) {
            (Opcode::Ld, [data @ .., base]) | (Opcode::St, [base, data @ ..]) => (*base, data),
            (Opcode::Atom, [_, base, _, ..]) => (*base, &operands[..1]),
            _ => return Err(UNMODELLED.into()),
        };
        let (address, length) = (self.read(base).wrapping_add_signed(inst.distance), size * data.len());
        if !address.is_multiple_of(length as u64) {
            return Err(format!("the address {address:#x} is misaligned"));
        }
        let mut local = std::mem::take(&mut self.local);
        let (memory, offset): (&mut [u8], u64) = match () {
            _ if inst.has(Modifier::Shared) => (&mut memories.shared, address & mask(32)),
            _ if inst.has(Modifier::Local) => (&mut local, address),
            _ if inst.has(Modifier::Param) => (&mut memories.parameter, address),
            _ if address >= DATA_ADDRESS => (&mut memories.data, address - DATA_ADDRESS),
            _ => (memories.global, address.wrapping_sub(Dispatch::ADDRESS)),
        };
        let [before, after] = MARGINS;
        let is_mapped =
            inst.has(Modifier::Global) && offset.wrapping_add(before) < before + memory.len() as u64 + after;
        for (index, &operand) in data.iter().enumerate() {
            let start = (offset as usize).wrapping_add(index * size);
            let bytes = memory.get_mut(start..start.wrapping_add(size));
            let Some(bytes) = bytes else {
                if inst.opcode != Opcode::Ld || !is_mapped {
                    return Err(format!("the address {address:#x} is out of range"));
                }
                self.write(operand, GARBAGE & mask(8 * size as u8))?;
                continue;
            };
            let old = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
            let new = match (inst.opcode, operands) {
                (Opcode::Ld, _) => old,
                (Opcode::St, _) => self.read(operand),
                (_, &[_, _, expected, new]) if inst.has(Modifier::Cas) => {
                    if self.read(expected) & mask(8 * size as u8) == old { self.read(new) } else { old }
                }
                _ => combine(inst, old, self.read(operands[2])).ok_or(UNMODELLED)?,
            };
            bytes.copy_from_slice(&new.to_le_bytes()[..size]);
            if inst.opcode != Opcode::St {
                self.write(operand, old)?;
            }
        }
        self.local = local;
        Ok(())
    }
}
