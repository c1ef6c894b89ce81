//! Shaders that grow in one way each. Where SPIR-V or the hardware bounds that way, the largest piece is repeated.

use rspirv::spirv::{Op, StorageClass};

use super::module::{BOOL, Id, LOCAL, Module, UINT};

/// Adds about this many instructions, which turn one word into another.
pub type Shape = fn(&mut Module, Id, usize) -> Id;

/// Each with the size of its largest piece.
pub const SHAPES: [(&str, Shape, usize); 24] = [
    ("straight", straight, usize::MAX),
    ("straight-memory", memory, usize::MAX),
    ("branches", branches, usize::MAX),
    ("branches-uniform", |m, x, size| on_scalars(m, x, size, branches), usize::MAX),
    ("branches-loops", loops, usize::MAX),
    ("branches-exits", exits, usize::MAX),
    ("nesting", nested_ifs, 10_000),
    ("nesting-loops", nested_loops, 10_000),
    ("nesting-else-if", else_ifs, 10_000),
    ("nesting-variables", nested_variables, 10_000),
    ("nesting-uniform", |m, x, size| on_scalars(m, x, size, nested_ifs), 10_000),
    ("nesting-exits", nested_exits, 10_000),
    ("variables", variables, usize::MAX),
    ("variables-live", live_variables, 100_000),
    ("variables-uniform", |m, x, size| on_scalars(m, x, size, live_variables), usize::MAX),
    ("variables-branches", variables_across_branches, 100_000),
    ("variables-arrays", arrays, 100_000),
    ("calls", calls, usize::MAX),
    ("calls-functions", functions, usize::MAX),
    ("calls-deep", deep_calls, 10_000),
    ("switch", switch, 100_000),
    ("switch-fall-through", falling_switch, 100_000),
    ("constants", constants, 50_000),
    ("constants-small", constants, 20),
];

pub fn generate(name: &str, size: usize) -> Module {
    let (_, shape, largest) = SHAPES.into_iter().find(|row| row.0 == name).expect("a shape");
    let piece = size.min(largest);
    Module::build(|m, start| (0..size / piece).fold(start, |x, _| shape(m, x, piece)))
}

/// Two instructions that nothing can simplify.
pub fn mix(m: &mut Module, x: Id, step: usize) -> Id {
    let product = m.with_constant(Op::IMul, UINT, x, 3 + 2 * (step as u32 % 97));
    m.with_constant(Op::BitwiseXor, UINT, product, 1 + step as u32 % 89)
}

pub fn test(m: &mut Module, x: Id, step: usize) -> Id {
    m.with_constant(Op::UGreaterThan, BOOL, x, (step as u32 % 61 + 1) << 16)
}

/// Begins a selection, and returns the labels of its second arm and of its end.
pub fn begin_if(m: &mut Module, condition: Id) -> [Id; 2] {
    let [then, otherwise, end] = m.ids();
    m.effect(Op::SelectionMerge, &[end, 0]);
    m.effect(Op::BranchConditional, &[condition, then, otherwise]);
    m.label(then);
    [otherwise, end]
}

/// Ends a selection whose second arm is empty.
pub fn end_if(m: &mut Module, [otherwise, end]: [Id; 2]) {
    m.branch_then(end, otherwise);
    m.branch_then(end, end);
}

/// Runs a shape on a value that all lanes share.
fn on_scalars(m: &mut Module, x: Id, size: usize, shape: Shape) -> Id {
    let (group, [unique]) = (m.workgroup(), m.ids());
    let index = m.with_constant(Op::IAdd, UINT, group, unique.wrapping_mul(0x9e37_79b9));
    let result = shape(m, index, size);
    m.value(Op::IAdd, UINT, &[x, result])
}

fn straight(m: &mut Module, x: Id, size: usize) -> Id {
    (0..size / 2).fold(x, |x, step| mix(m, x, step))
}

