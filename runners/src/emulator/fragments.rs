//! Launches a fragment shader on waves of quads, and reads its exports.

use half::f16;
use tepui_core::shader::{Sampling, Stage};
use tepui_rdna::isa::{Chip, ExportTarget};
use tepui_rdna::kernel::input_control::{API_ORDER, FLAT, NO_SLOT, POINT_COORD};
use tepui_rdna::kernel::{ExportFormat, Kernel, Launch, PixelValues, UserSgpr, VertexLaunch};

use super::exports::Export;
use super::launch::Setup;
use super::memory::Memory;
use super::parameters::Coefficients;
use super::program::{self, Instruction};
use super::wave::{GARBAGE, Wave, lanes_of};
use super::workgroup::Workgroup;
use super::{Error, Options, Statistics};
use crate::dispatch::Dispatch;
use crate::draw::{Fragment, Needs, Primitive, Quad, QuadBatch};

/// Where a wave's parameters start in LDS.
const PARAMETER_OFFSET: u32 = 0x180;

pub struct FragmentShader<'a> {
    kernel: &'a Kernel,
    program: Vec<Instruction>,
    /// `SPI_PS_INPUT_CNTL`.
    controls: Vec<u32>,
    /// The slots after these hold the primitive's id.
    vertex_slots: u32,
    options: Options,
    /// How many vertices a primitive has.
    pub corners: u32,
    pub statistics: Statistics,
}

