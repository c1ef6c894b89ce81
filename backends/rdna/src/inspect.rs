//! What a profiler shows of the back end.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use fixedbitset::FixedBitSet;
use tepui_core::body::SourceLine;

use crate::Output;
use crate::finish::{Step, Steps};
use crate::isa::{self, Decoded, Flags, Opcode, Reg};
use crate::machine::Code;

fn table<C: Component>(world: &World) -> Option<Ref<'_, C>> {
    let archetypes = world.component_id::<C>().map(|id| world.archetypes().iter().filter(move |it| it.contains(id)))?;
    world.entity(archetypes.flat_map(|archetype| archetype.entities()).next()?.id()).get_ref()
}

/// How many machine instructions there are, if any have been made since this moment.
pub fn instructions(world: &World, since: Tick) -> Option<usize> {
    let is_new = |changed: Tick| changed.is_newer_than(since, world.read_change_tick());
    let encoded = world.get_resource::<Output>()?.kernel().map(|kernel| kernel.instructions as usize);
    let steps = table::<Steps>(world).filter(|steps| is_new(steps.last_changed()));
    let placed =
        steps.map(|steps| steps.steps.iter().filter(|step| matches!(step, Step::Inst(it) if !it.is_paired)).count());
    encoded.or(placed).or(table::<Code>(world).filter(|code| is_new(code.last_changed())).map(|code| code.order.len()))
}

/// An instruction of a finished kernel.
#[derive(Clone, Debug)]
pub struct Annotated {
    /// In bytes.
    pub offset: u32,
    pub text: String,
    /// There is none without source lines, or for what the back end adds by itself.
    pub source: Option<SourceLine>,
    /// The registers whose values are read here or later, on some path of the wave.
    pub live_vgprs: usize,
    pub live_sgprs: usize,
}

/// The kernel that has just been encoded.
pub fn annotate(world: &World) -> Option<Vec<Annotated>> {
    let (kernel, steps, code) =
        (world.get_resource::<Output>()?.kernel()?, table::<Steps>(world)?, table::<Code>(world)?);
    let (chip, wave_size) = (kernel.launch.chip, kernel.launch.wave_size);
    let decoded = isa::decode_all(&kernel.words[..kernel.code_words as usize], chip).ok()?;
    let mut placed =
        steps.steps.iter().filter_map(|step| if let Step::Inst(it) = step { Some(it) } else { None }).peekable();
    let annotate = |((position, decoded), live): (&(u32, Decoded), FixedBitSet)| {
        // Encoding adds waits and delays among the steps, and makes several instructions of a long jump.
        let op = decoded.inst.op;
        let step = placed
            .next_if(|it| it.inst.op == op || (op == Opcode::s_setpc_b64 && it.inst.op.info().has(Flags::BRANCH)));
        if step.is_some_and(|step| step.is_paired) {
            placed.next();
        }
        let runs = step.map(|step| code.lines.partition_point(|&(first, _)| first <= step.origin));
        let text = match decoded.branch_target(*position) {
            Some(target) => format!("{} {:#x}", op.info().name, 4 * target),
            None => decoded.display(chip, wave_size).to_string(),
        };
        Annotated {
            offset: 4 * position,
            text,
            source: runs.and_then(|runs| code.lines[..runs].last()).map(|run| run.1).filter(|it| it.line != 0),
            live_vgprs: live.count_ones(usize::from(Reg::vgpr(0).0)..),
            live_sgprs: live.count_ones(..usize::from(Reg::VCC.0)),
        }
    };
    Some(decoded.iter().zip(live_registers(&decoded, wave_size)).map(annotate).collect())
}

/// Before each instruction. A write counts for all lanes, although `exec` may spare some.
fn live_registers(code: &[(u32, Decoded)], wave_size: u32) -> Vec<FixedBitSet> {
    let mut live = vec![FixedBitSet::with_capacity(1024); code.len() + 1];
    let mut is_changed = true;
    while std::mem::take(&mut is_changed) {
        for (index, (position, decoded)) in code.iter().enumerate().rev() {
            let falls_through = !matches!(decoded.inst.op, Opcode::s_branch | Opcode::s_endpgm);
            let mut now = live[if falls_through { index + 1 } else { code.len() }].clone();
            let target = decoded.branch_target(*position);
            if let Some(Ok(target)) = target.map(|target| code.binary_search_by_key(&target, |it| it.0.into())) {
                now.union_with(&live[target]);
            }
            decoded.halves().flat_map(|inst| inst.writes(wave_size)).for_each(|it| now.remove_range(it.numbers()));
            decoded.halves().flat_map(|inst| inst.reads(wave_size)).for_each(|it| now.insert_range(it.numbers()));
            is_changed |= now != live[index];
            live[index] = now;
        }
    }
    live
}
