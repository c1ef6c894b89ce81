//! Texture instructions. One immediate says what each does, and which operands it has.

use std::ops::{Index, IndexMut};

use arrayvec::ArrayVec;
use strum::{EnumString, FromRepr, IntoStaticStr};

use super::Attr;
use crate::shader::{Dim, Image, ImageFormat, Scalar, ScalarKind};
use crate::{Builder, Class, Def, Flags, Inst, Op, Shape, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TexOp {
    /// Filters. Without a level or gradients, it takes derivatives of the coordinate.
    Sample,
    /// Reads one texel at an integer coordinate, which for an input attachment is relative to the fragment.
    Fetch,
    /// One channel, or the comparison, of each of the four texels that a linear filter would read.
    Gather,
    /// The size of a level, in the image's [axes](Image::axes).
    Size,
    Levels,
    Samples,
    /// The level that sampling would read, and the level of detail before it is clamped.
    QueryLod,
}

bitflags::bitflags! {
    /// The operands after the image, in their order. All are 32-bit.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TexSources: u16 {
        /// A deref or a resource, like the image. One that names an image means the sampler that is combined with it.
        const SAMPLER = 1;
        /// The position or the direction, then any layer.
        const COORDINATE = 1 << 1;
        /// Divides the coordinate and the comparator.
        const PROJECTOR = 1 << 2;
        /// What depths are compared with.
        const COMPARATOR = 1 << 3;
        const BIAS = 1 << 4;
        /// An integer for a fetch or a size, and otherwise a float.
        const LOD = 1 << 5;
        const DDX = 1 << 6;
        const DDY = 1 << 7;
        /// In whole texels.
        const OFFSET = 1 << 8;
        /// Eight components: an x and a y for each texel of a gather.
        const OFFSETS = 1 << 9;
        const SAMPLE = 1 << 10;
        const MIN_LOD = 1 << 11;
    }
}

/// The immediate of a texture instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Tex {
    pub op: TexOp,
    pub image: Image,
    pub sources: TexSources,
    /// The channel that a gather reads.
    pub channel: u8,
    /// The result has one more component, the code that `is_resident` takes.
    pub sparse: bool,
}

impl Tex {
    /// Whether it depends on the other lanes of its quad.
    pub fn takes_derivatives(self) -> bool {
        match self.op {
            TexOp::Sample => !self.sources.intersects(TexSources::LOD | TexSources::DDX),
            TexOp::Gather => self.sources.contains(TexSources::BIAS),
            op => op == TexOp::QueryLod,
        }
    }

    /// The components that one of its operands has.
    pub fn components(self, source: TexSources) -> u8 {
        let Image { dim, arrayed, .. } = self.image;
        let position = if dim == Dim::Cube { 3 } else { self.image.axes() - u8::from(arrayed) };
        match source {
            TexSources::COORDINATE => position + u8::from(arrayed && self.op != TexOp::QueryLod),
            TexSources::DDX | TexSources::DDY | TexSources::OFFSET => position,
            TexSources::OFFSETS => 8,
            _ => 1,
        }
    }

    pub fn result(self) -> Shape {
        let components = match self.op {
            TexOp::Size => return Shape::new(32, self.image.axes()),
            TexOp::Levels | TexOp::Samples => return Shape::B32,
            TexOp::QueryLod => return Shape::new(32, 2),
            TexOp::Sample if self.sources.contains(TexSources::COMPARATOR) => 1,
            _ => 4,
        };
        Shape::new(self.image.texel.bits, components + u8::from(self.sparse))
    }

    /// Whether its operands make sense together, and for its image.
    pub fn is_possible(self) -> bool {
        type S = TexSources;
        let filtering = S::SAMPLER | S::COORDINATE;
        let sample = if self.image.multisampled { S::SAMPLE } else { S::empty() };
        let (needed, optional) = match self.op {
            TexOp::Sample => (filtering, (S::OFFSETS | S::SAMPLE).complement()),
            TexOp::Gather => (filtering, S::COMPARATOR | S::BIAS | S::LOD | S::OFFSET | S::OFFSETS),
            TexOp::Fetch => (S::COORDINATE | sample, S::LOD | S::OFFSET),
            TexOp::Size => (S::empty(), S::LOD),
            TexOp::Levels | TexOp::Samples => (S::empty(), S::empty()),
            TexOp::QueryLod => (filtering, S::empty()),
        };
        let at_most_one = |sources: S| (self.sources & sources).bits().count_ones() <= 1;
        self.sources.contains(needed)
            && (needed | optional).contains(self.sources)
            && at_most_one(S::BIAS | S::LOD | S::DDX)
            && at_most_one(S::OFFSET | S::OFFSETS)
            && self.sources.contains(S::DDX) == self.sources.contains(S::DDY)
            && (!self.sparse || matches!(self.op, TexOp::Sample | TexOp::Fetch | TexOp::Gather))
            && self.channel < if self.op == TexOp::Gather { 4 } else { 1 }
            && self.image.is_possible()
    }
}

