//! The demos' shaders on the interpreter, before and after the systems for IO, textures and pipeline state.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

use tepui::ir::shader::{Dim, Modes, ScalarKind, ShaderView, Type};
use tepui::ir::{Error, Result, text};
use tepui::{Compiler, Options, Stage, Target, named_schedule};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{self, BlendOp, ColorState, Equation, Factor, State};
use tepui_runners::interp::{self, Inputs, Outputs};
use tepui_runners::texel::Format;

use crate::acceptance::modules_in;
use crate::common::{Loaded, Results};
use crate::folder;

const TOLERANCE: f32 = 1e-3;

/// What the systems for pipeline state need to have run.
const PREPARATION: &str =
    "'inline_functions', 'split_var_copies', 'lower_var_copies', 'lower_system_values', 'lower_io'";

fn schedule(systems: &str) -> String {
    format!("[[stage]]\nname = 'test'\nsystems = [{systems}]")
}

/// A shader as the front end leaves it.
struct Demo {
    name: String,
    text: String,
    stage: Stage,
    resources: Dispatch,
    /// Those that hold integers, which may be indices.
    inputs: Inputs,
}

static DEMOS: LazyLock<Vec<Demo>> = LazyLock::new(demos);

fn small_integers(shader: &ShaderView) -> Inputs {
    let integers = shader.variables.iter().filter_map(|(_, variable)| {
        let is_integer = matches!(shader.types[variable.ty], Type::Scalar(scalar) if scalar.kind != ScalarKind::Float);
        variable.io.filter(|_| is_integer && variable.mode == Modes::INPUT)
    });
    Inputs(integers.map(|io| (io.location.to_string(), vec![1; 4])).collect())
}

/// Those that the interpreter can run as a stage of a draw.
fn demos() -> Vec<Demo> {
    let (root, target) = (folder("TEPUI_DEMOS"), Target::default());
    let mut compiler = Compiler::with_schedule(target, &named_schedule("frontend", target).unwrap()).unwrap();
    let read = |path: std::path::PathBuf| {
        let shader = compiler.lower(&std::fs::read(&path).unwrap(), &Options::default()).ok()?;
        let (name, stage) = (path.strip_prefix(&root).unwrap().display().to_string(), shader.info.stage);
        let (resources, inputs) = (interp::seeded_resources(&shader, 1), small_integers(&shader));
        match (stage != Stage::Compute).then(|| Results::of(&shader, &resources, &inputs))? {
            Err(Error::Unsupported(_)) => None,
            _ => Some(Demo { name, text: text::print(&shader), stage, resources, inputs }),
        }
    };
    modules_in(&root).into_iter().filter_map(read).collect()
}

/// `check` says whether it applied. It must hold for all, and apply to at least `least`.
fn check_each(what: &str, least: usize, check: impl Fn(&Demo) -> Result<bool>) {
    let (mut checked, mut faults) = (0, Vec::new());
    for demo in &*DEMOS {
        match check(demo) {
            Ok(applies) => checked += usize::from(applies),
            Err(error) => faults.push(format!("{}: {}", demo.name, error.to_string().lines().next().unwrap_or(""))),
        }
    }
    println!("{what}: {checked} shaders");
    assert!(faults.is_empty() && checked >= least, "{what}: {checked} agree, but not {faults:#?}");
}

/// Inputs that are the same in every invocation.
fn inputs(slots: &[(&str, &[u32])]) -> Inputs {
    Inputs(slots.iter().map(|&(name, words)| (name.to_owned(), words.to_vec())).collect())
}

fn bits<const N: usize>(floats: [f32; N]) -> [u32; N] {
    floats.map(f32::to_bits)
}

fn floats(slot: [Option<u32>; 4]) -> [f32; 4] {
    slot.map(|word| word.map_or(0.0, f32::from_bits))
}

impl Demo {
    fn load(&self) -> Result<Loaded> {
        Ok(Loaded { tolerance: TOLERANCE, inputs: self.inputs.clone(), ..Loaded::parse(&self.text)? })
    }

    /// Each of the systems must leave the results as they were.
    fn keeps_results(&self, systems: &str) -> Result<bool> {
        self.load()?.run(&schedule(systems), Some(&self.resources))
    }

