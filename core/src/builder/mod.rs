//! Builds instructions, and simplifies as it goes: it folds constants, applies the rewrite rules, reuses common
//! subexpressions and drops dead control flow.

mod aggregate;
mod alu;
mod available;
mod control;
mod facts;
#[cfg(test)]
#[expect(dead_code, reason = "the tests read only patterns")]
mod rule_syntax;
#[cfg(test)]
mod rule_tests;
mod rules;
mod vector;

pub use alu::Arg;
use available::Available;
use bevy_ecs::prelude::*;
pub use control::Label;
pub use vector::Components;

use crate::body::{SourceLine, Tables};
use crate::op::{Attr, eval};
use crate::shader::FloatControls;
use crate::{Body, Class, Def, Error, Flags, Inst, Op, Result, Shape, View, limits};

/// Appends to a function. A [`Rewriter`](crate::Rewriter) lends it to a system, loaded with that function's tables.
///
/// Values are scoped strictly: one made inside a block, an arm or a loop leaves it only through a phi.
#[derive(Resource, Default)]
pub struct Builder {
    pub(crate) body: Body,
    /// The [`Flags::EXACT`] and [`Flags::PRESERVE`] of the float instructions made from now on.
    pub float_flags: Flags,
    /// Whether the shader's float modes differ from the evaluator's, which rules out simplifying floats.
    strict_floats: bool,
    /// Reusable values.
    available: Available,
    /// Memory may have changed since any load in a lower row.
    first_fresh_load: u32,
    /// The same for loads from read-only buffers, which outlast what happens in other memory.
    first_fresh_input: u32,
    /// The scope of each row.
    scopes: Vec<u32>,
    control: control::State,
    facts: Vec<facts::Fact>,
    /// Rows to be placed after others when the function is finished.
    insertions: Vec<(Inst, Inst)>,
}

impl View for Builder {
    #[inline(always)]
    fn tables(&self) -> Tables<'_> {
        self.body.tables()
    }
}

impl Builder {
    /// Starts a function from nothing.
    pub fn clear(&mut self, controls: FloatControls) {
        self.body.clear();
        self.start(controls);
    }

    /// Starts appending to the loaded tables.
    pub(crate) fn start(&mut self, controls: FloatControls) {
        self.float_flags = Flags::empty();
        self.strict_floats = controls.flush_denormals | controls.round_towards_zero != 0;
        self.available.clear();
        (self.first_fresh_load, self.first_fresh_input) = (0, 0);
        self.scopes.clear();
        self.scopes.resize(self.body.rows(), 0);
        self.control.reset();
        self.facts.clear();
        self.insertions.clear();
    }

    pub(crate) fn finish(&mut self) {
        if self.insertions.is_empty() {
            return;
        }
        self.insertions.sort_unstable();
        let mut waiting = Vec::new();
        for inst in std::mem::take(&mut self.body.order.insts) {
            // Nothing may come between a marker and its phis.
            if self.op(inst) != Op::Phi {
                self.body.order.insts.append(&mut waiting);
            }
            self.body.order.insts.push(inst);
            let first = self.insertions.partition_point(|&(anchor, _)| anchor < inst);
            let anchored = self.insertions[first..].iter().take_while(|&&(anchor, _)| anchor == inst);
            waiting.extend(anchored.map(|&(_, inserted)| inserted));
        }
        self.body.order.insts.append(&mut waiting);
    }

    /// Fails if the function is past a [limit](limits). Whatever can multiply code calls this as it goes.
    #[inline]
    pub fn check_size(&self) -> Result<()> {
        let is_within = self.rows() <= limits::INSTRUCTIONS
            && self.body.operands.total() <= limits::OPERANDS
            && self.control.crossings <= limits::CROSSINGS
            && self.depth() <= limits::NESTING;
        if is_within { Ok(()) } else { Err(self.excess()) }
    }

    #[cold]
    fn excess(&self) -> Error {
        Error::Limit(if self.depth() > limits::NESTING {
            format!("control flow nests over {} constructs", limits::NESTING)
        } else if self.control.crossings > limits::CROSSINGS {
            format!("the breaks of a function leave more than {} constructs in all", limits::CROSSINGS)
        } else if self.rows() > limits::INSTRUCTIONS {
            format!("a function has more than {} instructions", limits::INSTRUCTIONS)
        } else {
            format!("a function has more than {} operands", limits::OPERANDS)
        })
    }

    /// Builds any instruction but a control marker, and returns its value or a simpler equal one.
    #[inline]
    pub fn emit(&mut self, op: Op, shape: Shape, operands: &[Def], attr: impl Attr, flags: Flags) -> Def {
        self.emit_packed(op, shape, operands, attr.pack(), flags)
    }

