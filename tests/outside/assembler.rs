//! Real pipelines pass the static checks, and LLVM assembles their listings to our bytes.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use tepui::rdna::check;
use tepui_runners::load;
use tepui_runners::recorded::Case;

use crate::acceptance::modules_in;
use crate::{TEPUI, folder, output};

fn text_section(file: &[u8]) -> Vec<u8> {
    object::File::parse(file).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
}

/// Returns how many pipelines of the list compile. The others must need one of the `lacked` features.
fn check_list(list: &Path, modules: &str, target: &str, lacked: &[&str]) -> usize {
    let results = tempfile::tempdir().unwrap();
    for emit in ["obj", "asm"] {
        let mut command = Command::new(TEPUI);
        command.args(["compile", "--target", target, "--emit", emit, "-l"]).arg(list).arg("-o").arg(results.path());
        let errors = String::from_utf8(command.arg("-C").arg(folder(modules)).output().unwrap().stderr).unwrap();
        assert_eq!(errors.lines().find(|line| !lacked.iter().any(|feature| line.contains(feature))), None);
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
        command
            .args(["-triple=amdgcn", &format!("-mcpu={target}"), "-filetype=obj"])
            .arg(&listing)
            .arg("-o")
            .arg(&theirs);
        output(command.arg(format!("-mattr=+wavefrontsize{}", kernel.launch.wave_size)));
        assert!(text_section(&std::fs::read(theirs).unwrap()) == text_section(&ours), "{name}: the bytes differ");
    }
    objects.len()
}

#[test]
#[ignore = "needs llvm-mc 22 and the benchmark pipelines"]
fn llvm_assembles_the_benchmark_pipelines_to_our_bytes() {
    for target in ["gfx1100", "gfx1030"] {
        assert!(check_list(&folder("TEPUI_SHARED").join("peers/ggml.tsv"), "TEPUI_GGML", target, &[]) >= 303);
    }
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
    assert!(lines.len() >= 300 && check_list(list.path(), "TEPUI_GGML", "gfx1100", &[]) == lines.len());
}

#[test]
#[ignore = "needs llvm-mc 22, and the folder `shaders` of SaschaWillems/Vulkan in TEPUI_DEMOS"]
fn demos_assemble_to_our_bytes() {
    let mut paths: Vec<_> =
        modules_in(&folder("TEPUI_DEMOS")).iter().map(|path| format!("{}\n", path.display())).collect();
    paths.retain(|path| [".vert.", ".frag.", ".comp."].iter().any(|stage| path.contains(stage)));
    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&list, paths.concat()).unwrap();
    for target in ["gfx1100", "gfx1030"] {
        let compiled = check_list(list.path(), "TEPUI_DEMOS", target, &["ray queries", "heap"]);
        println!("{target}: {compiled} of {}", paths.len());
        assert!(compiled * 100 >= paths.len() * 97);
    }
}
