//! The hash table behind common subexpressions. It is emptied several times in each compile, so that is free: an
//! entry from an earlier round counts as absent.
//!
//! A table for a large function would miss every cache. There, the first instruction to have some row as its newest
//! operand is kept beside that row instead, which is all that most rows need.

use crate::Def;

/// Room for most shaders, in a size that the nearest caches hold.
const FIRST_SIZE: usize = 4096;
const HASH_BITS: u32 = 24;
/// Rows from this one on keep their first user.
pub(super) const FIRST_FAR_ROW: usize = FIRST_SIZE / 2;
/// The tag of a place among the first users. No round has it.
const FIRST_USER: u32 = 0;

#[derive(Clone, Copy)]
struct Slot {
    /// The round above the hash.
    tag: u32,
    def: Def,
}

const EMPTY: Slot = Slot { tag: 0, def: Def::NONE };

#[derive(Default)]
pub(super) struct Available {
    slots: Vec<Slot>,
    /// One less than the number of slots in use, which is a power of two.
    mask: usize,
    /// How many more entries may be added before the table is half full.
    room: usize,
    round: u8,
    moving: Vec<Slot>,
    first_users: Vec<Def>,
}

/// Where a search ended.
#[derive(Clone, Copy)]
pub(super) struct Place {
    index: usize,
    tag: u32,
}

impl Available {
    pub(super) fn clear(&mut self) {
        self.first_users.clear();
        self.start_round(FIRST_SIZE);
    }

    fn start_round(&mut self, size: usize) {
        if self.round == u8::MAX {
            self.slots.clear();
            self.round = 0;
        }
        self.round += 1;
        if self.slots.len() < size {
            self.slots.resize(size, EMPTY);
        }
        (self.mask, self.room) = (size - 1, size / 2);
    }

    /// The entry that `is_same` accepts, if there is one, and the place that holds it or would.
    #[inline(always)]
    pub(super) fn find(&self, hash: u64, is_same: impl Fn(Def) -> bool) -> (Place, Option<Def>) {
        let tag = u32::from(self.round) << HASH_BITS | (hash >> (64 - HASH_BITS)) as u32;
        let mut index = tag as usize & self.mask;
        loop {
            let slot = self.slots[index];
            if (slot.tag ^ tag) >> HASH_BITS != 0 {
                return (Place { index, tag }, None);
            }
            if slot.tag == tag && is_same(slot.def) {
                return (Place { index, tag }, Some(slot.def));
            }
            index = (index + 1) & self.mask;
        }
    }

    /// Like [`find`](Self::find), if the first user of the newest operand settles it.
    #[inline(always)]
    pub(super) fn find_first_user(
        &self,
        operands: &[Def],
        is_same: impl Fn(Def) -> bool,
    ) -> Option<(Place, Option<Def>)> {
        let newest = operands.iter().map(|operand| operand.index()).max().filter(|&row| row != Def::NONE.index())?;
        let place = Place { index: newest.checked_sub(FIRST_FAR_ROW)?, tag: FIRST_USER };
        match self.first_users.get(place.index) {
            None | Some(&Def::NONE) => Some((place, None)),
            Some(&def) => is_same(def).then_some((place, Some(def))),
        }
    }

    /// Fills the place that the last search gave.
    #[inline(always)]
    pub(super) fn set(&mut self, place: Place, def: Def) {
        if place.tag == FIRST_USER {
            if place.index >= self.first_users.len() {
                self.first_users.resize(place.index + FIRST_SIZE / 16, Def::NONE);
            }
            self.first_users[place.index] = def;
            return;
        }
        self.slots[place.index] = Slot { tag: place.tag, def };
        self.room -= 1;
        if self.room == 0 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let mut moving = std::mem::take(&mut self.moving);
        moving.clear();
        moving.extend(self.slots[..=self.mask].iter().filter(|slot| slot.tag >> HASH_BITS == self.round.into()));
        // Entries that were replaced have used up room too, so the size follows from those that are left.
        self.start_round((4 * moving.len() + 1).next_power_of_two().max(FIRST_SIZE));
        for slot in &moving {
            let (place, _) = self.find(u64::from(slot.tag) << (64 - HASH_BITS), |_| false);
            self.set(place, slot.def);
        }
        self.moving = moving;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_last_for_one_round_whatever_their_number() {
        let hash = |key: u32| u64::from(key / 2).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut table = Available::default();
        for round in 0..600 {
            table.clear();
            let keys = 0..if round % 127 == 0 { 40_000 } else { 50 };
            for key in keys.clone() {
                let (place, found) = table.find(hash(key), |def| def.0 == key);
                assert_eq!(found, None);
                table.set(place, Def(key));
            }
            assert!(keys.into_iter().all(|key| table.find(hash(key), |def| def.0 == key).1.is_some()));
        }
    }
}
