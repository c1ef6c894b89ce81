//! Kernels from instructions.

use tepui_rdna::isa::{Chip, Inst, Opcode, Reg, Wait, encode};
use tepui_rdna::kernel::{Kernel, Launch};

pub const S: fn(u16) -> Reg = Reg::sgpr;
pub const V: fn(u16) -> Reg = Reg::vgpr;

/// One wave to a workgroup, with 32 registers of each kind.
pub fn kernel(wave_size: u32, code: &[Inst]) -> Kernel {
    kernel_for(Chip::Gfx1100, wave_size, code)
}

pub fn kernel_for(chip: Chip, wave_size: u32, code: &[Inst]) -> Kernel {
    let mut words = Vec::new();
    code.iter().chain([&Inst::new(Opcode::s_endpgm)]).for_each(|inst| encode(inst, chip, &mut words));
    let launch =
        Launch { chip, wave_size, workgroup_size: [wave_size, 1, 1], vgprs: 32, sgprs: 32, ..Launch::default() };
    let length = words.len() as u32;
    Kernel { words, code_words: length, data_start: length, instructions: code.len() as u32 + 1, launch }
}

pub fn wait_for_all() -> Inst {
    Inst { imm: Wait { vm: 0, lgkm: 0, exp: 0 }.pack(), ..Inst::new(Opcode::s_waitcnt) }
}

pub fn set(reg: Reg, literal: u32) -> Inst {
    let op = if reg.is_vgpr() { Opcode::v_mov_b32 } else { Opcode::s_mov_b32 };
    Inst { literal, ..Inst::with(op, &[reg], &[Reg::LITERAL]) }
}

pub fn set_pair(first: Reg, value: u64) -> [Inst; 2] {
    [set(first, value as u32), set(Reg(first.0 + 1), (value >> 32) as u32)]
}
