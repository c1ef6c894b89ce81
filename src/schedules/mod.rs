//! The schedules that come with the compiler. Each joins the stages of the front end, the systems and a target.

use crate::{Schedule, Target};

pub const SCHEDULE_NAMES: [&str; 4] = ["default", "specialize-late", "force-spill", "frontend"];

/// One of [`SCHEDULE_NAMES`].
pub fn named_schedule(name: &str, target: Target) -> Option<Schedule> {
    Some(schedule_text(name, target)?.parse().expect("the schedules that come with the compiler parse"))
}

/// A named schedule in TOML, as a start for one's own.
pub fn schedule_text(name: &str, target: Target) -> Option<String> {
    let reader = match name {
        _ if target == Target::Spirv && name != "frontend" => {
            return (name == "default").then(|| tepui_spirv::Recipe::default().schedule());
        }
        "default" | "force-spill" => include_str!("default.toml"),
        "specialize-late" => include_str!("specialize_late.toml"),
        "frontend" => return Some(include_str!("frontend.toml").to_owned()),
        _ => return None,
    };
    let [before, after] = target.stages(name == "force-spill");
    Some([reader, &before, tepui_systems::SCHEDULE, &after].join("\n"))
}
