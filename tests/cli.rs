//! The `tepui` command, as a user runs it.

#[path = "cli/profile.rs"]
mod profile;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const SOFTMAX: &[u8] = include_bytes!("../examples/softmax.comp.spv");
const GEOMETRY: &[u8] = b"shader geometry entry=\"main\"\nfn main {\n}";
const LIT: &[u8] = include_bytes!("../examples/lit.frag.spv");

/// A working folder that holds `good.spv`.
struct Folder(TempDir);

#[derive(Debug)]
struct Run {
    status: i32,
    out: String,
    errors: String,
}

impl Folder {
    fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write("good.spv", SOFTMAX);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tepui"));
        let output = command.args(arguments.split_whitespace()).current_dir(self.0.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let run = Run { status: output.status.code().unwrap(), out: text(output.stdout), errors: text(output.stderr) };
        assert_eq!(run.status, status, "{arguments}: {run:?}");
        run
    }
}

#[test]
fn each_kind_of_output_is_written_or_printed() {
    let folder = Folder::new();
    assert!(folder.run("compile good.spv -o a.o", 0).out.starts_with("good.spv: wave64, "));
    assert_eq!(folder.run("compile good.spv -o a.bin --emit bin -q", 0).out, "");
    let (object, code) = (folder.read("a.o"), folder.read("a.bin"));
    assert!(object.starts_with(b"\x7fELF") && object.windows(code.len()).any(|window| window == code));

    let listing = folder.run("compile good.spv --emit asm --subgroup 32", 0).out;
    assert!(listing.contains("s_endpgm") && listing.lines().last().unwrap().starts_with("; good.spv: wave32, "));
    assert!(folder.run("compile good.spv --emit ir --spec 0=0x80", 0).out.contains("workgroup=(128, 1, 1)"));
    folder.run("compile good.spv", 0);
    assert_eq!(folder.names_in(""), ["a.bin", "a.o", "good.spv"]);
}

#[test]
fn a_bad_file_gets_one_line_and_no_output() {
    let folder = Folder::new();
    let mut unknown = SOFTMAX.to_vec();
    unknown[20..22].fill(0xff);
    let files: [(&str, &[u8], &str); 6] = [
        ("empty.spv", b"", "the file is empty"),
        ("text.spv", b"#version 450\nvoid main() {}\n", "not SPIR-V"),
        ("half.spv", &SOFTMAX[..SOFTMAX.len() / 8 * 4], "cut short"),
        ("ragged.spv", &SOFTMAX[..SOFTMAX.len() - 1], "cut short"),
        ("unknown.spv", &unknown, "unsupported: opcode 65535"),
        ("geometry.spv", GEOMETRY, "unsupported: geometry"),
    ];
    for (name, content, cause) in files {
        folder.write(name, content);
        let run = folder.run(&format!("compile {name} -o out.o"), 1);
        assert!(run.errors.starts_with(&format!("{name}: ")) && run.errors.contains(cause), "{run:?}");
        assert_eq!((run.errors.lines().count(), run.out.as_str()), (1, ""));
        assert!(!folder.path("out.o").exists());
    }
    assert!(folder.run("compile missing.spv", 1).errors.starts_with("missing.spv: "));
    assert!(folder.run("compile good.spv --entry other", 1).errors.contains("among \"main\""));
    assert!(folder.run("compile good.spv -o empty.spv/out.o", 1).errors.contains("cannot write"));
}

#[test]
fn a_failure_leaves_an_earlier_output_as_it_was() {
    let folder = Folder::new();
    folder.write("bad.spv", "");
    folder.write("out.o", "earlier");
    folder.run("compile bad.spv -o out.o", 1);
    assert_eq!(folder.read("out.o"), b"earlier");
}

#[test]
fn a_byte_swapped_module_gives_the_same_object() {
    let folder = Folder::new();
    folder.write("swapped.spv", SOFTMAX.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<_>>());
    folder.run("compile good.spv swapped.spv -o out", 0);
    assert_eq!(folder.read("out/good.o"), folder.read("out/swapped.o"));
}

