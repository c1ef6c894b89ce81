//! Builds vectors, and takes them apart.

use arrayvec::ArrayVec;

use super::Builder;
use crate::{Def, Flags, Op, Shape, View, limits};

/// The scalars of a vector.
pub type Components = ArrayVec<Def, { limits::COMPONENTS }>;

impl Builder {
    /// Joins scalars of one size. A single one is returned as it is.
    pub fn vec(&mut self, scalars: &[Def]) -> Def {
        if let [only] = scalars {
            return *only;
        }
        let shape = Shape::new(self.bits(scalars[0]), scalars.len() as u8);
        if let Some([whole]) = self.matches(scalars[0], Op::Extract)
            && self.shape(whole) == shape
            && (0..).zip(scalars).all(|(index, &scalar)| {
                self.matches(scalar, Op::Extract) == Some([whole]) && self.attr::<u32>(scalar) == index
            })
        {
            return whole;
        }
        if scalars.iter().all(|&scalar| self.op(scalar) == Op::Undef) {
            return self.undef(shape);
        }
        let constant = scalars.iter().all(|&scalar| matches!(self.op(scalar), Op::Const | Op::Undef));
        self.reuse_or_append(if constant { Op::ConstVec } else { Op::Vec }, shape, scalars, 0, Flags::empty())
    }

    #[inline]
    pub fn splat(&mut self, scalar: Def, components: u8) -> Def {
        if components == 1 { scalar } else { self.vec(&[scalar; limits::COMPONENTS][..components.into()]) }
    }

    /// One component. It is undefined if the index is out of range.
    #[inline]
    pub fn extract(&mut self, vector: Def, index: u8) -> Def {
        let Shape { bits, components } = self.shape(vector);
        match self.op(vector) {
            _ if index >= components => self.undef(Shape::scalar(bits)),
            _ if components == 1 => vector,
            Op::Vec | Op::ConstVec => self.operand(vector, index.into()),
            Op::Undef => self.undef(Shape::scalar(bits)),
            _ => self.reuse_or_append(Op::Extract, Shape::scalar(bits), &[vector], index.into(), Flags::empty()),
        }
    }

    pub fn components(&mut self, vector: Def) -> Components {
        (0..self.shape(vector).components).map(|index| self.extract(vector, index)).collect()
    }

    /// The `count` components from `first` on.
    #[inline]
    pub fn subvector(&mut self, vector: Def, first: u8, count: u8) -> Def {
        if count == 1 {
            return self.extract(vector, first);
        } else if first == 0 && count == self.shape(vector).components {
            return vector;
        }
        let components: Components = (first..first + count).map(|index| self.extract(vector, index)).collect();
        self.vec(&components)
    }

    /// Joins scalars and vectors of one size into a longer vector.
    pub fn concatenate(&mut self, parts: &[Def]) -> Def {
        if let [only] = parts {
            return *only;
        }
        let mut components = Components::new();
        for &part in parts {
            for index in 0..self.shape(part).components {
                components.push(self.extract(part, index));
            }
        }
        self.vec(&components)
    }

    /// The component at an index that need not be constant.
    pub fn extract_dynamic(&mut self, vector: Def, index: Def) -> Def {
        if let Some(index) = self.as_const(index) {
            return self.extract(vector, index.min(255) as u8);
        }
        let mut chosen = self.extract(vector, 0);
        for position in 1..self.shape(vector).components {
            let (here, component) = (self.ieq(index, u32::from(position)), self.extract(vector, position));
            chosen = self.select(here, component, chosen);
        }
        chosen
    }

    /// The vector with one component replaced. An index out of range replaces none.
    pub fn insert_dynamic(&mut self, vector: Def, index: Def, scalar: Def) -> Def {
        let mut components = self.components(vector);
        let known = self.as_const(index);
        for (position, component) in (0u64..).zip(&mut components) {
            if known == Some(position) {
                *component = scalar;
            } else if known.is_none() {
                let here = self.ieq(index, position);
                *component = self.select(here, scalar, *component);
            }
        }
        self.vec(&components)
    }

    /// The same bits in components of another size, lowest first. The total must divide evenly.
    pub fn bitcast(&mut self, value: Def, bits: u8) -> Def {
        let from = self.shape(value);
        if from.bits == bits {
            return value;
        }
        let sources = self.components(value);
        let components: Components = if bits > from.bits {
            sources.chunks(usize::from(bits / from.bits)).map(|parts| self.join_bits(parts)).collect()
        } else {
            let starts = (0..from.total_bits()).step_by(bits.into());
            let size = u32::from(from.bits);
            starts.map(|start| self.slice_bits(sources[(start / size) as usize], start % size, bits)).collect()
        };
        self.vec(&components)
    }

    /// The `bits` bits of a scalar from bit `start`, which do not straddle two dwords.
    pub fn slice_bits(&mut self, scalar: Def, start: u32, bits: u8) -> Def {
        if self.bits(scalar) == bits {
            return scalar;
        }
        let dword = match self.bits(scalar) {
            64 if start >= 32 => self.high32(scalar),
            _ => self.u2u(scalar, 32),
        };
        let shifted = self.ushr(dword, start % 32);
        self.u2u(shifted, bits)
    }

    /// Concatenates a power of two of scalars of one size, lowest first.
    pub fn join_bits(&mut self, parts: &[Def]) -> Def {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let (low, high) = (self.join_bits(low), self.join_bits(high));
        match self.bits(low) {
            32 => self.pack64(low, high),
            16 => self.pack32(low, high),
            _ => {
                let (low, high) = (self.u2u16(low), self.u2u16(high));
                let high = self.shl(high, 8);
                self.or(low, high)
            }
        }
    }
}
