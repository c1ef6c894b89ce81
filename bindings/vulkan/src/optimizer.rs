//! Optimises modules for any number of threads.

use tepui::{Config, Options, Pool, Target};

use crate::log;
use crate::recorder::name_of;

pub struct Optimizer {
    /// A pool, since a compiler for each thread would outlive the device.
    pool: Pool,
    logs_all: bool,
}

impl Optimizer {
    pub fn from_environment() -> Optimizer {
        let logs_all = std::env::var_os("TEPUI_LAYER_LOG").is_some_and(|value| value == "all");
        Optimizer { pool: Pool::new(Config::new(Target::Spirv)).expect("the default schedule is sound"), logs_all }
    }

    /// Nothing, if the driver must have the module as it is.
    pub fn optimize(&self, code: &[u8]) -> Option<Vec<u32>> {
        match self.pool.with_compiler(None, |it| it.optimize(code, &Options::default()).map(<[u32]>::to_vec)) {
            Ok(words) => {
                if self.logs_all {
                    log(&format!("optimised {}: {} to {} bytes", name_of(code), code.len(), 4 * words.len()));
                }
                Some(words)
            }
            Err(reason) => {
                pass_through(code, &reason.to_string());
                None
            }
        }
    }
}

pub fn pass_through(code: &[u8], reason: &str) {
    log(&format!("passed through {}: {reason}", name_of(code)));
}
