//! A quick slice of the mutations of each subject.

#[test]
fn mutations_find_no_fault() {
    for subject in ["compile", "spirv", "text", "binary", "schedule", "script"] {
        let count = if subject == "compile" { "10000" } else { "2000" };
        let output =
            std::process::Command::new(env!("CARGO_BIN_EXE_mutate")).args([subject, "-n", count]).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{subject}: {report}{}", String::from_utf8_lossy(&output.stderr));
        assert!(report.starts_with(count) && !report.contains(" 0 accepted"), "{subject}: {report}");
    }
}
