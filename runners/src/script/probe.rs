//! Expectations about a buffer or an image.

use std::cmp::Ordering;

use super::data::{Number, Type, float};
use crate::device::Stop;
use crate::dispatch::Grid;
use crate::texel::Numeric;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

impl Tolerance {
    /// What Amber allows between floats that must be equal.
    pub const LEAST: Tolerance = Tolerance::Percent(1e-6);

    /// What it allows in a channel of an image.
    pub const TEXEL: Tolerance = Tolerance::Absolute(0.002);

    /// One for all components of a vector, or one for each.
    pub fn parse_all<'a>(words: impl Iterator<Item = &'a str>) -> Result<Vec<Tolerance>, Stop> {
        let mut all = Vec::new();
        for word in words {
            match (word.strip_suffix('%'), all.last_mut()) {
                (Some(""), Some(&mut Tolerance::Absolute(amount))) => {
                    _ = all.splice(all.len() - 1.., [Tolerance::Percent(amount)])
                }
                (Some(amount), _) => all.push(Tolerance::Percent(float(amount)?)),
                (None, _) => all.push(Tolerance::Absolute(float(word)?)),
            }
        }
        if all.is_empty() { Err(Stop::fail("the tolerance is missing")) } else { Ok(all) }
    }

    fn allows(self, actual: f64, expected: f64) -> bool {
        let bound = match self {
            Tolerance::Absolute(amount) => amount,
            Tolerance::Percent(amount) => amount / 100.0 * expected.abs(),
        };
        let is_near = expected.is_finite() && (actual - expected).abs() <= bound;
        is_near || actual == expected || (actual.is_nan() && expected.is_nan())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    /// The actual value must stand in this order to the given one, or else equal it if that is allowed.
    Ordered {
        order: Ordering,
        or_equal: bool,
    },
    Within(Vec<Tolerance>),
}

impl Comparison {
    pub fn named(name: &str) -> Option<Comparison> {
        let ordered = |order, or_equal| Comparison::Ordered { order, or_equal };
        Some(match name {
            "EQ" | "==" => Comparison::Equal,
            "NE" | "!=" => Comparison::NotEqual,
            "LT" | "<" => ordered(Ordering::Less, false),
            "LE" | "<=" => ordered(Ordering::Less, true),
            "GT" | ">" => ordered(Ordering::Greater, false),
            "GE" | ">=" => ordered(Ordering::Greater, true),
            _ => return None,
        })
    }

    fn holds(&self, actual: Number, expected: Number, row: usize) -> bool {
        let is_equal = match (actual, expected) {
            (Number::Float(actual), Number::Float(expected)) => Tolerance::LEAST.allows(actual, expected),
            _ => actual == expected,
        };
        match *self {
            Comparison::Equal => is_equal,
            Comparison::NotEqual => !is_equal,
            Comparison::Ordered { order, or_equal } => {
                actual.partial_cmp(&expected) == Some(order) || (or_equal && actual == expected)
            }
            Comparison::Within(ref all) => all[row.min(all.len() - 1)].allows(actual.as_float(), expected.as_float()),
        }
    }
}

#[derive(Debug)]
pub struct Probe {
    offset: usize,
    ty: Type,
    comparison: Comparison,
    values: Vec<Number>,
}

impl Probe {
    pub fn new(offset: u32, ty: Type, comparison: Comparison, values: Vec<Number>) -> Result<Probe, Stop> {
        if values.is_empty() {
            return Err(Stop::fail("the expected values are missing"));
        }
        Ok(Probe { offset: offset as usize, ty, comparison, values })
    }

    pub fn check(&self, buffer: &[u8]) -> Result<(), Stop> {
        for (index, &expected) in self.values.iter().enumerate() {
            let offset = self.offset + self.ty.offset(index);
            let bytes = buffer.get(offset..offset + self.ty.scalar.bytes);
            let actual = self.ty.scalar.decode(bytes.ok_or(Stop::Fail(format!("byte {offset} is beyond the buffer")))?);
            if !self.comparison.holds(actual, expected, index % self.ty.rows) {
                let comparison = &self.comparison;
                return Err(Stop::Fail(format!("byte {offset} holds {actual}, expected {comparison:?} {expected}")));
            }
        }
        Ok(())
    }
}

