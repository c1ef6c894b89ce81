//! Writes a compute shader that works on one buffer of words.

use std::collections::HashMap;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, MAGIC_NUMBER, Op, StorageClass};

pub type Id = u32;

pub const VOID: Id = 1;
pub const BOOL: Id = 2;
pub const UINT: Id = 3;
/// A pointer to a word in a function's variable.
pub const LOCAL: Id = 4;
/// The type of a function from a word to a word.
pub const UNARY: Id = 5;
const WORDS: Id = 6;
const BLOCK: Id = 7;
const BUFFER: Id = 8;
const ELEMENT: Id = 9;
const LANE: Id = 10;
const WORKGROUP: Id = 11;
const VECTOR: Id = 12;
const MAIN: Id = 13;
pub const LANES: u32 = 32;

#[derive(Default)]
pub struct Module {
    pub last_id: Id,
    globals: Vec<u32>,
    variables: Vec<u32>,
    code: Vec<u32>,
    callees: Vec<u32>,
    constants: HashMap<u32, Id>,
    /// The label of the block being filled.
    pub block: Id,
}

fn push(words: &mut Vec<u32>, op: Op, parts: &[&[u32]]) {
    let length = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
    words.push(u32::from(u16::try_from(length).expect("an instruction that fits")) << 16 | op as u32);
    parts.iter().for_each(|part| words.extend_from_slice(part));
}

impl Module {
    /// Gives `body` the lane's own word, and stores what it returns there.
    pub fn build(body: impl FnOnce(&mut Module, Id) -> Id) -> Module {
        let mut m = Module { last_id: MAIN, ..Module::default() };
        let (input, storage) = (StorageClass::Input as u32, StorageClass::StorageBuffer as u32);
        let [to_block, to_input, to_vector, of_main, first] = m.ids();
        m.global(Op::TypeVoid, &[VOID]);
        m.global(Op::TypeBool, &[BOOL]);
        m.global(Op::TypeInt, &[UINT, 32, 0]);
        m.global(Op::TypePointer, &[LOCAL, StorageClass::Function as u32, UINT]);
        m.global(Op::TypeFunction, &[UNARY, UINT, UINT]);
        m.global(Op::TypeFunction, &[of_main, VOID]);
        m.global(Op::TypeRuntimeArray, &[WORDS, UINT]);
        m.global(Op::TypeStruct, &[BLOCK, WORDS]);
        m.global(Op::TypePointer, &[to_block, storage, BLOCK]);
        m.global(Op::TypePointer, &[ELEMENT, storage, UINT]);
        m.global(Op::TypePointer, &[to_input, input, UINT]);
        m.global(Op::TypeVector, &[VECTOR, UINT, 3]);
        m.global(Op::TypePointer, &[to_vector, input, VECTOR]);
        m.global(Op::Variable, &[to_vector, WORKGROUP, input]);
        m.global(Op::Variable, &[to_block, BUFFER, storage]);
        m.global(Op::Variable, &[to_input, LANE, input]);
        push(&mut m.variables, Op::Function, &[&[VOID, MAIN, 0, of_main]]);
        push(&mut m.variables, Op::Label, &[&[first]]);
        m.block = first;
        let own = m.own_word(0);
        let start = m.value(Op::Load, UINT, &[own]);
        let result = body(&mut m, start);
        m.effect(Op::Store, &[own, result]);
        m.effect(Op::Return, &[]);
        m.effect(Op::FunctionEnd, &[]);
        m
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut head = vec![MAGIC_NUMBER, 0x10300, 0, self.last_id + 1, 0];
        let mut add = |op, words: &[u32]| push(&mut head, op, &[words]);
        add(Op::Capability, &[1]);
        add(Op::MemoryModel, &[0, 1]);
        add(
            Op::EntryPoint,
            &[ExecutionModel::GLCompute as u32, MAIN, u32::from_le_bytes(*b"main"), 0, LANE, WORKGROUP],
        );
        add(Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, LANES, 1, 1]);
        add(Op::Decorate, &[WORDS, Decoration::ArrayStride as u32, 4]);
        add(Op::MemberDecorate, &[BLOCK, 0, Decoration::Offset as u32, 0]);
        add(Op::Decorate, &[BLOCK, Decoration::Block as u32]);
        add(Op::Decorate, &[BUFFER, Decoration::DescriptorSet as u32, 0]);
        add(Op::Decorate, &[BUFFER, Decoration::Binding as u32, 0]);
        add(Op::Decorate, &[LANE, Decoration::BuiltIn as u32, BuiltIn::LocalInvocationIndex as u32]);
        add(Op::Decorate, &[WORKGROUP, Decoration::BuiltIn as u32, BuiltIn::WorkgroupId as u32]);
        let sections = [&head, &self.globals, &self.variables, &self.code, &self.callees];
        sections.into_iter().flatten().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn ids<const N: usize>(&mut self) -> [Id; N] {
        [(); N].map(|()| {
            self.last_id += 1;
            self.last_id
        })
    }

