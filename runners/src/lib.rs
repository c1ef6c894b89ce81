//! Executes shaders compiled by Tepui.

pub mod dispatch;
pub mod emulator;
pub mod interp;
pub mod load;
pub mod random;
pub mod recorded;
