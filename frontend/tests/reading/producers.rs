//! What is valid but rare in glslang's output, and what other producers emit.

use tepui_core::shader::Stage;
use tepui_frontend::SpecValue::Bits;

use crate::assembler::assemble;
use crate::harness::{Front, Kernel, Module, assert_has, body, bytes};

const INPUTS: [u32; 4] = [0, 1, 200, u32::MAX];

/// Gives 0 for an input of 0 by leaving a switch that has only a default, and otherwise runs `rest`, which sets `%new`.
fn with_early_exit(variables: &str, rest: &str) -> String {
    format!(
        "%out = Variable %local Function; {variables}; Store %out #0; SelectionMerge %done 0; Switch #0 %start
        %start = Label; %zero = IEqual %bool %x #0; SelectionMerge %rest 0; BranchConditional %zero %done %rest
        %rest = Label; {rest}; Store %out %new; Branch %done; %done = Label; %result = Load %u32 %out"
    )
}

#[test]
fn a_constant_of_64_bits_takes_two_words() {
    let body = "%high = ShiftRightLogical %u64 %wide %x; %result = UConvert %u32 %high";
    assert_eq!(Kernel { declarations: "%wide = Constant %u64 3 5", body, ..Kernel::default() }.run(&[0, 32]), [3, 5]);
}

#[test]
fn the_opcode_decides_signedness_and_operands_may_mix() {
    let check = |op: &str, expected: fn(u32) -> u32| {
        let body = &format!("%result = {op} %u32 %x %two");
        let declarations = "%i32 = TypeInt 32 1; %two = Constant %i32 2";
        Kernel { declarations, body, ..Kernel::default() }.check(&[7, 0xffff_fff8], expected);
    };
    check("SDiv", |x| (x as i32 / 2) as u32);
    check("ShiftRightArithmetic", |x| (x as i32 >> 2) as u32);
    let body = "%signed = Bitcast %i32 %x; %result = ShiftRightLogical %u32 %signed #2";
    Kernel { declarations: "%i32 = TypeInt 32 1", body, ..Kernel::default() }.check(&INPUTS, |x| x >> 2);
}

#[test]
fn structs_that_look_alike_keep_their_own_layouts() {
    let swaps = Kernel {
        decorations: "MemberDecorate %forward 0 Offset 0; MemberDecorate %forward 1 Offset 4; Decorate %forward Block
            MemberDecorate %backward 0 Offset 4; MemberDecorate %backward 1 Offset 0; Decorate %backward Block",
        declarations: "%forward = TypeStruct %u32 %u32; %backward = TypeStruct %u32 %u32
            %to_forward = TypePointer StorageBuffer %forward; %from = Variable %to_forward StorageBuffer
            %to_backward = TypePointer StorageBuffer %backward; %to = Variable %to_backward StorageBuffer",
        body: "%pair = Load %forward %from; %same = CopyLogical %backward %pair; ControlBarrier #2 #2 #72
            Store %to %same; ControlBarrier #2 #2 #72; %result = Load %u32 %place",
        ..Kernel::default()
    };
    assert_eq!(swaps.run(&[1, 2]), [2, 1]);
}

#[test]
fn an_old_interface_lists_no_buffers_and_a_size_may_be_defined_later() {
    let kernel = Kernel { declarations: "%late = Constant %u32 24", ..body("%result = IAdd %u32 %x #1") };
    let text = kernel.text(1).replace("%index %buffer;", "%index;");
    let mut words =
        assemble(&text.replace("ExecutionMode %main LocalSize 1 1 1", "ExecutionModeId %main LocalSizeId %late #1 #1"));
    words[1] = 0x0001_0300;
    let mut front = Front::new(true);
    front.read(&bytes(&words)).unwrap();
    assert_has(&tepui_core::text::print(&front.shader()), &["workgroup=(24, 1, 1)", "storage", "store_deref"]);
}

#[test]
fn a_specialisation_inserts_into_a_composite() {
    let kernel = Kernel {
        decorations: "Decorate %a SpecId 0",
        declarations: "%a = SpecConstant %u32 7; %none = ConstantNull %uvec2
            %pair = SpecConstantOp %uvec2 CompositeInsert %a %none 1",
        body: "%result = VectorExtractDynamic %u32 %pair %x",
        spec_values: &[(0, Bits(9))],
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0, 1]), [0, 9]);
}

#[test]
fn dxc_has_row_major_matrices_nulls_and_early_exits() {
    let kernel = Kernel {
        decorations: "Decorate %uniforms Block; MemberDecorate %uniforms 0 Offset 0
            MemberDecorate %uniforms 0 RowMajor; MemberDecorate %uniforms 0 MatrixStride 8",
        declarations: "%matrix = TypeMatrix %vec2 2; %uniforms = TypeStruct %matrix; %null = ConstantNull %vec2
            %to_uniforms = TypePointer StorageBuffer %uniforms; %same_buffer = Variable %to_uniforms StorageBuffer
            %to_column = TypePointer StorageBuffer %vec2",
        body: &with_early_exit(
            "%first = AccessChain %to_column %same_buffer #0 #0; %column = Load %vec2 %first; ControlBarrier #2 #2 #72",
            "%mixed = VectorShuffle %vec2 %column %null 1 2; %bits = Bitcast %u64 %mixed; %new = UConvert %u32 %bits",
        ),
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0, 11, 12, 13]), [0, 12, 12, 12]);
}

