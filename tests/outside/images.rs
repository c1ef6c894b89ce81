//! Storage images and texel buffers of every kind and format. The interpreter's results must be those of lavapipe, and
//! of the emulator on ACO's code and on ours.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use tepui::ir::shader::Dim;
use tepui::rdna::check;
use tepui::rdna::kernel::{ArgumentKind, Binding, DescriptorKind, UserSgpr};
use tepui::{Compiler, Goal, Kernel, Options, Target};
use tepui_runners::device::{Device, Pipeline};
use tepui_runners::dispatch::{Dispatch, Grid};
use tepui_runners::load::radv_pipeline;
use tepui_runners::texel::{Format, Numeric};
use tepui_runners::{emulator, interp, vulkan};

use crate::{is_on_lavapipe, output};

const INVOCATIONS: usize = 64;
/// The length of the array of images.
const IMAGES: u32 = 3;

/// Each invocation works on a texel of its own. The body sees the image as `IMAGE`, and its operands as `AT`.
struct Case {
    grid: Grid,
    body: String,
}

const COPY: &str = "result[0] = ivec4(BITS(imageLoad(IMAGE, AT))); imageStore(IMAGE, AT, value);";
const ATOMICS: &str = "result[0] = ivec4(imageAtomicAdd(IMAGE, AT, value.x), imageAtomicMin(IMAGE, AT, value.y), \
        imageAtomicMax(IMAGE, AT, value.z), imageAtomicXor(IMAGE, AT, value.w)); \
    imageAtomicOr(IMAGE, AT, value.x); \
    result[1].x = int(imageAtomicAnd(IMAGE, AT, value.y)); \
    result[1].y = int(imageAtomicExchange(IMAGE, AT, value.z & 1)); \
    result[1].z = int(imageAtomicCompSwap(IMAGE, AT, value.w & 1, value.x));";

fn cases() -> Vec<Case> {
    let grid = |name, dim, arrayed, extent, samples| Grid {
        format: Format::named(name).unwrap(),
        dim,
        arrayed,
        extent,
        samples,
        levels: 1,
    };
    let mut cases = Vec::new();
    for (dim, arrayed, extent, samples) in [
        (Dim::Buffer, false, [70, 1, 1], 1),
        (Dim::One, false, [70, 1, 1], 1),
        (Dim::One, true, [23, 1, 3], 1),
        (Dim::Two, false, [11, 7, 1], 1),
        (Dim::Two, true, [7, 5, 3], 1),
        (Dim::Two, true, [11, 7, 1], 1),
        (Dim::Two, false, [7, 5, 1], 4),
        (Dim::Two, true, [5, 4, 3], 2),
        (Dim::Three, false, [3, 5, 7], 1),
        (Dim::Cube, false, [5, 5, 6], 1),
        (Dim::Cube, true, [3, 3, 18], 1),
    ] {
        let axes = ["x", "xy", "xyz"]
            [usize::from(!matches!(dim, Dim::One | Dim::Buffer)) + usize::from(arrayed || dim == Dim::Three)];
        let sample_count = if samples > 1 { "result[1].w = imageSamples(IMAGE);" } else { "" };
        let body = format!("{COPY} result[1].{axes} = imageSize(IMAGE); {sample_count}");
        cases.push(Case { grid: grid("R16G16B16A16_SINT", dim, arrayed, extent, samples), body });
        let integer = if cases.len() % 4 == 1 { "R32_SINT" } else { "R32_UINT" };
        cases.push(Case { grid: grid(integer, dim, arrayed, extent, samples), body: ATOMICS.to_owned() });
    }
    cases.push(Case { grid: grid("R32_SINT", Dim::Two, false, [11, 7, 1], 1), body: ATOMICS.to_owned() });
    for (number, &format) in Format::ALL.iter().filter(|&&format| qualifier(format).is_some()).enumerate() {
        let grid =
            if number % 3 == 0 { Grid::new(format, Dim::Buffer, 70, 1) } else { Grid::new(format, Dim::Two, 11, 7) };
        cases.push(Case { grid, body: COPY.to_owned() });
    }
    cases
}

