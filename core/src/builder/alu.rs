//! Builds ALU instructions.

use arrayvec::ArrayVec;

use super::{Builder, Components, rules};
use crate::op::eval;
use crate::{Class, Def, Flags, Op, Shape, View};

/// An operand of an ALU op: a value, or a number that takes whatever shape the op needs.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    Def(Def),
    /// Bits, truncated to the operand's size.
    Int(u64),
    Float(f64),
}

macro_rules! args {
    ($($type:ty => |$value:ident| $arg:expr,)*) => {$(
        impl From<$type> for Arg {
            #[inline]
            fn from($value: $type) -> Arg {
                $arg
            }
        }
    )*};
}

args! {
    Def => |def| Arg::Def(def),
    bool => |value| Arg::Int(value.into()),
    i32 => |value| Arg::Int(value as u64),
    u32 => |value| Arg::Int(value.into()),
    u64 => |value| Arg::Int(value),
    f64 => |value| Arg::Float(value),
}

impl Builder {
    /// Builds an ALU op. All its operands have the same number of components.
    #[inline]
    pub fn alu(&mut self, op: Op, operands: &[Def]) -> Def {
        match *operands {
            [x] => self.alu_of(op, [x]),
            [x, y] => self.alu_of(op, [x, y]),
            [x, y, z] => self.alu_of(op, [x, y, z]),
            _ => panic!("an ALU op has one to three operands"),
        }
    }

    /// Most of a compile's instructions pass through here several times, so there is a copy for each length.
    #[inline(never)]
    pub(crate) fn alu_of<const N: usize>(&mut self, op: Op, mut operands: [Def; N]) -> Def {
        if N == 3 && op == Op::Select {
            operands[0] = self.decide(operands[0]);
        }
        let (alu, class) = (op.alu(), op.class());
        let Shape { bits, components } = self.shape(operands[alu.sizing_operand]);
        let shape = Shape::new(alu.result.bits().unwrap_or(bits), components);
        let is_float = class.contains(Class::FLOAT);
        let flags = if is_float { self.float_flags } else { Flags::empty() };
        if !(is_float && self.strict_floats) {
            let is_constant = |position: usize| matches!(self.op(operands[position]), Op::Const | Op::ConstVec);
            if (0..N).all(is_constant) {
                return self.fold(op, bits, shape, &operands);
            }
            // One operand order, with a constant second, halves the rules and finds more common subexpressions.
            if N > 1
                && class.contains(Class::COMMUTATIVE)
                && !is_constant(1)
                && (is_constant(0) || operands[0] > operands[1])
            {
                operands.swap(0, 1);
            }
            let padded = std::array::from_fn(|position| if position < N { operands[position] } else { Def::NONE });
            if components == 1
                && let Some(simpler) = rules::simplify(self, op, bits, padded)
            {
                return simpler;
            }
        }
        self.reuse_or_append_inline(op, shape, &operands, 0, flags)
    }

    /// Builds an ALU op from values and numbers. If only numbers decide its size, that is `default_bits`.
    #[inline]
    pub fn alu_with<const N: usize>(&mut self, op: Op, default_bits: u8, args: [Arg; N]) -> Def {
        let mut operands = [Def::NONE; N];
        for position in 0..N {
            operands[position] = match args[position] {
                Arg::Def(def) => def,
                _ => self.number(op, default_bits, &args, position),
            };
        }
        self.alu_of(op, operands)
    }

    fn number(&mut self, op: Op, default_bits: u8, args: &[Arg], position: usize) -> Def {
        let kinds = op.alu().operands;
        let mut shape = Shape::scalar(default_bits);
        for (arg, kind) in args.iter().zip(kinds) {
            if let Arg::Def(def) = *arg {
                shape.components = self.shape(def).components;
                if kind.bits().is_none() {
                    shape.bits = self.bits(def);
                }
            }
        }
        let scalar = self.materialize(args[position], kinds[position].bits().unwrap_or(shape.bits));
        self.splat(scalar, shape.components)
    }

