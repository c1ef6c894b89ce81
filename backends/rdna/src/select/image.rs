//! Storage images and texel buffers.

use tepui_core::op::{AtomicOp, ImageAccess};
use tepui_core::shader::{Dim, Image};
use tepui_core::{Flags, Inst, Op, Result, View, unsupported};

use super::Selector;
use super::emit::ONES;
use super::memory::{Access, atomic_opcodes};
use super::values::Parts;
use crate::isa::Opcode::{self, *};
use crate::isa::{self, ImageFields, MemoryFlags, Reg};
use crate::machine::{Bank, Kind, Operand, Source};

const ONE: Source = Source::constant(1);
/// The value of a descriptor's type field for a 2D image without layers.
const PLAIN_2D: u32 = 9;

/// For one to four channels.
pub(super) const BUFFER_LOADS: [Opcode; 4] =
    [buffer_load_format_x, buffer_load_format_xy, buffer_load_format_xyz, buffer_load_format_xyzw];
const BUFFER_STORES: [Opcode; 4] =
    [buffer_store_format_x, buffer_store_format_xy, buffer_store_format_xyz, buffer_store_format_xyzw];

fn image_atomic(op: AtomicOp) -> Option<Opcode> {
    Some(match op {
        AtomicOp::IAdd => image_atomic_add,
        AtomicOp::IMin => image_atomic_smin,
        AtomicOp::UMin => image_atomic_umin,
        AtomicOp::IMax => image_atomic_smax,
        AtomicOp::UMax => image_atomic_umax,
        AtomicOp::And => image_atomic_and,
        AtomicOp::Or => image_atomic_or,
        AtomicOp::Xor => image_atomic_xor,
        AtomicOp::Exchange => image_atomic_swap,
        AtomicOp::CompareExchange => image_atomic_cmpswap,
        AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => return None,
    })
}

/// `None` for a texel buffer. The descriptor of a storage cube is that of its faces as layers.
pub(super) fn hardware_dim(image: Image) -> Option<isa::Dim> {
    Some(match (image.dim, image.multisampled, image.arrayed) {
        (Dim::Buffer, ..) => return None,
        (Dim::One, _, false) => isa::Dim::One,
        (Dim::One, _, true) => isa::Dim::OneArray,
        (Dim::Two, false, false) => isa::Dim::Two,
        (Dim::Two, false, true) | (Dim::Cube, ..) => isa::Dim::TwoArray,
        (Dim::Two, true, false) => isa::Dim::TwoMsaa,
        (Dim::Two, true, true) => isa::Dim::TwoMsaaArray,
        (Dim::Three, ..) => isa::Dim::Three,
        (Dim::Subpass, ..) => return None,
    })
}

