//! Systems that spread cooperative matrices over the lanes of a subgroup.

mod handles;
mod layout;
mod lower_cooperative_lengths;
mod lower_cooperative_matrices;

pub use lower_cooperative_lengths::lower_cooperative_lengths;
pub use lower_cooperative_matrices::lower_cooperative_matrices;