#[test]
fn a_batch_goes_on_after_a_failure_and_keeps_outputs_apart() {
    let folder = Folder::new();
    folder.write("shaders/bad.spv", "");
    folder.write("shaders/good.spv", SOFTMAX);
    folder.write("shaders/inner/good.spv", SOFTMAX);
    folder.write("shaders/notes.txt", "");
    let run = folder.run("compile good.spv shaders good.spv -o out -j 3", 1);
    assert_eq!((run.errors.lines().count(), run.out.lines().count()), (1, 4));
    assert_eq!(folder.names_in("out"), ["good#2.o", "good#3.o", "good.o", "inner"]);
    assert_eq!(folder.read("out/inner/good.o"), folder.read("out/good.o"));
    assert_eq!(folder.run("compile good.spv shaders good.spv -j 1", 1).out, run.out);
}

#[test]
fn a_list_may_come_from_any_editor() {
    let folder = Folder::new();
    folder.write("modules/soft max é.spv", SOFTMAX);
    let lines =
        ["\u{feff}# file\tconstants", "", "soft max é.spv\t0=128, 1=2\t32\tfull", " \t ", "soft max é.spv \t\t0"];
    folder.write("list.tsv", lines.join("\r\n"));
    let out = folder.run("compile -C modules -l list.tsv --spec 0=256", 0).out;
    let lines: Vec<_> = out.lines().collect();
    assert!(lines[0].starts_with("soft max é.spv: wave32") && lines[0].contains(" 512 bytes of LDS"), "{out}");
    assert!(lines[1].starts_with("soft max é.spv#2: wave64") && lines[1].contains(" 1024 bytes of LDS"), "{out}");
    assert_eq!(lines.len(), 2);
}

