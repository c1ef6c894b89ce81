//! Reads a module once, to be specialised many times.

use tepui_core::schedule::{Entry, Schedule, Stage as ScheduleStage};
use tepui_core::shader::{Snapshot, Stage};
use tepui_core::{Error, Result, invalid};
use tepui_frontend::Source;

use crate::{Compiler, Config, Key, Options};

/// The systems that need neither the constants' values nor the target, and that leave the interface alone.
const EARLY_SYSTEMS: [&str; 3] = ["lower_matrices", "inline_functions", "lower_vars_to_ssa"];
/// The systems that do as well after those as before them.
const INDIFFERENT_SYSTEMS: [&str; 6] = [
    "lower_memcpy",
    "opt_constant_vars",
    "lower_io_to_temporaries",
    "split_var_copies",
    "lower_var_copies",
    "lower_system_values",
];

/// An entry point that has been read, and optimised as far as it can be without its specialisation constants.
///
/// [`Compiler::build`] takes it in place of bytes, on any thread, if the compiler has the reader's [`Config`].
pub struct Module {
    content: Content,
    entry: Option<String>,
    stage: Option<Stage>,
    config: Key,
    pub(crate) key: Key,
    /// The size of what it was read from.
    pub(crate) bytes: usize,
}

enum Content {
    Ir(Box<Snapshot>),
    /// It cannot be read without the values, or is IR already.
    Bytes(Vec<u8>),
}

impl Module {
    /// Whether any work has been saved. If not, each compile starts from the bytes. That is so for the SPIR-V back end,
    /// and where a constant decides something that the IR cannot leave open, such as the size of a cluster.
    pub fn is_prepared(&self) -> bool {
        matches!(self.content, Content::Ir(_))
    }
}

impl Compiler {
    /// Reads the entry point that the options name. Their other fields are left to each compile.
    pub fn read(&mut self, spirv: &[u8], options: &Options) -> Result<Module> {
        let (entry, stage) = (options.entry.clone(), options.stage);
        let options = Options { entry: entry.clone(), stage, ..Options::default() };
        self.start(spirv.into(), &options, stage, 0)?;
        let is_ir = self.world.resource::<Source>().is_read;
        let prepared =
            if is_ir || self.config.backend.is_verbatim() { Ok(None) } else { self.prepare(spirv, &options) };
        let content = match prepared {
            Ok(Some(snapshot)) => Content::Ir(Box::new(snapshot)),
            // The values may make the cause dead code.
            Ok(None) | Err(Error::Unsupported(_) | Error::Limit(_)) => Content::Bytes(spirv.to_vec()),
            Err(error) => return Err(error),
        };
        let key = Key::of(&("read once", Key::of_bytes(spirv), &entry, stage));
        Ok(Module { content, entry, stage, config: self.config.own_key(), key, bytes: spirv.len() })
    }

    fn prepare(&mut self, spirv: &[u8], options: &Options) -> Result<Option<Snapshot>> {
        if self.reader.is_none() {
            let Some(schedule) = early_schedule(&self.config) else { return Ok(None) };
            self.reader = Some(Box::new(self.config.clone().with_schedule(schedule).compiler()?));
        }
        let reader = self.reader.as_mut().expect("it has just been made");
        reader.watch(self.world.get_resource());
        let snapshot = reader.lower(spirv, options).map(|shader| Some(Snapshot::new(&shader)));
        reader.shed();
        snapshot
    }

    /// Returns the stage to begin with.
    pub(crate) fn load_module(&mut self, module: &Module, options: &Options) -> Result<usize> {
        if module.config != self.config.own_key() {
            return Err(invalid!("the module was read for another back end or schedule"));
        }
        let (entry, stage) = match &module.content {
            Content::Ir(snapshot) => (Some(&snapshot.info().entry_name), Some(snapshot.info().stage)),
            Content::Bytes(_) => (module.entry.as_ref(), module.stage),
        };
        if options.entry.as_ref().zip(entry).is_some_and(|(asked, read)| asked != read)
            || options.stage.zip(stage).is_some_and(|(asked, read)| asked != read)
        {
            return Err(invalid!("a module's entry point is chosen when it is read"));
        }
        match &module.content {
            Content::Ir(snapshot) => {
                snapshot.restore(&mut self.world, self.shader);
                Ok(0)
            }
            Content::Bytes(bytes) => {
                let mut source = self.world.resource_mut::<Source>();
                source.entry = source.entry.take().or_else(|| module.entry.clone());
                source.stage = source.stage.or(module.stage);
                self.load(bytes, options)
            }
        }
    }
}

/// The readers, and the early systems as far as the first that may expect what they remove. There is none for a
/// schedule that never specialises.
fn early_schedule(config: &Config) -> Option<Schedule> {
    config.entries().nth(2).filter(|entry| entry.name == "specialize")?;
    let mut systems: Vec<Entry> = config.entries().take(2).cloned().collect();
    systems[0].options.insert("specialize".to_owned(), false.into());
    let is_indifferent = |name: &str| INDIFFERENT_SYSTEMS.contains(&name) || Some(name) == config.backend.configure();
    let rest = config.entries().skip(3).filter(|entry| !is_indifferent(&entry.name));
    systems.extend(rest.take_while(|entry| EARLY_SYSTEMS.contains(&&*entry.name)).cloned());
    let tidying =
        "[[stage]]\nname = 'tidy'\nsystems = [{ name = 'remove_dead_variables', modes = ['function'] }, 'opt_dce']";
    let mut schedule: Schedule = tidying.parse().expect("the schedules that come with the compiler parse");
    schedule.stages.insert(0, ScheduleStage { name: "read".to_owned(), repeat: false, systems });
    Some(schedule)
}
