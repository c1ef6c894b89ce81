//! The compute suites on the interpreter, out of SSA form.

use crate::suites::{assert_piglit_passes, assert_recorded_pass, assert_scripts_pass};

/// Tests run in the root of the package.
const OPTIONS: &str = "--on interp --validate --schedule tests/schedules/registers.toml";

#[test]
#[ignore = "needs the recorded dispatches"]
fn recorded_dispatches_pass_after_convert_from_ssa() {
    assert_recorded_pass(OPTIONS);
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools, the scripts and piglit"]
fn scripts_pass_after_convert_from_ssa() {
    assert_scripts_pass(OPTIONS);
    assert_piglit_passes(OPTIONS);
}