    /// Makes a number a scalar constant of this size.
    #[inline]
    pub fn materialize(&mut self, arg: Arg, bits: u8) -> Def {
        match arg {
            Arg::Def(def) => def,
            Arg::Int(value) => self.constant(bits, value),
            Arg::Float(value) => self.float(bits, value),
        }
    }

    fn fold(&mut self, op: Op, bits: u8, shape: Shape, operands: &[Def]) -> Def {
        if shape.components == 1 {
            let mut values = [0; 3];
            for (value, &operand) in values.iter_mut().zip(operands) {
                *value = self.attr(operand);
            }
            return self.constant(shape.bits, eval::evaluate(op, bits, values));
        }
        let fold_component = |component| {
            let scalars: ArrayVec<Def, 3> = operands.iter().map(|&operand| self.extract(operand, component)).collect();
            // An undefined component reads as zero.
            self.fold(op, bits, Shape::scalar(shape.bits), &scalars)
        };
        let components: Components = (0..shape.components).map(fold_component).collect();
        self.vec(&components)
    }

    pub fn ineg(&mut self, a: Def) -> Def {
        self.isub(0, a)
    }

    pub fn fsub(&mut self, a: impl Into<Arg>, b: Def) -> Def {
        let negated = self.fneg(b);
        self.fadd(a, negated)
    }

    /// `x * y + z`, fused where that is allowed.
    pub fn mul_add(&mut self, x: Def, y: impl Into<Arg>, z: impl Into<Arg>) -> Def {
        if !self.float_flags.contains(Flags::EXACT) {
            return self.ffma(x, y, z);
        }
        let product = self.fmul(x, y);
        self.fadd(product, z)
    }

    /// Truncates an integer, or extends it with zeros.
    pub fn u2u(&mut self, a: Def, bits: u8) -> Def {
        self.convert(a, bits, [Op::U2U8, Op::U2U16, Op::U2U32, Op::U2U64])
    }

    /// Truncates an integer, or extends it with its sign.
    pub fn i2i(&mut self, a: Def, bits: u8) -> Def {
        if bits <= self.bits(a) {
            return self.u2u(a, bits);
        }
        self.convert(a, bits, [Op::U2U8, Op::I2I16, Op::I2I32, Op::I2I64])
    }

    pub fn f2f(&mut self, a: Def, bits: u8) -> Def {
        self.convert(a, bits, [Op::F2F16, Op::F2F16, Op::F2F32, Op::F2F64])
    }

    pub fn u2f(&mut self, a: Def, bits: u8) -> Def {
        self.alu(by_size(bits, [Op::U2F16, Op::U2F16, Op::U2F32, Op::U2F64]), &[a])
    }

    pub fn i2f(&mut self, a: Def, bits: u8) -> Def {
        self.alu(by_size(bits, [Op::I2F16, Op::I2F16, Op::I2F32, Op::I2F64]), &[a])
    }

    pub fn f2u(&mut self, a: Def, bits: u8) -> Def {
        let wide = if bits == 64 { self.f2u64(a) } else { self.f2u32(a) };
        self.u2u(wide, bits)
    }

    pub fn f2i(&mut self, a: Def, bits: u8) -> Def {
        let wide = if bits == 64 { self.f2i64(a) } else { self.f2i32(a) };
        self.u2u(wide, bits)
    }

    /// 1 or 0, as an integer of this size.
    pub fn b2i(&mut self, condition: Def, bits: u8) -> Def {
        self.alu_with(Op::Select, bits, [condition.into(), 1.into(), 0.into()])
    }

    fn convert(&mut self, a: Def, bits: u8, ops: [Op; 4]) -> Def {
        if self.bits(a) == bits { a } else { self.alu(by_size(bits, ops), &[a]) }
    }
}

/// Picks among the ops for 8, 16, 32 and 64 bits.
fn by_size(bits: u8, ops: [Op; 4]) -> Op {
    ops[(bits / 8).max(1).ilog2().min(3) as usize]
}
