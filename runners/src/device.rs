//! What a test case needs from whatever executes it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::dispatch::Dispatch;
use crate::draw::{Draw, GraphicsPipeline};

/// A shader, and the choices made for it. A compute pipeline is no more than that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pipeline {
    pub spirv: Vec<u8>,
    pub entry: String,
    pub spec_constants: BTreeMap<u32, u32>,
    /// The subgroup sizes at which the case is valid. Empty if it is valid at any.
    pub subgroup_sizes: Vec<u32>,
    /// Whether every subgroup must be full.
    pub full_subgroups: bool,
    /// Whether the case relies on robust buffer access.
    pub robust: bool,
}

/// Why a case did not pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// It needs a feature, named here, that the runner or the device lacks.
    #[error("{0}")]
    Skip(String),
    #[error("{0}")]
    Fail(String),
}

impl Stop {
    pub fn fail(reason: impl ToString) -> Stop {
        Stop::Fail(reason.to_string())
    }

    /// Says where a failure happened.
    pub fn at(self, place: impl std::fmt::Display) -> Stop {
        match self {
            Stop::Fail(reason) => Stop::Fail(format!("{place}: {reason}")),
            skip => skip,
        }
    }

    pub fn unsupported(feature: impl std::fmt::Display) -> Stop {
        Stop::Skip(format!("unsupported: {feature}"))
    }
}

/// How often a device that keeps time runs each dispatch. The least time counts.
pub const TIMED_RUNS: u32 = 5;

pub trait Device {
    /// Leaves the results in the dispatch's memory. The same pipeline often comes several times in a row.
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop>;

    /// Leaves the targets, and whatever the shaders store, in the memory of `resources`.
    fn draw(&mut self, _pipeline: &GraphicsPipeline, _draw: &Draw, _resources: &mut Dispatch) -> Result<(), Stop> {
        Err(Stop::unsupported("drawing"))
    }

    /// How long the dispatches and draws so far have taken by the device's own clock, if it has been asked to keep time.
    fn time(&self) -> Duration {
        Duration::ZERO
    }
}

impl Pipeline {
    /// This pipeline as a line of the lists that `tepui compile -l` reads, if its module is in `file`.
    pub fn list_line(&self, file: &str, subgroup_size: u32) -> String {
        let constants: Vec<_> = self.spec_constants.iter().map(|(id, value)| format!("{id}={value}")).collect();
        format!("{file}\t{}\t{subgroup_size}\n", constants.join(","))
    }

    /// The size to run at on a device that offers these, the preferred one first.
    pub fn subgroup_size(&self, offered: &[u32]) -> Result<u32, Stop> {
        let valid = &self.subgroup_sizes;
        let size = offered.iter().copied().find(|size| valid.is_empty() || valid.contains(size));
        size.ok_or_else(|| Stop::Skip(format!("its result holds only for subgroups of {valid:?}")))
    }
}
