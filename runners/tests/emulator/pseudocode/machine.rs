//! Executes pseudocode.

use std::ops::ControlFlow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{Expr, Function, Statement, type_named};
use super::value::{Kind, Value, float_format, rounded};

/// The definition of each opcode, by mnemonic.
pub type Definitions = FxHashMap<String, Vec<Statement>>;

pub struct Machine<'a> {
    definitions: &'a Definitions,
    /// A variable that is no array has the index 0.
    variables: FxHashMap<(&'a str, u128), Value>,
    arrays: FxHashSet<&'a str>,
    functions: FxHashMap<&'a str, &'a Rc<Function>>,
}

/// `VGPR[lane][register]` is this element of the array `VGPR`.
pub fn vgpr_index(lane: usize, register: u128) -> u128 {
    register << 8 | lane as u128
}

impl<'a> Machine<'a> {
    pub fn new(definitions: &'a Definitions) -> Machine<'a> {
        let (variables, arrays, functions) = Default::default();
        let mut machine = Machine { definitions, variables, arrays, functions };
        machine.set("PI", Value::float(std::f64::consts::PI, 64));
        machine.set("INF", Value::float(f64::INFINITY, 64));
        for name in ["WAVE_MODE_IEEE", "ROUND_MODE", "UNDERFLOW_F32", "UNDERFLOW_F64"] {
            machine.set(name, Value::float(0.0, if name.ends_with("32") { 32 } else { 64 }));
        }
        machine.set("ROUND_TOWARD_ZERO", Value::unsigned(true, 1));
        machine
    }

    pub fn set(&mut self, name: &'a str, value: Value) {
        self.set_element(name, 0, value);
    }

    pub fn set_element(&mut self, name: &'a str, index: u128, value: Value) {
        self.variables.insert((name, index), value);
    }

    pub fn get(&self, name: &str, index: u128) -> Value {
        *self.variables.get(&(name, index)).unwrap_or_else(|| panic!("{name} has no value"))
    }

    /// Breaks with the value of a `return`, or with none for a `break`.
    pub fn run(&mut self, statements: &'a [Statement]) -> ControlFlow<Option<Value>> {
        statements.iter().try_for_each(|statement| {
            match statement {
                Statement::Assign { place, operator, value } => {
                    let value = self.evaluate(value);
                    let value = operator.map_or(value, |operator| self.evaluate(place).binary(operator, value));
                    self.assign(place, value);
                }
                Statement::DeclareArray(name) => _ = self.arrays.insert(name),
                Statement::Define(name, function) => _ = self.functions.insert(name, function),
                Statement::If(arms, otherwise) => {
                    let taken = arms.iter().find(|(condition, _)| self.evaluate(condition).bits != 0);
                    self.run(taken.map_or(otherwise, |(_, body)| body))?;
                }
                Statement::For(counter, first, last, body) => {
                    let mut counts = self.evaluate(first).bits..=self.evaluate(last).bits;
                    _ = counts.try_for_each(|count| {
                        self.set(counter, Value::new(count, Kind::Signed, 32));
                        self.run(body)
                    });
                }
                Statement::Break => return ControlFlow::Break(None),
                Statement::Return(value) => return ControlFlow::Break(Some(self.evaluate(value))),
                Statement::Nothing => {}
            }
            ControlFlow::Continue(())
        })
    }

    fn variable(&mut self, expr: &'a Expr) -> Option<(&'a str, u128)> {
        match expr {
            Expr::Name(name) => Some((name, 0)),
            Expr::Index(base, index) => match &**base {
                Expr::Name(name) if self.arrays.contains(&**name) => Some((name, self.evaluate(index).bits)),
                Expr::Index(file, lane) if matches!(&**file, Expr::Name(name) if name == "VGPR") => {
                    Some(("VGPR", vgpr_index(self.evaluate(lane).bits as usize, self.evaluate(index).bits)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// What a part of a value is taken from, and its highest and lowest bit.
    fn part(&mut self, expr: &'a Expr) -> (&'a Expr, u32, u32) {
        let mut bit = |expr| self.evaluate(expr).bits as u32;
        match expr {
            Expr::View(base, _, width) => (base, width - 1, 0),
            Expr::Index(base, index) => (base, bit(index), bit(index)),
            Expr::Slice(base, high, low) => (base, bit(high), bit(low)),
            Expr::Field(base, low, count) => (base, bit(low) + bit(count) - 1, bit(low)),
            _ => panic!("{expr:?} is no place"),
        }
    }

    fn assign(&mut self, place: &'a Expr, mut value: Value) {
        if let Some(variable) = self.variable(place) {
            self.variables.insert(variable, value);
        } else if let Expr::Concatenation(parts) = place {
            for part in parts.iter().rev() {
                self.assign(part, value);
                value = Value::unsigned(value.bits >> self.evaluate(part).width, value.width);
            }
        } else {
            if let Expr::View(_, kind, width) = place {
                value = value.cast(*kind, *width);
            }
            let (base, high, low) = self.part(place);
            self.create(base);
            let (old, mask) = (self.evaluate(base), (2u128 << high) - (1 << low));
            self.assign(base, Value::unsigned(old.bits & !mask | value.bits << low & mask, old.width.max(high + 1)));
        }
    }

    /// Temporaries come into being when a part of them is assigned.
    fn create(&mut self, place: &'a Expr) {
        match self.variable(place) {
            Some(variable) => _ = self.variables.entry(variable).or_default(),
            None => {
                let base = self.part(place).0;
                self.create(base);
            }
        }
    }

    fn evaluate(&mut self, expr: &'a Expr) -> Value {
        if let Some((name, index)) = self.variable(expr) {
            return self.get(name, index);
        }
        match expr {
            Expr::Constant(value) => *value,
            Expr::View(base, kind, width) | Expr::Cast(base, kind, width) => self.evaluate(base).cast(*kind, *width),
            Expr::Concatenation(parts) => parts.iter().fold(Value::default(), |high, low| {
                let low = self.evaluate(low);
                Value::unsigned(high.bits << low.width | low.bits, high.width + low.width)
            }),
            Expr::Call(name, arguments) => {
                let arguments: Vec<Value> = arguments.iter().map(|argument| self.evaluate(argument)).collect();
                self.call(name, &arguments)
            }
            Expr::Unary(operator, operand) => self.evaluate(operand).unary(*operator),
            Expr::Binary(operator, left, right) => self.evaluate(left).binary(operator, self.evaluate(right)),
            Expr::Select(condition, yes, no) => {
                let holds = self.evaluate(condition).bits != 0;
                self.evaluate(if holds { yes } else { no })
            }
            _ => match self.part(expr) {
                (base, high, low) if high >= low => Value::unsigned(self.evaluate(base).bits >> low, high - low + 1),
                (base, _, last) => Value::unsigned(self.evaluate(base).bits.reverse_bits() >> (127 - last), last + 1),
            },
        }
    }

    fn call(&mut self, name: &str, arguments: &[Value]) -> Value {
        if let Some(&function) = self.functions.get(name) {
            function.parameters.iter().zip(arguments).for_each(|(parameter, &value)| self.set(parameter, value));
            return self.run(&function.body).break_value().flatten().unwrap();
        }
        if let Some(definition) = self.definitions.get(&name.replace("s_ff1", "s_ctz")) {
            let mut callee = Machine::new(self.definitions);
            ["S0", "S1", "S2"].into_iter().zip(arguments).for_each(|(name, &value)| callee.set(name, value));
            _ = callee.run(definition);
            let Value { kind, width, .. } = arguments[0];
            return callee.get("D0", 0).view(kind, width);
        }
        match name.trim_start_matches("v_cvt_").split_once("_to_") {
            Some((_, target)) => convert(name, arguments[0], target, self.get("ROUND_MODE", 0).bits != 0),
            None if name.starts_with("v_cvt_") => convert(name, arguments[0], &name[6..9], false),
            None => built_in(name, arguments),
        }
    }
}

/// The guide leaves conversions to its prose: to integers they saturate, with 0 for a NaN.
fn convert(name: &str, value: Value, target: &str, toward_zero: bool) -> Value {
    let number =
        if name.starts_with("bf16") { f32::from_bits((value.bits as u32) << 16).into() } else { value.number() };
    let (number, (kind, width)) = match target {
        "snorm" => ((number.clamp(-1.0, 1.0) * 32767.0).round_ties_even(), (Kind::Signed, 16)),
        "unorm" => ((number.clamp(0.0, 1.0) * 65535.0).round_ties_even(), (Kind::Unsigned, 16)),
        "u8" => (number.round_ties_even(), (Kind::Unsigned, 8)),
        _ => (number, type_named(target)),
    };
    let integer = match kind {
        Kind::Float if toward_zero && number.is_finite() => {
            return Value::float(rounded(number, width, f64::trunc).clamp(-65504.0, 65504.0), width);
        }
        Kind::Float => return Value::float(number, width),
        Kind::Signed => (number as i128).clamp(-1 << (width - 1), (1 << (width - 1)) - 1),
        Kind::Unsigned => (number as i128).clamp(0, (1 << width) - 1),
    };
    Value::new(integer as u128, kind, width)
}

fn built_in(name: &str, arguments: &[Value]) -> Value {
    let (first, number) = (arguments[0], |index: usize| arguments[index].number());
    let (x, truth) = (number(0), |holds: bool| Value::unsigned(holds, 1));
    let result = match name {
        "signext" => return first.view(Kind::Signed, 64),
        "signext_from_bit" if arguments[1].bits == 0 => return Value::default(),
        "signext_from_bit" => return first.view(Kind::Signed, first.width.min(arguments[1].bits as u32)),
        "sign" => return truth(first.bits >> (first.width - 1) != 0),
        "exponent" => {
            let magnitude = first.view(Kind::Unsigned, first.width - 1);
            return Value::new(magnitude.bits >> float_format(first.width).0, Kind::Signed, 32);
        }
        "isNAN" => return truth(x.is_nan()),
        "isSignalNAN" => return truth(first.is_signalling()),
        "isQuietNAN" => return truth(x.is_nan() && !first.is_signalling()),
        "isEven" => return truth(x % 2.0 == 0.0),
        "cvtToQuietNAN" => f64::NAN,
        "abs" => x.abs(),
        "trunc" => x.trunc(),
        "floor" => x.floor(),
        "fract" => x - x.floor(),
        "mantissa" => libm::frexp(x).0,
        "sqrt" => x.sqrt(),
        "log2" => x.log2(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "pow" => x.powf(number(1)),
        "fma" if first.width == 32 => (x as f32).mul_add(number(1) as f32, number(2) as f32).into(),
        "fma" => x.mul_add(number(1), number(2)),
        _ => panic!("the function {name} is unknown"),
    };
    Value::float(result, first.width)
}
