use tepui_core::shader::Stage;
use tepui_core::text;

use crate::assembler::assemble;
use crate::harness::{Front, Kernel, body, bytes};

const COPY: &str = "%result = CopyObject %u32 %x";

#[track_caller]
fn assert_refused(kernel: Kernel, cause: &str) {
    let message = kernel.read();
    assert!(message.contains(cause) && !message.contains('\n'), "{message}");
}

#[test]
fn every_prefix_of_a_module_is_refused_and_leaves_nothing_behind() {
    let (module, mut front) = (bytes(&assemble(&body(COPY).text(1))), Front::new(true));
    for length in 0..module.len() {
        let message = front.read(&module[..length]).unwrap_err().to_string();
        assert!(message.contains(if length < 4 { "not SPIR-V" } else { "cut short" }), "{length}: {message}");
    }
    front.read(&module).unwrap();
    assert_eq!(text::print(&front.shader()), body(COPY).read());
}

#[test]
fn either_byte_order_gives_the_same_ir() {
    let swapped: Vec<u32> = assemble(&body(COPY).text(1)).into_iter().map(u32::swap_bytes).collect();
    let mut front = Front::new(true);
    front.read(&bytes(&swapped)).unwrap();
    assert_eq!(text::print(&front.shader()), body(COPY).read());
}

#[test]
fn a_later_version_is_named() {
    let mut words = assemble(&body(COPY).text(1));
    words[1] = 0x0001_0700;
    assert_eq!(Front::new(true).read(&bytes(&words)).unwrap_err().to_string(), "unsupported: SPIR-V version 1.7");
}

#[test]
fn an_error_names_the_instruction() {
    assert_refused(body("%result = IAdd %u32 %x %missing"), "is not defined (%");
    assert_refused(body("%wide = UConvert %u64 %x; %result = IAdd %u32 %x %wide"), "= OpIAdd, at word");
    assert_refused(body("%x = IAdd %u32 #1 #1"), "defined twice");
    assert_refused(body("Store %index %x"), "read-only memory is written");
    assert_refused(body("Kill; %rest = Label"), "only a fragment");
}

#[test]
fn unstructured_control_flow_is_refused() {
    assert_refused(body("Branch %again; %again = Label; Branch %again; %rest = Label"), "not structured");
    let diamond = "%p = IEqual %bool %x #0; BranchConditional %p %a %b; %a = Label; Branch %b; %b = Label";
    assert_refused(body(&format!("{diamond}; {COPY}")), "not structured");
}

#[test]
fn deep_nesting_meets_a_limit_instead_of_the_end_of_the_stack() {
    let open = |n| format!("SelectionMerge %m{n} 0; BranchConditional %p %t{n} %m{n}; %t{n} = Label;");
    let close = |n| format!("Branch %m{n}; %m{n} = Label;");
    let nested = |depth: u32| {
        let (opens, closes): (String, String) = ((0..depth).map(open).collect(), (0..depth).rev().map(close).collect());
        body(&format!("%p = IEqual %bool %x #0; {opens} Store %place #1; {closes} {COPY}")).read()
    };
    assert!(nested(1023).contains("end_if"));
    assert!(nested(2100).starts_with("too large: control flow nests"));
    let arrays: String = (0..100).map(|n| format!("%a{} = TypeArray %a{n} #2;", n + 1)).collect();
    let declarations = &format!("%a0 = TypeArray %u32 #2; {arrays}");
    assert_refused(Kernel { declarations, body: COPY, ..Kernel::default() }, "too large: types nest");
}

#[test]
fn a_short_module_cannot_ask_for_a_huge_value() {
    let declarations = "%huge = TypeArray %u32 #-1; %zeros = ConstantNull %huge";
    let body = "%changed = CompositeInsert %huge %x %zeros 5";
    assert_refused(Kernel { declarations, body, ..Kernel::default() }, "too large");
}

#[test]
fn an_unsupported_declaration_matters_only_where_it_is_used() {
    let declarations = "%tile = TypeImage %f32 4173 0 0 0 2 0; %pointer = TypePointer UniformConstant %tile
        %variable = Variable %pointer UniformConstant";
    assert!(Kernel { declarations, body: COPY, ..Kernel::default() }.read().contains("fn main"));
    let body = "%handle = Load %tile %variable";
    assert_refused(
        Kernel { declarations, body, ..Kernel::default() },
        "unsupported: images of the dimension DimTileImageDataEXT",
    );
}

#[test]
fn debug_instructions_change_nothing() {
    let text = body(&format!("Line %glsl 1 1; %note = ExtInst %void %notes 5 %x; NoLine; {COPY}")).text(1);
    let text = text.replace("MemoryModel", "%notes = ExtInstImport \"NonSemantic.Unknown\"; MemoryModel");
    assert_eq!(Front::new(true).describe(&text), body(COPY).read());
}

#[test]
fn an_entry_point_is_chosen_by_name_and_stage() {
    let module =
        "EntryPoint GLCompute %one \"go\"; EntryPoint Fragment %two \"go\" %depth; EntryPoint MeshNV %two \"odd\"
        ExecutionMode %one LocalSize 8 1 1; ExecutionMode %two OriginUpperLeft; Decorate %depth BuiltIn FragDepth
        %void = TypeVoid; %action = TypeFunction %void; %f32 = TypeFloat 32; %out = TypePointer Output %f32
        %depth = Variable %out Output; %one = Function %void 0 %action; %a = Label; Return; FunctionEnd
        %two = Function %void 0 %action; %b = Label; Return; FunctionEnd";
    let choose = |entry: Option<&str>, stage| {
        let mut front = Front::new(true);
        front.source().entry = entry.map(str::to_owned);
        front.source().stage = stage;
        front.describe(module)
    };
    assert!(choose(None, None).contains("must be chosen: \"go\", \"go\", \"odd\""));
    assert!(choose(Some("go"), None).contains("a stage must be chosen"));
    assert!(choose(Some("stop"), None).contains("no entry point \"stop\""));
    assert_eq!(choose(Some("odd"), None), "unsupported: MeshNV shaders");
    assert!(choose(None, Some(Stage::Fragment)).contains("frag_depth"));
    let compute = choose(Some("go"), Some(Stage::Compute));
    assert!(compute.contains("compute") && !compute.contains("frag_depth"), "{compute}");
}
