//! Liveness for code in which very many registers are live across very many labels.
//!
//! A register then lives from its definition to its last use in program order, whatever the jumps between. That wastes
//! a few registers where nearly all are spilled anyway, and needs no list of what is live at a label.

use fixedbitset::FixedBitSet;

use super::liveness::{Liveness, deaths_in_order};
use crate::machine::{Flow, Immediates, Kind, MachineInst, Operand, Row};

/// Lists, at the label after each loop, the registers from before the loop that were last used in it.
#[cold]
pub fn list_kept_by_loops(
    rows: &[Row],
    immediates: &Immediates,
    order: &[MachineInst],
    flow: &Flow,
    liveness: &mut Liveness,
) {
    if !flow.targets.iter().any(|target| target.is_header) {
        return;
    }
    let Liveness { deaths, dying, live_in, live, hints, .. } = liveness;
    let (mut born, mut is_live) = (vec![u32::MAX; hints.len()], FixedBitSet::with_capacity(hints.len()));
    // The position of each open loop's header, and what the loop keeps.
    let mut loops: Vec<(u32, Vec<u32>)> = Vec::new();
    for (position, (inst, (last_read, unread))) in (0..).zip(order.iter().zip(deaths_in_order(deaths, dying))) {
        let (row, mut phis) = (&rows[inst.index()], 0..0);
        if row.kind == Kind::Label {
            let label = immediates.0[inst.index()].imm as usize;
            let (target, start) = (&flow.targets[label], live.len());
            let ended = loops.drain(target.outer_loops().min(loops.len())..).flat_map(|(_, kept)| kept);
            // What is updated in place dies and is defined again.
            live.extend(ended.filter(|&index| !is_live[index as usize]));
            live_in[label] = start..live.len();
            loops.extend(target.is_header.then(|| (position, Vec::new())));
            phis = target.phis.clone();
        }
        last_read.iter().for_each(|&index| is_live.remove(index as usize));
        for index in row.dst.into_iter().flat_map(Operand::indices).chain(phis) {
            born[index] = born[index].min(position);
            is_live.insert(index);
        }
        unread.iter().for_each(|&index| is_live.remove(index as usize));
        for &index in last_read.iter().chain(unread) {
            let outermost = loops.partition_point(|&(header, _)| header <= born[index as usize]);
            loops.get_mut(outermost).into_iter().for_each(|(_, kept)| kept.push(index));
        }
    }
}