    /// Given the second inputs, the system's result must leave what `predict` makes of the outputs for the first.
    fn applies_state(
        &self,
        system: &str,
        [before, after]: &[Inputs; 2],
        predict: impl Fn(&mut Outputs),
    ) -> Result<bool> {
        let mut shader = self.load()?;
        shader.run(&schedule(PREPARATION), None)?;
        let [before, after] =
            &[before, after].map(|given| Inputs(given.0.clone().into_iter().chain(self.inputs.0.clone()).collect()));
        let mut expected = Results::of(&shader.view(), &self.resources, before)?;
        if expected.outputs.iter().all(Outputs::is_empty) {
            return Ok(false);
        }
        expected.outputs.iter_mut().filter(|outputs| !outputs.is_empty()).for_each(predict);
        shader.run(&schedule(system), None)?;
        Results::of(&shader.view(), &self.resources, after)?.compare(&expected, TOLERANCE).map(|()| true)
    }

    fn ends_geometry(&self) -> bool {
        matches!(self.stage, Stage::Vertex | Stage::TessEval | Stage::Geometry)
    }
}

/// For each vertex that has a position, what follows the name of each of its slots.
fn vertices(outputs: &Outputs) -> Vec<String> {
    outputs.keys().filter_map(|name| name.strip_prefix("position")).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs the demos"]
fn demos_keep_their_results_through_the_default_schedule() {
    check_each("the default schedule", 800, |demo| demo.load()?.run(tepui_systems::SCHEDULE, Some(&demo.resources)));
}

#[test]
#[ignore = "needs the demos"]
fn demos_keep_their_results_when_they_are_written_as_spirv() {
    let (target, options) = (Target::default(), &Options::default());
    let reader = Compiler::with_schedule(target, &named_schedule("frontend", target).unwrap()).unwrap();
    let compilers = RefCell::new((Compiler::new(Target::Spirv), reader));
    check_each("tepui opt", 800, |demo| {
        let (writer, reader) = &mut *compilers.borrow_mut();
        let module = std::fs::read(folder("TEPUI_DEMOS").join(&demo.name)).unwrap();
        let written = reader.lower(&crate::spirv::bytes(writer.optimize(&module, options)?), options)?;
        let expected = Results::of(&demo.load()?.view(), &demo.resources, &demo.inputs)?;
        Results::of(&written, &demo.resources, &demo.inputs)?.compare(&expected, TOLERANCE).map(|()| true)
    });
}

#[test]
#[ignore = "needs the demos"]
fn demos_change_in_lower_alu_only_by_dividing_through_reciprocals() {
    let (before, _) = tepui_systems::SCHEDULE.rsplit_once("\"lower_alu\"").expect("the schedule has the system");
    let through_reciprocal = |line: &str| {
        let (result, operands) = line.split_once(" = fdiv ")?;
        let (dividend, divisor) = operands.split_once(", ")?;
        let (name, shape) = result.trim().split_once(':')?;
        Some(format!("{name}_inverse:{shape} = frcp {divisor}\n{result} = fmul {dividend}, {name}_inverse\n"))
    };
    let changed = Cell::new(0);
    check_each("lower_alu", 800, |demo| {
        let (mut shader, results) =
            (demo.load()?, |shader: &Loaded| Results::of(&shader.view(), &demo.resources, &demo.inputs));
        shader.run(&format!("{before}]"), None)?;
        let (divided, printed) = (results(&shader)?, shader.print());
        let text: String =
            printed.lines().map(|line| through_reciprocal(line).unwrap_or(format!("{line}\n"))).collect();
        let multiplied = results(&Loaded::parse(&text)?)?;
        changed.update(|count| count + usize::from(multiplied.compare(&divided, 0.0).is_err()));
        shader.run(&schedule("'lower_alu'"), None)?;
        results(&shader)?.compare(&multiplied, 0.0).map(|()| true)
    });
    println!("reciprocals change the bits that {} leave", changed.get());
}

#[test]
#[ignore = "needs the demos"]
fn demos_keep_their_results_through_the_io_and_texture_systems() {
    let systems = "'inline_functions', 'split_var_copies', 'lower_var_copies',
        { name = 'lower_system_values', derive = [
            'vertex_index', 'instance_index', 'sample_position', 'tess_coord_z'] },
        'gather_info', { name = 'lower_io', split_64_bit = true }, 'lower_io_to_scalar', 'io_add_const_offset_to_base',
        'lower_color_inputs', 'lower_indirect_inputs',
        { name = 'lower_tex', projection = true, gradients = true, fetch_offsets = true, sample_offsets = true },
        'lower_image_derefs', 'lower_non_uniform_access', 'gather_info'";
    check_each("inputs, outputs and textures", 800, |demo| demo.keeps_results(systems));
}

#[test]
#[ignore = "needs the demos"]
fn demos_see_swizzled_textures() {
    check_each("lower_tex", 100, |demo| {
        let mut swizzled = demo.resources.clone();
        let images = demo.resources.images.iter().filter(|it| it.grid.levels > 1 && it.grid.dim != Dim::Buffer);
        let mut views = Vec::new();
        for image in images.filter(|_| !demo.text.contains("comparator")) {
            swizzled.memory[image.buffer.range.clone()].chunks_mut(16).for_each(|texel| texel.rotate_left(4));
            views.push(format!(
                "{{ set = {}, binding = {}, swizzle = ['g', 'b', 'a', 'r'] }}",
                image.buffer.set, image.buffer.binding
            ));
        }
        let mut shader = demo.load()?;
        shader.run(&schedule("'inline_functions'"), None)?;
        let expected = Results::of(&shader.view(), &swizzled, &demo.inputs)?;
        shader.run(&schedule(&format!("{{ name = 'lower_tex', views = [{}] }}", views.join(","))), None)?;
        let actual = Results::of(&shader.view(), &demo.resources, &demo.inputs)?;
        Results { memory: expected.memory.clone(), ..actual }.compare(&expected, TOLERANCE).map(|()| !views.is_empty())
    });
}

#[test]
#[ignore = "needs the demos"]
fn demos_draw_views_as_instances() {
    // The third view of the mask is 3, and the base instance is 7.
    let before = inputs(&[("view_index", &[3]), ("instance_index", &[7 + 1])]);
    let after = inputs(&[("instance_index", &[7 + 3 + 2]), ("layer", &[3]), ("30 vertex=0", &[3])]);
    let both = [before, after];
    check_each("lower_multiview", 800, |demo| {
        if matches!(demo.stage, Stage::Mesh | Stage::TessControl) {
            return Ok(false);
        }
        demo.applies_state("{ name = 'lower_multiview', view_mask = 0b1011, location = 30 }", &both, |outputs| {
            outputs.extend(vertices(outputs).iter().map(|at| (format!("layer{at}"), [Some(3), None, None, None])));
        })
    });
}

#[test]
#[ignore = "needs the demos"]
fn demos_clip_by_planes() {
    let system = "{ name = 'lower_clip', planes = 0b100010, discard = true }";
    let planes: [f32; 32] = std::array::from_fn(|at| (at % 7) as f32 - 2.5);
    let given = |fifth: f32| {
        let slots =
            [("clip_distance", bits([-1.0, 1.0, -1.0, -1.0])), ("clip_distance1", bits([-1.0, fifth, -1.0, -1.0]))];
        [0; 2].map(|_| inputs(&[("clip_planes", &bits(planes)), (slots[0].0, &slots[0].1), (slots[1].0, &slots[1].1)]))
    };
    check_each("lower_clip", 700, |demo| match demo.stage {
        Stage::Fragment if !demo.text.contains(": storage") && !demo.text.contains("_image_deref") => {
            demo.applies_state(system, &given(1.0), |_| {})?;
            demo.applies_state(system, &given(-1.0), Outputs::clear)
        }
        _ if !demo.ends_geometry() => Ok(false),
        _ => demo.applies_state(system, &given(1.0), |outputs| {
            if outputs.keys().any(|name| name.starts_with("clip_distance")) {
                return;
            }
            for at in vertices(outputs) {
                let position = floats(outputs[&format!("position{at}")]);
                for (name, plane) in [("clip_distance", 1), ("clip_distance1", 5)] {
                    let distance = (0..4).map(|axis| position[axis] * planes[4 * plane + axis]).sum();
                    outputs.insert(format!("{name}{at}"), bits([0.0, distance, 0.0, 0.0]).map(Some));
                }
            }
        }),
    });
}

#[test]
#[ignore = "needs the demos"]
fn demos_clamp_their_point_sizes() {
    check_each("lower_point_size", 400, |demo| {
        let clamp = |outputs: &mut Outputs| {
            for at in vertices(outputs) {
                let size = &mut outputs.entry(format!("point_size{at}")).or_default()[0];
                *size = Some(size.map_or(3.0, f32::from_bits).clamp(2.0, 6.0).to_bits());
            }
        };
        let system = "{ name = 'lower_point_size', min = 2.0, max = 6.0, default = 3.0 }";
        if demo.ends_geometry() { demo.applies_state(system, &Default::default(), clamp) } else { Ok(false) }
    });
}

/// Checks the fragment shaders alone.
fn check_fragments(what: &str, check: impl Fn(&Demo) -> Result<bool>) {
    check_each(what, 380, |demo| if demo.stage == Stage::Fragment { check(demo) } else { Ok(false) });
}

#[test]
#[ignore = "needs the demos"]
fn demos_take_the_colour_of_the_side_that_faces() {
    let sides = [bits([0.25, 0.5, 0.75, 1.0]), bits([0.875, 0.125, 0.375, 0.625])];
    check_fragments("lower_two_sided_color", |demo| {
        if demo.inputs.0.contains_key("1") {
            return Ok(false);
        }
        [0, 1].into_iter().try_fold(true, |_, side: usize| {
            let facing = ("front_facing", &[1 - side as u32][..]);
            let both = [inputs(&[facing, ("1", &sides[side])]), inputs(&[facing, ("1", &sides[0]), ("31", &sides[1])])];
            demo.applies_state("{ name = 'lower_two_sided_color', colors = [{ front = 1, back = 31 }] }", &both, |_| {})
        })
    });
}

#[test]
#[ignore = "needs the demos"]
fn demos_draw_upside_down() {
    check_fragments("lower_wpos_ytransform", |demo| {
        // The lanes of a quad cannot be turned over here, and an input attachment is read where the fragment really is.
        let (y, transform) = if demo.text.contains("ddy") || demo.text.contains("subpass") {
            (2.5, [1.0, 0.0])
        } else {
            (5.5, [-1.0, 8.0])
        };
        let coordinate = |y| bits([3.5, y, 0.5, 1.0]);
        let after = inputs(&[("frag_coord", &coordinate(y)), ("window_transform", &bits(transform))]);
        demo.applies_state("'lower_wpos_ytransform'", &[inputs(&[("frag_coord", &coordinate(2.5))]), after], |_| {})
    });
}

#[test]
#[ignore = "needs the demos"]
fn demos_blend_as_the_rasteriser_does() {
    let system = "{ name = 'lower_blend', targets = [{ format = 'float', bits = [32, 32, 32, 32], write_mask = 0b1101,
        color = { src = 'src_alpha', dst = 'one_minus_constant_color' },
        alpha = { op = 'reverse_subtract', src = 'dst_color', dst = 'one' } }] }";
    let blend = Some([
        Equation { op: BlendOp::Add, source: Factor::SrcAlpha, destination: Factor::OneMinusConstantColor },
        Equation { op: BlendOp::ReverseSubtract, source: Factor::DstColor, destination: Factor::One },
    ]);
    let color = ColorState { format: Format::named("R32G32B32A32_SFLOAT").unwrap(), blend, write_mask: 0b1101 };
    let (old, state) =
        (bits([0.25, 0.5, 0.75, 0.625]), State { blend_constant: [0.1, 0.2, 0.3, 0.4], ..State::default() });
    let both = [0; 2].map(|_| inputs(&[("0 framebuffer", &old), ("blend_constant", &bits(state.blend_constant))]));
    check_fragments("lower_blend", |demo| {
        demo.applies_state(system, &both, |outputs| {
            let Some(slot) = outputs.get_mut("0") else { return };
            let mut texel = old.map(u32::to_le_bytes).concat();
            draw::blend(&state, &color, [*slot, [None; 4]], &mut texel);
            *slot = if slot.contains(&None) { [None; 4] } else { color.format.read(&texel).map(Some) };
        })
    });
}
