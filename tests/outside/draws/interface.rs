//! Attributes and targets of every format, varyings of every kind, and the built-in values.

use tepui::Stage;
use tepui_runners::draw::{Equation, Factor, Indices, Topology};
use tepui_runners::sampler::CompareOp;
use tepui_runners::texel::{Channels, Format, Numeric};

use super::scene::{PLAIN_VERTEX, Scene, VERTICES, format, shader};

const UV: &str = "IN(0) vec4 u; IN(1) vec4 v;";

fn scene(name: &str, vertex: &str, fragment: &str) -> Scene {
    Scene::new(name, vec![shader(Stage::Vertex, vertex), shader(Stage::Fragment, fragment)])
}

/// With the plain vertex shader, and a target for each of `o`.
fn shading(name: &str, samples: u32, targets: usize, declarations: &str, body: &str) -> Scene {
    let mut scene =
        scene(name, PLAIN_VERTEX, &format!("{declarations} OUT(0) vec4 o[{targets}]; void main() {{ {body} }}"));
    scene.pipeline.state.samples = samples;
    scene.with_floats(targets)
}

/// The declarations of the varyings have `IO(location)`.
fn passing(name: &str, varyings: &str, targets: usize, written: &str, read: &str) -> Scene {
    let (outputs, inputs) = (varyings.replace("IO", "OUT"), varyings.replace("IO", "IN"));
    let [outputs, inputs] = [outputs.replace("WAY", "out"), inputs.replace("WAY", "in")];
    let vertex = format!(
        "IN(0) vec4 position; IN(1) vec4 a; IN(2) vec4 b; {outputs} void main() {{ gl_Position = position; {written} }}"
    );
    scene(name, &vertex, &format!("{inputs} OUT(0) vec4 o[{targets}]; void main() {{ {read} }}")).with_floats(targets)
}

fn prefix(format: Format) -> &'static str {
    match format.numeric {
        Numeric::Uint => "u",
        Numeric::Sint => "i",
        _ => "",
    }
}

fn colors() -> impl Iterator<Item = Format> {
    Format::every().filter(|format| matches!(format.channels, Channels::Rgba | Channels::Bgra))
}

fn attributes() -> Vec<Scene> {
    let formats: Vec<_> = colors().filter(|it| it.numeric != Numeric::Srgb && it.widths[0] != 5).collect();
    let scene = |(index, formats): (usize, &[Format])| {
        let each = |line: &dyn Fn(usize, &str) -> String| {
            formats.iter().enumerate().map(|(at, &it)| line(at, prefix(it))).collect::<String>()
        };
        let declared = each(&|at, prefix| format!("IN({}) {prefix}vec4 a{at};", at + 3));
        let (copied, count) = (each(&|at, _| format!("w[{at}] = vec4(a{at});")), formats.len());
        let vertex = format!(
            "IN(0) vec4 position; {declared} OUT(0) flat vec4 w[{count}]; void main() {{ gl_Position = position;
             {copied} }}"
        );
        let fragment = format!("IN(0) flat vec4 w[{count}]; OUT(0) vec4 o[{count}]; void main() {{ o = w; }}");
        let mut scene = scene(&format!("attributes from {}", formats[0]), &vertex, &fragment).with_floats(count);
        (index..)
            .zip(formats)
            .for_each(|(at, &format)| scene.add_attribute(format, at as u32 % 3, (at % 4 == 0).then_some(1)));
        scene.draw.instances = 2..4;
        scene
    };
    formats.chunks(8).enumerate().map(scene).collect()
}

/// Each instance has a column of the target.
fn divisors() -> Vec<Scene> {
    let vertex = "IN(0) vec4 position; IN(3) vec4 a[5]; OUT(0) flat vec4 w[5]; void main() { gl_Position = position;
        gl_Position.x = (position.x + float(2 * gl_InstanceIndex - 21) * position.w) / 16.0; w = a; }";
    let fragment = "IN(0) flat vec4 w[5]; OUT(0) vec4 o[5]; void main() { o = w; }";
    let mut scene = scene("divisors", vertex, fragment).with_floats(5);
    for divisor in [0, 2, 3, 7, u32::MAX] {
        scene.add_attribute(format("R8G8B8A8_UNORM"), 0, Some(divisor));
    }
    scene.draw.instances = 3..19;
    vec![Scene { slack: None, ..scene }]
}

