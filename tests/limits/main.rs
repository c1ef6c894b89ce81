//! Very large and very deep shaders give right results on a small stack, and those past a limit are refused.

#[path = "../../benches/scaling/excess.rs"]
mod excess;
#[path = "../../benches/scaling/module.rs"]
mod module;
#[path = "../../benches/scaling/shapes.rs"]
mod shapes;
mod switches;

use module::{BOOL, LANES, Module, UINT};
use rspirv::spirv::Op;
use tepui::{Compiler, Error, Options, Target, named_schedule, schedule_text};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::random::Recipe;
use tepui_runners::{emulator, interp};

fn on_a_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// The first row of the buffer has these words.
fn dispatch(first_row: impl Fn(u32) -> u32) -> Dispatch {
    let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
    let words = (0..LANES).map(first_row).chain(0..2048 * LANES);
    dispatch.add_buffer(0, 0, 0, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    dispatch
}

fn options(subgroup_size: u32) -> Options {
    Options { subgroup_size, ..Options::default() }
}

/// What a module leaves in memory when it has only been read.
fn interpret(spirv: &[u8], mut dispatch: Dispatch, subgroup_size: u32) -> Vec<u8> {
    let schedule = named_schedule("frontend", Target::Gfx1100).unwrap();
    let mut compiler = Compiler::with_schedule(Target::Gfx1100, &schedule).unwrap();
    on_a_small_stack(|| compiler.lower(spirv, &options(subgroup_size)).map(drop)).unwrap();
    interp::run(&compiler.shader(), &mut dispatch, interp::Options::default()).unwrap();
    dispatch.memory
}

fn emulate(compiler: &mut Compiler, spirv: &[u8], mut dispatch: Dispatch, subgroup_size: u32) -> Vec<u8> {
    let kernel = on_a_small_stack(|| compiler.compile(spirv, &options(subgroup_size))).unwrap();
    emulator::run(kernel, &mut dispatch).unwrap();
    dispatch.memory
}

fn optimize(spirv: &[u8]) -> Vec<u8> {
    let mut compiler = Compiler::new(Target::Spirv);
    let words = on_a_small_stack(|| compiler.optimize(spirv, &Options::default())).unwrap();
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Returns what every target agrees that a module leaves.
fn run_everywhere(name: &str, spirv: &[u8], dispatch: &Dispatch) -> Vec<u8> {
    let expected = interpret(spirv, dispatch.clone(), 32);
    for (target, lanes) in [(Target::Gfx1100, 32), (Target::Gfx1030, 64)] {
        let actual = emulate(&mut Compiler::new(target), spirv, dispatch.clone(), lanes);
        assert!(actual == expected, "{name} is wrong on {target:?}");
    }
    on_a_small_stack(|| Compiler::new(Target::Ptx).build(spirv, &options(32))).expect(name);
    assert!(interpret(&optimize(spirv), dispatch.clone(), 32) == expected, "{name} is wrong as SPIR-V");
    expected
}

#[test]
fn large_shapes_keep_their_results() {
    let dispatch = dispatch(|lane| (lane + 1).wrapping_mul(0x9e37_79b9));
    for (name, ..) in shapes::SHAPES {
        let memory = run_everywhere(name, &shapes::generate(name, 10_000).bytes(), &dispatch);
        assert!(memory != dispatch.memory, "{name} does nothing");
    }
}

#[test]
fn scalars_that_no_vgpr_has_room_for_are_spilled_to_memory() {
    run_everywhere("10,000 scalars", &shapes::generate("variables-uniform", 60_000).bytes(), &dispatch(|lane| lane));
}

#[test]
fn coarse_liveness_keeps_the_results_of_random_shaders() {
    for (seeds, name, lanes) in [(0..25, "default", 32), (25..50, "force-spill", 64)] {
        let text = schedule_text(name, Target::Gfx1100).unwrap();
        let coarse = text.replace("\"rdna_liveness\"", "{ name = 'rdna_liveness', list_budget = 0 }");
        assert_ne!(coarse, text);
        let mut compiler =
            Compiler::with_schedule(Target::Gfx1100, &(coarse + tepui::rdna::CHECKS).parse().unwrap()).unwrap();
        for seed in seeds {
            let shader = Recipe::new(seed, lanes).generate();
            let actual = emulate(&mut compiler, &shader.spirv, shader.dispatch.clone(), lanes);
            assert!(actual == interpret(&shader.spirv, shader.dispatch, lanes), "seed {seed}");
        }
    }
}

#[test]
fn what_is_past_a_limit_is_refused_and_the_compiler_goes_on() {
    let (mut compiler, small) = (Compiler::new(Target::Gfx1100), shapes::generate("branches", 100).bytes());
    let expected = compiler.compile(&small, &Options::default()).unwrap().words.clone();
    for (name, generate, message) in excess::EXCESSES {
        let error = on_a_small_stack(|| compiler.compile(&generate(), &Options::default()).map(drop)).expect_err(name);
        assert!(matches!(error, Error::Limit(_)) && error.to_string().contains(message), "{name}: {error}");
        assert_eq!(compiler.compile(&small, &Options::default()).unwrap().words, expected, "after {name}");
    }
}

#[test]
fn no_spirv_is_written_that_nests_deeper_than_its_rules_allow() {
    let nest = |depth: usize| Module::build(|m, x| shapes::nested_loops(m, x, 10 * depth)).bytes();
    let mut compiler = Compiler::new(Target::Spirv);
    assert!(compiler.optimize(&nest(1023), &Options::default()).is_ok());
    let error = compiler.optimize(&nest(1024), &Options::default()).unwrap_err();
    assert_eq!(error, Error::Limit("SPIR-V nests at most 1023 constructs".into()));
}

#[test]
fn a_schedule_that_would_work_on_stale_tables_is_refused() {
    let cases = [
        (Target::Gfx1100, "\"rdna_configure\"", "'opt_dce'", "rdna_configure"),
        (Target::Gfx1100, "\"rdna_divergence\"", "'opt_dce', 'rdna_divergence'", "rdna_survey"),
        (Target::Gfx1030, "\"rdna_resolve\"", "'rdna_schedule', 'rdna_resolve'", "rdna_assign_registers"),
        (Target::Spirv, "\"spirv_select\",", "", "spirv_select"),
        (Target::Ptx, "\"ptx_survey\",", "", "ptx_survey"),
    ];
    for (target, old, new, missing) in cases {
        let schedule = schedule_text("default", target).unwrap().replace(old, new).parse().unwrap();
        let error = Compiler::with_schedule(target, &schedule).err().expect(missing).to_string();
        assert!(error.starts_with(&format!("the schedule must run `{missing}`")), "{error}");
    }
}

#[test]
fn outputs_may_be_followed_by_an_endless_loop() {
    for (stage, location) in [("vertex", "position"), ("fragment", "0")] {
        let text = format!(
            "shader {stage}
             var @in: input f32x4 location=0
             var @out: output f32x4 location={location}
             fn main {{
               %value: b32x4 = load_deref @in
               %square: b32x4 = fmul %value, %value
               store_deref @out, %square
               ^forever = loop
               end_loop
             }}"
        );
        let schedule = (schedule_text("default", Target::Gfx1100).unwrap() + tepui::rdna::CHECKS).parse().unwrap();
        Compiler::with_schedule(Target::Gfx1100, &schedule).unwrap().build(&text, &Options::default()).unwrap();
    }
}

#[test]
fn the_buffers_of_a_script_are_bounded_in_all() {
    let buffers: String = (0..3).map(|n| format!("BUFFER b{n} DATA_TYPE uint32 SIZE 50000000 FILL 1\n")).collect();
    let refusal = tepui_runners::script::Script::parse(&format!("#!amber\n{buffers}"), true, None).unwrap_err();
    assert!(refusal.to_string().contains("line 4: a script has at most"), "{refusal}");
}

#[test]
fn lanes_break_continue_and_return_from_deep_inside_a_loop() {
    let module = Module::build(|m, start| {
        let (word, open @ [_, latch, end, counter, _]) = (m.own_word(1), shapes::begin_loop(m, start));
        let (mut x, mut levels) = (counter, Vec::new());
        let count = |m: &mut Module, step| {
            let so_far = m.value(Op::Load, UINT, &[word]);
            let next = shapes::mix(m, so_far, step);
            m.effect(Op::Store, &[word, next]);
        };
        for step in 0..40 {
            x = shapes::mix(m, x, step);
            let enters = m.with_constant(Op::UGreaterThan, BOOL, x, 1 << 25);
            levels.push(shapes::begin_if(m, enters));
            let leaves =
                m.with_constant(Op::UGreaterThan, BOOL, x, if step % 3 == 1 { 0xe8 << 24 } else { 0xfa << 24 });
            let [otherwise, after] = shapes::begin_if(m, leaves);
            count(m, step);
            match [Some(end), Some(latch), None][step % 3] {
                Some(target) => m.effect(Op::Branch, &[target]),
                None => m.effect(Op::Return, &[]),
            }
            m.label(otherwise);
            m.branch_then(after, after);
        }
        for (step, labels) in levels.into_iter().rev().enumerate() {
            shapes::end_if(m, labels);
            count(m, step);
        }
        shapes::end_loop(m, open, counter, 1 << 30);
        counter
    });
    for seed in 0..8 {
        run_everywhere(
            "a nest of exits",
            &module.bytes(),
            &dispatch(|lane| (32 * seed + lane).wrapping_mul(0x9e37_79b9)),
        );
    }
}

/// Nested loops that ask for unrolling, and whose bodies fold to nothing.
fn counted_loops(depth: usize, iterations: u32) -> Vec<u8> {
    let nest = Module::build(|m, x| {
        let open = |_| {
            let (before, zero, [header, body, latch, end, next]) = (m.block, m.constant(0), m.ids());
            m.branch_then(header, header);
            let counter = m.value(Op::Phi, UINT, &[zero, before, next, latch]);
            m.effect(Op::LoopMerge, &[end, latch, 1]);
            m.branch_then(body, body);
            [header, latch, end, counter, next]
        };
        for [header, latch, end, counter, next] in (0..depth).map(open).collect::<Vec<_>>().into_iter().rev() {
            let one = m.constant(1);
            m.branch_then(latch, latch);
            m.effect(Op::IAdd, &[UINT, next, counter, one]);
            let again = m.with_constant(Op::ULessThan, BOOL, next, iterations);
            m.effect(Op::BranchConditional, &[again, header, end]);
            m.label(end);
        }
        x
    });
    nest.bytes()
}

#[test]
fn unrolling_ends_whatever_the_nest() {
    let mut compiler = Compiler::new(Target::Gfx1100);
    for (depth, iterations) in [(6, 500), (100, 2), (1000, 1)] {
        on_a_small_stack(|| compiler.compile(&counted_loops(depth, iterations), &Options::default()).map(drop))
            .unwrap();
    }
}
