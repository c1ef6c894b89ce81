//! Every ALU op, atomic, reduction and scan, at every size, on scalar and on divergent operands.

use std::fmt::Write;

use tepui_core::op::{AtomicOp, Kind, eval};
use tepui_core::{Class, Op};
use tepui_runners::dispatch::Dispatch;

use crate::{MACHINES, Machine};

const INVOCATIONS: usize = 64;
const SIZES: [u8; 4] = [8, 16, 32, 64];

/// A shader that stores `%result` for each row of three operands. `%row` is scalar in the first way, and not in the
/// second.
fn shader(operand_bits: &[u8], result_bits: u8, is_scalar: bool, body: &str) -> String {
    let (width, row) = match is_scalar {
        true => (1, "workgroup_id largest=63"),
        false => (INVOCATIONS, "local_invocation_id largest=63"),
    };
    let mut text = format!(
        "shader compute workgroup=({width}, 1, 1) keep_denormals=112
         var @rows: storage {{[u32 stride=4] offset=0}} set=0 binding=0
         fn main {{
           %rows: b32 = resource 0, set=0 binding=0
           %row: b32 = system_value value={row}
           %start: b32 = shl %row, 5\n"
    );
    for (index, &bits) in operand_bits.iter().enumerate() {
        writeln!(text, "%at{index}: b32 = iadd %start, {}", 8 * index).unwrap();
        writeln!(text, "%raw{index}: b64 = load_buffer %rows, %at{index}, align=4").unwrap();
        match bits {
            1 => writeln!(text, "%x{index}: bool = ilt %raw{index}, 0u64"),
            _ => writeln!(text, "%x{index}: b{bits} = u2u{bits} %raw{index}"),
        }
        .unwrap();
    }
    let widen = if result_bits == 1 { "select %result, 1u64, 0u64" } else { "u2u64 %result" };
    text + &format!(
        "{body}\n%wide: b64 = {widen}\n%end: b32 = iadd %start, 24\nstore_buffer %rows, %end, %wide, align=4\n}}"
    )
}

fn shape(bits: u8) -> String {
    if bits == 1 { "bool".into() } else { format!("b{bits}") }
}

fn operand(random: &mut fastrand::Rng, op: Op, kind: Kind, bits: u8) -> u64 {
    const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -1.5, 0.5, 2.5, 1e-40, 3e38, f64::INFINITY, f64::NAN];
    let ones = eval::mask(bits);
    // What lies above the operand must not matter.
    let garbage = random.u64(..) & !ones;
    let float = |value| garbage | eval::encode_float(value, bits);
    let is_edge = random.bool();
    match op {
        _ if bits == 1 => random.u64(..),
        Op::F2U32 | Op::F2U64 => float(random.f64() * 6e4),
        Op::F2I32 | Op::F2I64 => float((random.f64() - 0.5) * 6e4),
        Op::FSin | Op::FCos | Op::FFract | Op::FDiv | Op::FrexpMantissa | Op::FrexpExponent => {
            float((random.f64() + 0.1) * if random.bool() { 2.5 } else { -2.5 })
        }
        Op::FExp2 if bits == 32 && is_edge => float(-126.0 - random.f64() * 10.0),
        _ if kind.is_float() && is_edge => float(FLOATS[random.usize(..FLOATS.len())]),
        _ if kind.is_float() => float((random.f64() - 0.5) * 20.0),
        _ if is_edge => garbage | [0, 1, 7, 32, ones, ones >> 1, (ones >> 1) + 1, ones - 40][random.usize(..8)],
        _ => garbage | (random.u64(..) & ones) >> random.u8(..bits),
    }
}

fn is_close(op: Op, bits: u8, expected: u64, actual: u64) -> bool {
    let [expected, actual] = [expected, actual].map(|value| eval::decode_float(value, bits));
    let precision = if bits == 16 { 4e-3 } else { 1e-5 };
    let tolerance = match op {
        Op::FSin | Op::FCos => precision,
        Op::FDiv | Op::FRcp | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2 => precision * expected.abs() + 2e-45,
        _ => return expected.is_nan() && actual.is_nan(),
    };
    (expected - actual).abs() <= tolerance || expected == actual || (expected.is_nan() && actual.is_nan())
}

fn compare(op: Op, text: &str, rows: &[[u64; 4]], is_scalar: bool, machine: Machine, float_bits: Option<u8>) {
    let mut dispatch =
        Dispatch { workgroups: [if is_scalar { INVOCATIONS as u32 } else { 1 }, 1, 1], ..Dispatch::default() };
    dispatch.add_buffer(0, 0, 0, &rows.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    let memories = machine.run(text, &dispatch);
    for (index, row) in rows.iter().enumerate() {
        let result = |memory: &[u8]| u64::from_le_bytes(*memory[32 * index + 24..].first_chunk().unwrap());
        let (expected, actual) = (result(&memories[0]), result(&memories[1]));
        let agrees = expected == actual || float_bits.is_some_and(|bits| is_close(op, bits, expected, actual));
        assert!(agrees, "{machine:?}, row {index}: {row:x?} gives {actual:#x}, not {expected:#x}\n{text}");
    }
}

/// Gives each op at each size, with the sizes of its operands and the text of its instruction.
fn for_each_alu_op(mut visit: impl FnMut(Op, u8, &[u8], &str)) {
    for &op in Op::ALL.iter().filter(|op| op.is(Class::ALU)) {
        let alu = op.alu();
        let sizes: &[u8] = match alu.operands[alu.sizing_operand] {
            Kind::Float if matches!(op, Op::FSin | Op::FCos | Op::FExp2 | Op::FLog2) => &SIZES[1..3],
            Kind::Float => &SIZES[1..],
            Kind::Bits => &[1, 8, 16, 32, 64],
            Kind::Int => &SIZES,
            _ => &[32],
        };
        for &size in sizes {
            let bits: Vec<u8> = alu.operands.iter().map(|kind| kind.bits().unwrap_or(size)).collect();
            let (result, operands) =
                (shape(alu.result.bits().unwrap_or(size)), ["%x0", "%x1", "%x2"][..bits.len()].join(", "));
            let flags = if op.is(Class::FLOAT) { ", exact preserve" } else { "" };
            visit(op, size, &bits, &format!("%result: {result} = {} {operands}{flags}", op.name()));
        }
    }
}

pub fn float_shaders() -> Vec<String> {
    let mut shaders = Vec::new();
    for_each_alu_op(|op, size, bits, body| {
        shaders.extend(op.is(Class::FLOAT).then(|| shader(bits, op.alu().result.bits().unwrap_or(size), false, body)));
    });
    shaders
}

#[test]
fn alu_ops_agree_with_their_evaluators() {
    check_alu_ops(&MACHINES);
}

pub fn check_alu_ops(machines: &[Machine]) {
    let mut random = fastrand::Rng::with_seed(1);
    for_each_alu_op(|op, size, bits, body| {
        let (alu, divides) = (op.alu(), matches!(op, Op::UDiv | Op::UMod | Op::IDiv | Op::IRem | Op::IMod));
        let result_bits = alu.result.bits().unwrap_or(size);
        for is_scalar in [true, false] {
            let rows = [(); INVOCATIONS].map(|()| {
                let mut row = [0; 4];
                for (index, (&kind, &bits)) in alu.operands.iter().zip(bits).enumerate() {
                    row[index] = operand(&mut random, op, kind, bits);
                }
                row[1] |= u64::from(divides && row[1] & eval::mask(size) == 0);
                row
            });
            let text = shader(bits, result_bits, is_scalar, body);
            // Only RDNA has a scalar unit.
            for &machine in machines.iter().filter(|machine| !is_scalar || matches!(machine, Machine::Wave(_))) {
                compare(op, &text, &rows, is_scalar, machine, alu.result.is_float().then_some(result_bits));
            }
        }
    });
}

#[test]
fn exponents_are_taken_apart_and_put_together_at_every_edge_on_ptx() {
    let mut random = fastrand::Rng::with_seed(4);
    for (op, bits) in
        [Op::Ldexp, Op::FrexpMantissa, Op::FrexpExponent].into_iter().flat_map(|op| [16, 32, 64].map(|bits| (op, bits)))
    {
        let (result, operands) =
            (op.alu().result.bits().unwrap_or(bits), if op == Op::Ldexp { "%x0, %x1" } else { "%x0" });
        let text = shader(
            &[bits, 32],
            result,
            false,
            &format!("%result: b{result} = {} {operands}, exact preserve", op.name()),
        );
        let reach = [45, 300, 2200][usize::from(bits / 32)];
        for _ in 0..20 {
            let rows = [(); INVOCATIONS].map(|()| {
                let any = (random.u64(..) & eval::mask(bits)) >> random.u8(..bits).saturating_sub(bits / 2);
                let x = if random.u8(..8) == 0 { operand(&mut random, Op::FAdd, Kind::Float, bits) } else { any };
                [x, random.i64(-reach..reach) as u64, 0, 0]
            });
            compare(op, &text, &rows, false, Machine::Ptx, (op != Op::FrexpExponent).then_some(bits));
        }
    }
}

#[test]
fn atomics_of_every_size_agree_with_the_interpreter_on_ptx() {
    check_atomics(&[Machine::Ptx]);
}

/// Each lane has a place of its own. The result mixes what the atomic gives with what it leaves.
pub fn check_atomics(machines: &[Machine]) {
    let mut random = fastrand::Rng::with_seed(3);
    let atomics = (0..).map_while(AtomicOp::from_repr).flat_map(|atomic| [16, 32, 64].map(|bits| (atomic, bits)));
    for (atomic, bits) in atomics {
        let op = atomic.arithmetic().unwrap_or(Op::IAdd);
        let (name, is_float) = (<&str>::from(atomic), op.is(Class::FLOAT));
        let expected = if atomic == AtomicOp::CompareExchange { "%x2, " } else { "" };
        let mut value =
            || if is_float { eval::encode_float(random.f64() - 0.5, bits) } else { random.u64(..4).wrapping_sub(2) };
        let rows = [(); INVOCATIONS].map(|()| [value(), value(), value(), 0]);
        for (memory, place) in [("buffer", "%rows, %start"), ("shared", "%start")] {
            let body = format!(
                "store_{memory} {place}, %x0, align=8
                 %old: b{bits} = atomic_{memory} {place}, %x1, {expected}op={name} align=8
                 %new: b{bits} = load_{memory} {place}, align=8 volatile
                 %triple: b{bits} = imul %old, 3u{bits}
                 %result: b{bits} = iadd %triple, %new"
            );
            let text = shader(&[bits; 3], bits, false, &body).replace("keep_denormals=112", "shared=2048");
            machines.iter().for_each(|&machine| compare(op, &text, &rows, false, machine, None));
        }
    }
}

#[test]
fn reductions_and_scans_count_only_active_lanes() {
    check_reductions(&MACHINES);
}

pub fn check_reductions(machines: &[Machine]) {
    use Op::*;
    let mut random = fastrand::Rng::with_seed(2);
    let kinds = [
        "reduce %x0,",
        "inclusive_scan %x0,",
        "exclusive_scan %x0,",
        "reduce %x0, cluster=4",
        "reduce %x0, cluster=32",
    ];
    for op in [IAdd, IMul, IMin, IMax, UMin, UMax, And, Or, Xor, FAdd, FMul, FMin, FMax] {
        let is_float = op.is(Class::FLOAT);
        for (&bits, kind) in SIZES[usize::from(is_float)..].iter().flat_map(|bits| kinds.map(|kind| (bits, kind))) {
            // These floats add and multiply exactly, in any order.
            let mut value = || match is_float {
                true => eval::encode_float([1.0, -1.0, 1.0, -1.0, 1.0, -1.0, 2.0, 0.5][random.usize(..8)], bits),
                false => random.u64(..) | 1,
            };
            let rows = [(); INVOCATIONS].map(|()| [value(), 0, 0, 0]).map(|[x, ..]| [x, random.u64(..), 0, 0]);
            let body = format!(
                "if %x1\n%total: b{bits} = {kind} op={}\nelse %total\nend_if %x0\n%result: b{bits} = phi",
                op.name()
            );
            let all_active = rows.map(|[x, ..]| [x, u64::MAX, 0, 0]);
            for (&machine, rows) in machines.iter().flat_map(|machine| [(machine, &rows), (machine, &all_active)]) {
                compare(op, &shader(&[bits, 1], bits, false, &body), rows, false, machine, None);
            }
        }
    }
}
