//! A small draw of random primitives, and how its results are compared.

use std::process::Command;

use fastrand::Rng;
use tepui::Stage;
use tepui::ir::shader::Dim;
use tepui_runners::device::Pipeline;
use tepui_runners::dispatch::{Dispatch, Grid};
use tepui_runners::draw::{Attribute, ColorState, Draw, GraphicsPipeline, Target, VertexBinding};
use tepui_runners::texel::{Format, Numeric};

use crate::output;

pub const SIZE: [u32; 2] = [21, 14];
pub const VERTICES: u32 = 24;

const PREAMBLE: &str = "#version 460
#extension GL_EXT_control_flow_attributes : enable
#extension GL_EXT_demote_to_helper_invocation : enable
#extension GL_EXT_fragment_shader_barycentric : enable
#extension GL_EXT_nonuniform_qualifier : enable
#extension GL_EXT_samplerless_texture_functions : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_ARB_shader_stencil_export : enable
#extension GL_KHR_shader_subgroup_quad : enable
#define IN(n) layout(location = n) in
#define OUT(n) layout(location = n) out
";

/// Hands on the attributes that each scene has.
pub const PLAIN_VERTEX: &str = "IN(0) vec4 position; IN(1) vec4 a; IN(2) vec4 b; OUT(0) vec4 u; OUT(1) vec4 v;
    void main() { gl_Position = position; gl_PointSize = 1.0 + floor(4.0 * a.x); u = a; v = b; }";

pub fn format(name: &str) -> Format {
    Format::named(name).unwrap_or_else(|| panic!("{name}"))
}

pub fn shader(stage: Stage, text: &str) -> (Stage, Pipeline) {
    let (folder, name) = (tempfile::tempdir().unwrap(), &<&str>::from(stage)[..4]);
    let (source, module) = (folder.path().join(format!("shader.{name}")), folder.path().join("shader.spv"));
    std::fs::write(&source, format!("{PREAMBLE}{text}")).unwrap();
    let run = Command::new("glslang").args(["-V", "--target-env", "vulkan1.2", "-o"]).args([&module, &source]).output();
    assert!(
        module.exists(),
        "{text}\n{}",
        String::from_utf8_lossy(&run.map(|it| [it.stdout, it.stderr].concat()).unwrap())
    );
    output(Command::new("spirv-val").arg(&module));
    (stage, Pipeline { spirv: std::fs::read(module).unwrap(), entry: "main".to_owned(), ..Pipeline::default() })
}

#[derive(Clone)]
pub struct Scene {
    pub name: String,
    pub pipeline: GraphicsPipeline,
    pub draw: Draw,
    pub resources: Dispatch,
    pub rng: Rng,
    /// How far lavapipe's channels may be from ours, and the share of a target's texels that may be further. `None`
    /// if Vulkan leaves too much open.
    pub slack: Option<(f32, f32)>,
}

impl Scene {
    /// Triangles in perspective, within the clip volume. Locations 1 and 2 have four floats between 0 and 1.
    pub fn new(name: impl ToString, shaders: Vec<(Stage, Pipeline)>) -> Scene {
        let (name, pipeline) = (name.to_string(), GraphicsPipeline { shaders, ..GraphicsPipeline::default() });
        let draw = Draw { elements: 0..VERTICES, instances: 0..1, size: SIZE, ..Draw::default() };
        let (rng, resources) = (Rng::with_seed(name.bytes().map(u64::from).sum()), Dispatch::default());
        let mut scene = Scene { name, pipeline, draw, resources, rng, slack: Some((2e-3, 0.01)) };
        (0..3).for_each(|_| scene.add_attribute(format("R32G32B32A32_SFLOAT"), 0, None));
        scene.place_vertices(|rng| (0.5 + rng.f32(), 1.0));
        scene
    }

    /// `choose` gives a vertex's w, and how far it may lie from the centre, where 1 is the edge of the clip volume.
    pub fn place_vertices(&mut self, choose: fn(&mut Rng) -> (f32, f32)) {
        for vertex in self.resources.memory[self.draw.vertex_buffers[0].clone()].chunks_mut(16) {
            let (w, reach) = choose(&mut self.rng);
            let [x, y, z] = [(); 3].map(|()| reach * (2.0 * self.rng.f32() - 1.0) * w.abs());
            vertex.copy_from_slice([x, y, (z + w.abs()) / 2.0, w].map(f32::to_le_bytes).as_flattened());
        }
    }

