//! Reads constant data where it is, instead of from copies of it.

use bevy_ecs::prelude::*;
use slotmap::SecondaryMap;
use tepui_core::body::BodyMutItem;
use tepui_core::builder::Components;
use tepui_core::op::Attr;
use tepui_core::shader::{Deref, Derefs, Initializer, Modes, Step, Type, Types, Var, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, TypeId, View};

use super::lower_indirect_derefs::select_element;
use super::path::Path;
use super::uses::{Roots, Use};

/// Copies that feed each other against program order need a round each. Past this many, nothing is replaced.
const ROUNDS: usize = 8;
/// Picking from a table of this many bits takes no more instructions than loading from it.
const SMALL_TABLE_BITS: u64 = 128;

#[derive(Default)]
pub struct Scratch {
    roots: Roots,
    /// For each variable that is written: the constant variable that it always equals, if there is one.
    contents: SecondaryMap<Var, Option<Var>>,
    /// The destination and the source of each copy of a whole variable.
    copies: Vec<(Var, Var)>,
    /// How many scalars each type holds.
    scalar_counts: Vec<u64>,
}

/// Replaces a local variable by the constant variable that all its writes copy whole, directly or through other such
/// locals, and folds loads from constant variables at constant paths. A load from a table of up to 16 bytes becomes
/// arithmetic.
pub fn opt_constant_vars(
    shader: Single<(&Types, &Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (types, variables, mut derefs) = shader.into_inner();
    if !variables.modes().contains(Modes::CONSTANT) {
        return Ok(false);
    }
    let replaces = scratch.find_copies(&rewriter, variables, &derefs);
    if replaces {
        for function in rewriter.functions().ids() {
            scratch.redirect(&mut rewriter.body_mut(function), variables, &mut derefs);
        }
    }
    scratch.count_scalars(types);
    let folded = rewriter.edit(Class::DEREF_ACCESS, |b, inst| {
        let deref = b.operand(inst, 0);
        if derefs.of(b, deref).modes != Modes::CONSTANT {
            return Ok(Edit::Keep);
        }
        Ok(match b.op(inst) {
            // Only a copy into a replaced variable has a constant destination.
            Op::CopyDeref => Edit::Remove,
            Op::LoadDeref => scratch.fold(b, types, variables, &derefs, inst)?.map_or(Edit::Keep, Edit::Replace),
            _ => Edit::Keep,
        })
    })?;
    Ok(replaces | folded)
}

impl Scratch {
    /// Fills `contents`, and returns whether some local variable can be replaced.
    fn find_copies(&mut self, rewriter: &Rewriter, variables: &Variables, derefs: &Derefs) -> bool {
        let Scratch { roots, contents, copies, .. } = self;
        contents.clear();
        copies.clear();
        let functions = || rewriter.functions().ids().map(|function| rewriter.body(function));
        if !functions().any(|code| code.classes().contains(Class::COPY)) {
            return false;
        }
        let content = |contents: &SecondaryMap<Var, Option<Var>>, var: Var| match variables[var].mode {
            Modes::CONSTANT => Some(var),
            _ => contents.get(var).copied().flatten(),
        };
        for code in functions() {
            roots.walk(&code, derefs, |roots, inst, _, var, kind| {
                if kind == Use::Read || !variables[var].mode.intersects(Modes::LOCAL) {
                    return;
                }
                let is_whole = code.operands(inst).iter().all(|&side| code.op(side) == Op::DerefVar);
                if kind == Use::Write
                    && is_whole
                    && let Some(source) = roots.of(&code, derefs, code.operand(inst, 1))
                    && variables[source.var].ty == variables[var].ty
                {
                    copies.push((var, source.var));
                    if !contents.contains_key(var) {
                        contents.insert(var, content(contents, source.var));
                    }
                } else {
                    contents.insert(var, None);
                }
            });
        }
        // So far only the first copy into each variable has counted, with its source as it was then.
        for _ in 0..ROUNDS {
            let mut settled = true;
            for &(destination, source) in &*copies {
                if contents[destination].is_some() && contents[destination] != content(contents, source) {
                    (contents[destination], settled) = (None, false);
                }
            }
            if settled {
                return contents.values().any(Option::is_some);
            }
        }
        false
    }

    /// Makes the derefs of replaced variables point into the constants. No type changes.
    fn redirect(&self, code: &mut BodyMutItem, variables: &Variables, derefs: &mut Derefs) {
        for row in (0..code.rows()).map(Def::from) {
            if code.op(row) == Op::DerefVar
                && let deref @ Deref { step: Step::Var(var), .. } = derefs.of(code, row)
                && let Some(&Some(constant)) = self.contents.get(var)
            {
                let (step, access) = (Step::Var(constant), variables[constant].deref_access());
                let redirected = Deref { step, modes: Modes::CONSTANT, access, ..deref };
                code.attrs.0[row.index()] = derefs.table.intern(redirected).pack();
            }
        }
        for position in 0..code.insts().len() {
            let inst = code.insts()[position];
            if matches!(code.op(inst), Op::DerefArray | Op::DerefWildcard | Op::DerefStruct)
                && derefs.of(code, code.operand(inst, 0)).modes == Modes::CONSTANT
            {
                let deref = derefs.of(code, inst.def());
                let redirected = Deref { modes: Modes::CONSTANT, access: deref.access | Flags::REORDERABLE, ..deref };
                code.attrs.0[inst.index()] = derefs.table.intern(redirected).pack();
            }
        }
    }

    fn count_scalars(&mut self, types: &Types) {
        self.scalar_counts.clear();
        for (id, ty) in types.iter() {
            let of = |inner: TypeId| self.scalar_counts[inner.index()];
            let count = match *ty {
                Type::Image(_) | Type::Opaque(_) => 0,
                Type::Scalar(_) => 1,
                Type::Vector { components, .. } => components.into(),
                Type::Matrix { columns, rows, .. } => u64::from(columns) * u64::from(rows),
                Type::Array { element, .. } => of(element).saturating_mul(types.length(id).unwrap_or(0).into()),
                Type::Struct { .. } => {
                    types.members(id).iter().map(|member| of(member.ty)).fold(0, u64::saturating_add)
                }
            };
            self.scalar_counts.push(count);
        }
    }

    /// The value that a load reads, if its path is constant or ends in a small table.
    fn fold(
        &self,
        b: &mut Builder,
        types: &Types,
        variables: &Variables,
        derefs: &Derefs,
        load: Inst,
    ) -> Result<Option<Def>> {
        let (path, shape) = (Path::to(b, b.operand(load, 0))?, b.shape(load));
        let Deref { step: Step::Var(var), ty: mut outer, .. } = derefs.of(b, path.start) else { return Ok(None) };
        let (mut skipped, mut table) = (0u64, None);
        for &step in &path.steps {
            let deref = derefs.of(b, step);
            let before = if let Step::Member(index) = deref.step {
                let earlier = &types.members(outer)[..index as usize];
                earlier.iter().map(|member| self.scalar_counts[member.ty.index()]).fold(0, u64::saturating_add)
            } else {
                match (b.as_const(b.operand(step, 1)), types.length(outer)) {
                    (Some(index), Some(length)) if index >= length.into() => return Ok(Some(b.undef(shape))),
                    (Some(index), Some(_)) => index.saturating_mul(self.scalar_counts[deref.ty.index()]),
                    (None, Some(length @ 1..))
                        if step == b.operand(load, 0)
                            && matches!((shape.bits, shape.components), (8 | 16 | 32, 1))
                            && u64::from(length) * u64::from(shape.bits) <= SMALL_TABLE_BITS =>
                    {
                        table = Some((b.operand(step, 1), length));
                        0
                    }
                    _ => return Ok(None),
                }
            };
            (skipped, outer) = (skipped.saturating_add(before), deref.ty);
        }
        let scalars = match variables[var].initializer {
            Initializer::Scalars { first, count } => &variables.scalars[first as usize..][..count as usize],
            _ => &[],
        };
        let values = scalars.iter().copied().skip(skipped as usize).chain(std::iter::repeat(0));
        if let Some((index, length)) = table {
            return Ok(Some(look_up(b, values.take(length as usize), shape.bits, index)));
        }
        let components: Components =
            values.take(shape.components.into()).map(|bits| b.constant(shape.bits, bits)).collect();
        Ok(Some(b.vec(&components)))
    }
}

/// Packs a small table into dwords, and picks an element of it.
fn look_up(b: &mut Builder, elements: impl Iterator<Item = u64>, bits: u8, index: Def) -> Def {
    let (bits_each, index) = (u32::from(bits), b.u2u(index, 32));
    let (packed, end) = elements.fold((0u128, 0), |(packed, at), it| (packed | u128::from(it) << at, at + bits_each));
    let dword = b.udiv(index, 32 / bits_each);
    let dword = select_element(b, dword, end.div_ceil(32), &|b, dword| b.u32((packed >> (32 * dword)) as u32));
    let offset = b.imul(index, bits_each % 32);
    let shifted = b.ushr(dword, offset);
    b.u2u(shifted, bits)
}
