//! Cooperative matrices. A handle indexes the subgroup's matrices, and element `i` by rows belongs to lane `i % lanes`.

use tepui_core::op::{Cooperative, eval};
use tepui_core::shader::Deref;
use tepui_core::{Def, Inst, Op, View};

use super::memory::{Memories, Pointer};
use super::subgroup::{Subgroup, lanes};
use super::{GARBAGE, Step};
use crate::matrix;

/// The side of the matrices that a lowered product takes.
const SIDE: usize = 16;

impl Subgroup<'_> {
    /// An element of a matrix, as the lane that owns it sees it.
    fn element(&self, matrix: Def, index: usize) -> u64 {
        let elements = self.matrices.get(self.get(matrix, 0, index % self.width) as usize);
        elements.map_or(GARBAGE, |elements| elements.get(index).copied().unwrap_or(0))
    }

    pub fn cooperative(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let (code, attr, width) = (self.code, self.code.attr::<Cooperative>(inst), self.width);
        let (op, operands, scalar) = (code.op(inst), code.operands(inst), attr.matrix.scalar);
        let (columns, all) = (usize::from(attr.matrix.columns), eval::mask(scalar.bits));
        let count = usize::from(attr.matrix.rows) * columns;
        let needs_every_lane = matches!(op, Op::CooperativeLoad | Op::CooperativeStore | Op::CooperativeMulAdd);
        if needs_every_lane && lanes(self.active).count() != width {
            return Err("it needs every lane of the subgroup".into());
        }
        let own = |this: &Self, lane: usize| this.scalar(inst, 1, lane) as usize * width + lane;
        match op {
            Op::CooperativeLength => return self.define(inst, |_, _, _| Ok(count.div_ceil(width) as u64)),
            Op::CooperativeExtract => {
                return self.define(inst, |this, _, lane| Ok(this.element(operands[0], own(this, lane)) & all));
            }
            Op::CooperativeStore => {
                let store = |index| {
                    memories.store(self.place(inst, index), scalar.bits, self.element(operands[2], index) & all)
                };
                return (0..count).try_for_each(store);
            }
            _ => {}
        }
        let element = |index: usize| {
            let (lane, of) =
                (index % width, |position: usize| operands.get(position).map_or(0, |&it| self.element(it, index)));
            Ok(match op {
                Op::CooperativeLoad => memories.load(self.place(inst, index), scalar.bits)?,
                Op::CooperativeSplat => self.scalar(inst, 0, lane),
                Op::CooperativeInsert if own(self, lane) == index => self.scalar(inst, 2, lane),
                Op::CooperativeInsert => of(0),
                Op::CooperativeConvert => matrix::element(matrix::value(of(0), attr.operands[0]), scalar, false),
                Op::CooperativeMulAdd => {
                    let (depth, [a, b, c]) = (usize::from(attr.depth), attr.operands);
                    let places =
                        (0..depth).map(|term| [index / columns * depth + term, term * columns + index % columns]);
                    let factors = places.map(|places| [0, 1].map(|side| self.element(operands[side], places[side])));
                    matrix::mul_add(factors, of(2), [a, b, c, scalar], attr.saturates)
                }
                _ => eval::evaluate(attr.alu.ok_or("it names no op")?, scalar.bits, [0, 1, 2].map(|at| of(at) & all)),
            })
        };
        let elements = (0..count).map(element).collect::<Step<_>>()?;
        self.matrices.push(elements);
        self.define(inst, |this, _, _| Ok(this.matrices.len() as u64 - 1))
    }

    /// Where a load or a store finds an element.
    fn place(&self, inst: Inst, index: usize) -> Pointer {
        let (Cooperative { matrix, column_major, .. }, lane) = (self.code.attr(inst), index % self.width);
        let Deref { modes, ty, .. } = self.describe(self.code.operand(inst, 0));
        let (row, column) = (index as u64 / u64::from(matrix.columns), index as u64 % u64::from(matrix.columns));
        let (line, within) = if column_major { (column, row) } else { (row, column) };
        let stride = self.scalar(inst, 1, lane) * u64::from(self.program.layout.size(ty));
        self.pointer(modes, self.scalar(inst, 0, lane), lane)
            .plus(line * stride + within * u64::from(matrix.scalar.bytes()))
    }

    pub fn multiply_in_wave(&mut self, inst: Inst) -> Step {
        let (Cooperative { matrix, operands: types, saturates, .. }, operands) =
            (self.code.attr(inst), self.code.args::<3>(inst));
        if lanes(self.active).count() * usize::from(self.code.shape(inst).components) != SIDE * SIDE {
            return Err("it needs every lane of the subgroup that it was made for".into());
        }
        self.define(inst, |this, dword, lane| {
            let index = dword * this.width + lane;
            let read = |side: usize, lane: usize, term| {
                matrix::packed(|at| this.get(operands[side], at, lane), term, types[side])
            };
            let factors = (0..SIDE).map(|term| [read(0, index / SIDE, term), read(1, index % SIDE, term)]);
            let addend = this.get(operands[2], dword, lane);
            Ok(matrix::mul_add(factors, addend, [types[0], types[1], types[2], matrix.scalar], saturates))
        })
    }
}
