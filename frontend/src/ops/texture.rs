//! Sampling, fetches, gathers and queries of textures and input attachments.

use rspirv::spirv::{ImageOperands, Op as Spv};
use tepui_core::builder::Components;
use tepui_core::op::{TexInst, TexOp, TexSources};
use tepui_core::shader::{Dim, Opaque, Type};
use tepui_core::{Def, Flags, Op, Shape, View};

use super::image::{Handle, access_of_texel};
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, TypeKind};
use crate::reader::Reader;

/// What an opcode says about a texture instruction.
#[derive(Clone, Copy)]
pub(super) struct Form {
    op: TexOp,
    /// Of `PROJECTOR` and `COMPARATOR`, and `LOD` for the query that has one.
    sources: TexSources,
    sparse: bool,
}

impl Form {
    pub fn of(op: Spv) -> Option<Form> {
        use Spv::*;
        let (none, compares, projects) = (TexSources::empty(), TexSources::COMPARATOR, TexSources::PROJECTOR);
        let (op, sources, sparse) = match op {
            ImageSampleImplicitLod | ImageSampleExplicitLod => (TexOp::Sample, none, false),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod => (TexOp::Sample, compares, false),
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (TexOp::Sample, projects, false),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
                (TexOp::Sample, projects | compares, false)
            }
            ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod => (TexOp::Sample, none, true),
            ImageSparseSampleDrefImplicitLod | ImageSparseSampleDrefExplicitLod => (TexOp::Sample, compares, true),
            ImageFetch | ImageRead => (TexOp::Fetch, none, false),
            ImageSparseFetch | ImageSparseRead => (TexOp::Fetch, none, true),
            ImageGather => (TexOp::Gather, none, false),
            ImageDrefGather => (TexOp::Gather, compares, false),
            ImageSparseGather => (TexOp::Gather, none, true),
            ImageSparseDrefGather => (TexOp::Gather, compares, true),
            ImageQuerySize => (TexOp::Size, none, false),
            ImageQuerySizeLod => (TexOp::Size, TexSources::LOD, false),
            ImageQueryLevels => (TexOp::Levels, none, false),
            ImageQuerySamples => (TexOp::Samples, none, false),
            ImageQueryLod => (TexOp::QueryLod, none, false),
            _ => return None,
        };
        Some(Form { op, sources, sparse })
    }
}

