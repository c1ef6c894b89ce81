//! `STRUCT`, as the places of its scalars.

use super::super::data::{Layout, Scalar, Type};
use super::super::grow;
use super::super::words::{Words, unknown};
use super::Parser;
use crate::device::Stop;

const MOST_SCALARS: usize = 1 << 16;

#[derive(Clone, Default)]
pub struct Struct {
    /// Each with its offset.
    pub scalars: Vec<(usize, Scalar)>,
    size: usize,
    alignment: usize,
}

impl Struct {
    fn of(ty: Type) -> Struct {
        let scalars = (0..ty.components()).map(|index| (ty.offset(index), ty.scalar)).collect();
        let size = if ty.components() == ty.rows { ty.rows * ty.scalar.bytes } else { ty.stride() };
        Struct { scalars, size, alignment: ty.vector_stride() }
    }

    fn add(&mut self, member: &Struct, offset: Option<usize>) {
        let start = offset.unwrap_or(self.size.next_multiple_of(member.alignment));
        self.scalars.extend(member.scalars.iter().map(|&(offset, scalar)| (start + offset, scalar)));
        (self.size, self.alignment) = (self.size.max(start + member.size), self.alignment.max(member.alignment));
    }

    /// The scalars of successive values.
    pub fn places(&self) -> impl Iterator<Item = (usize, Scalar)> {
        (0..).flat_map(move |value| {
            self.scalars.iter().map(move |&(offset, scalar)| (value * self.size + offset, scalar))
        })
    }

    pub fn encode<'a>(&self, words: impl Iterator<Item = &'a str>) -> Result<Vec<u8>, Stop> {
        let mut bytes = Vec::new();
        for (word, (offset, scalar)) in words.zip(self.places()) {
            grow(&mut bytes, (offset + scalar.bytes).next_multiple_of(self.size))?;
            let bits = scalar.encode(scalar.parse(word)?).to_le_bytes();
            bytes[offset..][..scalar.bytes].copy_from_slice(&bits[..scalar.bytes]);
        }
        Ok(bytes)
    }
}

impl<'a> Parser<'a> {
    /// Lays it out as std430 and as std140, since only a buffer says which it is.
    pub(super) fn structure(&mut self, mut words: Words<'a>) -> Result<(), Stop> {
        let (name, mut layouts) = (words.word()?, [Struct::default(), Struct::default()]);
        let stride = words.eat("STRIDE").then(|| words.number::<u16>()).transpose()?;
        while let Some(mut words) = self.lines.command_in_block()? {
            let (ty, _name) = (words.word()?, words.word()?);
            let offset = words.eat("OFFSET").then(|| words.number::<u16>()).transpose()?;
            match words.next() {
                Some(stride @ ("ARRAY_STRIDE" | "MATRIX_STRIDE")) => return Err(Stop::unsupported(stride)),
                other => other.map_or(Ok(()), |word| Err(unknown(word)))?,
            }
            for (layout, std140) in layouts.iter_mut().zip([false, true]) {
                let member = match self.structs.get(ty) {
                    Some(both) => both[usize::from(std140)].clone(),
                    None => Struct::of(Type::named(ty, Layout { std140, ..Layout::default() })?),
                };
                layout.add(&member, offset.map(usize::from));
            }
            if layouts[0].scalars.len() > MOST_SCALARS || layouts[1].size > super::super::LARGEST_BUFFER {
                return Err(Stop::fail("the struct is too large"));
            }
        }
        if layouts[0].scalars.is_empty() {
            return Err(Stop::fail("the struct has no members"));
        }
        for (layout, least) in layouts.iter_mut().zip([1, 16]) {
            layout.alignment = layout.alignment.max(least);
            layout.size =
                stride.map_or(layout.size.next_multiple_of(layout.alignment), |it| layout.size.max(it.into()));
        }
        self.structs.insert(name, layouts);
        words.finish()
    }
}