#[test]
fn a_mistake_in_a_list_names_its_line() {
    let folder = Folder::new();
    for (line, cause) in [("good.spv\t0:1", "`0:1` is not ID=VALUE"), ("good.spv\t\t48", "`48` is not a subgroup size")]
    {
        folder.write("list.tsv", format!("good.spv\n{line}\n"));
        let run = folder.run("compile -l list.tsv -o out", 1);
        assert!(run.errors.contains(&format!("list.tsv: line 2: {cause}")), "{run:?}");
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::new();
    folder.write("schedule.toml", "[[stage]]\nname = 'a'\nsystems = ['polish']");
    for (arguments, cause) in [
        ("compile", "required"),
        ("compile good.spv --target gfx900", "gfx1100"),
        ("compile good.spv --spec 0=many", "`many`"),
        ("compile good.spv --spec 0=99999999999999999999", "64-bit"),
        ("compile good.spv -o good.spv", "would be overwritten"),
        ("compile good.spv good.spv -o schedule.toml", "need a folder"),
        ("compile good.spv --schedule schedule.toml", "no system `polish`"),
        ("compile good.spv --print-after polish", "no system `polish`"),
        ("bench good.spv -n 0", "--repeats"),
        ("run case.json", "--on"),
    ] {
        assert!(folder.run(arguments, 2).errors.contains(cause), "{arguments}");
    }
    assert_eq!(folder.read("good.spv"), SOFTMAX);
}

#[test]
fn bench_prints_a_full_row_for_every_input() {
    let folder = Folder::new();
    folder.write("lit.spv", LIT);
    folder.write("geometry.ir", GEOMETRY);
    let run = folder.run("bench good.spv lit.spv geometry.ir missing.spv good.spv -n 2 --systems", 1);
    let rows: Vec<Vec<_>> = run.out.lines().map(|line| line.split('\t').collect()).collect();
    let header =
        "file stage status cpu_us subgroup_size instructions code_size vgprs sgprs scratch lds subgroups_per_simd note";
    assert_eq!(rows[0].join(" "), header);
    assert!(rows.iter().all(|row| row.len() == rows[0].len()), "{rows:?}");
    let starts: Vec<_> = rows[1..].iter().map(|row| row[..3].join(" ")).collect();
    assert_eq!(starts[..3], ["good.spv comp ok", "lit.spv frag ok", "geometry.ir geometry unsupported"]);
    assert_eq!(starts[3..], ["missing.spv  error", "good.spv#2 comp ok"]);
    assert!(rows[1][3..12].iter().all(|figure| figure.parse::<f64>().is_ok()) && rows[1][4] == "64");
    assert!(run.errors.lines().any(|line| line.starts_with("read_functions ")));
}

#[test]
fn the_printed_schedule_is_the_one_that_runs_and_names_listed_systems() {
    let folder = Folder::new();
    folder.write("mine.toml", folder.run("passes --schedule default", 0).out);
    let default = folder.run("compile good.spv --emit asm --validate --print-after all", 0);
    assert_eq!(folder.run("compile good.spv --emit asm --schedule mine.toml", 0).out, default.out);
    let passes = folder.run("passes", 0).out;
    let listed: Vec<_> = passes.lines().filter_map(|line| line.split(' ').next()).collect();
    let ran: Vec<_> = default.errors.lines().filter_map(|line| line.strip_prefix("; after ")).collect();
    assert!(ran.contains(&"lower_vars_to_explicit_types") && ran.iter().all(|system| listed.contains(system)));
}

#[test]
fn run_judges_a_recorded_dispatch() {
    let folder = Folder::new();
    // The softmax of four equal numbers.
    for (name, expected) in [("right", 0.25f32), ("wrong", 0.5)] {
        let floats = [[3.0; 4], [0.0; 4], [expected; 4]];
        folder.write(
            &format!("{name}.bin"),
            floats.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>(),
        );
        let description = r#"{"kernel": "good.spv", "spec_constants": {"0": 64}, "push_constants": "040000000000803f",
            "workgroups": [1, 1, 1], "subgroup_size": 64, "valid_at": [64], "memory_size": 32,
            "bindings": [[0, 16], [16, 16]],
            "outputs": [{"binding": 1, "type": "f32", "expected": 32, "metric": "nmse", "tolerance": 1e-7}]}"#;
        folder.write(&format!("{name}.json"), description);
    }
    for runner in ["interp", "gfx1100"] {
        let out = folder.run(&format!("run right.json wrong.json --on {runner}"), 1).out;
        assert!(out.starts_with("PASS right.json\nFAIL wrong.json "), "{out}");
        assert!(out.ends_with("\n1 passed, 1 failed, 0 skipped\n"), "{out}");
    }
    assert!(folder.run("run wrong.json --on gfx1100 --subgroup 32", 0).out.starts_with("SKIP wrong.json"));

    folder.run("run right.json --on gfx1100 --table a.tsv", 0);
    let report = folder.run("compare a.tsv a.tsv", 0).out;
    for measure in ["executed", "cycles"] {
        assert_eq!(figures_of(&report, measure)[2..], ["1.000", "1.000", "1.000", "0", "0"], "{report}");
    }
}

/// The cells of a report's first line for a measure.
fn figures_of<'a>(report: &'a str, measure: &str) -> Vec<&'a str> {
    report.lines().find_map(|line| line.trim().strip_prefix(measure)).unwrap().split_whitespace().collect()
}