    fn emit_packed(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Def {
        let class = op.class();
        if class.contains(Class::ALU) {
            return self.with_float_flags(flags, |b| b.alu(op, operands));
        }
        match op {
            Op::Vec | Op::ConstVec => self.vec(operands),
            Op::Extract => self.extract(operands[0], attr as u8),
            Op::Compose => self.compose(crate::TypeId(attr as u32), operands),
            Op::Part => self.part(crate::TypeId(attr as u32), operands[0], self.attr(operands[1]), shape),
            // Storing an undefined value may as well leave what is there.
            Op::StoreDeref | Op::StoreAggregate
                if self.op(operands[1]) == Op::Undef && !flags.contains(Flags::VOLATILE) =>
            {
                operands[1]
            }
            _ if class.intersects(Class::EFFECT | Class::CONVERGENT) || flags.contains(Flags::VOLATILE) => {
                let inst = self.append(op, shape, operands, attr, flags);
                if class.contains(Class::EFFECT) {
                    self.note_effect(inst);
                }
                inst.def()
            }
            // Another invocation may write coherent memory at any time.
            _ if flags.contains(Flags::COHERENT) => self.append(op, shape, operands, attr, flags).def(),
            _ => self.reuse_or_append(op, shape, operands, attr, flags),
        }
    }

    #[inline(always)]
    pub(crate) fn with_float_flags(&mut self, flags: Flags, build: impl FnOnce(&mut Builder) -> Def) -> Def {
        let outer = std::mem::replace(&mut self.float_flags, flags);
        let def = build(self);
        self.float_flags = outer;
        def
    }

    /// Builds an instruction that has neither an immediate nor flags.
    #[inline]
    pub fn intrinsic(&mut self, op: Op, shape: Shape, operands: &[Def]) -> Def {
        self.emit(op, shape, operands, (), Flags::empty())
    }

    /// Builds an instruction like `inst`, with another shape and other operands.
    pub fn emit_like(&mut self, inst: Inst, shape: Shape, operands: &[Def]) -> Def {
        self.emit_packed(self.op(inst), shape, operands, self.attr(inst), self.flags(inst))
    }

    /// Places an instruction without a result just after an earlier one, in whatever scope that is.
    pub fn insert_after(&mut self, anchor: Def, op: Op, operands: &[Def]) {
        let inst = self.add_row(op, Shape::VOID, operands, 0, Flags::empty(), 0);
        self.insertions.push((anchor.inst(), inst));
        self.forget_loads();
    }

    /// Says where the instructions that are built from now on come from. It never changes what is built.
    pub fn set_line(&mut self, line: SourceLine) {
        self.body.set_line(line);
    }

    /// Gives the instructions that are built from now on the line of one in another function.
    #[inline]
    pub fn inherit_line(&mut self, source: &Tables, inst: Inst) {
        if !source.order.lines.is_empty() {
            self.set_line(source.line(inst));
        }
    }

    /// Whether the instruction built next may use `def`.
    #[inline]
    pub fn is_visible(&self, def: Def) -> bool {
        self.control.is_open(self.scopes[def.index()])
    }

    /// A scalar constant. Bits above its size are dropped.
    pub fn constant(&mut self, bits: u8, value: u64) -> Def {
        self.reuse_or_append_inline(Op::Const, Shape::scalar(bits), &[], value & eval::mask(bits), Flags::empty())
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> Def {
        self.constant(32, value.into())
    }

    #[inline]
    pub fn bool(&mut self, value: bool) -> Def {
        self.constant(1, value.into())
    }

    pub fn float(&mut self, bits: u8, value: f64) -> Def {
        self.constant(bits, eval::encode_float(value, bits))
    }

    pub fn undef(&mut self, shape: Shape) -> Def {
        self.reuse_or_append(Op::Undef, shape, &[], 0, Flags::empty())
    }

    #[inline]
    fn forget_loads(&mut self) {
        self.first_fresh_load = self.body.rows() as u32;
        self.first_fresh_input = self.first_fresh_load;
    }

    #[inline]
    fn note_effect(&mut self, inst: Inst) {
        match self.spares_buffers(inst) {
            true => self.first_fresh_load = self.body.rows() as u32,
            false => self.forget_loads(),
        }
    }

    fn add_row(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags, scope: u32) -> Inst {
        self.scopes.push(scope);
        self.body.add_row(op, shape, operands, attr, flags)
    }

    /// Adds an instruction as it is. In unreachable code it gets a row but no place.
    fn append(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Inst {
        self.append_inline(op, shape, operands, attr, flags)
    }

    #[inline(always)]
    fn append_inline(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Inst {
        let is_floating = op.is(Class::FLOATING);
        self.scopes.push(if is_floating { 0 } else { self.control.scope });
        let inst = self.body.add_row(op, shape, operands, attr, flags);
        if self.control.reachable && !is_floating {
            self.body.order.insts.push(inst);
        }
        inst
    }

    fn reuse_or_append(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Def {
        self.reuse_or_append_inline(op, shape, operands, attr, flags)
    }

    /// For the hottest callers, which know the number of operands.
    #[inline(always)]
    fn reuse_or_append_inline(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Def {
        let body = &self.body;
        let is_same = |def| {
            body.op(def) == op
                && body.attr::<u64>(def) == attr
                && body.shape(def) == shape
                && body.flags(def) == flags
                && body.operands(def).iter().eq(operands)
        };
        let is_large = body.rows() > available::FIRST_FAR_ROW;
        let (place, found) = match is_large.then(|| self.available.find_first_user(operands, is_same)).flatten() {
            Some(settled) => settled,
            None => {
                let mix = |hash: u64, word: u64| (hash.rotate_left(32) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let first = mix(op as u64 | u64::from(shape.bits) << 8, attr);
                let hash = operands.iter().fold(first, |hash, operand| mix(hash, operand.0.into()));
                self.available.find(hash, is_same)
            }
        };
        if let Some(def) = found {
            let is_input = op == Op::LoadBuffer && flags.contains(Flags::READ_ONLY);
            let first_fresh = if is_input { self.first_fresh_input } else { self.first_fresh_load };
            let stale = op.is(Class::READS) && def.0 < first_fresh && !flags.contains(Flags::REORDERABLE);
            if !stale && self.is_visible(def) {
                return def;
            }
        }
        let def = self.append_inline(op, shape, operands, attr, flags).def();
        if self.control.reachable || op.is(Class::FLOATING) {
            self.available.set(place, def);
        }
        def
    }
}