fn targets() -> Vec<Scene> {
    let is_drawn =
        |it: &Format| it.bytes().is_power_of_two() && !matches!(it.numeric, Numeric::Uscaled | Numeric::Sscaled);
    let formats: Vec<_> = colors().filter(is_drawn).collect();
    let scene = |formats: &[Format]| {
        let (mut declared, mut body) = (String::new(), String::new());
        for (at, &format) in formats.iter().enumerate() {
            // Vulkan does not say what becomes of an integer that does not fit.
            let largest: Vec<_> =
                (0..4).map(|at| format!("{}.0", 1 << format.widths.get(at).map_or(1, |it| it - 1).min(8))).collect();
            let value = match prefix(format) {
                "" => "2.5 * u - v".to_owned(),
                "u" => format!("uvec4(u * vec4({}))", largest.join(", ")),
                _ => format!("ivec4((u - v) * vec4({}))", largest.join(", ")),
            };
            declared += &format!("OUT({at}) {}vec4 o{at};", prefix(format));
            body += &format!("o{at} = {value};");
        }
        let mut scene = scene(
            &format!("targets from {}", formats[0]),
            PLAIN_VERTEX,
            &format!("{UV} {declared} void main() {{ {body} }}"),
        );
        formats.iter().for_each(|&format| scene.add_color(format));
        Scene { slack: Some((2e-3, 0.05)), ..scene }
    };
    formats.chunks(8).map(scene).collect()
}

