use tepui_frontend::SpecValue::{Bits, Float};

use crate::harness::Kernel;

#[test]
fn expressions_cover_vectors_and_other_widths() {
    let kernel = Kernel {
        decorations: "Decorate %a SpecId 0; Decorate %flag SpecId 1",
        declarations: "%a = SpecConstant %u32 7; %flag = SpecConstantFalse %bool; %u8 = TypeInt 8 0
            %pair = SpecConstantComposite %uvec2 %a #3; %swapped = SpecConstantOp %uvec2 VectorShuffle %pair %pair 1 0
            %products = SpecConstantOp %uvec2 IMul %pair %swapped; %product = SpecConstantOp %u32 CompositeExtract %products 1
            %byte = SpecConstantOp %u8 UConvert %product; %signed = SpecConstantOp %u32 SConvert %byte
            %chosen = SpecConstantOp %u32 Select %flag %signed %product",
        body: "%result = IAdd %u32 %x %chosen",
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0]), [21]);
    assert_eq!(Kernel { spec_values: &[(0, Bits(1)), (0, Bits(80)), (9, Bits(1))], ..kernel }.run(&[0]), [240]);
    assert_eq!(Kernel { spec_values: &[(0, Bits(80)), (1, Bits(256))], ..kernel }.run(&[20]), [4]);
}

#[test]
fn constants_size_arrays_and_the_workgroup() {
    let kernel = Kernel {
        decorations: "Decorate %width SpecId 0; Decorate %size BuiltIn WorkgroupSize",
        declarations: "%width = SpecConstant %u32 1; %uvec3 = TypeVector %u32 3
            %size = SpecConstantComposite %uvec3 %width #1 #1; %length = SpecConstantOp %u32 IAdd %width #1
            %array = TypeArray %u32 %length; %to_array = TypePointer Function %array",
        body: "%from = Variable %to_array Function; %to = Variable %to_array Function
            %last = AccessChain %local %from %width; Store %last #50; %all = Load %array %from; Store %to %all
            %copied = AccessChain %local %to %width; %result = Load %u32 %copied",
        spec_values: &[(0, Bits(3))],
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0; 5]), [50, 50, 50, 0, 0]);
    assert!(Kernel { spec_values: &[(0, Bits(0))], ..kernel }.read().contains("workgroup size is 0 by 1 by 1"));
    assert!(Kernel { spec_values: &[(0, Bits(2048))], ..kernel }.read().starts_with("too large"));
}

#[test]
fn a_float_takes_the_size_of_its_constant() {
    let kernel = Kernel {
        decorations: "Decorate %scale SpecId 4",
        declarations: "%f16 = TypeFloat 16; %scale = SpecConstant %f16 0",
        body: "%result = ConvertFToU %u32 %scale",
        spec_values: &[(4, Float(12.5))],
        ..Kernel::default()
    };
    assert_eq!(kernel.run(&[0]), [12]);
}

#[test]
fn a_function_that_only_dead_code_calls_is_never_read() {
    let kernel = Kernel {
        decorations: "Decorate %flag SpecId 0",
        declarations: "%flag = SpecConstantFalse %bool",
        body: "SelectionMerge %merge 0; BranchConditional %flag %call %merge
            %call = Label; %none = FunctionCall %void %emit; Branch %merge; %merge = Label; %result = CopyObject %u32 %x",
        functions: "%emit = Function %void 0 %action; %start = Label; %time = ReadClockKHR %u64 #3; Return; FunctionEnd",
        ..Kernel::default()
    };
    assert_eq!(kernel.read().matches("fn ").count(), 1);
    assert_eq!(Kernel { spec_values: &[(0, Bits(1))], ..kernel }.read(), "unsupported: OpReadClockKHR");
}
