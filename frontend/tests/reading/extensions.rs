use crate::assembler::assemble;
use crate::harness::{Front, Kernel, Module, assert_has, body, bytes};

#[test]
fn bfloat16_rounds_to_even_and_keeps_nan() {
    let kernel = Kernel {
        declarations: "%bf16 = TypeFloat 16 0",
        body: "%f = Bitcast %f32 %x; %narrow = FConvert %bf16 %f; %wide = FConvert %f32 %narrow
            %result = Bitcast %u32 %wide",
        ..Kernel::default()
    };
    let results = kernel.run(&[0x3f80_8000, 0x3f81_8000, 0x3f80_8001, 0x7f7f_ffff, 0x7f80_0001, 0xffff_ffff]);
    assert_eq!(results, [0x3f80_0000, 0x3f82_0000, 0x3f81_0000, 0x7f80_0000, 0x7fc0_0000, 0xffff_0000]);
}

#[test]
fn a_mixed_dot_product_is_summed_in_32_bits() {
    let kernel = Kernel {
        declarations: "%f16 = TypeFloat 16; %half2 = TypeVector %f16 2",
        body: "%f = ConvertUToF %f16 %x; %v = CompositeConstructReplicateEXT %half2 %f; %sum = Op6916 %f32 %v %v #1.0
            %result = ConvertFToU %u32 %sum",
        ..Kernel::default()
    };
    kernel.check(&[0, 3, 1001], |x| 2 * x * x + 1);
}

#[test]
fn an_untyped_pointer_is_read_as_whatever_is_loaded() {
    Kernel {
        decorations: "Decorate %halves ArrayStride 2",
        declarations: "%any = TypeUntypedPointerKHR StorageBuffer; %u16 = TypeInt 16 0; %halves = TypeArray %u16 #2",
        body: "%word = UntypedAccessChainKHR %any %block %buffer #0 %lane; %old = AtomicIAdd %u32 %word #1 #0 #65536
            %upper = UntypedAccessChainKHR %any %halves %word #1; %high = Load %u16 %upper; %low = Load %u16 %word
            %sum = IAdd %u16 %high %low; Store %upper %sum; %length = UntypedArrayLengthKHR %u32 %block %buffer 0
            %whole = Load %u32 %word; %result = IAdd %u32 %whole %length",
        ..Kernel::default()
    }
    .check(&[0, 0x0002_0005], |x| x + 0x1_0000 + (x << 16) + 2);
}

#[test]
fn a_heap_is_indexed_by_the_size_of_its_descriptors() {
    let module = Module {
        decorations: "Decorate %heap BuiltIn ResourceHeapEXT; Decorate %samplers BuiltIn SamplerHeapEXT
            DecorateId %images ArrayStrideIdEXT %image_size; DecorateId %buffers ArrayStrideIdEXT %buffer_size
            Decorate %block Block; MemberDecorate %block 0 Offset 4",
        declarations: "%any = TypeUntypedPointerKHR UniformConstant; %heap = UntypedVariableKHR %any UniformConstant
            %samplers = UntypedVariableKHR %any UniformConstant; %image = TypeImage %f32 0 0 0 0 1 0
            %sampler = TypeSampler; %combined = TypeSampledImage %image; %buffer = TypeBufferEXT StorageBuffer
            %image_size = ConstantSizeOfEXT %u32 %image; %buffer_size = ConstantSizeOfEXT %u32 %buffer
            %images = TypeRuntimeArray %image; %buffers = TypeRuntimeArray %buffer
            %block = TypeStruct %u32; %data = TypeUntypedPointerKHR StorageBuffer",
        body: "%third = UntypedAccessChainKHR %any %buffers %heap #3; %start = BufferPointerEXT %data %third
            %member = UntypedAccessChainKHR %data %block %start #0; %index = Load %u32 %member
            %element = UntypedAccessChainKHR %any %images %heap %index; %i = Load %image %element
            %s = Load %sampler %samplers; %both = SampledImage %combined %i %s
            %texel = ImageSampleImplicitLod %vec4 %both #0",
        ..Module::default()
    };
    let text = module.read_with("descriptor_sizes = { image = 48, buffer = 24 }");
    assert_has(
        &text,
        &["heap_resource 72", "type={u32 offset=4}", ", 48\n", "non_uniform", "heap_sampler 0", "implicit_tex"],
    );
}

