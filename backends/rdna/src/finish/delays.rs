//! Tells gfx1100 which instructions need a result that is still in the vector pipeline, so that it runs another wave
//! meanwhile. This affects only speed.

use super::Placed;
use crate::isa::{Chip, Inst, Opcode, encode};

/// A second delay may be for an instruction this much further on.
const MOST_SKIPPED: u32 = 5;

#[derive(Default)]
pub(super) struct Delays {
    /// The VGPRs that the last vector instructions wrote, latest first.
    written: [u64; 4],
    /// The word of an `s_delay_alu` that has room for a second delay, and how many instructions came before its first.
    open: Option<(usize, u32)>,
}

impl Delays {
    /// Adds the delay, if any, that goes before a vector instruction or a pair. `emitted` instructions came before.
    #[inline]
    pub(super) fn add(&mut self, halves: [Option<&Placed>; 2], wave_size: u32, emitted: u32, words: &mut Vec<u32>) {
        let (mut read, mut written) = (0, 0);
        for placed in halves.into_iter().flatten() {
            (read, written) = (read | placed.read.vgprs, written | placed.written.vgprs);
        }
        // An instruction of wave64 takes twice as long to issue.
        let recent = &self.written[..if wave_size == 32 { 4 } else { 2 }];
        if let Some(distance) = (1..).zip(recent).find(|(_, set)| *set & read != 0).map(|(distance, _)| distance) {
            match self.open.take() {
                Some((word, first)) if emitted - first <= MOST_SKIPPED => {
                    words[word] |= (emitted - first) << 4 | distance << 7
                }
                _ => {
                    self.open = Some((words.len(), emitted));
                    encode(&Inst { imm: distance as i32, ..Inst::new(Opcode::s_delay_alu) }, Chip::Gfx1100, words);
                }
            }
            // Results arrive in order.
            self.written[distance as usize - 1..].fill(0);
        }
        self.written = [written, self.written[0], self.written[1], self.written[2]];
    }

    /// The pipeline has drained, or nothing is known of it.
    pub(super) fn forget(&mut self) {
        *self = Delays::default();
    }
}
