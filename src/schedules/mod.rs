//! The schedules that come with the compiler. Each joins the stages of the front end, the systems and a target.

use crate::{Schedule, Target};

const READERS: [(&str, &str); 2] =
    [("default", include_str!("default.toml")), ("specialize-late", include_str!("specialize_late.toml"))];

pub const SCHEDULE_NAMES: [&str; 2] = [READERS[0].0, READERS[1].0];

/// One of [`SCHEDULE_NAMES`].
pub fn named_schedule(name: &str, target: Target) -> Option<Schedule> {
    Some(schedule_text(name, target)?.parse().expect("the schedules that come with the compiler parse"))
}

/// A named schedule in TOML, as a start for one's own.
pub fn schedule_text(name: &str, target: Target) -> Option<String> {
    let (_, reader) = READERS.iter().find(|(known, _)| *known == name)?;
    let [before, after] = target.stages();
    Some([reader, before, tepui_systems::SCHEDULE, after].join("\n"))
}
