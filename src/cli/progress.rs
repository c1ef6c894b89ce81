//! A bar on standard error for a batch that takes a while, if that is a terminal.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// A batch that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Progress {
    bar: Option<ProgressBar>,
    start: Instant,
}

impl Progress {
    pub fn new(items: usize) -> Progress {
        let bar = (items > 1 && std::io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left").expect("a sound template");
            let bar = ProgressBar::with_draw_target(Some(items as u64), ProgressDrawTarget::hidden());
            bar.with_style(style).with_finish(ProgressFinish::AndClear)
        });
        Progress { bar, start: Instant::now() }
    }

    /// Counts an item as done.
    pub fn advance(&self) {
        if let Some(bar) = &self.bar {
            if bar.is_hidden() && self.start.elapsed() > PATIENCE {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(1);
        }
    }

    /// Takes the bar away while something is printed.
    pub fn print<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
