//! Turns initialisers into stores.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use slotmap::SecondaryMap;
use tepui_core::builder::Components;
use tepui_core::op::{Barrier, Scope, Semantics};
use tepui_core::shader::{Derefs, Info, Initializer, Modes, Type, Types, Variables};
use tepui_core::{Builder, Copier, Def, Flags, FunctionId, Op, Progress, Result, Rewriter, Shape, View, invalid};

use super::remap::{Place, Remap, free_variables};
use crate::io::system_values::SystemValues;

/// A longer array is zeroed by a loop.
const LONGEST_UNROLLED: u32 = 16;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Of `shared` and `constant`, the modes that have initialisers.
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::SHARED }
    }
}

/// Carries out initialisers through derefs, so that it needs no layout. The workgroup zeroes its shared variables and
/// waits. A constant variable becomes a private one, unless it is cast, passed on or laid out. The front end has already
/// turned the initialisers of all other modes into stores.
pub fn lower_variable_initializers(
    options: InMut<Options>,
    shader: Single<(&Info, &mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
    mut copier: Local<Copier>,
) -> Progress {
    let (info, mut types, mut variables, mut derefs) = shader.into_inner();
    let modes = options.modes & variables.modes();
    if rewriter.functions().is_empty() || !modes.intersects(Modes::SHARED | Modes::CONSTANT) {
        return Ok(false);
    }
    let constants = free_variables(&rewriter, &variables, &derefs, modes & Modes::CONSTANT);
    let constants: SecondaryMap<_, ()> = constants.into_iter().map(|(var, _)| (var, ())).collect();
    if !constants.is_empty() {
        Remap::new(&mut types, &mut variables, &mut derefs).apply(
            &mut rewriter,
            &constants,
            |remap, b, var, (), steps| {
                let private =
                    remap.part(b, var, Vec::new(), |new| (new.mode, new.access) = (Modes::PRIVATE, Flags::empty()));
                remap.follow(b, private, steps).map(Place::whole)
            },
        )?;
    }
    let stored = variables.iter_mut().filter(|(_, it)| (modes & Modes::SHARED | Modes::PRIVATE).contains(it.mode));
    let taken = stored.map(|(var, variable)| (var, std::mem::take(&mut variable.initializer)));
    let waiting: Vec<_> = taken.filter(|&(_, initializer)| initializer != Initializer::None).collect();
    if waiting.is_empty() {
        return Ok(false);
    }
    rewriter.build(FunctionId::ENTRY, |b, sources| {
        let mut filler = Filler { types: &mut types, derefs: &mut derefs, scalars: None };
        for &(var, initializer) in &waiting {
            let deref = filler.derefs.var(b, &variables, var);
            filler.scalars = match initializer {
                Initializer::Scalars { first, count } => Some(&variables.scalars[first as usize..][..count as usize]),
                _ => None,
            };
            match variables[var].mode {
                Modes::SHARED => filler.zero_together(b, info, deref)?,
                _ => filler.fill(b, deref)?,
            }
        }
        if waiting.iter().any(|&(var, _)| variables[var].mode == Modes::SHARED) {
            let (scope, semantics) = (Scope::Workgroup, Semantics::ACQUIRE | Semantics::RELEASE);
            let barrier = Barrier { execution: scope, memory: scope, semantics, modes: Modes::SHARED };
            b.emit(Op::Barrier, Shape::VOID, &[], barrier, Flags::empty());
        }
        let source = sources.get(FunctionId::ENTRY);
        let source = source.tables();
        copier.start(&source);
        copier.copy_range(b, &source, 0..source.insts().len());
        Ok(true)
    })
}

struct Filler<'a> {
    types: &'a mut Types,
    derefs: &'a mut Derefs,
    /// Those still to be stored, or none for zeros.
    scalars: Option<&'a [u64]>,
}

impl Filler<'_> {
    /// The invocations share out the elements of an array. The first one stores anything else.
    fn zero_together(&mut self, b: &mut Builder, info: &Info, deref: Def) -> Result<()> {
        let values = SystemValues { info, largest_dispatch: [u32::MAX; 3] };
        let index = values.local_index(b);
        if let Type::Array { .. } = self.types[self.derefs.of(b, deref).ty] {
            let invocations = values.invocations(b);
            return self.zero_elements(b, deref, index, invocations);
        }
        let (is_first, mut outcome) = (b.ieq(index, 0), Ok(()));
        b.if_then(is_first, |b| outcome = self.fill(b, deref));
        outcome
    }

    fn fill(&mut self, b: &mut Builder, deref: Def) -> Result<()> {
        b.check_size()?;
        let ty = self.derefs.of(b, deref).ty;
        if let Some(Shape { bits, components }) = self.types.shape(ty) {
            let scalars = (0..components).map(|_| {
                let value = self.scalars.as_mut().map_or(Some(&0), |scalars| scalars.split_off_first());
                value.map(|&value| b.constant(bits, value))
            });
            let scalars: Option<Components> = scalars.collect();
            let value = b.vec(&scalars.ok_or_else(|| invalid!("an initialiser is shorter than its variable"))?);
            self.derefs.store(b, deref, value, Flags::empty());
            return Ok(());
        }
        let length = self.length(b, deref)?;
        if self.scalars.is_none() && length > LONGEST_UNROLLED && matches!(self.types[ty], Type::Array { .. }) {
            let (first, step) = (b.u32(0), b.u32(1));
            return self.zero_elements(b, deref, first, step);
        }
        (0..length).try_for_each(|index| {
            let child = self.derefs.child(b, self.types, deref, index)?;
            self.fill(b, child)
        })
    }

    fn zero_elements(&mut self, b: &mut Builder, array: Def, first: Def, step: Def) -> Result<()> {
        let length = self.length(b, array)?;
        let label = b.begin_loop(&[first], Flags::empty());
        let index = b.results()[0];
        let done = b.uge(index, length);
        b.break_if(label, done, &[]);
        let element = self.derefs.array(b, self.types, array, index)?;
        self.fill(b, element)?;
        let next = b.iadd(index, step);
        b.end_loop(&[next]);
        Ok(())
    }

    fn length(&self, b: &Builder, deref: Def) -> Result<u32> {
        self.types
            .length(self.derefs.of(b, deref).ty)
            .ok_or_else(|| invalid!("an array of unknown length is initialised"))
    }
}
