//! Does pairs of half-precision operations as vectors of two.

use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::{Builder, Class, Def, Edit, Inst, Op, Progress, Rewriter, Shape, View};

/// What a packed instruction saves, and what gathering or taking apart a pair costs, in sixteenths.
const INSTRUCTION: i32 = 16;
/// The most instructions on each side of one pair of trees.
const LARGEST: usize = 256;

#[derive(Clone, Copy, Default)]
struct Row {
    position: u32,
    /// Its straight-line region.
    region: u32,
    uses: u32,
    first_user: Option<Inst>,
    /// The other half, and whether this is the low one.
    partner: Option<(Inst, bool)>,
    /// Whether the high half's first two operands are taken in the other order.
    is_exchanged: bool,
    /// Whether the pair only feeds another.
    is_inner: bool,
    packed: Option<Def>,
}

#[derive(Default)]
pub struct Scratch {
    rows: Vec<Row>,
    pairs: Vec<([Inst; 2], bool)>,
}

/// Pairs two trees of 16-bit sums, products, minima and maxima that have the same form, where that saves more than
/// gathering their operands costs. It runs on scalar code.
pub fn opt_pack_16(mut rewriter: Rewriter, mut scratch: Local<Scratch>) -> Progress {
    let mut progress = false;
    for function in rewriter.functions().ids() {
        if scratch.plan(&rewriter.body(function).tables()) {
            progress |= rewriter.edit_function(function, Class::FLOAT, |b, inst| Ok(scratch.pack(b, inst)))?;
        }
    }
    Ok(progress)
}

#[inline]
fn is_packable(code: &impl View, inst: Inst) -> bool {
    matches!(code.op(inst), Op::FAdd | Op::FMul | Op::FFma | Op::FMin | Op::FMax)
        && code.shape(inst) == Shape::scalar(16)
}

/// The dword that a half is a part of.
fn container(code: &Tables, half: Def) -> Option<Def> {
    let [whole] = code.matches(half, Op::U2U16)?;
    Some(code.matches(whole, Op::UShr).filter(|&[_, count]| code.as_const(count) == Some(16)).map_or(whole, |it| it[0]))
}

impl Scratch {
    fn plan(&mut self, code: &Tables) -> bool {
        if !code.insts().iter().any(|&inst| is_packable(code, inst)) {
            return false;
        }
        self.rows.clear();
        self.rows.resize(code.rows(), Row::default());
        let mut region = 0;
        for (position, &inst) in (0..).zip(code.insts()) {
            region += u32::from(code.op(inst).is(Class::CONTROL));
            (self.rows[inst.index()].position, self.rows[inst.index()].region) = (position, region);
            for operand in code.operands(inst) {
                let row = &mut self.rows[operand.index()];
                (row.uses, row.first_user) = (row.uses + 1, row.first_user.or(Some(inst)));
            }
        }
        let (mut waiting, mut is_found) = (None, false);
        for &inst in code.insts().iter().filter(|&&inst| is_packable(code, inst)) {
            if self.is_inner(code, inst) {
                continue;
            }
            let is_paired = waiting.is_some_and(|earlier| self.try_roots(code, [earlier, inst]));
            (waiting, is_found) = ((!is_paired).then_some(inst), is_found | is_paired);
        }
        is_found
    }

    /// Whether an instruction only feeds another of its tree.
    fn is_inner(&self, code: &Tables, inst: Inst) -> bool {
        let row = &self.rows[inst.index()];
        let feeds = |user: Inst| is_packable(code, user) && self.rows[user.index()].region == row.region;
        row.uses == 1 && is_packable(code, inst) && row.first_user.is_some_and(feeds)
    }

