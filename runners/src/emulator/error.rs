//! Why a dispatch stopped.

use tepui_rdna::isa::{DecodeError, OperandError, Reg};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot launch: {0}")]
    Launch(String),
    /// Found before anything ran. `pc` counts bytes from the start of the code.
    #[error("at {pc:#x}, `{instruction}`: {fault}")]
    Code { pc: u32, instruction: String, fault: Fault },
    #[error("at {pc:#x}, `{instruction}`, in wave {wave} of workgroup {workgroup:?}: {fault}")]
    Execution { pc: u32, instruction: String, workgroup: [u32; 3], wave: usize, fault: Fault },
}

impl Error {
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Error::Launch(_) => None,
            Error::Code { fault, .. } | Error::Execution { fault, .. } => Some(fault),
        }
    }
}

/// What is wrong with one instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error(transparent)]
    Operand(#[from] OperandError),
    #[error("{0} is not emulated")]
    NotEmulated(&'static str),
    #[error("v{used} is beyond the {declared} declared VGPRs")]
    UndeclaredVgpr { used: usize, declared: usize },
    #[error("no wait has covered the load of {0}")]
    MissingWait(Reg),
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
    #[error("control goes to where no instruction starts")]
    BadTarget,
    #[error("only s_endpgm may follow the message that frees the VGPRs")]
    RunsAfterDealloc,
    #[error("the workgroup is still running after {0} instructions")]
    Endless(u64),
}
