//! Systems that change control flow.

mod inline_functions;
mod opt_dce;
mod opt_licm;
mod trip_count;
mod unroll_loops;

pub use inline_functions::inline_functions;
pub use opt_dce::opt_dce;
pub use opt_licm::opt_licm;
pub use unroll_loops::unroll_loops;