    /// Floats are between 0 and 1.
    pub fn texels(&mut self, format: Format, bytes: usize) -> Vec<u8> {
        let mut texel = || match format.numeric {
            Numeric::Float => format.encode([(); 4].map(|()| self.rng.f32().to_bits())),
            _ if format.widths == [24] => self.rng.u128(..1 << 24),
            _ => self.rng.u128(..),
        };
        std::iter::repeat_with(|| texel().to_le_bytes())
            .flat_map(|it| it.into_iter().take(format.bytes()))
            .take(bytes)
            .collect()
    }

    /// At the next location, in a buffer of its own, after so many other values.
    pub fn add_attribute(&mut self, format: Format, skipped: u32, divisor: Option<u32>) {
        let (offset, stride) = (skipped * format.bytes() as u32, (skipped + 1) * format.bytes() as u32);
        let bytes = self.texels(format, (2 * VERTICES * stride) as usize);
        self.draw.vertex_buffers.push(self.resources.append(&bytes));
        let state = &mut self.pipeline.state;
        let location = state.attributes.len() as u32;
        state.attributes.push(Attribute { location, binding: location, offset, format });
        state.vertex_bindings.push(VertexBinding { stride, divisor });
    }

    /// A multisampled one starts clear, as Vulkan could not be given anything else.
    pub fn target(&mut self, format: Format) -> Option<Target> {
        let grid = Grid { samples: self.pipeline.state.samples, ..Grid::new(format, Dim::Two, SIZE[0], SIZE[1]) };
        let bytes = if grid.samples > 1 { vec![0; grid.bytes()] } else { self.texels(format, grid.bytes()) };
        Some(Target { start: self.resources.append(&bytes).start, grid })
    }

    pub fn add_color(&mut self, format: Format) {
        let target = self.target(format);
        self.draw.colors.push(target);
        self.pipeline.state.colors.push(Some(ColorState::replacing(format)));
    }

    pub fn with_floats(mut self, targets: usize) -> Scene {
        (0..targets).for_each(|_| self.add_color(format("R32G32B32A32_SFLOAT")));
        self
    }

    pub fn add_depth_and_stencil(&mut self, depth: Format) {
        (self.draw.depth, self.draw.stencil) = (self.target(depth), self.target(Format::STENCIL));
        (self.pipeline.state.depth.format, self.pipeline.state.stencil.is_attached) = (Some(depth), true);
    }

    /// Compares the targets as they are when resolved. A channel may also be off by the last of its bits.
    pub fn compare(&self, actual: &[u8], expected: &[u8], (tolerance, share): (f32, f32)) -> Result<(), String> {
        for (index, target @ Target { grid, .. }) in self.draw.targets().enumerate() {
            let is_near = |a: [u32; 4], b: [u32; 4]| {
                grid.format.fields().all(|(channel, width, numeric)| {
                    let (x, y) = (f32::from_bits(a[channel]), f32::from_bits(b[channel]));
                    let step = match numeric {
                        Numeric::Float if width == 32 => 0.0,
                        Numeric::Float => 2.0 / (1 << (width - 6)) as f32,
                        _ => 2.5 / (1u64 << width) as f32,
                    };
                    a[channel] == b[channel]
                        || !numeric.is_integer() && (x - y).abs() <= (tolerance + step) * y.abs().max(1.0)
                })
            };
            let texels = grid.resolve(&actual[target.range()]).zip(grid.resolve(&expected[target.range()]));
            let wrong: Vec<_> = (0u32..).zip(texels).filter(|&(_, (a, b))| !is_near(a, b)).collect();
            if wrong.len() as f32 > share * (SIZE[0] * SIZE[1]) as f32 {
                let ((at, (a, b)), count, format) = (wrong[wrong.len() / 2], wrong.len(), grid.format);
                let show = |it: [u32; 4]| {
                    if format.numeric.is_integer() {
                        format!("{it:?}")
                    } else {
                        format!("{:?}", it.map(f32::from_bits))
                    }
                };
                let pixel = (at % SIZE[0], at / SIZE[0]);
                return Err(format!(
                    "target {index} ({format}) differs in {count} pixels: {pixel:?} is {}, not {}",
                    show(a),
                    show(b)
                ));
            }
        }
        let stored = self.resources.buffers.iter().find(|it| actual[it.range.clone()] != expected[it.range.clone()]);
        stored.map_or(Ok(()), |buffer| Err(format!("the buffer at binding {} differs", buffer.binding)))
    }
}
