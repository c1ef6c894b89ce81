//! Removes debug instructions.

use bevy_ecs::prelude::*;
use rspirv::spirv::Op as Spv;
use tepui_core::Progress;
use tepui_core::shader::verbatim::Id;

use crate::Output;
use crate::words::{HEADER_WORDS, instruction_at, instructions, opcode};

/// Removes names, lines and source text from the finished module. A string stays if an extended instruction may use
/// it, as `debugPrintfEXT` does.
pub fn spirv_strip_debug(mut output: ResMut<Output>, mut used: Local<Vec<Id>>) -> Progress {
    let words = &mut output.words;
    used.clear();
    for (_, found) in instructions(words).filter(|(_, found)| opcode(found) == Some(Spv::ExtInst)) {
        used.extend(found.iter().skip(5));
    }
    used.sort_unstable();
    let (mut position, mut kept) = (HEADER_WORDS, HEADER_WORDS);
    while let found @ [_, ..] = instruction_at(words, position) {
        let (length, is_debug) = (
            found.len(),
            match opcode(found) {
                Some(Spv::String) => used.binary_search(&found[1]).is_err(),
                Some(Spv::Source | Spv::SourceContinued | Spv::SourceExtension | Spv::ModuleProcessed) => true,
                Some(Spv::Name | Spv::MemberName | Spv::Line | Spv::NoLine) => true,
                _ => false,
            },
        );
        if !is_debug {
            words.copy_within(position..position + length, kept);
            kept += length;
        }
        position += length;
    }
    words.truncate(kept);
    Ok(false)
}
