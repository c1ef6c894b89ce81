use crate::harness::{Kernel, body};

const EDGES: [u32; 8] = [0, 1, 99, 0x1234_5678, 0x7fff_ffff, 0x8000_0000, 0xffff_ff9b, u32::MAX];

#[test]
fn remainders_take_the_sign_that_their_opcode_says() {
    body("%result = SRem %u32 %x #100").check(&EDGES, |x| (x as i32 % 100) as u32);
    body("%result = SMod %u32 %x #100").check(&EDGES, |x| (x as i32).rem_euclid(100) as u32);
    for (op, expected) in [("FMod", 99f32), ("FRem", -1.0)] {
        let code = format!("%f = Bitcast %f32 %x; %r = {op} %f32 %f #100.0; %result = Bitcast %u32 %r");
        body(&code).check(&[(-1f32).to_bits()], |_| expected.to_bits());
    }
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    let counts = [0, 1, 8, 31, 32];
    let low = |count: u32| ((1u64 << count) - 1) as u32;
    body("%result = BitFieldUExtract %u32 #-2 #0 %x").check(&counts, |count| !1 & low(count));
    body("%result = BitFieldSExtract %u32 #-2 #0 %x").check(&counts, |count| if count < 2 { 0 } else { !1 });
    body("%result = BitFieldInsert %u32 #-1 #2 #0 %x").check(&counts, |count| !low(count) | 2 & low(count));
    body("%w = SConvert %u64 #-2; %field = BitFieldUExtract %u64 %w #0 %x; %result = BitCount %u32 %field")
        .check(&[0, 1, 40, 64], |count| count.saturating_sub(1));
}

#[test]
fn extended_arithmetic_gives_the_high_half() {
    let check = |op: &str, expected: fn(u32) -> u32| {
        let body = &format!("%both = {op} %halves %x #-100; %result = CompositeExtract %u32 %both 1");
        Kernel { declarations: "%halves = TypeStruct %u32 %u32", body, ..Kernel::default() }.check(&EDGES, expected);
    };
    check("IAddCarry", |x| (x >= 100).into());
    check("ISubBorrow", |x| (x < -100i32 as u32).into());
    check("UMulExtended", |x| ((u64::from(x) * u64::from(-100i32 as u32)) >> 32) as u32);
    check("SMulExtended", |x| ((i64::from(x as i32) * -100) >> 32) as u32);
}

#[test]
fn dot_products_saturate() {
    let signed = |x: u32| x.to_le_bytes().iter().map(|&byte| i32::from(byte as i8)).sum::<i32>();
    let unsigned = |x: u32| x.to_le_bytes().iter().map(|&byte| 255 * u32::from(byte)).sum::<u32>();
    body("%result = SDotAccSat %u32 %x #-1 %x 0").check(&EDGES, |x| (x as i32).saturating_sub(signed(x)) as u32);
    body("%result = SUDotAccSat %u32 %x #-1 %x 0").check(&EDGES, |x| (x as i32).saturating_add(255 * signed(x)) as u32);
    body("%result = UDotAccSat %u32 %x #-1 %x 0").check(&EDGES, |x| x.saturating_add(unsigned(x)));
    body("%v = CompositeConstruct %uvec2 %x #3; %result = UDot %u32 %v %v")
        .check(&EDGES, |x| x.wrapping_mul(x).wrapping_add(9));
}

#[test]
fn ordered_and_unordered_comparisons_differ_on_nan() {
    let inputs = [0.0, 1.0, 2.0, f32::NAN].map(f32::to_bits);
    let relations = [
        ("Equal", [0, 1, 0]),
        ("NotEqual", [1, 0, 1]),
        ("LessThan", [1, 0, 0]),
        ("LessThanEqual", [1, 1, 0]),
        ("GreaterThan", [0, 0, 1]),
        ("GreaterThanEqual", [0, 1, 1]),
    ];
    for (relation, [below, at, above]) in relations {
        for (order, nan) in [("Ord", 0), ("Unord", 1)] {
            let code =
                format!("%f = Bitcast %f32 %x; %p = F{order}{relation} %bool %f #1.0; %result = Select %u32 %p #1 #0");
            assert_eq!(body(&code).run(&inputs), [below, at, above, nan], "{order}{relation}");
        }
    }
}

