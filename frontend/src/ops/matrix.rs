//! Matrices, as lists of columns.

use arrayvec::ArrayVec;
use rspirv::spirv::Op as Spv;
use tepui_core::shader::Type;
use tepui_core::{Builder, Def, Op, Shape, View};

use super::math;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::reader::Reader;

/// The columns of a matrix, or the scalars of a row or a column.
pub type Line = ArrayVec<Def, 4>;

impl Reader<'_> {
    pub(super) fn columns(&mut self, id: Id) -> Result<Line> {
        let (ty, base) = (self.m.type_of(id)?, self.scratch.stack.len());
        ensure!(matches!(self.types[self.m[ty].bare], Type::Matrix { .. }), "%{id} is not a matrix");
        self.push_leaves(id, ty)?;
        Ok(self.scratch.stack.drain(base..).collect())
    }

    pub(super) fn read_matrix_op(&mut self, op: Spv, i: Instruction) -> Result {
        let first = i.word(3)?;
        let result: Line = match op {
            Spv::Transpose => self.columns(first).map(|columns| transpose(self.b, &columns))?,
            Spv::MatrixTimesScalar => {
                let columns = self.columns(first)?;
                let scalar = self.shaped(i.word(4)?, Shape::scalar(self.b.bits(columns[0])))?;
                columns.iter().map(|&column| math::scale(self.b, column, scalar)).collect()
            }
            Spv::VectorTimesMatrix => {
                let columns = self.columns(i.word(4)?)?;
                let vector = self.shaped(first, self.b.shape(columns[0]))?;
                let row = product(self.b, &[vector], &columns, [1, columns.len() as u8])?;
                Line::from_iter([row])
            }
            Spv::OuterProduct => {
                let (column, row) = (self.float(first)?, self.float(i.word(4)?)?);
                ensure!(self.b.bits(column) == self.b.bits(row), "the operands differ in size");
                let size = [column, row].map(|vector| self.b.shape(vector).components);
                let whole = product(self.b, &[column], &[row], size)?;
                split(self.b, whole, size)
            }
            _ => {
                let (columns, second) = (self.columns(first)?, i.word(4)?);
                let vectors = match op {
                    Spv::MatrixTimesVector => Line::from_iter([self.value(second)?]),
                    _ => self.columns(second)?,
                };
                let needed = Shape::new(self.b.bits(columns[0]), columns.len() as u8);
                ensure!(self.b.shape(vectors[0]) == needed, "the operands do not fit each other");
                let size = [self.b.shape(columns[0]).components, vectors.len() as u8];
                let whole = product(self.b, &columns, &vectors, size)?;
                split(self.b, whole, size)
            }
        };
        self.define_checked(i, &result)
    }

    /// The scalars of a square matrix, by columns.
    pub(super) fn square_matrix(&mut self, id: Id) -> Result<Square> {
        let columns = self.columns(id)?;
        ensure!(columns.len() == self.b.shape(columns[0]).components.into(), "%{id} is not square");
        Ok(Square(columns.iter().map(|&column| self.b.components(column).into_iter().collect()).collect()))
    }
}

fn transpose(b: &mut Builder, columns: &[Def]) -> Line {
    let rows = b.shape(columns[0]).components;
    let row = |index| {
        let scalars: Line = columns.iter().map(|&column| b.extract(column, index)).collect();
        b.vec(&scalars)
    };
    (0..rows).map(row).collect()
}

/// The product of two lists of columns as one value, which `lower_matrices` expands.
fn product(b: &mut Builder, left: &[Def], right: &[Def], [rows, columns]: [u8; 2]) -> Result<Def> {
    let is_short = |&column: &Def| b.shape(column).components <= 4 && b.bits(column) > 8;
    ensure!(left.iter().chain(right).all(is_short), "a matrix is not of floats, or has more than four rows or columns");
    let factors = [b.concatenate(left), b.concatenate(right)];
    let shape = Shape::new(b.bits(left[0]), rows * columns);
    Ok(b.emit(Op::MatrixMultiply, shape, &factors, (), b.float_flags))
}

fn split(b: &mut Builder, matrix: Def, [rows, columns]: [u8; 2]) -> Line {
    (0..columns).map(|column| b.subvector(matrix, column * rows, rows)).collect()
}

pub struct Square(ArrayVec<Line, 4>);

impl Square {
    pub fn determinant(&self, b: &mut Builder) -> Def {
        self.minor(b, self.all(), self.all())
    }

    /// The adjugate over the determinant. The builder finds the minors that they share.
    pub fn inverse(&self, b: &mut Builder) -> Line {
        let determinant = self.determinant(b);
        let factor = b.frcp(determinant);
        let column = |column: usize| {
            let cofactor = |row: usize| {
                let minor = self.minor(b, self.all() & !(1 << row), self.all() & !(1 << column));
                if (row + column).is_multiple_of(2) { minor } else { b.fneg(minor) }
            };
            let cofactors: Line = (0..self.0.len()).map(cofactor).collect();
            let cofactors = b.vec(&cofactors);
            math::scale(b, cofactors, factor)
        };
        (0..self.0.len()).map(column).collect()
    }

    fn all(&self) -> u8 {
        (1 << self.0.len()) - 1
    }

    /// The determinant of these sets of columns and rows, expanded along the first column.
    fn minor(&self, b: &mut Builder, columns: u8, rows: u8) -> Def {
        let (column, others) = (&self.0[columns.trailing_zeros() as usize], columns & (columns - 1));
        if others == 0 {
            return column[rows.trailing_zeros() as usize];
        }
        let mut sum = None;
        for (place, row) in (0..self.0.len()).filter(|row| rows >> row & 1 == 1).enumerate() {
            let rest = self.minor(b, others, rows & !(1 << row));
            let product = b.fmul(column[row], rest);
            let term = if place.is_multiple_of(2) { product } else { b.fneg(product) };
            sum = Some(sum.map_or(term, |sum| b.fadd(sum, term)));
        }
        sum.expect("there are as many rows as columns")
    }
}
