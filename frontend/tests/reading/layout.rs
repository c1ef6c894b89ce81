//! Layouts, pointers and qualifiers that other compilers have read wrongly.

use tepui_runners::dispatch::Dispatch;

use crate::harness::{Kernel, body};

const LANES: [u32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

/// Runs 32 lanes whose buffer counts upwards, and is also seen as the block `%view` through `%alias`.
fn through_view(decorations: &str, declarations: &str, body: &str) -> Vec<u32> {
    Kernel {
        decorations: &format!("{decorations}; Decorate %view Block; Decorate %alias Binding 0"),
        declarations: &format!(
            "{declarations}; %to_view = TypePointer StorageBuffer %view; %alias = Variable %to_view StorageBuffer"
        ),
        body,
        ..Kernel::default()
    }
    .run(&(0..32).collect::<Vec<_>>())
}

#[test]
fn a_matrix_layout_belongs_to_its_member_alone() {
    let element_of = |path: &str| {
        through_view(
            "MemberDecorate %inner 0 Offset 0; MemberDecorate %inner 0 RowMajor; MemberDecorate %inner 0 MatrixStride 16
            MemberDecorate %view 0 Offset 0; MemberDecorate %view 1 Offset 64; MemberDecorate %view 1 MatrixStride 20",
            "%matrix = TypeMatrix %vec3 2; %inner = TypeStruct %matrix; %view = TypeStruct %inner %matrix",
            &format!("%whole = Load %view %alias; %f = CompositeExtract %f32 %whole {path}; %result = Bitcast %u32 %f"),
        )[0]
    };
    assert_eq!(element_of("0 0 1 2"), 2 * 4 + 1);
    assert_eq!(element_of("1 1 2"), 16 + 5 + 2);
}

#[test]
fn a_row_major_column_is_stored_with_gaps() {
    let results = through_view(
        "MemberDecorate %view 0 Offset 0; MemberDecorate %view 0 RowMajor; MemberDecorate %view 0 MatrixStride 32",
        "%matrix = TypeMatrix %vec3 2; %view = TypeStruct %matrix; %to_column = TypePointer StorageBuffer %vec3
        %values = ConstantComposite %vec3 #1.0 #2.0 #3.0",
        "%column = AccessChain %to_column %alias #0 #1; Store %column %values; %result = Load %u32 %place",
    );
    let mut expected: Vec<u32> = (0..32).collect();
    [expected[1], expected[9], expected[17]] = [1.0, 2.0, 3.0].map(f32::to_bits);
    assert_eq!(results, expected);
}

#[test]
fn offsets_and_strides_are_taken_as_given_and_a_boolean_is_any_dword_but_zero() {
    let read = |body: &str| {
        through_view(
            "Decorate %array ArrayStride 28; MemberDecorate %view 0 Offset 40; MemberDecorate %view 1 Offset 12
            MemberDecorate %view 2 Offset 8",
            "%array = TypeArray %u32 #3; %view = TypeStruct %array %u32 %bool",
            &format!("%whole = Load %view %alias; {body}"),
        )[0]
    };
    assert_eq!(read("%result = CompositeExtract %u32 %whole 0 2"), 10 + 2 * 7);
    assert_eq!(read("%result = CompositeExtract %u32 %whole 1"), 3);
    assert_eq!(read("%two = CompositeExtract %bool %whole 2; %result = Select %u32 %two #5 #6"), 5);
}

#[test]
fn a_layout_means_nothing_in_private_memory() {
    Kernel {
        decorations: "MemberDecorate %pair 0 Offset 0; MemberDecorate %pair 1 Offset 0",
        declarations: "%pair = TypeStruct %u32 %u32; %to_pair = TypePointer Private %pair
            %to_member = TypePointer Private %u32; %own = Variable %to_pair Private",
        body: "%first = AccessChain %to_member %own #0; %second = AccessChain %to_member %own #1
            Store %first %x; Store %second #99; %result = Load %u32 %first",
        ..Kernel::default()
    }
    .check(&LANES, |x| x);
}

#[test]
fn an_index_of_any_width_is_signed_and_steps_by_the_stride_of_its_pointer() {
    for bits in [8, 16, 64] {
        Kernel {
            decorations: "Decorate %to_word ArrayStride 8",
            declarations: &if bits == 64 {
                "%other = TypeInt 64 1".into()
            } else {
                format!("%other = TypeInt {bits} 0")
            },
            body: "%odd = BitwiseAnd %u32 %x #1; %negated = SNegate %u32 %odd; %step = SConvert %other %negated
                %last = AccessChain %to_word %buffer #0 #7; %moved = PtrAccessChain %to_word %last %step
                %result = Load %u32 %moved",
            ..Kernel::default()
        }
        .check(&LANES, |x| 7 - 2 * (x & 1));
    }
}

#[test]
fn a_physical_pointer_may_lead_to_its_own_type() {
    let address = |word: usize| [0, 32].map(|shift| (Dispatch::address_of(4 * word) >> shift) as u32);
    let ([low, high], [next_low, next_high]) = (address(0), address(4));
    let results = Kernel {
        decorations: "Decorate %node Block; MemberDecorate %node 0 Offset 0; MemberDecorate %node 1 Offset 8",
        declarations: &format!(
            "TypeForwardPointer %to_node 5349; %node = TypeStruct %to_node %u32
            %to_node = TypePointer PhysicalStorageBuffer %node; %to_link = TypePointer PhysicalStorageBuffer %to_node
            %to_value = TypePointer PhysicalStorageBuffer %u32; %start = Constant %u64 {low} {high}"
        ),
        body: "%head = ConvertUToPtr %to_node %start; %link = AccessChain %to_link %head #0; %next = Load %to_node %link 2 8
            %value = AccessChain %to_value %next #1; %result = Load %u32 %value 2 4",
        ..Kernel::default()
    }
    .run(&[next_low, next_high, 11, 0, 0, 0, 22, 0]);
    assert_eq!(results, [22; 8]);
}

#[test]
fn a_store_through_one_binding_is_seen_through_another() {
    let results = through_view(
        "MemberDecorate %view 0 Offset 0",
        "%view = TypeStruct %words",
        "%other = AccessChain %to_word %alias #0 %lane; Store %other #77; %result = Load %u32 %place",
    );
    assert_eq!(results, [77; 32]);
}

#[test]
fn non_uniform_is_taken_from_the_index_or_the_pointer_and_survives_a_copy() {
    let is_marked = |decoration: &str| {
        let text = Kernel {
            decorations: &format!("Decorate %buffers DescriptorSet 0; Decorate %buffers Binding 1; {decoration}"),
            declarations: "%blocks = TypeArray %block #4; %to_blocks = TypePointer StorageBuffer %blocks
                %buffers = Variable %to_blocks StorageBuffer",
            body: "%chosen = CopyObject %u32 %x; %again = CopyObject %u32 %chosen
                %pointer = AccessChain %to_word %buffers %again #0 #0; %copy = CopyObject %to_word %pointer
                %result = Load %u32 %copy",
            ..Kernel::default()
        }
        .read();
        assert!(text.starts_with("shader"), "{text}");
        text.lines().any(|line| line.contains("load_deref") && line.contains("non_uniform"))
    };
    assert!(!is_marked(""));
    for id in ["%chosen", "%again", "%pointer", "%copy"] {
        assert!(is_marked(&format!("Decorate {id} NonUniform")), "{id}");
    }
}

#[test]
fn infinity_and_nan_are_recognised_at_every_width() {
    let inputs = [f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 65504.0, 0.0].map(f32::to_bits);
    for (bits, test) in [16, 64].into_iter().flat_map(|bits| [(bits, "IsInf"), (bits, "IsNan")]) {
        let holds = if test == "IsInf" { f32::is_infinite } else { f32::is_nan };
        Kernel {
            declarations: &format!("%other = TypeFloat {bits}"),
            body: &format!(
                "%f = Bitcast %f32 %x; %g = FConvert %other %f; %is = {test} %bool %g; %result = Select %u32 %is #1 #0"
            ),
            ..Kernel::default()
        }
        .check(&inputs, |x| holds(f32::from_bits(x)).into());
    }
    body("%f = Bitcast %f32 %x; %is = FUnordEqual %bool %f #1.0; %result = Select %u32 %is #1 #0")
        .check(&inputs, |x| f32::from_bits(x).is_nan().into());
}

#[test]
fn a_block_of_mixed_sizes_is_moved_between_layouts_with_both_qualifiers() {
    let kernel = Kernel {
        decorations: "MemberDecorate %near 0 Offset 1; MemberDecorate %near 1 Offset 2; MemberDecorate %near 2 Offset 8
            MemberDecorate %far 0 Offset 15; MemberDecorate %far 1 Offset 8; MemberDecorate %far 2 Offset 0
            MemberDecorate %view 0 Offset 0; MemberDecorate %view 0 Volatile; MemberDecorate %view 1 Offset 16
            MemberDecorate %view 1 Coherent; Decorate %view Block; Decorate %alias Binding 0",
        declarations: "%u8 = TypeInt 8 0; %u16 = TypeInt 16 0; %near = TypeStruct %u8 %u16 %u64
            %far = TypeStruct %u8 %u16 %u64; %view = TypeStruct %near %far; %to_view = TypePointer StorageBuffer %view
            %to_near = TypePointer StorageBuffer %near; %to_far = TypePointer StorageBuffer %far
            %alias = Variable %to_view StorageBuffer",
        body: "%from = AccessChain %to_near %alias #0; %to = AccessChain %to_far %alias #1; %whole = Load %near %from
            %moved = CopyLogical %far %whole; Store %to %moved; %result = Load %u32 %place",
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0x4433_2211, 0, 5, 6, 0, 0, 0, 0])[4..], [5, 6, 0x4433, 0x2200_0000]);
    let text = kernel.read();
    let count = |op, flag| text.lines().filter(|line| line.contains(op) && line.contains(flag)).count();
    assert_eq!([count("load_deref", "volatile"), count("store_deref", "coherent")], [3, 3], "{text}");
}
