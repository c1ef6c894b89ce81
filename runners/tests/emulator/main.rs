//! The emulator against what we did not write, and its own strictness.

mod assembly;
mod clang;
mod pseudocode;
mod stages;
mod strictness;
