use crate::harness::{Kernel, body};

fn evaluate(kernel: Kernel, inputs: &[f32]) -> Vec<f32> {
    let body = &format!("%f = Bitcast %f32 %x; {}; %result = Bitcast %u32 %r", kernel.body);
    let inputs: Vec<u32> = inputs.iter().map(|x| x.to_bits()).collect();
    Kernel { body, ..kernel }.run(&inputs).into_iter().map(f32::from_bits).collect()
}

fn check_kernel(kernel: Kernel, inputs: &[f32], expected: impl Fn(f32) -> f32) {
    for (&x, found) in inputs.iter().zip(evaluate(kernel, inputs)) {
        let wanted = expected(x);
        let is_close = found == wanted || (found - wanted).abs() <= 2e-5 * wanted.abs();
        assert!(is_close || found.is_nan() && wanted.is_nan(), "{} at {x}: {found}, not {wanted}", kernel.body);
    }
}

fn check(call: &str, inputs: &[f32], expected: impl Fn(f32) -> f32) {
    check_kernel(body(&format!("%r = ExtInst %f32 %glsl {call}")), inputs, expected);
}

const INFINITY: f32 = f32::INFINITY;
const WIDE: [f32; 13] = [0.0, -0.0, 1e-20, -1e-4, 0.01, 0.3, -0.9, 1.0, 2.5, -70.0, 3e38, INFINITY, -INFINITY];
const UNIT: [f32; 8] = [-1.0, -0.99, -0.5, 0.0, 0.1, 0.7, 0.9999, 1.0];

#[test]
fn inverse_trigonometry_holds_at_the_edges() {
    check("Atan %f", &WIDE, f32::atan);
    check("Asin %f", &UNIT, f32::asin);
    check("Acos %f", &UNIT, f32::acos);
    check("Atan2 %f #-2.0", &WIDE, |y| y.atan2(-2.0));
    check("Atan2 #0.5 %f", &WIDE[..10], |x| 0.5f32.atan2(x));
    check("Atan2 %f %f", &WIDE, |x| x.atan2(x));
}

#[test]
fn hyperbolic_functions_hold_for_tiny_and_huge_operands() {
    check("Tanh %f", &WIDE, f32::tanh);
    check("Tanh %f", &[f32::NAN], f32::tanh);
    check("Sinh %f", &WIDE[4..10], f32::sinh);
    check("Cosh %f", &WIDE[..10], f32::cosh);
    check("Asinh %f", &WIDE[4..10], f32::asinh);
    check("Acosh %f", &[1.0, 1.5, 100.0], f32::acosh);
    check("Atanh %f", &UNIT, f32::atanh);
}

#[test]
fn simple_functions_match_their_definitions() {
    check("Exp %f", &WIDE, f32::exp);
    check("Log %f", &WIDE, f32::ln);
    check("Tan %f", &UNIT, f32::tan);
    check("Pow #1.5 %f", &UNIT, |y| 1.5f32.powf(y));
    check("FSign %f", &WIDE, |x| if x == 0.0 { 0.0 } else { x.signum() });
    check("Step #1.0 %f", &WIDE, |x| f32::from(x >= 1.0));
    check("FMix #2.0 #6.0 %f", &UNIT, |t| 2.0 + 4.0 * t);
    check("SmoothStep #0.0 #2.0 %f", &WIDE[4..], |x| {
        let t = (x / 2.0).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    });
    check("Refract #-0.6 #1.0 %f", &[0.5, 1.0, 2.0], |eta| -(1.0 - eta * eta * 0.64).max(0.0).sqrt());
    check_kernel(
        body("%r = QuantizeToF16 %f32 %f"),
        &[1e-5, 1.0001, 1e6],
        |x| {
            if x > 2.0 { INFINITY } else { x.round() }
        },
    );
}

#[test]
fn modf_gives_an_infinity_no_fraction() {
    let body = "%parts = ExtInst %two %glsl ModfStruct %f; %r = CompositeExtract %f32 %parts 0";
    let kernel = Kernel { declarations: "%two = TypeStruct %f32 %f32", body, ..Kernel::default() };
    check_kernel(kernel, &WIDE, |x| if x.is_finite() { x.fract() } else { 0.0 });
}

#[test]
fn packing_undoes_unpacking() {
    for (form, ty) in [("Snorm2x16", "%vec2"), ("Unorm2x16", "%vec2"), ("Half2x16", "%vec2"), ("Snorm4x8", "%vec4")] {
        let body = &format!("%v = ExtInst {ty} %glsl Unpack{form} %x; %result = ExtInst %u32 %glsl Pack{form} %v");
        Kernel { declarations: "%vec4 = TypeVector %f32 4", body, ..Kernel::default() }
            .check(&[0, 0x1234_d678, 0xc001_7301], |x| x);
    }
    body("%v = CompositeConstruct %vec2 #-3.0 #0.5; %result = ExtInst %u32 %glsl PackSnorm2x16 %v")
        .check(&[0], |_| 0x4000_8001);
}

#[test]
fn matrices_multiply_transpose_and_invert() {
    let check = |code: &str, expected: fn(f32) -> f32| {
        let body = &format!(
            "%a = CompositeConstruct %vec3 %f #2.0 #0.0; %b = CompositeConstruct %vec3 #1.0 #3.0 #5.0
            %c = CompositeConstruct %vec3 #0.0 #1.0 #4.0; %square = CompositeConstruct %mat3 %a %b %c
            %tall = CompositeConstruct %mat2x3 %a %b; {code}"
        );
        let declarations = "%mat3 = TypeMatrix %vec3 3; %mat2x3 = TypeMatrix %vec3 2; %mat3x2 = TypeMatrix %vec2 3";
        check_kernel(Kernel { declarations, body, ..Kernel::default() }, &[-2.0, 3.0], expected);
    };
    check("%r = ExtInst %f32 %glsl Determinant %square", |x| 7.0 * x - 8.0);
    check("%m = ExtInst %mat3 %glsl MatrixInverse %square; %r = CompositeExtract %f32 %m 1 2", |x| {
        -5.0 * x / (7.0 * x - 8.0)
    });
    check("%m = Transpose %mat3x2 %tall; %r = CompositeExtract %f32 %m 2 1", |_| 5.0);
    check("%m = MatrixTimesMatrix %mat2x3 %square %tall; %r = CompositeExtract %f32 %m 1 0", |x| x + 3.0);
    check("%v = VectorTimesMatrix %vec2 %b %tall; %r = CompositeExtract %f32 %v 0", |x| x + 6.0);
    check("%m = OuterProduct %mat3 %a %b; %r = CompositeExtract %f32 %m 2 0", |x| 5.0 * x);
    check("%v = ExtInst %vec3 %glsl Cross %a %b; %r = CompositeExtract %f32 %v 1", |x| -5.0 * x);
}
