//! Sampling, fetches and queries of textures, and derivatives.

use tepui_core::op::{TexInst, TexOp, TexSources as Tex};
use tepui_core::shader::{Dim, Image};
use tepui_core::{Def, Inst, Op, Result, View, invalid, unsupported};

use super::Selector;
use super::emit::ZERO;
use super::image::{BUFFER_LOADS, hardware_dim};
use super::memory::Access;
use super::values::Parts;
use crate::isa::Opcode::{self, *};
use crate::isa::{self, Chip, Dpp, ImageFields, ImageOperands, MemoryFlags, Reg};
use crate::machine::{Bank, Freedom, Kind, Operand, Source};

impl Selector<'_> {
    pub(super) fn texture(&mut self, inst: Inst) -> Result<Source> {
        let tex = TexInst::read(&self.ir, inst).filter(|_| matches!(self.ir.op(inst), Op::Tex | Op::ImplicitTex));
        let tex = tex.ok_or_else(|| self.refuse(inst))?;
        if tex.image.texel.bits != 32 {
            return Err(unsupported!("textures of {}-bit values on RDNA", tex.image.texel.bits));
        }
        let is_fetch = tex.op == TexOp::Fetch;
        if tex[Tex::PROJECTOR].or(tex[Tex::OFFSETS]).or(tex[Tex::OFFSET].filter(|_| is_fetch)).is_some()
            || (tex.image.dim == Dim::Cube && tex[Tex::DDX].is_some())
        {
            return Err(invalid!("the schedule must run `lower_tex` with the options of the default one"));
        }
        let is_buffer = tex.image.dim == Dim::Buffer;
        let descriptor = if is_buffer { self.descriptor(tex.handle) } else { self.image_descriptor(tex.handle) };
        let lod = tex[Tex::LOD].map(|lod| self.value(lod)).filter(|&lod| lod != ZERO);
        let (opcode, dim, address) = match tex.op {
            TexOp::Size if is_buffer => return Ok(descriptor.dword(2).into()),
            TexOp::Size => return Ok(self.image_size(tex.image, descriptor, lod)),
            TexOp::Levels => return Ok(self.image_levels(descriptor)),
            TexOp::Samples => return Ok(self.image_samples(descriptor)),
            TexOp::Fetch => self.fetch_address(&tex, lod),
            _ => self.sample_address(&tex, lod)?,
        };
        let texels = self.ir.shape(inst).components - u8::from(tex.sparse);
        // The channels that have a register each. There must be one.
        let read = match (self.survey.components_read[inst.index()] as u8 & ((1 << texels) - 1)).max(1) {
            _ if tex.op == TexOp::Gather => 15,
            read if is_buffer => u8::MAX >> read.leading_zeros(),
            read => read,
        };
        let dwords = read.count_ones() + u32::from(tex.sparse);
        let [address, second] = if is_buffer || tex.sparse {
            [self.tuple(Bank::Vector, &address), Operand::NONE]
        } else {
            self.image_address(&address)
        };
        let Access { mut row, mut immediate } = match dim {
            Some(dim) => {
                let sampler = tex[Tex::SAMPLER].map_or(Operand::NONE, |sampler| self.sampler_descriptor(sampler));
                let dmask = if tex.op == TexOp::Gather { 1 << tex.channel } else { read };
                let fields = ImageFields { dim, dmask, unorm: is_fetch, scattered: false };
                Access::new([descriptor, address, sampler], fields.pack(), MemoryFlags::empty())
            }
            None if tex.sparse => return Err(unsupported!("sparse texel buffers on RDNA")),
            None => Access::new([descriptor, address, Operand::fixed(Reg::ZERO, 0)], 0, MemoryFlags::IDXEN),
        };
        (row.kind, row.op) = (Kind::Pure, if is_buffer { BUFFER_LOADS[dwords as usize - 1] } else { opcode });
        immediate.freedom = Freedom::Stores;
        if tex.sparse {
            // The hardware leaves alone the registers that it has nothing for.
            row.src[3] = self.copy(Bank::Vector, &[ZERO; 5][..dwords as usize]);
            (row.dst[0], immediate.memory) = (row.src[3], MemoryFlags::TFE);
        } else {
            (row.dst[0], row.src[3]) = (self.registers.tuple(Bank::Vector, dwords), second);
        }
        self.push(row, immediate);
        let register = |channel: u8| Source::of(row.dst[0].dword((read & ((1 << channel) - 1)).count_ones()));
        let components: Parts = (0..self.ir.shape(inst).components).map(register).collect();
        Ok(self.list(&components))
    }

    fn operand_parts(&self, tex: &TexInst, source: Tex) -> Parts {
        tex[source].map_or_else(Parts::new, |operand| self.parts(operand))
    }

    fn fetch_address(&mut self, tex: &TexInst, lod: Option<Source>) -> (Opcode, Option<isa::Dim>, Parts) {
        let (mut address, mut image) = (self.operand_parts(tex, Tex::COORDINATE), tex.image);
        if image.dim == Dim::Subpass {
            let [x, y, layer] = self.fragment_place();
            for (offset, own) in address.iter_mut().zip([x, y]) {
                *offset = if *offset == ZERO { own } else { self.dword_op(Op::IAdd, *offset, own) };
            }
            address.push(layer);
            image = Image { dim: Dim::Two, arrayed: true, ..image };
        }
        let lod = lod.filter(|_| !image.multisampled && image.dim != Dim::Buffer);
        address.extend(self.operand_parts(tex, Tex::SAMPLE).into_iter().chain(lod));
        (if lod.is_some() { image_load_mip } else { image_load }, hardware_dim(image), address)
    }

    fn sample_address(&mut self, tex: &TexInst, lod: Option<Source>) -> Result<(Opcode, Option<isa::Dim>, Parts)> {
        let mut operands = if tex.op == TexOp::Gather { ImageOperands::GATHER } else { ImageOperands::SAMPLE };
        let mut address = Parts::new();
        if let Some(offset) = tex[Tex::OFFSET] {
            operands |= ImageOperands::OFFSET;
            address.push(self.packed_offset(offset));
        }
        let leading = [
            (Tex::BIAS, ImageOperands::BIAS),
            (Tex::COMPARATOR, ImageOperands::COMPARE),
            (Tex::DDX, ImageOperands::GRADIENTS),
            (Tex::DDY, ImageOperands::GRADIENTS),
        ];
        for (source, operand) in leading.into_iter().filter(|&(source, _)| tex[source].is_some()) {
            operands |= operand;
            address.extend(self.operand_parts(tex, source));
        }
        let image = Image { arrayed: tex.image.arrayed && tex.op != TexOp::QueryLod, ..tex.image };
        address.extend(self.coordinate(tex, image));
        let least = tex[Tex::MIN_LOD].map(|least| self.value(least));
        let (operand, last) = match (lod, least) {
            _ if tex.tex().takes_derivatives() || tex[Tex::DDX].is_some() => {
                (if least.is_some() { ImageOperands::CLAMP } else { ImageOperands::empty() }, least)
            }
            (_, Some(least)) => (ImageOperands::LEVEL, Some(self.alu(v_max_f32, &[lod.unwrap_or(ZERO), least]))),
            (Some(_), None) => (ImageOperands::LEVEL, lod),
            (None, None) => (ImageOperands::LEVEL_ZERO, None),
        };
        address.extend(last);
        let opcode = if tex.op == TexOp::QueryLod { Some(image_get_lod) } else { (operands | operand).opcode() };
        let dim = if image.dim == Dim::Cube { Some(isa::Dim::Cube) } else { hardware_dim(image) };
        match (opcode, dim) {
            (Some(opcode), Some(_)) if !image.multisampled => Ok((opcode, dim, address)),
            _ => Err(unsupported!("`{}` of such an image, or with such operands, on RDNA", <&str>::from(tex.op))),
        }
    }

    /// A cube is addressed by a place between 1 and 2 on a face, and by the face plus eight times the layer.
    fn coordinate(&mut self, tex: &TexInst, image: Image) -> Parts {
        let mut parts = self.operand_parts(tex, Tex::COORDINATE);
        let layer = image.arrayed.then(|| parts.pop()).flatten().map(|layer| match layer.as_constant() {
            Some(bits) => Source::float(f32::from_bits(bits).round_ties_even()),
            // gfx1100 rounds a layer by itself.
            None if self.launch.chip == Chip::Gfx1100 && image.dim != Dim::Cube => layer,
            None => self.alu(v_rndne_f32, &[layer]),
        });
        if image.dim != Dim::Cube {
            parts.extend(layer);
            return parts;
        }
        let [major, s, t, face] =
            [v_cubema_f32, v_cubesc_f32, v_cubetc_f32, v_cubeid_f32].map(|op| self.alu(op, &parts));
        let scale = self.alu(v_rcp_f32, &[Source { abs: true, ..major }]);
        let [s, t] = [s, t].map(|axis| self.alu(v_fma_f32, &[axis, scale, Source::float(1.5)]));
        let face = layer.map_or(face, |layer| self.alu(v_fma_f32, &[layer, Source::float(8.0), face]));
        Parts::from_iter([s, t, face])
    }

    /// Six bits for each axis, a byte apart.
    fn packed_offset(&mut self, offset: Def) -> Source {
        let (mut constant, mut packed) = (0, None);
        for (shift, part) in (0..).step_by(8).zip(self.parts(offset)) {
            if let Some(bits) = part.as_constant() {
                constant |= (bits & 63) << shift;
                continue;
            }
            let field = self.bit_field(part, 0, 6, false);
            let field = if shift == 0 { field } else { self.dword_op(Op::Shl, field, Source::constant(shift)) };
            packed = Some(packed.map_or(field, |packed| self.dword_op(Op::Or, packed, field)));
        }
        match packed {
            Some(packed) if constant != 0 => self.dword_op(Op::Or, packed, Source::constant(constant)),
            packed => packed.unwrap_or(Source::constant(constant)),
        }
    }

    /// The difference of a value of 16 or 32 bits across its quad.
    pub(super) fn derivative(&mut self, op: Op, value: Source, bits: u8) -> Source {
        let (from, to) = match op {
            Op::DdxCoarse => ([0; 4], [1; 4]),
            Op::DdyCoarse => ([0; 4], [2; 4]),
            Op::DdxFine => ([0, 0, 2, 2], [1, 1, 3, 3]),
            _ => ([0, 1, 0, 1], [2, 3, 2, 3]),
        };
        let value = Source::of(self.in_vgprs(value));
        let start = self.in_quad(v_mov_b32, &[value], from);
        self.in_quad(if bits == 16 { v_sub_f16 } else { v_sub_f32 }, &[value, start], to)
    }

    /// An instruction whose first source comes from these lanes of the quad, active or not.
    pub(super) fn in_quad(&mut self, opcode: Opcode, sources: &[Source], lanes: [u16; 4]) -> Source {
        let result = self.alu(opcode, sources);
        self.last().dpp = Some(Dpp { fetch_inactive: true, ..Dpp::new(Dpp::quad_perm(lanes)) });
        result
    }
}
