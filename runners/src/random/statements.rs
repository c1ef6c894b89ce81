//! Statements, functions and the shader around them.

use rspirv::spirv::{MemorySemantics, Op, Scope, StorageClass};

use super::globals::{ATOMICS, Globals, RESULTS};
use super::module::{Id, Kind, Type};
use super::places::{Parts, Place, element};
use super::{Callee, Context, Generator, Value, WORKGROUPS};
use crate::dispatch::Dispatch;

impl Generator<'_> {
    pub fn shader(&mut self) -> (Vec<u8>, Dispatch) {
        let size = self.pick(&[[64, 1, 1], [32, 1, 1], [96, 1, 1], [8, 4, 2], [5, 3, 1], [7, 5, 2]]);
        let mut dispatch = Dispatch { workgroups: [WORKGROUPS, 1, 1], ..Dispatch::default() };
        let globals = self.globals(size.iter().product(), &mut dispatch);
        for _ in 0..self.below(3) {
            let (parameter, result) = (self.any_type(), self.any_type());
            let id = self.function(&globals, Some((parameter, result)));
            self.callees.push(Callee { id, parameter, result });
        }
        let main = self.function(&globals, None);
        (self.module.assemble(main, size), dispatch)
    }

    /// The entry point, or a function with a parameter and a result.
    fn function(&mut self, globals: &Globals, signature: Option<(Type, Type)>) -> Id {
        let word = self.leaf(Type::U32);
        let pointer = self.module.pointer(StorageClass::Function, word.id);
        let types = match signature {
            Some((parameter, result)) => vec![self.module.ty(result), self.module.ty(parameter), pointer],
            None => vec![self.module.global(Op::TypeVoid, None, &[])],
        };
        let ty = self.module.global(Op::TypeFunction, None, &types);
        let function = self.module.value(Op::Function, types[0], &[0, ty]);
        self.places.clone_from(&globals.common);
        let parameter = signature.map(|(parameter, _)| self.op(Op::FunctionParameter, parameter, &[]));
        if signature.is_some() {
            let (variable, class) = (self.module.value(Op::FunctionParameter, pointer, &[]), StorageClass::Function);
            self.places.push(Place::new(variable, class, word.clone()));
        }
        let entry = self.module.id();
        self.module.label(entry);
        let twins = self.tree(2, false);
        let others: Vec<_> = (0..2 + self.below(8)).map(|index| self.tree(u32::from(index == 3), false)).collect();
        for tree in [word, twins.clone(), twins].into_iter().chain(others) {
            let place = self.declare(StorageClass::Function, tree);
            self.places.push(place);
        }

        self.temporaries = (0..6).map(|_| self.declare_temporary()).collect();

        let [lane, local, workgroup, subgroup, workgroups] = globals.ids.each_ref().map(|place| {
            let Parts::Leaf(ty) = place.tree.parts else { unreachable!("it was declared as a leaf") };
            let whole = self.op(Op::Load, ty, &[place.variable]);
            self.component(whole, 0)
        });
        let first = self.with(Op::IMul, workgroup, globals.invocations.into());
        let global = self.op(Op::IAdd, Type::U32, &[first.id, local.id]);
        self.values = [lane, workgroup, subgroup, workgroups, local, global].into_iter().chain(parameter).collect();
        let shared = element(&globals.shared, local.id);
        let mut own = globals.own.clone();
        if let Some((address, block)) = &globals.own_address {
            own.class = StorageClass::PhysicalStorageBuffer;
            let (address, pointer) = (self.load(address.clone(), 0), self.module.pointer(own.class, block.id));
            own.variable = self.module.value(Op::ConvertUToPtr, pointer, &[address.id]);
        }
        self.places.extend([shared.clone(), element(&own, global.id)]);
        self.context = Context {
            may_return: signature.is_some(),
            result: signature.map(|(_, result)| result),
            ..Context::default()
        };
        if signature.is_some() {
            self.statements(globals, 2);
        } else {
            self.entry_point(globals, &shared, &element(&globals.results, global.id));
        }
        self.leave_function();
        self.module.effect(Op::FunctionEnd, &[]);
        function
    }

    fn entry_point(&mut self, globals: &Globals, shared: &Place, results: &Place) {
        let operands = [self.pointer_to(shared), self.module.global(Op::ConstantNull, Some(shared.tree.id), &[])];
        self.module.effect(Op::Store, &operands);
        for _ in 0..1 + self.below(2) {
            self.statements(globals, 3);
            self.optional(|this| this.exchange(globals));
        }
        // No barrier follows.
        self.context.may_return = true;
        self.statements(globals, 3);
        for index in 0..RESULTS {
            self.optional(|this| {
                let place = this.any_place(|place| place.is_writable);
                let value = if index % 4 == 0 { this.pick(&this.values.clone()) } else { this.load(place, 1) };
                let (word, index) = (this.digest(value), this.module.u32(index));
                let pointer = this.pointer_to(&element(results, index));
                this.module.effect(Op::Store, &[pointer, word.id]);
            });
        }
    }

    /// A word that depends on every component.
    fn digest(&mut self, mut value: Value) -> Value {
        if value.ty.kind == Kind::Int && value.ty.bits == 64 {
            let high = self.with(Op::ShiftRightLogical, value, 31);
            value = self.op(Op::IAdd, value.ty, &[value.id, high.id]);
        }
        let words = self.convert(value, Type::U32.times(value.ty.components));
        (1..value.ty.components).fold(self.component(words, 0), |sum, index| {
            let operands = [self.with(Op::IMul, sum, 33).id, self.component(words, index).id];
            self.op(Op::IAdd, Type::U32, &operands)
        })
    }

    /// Reads another invocation's shared memory, between barriers.
    fn exchange(&mut self, globals: &Globals) {
        let other = element(&globals.shared, self.index(globals.invocations, 2));
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let operands =
            [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()].map(|word| self.module.u32(word));
        self.module.effect(Op::ControlBarrier, &operands);
        let value = self.load(other, 0);
        self.values.push(value);
        self.module.effect(Op::ControlBarrier, &operands);
    }

    fn statements(&mut self, globals: &Globals, depth: u32) {
        for _ in 0..1 + self.below(2 + depth) {
            self.optional(|this| match this.below(if depth == 0 { 12 } else { 23 }) {
                0..7 => {
                    let place = this.any_place(|place| place.is_writable);
                    this.store(place, 3);
                }
                7 | 8 => {
                    let ty = this.any_type();
                    let value = this.expression(ty, 3);
                    this.values.push(value);
                }
                9 => this.copy(),
                10 if this.below(4) == 0 => {
                    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY;
                    let operands = [Scope::Device as u32, semantics.bits()].map(|word| this.module.u32(word));
                    this.module.effect(Op::MemoryBarrier, &operands);
                }
                10 => this.atomic(globals),
                11 => {
                    let temporary = this.any_temporary();
                    this.assign(&temporary);
                    this.places.push(temporary);
                }
                12..17 => this.conditional(globals, depth - 1),
                17 => this.assignment_in_arms(globals, depth - 1),
                18..22 => this.repetition(globals, depth - 1),
                _ => this.switch(globals, depth - 1),
            });
        }
    }

    fn atomic(&mut self, globals: &Globals) {
        let (which, value) = (self.below(ATOMICS.len() as u32), self.expression(Type::U32, 2));
        let within = Value { id: self.index(4, 1), ty: Type::U32 };
        let index = self.with(Op::IAdd, within, (4 * which).into());
        let (mut total, zero) = (element(&globals.totals, self.index(2, 1)), self.module.u32(0));
        total.path.extend([zero, index.id]);
        total.tree = self.leaf(Type::U32);
        let pointer = self.pointer_to(&total);
        let operands = [pointer, self.module.u32(Scope::Device as u32), self.module.u32(0), value.id];
        self.op(ATOMICS[which as usize], Type::U32, &operands);
    }

    /// Statements whose values go out of scope after them. They go on to `next`, unless they may leave and do.
    fn region(&mut self, globals: &Globals, depth: u32, label: Id, next: Id, may_leave: bool) {
        let (values, places) = (self.values.len(), self.places.len());
        self.module.label(label);
        self.statements(globals, depth);
        self.node(|this, is_omitted| {
            let Context { break_to, continue_to, may_return, .. } = this.context;
            match if is_omitted || !may_leave { u32::MAX } else { this.below(8) } {
                0 if may_return => this.leave_function(),
                1 | 2 => this.module.effect(Op::Branch, &[break_to.unwrap_or(next)]),
                3 | 4 => this.module.effect(Op::Branch, &[continue_to.unwrap_or(next)]),
                _ => this.module.effect(Op::Branch, &[next]),
            }
        });
        self.values.truncate(values);
        self.places.truncate(places);
    }

    fn leave_function(&mut self) {
        match self.context.result.map(|ty| self.expression(ty, 2)) {
            Some(result) => self.module.effect(Op::ReturnValue, &[result.id]),
            None => self.module.effect(Op::Return, &[]),
        }
    }

    fn conditional(&mut self, globals: &Globals, depth: u32) {
        let condition = self.maybe_uniform(3, |this| this.expression(Type::BOOL, 2));
        let ([first, second, merge], has_second) = ([(); 3].map(|()| self.module.id()), self.random.bool());
        self.module.effect(Op::SelectionMerge, &[merge, 0]);
        self.module.effect(Op::BranchConditional, &[condition.id, first, if has_second { second } else { merge }]);
        let second_may_leave = has_second && self.random.bool();
        self.region(globals, depth, first, merge, !second_may_leave);
        if has_second {
            self.region(globals, depth, second, merge, second_may_leave);
        }
        self.module.label(merge);
    }

    /// An `if` with one arm, which declares nothing.
    fn only_if(&mut self, condition: Value, arm: impl FnOnce(&mut Self)) {
        let [first, merge] = [(); 2].map(|()| self.module.id());
        self.module.effect(Op::SelectionMerge, &[merge, 0]);
        self.module.effect(Op::BranchConditional, &[condition.id, first, merge]);
        self.module.label(first);
        arm(self);
        self.module.effect(Op::Branch, &[merge]);
        self.module.label(merge);
    }

    /// Copies from a temporary to somewhere that shows.
    fn use_temporary(&mut self, temporary: &Place) {
        let (value, place) = (self.load(temporary.clone(), 1), self.any_place(|place| place.is_writable));
        let (leaf, ty) = self.descend(place, 1);
        let value = self.convert(value, ty);
        self.write(&leaf, value.id);
    }

    /// Reads a temporary where no one store dominates, yet some store has always run.
    fn assignment_in_arms(&mut self, globals: &Globals, depth: u32) {
        let (condition, temporary) = (self.expression(Type::BOOL, 2), self.any_temporary());
        self.only_if(condition, |this| this.assign(&temporary));
        self.statements(globals, depth);
        if self.random.bool() {
            return self.only_if(condition, |this| this.use_temporary(&temporary));
        }
        let otherwise = self.op(Op::LogicalNot, Type::BOOL, &[condition.id]);
        self.only_if(otherwise, |this| this.assign(&temporary));
        self.places.push(temporary);
    }

    /// A loop with a counter, which is tested either before the body or after it.
    fn repetition(&mut self, globals: &Globals, depth: u32) {
        let (bound, before, outer) = (self.maybe_uniform(3, |this| this.index(5, 2)), self.module.block, self.context);
        let [header, test, body, latch, merge, next] = [(); 6].map(|()| self.module.id());
        let (zero, one, word) = (self.module.u32(0), self.module.u32(1), self.module.ty(Type::U32));
        let (hint, tests_first) = (self.pick(&[0, 0, 1, 2]), self.below(3) > 0);
        self.module.effect(Op::Branch, &[header]);
        self.module.label(header);
        let counter = self.op(Op::Phi, Type::U32, &[zero, before, next, latch]);
        self.module.effect(Op::LoopMerge, &[merge, latch, hint]);
        self.module.effect(Op::Branch, &[test]);
        self.module.label(test);
        self.values.push(counter);
        // This value is used after the loop, where each lane must see that of its own last iteration.
        let ty = self.any_type();
        let escaping = self.expression(ty, 2);
        self.values.push(escaping);
        self.optional(|this| {
            let temporary = this.any_temporary();
            if this.random.bool() {
                let is_repeat = this.op(Op::INotEqual, Type::BOOL, &[counter.id, zero]);
                this.only_if(is_repeat, |this| this.use_temporary(&temporary));
            }
            this.assign(&temporary);
            this.places.push(temporary);
        });
        let goes_on = self.op(Op::ULessThan, Type::BOOL, &[counter.id, bound]);
        let branch = |this: &mut Self, tests: bool, target: Id| match tests {
            true => this.module.effect(Op::BranchConditional, &[goes_on.id, target, merge]),
            false => this.module.effect(Op::Branch, &[target]),
        };
        branch(self, tests_first, body);
        self.context = Context { break_to: Some(merge), continue_to: Some(latch), ..outer };
        self.region(globals, depth, body, latch, false);
        self.context = outer;
        self.module.label(latch);
        self.module.define(next, Op::IAdd, word, &[counter.id, one]);
        branch(self, !tests_first, header);
        self.module.label(merge);
    }

    fn switch(&mut self, globals: &Globals, depth: u32) {
        let (selector, merge, outer) = (self.maybe_uniform(3, |this| this.index(6, 2)), self.module.id(), self.context);
        let cases: Vec<Id> = (0..1 + self.below(3)).map(|_| self.module.id()).collect();
        let default = if self.random.bool() { merge } else { cases[cases.len() - 1] };
        let literals = (0..)
            .zip(&cases)
            .flat_map(|(index, &case)| [index, case, 5 - index, case].into_iter().take(if index == 1 { 4 } else { 2 }));
        self.module.effect(Op::SelectionMerge, &[merge, 0]);
        self.module.effect(Op::Switch, &[selector, default].into_iter().chain(literals).collect::<Vec<_>>());
        self.context.break_to = Some(merge);
        for (index, &case) in cases.iter().enumerate() {
            let falls_to = cases.get(index + 1).copied().filter(|_| self.below(3) == 0);
            // The last case always reaches the merge.
            self.region(globals, depth, case, falls_to.unwrap_or(merge), falls_to.is_none() && index + 1 < cases.len());
        }
        self.context = outer;
        self.module.label(merge);
    }
}
