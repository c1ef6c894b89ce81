//! What stays the same from one compile to the next.

use std::sync::{Arc, OnceLock};

use tepui_core::schedule::{Entry, SystemInfo};
use tepui_core::{Result, invalid};

use crate::{BACKEND, Backend, Compiler, Input, Key, Options, Schedule, Target};

/// The systems that make a shader, which every other system needs.
const READERS: [&str; 2] = ["read_declarations", "read_functions"];

/// A back end, a schedule, and any systems of the driver's own. Its clones are cheap.
#[derive(Clone)]
pub struct Config {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) schedule: Arc<Schedule>,
    pub(crate) systems: Vec<&'static [SystemInfo]>,
    key: OnceLock<Key>,
}

pub(crate) fn systems_of(backend: &dyn Backend) -> Vec<&'static [SystemInfo]> {
    vec![tepui_frontend::SYSTEMS, tepui_systems::SYSTEMS, backend.systems()]
}

impl Config {
    /// A target with its default schedule.
    pub fn new(target: Target) -> Config {
        Config::by_default(target.backend()).expect("the schedules that come with the compiler parse")
    }

    /// A back end of the driver's own, with its default schedule. Fails if that does not parse.
    pub fn for_backend(backend: impl Backend + 'static) -> Result<Config> {
        Config::by_default(Arc::new(backend))
    }

    fn by_default(backend: Arc<dyn Backend>) -> Result<Config> {
        let schedule = backend.schedule().parse()?;
        Ok(Config::of(backend, schedule))
    }

    /// A target with another schedule.
    pub fn of_target(target: Target, schedule: Schedule) -> Config {
        Config::of(target.backend(), schedule)
    }

    fn of(backend: Arc<dyn Backend>, schedule: Schedule) -> Config {
        Config { systems: systems_of(&*backend), backend, schedule: Arc::new(schedule), key: OnceLock::new() }
    }

    /// Lets the schedule name these systems too. One that has the name of an earlier system takes its place.
    pub fn with_systems(mut self, systems: &'static [SystemInfo]) -> Config {
        self.systems.insert(0, systems);
        Config { key: OnceLock::new(), ..self }
    }

    /// Replaces the schedule.
    pub fn with_schedule(self, schedule: Schedule) -> Config {
        Config { schedule: Arc::new(schedule), key: OnceLock::new(), ..self }
    }

    /// The schedule, as a start for another.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Fails if the schedule names a system or an option that does not exist, or does not start by reading.
    pub fn compiler(&self) -> Result<Compiler> {
        Compiler::of(self.clone())
    }

    /// The key that a compile would give its result, for a look in a cache before it.
    pub fn key<'a>(&self, input: impl Into<Input<'a>>, options: &Options) -> Key {
        let content = match input.into() {
            Input::Bytes(bytes) => Key::of_bytes(bytes),
            Input::Module(module) => module.key,
        };
        Key::of(&(self.own_key(), content, options))
    }

    pub(crate) fn own_key(&self) -> Key {
        *self.key.get_or_init(|| self.key_of_stages(self.schedule.stages.len()))
    }

    /// Stands for all that decides what the first stages do.
    pub(crate) fn key_of_stages(&self, count: usize) -> Key {
        let added = &self.systems[..self.systems.len() - systems_of(&*self.backend).len()];
        let added: Vec<_> = added.iter().copied().flatten().map(|system| (system.name, system.summary)).collect();
        Key::of(&(env!("CARGO_PKG_VERSION"), self.backend.name(), added, &self.schedule.stages[..count]))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.schedule.stages.iter().flat_map(|stage| &stage.systems)
    }

    /// How many stages work on the IR.
    pub(crate) fn ir_stages(&self) -> usize {
        self.schedule.stages.iter().take_while(|stage| stage.name != BACKEND).count()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let names = self.entries().map(|entry| entry.name.as_str());
        if !names.clone().take(2).eq(READERS) || names.skip(2).any(|name| READERS.contains(&name)) {
            return Err(invalid!("a schedule starts with `{}` and `{}`, and runs them once", READERS[0], READERS[1]));
        }
        let is_verbatim = self.entries().next().and_then(|entry| entry.options.get("verbatim")?.as_bool());
        if is_verbatim == Some(true) && !self.backend.is_verbatim() {
            return Err(invalid!("a module that is read verbatim can only be written as SPIR-V"));
        }
        self.check_phases()
    }

    /// Otherwise a system would work on tables that are stale, or that an earlier compile left.
    fn check_phases(&self) -> Result<()> {
        let (own, phases) = (self.backend.systems(), self.backend.phases());
        let (mut unconfigured, mut current) = (self.backend.configure(), 0);
        let rounds = self
            .schedule
            .stages
            .iter()
            .flat_map(|stage| std::iter::repeat_n(&stage.systems, 1 + usize::from(stage.repeat)));
        for name in rounds.flatten().map(|entry| entry.name.as_str()) {
            unconfigured = unconfigured.filter(|&configure| configure != name);
            let Some(place) = own.iter().position(|info| info.name == name) else {
                current = if tepui_systems::SYSTEMS.iter().any(|info| info.name == name) { 0 } else { current };
                continue;
            };
            let needed = own[..place].iter().filter(|info| phases.contains(&info.name)).count();
            if let Some(missing) = unconfigured.or((current < needed).then(|| phases[current])) {
                return Err(invalid!("the schedule must run `{missing}` before `{name}`, and after any earlier work"));
            }
            current = needed + usize::from(phases.contains(&name));
        }
        Ok(())
    }
}
