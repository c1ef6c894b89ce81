//! Real pipelines pass the static checks, and LLVM assembles their listings to our bytes.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use tepui::rdna::check;
use tepui_runners::load;
use tepui_runners::recorded::Case;

use crate::{TEPUI, folder, output};

fn text_section(file: &[u8]) -> Vec<u8> {
    object::File::parse(file).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
}

/// Returns how many pipelines the list has.
fn check_list(list: &Path) -> usize {
    let results = tempfile::tempdir().unwrap();
    for emit in ["obj", "asm"] {
        let mut command = Command::new(TEPUI);
        command.args(["compile", "--emit", emit, "-l"]).arg(list).arg("-o").arg(results.path());
        output(command.arg("-C").arg(folder("TEPUI_GGML")));
    }
    let mut objects: Vec<_> = std::fs::read_dir(&results).unwrap().map(|entry| entry.unwrap().path()).collect();
    objects.retain(|path| path.extension().is_some_and(|extension| extension == "o"));
    for object in &objects {
        let (name, ours) = (object.file_stem().unwrap().display(), std::fs::read(object).unwrap());
        let kernel = load::code_object(&ours).unwrap();
        check::kernel(&kernel).unwrap_or_else(|violation| panic!("{name}: {violation}"));

        let (listing, theirs) = (object.with_extension("s"), object.with_extension("llvm"));
        let text = std::fs::read_to_string(&listing).unwrap();
        let code = text.split(".Lconstants:").next().unwrap();
        assert_eq!(code.lines().find(|line| line.contains(".long")), None, "{name} has an instruction as raw words");
        let mut command = Command::new("llvm-mc");
        command.args(["-triple=amdgcn", "-mcpu=gfx1100", "-filetype=obj"]).arg(&listing).arg("-o").arg(&theirs);
        output(command.arg(format!("-mattr=+wavefrontsize{}", kernel.launch.wave_size)));
        assert!(text_section(&std::fs::read(theirs).unwrap()) == text_section(&ours), "{name}: the bytes differ");
    }
    objects.len()
}

#[test]
#[ignore = "needs llvm-mc 22 and the benchmark pipelines"]
fn llvm_assembles_the_benchmark_pipelines_to_our_bytes() {
    assert!(check_list(&folder("TEPUI_SHARED").join("peers/ggml.tsv")) >= 303);
}

#[test]
#[ignore = "needs llvm-mc 22 and the recorded dispatches"]
fn llvm_assembles_the_recorded_pipelines_to_our_bytes() {
    let mut lines = BTreeSet::new();
    let paths =
        std::fs::read_dir(folder("TEPUI_SHARED").join("conformance/ggml")).unwrap().map(|it| it.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")) {
        let case = Case::read(&path).unwrap();
        lines.extend(case.valid_at.iter().map(|&size| case.list_line(size)));
    }
    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&list, String::from_iter(lines.iter().map(String::as_str))).unwrap();
    assert!(lines.len() >= 300 && check_list(list.path()) == lines.len());
}
