//! Expands matrix products.

use tepui_core::builder::Components;
use tepui_core::op::product_dimensions;
use tepui_core::{Builder, Class, Def, Edit, Progress, Rewriter, View, invalid};

/// Makes each column of a product a sum of the left factor's columns, scaled. The sums are fused unless it is exact.
pub fn lower_matrices(mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::MATRIX, |b, inst| {
        let [left, right] = b.args(inst);
        let scalars = |def: Def| b.shape(def).components;
        let [rows, terms, columns] = product_dimensions(scalars(left), scalars(right), scalars(inst.def()))
            .ok_or_else(|| invalid!("the factors of a matrix product do not fit"))?;
        let column = |column: u8| {
            let factors = |b: &mut Builder, term: u8| {
                let weight = b.extract(right, column * terms + term);
                (b.subvector(left, term * rows, rows), b.splat(weight, rows))
            };
            let (vector, weight) = factors(b, 0);
            (1..terms).fold(b.fmul(vector, weight), |sum, term| {
                let (vector, weight) = factors(b, term);
                b.mul_add(vector, weight, sum)
            })
        };
        let columns: Components = (0..columns).map(column).collect();
        Ok(Edit::Replace(b.concatenate(&columns)))
    })
}
