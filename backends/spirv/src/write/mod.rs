//! Writes the entry point as a function.

mod control;
mod values;

use bevy_ecs::prelude::*;
use rspirv::spirv::{Op as Spv, StorageClass};
use tepui_core::body::{BodyRef, SourceLine, Tables};
use tepui_core::shader::verbatim::{Id, Verbatim};
use tepui_core::{Class, FunctionId, Inst, Progress, Result, View, invalid, shader};

use crate::globals::Globals;
use crate::select::{Piece, Selected, Selection};
use crate::structure::{Structure, is_terminator};
use crate::words::{self, push};

/// What has been written for the module's entry points so far.
#[derive(Resource, Default)]
pub struct Functions {
    pub words: Vec<u32>,
    /// Of their results.
    pub decorations: Vec<u32>,
    /// The id that each local variable had, and the one that it has.
    pub locals: Vec<(Id, Id)>,
}

#[derive(Default)]
pub struct Buffers {
    values: Vec<values::Value>,
    /// Whether each region is open.
    scopes: Vec<bool>,
    frames: Vec<control::Frame>,
    edges: Vec<control::Edge>,
    edge_values: Vec<Id>,
    /// The operands of the instructions being written, which may have to wait for their casts.
    stack: Vec<u32>,
}

struct Writer<'a> {
    code: &'a Tables<'a>,
    kept: &'a Verbatim,
    structure: &'a Structure,
    selection: &'a Selection,
    globals: &'a mut Globals,
    out: &'a mut Functions,
    s: &'a mut Buffers,
    /// The label of the block being written, or 0 if control cannot get here.
    block: Id,
    is_merge_block: bool,
    /// The loop whose header this block is.
    header_of: Option<usize>,
    /// The innermost construct and region.
    inside: usize,
    scope: u32,
    line: SourceLine,
}

/// Writes the blocks and instructions of the entry point, with casts where a value is used as another type.
pub fn spirv_write_function(
    functions: Single<&shader::Functions>,
    bodies: Query<BodyRef>,
    (kept, structure, selection): (Res<Verbatim>, Res<Structure>, Res<Selection>),
    mut globals: ResMut<Globals>,
    mut out: ResMut<Functions>,
    mut buffers: Local<Buffers>,
) -> Progress {
    let body = bodies.get(functions.entity(FunctionId::ENTRY)).expect("a function entity");
    let code = &body.tables();
    if selection.rows.len() != code.rows() || kept.words.is_empty() {
        return Err(invalid!("`spirv_write_function` runs straight after `spirv_select`"));
    }
    if kept.turn == 0 {
        out.words.clear();
        out.decorations.clear();
        out.locals.clear();
    }
    let mut writer = Writer {
        code,
        kept: &kept,
        structure: &structure,
        selection: &selection,
        globals: &mut globals,
        out: &mut out,
        s: &mut buffers,
        block: 0,
        is_merge_block: false,
        header_of: None,
        inside: 0,
        scope: 0,
        line: SourceLine::default(),
    };
    writer.write().map(|()| false)
}

impl<'a> Writer<'a> {
    fn write(&mut self) -> Result<()> {
        self.start();
        let (code, mut position) = (self.code, 0);
        while let Some(&inst) = code.insts().get(position) {
            if code.op(inst).is(Class::CONTROL) {
                position = self.write_control(inst, position)?;
            } else {
                self.write_plain(inst)?;
                position += 1;
            }
            if self.block == 0 {
                let construct = &self.structure.constructs[self.inside];
                position = if position <= construct.middle { construct.middle } else { construct.end };
            }
        }
        if self.block != 0 {
            self.end_block(Spv::Return, &[]);
        }
        self.emit(Spv::FunctionEnd, &[]);
        Ok(())
    }

    fn start(&mut self) {
        let s = &mut *self.s;
        s.values.clear();
        s.values.resize(self.code.rows(), values::Value::default());
        s.frames.clear();
        s.frames.resize(self.structure.constructs.len(), control::Frame::default());
        s.scopes.clear();
        s.scopes.push(true);
        s.edges.clear();
        s.edge_values.clear();
        s.stack.clear();
        let [result, _, _, ty] = self.kept.function;
        [result, ty].into_iter().for_each(|id| _ = self.globals.require(id));
        self.emit(Spv::Function, &self.kept.function);
        let label = self.globals.fresh();
        self.begin_block(label);
        for local in self.selection.locals.iter().rev() {
            self.emit(Spv::Variable, &[local.ty, local.id, StorageClass::Function as u32]);
            self.out.locals.push((local.origin, local.id));
        }
    }

    #[inline]
    fn emit(&mut self, op: Spv, operands: &[u32]) {
        push(&mut self.out.words, op, operands);
    }

    #[inline]
    fn write_plain(&mut self, inst: Inst) -> Result<()> {
        let Selected { opcode, ty, .. } = self.selection.rows[inst.index()];
        if opcode == 0 || opcode == Spv::SampledImage as u32 {
            return Ok(());
        }
        if is_terminator(self.code, &self.kept.templates, inst) {
            self.leave_header();
            self.write_selected(inst)?;
            self.block = 0;
            return Ok(());
        }
        if opcode == Spv::Select as u32 {
            self.check_mergeable(ty)?;
            if !self.can_select(ty) {
                return self.select_by_branching(inst, ty);
            }
        }
        self.write_selected(inst)
    }

    fn pieces(&self, inst: Inst) -> &'a [Piece] {
        let Selected { first_piece, end_piece, .. } = self.selection.rows[inst.index()];
        &self.selection.pieces[first_piece as usize..end_piece as usize]
    }

    #[inline]
    fn write_selected(&mut self, inst: Inst) -> Result<()> {
        let (Selected { opcode, ty, .. }, base) = (self.selection.rows[inst.index()], self.s.stack.len());
        let id = if ty == 0 { 0 } else { self.globals.fresh() };
        for &piece in self.pieces(inst) {
            let word = match piece {
                Piece::Literal(word) => word,
                Piece::Value(def, ty) => self.value(def, ty)?,
                Piece::Integer(def, ty) => self.integer(def, ty)?,
                Piece::Decoration(decoration, value) => {
                    let operands = [id, decoration, value.unwrap_or(0)];
                    push(&mut self.out.decorations, Spv::Decorate, &operands[..2 + usize::from(value.is_some())]);
                    continue;
                }
            };
            self.s.stack.push(word);
        }
        if !self.code.order.lines.is_empty() {
            self.write_line(self.code.line(inst));
        }
        self.define(inst, id);
        self.emit_from_stack(opcode, ty, id, base)
    }

    /// Writes an instruction whose operands are above `base`. It has no result if `ty` is 0.
    #[inline]
    fn emit_from_stack(&mut self, opcode: u32, ty: Id, id: Id, base: usize) -> Result<()> {
        let (start, out) = (self.out.words.len(), &mut self.out.words);
        match ty {
            0 => out.push(opcode),
            _ => out.extend([opcode, ty, id]),
        }
        out.extend(self.s.stack.drain(base..));
        words::close(out, start)
    }

    fn write_line(&mut self, line: SourceLine) {
        if std::mem::replace(&mut self.line, line) == line {
            return;
        }
        match self.kept.strings.get(line.file as usize).filter(|_| line.line != 0) {
            Some(&file) => self.emit(Spv::Line, &[file, line.line, 0]),
            None => self.emit(Spv::NoLine, &[]),
        }
    }
}
