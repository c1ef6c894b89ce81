//! The script formats, on a device that needs no compiler. The shaders are in hexadecimal, which needs no tool.

use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::script::{Script, Tools};

/// Adds one to the first byte of each binding, and remembers what it was given.
#[derive(Default)]
struct Counter(Vec<(Pipeline, Dispatch)>);

impl Device for Counter {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        self.0.push((pipeline.clone(), dispatch.clone()));
        dispatch.buffers.iter().for_each(|buffer| dispatch.memory[buffer.range.start] += 1);
        Ok(())
    }
}

fn run(extension: &str, text: &str) -> Result<Vec<(Pipeline, Dispatch)>, Stop> {
    let file = tempfile::NamedTempFile::with_suffix(format!(".{extension}")).unwrap();
    std::fs::write(&file, text).unwrap();
    let mut device = Counter::default();
    Script::read(file.path())?.run(&mut device, &Tools::default()).map(|()| device.0)
}

const AMBER: &str = "#!amber
SHADER compute shader SPIRV-HEX
0x03 0x02 0x23 0x07
END
BUFFER counts DATA_TYPE uint8 SIZE 8 SERIES_FROM 10 INC_BY 2
BUFFER before DATA_TYPE uint8 SIZE 8 FILL 0
BUFFER points DATA_TYPE vec3<float> DATA 1 2 3 # padded
  4 nan -6.5 END
PIPELINE compute first
  ATTACH shader ENTRY_POINT start SPECIALIZE 3 AS float 1.0
  BIND BUFFER counts AS storage DESCRIPTOR_SET 1 BINDING 2
  BIND BUFFER counts AS storage_dynamic DESCRIPTOR_SET 0 \\
    BINDING 0 OFFSET 4
  BIND BUFFER points AS push_constant
END
COPY counts TO before
REPEAT 3
  RUN first 4 5 6
END
";

const SECTIONS: &str = "[compute shader spirv hex]
0x03 0x02 0x23 0x07
[test]
ssbo 1:2 8
ssbo 1:2 subdata int 0 -2 7
";

#[test]
fn an_amber_script_describes_its_dispatches() {
    let runs =
        run("amber", &format!("{AMBER}EXPECT counts IDX 0 EQ 13 12 14 16 21\nEXPECT before IDX 0 EQ 10")).unwrap();
    let (pipeline, dispatch) = &runs[0];
    assert_eq!((runs.len(), &*pipeline.entry, &*pipeline.spirv), (3, "start", &[3, 2, 0x23, 7][..]));
    assert_eq!((pipeline.spec_constants[&3], dispatch.workgroups), (1f32.to_bits(), [4, 5, 6]));
    assert_eq!([dispatch.buffer(1, 2, 0), dispatch.buffer(0, 0, 0)].map(|it| it.unwrap().range.clone()), [0..8, 4..8]);
    assert_eq!((dispatch.push_constants.len(), &dispatch.push_constants[16..20]), (32, &4f32.to_le_bytes()[..]));
}

#[test]
fn each_kind_of_expectation_can_hold_and_can_fail() {
    for (prefix, holds, fails) in [
        (AMBER, "EXPECT points IDX 0 EQ 1 2 3 4 nan", "EXPECT points IDX 0 EQ 1 2 3 4 0"),
        (AMBER, "EXPECT points IDX 24 TOLERANCE 0.5 EQ -6", "EXPECT points IDX 24 TOLERANCE 5% EQ -6"),
        (AMBER, "EXPECT points IDX 0 TOLERANCE 0 1 0 EQ 1 3 3", "EXPECT points IDX 0 TOLERANCE 0 1 0 EQ 1 3 4"),
        (AMBER, "EXPECT counts IDX 0 LE 13", "EXPECT counts IDX 0 LT 13"),
        (AMBER, "EXPECT counts IDX 7 NE 0", "EXPECT counts IDX 7 NE 0 0"),
        (AMBER, "EXPECT counts EQ_BUFFER counts", "EXPECT counts EQ_BUFFER before"),
        (SECTIONS, "compute 1 1 1\nprobe ssbo ivec2 1:2 0 == -1 7", "probe ssbo ivec2 1:2 0 == -1 7"),
        (SECTIONS, "probe ssbo uint 1:2 0 > 7", "probe ssbo int 1:2 0 > 7"),
        (SECTIONS, "tolerance 1\nprobe ssbo int 1:2 4 ~= 8", "probe ssbo int 1:2 4 ~= 8"),
    ] {
        assert_eq!(run("shader_test", &format!("{prefix}{holds}")).err(), None, "{holds}");
        let line = format!("line {}: ", prefix.lines().count() + 1);
        let outcome = run("shader_test", &format!("{prefix}{fails}")).err();
        assert!(matches!(&outcome, Some(Stop::Fail(reason)) if reason.starts_with(&line)), "{fails}: {outcome:?}");
    }
}

#[test]
fn vkrunner_and_amber_lay_buffers_out_differently() {
    let sizes = |extension, commands: &str| {
        let runs = run(extension, &format!("{SECTIONS}{commands}\ncompute 1 1 1")).unwrap();
        runs[0].1.buffers.iter().map(|buffer| buffer.range.len()).collect::<Vec<_>>()
    };
    assert_eq!(sizes("shader_test", "ubo 0 subdata float 0 1 2"), [20, 8]);
    assert_eq!(sizes("vkscript", "uniform ubo 0 float 0 1 2"), [8, 32]);
    assert_eq!(sizes("shader_test", "ubo layout row_major\nubo 0 subdata mat2x3 0 1 2 3 4 5 6"), [40, 8]);
}

#[test]
fn a_missing_feature_is_named_and_a_mistake_fails() {
    let stop = |text: &str| run("amber", text).unwrap_err();
    assert_eq!(stop("#!amber\nSHADER miss shader GLSL"), Stop::unsupported("ray tracing"));
    assert_eq!(stop("[fragment program]\n[test]\nclear"), Stop::unsupported("[fragment program]"));
    assert_eq!(stop(""), Stop::fail("the script has no commands"));
    assert_eq!(stop("#!amber\n\nRUN it 1 1 1"), Stop::fail("line 3: `it` is not declared"));
    assert_eq!(stop("[test]\nssbo 0 4000000000"), Stop::fail("line 2: a buffer has at most 268435456 bytes"));
}

#[test]
fn a_script_cut_anywhere_does_not_panic() {
    let complete = |text: &str| (0..text.len()).filter(|&end| run("amber", &text[..end]).is_ok()).count();
    assert!(complete(AMBER) < 10 && complete(SECTIONS) < 10);
}
