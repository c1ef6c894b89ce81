use crate::harness::{Module, assert_has};

/// `%both` is `@0` with the sampler `@1`. Its depth is "unknown", as DXC declares it.
fn sampling(traits: &str, body: &str) -> String {
    Module {
        decorations: "Decorate %sampler_variable Binding 1; Decorate %textures Binding 2; Decorate %varying NonUniform",
        declarations: &format!(
            "%image = TypeImage %f32 {traits} 0; %sampler = TypeSampler; %combined = TypeSampledImage %image
            %to_image = TypePointer UniformConstant %image; %image_variable = Variable %to_image UniformConstant
            %to_sampler = TypePointer UniformConstant %sampler; %sampler_variable = Variable %to_sampler UniformConstant
            %many = TypeRuntimeArray %combined; %to_many = TypePointer UniformConstant %many
            %to_combined = TypePointer UniformConstant %combined; %textures = Variable %to_many UniformConstant
            %local_sampler = TypePointer Function %sampler; %sparse = TypeStruct %u32 %vec4
            %uvec4 = TypeVector %u32 4; %bits = ConstantComposite %uvec4 #1 #2 #3 #4
            %at = SpecConstantOp %vec4 Bitcast %bits; %step = ConstantComposite %uvec2 #5 #6
            %steps = TypeArray %uvec2 #4; %corners = ConstantCompositeReplicateEXT %steps %step
            %shading = TypeFunction %vec4 %combined"
        ),
        body: &format!(
            "%i = Load %image %image_variable; %s = Load %sampler %sampler_variable
            %both = SampledImage %combined %i %s; {body}"
        ),
        functions: "%shade = Function %vec4 0 %shading; %given = FunctionParameter %combined; %start = Label
            %colour = ImageSampleImplicitLod %vec4 %given %at; ReturnValue %colour; FunctionEnd",
        ..Module::default()
    }
    .read()
}

const PLAIN: &str = "1 2 0 0 1";

#[test]
fn each_operand_finds_its_source() {
    for (instruction, operands, fields) in [
        ("SampleImplicitLod %vec4 %both %at", "b32x4 = implicit_tex_deref @0, @1, (1, 2),", "coordinate dim=2d"),
        ("SampleImplicitLod %vec4 %both %at 137 #7 %step #8", "(1, 2), 7, (5, 6), 8,", "bias|offset|min_lod"),
        ("SampleExplicitLod %vec4 %both %at 4 %at %step", "= tex_deref @0, @1, (1, 2), (1, 2), (5, 6),", "ddx|ddy"),
        (
            "SampleProjDrefExplicitLod %f32 %both %at #7 2 #8",
            "b32 = tex_deref @0, @1, (1, 2), 3, 7, 8,",
            "projector|comparator|lod",
        ),
        ("Gather %vec4 %both %at #2 32 %corners", "= tex_deref @0, @1, (1, 2), (5, 6, 5, 6, 5, 6, 5, 6),", "channel=2"),
        ("DrefGather %vec4 %both %at #7 16 %step", "b32x4 = tex_deref @0, @1, (1, 2), 7, (5, 6),", "comparator|offset"),
        ("Fetch %vec4 %i %step 2 #3", "= tex_deref @0, (5, 6), 3,", "op=fetch sources=coordinate|lod"),
        ("QuerySizeLod %uvec2 %i #3", "b32x2 = tex_deref @0, 3,", "op=size sources=lod"),
        ("QueryLevels %u32 %i", "b32 = tex_deref @0,", "op=levels sources=none"),
        ("QueryLod %vec2 %both %at", "b32x2 = implicit_tex_deref @0, @1, (1, 2),", "op=query_lod"),
    ] {
        assert_has(&sampling(PLAIN, &format!("%texel = Image{instruction}")), &[operands, fields]);
    }
}

#[test]
fn the_image_decides_the_length_of_a_coordinate() {
    let cubes =
        sampling("3 0 1 0 1", "%a = ImageSampleImplicitLod %vec4 %both %at; %b = ImageQueryLod %vec2 %both %at");
    assert_has(&cubes, &["(1, 2, 3, 4), op=sample", "(1, 2, 3), op=query_lod"]);
    let attachment = sampling("6 0 0 1 2", "%texel = ImageRead %vec4 %i %step 64 #3");
    assert_has(&attachment, &["(5, 6), 3, op=fetch sources=coordinate|sample dim=subpass"]);
}

#[test]
fn a_sparse_result_ends_with_its_code() {
    let text = sampling(
        PLAIN,
        "%pair = ImageSparseSampleImplicitLod %sparse %both %at; %code = CompositeExtract %u32 %pair 0
        %is_there = ImageSparseTexelsResident %bool %code",
    );
    assert_has(&text, &["%0: b32x5 = implicit_tex_deref", "%5: b32 = extract %0, index=4", "is_resident %5"]);
}

#[test]
fn only_samples_without_derivatives_are_merged() {
    let twice = |form: &str| sampling(PLAIN, &format!("%a = {form}; %b = {form}")).matches("tex_deref").count();
    assert_eq!(twice("ImageSampleExplicitLod %vec4 %both %at 2 #0"), 1);
    assert_eq!(twice("ImageSampleImplicitLod %vec4 %both %at"), 2);
}

#[test]
fn an_element_of_an_unsized_array_goes_to_a_function_with_its_sampler() {
    let text = sampling(
        PLAIN,
        "%index = ImageQueryLevels %u32 %i; %element = AccessChain %to_combined %textures %index
        %varying = Load %combined %element
        %a = FunctionCall %vec4 %shade %varying; %b = FunctionCall %vec4 %shade %both",
    );
    assert_has(
        &text,
        &["with_sampler", "%2 = deref_array @2, %0, access=non_uniform", "%2, %2, function", "@0, @1, function"],
    );
}

#[test]
fn a_sampler_may_be_copied_into_a_local_variable() {
    let sample = "%copy = Load %sampler %local; %again = SampledImage %combined %i %copy
        %texel = ImageSampleImplicitLod %vec4 %again %at";
    let with_local = |store| sampling(PLAIN, &format!("%local = Variable %local_sampler Function; {store}; {sample}"));
    assert_has(&with_local("Store %local %s"), &["implicit_tex_deref @0, @1,"]);
    assert_eq!(with_local("Nop"), "unsupported: a local variable that holds no known descriptor");
}

#[test]
fn operands_that_contradict_each_other_are_refused() {
    for (instruction, cause) in [
        ("SampleExplicitLod %vec4 %both %at 3 #0 #0", "do not fit"),
        ("SampleImplicitLod %vec4 %i %at", "has no sampler"),
        ("SampleImplicitLod %vec4 %both #0", "needs 2 components"),
        ("Gather %vec4 %both %at #4", "do not fit"),
    ] {
        assert_has(&sampling(PLAIN, &format!("%texel = Image{instruction}")), &[cause]);
    }
}
