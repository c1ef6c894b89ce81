//! Modules that are read verbatim and written again. Every kernel of the other tests is also run after that.

use tepui::spirv::listing;
use tepui::{Compiler, Options, SpecValue, Target};

use crate::assembler::assemble;
use crate::harness::{Kernel, assert_has, body, bytes, rewritten};

/// The assembly of what is written, or the error.
fn written(kernel: Kernel) -> String {
    let words = rewritten(&assemble(&kernel.text(1)), kernel.spec_values);
    words.and_then(|words| listing(&words)).unwrap_or_else(|error| error.to_string())
}

fn count(text: &str, part: &str) -> usize {
    text.matches(part).count()
}

/// Whether each instruction with this opcode has a result with this decoration, and there is one.
fn all_decorated(text: &str, op: &str, decoration: &str) -> bool {
    let mut results =
        text.lines().filter(|line| line.contains(op)).filter_map(|line| line.split(' ').next()).peekable();
    results.peek().is_some() && results.all(|id| text.contains(&format!("OpDecorate {id} {decoration}")))
}

#[test]
fn precision_and_contraction_stay_with_their_results() {
    let text = written(Kernel {
        decorations: "Decorate %low RelaxedPrecision; Decorate %exact NoContraction; Decorate %small RelaxedPrecision
            Decorate %sine RelaxedPrecision",
        body: "%f = Bitcast %f32 %x; %low = FMul %f32 %f %f; %exact = FAdd %f32 %low #0.0
            %sine = ExtInst %f32 %glsl Tan %exact; %bits = Bitcast %u32 %sine; %small = IMul %u32 %bits %x
            %result = CopyObject %u32 %small",
        ..Kernel::default()
    });
    for (op, decoration) in
        [("OpFMul", "Relaxed"), ("OpFAdd", "NoContraction"), ("Tan", "Relaxed"), ("OpIMul", "Relaxed")]
    {
        assert!(all_decorated(&text, op, decoration), "{op}\n{text}");
    }
}

#[test]
fn non_uniform_survives_variables_and_calls() {
    let text = written(Kernel {
        decorations: "Decorate %i NonUniform; Decorate %chain NonUniform",
        declarations: "%fetches = TypeFunction %u32 %local",
        body: "%v = Variable %local Function; Store %v %x; %result = FunctionCall %u32 %fetch %v",
        functions: "%fetch = Function %u32 0 %fetches; %p = FunctionParameter %local; %start = Label; %i = Load %u32 %p
            %chain = AccessChain %to_word %buffer #0 %i; %y = Load %u32 %chain; ReturnValue %y; FunctionEnd",
        ..Kernel::default()
    });
    assert!(all_decorated(&text, "OpCopyObject", "NonUniform") && count(&text, "NonUniform") == 2, "{text}");
    assert_eq!((count(&text, "OpFunction "), count(&text, "Function\n")), (1, 0), "{text}");
}

#[test]
fn loads_merge_only_where_memory_cannot_have_changed() {
    let loads = |decorations, between: &str, operands: &str| {
        let body = format!("{between}; %y = Load %u32 %place {operands}; %result = IAdd %u32 %x %y");
        count(&written(Kernel { decorations, body: &body, ..Kernel::default() }), "OpLoad") - 1
    };
    assert_eq!(loads("", "", ""), 1);
    assert_eq!(loads("Decorate %buffer Coherent", "", ""), 2);
    assert_eq!(loads("MemberDecorate %block 0 Volatile", "%unused = Load %u32 %place", ""), 3);
    assert_eq!(loads("", "%unused = Load %u32 %place 1", "1"), 3);
    assert_eq!(loads("", "%first = Load %u32 %place 48 #1; Store %place %first", "48 #1"), 3);
    assert_eq!(loads("", "ControlBarrier #2 #2 #72", ""), 2);
    assert_eq!(loads("", "%old = AtomicIAdd %u32 %place #1 #0 #1", ""), 2);
}

#[test]
fn subgroup_operations_are_neither_merged_nor_left_to_a_continue_target() {
    let kernel = Kernel {
        declarations: "%picks = TypeFunction %u32 %u32",
        body:
            "Branch %head; %head = Label; %sum = Phi %u32 #0 %entry %next %latch; LoopMerge %done %latch 0; Branch %body
            %body = Label; %y = FunctionCall %u32 %pick %sum; %a = GroupNonUniformIAdd %u32 #3 Reduce %y
            %b = GroupNonUniformIAdd %u32 #3 Reduce %y; %both = IAdd %u32 %a %b; %next = IAdd %u32 %sum %both
            Branch %latch; %latch = Label; %more = ULessThan %bool %next #100; BranchConditional %more %head %done
            %done = Label; %result = CopyObject %u32 %next",
        functions: "%pick = Function %u32 0 %picks; %n = FunctionParameter %u32; %start = Label; %me = Load %u32 %index
            %is_low = ULessThan %bool %me #2; SelectionMerge %rest 0; BranchConditional %is_low %early %rest
            %early = Label; ReturnValue #1; %rest = Label; %q = UDiv %u32 %n %me; ReturnValue %q; FunctionEnd",
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0; 4]), [110; 4]);
    assert_has(&written(kernel), &["OpLoopMerge", "OpSwitch", "OpGroupNonUniformIAdd", "OpGroupNonUniformIAdd"]);
}

