//! A rough model of time, for comparing two compilers' code.
//!
//! Each wave has a SIMD to itself. It pays for each instruction's issue, waits for a transcendental's result before it
//! reads that, and stalls at a wait until a fixed latency has passed. At a barrier it waits for the slowest wave.

use tepui_rdna::check::Step;
use tepui_rdna::isa::{Flags, Format, Opcode, OperandType, Reg};

const TRANSCENDENTAL_LATENCY: u32 = 10;

/// In cycles.
#[derive(Clone, Copy)]
pub struct Cost {
    pub issue: u32,
    /// From the end of its issue until its result is there.
    pub latency: u32,
}

impl Cost {
    pub fn of(step: &Step, wave_size: u32) -> Cost {
        use Opcode::*;
        let (inst, passes) = (&step.decoded.inst, wave_size / 32);
        let info = inst.op.info();
        let (issue, latency) = match info.format {
            _ if matches!(inst.op, s_delay_alu | s_clause) => (0, 0),
            _ if info.dst[0] == OperandType::Matrix => (32, 0),
            _ if info.dst.iter().chain(&info.src).any(|&ty| ty == OperandType::F64) => (16 * passes, 0),
            _ if info.has(Flags::TRANSCENDENTAL) => (passes, TRANSCENDENTAL_LATENCY),
            _ if matches!(inst.op, v_mul_lo_u32 | v_mul_hi_u32 | v_mul_hi_i32 | v_mad_u64_u32 | v_mad_i64_i32) => {
                (4 * passes, 0)
            }
            // Descriptors and uniforms at fixed places are mostly in the cache.
            Format::Smem if info.src[0] == OperandType::B128 && inst.src[1] != Reg::NULL => (1, 200),
            Format::Smem => (1, 30),
            Format::Ds | Format::Ldsdir | Format::Exp => (passes, 20),
            format if format.is_vmem() => (passes, 320),
            format if format.is_valu() => (passes, 0),
            _ => (1, 0),
        };
        Cost { issue, latency }
    }
}

#[derive(Clone, Default)]
pub struct Clock {
    pub now: u64,
    /// The results of transcendentals that may not be there yet, and when they will be.
    coming: Vec<(Reg, u64)>,
}

impl Clock {
    #[inline]
    pub fn issue(&mut self, step: &Step, cost: Cost) {
        if !self.coming.is_empty() {
            let awaited = self.coming.iter().filter(|&&(reg, _)| step.reads(reg));
            self.now = awaited.fold(self.now, |now, &(_, ready)| now.max(ready));
            self.coming.retain(|&(_, ready)| ready > self.now);
        }
        self.now += u64::from(cost.issue);
        if step.op().info().has(Flags::TRANSCENDENTAL) {
            self.coming.push((step.decoded.inst.dst[0], self.now + u64::from(cost.latency)));
        }
    }
}