#[test]
fn composites_are_inserted_into_selected_and_shuffled() {
    Kernel {
        declarations: "%pairs = TypeArray %uvec2 #2; %outer = TypeStruct %u32 %pairs
            %unknown = Undef %u32; %none = ConstantNull %pairs; %start = ConstantComposite %outer %unknown %none",
        body: "%changed = CompositeInsert %outer %x %start 1 1 0; %big = UGreaterThan %bool %x #50
            %chosen = Select %outer %big %changed %start; %pair = CompositeExtract %uvec2 %chosen 1 1
            %mixed = VectorShuffle %uvec4 %pair %pair 3 -1 2 1; %result = VectorExtractDynamic %u32 %mixed #2",
        ..Kernel::default()
    }
    .check(&EDGES, |x| if x > 50 { x } else { 0 });
}

#[test]
fn no_contraction_reaches_all_that_an_instruction_expands_into() {
    let body = "%f = Bitcast %f32 %x; %r = ExtInst %f32 %glsl FMix %f #3.0 %f; %result = Bitcast %u32 %r";
    assert!(Kernel { body, ..Kernel::default() }.read().contains("ffma"));
    let exact = Kernel { body, decorations: "Decorate %r NoContraction", ..Kernel::default() }.read();
    assert!(!exact.contains("ffma"), "{exact}");
    assert!(exact.lines().filter(|line| line.contains("= f")).all(|line| line.contains("exact")), "{exact}");
}

#[test]
fn subgroup_operations_name_the_right_lanes() {
    let lanes: Vec<u32> = (0..32).collect();
    let ballot = "%odd = BitwiseAnd %u32 %x #1; %p = IEqual %bool %odd #1; %mask = GroupNonUniformBallot %uvec4 #3 %p";
    let of_ballot =
        |op: &str, expected: fn(u32) -> u32| body(&format!("{ballot}; %result = {op}")).check(&lanes, expected);
    of_ballot("GroupNonUniformBallotBitCount %u32 #3 ExclusiveScan %mask", |x| x / 2);
    of_ballot("GroupNonUniformBallotBitCount %u32 #3 InclusiveScan %mask", |x| x.div_ceil(2));
    of_ballot("GroupNonUniformBallotFindMSB %u32 #3 %mask", |_| 31);
    body(
        "%all = CompositeConstruct %uvec4 #-1 #-1 #-1 #-1; %result = GroupNonUniformBallotBitCount %u32 #3 Reduce %all",
    )
    .check(&lanes, |_| 32);
    body("%result = GroupNonUniformQuadSwap %u32 #3 %x #2").check(&lanes, |x| x ^ 3);
    body("%result = GroupNonUniformQuadBroadcast %u32 #3 %x #1").check(&lanes, |x| x & !3 | 1);
    body("%result = GroupNonUniformRotateKHR %u32 #3 %x #3 #8").check(&lanes, |x| x & !7 | (x + 3) & 7);
    assert_eq!(body("%result = GroupNonUniformShuffleUp %u32 #3 %x #2").run(&lanes)[2..], lanes[..30]);
    assert_eq!(body("%result = GroupNonUniformShuffleDown %u32 #3 %x #2").run(&lanes)[..30], lanes[2..]);
}

#[test]
fn remainders_are_defined_for_negative_divisors() {
    body("%result = SRem %u32 %x #-100").check(&EDGES, |x| (x as i32 % -100) as u32);
    body("%result = SMod %u32 %x #-100").check(&EDGES, |x| (-(-i64::from(x as i32)).rem_euclid(100)) as u32);
}

#[test]
fn a_shift_count_has_any_width_and_wraps_at_that_of_the_value() {
    let counts = [0, 1, 15, 16, 17, 31, 32, 33, 70];
    body("%count = UConvert %u64 %x; %result = ShiftLeftLogical %u32 #3 %count").check(&counts, |x| 3 << (x % 32));
    let body = "%v = UConvert %u16 #-1; %r = ShiftRightLogical %u16 %v %x; %result = UConvert %u32 %r";
    Kernel { declarations: "%u16 = TypeInt 16 0", body, ..Kernel::default() }.check(&counts, |x| 0xffff >> (x % 16));
}

