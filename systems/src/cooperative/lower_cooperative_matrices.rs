//! Turns each cooperative matrix into the vector that a lane holds of it.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use tepui_core::body::Tables;
use tepui_core::builder::Components;
use tepui_core::op::{Cooperative, SystemValue};
use tepui_core::shader::{
    CooperativeMatrix, Deref, Derefs, Info, MatrixUse, Opaque, Scalar, ScalarKind, Step, Type, Types,
};
use tepui_core::{Builder, Class, Copier, Def, Flags, Inst, Op, Progress, Result, Rewriter, Shape, TypeId, View};
use tepui_core::{invalid, unsupported};

use super::handles::Handles;
use super::layout::{Layout, SIDE};
use crate::io::system_values::SystemValues;

#[derive(Default)]
pub struct Scratch {
    copier: Copier,
    handles: Handles,
}

/// Gives each lane its part of every 16 x 16 matrix, as gfx1100 lays them out. Loads, stores and arithmetic then work
/// on elements, and a product becomes `wave_matrix_mul_add`. Calls must be gone, and matrices out of variables.
pub fn lower_cooperative_matrices(
    shader: Single<(&Info, &mut Types, &mut Derefs)>,
    mut rewriter: Rewriter,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (info, mut types, mut derefs) = shader.into_inner();
    let Scratch { copier, handles } = &mut *scratch;
    let mut progress = false;
    for function in rewriter.functions().ids() {
        if rewriter.body(function).classes().contains(Class::COOPERATIVE) {
            progress = true;
            rewriter.build(function, |b, sources| {
                let body = sources.get(function);
                let source = &body.tables();
                Lowering { b, source, copier, handles, info, types: &mut types, derefs: &mut derefs }.run()
            })?;
        }
    }
    Ok(progress)
}

struct Lowering<'a> {
    b: &'a mut Builder,
    source: &'a Tables<'a>,
    copier: &'a mut Copier,
    handles: &'a mut Handles,
    info: &'a Info,
    types: &'a mut Types,
    derefs: &'a mut Derefs,
}

