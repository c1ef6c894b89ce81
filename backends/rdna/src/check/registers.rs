//! Checks register allocation by following which virtual register each location holds, on every path.
//!
//! It knows nothing of liveness. A read is right if, however control got there, the last write of its location was a
//! write of the same virtual register. Vector locations follow the paths of a lane, and scalar ones those of the wave.

use crate::allocate::assign::{Assignment, Location};
use crate::machine::{Bank, Code, Flow, Immediates, Kind, Operand, Registers};

/// What each location holds. `None` stands for a place that no path is known to reach.
type Contents = Option<Vec<Option<usize>>>;

pub struct Allocated<'a> {
    pub code: &'a Code,
    pub immediates: &'a Immediates,
    pub registers: &'a Registers,
    pub flow: &'a Flow,
    pub assignment: &'a Assignment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misallocation {
    #[error("instruction {0} reads a register that may hold another value")]
    Overwritten(usize),
    #[error("instruction {0} has a register outside its bank, or a tuple that is broken up")]
    Misplaced(usize),
}

impl Allocated<'_> {
    pub fn check(&self) -> Result<(), Misallocation> {
        [false, true].into_iter().try_for_each(|vectors| {
            let mut at_labels = vec![None; self.flow.targets.len()];
            while self.walk(vectors, &mut at_labels)? {}
            Ok(())
        })
    }

    fn location(&self, index: usize) -> usize {
        self.assignment.locations[index] as usize
    }

    fn is_well_placed(&self, operand: Operand, is_whole: bool) -> bool {
        let first = self.location(operand.index());
        (first..).zip(operand.indices()).all(|(expected, index)| {
            let (bank, location) = (self.registers.rows[index].bank, self.location(index));
            let start = self.assignment.banks.locations(bank).start;
            let is_vcc = bank == Bank::Scalar && matches!(location, 106 | 107);
            (is_vcc || (start..start + self.assignment.used[bank as usize]).contains(&(location as Location)))
                && (!is_whole || (location == expected && !bank.is_spilled()))
        })
    }

    /// Returns whether a label that was already passed has learnt anything.
    fn walk(&self, vectors: bool, at_labels: &mut [Contents]) -> Result<bool, Misallocation> {
        let is_followed =
            |&index: &usize| index >= Operand::FIRST_VIRTUAL && self.registers.rows[index].bank.is_vector() == vectors;
        let mut here: Contents = Some(vec![None; 64 * self.assignment.banks.total_words()]);
        let (mut passed, mut changed) = (vec![false; at_labels.len()], false);
        for (position, inst) in self.code.order.iter().enumerate() {
            let (row, immediate) = (&self.code.rows[inst.index()], &self.immediates.0[inst.index()]);
            if row.kind == Kind::Label {
                let label = immediate.imm as usize;
                meet(&mut at_labels[label], &here);
                (here, passed[label]) = (at_labels[label].clone(), true);
                continue;
            }
            let Some(contents) = &mut here else { continue };
            let jump = (row.kind == Kind::Jump).then(|| &self.flow.jumps[immediate.imm as usize]);
            let is_copy = matches!(row.kind, Kind::Copy | Kind::KeptCopy);
            let (phis, copied) = match jump {
                Some(jump) => self.flow.phi_sources(jump),
                None if is_copy => (0..0, self.flow.copy_sources(row, immediate)),
                None => (0..0, &[][..]),
            };
            let operands = row.dst.into_iter().chain(row.src).chain(phis.clone().map(|phi| Operand::new(phi, 1)));
            let is_whole = |operand: Operand| !is_copy && operand.dwords() > 1;
            if !operands.filter(|it| it.is_virtual()).all(|it| self.is_well_placed(it, is_whole(it))) {
                return Err(Misallocation::Misplaced(position));
            }
            let reads = row.src.into_iter().chain(copied.iter().map(|source| source.operand));
            if reads.flat_map(Operand::indices).filter(is_followed).any(|it| contents[self.location(it)] != Some(it)) {
                return Err(Misallocation::Overwritten(position));
            }
            let write = |contents: &mut Vec<Option<usize>>, index: usize| contents[self.location(index)] = Some(index);
            row.dst.into_iter().flat_map(Operand::indices).filter(is_followed).for_each(|it| write(contents, it));

            let Some(jump) = jump else { continue };
            if if vectors { jump.sources.is_some() } else { jump.branch.is_some() } {
                let mut taken = contents.clone();
                phis.filter(is_followed).for_each(|phi| write(&mut taken, phi));
                changed |= meet(&mut at_labels[jump.target.index()], &Some(taken)) && passed[jump.target.index()];
                here = here.filter(|_| !jump.is_final && jump.branch != Some(crate::isa::Opcode::s_branch));
            } else {
                // The wave falls into a label that it does not branch to, with the copies done.
                phis.filter(is_followed).for_each(|phi| write(contents, phi));
            }
        }
        Ok(changed)
    }
}

