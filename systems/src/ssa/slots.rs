//! Finds the variables that can become SSA values, and where their values need phis.
//!
//! Each scalar or vector within such a variable is a slot.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tepui_core::body::Tables;
use tepui_core::shader::verbatim::MOST_SPLIT_LEAVES;
use tepui_core::shader::{Derefs, Modes, Opaque, Step, Type, Types, Var, VariableFlags, Variables};
use tepui_core::{Class, Def, Inst, Op, Shape, TypeId, View, limits};

const NONE: u32 = u32::MAX;

/// What a deref points at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// The first slot of the object.
    Slot(u32),
    /// The component of this slot that the deref's index names.
    Component(u32),
    OutOfRange,
    Unknown,
}

#[derive(Clone, Copy)]
struct Place {
    /// An index into `candidates`, or `NONE`.
    candidate: u32,
    target: Target,
}

const ELSEWHERE: Place = Place { candidate: NONE, target: Target::Unknown };

struct Candidate {
    first_slot: u32,
    promotable: bool,
    is_carrier: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub shape: Shape,
    candidate: u32,
    /// The positions between which the slot may hold a value that is read later.
    pub live_from: u32,
    pub live_until: u32,
    /// The region of the first access.
    home: u32,
    /// The innermost loop around the last load.
    last_load_loop: u32,
    /// One more than the latest of its stores that has a [`Reach`].
    after: u32,
}

/// Which constructs a store may need a phi in.
pub(super) struct Reach {
    /// It is the first to its slot among the stores from this one on.
    pub after: u32,
    /// The slot's [`Slot::live_until`].
    pub until: u32,
}

pub(super) struct Construct {
    pub start: u32,
    pub end: u32,
    /// The stores inside it, as a range of [`Slots::stores`].
    pub stores: Range<usize>,
    outer_loop: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    /// A variable with more slots than this stays in memory.
    pub limit: u32,
    /// Whether a vector stays in memory if a component is chosen by an index that is not constant.
    pub keeps_indexed_vectors: bool,
    pub slots: Vec<Slot>,
    /// In program order.
    pub constructs: Vec<Construct>,
    /// The slot of each store, in program order.
    pub stores: Vec<u32>,
    /// For each of those, if there is any construct.
    pub reaches: Vec<Reach>,
    candidates: Vec<Candidate>,
    by_var: FxHashMap<Var, u32>,
    places: Vec<Place>,
    slot_counts: Vec<u32>,
    /// Each open construct, with its current region.
    open: Vec<(u32, u32)>,
    region_is_open: Vec<bool>,
    innermost_loop: u32,
}

impl Slots {
    /// Returns whether any variable of these modes can be promoted.
    pub fn find(&mut self, code: &Tables, types: &Types, variables: &Variables, derefs: &Derefs, modes: Modes) -> bool {
        self.count_slots(types);
        self.slots.clear();
        self.constructs.clear();
        self.stores.clear();
        self.candidates.clear();
        self.by_var.clear();
        self.places.clear();
        self.places.resize(code.rows(), ELSEWHERE);
        self.region_is_open.clear();
        self.region_is_open.push(true);
        self.innermost_loop = NONE;
        for (row, _) in code.ops.0.iter().enumerate().filter(|(_, op)| **op == Op::DerefVar) {
            if let Step::Var(var) = derefs.of(code, row.into()).step
                && let Some(variable) = variables.get(var)
                && modes.contains(variable.mode)
                && self.slot_counts[variable.ty.index()] <= self.limit
                && (self.slots.len() < limits::INSTRUCTIONS || self.by_var.contains_key(&var))
            {
                self.places[row] = self.add_candidate(var, variable.ty, variable.flags);
            }
        }
        if self.candidates.is_empty() {
            return false;
        }
        for (position, &inst) in (0..).zip(code.insts()) {
            let op = code.op(inst);
            match op {
                Op::LoadDeref | Op::StoreDeref => self.access(code, inst, position),
                Op::LoadAggregate | Op::StoreAggregate => self.access_aggregate(code, types, derefs, inst, position),
                Op::DerefArray | Op::DerefStruct => self.step(code, types, derefs, inst),
                // Only a copy through it keeps the variable in memory. Lowered copies leave their wildcards behind.
                Op::DerefWildcard => {
                    let parent = self.places[code.operand(inst, 0).index()];
                    self.places[inst.index()] = Place { target: Target::Unknown, ..parent };
                }
                _ if op.is(Class::CONTROL) => self.follow_control(op, position),
                _ if op.is(Class::DEREF | Class::DEREF_ACCESS | Class::CALL | Class::VERBATIM) => {
                    code.operands(inst).iter().for_each(|&operand| self.pin(operand));
                }
                _ => {}
            }
        }
        self.extend_over_loops();
        self.reaches.clear();
        if !self.constructs.is_empty() {
            self.reaches.extend(self.stores.iter().zip(1..).map(|(&slot, next)| {
                let slot = &mut self.slots[slot as usize];
                Reach { after: std::mem::replace(&mut slot.after, next), until: slot.live_until }
            }));
        }
        self.candidates.iter().any(|candidate| candidate.promotable)
    }