#[test]
fn compare_judges_the_rows_that_both_tables_have() {
    let folder = Folder::new();
    let header = "file\tstage\tstatus\tinstructions\tsubgroups_per_simd\n";
    let before = "a\tfrag\tok\t10\t32\nb\tfrag\tok\t80\t16\nc\tfrag\tok\t10\t32\nd\tfrag\tok\t5\t32\n";
    let after = "c\tfrag\tok\t10\t32\nb\tfrag\tok\t10\t32\na\tfrag\tok\t640\t32\nd\tfrag\terror\n";
    folder.write("a.tsv", format!("{header}{before}"));
    folder.write("b.tsv", format!("\u{feff}{}\n{after}", header.to_uppercase()).replace('\n', "\r\n"));
    let report = folder.run("compare a.tsv b.tsv", 0).out;
    assert_eq!(figures_of(&report, "instructions"), ["100", "660", "6.600", "2.000", "1.000", "1", "1"]);
    assert_eq!(figures_of(&report, "subgroups_per_simd")[5..], ["1", "0"]);
    assert!(report.starts_with("frag: 3 shaders") && report.contains("64.000 worse: 10 to 640 in a"), "{report}");
    assert!(report.ends_with("1 rows are ok only in A, and 0 only in B\n"), "{report}");

    for (table, cause) in [
        (String::new(), "the table is empty"),
        ("file,stage,status\n".to_owned(), "must name the columns"),
        (format!("{header}a\tfrag\tok\tten\n"), "the instructions of a is not a number"),
        (format!("{header}{before}{before}"), "a has two rows"),
        (format!("{header}z\tfrag\tok\t1\n"), "no row in common"),
    ] {
        folder.write("b.tsv", table);
        assert!(folder.run("compare a.tsv b.tsv", 1).errors.contains(cause), "{cause}");
    }
}

#[test]
fn a_state_file_sets_the_formats_and_linking_drops_the_primitive_id() {
    let folder = Folder::new();
    let state = include_str!("../examples/skinned.state.toml");
    folder.write("a.spv", include_bytes!("../examples/skinned.vert.spv"));
    folder.write("b.spv", LIT);
    folder.write("state.toml", state);
    let plain = folder.run("compile a.spv --emit asm", 0).out + &folder.run("compile b.spv --emit asm", 0).out;
    assert!(plain.contains("SPI_SHADER_COL_FORMAT = 0x9") && !plain.contains("tbuffer_load"), "{plain}");
    assert!(plain.contains("SPI_VS_OUT_CONFIG = 0x108"), "{plain}");
    let linked = folder.run("compile --link a.spv b.spv --state state.toml --emit asm", 0).out;
    assert!(linked.contains("SPI_SHADER_COL_FORMAT = 0x4") && linked.contains("tbuffer_load"), "{linked}");
    assert!(linked.contains("SPI_VS_OUT_CONFIG = 0x6") && !linked.contains("scratch_"), "{linked}");

    let typed = state.replace("R32", "vk_format_r32").replace('\n', "\r\n\r\n");
    folder.write("state.toml", format!("\u{feff}{typed}"));
    assert_eq!(folder.run("compile --link a.spv b.spv --state state.toml --emit asm", 0).out, linked);

    assert!(folder.run("compile --link b.spv a.spv", 1).errors.contains("vertex"));
    assert!(folder.run("compile --link a.spv", 2).errors.contains("two inputs"));
    for (state, cause) in [
        (state.replace("targets", "target"), "unknown field `target`"),
        (state.replace("R8G8_UINT", "R8G9_UINT"), "no format `R8G9_UINT`"),
        (state.replace("binding = 0", "binding = 1"), "binding 0"),
        (state.replace("dynamic_buffer", "sampler"), "binding 0"),
        (state.replace("location = 4", "location = 3"), "location 3"),
    ] {
        folder.write("state.toml", state);
        let errors = folder.run("compile a.spv --state state.toml -o a.o", 1).errors;
        assert!(errors.contains(cause) && !folder.path("a.o").exists(), "{errors}");
    }
}

