//! Checks control flow, and that every value is in scope where it is used.

use super::{Check, Function, Violation};
use crate::{Class, Def, Flags, Inst, Op, Shape, View};

/// An open block, `if` or loop.
struct Construct {
    opener: Inst,
    /// The marker that opened the current region.
    region: Op,
    /// The shapes of the values that the edges to its end carry, once there is such an edge.
    results: Option<Vec<Shape>>,
    /// How many values were in scope outside it.
    outer_values: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    InScope,
    OutOfScope,
}

struct Walk<'a> {
    function: Function<'a>,
    states: Vec<State>,
    /// The placed rows that are in scope, oldest first.
    in_scope: Vec<Inst>,
    open: Vec<Construct>,
    reachable: bool,
    /// How many of the next instructions are phis that a marker has accounted for.
    expected_phis: usize,
}

pub(super) fn check(function: Function) -> Result<(), Violation> {
    let code = function.code;
    let states = vec![State::Unseen; code.rows()];
    let mut walk = Walk { function, states, in_scope: Vec::new(), open: Vec::new(), reachable: true, expected_phis: 0 };
    ensure!(code.insts().iter().all(|inst| inst.index() < code.rows()), "an instruction has no row");
    for (position, &inst) in code.insts().iter().enumerate() {
        let name = code.op(inst).name();
        let locate = |cause| Violation { position: Some(position), ..format!("{name}: {cause}").into() };
        walk.step(position, inst).map_err(locate)?;
    }
    ensure!(walk.open.is_empty(), "a region is never closed");
    Ok(())
}

impl Walk<'_> {
    fn step(&mut self, position: usize, inst: Inst) -> Check {
        let code = self.function.code;
        let op = code.op(inst);
        ensure!(!op.is(Class::FLOATING), "a floating value has a place");
        ensure!(self.states[inst.index()] == State::Unseen, "it is placed twice");
        if matches!(op, Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
            let flagged = code.flags(inst).contains(Flags::UNREACHABLE);
            ensure!(flagged != self.reachable, "it must be flagged unreachable exactly if control cannot get here");
            ensure!(self.reachable || code.operands(inst).is_empty(), "an unreachable marker has operands");
        } else {
            ensure!(self.reachable, "control cannot get here");
        }
        code.operands(inst).iter().try_for_each(|&operand| self.check_use(operand, false))?;
        self.function.check_signature(inst)?;
        self.states[inst.index()] = State::InScope;
        self.in_scope.push(inst);
        if op.is(Class::CONTROL) { self.control(position, inst) } else { Ok(()) }
    }

    fn check_use(&mut self, def: Def, within_floating: bool) -> Check {
        let code = self.function.code;
        ensure!(def.index() < code.rows(), "an operand has no row");
        let op = code.op(def);
        ensure!(op.info().has_result, "an operand is a {}, which has no result", op.name());
        ensure!(!within_floating || matches!(op, Op::Const | Op::Undef), "a constant vector holds a {}", op.name());
        match self.states[def.index()] {
            State::InScope => {}
            State::OutOfScope => return Err(format!("a {} leaves its region without a phi", op.name())),
            State::Unseen => {
                ensure!(op.is(Class::FLOATING), "a {} is used before it is defined", op.name());
                code.operands(def).iter().try_for_each(|&operand| self.check_use(operand, true))?;
                self.function.check_signature(def.inst())?;
                self.states[def.index()] = State::InScope;
            }
        }
        Ok(())
    }

    fn control(&mut self, position: usize, inst: Inst) -> Check {
        let code = self.function.code;
        let op = code.op(inst);
        let shapes = |values: &[Def]| values.iter().map(|&value| code.shape(value)).collect::<Vec<_>>();
        match op {
            Op::Phi => {
                ensure!(self.expected_phis > 0, "it does not follow a marker that feeds it");
                self.expected_phis -= 1;
            }
            Op::Block | Op::If | Op::Loop => {
                let outer_values = self.in_scope.len();
                self.open.push(Construct { opener: inst, region: op, results: None, outer_values });
                if op == Op::Loop {
                    self.expect_phis(position, &shapes(code.operands(inst)))?;
                }
            }
            Op::Break => {
                let target = self.open.iter_mut().rfind(|open| open.opener == code.attr(inst));
                let target = target.filter(|target| matches!(target.region, Op::Block | Op::Loop));
                target.ok_or("it is not inside its target")?.add_edge(shapes(&code.operands(inst)[1..]))?;
                self.reachable = !code.always_breaks(inst);
            }
            _ => {
                let mut construct = self.open.pop().ok_or("no region is open")?;
                let closes = matches!(
                    (construct.region, op),
                    (Op::If, Op::Else) | (Op::Else, Op::EndIf) | (Op::Block, Op::EndBlock) | (Op::Loop, Op::EndLoop)
                );
                ensure!(closes, "it cannot close the region of {}", construct.region.name());
                if self.reachable && op == Op::EndLoop {
                    let same = shapes(code.operands(inst)) == shapes(code.operands(construct.opener));
                    ensure!(same, "its values do not fit the loop's phis");
                } else if self.reachable {
                    construct.add_edge(shapes(code.operands(inst)))?;
                }
                for inner in self.in_scope.drain(construct.outer_values..) {
                    self.states[inner.index()] = State::OutOfScope;
                }
                self.reachable = op == Op::Else || construct.results.is_some();
                if op == Op::Else {
                    self.open.push(Construct { region: op, ..construct });
                } else {
                    self.expect_phis(position, &construct.results.unwrap_or_default())?;
                }
            }
        }
        Ok(())
    }

    fn expect_phis(&mut self, position: usize, shapes: &[Shape]) -> Check {
        let code = self.function.code;
        let phis = code.phis_after(position);
        let fit = phis.iter().map(|&phi| code.shape(phi)).eq(shapes.iter().copied());
        ensure!(fit, "the phis after it do not fit the values that reach them");
        self.expected_phis = phis.len();
        Ok(())
    }
}

impl Construct {
    fn add_edge(&mut self, shapes: Vec<Shape>) -> Check {
        ensure!(
            self.results.as_ref().is_none_or(|results| *results == shapes),
            "its values differ from another edge's"
        );
        self.results = Some(shapes);
        Ok(())
    }
}
