//! The compute suites on the interpreter, with memory reached in each address format.

use std::path::Path;

use tepui::Target;

use crate::folder;
use crate::suites::{run, scripts};

/// The formats of buffers, of global memory, of shared memory and scratch, and of the rest. With the default schedule,
/// these give every kind of memory every format that fits it.
const FORMATS: [[&str; 4]; 3] = [
    ["global32", "global32", "global32", "global32"],
    ["global64", "global64", "global64", "global64"],
    ["bounded_global64", "generic62", "generic62", "offset32"],
];

/// The options of a run whose schedule is the default one, with these formats.
fn options([buffer, global, own, other]: [&str; 4]) -> String {
    let formats = format!(
        "uniform = '{buffer}', storage = '{buffer}', global = '{global}', shared = '{own}', scratch = '{own}', \
         push_constant = '{other}', constant = '{other}'"
    );
    let default = tepui::schedule_text("default", Target::default()).unwrap();
    let schedule = default
        .replace("\"lower_explicit_io\"", &format!("{{ name = 'lower_explicit_io', formats = {{ {formats} }} }}"));
    assert_ne!(schedule, default);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{buffer}.toml"));
    std::fs::write(&path, schedule).unwrap();
    format!("--on interp --subgroup 32 --schedule {}", path.display())
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools, the scripts and the recorded dispatches"]
fn compute_suites_pass_in_every_address_format() {
    let mut scripts = scripts(false);
    scripts.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside/scripts"));
    for options in FORMATS.map(options) {
        let (passed, skipped) = run(&options, &[folder("TEPUI_SHARED").join("conformance/ggml")]);
        let are_excused = skipped.iter().all(|line| line.contains("holds only for subgroups"));
        assert!(passed >= 193 && are_excused, "{options}: {skipped:#?}");
        let (passed, skipped) = run(&options, &scripts);
        assert!(passed >= 345 && skipped.is_empty(), "{options}: {skipped:#?}");
    }
}
