//! Removes dead code.

use bevy_ecs::prelude::*;
use fixedbitset::FixedBitSet;
use tepui_core::body::{BodyMut, BodyMutItem};
use tepui_core::shader::Functions;
use tepui_core::{Class, Flags, Inst, Op, Progress, View};

/// Removes what no effect depends on: instructions, phis, and whole ifs, blocks and loops.
pub fn opt_dce(functions: Single<&Functions>, mut bodies: Query<BodyMut>, mut sweep: Local<Sweep>) -> Progress {
    let mut progress = false;
    for &entity in functions.entities() {
        let mut body = bodies.get_mut(entity).expect("a function entity");
        sweep.link(&body);
        sweep.mark(&body);
        progress |= sweep.remove_dead(&mut body);
    }
    Ok(progress)
}

const NONE: u32 = u32::MAX;

/// A block, an if or a loop. The function itself is the first.
#[derive(Clone, Copy)]
struct Construct {
    /// Positions of its markers.
    start: u32,
    end: u32,
    /// The latest of the edges that reach its end.
    last_edge: u32,
    live: bool,
}

/// A break or a closing marker, which gives values to the phis after a construct.
#[derive(Clone, Copy)]
struct Edge {
    inst: Inst,
    previous: u32,
}

#[derive(Clone, Copy, Default)]
struct Place {
    position: u32,
    /// The innermost construct around the instruction.
    inside: u32,
    /// For control flow, the construct that it opens, ends, leaves or follows.
    about: u32,
}

#[derive(Default)]
pub struct Sweep {
    constructs: Vec<Construct>,
    edges: Vec<Edge>,
    places: Vec<Place>,
    open: Vec<u32>,
    live: FixedBitSet,
    pending: Vec<Inst>,
}

impl Sweep {
    /// Finds the constructs and their edges, and queues the effects.
    fn link(&mut self, code: &impl View) {
        self.constructs.clear();
        self.constructs.push(Construct { start: 0, end: 0, last_edge: NONE, live: true });
        self.edges.clear();
        self.places.clear();
        self.places.resize(code.rows(), Place::default());
        self.live.clear();
        self.live.grow(code.rows());
        let (mut inside, mut about) = (0, 0);
        for (position, &inst) in (0..).zip(code.insts()) {
            let op = code.op(inst);
            let mut place = Place { position, inside, about };
            match op {
                Op::Block | Op::If | Op::Loop => {
                    about = self.constructs.len() as u32;
                    self.constructs.push(Construct { start: position, end: 0, last_edge: NONE, live: false });
                    self.open.push(inside);
                    (inside, place.about) = (about, about);
                }
                Op::Break => {
                    place.about = self.places[code.attr::<Inst>(inst).index()].about;
                    self.add_edge(place.about, inst);
                }
                Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop => {
                    (about, place.about) = (inside, inside);
                    if op != Op::EndLoop && !code.flags(inst).contains(Flags::UNREACHABLE) {
                        self.add_edge(about, inst);
                    }
                    if op != Op::Else {
                        let construct = &mut self.constructs[about as usize];
                        construct.end = position;
                        inside = self.open.pop().expect("markers are balanced");
                        // Without it, the unreachable end of the region around it would be reached.
                        if construct.last_edge == NONE {
                            self.pending.push(inst);
                        }
                    }
                }
                _ if op.is(Class::EFFECT) || code.flags(inst).contains(Flags::VOLATILE) => self.require(inst),
                _ => {}
            }
            self.places[inst.index()] = place;
        }
    }

    fn add_edge(&mut self, construct: u32, inst: Inst) {
        let previous = std::mem::replace(&mut self.constructs[construct as usize].last_edge, self.edges.len() as u32);
        self.edges.push(Edge { inst, previous });
    }

    #[inline]
    fn require(&mut self, inst: Inst) {
        if !self.live.put(inst.index()) {
            self.pending.push(inst);
        }
    }

    fn mark(&mut self, code: &impl View) {
        while let Some(inst) = self.pending.pop() {
            let place = self.places[inst.index()];
            self.require_construct(code, place.inside);
            match code.op(inst) {
                Op::Phi => self.require_incoming(code, place),
                Op::If | Op::Break => self.require(code.operand(inst, 0).inst()),
                op if op.is(Class::CONTROL) => {}
                _ => code.operands(inst).iter().for_each(|operand| self.require(operand.inst())),
            }
        }
    }

    #[inline]
    fn require_construct(&mut self, code: &impl View, index: u32) {
        let construct = &mut self.constructs[index as usize];
        if std::mem::replace(&mut construct.live, true) {
            return;
        }
        let Construct { start, mut last_edge, .. } = *construct;
        self.require(code.insts()[start as usize]);
        while let Some(&Edge { inst, previous }) = self.edges.get(last_edge as usize) {
            self.require(inst);
            last_edge = previous;
        }
    }

    fn require_incoming(&mut self, code: &impl View, phi: Place) {
        self.require_construct(code, phi.about);
        let Construct { start, end, mut last_edge, .. } = self.constructs[phi.about as usize];
        if phi.position < end {
            for marker in [start, end] {
                let values = code.operands(code.insts()[marker as usize]);
                values.get((phi.position - start - 1) as usize).inspect(|value| self.require(value.inst()));
            }
            return;
        }
        while let Some(&Edge { inst, previous }) = self.edges.get(last_edge as usize) {
            let position = (phi.position - end - 1) as usize + usize::from(code.op(inst) == Op::Break);
            self.require(code.operand(inst, position).inst());
            last_edge = previous;
        }
    }

    fn remove_dead(&mut self, body: &mut BodyMutItem) -> bool {
        let (ops, operands, insts) = (&body.ops.0, &mut *body.operands, &mut body.order.insts);
        for &inst in insts.iter() {
            let op = ops[inst.index()];
            if !op.is(Class::CONTROL) || op == Op::Phi {
                continue;
            }
            let Construct { start, end, live, .. } = self.constructs[self.places[inst.index()].about as usize];
            self.live.set(inst.index(), live);
            let first_phi = 1 + if matches!(op, Op::Loop | Op::EndLoop) { start } else { end } as usize;
            let skip = usize::from(matches!(op, Op::If | Op::Break));
            operands.retain(inst, |position| position < skip || self.live[insts[first_phi + position - skip].index()]);
        }
        let before = insts.len();
        insts.retain(|inst| self.live[inst.index()]);
        insts.len() < before
    }
}
