//! Each texture function on each kind of texture, under random samplers.

use tepui::Stage;
use tepui::ir::shader::Dim;
use tepui_runners::dispatch::Grid;
use tepui_runners::sampler::{AddressMode, Border, CompareOp, Filter, Sampler};

use super::scene::{PLAIN_VERTEX, Scene, format, shader};

const FLOATS: &str = "R32G32B32A32_SFLOAT";

/// GLSL's name without `sampler`, the dimension, and the format.
const KINDS: [(&str, Dim, &str); 17] = [
    ("1D", Dim::One, FLOATS),
    ("1DArray", Dim::One, "R16G16_SFLOAT"),
    ("2D", Dim::Two, FLOATS),
    ("2D", Dim::Two, "B8G8R8A8_SRGB"),
    ("2DArray", Dim::Two, "R16G16B16A16_SNORM"),
    ("3D", Dim::Three, FLOATS),
    ("Cube", Dim::Cube, FLOATS),
    ("CubeArray", Dim::Cube, "R32_SFLOAT"),
    ("2D", Dim::Two, "R8G8B8A8_SINT"),
    ("2DArray", Dim::Two, "R16G16_UINT"),
    ("Cube", Dim::Cube, "R32_UINT"),
    ("1DShadow", Dim::One, "D32_SFLOAT"),
    ("1DArrayShadow", Dim::One, "D32_SFLOAT"),
    ("2DShadow", Dim::Two, "D16_UNORM"),
    ("2DArrayShadow", Dim::Two, "D32_SFLOAT"),
    ("CubeShadow", Dim::Cube, "D32_SFLOAT"),
    ("CubeArrayShadow", Dim::Cube, "D32_SFLOAT"),
];

/// The calls that a kind of texture allows, in three groups: with a level, with derivatives, and in other ways.
fn calls(kind: &str, dim: Dim) -> [Vec<String>; 3] {
    let (arrayed, shadow, is_cube) = (kind.contains("Array"), kind.contains("Shadow"), dim == Dim::Cube);
    let axes = if matches!(dim, Dim::Three | Dim::Cube) { 3 } else { dim as usize + 1 };
    let vector = |prefix: &str, parts: &[&str]| match parts {
        [only] => (*only).to_owned(),
        _ => format!("{prefix}vec{}({})", parts.len(), parts.join(", ")),
    };
    let (position, layer) = (&["p.x", "p.y", "p.z"][..axes], &["layer"][..usize::from(arrayed)]);
    let reference: &[&str] = if !shadow {
        &[]
    } else if axes == 1 && !arrayed {
        &["0.0", "v.w"]
    } else {
        &["v.w"]
    };
    let (place, all) = (vector("", &[position, layer].concat()), [position, layer, reference].concat());
    let at = if all.len() > 4 { format!("{place}, v.w") } else { vector("", &all) };
    let (offset, texel) =
        (vector("i", &["2", "-1", "3"][..axes]), [&["i.x", "i.y", "i.z"][..axes], &["i.w"][..layer.len()]]);
    let gradients = [["g.x", "g.y", "g.z"], ["g.z", "-g.x", "g.y"]].map(|parts| vector("", &parts[..axes])).join(", ");
    let projected = vector("", &[&all[..], &["1.0 + v.x"]].concat());
    let (has_lod, has_bias) = (!shadow || axes + layer.len() < 3, all.len() < 4 || !shadow || is_cube && !arrayed);
    let (projects, gathers, fetches) = (!arrayed && !is_cube, matches!(dim, Dim::Two | Dim::Cube), !shadow && !is_cube);
    let (gathered, channel) = if shadow { (format!("{place}, v.w"), "") } else { (place, ", 1") };
    let (texel, sizes) =
        (vector("i", &texel.concat()), 1 + usize::from(axes > 1) + usize::from(dim == Dim::Three) + layer.len());
    let groups = [
        vec![
            (has_lod, format!("textureLod(t, {at}, lod)")),
            (has_lod, format!("textureLod(t, {at}, 0.0)")),
            (has_lod && !is_cube, format!("textureLodOffset(t, {at}, lod, {offset})")),
            (projects, format!("textureProjLod(t, {projected}, lod)")),
            (fetches, format!("texelFetch(t, {texel}, i.w & 1)")),
            (fetches, format!("texelFetchOffset(t, {texel}, 0, abs({offset}) & 1)")),
            (true, format!("vec4(textureSize(t, i.w){})", ", textureQueryLevels(t)".repeat(4 - sizes))),
        ],
        vec![
            (true, format!("texture(t, {at})")),
            (has_bias, format!("texture(t, {at}, v.y - 0.5)")),
            (!is_cube, format!("textureOffset(t, {at}, {offset})")),
            (!is_cube && has_bias, format!("textureOffset(t, {at}, {offset}, v.y)")),
            (projects, format!("textureProj(t, {projected})")),
            (all.len() < 5, format!("textureGrad(t, {at}, {gradients})")),
            (!is_cube, format!("textureGradOffset(t, {at}, {gradients}, {offset})")),
            (true, format!("textureQueryLod(t, {}).yyyy", vector("", position))),
        ],
        vec![
            (gathers, format!("textureGather(t, {gathered})")),
            (gathers && !shadow, format!("textureGather(t, {gathered}, 3)")),
            (dim == Dim::Two, format!("textureGatherOffset(t, {gathered}, i.xy - 2{channel})")),
            (
                dim == Dim::Two,
                format!(
                    "textureGatherOffsets(t, {gathered}, ivec2[](ivec2(1), ivec2(-2, 3), ivec2(0, -1), ivec2(4, 0)))"
                ),
            ),
        ],
    ];
    groups.map(|group| group.into_iter().filter(|(is_allowed, _)| *is_allowed).map(|(_, call)| call).collect())
}

