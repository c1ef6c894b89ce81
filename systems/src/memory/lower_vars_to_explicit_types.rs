//! Lays out the memory that the shader itself owns.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::body::{BodyMut, BodyMutItem};
use tepui_core::op::Attr;
use tepui_core::shader::{
    ConstantData, Deref, Derefs, Functions, Initializer, MemorySizes, Modes, Step, Type, Types, Var, VariableFlags,
    Variables,
};
use tepui_core::{Class, Def, DerefId, Error, Op, Progress, Result, TypeId, View, invalid, limits};

use super::layout::{Layout, Layouts, Rule, bounded};

/// The widest access that a back end makes, and so the most alignment that is of use.
const WIDEST_ACCESS: u32 = 16;
/// A variable of this size is aligned for the widest access even if that takes padding.
const LARGE: u32 = 64;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Those of function, private, shared, constant, task payload and push constant memory to lay out.
    pub(super) modes: Modes,
    pub(super) rule: Rule,
}

impl Default for Options {
    fn default() -> Options {
        Options { modes: Modes::OWNED | Modes::PUSH_CONSTANT, rule: Rule::default() }
    }
}

#[derive(Default)]
pub struct Scratch {
    layouts: Layouts,
    /// The variables to be placed, with their positions in the shader.
    waiting: Vec<(usize, Var, Layout)>,
    /// For each deref: the type that its parent last had, and what it then became.
    retyped: Vec<Option<(TypeId, DerefId)>>,
}

/// Gives local, shared, constant and task payload variables an explicit type and an offset, and retypes their derefs. Aliased blocks
/// keep their layout and overlap. Constant variables are written to the constant data. Push constants are only measured.
pub fn lower_vars_to_explicit_types(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Variables, &mut Derefs)>,
    memory: Single<(&mut MemorySizes, &mut ConstantData)>,
    functions: Single<&Functions>,
    mut bodies: Query<BodyMut>,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (mut types, mut variables, mut derefs) = shader.into_inner();
    let (mut sizes, mut data) = memory.into_inner();
    scratch.layouts.start(options.rule);
    scratch.collect(&mut types, &variables, options.modes)?;
    scratch.place(&types, &mut variables, &mut sizes, &mut data)?;
    let mut progress = !scratch.waiting.is_empty();

    // A pointer can have a mode that no variable has.
    let modes = options.modes & Modes::OWNED;
    let retypes = scratch.waiting.iter().any(|&(_, var, _)| modes.contains(variables[var].mode))
        || derefs
            .table
            .iter()
            .any(|(_, deref)| matches!(deref.step, Step::Cast { .. }) && modes.intersects(deref.modes));
    if retypes {
        scratch.retyped.clear();
        scratch.retyped.resize(derefs.table.len(), None);
        for &function in functions.entities() {
            let Ok(mut code) = bodies.get_mut(function) else { continue };
            progress |= scratch.retype(&mut code, &mut types, &variables, &mut derefs, modes)?;
        }
    }
    Ok(progress)
}

impl Scratch {
    fn collect(&mut self, types: &mut Types, variables: &Variables, modes: Modes) -> Result<()> {
        self.waiting.clear();
        for (position, (var, variable)) in variables.iter().enumerate() {
            if variable.offset.is_some() || !(modes & (Modes::OWNED | Modes::PUSH_CONSTANT)).contains(variable.mode) {
                continue;
            }
            let layout =
                if variable.mode == Modes::PUSH_CONSTANT || variable.flags.contains(VariableFlags::ALIASED_BLOCK) {
                    Layout { align: u32::MAX, ..self.layouts.measure(types, variable.ty)? }
                } else {
                    let layout = self.layouts.make(types, variable.ty)?;
                    let free = if layout.size >= LARGE {
                        WIDEST_ACCESS
                    } else {
                        1 << (layout.size | WIDEST_ACCESS).trailing_zeros()
                    };
                    Layout { align: layout.align.max(free), ..layout }
                };
            self.waiting.push((position, var, layout));
        }
        // Descending alignment needs the least padding, and puts the blocks that overlap first.
        self.waiting.sort_unstable_by_key(|&(position, _, layout)| (Reverse(layout.align), position));
        Ok(())
    }

