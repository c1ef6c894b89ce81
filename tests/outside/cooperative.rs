//! Cooperative matrices, on the interpreter and on gfx1100, beside ACO's code.

#[path = "../../runners/tests/aco/radv.rs"]
#[expect(dead_code, reason = "only kernels are read here")]
mod radv;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tepui::rdna::kernel::Chip;
use tepui_runners::emulator;
use tepui_runners::recorded::Case;

use crate::suites::run;
use crate::{TEPUI, folder, output};

fn pipelines() -> PathBuf {
    folder("TEPUI_SHARED").join("peers/ggml-coopmat.tsv")
}

#[test]
#[ignore = "needs glslang"]
fn each_type_and_layout_gives_what_loops_do() {
    let script = [Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside/cooperative.amber")];
    for options in ["--on interp --check-passes --validate", "--on gfx1100"] {
        assert_eq!(run(options, &script), (1, Vec::new()), "{options}");
    }
    let (_, skipped) = run("--on gfx1030", &script);
    assert!(skipped[0].contains("cooperative matrices on gfx1030"), "{skipped:?}");
}

#[test]
#[ignore = "needs the benchmark pipelines"]
fn the_benchmark_pipelines_pass_the_checkers_and_need_no_scratch() {
    let objects = tempfile::tempdir().unwrap();
    let mut command = Command::new(TEPUI);
    command.args(["compile", "--validate", "-l"]).arg(pipelines()).arg("-C").arg(folder("TEPUI_GGML"));
    output(command.arg("-o").arg(objects.path()));
    assert!(std::fs::read_dir(objects.path()).unwrap().count() >= 66);

    let table = output(
        Command::new(TEPUI).args(["bench", "-n", "1", "-l"]).arg(pipelines()).arg("-C").arg(folder("TEPUI_GGML")),
    );
    let scratch = table.lines().next().unwrap().split('\t').position(|column| column == "scratch").unwrap();
    assert!(table.lines().skip(1).all(|row| row.split('\t').nth(scratch) == Some("0")), "{table}");
}

/// A recorded matrix product, given to the kernel that does the same with cooperative matrices, in its own tiles.
fn with_cooperative_kernel(mut case: Value, list: &str) -> Option<Value> {
    let kernel = case["kernel"].as_str()?.replace(".spv", "_cm1.spv");
    let cells: Vec<&str> = list.lines().rfind(|line| line.starts_with(&format!("{kernel}\t")))?.split('\t').collect();
    let pairs = cells[1].split(',').filter_map(|pair| pair.split_once('='));
    let mut constants: BTreeMap<&str, u64> = pairs.map(|(id, value)| (id, value.parse().unwrap())).collect();
    let old = |id: &str| case["spec_constants"][id].as_u64();
    // In the kernels of floats, this one says whether the sizes are aligned.
    if let Some(is_aligned) = old("11") {
        constants.insert("11", is_aligned);
    }
    let rows = u64::from(u32::from_str_radix(&case["push_constants"].as_str()?[..8], 16).ok()?.swap_bytes());
    let [x, y, z] = [0, 1, 2].map(|axis| case["workgroups"][axis].as_u64().unwrap());
    let x = x / rows.div_ceil(old("1")?) * rows.div_ceil(constants["1"]);
    let y = y * old("2")?.div_ceil(constants["2"]);
    let lanes = constants["10"];
    let changes = json!({
        "kernel": kernel, "spec_constants": constants, "workgroups": [x, y, z],
        "subgroup_size": lanes, "valid_at": [lanes], "uses_subgroups": true,
    });
    case.as_object_mut()?.extend(changes.as_object()?.clone());
    Some(case)
}

#[test]
#[ignore = "needs RADV and the recorded dispatches"]
fn recorded_products_give_their_results_with_cooperative_kernels() {
    let (list, work) = (std::fs::read_to_string(pipelines()).unwrap(), tempfile::tempdir().unwrap());
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder("TEPUI_SHARED").join("conformance/ggml")).unwrap() {
        let (name, old) = entry.map(|entry| (entry.file_name().into_string().unwrap(), entry.path())).unwrap();
        if name.starts_with("matmul")
            && name.ends_with(".json")
            && let Some(case) =
                with_cooperative_kernel(serde_json::from_slice(&std::fs::read(&old).unwrap()).unwrap(), &list)
        {
            let new = work.path().join(name);
            std::fs::write(&new, case.to_string()).unwrap();
            std::fs::copy(old.with_extension("bin"), new.with_extension("bin")).unwrap();
            paths.push(new);
        }
    }
    paths.sort();
    assert!(paths.len() >= 10, "{paths:?}");
    for options in ["--on gfx1100", "--on interp --schedule frontend"] {
        assert_eq!(run(options, &paths), (paths.len(), Vec::new()), "{options}");
    }
    let cases: Vec<Case> = paths.iter().map(|path| Case::read(path).unwrap()).collect();
    let lines: String = cases.iter().map(|case| case.list_line(case.subgroup_size)).collect();
    for (case, pipeline) in cases.iter().zip(radv::compile(&lines, &folder("TEPUI_GGML"), Chip::Gfx1100)) {
        let mut dispatch = case.dispatch.clone();
        emulator::run(&pipeline.kernel, &mut dispatch).unwrap();
        assert_eq!(case.judge(&dispatch.memory), Ok(()), "ACO's code for {}", case.kernel);
    }
}