const OPERANDS: &str =
    "vec3 p = 1.6 * u.xyz - SHIFT, g = 0.4 * (v.xyz - 0.3); float layer = 4.0 * u.w - 1.0, lod = 4.0 * v.z - 0.7;
    ivec4 i = ivec4(2.9 * v);";

fn add_texture(scene: &mut Scene, slot: [u32; 3], (kind, dim, name): (&str, Dim, &str)) {
    let (format, arrayed) = (format(name), kind.contains("Array"));
    let layers = if arrayed { 3 } else { 1 };
    let extent = match dim {
        Dim::One => [16, 1, layers],
        Dim::Three => [8, 12, 10],
        Dim::Cube => [8, 8, 6 * layers],
        _ => [12, 8, layers],
    };
    let grid = Grid { format, dim, arrayed, extent, samples: 1, levels: 3 };
    let bytes = scene.texels(format, grid.bytes());
    scene.resources.add_image(slot, grid, &bytes);
}

fn add_sampler(scene: &mut Scene, slot: [u32; 3], is_integer: bool, compares: bool) {
    let rng = &mut scene.rng;
    let [filter, mipmap] =
        [(); 2].map(|()| if is_integer || rng.u8(..4) == 0 { Filter::Nearest } else { Filter::Linear });
    let sampler = Sampler {
        magnify: filter,
        minify: filter,
        mipmap,
        address: [(); 3].map(|()| AddressMode::from_repr(rng.usize(..5)).unwrap()),
        border: Border::from_repr(rng.usize(..3)).unwrap(),
        has_integer_border: is_integer,
        lod_bias: [0.0, 0.25][rng.usize(..2)],
        max_lod: [15.0, 1.25][rng.usize(..2)],
        compare: compares.then(|| [CompareOp::Less, CompareOp::GreaterOrEqual][rng.usize(..2)]),
        ..Sampler::default()
    };
    scene.resources.samplers.push((slot, sampler));
}

