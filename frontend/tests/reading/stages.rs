use crate::harness::{Module, assert_has};

const PER_VERTEX: &str = "Decorate %vertex Block; MemberDecorate %vertex 0 BuiltIn Position
    MemberDecorate %vertex 1 BuiltIn ClipDistance";
const VERTICES: &str = "%two = TypeArray %f32 #2; %vertex = TypeStruct %vec4 %two; %three = TypeArray %vertex #3
    %to_inputs = TypePointer Input %three; %inputs = Variable %to_inputs Input; %to_input = TypePointer Input %vertex
    %to_outputs = TypePointer Output %three; %outputs = Variable %to_outputs Output
    %to_output = TypePointer Output %vertex; %to_vec4 = TypePointer Output %vec4";

#[test]
fn a_patch_has_an_array_for_each_member_of_its_vertices() {
    let module = Module {
        model: "TessellationControl",
        interface: "%inputs %outputs %id %levels %extra",
        decorations: &format!(
            "ExecutionMode %main OutputVertices 3; ExecutionMode %main Quads; ExecutionMode %main SpacingEqual
            {PER_VERTEX}; Decorate %id BuiltIn InvocationId; Decorate %levels BuiltIn TessLevelInner
            Decorate %extra Patch; Decorate %extra Location 2"
        ),
        declarations: &format!(
            "{VERTICES}; %to_id = TypePointer Input %u32; %id = Variable %to_id Input
            %to_two = TypePointer Output %two; %levels = Variable %to_two Output; %extra = Variable %to_two Output"
        ),
        body: "%i = Load %u32 %id; %from = AccessChain %to_input %inputs %i; %to = AccessChain %to_output %outputs %i
            CopyMemory %to %from; ControlBarrier #2 #4 #0; %all = Load %three %inputs
            %last = CompositeExtract %vec4 %all 2 0; %position = AccessChain %to_vec4 %to #0; Store %position %last",
        ..Module::default()
    };
    assert_has(
        &module.read(),
        &[
            "shader tess_control entry=\"main\" input=quads vertices=3 spacing_equal",
            "input [f32x4; 3] location=position per_vertex",
            "output [[f32; 2]; 3] location=clip_distance compact per_vertex",
            "system_value u32 value=invocation_id",
            "output [f32; 2] location=tess_level_inner compact patch\n",
            "output [f32; 2] location=2 patch\n",
            "barrier execution=workgroup memory=workgroup semantics=acquire|release modes=output",
            "deref_array @0, 2",
        ],
    );
}

#[test]
fn a_geometry_shader_emits_between_its_stores() {
    let module = Module {
        model: "Geometry",
        interface: "%inputs %layer",
        decorations: &format!(
            "ExecutionMode %main Triangles; ExecutionMode %main OutputLineStrip; ExecutionMode %main OutputVertices 6
            ExecutionMode %main Invocations 2; {PER_VERTEX}; Decorate %layer BuiltIn Layer"
        ),
        declarations: &format!("{VERTICES}; %to_layer = TypePointer Output %u32; %layer = Variable %to_layer Output"),
        body: "Store %layer #1; EmitVertex; Store %layer #1; EmitStreamVertex #0; EndPrimitive",
        ..Module::default()
    };
    let header = "input=triangles output=line_strip vertices=6 invocations=2";
    let emit = ["store_deref @2, 1", "emit_vertex index=0"];
    assert_has(
        &module.read(),
        &[&[header, "output u32 location=layer\n"][..], &emit, &emit, &["end_primitive"]].concat(),
    );
    assert!(Module { model: "Vertex", interface: "%layer", ..module }.read().contains("belongs in a geometry shader"));
}

#[test]
fn task_and_mesh_shaders_share_a_payload() {
    let payload = "%to_payload = TypePointer TaskPayloadWorkgroupEXT %u32
        %payload = Variable %to_payload TaskPayloadWorkgroupEXT";
    let task = Module {
        model: "TaskEXT",
        decorations: "ExecutionMode %main LocalSize 32 1 1",
        declarations: payload,
        body: "%old = AtomicIAdd %u32 %payload #2 #0 #1; ControlBarrier #2 #2 #264
            EmitMeshTasksEXT %old #1 #1 %payload; %never = Label",
        ..Module::default()
    };
    assert_has(
        &task.read(),
        &["task_payload u32", "atomic_deref", "modes=shared|task_payload", "emit_mesh_tasks %0, 1, 1"],
    );
    let mesh = Module {
        model: "MeshEXT",
        interface: "%indices %ids %colours %flat",
        decorations: "ExecutionMode %main LocalSize 4 1 1; ExecutionMode %main OutputPoints
            ExecutionMode %main OutputVertices 4; ExecutionMode %main OutputPrimitivesEXT 4
            Decorate %indices BuiltIn PrimitivePointIndicesEXT; Decorate %ids BuiltIn PrimitiveId
            Decorate %colours Location 0; Decorate %flat Location 1; Decorate %flat PerPrimitiveEXT",
        declarations: &format!(
            "{payload}; %four = TypeArray %u32 #4; %out = TypePointer Output %four; %indices = Variable %out Output
            %ids = Variable %out Output; %colours = Variable %out Output; %flat = Variable %out Output"
        ),
        body: "%count = Load %u32 %payload; SetMeshOutputsEXT %count #4",
        ..Module::default()
    };
    assert_has(
        &mesh.read(),
        &[
            "workgroup=(4, 1, 1) output=points vertices=4 primitives=4",
            "location=primitive_indices per_vertex per_primitive",
            "location=primitive_id per_vertex per_primitive",
            "location=0 per_vertex\n",
            "location=1 per_vertex per_primitive",
            "set_mesh_outputs %0, 4",
        ],
    );
}

