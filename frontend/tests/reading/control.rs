use crate::harness::{Kernel, body};

const SMALL: [u32; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];

#[test]
fn blocks_may_come_in_any_order() {
    body(
        "%small = ULessThan %bool %x #4; SelectionMerge %merge 0; BranchConditional %small %then %merge
        %last = Label; Branch %end
        %merge = Label; %result = Phi %u32 %x %entry %double %then; Branch %last
        %then = Label; %double = IMul %u32 %x #2; Branch %merge
        %end = Label",
    )
    .check(&SMALL, |x| if x < 4 { 2 * x } else { x });
}

#[test]
fn both_arms_may_be_one_block() {
    body(
        "%small = ULessThan %bool %x #4; SelectionMerge %merge 0; BranchConditional %small %arm %arm
        %arm = Label; %result = IAdd %u32 %x #1; Branch %merge; %merge = Label",
    )
    .check(&SMALL, |x| x + 1);
}

#[test]
fn phis_read_their_inputs_at_once_in_a_loop_of_one_block() {
    body(
        "Branch %loop; %loop = Label
        %n = Phi %u32 #0 %entry %next %loop; %result = Phi %u32 #10 %entry %other %loop
        %other = Phi %u32 #20 %entry %result %loop
        %next = IAdd %u32 %n #1; %more = ULessThan %bool %n %x
        LoopMerge %done %loop 0; BranchConditional %more %loop %done; %done = Label",
    )
    .check(&SMALL, |x| if x % 2 == 0 { 10 } else { 20 });
}

#[test]
fn values_and_pointers_outlive_their_loop() {
    body(
        "Branch %head; %head = Label; %n = Phi %u32 #0 %entry %next %latch; LoopMerge %done %latch 0; Branch %body
        %body = Label; %square = IMul %u32 %n %n; %pointer = AccessChain %to_word %buffer #0 %n
        %found = IEqual %bool %n %lane; BranchConditional %found %done %latch
        %latch = Label; %next = IAdd %u32 %n #1; Branch %head
        %done = Label; %own = Load %u32 %pointer; %result = IAdd %u32 %own %square",
    )
    .check(&SMALL, |x| x + x * x);
}

#[test]
fn a_case_may_continue_or_leave_the_enclosing_loop() {
    body(
        "Branch %head; %head = Label; %n = Phi %u32 %x %entry %next %latch; %sum = Phi %u32 #0 %entry %kept %latch
        LoopMerge %done %latch 0; Branch %body
        %body = Label; %next = IAdd %u32 %n #1; SelectionMerge %merge 0; Switch %n %merge 3 %skip 7 %leave 11 %leave
        %skip = Label; Branch %latch
        %leave = Label; Branch %done
        %merge = Label; %added = IAdd %u32 %sum %n; Branch %latch
        %latch = Label; %kept = Phi %u32 %sum %skip %added %merge; Branch %head
        %done = Label; %result = Phi %u32 %sum %leave",
    )
    .check(&SMALL, |x| (x..).take_while(|n| ![7, 11].contains(n)).filter(|&n| n != 3).sum());
}

#[test]
fn cases_fall_into_and_out_of_the_default() {
    body(
        "SelectionMerge %merge 0; Switch %x %default 1 %first 2 %first 3 %last 4 %merge 5 %alone 6 %default
        %first = Label; Branch %default
        %default = Label; %a = Phi %u32 #100 %first #200 %entry; %b = IAdd %u32 %a #10; Branch %last
        %last = Label; %c = Phi %u32 %b %default #300 %entry; Branch %merge
        %alone = Label; Branch %merge
        %merge = Label; %result = Phi %u32 %c %last #400 %entry #500 %alone",
    )
    .check(&SMALL, |x| match x {
        1 | 2 => 110,
        3..=5 => 100 * x,
        _ => 210,
    });
}

#[test]
fn a_long_switch_tests_each_literal_just_before_its_case() {
    let each = |text: fn(u32) -> String| (1..400).map(text).collect::<String>();
    let (targets, values) = (each(|n| format!(" {n} %c{n}")), each(|n| format!(" #{} %c{n}", n * n)));
    let cases = each(|n| format!("%c{n} = Label; Store %place #0; Branch %merge;"));
    let code = format!(
        "SelectionMerge %merge 0; Switch %x %merge{targets}; {cases} %merge = Label; %result = Phi %u32 #7 %entry{values}"
    );
    body(&code).check(&[0, 1, 200, 399, 400], |x| if (1..400).contains(&x) { x * x } else { 7 });
    assert!(body(&code).read().split("end_if").all(|part| part.matches("ieq").count() <= 1));
}

