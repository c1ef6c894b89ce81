use tepui_core::shader::Dim;
use tepui_runners::dispatch::{Dispatch, Grid};
use tepui_runners::texel::Format;

use crate::harness::{Kernel, bytes};

const LANES: [u32; 4] = [0, 1, 2, 3];

/// Binding 0 of set 1 has two images of 3 by 2 texels, which count from 100 and 200. Binding 1 is a texel buffer that
/// counts from 300.
pub fn bind(dispatch: &mut Dispatch) {
    let format = Format::named("R32_UINT").unwrap();
    for (slot, dim, height, first) in
        [([1, 0, 0], Dim::Two, 2, 100), ([1, 0, 1], Dim::Two, 2, 200), ([1, 1, 0], Dim::Buffer, 1, 300)]
    {
        dispatch.add_image(slot, Grid::new(format, dim, 3, height), &bytes(&Vec::from_iter(first..first + 6)));
    }
}

fn kernel(body: &str) -> Kernel<'_> {
    Kernel {
        decorations: "Decorate %images DescriptorSet 1; Decorate %images Coherent; Decorate %varying NonUniform
            Decorate %texels DescriptorSet 1; Decorate %texels Binding 1",
        declarations:
            "%image = TypeImage %u32 1 0 0 0 2 33; %pair = TypeArray %image #2; %to_texel = TypePointer Image %u32
            %to_image = TypePointer UniformConstant %image; %to_pair = TypePointer UniformConstant %pair
            %images = Variable %to_pair UniformConstant; %reading = TypeFunction %u32 %image %uvec2
            %view = TypeImage %u32 5 0 0 0 1 0; %combined = TypeSampledImage %view
            %to_combined = TypePointer UniformConstant %combined; %texels = Variable %to_combined UniformConstant",
        body,
        functions:
            "%read = Function %u32 0 %reading; %given = FunctionParameter %image; %where = FunctionParameter %uvec2
            %start = Label; %four = ImageRead %uvec4 %given %where; %red = CompositeExtract %u32 %four 0
            ReturnValue %red; FunctionEnd",
        ..Kernel::default()
    }
}

#[test]
fn an_element_of_an_array_is_passed_to_a_function_and_stays_non_uniform() {
    let kernel = kernel(
        "%odd = BitwiseAnd %u32 %x #1; %element = AccessChain %to_image %images %odd; %varying = Load %image %element
        %at = CompositeConstruct %uvec2 %x #1; %result = FunctionCall %u32 %read %varying %at",
    );
    assert_eq!(kernel.run(&LANES), [103, 204, 105, 0]);
    assert!(kernel.read().contains("access=non_uniform"));
}

#[test]
fn a_texel_pointer_leaves_the_loop_that_makes_it() {
    let results = kernel(
        "%element = AccessChain %to_image %images #1; %whole = Load %image %element; Branch %head
        %head = Label; LoopMerge %after %next 0; Branch %inside
        %inside = Label; %at = CompositeConstruct %uvec2 %x #0; %pointer = ImageTexelPointer %to_texel %element %at #0
        %done = ULessThan %bool %x #9; BranchConditional %done %after %next; %next = Label; Branch %head
        %after = Label; ImageWrite %whole %at %x; %old = AtomicIAdd %u32 %pointer #1 #0 #10
        %new = AtomicLoad %u32 %pointer #1 #0; %result = IAdd %u32 %old %new",
    )
    .run(&LANES);
    assert_eq!(results, [10, 12, 14, 0]);
}

#[test]
fn a_uniform_texel_buffer_is_fetched_through_its_sampler() {
    let results = kernel(
        "%both = Load %combined %texels; %alone = Image %view %both; %texel = ImageFetch %uvec4 %alone %x
        %size = ImageQuerySize %u32 %alone; %value = CompositeExtract %u32 %texel 0; %result = IAdd %u32 %value %size",
    )
    .run(&LANES);
    assert_eq!(results, [303, 304, 305, 3]);
}

#[test]
fn misuses_and_missing_features_are_named() {
    let first = "%element = AccessChain %to_image %images #0; %whole = Load %image %element";
    for (body, cause) in [
        ("%texel = ImageRead %uvec4 %whole %x", "the coordinate needs 2 components"),
        ("%samples = ImageQuerySamples %u32 %whole", "not multisampled"),
        ("Store %element %whole", "unsupported: an image that is chosen"),
        ("%both = Load %combined %texels; ImageWrite %both %x %x", "a uniform texel buffer is written"),
        ("%all = Load %pair %images", "unsupported: an array of images as a value"),
    ] {
        let message = kernel(&format!("{first}; {body}")).read();
        assert!(message.contains(cause), "{message}");
    }
}
