//! The size of a value. Values have no type: the op decides how the bits are read.

use crate::Class;

/// A bit size and a component count. A boolean has one bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub bits: u8,
    pub components: u8,
}

impl Shape {
    /// The shape of an instruction that has no result.
    pub const VOID: Shape = Shape::new(0, 0);
    pub const BOOL: Shape = Shape::scalar(1);
    pub const B32: Shape = Shape::scalar(32);
    pub const B64: Shape = Shape::scalar(64);

    pub const fn new(bits: u8, components: u8) -> Shape {
        Shape { bits, components }
    }

    pub const fn scalar(bits: u8) -> Shape {
        Shape { bits, components: 1 }
    }

    pub const fn is_void(self) -> bool {
        self.components == 0
    }

    /// The classes that such a value gives to its function.
    #[inline(always)]
    pub fn classes(self) -> Class {
        let size = Class::from_bits_retain(u64::from(self.bits & (8 | 16 | 64)) << 32);
        if self.components > 1 { size | Class::VECTOR } else { size }
    }

    pub const fn total_bits(self) -> u32 {
        self.bits as u32 * self.components as u32
    }
}
