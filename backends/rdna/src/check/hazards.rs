//! The pipeline hazards of gfx1100, under LLVM's names. gfx1030 has none.

use super::paths::Danger;
use super::{Problem, Step};
use crate::isa::{Flags, Format, Opcode, OperandType, ParameterFields, Reg, depctr};

/// Each counts the vector ALU instructions that have come since, where the distance matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hazard {
    /// The last vector instruction was a `v_cmpx`.
    Cmpx,
    /// The last vector instruction was a WMMA, and wrote this.
    MatrixResult(Reg),
    Transcendental {
        reg: Reg,
        vectors: u8,
        transcendentals: u8,
    },
    /// The stages of partial forwarding: a VGPR is written, the scalar unit writes `exec`, another VGPR is written.
    FirstWrite {
        reg: Reg,
        vectors: u8,
        exec_changed: bool,
    },
    SecondWrite {
        regs: [Reg; 2],
        vectors: u8,
    },
    /// An SGPR that was read as a lane mask.
    Mask(Reg),
    MaskOverwritten {
        reg: Reg,
        by_vector: bool,
    },
}

impl Danger for Hazard {
    fn raise(step: &Step, raised: &mut Vec<Hazard>) {
        let (inst, info) = (&step.decoded.inst, step.op().info());
        if !info.format.is_valu() {
            return;
        }
        raised.extend(info.has(Flags::WRITES_EXEC).then_some(Hazard::Cmpx));
        for reg in step.written().filter(|reg| reg.is_vgpr()) {
            let after_transcendental = Hazard::Transcendental { reg, vectors: 0, transcendentals: 0 };
            raised.extend(info.has(Flags::TRANSCENDENTAL).then_some(after_transcendental));
            raised.extend((info.dst[0] == OperandType::Matrix).then_some(Hazard::MatrixResult(reg)));
            raised.extend((step.wave_size == 64).then_some(Hazard::FirstWrite {
                reg,
                vectors: 0,
                exec_changed: false,
            }));
        }
        let mask = info.src.iter().position(|&ty| ty == OperandType::Mask).map(|index| inst.src[index]);
        if let Some(Reg(number @ ..108)) = mask.filter(|_| step.wave_size == 64) {
            raised.extend([Reg(number), Reg(number + 1)].map(Hazard::Mask));
        }
    }

    fn pass(self, step: &Step, left: &mut Vec<Hazard>) -> Result<(), Problem> {
        let (inst, info) = (&step.decoded.inst, step.op().info());
        let is_vector = info.format.is_valu();
        let is_alu = is_vector || info.format.is_salu();
        let later = |vectors: u8| vectors + u8::from(is_vector);
        let is_drained = drains_vector_results(step);
        let next = match self {
            Hazard::Cmpx if is_permlane(inst.op) => return Err(Problem::VcmpxPermlane),
            Hazard::MatrixResult(reg) if is_matrix_factor(step, reg) => return Err(Problem::MatrixFactor),
            Hazard::Cmpx | Hazard::MatrixResult(_) => (!is_vector).then_some(self),

            Hazard::Transcendental { reg, .. } if is_vector && step.reads(reg) => return Err(Problem::TransUse(reg)),
            Hazard::Transcendental { reg, vectors, transcendentals } => {
                let (vectors, transcendentals) =
                    (later(vectors), transcendentals + u8::from(info.has(Flags::TRANSCENDENTAL)));
                (!is_drained && vectors < 6 && transcendentals < 2).then_some(Hazard::Transcendental {
                    reg,
                    vectors,
                    transcendentals,
                })
            }

            Hazard::FirstWrite { reg, .. } if is_drained || step.writes(reg) => None,
            Hazard::FirstWrite { reg, vectors, exec_changed } => {
                let seconds = step.written().filter(|second| exec_changed && is_vector && second.is_vgpr());
                left.extend(seconds.map(|second| Hazard::SecondWrite { regs: [reg, second], vectors: 0 }));
                let exec_changed = exec_changed || (info.format.is_salu() && step.writes_exec());
                (later(vectors) < 3).then_some(Hazard::FirstWrite { reg, vectors: later(vectors), exec_changed })
            }
            Hazard::SecondWrite { regs: [first, second], .. }
                if is_vector && step.reads(first) && step.reads(second) =>
            {
                return Err(Problem::PartialForwarding(first, second));
            }
            Hazard::SecondWrite { regs, vectors } => {
                let is_over = is_drained || later(vectors) >= 5 || regs.iter().any(|&reg| step.writes(reg));
                (!is_over).then_some(Hazard::SecondWrite { regs, vectors: later(vectors) })
            }

            Hazard::Mask(_) if is_vector && (inst.has_literal() || step.read().any(|reg| reg < Reg::EXEC)) => None,
            Hazard::Mask(reg) => {
                left.extend(
                    (is_alu && step.writes(reg)).then_some(Hazard::MaskOverwritten { reg, by_vector: is_vector }),
                );
                Some(self)
            }
            Hazard::MaskOverwritten { reg, by_vector } if is_alu && step.reads(reg) => {
                return Err(Problem::MaskWrite { reg, by_vector });
            }
            Hazard::MaskOverwritten { by_vector: false, .. } => {
                (!waits_for(step, depctr::SALU_RESULTS)).then_some(self)
            }
            Hazard::MaskOverwritten { reg, .. } => (!drains_vector_masks(step, reg >= Reg::VCC)).then_some(self),
        };
        left.extend(next);
        Ok(())
    }
}

fn is_permlane(op: Opcode) -> bool {
    matches!(op, Opcode::v_permlane16_b32 | Opcode::v_permlanex16_b32 | Opcode::v_permlane64_b32)
}

fn is_matrix_factor(step: &Step, reg: Reg) -> bool {
    step.op().info().dst[0] == OperandType::Matrix
        && step.reads[..2].iter().any(|factor| factor.numbers().contains(&reg.0.into()))
}

pub fn waits_for(step: &Step, wanted: i32) -> bool {
    step.op() == Opcode::s_waitcnt_depctr && depctr::covers(step.decoded.inst.imm, wanted)
}

/// Vector memory and LDS instructions and exports wait for the vector ALU by themselves.
pub fn drains_vector_results(step: &Step) -> bool {
    match step.format() {
        Format::Ldsdir => ParameterFields::unpack(step.decoded.inst.imm).wait_vdst == 0,
        format => {
            format.is_vmem() || matches!(format, Format::Ds | Format::Exp) || waits_for(step, depctr::VALU_RESULTS)
        }
    }
}

/// Whether the vector ALU's writes of `vcc`, or of the other SGPRs, are over after this step. The scalar unit waits
/// for them before it touches a register of that kind.
fn drains_vector_masks(step: &Step, is_vcc: bool) -> bool {
    let is_same_kind = |reg: Reg| reg <= Reg::VCC_HI && (reg >= Reg::VCC) == is_vcc;
    drains_vector_results(step)
        || step.format() == Format::Smem
        || waits_for(step, if is_vcc { depctr::VALU_VCC } else { depctr::VALU_SGPRS })
        || (!step.format().is_valu() && step.read().chain(step.written()).any(is_same_kind))
}