impl Reader<'_> {
    pub(super) fn read_sampled_image(&mut self, i: Instruction) -> Result {
        let [ty, id, image, sampler] = i.operands()?;
        let ty = self.m.ty(ty)?;
        self.m.check_alike(self.m.type_of(image)?, ty)?;
        let (image, sampler) = (self.image(image)?.deref, self.descriptor(sampler)?);
        let is_sampler = self.types[self.derefs.of(self.b, sampler).ty] == Type::Opaque(Opaque::Sampler);
        ensure!(is_sampler && self.m[ty].kind == TypeKind::SampledImage, "it needs an image and a sampler");
        self.m.define(id, Kind::Image, ty, sampler.index(), image)
    }

    /// The deref of the sampler of a sampled image.
    pub fn sampler(&mut self, id: Id) -> Result<Def> {
        ensure!(self.m[self.m.type_of(id)?].kind == TypeKind::SampledImage, "%{id} has no sampler");
        let deref = Def(self.m.expect(id, Kind::Image, "a sampled image from a variable or a parameter")?.data);
        Ok(self.marked(deref, id))
    }

    pub(super) fn read_texture(&mut self, opcode: Spv, form: Form, i: Instruction) -> Result {
        let Handle { deref, flags, image } = self.image(i.word(3)?)?;
        match opcode {
            _ if image.sampled && image.dim != Dim::Buffer => {}
            Spv::ImageRead | Spv::ImageFetch => return self.read_image_load(i),
            Spv::ImageQuerySize | Spv::ImageQuerySamples => return self.read_image_query(opcode, i),
            _ => {}
        }
        let mut tex = TexInst::new(form.op, image, deref, flags);
        tex.sparse = form.sparse;
        if matches!(form.op, TexOp::Sample | TexOp::Gather | TexOp::QueryLod) {
            let sampler = self.sampler(i.word(3)?)?;
            tex.flags |= self.derefs.of(self.b, sampler).access & Flags::NON_UNIFORM;
            tex[TexSources::SAMPLER] = Some(sampler);
        }
        let mut rest = i.rest(4);
        match form.op {
            TexOp::Size if form.sources == TexSources::LOD => self.add_source(&mut tex, TexSources::LOD, &mut rest)?,
            TexOp::Size | TexOp::Levels | TexOp::Samples => {}
            _ => self.add_sources(&mut tex, form, rest)?,
        }
        ensure!(tex.tex().is_possible(), "the operands do not fit the instruction or the image");
        if tex.tex().takes_derivatives() {
            self.need_quads()?;
        }
        let result = tex.emit(self.b);
        self.define_texel(form, i, result)
    }

    /// Reads the operands from the coordinate on.
    fn add_sources(&mut self, tex: &mut TexInst, form: Form, mut rest: &[u32]) -> Result {
        let coordinate = rest.first().copied().unwrap_or(0);
        self.add_source(tex, TexSources::COORDINATE, &mut rest)?;
        if form.sources.contains(TexSources::PROJECTOR) {
            let (whole, place) = (self.float(coordinate)?, tex.tex().components(TexSources::COORDINATE));
            ensure!(place < self.b.shape(whole).components, "the coordinate has no projector");
            let projector = self.b.extract(whole, place);
            tex[TexSources::PROJECTOR] = Some(self.b.f2f(projector, 32));
        }
        if form.sources.contains(TexSources::COMPARATOR) {
            self.add_source(tex, TexSources::COMPARATOR, &mut rest)?;
        } else if form.op == TexOp::Gather {
            tex.channel = self.m.known(next(&mut rest)?)?.min(4) as u8;
        }
        let mask = ImageOperands::from_bits_retain(rest.split_off_first().copied().unwrap_or(0));
        tex.flags |= access_of_texel(mask);
        for operand in mask {
            let source = match operand {
                ImageOperands::BIAS => TexSources::BIAS,
                ImageOperands::LOD => TexSources::LOD,
                ImageOperands::GRAD => self.add_source(tex, TexSources::DDX, &mut rest).map(|()| TexSources::DDY)?,
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => TexSources::OFFSET,
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => TexSources::OFFSETS,
                ImageOperands::SAMPLE => TexSources::SAMPLE,
                ImageOperands::MIN_LOD => TexSources::MIN_LOD,
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    next(&mut rest)?;
                    continue;
                }
                _ if ImageOperands::all().contains(operand) => continue,
                _ => unsupported!("the image operand {:#x}", operand.bits()),
            };
            self.add_source(tex, source, &mut rest)?;
        }
        Ok(())
    }

    /// Takes the next operand as 32-bit components, without any that the image has no use for.
    fn add_source(&mut self, tex: &mut TexInst, source: TexSources, rest: &mut &[u32]) -> Result {
        let (id, base) = (next(rest)?, self.scratch.stack.len());
        let is_integer =
            matches!(tex.op, TexOp::Fetch | TexOp::Size) || source.intersects(TexSources::OFFSET | TexSources::OFFSETS);
        let needed = tex.tex().components(source).into();
        self.push_leaves(id, self.m.type_of(id)?)?;
        let mut components = Components::new();
        for leaf in self.scratch.stack.drain(base..).take(needed) {
            ensure!(self.b.bits(leaf) >= 16, "%{id} is too narrow");
            let wide = if is_integer { self.b.i2i(leaf, 32) } else { self.b.f2f(leaf, 32) };
            let missing = needed - components.len();
            components.extend(self.b.components(wide).into_iter().take(missing));
        }
        ensure!(components.len() == needed, "%{id} needs {needed} components");
        tex[source] = Some(self.b.vec(&components));
        Ok(())
    }

    fn define_texel(&mut self, form: Form, i: Instruction, result: Def) -> Result {
        let (ty, mut components) = (self.m.ty(i.word(1)?)?, self.b.components(result));
        let code = if form.sparse { components.pop() } else { None };
        let shape = self.m[if form.sparse { self.m.part(ty, 1)?.ty } else { ty }].shape;
        ensure!(shape.bits >= 8, "the result is not a number");
        components.truncate(shape.components.into());
        let mut value = self.b.vec(&components);
        if matches!(form.op, TexOp::Size | TexOp::Levels | TexOp::Samples) {
            value = self.b.u2u(value, shape.bits);
        }
        match code {
            Some(code) => self.define_checked(i, &[code, value]),
            None => self.define(i, value),
        }
    }

    pub(super) fn read_residency(&mut self, i: Instruction) -> Result {
        let code = self.shaped(i.word(3)?, Shape::B32)?;
        let is_resident = self.b.intrinsic(Op::IsResident, Shape::BOOL, &[code]);
        self.define(i, is_resident)
    }
}

fn next(words: &mut &[u32]) -> Result<u32> {
    let Some(&word) = words.split_off_first() else { bail!("an operand is missing") };
    Ok(word)
}