impl Attr for Tex {
    fn pack(self) -> u64 {
        let Tex { op, image, sources, channel, sparse } = self;
        let [low, high] = sources.bits().to_le_bytes();
        let traits = [image.arrayed, image.multisampled, image.sampled, sparse];
        let traits = traits.into_iter().rfold(op as u8, |bits, is_set| bits << 1 | u8::from(is_set));
        let texel = image.texel.pack();
        u64::from_le_bytes([traits, channel, low, high, image.dim as u8, texel, image.format as u8, 0])
    }

    fn unpack(word: u64) -> Tex {
        let [traits, channel, low, high, dim, texel, format, _] = word.to_le_bytes();
        let [arrayed, multisampled, sampled, sparse] = [0, 1, 2, 3].map(|bit| traits >> bit & 1 == 1);
        let (dim, texel) = (Dim::from_repr(dim).expect("a packed dimension"), Scalar::unpack(texel));
        let format = ImageFormat::from_repr(format).unwrap_or_default();
        Tex {
            op: TexOp::from_repr(traits >> 4).expect("a packed texture op"),
            image: Image { dim, arrayed, multisampled, sampled, texel, format },
            sources: TexSources::from_bits_retain(u16::from_le_bytes([low, high])),
            channel,
            sparse,
        }
    }
}

impl Scalar {
    /// In six bits.
    pub(super) fn pack(self) -> u8 {
        (self.kind as u8) << 3 | self.bits.ilog2() as u8
    }

    pub(super) fn unpack(byte: u8) -> Scalar {
        Scalar { kind: ScalarKind::from_repr(byte >> 3 & 7).expect("a packed kind"), bits: 1 << (byte & 7) }
    }
}

/// A texture instruction, taken apart so that it can be changed and built again. Index it by one of the
/// [`TexSources`] to reach that operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexInst {
    pub op: TexOp,
    pub image: Image,
    /// The image's deref, or its resource.
    pub handle: Def,
    pub channel: u8,
    pub sparse: bool,
    pub flags: Flags,
    sources: [Option<Def>; 12],
}

impl TexInst {
    pub fn new(op: TexOp, image: Image, handle: Def, flags: Flags) -> TexInst {
        TexInst { op, image, handle, channel: 0, sparse: false, flags, sources: Default::default() }
    }

    /// Takes apart an instruction, if it is a texture instruction.
    pub fn read(code: &impl View, inst: Inst) -> Option<TexInst> {
        let Tex { op, image, sources, channel, sparse } = code.op(inst).is_tex().then(|| code.attr(inst))?;
        let mut parts = TexInst { channel, sparse, ..TexInst::new(op, image, code.operand(inst, 0), code.flags(inst)) };
        for (source, &operand) in sources.iter().zip(&code.operands(inst)[1..]) {
            parts[source] = Some(operand);
        }
        Some(parts)
    }

    /// The immediate that it has with its present operands.
    pub fn tex(&self) -> Tex {
        let sources = TexSources::all().iter().filter(|&source| self[source].is_some()).collect();
        Tex { op: self.op, image: self.image, sources, channel: self.channel, sparse: self.sparse }
    }

    /// Builds it, with the op and the shape that follow from its parts.
    pub fn emit(&self, b: &mut Builder) -> Def {
        let tex = self.tex();
        let op = match (b.op(self.handle).is(Class::DEREF), tex.takes_derivatives()) {
            (true, false) => Op::TexDeref,
            (true, true) => Op::ImplicitTexDeref,
            (false, false) => Op::Tex,
            (false, true) => Op::ImplicitTex,
        };
        let operands: ArrayVec<Def, 13> = [self.handle].into_iter().chain(self.sources.into_iter().flatten()).collect();
        b.emit(op, tex.result(), &operands, tex, self.flags)
    }
}

impl Op {
    /// Whether its immediate is a [`Tex`].
    pub fn is_tex(self) -> bool {
        self.info().attr == super::AttrKind::Tex
    }
}

impl Index<TexSources> for TexInst {
    type Output = Option<Def>;

    fn index(&self, source: TexSources) -> &Option<Def> {
        &self.sources[source.bits().trailing_zeros() as usize]
    }
}

impl IndexMut<TexSources> for TexInst {
    fn index_mut(&mut self, source: TexSources) -> &mut Option<Def> {
        &mut self.sources[source.bits().trailing_zeros() as usize]
    }
}
