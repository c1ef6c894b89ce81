//! Values that look uniform and are not, and operations that depend on the active lanes.

use tepui_runners::dispatch::Dispatch;

/// Runs `code`, which makes `%result` from the lane number `%id`, on each machine.
fn check(code: &str, expected: impl Fn(u32) -> u32) {
    let text = format!(
        "shader compute workgroup=(32, 1, 1)\nvar @data: storage {{u32 offset=0}} set=0 binding=0\nfn main {{\n\
         %id: b32 = system_value value=local_invocation_id largest=31\n\
         {code}\n%buffer: b32 = resource 0, binding=0\n%offset: b32 = shl %id, 2\n\
         store_buffer %buffer, %offset, %result, align=4\n}}"
    );
    let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
    let range = dispatch.add_buffer(0, 0, 0, &[0; 128]);
    let wanted: Vec<u8> = (0..32).map(expected).flat_map(u32::to_le_bytes).collect();
    for machine in crate::MACHINES {
        assert_eq!(machine.run(&text, &dispatch)[1][range.clone()], wanted);
    }
}

#[test]
fn a_uniform_counter_diverges_after_its_loop() {
    let code = "^l = loop 0\n%n: b32 = phi\n%square: b32 = imul %n, %n\n%done: bool = uge %n, %id\n\
                break %done, %square, target=^l\n%next: b32 = iadd %n, 1\nend_loop %next\n%result: b32 = phi";
    check(code, |id| id * id);
}

#[test]
fn a_phi_of_constants_diverges_after_a_divergent_branch() {
    let code = "%low: bool = ult %id, 5\nif %low\n%early: b32 = resource 0, binding=0\n\
                %mine: b32 = shl %id, 2\nstore_buffer %early, %mine, 1, align=4\nelse 10\nend_if 20\n%result: b32 = phi";
    check(code, |id| if id < 5 { 10 } else { 20 });
}

#[test]
fn subgroup_operations_are_neither_merged_nor_moved_across_a_branch() {
    let code = "%all: b32 = reduce 1, op=iadd\n%low: bool = ult %id, 5\nif %low\n%few: b32 = reduce 1, op=iadd\n\
                %sum: b32 = iadd %few, %all\nelse %sum\n%rest: b32 = reduce 1, op=iadd\nend_if %rest\n%result: b32 = phi";
    check(code, |id| if id < 5 { 37 } else { 27 });
}

#[test]
fn the_block_before_a_break_runs_with_the_lanes_of_its_iteration() {
    let code = "%turn: b32 = umin %id, 2\n^l = loop 0\n%n: b32 = phi\n%mine: bool = ieq %n, %turn\nif %mine\n\
                %count: b32 = reduce 1, op=iadd\nbreak true, %count, target=^l\nelse unreachable\nend_if\n\
                %next: b32 = iadd %n, 1\nend_loop %next\n%result: b32 = phi";
    check(code, |id| if id < 2 { 1 } else { 30 });
}
