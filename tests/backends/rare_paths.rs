//! What only very large or unusual shaders need.

use std::fmt::Write;

use tepui_rdna::isa::listing;
use tepui_rdna::kernel::Kernel;
use tepui_runners::dispatch::Dispatch;

/// Runs a body that makes `%result` from `%id` and `%in`, a resource, and returns the kernel for each wave size.
fn check(declarations: &str, body: &str) -> [Kernel; 2] {
    let text = format!(
        "shader compute workgroup=(80, 1, 1) push_constants=256
         var @out: storage {{[u32 stride=4] offset=0}} set=0 binding=0
         var @in: storage [{{[u32 stride=4] offset=0}}; 12] set=3 binding=7
         {declarations}
         fn main {{
           %id: b32 = system_value value=local_invocation_id largest=79
           %offset: b32 = shl %id, 2
           %in: b32 = resource 0, set=3 binding=7
           {body}
           %out: b32 = resource 0, set=0 binding=0
           store_buffer %out, %offset, %result, align=4
         }}"
    );
    let mut random = fastrand::Rng::with_seed(3);
    let mut bytes = |count| std::iter::repeat_with(|| random.u8(..)).take(count).collect::<Vec<_>>();
    let mut dispatch = Dispatch { push_constants: bytes(256), workgroups: [1; 3], ..Dispatch::default() };
    dispatch.add_buffer(0, 0, 0, &bytes(320));
    (0..12).for_each(|element| _ = dispatch.add_buffer(3, 7, element, &bytes(8192)));
    [32, 64].map(|wave_size| {
        let outcome = crate::run(&text, &dispatch, wave_size).unwrap();
        assert!(outcome.expected != dispatch.memory, "the shader does nothing");
        assert!(outcome.actual == outcome.expected, "wave{wave_size} is wrong");
        outcome.kernel
    })
}

fn lines(count: usize, mut line: impl FnMut(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index)).unwrap();
        text
    })
}

/// Mixes `%NAME0` to `%NAME{count - 1}` into `%result`, last first, so that all are live at once.
fn mix(name: &str, count: usize) -> String {
    let steps = lines(count, |index| {
        let term = count - 1 - index;
        format!(
            "%scaled{index}: b32 = imul %mix{index}, 31\n%mix{}: b32 = xor %scaled{index}, %{name}{term}",
            index + 1
        )
    });
    format!("%mix0: b32 = iadd %id, 1\n{steps}%result: b32 = iadd %mix{count}, 1")
}

#[test]
fn branches_reach_past_sixteen_bits() {
    const STEPS: usize = 9000;
    let steps = lines(STEPS, |index| {
        format!("%p{index}: b32 = imul %x{index}, {}\n%x{}: b32 = xor %p{index}, 0x5555", 1001 + 2 * index, index + 1)
    });
    let body = format!(
        "%limit: b32 = and %id, 3
         ^outer = loop 0, %id
           %count: b32 = phi
           %x0: b32 = phi
           %done: bool = uge %count, %limit
           break %done, %x0, target=^outer
           {steps}
           %next: b32 = iadd %count, 1
         end_loop %next, %x{STEPS}
         %result: b32 = phi"
    );
    for kernel in check("", &body) {
        assert_eq!(listing(&kernel).matches("s_setpc_b64").count(), 2);
    }
}

#[test]
fn vectors_spill_past_the_reach_of_an_immediate() {
    let loads = lines(1400, |index| {
        format!("%at{index}: b32 = iadd %offset, {}\n%v{index}: b32 = load_buffer %in, %at{index}, align=4", 4 * index)
    });
    for kernel in check("", &(loads + &mix("v", 1400))) {
        assert!((4096..4 * 1400).contains(&kernel.launch.scratch_bytes));
    }
}

#[test]
fn scalars_spill_to_lanes_and_not_to_memory() {
    let loads = lines(300, |index| format!("%s{index}: b32 = load_buffer %in, {}, align=4", 4 * index));
    for kernel in check("", &(loads + &mix("s", 300))) {
        assert!(kernel.launch.scratch_bytes == 0 && listing(&kernel).contains("v_writelane_b32"));
    }
}

#[test]
fn phis_rotate_through_registers_and_slots() {
    for (count, address) in [(3, "%offset"), (300, "%offset"), (3, "0"), (150, "0")] {
        let loads = lines(count, |index| {
            format!(
                "%at{index}: b32 = iadd {address}, {}\n%a{index}: b32 = load_buffer %in, %at{index}, align=4",
                4 * index
            )
        });
        let list = |name: &str, shift: usize| {
            (0..count).map(|index| format!("%{name}{}", (index + shift) % count)).collect::<Vec<_>>().join(", ")
        };
        let phis = |name: &str| lines(count, |index| format!("%{name}{index}: b32 = phi"));
        let body = format!(
            "{loads}%push: b32 = load_push_constant 0, align=4
             %rounds: b32 = and %push, 1
             ^turn = loop -4, {}
               %count: b32 = phi
               {}%done: bool = ieq %count, %rounds
               break %done, {}, target=^turn
               %next: b32 = iadd %count, 1
             end_loop %next, {}
             {}{}",
            list("a", 0),
            phis("b"),
            list("b", 0),
            list("b", 1),
            phis("c"),
            mix("c", count)
        );
        check("", &body);
    }
}

#[test]
fn lanes_may_name_different_descriptors() {
    let body = "%element: b32 = umod %id, 12
                %own: b32 = resource %element, set=3 binding=7 non_uniform
                %size: b32 = buffer_size %own, non_uniform
                %old: b32 = atomic_buffer %own, %offset, %size, op=iadd align=4 non_uniform
                %word: b32 = load_buffer %own, 4096, align=4 non_uniform
                %result: b32 = xor %old, %word";
    check("", body);
}

#[test]
fn arguments_past_the_preloaded_ones_are_found() {
    let descriptors = lines(12, |index| {
        format!(
            "%r{index}: b32 = resource {index}, set=3 binding=7\n%v{index}: b32 = load_buffer %r{index}, %offset, align=4"
        )
    });
    let constants = lines(64, |index| format!("%v{}: b32 = load_push_constant {}, align=4", 12 + index, 4 * index));
    let indexed = "%wrapped: b32 = and %offset, 252
                   %v76: b32 = load_push_constant %wrapped, align=4
                   %last: b32x3 = load_push_constant 244, align=4
                   %v77: b32 = extract %last, index=2\n";
    check("", &[&descriptors, &constants, indexed, &mix("v", 78)].concat());
}

#[test]
fn constant_data_is_reached_from_scalar_and_vector_offsets() {
    let body = "%push: b32 = load_push_constant 0, align=4
                %scalar: b32 = and %push, 4
                %vector: b32 = and %offset, 4
                %v0: b32 = load_constant %scalar, align=4
                %v1: b32 = load_constant %vector, align=4\n";
    check("data 01 02 03 04 05 06 07 08", &(body.to_owned() + &mix("v", 2)));
}