/// GLSL's name for a format.
fn qualifier(format: Format) -> Option<String> {
    let suffix = ["", "_snorm", "ui", "i", "f"][format.numeric as usize];
    match (format.widths, format.numeric) {
        ([11, ..], _) => Some("r11f_g11f_b10f".to_owned()),
        ([10, ..], Numeric::Unorm | Numeric::Uint) => Some(format!("rgb10_a2{suffix}")),
        ([10, ..] | [_, _, _], _) => None,
        (widths, _) => Some(format!("{}{}{suffix}", &"rgba"[..widths.len()], widths[0])),
    }
}

impl Case {
    fn glsl(&self) -> String {
        let Grid { format, dim, arrayed, samples, .. } = self.grid;
        let (prefix, bits) = match format.numeric {
            Numeric::Uint => ("u", ""),
            Numeric::Sint => ("i", ""),
            _ => ("", "floatBitsToInt"),
        };
        let position = match (dim, arrayed) {
            (Dim::Buffer | Dim::One, false) => "at.x",
            (Dim::One, true) => "at.xz",
            (Dim::Two, false) => "at.xy",
            _ => "at.xyz",
        };
        let [multi, sample] = if samples > 1 { ["MS", ", at.w"] } else { [""; 2] };
        let ty =
            [["1D", "2D", "3D", "Cube", "Buffer"][dim as usize], multi, if arrayed { "Array" } else { "" }].concat();
        let body = self.body.replace("AT", &format!("{position}{sample}")).replace("BITS", bits);
        format!(
            "#version 460
            #extension GL_EXT_nonuniform_qualifier : require
            #define IMAGE images[nonuniformEXT(i % {IMAGES})]
            layout(local_size_x = {INVOCATIONS}) in;
            struct Item {{ ivec4 at; {prefix}vec4 value; ivec4 result[2]; }};
            layout(set = 0, binding = 0) buffer Items {{ Item items[]; }};
            layout(set = 1, binding = 0, {}) uniform {prefix}image{ty} images[{IMAGES}];
            void main() {{
                uint i = gl_LocalInvocationIndex;
                ivec4 at = items[i].at, result[2] = {{ ivec4(0), ivec4(0) }};
                {prefix}vec4 value = items[i].value;
                {body}
                items[i].result = result;
            }}",
            qualifier(format).unwrap()
        )
    }

    /// Leaves the module in the folder too.
    fn spirv(&self, folder: &Path) -> Vec<u8> {
        std::fs::write(folder.join("case.comp"), self.glsl()).unwrap();
        output(Command::new("glslang").args(["-V", "case.comp", "-o", "case.spv"]).current_dir(folder));
        std::fs::read(folder.join("case.spv")).unwrap()
    }

    /// Compiles the module that is in the folder.
    fn compile_with_aco(&self, folder: &Path, subgroup_size: u32) -> Kernel {
        let kind = if self.grid.dim == Dim::Buffer { DescriptorKind::TexelBuffer } else { DescriptorKind::Image };
        let bindings = [(0, DescriptorKind::Buffer, 1), (1, kind, IMAGES)].map(|(set, kind, count)| Binding {
            set,
            binding: 0,
            kind,
            offset: 0,
            stride: kind.bytes(),
            count,
        });
        let arguments = ["vkpeer", "-n", "1", "--dump", ".", "--subgroup", &subgroup_size.to_string(), "case.spv"];
        output(Command::new("with-radv").args(arguments).current_dir(folder));
        radv_pipeline(&std::fs::read(folder.join("case.spv.pipeline0.bin")).unwrap(), bindings.to_vec()).unwrap()
    }