#[test]
fn cooperative_matrices_are_values_like_any_other() {
    let kernel = Kernel {
        declarations: "%u8 = TypeInt 8 0; %a = TypeCooperativeMatrixKHR %u8 #3 #8 #32 #0
            %b = TypeCooperativeMatrixKHR %u8 #3 #32 #16 #1; %c = TypeCooperativeMatrixKHR %u32 #3 #8 #16 #2
            %d = TypeCooperativeMatrixKHR %f32 #3 #8 #16 #2; %to_c = TypePointer Function %c
            %sevens = ConstantComposite %c #7; %zeros = ConstantNull %b",
        body: "%sum = Variable %to_c Function %sevens; %left = CooperativeMatrixLoadKHR %a %place #1 #8
            %element = AccessChain %local %sum %x; Store %element #9; %old = Load %c %sum
            %new = CooperativeMatrixMulAddKHR %c %left %zeros %old 17; %floats = ConvertSToF %d %new
            %scaled = MatrixTimesScalar %d %floats #2.0; CooperativeMatrixStoreKHR %place %scaled #0 #16
            %length = CooperativeMatrixLengthKHR %u32 %c; %result = CompositeExtract %u32 %new 1",
        ..Kernel::default()
    };
    assert_has(
        &Front::new(true).examine(&kernel.text(32)),
        &[
            "function cooperative(element=u32 rows=8 columns=16 use=accumulator scope=subgroup)",
            "cooperative_splat 7,",
            "cooperative_load %2, 8, element=u8 rows=8 columns=32 use=a scope=subgroup column_major",
            "cooperative_insert",
            "cooperative_splat 0u8,",
            "depth=32 operands=(i8, u8, u32) saturates",
            "cooperative_convert",
            "operands=(i32, f32, f32)",
            "op=fmul element=f32",
            "cooperative_store %2, 16,",
            "cooperative_length",
            "cooperative_extract",
        ],
    );
}

#[test]
fn fast_math_modes_forbid_what_they_do_not_allow() {
    let read = |decorations, mode: &str| {
        let body = "%f = Bitcast %f32 %x; %sum = FAdd %f32 %f #1.0; %result = Bitcast %u32 %sum";
        let text = Kernel { decorations, body, ..Kernel::default() }.text(1);
        Front::new(true).describe(&text.replace("ExecutionMode", &format!("{mode}; ExecutionMode")))
    };
    assert_has(&read("Decorate %sum FPFastMathMode 7", ""), &["fadd %3, 1.0, exact\n"]);
    assert_has(&read("", "ExecutionModeId %main FPFastMathDefault %f32 #0"), &["fadd %3, 1.0, exact preserve\n"]);
}

#[test]
fn the_vulkan_memory_model_orders_only_what_it_names() {
    let code = "ControlBarrier #2 #2 #0; %result = Load %u32 %place 48 #5; MemoryBarrier #5 #68";
    let text = Front::new(true).examine(&body(code).text(1).replace("Logical GLSL450", "Logical Vulkan"));
    let steps = [
        "execution=workgroup semantics=none",
        "load_deref %2, coherent",
        "memory=device semantics=release modes=storage",
    ];
    assert_has(&text, &steps);
}

#[test]
fn lines_and_printing_are_read_on_request_and_lines_change_no_code() {
    let plain = body("%a = IAdd %u32 %x #1; %b = IAdd %u32 %x #1; %result = IMul %u32 %a %b");
    let kernel = Kernel {
        decorations: "%file = String \"a.comp\"; %format = String \"%u\"",
        declarations: "Line %file 1 1; %source = ExtInst %void %info 35 %file; NoLine; %unused = TypeInt 8 0",
        body: "Line %file 12 0; %a = IAdd %u32 %x #1; Line %file 13 0; %b = IAdd %u32 %x #1
            %printed = ExtInst %void %printf 1 %format %a; %line = ExtInst %void %info 103 %source #1 #1 #0 #0
            %result = IMul %u32 %a %b; NoLine",
        ..plain
    };
    let sets = "%printf = ExtInstImport \"NonSemantic.DebugPrintf\"
        %info = ExtInstImport \"NonSemantic.Shader.DebugInfo.100\"; MemoryModel";
    let text = kernel.text(1).replace("MemoryModel", sets);
    assert_eq!(Front::new(true).describe(&text), plain.read());
    let with_lines = Front::with_options("source_lines = true").examine(&text);
    assert_has(&with_lines, &["string 0 = \"a.comp\"", "iadd %3, 1, line=12\n", "imul %4, %4, line=1\n"]);
    assert_eq!(
        with_lines.replace("string 0 = \"a.comp\"\n", "").replace(", line=12", "").replace(", line=1", ""),
        plain.read()
    );
    let mut printing = Front::with_options("debug_printf = true");
    printing.read(&bytes(&assemble(&text))).unwrap();
    assert_has(&tepui_core::text::print(&printing.shader()), &["string 0 = \"%u\"", "debug_print %4, format=0"]);
}