    pub fn global(&mut self, op: Op, words: &[u32]) {
        push(&mut self.globals, op, &[words]);
    }

    pub fn constant(&mut self, value: u32) -> Id {
        if let Some(&id) = self.constants.get(&value) {
            return id;
        }
        let [id] = self.ids();
        self.global(Op::Constant, &[UINT, id, value]);
        self.constants.insert(value, id);
        id
    }

    /// A variable of the entry point.
    pub fn variable(&mut self, pointer: Id) -> Id {
        let [id] = self.ids();
        push(&mut self.variables, Op::Variable, &[&[pointer, id, StorageClass::Function as u32]]);
        id
    }

    pub fn effect(&mut self, op: Op, words: &[u32]) {
        push(&mut self.code, op, &[words]);
    }

    pub fn value(&mut self, op: Op, ty: Id, words: &[u32]) -> Id {
        let [id] = self.ids();
        push(&mut self.code, op, &[&[ty, id], words]);
        id
    }

    pub fn with_constant(&mut self, op: Op, ty: Id, value: Id, constant: u32) -> Id {
        let constant = self.constant(constant);
        self.value(op, ty, &[value, constant])
    }

    pub fn label(&mut self, label: Id) {
        self.effect(Op::Label, &[label]);
        self.block = label;
    }

    /// Ends this block with a branch to one block, and starts another.
    pub fn branch_then(&mut self, target: Id, next: Id) {
        self.effect(Op::Branch, &[target]);
        self.label(next);
    }

    pub fn word(&mut self, index: Id) -> Id {
        let zero = self.constant(0);
        self.value(Op::AccessChain, ELEMENT, &[BUFFER, zero, index])
    }

    pub fn workgroup(&mut self) -> Id {
        let id = self.value(Op::Load, VECTOR, &[WORKGROUP]);
        self.value(Op::CompositeExtract, UINT, &[id, 0])
    }

    /// The buffer is made of rows that have a word for each lane.
    pub fn own_word(&mut self, row: u32) -> Id {
        let lane = self.value(Op::Load, UINT, &[LANE]);
        let index = self.with_constant(Op::IAdd, UINT, lane, row * LANES);
        self.word(index)
    }

    /// Adds a function of the type [`UNARY`].
    pub fn function(&mut self, body: impl FnOnce(&mut Module, Id) -> Id) -> Id {
        let (outer, block, [id, first]) = (std::mem::take(&mut self.code), self.block, self.ids());
        self.effect(Op::Function, &[UINT, id, 0, UNARY]);
        let parameter = self.value(Op::FunctionParameter, UINT, &[]);
        self.label(first);
        let result = body(self, parameter);
        self.effect(Op::ReturnValue, &[result]);
        self.effect(Op::FunctionEnd, &[]);
        let code = std::mem::replace(&mut self.code, outer);
        self.callees.extend(code);
        self.block = block;
        id
    }
}
