//! Executes shaders compiled by Tepui.

pub mod cuda;
pub mod device;
pub mod dispatch;
pub mod draw;
pub mod emulator;
pub mod interp;
pub mod load;
mod matrix;
pub mod random;
pub mod recorded;
pub mod sampler;
pub mod script;
pub mod simulator;
pub mod vulkan;

pub use tepui_core::texel;
