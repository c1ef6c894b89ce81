//! Checks every rewrite rule: random instances of its pattern are built, and what the builder makes of them must
//! evaluate as the pattern does.

use std::cell::RefCell;
use std::collections::BTreeMap;

use fastrand::Rng;

use super::rule_syntax::{Parser, Term, rules};
use crate::op::Kind;
use crate::op::eval::{decode_float, encode_float, evaluate, mask};
use crate::shader::FloatControls;
use crate::{Builder, Def, Flags, Op, Shape, View};

thread_local! {
    pub(super) static APPLIED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

/// Each rule is checked on this many instances that it applies to, found in at most `ATTEMPTS`.
const INSTANCES: usize = 200;
const ATTEMPTS: usize = 50_000;
const SAMPLES: usize = 32;

type Build = fn(&mut Builder, Op, &[Def]) -> Def;

/// A value as it was built, and what it should be for each sample of the inputs. Anything will do for `None`.
#[derive(Clone, Copy)]
struct Value {
    def: Def,
    expected: [Option<u64>; SAMPLES],
}

struct Instance<'a> {
    b: &'a mut Builder,
    build: Build,
    random: &'a mut Rng,
    exact: bool,
    inputs: Vec<[u64; SAMPLES]>,
    names: BTreeMap<&'a str, Value>,
}

impl<'a> Instance<'a> {
    fn size_for(&mut self, kind: Kind) -> u8 {
        let sizes: &[u8] = match kind {
            Kind::Float => &[16, 32, 64],
            Kind::Int => &[8, 16, 32, 64],
            _ => &[1, 8, 16, 32, 64],
        };
        kind.bits().unwrap_or(sizes[self.random.usize(..sizes.len())])
    }

    fn number(&mut self, kind: Kind, bits: u8) -> u64 {
        const FLOATS: [f64; 8] = [0.0, 1.0, 0.5, 3.0, 6e-8, 65504.0, f64::INFINITY, f64::NAN];
        let (random, position) = (self.random.u64(..), self.random.u8(..=bits));
        mask(bits)
            & match self.random.u8(..6) {
                // An inexact rule need hold only for ordinary numbers.
                _ if kind.is_float() && !self.exact => encode_float(0.5 + 8.0 * self.random.f64(), bits),
                0..4 if kind.is_float() => {
                    encode_float(FLOATS[random as usize % 8], bits) ^ (random >> 63) << (bits - 1)
                }
                0 => random % 3,
                1 => u64::from(position),
                2 => mask(position),
                3 => !mask(position),
                4 => mask(position).wrapping_add(1),
                _ => random,
            }
    }

    fn constant(&mut self, bits: u8, value: u64) -> Value {
        Value { def: self.b.constant(bits, value), expected: [Some(value & mask(bits)); SAMPLES] }
    }

    /// Some inputs have bits that are known to be clear.
    fn input(&mut self, kind: Kind, bits: u8) -> Value {
        let samples = std::array::from_fn(|_| self.number(kind, bits));
        let def = self.b.emit(Op::Param, Shape::scalar(bits), &[], self.inputs.len() as u32, Flags::empty());
        self.inputs.push(samples);
        let ones = if kind.is_float() || self.random.bool() { u64::MAX } else { self.number(kind, bits) };
        // With the constant first, the mask is not taken for part of the pattern.
        let operands = [self.b.constant(bits, ones), def];
        let masked = self.b.append(Op::And, Shape::scalar(bits), &operands, 0, Flags::empty());
        Value { def: masked.def(), expected: samples.map(|sample| Some(sample & ones)) }
    }

    /// There is none if the sizes chosen do not fit the pattern.
    fn term(&mut self, term: &'a Term, kind: Kind, bits: u8) -> Option<Value> {
        let value = match term {
            Term::Op(name, operands) => self.op(Op::from_name(name)?, operands, bits)?,
            Term::Number(number) if number.contains('.') => {
                self.constant(bits, encode_float(number.parse().ok()?, bits))
            }
            Term::Number(number) => self.constant(bits, number.parse::<i64>().ok()? as u64),
            Term::Value(name, _) if name == "undef" => {
                Value { def: self.b.undef(Shape::scalar(bits)), expected: [None; SAMPLES] }
            }
            Term::Value(_, Some(size)) if size.parse() != Ok(bits) => return None,
            Term::Value(name, _) | Term::Constant(name) if let Some(&known) = self.names.get(name.as_str()) => known,
            Term::Value(name, _) | Term::Constant(name) => {
                let number = self.number(kind, bits);
                let value =
                    if let Term::Constant(_) = term { self.constant(bits, number) } else { self.input(kind, bits) };
                *self.names.entry(name).or_insert(value)
            }
            Term::Rust(_) => return None,
        };
        (self.b.bits(value.def) == bits).then_some(value)
    }

