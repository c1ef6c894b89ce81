//! The script formats, on a device that needs no compiler. The shaders are in hexadecimal, which needs no tool.

use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{self, Draw, Fragment, GraphicsPipeline, Needs, QuadBatch, Shading, Vertex, VertexBatch};
use tepui_runners::script::{Picture, Script, Tools};

/// Adds one to the first byte of each binding, and remembers what it was given.
#[derive(Default)]
struct Counter(Vec<(Pipeline, Dispatch)>);

impl Device for Counter {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        self.0.push((pipeline.clone(), dispatch.clone()));
        dispatch.buffers.iter().for_each(|buffer| dispatch.memory[buffer.range.start] += 1);
        Ok(())
    }

    fn draw(&mut self, pipeline: &GraphicsPipeline, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
        draw::run(&mut Painter, &pipeline.state, draw, resources)
    }
}

/// Puts each vertex where its first attribute says, and paints half-transparent red.
struct Painter;

impl Shading for Painter {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn vertices(&mut self, batch: &VertexBatch, resources: &mut Dispatch) -> Result<Vec<Vertex>, Stop> {
        let vertex = |&index: &u32| {
            let attribute = batch.state.attributes.first().ok_or(Stop::fail("no positions"))?;
            let position = batch.fetch(attribute, index, &resources.memory).map(f32::from_bits);
            Ok(Vertex { position, ..Vertex::default() })
        };
        batch.indices.iter().map(vertex).collect()
    }

    fn fragments(&mut self, _: &QuadBatch, _: &mut Dispatch, out: &mut [Fragment]) -> Result<(), Stop> {
        out.iter_mut().for_each(|it| it.colors[0] = [1f32, 0.0, 0.0, 0.5].map(|channel| Some(channel.to_bits())));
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

/// The second draw is at the same depth as the first, so it shows only where that did not.
const AMBER_DRAWS: &str = "#!amber
SHADER vertex shader SPIRV-HEX
0x03 0x02 0x23 0x07
END
STRUCT pair
  float first
  vec2<float> second
END
BUFFER pairs DATA_TYPE pair STD140 DATA 1 2 3 4 5 6 END
BUFFER corners DATA_TYPE R8G8_SNORM DATA 0 0 -128 -128 127 -128 -128 127 127 127 END
BUFFER order DATA_TYPE uint16 DATA 0 1 2 3 END
IMAGE samples FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 8 HEIGHT 4 SAMPLES 4
BUFFER depths FORMAT D24_UNORM_S8_UINT SAMPLES 4
BUFFER picture FORMAT B8G8R8A8_UNORM
IMAGE texture FORMAT R8_UNORM MIP_LEVELS 2 DIM_2D WIDTH 2 HEIGHT 2 FILL 7
SAMPLER sampler MAX_LOD 2.0
PIPELINE graphics draws
  ATTACH shader
  FRAMEBUFFER_SIZE 8 4
  VIEWPORT 0 0 SIZE 8 4
  VERTEX_DATA corners LOCATION 0 OFFSET 0 STRIDE 2
  INDEX_DATA order
  BIND BUFFER samples AS color LOCATION 0
  BIND BUFFER depths AS depth_stencil
  BIND BUFFER picture AS resolve
  BIND BUFFER texture AS combined_image_sampler SAMPLER sampler DESCRIPTOR_SET 0 BINDING 0 BASE_MIP_LEVEL 1
  DEPTH
    TEST on
    WRITE on
    COMPARE_OP less
  END
  BLEND
    SRC_COLOR_FACTOR src_alpha
    DST_COLOR_FACTOR one_minus_src_alpha
  END
END
CLEAR_COLOR draws 0 0 254 255
CLEAR draws
RUN draws DRAW_GRID POS 0 0 SIZE 4 4 CELLS 2 2
RUN draws DRAW_ARRAY AS TRIANGLE_STRIP INDEXED START_IDX 1 COUNT 4
";

const SECTION_DRAWS: &str = "[require]
fbsize 8 4
[vertex shader spirv hex]
0x03 0x02 0x23 0x07
[vertex data]
0/float/vec2 1/A8B8G8R8_UNORM_PACK32
0 -1 0xff
0 3 0xff
2 -1 0xff
[test]
clear color 0 1 0 1
clear
draw rect ortho 0 0 2 4
colorWriteMask VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_A_BIT
draw arrays TRIANGLE_LIST 0 3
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
        (
            AMBER_DRAWS,
            "EXPECT picture IDX 0 0 SIZE 8 4 EQ_RGB 128 0 127",
            "EXPECT picture IDX 0 0 SIZE 9 4 EQ_RGB 128 0 127",
        ),
        (AMBER_DRAWS, "EXPECT pairs IDX 0 EQ 1 2 3 4 5 6", "EXPECT pairs IDX 0 EQ 1 0 2 3"),
        (AMBER_DRAWS, "EXPECT pairs RMSE_BUFFER pairs TOLERANCE 0", "EXPECT pairs RMSE_BUFFER order TOLERANCE 9"),
        (AMBER, "EXPECT counts RMSE_BUFFER before TOLERANCE 1.6", "EXPECT counts RMSE_BUFFER before TOLERANCE 1.4"),
        (
            AMBER,
            "EXPECT counts EQ_HISTOGRAM_EMD_BUFFER before TOLERANCE 0.012",
            "EXPECT counts EQ_HISTOGRAM_EMD_BUFFER before TOLERANCE 0.011",
        ),
        (SECTION_DRAWS, "probe rect rgba (0, 0, 2, 4) (1, 0, 0, 0.5)", "probe rect rgb (0, 0, 3, 4) (1, 0, 0)"),
        (SECTION_DRAWS, "relative probe rect rgb (0.5, 0, 0.5, 1) (1, 1, 0)", "probe all rgb 1 1 0"),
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

#[test]
fn no_number_in_a_script_that_draws_makes_it_panic() {
    let mut refused = 0;
    for script in [AMBER_DRAWS, SECTION_DRAWS] {
        let starts = script.match_indices([' ', '\n']).map(|(at, _)| at + 1);
        for start in starts.filter(|&at| script[at..].starts_with(|c: char| c.is_ascii_digit())) {
            let rest = script[start..].trim_start_matches(|c: char| !c.is_whitespace());
            for number in ["0", "3", "-1", "40", "2147483648", "4294967295", ""] {
                refused += usize::from(run("shader_test", &format!("{}{number}{rest}", &script[..start])).is_err());
            }
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn a_picture_is_the_last_target_and_survives_as_png() {
    let file = tempfile::NamedTempFile::with_suffix(".amber").unwrap();
    std::fs::write(&file, AMBER_DRAWS).unwrap();
    let picture =
        Script::read(file.path()).unwrap().run_for_picture(&mut Counter::default(), &Tools::default()).1.unwrap();
    assert_eq!(picture, Picture { size: [8, 4], pixels: [128, 0, 127, 128].repeat(32) });
    assert_eq!(Picture::from_png(&picture.to_png().unwrap()), Ok(picture));
}
