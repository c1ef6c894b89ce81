//! A profile in Chrome's format for trace events, which Perfetto opens.

use serde_json::{Value, json};

use super::measure::{Profile, Run};

/// Shaders follow each other, with stages nested in them and systems in those. Each system has its least time, so the
/// trace shows no one real compile.
pub fn events(profile: &Profile) -> Value {
    let name = format!("tepui {}", profile.config.backend_name());
    let mut events = vec![json!({ "ph": "M", "name": "process_name", "pid": 1, "args": { "name": name } })];
    // In whole nanoseconds, so that no slice seems to outlast the one around it.
    let length = |runs: &[Run]| runs.iter().map(|run| (run.time_us * 1e3).round() as u64).sum::<u64>();
    let mut slice = |category: &str, name: &str, start: u64, runs: &[Run], arguments: Value| {
        let [start, length] = [start, length(runs)].map(|nanoseconds| nanoseconds as f64 / 1e3);
        events.push(json!({
            "ph": "X", "cat": category, "name": name, "ts": start, "dur": length, "pid": 1, "tid": 1, "args": arguments,
        }));
    };
    let mut now = 0;
    for shader in &profile.shaders {
        slice(
            "shader",
            &shader.name,
            now,
            &shader.runs,
            json!({ "stage": shader.stage, "input_bytes": shader.input_bytes }),
        );
        for runs in shader.runs.chunk_by(|a, b| profile.systems[a.system].0.stage == profile.systems[b.system].0.stage)
        {
            slice("stage", profile.stage_name(runs[0].system), now, runs, json!({}));
            for &run in runs {
                let arguments = json!({ "changed": run.changed, "instructions": run.instructions });
                slice("system", profile.systems[run.system].0.system.name, now, &[run], arguments);
                now += length(&[run]);
            }
        }
    }
    json!({ "displayTimeUnit": "ns", "traceEvents": events })
}