    /// What a deref points at, if its variable is promoted.
    #[inline]
    pub fn target(&self, deref: Def) -> Option<Target> {
        let place = self.places[deref.index()];
        self.candidates.get(place.candidate as usize)?.promotable.then_some(place.target)
    }

    pub fn is_promoted(&self, var: Var) -> bool {
        self.by_var.get(&var).is_some_and(|&index| self.candidates[index as usize].promotable)
    }

    fn count_slots(&mut self, types: &Types) {
        self.slot_counts.clear();
        for (id, ty) in types.iter() {
            let counts = &self.slot_counts;
            let count = match *ty {
                Type::Scalar(_) | Type::Vector { .. } | Type::Opaque(Opaque::Matrix(_)) => 1,
                Type::Matrix { columns, .. } => columns.into(),
                Type::Image(_) | Type::Opaque(_) => NONE,
                Type::Array { element, .. } => {
                    types.length(id).map_or(NONE, |n| n.saturating_mul(counts[element.index()]))
                }
                Type::Struct { .. } => {
                    types.members(id).iter().fold(0u32, |sum, member| sum.saturating_add(counts[member.ty.index()]))
                }
            };
            self.slot_counts.push(count);
        }
    }

    fn add_candidate(&mut self, var: Var, ty: TypeId, flags: VariableFlags) -> Place {
        let candidate = *self.by_var.entry(var).or_insert_with(|| {
            let (candidate, first_slot) = (self.candidates.len() as u32, self.slots.len() as u32);
            let is_carrier = flags.contains(VariableFlags::CARRIER);
            self.candidates.push(Candidate { first_slot, promotable: true, is_carrier });
            let slot = Slot {
                shape: Shape::VOID,
                candidate,
                live_from: 0,
                live_until: 0,
                home: NONE,
                last_load_loop: NONE,
                after: 0,
            };
            self.slots.resize((first_slot + self.slot_counts[ty.index()]) as usize, slot);
            candidate
        });
        Place { candidate, target: Target::Slot(self.candidates[candidate as usize].first_slot) }
    }

    /// Keeps the variable behind a deref in memory.
    fn pin(&mut self, deref: Def) {
        if let Some(candidate) = self.candidates.get_mut(self.places[deref.index()].candidate as usize) {
            candidate.promotable = false;
        }
    }

    fn step(&mut self, code: &Tables, types: &Types, derefs: &Derefs, inst: Inst) {
        let parent = code.operand(inst, 0);
        let mut place = self.places[parent.index()];
        if let Target::Slot(first) = place.target {
            let (outer, deref) = (derefs.of(code, parent).ty, derefs.of(code, inst.def()));
            let count = |ty: TypeId| self.slot_counts[ty.index()];
            place.target = if let Step::Member(index) = deref.step {
                Target::Slot(
                    types.members(outer)[..index as usize].iter().fold(first, |slot, member| slot + count(member.ty)),
                )
            } else if let Some(shape) = types.shape(outer) {
                self.slots[first as usize].shape = shape;
                let stays = self.keeps_indexed_vectors && code.op(code.operand(inst, 1)) != Op::Const;
                if stays { Target::Unknown } else { Target::Component(first) }
            } else {
                match code.as_const(code.operand(inst, 1)) {
                    Some(index) if index >= types.length(outer).unwrap_or(0).into() => Target::OutOfRange,
                    Some(index) => Target::Slot(first + index as u32 * count(deref.ty)),
                    None => Target::Unknown,
                }
            };
        }
        self.places[inst.index()] = place;
    }