/// Expects one colour throughout a rectangle of an image's first layer.
#[derive(Debug)]
pub struct ColorProbe {
    pub corner: [u16; 2],
    pub size: [u16; 2],
    /// The first channels, with 1 as the largest normalised value. Those that the image lacks are ignored.
    pub color: Vec<f64>,
    /// One for all channels, or one for each.
    pub tolerances: Vec<Tolerance>,
}

impl ColorProbe {
    pub fn check(&self, grid: Grid, texels: &[u8]) -> Result<(), Stop> {
        let ColorProbe { color, tolerances, .. } = self;
        let span =
            |axis: usize| u32::from(self.corner[axis])..u32::from(self.corner[axis]) + u32::from(self.size[axis]);
        for (x, y) in span(1).flat_map(|y| span(0).map(move |x| (x, y))) {
            let bytes = grid.offset([x, y, 0], 0).and_then(|offset| texels.get(offset..offset + grid.format.bytes()));
            let bytes = bytes.ok_or_else(|| Stop::Fail(format!("texel ({x}, {y}) is beyond the image")))?;
            let actual = grid.format.read(bytes).map(|channel| match grid.format.numeric {
                Numeric::Uint => f64::from(channel),
                Numeric::Sint => f64::from(channel as i32),
                _ => f64::from(f32::from_bits(channel)),
            });
            let tolerance = |channel: usize| tolerances[channel.min(tolerances.len() - 1)];
            if !(0..color.len().min(grid.format.widths.len()))
                .all(|channel| tolerance(channel).allows(actual[channel], color[channel]))
            {
                return Err(Stop::Fail(format!("texel ({x}, {y}) is {actual:?}, expected {color:?}")));
            }
        }
        Ok(())
    }
}

/// How two buffers must agree.
#[derive(Clone, Copy, Debug)]
pub enum Likeness {
    Equal,
    /// A bound on the root mean square of the differences between their components.
    RootMeanSquare(Type, f32),
    /// A bound on the earth mover's distance between the histograms of each of four 8-bit channels.
    Histogram(f32),
}

impl Likeness {
    pub fn check(self, [first, second]: [&[u8]; 2]) -> Result<(), Stop> {
        if first.len() != second.len() {
            return Err(Stop::Fail(format!("the buffers have {} and {} bytes", first.len(), second.len())));
        }
        let Some(at) = first.iter().zip(second).position(|(a, b)| a != b) else { return Ok(()) };
        let (distance, bound) = match self {
            Likeness::Equal => {
                return Err(Stop::Fail(format!("the buffers differ at byte {at}: {} and {}", first[at], second[at])));
            }
            Likeness::RootMeanSquare(ty, bound) => {
                let count = first.len() / ty.stride() * ty.components();
                let value = |bytes: &[u8], index| ty.scalar.decode(&bytes[ty.offset(index)..]).as_float();
                let squares = (0..count).map(|index| (value(first, index) - value(second, index)).powi(2));
                ((squares.sum::<f64>() / count as f64).sqrt(), bound)
            }
            Likeness::Histogram(bound) => {
                let distance = |channel| {
                    let mut surplus = [0i64; 256];
                    for (&a, &b) in first.iter().zip(second).skip(channel).step_by(4) {
                        surplus[usize::from(a)] += 1;
                        surplus[usize::from(b)] -= 1;
                    }
                    let moved = surplus
                        .iter()
                        .fold((0, 0), |(carried, moved), bin| (carried + bin, moved + (carried + bin).abs()));
                    moved.1 as f64 / (first.len() / 4 * 256) as f64
                };
                ((0..4).map(distance).fold(0.0, f64::max), bound)
            }
        };
        match distance <= bound.into() {
            true => Ok(()),
            false => Err(Stop::Fail(format!("the buffers are {distance} apart, expected at most {bound}"))),
        }
    }
}