    /// Coordinates go up to `margin` beyond each end of each axis.
    fn dispatch(&self, margin: i32) -> Dispatch {
        let (grid, mut rng) = (self.grid, Rng::with_seed(1));
        let format = grid.format;
        let mut places = vec![Vec::new()];
        for count in grid.extent.into_iter().chain([grid.samples]).map(|count| count as i32) {
            let range = if count > 1 { -margin..count + margin } else { 0..1 };
            places = range.flat_map(|at| places.iter().map(move |place| [place, &[at][..]].concat())).collect();
        }
        rng.shuffle(&mut places);
        let is_number = |channel: &u32| format.numeric != Numeric::Float || !f32::from_bits(*channel).is_nan();
        let mut texels = std::iter::repeat_with(|| format.decode(rng.u128(..))).filter(|it| it.iter().all(is_number));
        let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
        let mut items = Vec::new();
        for place in &places[..INVOCATIONS] {
            let mut value = texels.next().unwrap();
            if matches!(format.numeric, Numeric::Unorm | Numeric::Snorm) {
                value = value.map(|channel| (f32::from_bits(channel) * std::f32::consts::SQRT_2 - 0.123).to_bits());
            } else if format.widths == [32] && format.numeric != Numeric::Float {
                value = std::array::from_fn(|_| texels.next().unwrap()[0]);
            }
            items.extend(place.iter().map(|&at| at as u32).chain(value).chain([0; 8]).flat_map(u32::to_le_bytes));
        }
        dispatch.add_buffer(0, 0, 0, &items);
        for element in 0..IMAGES {
            let bytes =
                texels.by_ref().flat_map(|texel| format.encode(texel).to_le_bytes().into_iter().take(format.bytes()));
            dispatch.add_image([1, 0, element], grid, &bytes.take(grid.bytes()).collect::<Vec<_>>());
        }
        dispatch
    }

    /// Normalised channels may be read with an error in their last bits.
    fn assert_alike(&self, runner: &str, actual: &Dispatch, expected: &Dispatch) {
        let is_normalised = matches!(self.grid.format.numeric, Numeric::Unorm | Numeric::Snorm);
        let words = |dispatch: &Dispatch| {
            dispatch.memory.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect::<Vec<_>>()
        };
        for (index, (got, wanted)) in words(actual).into_iter().zip(words(expected)).enumerate() {
            let tolerance = u32::from(is_normalised && 4 * index < actual.buffers[0].range.end);
            assert!(
                got.abs_diff(wanted) <= tolerance,
                "{runner}: word {index} is {got:#x}, not {wanted:#x}\n{}",
                self.glsl()
            );
        }
    }
}

/// The result, which must be the same after every system.
fn interpret(compiler: &mut Compiler, spirv: &[u8], dispatch: &Dispatch) -> Dispatch {
    let mut results = Vec::new();
    let observe = |observation: &tepui::Observation| {
        if observation.report.progress && observation.report.system != "read_declarations" {
            tepui::ir::validate::validate(&observation.shader())?;
            let mut result = dispatch.clone();
            interp::run(&observation.shader(), &mut result, interp::Options::default()).unwrap();
            results.push(result);
        }
        Ok(())
    };
    compiler.run(spirv, &Options::default(), Goal::Ir, observe).unwrap();
    results.dedup();
    assert!(results.len() == 1 && results[0] != *dispatch);
    results.remove(0)
}

#[test]
#[ignore = "needs glslang and RADV"]
fn acos_image_code_and_ours_agree_with_the_interpreter() {
    let (folder, mut compiler) = (tempfile::tempdir().unwrap(), Compiler::new(Target::Gfx1100));
    for case in cases() {
        let (spirv, dispatch) = (case.spirv(folder.path()), case.dispatch(1));
        let expected = interpret(&mut compiler, &spirv, &dispatch);
        for subgroup_size in [32, 64] {
            let acos = case.compile_with_aco(folder.path(), subgroup_size);
            let ours = compiler.compile(&spirv, &Options { subgroup_size, ..Options::default() }).unwrap();
            for (runner, kernel) in [("ACO", &acos), ("Tepui", ours)] {
                let mut actual = dispatch.clone();
                check::instructions(kernel).unwrap_or_else(|error| panic!("{runner}: {error}"));
                emulator::run(kernel, &mut actual).unwrap_or_else(|error| panic!("{runner}: {error}"));
                case.assert_alike(runner, &actual, &expected);
            }
        }
    }
}

