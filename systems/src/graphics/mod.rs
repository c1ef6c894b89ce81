//! Systems that turn pipeline state into code, for hardware that lacks the fixed function.
//!
//! All but `lower_tex` run after `lower_system_values` and `lower_io`. Some leave private variables for `lower_vars_to_ssa`.

mod blend_state;
mod interface;
mod lower_blend;
mod lower_clip;
mod lower_multiview;
mod lower_point_size;
mod lower_tex;
mod lower_two_sided_color;
mod lower_wpos_ytransform;
mod texture_view;

pub(crate) use interface::before_export;
pub use lower_blend::lower_blend;
pub use lower_clip::lower_clip;
pub use lower_multiview::lower_multiview;
pub use lower_point_size::lower_point_size;
pub use lower_tex::lower_tex;
pub use lower_two_sided_color::lower_two_sided_color;
pub use lower_wpos_ytransform::lower_wpos_ytransform;
