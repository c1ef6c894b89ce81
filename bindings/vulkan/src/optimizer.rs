//! Optimises modules for any number of threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use tepui::{Compiler, Options, Target};

use crate::recorder::name_of;
use crate::{lock, log};

pub struct Optimizer {
    /// A pool, since a compiler for each thread would outlive the device.
    idle: Mutex<Vec<Compiler>>,
    logs_all: bool,
}

impl Optimizer {
    pub fn from_environment() -> Optimizer {
        let logs_all = std::env::var_os("TEPUI_LAYER_LOG").is_some_and(|value| value == "all");
        Optimizer { idle: Mutex::default(), logs_all }
    }

    /// Nothing, if the driver must have the module as it is.
    pub fn optimize(&self, code: &[u8]) -> Option<Vec<u32>> {
        let result = catch_unwind(AssertUnwindSafe(|| {
            let idle = lock(&self.idle).pop();
            let mut compiler = idle.unwrap_or_else(|| Compiler::new(Target::Spirv));
            let result = compiler.optimize(code, &Options::default()).map(<[u32]>::to_vec);
            lock(&self.idle).push(compiler);
            result.map_err(|error| error.to_string())
        }));
        match result.unwrap_or_else(|_| Err("the compiler panicked".to_owned())) {
            Ok(words) => {
                if self.logs_all {
                    log(&format!("optimised {}: {} to {} bytes", name_of(code), code.len(), 4 * words.len()));
                }
                Some(words)
            }
            Err(reason) => {
                pass_through(code, &reason);
                None
            }
        }
    }
}

pub fn pass_through(code: &[u8], reason: &str) {
    log(&format!("passed through {}: {reason}", name_of(code)));
}
