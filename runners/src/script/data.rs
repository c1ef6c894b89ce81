//! The types of buffer contents, and where their components lie.

use half::f16;

use super::grow;
use crate::device::Stop;
use crate::texel::{Format, Numeric};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Kind,
    pub bytes: usize,
}

/// A value of any [`Scalar`] type. The two are never compared with each other.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn as_float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Number::Integer(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}

pub fn integer(word: &str) -> Result<i128, Stop> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16));
    magnitude.map(|magnitude| sign * i128::from(magnitude)).map_err(|_| Stop::Fail(format!("`{word}` is no integer")))
}

pub fn float(word: &str) -> Result<f64, Stop> {
    word.parse().map_err(|_| Stop::Fail(format!("`{word}` is no number")))
}

impl Scalar {
    /// Reads `uint16`, `int64_t`, `double` and the like, and the prefixes of `u8vec2`, `dmat3` and `vec4`.
    fn named(name: &str) -> Option<Scalar> {
        let name = name.trim_end_matches("_t");
        let letters = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (kind, usual_bytes) = match letters {
            "int" | "i" => (Kind::Signed, 4),
            "uint" | "u" | "bool" | "b" => (Kind::Unsigned, 4),
            "float" | "f" | "" => (Kind::Float, 4),
            "double" | "d" => (Kind::Float, 8),
            _ => return None,
        };
        let bytes = match &name[letters.len()..] {
            "" => usual_bytes,
            "8" if kind != Kind::Float => 1,
            "16" => 2,
            "32" => 4,
            "64" => 8,
            _ => return None,
        };
        Some(Scalar { kind, bytes })
    }

    /// A float in hexadecimal is its bits. As in Amber, a half is read with the precision of a single.
    pub fn parse(self, word: &str) -> Result<Number, Stop> {
        Ok(match self.kind {
            Kind::Float if !word.starts_with("0x") && self.bytes == 8 => Number::Float(float(word)?),
            Kind::Float if !word.starts_with("0x") => Number::Float((float(word)? as f32).into()),
            _ => self.decode(&integer(word.strip_suffix(".0").unwrap_or(word))?.to_le_bytes()),
        })
    }

