//! Inlines calls.

use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::rewriter::Sources;
use tepui_core::shader::{Deref, Derefs};
use tepui_core::{
    Builder, Class, Copier, Def, Error, FunctionId, Inst, Op, Progress, Result, Rewriter, View, invalid, limits,
};

/// A copier and the arguments for each depth of call.
#[derive(Default)]
pub struct Frames(Vec<Frame>);

#[derive(Default)]
struct Frame {
    copier: Copier,
    arguments: Vec<Def>,
}

/// Inlines every call, and leaves the entry point as the only function.
pub fn inline_functions(
    mut rewriter: Rewriter,
    mut derefs: Single<&mut Derefs>,
    mut frames: Local<Frames>,
) -> Progress {
    let functions = rewriter.functions().len();
    if rewriter.body(FunctionId::ENTRY).classes().contains(Class::CALL) {
        let depth = functions.min(limits::NESTING);
        if frames.0.len() < depth {
            frames.0.resize_with(depth, Frame::default);
        }
        rewriter.build(FunctionId::ENTRY, |b, sources| {
            let mut inliner = Inliner { b, sources, derefs: &mut derefs, visited: 0 };
            inliner.inline(FunctionId::ENTRY, &mut frames.0[..depth])
        })?;
    }
    rewriter.functions_mut().keep_entry();
    Ok(functions > 1)
}

struct Inliner<'a, 'w, 's> {
    b: &'a mut Builder,
    sources: &'a Sources<'a, 'w, 's>,
    derefs: &'a mut Derefs,
    /// Source instructions so far. Calls that build nothing take time too.
    visited: usize,
}

impl Inliner<'_, '_, '_> {
    fn inline(&mut self, function: FunctionId, frames: &mut [Frame]) -> Result<()> {
        let (frame, deeper) = frames.split_first_mut().expect("the caller made sure of a frame");
        let body = self.sources.get(function);
        let source = &body.tables();
        self.visited += source.rows() + 1;
        if self.visited > limits::INSTRUCTIONS {
            return Err(Error::Limit(format!("inlining gives over {} instructions", limits::INSTRUCTIONS)));
        }
        frame.copier.start(source);
        let mut position = 0;
        while let Some(&inst) = source.insts().get(position) {
            match source.op(inst) {
                Op::Param => frame.copier.set(inst, frame.arguments[source.attr::<u32>(inst) as usize]),
                Op::Call => {
                    let callee =
                        deeper.first_mut().ok_or_else(|| invalid!("calls are recursive or nest too deeply"))?;
                    callee.arguments.clear();
                    callee.arguments.extend_from_slice(frame.copier.operands(self.b, source, inst));
                    self.inline(source.attr(inst), deeper)?;
                    if !self.b.is_reachable() {
                        position = source.region_end(position);
                        continue;
                    }
                }
                op if op.is(Class::DEREF | Class::DEREF_ACCESS) => self.copy_with_qualifiers(frame, source, inst),
                _ => {
                    position = frame.copier.step(self.b, source, position);
                    if self.b.depth() > limits::NESTING {
                        return Err(Error::Limit(format!("inlining nests over {} constructs", limits::NESTING)));
                    }
                    continue;
                }
            }
            position += 1;
        }
        Ok(())
    }

    /// A callee does not know how its pointers are qualified, so its derefs and accesses learn that here.
    fn copy_with_qualifiers(&mut self, frame: &mut Frame, source: &Tables, inst: Inst) {
        let (b, op) = (&mut *self.b, source.op(inst));
        b.inherit_line(source, inst);
        let operands = frame.copier.operands(b, source, inst);
        let parent = b.op(operands[0]).is(Class::DEREF).then(|| self.derefs.of(b, operands[0]));
        let inherited = parent.map(|parent| parent.access).unwrap_or_default();
        let copy = if op.is(Class::DEREF) {
            let deref = self.derefs.of(source, inst.def());
            let casts_parameter = op == Op::DerefCast && source.op(source.operand(inst, 0)) == Op::Param;
            if casts_parameter && parent.is_some_and(|parent| (parent.ty, parent.modes) == (deref.ty, deref.modes)) {
                operands[0]
            } else {
                self.derefs.build(b, op, operands, Deref { access: deref.access | inherited, ..deref })
            }
        } else {
            // The flags of a copy apply to both sides, whose own qualifiers are on their derefs.
            let flags = if op == Op::CopyDeref { source.flags(inst) } else { source.flags(inst) | inherited };
            b.emit(op, source.shape(inst), operands, source.attr::<u64>(inst), flags)
        };
        frame.copier.set(inst, copy);
    }
}
