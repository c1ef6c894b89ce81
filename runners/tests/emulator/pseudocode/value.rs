//! The pseudocode's numbers. Their arithmetic shares nothing with the emulator's.

use half::f16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub bits: u128,
    pub kind: Kind,
    pub width: u32,
}

/// The bits of the fraction, and the exponent of the smallest normal number.
pub fn float_format(width: u32) -> (u32, i32) {
    match width {
        16 => (10, -14),
        32 => (23, -126),
        _ => (52, -1022),
    }
}

/// `value` with only as many digits as a narrower float has.
pub fn rounded(value: f64, width: u32, round: fn(f64) -> f64) -> f64 {
    let (fraction, least) = float_format(width);
    let unit = libm::scalbn(1.0, (libm::frexp(value).1 - 1).max(least) - fraction as i32);
    round(value / unit) * unit
}

impl Value {
    pub fn new(bits: u128, kind: Kind, width: u32) -> Value {
        Value { bits: bits & ((1 << width) - 1), kind, width }
    }

    pub fn unsigned(bits: impl Into<u128>, width: u32) -> Value {
        Value::new(bits.into(), Kind::Unsigned, width)
    }

    pub fn float(value: f64, width: u32) -> Value {
        let bits = match width {
            16 => f16::from_f64(rounded(value, 16, f64::round_ties_even)).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Value::new(bits.into(), Kind::Float, width)
    }

    pub fn integer(self) -> i128 {
        let unused = if self.kind == Kind::Signed { 128 - self.width } else { 0 };
        (self.bits as i128) << unused >> unused
    }

    pub fn number(self) -> f64 {
        match (self.kind, self.width) {
            (Kind::Float, 16) => f16::from_bits(self.bits as u16).into(),
            (Kind::Float, 32) => f32::from_bits(self.bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(self.bits as u64),
            _ => self.integer() as f64,
        }
    }

    pub fn view(self, kind: Kind, width: u32) -> Value {
        Value::new(self.integer() as u128, kind, width)
    }

    /// Floats convert to floats, and a signalling NaN stays one. Anything else keeps its bits.
    pub fn cast(self, kind: Kind, width: u32) -> Value {
        if (self.kind, kind) != (Kind::Float, Kind::Float) {
            return self.view(kind, width);
        }
        let converted = Value::float(self.number(), width);
        let quiet = 1 << (float_format(width).0 - 1);
        Value { bits: if self.is_signalling() { converted.bits & !quiet | 1 } else { converted.bits }, ..converted }
    }

    pub fn is_signalling(self) -> bool {
        self.number().is_nan() && self.bits >> (float_format(self.width).0 - 1) & 1 == 0
    }

    pub fn unary(self, operator: char) -> Value {
        match operator {
            '-' if self.kind == Kind::Float => Value { bits: self.bits ^ 1 << (self.width - 1), ..self },
            '-' => Value::new(self.bits.wrapping_neg(), self.kind, self.width),
            '~' => Value::new(!self.bits, self.kind, self.width),
            '!' => Value::unsigned(self.bits == 0, 1),
            _ => self,
        }
    }

    /// Integers are promoted as in C.
    pub fn binary(self, operator: &str, other: Value) -> Value {
        let promoted = |value: Value| if value.width < 32 { value.view(Kind::Signed, 32) } else { value };
        let (order, arithmetic) = if self.kind == Kind::Float || other.kind == Kind::Float {
            let (a, b) = (self.number(), other.number());
            let width = self.width.max(other.width);
            let result = match operator {
                "+" => Some(Value::float(a + b, width)),
                "-" => Some(Value::float(a - b, width)),
                "*" => Some(Value::float(a * b, width)),
                "/" => Some(Value::float(a / b, width)),
                "**" => Some(Value::float(a.powf(b), 64)),
                _ => None,
            };
            (a.partial_cmp(&b), result)
        } else {
            let (left, right) = (promoted(self), promoted(other));
            let rank = |value: &Value| (value.width, value.kind == Kind::Unsigned);
            let is_shift = matches!(operator, "<<" | ">>");
            let Value { kind, width, .. } = if is_shift { left } else { std::cmp::max_by_key(left, right, rank) };
            let [a, b] = [left, right].map(|value| value.view(kind, width).integer());
            let result = match operator {
                "+" => Some(a + b),
                "-" => Some(a - b),
                "*" => Some(a.wrapping_mul(b)),
                "&" => Some(a & b),
                "|" => Some(a | b),
                "^" => Some(a ^ b),
                "<<" => Some(a << b.min(127)),
                ">>" => Some(a >> b.min(127)),
                _ => None,
            };
            (Some(a.cmp(&b)), result.map(|result| Value::new(result as u128, kind, width)))
        };
        arithmetic.unwrap_or_else(|| {
            let holds = match operator {
                "&&" => self.bits != 0 && other.bits != 0,
                "||" => self.bits != 0 || other.bits != 0,
                "!=" => order.is_none_or(|order| order.is_ne()),
                // The other comparisons are spelt with the outcomes that they accept.
                _ => order.is_some_and(|order| operator.contains(['<', '=', '>'][(order as i8 + 1) as usize])),
            };
            Value::unsigned(holds, 1)
        })
    }
}