fn memory(m: &mut Module, x: Id, size: usize) -> Id {
    (0..size / 7).fold(x, |x, step| {
        let word = m.own_word(1 + step as u32);
        let loaded = m.value(Op::Load, UINT, &[word]);
        m.effect(Op::Store, &[word, x]);
        m.value(Op::IAdd, UINT, &[x, loaded])
    })
}

fn branches(m: &mut Module, x: Id, size: usize) -> Id {
    let word = m.own_word(1);
    (0..size / 13).fold(x, |x, step| {
        let condition = test(m, x, step);
        let labels = begin_if(m, condition);
        let (mixed, then) = (mix(m, x, step), m.block);
        m.effect(Op::Store, &[word, mixed]);
        end_if(m, labels);
        m.value(Op::Phi, UINT, &[mixed, then, x, labels[0]])
    })
}

/// The labels of a loop's header, latch and end, its counter, and the id for the counter's next value.
type Loop = [Id; 5];

pub fn begin_loop(m: &mut Module, start: Id) -> Loop {
    let (before, [header, body, latch, end, next]) = (m.block, m.ids());
    m.branch_then(header, header);
    let counter = m.value(Op::Phi, UINT, &[start, before, next, latch]);
    m.effect(Op::LoopMerge, &[end, latch, 0]);
    m.branch_then(body, body);
    [header, latch, end, counter, next]
}

const SELDOM: u32 = 0xfff0_0000;

/// The loop runs again while the counter is above a bound.
pub fn end_loop(m: &mut Module, [header, latch, end, _, next]: Loop, x: Id, bound: u32) -> Id {
    m.branch_then(latch, latch);
    let step = m.constant(0x9e37_79b9);
    m.effect(Op::IAdd, &[UINT, next, x, step]);
    let again = m.with_constant(Op::UGreaterThan, BOOL, next, bound);
    m.effect(Op::BranchConditional, &[again, header, end]);
    m.label(end);
    next
}

fn loops(m: &mut Module, x: Id, size: usize) -> Id {
    (0..size / 14).fold(x, |x, step| {
        let open = begin_loop(m, x);
        let mixed = mix(m, open[3], step);
        end_loop(m, open, mixed, SELDOM)
    })
}

fn exits(m: &mut Module, x: Id, size: usize) -> Id {
    let word = m.own_word(1);
    (0..size / 11).fold(x, |x, step| {
        let condition = m.with_constant(Op::ULessThan, BOOL, x, 1 << 20);
        let [otherwise, end] = begin_if(m, condition);
        m.effect(Op::Store, &[word, x]);
        m.effect(Op::Return, &[]);
        m.label(otherwise);
        m.branch_then(end, end);
        mix(m, x, step)
    })
}

pub fn nested_ifs(m: &mut Module, mut x: Id, size: usize) -> Id {
    let mut open = Vec::new();
    for step in 0..size / 10 {
        let condition = test(m, x, step);
        open.push((begin_if(m, condition), x));
        x = mix(m, x, step);
    }
    open.into_iter().rev().fold(x, |x, (labels, outer)| {
        let then = m.block;
        end_if(m, labels);
        m.value(Op::Phi, UINT, &[x, then, outer, labels[0]])
    })
}

/// Each level may return.
fn nested_exits(m: &mut Module, mut x: Id, size: usize) -> Id {
    let mut open = Vec::new();
    for step in 0..size / 20 {
        let condition = test(m, x, step);
        open.push(begin_if(m, condition));
        x = exits(m, x, 11);
    }
    open.into_iter().rev().for_each(|labels| end_if(m, labels));
    let word = m.own_word(1);
    m.value(Op::Load, UINT, &[word])
}

pub fn nested_loops(m: &mut Module, mut x: Id, size: usize) -> Id {
    let mut open = Vec::new();
    for step in 0..size / 10 {
        open.push(begin_loop(m, x));
        x = mix(m, open[step][3], step);
    }
    open.into_iter().rev().fold(x, |x, open| end_loop(m, open, x, SELDOM))
}

