//! The LdsDirect hazards: a parameter load overtakes instructions that still have to read or write its register.

use super::hazards::{drains_vector_results, waits_for};
use super::paths::Danger;
use super::{Problem, Queue, Step};
use crate::isa::{Flags, Format, ParameterFields, Reg, depctr};

/// With this many vector instructions behind it, one has finished.
const IN_FLIGHT: u8 = 15;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Used {
    /// Transcendentals run beside the others, so after one the count says nothing.
    ByVector {
        reg: Reg,
        vectors: u8,
        is_counted: bool,
    },
    ByMemory(Reg, Queue),
}

impl Danger for Used {
    fn raise(step: &Step, raised: &mut Vec<Used>) {
        let vgprs = step.read().chain(step.written()).filter(|reg| reg.is_vgpr());
        if step.format().is_valu() {
            let is_counted = !step.op().info().has(Flags::TRANSCENDENTAL);
            raised.extend(vgprs.map(|reg| Used::ByVector { reg, vectors: 0, is_counted }));
        } else if let Some(queue) = step.queue().filter(|_| step.format().is_vmem() || step.format() == Format::Ds) {
            raised.extend(vgprs.map(|reg| Used::ByMemory(reg, queue)));
        }
    }

    fn pass(self, step: &Step, left: &mut Vec<Used>) -> Result<(), Problem> {
        let (is_load, is_vector) = (step.format() == Format::Ldsdir, step.format().is_valu());
        let (Used::ByVector { reg, .. } | Used::ByMemory(reg, _)) = self;
        let next = match self {
            Used::ByVector { vectors, is_counted, .. } => {
                let is_awaited =
                    is_load && is_counted && ParameterFields::unpack(step.decoded.inst.imm).wait_vdst <= vectors;
                let vectors = vectors + u8::from(is_vector);
                let is_counted = is_counted && !step.op().info().has(Flags::TRANSCENDENTAL);
                let is_over = is_awaited || drains_vector_results(step) || vectors >= IN_FLIGHT;
                (!is_over).then_some(Used::ByVector { reg, vectors, is_counted })
            }
            Used::ByMemory(_, queue) => {
                let is_awaited = waits_for(step, depctr::MEMORY_SOURCES) || step.waits_for(queue) == Some(0);
                (!is_awaited && !is_vector && step.format() != Format::Exp).then_some(self)
            }
        };
        if next.is_some() && is_load && step.writes(reg) {
            return Err(Problem::LdsDirect(reg));
        }
        left.extend(next);
        Ok(())
    }
}