const SCENE: &str = "%structure = TypeAccelerationStructureKHR; %to_structure = TypePointer UniformConstant %structure
    %scene = Variable %to_structure UniformConstant; %up = ConstantComposite %vec3 #0.0 #1.0 #0.0
    %matrix = TypeMatrix %vec3 4";

#[test]
fn a_ray_changes_its_payload() {
    let module = Module {
        model: "ClosestHitKHR",
        interface: "%transform",
        decorations: "Decorate %transform BuiltIn ObjectToWorldKHR; Decorate %record_block Block
            MemberDecorate %record_block 0 Offset 8",
        declarations: &format!(
            "{SCENE}; %to_ray = TypePointer RayPayloadKHR %u32; %ray = Variable %to_ray RayPayloadKHR
            %to_caller = TypePointer IncomingRayPayloadKHR %u32; %caller = Variable %to_caller IncomingRayPayloadKHR
            %record_block = TypeStruct %u32; %to_record = TypePointer ShaderRecordBufferKHR %record_block
            %record = Variable %to_record ShaderRecordBufferKHR
            %to_matrix = TypePointer Input %matrix; %transform = Variable %to_matrix Input"
        ),
        body: "%before = Load %u32 %ray; %top = Load %structure %scene
            TraceRayKHR %top #1 #2 #3 #4 #5 %up #6 %up #7 %ray; %after = Load %u32 %ray; Store %caller %after
            %pair = CompositeConstruct %uvec2 #8 #0; %other = ConvertUToAccelerationStructureKHR %structure %pair
            TraceRayKHR %other #1 #2 #3 #4 #5 %up #6 %up #7 %caller",
        ..Module::default()
    };
    assert_has(
        &module.read(),
        &[
            "outgoing_payload u32",
            "incoming_payload u32",
            "shader_record {u32 offset=8}",
            "value=object_to_world",
            "%1: b64 = acceleration_structure_deref @0",
            "trace_ray @1, %1, 1, 2, 3, 4, 5, (0, 0x3f800000, 0), 6, (0, 0x3f800000, 0), 7",
            "%2: b32 = load_deref @1",
            "trace_ray @2, 8u64,",
        ],
    );
}

#[test]
fn intersections_are_reported_and_ignored() {
    let report =
        Module { model: "IntersectionKHR", body: "%hit = ReportIntersectionKHR %bool #2 #3", ..Module::default() };
    assert_has(&report.read(), &["bool = report_intersection 2, 3"]);
    for (body, op) in [("IgnoreIntersectionKHR", "ignore_intersection"), ("TerminateRayKHR", "terminate_ray")] {
        let body = &format!("{body}; %never = Label");
        assert_has(&Module { model: "AnyHitKHR", body, ..Module::default() }.read(), &[op]);
    }
}

#[test]
fn a_ray_query_is_read_again_after_each_step() {
    let module = Module {
        declarations: &format!(
            "{SCENE}; %query = TypeRayQueryKHR; %to_query = TypePointer Function %query
            %stepping = TypeFunction %void %to_query"
        ),
        body: "%q = Variable %to_query Function; %top = Load %structure %scene
            RayQueryInitializeKHR %q %top #0 #255 %up #0 %up #9; %t = RayQueryGetIntersectionTKHR %f32 %q #0
            %none = FunctionCall %void %step %q; %later = RayQueryGetIntersectionTKHR %f32 %q #0
            RayQueryGenerateIntersectionKHR %q %later; %m = RayQueryGetIntersectionObjectToWorldKHR %matrix %q #1",
        functions: "%step = Function %void 0 %stepping; %given = FunctionParameter %to_query; %start = Label
            %more = RayQueryProceedKHR %bool %given; RayQueryConfirmIntersectionKHR %given; Return; FunctionEnd",
        ..Module::default()
    };
    assert_has(
        &module.read(),
        &[
            "ray_query_initialize @1, %0, 0, 255,",
            "%1: b32 = ray_query_read @1, value=t\n",
            "%2: b32 = ray_query_read @1, value=t\n",
            "ray_query_commit @1, %2",
            "value=object_to_world column=3 committed",
            "modes=ray_query type=ray_query",
            "bool = ray_query_proceed %1",
            "ray_query_commit %1\n",
        ],
    );
}

#[test]
fn a_demoted_fragment_goes_on_and_a_terminated_one_does_not() {
    let module =
        |body| Module { decorations: "ExecutionMode %main SampleInterlockOrderedEXT", body, ..Module::default() };
    let demotes = module(
        "%before = IsHelperInvocationEXT %bool; DemoteToHelperInvocation; %after = IsHelperInvocationEXT %bool
        BeginInvocationInterlockEXT; %slope = DPdx %f32 #1.5; EndInvocationInterlockEXT",
    );
    let steps = ["is_helper", "demote true", "is_helper", "begin_interlock", "ddx_coarse", "end_interlock"];
    assert_has(&demotes.read(), &[&["sample_interlock ordered_interlock"][..], &steps].concat());
    let terminates = module("TerminateInvocation; %never = Label; %slope = DPdx %f32 #1.5").read();
    assert!(terminates.contains("terminate true") && !terminates.contains("ddx"), "{terminates}");
}

#[test]
fn a_compute_shader_takes_derivatives_only_in_quads() {
    let read = |mode: &str| {
        let decorations = &format!("ExecutionMode %main LocalSize 2 2 1; {mode}");
        Module { model: "GLCompute", decorations, body: "%slope = DPdy %f32 #1.5", ..Module::default() }.read()
    };
    assert_has(&read("ExecutionMode %main DerivativeGroupQuadsKHR"), &["derivative_group_quads", "ddy_coarse"]);
    assert!(read("").contains("divided into quads"));
}
