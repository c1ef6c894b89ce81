//! Feeds damaged input to the parsers and to the whole compiler. `docs/limits.md` says how to run it.

mod damage;
mod harness;
mod seeds;

pub use damage::{damage, stretch};
pub use harness::{Harness, Subject};
pub use seeds::seeds;

/// No input may need more stack than this, or more memory than that.
pub const STACK_BYTES: usize = 256 << 10;
pub const MEMORY_BYTES: u64 = 1 << 30;
