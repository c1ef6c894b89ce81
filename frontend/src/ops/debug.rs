//! Source lines and printing. Both are skipped unless an option asks for them.

use rspirv::spirv::Op as Spv;
use tepui_core::body::SourceLine;
use tepui_core::{Flags, Op, Shape};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::Kind;
use crate::reader::Reader;

/// The non-semantic sets whose instructions are looked at, as the data of their ids. Any other has 0.
pub const PRINTF_SET: u32 = 1;
pub const DEBUG_INFO_SET: u32 = 2;
/// Debug information whose lines are not read.
pub const OTHER_DEBUG_SET: u32 = 3;

pub const DEBUG_SOURCE: u32 = 35;
pub const DEBUG_LINE: u32 = 103;
pub const DEBUG_NO_LINE: u32 = 104;

impl Reader<'_> {
    /// Reads `OpLine` or `OpNoLine`. One that makes no sense says nothing, so that it cannot fail a compile.
    #[inline]
    pub(super) fn read_line(&mut self, i: Instruction) -> Result {
        if self.m.reads_lines {
            self.set_line(i.operands().ok().filter(|_| i.is(Spv::Line)));
        }
        Ok(())
    }

    pub(super) fn set_line(&mut self, place: Option<[u32; 2]>) {
        let line = place.and_then(|[file, line]| Some(SourceLine { file: self.string(file).ok()?, line }));
        self.b.set_line(line.unwrap_or_default());
    }

    /// The place of a string among those that the shader keeps.
    fn string(&mut self, id: Id) -> Result<u32> {
        let position = self.m.expect(id, Kind::String, "a string")?.data;
        Ok(self.m.strings.insert_full(position).0 as u32)
    }

    pub fn read_non_semantic(&mut self, i: Instruction) -> Result {
        let [id, set, number] = i.words(2)?;
        match (self.m.expect(set, Kind::IgnoredSet, "a non-semantic set")?.data, number, i.rest(5)) {
            (PRINTF_SET, 1, [format, values @ ..]) if !self.m.is_verbatim => {
                let (format, base) = (self.string(*format)?, self.scratch.stack.len());
                for &value in values {
                    self.push_leaves(value, self.m.type_of(value)?)?;
                }
                self.b.emit(Op::DebugPrint, Shape::VOID, &self.scratch.stack[base..], format, Flags::empty());
                self.scratch.stack.truncate(base);
            }
            (DEBUG_INFO_SET, DEBUG_SOURCE, &[file, ..]) if self.m.entry(file).kind == Kind::String => {
                let name = *self.m.entry(file);
                self.m.declare(id, Kind::String, name.ty, name.data as usize)?;
            }
            (DEBUG_INFO_SET, DEBUG_LINE, &[file, line, ..]) => {
                self.set_line(self.m.known(line).ok().map(|line| [file, line]))
            }
            (DEBUG_INFO_SET, DEBUG_NO_LINE, _) => self.set_line(None),
            _ => {}
        }
        Ok(())
    }
}