    pub fn decode(self, bytes: &[u8]) -> Number {
        let bits = bytes[..self.bytes].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 128 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => Number::Integer(bits.into()),
            (Kind::Signed, _) => Number::Integer(i128::from(bits) << unused >> unused),
            (Kind::Float, 2) => Number::Float(f16::from_bits(bits as u16).into()),
            (Kind::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// As in Amber, a half is cut rather than rounded.
    pub fn encode(self, number: Number) -> u64 {
        match (number, self.bytes) {
            (Number::Integer(value), _) => value as u64,
            (Number::Float(value), 2) => {
                f16::from_f32(f32::from_bits((value as f32).to_bits() & !0x1fff)).to_bits().into()
            }
            (Number::Float(value), 4) => (value as f32).to_bits().into(),
            (Number::Float(value), _) => value.to_bits(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// Columns, and the elements of an array, take a multiple of 16 bytes.
    pub std140: bool,
    pub row_major: bool,
    /// Successive values are the elements of an array.
    pub is_array: bool,
    /// Three components take no more room than they need.
    pub is_tight: bool,
}

/// A scalar, a vector or a matrix. Values are given column by column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub rows: usize,
    pub columns: usize,
    pub layout: Layout,
}

impl Type {
    pub fn vector(scalar: Scalar, rows: usize) -> Type {
        Type { scalar, rows, columns: 1, layout: Layout::default() }
    }

    /// Reads GLSL's names and Amber's, such as `vec3<uint16>` and `float[]`.
    pub fn named(name: &str, layout: Layout) -> Result<Type, Stop> {
        let element = name.trim_end_matches("[]");
        let layout = Layout { is_array: layout.is_array || element != name, ..layout };
        let (shape, inner) =
            element.split_once('<').map_or((element, None), |(shape, inner)| (shape, inner.strip_suffix('>')));
        let count = |digit: &str| digit.parse().ok().filter(|count| (2..=4).contains(count));
        let parsed = || {
            let (scalar, rows, columns) = match (shape.split_once("vec"), shape.split_once("mat")) {
                (Some((prefix, rows)), _) => (prefix, count(rows)?, 1),
                (_, Some((prefix, size))) => {
                    let (columns, rows) = size.split_once('x').unwrap_or((size, size));
                    (prefix, count(rows)?, count(columns)?)
                }
                _ => (shape, 1, 1),
            };
            Some(Type { scalar: Scalar::named(inner.unwrap_or(scalar))?, rows, columns, layout })
        };
        parsed()
            .or_else(|| Type::of_named_format(name))
            .ok_or_else(|| Stop::unsupported(format_args!("buffers of {name}")))
    }

    /// As in Amber, three channels of 32 bits are padded.
    fn of_named_format(name: &str) -> Option<Type> {
        let format = Format::named(name)?;
        let ty =
            if name.ends_with("_PACK32") { Type::vector(Scalar::named("uint")?, 1) } else { Type::of_format(format) };
        Some(Type { layout: Layout { is_tight: ty.scalar.bytes < 4, ..ty.layout }, ..ty })
    }

    /// A normalised channel is given as its integer, and a packed texel as one word.
    pub fn of_format(format: Format) -> Type {
        let (kind, rows) = match format.numeric {
            _ if format.is_packed() => (Kind::Unsigned, 1),
            Numeric::Float => (Kind::Float, format.widths.len()),
            Numeric::Sint | Numeric::Snorm | Numeric::Sscaled => (Kind::Signed, format.widths.len()),
            _ => (Kind::Unsigned, format.widths.len()),
        };
        Type::vector(Scalar { kind, bytes: format.bytes() / rows }, rows)
    }

    /// The format whose texels are values of this type, apart from any padding.
    pub fn format(self) -> Option<Format> {
        let numeric = match self.scalar.kind {
            Kind::Signed => Numeric::Sint,
            Kind::Unsigned => Numeric::Uint,
            Kind::Float => Numeric::Float,
        };
        Format::new(&vec![8 * self.scalar.bytes as u8; self.rows], numeric).filter(|_| self.columns == 1)
    }

    pub fn components(self) -> usize {
        self.rows * self.columns
    }

    fn is_transposed(self) -> bool {
        self.layout.row_major && self.columns > 1
    }

    /// The distance between the vectors that lie whole in memory.
    pub fn vector_stride(self) -> usize {
        let length = if self.is_transposed() { self.columns } else { self.rows };
        let is_padded = self.layout.std140 && (self.layout.is_array || self.columns > 1);
        let length = if self.layout.is_tight { length } else { length.next_power_of_two() };
        (length * self.scalar.bytes).next_multiple_of(if is_padded { 16 } else { 1 })
    }

    pub fn stride(self) -> usize {
        self.vector_stride() * if self.is_transposed() { self.rows } else { self.columns }
    }

    /// Where a component lies, counting through successive values.
    pub fn offset(self, index: usize) -> usize {
        let (column, row) = (index % self.components() / self.rows, index % self.rows);
        let (vector, place) = if self.is_transposed() { (row, column) } else { (column, row) };
        index / self.components() * self.stride() + vector * self.vector_stride() + place * self.scalar.bytes
    }

    pub fn parse<'a>(self, words: impl Iterator<Item = &'a str>) -> Result<Vec<Number>, Stop> {
        words.map(|word| self.scalar.parse(word)).collect()
    }

    /// The bytes up to the end of the last component, with zeros as padding.
    pub fn encode(self, numbers: impl IntoIterator<Item = Number>) -> Result<Vec<u8>, Stop> {
        let mut bytes = Vec::new();
        for (index, number) in numbers.into_iter().enumerate() {
            let (offset, size) = (self.offset(index), self.scalar.bytes);
            grow(&mut bytes, offset + size)?;
            bytes[offset..][..size].copy_from_slice(&self.scalar.encode(number).to_le_bytes()[..size]);
        }
        Ok(bytes)
    }
}
