//! An instruction, read in place.

use std::sync::LazyLock;

use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::Op as Spv;
use tepui_core::Error;

use crate::error::Result;

/// A SPIR-V id.
pub type Id = u32;

/// The words of an instruction. Word 0 holds the opcode and the length.
#[derive(Clone, Copy)]
pub struct Instruction<'a>(&'a [u32]);

impl<'a> Instruction<'a> {
    #[inline]
    pub fn at(words: &'a [u32], position: usize) -> Result<Instruction<'a>> {
        let length = words.get(position).map_or(1, |&word| word >> 16) as usize;
        ensure!(length > 0, "an instruction has no words");
        match words.get(position..position + length) {
            Some(words) => Ok(Instruction(words)),
            None => bail!("the module is cut short"),
        }
    }

    /// The instruction inside an `OpSpecConstantOp`, laid out in `buffer` as it would be in a function.
    pub fn embedded(self, buffer: &'a mut Vec<u32>) -> Result<Instruction<'a>> {
        let [ty, result, opcode] = self.operands()?;
        buffer.clear();
        buffer.extend([opcode & 0xffff, ty, result]);
        buffer.extend(self.rest(4));
        Ok(Instruction(buffer))
    }

    /// An instruction that gives every part of a composite one value, spelt out in `buffer` as `op` with `count` parts.
    pub fn replicated(self, op: Spv, count: u32, buffer: &'a mut Vec<u32>) -> Result<Instruction<'a>> {
        let [ty, result, value] = self.operands()?;
        buffer.clear();
        buffer.extend([op as u32, ty, result].into_iter().chain((0..count).map(|_| value)));
        Ok(Instruction(buffer))
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn opcode(self) -> u32 {
        self.0[0] & 0xffff
    }

    #[inline]
    pub fn is(self, op: Spv) -> bool {
        self.opcode() == op as u32
    }

    #[inline]
    pub fn op(self) -> Result<Spv> {
        match Spv::from_u32(self.opcode()) {
            Some(op) => Ok(op),
            None => unsupported!("opcode {}", self.opcode()),
        }
    }

    #[inline]
    pub fn word(self, index: usize) -> Result<u32> {
        let [word] = self.words(index)?;
        Ok(word)
    }

    /// `N` words from word `first`.
    #[inline]
    pub fn words<const N: usize>(self, first: usize) -> Result<[u32; N]> {
        match self.rest(first).first_chunk() {
            Some(&words) => Ok(words),
            None => bail!("an operand is missing"),
        }
    }

    /// The first `N` words after the opcode.
    #[inline]
    pub fn operands<const N: usize>(self) -> Result<[u32; N]> {
        self.words(1)
    }

    /// The words from word `first`, if there are any.
    #[inline]
    pub fn rest(self, first: usize) -> &'a [u32] {
        self.0.get(first..).unwrap_or_default()
    }

    /// The bytes of the string that starts at word `first`.
    pub fn string(self, first: usize) -> impl Iterator<Item = u8> + Clone + 'a {
        self.rest(first).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub fn text(self, first: usize) -> String {
        String::from_utf8_lossy(&self.string(first).collect::<Vec<_>>()).into_owned()
    }

    /// The words after the string that starts at word `first`.
    pub fn after_string(self, first: usize) -> &'a [u32] {
        self.rest(first + self.string(first).count() / 4 + 1)
    }

    /// The id that the instruction defines, going by the grammar.
    pub fn result(self) -> Option<Id> {
        let position =
            grammar(self.opcode())?.operands.iter().position(|operand| operand.kind == OperandKind::IdResult)?;
        self.word(1 + position).ok()
    }
}

/// The grammar's own look-up is a linear search.
pub fn grammar(opcode: u32) -> Option<&'static grammar::Instruction<'static>> {
    static BY_OPCODE: LazyLock<Vec<Option<&grammar::Instruction>>> = LazyLock::new(|| {
        let mut table = vec![None; INSTRUCTION_TABLE.iter().map(|row| row.opcode as usize + 1).max().unwrap_or(0)];
        INSTRUCTION_TABLE.iter().for_each(|row| table[row.opcode as usize] = Some(row));
        table
    });
    *BY_OPCODE.get(opcode as usize)?
}

pub fn has_result_type(op: Spv) -> bool {
    let first = grammar(op as u32).and_then(|grammar| grammar.operands.first());
    first.is_some_and(|operand| operand.kind == OperandKind::IdResultType)
}

/// A literal of one or two words, low word first.
pub fn literal(words: &[u32], bits: u8) -> Result<u64> {
    match *words {
        [low, high] if bits == 64 => Ok(u64::from(high) << 32 | u64::from(low)),
        [word] if bits < 64 => Ok(u64::from(word) & tepui_core::op::eval::mask(bits)),
        _ => bail!("a literal is not as wide as its type"),
    }
}

/// Says, in the message of a malformed module, which instruction is at fault.
pub fn locate(error: Error, words: &[u32], position: usize) -> Error {
    let Error::Invalid(message) = error else { return error };
    let op = words.get(position).and_then(|word| Spv::from_u32(word & 0xffff));
    let result = Instruction::at(words, position).ok().and_then(Instruction::result);
    Error::Invalid(match (op, result) {
        (Some(op), Some(id)) => format!("invalid SPIR-V: {message} (%{id} = Op{op:?}, at word {position})"),
        (Some(op), None) => format!("invalid SPIR-V: {message} (Op{op:?} at word {position})"),
        (None, _) => format!("invalid SPIR-V: {message}"),
    })
}
