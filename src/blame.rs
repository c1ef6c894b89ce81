//! Traces an error to an instruction.

use tepui_core::{Error, View};
use tepui_frontend::{Blame, Source, failed_position};

use crate::{Config, Goal, Options};

impl Config {
    /// The instruction of a module that a compile with these options fails at, with its source line. It costs two
    /// more compiles, and so no compile pays for keeping track. There is none if no one instruction is the cause.
    pub fn blame(&self, spirv: &[u8], options: &Options) -> Option<Blame> {
        let mut source = Source::default();
        source.load(spirv).ok()?;
        let mut compiler = self.compiler().ok()?;
        let error = compiler.run(spirv, options, Goal::Code, |_| Ok(())).err()?;
        if let Some(position) = failed_position(&compiler.world) {
            return source.blame(position);
        }
        if matches!(error, Error::Limit(_)) {
            return None;
        }
        let mut schedule = self.schedule().clone();
        let reader = schedule.stages.iter_mut().flat_map(|stage| &mut stage.systems).next()?;
        reader.options.insert("source_lines".to_owned(), true.into());
        let mut compiler = self.clone().with_schedule(schedule).compiler().ok()?;
        let again = compiler.run(&source.with_positions_as_lines()?, options, Goal::Code, |_| Ok(()));
        let line = compiler.shader().functions.iter().find_map(|code| code.blamed_line());
        source.blame(line.filter(|_| again == Err(error))?.line as usize)
    }
}
