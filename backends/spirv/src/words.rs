//! Reads and writes the words of instructions.

use rspirv::spirv::Op as Spv;

pub const HEADER_WORDS: usize = 5;

#[inline]
pub fn opcode(instruction: &[u32]) -> Option<Spv> {
    Spv::from_u32(instruction.first()? & 0xffff)
}

/// The instruction at a position. It is empty if the words there make none.
#[inline]
pub fn instruction_at(words: &[u32], position: usize) -> &[u32] {
    let length = words.get(position).map_or(0, |&word| word as usize >> 16);
    words.get(position..position + length).unwrap_or_default()
}

/// The instructions of a module, with their positions, as far as they are whole.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, &[u32])> {
    let at = |position| Some((position, instruction_at(words, position))).filter(|(_, found)| !found.is_empty());
    std::iter::successors(at(HEADER_WORDS), move |&(position, last)| at(position + last.len()))
}

#[inline]
pub fn push(out: &mut Vec<u32>, op: Spv, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend_from_slice(operands);
}

/// Gives its length to the last instruction, which starts at this position with a bare opcode.
#[inline]
pub fn close(out: &mut [u32], start: usize) -> tepui_core::Result<()> {
    let length = u16::try_from(out.len() - start);
    let length = length.map_err(|_| tepui_core::Error::Limit("an instruction has at most 65,535 words".into()))?;
    out[start] |= u32::from(length) << 16;
    Ok(())
}

/// How many words a string takes at the start of these.
pub fn string_words(words: &[u32]) -> usize {
    words.iter().position(|word| word.to_le_bytes().contains(&0)).map_or(words.len(), |last| last + 1)
}

/// How many instructions a module has from its first function on, apart from those that give lines.
pub fn body_instructions(module: &[u32]) -> usize {
    let bodies = instructions(module).map(|(_, words)| opcode(words)).skip_while(|&op| op != Some(Spv::Function));
    bodies.filter(|op| !matches!(op, Some(Spv::Line | Spv::NoLine))).count()
}

/// A module as assembly.
pub fn listing(module: &[u32]) -> tepui_core::Result<String> {
    use rspirv::binary::Disassemble;
    let loaded =
        rspirv::dr::load_words(module).map_err(|error| tepui_core::unsupported!("listing this module: {error}"))?;
    Ok(loaded.disassemble() + "\n")
}
