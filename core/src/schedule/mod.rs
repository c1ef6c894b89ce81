//! Schedules: which systems run, in what order and with what options. A schedule is data, written in TOML:
//!
//! ```toml
//! [[stage]]
//! name = "variables"
//! repeat = true # until nothing changes
//! systems = ["split_var_copies", { name = "remove_dead_variables", modes = ["function"] }]
//! ```

mod registry;
mod runner;

use std::str::FromStr;

pub use registry::{IntoPass, Options, Pass, SystemInfo, TableName};
pub use runner::{Report, Runner};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, invalid};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    #[serde(default, rename = "stage")]
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: String,
    /// Whether the systems run again until none of them changes anything.
    #[serde(default)]
    pub repeat: bool,
    pub systems: Vec<Entry>,
}

/// A system and its options. It is written as a name, or as a table that has a `name`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Entry {
    pub name: String,
    pub options: Options,
}

impl TryFrom<toml::Value> for Entry {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Entry, Self::Error> {
        let (name, options) = match value {
            toml::Value::Table(mut options) => (options.remove("name"), options),
            name => (Some(name), Options::new()),
        };
        match name {
            Some(toml::Value::String(name)) => Ok(Entry { name, options }),
            _ => Err("a system is a name, or a table that has a `name`"),
        }
    }
}

impl Schedule {
    /// The line of each system in the text of a schedule, in order.
    pub fn lines(text: &str) -> Result<Vec<usize>> {
        #[derive(Deserialize)]
        struct Stages {
            #[serde(default)]
            stage: Vec<Systems>,
        }
        #[derive(Deserialize)]
        struct Systems {
            systems: Vec<toml::Spanned<toml::Value>>,
        }
        let systems = from_toml::<Stages>(text, "schedule")?.stage.into_iter().flat_map(|stage| stage.systems);
        let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        Ok(systems.map(|system| 1 + breaks.partition_point(|&at| at < system.span().start)).collect())
    }

    /// Keeps the first systems, and every stage.
    pub fn truncate(&mut self, mut systems: usize) {
        for stage in &mut self.stages {
            stage.systems.truncate(systems);
            systems -= stage.systems.len();
        }
    }

    /// Has the first system, which reads the module, keep its source lines.
    pub fn keep_source_lines(&mut self) {
        if let Some(reader) = self.stages.iter_mut().flat_map(|stage| &mut stage.systems).next() {
            reader.options.insert("source_lines".to_owned(), true.into());
        }
    }

    /// Runs a system, without options, just before the first run of another.
    pub fn insert_before(&mut self, later: &str, system: &str) -> Result<()> {
        for stage in &mut self.stages {
            if let Some(position) = stage.systems.iter().position(|entry| entry.name == later) {
                stage.systems.insert(position, Entry { name: system.to_owned(), options: Options::new() });
                return Ok(());
            }
        }
        Err(invalid!("the schedule has no system `{later}`"))
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Schedule> {
        from_toml(text, "schedule")
    }
}

/// Reads a file of settings. An error gives its line, and says what the file is.
pub fn from_toml<T: serde::de::DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        invalid!("line {line} of the {what}: {}", error.message().trim_end())
    })
}
