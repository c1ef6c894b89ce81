//! Moves the accesses of variables to new variables of other types.

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use tepui_core::builder::Components;
use tepui_core::shader::{Count, Derefs, Modes, Step, Type, Types, Var, Variable, VariableFlags, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, FunctionId, Inst, Op, Result, Rewriter, Shape, TypeId, View};

use super::path::{Path, follow};
use super::uses::{Roots, Use};

/// Memory whose variables nothing outside the shader sees.
pub const OWNED: Modes = Modes::LOCAL.union(Modes::SHARED);

/// A load, a store or one side of a copy.
#[derive(Clone, Copy)]
pub struct Access {
    pub function: FunctionId,
    pub inst: Inst,
    pub deref: Def,
    pub kind: Use,
}

/// The variables of these modes that are free to take another form, with their accesses. Those that are laid out, cast,
/// passed on, volatile or atomic are not.
pub fn free_variables(
    rewriter: &Rewriter,
    variables: &Variables,
    derefs: &Derefs,
    modes: Modes,
) -> Vec<(Var, Vec<Access>)> {
    let mut accesses = SecondaryMap::<Var, Vec<Access>>::new();
    for (var, variable) in variables.iter().filter(|(_, variable)| modes.contains(variable.mode)) {
        if variable.offset.is_none() && !variable.flags.contains(VariableFlags::ALIASED_BLOCK) {
            accesses.insert(var, Vec::new());
        }
    }
    let mut roots = Roots::default();
    for function in rewriter.functions().ids() {
        roots.walk(&rewriter.body(function), derefs, |_, inst, deref, var, kind| match accesses.get_mut(var) {
            Some(list) if kind != Use::Opaque => list.push(Access { function, inst, deref, kind }),
            _ => drop(accesses.remove(var)),
        });
    }
    variables.iter().filter_map(|(var, _)| Some((var, accesses.remove(var).filter(|list| !list.is_empty())?))).collect()
}

/// The arrays around a scalar or a vector, outermost first. A matrix counts as an array of columns.
pub struct Levels {
    /// The type and the length of each.
    pub arrays: Vec<(TypeId, u32)>,
    pub leaf: TypeId,
}

impl Levels {
    pub fn of(types: &mut Types, ty: TypeId) -> Option<Levels> {
        let mut levels = Levels { arrays: Vec::new(), leaf: ty };
        while types.shape(levels.leaf).is_none() {
            levels.arrays.push((levels.leaf, types.length(levels.leaf)?));
            levels.leaf = types.element(levels.leaf)?;
        }
        Some(levels)
    }
}

/// Where an access goes instead.
#[derive(Clone, Copy)]
pub struct Place {
    pub deref: Def,
    /// If its vector has another length than the old one, the old components that it starts with.
    pub components: u32,
}

impl Place {
    pub fn whole(deref: Def) -> Option<Place> {
        Some(Place { deref, components: u32::MAX })
    }
}

pub struct Remap<'a> {
    pub types: &'a mut Types,
    pub variables: &'a mut Variables,
    pub derefs: &'a mut Derefs,
    /// The new variables, by the old one and the indices that pick the part.
    pub parts: FxHashMap<(Var, Vec<u32>), Var>,
}