fn else_ifs(m: &mut Module, x: Id, size: usize) -> Id {
    let (result, word, mut ends) = (m.variable(LOCAL), m.own_word(1), Vec::new());
    let selector = m.with_constant(Op::UMod, UINT, x, size as u32 / 10 + 1);
    m.effect(Op::Store, &[result, x]);
    for step in 0..size / 10 {
        let condition = m.with_constant(Op::IEqual, BOOL, selector, step as u32);
        let [otherwise, end] = begin_if(m, condition);
        let mixed = mix(m, x, step);
        m.effect(Op::Store, &[result, mixed]);
        m.effect(Op::Store, &[word, selector]);
        m.branch_then(end, otherwise);
        ends.push(end);
    }
    ends.into_iter().rev().for_each(|end| m.branch_then(end, end));
    m.value(Op::Load, UINT, &[result])
}

/// Each level has a variable of its own, which it reads after the levels inside it.
fn nested_variables(m: &mut Module, mut x: Id, size: usize) -> Id {
    let (total, mut open) = (m.variable(LOCAL), Vec::new());
    m.effect(Op::Store, &[total, x]);
    for step in 0..size / 10 {
        let (condition, variable) = (test(m, x, step), m.variable(LOCAL));
        open.push((begin_if(m, condition), variable));
        x = mix(m, x, step);
        m.effect(Op::Store, &[variable, x]);
    }
    for (labels, variable) in open.into_iter().rev() {
        let so_far = m.value(Op::Load, UINT, &[total]);
        let sum = add_variables(m, so_far, &[variable]);
        m.effect(Op::Store, &[total, sum]);
        end_if(m, labels);
    }
    m.value(Op::Load, UINT, &[total])
}

fn fill_variables(m: &mut Module, mut x: Id, count: usize) -> (Id, Vec<Id>) {
    let fill = |step| {
        let variable = m.variable(LOCAL);
        x = mix(m, x, step);
        m.effect(Op::Store, &[variable, x]);
        variable
    };
    let variables = (0..count).map(fill).collect();
    (x, variables)
}

pub fn add_variables(m: &mut Module, x: Id, variables: &[Id]) -> Id {
    variables.iter().rev().fold(x, |x, &variable| {
        let value = m.value(Op::Load, UINT, &[variable]);
        m.value(Op::IAdd, UINT, &[x, value])
    })
}

fn variables(m: &mut Module, x: Id, size: usize) -> Id {
    (0..size / 60).fold(x, |x, _| live_variables(m, x, 60))
}

pub fn live_variables(m: &mut Module, x: Id, size: usize) -> Id {
    let (x, variables) = fill_variables(m, x, size / 6);
    add_variables(m, x, &variables)
}

/// Every variable is live across every branch, and one branch changes it.
fn variables_across_branches(m: &mut Module, x: Id, size: usize) -> Id {
    let ((x, variables), word) = (fill_variables(m, x, size / 19), m.own_word(1));
    for (step, &variable) in variables.iter().enumerate() {
        let value = m.value(Op::Load, UINT, &[variable]);
        let condition = test(m, value, step);
        let labels = begin_if(m, condition);
        let mixed = mix(m, value, step);
        m.effect(Op::Store, &[variable, mixed]);
        m.effect(Op::Store, &[word, mixed]);
        end_if(m, labels);
    }
    add_variables(m, x, &variables)
}

/// An array type, and a variable of it.
pub fn array(m: &mut Module, length: u32) -> [Id; 2] {
    let (length, [ty, pointer]) = (m.constant(length), m.ids());
    m.global(Op::TypeArray, &[ty, UINT, length]);
    m.global(Op::TypePointer, &[pointer, StorageClass::Function as u32, ty]);
    [ty, m.variable(pointer)]
}

/// Adds to `x` the element that it chooses.
pub fn add_element(m: &mut Module, x: Id, array: Id, length: u32) -> Id {
    let index = m.with_constant(Op::UMod, UINT, x, length);
    let element = m.value(Op::AccessChain, LOCAL, &[array, index]);
    add_variables(m, x, &[element])
}

