//! Follows each danger from the instruction that raises it, along every path, until it has passed.
//!
//! A danger is a small state machine that is independent of all others, so paths are never merged and the search
//! is exact for the control-flow graph. It takes both sides of every branch to be possible.

use std::collections::HashSet;
use std::hash::Hash;

use super::{Problem, Step, Violation};

pub trait Danger: Copy + Eq + Hash {
    /// Adds the dangers that begin with `step`.
    fn raise(step: &Step, raised: &mut Vec<Self>);

    /// Adds what is left of this danger after `step`, unless `step` runs into it.
    fn pass(self, step: &Step, left: &mut Vec<Self>) -> Result<(), Problem>;
}

pub fn follow<D: Danger>(steps: &[Step]) -> Result<(), Violation> {
    let mut is_join = vec![false; steps.len()];
    steps.iter().filter_map(|step| step.target).for_each(|target| is_join[target] = true);
    let mut seen = HashSet::new();
    let mut dangers = Vec::new();
    let mut arrivals = Vec::new();
    let go_on = |from: usize, dangers: &mut Vec<D>, arrivals: &mut Vec<(usize, D)>| {
        let successors = steps[from].falls_through().then_some(from + 1).into_iter().chain(steps[from].target);
        arrivals.extend(dangers.drain(..).flat_map(|danger| successors.clone().map(move |next| (next, danger))));
    };
    for (start, cause) in steps.iter().enumerate() {
        D::raise(cause, &mut dangers);
        go_on(start, &mut dangers, &mut arrivals);
        while let Some((index, danger)) = arrivals.pop() {
            if is_join[index] && !seen.insert((index, danger)) {
                continue;
            }
            let step = &steps[index];
            (danger.pass(step, &mut dangers)).map_err(|problem| Violation::Path {
                cause: cause.place(),
                at: step.place(),
                problem,
            })?;
            go_on(index, &mut dangers, &mut arrivals);
        }
    }
    Ok(())
}
