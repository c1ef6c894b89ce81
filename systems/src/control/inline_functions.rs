//! Inlines calls.

use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::rewriter::Sources;
use tepui_core::shader::{Deref, Derefs};
use tepui_core::{
    Builder, Class, Copier, Def, Error, FunctionId, Inst, Op, Progress, Result, Rewriter, View, invalid, limits,
};

#[derive(Default)]
pub struct Frames {
    /// For each depth of call.
    frames: Vec<Frame>,
    /// The functions being copied, each with the position to go on from.
    calls: Vec<(FunctionId, usize)>,
}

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
        rewriter.build(FunctionId::ENTRY, |b, sources| {
            Inliner { b, sources, derefs: &mut derefs }.inline(&mut frames, functions)
        })?;
    }
    rewriter.functions_mut().keep_entry();
    Ok(functions > 1)
}

struct Inliner<'a, 'w, 's> {
    b: &'a mut Builder,
    sources: &'a Sources<'a, 'w, 's>,
    derefs: &'a mut Derefs,
}

impl Inliner<'_, '_, '_> {
    fn inline(&mut self, Frames { frames, calls }: &mut Frames, functions: usize) -> Result<()> {
        // Calls that build nothing take time too.
        let mut visited = 0;
        calls.clear();
        calls.push((FunctionId::ENTRY, 0));
        while let Some((function, mut position)) = calls.pop() {
            let depth = calls.len();
            frames.resize_with(frames.len().max(depth + 2), Frame::default);
            let [frame, callee] = frames[depth..].first_chunk_mut().expect("they were just made");
            let body = self.sources.get(function);
            let source = &body.tables();
            if position == 0 {
                visited += source.rows() + 1;
                if visited > limits::COPIED {
                    return Err(Error::Limit(format!("inlining copies over {} instructions", limits::COPIED)));
                }
                self.b.check_size()?;
                frame.copier.start(source);
            } else if !self.b.is_reachable() {
                position = source.region_end(position);
            }
            let Some(position) = self.copy_until_call(frame, source, position)? else { continue };
            if depth + 1 >= functions {
                return Err(invalid!("calls are recursive"));
            }
            if depth >= limits::NESTING {
                return Err(Error::Limit(format!("calls nest over {} deep", limits::NESTING)));
            }
            let call = source.insts()[position];
            callee.arguments.clear();
            callee.arguments.extend_from_slice(frame.copier.operands(self.b, source, call));
            calls.extend([(function, position + 1), (source.attr(call), 0)]);
        }
        Ok(())
    }

    /// Returns the position of the next call, if there is one.
    fn copy_until_call(&mut self, frame: &mut Frame, source: &Tables, mut position: usize) -> Result<Option<usize>> {
        while let Some(&inst) = source.insts().get(position) {
            match source.op(inst) {
                Op::Param => frame.copier.set(inst, frame.arguments[source.attr::<u32>(inst) as usize]),
                Op::Call => return Ok(Some(position)),
                op if op.is(Class::DEREF | Class::DEREF_ACCESS) => self.copy_with_qualifiers(frame, source, inst),
                op => {
                    position = frame.copier.step(self.b, source, position);
                    if op.is(Class::CONTROL) {
                        self.b.check_size()?;
                    }
                    continue;
                }
            }
            position += 1;
        }
        Ok(None)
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
