//! Random topologies, clipping, tests and blending, with the same two shaders.

use tepui::Stage;
use tepui_runners::draw::{
    BlendOp, DepthBias, Equation, Factor, Indices, LogicOp, PolygonMode, StencilFace, StencilOp, Topology, Viewport,
};
use tepui_runners::sampler::CompareOp;

use super::scene::{PLAIN_VERTEX, Scene, VERTICES, format, shader};

const FRAGMENT: &str =
    "IN(0) vec4 u; IN(1) flat vec4 v; OUT(0) vec4 o; void main() { o = vec4(1.2 * u.xy - 0.1, v.x, u.w); }";

fn vary_geometry(scene: &mut Scene, index: usize) {
    use Topology::*;
    let (rng, state) = (&mut scene.rng, &mut scene.pipeline.state);
    let triangles = [TriangleList, TriangleStrip, TriangleFan, TriangleListWithAdjacency, TriangleStripWithAdjacency];
    let others = [PointList, LineList, LineStrip, LineListWithAdjacency, LineStripWithAdjacency];
    state.topology = [triangles, others].as_flattened()[index % 10];
    (state.culls_front, state.culls_back, state.front_is_clockwise) = (rng.u8(..4) == 0, rng.u8(..4) == 0, rng.bool());
    state.viewport = rng.bool().then_some(Viewport { corner: [2.0, 13.0], size: [17.0, -12.0], depths: [0.9, 0.2] });
    state.line_width = [1.0, 3.0][rng.usize(..2)];
    match index / 10 {
        0 => {
            state.primitive_restart = true;
            let indices = (0..VERTICES).flat_map(|at| if at % 9 == 8 { !0 } else { (at * 7) % VERTICES }.to_le_bytes());
            let range = scene.resources.append(&indices.collect::<Vec<_>>());
            scene.draw.indices = Some(Indices { range, bytes: 4, base_vertex: 1 });
        }
        1 if index % 10 < 5 => {
            (state.polygon_mode, state.line_width) = ([PolygonMode::Line, PolygonMode::Point][index % 2], 1.0)
        }
        2 if index % 10 < 5 => {
            state.depth.clamp = rng.bool();
            scene.place_vertices(|rng| (if rng.u8(..6) == 0 { -0.5 } else { 0.5 + rng.f32() }, 1.6));
        }
        _ => {}
    }
}

fn vary_tests(scene: &mut Scene, index: usize) {
    scene.add_depth_and_stencil(format(["D32_SFLOAT", "X8_D24_UNORM_PACK32"][index % 2]));
    let (rng, state) = (&mut scene.rng, &mut scene.pipeline.state);
    (state.depth.test, state.depth.write, state.stencil.test) = (rng.u8(..5) > 0, rng.u8(..4) > 0, rng.u8(..4) > 0);
    state.depth.compare = CompareOp::from_repr(rng.usize(1..8)).unwrap();
    state.depth.bias =
        rng.bool().then(|| DepthBias { constant: 100.0, clamp: [0.0, 0.05][rng.usize(..2)], slope: 1.5 });
    for face in &mut state.stencil.faces {
        let [fail, pass, depth_fail] = [(); 3].map(|()| StencilOp::from_repr(rng.usize(..8)).unwrap());
        let ([compare_mask, write_mask, reference], compare) = ([(); 3].map(|()| rng.u8(..)), rng.usize(..8));
        let compare = CompareOp::from_repr(compare).unwrap();
        *face = StencilFace { fail, pass, depth_fail, compare, compare_mask, write_mask, reference };
    }
}

fn vary_blending(scene: &mut Scene, index: usize) {
    let (rng, state) = (&mut scene.rng, &mut scene.pipeline.state);
    let equations = [(); 2].map(|()| {
        let [source, destination] = [(); 2].map(|()| Factor::from_repr(rng.usize(..15)).unwrap());
        Equation { op: BlendOp::from_repr(rng.usize(..7) % 5).unwrap(), source, destination }
    });
    let color = state.colors[0].as_mut().unwrap();
    (color.blend, color.write_mask) = (Some(equations), rng.u8(..16) | rng.u8(..16));
    (state.blend_constant, scene.draw.elements.end) = ([(); 4].map(|()| rng.f32()), 6);
    state.logic_op = (index % 8 == 1).then(|| LogicOp(rng.u8(..16)));
}

pub fn scenes() -> Vec<Scene> {
    let shaders = vec![shader(Stage::Vertex, PLAIN_VERTEX), shader(Stage::Fragment, FRAGMENT)];
    let start = |name: &str, index: usize, color| {
        let mut scene = Scene::new(format!("{name} {index}"), shaders.clone());
        scene.rng.seed(index as u64);
        scene.add_color(format(color));
        scene
    };
    let geometry = (0..25).map(|index| {
        let mut scene = start("geometry", index, "R32G32B32A32_SFLOAT");
        vary_geometry(&mut scene, index);
        // Vulkan lets lines differ and points reach beyond the viewport, and clipping snaps new vertices.
        let is_exact = index % 10 < 5 && !(10..15).contains(&index) && index < 20;
        Scene { slack: Some(if is_exact { (2e-3, 0.0) } else { (0.05, 0.1) }), ..scene }
    });
    let tests = (0..16).map(|index| {
        let mut scene = start("tests", index, "R8G8B8A8_UNORM");
        vary_tests(&mut scene, index);
        Scene { slack: Some((2e-3, 0.01)), ..scene }
    });
    let blending = (0..24).map(|index| {
        let formats = ["R32G32B32A32_SFLOAT", "B8G8R8A8_UNORM", "R8G8B8A8_SRGB", "R16G16_UNORM"];
        let mut scene = start("blending", index, formats[index % 4]);
        vary_blending(&mut scene, index);
        Scene { slack: Some((0.01, 0.02)), ..scene }
    });
    geometry.chain(tests).chain(blending).collect()
}