impl Selector<'_> {
    pub(super) fn image(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let ir = self.ir;
        let ImageAccess { image, atomic } = ir.attr(inst);
        if image.texel.bits != 32 {
            return Err(unsupported!("images of {}-bit values on RDNA", image.texel.bits));
        }
        let (dim, resource) = (hardware_dim(image), ir.operand(inst, 0));
        let descriptor = if dim.is_some() { self.image_descriptor(resource) } else { self.descriptor(resource) };
        let Some((&coordinate, data)) = ir.operands(inst)[1..].split_first() else {
            return Ok(match op {
                _ if dim.is_none() => descriptor.dword(2).into(),
                Op::ImageSize => self.image_size(image, descriptor, None),
                _ => self.image_samples(descriptor),
            });
        };
        let channels = match data {
            [] => ir.shape(inst).components,
            _ => data.iter().map(|&value| ir.shape(value).components).sum(),
        };
        let [address, second] = match self.parts(coordinate) {
            parts if data.is_empty() => self.image_address(&parts),
            parts => [self.tuple(Bank::Vector, &parts), Operand::NONE],
        };
        let mut access = match dim {
            Some(dim) => {
                let fields = ImageFields { dim, dmask: (1 << channels) - 1, unorm: true, scattered: false };
                Access::new([descriptor, address, Operand::NONE], fields.pack(), MemoryFlags::empty())
            }
            None => Access::new([descriptor, address, Operand::fixed(Reg::ZERO, 0)], 0, MemoryFlags::IDXEN),
        };
        if let Some(atomic) = atomic {
            let opcode = if dim.is_some() { image_atomic(atomic) } else { atomic_opcodes(atomic, 32).map(|it| it[0]) };
            let opcode = opcode.filter(|&opcode| self.launch.chip.has(opcode));
            access.row.op =
                opcode.ok_or_else(|| unsupported!("atomic `{}` on an image on RDNA", <&str>::from(atomic)))?;
            return Ok(self.finish_atomic(inst, access, data));
        }
        let (Access { mut row, mut immediate }, flags) = (access, ir.flags(inst));
        immediate.memory |= self.cache_policy(flags, data.is_empty());
        if let &[texel] = data {
            row.op = if dim.is_some() { image_store } else { BUFFER_STORES[usize::from(channels) - 1] };
            row.src[3] = self.tuple(Bank::Vector, &self.parts(texel));
        } else {
            row.op = if dim.is_some() { image_load } else { BUFFER_LOADS[usize::from(channels) - 1] };
            (row.dst[0], row.src[3]) = (self.registers.tuple(Bank::Vector, channels.into()), second);
            row.kind = if flags.intersects(Flags::VOLATILE | Flags::COHERENT) { Kind::Kept } else { Kind::Pure };
        }
        self.push(row, immediate);
        Ok(row.dst[0].dword(0).into())
    }

    /// The address of a load. One of two dwords need not be gathered: the second takes the place of the data.
    pub(super) fn image_address(&mut self, parts: &[Source]) -> [Operand; 2] {
        match *parts {
            [first, second] => [self.in_vgprs(first), self.in_vgprs(second)],
            _ => [self.tuple(Bank::Vector, parts), Operand::NONE],
        }
    }

    /// Bits of a descriptor, counted through all its dwords.
    fn descriptor_field(&mut self, descriptor: Operand, first: u32, count: u32) -> Source {
        self.bit_field(descriptor.dword(first / 32).into(), first % 32, count, false)
    }

    /// 1, or 0 for a null descriptor, whose every query gives 0.
    fn is_bound(&mut self, descriptor: Operand) -> Source {
        self.dword_op(Op::UMin, descriptor.dword(1).into(), ONE)
    }

    pub(super) fn image_levels(&mut self, descriptor: Operand) -> Source {
        let (first, last) = (self.descriptor_field(descriptor, 108, 4), self.descriptor_field(descriptor, 112, 4));
        let further = self.dword_op(Op::ISub, last, first);
        let is_bound = self.is_bound(descriptor);
        self.dword_op(Op::IAdd, further, is_bound)
    }

    pub(super) fn image_samples(&mut self, descriptor: Operand) -> Source {
        let (is_bound, log2) = (self.is_bound(descriptor), self.descriptor_field(descriptor, 112, 4));
        self.dword_op(Op::Shl, is_bound, log2)
    }

    /// A descriptor holds each size of the image's largest level, less one, and the level that the view shows.
    pub(super) fn image_size(&mut self, image: Image, descriptor: Operand, lod: Option<Source>) -> Source {
        let first = self.descriptor_field(descriptor, 108, 4);
        let level = lod.map_or(first, |lod| self.dword_op(Op::IAdd, first, lod));
        let (low, high) = (self.descriptor_field(descriptor, 62, 2), self.descriptor_field(descriptor, 64, 14));
        let high = self.dword_op(Op::Shl, high, Source::constant(2));
        let last_column = self.dword_op(Op::Or, high, low);
        let mut sizes = Parts::from_iter([self.size_at_level(last_column, level)]);
        if image.dim != Dim::One {
            let last_row = self.descriptor_field(descriptor, 78, 16);
            sizes.push(self.size_at_level(last_row, level));
        }
        if image.dim == Dim::Three && image.sampled {
            let last_slice = self.descriptor_field(descriptor, 128, 13);
            sizes.push(self.size_at_level(last_slice, level));
        } else if image.dim == Dim::Three {
            sizes.push(self.image_depth(descriptor, level));
        } else if image.arrayed {
            sizes.push(self.image_layers(descriptor, image.dim));
        }
        let is_bound = self.is_bound(descriptor);
        for size in &mut sizes {
            *size = self.dword_op(Op::IMul, *size, is_bound);
            // All the components of a value are held alike.
            *size = if self.is_vgpr(level) { self.in_vgprs(*size).into() } else { *size };
        }
        self.list(&sizes)
    }

    fn size_at_level(&mut self, last: Source, level: Source) -> Source {
        let size = self.dword_op(Op::IAdd, last, ONE);
        let size = self.dword_op(Op::UShr, size, level);
        self.dword_op(Op::UMax, size, ONE)
    }

    /// A view of some of the slices counts them at its own level.
    fn image_depth(&mut self, descriptor: Operand, level: Source) -> Source {
        let is_sliced = self.descriptor_field(descriptor, 160, 1);
        let last = self.last_layer(descriptor, is_sliced);
        let unless_sliced = self.dword_op(Op::IAdd, is_sliced, ONES);
        let level = self.dword_op(Op::And, level, unless_sliced);
        self.size_at_level(last, level)
    }

    /// The last layer of a view, counted from its first if `has_first` is 1.
    fn last_layer(&mut self, descriptor: Operand, has_first: Source) -> Source {
        let (last, first) = (self.descriptor_field(descriptor, 128, 13), self.descriptor_field(descriptor, 144, 13));
        let first = if has_first == ONE { first } else { self.dword_op(Op::IMul, first, has_first) };
        self.dword_op(Op::ISub, last, first)
    }

    fn image_layers(&mut self, descriptor: Operand, dim: Dim) -> Source {
        let mut last = self.last_layer(descriptor, ONE);
        if dim == Dim::Two {
            // An image with one layer may have a plain descriptor, which keeps its pitch in that field.
            let kind = self.descriptor_field(descriptor, 124, 4);
            let difference = self.dword_op(Op::Xor, kind, Source::constant(PLAIN_2D));
            let has_layers = self.dword_op(Op::UMin, difference, ONE);
            last = self.dword_op(Op::IMul, last, has_layers);
        }
        let layers = self.dword_op(Op::IAdd, last, ONE);
        if dim == Dim::Cube { self.alu(s_mul_hi_u32, &[layers, Source::constant(u32::MAX / 6 + 1)]) } else { layers }
    }
}
