//! Random switches of every size, against what they should compute.

use fastrand::Rng;
use rspirv::spirv::Op;

use crate::module::{BOOL, Id, LANES, Module, UINT};
use crate::shapes::begin_if;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Break,
    Fall,
    /// Breaks if its value is odd.
    Either,
}

/// A case multiplies the value that reaches it by three, and adds its own number.
struct Switch {
    ends: Vec<End>,
    /// Each with its case. The one after the last case is the end of the switch.
    literals: Vec<(u32, usize)>,
    default: usize,
}

impl Switch {
    fn new(random: &mut Rng) -> Switch {
        let (count, longest_chain) = ([3, 12, 40, 300][random.usize(..4)], [1, 3, 30][random.usize(..3)]);
        let end = |case| match random.usize(..longest_chain) {
            _ if case + 1 == count => End::Break,
            0 => End::Break,
            _ => [End::Fall, End::Fall, End::Either][random.usize(..3)],
        };
        let ends = (0..count).map(end).collect();
        let mut values: Vec<u32> = (0..2 * count as u32).map(|value| value.wrapping_sub(3)).collect();
        random.shuffle(&mut values);
        let cases: Vec<usize> =
            (0..count + count / 2).map(|it| if it < count { it } else { random.usize(..=count) }).collect();
        Switch { ends, literals: values.into_iter().zip(cases).collect(), default: random.usize(..=count) }
    }

    fn evaluate(&self, selector: u32) -> u32 {
        let first = self.literals.iter().find(|pair| pair.0 == selector).map_or(self.default, |pair| pair.1);
        let mut value = selector;
        for (case, &end) in self.ends.iter().enumerate().skip(first) {
            value = value.wrapping_mul(3).wrapping_add(case as u32);
            if end == End::Break || end == End::Either && value % 2 == 1 {
                break;
            }
        }
        value
    }

    fn write(&self, m: &mut Module, selector: Id) -> Id {
        let labels: Vec<Id> = (0..=self.ends.len()).map(|_| m.ids::<1>()[0]).collect();
        let (header, merge) = (m.block, labels[self.ends.len()]);
        let pairs = self.literals.iter().flat_map(|&(literal, case)| [literal, labels[case]]);
        m.effect(Op::SelectionMerge, &[merge, 0]);
        m.effect(Op::Switch, &[selector, labels[self.default]].into_iter().chain(pairs).collect::<Vec<_>>());
        let (mut fallen, mut leaving) = (Vec::new(), vec![selector, header]);
        for (case, &end) in self.ends.iter().enumerate() {
            m.label(labels[case]);
            let value = m.value(Op::Phi, UINT, &[&[selector, header], &std::mem::take(&mut fallen)[..]].concat());
            let value = m.with_constant(Op::IMul, UINT, value, 3);
            let value = m.with_constant(Op::IAdd, UINT, value, case as u32);
            if end == End::Either {
                let bit = m.with_constant(Op::BitwiseAnd, UINT, value, 1);
                let is_odd = m.with_constant(Op::IEqual, BOOL, bit, 1);
                let [otherwise, after] = begin_if(m, is_odd);
                leaving.extend([value, m.block]);
                m.branch_then(merge, otherwise);
                m.branch_then(after, after);
            }
            if end == End::Break { &mut leaving } else { &mut fallen }.extend([value, m.block]);
            m.effect(Op::Branch, &[if end == End::Break { merge } else { labels[case + 1] }]);
        }
        m.label(merge);
        m.value(Op::Phi, UINT, &leaving)
    }
}

#[test]
fn switches_choose_and_fall_through() {
    for seed in 0..60 {
        let switch = Switch::new(&mut Rng::with_seed(seed));
        let selector = |lane: u32| (lane * 37 % (2 * switch.ends.len() as u32 + 2)).wrapping_sub(4);
        let (dispatch, known) = (crate::dispatch(selector), selector(seed as u32));
        // Every third selector is known, so that the switch folds.
        let module = Module::build(|m, x| {
            let x = if seed % 3 == 0 { m.constant(known) } else { x };
            switch.write(m, x)
        });
        let memory = crate::run_everywhere(&format!("seed {seed}"), &module.bytes(), &dispatch);
        let expected = (0..LANES).map(|lane| switch.evaluate(if seed % 3 == 0 { known } else { selector(lane) }));
        let expected: Vec<u8> = expected.flat_map(u32::to_le_bytes).collect();
        assert_eq!(memory[dispatch.buffers[0].range.start..][..expected.len()], expected, "seed {seed}");
    }
}
