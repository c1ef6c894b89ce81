//! Registers, operands, and how they are spelt. `format!` would take most of the back end's time.

use tepui_core::op::eval;

/// The name and the type of each kind of register. A byte is held in 16 bits, above which anything may be.
pub const BANKS: [(&str, &str); 4] = [("%p", ".pred"), ("%h", ".b16"), ("%r", ".b32"), ("%d", ".b64")];

pub fn bank_of(bits: u8) -> usize {
    match bits {
        1 => 0,
        8 | 16 => 1,
        32 => 2,
        _ => 3,
    }
}

/// The size of an instruction's type.
pub fn digits(bits: u8) -> &'static str {
    match bits {
        8 => "8",
        16 => "16",
        32 => "32",
        _ => "64",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Register {
        bits: u8,
        number: u32,
    },
    Integer {
        bits: u8,
        value: u64,
    },
    /// Of 32 or 64 bits. PTX has no constant halves.
    Float {
        bits: u8,
        value: u64,
    },
}

impl Value {
    pub const fn dword(value: u32) -> Value {
        Value::Integer { bits: 32, value: value as u64 }
    }

    pub fn bits(self) -> u8 {
        let (Value::Register { bits, .. } | Value::Integer { bits, .. } | Value::Float { bits, .. }) = self;
        bits
    }
}

/// A base, which is a register or a symbol, and a distance in bytes.
pub struct Address(pub Result<Value, &'static str>, pub i64);
/// The components of a vector, or one scalar.
pub struct Vector<'a>(pub &'a [Value]);
/// A kind of label, and the index of its construct.
pub struct Label(pub &'static str, pub usize);
pub struct Not(pub Value);

pub trait Piece {
    fn write(&self, out: &mut String);
}

impl Piece for &str {
    #[inline]
    fn write(&self, out: &mut String) {
        out.push_str(self);
    }
}

impl Piece for u32 {
    #[inline]
    fn write(&self, out: &mut String) {
        out.push_str(itoa::Buffer::new().format(*self));
    }
}

fn write_hex(out: &mut String, prefix: &str, value: u64, digits: u32) {
    out.push_str(prefix);
    out.extend((0..digits).rev().map(|digit| char::from(b"0123456789ABCDEF"[(value >> (4 * digit)) as usize & 15])));
}

impl Piece for Value {
    fn write(&self, out: &mut String) {
        match *self {
            Value::Register { bits, number } => {
                out.push_str(BANKS[bank_of(bits)].0);
                number.write(out);
            }
            Value::Integer { bits, value } => {
                match if bits == 1 { value as i64 } else { eval::sign_extend(value, bits) } {
                    small @ -0xf_ffff..=0xf_ffff => out.push_str(itoa::Buffer::new().format(small)),
                    _ => write_hex(out, "0x", value, value.ilog2() / 4 + 1),
                }
            }
            Value::Float { bits, value } => {
                write_hex(out, if bits == 32 { "0f" } else { "0d" }, value, (bits / 4).into())
            }
        }
    }
}

impl Piece for Address {
    fn write(&self, out: &mut String) {
        out.push('[');
        match self.0 {
            Ok(register) => register.write(out),
            Err(symbol) => out.push_str(symbol),
        }
        if self.1 != 0 {
            out.push('+');
            out.push_str(itoa::Buffer::new().format(self.1));
        }
        out.push(']');
    }
}

impl Piece for Vector<'_> {
    fn write(&self, out: &mut String) {
        if let [scalar] = self.0 {
            return scalar.write(out);
        }
        for (index, component) in self.0.iter().enumerate() {
            out.push_str(if index == 0 { "{" } else { ", " });
            component.write(out);
        }
        out.push('}');
    }
}

impl Piece for Label {
    fn write(&self, out: &mut String) {
        out.push_str(self.0);
        (self.1 as u32).write(out);
    }
}

impl Piece for Not {
    fn write(&self, out: &mut String) {
        out.push('!');
        self.0.write(out);
    }
}

/// The instructions so far.
#[derive(Default)]
pub struct Text {
    pub lines: String,
    pub instructions: u32,
    /// How many of each of the [`BANKS`] are in use.
    pub registers: [u32; 4],
    /// The memories that they name.
    pub symbols: Vec<&'static str>,
}

impl Text {
    pub fn clear(&mut self) {
        self.lines.clear();
        self.symbols.clear();
        (self.instructions, self.registers) = (0, [0; 4]);
    }

    /// The first of several new registers.
    pub fn allocate(&mut self, bits: u8, count: u8) -> Value {
        let next = &mut self.registers[bank_of(bits)];
        *next += u32::from(count);
        Value::Register { bits, number: *next - u32::from(count) }
    }

    pub fn register(&mut self, bits: u8) -> Value {
        self.allocate(bits, 1)
    }

    pub fn label(&mut self, label: Label) {
        label.write(&mut self.lines);
        self.lines.push_str(":\n");
    }

    pub fn end_instruction(&mut self) {
        self.lines.push_str(";\n");
        self.instructions += 1;
    }

    pub fn copy(&mut self, to: Value, from: Value) {
        emit!(self, ["mov", BANKS[bank_of(to.bits())].1], to, from);
    }

    pub fn in_register(&mut self, value: Value) -> Value {
        if let Value::Register { .. } = value {
            return value;
        }
        let register = self.register(value.bits());
        self.copy(register, value);
        register
    }
}

/// Writes an instruction: the pieces of its opcode, and then its operands.
macro_rules! emit {
    ($text:expr, [$($piece:expr),+] $(, $first:expr $(, $operand:expr)*)?) => {{
        use $crate::emit::text::Piece;
        let out = &mut $text.lines;
        out.push('\t');
        $($piece.write(out);)+
        $(
            out.push(' ');
            $first.write(out);
            $(out.push_str(", "); $operand.write(out);)*
        )?
        $text.end_instruction();
    }};
}

pub(super) use emit;
