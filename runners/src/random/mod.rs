//! Generates valid, terminating compute shaders whose results are exactly defined, and reduces those that fail.
//!
//! Each statement and expression draws from a seed of its own, so one can be left out without changing the others.
//! No invocation reads what another may be writing, divisors and shift counts are kept in range, and floats hold
//! only small multiples of a half, so that neither rounding nor fusing can show.

mod expressions;
mod globals;
mod module;
mod places;
mod statements;
mod subgroups;

use std::collections::BTreeSet;

use fastrand::Rng;
use module::{Id, Module, Type};
use places::Place;

use crate::dispatch::Dispatch;

const WORKGROUPS: u32 = 2;

/// Names a shader.
#[derive(Clone, Debug)]
pub struct Recipe {
    seed: u64,
    /// No cluster of lanes is larger.
    subgroup_size: u32,
    /// Whether it may use the address that a [`Dispatch`] gives its memory, which a real driver would not.
    pub physical_pointers: bool,
    /// The statements that are left out, and the expressions that are replaced by simple ones.
    omitted: BTreeSet<u64>,
}

#[derive(Clone)]
pub struct Generated {
    /// A module with the entry point `main`.
    pub spirv: Vec<u8>,
    pub dispatch: Dispatch,
    /// The statements and expressions that it has, outer ones first.
    nodes: Vec<u64>,
}

impl Recipe {
    pub fn new(seed: u64, subgroup_size: u32) -> Recipe {
        Recipe { seed, subgroup_size, physical_pointers: true, omitted: BTreeSet::new() }
    }

    pub fn generate(&self) -> Generated {
        let mut generator = Generator {
            module: Module::default(),
            random: Rng::with_seed(self.seed),
            recipe: self,
            nodes: Vec::new(),
            values: Vec::new(),
            places: Vec::new(),
            temporaries: Vec::new(),
            callees: Vec::new(),
            context: Context::default(),
        };
        let (spirv, dispatch) = generator.shader();
        Generated { spirv, dispatch, nodes: generator.nodes }
    }

    /// Leaves out all that it can while the shader still `fails`.
    pub fn reduce(mut self, mut fails: impl FnMut(&Generated) -> bool) -> Recipe {
        loop {
            let (before, mut nodes, mut next) = (self.omitted.len(), self.generate().nodes, 0);
            while let Some(&node) = nodes.get(next) {
                self.omitted.insert(node);
                let smaller = self.generate();
                if fails(&smaller) {
                    nodes = smaller.nodes;
                } else {
                    self.omitted.remove(&node);
                    next += 1;
                }
            }
            if self.omitted.len() == before {
                return self;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Value {
    id: Id,
    ty: Type,
}

/// Where the code being generated may leave to, and what it may read.
#[derive(Clone, Copy, Default)]
struct Context {
    break_to: Option<Id>,
    continue_to: Option<Id>,
    may_return: bool,
    result: Option<Type>,
    /// Whether expressions read only what is the same in every lane, which they would seldom do by chance.
    is_uniform: bool,
}

/// A function that takes a value and a pointer.
#[derive(Clone, Copy)]
struct Callee {
    id: Id,
    parameter: Type,
    result: Type,
}

struct Generator<'a> {
    module: Module,
    random: Rng,
    recipe: &'a Recipe,
    nodes: Vec<u64>,
    /// Values that dominate the code being generated.
    values: Vec<Value>,
    places: Vec<Place>,
    /// Variables that have no first value. One is among the places only where it has surely been written.
    temporaries: Vec<Place>,
    callees: Vec<Callee>,
    context: Context,
}

impl Generator<'_> {
    /// Generates something from a seed of its own. `build` is told whether to leave it out.
    fn node<T>(&mut self, build: impl FnOnce(&mut Self, bool) -> T) -> T {
        let seed = self.random.u64(..);
        let outer = std::mem::replace(&mut self.random, Rng::with_seed(seed));
        let is_omitted = self.recipe.omitted.contains(&seed);
        self.nodes.extend((!is_omitted).then_some(seed));
        let built = build(self, is_omitted);
        self.random = outer;
        built
    }

    fn optional(&mut self, build: impl FnOnce(&mut Self)) {
        self.node(|this, is_omitted| (!is_omitted).then(|| build(this)));
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// Takes one number from the generator whatever the bound is, so that later choices do not depend on it.
    fn below(&mut self, bound: u32) -> u32 {
        (self.random.u64(..) % u64::from(bound)) as u32
    }
}
