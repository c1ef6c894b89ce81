//! Forwards what memory is known to hold.

use std::ops::Range;

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::shader::{Derefs, Info, Modes, Types, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, Shape, View};

use super::alias::{Key, Region, Touch, WINDOW, faithful, touch};
use super::path::{Path, follow};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The memories whose accesses may change.
    modes: Modes,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::all() }
    }
}

enum Content {
    Value(Def),
    /// The same as this region, from which it was copied.
    Copy(Region),
}

struct Fact {
    region: Region,
    content: Content,
    /// How many constructs were open. It is forgotten when the innermost one's region ends.
    depth: usize,
}

/// Replaces a load by the value last stored or loaded there, makes loads and copies read from the source of an earlier
/// copy, and removes stores and copies that change nothing. What is known reaches into ifs, and into loops that leave
/// it alone. Barriers, calls and writes that may overlap end it. Volatile and coherent accesses stay as they are.
pub fn opt_copy_prop_vars(
    options: InMut<Options>,
    shader: Single<(&Info, &mut Types, &Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (info, mut types, variables, mut derefs) = shader.into_inner();
    let (modes, mut progress) = (faithful(options.modes, info), false);
    for function in rewriter.functions().ids() {
        let (effects, loops) = effects_of_loops(&rewriter.body(function));
        let mut known = Known { types: &mut types, variables, derefs: &mut derefs, modes, facts: Vec::new(), depth: 0 };
        let classes = Class::CONTROL | Class::DEREF_ACCESS | Class::EFFECT;
        progress |= rewriter.edit_function(function, classes, |b, inst| {
            match b.op(inst) {
                Op::LoadDeref => return known.load(b, inst),
                Op::StoreDeref => return known.store(b, inst),
                Op::CopyDeref => return known.copy(b, inst),
                Op::Block | Op::If => known.depth += 1,
                Op::Loop => {
                    effects[loops[&inst].clone()].iter().try_for_each(|&effect| known.forget_written(b, effect))?;
                    known.depth += 1;
                }
                op @ (Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) => {
                    known.facts.retain(|fact| fact.depth < known.depth);
                    known.depth -= usize::from(op != Op::Else);
                }
                op if op.is(Class::EFFECT) => known.forget_written(b, inst)?,
                _ => {}
            }
            Ok(Edit::Keep)
        })?;
    }
    Ok(progress)
}

/// The instructions that have effects, and the range of them in each loop.
fn effects_of_loops(code: &impl View) -> (Vec<Inst>, FxHashMap<Inst, Range<usize>>) {
    let (mut effects, mut loops, mut open) = (Vec::new(), FxHashMap::default(), Vec::new());
    for &inst in code.insts() {
        match code.op(inst) {
            Op::Loop => open.push((inst, effects.len())),
            Op::EndLoop => loops.extend(open.pop().map(|(opener, first)| (opener, first..effects.len()))),
            op if op.is(Class::EFFECT) => effects.push(inst),
            _ => {}
        }
    }
    (effects, loops)
}

struct Known<'a> {
    types: &'a mut Types,
    variables: &'a Variables,
    derefs: &'a mut Derefs,
    modes: Modes,
    facts: Vec<Fact>,
    depth: usize,
}

