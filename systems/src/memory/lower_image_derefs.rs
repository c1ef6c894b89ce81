//! Replaces the derefs of images by resources.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use tepui_core::builder::Components;
use tepui_core::op::{ImageAccess, Memory, TexInst, TexSources};
use tepui_core::shader::{Derefs, Modes, Step, Types, Variables};
use tepui_core::{Builder, Class, Def, Edit, Flags, Inst, Op, Progress, Result, Rewriter, Shape, View};
use tepui_core::{invalid, unsupported};

use super::address::resource;

/// Makes each use of an image name a resource, and carry the image's type and the qualifiers of the path. A store
/// loses the channels that the declared format lacks. Calls must be gone.
pub fn lower_image_derefs(shader: Single<(&Types, &Variables, &Derefs)>, mut rewriter: Rewriter) -> Progress {
    let (types, variables, derefs) = *shader;
    let lowering = Lowering { types, variables, derefs };
    rewriter.edit(Class::DEREF | Class::IMAGE | Class::TEXTURE | Class::RAY | Class::CALL, |b, inst| {
        let is_image = |&def: &Def| b.op(def).is(Class::DEREF) && derefs.of(b, def).modes == Modes::IMAGE;
        match b.op(inst) {
            Op::Call if b.operands(inst).iter().any(is_image) => Err(unsupported!("call of a function with an image")),
            Op::TexDeref | Op::ImplicitTexDeref => lowering.tex(b, inst).map(Edit::Replace),
            Op::AccelerationStructureDeref => {
                let resource = lowering.resource(b, b.operand(inst, 0), b.flags(inst))?;
                Ok(Edit::Replace(b.emit(Op::AccelerationStructure, Shape::B64, &[resource], (), b.flags(inst))))
            }
            op if op.class().contains(Class::IMAGE | Class::DEREF_ACCESS) => {
                lowering.access(b, inst).map(Edit::Replace)
            }
            // Its row stays, for its users to read.
            _ if is_image(&inst.def()) => Ok(Edit::Remove),
            _ => Ok(Edit::Keep),
        }
    })
}

struct Lowering<'a> {
    types: &'a Types,
    variables: &'a Variables,
    derefs: &'a Derefs,
}

impl Lowering<'_> {
    fn access(&self, b: &mut Builder, inst: Inst) -> Result<Def> {
        let mut operands: ArrayVec<Def, 4> = b.operands(inst).iter().copied().collect();
        let deref = self.derefs.of(b, operands[0]);
        let image = self.types.image(deref.ty).ok_or_else(|| invalid!("a deref does not point at an image"))?;
        let flags = b.flags(inst) | deref.access;
        operands[0] = self.resource(b, operands[0], flags)?;
        let op = match b.op(inst) {
            Op::LoadImageDeref => Op::LoadImage,
            Op::StoreImageDeref if b.shape(operands[2]).components <= image.format.channels() => Op::StoreImage,
            Op::StoreImageDeref => {
                let channels: Components = (0..image.format.channels()).map(|at| b.extract(operands[2], at)).collect();
                operands[2] = b.vec(&channels);
                Op::StoreImage
            }
            Op::AtomicImageDeref => Op::AtomicImage,
            Op::ImageSizeDeref => Op::ImageSize,
            _ => Op::ImageSamples,
        };
        let atomic = b.attr::<Memory>(inst).atomic;
        Ok(b.emit(op, b.shape(inst), &operands, ImageAccess { image, atomic }, flags))
    }

    fn tex(&self, b: &mut Builder, inst: Inst) -> Result<Def> {
        let mut tex = TexInst::read(b, inst).expect("a texture instruction");
        let mut flags = tex.flags;
        let mut lower = |deref: Def| {
            let access = self.derefs.of(b, deref).access | tex.flags;
            flags |= access & Flags::NON_UNIFORM;
            self.resource(b, deref, access)
        };
        let (image, sampler) = (lower(tex.handle)?, tex[TexSources::SAMPLER].map(&mut lower).transpose()?);
        (tex.handle, tex.flags) = (image, flags);
        tex[TexSources::SAMPLER] = sampler;
        Ok(tex.emit(b))
    }

    /// Arrays of arrays are one array of descriptors.
    fn resource(&self, b: &mut Builder, mut deref: Def, flags: Flags) -> Result<Def> {
        // A function that is given a combined image takes it as a sampler too.
        while let Some([whole]) = b.matches(deref, Op::DerefCast)
            && b.op(whole).is(Class::DEREF)
        {
            deref = whole;
        }
        let (mut element, mut stride) = (b.u32(0), 1u32);
        while b.op(deref) == Op::DerefArray {
            let index = b.i2i(b.operand(deref, 1), 32);
            let scaled = b.imul(index, stride);
            element = b.iadd(element, scaled);
            deref = b.operand(deref, 0);
            stride = stride.wrapping_mul(self.types.length(self.derefs.of(b, deref).ty).unwrap_or(0));
        }
        // A descriptor in a heap is a resource already.
        if let Some([resource]) = b.matches(deref, Op::DerefCast)
            && matches!(b.op(resource), Op::HeapResource | Op::HeapSampler)
            && b.as_const(element) == Some(0)
        {
            return Ok(resource);
        }
        let Step::Var(var) = self.derefs.of(b, deref).step else {
            return Err(unsupported!("an image whose variable is not known"));
        };
        let binding = self.variables[var].binding.ok_or_else(|| invalid!("an image has no binding"))?;
        Ok(resource(b, binding, element, flags))
    }
}
