//! What spilling each register would cost.

use crate::machine::{Code, Flow, Immediates, Kind, Operand, Register};

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Reads and writes, each counted by how deep in loops it is.
    weight: f32,
    first: u32,
    last: u32,
}

#[derive(Default)]
pub struct Costs {
    usages: Vec<Usage>,
    costs: Vec<f32>,
}

impl Costs {
    pub fn clear(&mut self) {
        self.usages.clear();
        self.costs.clear();
    }

    /// Does nothing if the costs are known already.
    pub fn measure(&mut self, code: &Code, immediates: &Immediates, flow: &Flow, registers: &[Register]) {
        if !self.costs.is_empty() {
            return;
        }
        let unused =
            |it: &Register| Usage { weight: if it.is_transient { f32::INFINITY } else { 0.0 }, ..Usage::default() };
        self.usages.extend(registers.iter().map(unused));
        let mut weight = 1.0;
        for (position, inst) in (1..).zip(&code.order) {
            let (row, immediate) = (&code.rows[inst.index()], &immediates.0[inst.index()]);
            let (phis, sources) = match row.kind {
                Kind::Copy | Kind::KeptCopy => (0..0, flow.copy_sources(row, immediate)),
                Kind::Jump => flow.phi_sources(&flow.jumps[immediate.imm as usize]),
                Kind::Label => {
                    weight = 8f32.powi(flow.targets[immediate.imm as usize].depth.min(8) as i32);
                    continue;
                }
                _ => (0..0, &[][..]),
            };
            let operands = row.dst.into_iter().chain(row.src).chain(sources.iter().map(|source| source.operand));
            for index in operands.flat_map(Operand::indices).chain(phis) {
                let usage = &mut self.usages[index];
                let first = if usage.first == 0 { position } else { usage.first };
                *usage = Usage { weight: usage.weight + weight, first, last: position };
            }
        }
        self.costs.extend(self.usages.iter().map(|usage| usage.weight / (usage.last - usage.first + 1) as f32));
    }

    /// The added work for each instruction over which a register is freed.
    #[inline]
    pub fn of(&self, index: u32) -> f32 {
        self.costs[index as usize]
    }
}
