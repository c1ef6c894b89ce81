//! Every ALU and subgroup op, at every size, gives the same bits after the systems that lower it as before them.
//! Blending in the shader gives what the rasteriser does.

#[expect(dead_code, reason = "other tests use the rest")]
mod common;

use common::Loaded;
use fastrand::Rng;
use tepui_core::op::Kind;
use tepui_core::op::eval::{decode_float, encode_float, mask};
use tepui_core::{Class, Op, Shape};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{self, BlendOp, ColorState, Equation, Factor, LogicOp, State};
use tepui_runners::texel::{Format, Numeric};
use tepui_systems::SCHEDULE;

const INVOCATIONS: usize = 1024;

fn sizes(kind: Kind) -> Vec<u8> {
    match kind {
        Kind::Bits => vec![1, 8, 16, 32, 64],
        Kind::Int => vec![8, 16, 32, 64],
        Kind::Float => vec![16, 32, 64],
        _ => kind.bits().into_iter().collect(),
    }
}

/// Mostly numbers at or near the edges. Floats are not NaN, whose bits are not specified.
fn number(random: &mut Rng, kind: Kind, bits: u8) -> u64 {
    let (any, ones) = (random.u64(..), mask(random.u8(..=bits)));
    let edge = [0, ones, !ones, any & ones, any & !ones, any][random.usize(..6)];
    let value = edge.wrapping_add_signed(random.i64(-1..=1)) & mask(bits);
    match kind.is_float() {
        true if random.bool() => encode_float(value as i64 as f64 / 4.0, bits),
        true if decode_float(value, bits).is_nan() => 0,
        _ => value,
    }
}