fn varyings() -> Vec<Scene> {
    let mut barycentric = passing(
        "barycentrics",
        "IO(0) vec4 u;",
        3,
        "u = a;",
        "o[0] = vec4(gl_BaryCoordEXT, 0); o[1] = vec4(gl_BaryCoordNoPerspEXT, 0); o[2] = u;",
    );
    let by_vertex = "IN(0) pervertexEXT vec4 u[]; OUT(0) vec4 o[3];
        void main() { o[0] = u[0] * gl_BaryCoordEXT.x + u[2]; o[1] = u[1]; o[2] = u[int(gl_FragCoord.x) % 3]; }";
    let mut scenes = vec![barycentric.clone()];
    (barycentric.pipeline.shaders[1], barycentric.name) = (shader(Stage::Fragment, by_vertex), "per vertex".into());
    barycentric.pipeline.state.topology = Topology::TriangleStrip;
    scenes.extend([
        barycentric,
        passing(
            "modes",
            "IO(0) noperspective vec3 n; IO(1) flat ivec2 f; IO(2) vec2 unused; IO(3) float one;
             IO(5) flat vec2 known; IO(7) mat2x3 m;",
            4,
            "n = a.xyz; f = ivec2(100.0 * b.xy) - 50; unused = b.zw; one = 1.0; known = vec2(0.25, a.w);
             m = mat2x3(a.xyz, b.xyz);",
            "o[0] = vec4(n, one); o[1] = vec4(f, known); o[2] = vec4(m[1], m[0].y); o[3] = gl_FragCoord;",
        ),
        passing(
            "components",
            "layout(location = 0, component = 1) WAY vec2 p; layout(location = 0, component = 3) WAY float q;
             layout(location = 1, component = 2) WAY flat uint r; IO(2) vec2 all[4];",
            3,
            "p = a.xy; q = b.x; r = gl_VertexIndex; for (int i = 0; i < 4;
             i++) all[(i + gl_VertexIndex) % 4] = a.zw * float(i);",
            "o[0] = vec4(p, q, r); o[1] = all[r % 4].xyxy;
             o[2] = interpolateAtOffset(all[int(gl_FragCoord.x) % 4], vec2(0.25, -0.125)).xyxy;",
        ),
        passing(
            "widths",
            "IO(0) f16vec3 h; IO(1) flat i16vec2 s; IO(2) flat uint16_t t; IO(3) flat dvec3 d; IO(5) flat int64_t l;",
            3,
            "h = f16vec3(a.xyz); s = i16vec2(b.xy * 100.0 - 50.0); t = uint16_t(60000.0 * b.z);
             d = dvec3(b.xyz) / 3.0; l = int64_t(gl_VertexIndex - 9) << 33;",
            "o[0] = vec4(h, t); o[1] = vec4(s, l >> 30, 0); o[2] = vec4(d, 0);",
        ),
        passing(
            "distances",
            "WAY float gl_ClipDistance[5]; WAY float gl_CullDistance[2];",
            2,
            "gl_ClipDistance = float[](a.x - 0.2, a.y, 1.0, b.x, b.y - 0.3);
             gl_CullDistance = float[](b.w, a.w - 0.6);",
            "o[0] = vec4(gl_ClipDistance[0], gl_ClipDistance[4], gl_CullDistance[0], gl_CullDistance[1]);
             o[1] = vec4(gl_ClipDistance[gl_PrimitiveID % 5]);",
        ),
    ]);
    let mut indexed = passing(
        "indices",
        "IO(0) flat ivec4 f; IO(1) flat int d;",
        2,
        "f = ivec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex, gl_BaseInstance); d = gl_DrawID;
        gl_Position.x *= 0.3 * float(gl_InstanceIndex);",
        "o[0] = vec4(f); o[1] = vec4(d, gl_PrimitiveID, gl_FrontFacing, gl_Layer);",
    );
    let indices: Vec<_> = (0..VERTICES).flat_map(|_| indexed.rng.u16(..VERTICES as u16).to_le_bytes()).collect();
    indexed.draw.indices = Some(Indices { range: indexed.resources.append(&indices), bytes: 2, base_vertex: 5 });
    (indexed.draw.elements.start, indexed.draw.instances) = (3, 1..4);
    scenes.push(indexed);
    // Lavapipe clips by making new vertices, which it snaps.
    scenes.into_iter().map(|scene| Scene { slack: Some((0.01, 0.02)), ..scene }).collect()
}