    fn place(
        &self,
        types: &Types,
        variables: &mut Variables,
        sizes: &mut MemorySizes,
        data: &mut ConstantData,
    ) -> Result<()> {
        let (mut constant_size, first_block) = (data.0.len() as u32, sizes.shared.next_multiple_of(WIDEST_ACCESS));
        for &(_, var, layout) in &self.waiting {
            let variable = &mut variables[var];
            let size = match variable.mode {
                Modes::SHARED => &mut sizes.shared,
                Modes::CONSTANT => &mut constant_size,
                Modes::TASK_PAYLOAD => &mut sizes.task_payload,
                Modes::PUSH_CONSTANT => &mut sizes.push_constants,
                _ => &mut sizes.scratch,
            };
            let offset = match variable.mode {
                Modes::PUSH_CONSTANT => 0,
                _ if variable.flags.contains(VariableFlags::ALIASED_BLOCK) => first_block,
                _ => size.next_multiple_of(layout.align),
            };
            *size = bounded(u64::from(offset) + u64::from(layout.size))?.max(*size);
            (variable.ty, variable.offset) = (layout.ty, Some(offset));
            if variable.mode != Modes::CONSTANT {
                continue;
            }
            if constant_size as usize > limits::MODULE_BYTES {
                return Err(Error::Limit(format!("constants take more than {} bytes", limits::MODULE_BYTES)));
            }
            // Narrow values are loaded as whole dwords.
            data.0.resize(constant_size.next_multiple_of(4) as usize, 0);
            if let Initializer::Scalars { first, count } = variable.initializer {
                let mut scalars = variables.scalars[first as usize..][..count as usize].iter().copied();
                write_constant(types, layout.ty, &mut data.0[offset as usize..], &mut scalars)?;
            }
        }
        Ok(())
    }

    fn retype(
        &mut self,
        code: &mut BodyMutItem,
        types: &mut Types,
        variables: &Variables,
        derefs: &mut Derefs,
        modes: Modes,
    ) -> Progress {
        for row in (0..code.rows()).map(Def::from) {
            if code.op(row) == Op::DerefVar
                && let deref @ Deref { step: Step::Var(var), .. } = derefs.of(code, row)
                && let Some(variable) = variables.get(var).filter(|variable| variable.ty != deref.ty)
            {
                code.attrs.0[row.index()] = derefs.table.intern(Deref { ty: variable.ty, ..deref }).pack();
            }
        }
        let has_blocks = variables.iter().any(|(_, variable)| variable.flags.contains(VariableFlags::ALIASED_BLOCK));
        let mut progress = false;
        for position in 0..code.insts().len() {
            let inst = code.insts()[position];
            if !code.op(inst).is(Class::DEREF) {
                continue;
            }
            let old: DerefId = code.attr(inst);
            let mut deref = derefs.table[old];
            // What a pointer that may be global points at has its layout already.
            if !modes.intersects(deref.modes) || deref.modes.contains(Modes::GLOBAL) {
                continue;
            }
            let is_cast = matches!(deref.step, Step::Cast { .. });
            let parent = if is_cast { deref.ty } else { derefs.of(code, code.operand(inst, 0)).ty };
            let new = match self.retyped[old.index()] {
                Some((same, new)) if same == parent => new,
                _ => {
                    // Where there are aliased blocks, pointers into shared memory come with their layout.
                    let keeps =
                        has_blocks && deref.modes == Modes::SHARED && self.layouts.measure(types, parent).is_ok();
                    deref.ty = match &mut deref.step {
                        Step::Member(index) => types.members(parent)[*index as usize].ty,
                        Step::Element => types.element(parent).unwrap_or(deref.ty),
                        Step::Cast { .. } if !keeps => self.layouts.make(types, parent)?.ty,
                        Step::PtrAsArray { stride } if !keeps => {
                            *stride = self.layouts.make(types, parent)?.stride();
                            parent
                        }
                        _ => parent,
                    };
                    self.retyped[old.index()].insert((parent, derefs.table.intern(deref))).1
                }
            };
            code.attrs.0[inst.index()] = new.pack();
            progress |= new != old;
        }
        Ok(progress)
    }
}

/// Writes scalars into a type that [`Layouts::make`] has laid out.
fn write_constant(types: &Types, ty: TypeId, bytes: &mut [u8], scalars: &mut impl Iterator<Item = u64>) -> Result<()> {
    let (scalar, components, columns, stride) = match types[ty] {
        Type::Image(_) | Type::Opaque(_) => return Ok(()),
        Type::Scalar(scalar) => (scalar, 1, 1, 0),
        Type::Vector { scalar, components, .. } => (scalar, components, 1, 0),
        Type::Matrix { scalar, columns, rows, stride, .. } => (scalar, rows, columns, stride),
        Type::Array { element, stride, .. } => {
            let mut starts = (0..types.length(ty).unwrap_or(0)).map(|index| (index * stride) as usize);
            return starts.try_for_each(|start| write_constant(types, element, &mut bytes[start..], scalars));
        }
        Type::Struct { .. } => {
            return types.members(ty).iter().try_for_each(|member| {
                write_constant(types, member.ty, &mut bytes[member.offset.unwrap_or(0) as usize..], scalars)
            });
        }
    };
    let size = scalar.bytes() as usize;
    for column in 0..u32::from(columns) {
        for place in bytes[(column * stride) as usize..].chunks_exact_mut(size).take(components.into()) {
            let value = scalars.next().ok_or_else(|| invalid!("an initialiser is shorter than its variable"))?;
            place.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
    Ok(())
}