    fn access(&mut self, code: &Tables, inst: Inst, position: u32) {
        let deref = code.operand(inst, 0);
        let (index, whole) = match self.places[deref.index()].target {
            Target::Slot(index) => (index, true),
            Target::Component(index) => (index, false),
            Target::OutOfRange => return,
            Target::Unknown => return self.pin(deref),
        };
        let is_store = code.op(inst) == Op::StoreDeref;
        let shape = whole.then(|| code.shape(if is_store { code.operand(inst, 1) } else { inst.def() }));
        self.touch(index, shape, is_store, position);
    }

    fn access_aggregate(&mut self, code: &Tables, types: &Types, derefs: &Derefs, inst: Inst, position: u32) {
        let deref = code.operand(inst, 0);
        let ty = derefs.of(code, deref).ty;
        match self.places[deref.index()].target {
            Target::Slot(mut index) if self.slot_counts[ty.index()] <= MOST_SPLIT_LEAVES => {
                super::aggregates::for_each_leaf(types, ty, &mut |shape| {
                    self.touch(index, Some(shape), code.op(inst) == Op::StoreAggregate, position);
                    index += 1;
                });
            }
            Target::OutOfRange => {}
            _ => self.pin(deref),
        }
    }

    /// Notes an access to a slot, which has a shape if it is to all of it.
    #[inline(always)]
    fn touch(&mut self, index: u32, shape: Option<Shape>, is_store: bool, position: u32) {
        let (slot, whole) = (&mut self.slots[index as usize], shape.is_some());
        slot.shape = shape.unwrap_or(slot.shape);
        // Nothing is live before a first store that dominates every other access.
        if slot.home == NONE {
            slot.home = self.open.last().map_or(0, |&(_, region)| region);
            slot.live_from = if is_store && whole { position } else { 0 };
        } else if !self.region_is_open[slot.home as usize] && !self.candidates[slot.candidate as usize].is_carrier {
            slot.live_from = 0;
        }
        if is_store {
            self.stores.push(index);
        } else {
            (slot.live_until, slot.last_load_loop) = (position, self.innermost_loop);
        }
    }

    fn follow_control(&mut self, op: Op, position: u32) {
        let mut index = self.constructs.len() as u32;
        if matches!(op, Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
            let region;
            (index, region) = self.open.pop().expect("markers are balanced");
            self.region_is_open[region as usize] = false;
            let construct = &mut self.constructs[index as usize];
            (construct.end, construct.stores.end) = (position, self.stores.len());
            self.innermost_loop = construct.outer_loop;
        } else if matches!(op, Op::If | Op::Block | Op::Loop) {
            let stores = self.stores.len()..self.stores.len();
            self.constructs.push(Construct { start: position, end: 0, stores, outer_loop: self.innermost_loop });
        }
        if op == Op::Loop {
            self.innermost_loop = index;
        }
        if matches!(op, Op::Else | Op::If | Op::Block | Op::Loop) {
            self.open.push((index, self.region_is_open.len() as u32));
            self.region_is_open.push(true);
        }
    }

    /// A value that enters a loop is live to its end, since the next iteration may read it.
    fn extend_over_loops(&mut self) {
        for slot in &mut self.slots {
            let mut index = slot.last_load_loop;
            while let Some(around) = self.constructs.get(index as usize).filter(|around| around.start >= slot.live_from)
            {
                (slot.live_until, index) = (around.end, around.outer_loop);
            }
            if !self.candidates[slot.candidate as usize].promotable {
                slot.live_until = 0;
            }
        }
    }
}
