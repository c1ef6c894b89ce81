//! Checks the instructions that use an image against its type.

use super::{Check, Function};
use crate::op::ImageAccess;
use crate::shader::{Deref, Modes, Type};
use crate::{Class, Inst, Op, Shape, View};

impl Function<'_> {
    pub(super) fn check_image(self, inst: Inst) -> Check {
        let (code, op) = (self.code, self.code.op(inst));
        let image = if op.is(Class::RESOURCE) {
            code.attr::<ImageAccess>(inst).image
        } else {
            let Deref { ty, modes, .. } = self.shader.derefs.of(code, code.operand(inst, 0));
            match self.shader.types[ty] {
                Type::Image(image) if modes == Modes::IMAGE => image,
                _ => return Err("its deref does not point at an image".to_owned()),
            }
        };
        ensure!(image.is_possible(), "its image cannot have layers or samples");
        ensure!(!image.sampled || !op.is(Class::EFFECT), "it writes a sampled image");
        if let Some(&coordinate) = code.operands(inst).get(1) {
            let needed = Shape::new(32, image.coordinates());
            ensure!(code.shape(coordinate) == needed, "its coordinate must be {needed}");
        }
        let shape = code.shape(code.operands(inst).get(2).copied().unwrap_or(inst.def()));
        let fits = match op {
            Op::ImageSize | Op::ImageSizeDeref => shape == Shape::new(32, image.axes()),
            Op::ImageSamples | Op::ImageSamplesDeref => shape == Shape::B32 && image.multisampled,
            Op::AtomicImage | Op::AtomicImageDeref => shape == Shape::scalar(image.texel.bits),
            _ => shape.bits == image.texel.bits && shape.components <= 4,
        };
        ensure!(fits, "{shape} does not fit its image");
        Ok(())
    }
}
