use crate::harness::{Front, Kernel, body};

const LANES: [u32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

#[test]
fn a_row_major_layout_reaches_through_an_array() {
    let inputs: Vec<u32> = (0..32).collect();
    let results = Kernel {
        decorations: "Decorate %matrices ArrayStride 64; Decorate %view Block; MemberDecorate %view 0 Offset 4
            MemberDecorate %view 0 RowMajor; MemberDecorate %view 0 MatrixStride 16; Decorate %alias Binding 0",
        declarations: "%matrix = TypeMatrix %vec3 2; %matrices = TypeArray %matrix #2; %view = TypeStruct %matrices
            %to_view = TypePointer StorageBuffer %view; %alias = Variable %to_view StorageBuffer",
        body: "%whole = Load %view %alias; %f = CompositeExtract %f32 %whole 0 1 1 2; %result = Bitcast %u32 %f",
        ..Kernel::default()
    }
    .run(&inputs);
    assert_eq!(results[0], (4 + 64 + 2 * 16 + 4) / 4);
}

#[test]
fn a_large_array_is_a_value_that_later_stores_do_not_change() {
    Kernel {
        declarations: "%array = TypeArray %u32 #100; %to_array = TypePointer Private %array; %zeros = ConstantNull %array
            %to_element = TypePointer Private %u32; %global = Variable %to_array Private %zeros
            %summing = TypeFunction %u32 %array",
        body: "%element = AccessChain %to_element %global #70; Store %element %x; %before = Load %array %global
            Store %element #1000; %changed = CompositeInsert %array #5 %before 3; %result = FunctionCall %u32 %sum %changed",
        functions: "%sum = Function %u32 0 %summing; %given = FunctionParameter %array; %start = Label
            %a = CompositeExtract %u32 %given 70; %b = CompositeExtract %u32 %given 3; %c = CompositeExtract %u32 %given 4
            %ab = IAdd %u32 %a %b; %abc = IAdd %u32 %ab %c; ReturnValue %abc; FunctionEnd",
        ..Kernel::default()
    }
    .check(&LANES, |x| x + 5);
}

#[test]
fn a_table_becomes_constant_data() {
    let kernel = Kernel {
        declarations: "%array = TypeArray %u32 #8; %to_array = TypePointer Function %array
            %primes = ConstantComposite %array #2 #3 #5 #7 #11 #13 #17 #19",
        body: "%table = Variable %to_array Function; Store %table %primes
            %element = AccessChain %local %table %x; %result = Load %u32 %element",
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&LANES), [2, 3, 5, 7, 11, 13, 17, 19]);
    assert!(kernel.read().contains("copy_deref"));
}

#[test]
fn pointers_are_selected_stepped_and_compared() {
    let with = |body| Kernel {
        decorations: "Decorate %to_word ArrayStride 4",
        declarations: "%null = ConstantNull %to_word",
        body,
        ..Kernel::default()
    };
    with(
        "%first = AccessChain %to_word %buffer #0 #1; %small = ULessThan %bool %x #4
        %chosen = Select %to_word %small %first %place; %before = PtrAccessChain %to_word %chosen #-1
        %result = Load %u32 %before",
    )
    .check(&LANES, |x| if x < 4 { 0 } else { x - 1 });
    with("%third = AccessChain %to_word %buffer #0 #2; %result = PtrDiff %u32 %place %third")
        .check(&LANES, |x| x.wrapping_sub(2));
    with("%same = PtrEqual %bool %place %null; %result = Select %u32 %same #1 #0").check(&LANES, |_| 0);
}

#[test]
fn shared_memory_starts_at_zero_and_takes_atomics() {
    Kernel {
        declarations: "%to_shared = TypePointer Workgroup %u32; %zero = ConstantNull %u32
            %total = Variable %to_shared Workgroup %zero",
        body: "%old = AtomicISub %u32 %total #2 #0 %x; ControlBarrier #2 #2 #264; %sum = AtomicLoad %u32 %total #2 #0
            %swapped = AtomicCompareExchange %u32 %place #1 #0 #0 %sum #3; %result = Load %u32 %place",
        ..Kernel::default()
    }
    .check(&LANES, |x| if x == 3 { -28i32 as u32 } else { x });
}

#[test]
fn an_ordered_atomic_lies_between_barriers() {
    let text = body("%result = AtomicIAdd %u32 %place #1 #8 %x").read();
    let positions = ["semantics=release", "atomic_deref", "semantics=acquire"].map(|part| text.find(part).expect(part));
    assert!(positions.is_sorted(), "{text}");
    assert!(!body("%result = AtomicIAdd %u32 %place #1 #0 %x").read().contains("barrier"));
}

#[test]
fn a_barrier_of_old_glslang_orders_shared_memory() {
    let text = body("ControlBarrier #1 #1 #0; %result = CopyObject %u32 %x").read();
    assert!(text.contains("execution=workgroup memory=workgroup semantics=acquire|release modes=shared"), "{text}");
}

#[test]
fn volatile_loads_are_not_merged_wherever_the_flag_is() {
    let loads = |decorations, operand| {
        let body = &format!("%result = Load %u32 %place {operand}");
        Kernel { decorations, body, ..Kernel::default() }.read().matches("load_deref").count()
    };
    let merged = loads("", "");
    assert_eq!(loads("", "1"), merged + 1);
    assert_eq!(loads("Decorate %buffer Volatile", ""), merged + 1);
    assert_eq!(loads("MemberDecorate %block 0 Volatile", ""), merged + 1);
}

#[test]
fn an_output_block_is_split_and_its_locations_run_on() {
    let text = Front::new(true).describe(
        "EntryPoint Vertex %main \"main\" %out; Decorate %block Block; Decorate %out Location 2
        MemberDecorate %block 2 Location 9; MemberDecorate %block 3 Flat
        %void = TypeVoid; %action = TypeFunction %void; %f64 = TypeFloat 64; %wide = TypeVector %f64 3
        %block = TypeStruct %wide %f64 %wide %f64; %pointer = TypePointer Output %block; %zeros = ConstantNull %block
        %out = Variable %pointer Output %zeros; %main = Function %void 0 %action; %entry = Label; Return; FunctionEnd",
    );
    let locations: Vec<_> = text.split_whitespace().filter_map(|word| word.strip_prefix("location=")).collect();
    assert_eq!(locations, ["2", "4", "9", "11"], "{text}");
    assert_eq!((text.matches("flat").count(), text.matches("store_deref").count()), (1, 4), "{text}");
}
