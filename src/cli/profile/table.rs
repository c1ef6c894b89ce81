//! The cells of a profile's tables, and their layout for a terminal.

use super::measure::{Figures, Profile, Shader};
use crate::columns::aligned;
use crate::inputs::one_line;

pub const SYSTEM_COLUMNS: [&str; 10] =
    ["system", "time us", "share", "mean share", "runs", "skips", "unchanged", "rows", "added", "removed"];
pub const SHADER_COLUMNS: [&str; 7] =
    ["slowest", "stage", "time us", "input bytes", "instructions", "most in", "share"];

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn system_cells(name: &str, figures: Figures, whole_us: f64) -> Vec<String> {
    let Figures { time_us, mean_share, runs, skips, unchanged, rows, added, removed } = figures;
    let times = [name.to_owned(), format!("{time_us:.1}"), percent(time_us / whole_us), percent(mean_share)];
    times.into_iter().chain([runs, skips, unchanged, rows, added, removed].map(|count| count.to_string())).collect()
}

pub fn shader_cells(profile: &Profile, shader: &Shader) -> Vec<String> {
    let (Shader { name, stage, input_bytes, instructions, .. }, (system, share)) = (shader, profile.dearest(shader));
    let (time, [bytes, instructions]) =
        (format!("{:.1}", shader.time_us()), [input_bytes, instructions].map(usize::to_string));
    vec![name.clone(), (*stage).into(), time, bytes, instructions, system.into(), percent(share)]
}

pub fn summary(profile: &Profile) -> String {
    let (shaders, target, unprofiled) = (profile.shaders.len(), profile.config.backend_name(), profile.unprofiled_us());
    let (plural, share) = (if shaders == 1 { "" } else { "s" }, percent(profile.total().time_us / unprofiled));
    format!("{shaders} shader{plural} for {target}: {unprofiled:.1} us unprofiled, of which the rows add up to {share}")
}

/// A stage's row comes before those of its systems.
pub fn systems(profile: &Profile) -> String {
    let (total, mut rows) = (profile.total(), vec![SYSTEM_COLUMNS.map(String::from).to_vec()]);
    for (name, places) in profile.stages() {
        rows.push(system_cells(&format!("[{}]", one_line(name)), profile.sum(places.clone()), total.time_us));
        rows.extend(
            profile.systems[places].iter().map(|(place, it)| system_cells(place.system.name, *it, total.time_us)),
        );
    }
    rows.push(system_cells("[all]", total, total.time_us));
    format!("{}{}\n", aligned(&rows), summary(profile))
}

pub fn slowest(profile: &Profile, count: usize) -> String {
    let rows = profile.slowest().into_iter().take(count).map(|shader| shader_cells(profile, shader));
    aligned(&Vec::from_iter([SHADER_COLUMNS.map(String::from).to_vec()].into_iter().take(count).chain(rows)))
}