/// A view of some levels and layers of an image, of any type; or a null descriptor.
fn random_descriptor(rng: &mut Rng, dim: Dim) -> [u32; 8] {
    if rng.u8(..8) == 0 {
        return [0; 8];
    }
    let (level, last_layer) = (rng.u32(..6), rng.u32(..1 << 13));
    // The width keeps every level possible.
    let last_column = rng.u32(32..1 << 14);
    let last_row = if dim == Dim::Cube { last_column } else { rng.u32(..1 << 14) >> rng.u32(..14) };
    let kind = if dim == Dim::Two && rng.bool() { 9 } else { 13 };
    let first_layer = if kind == 9 { 0 } else { rng.u32(..=last_layer) };
    let sizes = [1 << 20 | last_column << 30, last_column >> 2 | last_row << 14];
    [
        0,
        sizes[0],
        sizes[1],
        kind << 28 | rng.u32(..4) << 16 | level << 12,
        last_layer | first_layer << 16,
        rng.u32(..2),
        0,
        0,
    ]
}

/// A dispatch binds only whole images, so the descriptors go in as push constants.
#[test]
#[ignore = "needs glslang and RADV"]
fn sizes_of_views_are_those_that_aco_computes() {
    let (folder, mut compiler, mut rng) =
        (tempfile::tempdir().unwrap(), Compiler::new(Target::Gfx1100), Rng::with_seed(1));
    for mut case in cases().into_iter().filter(|case| case.body.contains("imageSize") && case.grid.dim != Dim::Buffer) {
        case.body = case.body.replace(COPY, "");
        let mut ours = compiler.compile(&case.spirv(folder.path()), &Options::default()).unwrap().clone();
        ours.launch.arguments[1].kind = ArgumentKind::PushConstants;
        let mut acos = case.compile_with_aco(folder.path(), 64);
        let set = acos.launch.user_sgprs.iter_mut().find(|sgpr| **sgpr == UserSgpr::DescriptorSet(1));
        *set.unwrap() = UserSgpr::PushConstants;
        for _ in 0..30 {
            let mut descriptors = [(); IMAGES as usize].map(|()| random_descriptor(&mut rng, case.grid.dim));
            if case.grid.samples > 1 {
                descriptors.iter_mut().for_each(|words| words[3] &= !(15 << 12));
            }
            let push_constants = descriptors.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
            let mut actual = Dispatch { push_constants, ..case.dispatch(0) };
            let mut expected = actual.clone();
            emulator::run(&ours, &mut actual).unwrap();
            emulator::run(&acos, &mut expected).unwrap();
            case.assert_alike("Tepui", &actual, &expected);
        }
    }
}

#[test]
#[ignore = "needs glslang and lavapipe"]
fn lavapipes_images_agree_with_the_interpreter() {
    if !is_on_lavapipe("lavapipes_images_agree_with_the_interpreter") {
        return;
    }
    let (folder, mut compiler) = (tempfile::tempdir().unwrap(), Compiler::new(Target::Gfx1100));
    let driver = vulkan::Driver::open().unwrap();
    let mut runner = driver.runner(driver.subgroup_sizes());
    for case in cases().into_iter().filter(|case| case.grid.samples == 1) {
        let (spirv, mut dispatch) = (case.spirv(folder.path()), case.dispatch(0));
        let expected = interpret(&mut compiler, &spirv, &dispatch);
        runner.run(&Pipeline { spirv, entry: "main".to_owned(), ..Pipeline::default() }, &mut dispatch).unwrap();
        case.assert_alike("lavapipe", &dispatch, &expected);
    }
}
