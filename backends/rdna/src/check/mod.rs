//! Static checks, which share no logic with the phases that they check. All but that of registers see only the words.

mod hazards;
mod parameters;
mod paths;
mod registers;
mod steps;
pub(crate) mod systems;
mod waits;

use tepui_core::shader::Stage;

use crate::isa::{CODE_END, Chip, DecodeError, Format, OperandError, Reg};
use crate::kernel::Kernel;
pub use steps::{Step, steps};
pub use waits::Queue;

/// The first rule that a kernel was found to break.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("{0}")]
    Kernel(&'static str),
    #[error("{at}: {problem}")]
    Instruction { at: Place, problem: Problem },
    /// Some path leads from `cause` to `at` without what must come between.
    #[error("{at}: {problem} ({cause})")]
    Path { cause: Place, at: Place, problem: Problem },
}

impl Violation {
    pub fn problem(&self) -> Option<Problem> {
        match *self {
            Violation::Kernel(_) => None,
            Violation::Instruction { problem, .. } | Violation::Path { problem, .. } => Some(problem),
        }
    }
}

/// An instruction, as an error names it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {pc:#x}, `{text}`")]
pub struct Place {
    /// Bytes from the start of the code.
    pub pc: u32,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error(transparent)]
    Operand(#[from] OperandError),
    #[error("{0} is beyond the declared registers")]
    Undeclared(Reg),
    #[error("control goes to where no instruction starts")]
    BadTarget,
    #[error("the clause holds instructions of different kinds")]
    MixedClause,
    #[error("the message that frees the VGPRs must stand between s_nop and s_endpgm")]
    MisplacedDealloc,
    #[error("no wait covers the load of {0}")]
    MissingWait(Reg),
    #[error("{0} changes before a wait covers the export that reads it")]
    ExportInFlight(Reg),
    #[error("the VGPRs are freed while a scratch store is in flight")]
    ScratchStoreInFlight,
    #[error("VcmpxPermlane hazard: no vector instruction separates this from a v_cmpx")]
    VcmpxPermlane,
    #[error("VALUTransUse hazard: {0} is read too soon after a transcendental wrote it")]
    TransUse(Reg),
    #[error("VALUPartialForwarding hazard: {0} and {1} were written just before and after exec")]
    PartialForwarding(Reg, Reg),
    #[error("VALUMaskWrite hazard: {reg} was a lane mask, was overwritten, and is read without a wait")]
    MaskWrite { reg: Reg, by_vector: bool },
    #[error("WMMA hazard: a factor is the result of the preceding WMMA")]
    MatrixFactor,
    #[error("LdsDirect hazard: a parameter is loaded into {0} while an earlier instruction may still use it")]
    LdsDirect(Reg),
}

/// Checks a kernel's instructions, and what the hardware needs around them.
pub fn kernel(kernel: &Kernel) -> Result<(), Violation> {
    instructions(kernel)?;
    let launch = &kernel.launch;
    // The prefetcher reads three lines past the one that it is in.
    let line = launch.chip.cache_line_words();
    let prefetched = (kernel.code_words.next_multiple_of(line) + 3 * line) as usize;
    let padding = kernel.words.get(kernel.code_words as usize..kernel.data_start as usize).unwrap_or_default();
    if kernel.words.len() < prefetched || padding.is_empty() || padding.iter().any(|&word| word != CODE_END) {
        return Err(Violation::Kernel("the code is not padded with s_code_end as far as the prefetcher reads"));
    }
    let needs_sixteen = (launch.chip, launch.stage, launch.wave_size) == (Chip::Gfx1100, Stage::Compute, 32);
    if needs_sixteen && launch.user_sgprs.len() + launch.system_sgprs() < 16 {
        return Err(Violation::Kernel("gfx1100 needs 16 initialised SGPRs in wave32"));
    }
    Ok(())
}

/// Checks operands, and waits and hazards on every path. Other compilers' code passes this too: their drivers see to
/// the rest of [`kernel`] when they load it.
pub fn instructions(kernel: &Kernel) -> Result<(), Violation> {
    let steps = steps(kernel)?;
    paths::follow::<waits::InFlight>(&steps)?;
    if steps.iter().any(|step| step.format() == Format::Ldsdir) {
        paths::follow::<parameters::Used>(&steps)?;
    }
    if kernel.launch.chip == Chip::Gfx1100 { paths::follow::<hazards::Hazard>(&steps) } else { Ok(()) }
}
