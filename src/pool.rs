//! Compilers for any number of threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use tepui_core::{Cancel, Error, Result};

#[cfg(feature = "rdna")]
use crate::Linker;
use crate::{Compiled, Compiler, Config, Input, Options};

/// Lends a warm [`Compiler`] to each call, from any thread. It holds as many as have been in use at once, and starts
/// no thread itself. A panic becomes that call's [`Error::Internal`], and its compiler is dropped.
pub struct Pool {
    config: Config,
    compilers: Idle<Compiler>,
    #[cfg(feature = "rdna")]
    linkers: Idle<Linker>,
}

impl Pool {
    /// Fails as [`Config::compiler`] does.
    pub fn new(config: Config) -> Result<Pool> {
        Ok(Pool {
            compilers: Idle(Mutex::new(vec![config.compiler()?])),
            #[cfg(feature = "rdna")]
            linkers: Idle(Mutex::default()),
            config,
        })
    }

    /// What it was made from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Like [`Compiler::build`].
    pub fn build<'a>(&self, input: impl Into<Input<'a>>, options: &Options) -> Result<Compiled> {
        self.with_compiler(None, |compiler| compiler.build(input, options))
    }

    /// Compiles a batch, in rayon's current thread pool: by default that is on all cores. The results are in the order
    /// of the jobs, and one failure does not stop the rest.
    #[cfg(feature = "batch")]
    pub fn build_all(&self, jobs: &[(Input, &Options)], cancel: Option<&Cancel>) -> Vec<Result<Compiled>> {
        use rayon::prelude::*;
        let build = |&(input, options): &(Input, _)| self.with_compiler(cancel, |it| it.build(input, options));
        // Shaders differ a thousandfold in size, so each is a task of its own.
        jobs.par_iter().with_max_len(1).map(build).collect()
    }

    /// Lends a compiler that watches `cancel`.
    pub fn with_compiler<T, E: From<Error>>(
        &self,
        cancel: Option<&Cancel>,
        work: impl FnOnce(&mut Compiler) -> Result<T, E>,
    ) -> Result<T, E> {
        self.compilers.lend(
            || self.config.compiler(),
            |compiler| {
                compiler.watch(cancel);
                work(compiler)
            },
        )
    }

    /// Like [`Linker::build`].
    #[cfg(feature = "rdna")]
    pub fn link(&self, shaders: [(Input, &Options); 2], cancel: Option<&Cancel>) -> Result<[Compiled; 2]> {
        self.linkers.lend(
            || Linker::with_config(&self.config),
            |linker| {
                linker.watch(cancel);
                linker.build(shaders)
            },
        )
    }
}

struct Idle<T>(Mutex<Vec<T>>);

impl<T> Idle<T> {
    fn lend<R, E: From<Error>>(
        &self,
        make: impl FnOnce() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<R, E>,
    ) -> Result<R, E> {
        let list = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let idle = list().pop();
        catch_panic(|| {
            let mut lent = idle.map_or_else(make, Ok)?;
            let outcome = work(&mut lent);
            list().push(lent);
            outcome
        })
    }
}

/// Turns a panic into an [`Error::Internal`] with its message. Whatever `work` was changing must not be used again.
pub fn catch_panic<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("no message").replace(char::is_control, " ");
        Err(Error::Internal(format!("the compiler panicked: {message}")).into())
    })
}
