//! Which registers and spill slots are taken.

use std::ops::Range;

use crate::machine::Bank;

/// A register, numbered as in [`Reg`](crate::isa::Reg), or from [`FIRST_SLOT`] on a spill slot.
pub type Location = u32;

pub const FIRST_VGPR: Location = 256;
pub const FIRST_SLOT: Location = 512;
/// These two are no registers, so they count as taken for ever.
pub const UNASSIGNED: Location = 254;
pub const EVICTED: Location = 255;

/// Where each bank lies among the locations, in words of 64.
#[derive(Clone, Debug, Default)]
pub struct Banks {
    pub scalar_slot_words: usize,
    pub vector_slot_words: usize,
}

impl Banks {
    #[inline]
    pub fn words(&self, bank: Bank) -> Range<usize> {
        let first_slot = FIRST_SLOT as usize / 64;
        match bank {
            Bank::Scalar => 0..2,
            Bank::Vector => FIRST_VGPR as usize / 64..first_slot,
            Bank::SpilledScalar => first_slot..first_slot + self.scalar_slot_words,
            Bank::SpilledVector => first_slot + self.scalar_slot_words..self.total_words(),
        }
    }

    #[inline]
    pub fn locations(&self, bank: Bank) -> Range<Location> {
        let words = self.words(bank);
        64 * words.start as Location..64 * words.end as Location
    }

    #[inline]
    pub fn total_words(&self) -> usize {
        FIRST_SLOT as usize / 64 + self.scalar_slot_words + self.vector_slot_words
    }
}

/// A set of locations. No tuple straddles two of its words.
#[derive(Clone, Debug, Default)]
pub struct File(pub Vec<u64>);

/// The multiple of which a tuple's first register must be.
#[inline]
pub fn alignment(bank: Bank, dwords: u32) -> u32 {
    if bank == Bank::Scalar { dwords.next_power_of_two().min(4) } else { 1 }
}

impl File {
    #[inline]
    pub fn is_free(&self, first: Location, dwords: u32) -> bool {
        first % 64 + dwords <= 64 && self.0[first as usize / 64] >> (first % 64) & ((1 << dwords) - 1) == 0
    }

    #[inline]
    pub fn take(&mut self, location: Location) {
        self.0[location as usize / 64] |= 1 << (location % 64);
    }

    /// Frees a location, unless it is among the `pinned`.
    #[inline]
    pub fn release(&mut self, location: Location, pinned: &[u64]) {
        let word = location as usize / 64;
        self.0[word] &= !(1 << (location % 64)) | pinned[word];
    }

    pub fn set(&mut self, words: &[u64]) {
        self.0.clear();
        self.0.extend_from_slice(words);
    }

    /// The lowest free run.
    #[inline]
    pub fn find(&self, words: Range<usize>, dwords: u32, alignment: u32) -> Option<Location> {
        let aligned = u64::MAX / ((1 << alignment) - 1);
        // Thousands of spill slots may be taken.
        let full = self.0[words.clone()].as_chunks::<8>().0.iter().take_while(|&&eight| eight == [u64::MAX; 8]).count();
        (words.start + 8 * full..words.end).find_map(|word| {
            let starts = self.starts(word, dwords) & aligned;
            (starts != 0).then(|| 64 * word as Location + starts.trailing_zeros())
        })
    }

    pub fn find_highest(&self, words: Range<usize>, dwords: u32) -> Option<Location> {
        words.rev().find_map(|word| Some(64 * word as Location + self.starts(word, dwords).checked_ilog2()?))
    }

    /// Where in a word free runs of this length start.
    #[inline]
    fn starts(&self, word: usize, dwords: u32) -> u64 {
        let free = !self.0[word];
        (1..dwords).fold(free, |starts, position| starts & free >> position)
    }

    /// The start of the shortest free run that is long enough, which leaves the longer ones for tuples.
    pub fn best_fit(&self, words: Range<usize>, dwords: u32) -> Option<Location> {
        let mut best = None;
        for word in words {
            let mut free = !self.0[word];
            while free != 0 {
                let start = free.trailing_zeros();
                let length = (free >> start).trailing_ones();
                if length >= dwords && best.is_none_or(|(shortest, _)| length < shortest) {
                    best = Some((length, 64 * word as Location + start));
                }
                free &= free.wrapping_add(1 << start);
            }
        }
        best.map(|(_, start)| start)
    }
}
