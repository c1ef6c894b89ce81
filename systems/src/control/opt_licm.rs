//! Moves invariant code out of loops, and loads of inputs out of all control flow.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::body::{BodyMut, Tables};
use tepui_core::shader::Functions;
use tepui_core::{Class, Inst, Op, Progress, View};

/// Nothing moves out of more constructs than this, which bounds the search.
const FARTHEST: usize = 32;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most components that are computed before one loop instead of in it, as each may take a register.
    components: u32,
    /// Whether inputs are loaded before the outermost construct around them, where all branches can share them.
    inputs: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { components: 12, inputs: true }
    }
}

struct Frame {
    opener: u32,
    op: Op,
    /// How many components have moved to just before it.
    moved: u32,
}

#[derive(Default)]
pub struct Scratch {
    frames: Vec<Frame>,
    /// For each row, how many constructs are around it now.
    depths: Vec<u32>,
    /// Each instruction that moves, after the position of the marker that it goes before, and its own.
    moves: Vec<(u32, u32, Inst)>,
    order: Vec<Inst>,
}

/// Moves arithmetic whose operands come from outside a loop to just before it, unless it is in a branch of the loop.
/// Copies that meet there are merged when the function is next simplified.
pub fn opt_licm(
    options: InMut<Options>,
    functions: Single<&Functions>,
    mut bodies: Query<BodyMut>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let mut progress = false;
    for &entity in functions.entities() {
        let mut body = bodies.get_mut(entity).expect("a function entity");
        if body.classes().intersects(Class::LOOP | Class::IO) && scratch.plan(&body.tables(), &options) {
            scratch.apply(&mut body.order.insts);
            progress = true;
        }
    }
    Ok(progress)
}

impl Scratch {
    fn plan(&mut self, code: &Tables, options: &Options) -> bool {
        self.moves.clear();
        self.depths.clear();
        self.depths.resize(code.rows(), 0);
        for (position, &inst) in (0..).zip(code.insts()) {
            let op = code.op(inst);
            match op {
                Op::Block | Op::If | Op::Loop => self.frames.push(Frame { opener: position, op, moved: 0 }),
                Op::EndBlock | Op::EndIf | Op::EndLoop => drop(self.frames.pop()),
                _ if self.frames.is_empty() => {}
                _ => {
                    let depth = self.destination(code, inst, op, options);
                    self.moves.extend(depth.map(|depth| (self.frames[depth].opener, position, inst)));
                    self.depths[inst.index()] = depth.unwrap_or(self.frames.len()) as u32;
                }
            }
        }
        !self.moves.is_empty()
    }

    /// The open construct that an instruction can go before.
    #[inline]
    fn destination(&mut self, code: &Tables, inst: Inst, op: Op, options: &Options) -> Option<usize> {
        let operands = code.operands(inst);
        let least = operands.iter().map(|operand| self.depths[operand.index()] as usize).max().unwrap_or(0);
        let cost = match op {
            _ if least >= self.frames.len() => return None,
            Op::LoadInput | Op::LoadInterpolatedInput => return options.inputs.then_some(least),
            // These cost nothing where they are, and move only to let their users follow.
            Op::Extract | Op::Vec | Op::FNeg | Op::FAbs | Op::SystemValue => 0,
            Op::LoadPushConstant | Op::Resource if code.op(operands[0]) == Op::Const => 0,
            // An access adds a constant to its address by itself.
            Op::IAdd if code.op(operands[1]) == Op::Const => return None,
            _ if op.is(Class::ALU) && code.bits(inst) > 1 => u32::from(code.shape(inst).components),
            _ => return None,
        };
        let unconditional =
            self.frames.iter().enumerate().skip(least).rev().take(FARTHEST).take_while(|(_, frame)| frame.op != Op::If);
        let has_room = |(_, frame): &(usize, &Frame)| frame.op == Op::Loop && frame.moved + cost <= options.components;
        let (depth, _) = unconditional.filter(has_room).last()?;
        self.frames[depth].moved += cost;
        Some(depth)
    }

    fn apply(&mut self, insts: &mut Vec<Inst>) {
        self.moves.sort_unstable();
        self.moves.iter().for_each(|&(_, _, inst)| self.depths[inst.index()] = u32::MAX);
        std::mem::swap(insts, &mut self.order);
        insts.clear();
        let mut moves = self.moves.iter().peekable();
        for (position, &inst) in (0..).zip(&self.order) {
            while let Some(&(_, _, moved)) = moves.next_if(|&&(before, ..)| before == position) {
                insts.push(moved);
            }
            insts.extend((self.depths[inst.index()] != u32::MAX).then_some(inst));
        }
    }
}
