//! Finds the functions and their blocks, whose order in the file says nothing about their structure.

use rspirv::spirv::Op as Spv;
use tepui_core::{FunctionId, Label};

use crate::error::Result;
use crate::instruction::Id;
use crate::module::{Kind, Ty};
use crate::reader::Reader;

#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Of the `OpFunction`.
    pub position: usize,
    pub first_block: Option<u32>,
    /// Given once live code calls it.
    pub id: Option<FunctionId>,
}

/// A block. Positions count words from the start of the module.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub label: Id,
    /// Its function's place in the module.
    pub function: u32,
    /// Just after the `OpLabel`.
    pub start: u32,
    /// Just after the last phi.
    pub body: u32,
    /// Of the merge instruction, or of the terminator if there is none.
    pub merge: u32,
    pub terminator: u32,
    pub is_loop_header: bool,
    pub is_read: bool,
    /// While a construct is open that ends just before this block: the way out of it.
    pub exit: Option<Label>,
    /// For the search for fall-through: the last case to reach this block, and the case that it starts.
    pub seen_from: u32,
    pub case: Option<u32>,
}

impl Block {
    pub fn has_phis(&self) -> bool {
        self.body > self.start
    }
}

const FUNCTION: u32 = Spv::Function as u32;
const FUNCTION_END: u32 = Spv::FunctionEnd as u32;
const PHI: u32 = Spv::Phi as u32;
const LOOP_MERGE: u32 = Spv::LoopMerge as u32;
const SELECTION_MERGE: u32 = Spv::SelectionMerge as u32;
const LABEL: u32 = Spv::Label as u32;
const BRANCH: u32 = Spv::Branch as u32;
const UNREACHABLE: u32 = Spv::Unreachable as u32;
const TERMINATE: u32 = Spv::TerminateInvocation as u32;
const IGNORE_INTERSECTION: u32 = Spv::IgnoreIntersectionKHR as u32;
const TERMINATE_RAY: u32 = Spv::TerminateRayKHR as u32;
const EMIT_MESH_TASKS: u32 = Spv::EmitMeshTasksEXT as u32;

impl Reader<'_> {
    pub fn find_functions(&mut self, mut position: usize) -> Result {
        let mut in_function = false;
        while position < self.words.len() {
            let i = self.fetch(position)?;
            match i.opcode() {
                FUNCTION => {
                    ensure!(!in_function, "a function starts inside another");
                    self.m.declare(i.word(2)?, Kind::Function, Ty(0), self.m.functions.len())?;
                    self.m.functions.push(Function { position, first_block: None, id: None });
                    in_function = true;
                }
                FUNCTION_END => (in_function, self.m.functions_end) = (false, position + i.len()),
                LABEL => {
                    ensure!(in_function, "a block is outside any function");
                    position = self.find_block(i.word(1)?, position + i.len())?;
                    continue;
                }
                _ => {}
            }
            position += i.len();
        }
        self.position = position;
        ensure!(!in_function, "the module is cut short");
        self.m.expect(self.m.entry_point, Kind::Function, "a function, and yet is an entry point")?;
        self.m.is_declared = true;
        Ok(())
    }

    /// Returns the position after the block.
    fn find_block(&mut self, label: Id, start: usize) -> Result<usize> {
        let (place, function) = (self.m.blocks.len(), self.m.functions.len() - 1);
        self.m.declare(label, Kind::Label, Ty(0), place)?;
        self.m.functions[function].first_block.get_or_insert(place as u32);
        let (mut position, mut body, mut merge, mut is_loop_header) = (start, start, None, false);
        loop {
            let i = self.fetch(position)?;
            let next = position + i.len();
            match i.opcode() {
                PHI => body = next,
                LOOP_MERGE | SELECTION_MERGE => {
                    ensure!(merge.replace(position).is_none(), "a block has two merge instructions");
                    is_loop_header = i.opcode() == LOOP_MERGE;
                }
                // A terminator that is not known here is refused if the block is ever read.
                BRANCH..=UNREACHABLE
                | TERMINATE
                | IGNORE_INTERSECTION
                | TERMINATE_RAY
                | EMIT_MESH_TASKS
                | LABEL
                | FUNCTION
                | FUNCTION_END => {
                    self.m.blocks.push(Block {
                        label,
                        function: function as u32,
                        start: start as u32,
                        body: body as u32,
                        merge: merge.unwrap_or(position) as u32,
                        terminator: position as u32,
                        is_loop_header,
                        is_read: false,
                        exit: None,
                        seen_from: 0,
                        case: None,
                    });
                    return Ok(if matches!(i.opcode(), LABEL | FUNCTION | FUNCTION_END) { position } else { next });
                }
                _ => {}
            }
            position = next;
        }
    }

    /// The block that `from` names by a label.
    #[inline]
    pub fn target(&self, from: u32, label: Id) -> Result<u32> {
        let block = self.m.expect(label, Kind::Label, "a label")?.data;
        let same_function = self.m.blocks[block as usize].function == self.m.blocks[from as usize].function;
        ensure!(same_function, "%{label} is in another function");
        Ok(block)
    }
}