    fn op(&mut self, op: Op, terms: &'a [Term], result_bits: u8) -> Option<Value> {
        let alu = op.alu();
        let sizing = alu.operands[alu.sizing_operand];
        let bits = if alu.result.bits().is_some() { self.size_for(sizing) } else { result_bits };
        if bits == 1 && sizing == Kind::Int || bits <= 8 && sizing == Kind::Float {
            return None;
        }
        let operands =
            terms.iter().zip(alu.operands).map(|(term, &kind)| self.term(term, kind, kind.bits().unwrap_or(bits)));
        let operands: Vec<Value> = operands.collect::<Option<_>>()?;
        let expected = std::array::from_fn(|sample| {
            let [x, y, z] = [0, 1, 2].map(|at| operands.get(at).map_or(Some(0), |operand| operand.expected[sample]));
            if op == Op::Select { [z, y][x? as usize] } else { Some(evaluate(op, bits, [x?, y?, z?])) }
        });
        let defs: Vec<Def> = operands.iter().map(|operand| operand.def).collect();
        // An edit does not simplify the users of what it replaces, so a rule cannot count on simplified operands.
        let def = match self.random.u8(..4) {
            0 => {
                self.b.append(op, Shape::scalar(alu.result.bits().unwrap_or(bits)), &defs, 0, self.b.float_flags).def()
            }
            _ => (self.build)(self.b, op, &defs),
        };
        Some(Value { def, expected })
    }

    fn actual(&self, def: Def, sample: usize) -> u64 {
        match self.b.op(def) {
            Op::Const | Op::Undef => self.b.attr(def),
            Op::Param => self.inputs[self.b.attr::<u32>(def) as usize][sample],
            op => {
                let operands = self.b.operands(def);
                let values = [0, 1, 2].map(|at| operands.get(at).map_or(0, |&operand| self.actual(operand, sample)));
                evaluate(op, self.b.bits(operands[op.alu().sizing_operand]), values)
            }
        }
    }

    fn agrees(&self, expected: u64, actual: u64, kind: Kind, bits: u8) -> bool {
        let (x, y) = (decode_float(expected, bits), decode_float(actual, bits));
        expected == actual
            || kind.is_float() && (x.is_nan() && y.is_nan() || !self.exact && (x - y).abs() <= x.abs() / 512.0)
    }
}

fn check(rule: &str, build: Build) -> Result<(), String> {
    let mut parser = Parser(rule);
    let (is_inexact, pattern) = (parser.eat("~"), parser.term());
    let Term::Op(name, _) = &pattern else { return Err("it has no op".into()) };
    let kind = Op::from_name(name).ok_or("its op is unknown")?.alu().result;
    let (b, random, mut applied) = (&mut Builder::default(), &mut Rng::with_seed(1), 0);
    for attempt in 0..ATTEMPTS {
        // An inexact rule must also leave exact instructions alone.
        let exact = !is_inexact || attempt % 2 == 0;
        b.body.clear();
        b.start(FloatControls::default());
        b.float_flags = if exact { Flags::EXACT | Flags::PRESERVE } else { Flags::empty() };
        APPLIED.take();
        let mut instance = Instance { b, build, random, exact, inputs: Vec::new(), names: BTreeMap::new() };
        let bits = instance.size_for(kind);
        let Some(value) = instance.term(&pattern, kind, bits) else { continue };
        for (sample, expected) in value.expected.into_iter().enumerate() {
            let actual = instance.actual(value.def, sample);
            if let Some(expected) = expected.filter(|&expected| !instance.agrees(expected, actual, kind, bits)) {
                let names = instance.names.iter().map(|(name, value)| (name, value.expected[sample]));
                return Err(format!(
                    "{actual:#x} should be {expected:#x} in {bits} bits: {:x?}",
                    names.collect::<Vec<_>>()
                ));
            }
        }
        applied += usize::from(APPLIED.take().contains(&rule));
        if applied == INSTANCES {
            break;
        }
    }
    if applied == 0 { Err("it never applies".into()) } else { Ok(()) }
}

#[test]
fn every_rule_applies_and_agrees_with_the_evaluator() {
    let failure = |rule| check(rule, Builder::alu).err().map(|cause| format!("{rule}: {cause}"));
    let failures: Vec<String> = rules(include_str!("rules.txt")).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn broken_rules_are_caught() {
    let forgets_the_sign: Build = |b, op, operands| b.alu(if op == Op::IShr { Op::UShr } else { op }, operands);
    assert!(check("ishr(x, y)", forgets_the_sign).unwrap_err().contains("should be"));
    let forgets_minus_zero: Build = |_, _, operands| operands[0];
    assert!(check("fadd(x, 0.0)", forgets_minus_zero).unwrap_err().contains("should be"));
}
