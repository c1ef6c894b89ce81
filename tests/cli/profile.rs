//! `tepui profile` and `tepui schedule`.

use serde_json::Value;

use crate::{Folder, GEOMETRY, LIT};

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&folder.read(name)).unwrap()
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap()
}

#[test]
fn a_profile_accounts_for_every_system_and_instruction_on_each_target() {
    let folder = Folder::new();
    folder.write("geometry.ir", GEOMETRY);
    for target in ["gfx1100", "ptx", "spirv"] {
        let run = folder.run(
            &format!("profile good.spv geometry.ir good.spv -n 1 --target {target} --json p.json --html p.html"),
            1,
        );
        assert!(
            run.errors.starts_with("geometry.ir: unsupported") && run.out.contains(&format!("2 shaders for {target}"))
        );
        let profile = json(&folder, "p.json");
        let (systems, count) = (list(&profile, "systems"), |row: &Value, key: &str| row[key].as_u64().unwrap());
        assert!(
            systems
                .iter()
                .all(|it| count(it, "runs") + count(it, "skips") == 2 && count(it, "unchanged") <= count(it, "runs"))
        );
        assert!(systems.iter().any(|it| count(it, "skips") > 0) || target == "spirv");
        let [added, removed] = ["added", "removed"].map(|key| systems.iter().map(|it| count(it, key)).sum::<u64>());
        let bench = folder.run(&format!("bench good.spv -n 1 --target {target}"), 0).out;
        let instructions: u64 = bench.lines().nth(1).unwrap().split('\t').nth(5).unwrap().parse().unwrap();
        assert_eq!(added - removed, 2 * instructions, "{target}");
        let mut tables = systems.iter().flat_map(|it| list(it, "reads").iter().chain(list(it, "writes")));
        assert!(tables.all(|name| name != "?"), "a table of {target} is missing from its crate's `TABLES`");
        let dce = systems.iter().find(|it| it["name"] == "opt_dce").unwrap();
        assert!(list(dce, "writes").contains(&"Order".into()) && list(dce, "reads").contains(&"Functions".into()));
        assert_eq!(profile["failures"][0]["name"], "geometry.ir");
    }
    assert!(folder.run("profile geometry.ir --html none.html", 1).out.is_empty() && !folder.path("none.html").exists());
    assert!(folder.run("profile good.spv --json good.spv", 2).errors.contains("would be overwritten"));
    assert!(folder.run("profile good.spv --html p.html --shader other", 2).errors.contains("no input `other`"));
    assert!(!folder.run("profile good.spv -n 1 --emit ir --html p.html", 0).out.contains("rdna_select"));
}

#[test]
fn the_slices_of_a_trace_nest() {
    let folder = Folder::new();
    folder.write("lit.spv", LIT);
    folder.run("profile good.spv lit.spv -n 1 --trace t.json", 0);
    let (trace, mut ends) = (json(&folder, "t.json"), [0; 3]);
    let slices = Vec::from_iter(list(&trace, "traceEvents").iter().filter(|event| event["ph"] == "X"));
    for slice in &slices {
        let [start, length] = ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round() as u64);
        let depth = ["shader", "stage", "system"].iter().position(|&kind| slice["cat"] == kind).unwrap();
        assert!(start == ends[depth] && ends[..depth].iter().all(|&end| start + length <= end), "{slice}");
        ends[depth] += length;
    }
    assert!(slices.len() > 60 && ends == [ends[0]; 3]);
}

#[test]
fn the_report_shows_source_lines_and_keeps_names_as_text() {
    let folder = Folder::new();
    let shader = "shader compute workgroup=(1, 1, 1) entry=\"<script>a</script>\"\nstring 0 = \"<img src=x>\"
                  var @data: storage {u32 offset=0} set=0 binding=0\nfn main {\n%data: b32 = resource 0, binding=0
                  store_buffer %data, 0, 7, align=4 file=0 line=12\n}";
    folder.write("a&b'.ir", shader);
    for (target, store) in [("gfx1100", "buffer_store_b32"), ("ptx", "st.global.b32")] {
        folder.run(&format!("profile a&b'.ir -n 1 --target {target} --html r.html"), 0);
        let page = String::from_utf8(folder.read("r.html")).unwrap();
        assert!(["<script", "<img", "a&b", "http:", "https:"].iter().all(|text| !page.contains(text)));
        assert!(page.contains("&lt;script&gt;a") && page.contains("a&amp;b"));
        let code = page.split_once("id=\"code\"").unwrap().1;
        assert!(code.split_once("&lt;img src=x&gt;:12").is_some_and(|_| code.contains(store)), "{code}");
    }
}

