//! Turns copies of bytes into loads and stores.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::shader::{Deref, Derefs, Step, Types};
use tepui_core::{Builder, Class, Def, Edit, Flags, Op, Progress, Result, Rewriter, Shape, View, invalid};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The most bytes in one access: 1, 2, 4, 8 or 16.
    widest: u32,
    /// A constant size that takes more accesses of that width than this is copied by a loop.
    longest_unrolled: u16,
}

impl Default for Options {
    fn default() -> Options {
        Options { widest: 16, longest_unrolled: 8 }
    }
}

/// Replaces each `memcpy_deref` by accesses through casts: the widest that fit, and then narrower ones for the rest.
/// They are no more aligned than the pointers, which `lower_mem_access_bit_sizes` deals with.
pub fn lower_memcpy(
    options: InMut<Options>,
    shader: Single<(&mut Types, &mut Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut types, mut derefs) = shader.into_inner();
    let widest = options.widest;
    if !widest.is_power_of_two() || widest > 16 {
        return Err(invalid!("`widest` of `lower_memcpy` must be 1, 2, 4, 8 or 16"));
    }
    rewriter.edit(Class::MEMCPY, |b, inst| {
        let [destination, source, size] = b.args(inst);
        let mut bytes =
            Bytes { types: &mut types, derefs: &mut derefs, sides: [destination, source], flags: b.flags(inst) };
        let whole = b.and(size, !(widest - 1));
        match b.as_const(whole).filter(|&whole| whole / u64::from(widest) <= options.longest_unrolled.into()) {
            Some(whole) => (0..whole as u32).step_by(widest as usize).try_for_each(|offset| {
                let offset = b.u32(offset);
                bytes.copy(b, offset, widest)
            })?,
            None => {
                let zero = b.u32(0);
                let label = b.begin_loop(&[zero], Flags::DONT_UNROLL);
                let index = b.results()[0];
                let offset = b.imul(index, widest);
                let done = b.uge(offset, whole);
                b.break_if(label, done, &[]);
                bytes.copy(b, offset, widest)?;
                let next = b.iadd(index, 1);
                b.end_loop(&[next]);
            }
        }
        // Each lower bit of the size stands for one more access, which comes after those for the bits above it.
        for width in (0..widest.ilog2()).rev().map(|bit| 1u32 << bit) {
            let (bit, mut outcome) = (b.and(size, width), Ok(()));
            let is_needed = b.ine(bit, 0);
            b.if_then(is_needed, |b| {
                let offset = b.and(size, !(2 * width - 1));
                outcome = bytes.copy(b, offset, width);
            });
            outcome?;
        }
        Ok(Edit::Remove)
    })
}

struct Bytes<'a> {
    types: &'a mut Types,
    derefs: &'a mut Derefs,
    sides: [Def; 2],
    flags: Flags,
}

impl Bytes<'_> {
    /// Copies the `width` bytes at `offset`.
    fn copy(&mut self, b: &mut Builder, offset: Def, width: u32) -> Result<()> {
        let byte = self.types.of_shape(Shape::scalar(8));
        let piece = self.types.of_shape(Shape::new(8 * width.min(4) as u8, width.div_ceil(4) as u8));
        let [destination, source] = self.sides.map(|side| {
            let cast = Deref { step: Step::Cast { align: 1 }, ty: byte, ..self.derefs.of(b, side) };
            let start = self.derefs.build(b, Op::DerefCast, &[side], cast);
            let step = Deref { step: Step::PtrAsArray { stride: 1 }, ..cast };
            let stepped = self.derefs.build(b, Op::DerefPtrAsArray, &[start, offset], step);
            self.derefs.build(b, Op::DerefCast, &[stepped], Deref { ty: piece, ..cast })
        });
        let value = self.derefs.load(b, self.types, source, self.flags)?;
        self.derefs.store(b, destination, value, self.flags);
        Ok(())
    }
}