#[test]
fn opt_takes_the_spellings_of_spirv_opt() {
    let folder = Folder::new();
    let has = |name: &str, text: &str| folder.read(name).windows(text.len()).any(|window| window == text.as_bytes());
    folder.run("opt -O good.spv -o fast.spv --target-env=vulkan1.3 --preserve-bindings", 0);
    assert!(folder.run("compile good.spv --target spirv -o out/", 0).out.contains(" instructions in functions, "));
    assert_eq!(folder.read("fast.spv"), folder.read("out/good.spv"));
    assert!(folder.read("fast.spv").len() < SOFTMAX.len() && has("fast.spv", "gl_LocalInvocation"));
    folder.run("opt fast.spv -Os --strip-debug -o fast.spv", 0);
    assert!(!has("fast.spv", "gl_LocalInvocation") && has("fast.spv", "main"));

    let workgroup = |name: &str, flags: &str| folder.run(&format!("compile {name} --emit ir {flags}"), 0).out;
    folder.run("opt good.spv --set-spec-const-default-value 0:0x80 -o open.spv", 0);
    folder.run("opt good.spv --set-spec-const-default-value=0:128 --freeze-spec-const -o frozen.spv", 0);
    assert!(workgroup("open.spv", "").contains("workgroup=(128, 1, 1)"));
    assert!(workgroup("open.spv", "--spec 0=32").contains("workgroup=(32, 1, 1)"));
    assert!(workgroup("frozen.spv", "--spec 0=32").contains("workgroup=(128, 1, 1)"));

    let mut piped = Command::new(env!("CARGO_BIN_EXE_tepui"));
    piped.args(["opt", "-O", "-", "-o", "-"]).stdin(std::fs::File::open(folder.path("good.spv")).unwrap());
    assert_eq!(piped.output().unwrap().stdout, folder.read("out/good.spv"));
    assert!(folder.run("compile good.spv --target spirv --emit asm", 0).out.contains("OpEntryPoint GLCompute"));
    let row = folder.run("bench good.spv --target spirv -n 1", 0).out;
    assert!(row.lines().all(|line| line.split('\t').count() == 13) && row.contains("comp\tok"), "{row}");
}

#[test]
fn opt_refuses_what_it_would_not_honour() {
    const VERBATIM: &str = "{ name = 'read_declarations', verbatim = true }";
    let folder = Folder::new();
    folder.write("short.spv", &SOFTMAX[..400]);
    for (arguments, status, cause) in [
        ("good.spv --loop-unroll", 2, "--loop-unroll"),
        ("good.spv -O3", 2, "3"),
        ("good.spv --target-env opengl4.5", 2, "vulkan1.0"),
        ("good.spv --target-env vulkan1.0", 1, "vulkan1.0 does not take SPIR-V 1."),
        ("good.spv --set-spec-const-default-value 0=1", 2, "ID:VALUE"),
        ("good.spv --set-spec-const-default-value 0:1.5", 1, "no value for the type of constant 0"),
        ("good.spv --set-spec-const-default-value 0:-1", 1, "no value for the type of constant 0"),
        ("short.spv --freeze-spec-const", 1, "short.spv: invalid SPIR-V"),
    ] {
        let errors = folder.run(&format!("opt {arguments} -o out.spv"), status).errors;
        assert!(errors.contains(cause) && !folder.path("out.spv").exists(), "{arguments}: {errors}");
    }
    folder.write(
        "verbatim.toml",
        folder.run("passes --schedule default", 0).out.replace("\"read_declarations\"", VERBATIM),
    );
    assert!(folder.run("compile good.spv --schedule verbatim.toml", 2).errors.contains("only be written as SPIR-V"));
    assert!(folder.run("compile good.spv --target spirv --robust", 1).errors.contains("robust access"));
}

#[test]
fn run_writes_the_picture_of_one_case_even_if_it_fails() {
    let folder = Folder::new();
    folder.write("red.vkscript", "[test]\nclear color 1 0 0 1\nclear\nprobe all rgb 0 1 0");
    folder.run("run red.vkscript red.vkscript --on interp --png two.png", 2);
    folder.run("run red.vkscript --on gfx1030 --png red.png", 1);
    let picture = tepui_runners::script::Picture::from_png(&folder.read("red.png")).unwrap();
    assert_eq!((picture.size, &picture.pixels[..4]), ([250; 2], &[255, 0, 0, 255][..]));
    assert!(!folder.path("two.png").exists());
}