#[test]
fn a_return_leaves_two_loops_and_a_switch() {
    let kernel = Kernel {
        declarations: "%searches = TypeFunction %u32 %u32",
        body: "%found = FunctionCall %u32 %search %x; %result = IAdd %u32 %found #1000",
        functions: "%search = Function %u32 0 %searches; %n = FunctionParameter %u32; %start = Label; Branch %outer
            %outer = Label; %i = Phi %u32 #1 %start %next_i %outer_latch; LoopMerge %none %outer_latch 0; Branch %inner
            %inner = Label; %j = Phi %u32 #1 %outer %next_j %inner_latch; LoopMerge %row_done %inner_latch 0; Branch %test
            %test = Label; %product = IMul %u32 %i %j; %gap = ISub %u32 %n %product
            SelectionMerge %tested 0; Switch %gap %tested 0 %hit 1 %near
            %hit = Label; ReturnValue %i; %near = Label; Branch %row_done; %tested = Label; Branch %inner_latch
            %inner_latch = Label; %next_j = IAdd %u32 %j #1; %go_j = ULessThan %bool %next_j #6
            BranchConditional %go_j %inner %row_done; %row_done = Label; Branch %outer_latch
            %outer_latch = Label; %next_i = IAdd %u32 %i #1; %go_i = ULessThan %bool %next_i #6
            BranchConditional %go_i %outer %none; %none = Label; ReturnValue #99; FunctionEnd",
        ..Kernel::default()
    };
    let hits = |i: u32, n: u32| (1..6).map(|j| n.wrapping_sub(i * j)).find(|&gap| gap < 2) == Some(0);
    kernel.check(&[1, 4, 7, 12, 15, 25, 26], |n| 1000 + (1..6).find(|&i| hits(i, n)).unwrap_or(99));
}

#[test]
fn values_take_the_types_that_their_users_want() {
    let kernel = Kernel {
        declarations: "%i32 = TypeInt 32 1",
        body: "%signed = Bitcast %i32 %x; %sum = IAdd %i32 %signed %signed; %half = SDiv %i32 %sum #3
            %result = Bitcast %u32 %half",
        ..Kernel::default()
    };
    assert_eq!(count(&written(kernel), "OpBitcast"), 0);
    let swizzles = body(
        "%pair = CompositeConstruct %uvec2 %x %lane; %product = IMul %uvec2 %pair %pair
        %wide = VectorShuffle %uvec4 %product %product 1 0 1 0; %twice = VectorShuffle %uvec4 %wide %wide 3 2 1 1
        %bits = BitCount %uvec4 %twice; %result = CompositeExtract %u32 %bits 0",
    );
    assert_has(&written(swizzles), &["OpVectorShuffle", " 0 1 0 0\n", "OpBitCount"]);
}

#[test]
fn constants_stay_open_unless_they_are_given_values() {
    let kernel = Kernel {
        decorations: "Decorate %a SpecId 1; Decorate %b SpecId 2; Decorate %unused SpecId 3",
        declarations: "%a = SpecConstant %u32 5; %b = SpecConstant %u32 6; %unused = SpecConstant %u32 7
            %twice = SpecConstantOp %u32 IAdd %a %a; %both = SpecConstantOp %u32 IMul %twice %b",
        body: "%result = IAdd %u32 %x %both",
        spec_values: &[(1, SpecValue::Bits(21))],
        ..Kernel::default()
    };
    let text = written(kernel);
    assert_has(&text, &["SpecId 2", "SpecId 3", " 42\n", "OpSpecConstantOp"]);
    assert_eq!((count(&text, "SpecId"), count(&text, "OpSpecConstantOp")), (2, 1), "{text}");
    kernel.check(&[1], |x| x + 42 * 6);
}

#[test]
fn every_entry_point_stays_unless_one_is_chosen() {
    let kernel = Kernel {
        declarations: "%to_own = TypePointer Private %u32; %own = Variable %to_own Private #7",
        body: "%result = Load %u32 %own",
        functions: "%other = Function %void 0 %action; %start = Label; %y = Load %u32 %own; %z = IAdd %u32 %y #1
            %first = AccessChain %to_word %buffer #0 #0; Store %first %z; Return; FunctionEnd",
        ..Kernel::default()
    };
    let second =
        "EntryPoint GLCompute %other \"other\" %own %buffer; ExecutionMode %other LocalSize 9 1 1; ExecutionMode";
    let (module, mut compiler) =
        (assemble(&kernel.text(1).replace("ExecutionMode", second)), Compiler::new(Target::Spirv));
    let mut write = |entry: Option<&str>| {
        let options = Options { entry: entry.map(str::to_owned), ..Options::default() };
        compiler.optimize(&bytes(&module), &options).and_then(listing).unwrap_or_else(|error| error.to_string())
    };
    assert_has(
        &write(None),
        &["\"main\"", "\"other\"", "LocalSize 9", " 7\n", " 8\n", "OpFunctionEnd", "OpFunctionEnd"],
    );
    let main = write(Some("main"));
    assert!(!main.contains("other") && !main.contains("LocalSize 9") && !main.contains("Private"), "{main}");
    assert!(write(Some("third")).starts_with("no entry point \"third\""));
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    let text = written(Kernel {
        declarations: "%sampler = TypeSampler; %to_sampler = TypePointer UniformConstant %sampler
            %one = Variable %to_sampler UniformConstant; %two = Variable %to_sampler UniformConstant
            %image = TypeImage %f32 1 0 0 0 1 0; %to_image = TypePointer UniformConstant %image
            %texture = Variable %to_image UniformConstant; %both = TypeSampledImage %image; %uv = ConstantNull %vec2",
        body: "%s1 = Load %sampler %one; %s2 = Load %sampler %two; %is_odd = IEqual %bool %x #1
            %s = Select %sampler %is_odd %s1 %s2; %t = Load %image %texture; %st = SampledImage %both %t %s
            %texel = ImageSampleExplicitLod %uvec4 %st %uv 2 #0.0; %result = CompositeExtract %u32 %texel 0",
        ..Kernel::default()
    });
    assert_eq!(text, "unsupported: control flow that chooses a descriptor");
}
