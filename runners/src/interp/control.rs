//! Follows control flow with masks of lanes.

use tepui_core::op::{Barrier, Scope, eval};
use tepui_core::{Class, Def, Flags, FunctionId, Inst, Op, View};

use super::memory::Memories;
use super::subgroup::{Subgroup, lanes};
use super::{Error, Step};

/// An open block, `if` or loop. Markers are given by position.
#[derive(Clone, Copy)]
pub(super) struct Construct {
    start: usize,
    /// The marker that closes the current region, and the one that closes the construct.
    region_end: usize,
    end: usize,
    /// The lanes that will run the second arm.
    second_arm: u64,
    /// The lanes that have left, and wait at the end.
    waiting: u64,
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(super) struct Call {
    caller: FunctionId,
    position: usize,
    /// How many constructs the callers have open.
    depth: usize,
}

impl Subgroup<'_> {
    pub fn start(&mut self, workgroup: [u32; 3]) {
        let remaining = self.program.batch_part(workgroup).len() as u32 - self.id * self.width as u32;
        (self.workgroup, self.executed) = (workgroup, 0);
        self.matrices.truncate(1);
        self.active = eval::mask(remaining.min(self.width as u32) as u8);
        self.enter(FunctionId::ENTRY, 0);
    }

    pub fn enter(&mut self, function: FunctionId, position: usize) {
        (self.function, self.position) = (function, position);
        self.code = self.program.shader.functions[function.index()];
    }

    pub fn has_ended(&self) -> bool {
        self.calls.is_empty() && self.position == self.code.insts().len()
    }

    /// Runs until it has passed a barrier of the whole workgroup, or ended.
    pub fn run_to_barrier(&mut self, memories: &mut Memories) -> Result<(), Error> {
        while !self.has_ended() {
            let Some(&inst) = self.code.insts().get(self.position) else {
                let Call { caller, position, .. } = self.calls.pop().expect("only the entry point ends");
                self.enter(caller, position + 1);
                continue;
            };
            let (op, function, instruction) = (self.code.op(inst), self.function.0, self.position + 1);
            let waits = op == Op::Barrier && self.code.attr::<Barrier>(inst).execution >= Scope::Workgroup;
            if let Err(cause) = self.step(inst, memories) {
                return Err(Error::Fault { workgroup: self.workgroup, function, instruction, op: op.name(), cause });
            }
            if waits {
                break;
            }
        }
        Ok(())
    }

    fn step(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        self.executed += 1;
        if self.executed > self.program.options.instruction_limit {
            return Err(format!("the subgroup has not ended after {} instructions", self.executed - 1));
        }
        match self.code.op(inst) {
            // Each edge has given the phis their values, and memory is always coherent.
            Op::Phi | Op::Barrier => {}
            Op::Call => return self.call(self.code.attr(inst)),
            Op::Param => self.parameter(inst)?,
            op if op.is(Class::CONTROL) => self.branch(inst)?,
            _ => self.execute(inst, memories)?,
        }
        self.position += 1;
        if self.active == 0 {
            let outside = self.calls.last().map_or(0, |call| call.depth);
            self.position = self.constructs[outside..].last().map_or(self.code.insts().len(), |open| open.region_end);
        }
        Ok(())
    }

    fn call(&mut self, callee: FunctionId) -> Step {
        if self.calls.len() >= self.program.functions.len() {
            return Err("calls are recursive".to_owned());
        }
        self.calls.push(Call { caller: self.function, position: self.position, depth: self.constructs.len() });
        self.enter(callee, 0);
        Ok(())
    }

    fn parameter(&mut self, inst: Inst) -> Step {
        let &Call { caller, position, .. } = self.calls.last().ok_or("the entry point has no parameters")?;
        let code = &self.program.shader.functions[caller.index()];
        let start = self.start_in(caller, code.operand(code.insts()[position], self.code.attr::<u32>(inst) as usize));
        self.define(
            inst,
            |this, component, lane| Ok(this.values[caller.index()][start + component * this.width + lane]),
        )
    }

    fn branch(&mut self, inst: Inst) -> Step {
        let code = self.code;
        let (op, operands, active) = (code.op(inst), code.operands(inst), self.active);
        if active != 0 && code.flags(inst).contains(Flags::UNREACHABLE) {
            return Err("it is reached, though flagged unreachable".to_owned());
        }
        if matches!(op, Op::Block | Op::If | Op::Loop) {
            let region_ends = &self.program.functions[self.function.index()].region_ends;
            let (start, region_end) = (self.position, region_ends[self.position]);
            let end = if op == Op::If { region_ends[region_end] } else { region_end };
            match op {
                Op::If => self.active = self.holds(operands[0]),
                _ => self.pass(operands, start, active),
            }
            self.constructs.push(Construct { start, region_end, end, second_arm: active & !self.active, waiting: 0 });
            return Ok(());
        }
        let is_target = |open: &Construct| op != Op::Break || code.insts()[open.start] == code.attr(inst);
        let index = self.constructs.iter().rposition(is_target).ok_or("no construct is open")?;
        let Construct { start, end, second_arm, waiting, .. } = self.constructs[index];
        match op {
            Op::Break => {
                let leaving = self.holds(operands[0]);
                self.pass(&operands[1..], end, leaving);
                (self.constructs[index].waiting, self.active) = (waiting | leaving, active & !leaving);
            }
            Op::Else => {
                self.pass(operands, end, active);
                (self.constructs[index].waiting, self.constructs[index].region_end) = (active, end);
                self.active = second_arm;
            }
            Op::EndLoop if active != 0 => {
                self.pass(operands, start, active);
                self.position = start;
            }
            _ => {
                self.pass(operands, end, active);
                self.active |= waiting;
                self.constructs.pop();
            }
        }
        Ok(())
    }

    /// Gives values to the phis after a marker, all at once, in some lanes.
    fn pass(&mut self, values: &[Def], marker: usize, mask: u64) {
        if mask == 0 {
            return;
        }
        let code = self.code;
        let words =
            |def: Def| (0..code.shape(def).components.into()).flat_map(|at| lanes(mask).map(move |lane| (at, lane)));
        let mut passed = std::mem::take(&mut self.passed);
        for &value in values {
            passed.extend(words(value).map(|(component, lane)| self.get(value, component, lane)));
        }
        let phis = code.insts()[marker + 1..][..values.len()].iter();
        let places = phis.flat_map(|&phi| words(phi.def()).map(move |word| (phi, word)));
        places
            .zip(passed.drain(..))
            .for_each(|((phi, (component, lane)), value)| self.set(phi, component, lane, value));
        self.passed = passed;
    }
}