#[test]
fn a_stored_shader_goes_on_to_the_same_object() {
    let folder = Folder::new();
    folder.run("compile good.spv --spec 0=128 -o direct.o", 0);
    folder.run("compile good.spv --spec 0=128 --emit tir --after variables -o good.tir", 0);
    folder.run("compile good.tir --validate -o resumed.o", 0);
    assert_eq!(folder.read("resumed.o"), folder.read("direct.o"));
    assert!(folder.run("compile good.tir --emit ir --after variables", 0).out.contains("load_deref"));
    assert!(folder.run("compile good.spv --emit tir --after finish", 2).errors.contains("read, configure, variables"));
    folder.run("compile good.spv --after read", 2);
    folder.write("short.tir", &folder.read("good.tir")[..100]);
    assert!(folder.run("compile short.tir", 1).errors.starts_with("short.tir: damaged binary IR: "));
}

#[test]
fn source_text_is_answered_with_the_command_that_converts_it() {
    let folder = Folder::new();
    let assembly = "; SPIR-V\r\n; Version: 1.0\r\n      OpCapability Shader\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{assembly}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8], &str); 6] = [
        (
            "a.glsl",
            include_bytes!("../examples/softmax.comp"),
            "glslang --target-env vulkan1.3 -S comp a.glsl -o a.glsl.spv",
        ),
        ("it's.tese", b"#version 450\n", r"-S tese 'it'\''s.tese' -o 'it'\''s.tese.spv'"),
        ("a.spvasm", assembly.as_bytes(), "spirv-as a.spvasm -o a.spvasm.spv"),
        ("wide.txt", &utf16, "spirv-as wide.txt -o wide.txt.spv"),
        ("a.hlsl", b"[numthreads(1, 1, 1)] void main() {}", "dxc -spirv -T cs_6_0 -E main a.hlsl -Fo a.hlsl.spv"),
        ("a.wgsl", b"@compute @workgroup_size(1) fn main() {}", "naga a.wgsl a.wgsl.spv"),
    ];
    for (name, content, command) in files {
        folder.write(name, content);
        for arguments in
            [format!("compile {name}"), format!("opt {name} -o out"), format!("compile --link {name} good.spv")]
        {
            let errors = folder.run(&arguments, 1).errors;
            assert!(errors.ends_with(&format!("{command}`\n")), "{errors}");
        }
    }
    folder.write("bad.ir", "; void main\nshader compute\nnonsense");
    assert!(folder.run("compile bad.ir", 1).errors.starts_with("bad.ir: line 3: "));
}

#[test]
fn an_error_gives_the_instruction_and_its_source_line() {
    let folder = Folder::new();
    // The back end refuses these, long after the module has been read.
    folder.write("lines.spv", include_bytes!("refused/lines.spv"));
    folder.write("debug_info.spv", include_bytes!("refused/debug_info.spv"));
    for name in ["lines.spv", "debug_info.spv"] {
        let errors = folder.run(&format!("compile {name}"), 1).errors;
        assert!(
            errors.starts_with(&format!("{name}: unsupported: ")) && errors.contains(" = OpAtomicFAddEXT %"),
            "{errors}"
        );
        assert!(errors.ends_with("`, from atomic.comp:8: atomicAdd(total, part);\n"), "{errors}");
    }
    // The front end refuses this one: its product has an operand that does not exist.
    let mut words = include_bytes!("refused/lines.spv").as_chunks().0.to_vec();
    let product = words.iter().position(|&word| u32::from_le_bytes(word) == 5 << 16 | 133).unwrap();
    words[product + 3] = 9999u32.to_le_bytes();
    folder.write("invalid.spv", words.as_flattened());
    for command in ["compile invalid.spv", "opt invalid.spv -o out"] {
        let errors = folder.run(command, 1).errors;
        assert!(
            errors.contains(" %9999 %") && errors.ends_with("atomic.comp:7: double part = scale * 3.0;\n"),
            "{errors}"
        );
    }
}

#[test]
fn completions_name_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::new().run(&format!("completions {shell}"), 0).out;
        assert!(["compile", "print-after", "gfx1030"].iter().all(|word| script.contains(word)), "{shell}");
    }
}