#[test]
fn a_short_switch_of_values_becomes_selects() {
    let kernel = body(
        "SelectionMerge %merge 0; Switch %x %merge 1 %a 2 %b 5 %a
        %a = Label; Branch %merge; %b = Label; Branch %merge; %merge = Label; %result = Phi %u32 #9 %entry #4 %a %x %b",
    );
    assert_eq!(kernel.run(&[0, 1, 2, 5]), [9, 4, 2, 4]);
    assert!(!kernel.read().contains("end_if"));
}

#[test]
fn a_case_of_64_bits_takes_two_words() {
    body(
        "%pair = CompositeConstruct %uvec2 #1 %x; %wide = Bitcast %u64 %pair
        SelectionMerge %merge 0; Switch %wide %merge 1 2 %hit 2 1 %merge
        %hit = Label; Branch %merge; %merge = Label; %result = Phi %u32 #1 %hit #0 %entry",
    )
    .check(&SMALL, |x| (x == 2).into());
}

#[test]
fn a_switch_with_only_a_default_is_an_early_exit() {
    body(
        "SelectionMerge %merge 0; Switch #0 %body
        %body = Label; %small = ULessThan %bool %x #5; SelectionMerge %rest 0; BranchConditional %small %merge %rest
        %rest = Label; Branch %merge; %merge = Label; %result = Phi %u32 #1 %body %x %rest",
    )
    .check(&SMALL, |x| if x < 5 { 1 } else { x });
}

#[test]
fn a_callee_returns_from_a_loop_and_initialises_its_variables_each_time() {
    Kernel {
        declarations: "%unary = TypeFunction %u32 %u32",
        body: "%once = FunctionCall %u32 %above %x; %result = FunctionCall %u32 %above %once",
        functions: "%above = Function %u32 0 %unary; %limit = FunctionParameter %u32
            %start = Label; %power = Variable %local Function #1; Branch %head
            %head = Label; LoopMerge %never %latch 0; Branch %test
            %test = Label; %now = Load %u32 %power; %big = UGreaterThan %bool %now %limit
            SelectionMerge %latch 0; BranchConditional %big %return %latch
            %return = Label; ReturnValue %now
            %latch = Label; %twice = IAdd %u32 %now %now; Store %power %twice; Branch %head
            %never = Label; Unreachable; FunctionEnd",
        ..Kernel::default()
    }
    .check(&SMALL, |x| 2 * (x + 1).next_power_of_two());
}

#[test]
fn a_block_that_leaves_a_loop_runs_with_the_lanes_of_its_iteration() {
    body(
        "Branch %head; %head = Label; %n = Phi %u32 #0 %entry %next %latch; LoopMerge %done %latch 0; Branch %body
        %body = Label; %mine = IEqual %bool %n %x; SelectionMerge %stay 0; BranchConditional %mine %leave %stay
        %leave = Label; %result = GroupNonUniformIAdd %u32 #3 Reduce #1; Branch %done
        %stay = Label; Branch %latch; %latch = Label; %next = IAdd %u32 %n #1; Branch %head; %done = Label",
    )
    .check(&[1, 2, 2, 3, 3, 3], |x| x);
}

#[test]
fn a_continue_block_may_be_unreachable() {
    body(
        "Branch %head; %head = Label; %n = Phi %u32 %x %entry %next %latch; LoopMerge %done %latch 0; Branch %body
        %body = Label; %result = IAdd %u32 %n #5; Branch %done
        %latch = Label; %next = IAdd %u32 %n #1; Branch %head; %done = Label",
    )
    .check(&SMALL, |x| x + 5);
}

#[test]
fn a_switch_may_merge_at_the_continue_block() {
    body(
        "Branch %head; %head = Label; %n = Phi %u32 #0 %entry %next %latch; %sum = Phi %u32 #0 %entry %result %latch
        LoopMerge %done %latch 0; Branch %body
        %body = Label; SelectionMerge %latch 0; Switch %n %latch 1 %add 2 %skip 4 %add
        %add = Label; %added = IAdd %u32 %sum %n; Branch %latch
        %skip = Label; Branch %latch
        %latch = Label; %result = Phi %u32 %sum %body %added %add %sum %skip; %next = IAdd %u32 %n #1
        %more = ULessThan %bool %n %x; BranchConditional %more %head %done; %done = Label",
    )
    .check(&SMALL, |x| (0..=x).filter(|n| [1, 4].contains(n)).sum());
}