/// Runs `code`, which makes `%result` from `%0`, `%1` and `%2`, on the operands that `operands` gives.
fn check(schedule: &str, code: &str, sizes: &[u8], result: u8, mut operands: impl FnMut() -> [u64; 3]) {
    let mut text = format!(
        "shader compute workgroup=({INVOCATIONS}, 1, 1)\nfn main {{\n%id: b32 = system_value value=local_invocation_id\n\
         %buffer: b32 = resource 0, binding=0\n%start: b32 = shl %id, 5\n"
    );
    for (position, &bits) in sizes.iter().enumerate() {
        let (name, loaded) = if bits == 1 { ("byte", 8) } else { ("", bits) };
        text += &format!("%at{position}: b32 = iadd %start, {}\n", 8 + 8 * position);
        text += &format!("%{name}{position}: b{loaded} = load_buffer %buffer, %at{position}, align=8\n");
        if bits == 1 {
            text += &format!("%{position}: bool = ine %byte{position}, 0u8\n");
        }
    }
    let stored = if result == 1 {
        "%byte: b8 = select %result, 1u8, 0u8\nstore_buffer %buffer, %start, %byte"
    } else {
        "store_buffer %buffer, %start, %result"
    };
    // Some lanes are inactive, which subgroup operations must mind.
    text += &format!(
        "%third: b32 = umod %id, 3\n%runs: bool = ine %third, 1\nif %runs\n{code}\n{stored}\nelse\nend_if\n}}"
    );
    let words = std::iter::repeat_with(|| [0].into_iter().chain(operands())).take(INVOCATIONS).flatten();
    let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
    dispatch.add_buffer(0, 0, 0, &words.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
    let outcome = Loaded::parse(&text).and_then(|mut shader| shader.run(schedule, Some(&dispatch)));
    outcome.unwrap_or_else(|error| panic!("{code}, of {sizes:?} bits: {error}"));
}

/// Whether the op table specifies the result to the last bit, and it is no NaN.
fn is_specified(op: Op, bits: u8, operands: [u64; 3]) -> bool {
    let [x, y, _] = operands.map(|operand| decode_float(operand, bits));
    let result = tepui_core::op::eval::evaluate(op, bits, operands);
    match op {
        Op::UDiv | Op::UMod | Op::IDiv | Op::IRem | Op::IMod => operands[1] != 0,
        Op::F2U32 | Op::F2U64 => x > -1.0 && x < 2f64.powi(if op == Op::F2U32 { 32 } else { 64 }),
        Op::F2I32 | Op::F2I64 => x.abs() < 2f64.powi(if op == Op::F2I32 { 31 } else { 63 }),
        Op::FDiv if bits == 64 => {
            [x, y].iter().all(|value| *value == 0.0 || (1e-100..1e100).contains(&value.abs())) && x != y
        }
        Op::FDiv => y.abs().log2().fract() == 0.0 && (0.01..100.0).contains(&y.abs()),
        _ => op.alu().result != Kind::Float || !decode_float(result, bits).is_nan(),
    }
}

fn only(systems: &str) -> String {
    format!("[[stage]]\nname = 'test'\nsystems = [{systems}]")
}

#[test]
fn alu_ops_survive_lowering() {
    check_alu_ops(SCHEDULE, |_, _| true);
}

#[test]
fn long_integers_survive_splitting() {
    check_alu_ops(&only("'lower_int64'"), |op, bits| bits == 64 || op.alu().result.bits() == Some(64));
}

#[test]
fn doubles_survive_expansion() {
    check_alu_ops(&only("'lower_doubles'"), |op, bits| bits == 64 && op.is(Class::FLOAT));
}

#[test]
fn narrow_ops_survive_widening() {
    use Op::*;
    let rounds_twice = |op| matches!(op, FFma | FRsq | FExp2 | FLog2 | FSin | FCos);
    let schedule = only("{ name = 'lower_bit_size', float16 = true }, 'lower_bool_to_int32'");
    check_alu_ops(&schedule, |op, bits| bits < 32 && !rounds_twice(op));
}

fn check_alu_ops(schedule: &str, wanted: impl Fn(Op, u8) -> bool) {
    let random = &mut Rng::with_seed(1);
    for (op, alu) in Op::ALL.iter().filter_map(|&op| Some((op, op.info().alu?))) {
        for bits in sizes(alu.operands[alu.sizing_operand]).into_iter().filter(|&bits| wanted(op, bits)) {
            let sizes: Vec<u8> = alu.operands.iter().map(|kind| kind.bits().unwrap_or(bits)).collect();
            let result = alu.result.bits().unwrap_or(bits);
            let code = format!(
                "%result: {} = {} {}",
                Shape::scalar(result),
                op.name(),
                ["%0", "%1", "%2"][..sizes.len()].join(", ")
            );
            check(schedule, &code, &sizes, result, || {
                let sample =
                    || [0, 1, 2].map(|at| sizes.get(at).map_or(0, |&size| number(random, alu.operands[at], size)));
                std::iter::repeat_with(sample).find(|&operands| is_specified(op, bits, operands)).expect("no end")
            });
        }
    }
}

#[test]
fn division_by_constants_survives_lowering() {
    check_division_by_constants(SCHEDULE);
    check_division_by_constants(&only("'opt_idiv_const'"));
}

fn check_division_by_constants(schedule: &str) {
    let random = &mut Rng::with_seed(2);
    for (op, bits) in
        ["udiv", "umod", "idiv", "irem", "imod"].into_iter().flat_map(|op| [8, 16, 32, 32, 64].map(|bits| (op, bits)))
    {
        for _ in 0..12 {
            let (ones, divisor) = (mask(random.u8(1..=2 * bits).min(bits)), number(random, Kind::Int, bits).max(1));
            let code = format!("%x: b{bits} = and %0, {ones}u{bits}\n%result: b{bits} = {op} %x, {divisor}u{bits}");
            check(schedule, &code, &[bits], bits, || {
                let any = number(random, Kind::Int, bits);
                [if random.bool() { any } else { (any - any % divisor).wrapping_sub(random.u64(..2)) }, 0, 0]
            });
        }
    }
}

#[test]
fn subgroup_ops_survive_lowering() {
    check_subgroup_ops(SCHEDULE);
}

#[test]
fn subgroup_ops_survive_expansion() {
    let ops = "'read_first_lane', 'shuffle_xor', 'shuffle', 'reduce', 'inclusive_scan', 'exclusive_scan'";
    check_subgroup_ops(&only(&format!("{{ name = 'lower_subgroups', expand = [{ops}] }}")));
}

fn check_subgroup_ops(schedule: &str) {
    let random = &mut Rng::with_seed(3);
    for bits in sizes(Kind::Bits) {
        let mut codes = vec!["read_first_lane %0".to_owned(), "shuffle_xor %0, 0".to_owned()];
        let fits = |op: &&Op| op.identity(32).is_some() && sizes(op.alu().result).contains(&bits);
        for name in Op::ALL.iter().filter(fits).map(|op| op.name()) {
            let kinds = ["reduce %0,", "reduce %0, cluster=4", "inclusive_scan %0,", "exclusive_scan %0,"];
            codes.extend(kinds.map(|kind| format!("{kind} op={name}")));
        }
        for code in codes {
            let is_float = code.contains("op=f");
            check(schedule, &format!("%result: {} = {code}", Shape::scalar(bits)), &[bits], bits, || {
                [
                    if is_float { encode_float(random.i8(1..4).into(), bits) } else { number(random, Kind::Int, bits) },
                    0,
                    0,
                ]
            });
        }
    }
}

/// A variant's name as options spell it.
fn snake_case(variant: impl std::fmt::Debug) -> String {
    let name = format!("{variant:?}");
    let words = name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()));
    words.skip(1).collect()
}