/// Keeps what both agree on, and says whether that changed `known`.
fn meet(known: &mut Contents, arriving: &Contents) -> bool {
    let Some(arriving) = arriving else { return false };
    let agreed = match known {
        Some(known) => {
            known.iter().zip(arriving).map(|(&known, &arriving)| known.filter(|_| known == arriving)).collect()
        }
        None => arriving.clone(),
    };
    known.replace(agreed) != *known
}

#[cfg(test)]
mod tests {
    use bevy_ecs::prelude::*;
    use tepui_core::schedule::{Runner, Schedule};
    use tepui_core::shader::Shader;

    use super::*;

    const SUM: &str = "shader compute workgroup=(64, 1, 1) shared=1024
        fn main {
          %id: b32 = system_value value=local_invocation_id largest=63
          %address: b32 = shl %id, 2
          ^sum = loop 0, 0
            %count: b32 = phi
            %total: b32 = phi
            %done: bool = uge %count, %id
            break %done, %total, target=^sum
            %term: b32 = load_shared %address, align=4
            %next_total: b32 = iadd %total, %term
            %next_count: b32 = iadd %count, 1
          end_loop %next_count, %next_total
          %result: b32 = phi
          store_shared %address, %result, align=4
        }";

    #[test]
    fn moving_a_register_onto_a_live_one_is_caught() {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        crate::Output::install(&mut world, Default::default());
        tepui_core::text::parse(SUM, &mut world, shader).unwrap();
        let mut schedule: Schedule = crate::STAGES.concat().parse().unwrap();
        // The shader needs none of the lowerings that the back end names.
        schedule.stages.iter_mut().for_each(|stage| stage.systems.retain(|entry| entry.name.starts_with("rdna_")));
        let mut runner = Runner::new(&schedule, &[crate::SYSTEMS], &mut world).unwrap();
        runner.run(&mut world, shader, None, |_, _| Ok(())).unwrap();
        let mut query = world.query::<(&Code, &Immediates, &Registers, &Flow, &mut Assignment)>();
        let (code, immediates, registers, flow, mut assignment) = query.single_mut(&mut world).unwrap();
        let check = |assignment: &Assignment| Allocated { code, immediates, registers, flow, assignment }.check();
        assert_eq!(check(&assignment), Ok(()));

        // The address is read earlier in the next iteration, so only the back edge shows this.
        let load = code.rows.iter().find(|row| row.op == crate::isa::Opcode::ds_load_b32).unwrap();
        let step = code.rows.iter().rfind(|row| row.op == crate::isa::Opcode::v_add_nc_u32).unwrap();
        assignment.locations[step.dst[0].index()] = assignment.locations[load.src[1].index()];
        assert!(matches!(check(&assignment), Err(Misallocation::Overwritten(_))));
        assignment.locations[step.dst[0].index()] = 0;
        assert!(matches!(check(&assignment), Err(Misallocation::Misplaced(_))));
    }
}