#[test]
fn a_fault_in_a_schedule_is_reported_with_its_line() {
    let folder = Folder::new();
    let default = folder.run("schedule", 0).out;
    folder.write("mine.toml", &default);
    assert_eq!(folder.run("schedule mine.toml", 0).out, default);
    let line_of = |text: &str| 1 + default.lines().position(|line| line.contains(text)).unwrap();
    for (old, new, blamed, cause) in [
        ("\"opt_dce\"", "\"opt_dec\"", "\"opt_dce\"", "no system `opt_dec`"),
        ("split_64_bit", "split", "split_64_bit", "unknown field `split`"),
        ("\"rdna_survey\",", "", "rdna_divergence", "must run `rdna_survey` before `rdna_divergence`"),
        ("\"rdna_insert_waits\",", "", "rdna_fix_hazards", "must run `rdna_insert_waits`"),
        ("\"rdna_liveness\",", "", "rdna_sink", "must run `rdna_liveness`"),
    ] {
        folder.write("mine.toml", default.replace(old, new));
        for command in ["schedule mine.toml", "compile good.spv --schedule mine.toml"] {
            let errors = folder.run(command, 2).errors;
            assert!(errors.contains(&format!("line {} of", line_of(blamed))) && errors.contains(cause), "{errors}");
        }
    }
    assert!(folder.run("schedule force-spill --target ptx", 2).errors.contains("no such schedule"));
    assert!(folder.run("schedule --ablate", 2).errors.contains("need inputs"));
    assert!(folder.run("schedule default good.spv", 2).errors.contains("need --compare or --ablate"));
}

#[test]
fn schedules_are_compared_and_ablated() {
    let folder = Folder::new();
    folder.write("mine.toml", folder.run("schedule", 0).out.replace("\"lower_vars_to_ssa\",", ""));
    let cells = |text: &str, first: &str| {
        let row = text.lines().find(|line| line.split_whitespace().next() == Some(first));
        Vec::from_iter(row.unwrap().split_whitespace().map(str::to_owned))
    };
    let comparison = folder.run("schedule --compare mine.toml good.spv -n 3", 0).out;
    assert!(cells(&comparison, "instructions")[3].parse::<f64>().unwrap() > 1.2 && comparison.contains(" ± "));
    let ablation = folder.run("schedule --ablate good.spv -n 3", 0).out;
    assert!(cells(&ablation, "lower_vars_to_ssa")[3].trim_end_matches('%').parse::<f64>().unwrap() > 20.0);
    assert_eq!(cells(&ablation, "opt_pack_16")[3], "+0.0%");
    assert!(!ablation.contains("fail") && !ablation.contains("rdna_select"), "{ablation}");
}

#[test]
fn ptx_is_written_and_run_like_other_code() {
    let folder = Folder::new();
    folder.run("compile good.spv good.spv --target ptx -o out", 0);
    assert_eq!(folder.names_in("out"), ["good#2.ptx", "good.ptx"]);
    let listing = folder.run("compile good.spv --target ptx --emit asm", 0).out;
    assert!(listing.as_bytes().starts_with(&folder.read("out/good.ptx")) && listing.contains("\n// good.spv: "));
    for (arguments, cause) in [
        ("--on ptx --subgroup 64", "subgroups of [32]"),
        ("--on gfx1100 --time", "--time needs"),
        ("--on ptx --target ptx", "--target needs --on interp"),
    ] {
        assert!(folder.run(&format!("run case.json {arguments}"), 2).errors.contains(cause));
    }
    // Where there is a GPU, it is the case that is missing.
    let run = folder.run("run case.json --on cuda", 1);
    assert!(run.errors.contains("no NVIDIA GPU") || run.out.starts_with("FAIL case.json"), "{run:?}");
}
