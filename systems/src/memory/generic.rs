//! Generic pointers, whose top two bits say which memory the other 62 are an address in.

use tepui_core::shader::Modes;
use tepui_core::{Builder, Def};

use super::address::Address;

/// An address in one kind of memory, as a generic one.
pub fn tagged(b: &mut Builder, address: Address, modes: Modes) -> Address {
    let tag = Modes::GENERIC_TAGS.iter().find(|(memory, _)| memory.contains(modes));
    let Some(&(_, tag)) = tag.filter(|_| !address.is_64_bit) else { return address };
    let offset = address.offset(b);
    Address { dynamic: Some(b.pack64(offset, tag << 30)), constant: 0, is_64_bit: true, ..address }
}

/// Whether an address, which is known to be in one of `possible`, is in one of `wanted`.
pub fn is_in(b: &mut Builder, address: Def, possible: Modes, mut wanted: Modes) -> Def {
    if wanted.intersects(Modes::LOCAL) {
        wanted |= Modes::LOCAL;
    }
    if !possible.is_generic() || wanted.contains(possible) {
        return b.bool(possible.intersects(wanted));
    }
    // Global memory has two tags, so it is tested for by ruling out the others.
    let is_negated = (possible & wanted).contains(Modes::GLOBAL);
    let tested = if is_negated { possible - wanted } else { possible & wanted };
    let mut found = b.bool(false);
    for (_, tag) in Modes::GENERIC_TAGS.into_iter().filter(|(memory, _)| memory.intersects(tested)) {
        let high = b.high32(address);
        let top = b.ushr(high, 30);
        let matches = b.ieq(top, tag);
        found = b.or(found, matches);
    }
    if is_negated { b.not(found) } else { found }
}