impl Known<'_> {
    fn load(&mut self, b: &mut Builder, load: Inst) -> Result<Edit> {
        let mut region = Region::new(b, self.derefs, load, b.operand(load, 0))?;
        if region.is_pinned {
            return Ok(Edit::Keep);
        } else if let Some(value) = self.value(b, &region, b.shape(load)) {
            return Ok(Edit::Replace(value));
        }
        let mut value = load.def();
        if let Some(original) = self.original(b, load, &region)? {
            region = original;
            if let Some(value) = self.value(b, &region, b.shape(load)) {
                return Ok(Edit::Replace(value));
            }
            value = self.derefs.load(b, self.types, region.deref, Flags::empty())?;
        }
        self.learn(region, Content::Value(value));
        Ok(if value == load.def() { Edit::Keep } else { Edit::Replace(value) })
    }

    fn store(&mut self, b: &mut Builder, store: Inst) -> Result<Edit> {
        let [deref, value] = b.args(store);
        let region = Region::new(b, self.derefs, store, deref)?;
        if !region.is_pinned && self.values().any(|(known, held)| held == value && known.equals(&region)) {
            return Ok(Edit::Remove);
        }
        self.forget_written(b, store)?;
        self.learn(region, Content::Value(value));
        Ok(Edit::Keep)
    }

    fn copy(&mut self, b: &mut Builder, copy: Inst) -> Result<Edit> {
        let [to, from] = b.args(copy).map(|side| Region::new(b, self.derefs, copy, side));
        let (to, from) = (to?, from?);
        // A path that is built again would lose the mark of a descriptor that differs between lanes.
        let is_non_uniform = (b.flags(copy) | self.derefs.of(b, from.deref).access).contains(Flags::NON_UNIFORM);
        if to.is_pinned || from.is_pinned || is_non_uniform {
            return self.forget_written(b, copy).map(|()| Edit::Keep);
        }
        let original = self.original(b, copy, &from)?;
        if self.modes.contains(to.modes) && (to.equals(&from) || original.as_ref().is_some_and(|it| to.equals(it))) {
            return Ok(Edit::Remove);
        }
        // The copy in between may be what keeps the two ends from overlapping.
        let original = original.filter(|original| !original.may_overlap(&to, self.variables));
        let edit = original.as_ref().map_or(Edit::Keep, |original| {
            b.emit_like(copy, Shape::VOID, &[to.deref, original.deref]);
            Edit::Remove
        });
        self.forget_written(b, copy)?;
        let from = original.unwrap_or(from);
        if !from.may_overlap(&to, self.variables) {
            self.learn(to, Content::Copy(from));
        }
        Ok(edit)
    }

    fn values(&self) -> impl Iterator<Item = (&Region, Def)> {
        self.facts.iter().rev().filter_map(|fact| match fact.content {
            Content::Value(value) => Some((&fact.region, value)),
            Content::Copy(_) => None,
        })
    }

    /// What a region holds, from a value for it, for the vector around it or for each of its components.
    fn value(&self, b: &mut Builder, region: &Region, shape: Shape) -> Option<Def> {
        if let Some((known, value)) = self.values().find(|(known, _)| known.contains(region)) {
            let is_whole = known.keys.len() == region.keys.len();
            return Some(if is_whole { value } else { b.extract_dynamic(value, b.operand(region.deref, 1)) });
        }
        let component = |index: u8| {
            let key = [Key::Known(index.into())];
            let found =
                self.values().find(|(known, _)| region.contains(known) && known.keys[region.keys.len()..] == key);
            found.map(|(_, value)| value)
        };
        let components: Components = (0..shape.components).map(component).collect::<Option<_>>()?;
        Some(b.vec(&components))
    }

    /// The part of an earlier copy's source that a region holds.
    fn original(&mut self, b: &mut Builder, access: Inst, region: &Region) -> Result<Option<Region>> {
        let copy = self.facts.iter().rev().find_map(|fact| match &fact.content {
            Content::Copy(source) if fact.region.contains(region) => Some((&fact.region.keys, source)),
            _ => None,
        });
        let Some((keys, source)) = copy else { return Ok(None) };
        let (own, source) = (Path::to(b, region.deref)?.steps, Path::to(b, source.deref)?);
        let mut choices = keys.iter().zip(&own).filter(|(key, _)| **key == Key::Every).map(|(_, &step)| step);
        let choose = |&step: &Def| if b.op(step) == Op::DerefWildcard { choices.next().unwrap_or(step) } else { step };
        let steps: Vec<Def> = source.steps.iter().map(choose).chain(own[keys.len()..].iter().copied()).collect();
        let deref = follow(b, self.types, self.derefs, source.start, &steps)?;
        Region::new(b, self.derefs, access, deref).map(Some)
    }

    fn learn(&mut self, region: Region, content: Content) {
        if !region.is_pinned && self.modes.contains(region.modes) {
            self.facts.drain(..self.facts.len().saturating_sub(WINDOW));
            self.facts.push(Fact { region, content, depth: self.depth });
        }
    }

    fn forget_written(&mut self, b: &Builder, effect: Inst) -> Result<()> {
        match touch(b, effect) {
            Touch::Derefs { written: Some(deref), .. } if !self.facts.is_empty() => {
                let (written, variables) = (Region::new(b, self.derefs, effect, deref)?, self.variables);
                self.forget(|region| region.may_overlap(&written, variables));
            }
            Touch::Modes(modes) => self.forget(|region| region.modes.intersects(modes - Modes::CONSTANT)),
            _ => {}
        }
        Ok(())
    }

    fn forget(&mut self, changes: impl Fn(&Region) -> bool) {
        self.facts
            .retain(|fact| !changes(&fact.region) && !matches!(&fact.content, Content::Copy(from) if changes(from)));
    }
}