#[test]
fn slang_has_variables_for_phis_undefined_starts_and_stepped_pointers() {
    let kernel = Kernel {
        decorations: "Decorate %to_word ArrayStride 4",
        body: &with_early_exit(
            "%first = AccessChain %to_word %buffer #0 #0",
            "%own = PtrAccessChain %to_word %first %lane; %value = Load %u32 %own; %blank = Undef %uvec2
            %half = CompositeInsert %uvec2 %value %blank 1; %second = CompositeExtract %u32 %half 1
            %new = Not %u32 %second",
        ),
        ..Kernel::default()
    };
    kernel.check(&INPUTS, |x| if x == 0 { 0 } else { !x });
}

#[test]
fn rust_gpu_has_several_entry_points_that_leak_nothing() {
    let kernel = Kernel {
        decorations: "Decorate %coordinate BuiltIn FragCoord; Decorate %texels DescriptorSet 0; Decorate %texels Binding 0",
        declarations: "%vec4 = TypeVector %f32 4; %to_vec4 = TypePointer Input %vec4
            %coordinate = Variable %to_vec4 Input
            %image = TypeImage %f32 1 0 0 0 1 0; %to_image = TypePointer UniformConstant %image
            %texels = Variable %to_image UniformConstant",
        body: &with_early_exit("%own = InBoundsAccessChain %to_word %buffer #0 %lane", "%new = Load %u32 %own"),
        functions: "%other = Function %void 0 %action; %only = Label; %i = Load %image %texels
            %levels = ImageQueryLevels %u32 %i; Return; FunctionEnd",
        ..Kernel::default()
    };
    kernel.check(&INPUTS, |x| x);
    let other = "Logical Vulkan; EntryPoint Fragment %other \"main\" %coordinate %texels
        ExecutionMode %other EarlyFragmentTests; ExecutionMode %other DenormPreserve 32";
    let read = |stage| {
        let mut front = Front::new(true);
        front.source().stage = Some(stage);
        front.describe(&kernel.text(4).replace("Logical GLSL450", other))
    };
    let (compute, fragment) = (read(Stage::Compute), read(Stage::Fragment));
    assert_eq!(compute, Front::new(true).describe(&kernel.text(4)));
    assert_has(&fragment, &["shader fragment entry=\"main\" early_fragment_tests keep_denormals=32\n", "op=levels"]);
    assert!(!compute.contains("frag_coord") && !fragment.contains("local_invocation_index"));
}

#[test]
fn clspv_specialises_its_workgroup_and_selects_pointers_to_initialised_bytes() {
    let kernel = Kernel {
        decorations: "Decorate %width SpecId 0; Decorate %size BuiltIn WorkgroupSize",
        declarations: "%u8 = TypeInt 8 0; %uvec3 = TypeVector %u32 3; %width = SpecConstant %u32 1
            %size = SpecConstantComposite %uvec3 %width #1 #1; %to_size = TypePointer Private %uvec3
            %copy = Variable %to_size Private %size",
        body:
            "%sizes = Load %uvec3 %copy; %n = CompositeExtract %u32 %sizes 0; %last = AccessChain %to_word %buffer #0 #3
            %zero = IEqual %bool %x #0; %chosen = Select %to_word %zero %last %place; %value = Load %u32 %chosen
            %sum = IAdd %u32 %value %n; %byte = UConvert %u8 %sum; %result = UConvert %u32 %byte",
        spec_values: &[(0, Bits(3))],
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0, 1, 254, 40]), [43, 4, 1, 40]);
}

#[test]
fn naga_wraps_its_code_in_a_function_and_initialises_every_variable() {
    let kernel = Kernel {
        declarations: "%null = ConstantNull %u32; %private = TypePointer Private %u32; %total = Variable %private Private #5",
        body: "%a = FunctionCall %void %inner; %b = FunctionCall %void %inner; %result = Load %u32 %total",
        functions: "%inner = Function %void 0 %action; %start = Label; %count = Variable %local Function %null
            %old = Load %u32 %count; %new = IAdd %u32 %old #1; Store %count %new
            %before = Load %u32 %total; %after = IAdd %u32 %before %new; Store %total %after; Return; FunctionEnd",
        ..Kernel::default()
    };
    kernel.check(&INPUTS, |_| 7);
}

#[test]
fn a_kill_can_be_read_as_the_demote_that_hlsl_meant() {
    let module = Module {
        body: "%helper = IsHelperInvocationEXT %bool; SelectionMerge %merge 0; BranchConditional %helper %kill %merge
            %kill = Label; Kill; %merge = Label; %slope = DPdx %f32 #1.5",
        ..Module::default()
    };
    assert_has(&module.read(), &["terminate %0", "ddx_coarse"]);
    let demoting = module.read_with("kill_demotes = true");
    assert_has(&demoting, &["demote %0", "ddx_coarse"]);
    assert!(!demoting.contains("break"), "{demoting}");
}
