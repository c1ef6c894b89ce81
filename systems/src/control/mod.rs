//! Systems that change control flow.

mod inline_functions;
mod opt_dce;
mod trip_count;
mod unroll_loops;
mod opt_licm;

pub use inline_functions::inline_functions;
pub use opt_dce::opt_dce;
pub use unroll_loops::unroll_loops;
pub use opt_licm::opt_licm;
