//! The tables of a function. Each is a component of the function's entity, and has a row for each instruction.

use std::sync::atomic::{AtomicU32, Ordering};

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;

use crate::op::{Attr, Barrier, Class, Op, Tex, TexSources, eval};
use crate::shader::{Functions, Modes};
use crate::{Def, FunctionId, Inst, Row, Shape};

#[derive(Component, Debug, Default)]
pub struct Ops(pub Vec<Op>);

/// The shape of each result.
#[derive(Component, Debug, Default)]
pub struct Shapes(pub Vec<Shape>);

/// The immediate of each instruction. The op says which [`Attr`] it packs.
#[derive(Component, Debug, Default)]
pub struct Attrs(pub Vec<u64>);

#[derive(Component, Debug, Default)]
pub struct InstFlags(pub Vec<Flags>);

/// Operand lists, in one pool.
#[derive(Component, Debug, Default)]
pub struct Operands {
    spans: Vec<Span>,
    pool: Vec<Def>,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    end: u32,
}

/// Program order. A row that is not listed is either floating ([`Class::FLOATING`]) or dead.
#[derive(Component, Debug, Default)]
pub struct Order {
    pub insts: Vec<Inst>,
    /// At least the classes of the ops in use. Systems are skipped by it.
    pub classes: Class,
    /// Where rows come from, as the first row of each run. It is empty unless source lines were asked for.
    pub lines: Vec<(Inst, SourceLine)>,
    blamed: Blamed,
}

/// One more than the row that an error was last [blamed](View::blame) on. A system that only reads can set it.
#[derive(Debug, Default)]
struct Blamed(AtomicU32);

impl Clone for Blamed {
    fn clone(&self) -> Blamed {
        Blamed::default()
    }
}

crate::entity::clone_in_place! {
    Ops { 0 }
    Shapes { 0 }
    Attrs { 0 }
    InstFlags { 0 }
    Operands { spans, pool }
    Order { insts, classes, lines, blamed }
}

/// A line of the author's source, or 0. The file indexes [`Info::strings`](crate::shader::Info::strings).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLine {
    pub file: u32,
    pub line: u32,
}

bitflags::bitflags! {
    /// Qualifiers of an instruction. Those of memory also qualify variables, members and derefs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// Neither fused nor reassociated.
        const EXACT = 1;
        /// NaN, infinity and the sign of zero are kept.
        const PRESERVE = 1 << 1;
        /// Never merged or dropped.
        const VOLATILE = 1 << 2;
        /// Visible to other workgroups without a barrier's help.
        const COHERENT = 1 << 3;
        /// No other binding reaches the same memory.
        const RESTRICT = 1 << 4;
        /// Not written through this binding.
        const READ_ONLY = 1 << 5;
        /// Nothing writes the memory while the shader runs.
        const REORDERABLE = 1 << 6;
        const NON_TEMPORAL = 1 << 7;
        /// The resource may differ between the lanes of a subgroup.
        const NON_UNIFORM = 1 << 8;
        /// On a marker that closes a region: control never gets here, so the marker has no operands.
        const UNREACHABLE = 1 << 9;
        /// On a loop: the author asks for unrolling.
        const UNROLL = 1 << 10;
        const DONT_UNROLL = 1 << 11;
        /// On float arithmetic: half precision will do.
        const RELAXED = 1 << 15;
    }
}

impl Operands {
    #[inline]
    pub fn get(&self, row: impl Row) -> &[Def] {
        let span = self.spans[row.into()];
        &self.pool[span.start as usize..span.end as usize]
    }

    #[inline]
    pub fn get_mut(&mut self, row: impl Row) -> &mut [Def] {
        let span = self.spans[row.into()];
        &mut self.pool[span.start as usize..span.end as usize]
    }

    /// How many there are in all the lists, those that have been replaced included.
    #[inline]
    pub fn total(&self) -> usize {
        self.pool.len()
    }

    /// Gives a row a new list, of any length.
    pub fn set(&mut self, row: impl Row, operands: &[Def]) {
        self.spans[row.into()] = self.append(operands);
    }

