//! Modules that are past a limit, most of them small ones that would grow without bound.

use rspirv::spirv::Op;
use tepui::ir::limits;

use super::module::{BOOL, Id, LOCAL, Module, UINT};
use super::shapes::{self, add_element, add_variables, array, begin_if, begin_switch, end_if, mix, test};

type Generate = fn() -> Vec<u8>;

/// Each with a part of the message that refuses it for RDNA.
pub const EXCESSES: [(&str, Generate, &str); 12] = [
    ("bytes", bytes, "at most 64 MiB"),
    ("ids", || build(ids), "an id is at most"),
    ("nesting", || build(|m, x| shapes::nested_ifs(m, x, 10 * limits::NESTING)), "nests over 4096"),
    ("call-depth", || build(|m, x| shapes::deep_calls(m, x, 9 * limits::NESTING)), "calls nest over 4096"),
    ("type-nesting", || build(nested_types), "types nest at most 64"),
    ("variable", || build(|m, x| indexed_arrays(m, x, 1, 1 << 31)), "too large"),
    ("variables", || build(|m, x| indexed_arrays(m, x, 20_000, 4096)), "too large"),
    ("inlining", || build(|m, x| doubling_calls(m, x, true)), "instructions"),
    ("inlining-nothing", || build(|m, x| doubling_calls(m, x, false)), "inlining copies over"),
    ("phis", || build(variable_for_each_case), "operands"),
    ("breaks", || build(deep_returns), "constructs in all"),
    ("registers", || build(|m, x| shapes::live_variables(m, x, 420_000)), "more registers"),
];

fn build(body: impl FnOnce(&mut Module, Id) -> Id) -> Vec<u8> {
    Module::build(body).bytes()
}

fn bytes() -> Vec<u8> {
    let mut bytes = build(|_, x| x);
    bytes.resize(limits::MODULE_BYTES + 4, 0);
    bytes
}

fn ids(m: &mut Module, x: Id) -> Id {
    m.last_id = limits::IDS;
    mix(m, x, 0)
}

fn nested_types(m: &mut Module, x: Id) -> Id {
    let outermost = (0..10_000).fold(UINT, |inner, _| {
        let [ty] = m.ids();
        m.global(Op::TypeStruct, &[ty, inner]);
        ty
    });
    m.value(Op::Undef, outermost, &[]);
    x
}

fn indexed_arrays(m: &mut Module, x: Id, count: usize, length: u32) -> Id {
    (0..count).fold(x, |x, _| {
        let [_, variable] = array(m, length);
        let element = m.value(Op::AccessChain, LOCAL, &[variable, x]);
        m.effect(Op::Store, &[element, x]);
        add_element(m, x, variable, length - 1)
    })
}

fn doubling_calls(m: &mut Module, x: Id, computes: bool) -> Id {
    let innermost = m.function(|m, x| if computes { mix(m, x, 0) } else { x });
    let outermost = (0..60).fold(innermost, |callee, _| {
        m.function(|m, x| (0..2).fold(x, |x, _| m.value(Op::FunctionCall, UINT, &[callee, x])))
    });
    m.value(Op::FunctionCall, UINT, &[outermost, x])
}

fn variable_for_each_case(m: &mut Module, x: Id) -> Id {
    let variables: Vec<Id> = (0..16_000).map(|_| m.variable(LOCAL)).collect();
    variables.iter().for_each(|&variable| m.effect(Op::Store, &[variable, x]));
    let (labels, one) = (begin_switch(m, x, variables.len()), m.constant(1));
    for (&label, &variable) in labels.iter().zip(&variables) {
        m.label(label);
        m.effect(Op::Store, &[variable, one]);
        m.effect(Op::Branch, &[labels[variables.len()]]);
    }
    m.label(labels[variables.len()]);
    add_variables(m, x, &variables)
}

fn deep_returns(m: &mut Module, x: Id) -> Id {
    let enter = |step| {
        let condition = test(m, x, step);
        begin_if(m, condition)
    };
    let open: Vec<_> = (0..1000).map(enter).collect();
    for step in 0..100_000 {
        let condition = m.with_constant(Op::IEqual, BOOL, x, step);
        let [otherwise, end] = begin_if(m, condition);
        m.effect(Op::Return, &[]);
        m.label(otherwise);
        m.branch_then(end, end);
    }
    open.into_iter().rev().for_each(|labels| end_if(m, labels));
    x
}
