//! Addresses while they are being added up.

use tepui_core::op::{Binding, Memory};
use tepui_core::{Builder, Def, Flags, Op, Result, Shape, View, invalid};

/// The buffer that an address is in.
#[derive(Clone, Copy, Default)]
pub enum Buffer {
    /// The memory has no resources.
    #[default]
    None,
    /// An array of descriptors, with the index that its outer dimensions have given.
    Array(Binding, Def),
    /// The resource is made at each access, because only that knows whether it is uniform.
    Element(Binding, Def),
    Resource(Def),
}

/// The constant part is kept apart until the end, where a back end can fold it into the access.
#[derive(Clone, Copy, Default)]
pub struct Address {
    pub buffer: Buffer,
    pub dynamic: Option<Def>,
    pub constant: u64,
    /// What is known of the whole address. Where nothing is, an access may assume that its scalars are aligned.
    pub alignment: Option<Memory>,
    pub is_64_bit: bool,
}

/// An address that is a multiple of `bytes`, a power of two.
pub fn aligned_to(bytes: u32) -> Memory {
    Memory { align_log2: bytes.trailing_zeros().min(31) as u8, ..Memory::default() }
}

impl Address {
    #[inline]
    pub fn plus(self, bytes: u64) -> Address {
        let alignment = self.alignment.map(|memory| memory.offset_by(bytes as u32));
        Address { constant: self.constant.wrapping_add(bytes), alignment, ..self }
    }

    /// Adds a signed index of any size, times a stride.
    #[inline]
    pub fn plus_scaled(mut self, b: &mut Builder, index: Def, stride: u32) -> Address {
        if let Some(index) = b.as_signed(index) {
            return self.plus((index as u64).wrapping_mul(stride.into()));
        }
        let bits = if self.is_64_bit { 64 } else { 32 };
        let is_positive = b.bits(index) < bits && b.possible_ones(index) >> (b.bits(index) - 1) == 0;
        let mut index = if is_positive { b.u2u(index, bits) } else { b.i2i(index, bits) };
        if let Some([varying, addend]) = b.matches(index, Op::IAdd)
            && let Some(addend) = b.as_const(addend)
        {
            (self, index) = (self.plus(addend.wrapping_mul(stride.into())), varying);
        }
        let scaled = match stride {
            1 => index,
            _ if stride.is_power_of_two() => b.shl(index, stride.ilog2()),
            _ => b.imul(index, stride),
        };
        self.dynamic = Some(self.dynamic.map_or(scaled, |dynamic| b.iadd(dynamic, scaled)));
        if let Some(memory) = &mut self.alignment {
            let zeros = stride.trailing_zeros() + trailing_zeros(b, index);
            memory.align_log2 = zeros.min(memory.align_log2.into()) as u8;
            *memory = memory.offset_by(0);
        }
        self
    }

    #[inline]
    pub fn offset(self, b: &mut Builder) -> Def {
        match self.dynamic {
            Some(dynamic) if self.constant == 0 => dynamic,
            Some(dynamic) => b.iadd(dynamic, self.constant),
            None => b.constant(if self.is_64_bit { 64 } else { 32 }, self.constant),
        }
    }

    #[inline]
    pub fn resource(self, b: &mut Builder, flags: Flags) -> Result<Option<Def>> {
        match self.buffer {
            Buffer::None => Ok(None),
            Buffer::Array(..) => Err(invalid!("an array of descriptors is used as a buffer")),
            Buffer::Element(binding, index) => Ok(Some(resource(b, binding, index, flags))),
            Buffer::Resource(resource) => Ok(Some(resource)),
        }
    }
}

/// An element of a binding, for an access that has these flags.
#[inline]
pub fn resource(b: &mut Builder, binding: Binding, index: Def, flags: Flags) -> Def {
    let flags = if b.op(index) == Op::Const { Flags::empty() } else { flags & Flags::NON_UNIFORM };
    b.emit(Op::Resource, Shape::B32, &[index], binding, flags)
}

/// How many low bits of an index are plainly zero. Looking deeper costs more than it finds.
#[inline]
fn trailing_zeros(b: &Builder, index: Def) -> u32 {
    let second = || b.as_const(b.operand(index, 1));
    match b.op(index) {
        Op::Shl => second().map_or(0, |count| count as u32 % u32::from(b.bits(index))),
        Op::IMul | Op::And => second().map_or(0, u64::trailing_zeros),
        _ => 0,
    }
}