    /// Drops the operands whose positions `keep` refuses.
    pub fn retain(&mut self, row: impl Row, mut keep: impl FnMut(usize) -> bool) {
        let span = &mut self.spans[row.into()];
        let operands = &mut self.pool[span.start as usize..span.end as usize];
        let mut kept = 0;
        for position in 0..operands.len() {
            if keep(position) {
                operands[kept] = operands[position];
                kept += 1;
            }
        }
        span.end = span.start + kept as u32;
    }

    #[inline(always)]
    fn append(&mut self, operands: &[Def]) -> Span {
        let start = self.pool.len() as u32;
        // The lists are too short for a call to `memcpy` to pay.
        for &operand in operands {
            self.pool.push(operand);
        }
        Span { start, end: self.pool.len() as u32 }
    }
}

/// All the tables of a function, by value.
#[derive(Bundle, Clone, Debug, Default)]
pub struct Body {
    pub ops: Ops,
    pub shapes: Shapes,
    pub operands: Operands,
    pub attrs: Attrs,
    pub flags: InstFlags,
    pub order: Order,
}

impl Body {
    /// Adds a row as it is, outside program order.
    #[inline(always)]
    pub fn add_row(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Inst {
        let inst = self.push_row(op, shape, operands, attr, flags);
        self.note_classes(inst, op, shape);
        inst
    }

    /// Its operands need not have rows yet. Once they do, its classes must be [noted](Self::note_classes).
    #[inline(always)]
    pub(crate) fn push_row(&mut self, op: Op, shape: Shape, operands: &[Def], attr: u64, flags: Flags) -> Inst {
        let inst = Inst(self.ops.0.len() as u32);
        self.ops.0.push(op);
        self.shapes.0.push(shape);
        let span = self.operands.append(operands);
        self.operands.spans.push(span);
        self.attrs.0.push(attr);
        self.flags.0.push(flags);
        inst
    }

    #[inline(always)]
    pub(crate) fn note_classes(&mut self, inst: Inst, op: Op, shape: Shape) {
        let class = op.class();
        self.order.classes |= class | shape.classes();
        if class.intersects(Class::DEREF | Class::RESOURCE | Class::TEXTURE | Class::RAY) {
            self.note_indices(inst, op);
        }
    }

    #[inline(never)]
    fn note_indices(&mut self, inst: Inst, op: Op) {
        // The parser adds rows before their operands are checked.
        let is_sound = self.operands(inst).len() >= op.info().operands.len();
        if matches!(op, Op::DerefArray | Op::DerefPtrAsArray) {
            if is_sound && self.op(self.operand(inst, 1)) != Op::Const {
                self.order.classes |= Class::INDIRECT;
            }
        } else if is_sound && self.varying_handles(inst).next().is_some() {
            self.order.classes |= Class::NON_UNIFORM;
        }
    }

    /// Says where the rows that are added from now on come from.
    pub fn set_line(&mut self, line: SourceLine) {
        let next = Inst(self.ops.0.len() as u32);
        if line != self.line(next) {
            self.order.lines.push((next, line));
        }
    }

    pub fn clear(&mut self) {
        self.ops.0.clear();
        self.shapes.0.clear();
        self.operands.spans.clear();
        self.operands.pool.clear();
        self.attrs.0.clear();
        self.flags.0.clear();
        self.order.insts.clear();
        self.order.lines.clear();
        self.order.blamed = Blamed::default();
        self.order.classes = Class::empty();
    }
}

/// Queries a function's tables for reading. Its item is a [`View`].
#[derive(QueryData)]
pub struct BodyRef {
    pub ops: &'static Ops,
    pub shapes: &'static Shapes,
    pub operands: &'static Operands,
    pub attrs: &'static Attrs,
    pub flags: &'static InstFlags,
    pub order: &'static Order,
}

/// The entry point, which is all that is left after inlining.
pub fn entry_point<'a, 's>(functions: &Functions, bodies: &'a Query<'_, 's, BodyRef>) -> BodyRefItem<'a, 's> {
    bodies.get(functions.entity(FunctionId::ENTRY)).expect("a function entity")
}

/// Queries a function's tables for writing. Its item is a [`View`].
#[derive(QueryData)]
#[query_data(mutable)]
pub struct BodyMut {
    pub ops: &'static mut Ops,
    pub shapes: &'static mut Shapes,
    pub operands: &'static mut Operands,
    pub attrs: &'static mut Attrs,
    pub flags: &'static mut InstFlags,
    pub order: &'static mut Order,
}

impl BodyMutItem<'_, '_> {
    /// Exchanges the tables with those of `body`.
    pub fn swap(&mut self, body: &mut Body) {
        std::mem::swap(&mut *self.ops, &mut body.ops);
        std::mem::swap(&mut *self.shapes, &mut body.shapes);
        std::mem::swap(&mut *self.operands, &mut body.operands);
        std::mem::swap(&mut *self.attrs, &mut body.attrs);
        std::mem::swap(&mut *self.flags, &mut body.flags);
        std::mem::swap(&mut *self.order, &mut body.order);
    }
}

/// Borrowed tables of a function, however they are held.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub ops: &'a Ops,
    pub shapes: &'a Shapes,
    pub operands: &'a Operands,
    pub attrs: &'a Attrs,
    pub flags: &'a InstFlags,
    pub order: &'a Order,
}

