//! Records decorations, for the declarations and instructions that follow.

use rspirv::spirv::{BuiltIn, Decoration, FPFastMathMode, Op as Spv};
use tepui_core::Flags;

use super::Declarations;
use crate::error::Result;
use crate::instruction::{Id, Instruction};

impl Declarations<'_> {
    pub(super) fn decorate(&mut self, id: Id, member: Option<u32>, decoration: u32, operands: &[u32]) -> Result {
        // A decoration that changes the meaning of the code comes with types or instructions that are refused.
        let Some(decoration) = Decoration::from_u32(decoration) else { return Ok(()) };
        let value = operands.first().copied().unwrap_or(0);
        match decoration {
            Decoration::RelaxedPrecision => return Ok(()),
            Decoration::BuiltIn if value == BuiltIn::WorkgroupSize as u32 => self.workgroup_size = Some(id),
            // An output is computed alike in two shaders if neither fuses or reorders anything.
            Decoration::Invariant => self.r.m.float_flags |= Flags::EXACT,
            _ => {}
        }
        if member.is_none() {
            self.r.m.entry_mut(id)?.flags |= match decoration {
                Decoration::NoContraction => Flags::EXACT,
                Decoration::FPFastMathMode => fast_math_flags(value),
                _ => access_flags(decoration),
            };
        }
        self.r.m.decorate(id, Some(decoration), member, value)
    }

    pub(super) fn decorate_from_group(&mut self, op: Spv, i: Instruction) -> Result {
        let group: Vec<_> = self.r.m.decorations(i.word(1)?).copied().collect();
        self.r.m.spend(group.len() as u32)?;
        for target in i.rest(2).chunks(if op == Spv::GroupMemberDecorate { 2 } else { 1 }) {
            self.r.m.spend(group.len() as u32)?;
            for (decoration, value) in group.iter().filter_map(|found| Some((found.decoration?, found.value))) {
                self.decorate(target[0], target.get(1).copied(), decoration as u32, &[value])?;
            }
        }
        Ok(())
    }
}

/// The memory qualifier that a decoration stands for, if any.
pub(super) fn access_flags(decoration: Decoration) -> Flags {
    match decoration {
        Decoration::Volatile => Flags::VOLATILE | Flags::COHERENT,
        Decoration::Coherent => Flags::COHERENT,
        Decoration::Restrict => Flags::RESTRICT,
        Decoration::NonWritable => Flags::READ_ONLY,
        Decoration::NonUniform => Flags::NON_UNIFORM,
        _ => Flags::empty(),
    }
}

/// What a fast-math mode forbids.
pub(super) fn fast_math_flags(mode: u32) -> Flags {
    let mode = FPFastMathMode::from_bits_retain(mode);
    let allows = |needed| mode.contains(needed) || mode.contains(FPFastMathMode::FAST);
    let mut flags = Flags::empty();
    flags.set(Flags::PRESERVE, !allows(FPFastMathMode::NOT_NAN | FPFastMathMode::NOT_INF | FPFastMathMode::NSZ));
    flags.set(Flags::EXACT, !allows(FPFastMathMode::ALLOW_CONTRACT | FPFastMathMode::ALLOW_REASSOC));
    flags
}
