//! Register allocation. Its three systems repeat until nothing has to be spilled.

pub mod assign;
mod coarse;
mod file;
pub mod liveness;
pub mod spill;
mod victims;