macro_rules! views {
    ($($holder:ty),*) => {$(
        impl View for $holder {
            #[inline(always)]
            fn tables(&self) -> Tables<'_> {
                let Self { ops, shapes, operands, attrs, flags, order } = self;
                Tables { ops, shapes, operands, attrs, flags, order }
            }
        }
    )*};
}

views!(Body, Tables<'_>, BodyRefItem<'_, '_>, BodyMutItem<'_, '_>, BodyMutReadOnlyItem<'_, '_>);

/// Reads a function.
pub trait View {
    fn tables(&self) -> Tables<'_>;

    /// How many rows there are, dead ones included: the size for a side table.
    #[inline]
    fn rows(&self) -> usize {
        self.tables().ops.0.len()
    }

    /// The instructions in program order.
    #[inline]
    fn insts(&self) -> &[Inst] {
        &self.tables().order.insts
    }

    #[inline]
    fn classes(&self) -> Class {
        self.tables().order.classes
    }

    #[inline]
    fn op(&self, row: impl Row) -> Op {
        self.tables().ops.0[row.into()]
    }

    #[inline]
    fn shape(&self, row: impl Row) -> Shape {
        self.tables().shapes.0[row.into()]
    }

    #[inline]
    fn bits(&self, row: impl Row) -> u8 {
        self.shape(row).bits
    }

    #[inline]
    fn operands(&self, row: impl Row) -> &[Def] {
        self.tables().operands.get(row)
    }

    #[inline]
    fn operand(&self, row: impl Row, position: usize) -> Def {
        self.operands(row)[position]
    }

    /// The first `N` operands.
    #[inline]
    fn args<const N: usize>(&self, row: impl Row) -> [Def; N] {
        *self.operands(row).first_chunk().expect("the op has this many operands")
    }

    #[inline]
    fn attr<A: Attr>(&self, row: impl Row) -> A {
        A::unpack(self.tables().attrs.0[row.into()])
    }

    #[inline]
    fn flags(&self, row: impl Row) -> Flags {
        self.tables().flags.0[row.into()]
    }

    fn line(&self, inst: Inst) -> SourceLine {
        let lines = &self.tables().order.lines;
        lines[..lines.partition_point(|&(first, _)| first <= inst)].last().map_or_else(SourceLine::default, |run| run.1)
    }

    /// Notes that an instruction is the cause of an error, and gives the error back.
    #[cold]
    fn blame(&self, inst: Inst, error: crate::Error) -> crate::Error {
        self.tables().order.blamed.0.store(inst.0 + 1, Ordering::Relaxed);
        error
    }

    /// Where the instruction that an error was blamed on comes from.
    fn blamed_line(&self) -> Option<SourceLine> {
        self.tables().order.blamed.0.load(Ordering::Relaxed).checked_sub(1).map(|row| self.line(Inst(row)))
    }

    /// The operands of `def`, if `op` defines it.
    #[inline]
    fn matches<const N: usize>(&self, def: Def, op: Op) -> Option<[Def; N]> {
        (self.op(def) == op).then(|| self.args(def))
    }

    /// The bits of a scalar constant, zero-extended.
    #[inline]
    fn as_const(&self, def: Def) -> Option<u64> {
        (self.op(def) == Op::Const).then(|| self.attr(def))
    }

    /// The bits of a scalar constant, sign-extended.
    #[inline]
    fn as_signed(&self, def: Def) -> Option<i64> {
        self.as_const(def).map(|value| eval::sign_extend(value, self.bits(def)))
    }

    #[inline]
    fn as_float(&self, def: Def) -> Option<f64> {
        self.as_const(def).map(|value| eval::decode_float(value, self.bits(def)))
    }

    /// Whether a `break` is always taken.
    #[inline]
    fn always_breaks(&self, inst: Inst) -> bool {
        self.as_const(self.operand(inst, 0)) == Some(1)
    }

    /// The phis that follow the marker at this position in program order.
    #[inline]
    fn phis_after(&self, position: usize) -> &[Inst] {
        let rest = &self.insts()[position + 1..];
        &rest[..rest.iter().take_while(|&&inst| self.op(inst) == Op::Phi).count()]
    }

    /// The position of the marker that closes the region around `position`, or the end of the function.
    fn region_end(&self, position: usize) -> usize {
        self.region_end_within(position, usize::MAX).expect("a function ends")
    }

    /// The same, if that is no more than `distance` further on.
    fn region_end_within(&self, position: usize, distance: usize) -> Option<usize> {
        let (rest, mut depth) = (&self.insts()[position..], 0);
        let end = rest.iter().take(distance).position(|&inst| {
            match self.op(inst) {
                Op::Block | Op::If | Op::Loop => depth += 1,
                Op::Else | Op::EndBlock | Op::EndIf | Op::EndLoop if depth == 0 => return true,
                Op::EndBlock | Op::EndIf | Op::EndLoop => depth -= 1,
                _ => {}
            }
            false
        });
        end.or((rest.len() <= distance).then_some(rest.len())).map(|offset| position + offset)
    }

    /// The positions of an instruction's descriptors that may differ between lanes. One that came through a pointer may
    /// do so without saying it.
    #[inline]
    fn varying_handles(&self, inst: Inst) -> impl Iterator<Item = usize> {
        let handles = match self.op(inst) {
            Op::Tex | Op::ImplicitTex => 1 + usize::from(self.attr::<Tex>(inst).sources.contains(TexSources::SAMPLER)),
            Op::Resource | Op::Descriptor => 0,
            op => usize::from(op.is(Class::RESOURCE) || op == Op::AccelerationStructure),
        };
        (0..handles.min(self.operands(inst).len())).filter(move |&position| {
            let handle = self.operand(inst, position);
            match self.op(handle) {
                Op::Resource | Op::Descriptor => self.flags(handle).contains(Flags::NON_UNIFORM),
                Op::HeapResource | Op::HeapSampler => self.op(self.operand(handle, 0)) != Op::Const,
                op => op != Op::ReadFirstLane,
            }
        })
    }

    /// Whether an effect is known to leave buffers as they are, and to show no other invocation's writes to them.
    #[inline]
    fn spares_buffers(&self, inst: Inst) -> bool {
        match self.op(inst) {
            Op::StoreShared | Op::AtomicShared | Op::StoreScratch | Op::StoreOutput => true,
            Op::Barrier => !self.attr::<Barrier>(inst).modes.intersects(Modes::STORAGE | Modes::GLOBAL | Modes::IMAGE),
            _ => false,
        }
    }

    /// A mask of the bits of a scalar that may be set.
    #[inline]
    fn possible_ones(&self, def: Def) -> u64 {
        crate::op::known_bits::possible_ones(&self.tables(), def)
    }
}