    fn try_roots(&mut self, code: &Tables, roots: [Inst; 2]) -> bool {
        let [low, high] = roots.map(|root| self.rows[root.index()]);
        let is_used_later = low.first_user.is_some_and(|user| self.rows[user.index()].position > high.position);
        if low.region != high.region || !is_used_later || !is_alike(code, roots) {
            return false;
        }
        self.pairs.clear();
        self.pairs.push((roots, false));
        // Halves that are joined again need no taking apart, and spare the joining.
        let are_joined =
            low.first_user == high.first_user && low.first_user.is_some_and(|user| code.op(user) == Op::Pack32);
        let (mut gain, mut next) = (if are_joined { INSTRUCTION } else { -INSTRUCTION / 2 }, 0);
        while let Some(&([low, high], _)) = self.pairs.get(next) {
            let (lows, highs) = (code.operands(low), code.operands(high));
            let cost = |order: [usize; 2]| (0..2).map(|at| self.cost(code, [lows[at], highs[order[at]]])).sum::<i32>();
            let is_exchanged = cost([1, 0]) < cost([0, 1]);
            // A product fuses with its sum either way.
            let is_fused = code.op(low) == Op::FMul
                && next > 0
                && self.rows[low.index()].first_user.is_some_and(|user| code.op(user) == Op::FAdd);
            (self.pairs[next].1, gain) = (is_exchanged, gain + if is_fused { 0 } else { INSTRUCTION });
            for (at, &operand) in lows.iter().enumerate() {
                let halves = [operand, highs[if is_exchanged && at < 2 { 1 - at } else { at }]];
                match self.cost(code, halves) {
                    ..0 if self.pairs.len() < LARGEST => self.pairs.push((halves.map(Def::inst), false)),
                    cost => gain -= cost.abs(),
                }
            }
            next += 1;
        }
        for &([low, high], is_exchanged) in self.pairs.iter().filter(|_| gain > 0) {
            for (inst, partner) in [(low, (high, true)), (high, (low, false))] {
                let row = &mut self.rows[inst.index()];
                (row.partner, row.is_exchanged, row.is_inner) = (Some(partner), is_exchanged, low != roots[0]);
            }
        }
        gain > 0
    }

    /// What two operands cost to have side by side. It is negative if they are packed operations themselves.
    fn cost(&self, code: &Tables, halves @ [low, high]: [Def; 2]) -> i32 {
        let insts = halves.map(Def::inst);
        match halves.map(|half| container(code, half)) {
            _ if low == high || halves.iter().all(|&half| code.op(half) == Op::Const) => 0,
            [Some(first), Some(second)] if first == second => 0,
            _ if self.rows[low.index()].partner.is_some_and(|(other, _)| other == high.inst()) => 0,
            _ if insts.iter().all(|&inst| self.is_inner(code, inst)) && is_alike(code, insts) => -INSTRUCTION,
            // Other trees are likely to want the same pair.
            _ => INSTRUCTION / self.rows[low.index()].uses.min(self.rows[high.index()].uses).clamp(1, 16) as i32,
        }
    }

    /// The pair is built at the later of its halves. The earlier one's users come after that, and are told then.
    fn pack(&mut self, b: &mut Builder, inst: Inst) -> Edit {
        let Row { partner: Some((other, is_low)), position, is_exchanged, .. } = self.rows[inst.index()] else {
            return Edit::Keep;
        };
        if self.rows[other.index()].position > position {
            return Edit::Remove;
        }
        let [low, high] = if is_low { [inst, other] } else { [other, inst] };
        let mut operands = [Def::NONE; 3];
        let count = b.operands(low).len();
        for (at, operand) in operands[..count].iter_mut().enumerate() {
            let halves = [b.operand(low, at), b.operand(high, if is_exchanged && at < 2 { 1 - at } else { at })];
            *operand = match self.rows.get(halves[0].index()) {
                Some(&Row { packed: Some(packed), is_inner: true, .. }) => packed,
                _ => {
                    let halves = halves.map(|half| self.current(b, half));
                    b.vec(&halves)
                }
            };
        }
        let packed = b.alu(b.op(inst), &operands[..count]);
        (self.rows[low.index()].packed, self.rows[high.index()].packed) = (Some(packed), Some(packed));
        // The halves of an inner pair are of no use, and would count as its users.
        if self.rows[inst.index()].is_inner {
            return Edit::Remove;
        }
        let earlier = self.current(b, other.def());
        Edit::ReplaceBoth(self.current(b, inst.def()), other, earlier)
    }

    /// An operand of the earlier half of a pair, which may not have had its replacement when that was passed.
    fn current(&self, b: &mut Builder, half: Def) -> Def {
        match self.rows.get(half.index()) {
            Some(&Row { packed: Some(packed), partner: Some((_, is_low)), .. }) => b.extract(packed, u8::from(!is_low)),
            _ => half,
        }
    }
}

fn is_alike(code: &Tables, [low, high]: [Inst; 2]) -> bool {
    code.op(low) == code.op(high) && code.flags(low) == code.flags(high)
}
