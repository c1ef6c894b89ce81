//! Finds and describes the instruction that a compile failed at. None of this runs unless it is asked for.

use std::fmt::{self, Write};

use bevy_ecs::prelude::*;
use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::Op as Spv;

use crate::Source;
use crate::instruction::{Id, Instruction, grammar};
use crate::module::Module;
use crate::ops::debug::{DEBUG_LINE, DEBUG_NO_LINE, DEBUG_SOURCE};
use crate::source::HEADER_WORDS;

/// An instruction is shown with at most this many operands, and a line of source with this many characters.
const MOST_OPERANDS: usize = 12;
const MOST_CHARACTERS: usize = 120;

/// The instruction of a module that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    /// In words from the start of the module.
    pub position: usize,
    /// As assembly, with numbers for enumerants.
    pub instruction: String,
    /// The file and the line, if the module has debug information.
    pub line: Option<(String, u32)>,
    /// The text of that line, if the module holds its source.
    pub source: Option<String>,
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "at `{}`", self.instruction)?;
        self.line.iter().try_for_each(|(file, line)| write!(f, ", from {file}:{line}"))?;
        self.source.iter().try_for_each(|source| write!(f, ": {source}"))
    }
}

/// The position at which the front end of a new world failed, if it did.
pub fn failed_position(world: &World) -> Option<usize> {
    world.resource::<Module>().failed_at
}

fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, Instruction<'_>)> + Clone {
    let at = |position| Some((position, Instruction::at(words, position).ok()?));
    std::iter::successors(at(HEADER_WORDS), move |&(position, last)| at(position + last.len()))
}

impl Source {
    /// A copy of the module in which the source line of each instruction is its position. Since the IR keeps lines,
    /// they lead back to an instruction from wherever a compile fails.
    pub fn with_positions_as_lines(&self) -> Option<Vec<u8>> {
        let words = self.words();
        let mut copy = words.get(..HEADER_WORDS)?.to_vec();
        let (file, mut previous, mut has_file, mut is_in_block) = (copy[3], Spv::Nop, false, false);
        copy[3] = file.checked_add(1)?;
        for (position, i) in instructions(words) {
            let op = i.op().ok()?;
            if op == Spv::Function && !std::mem::replace(&mut has_file, true) {
                copy.extend([3 << 16 | Spv::String as u32, file, 0]);
            }
            // Nothing may come between these and what is before them.
            let is_attached = matches!(previous, Spv::SelectionMerge | Spv::LoopMerge)
                || matches!(op, Spv::Label | Spv::Phi | Spv::Variable | Spv::FunctionEnd | Spv::Line | Spv::NoLine);
            if is_in_block && !is_attached {
                copy.extend([4 << 16 | Spv::Line as u32, file, position as u32, 0]);
            }
            copy.extend(i.rest(0));
            (previous, is_in_block) = (op, op == Spv::Label || is_in_block && op != Spv::FunctionEnd);
        }
        Some(copy.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    /// Describes the instruction that starts at a position.
    pub fn blame(&self, position: usize) -> Option<Blame> {
        let words = self.words();
        let (_, i) = instructions(words).find(|&(start, _)| start == position)?;
        let place = Debug::new(words).place(position);
        Some(Blame {
            position,
            instruction: assembly(i)?,
            line: place.as_ref().map(|(file, line, _)| (file.clone(), *line)),
            source: place.and_then(|(_, line, text)| source_line(&text?, line)),
        })
    }
}

fn assembly(i: Instruction) -> Option<String> {
    let grammar = grammar(i.opcode())?;
    let mut text = i.result().map_or_else(String::new, |id| format!("%{id} = ")) + "Op" + grammar.opname;
    let repeated = grammar.operands.last().filter(|last| last.quantifier == OperandQuantifier::ZeroOrMore);
    let kinds = grammar.operands.iter().map(Some).chain(std::iter::repeat(repeated));
    for (place, kind) in (1..i.len()).zip(kinds.map(|operand| operand.map(|it| it.kind))) {
        use OperandKind::*;
        let word = i.word(place).ok()?;
        match kind {
            _ if place > MOST_OPERANDS => return Some(text + " ..."),
            Some(IdResult) => Ok(()),
            Some(LiteralString) => return Some(format!("{text} {:?}", i.text(place))),
            Some(IdResultType | IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef) => write!(text, " %{word}"),
            _ => write!(text, " {word}"),
        }
        .ok()?;
    }
    Some(text)
}

/// The debug information of a module, in either of its two forms.
struct Debug<'a> {
    words: &'a [u32],
    set: Option<Id>,
}

impl<'a> Debug<'a> {
    fn new(words: &'a [u32]) -> Debug<'a> {
        let is_set =
            |i: &Instruction| i.is(Spv::ExtInstImport) && i.text(2).starts_with("NonSemantic.Shader.DebugInfo.");
        Debug { words, set: instructions(words).map(|(_, i)| i).find(is_set).and_then(Instruction::result) }
    }

    fn definition(&self, id: Id) -> Option<Instruction<'a>> {
        instructions(self.words).map(|(_, i)| i).find(|i| i.result() == Some(id))
    }

    fn string(&self, id: Id) -> Option<String> {
        self.definition(id).filter(|i| i.is(Spv::String)).map(|i| i.text(2))
    }

    /// The operands of an instruction of the set, if it has this number.
    fn operands(&self, i: Instruction<'a>, number: u32) -> Option<&'a [u32]> {
        (i.is(Spv::ExtInst) && i.words(3).ok() == Some([self.set?, number])).then(|| i.rest(5))
    }

    /// The file, the line and the file's text that hold at a position. A line lasts to the end of its block.
    fn place(&self, position: usize) -> Option<(String, u32, Option<String>)> {
        let changes = |&i: &Instruction<'a>| {
            [Spv::Line, Spv::NoLine, Spv::Label, Spv::FunctionEnd].into_iter().any(|op| i.is(op))
                || [DEBUG_LINE, DEBUG_NO_LINE].into_iter().any(|number| self.operands(i, number).is_some())
        };
        let earlier = instructions(self.words).take_while(|&(start, _)| start < position).map(|(_, i)| i);
        let last = earlier.filter(changes).last()?;
        if let Some(&[source, line, ..]) = self.operands(last, DEBUG_LINE) {
            let (&file, rest) = self.operands(self.definition(source)?, DEBUG_SOURCE)?.split_first()?;
            let text = rest.first().and_then(|&text| self.string(text));
            return Some((self.string(file)?, self.definition(line)?.word(3).ok()?, text));
        }
        let [file, line] = last.operands().ok().filter(|_| last.is(Spv::Line))?;
        let all = instructions(self.words).map(|(_, i)| i);
        let mut pieces = all.skip_while(|i| !(i.is(Spv::Source) && i.word(3).ok() == Some(file)));
        let first = pieces.next().map(|source| source.text(4));
        let text =
            first.map(|first| pieces.take_while(|i| i.is(Spv::SourceContinued)).fold(first, |all, i| all + &i.text(1)));
        Some((self.string(file)?, line, text))
    }
}

/// There is none if directives renumber the lines, other than the one after glslang's preamble.
fn source_line(text: &str, line: u32) -> Option<String> {
    let preamble = text.split_once("#line 1\n").filter(|_| text.starts_with("// OpModuleProcessed"));
    let text = Some(preamble.map_or(text, |(_, rest)| rest)).filter(|text| !text.contains("#line"))?;
    let line = text.lines().nth((line as usize).checked_sub(1)?)?.trim();
    (!line.is_empty()).then(|| line.chars().take(MOST_CHARACTERS).collect())
}