#[test]
fn a_negated_comparison_holds_for_nan_and_nmin_drops_it() {
    let inputs = [0.0, 2.0, f32::NAN].map(f32::to_bits);
    let run = |code: &str| body(&format!("%f = Bitcast %f32 %x; {code}")).run(&inputs);
    let negated = "%p = FOrdLessThan %bool %f #1.0; %q = LogicalNot %bool %p; %result = Select %u32 %q #1 #0";
    assert_eq!(run(negated), [0, 1, 1]);
    for (name, expected) in [("NMin", [-0.0, -0.0, -0.0]), ("NMax", [0.0, 2.0, -0.0])] {
        let code = format!("%r = ExtInst %f32 %glsl {name} %f #-0.0; %result = Bitcast %u32 %r");
        assert_eq!(run(&code), expected.map(f32::to_bits), "{name}");
    }
}

#[test]
fn signed_zeros_and_nan_are_kept_by_a_switch_of_their_own() {
    let decorations = "ExecutionMode %main SignedZeroInfNanPreserve 32";
    let check = |code: &str, input: f32, expected: fn(f32) -> bool| {
        let body = &format!("%f = Bitcast %f32 %x; %r = {code}; %result = Bitcast %u32 %r");
        let found = Kernel { decorations, body, ..Kernel::default() }.run(&[input.to_bits()]);
        assert!(expected(f32::from_bits(found[0])), "{code}");
    };
    check("FAdd %f32 %f #0.0", -0.0, f32::is_sign_positive);
    check("FSub %f32 #0.0 %f", 0.0, f32::is_sign_positive);
    check("FMul %f32 %f #0.0", f32::INFINITY, f32::is_nan);
    let body = "%f = Bitcast %f32 %x; %r = ExtInst %f32 %glsl FMix %f #3.0 %f; %result = Bitcast %u32 %r";
    assert!(Kernel { decorations, body, ..Kernel::default() }.read().contains("ffma"));
}

#[test]
fn an_invariant_output_makes_arithmetic_exact() {
    let read = |decoration: &str| {
        crate::harness::Front::new(true).describe(&format!(
            "Capability Shader; MemoryModel Logical GLSL450; EntryPoint Vertex %main \"main\" %in %out
            Decorate %in Location 0; Decorate %out Location 0; {decoration}
            %void = TypeVoid; %action = TypeFunction %void; %f32 = TypeFloat 32; %vec2 = TypeVector %f32 2
            %to_in = TypePointer Input %vec2; %in = Variable %to_in Input
            %to_out = TypePointer Output %f32; %out = Variable %to_out Output
            %main = Function %void 0 %action; %entry = Label
            %v = Load %vec2 %in; %square = Dot %f32 %v %v; Store %out %square; Return; FunctionEnd"
        ))
    };
    let (free, invariant) = (read("Decorate %out Component 0"), read("Decorate %out Invariant"));
    assert!(free.contains("ffma"), "{free}");
    assert!(!invariant.contains("ffma") && invariant.contains("exact"), "{invariant}");
}

#[test]
fn float_modes_keep_the_folder_away() {
    let body = "%r = FMul %f32 #1.0e-30 #1.0e-10; %result = Bitcast %u32 %r";
    assert!(!Kernel { body, ..Kernel::default() }.read().contains("fmul"));
    for decorations in ["ExecutionMode %main DenormFlushToZero 32", "ExecutionMode %main RoundingModeRTZ 32"] {
        let text = Kernel { decorations, body, ..Kernel::default() }.read();
        assert!(text.contains("fmul"), "{text}");
    }
}

#[test]
fn all_equal_compares_floats_as_floats() {
    let kernel = body("%f = Bitcast %f32 %x; %p = GroupNonUniformAllEqual %bool #3 %f; %result = Select %u32 %p #1 #0");
    assert_eq!(kernel.run(&[0.0, -0.0].map(f32::to_bits)), [1, 1]);
    assert_eq!(kernel.run(&[f32::NAN.to_bits(); 2]), [0, 0]);
}

#[test]
fn a_sized_copy_moves_that_many_bytes() {
    body("%from = AccessChain %to_word %buffer #0 #3; CopyMemorySized %place %from %lane; %result = Load %u32 %place")
        .check(&[0, 1, 2, 0x1122_3344], |x| [0, 0x44, 0x3344].get(x as usize).copied().unwrap_or(x));
}