impl<'a> Remap<'a> {
    pub fn new(types: &'a mut Types, variables: &'a mut Variables, derefs: &'a mut Derefs) -> Remap<'a> {
        Remap { types, variables, derefs, parts: FxHashMap::default() }
    }

    /// The deref of the variable that replaces a part of `old`. It is made when it is first needed.
    pub fn part(&mut self, b: &mut Builder, old: Var, indices: Vec<u32>, change: impl FnOnce(&mut Variable)) -> Def {
        let var = *self.parts.entry((old, indices)).or_insert_with_key(|(_, indices)| {
            let (mut variable, name) = (self.variables[old], self.variables.name(old).to_owned());
            change(&mut variable);
            let var = self.variables.add(variable);
            self.variables.set_name(var, &indices.iter().fold(name, |name, index| format!("{name}_{index}")));
            var
        });
        self.derefs.var(b, self.variables, var)
    }

    pub fn follow(&mut self, b: &mut Builder, parent: Def, steps: &[Def]) -> Result<Def> {
        follow(b, self.types, self.derefs, parent, steps)
    }

    /// An array without a layout.
    pub fn array(&mut self, element: TypeId, length: u32) -> TypeId {
        self.types.intern(Type::Array { element, length: Some(Count::Known(length)), stride: 0 })
    }

    /// Offers `edit` each copy that has a side for which `wanted` holds.
    pub fn edit_copies<P>(
        &mut self,
        rewriter: &mut Rewriter,
        plans: &SecondaryMap<Var, P>,
        wanted: impl Fn(&Builder, &P, &Path) -> bool,
        edit: impl Fn(&mut Builder, &mut Types, &mut Derefs, Inst) -> Result<Edit>,
    ) -> Result<()> {
        let edited = rewriter.edit(Class::COPY, |b, copy| {
            for side in b.args::<2>(copy) {
                if let Some(plan) = self.root(b, side).and_then(|var| plans.get(var))
                    && wanted(b, plan, &Path::to(b, side)?)
                {
                    return edit(b, self.types, self.derefs, copy);
                }
            }
            Ok(Edit::Keep)
        });
        edited.map(drop)
    }

    /// Moves each access of the planned variables to where `locate` says, and removes them. If it says nowhere, a load
    /// is undefined and a store or a copy vanishes.
    pub fn apply<P>(
        &mut self,
        rewriter: &mut Rewriter,
        plans: &SecondaryMap<Var, P>,
        mut locate: impl FnMut(&mut Self, &mut Builder, Var, &P, &[Def]) -> Result<Option<Place>>,
    ) -> Result<()> {
        rewriter.edit(Class::DEREF | Class::DEREF_ACCESS, |b, inst| {
            let op = b.op(inst);
            let sides = &b.operands(inst)[..if op == Op::CopyDeref { 2 } else { 1 }];
            let planned = |&side: &Def| (side, self.root(b, side).filter(|&var| plans.contains_key(var)));
            let sides: arrayvec::ArrayVec<_, 2> = sides.iter().map(planned).collect();
            if sides.iter().all(|(_, var)| var.is_none()) {
                return Ok(Edit::Keep);
            } else if op.is(Class::DEREF) {
                return Ok(Edit::Remove);
            }
            b.check_size()?;
            let mut places = [None; 2];
            for (place, (side, var)) in places.iter_mut().zip(sides) {
                *place = match var {
                    Some(var) => locate(self, b, var, &plans[var], &Path::to(b, side)?.steps)?,
                    None => Place::whole(side),
                };
            }
            match (op, places) {
                (Op::LoadDeref, [Some(place), _]) => return self.load(b, inst, place).map(Edit::Replace),
                (Op::LoadDeref, _) => return Ok(Edit::Replace(b.undef(b.shape(inst)))),
                (Op::StoreDeref, [Some(place), _]) => self.store(b, inst, place),
                (_, [Some(to), Some(from)]) => drop(b.emit_like(inst, Shape::VOID, &[to.deref, from.deref])),
                _ => {}
            }
            Ok(Edit::Remove)
        })?;
        self.variables.retain(|var, _| !plans.contains_key(var));
        Ok(())
    }

    /// The variable behind a deref, even through casts, which in a free variable are unused.
    fn root(&self, b: &Builder, mut deref: Def) -> Option<Var> {
        while b.op(deref).is(Class::DEREF) {
            match self.derefs.of(b, deref).step {
                Step::Var(var) => return Some(var),
                _ => deref = b.operand(deref, 0),
            }
        }
        None
    }

    fn load(&self, b: &mut Builder, load: Inst, place: Place) -> Result<Def> {
        // Whether it can be reordered depends on the new variable.
        let loaded = self.derefs.load(b, self.types, place.deref, b.flags(load) - Flags::REORDERABLE)?;
        let shape = b.shape(load);
        if b.shape(loaded) == shape {
            return Ok(loaded);
        }
        let component = |index: u8| match place.components >> index & 1 {
            1 => b.extract(loaded, rank(place.components, index)),
            _ => b.undef(Shape::scalar(shape.bits)),
        };
        let components: Components = (0..shape.components).map(component).collect();
        Ok(b.vec(&components))
    }

    fn store(&self, b: &mut Builder, store: Inst, place: Place) {
        let mut value = b.operand(store, 1);
        let old = b.shape(value);
        if let Some(new) = self.types.shape(self.derefs.of(b, place.deref).ty).filter(|&new| new != old) {
            let kept = (0..old.components).filter(|index| place.components >> index & 1 == 1);
            let mut components: Components = kept.map(|index| b.extract(value, index)).collect();
            while components.len() < new.components.into() {
                components.push(b.undef(Shape::scalar(old.bits)));
            }
            value = b.vec(&components);
        }
        self.derefs.store(b, place.deref, value, b.flags(store));
    }
}

/// Where a component lies among those of a mask.
pub fn rank(components: u32, index: u8) -> u8 {
    (components & ((1 << index) - 1)).count_ones() as u8
}
