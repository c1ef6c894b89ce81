//! Stops a compile from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy_ecs::prelude::*;

use crate::{Error, Result};

/// A flag that its clones share. While it is raised, a compile that watches it ends with [`Error::Cancelled`] before
/// its next system. A [`Runner`](crate::schedule::Runner) watches the one that is a resource of its world.
#[derive(Resource, Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Raises the flag. It stays raised, so that a compile which starts just too late is stopped too.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lowers the flag.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// Fails if the flag is raised.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