#[test]
fn lower_blend_gives_what_the_rasteriser_does() {
    const SHADER: &str = "shader fragment\nfn main {
        %first: b32x4 = load_input 0, base=0 location=0 slots=1
        %second: b32x4 = load_input 0, base=1 location=1 slots=1
        store_output 0, %first, base=0 location=0 slots=1
        store_output 0, %second, base=1 location=0 slots=1 blend_index=1\n}";
    const LOGIC_OPS: [(u8, &str); 6] =
        [(2, "and_reverse"), (4, "and_inverted"), (6, "xor"), (10, "invert"), (13, "or_inverted"), (14, "nand")];
    let formats = ["R8G8B8A8_UNORM", "R8G8B8A8_SNORM", "R8G8B8A8_SRGB", "R16G16_UNORM", "R8G8_SINT", "R16_UINT"];
    let mut rng = fastrand::Rng::with_seed(1);
    for name in formats.into_iter().chain(["R32G32B32A32_SFLOAT", "A2B10G10R10_UNORM_PACK32"]).cycle().take(400) {
        let (format, write_mask) = (Format::named(name).unwrap(), rng.u8(..16) | rng.u8(..16));
        let blend = [(); 2].map(|()| {
            let [source, destination] = [(); 2].map(|()| Factor::from_repr(rng.usize(..19)).unwrap());
            Equation { op: BlendOp::from_repr(rng.usize(..5)).unwrap(), source, destination }
        });
        let logic_op = LOGIC_OPS.get(rng.usize(..20));
        let [first, second, constant, old] = [(); 4].map(|()| {
            [(); 4]
                .map(|()| if format.numeric.is_integer() { rng.u32(..128) } else { (3.0 * rng.f32() - 1.5).to_bits() })
        });
        let (old, logic) = (format.encode(old), logic_op.map(|it| LogicOp(it.0)));
        let state = State { logic_op: logic, blend_constant: constant.map(f32::from_bits), ..State::default() };
        let mut expected = old.to_le_bytes()[..format.bytes()].to_vec();
        let sources = [first, second].map(|color| color.map(Some));
        draw::blend(&state, &ColorState { format, blend: Some(blend), write_mask }, sources, &mut expected);

        let [color, alpha] = blend.map(|Equation { op, source, destination }| {
            format!(
                "{{ op = '{}', src = '{}', dst = '{}' }}",
                snake_case(op),
                snake_case(source),
                snake_case(destination)
            )
        });
        let (kind, bits) = (snake_case(format.numeric), [0, 1, 2, 3].map(|at| format.widths.get(at).unwrap_or(&0)));
        let target =
            format!("format = '{kind}', bits = {bits:?}, write_mask = {write_mask}, color = {color}, alpha = {alpha}");
        let options = format!(
            "{} targets = [{{ {target} }}]",
            logic_op.map_or(String::new(), |it| format!("logic_op = '{}',", it.1))
        );
        let mut shader = Loaded::parse(SHADER).unwrap();
        shader
            .run(&format!("[[stage]]\nname = 'test'\nsystems = [{{ name = 'lower_blend', {options} }}]"), None)
            .unwrap();
        let given = [("0", first), ("1", second), ("blend_constant", constant), ("0 framebuffer", format.decode(old))];
        let inputs = tepui_runners::interp::Inputs(given.map(|(name, words)| (name.to_owned(), words.to_vec())).into());
        let outputs = common::Results::of(&shader.view(), &Dispatch::default(), &inputs).unwrap().outputs;
        let actual = format.decode(format.encode(outputs[0]["0"].map(Option::unwrap)));
        let is_near = |(a, b): (u32, u32)| {
            a == b
                || !format.numeric.is_integer()
                    && (f32::from_bits(a) - f32::from_bits(b)).abs()
                        < if format.numeric == Numeric::Float { 1e-5 } else { 1e-3 }
        };
        assert!(
            actual.into_iter().zip(format.read(&expected)).all(is_near),
            "{options}: {actual:x?}, not {expected:x?}"
        );
    }
}
