//! Operations: the table that defines them, their immediates and their evaluators.

mod attr;
mod cooperative;
pub mod eval;
pub(crate) mod known_bits;
mod ray;
mod table;
mod tex;

pub use attr::{
    AtomicOp, Attr, AttrKind, Barrier, Binding, ImageAccess, Memory, Reduction, Scope, Semantics, SystemValue,
    SystemValueRead,
};
pub use cooperative::Cooperative;
pub use ray::{RayRead, RayValue};
pub use table::Op;
pub use tex::{Tex, TexInst, TexOp, TexSources};

bitflags::bitflags! {
    /// What kind of thing an op is, or a function or a shader has. A system names the classes that give it work.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Class: u64 {
        /// Has no place in program order, and is visible everywhere.
        const FLOATING = 1;
        /// Works on each component alone, and has an evaluator.
        const ALU = 1 << 1;
        /// The first two operands can be exchanged.
        const COMMUTATIVE = 1 << 2;
        /// Rounds or flushes, so float controls bear on it.
        const FLOAT = 1 << 3;
        /// A marker of structured control flow, a break or a phi.
        const CONTROL = 1 << 4;
        const LOOP = 1 << 5;
        const CALL = 1 << 6;
        /// Makes a pointer.
        const DEREF = 1 << 7;
        /// Uses a pointer.
        const DEREF_ACCESS = 1 << 8;
        const COPY = 1 << 9;
        /// Reaches memory by an explicit address.
        const MEMORY = 1 << 10;
        const IO = 1 << 11;
        /// The result depends on memory that may change.
        const READS = 1 << 12;
        /// Has an effect, so it is kept even if its result is unused.
        const EFFECT = 1 << 13;
        /// Depends on which lanes are active, so it is neither merged nor moved.
        const CONVERGENT = 1 << 14;
        const SUBGROUP = 1 << 15;
        const SPEC = 1 << 16;
        const SYSTEM_VALUE = 1 << 17;
        const RESOURCE = 1 << 18;
        const PHI = 1 << 19;
        const CAST = 1 << 20;
        /// A quotient or a remainder.
        const DIVISION = 1 << 22;
        /// Means something only to a driver's own systems and back end.
        const DRIVER = 1 << 21;
        /// Stands for a part of a SPIR-V module that is [kept as it is](crate::shader::verbatim).
        const VERBATIM = 1 << 25;
        /// Uses an image or a texel buffer, which is its first operand.
        const IMAGE = 1 << 24;
        const MEMCPY = 1 << 26;
        const MATRIX = 1 << 27;
        const REGISTER = 1 << 28;
        /// Samples, fetches or queries a texture.
        const TEXTURE = 1 << 29;
        const RAY = 1 << 30;
        /// Works on cooperative matrices.
        const COOPERATIVE = 1 << 31;

        /// No op has the classes from here on. A function has these three if some value has that size.
        const BITS_8 = 8 << 32;
        const BITS_16 = 16 << 32;
        const BITS_64 = 64 << 32;
        /// Some value has several components.
        const VECTOR = 1 << 40;
        /// Some descriptor may differ between lanes.
        const NON_UNIFORM = 1 << 43;
        /// Some deref has an index that is not constant.
        const INDIRECT = 1 << 44;

        /// The shader has several functions.
        const FUNCTIONS = 1 << 48;
        const VARIABLE = 1 << 49;
        /// It has a variable of the mode `function` or `private`.
        const LOCAL_VARIABLE = 1 << 50;
        /// It has a variable of the mode `input` or `output`.
        const IO_VARIABLE = 1 << 51;
        /// It has a variable in memory of its own, or in the push constants, that is not laid out yet.
        const UNPLACED_VARIABLE = 1 << 52;
        const INITIALIZER = 1 << 53;
        /// It has a shared variable that starts as zeros.
        const ZEROED_SHARED = 1 << 54;
        /// Its outputs describe vertices.
        const VERTICES = 1 << 55;
        const FRAGMENTS = 1 << 56;
    }
}

/// How an ALU op reads an operand, or what it gives. Those without a size share one, which the operands decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Any size, booleans included.
    Bits,
    Int,
    Float,
    Bool,
    SizedInt(u8),
    SizedFloat(u8),
}

impl Kind {
    /// The bit size, if the op fixes it.
    #[inline]
    pub const fn bits(self) -> Option<u8> {
        match self {
            Kind::Bits | Kind::Int | Kind::Float => None,
            Kind::Bool => Some(1),
            Kind::SizedInt(bits) | Kind::SizedFloat(bits) => Some(bits),
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Kind::Float | Kind::SizedFloat(_))
    }
}

/// The signature and meaning of an ALU op.
#[derive(Clone, Copy)]
pub struct Alu {
    pub operands: &'static [Kind],
    pub result: Kind,
    /// The operand whose size is the op's size.
    pub sizing_operand: usize,
    /// Gives the result's bits. Those above its size are ignored.
    pub evaluate: fn(eval::Args) -> u64,
}

/// The rows, the terms in each sum and the columns of a matrix product, from how many scalars it and its factors have.
pub fn product_dimensions(left: u8, right: u8, product: u8) -> Option<[u8; 3]> {
    let dimensions = |terms| [left / terms, terms, right / terms];
    let fits = |dimensions: &[u8; 3]| {
        let [rows, terms, columns] = dimensions.map(u32::from);
        [rows * terms, terms * columns, rows * columns] == [left, right, product].map(u32::from)
    };
    (1..=left).map(dimensions).find(fits)
}

/// A row of the op table.
#[derive(Clone, Copy)]
pub struct Info {
    pub name: &'static str,
    pub class: Class,
    /// The names of the operands that are always there.
    pub operands: &'static [&'static str],
    /// Whether more operands may follow.
    pub variadic: bool,
    pub has_result: bool,
    pub attr: AttrKind,
    pub alu: Option<Alu>,
}

impl Op {
    #[inline]
    pub fn info(self) -> &'static Info {
        &table::INFO[self as usize]
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.info().name
    }

    #[inline]
    pub fn class(self) -> Class {
        table::CLASSES[self as usize]
    }

    /// Whether the op has any of these classes.
    #[inline]
    pub fn is(self, class: Class) -> bool {
        self.class().intersects(class)
    }

    /// The signature of an ALU op.
    #[inline]
    pub fn alu(self) -> &'static Alu {
        self.info().alu.as_ref().expect("an ALU op")
    }

    /// Whether an IO op reaches inputs or outputs. Only outputs change.
    pub fn io_mode(self) -> crate::shader::Modes {
        if self.is(Class::READS | Class::EFFECT) { crate::shader::Modes::OUTPUT } else { crate::shader::Modes::INPUT }
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// The position of the operand that the table calls `name`.
    pub fn operand_position(self, name: &str) -> Option<usize> {
        self.info().operands.iter().position(|&operand| operand == name)
    }

    /// The value that leaves the other operand of a reduction unchanged.
    pub fn identity(self, bits: u8) -> Option<u64> {
        let ones = eval::mask(bits);
        Some(match self {
            Op::IAdd | Op::Or | Op::Xor | Op::UMax => 0,
            Op::IMul => 1,
            Op::And | Op::UMin => ones,
            Op::IMin => ones >> 1,
            Op::IMax => (ones >> 1) + 1,
            Op::FAdd => eval::encode_float(0.0, bits),
            Op::FMul => eval::encode_float(1.0, bits),
            Op::FMin => eval::encode_float(f64::INFINITY, bits),
            Op::FMax => eval::encode_float(f64::NEG_INFINITY, bits),
            _ => return None,
        })
    }
}