pub fn scenes() -> Vec<Scene> {
    let (plain, mut scenes) = (shader(Stage::Vertex, PLAIN_VERTEX), Vec::new());
    for kind @ (name, dim, texels) in KINDS {
        let prefix = [("SINT", "i"), ("UINT", "u")].iter().find(|it| texels.ends_with(it.0)).map_or("", |it| it.1);
        let shift = if dim == Dim::Cube { "0.8" } else { "0.3" };
        let start = format!("#define SHIFT {shift}\nlayout(binding = 0) uniform {prefix}sampler{name} t;");
        for (group, calls) in calls(name, dim).iter().enumerate().filter(|(_, calls)| !calls.is_empty()) {
            let body: String =
                calls.iter().enumerate().map(|(at, call)| format!("o[{at}] = vec4({call});\n")).collect();
            let count = calls.len();
            let text = format!(
                "{start} IN(0) vec4 u; IN(1) vec4 v; OUT(0) vec4 o[{count}]; void main() {{ {OPERANDS} {body} }}"
            );
            let mut scene =
                Scene::new(format!("{name} {texels} {group}"), vec![plain.clone(), shader(Stage::Fragment, &text)]);
            add_texture(&mut scene, [0; 3], kind);
            add_sampler(&mut scene, [0; 3], !prefix.is_empty(), name.contains("Shadow"));
            // Vulkan bounds a level of detail only loosely, and lavapipe estimates it, on cubes unlike hardware.
            scene.slack =
                Some(if group == 1 { (0.1, if dim == Dim::Cube { 0.35 } else { 0.12 }) } else { (0.02, 0.02) });
            scenes.push(scene.with_floats(count));
        }
    }
    scenes.extend(special_scenes(plain));
    scenes
}

fn special_scenes(plain: (Stage, tepui_runners::device::Pipeline)) -> Vec<Scene> {
    let indexed = "layout(binding = 0) uniform texture2D textures[3]; layout(binding = 1) uniform sampler samplers[3];
        layout(binding = 2) uniform sampler2D both[]; IN(0) vec4 u; IN(1) vec4 v; OUT(0) vec4 o[4];
        void main() {
            ivec2 i = ivec2(gl_FragCoord.xy) % 3;
            o[0] = textureLod(nonuniformEXT(sampler2D(textures[nonuniformEXT(i.x)], samplers[nonuniformEXT(i.y)])),
                u.xy, v.x);
            o[1] = textureLod(both[nonuniformEXT(i.y)], u.zw, v.y) + texelFetch(textures[nonuniformEXT(i.y)], i, 1);
            o[2] = texture(both[nonuniformEXT(i.x)], 3.0 * u.xy);
            o[3] = vec4(0);
            for (int n = 0; n < 1 + gl_PrimitiveID % 3;
             n++) o[3] += texture(sampler2D(textures[1], samplers[2]), u.xy + 0.02 * o[3].xy);
        }";
    let in_vertices = "layout(binding = 2) uniform sampler2D both[3]; IN(0) vec4 position; IN(1) vec4 a; IN(2) vec4 b;
        OUT(0) vec4 u; OUT(1) vec4 v;
        void main() { gl_Position = position; u = texture(both[0], a.xy);
        v = textureLod(both[nonuniformEXT(gl_VertexIndex % 3)], b.xy, a.z); }";
    let after_demoting = "layout(binding = 2) uniform sampler2D both[3]; IN(0) vec4 u; IN(1) vec4 v; OUT(0) vec4 o[4];
        void main() {
            vec4 first = texture(both[0], u.xy);
            if (fract(7.0 * v.x) < 0.3) demote;
            o[0] = texture(both[1], 2.0 * u.zw + 0.05 * first.xy);
            o[1] = dFdxFine(o[0]); o[2] = u; o[3] = v;
        }";
    let cases = [("indexed", plain, indexed), ("dependent", shader(Stage::Vertex, in_vertices), after_demoting)];
    let scene = |(name, vertex, fragment): (&str, _, &str)| {
        let mut scene = Scene::new(name, vec![vertex, shader(Stage::Fragment, fragment)]).with_floats(4);
        for element in 0..3 {
            [0, 2].into_iter().for_each(|binding| add_texture(&mut scene, [0, binding, element], KINDS[2]));
            [1, 2].into_iter().for_each(|binding| add_sampler(&mut scene, [0, binding, element], false, false));
        }
        // The code that lavapipe makes for the first crashes.
        Scene { slack: (name != "indexed").then_some((0.1, 0.12)), ..scene }
    };
    cases.into_iter().map(scene).collect()
}
