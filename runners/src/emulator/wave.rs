//! The registers of one wave.

use tepui_rdna::isa::{Chip, Inst, OperandType, Reg};
use tepui_rdna::kernel::Launch;

use super::exports::Exports;
use super::float::FloatMode;
use super::parameters::Parameters;
use super::pending::Pending;

pub type Vgpr = [u32; 64];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

#[derive(Clone)]
pub struct Wave {
    /// The position in the workgroup.
    pub index: usize,
    pub chip: Chip,
    pub lanes: usize,
    pub state: State,
    /// The step to execute next.
    pub next: usize,
    /// Indexed by operand number, so with `vcc`, `m0` and `exec`. `null` stays zero.
    pub sgprs: [u32; 128],
    pub scc: bool,
    pub vgprs: Vec<Vgpr>,
    /// Each lane's bytes, one lane after another.
    pub scratch: Vec<u8>,
    /// What gfx1030's code has made the address of that.
    pub flat_scratch: [u32; 2],
    pub float_mode: FloatMode,
    pub pending: Pending,
    pub parameters: Parameters,
    pub exports: Exports,
}

/// Bits that are a NaN as an f32 and as either f16, so that they spoil whatever is computed from them.
pub const GARBAGE: u32 = 0x7fc0_7e00;

fn garbage(rng: &mut fastrand::Rng) -> u32 {
    rng.u32(..) | GARBAGE
}

pub fn garbage_bytes(count: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    std::iter::repeat_with(|| garbage(&mut rng).to_le_bytes()).flatten().take(count).collect()
}

/// The lanes whose bits are set, from the lowest.
pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> {
    let nonzero = |mask: u64| (mask != 0).then_some(mask);
    std::iter::successors(nonzero(mask), move |mask| nonzero(mask & (mask - 1)))
        .map(|mask| mask.trailing_zeros() as usize)
}

/// Extends the low bits of an integer to 64, as its type says.
pub fn extend(bits: u64, ty: OperandType) -> u64 {
    let unused = 64 - ty.bits().clamp(1, 64);
    if ty.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
}

impl Wave {
    pub fn new(launch: &Launch) -> Wave {
        let mut rng = fastrand::Rng::with_seed(0);
        let vgprs = match launch.shared_vgprs {
            0 => launch.vgprs.max(launch.input_vgprs()).max(1),
            shared => launch.first_shared_vgpr() + shared,
        };
        Wave {
            index: 0,
            chip: launch.chip,
            lanes: launch.wave_size as usize,
            state: State::Running,
            next: 0,
            sgprs: std::array::from_fn(|index| if index == usize::from(Reg::NULL.0) { 0 } else { rng.u32(..) }),
            scc: true,
            vgprs: (0..vgprs).map(|_| std::array::from_fn(|_| garbage(&mut rng))).collect(),
            scratch: garbage_bytes((launch.scratch_bytes * launch.wave_size) as usize),
            float_mode: FloatMode { bits: launch.float_mode, imprecise: false },
            flat_scratch: [0; 2],
            pending: Pending::default(),
            parameters: Parameters::default(),
            exports: Exports::default(),
        }
    }

    /// Copies `blank`, keeping the allocations.
    pub fn reset(&mut self, blank: &Wave) {
        (self.state, self.next, self.sgprs, self.scc) = (blank.state, blank.next, blank.sgprs, blank.scc);
        (self.float_mode, self.flat_scratch, self.exports) = (blank.float_mode, blank.flat_scratch, Exports::default());
        self.vgprs.clone_from(&blank.vgprs);
        self.scratch.clone_from(&blank.scratch);
        self.pending.finish_all();
    }

    pub fn exec(&self) -> u64 {
        self.mask(Reg::EXEC)
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.set_mask(Reg::EXEC, mask);
    }

    pub fn mask(&self, reg: Reg) -> u64 {
        self.sgpr(reg, self.lanes == 64)
    }

    pub fn set_mask(&mut self, reg: Reg, mask: u64) {
        self.set_sgpr(reg, self.lanes == 64, mask);
    }

    pub fn sgpr(&self, reg: Reg, is_pair: bool) -> u64 {
        let index = usize::from(reg.0);
        let high = if is_pair && reg != Reg::NULL { self.sgprs[index + 1] } else { 0 };
        u64::from(high) << 32 | u64::from(self.sgprs[index])
    }

    /// The words of a descriptor.
    pub fn descriptor<const N: usize>(&self, first: Reg) -> [u32; N] {
        std::array::from_fn(|dword| self.sgprs[usize::from(first.0) + dword])
    }

    pub fn set_sgpr(&mut self, reg: Reg, is_pair: bool, value: u64) {
        if reg.is_scalar() {
            self.sgprs[usize::from(reg.0)] = value as u32;
            if is_pair {
                self.sgprs[usize::from(reg.0) + 1] = (value >> 32) as u32;
            }
        }
    }

    /// The bits of a source that is not a VGPR; zero for an absent one.
    pub fn scalar_source(&self, inst: &Inst, index: usize) -> u64 {
        let ty = inst.src_type(index);
        match inst.src[index] {
            Reg::LITERAL => ty.expand_literal(inst.literal),
            Reg::SCC => u64::from(self.scc),
            reg @ Reg(..128) => self.sgpr(reg, ty.bits() == 64),
            reg => reg.inline_value(ty).unwrap_or(0),
        }
    }

    /// The VGPR `offset` places after `first`.
    pub fn vgpr(&self, first: Reg, offset: usize) -> &Vgpr {
        &self.vgprs[usize::from(first.0) - 256 + offset]
    }

    pub fn vgpr_mut(&mut self, first: Reg, offset: usize) -> &mut Vgpr {
        &mut self.vgprs[usize::from(first.0) - 256 + offset]
    }
}
