//! What the branches that lead to a place say about their conditions.

use super::Builder;
use crate::{Def, Op, View};

/// Older facts are not looked at, which bounds the time.
const RECENT: usize = 12;

/// A boolean, in a form that it shares with its negation.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Test(Op, [Def; 2]);

#[derive(Clone, Copy)]
pub(super) struct Fact {
    test: Test,
    holds: bool,
    scope: u32,
}

impl Builder {
    /// The test behind a boolean, and whether the boolean is true when that is.
    fn test_of(&self, condition: Def) -> (Test, bool) {
        let (condition, sense) = self.matches(condition, Op::Not).map_or((condition, true), |[inner]| (inner, false));
        match self.op(condition) {
            op @ (Op::IEq | Op::ILt | Op::ULt) => (Test(op, self.args(condition)), sense),
            Op::INe => (Test(Op::IEq, self.args(condition)), !sense),
            Op::IGe => (Test(Op::ILt, self.args(condition)), !sense),
            Op::UGe => (Test(Op::ULt, self.args(condition)), !sense),
            _ => (Test(Op::Undef, [condition; 2]), sense),
        }
    }

    /// Notes the value that a boolean has for the rest of the present scope.
    pub(super) fn assume(&mut self, condition: Def, value: bool) {
        self.drop_closed_facts();
        let parts = self.matches::<2>(condition, if value { Op::And } else { Op::Or });
        for condition in parts.into_iter().flatten().chain([condition]) {
            let (test, sense) = self.test_of(condition);
            self.facts.push(Fact { test, holds: sense == value, scope: self.control.scope });
        }
    }

    /// A constant in place of a boolean that is known here, or else the boolean.
    #[inline]
    pub(super) fn decide(&mut self, condition: Def) -> Def {
        self.drop_closed_facts();
        if self.facts.is_empty() {
            return condition;
        }
        let (test, sense) = self.test_of(condition);
        let fact = self.facts.iter().rev().take(RECENT).find(|fact| fact.test == test).copied();
        fact.map_or(condition, |fact| self.bool(fact.holds == sense))
    }

    /// Scopes close innermost first, so their facts are the latest.
    #[inline]
    fn drop_closed_facts(&mut self) {
        while self.facts.pop_if(|fact| !self.control.is_open(fact.scope)).is_some() {}
    }
}
