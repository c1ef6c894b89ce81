//! Storage images and texel buffers. An image, as a value, is the deref that it was loaded from.

use rspirv::spirv::{ImageOperands, Op as Spv};
use tepui_core::shader::{Deref, Image, Modes, Type};
use tepui_core::{Def, Flags, Op, Shape, View};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Ty, TypeKind};
use crate::reader::Reader;

/// An image, and the flags of an access to it.
#[derive(Clone, Copy)]
pub struct Handle {
    pub deref: Def,
    pub flags: Flags,
    pub image: Image,
}

const SCOPED: ImageOperands = ImageOperands::MAKE_TEXEL_AVAILABLE.union(ImageOperands::MAKE_TEXEL_VISIBLE);

/// The qualifiers that image operands ask for.
pub(super) fn access_of_texel(mask: ImageOperands) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::COHERENT, mask.intersects(SCOPED | ImageOperands::VOLATILE_TEXEL));
    flags.set(Flags::VOLATILE, mask.contains(ImageOperands::VOLATILE_TEXEL));
    flags.set(Flags::NON_TEMPORAL, mask.contains(ImageOperands::NONTEMPORAL));
    flags
}

impl Reader<'_> {
    #[inline]
    pub fn holds_images(&self, ty: Ty) -> bool {
        self.m[ty].leaves == 0 && self.types.handle_mode(self.m[ty].bare) == Some(Modes::IMAGE)
    }

    /// The qualifiers that a type of descriptor implies.
    pub fn texture_access(&self, ty: Ty) -> Flags {
        let is_texture = self.types.image(self.m[ty].bare).is_some_and(|image| image.sampled);
        if is_texture { Flags::READ_ONLY | Flags::REORDERABLE } else { Flags::empty() }
    }

    pub fn define_image(&mut self, id: Id, ty: Ty, deref: Def) -> Result {
        if !matches!(self.m[ty].kind, TypeKind::Image | TypeKind::SampledImage) {
            unsupported!("an array of images as a value");
        }
        self.m.define(id, Kind::Image, ty, deref.index(), deref)
    }

    pub fn descriptor(&mut self, id: Id) -> Result<Def> {
        self.m.type_of(id)?;
        let deref = self.m.expect(id, Kind::Image, "a descriptor from a variable or a parameter")?.def;
        Ok(self.marked(deref, id))
    }

    pub fn image(&mut self, id: Id) -> Result<Handle> {
        let deref = self.descriptor(id)?;
        self.handle(deref, id)
    }

    /// Makes a deref usable here. If `id` is marked as not uniform, so is the deref, which carries that into calls.
    pub(super) fn marked(&mut self, deref: Def, id: Id) -> Def {
        let deref = self.rebuild_deref(deref);
        let step = self.derefs.of(self.b, deref);
        let access = step.access | self.m.entry(id).flags & Flags::NON_UNIFORM;
        if access == step.access || self.b.op(deref) != Op::DerefArray {
            return deref;
        }
        let operands: [Def; 2] = self.b.args(deref);
        self.derefs.build(self.b, Op::DerefArray, &operands, Deref { access, ..step })
    }

    fn handle(&mut self, deref: Def, id: Id) -> Result<Handle> {
        let deref = self.marked(deref, id);
        let step = self.derefs.of(self.b, deref);
        let flags = step.access | self.m.entry(id).flags & Flags::NON_UNIFORM;
        match self.types[step.ty] {
            Type::Image(image) => Ok(Handle { deref, flags, image }),
            _ => bail!("%{id} is not an image"),
        }
    }

    /// Takes the image out of a sampled image.
    pub(super) fn read_image_alias(&mut self, i: Instruction) -> Result {
        let [ty, id, source] = i.operands()?;
        let ty = self.m.ty(ty)?;
        self.m.check_alike(self.m.type_of(source)?, ty)?;
        let deref = self.image(source)?.deref;
        let non_uniform = self.m.entry(source).flags & Flags::NON_UNIFORM;
        self.m.entry_mut(id)?.flags |= non_uniform;
        self.define_image(id, ty, deref)
    }

    /// Drops the components that the image has no use for, and adds the sample.
    fn coordinate(&mut self, image: Image, position: Id, sample: Option<Id>) -> Result<Def> {
        let position = self.integer(position)?;
        let position = self.b.i2i(position, 32);
        let mut components = self.b.components(position);
        let needed = usize::from(image.coordinates() - u8::from(image.multisampled));
        ensure!(components.len() >= needed, "the coordinate needs {needed} components");
        components.truncate(needed);
        match (image.multisampled, sample) {
            (true, Some(sample)) => components.push(self.index32(sample)?),
            (true, None) => bail!("the sample is missing"),
            (false, _) => {}
        }
        Ok(self.b.vec(&components))
    }

    /// The image and the coordinate of a read or a write, given its image operands.
    fn texel(&mut self, [image, position]: [Id; 2], operands: &[u32]) -> Result<(Handle, Def)> {
        // The format of what is bound decides how a channel is extended.
        const IGNORED: ImageOperands =
            ImageOperands::NON_PRIVATE_TEXEL.union(ImageOperands::SIGN_EXTEND).union(ImageOperands::ZERO_EXTEND);
        let mut handle = self.image(image)?;
        let mask = ImageOperands::from_bits_retain(operands.first().copied().unwrap_or(0));
        let known = SCOPED | IGNORED | ImageOperands::SAMPLE | ImageOperands::VOLATILE_TEXEL;
        if let Some(other) = (mask - known - ImageOperands::NONTEMPORAL).iter().next() {
            unsupported!("{other:?} on a storage image or a texel buffer");
        }
        handle.flags |= access_of_texel(mask);
        let sample = operands.get(1).copied().filter(|_| mask.contains(ImageOperands::SAMPLE));
        Ok((handle, self.coordinate(handle.image, position, sample)?))
    }

    pub(super) fn read_image_load(&mut self, i: Instruction) -> Result {
        let (handle, coordinate) = self.texel(i.words(3)?, i.rest(5))?;
        let shape = self.result_shape(i)?;
        ensure!(shape.bits == handle.image.texel.bits, "the result does not fit the image");
        let texel = self.b.emit(Op::LoadImageDeref, shape, &[handle.deref, coordinate], (), handle.flags);
        self.define(i, texel)
    }

    pub(super) fn read_image_store(&mut self, i: Instruction) -> Result {
        let (handle, coordinate) = self.texel(i.words(1)?, i.rest(4))?;
        let texel = self.value(i.word(3)?)?;
        ensure!(!handle.image.sampled, "a uniform texel buffer is written");
        ensure!(self.b.bits(texel) == handle.image.texel.bits, "the texel does not fit the image");
        self.b.emit(Op::StoreImageDeref, Shape::VOID, &[handle.deref, coordinate, texel], (), handle.flags);
        Ok(())
    }

    pub(super) fn read_image_query(&mut self, op: Spv, i: Instruction) -> Result {
        let Handle { deref, flags, image } = self.image(i.word(3)?)?;
        let (op, components) = match op {
            Spv::ImageQuerySize => (Op::ImageSizeDeref, image.axes()),
            _ if image.multisampled => (Op::ImageSamplesDeref, 1),
            _ => bail!("the image is not multisampled"),
        };
        let answer = self.b.emit(op, Shape::new(32, components), &[deref], (), flags & Flags::NON_UNIFORM);
        let answer = self.b.u2u(answer, self.result_shape(i)?.bits);
        self.define(i, answer)
    }

    pub(super) fn read_texel_pointer(&mut self, i: Instruction) -> Result {
        let [ty, id, pointer, position, sample] = i.operands()?;
        let (ty, deref) = (self.m.ty(ty)?, self.pointer(pointer)?);
        let Handle { deref, image, .. } = self.handle(deref, pointer)?;
        ensure!(!image.sampled, "a uniform texel buffer has no texel pointers");
        let shape = self.m[self.m.pointee(ty)?].shape;
        ensure!(shape == Shape::scalar(image.texel.bits), "the result does not fit the image");
        let coordinate = self.coordinate(image, position, Some(sample))?;
        self.m.define(id, Kind::Texel, ty, coordinate.index(), deref)
    }

    /// The image and the coordinate that a texel pointer names.
    pub(super) fn texel_pointer(&mut self, id: Id) -> Result<(Handle, Def)> {
        self.m.type_of(id)?;
        let entry = *self.m.entry(id);
        Ok((self.handle(entry.def, id)?, self.in_scope(Def(entry.data))))
    }
}