fn arrays(m: &mut Module, x: Id, size: usize) -> Id {
    (0..size / 23).fold(x, |mut x, step| {
        let [_, variable] = array(m, 4);
        for index in 0..4 {
            let index = m.constant(index);
            let element = m.value(Op::AccessChain, LOCAL, &[variable, index]);
            x = mix(m, x, step);
            m.effect(Op::Store, &[element, x]);
        }
        add_element(m, x, variable, 4)
    })
}

fn calls(m: &mut Module, x: Id, size: usize) -> Id {
    let callee = m.function(|m, x| mix(m, x, 0));
    (0..size / 3).fold(x, |x, step| {
        let argument = mix(m, x, step);
        m.value(Op::FunctionCall, UINT, &[callee, argument])
    })
}

fn functions(m: &mut Module, x: Id, size: usize) -> Id {
    (0..size / 8).fold(x, |x, step| {
        let callee = m.function(|m, x| mix(m, x, step));
        m.value(Op::FunctionCall, UINT, &[callee, x])
    })
}

pub fn deep_calls(m: &mut Module, x: Id, size: usize) -> Id {
    let innermost = m.function(|_, x| x);
    let outermost = (0..size / 8).fold(innermost, |callee, step| {
        m.function(|m, x| {
            let mixed = mix(m, x, step);
            m.value(Op::FunctionCall, UINT, &[callee, mixed])
        })
    });
    m.value(Op::FunctionCall, UINT, &[outermost, x])
}

/// Begins a switch whose default goes straight to its end, and returns the labels of the cases, then of the end.
pub fn begin_switch(m: &mut Module, x: Id, cases: usize) -> Vec<Id> {
    let labels: Vec<Id> = (0..=cases).map(|_| m.ids::<1>()[0]).collect();
    let selector = m.with_constant(Op::UMod, UINT, x, cases as u32 + 1);
    let pairs = (0..).zip(&labels[..cases]).flat_map(|(literal, &label)| [literal, label]);
    m.effect(Op::SelectionMerge, &[labels[cases], 0]);
    m.effect(Op::Switch, &[selector, labels[cases]].into_iter().chain(pairs).collect::<Vec<_>>());
    labels
}

fn switch(m: &mut Module, x: Id, size: usize) -> Id {
    let (cases, word) = (size / 7, m.own_word(1));
    let (mut edges, labels) = (vec![[x, m.block]], begin_switch(m, x, cases));
    for (step, &label) in labels[..cases].iter().enumerate() {
        m.label(label);
        let mixed = mix(m, x, step);
        m.effect(Op::Store, &[word, mixed]);
        edges.push([m.value(Op::IAdd, UINT, &[mixed, x]), label]);
        m.effect(Op::Branch, &[labels[cases]]);
    }
    // Nothing says that a phi lists its edges in the order of the cases.
    fastrand::Rng::with_seed(0).shuffle(&mut edges);
    m.label(labels[cases]);
    m.value(Op::Phi, UINT, edges.as_flattened())
}

fn falling_switch(m: &mut Module, x: Id, size: usize) -> Id {
    let (cases, result) = (size / 7, m.variable(LOCAL));
    m.effect(Op::Store, &[result, x]);
    let labels = begin_switch(m, x, cases);
    for (step, pair) in labels.windows(2).enumerate() {
        m.label(pair[0]);
        let so_far = m.value(Op::Load, UINT, &[result]);
        let mixed = mix(m, so_far, step);
        m.effect(Op::Store, &[result, mixed]);
        m.effect(Op::Branch, &[pair[1]]);
    }
    m.label(labels[cases]);
    m.value(Op::Load, UINT, &[result])
}

fn constants(m: &mut Module, x: Id, size: usize) -> Id {
    let ([ty, variable], [table]) = (array(m, size as u32), m.ids());
    let elements: Vec<Id> =
        (0..size as u32).map(|index| m.constant((table + index).wrapping_mul(0x9e37_79b9))).collect();
    m.global(Op::ConstantComposite, &[&[ty, table], &elements[..]].concat());
    m.effect(Op::Store, &[variable, table]);
    add_element(m, x, variable, size as u32)
}