impl<'a> FragmentShader<'a> {
    /// `vertex` says which slots the vertices' parameters have.
    pub fn new(kernel: &'a Kernel, vertex: &VertexLaunch, options: Options) -> Result<FragmentShader<'a>, Error> {
        let stage = &kernel.launch.fragment;
        let needed =
            if stage.enabled.contains(PixelValues::W) { PixelValues::PERSPECTIVE } else { PixelValues::BARYCENTRICS };
        if !stage.enabled.intersects(needed) || !stage.allocated.contains(stage.enabled) || stage.inputs.len() > 32 {
            return Err(Error::Launch("the hardware takes no such set of fragment inputs".to_owned()));
        }
        let (program, controls) =
            (program::decode(kernel)?, stage.spi_ps_input_cntl(vertex, kernel.launch.chip).collect());
        let (vertex_slots, statistics) = (vertex.slots()[0], Statistics::default());
        Ok(FragmentShader { kernel, program, controls, vertex_slots, options, corners: 3, statistics })
    }

    pub fn needs(&self) -> Needs {
        let stage = &self.kernel.launch.fragment;
        let (per_sample, early_tests, post_depth_coverage) =
            (stage.per_sample, stage.early_tests, stage.post_depth_coverage);
        Needs { per_sample, early_tests, post_depth_coverage }
    }

    /// Fills in four fragments for each quad.
    pub fn shade(&mut self, batch: &QuadBatch, resources: &mut Dispatch, out: &mut [Fragment]) -> Result<(), Error> {
        let launch = &self.kernel.launch;
        let first_samples = if launch.fragment.per_sample { 1 } else { 0xffff };
        let state = batch.samples & 15 | first_samples << 6 | (self.corners - 1) << 22;
        let of_stage = |content, _: &mut Setup| (content == UserSgpr::FragmentState).then_some(state);
        let setup = Setup::new(launch, Stage::Fragment, resources, of_stage)?;
        let mut memory = Memory::new(&mut resources.memory, &setup.constants, &self.kernel.words);
        let mut workgroup = Workgroup::new(&self.program, &setup, self.options);
        let lanes = launch.wave_size as usize;
        for (quads, fragments) in batch.quads.chunks(lanes / 4).zip(out.chunks_mut(lanes)) {
            let ([x, y], mut covered) = (quads[0].corner, 0);
            workgroup.run([x, y, 0], 1, &mut memory, |wave| {
                self.start(&setup, wave, batch, quads);
                covered = wave.exec();
            })?;
            collect(launch, &workgroup.waves[0], covered, fragments).map_err(|it| Error::Outputs(it.to_owned()))?;
        }
        self.statistics += workgroup.statistics;
        Ok(())
    }

    /// The hardware may turn a triangle's vertices round. Here it does so for the shaders that ask by how much.
    fn rotation(&self, primitive: &Primitive) -> usize {
        if self.kernel.launch.fragment.reads_provoking_vertex && self.corners == 3 {
            primitive.id as usize % 3
        } else {
            0
        }
    }

    fn start(&self, setup: &Setup, wave: &mut Wave, batch: &QuadBatch, quads: &[Quad]) {
        let stage = &setup.launch.fragment;
        let (mut covered, mut new_primitives, mut provoking) = (0, 0, 0);
        wave.parameters.quads.clear();
        for (index, quad) in quads.iter().enumerate() {
            let primitive = &batch.primitives[quad.primitive];
            new_primitives |= u32::from(index > 0 && quads[index - 1].primitive != quad.primitive) << index;
            provoking |= (self.rotation(primitive) as u32) << (2 * index);
            wave.parameters.quads.push(self.controls.iter().map(|&it| self.coefficients(it, primitive)).collect());
            for lane in 0..4 {
                covered |= u64::from(quad.coverage[lane] != 0) << (4 * index + lane);
                for bit in lanes_of(stage.enabled.bits().into()) {
                    let value = PixelValues::from_bits_retain(1 << bit);
                    let vgprs = &mut wave.vgprs[stage.allocated.vgpr_of(value) as usize..][..value.vgprs() as usize];
                    let values = self.pixel_value(value, primitive, quad, lane, batch.samples);
                    vgprs.iter_mut().zip(values).for_each(|(vgpr, value)| vgpr[4 * index + lane] = value);
                }
            }
        }
        let mask = new_primitives << 15 | PARAMETER_OFFSET;
        wave.parameters.mask = mask;
        setup.set_system_sgprs(wave, [mask].into_iter().chain(stage.reads_provoking_vertex.then_some(provoking)));
        wave.set_exec(covered);
    }

    fn pixel_value(
        &self,
        value: PixelValues,
        primitive: &Primitive,
        quad: &Quad,
        lane: usize,
        samples: u32,
    ) -> [u32; 3] {
        use PixelValues as Value;
        let sampling = match value {
            Value::PERSPECTIVE_CENTER | Value::LINEAR_CENTER | Value::PULL_MODEL => Sampling::Center,
            Value::PERSPECTIVE_CENTROID | Value::LINEAR_CENTROID => Sampling::Centroid,
            _ => Sampling::Sample,
        };
        let position = quad.position(lane, sampling, samples);
        let mut at = primitive.at(position);
        if self.corners == 1 {
            // A point's vertices are alike, so its barycentrics are free to be its own coordinates.
            [at.perspective, at.linear] = [primitive.point_coord(position); 2];
        }
        let weights = |[i, j]: [f32; 2], factor: f32| {
            let weight = |vertex: usize| [1.0 - i - j, i, j][(vertex + 3 - self.rotation(primitive)) % 3];
            [weight(1) * factor, weight(2) * factor, factor].map(f32::to_bits)
        };
        let [x, y] = quad.pixel(lane);
        [match value {
            Value::PULL_MODEL => return weights(at.perspective, at.inverse_w),
            _ if Value::PERSPECTIVE.contains(value) => return weights(at.perspective, 1.0),
            _ if Value::BARYCENTRICS.contains(value) => return weights(at.linear, 1.0),
            Value::X => position[0].to_bits(),
            Value::Y => position[1].to_bits(),
            Value::Z => at.depth.to_bits(),
            Value::W => at.inverse_w.recip().to_bits(),
            Value::FRONT_FACE => if primitive.front_facing { 1f32 } else { -1.0 }.to_bits(),
            Value::ANCILLARY => quad.sample.unwrap_or(0) << 8 | primitive.vertices[0].layer << 16,
            Value::COVERAGE => quad.coverage[lane],
            Value::PIXEL => x | y << 16,
            _ => GARBAGE,
        }; 3]
    }

    fn coefficients(&self, control: u32, primitive: &Primitive) -> Coefficients {
        let slot = control & 31;
        let at = |vertex: usize, channel: usize| match slot < self.vertex_slots {
            true => primitive.vertices[vertex].parameters.get(slot as usize).map_or(GARBAGE, |it| it[channel]),
            false => [primitive.id, GARBAGE][channel.min(1)],
        };
        std::array::from_fn(|channel| match control & (POINT_COORD | API_ORDER | FLAT | NO_SLOT) {
            0 if slot < self.vertex_slots => {
                let [p0, p1, p2] = [3, 4, 5].map(|it| f32::from_bits(at((it - self.rotation(primitive)) % 3, channel)));
                [p0, p1 - p0, p2 - p0].map(f32::to_bits)
            }
            0 | FLAT => [at(0, channel), 0, 0],
            NO_SLOT => [f32::from(control >> (9 - channel / 3) & 1 != 0).to_bits(), 0, 0],
            flags if flags & POINT_COORD != 0 => [1, 2, 3].map(|one| f32::from(one == [2, 3, 0, 1][channel]).to_bits()),
            _ => [0, 1, 2].map(|vertex| at(vertex, channel)),
        })
    }
}

/// The four channels in a lane of an export.
fn channels(export: &Export, format: ExportFormat, lane: usize) -> [Option<u32>; 4] {
    let sources = export.lane(lane);
    std::array::from_fn(|channel| {
        let half = sources[channel / 2].map(|pair| (pair >> (16 * (channel % 2))) as u16);
        Some(match format {
            _ if format.channels() >> channel & 1 == 0 => return None,
            ExportFormat::Float16 => f16::from_bits(half?).to_f32().to_bits(),
            ExportFormat::Unorm16 => (f32::from(half?) / 65535.0).to_bits(),
            ExportFormat::Snorm16 => (f32::from(half? as i16) / 32767.0).max(-1.0).to_bits(),
            ExportFormat::Uint16 => half?.into(),
            ExportFormat::Sint16 => half? as i16 as u32,
            ExportFormat::Ra32 => sources[channel.min(1)]?,
            _ => sources[channel]?,
        })
    })
}

fn collect(launch: &Launch, wave: &Wave, covered: u64, fragments: &mut [Fragment]) -> Result<(), &'static str> {
    let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
    let (stage, exports) = (&launch.fragment, &wave.exports);
    let has_outputs = stage.kills || stage.spi_shader_col_format() != 0 || stage.depth_format() != ExportFormat::None;
    require(exports.is_done || (!has_outputs && exports.all.is_empty()), "the wave ends without a `done` export")?;
    let live = covered & exports.all.last().map_or(covered, |last| last.lanes);
    require(live == covered || stage.kills, "pixels are killed, but the launch does not say that they may be")?;
    lanes_of(covered & !live).for_each(|lane| fragments[lane].is_killed = true);
    if live == 0 {
        return Ok(());
    }
    let mut unread = exports.all.iter().filter(|export| export.sources.iter().any(Option::is_some)).count();
    let mut take = |target, format: ExportFormat| {
        let export = exports.to(target).filter(|export| export.lanes & live == live);
        let export = export.ok_or("a pixel lacks an export that its launch has a format for")?;
        let is_empty = export.sources.iter().all(Option::is_none);
        let is_compressed = launch.chip == Chip::Gfx1030 && format.is_packed();
        require(is_empty || export.fields.compressed == is_compressed, "`compr` does not fit the export's format")?;
        unread -= usize::from(!is_empty);
        Ok::<_, &str>(move |lane| channels(export, format, lane))
    };
    let formats = stage.color_formats.into_iter().enumerate().filter(|&(_, format)| format != ExportFormat::None);
    for (location, format) in formats {
        let is_paired = stage.dual_source && launch.chip == Chip::Gfx1100 && location < 2;
        let target = if is_paired { ExportTarget::dual_source } else { ExportTarget::color };
        let read = take(target(stage.color_target(location)), format)?;
        for lane in lanes_of(live) {
            let fragment = &mut fragments[lane];
            match location {
                _ if is_paired && lane % 2 != location => {}
                _ if is_paired => (fragment.colors[0], fragment.second_color) = (read(lane & !1), read(lane | 1)),
                1 if stage.dual_source => fragment.second_color = read(lane),
                _ => fragment.colors[location] = read(lane),
            }
        }
    }
    if stage.depth_format() != ExportFormat::None {
        let read = take(ExportTarget::DEPTH, stage.depth_format())?;
        for lane in lanes_of(live) {
            let ([depth, stencil, mask, _], fragment) =
                (read(lane).map(|it| it.unwrap_or(GARBAGE)), &mut fragments[lane]);
            fragment.depth = stage.writes_depth.then_some(f32::from_bits(depth));
            fragment.stencil_reference = stage.writes_stencil.then_some(stencil as u8);
            fragment.sample_mask = stage.writes_sample_mask.then_some(mask);
        }
    }
    require(unread == 0, "there is an export that the launch has no format for")
}
