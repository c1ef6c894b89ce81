//! Finds a place in a schedule for each system, so that it is timed on what it would really be given.

use tepui::ir::schedule::{Entry, Stage};
use tepui::{Config, Schedule, Target};

use crate::{Case, INPUTS};

/// Every system of every target, on each input for which it is not skipped. The two that read a module only come together.
pub fn cases() -> Vec<Case> {
    let (mut cases, mut seen) = (Vec::new(), Vec::new());
    for target in [Target::Gfx1100, Target::Ptx, Target::Spirv] {
        let default = Config::new(target);
        let entries = Vec::from_iter(default.schedule().stages.iter().flat_map(|stage| &stage.systems));
        for system in target.systems().into_iter().flatten() {
            if seen.contains(&system.name) {
                continue;
            }
            seen.push(system.name);
            // One that the default schedule lacks is tried before each of its systems, and at the end.
            let own = entries.iter().position(|entry| entry.name == system.name);
            let plain = Entry { name: system.name.into(), options: Default::default() };
            let (entry, places) = own.map_or((&plain, 2..=entries.len()), |place| (entries[place], place..=place));
            for (input, spirv) in &*INPUTS {
                let mut chosen = None;
                for place in places.clone() {
                    let schedule = ending_with(default.schedule(), place, entry);
                    let (name, untimed) = (format!("{} {input}", system.name), schedule.stages.len() - 1);
                    let case = Case { name, config: default.clone().with_schedule(schedule), untimed, spirv };
                    match case.try_out() {
                        Some(true) => {
                            chosen = Some(case);
                            break;
                        }
                        Some(false) => chosen = chosen.or(Some(case)),
                        None => {}
                    }
                }
                cases.extend(chosen);
            }
        }
    }
    cases
}

/// The first systems of a schedule, and then a stage with this one.
fn ending_with(schedule: &Schedule, count: usize, entry: &Entry) -> Schedule {
    let mut schedule = schedule.clone();
    schedule.truncate(count);
    schedule.stages.push(Stage { name: "timed".into(), repeat: false, systems: vec![entry.clone()] });
    schedule
}
