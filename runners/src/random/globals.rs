//! The variables that all functions share, and the dispatch that fills the buffers among them.

use std::rc::Rc;

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::module::Type;
use super::places::{Place, Tree};
use super::{Generator, WORKGROUPS};
use crate::dispatch::Dispatch;

/// How many words each invocation writes at its end.
pub(super) const RESULTS: u32 = 12;
/// These give the same total in any order, as long as each has words of its own.
pub(super) const ATOMICS: [Op; 6] =
    [Op::AtomicIAdd, Op::AtomicUMax, Op::AtomicSMin, Op::AtomicAnd, Op::AtomicOr, Op::AtomicXor];

pub(super) struct Globals {
    /// The lane, the local index, the workgroup, the subgroup and the number of workgroups.
    pub ids: [Place; 5],
    pub invocations: u32,
    pub common: Vec<Place>,
    /// Arrays with an element for each invocation.
    pub shared: Place,
    pub own: Place,
    pub results: Place,
    /// Two buffers, each with four words for each of [`ATOMICS`].
    pub totals: Place,
    /// The address of `own` and the type of its block, if it is reached by that instead of by its binding.
    pub own_address: Option<(Place, Rc<Tree>)>,
}

impl Generator<'_> {
    pub fn globals(&mut self, invocations: u32, dispatch: &mut Dispatch) -> Globals {
        use BuiltIn::*;
        let ids =
            [SubgroupLocalInvocationId, LocalInvocationIndex, WorkgroupId, SubgroupId, NumWorkgroups].map(|builtin| {
                let tree =
                    self.leaf(Type::U32.times(if matches!(builtin, WorkgroupId | NumWorkgroups) { 3 } else { 1 }));
                let place = self.declare(StorageClass::Input, tree);
                self.module.decorate(place.variable, Decoration::BuiltIn, &[builtin as u32]);
                place
            });
        let (word, everyone) = (self.leaf(Type::U32), invocations * WORKGROUPS);
        let (own, results) = (self.tree(2, true), self.array(word.clone(), RESULTS, true));
        let [own, results] = [own, results].map(|element| {
            let array = self.array(element, everyone, true);
            self.buffers(StorageClass::StorageBuffer, array, 1, dispatch)
        });
        let totals = self.array(word, 4 * ATOMICS.len() as u32, true);
        let totals = self.buffers(StorageClass::StorageBuffer, totals, 2, dispatch);

        let inputs = [(StorageClass::StorageBuffer, 1), (StorageClass::StorageBuffer, 3), (StorageClass::Uniform, 1)];
        let mut common = Vec::from(inputs.map(|(class, count)| {
            let element = self.tree(3, true);
            let array = self.array(element, 3, true);
            let input = self.buffers(class, array, count, dispatch);
            if self.random.bool() {
                self.module.decorate(input.variable, Decoration::NonWritable, &[]);
            }
            input
        }));
        let [pushed, address] = self.push_constants(dispatch);
        let (private, table) = (self.tree(2, false), self.tree(2, false));
        common.extend([pushed, self.declare(StorageClass::Private, table)]);
        common.iter_mut().for_each(|place| place.is_writable = false);
        common.push(self.declare(StorageClass::Private, private));

        let members = (0..3).map(|_| self.tree(0, false)).collect();
        let shared = self.structure(members, false);
        let shared = self.array(shared, invocations, false);
        let shared = self.declare(StorageClass::Workgroup, shared);
        let by_address = self.below(3) == 0 && self.recipe.physical_pointers;
        let own_address = by_address.then(|| (address, self.block(vec![own.tree.clone()])));
        Globals { ids, invocations, common, shared, own, results, totals, own_address }
    }

    fn block(&mut self, members: Vec<Rc<Tree>>) -> Rc<Tree> {
        let block = self.structure(members, true);
        self.module.decorate(block.id, Decoration::Block, &[]);
        block
    }

    fn bytes(&mut self, count: u32) -> Vec<u8> {
        (0..count).map(|_| self.random.u8(..)).collect()
    }

    /// Binds random contents. For one buffer the place is those contents, and for more it is the array of blocks.
    fn buffers(&mut self, class: StorageClass, tree: Rc<Tree>, count: u32, dispatch: &mut Dispatch) -> Place {
        let (block, binding) =
            (self.block(vec![tree.clone()]), dispatch.buffers.last().map_or(0, |last| last.binding + 1));
        for element in 0..count {
            dispatch.add_buffer(0, binding, element, &self.bytes(tree.size.next_multiple_of(4)));
        }
        let whole = if count == 1 { block } else { self.array(block, count, false) };
        let place = self.declare(class, whole);
        self.module.decorate(place.variable, Decoration::DescriptorSet, &[0]);
        self.module.decorate(place.variable, Decoration::Binding, &[binding]);
        match count {
            1 => Place { path: vec![self.module.u32(0)], tree, ..place },
            _ => Place { is_non_uniform: true, ..place },
        }
    }

    /// Random values, and the address of the first buffer.
    fn push_constants(&mut self, dispatch: &mut Dispatch) -> [Place; 2] {
        let (element, length) = (self.tree(0, true), 1 + self.below(3));
        let members = vec![self.tree(0, true), self.array(element, length, true), self.tree(0, true)];
        let members = [self.structure(members, true), self.leaf(Type { bits: 64, ..Type::U32 })];
        dispatch.push_constants = self.bytes(members[0].size.next_multiple_of(8));
        dispatch.push_constants.extend(Dispatch::address_of(0).to_le_bytes());
        let block = self.block(members.to_vec());
        let place = self.declare(StorageClass::PushConstant, block);
        [0, 1].map(|index| Place {
            path: vec![self.module.u32(index)],
            tree: members[index as usize].clone(),
            ..place.clone()
        })
    }
}
