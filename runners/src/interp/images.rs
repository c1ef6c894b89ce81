//! Storage images and texel buffers.

use tepui_core::op::{ImageAccess, Memory};
use tepui_core::shader::{Dim, Image, ScalarKind};
use tepui_core::{Class, Def, Inst, Op, View};

use super::Step;
use super::memory::{Memories, after_atomic};
use super::subgroup::{Subgroup, lanes};
use crate::dispatch::Grid;

impl Subgroup<'_> {
    pub fn access_image(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let (code, is_deref) = (self.code, self.code.op(inst).is(Class::DEREF_ACCESS));
        let access = if is_deref {
            let image = self.program.shader.types.image(self.describe(code.operand(inst, 0)).ty);
            ImageAccess { image: image.ok_or("it has no image")?, atomic: code.attr::<Memory>(inst).atomic }
        } else {
            code.attr(inst)
        };
        for lane in lanes(self.active) {
            if code.operands(inst).len() > 2 && memories.interface.is_discarded(self.invocation(lane)) {
                continue;
            }
            let (grid, bytes) = memories.image(self.resource_of(code.operand(inst, 0), lane))?;
            if access.image.texel.bits != 32 {
                return Err("its channels are not of 32 bits".to_owned());
            }
            check_bound(access, grid)?;
            let result = match code.op(inst) {
                Op::ImageSize | Op::ImageSizeDeref => size(access.image, grid),
                Op::ImageSamples | Op::ImageSamplesDeref => [grid.samples; 4],
                _ => self.access_texel(inst, access, grid, bytes, lane),
            };
            for (component, &value) in result.iter().enumerate().take(code.shape(inst).components.into()) {
                self.set(inst, component, lane, value.into());
            }
        }
        Ok(())
    }

    /// One lane's value, followed by zeros.
    pub fn vector(&self, def: Def, lane: usize) -> [u32; 4] {
        let components = usize::from(self.code.shape(def).components);
        std::array::from_fn(|component| if component < components { self.get(def, component, lane) as u32 } else { 0 })
    }

    /// Returns what was there.
    fn access_texel(&self, inst: Inst, access: ImageAccess, grid: Grid, bytes: &mut [u8], lane: usize) -> [u32; 4] {
        let (image, operands) = (access.image, self.code.operands(inst));
        let mut coordinate = self.vector(operands[1], lane);
        let last = usize::from(image.coordinates()) - 1;
        let sample = if image.multisampled { std::mem::take(&mut coordinate[last]) } else { 0 };
        let [x, y, z, _] = coordinate;
        let Some(offset) = grid.offset(if image.dim == Dim::One { [x, 0, y] } else { [x, y, z] }, sample) else {
            return grid.format.decode(0);
        };
        let texel = &mut bytes[offset..][..grid.format.bytes()];
        let old = grid.format.read(texel);
        if let Some(&value) = operands.get(2) {
            let mut new = self.vector(value, lane);
            if let Some(op) = access.atomic {
                let expected = operands.get(3).map_or(0, |&expected| self.get(expected, 0, lane));
                new[0] = after_atomic(op, 32, [old[0].into(), new[0].into(), expected]) as u32;
            }
            grid.format.write(new, texel);
        }
        old
    }
}

pub(super) fn size(image: Image, Grid { extent: [width, height, layers], .. }: Grid) -> [u32; 4] {
    match image.dim {
        Dim::One => [width, layers, 0, 0],
        Dim::Cube => [width, height, layers / 6, 0],
        _ => [width, height, layers, 0],
    }
}

/// Vulkan leaves the result undefined if what is bound differs from what the shader declares.
pub(super) fn check_bound(ImageAccess { image, atomic }: ImageAccess, grid: Grid) -> Step {
    let is_integer = grid.format.numeric.is_integer();
    let faults = [
        (
            image.dim != grid.dim && (image.dim, grid.dim) != (Dim::Subpass, Dim::Two),
            "the bound image has another dimension",
        ),
        (image.multisampled != (grid.samples > 1), "only one of it and the bound image is multisampled"),
        (is_integer == (image.texel.kind == ScalarKind::Float), "only one of it and the bound image has integers"),
        (atomic.is_some() && grid.format.widths != [32], "the bound image has not one channel of 32 bits"),
    ];
    faults.into_iter().find(|&(applies, _)| applies).map_or(Ok(()), |(_, fault)| Err(fault.to_owned()))
}
