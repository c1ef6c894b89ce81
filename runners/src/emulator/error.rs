//! Why a dispatch or a draw stopped.

use tepui_rdna::check::{Place, Violation};
use tepui_rdna::isa::Reg;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot launch: {0}")]
    Launch(String),
    #[error(transparent)]
    Illegal(#[from] Violation),
    #[error("{at}: {fault}")]
    Unsupported { at: Place, fault: Fault },
    #[error("{at}, in wave {wave} of workgroup {workgroup:?}: {fault}")]
    Execution { at: Place, workgroup: [u32; 3], wave: usize, fault: Fault },
    #[error("{0}")]
    Outputs(String),
}

/// What is wrong with one instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{0} is not emulated")]
    NotEmulated(&'static str),
    #[error("v{used} is beyond the {declared} declared VGPRs")]
    UndeclaredVgpr { used: usize, declared: usize },
    #[error("no wait has covered the load of {0}")]
    MissingWait(Reg),
    #[error("{0} changes before a wait covers the export that reads it")]
    ExportInFlight(Reg),
    /// It breaks a rule of its stage or of its chip.
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("wave {0} stored to this location and did not wait before the barrier")]
    UnfinishedStore(usize),
    #[error("byte {address} is beyond the {declared} declared bytes of {space}")]
    Undeclared { space: &'static str, address: u64, declared: usize },
    #[error("LDS address {address} is not a multiple of {alignment}")]
    Misaligned { address: u32, alignment: u32 },
    #[error("nothing readable is at address {0:#x}")]
    BadLoad(u64),
    #[error("nothing writable is at address {0:#x}")]
    BadStore(u64),
    #[error("the jump does not go where the instructions before it say")]
    BadTarget,
    #[error("the workgroup is still running after {0} instructions")]
    Endless(u64),
}

pub fn require(condition: bool, otherwise: &'static str) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(Fault::Forbidden(otherwise)) }
}