fn fragments() -> Vec<Scene> {
    let mut points = shading("points", 1, 2, UV, "o[0] = vec4(gl_PointCoord, gl_FragCoord.zw); o[1] = u;");
    points.pipeline.state.topology = Topology::PointList;

    let exported = "o[0] = u; gl_FragDepth = v.x; gl_FragStencilRefARB = int(200.0 * v.y); if (v.z < 0.3) discard;";
    let mut exports = shading("exports", 1, 1, UV, exported);
    exports.add_depth_and_stencil(format("D32_SFLOAT"));
    let state = &mut exports.pipeline.state;
    (state.depth.test, state.depth.write, state.depth.compare, state.stencil.test) =
        (true, true, CompareOp::Less, true);
    state.stencil.faces.iter_mut().for_each(|face| face.pass = tepui_runners::draw::StencilOp::Replace);

    let counted = |name, declarations: &str, body: &str| {
        let declarations = format!("{UV} {declarations} layout(binding = 0) buffer Counts {{ uint counts[]; }};");
        let mut scene = shading(name, 1, 1, &declarations, body);
        scene.resources.add_buffer(0, 0, 0, &[0; 16]);
        scene.add_depth_and_stencil(format("D32_SFLOAT"));
        (scene.pipeline.state.depth.test, scene.pipeline.state.depth.compare) = (true, CompareOp::Greater);
        scene
    };
    let helpers = "atomicAdd(counts[0], 1); bool was = gl_HelperInvocation;
    if ((int(gl_FragCoord.x) + gl_PrimitiveID) % 3 == 0) demote;
        atomicAdd(counts[1], 1); float h = float(helperInvocationEXT());
        o[0] = vec4(dFdxFine(h), dFdyFine(float(was)), dFdyFine(u.x), subgroupQuadSwapDiagonal(v.x));";
    let looped = "o[0] = u; [[dont_unroll]] for (int i = 0; i < 5; i++) { atomicAdd(counts[i % 4], 1);
        if ((int(gl_FragCoord.y) * 3 + int(gl_FragCoord.x)) % 11 == i) discard; o[0] += v; }";

    let two = "layout(location = 0, index = 0) out vec4 o; layout(location = 0, index = 1) out vec4 p;
    void main() { o = u; p = v; }";
    let mut dual = scene("two sources", PLAIN_VERTEX, &format!("{UV} {two}")).with_floats(1);
    let equation =
        Equation { source: Factor::Src1Color, destination: Factor::OneMinusSrc1Alpha, ..Equation::default() };
    dual.pipeline.state.colors[0].as_mut().unwrap().blend = Some([equation; 2]);

    let narrow = "OUT(0) f16vec4 h; OUT(1) i16vec4 s; OUT(2) u16vec4 t; OUT(3) f16vec4 n;
        void main() { h = n = f16vec4(u); s = i16vec4(gl_FragCoord.xyxy) - 9s;
        t = u16vec4(gl_FragCoord.yxyx) * 3000us; }";
    let mut narrow = scene("narrow outputs", PLAIN_VERTEX, &format!("{UV} {narrow}"));
    for name in ["R16G16B16A16_SFLOAT", "R32G32B32A32_SINT", "R16G16B16A16_UINT", "R8G8B8A8_UNORM"] {
        narrow.add_color(format(name));
    }
    vec![
        points,
        Scene { slack: Some((2e-3, 0.02)), ..exports },
        dual,
        narrow,
        counted("helpers", "", helpers),
        counted("discarding in a loop", "", looped),
        counted("early tests", "layout(early_fragment_tests) in;", "o[0] = u; atomicAdd(counts[0], 1);"),
        shading(
            "derivatives",
            1,
            3,
            UV,
            "o[0] = dFdxFine(u); o[1] = dFdyFine(u * v); o[2] = fwidthFine(dFdxFine(u) * v);",
        ),
        Scene {
            slack: None,
            ..shading("coarse derivatives", 1, 2, UV, "o[0] = dFdxCoarse(u * v); o[1] = dFdyCoarse(v);")
        },
        shading("masks", 4, 1, UV, "o[0] = vec4(u.xyz, gl_SampleMaskIn[0]); gl_SampleMask[0] = int(gl_FragCoord.x);"),
        shading(
            "each sample",
            4,
            3,
            "IN(0) sample vec4 u; IN(1) sample noperspective vec4 v;",
            "o[0] = u * float(gl_SampleID) + v;
             o[1] = vec4(gl_SamplePosition * float(gl_SampleID), gl_SampleMaskIn[0], 0); o[2] = gl_FragCoord.xyzz;",
        ),
        shading(
            "chosen samples",
            4,
            2,
            UV,
            "o[0] = interpolateAtSample(u, int(gl_FragCoord.x) % 4);
             o[1] = interpolateAtSample(v, 2) + interpolateAtOffset(u, vec2(-0.25, 0.125));",
        ),
        Scene {
            slack: None,
            ..shading(
                "centroids",
                4,
                2,
                "IN(0) centroid vec4 u; IN(1) noperspective vec4 v;",
                "o[0] = u; o[1] = interpolateAtCentroid(v);",
            )
        },
    ]
}

pub fn scenes() -> Vec<Scene> {
    let mut scenes = [attributes(), divisors(), targets(), varyings(), fragments()].concat();
    // Our code moves within a pixel by derivatives, as ACO's does, which is exact only without perspective.
    for scene in scenes.iter_mut().filter(|scene| ["components", "chosen samples"].contains(&&*scene.name)) {
        scene.place_vertices(|_| (0.75, 1.0));
    }
    scenes
}