impl Lowering<'_> {
    fn run(&mut self) -> Result<()> {
        let source = self.source;
        self.copier.start(source);
        self.handles.link(source);
        for &inst in source.insts() {
            let op = source.op(inst);
            if op.is(Class::COOPERATIVE)
                && !matches!(op, Op::CooperativeLength | Op::CooperativeExtract | Op::CooperativeStore)
            {
                let layout = self.layout(source.attr::<Cooperative>(inst).matrix)?;
                self.handles.set_shape(inst.def(), layout.shape());
            }
        }
        let (mut position, mut operands) = (0, Vec::new());
        while let Some(&inst) = source.insts().get(position) {
            let op = source.op(inst);
            if !op.is(Class::CONTROL) {
                self.instruction(inst, op)?;
                position += 1;
                continue;
            }
            operands.clear();
            if self.b.is_reachable() {
                let (phis, values) = self.handles.edge(source, position);
                let conditions = &source.operands(inst)[..source.operands(inst).len() - values.len()];
                operands.extend(conditions.iter().map(|&condition| self.copier.get(self.b, source, condition)));
                for (phi, &value) in phis.iter().zip(values) {
                    operands.push(match self.handles.shape(phi.def()) {
                        Some(shape) => self.part(value, shape)?,
                        None => self.copier.get(self.b, source, value),
                    });
                }
            }
            position = self.copier.step_with(self.b, source, position, &operands);
        }
        Ok(())
    }

    fn layout(&self, matrix: CooperativeMatrix) -> Result<Layout> {
        Layout::of(matrix, self.info.subgroup_size)
    }

    /// The lane's part of a matrix.
    fn part(&mut self, handle: Def, shape: Shape) -> Result<Def> {
        let copy = self.copier.get(self.b, self.source, handle);
        Ok(match self.b.op(copy) {
            _ if self.b.shape(copy) == shape => copy,
            Op::Const => {
                let zero = self.b.u32(0);
                self.b.splat(zero, shape.components)
            }
            // Nothing but undefined values reaches it.
            Op::Undef | Op::Phi if self.b.shape(copy) == Shape::B32 => self.b.undef(shape),
            _ => return Err(invalid!("a value is used as a cooperative matrix of another type")),
        })
    }

    fn elements(&mut self, handle: Def, layout: Layout) -> Result<Components> {
        let part = self.part(handle, layout.shape())?;
        Ok(layout.unpack(self.b, part))
    }

    fn instruction(&mut self, inst: Inst, op: Op) -> Result<()> {
        let (source, operands) = (self.source, self.source.operands(inst));
        self.b.inherit_line(source, inst);
        let result = if op.is(Class::COOPERATIVE) {
            self.b.float_flags = source.flags(inst) & (Flags::EXACT | Flags::PRESERVE);
            self.cooperative(inst, op)?
        } else if let Some(shape) = self.handles.shape(inst.def()).filter(|_| op == Op::Select) {
            let condition = self.copier.get(self.b, source, operands[0]);
            let condition = self.b.splat(condition, shape.components);
            let (first, second) = (self.part(operands[1], shape)?, self.part(operands[2], shape)?);
            self.b.select(condition, first, second)
        } else if self.moves_matrix(inst, op) || operands.iter().any(|&operand| self.handles.shape(operand).is_some()) {
            return Err(unsupported!("a cooperative matrix that has to stay in memory, or is passed to a function"));
        } else {
            self.copier.copy(self.b, source, inst);
            return Ok(());
        };
        self.copier.set(inst, result);
        Ok(())
    }

    fn moves_matrix(&self, inst: Inst, op: Op) -> bool {
        matches!(op, Op::LoadDeref | Op::StoreDeref)
            && matches!(
                self.types[self.derefs.of(self.source, self.source.operand(inst, 0)).ty],
                Type::Opaque(Opaque::Matrix(_))
            )
    }

    fn cooperative(&mut self, inst: Inst, op: Op) -> Result<Def> {
        let (source, attr) = (self.source, self.source.attr::<Cooperative>(inst));
        let (layout, operands) = (self.layout(attr.matrix)?, source.operands(inst));
        let elements: Components = match op {
            Op::CooperativeLength => return Ok(self.b.u32(layout.length.into())),
            Op::CooperativeLoad | Op::CooperativeStore => return self.transfer(inst, attr, layout),
            Op::CooperativeMulAdd => return self.product(inst, attr),
            Op::CooperativeSplat => {
                let element = self.copier.get(self.b, source, operands[0]);
                (0..layout.length).map(|_| element).collect()
            }
            Op::CooperativeExtract | Op::CooperativeInsert => {
                let elements = self.elements(operands[0], layout)?;
                let (vector, index) = (self.b.vec(&elements), self.copier.get(self.b, source, operands[1]));
                let Some(&element) = operands.get(2) else { return Ok(self.b.extract_dynamic(vector, index)) };
                let element = self.copier.get(self.b, source, element);
                let vector = self.b.insert_dynamic(vector, index, element);
                self.b.components(vector)
            }
            Op::CooperativeConvert => {
                let (from, to) = (attr.operands[0], attr.matrix.scalar);
                let elements =
                    self.elements(operands[0], self.layout(CooperativeMatrix { scalar: from, ..attr.matrix })?)?;
                elements.iter().map(|&element| convert(self.b, element, from, to)).collect::<Result<_>>()?
            }
            _ => {
                let alu = attr.alu.ok_or_else(|| invalid!("`cooperative_alu` names no op"))?;
                let all: ArrayVec<_, 3> =
                    operands.iter().map(|&it| self.elements(it, layout)).collect::<Result<_>>()?;
                let apply =
                    |at| self.b.alu(alu, &all.iter().map(|elements| elements[at]).collect::<ArrayVec<Def, 3>>());
                (0..usize::from(layout.length)).map(apply).collect()
            }
        };
        Ok(layout.pack(self.b, &elements))
    }

    fn product(&mut self, inst: Inst, attr: Cooperative) -> Result<Def> {
        let (mut parts, roles) = (ArrayVec::<Def, 3>::new(), [MatrixUse::A, MatrixUse::B, MatrixUse::Accumulator]);
        for ((&operand, scalar), role) in self.source.operands(inst).iter().zip(attr.operands).zip(roles) {
            let columns = if role == MatrixUse::A { attr.depth } else { attr.matrix.columns };
            let layout = self.layout(CooperativeMatrix { scalar, role, columns, ..attr.matrix })?;
            parts.push(self.part(operand, layout.shape())?);
        }
        Ok(self.b.emit(Op::WaveMatrixMulAdd, self.layout(attr.matrix)?.shape(), &parts, attr, Flags::empty()))
    }

    /// A load or a store. Memory holds lines, which are rows or columns, a stride apart.
    fn transfer(&mut self, inst: Inst, attr: Cooperative, layout: Layout) -> Result<Def> {
        let (source, flags) = (self.source, self.source.flags(inst));
        let [start, stride] = source.args(inst).map(|operand| self.copier.get(self.b, source, operand));
        let stored = source.operands(inst).get(2).map(|&matrix| self.part(matrix, layout.shape())).transpose()?;
        let values = SystemValues { info: self.info, largest_dispatch: [u32::MAX; 3] };
        let lane = values.scalar(self.b, SystemValue::SubgroupInvocation, 0, 32);
        let own = self.b.and(lane, u32::from(SIDE - 1));
        // A lane has a row of the first factor, and all or part of a column of the others.
        let has_own_line = attr.column_major != (attr.matrix.role == MatrixUse::A);
        let is_contiguous = has_own_line && layout.is_factor;
        let (piece, count) = match is_contiguous {
            true => (Shape::new(32, 4), layout.shape().components / 4),
            false => (Shape::scalar(layout.bits), layout.length),
        };
        let stored: Components = match stored {
            Some(part) if is_contiguous => (0..count).map(|at| self.b.subvector(part, 4 * at, 4)).collect(),
            Some(part) => layout.unpack(self.b, part),
            None => Components::new(),
        };
        let first = if layout.is_factor { self.b.u32(0) } else { self.b.udiv(lane, u32::from(SIDE)) };
        let mut loaded = Components::new();
        for at in 0..count {
            let other = self.b.iadd(first, u32::from(at * (SIDE / layout.length)));
            let (line, within) = if has_own_line { (own, other) } else { (other, own) };
            let offset = self.b.imul(line, stride);
            let line = self.step(start, self.derefs.of(self.b, start).ty, offset)?;
            let ty = self.types.of_shape(piece);
            let place = self.step(line, ty, within)?;
            match stored.get(usize::from(at)) {
                Some(&value) => self.derefs.store(self.b, place, value, flags),
                None => loaded.push(self.derefs.load(self.b, self.types, place, flags)?),
            }
        }
        Ok(match loaded[..] {
            [] => Def::NONE,
            _ if is_contiguous => self.b.concatenate(&loaded),
            _ => layout.pack(self.b, &loaded),
        })
    }

    /// Takes a pointer as one to an array of this type, and indexes that.
    fn step(&mut self, pointer: Def, ty: TypeId, index: Def) -> Result<Def> {
        let shape = self.types.shape(ty).ok_or_else(|| invalid!("a cooperative matrix lies in an aggregate"))?;
        let deref = Deref { step: Step::Cast { align: 0 }, ty, ..self.derefs.of(self.b, pointer) };
        let cast = self.derefs.build(self.b, Op::DerefCast, &[pointer], deref);
        let step = Step::PtrAsArray { stride: shape.total_bits() / 8 };
        Ok(self.derefs.build(self.b, Op::DerefPtrAsArray, &[cast, index], Deref { step, ..deref }))
    }
}

fn convert(b: &mut Builder, value: Def, from: Scalar, to: Scalar) -> Result<Def> {
    use ScalarKind::{Float, Signed, Unsigned};
    Ok(match (from.kind, to.kind) {
        (Float, Float) => b.f2f(value, to.bits),
        (Float, Unsigned) => b.f2u(value, to.bits),
        (Float, Signed) => b.f2i(value, to.bits),
        (Unsigned, Float) => b.u2f(value, to.bits),
        (Signed, Float) => b.i2f(value, to.bits),
        (Unsigned, Signed | Unsigned) => b.u2u(value, to.bits),
        (Signed, Signed | Unsigned) => b.i2i(value, to.bits),
        _ => return Err(unsupported!("converting a cooperative matrix to or from bfloat16")),
    })
}
