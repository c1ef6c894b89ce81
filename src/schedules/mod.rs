//! The schedules that come with the compiler. Each joins the stages of the front end, the systems and a target.

use crate::{Schedule, Target};

/// The schedules that [`named_schedule`] knows.
pub const SCHEDULE_NAMES: [&str; 5] = ["default", "fast", "specialize-late", "force-spill", "frontend"];

/// What `fast` leaves out of a target's default schedule.
const SLOW_SYSTEMS: [&str; 6] =
    ["opt_alias_guard", "opt_licm", "opt_pack_16", "rdna_sink", "rdna_schedule", "rdna_pair"];

/// The first stage of a default schedule, in TOML.
pub const READ_STAGE: &str = include_str!("default.toml");
/// The stages that lead from there to scalar code with explicit addresses.
pub const LOWERING_STAGES: &str = tepui_systems::SCHEDULE;

/// One of [`SCHEDULE_NAMES`].
pub fn named_schedule(name: &str, target: Target) -> Option<Schedule> {
    Some(schedule_text(name, target)?.parse().expect("the schedules that come with the compiler parse"))
}

/// A named schedule in TOML, as a start for one's own.
pub fn schedule_text(name: &str, target: Target) -> Option<String> {
    const ASSIGN: &str = r#""rdna_assign_registers""#;
    let backend = target.backend();
    match name {
        "default" => Some(backend.schedule()),
        "frontend" => Some(include_str!("frontend.toml").to_owned()),
        _ if backend.is_verbatim() => None,
        "fast" => Some(SLOW_SYSTEMS.iter().fold(backend.schedule(), |text, name| {
            text.replace(&format!("    \"{name}\",\n"), "").replace(&format!("\"{name}\", "), "")
        })),
        "specialize-late" => Some(backend.schedule().replace(READ_STAGE, include_str!("specialize_late.toml"))),
        "force-spill" if backend.schedule().contains(ASSIGN) => {
            Some(backend.schedule().replace(ASSIGN, &format!("{{ name = {ASSIGN}, sgprs = 24, vgprs = 24 }}")))
        }
        _ => None,
    }
}
