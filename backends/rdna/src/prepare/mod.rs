//! What the back end decides and finds out while the shader is still IR.

mod bindings;
pub mod configure;
pub mod divergence;
pub mod lower_ops;
pub mod survey;
