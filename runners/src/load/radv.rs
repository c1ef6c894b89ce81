//! The pipeline binaries of RADV 25.0.7. They are a dump of its structures, so the offsets hold for that build only.

use tepui_core::shader::{BuiltinSlot, Location, Stage};
use tepui_rdna::kernel::*;

use super::{LoadError, kernel, launch_from_registers, words};

const SGPRS: usize = 4;
const SHARED_VGPRS: usize = 12;
const PIXEL_VALUES: usize = 28;
const SCRATCH_PER_WAVE: usize = 40;
const RSRC1: usize = 44;
const RSRC2: usize = 48;
const INLINE_PUSH_CONSTANT_MASK: usize = 56;
const WAVE_SIZE: usize = 75;
/// These hold a first SGPR and a count, a byte each; the first has one pair for each of 32 sets.
const DESCRIPTOR_SETS: usize = 80;
const RINGS: usize = 144;
const PUSH_CONSTANTS: usize = 146;
const INLINE_PUSH_CONSTANTS: usize = 148;
const SET_TABLE: usize = 150;
const VIEW_INDEX: usize = 152;
const VERTEX_STATE: usize = 166;
const WORKGROUP_COUNTS: usize = 180;
const VERTEX_BUFFERS: usize = 180;
const DRAW_BASES: usize = 182;
const FRAGMENT_STATE: usize = 188;

const IS_NGG: usize = 200;
const IS_PASSTHROUGH: usize = 201;
const CULLS: usize = 202;
/// A byte for each of Mesa's varying slots.
const PARAMETER_SLOTS: usize = 216;
const DISTANCE_MASKS: usize = 280;
const ID_IS_PER_PRIMITIVE: usize = 292;
const STAGE: usize = 308;
const READS_DRAW_INDEX: usize = 400;
const DESCRIPTOR_PER_ATTRIBUTE: usize = 426;
const VERTEX_BUFFER_MASK: usize = 428;
const HAS_PROLOGUE: usize = 436;
const PER_SAMPLE: usize = 712;
/// A byte each: whether it reads the point's coordinates, the primitive id and the viewport, and which distances.
const SPECIAL_INPUTS: usize = 721;
const INPUT_LOCATIONS: usize = 728;
/// These three have a bit for each input.
const INTERPOLATED_INPUTS: usize = 736;
const PER_VERTEX_INPUTS: usize = 744;
const HALF_INPUTS: usize = 748;
const DUAL_SOURCE: usize = 783;
const COLOR_FORMATS: usize = 796;
const HAS_EPILOGUE: usize = 809;
const WORKGROUP_SIZE: usize = 820;
const DB_SHADER_CONTROL: usize = 1092;
const PA_CL_VS_OUT_CNTL: usize = 1152;
const TOTAL_SIZE: usize = 1168;
const IMAGE_SIZE: usize = 1176;
const EXECUTABLE_SIZE: usize = 1180;
const STATISTICS_SIZE: usize = 1192;
const HEADER_SIZE: usize = 1200;
/// The `s_code_end` words between the executable and its constant data.
const PADDING: u32 = 5 * 4;

/// Mesa's numbers for the varying slots that can be parameters. The user's follow from 32.
const BUILTIN_SLOTS: [(usize, BuiltinSlot); 5] = [
    (17, BuiltinSlot::ClipDistance),
    (18, BuiltinSlot::ClipDistance1),
    (21, BuiltinSlot::PrimitiveId),
    (22, BuiltinSlot::Layer),
    (23, BuiltinSlot::ViewportIndex),
];

#[derive(Clone, Copy)]
struct Header<'a>(&'a [u8]);

impl Header<'_> {
    fn word(self, offset: usize) -> u32 {
        words(&self.0[offset..][..4])[0]
    }

    fn bit(self, offset: usize, bit: usize) -> bool {
        self.0[offset + bit / 8] >> (bit % 8) & 1 != 0
    }
}

/// Gives bindings the offsets that RADV does. Images and the rest are apart, with those like the last binding last.
pub fn radv_layout(mut bindings: Vec<Binding>, push_constant_bytes: u32) -> Vec<Binding> {
    bindings.sort_by_key(|it| (it.set, it.binding));
    let mut dynamic_end = push_constant_bytes.next_multiple_of(16);
    for set in bindings.chunk_by_mut(|a, b| a.set == b.set) {
        let is_image = |binding: &Binding| binding.kind.bytes() > 16;
        let (images_go_last, mut end) = (set.last().is_some_and(is_image), 0u32);
        for images in [!images_go_last, images_go_last] {
            for binding in set.iter_mut().filter(|binding| is_image(binding) == images) {
                let end = if binding.kind == DescriptorKind::DynamicBuffer { &mut dynamic_end } else { &mut end };
                binding.stride = binding.kind.bytes();
                binding.offset = end.next_multiple_of(binding.stride.min(32));
                *end = binding.offset + binding.count * binding.stride;
            }
        }
    }
    bindings
}

/// Reads a compute pipeline's `vkGetPipelineBinaryDataKHR` for gfx1100.
pub fn radv_pipeline(binary: &[u8], bindings: Vec<Binding>) -> Result<Kernel, LoadError> {
    radv_shader(binary, Chip::Gfx1100, bindings)
}

/// Reads one shader's `vkGetPipelineBinaryDataKHR`. The chip and the set layouts are not in there.
pub fn radv_shader(binary: &[u8], chip: Chip, bindings: Vec<Binding>) -> Result<Kernel, LoadError> {
    let not_radv = || LoadError::new("not a compute, vertex or fragment binary of RADV 25.0.7");
    let (header, rest) = binary.split_at_checked(HEADER_SIZE).ok_or_else(not_radv)?;
    let (wave_size, header) = (u32::from(header[WAVE_SIZE]), Header(header));
    if wave_size != 32 && wave_size != 64 {
        return Err(not_radv());
    }
    let registers = launch_from_registers(header.word(RSRC1), header.word(RSRC2), wave_size);
    let Launch { vgprs, float_mode, .. } = registers;
    let mut launch = match header.word(STAGE) {
        0 => {
            let lds_bytes = (header.word(RSRC2) >> 19 & 255) * LDS_UNIT;
            Launch { stage: Stage::Vertex, vertex: vertex(header)?, lds_bytes, ..Launch::default() }
        }
        4 => Launch { stage: Stage::Fragment, fragment: fragment(header)?, ..Launch::default() },
        5 => Launch { workgroup_size: [0, 4, 8].map(|axis| header.word(WORKGROUP_SIZE + axis)), ..registers },
        _ => return Err(not_radv()),
    };
    (launch.chip, launch.wave_size, launch.vgprs, launch.float_mode) = (chip, wave_size, vgprs, float_mode);
    (launch.sgprs, launch.shared_vgprs) = (header.word(SGPRS), header.word(SHARED_VGPRS));
    (launch.bindings, launch.scratch_bytes) = (bindings, header.word(SCRATCH_PER_WAVE) / wave_size);
    launch.user_sgprs = user_sgprs(header, launch.stage).ok_or_else(not_radv)?;

    let code = rest.get(header.word(STATISTICS_SIZE) as usize..);
    let image = code.and_then(|code| code.get(..header.word(IMAGE_SIZE) as usize));
    kernel(image.ok_or_else(not_radv)?, header.word(EXECUTABLE_SIZE).saturating_add(PADDING), launch)
}

/// Reads the shaders in `vkGetPipelineCacheData`. After its header and a count, each entry is a type, two sizes, a key
/// and, at a multiple of 8, its data.
pub fn radv_cache(cache: &[u8], chip: Chip, bindings: &[Binding]) -> Result<Vec<Kernel>, LoadError> {
    let bytes = |start: usize, size: usize| {
        cache.get(start..).and_then(|rest| rest.get(..size)).ok_or(LoadError::new("the cache is cut short"))
    };
    let number = |start: usize| bytes(start, 4).map(|bytes| words(bytes)[0] as usize);
    let (mut position, mut kernels) = (36, Vec::new());
    for _ in 0..number(32)? {
        let start = (position + 12 + number(position + 4)?).next_multiple_of(8);
        let data = bytes(start, number(position + 8)?)?;
        if data.len() > HEADER_SIZE && number(start + TOTAL_SIZE)? == data.len() {
            kernels.push(radv_shader(data, chip, bindings.to_vec())?);
        }
        position = (start + data.len()).next_multiple_of(4);
    }
    Ok(kernels)
}

fn user_sgprs(header: Header, stage: Stage) -> Option<Vec<UserSgpr>> {
    use UserSgpr::*;
    let inline = (0..64).filter(|&dword| header.bit(INLINE_PUSH_CONSTANT_MASK, dword as usize));
    let mut places = vec![
        (PUSH_CONSTANTS, vec![PushConstants]),
        (INLINE_PUSH_CONSTANTS, inline.map(PushConstantDword).collect()),
        (SET_TABLE, vec![DescriptorSetTable]),
        (VIEW_INDEX, vec![ViewIndex]),
    ];
    places.extend((0..32).map(|set| (DESCRIPTOR_SETS + 2 * set as usize, vec![DescriptorSet(set)])));
    let bases = [Some(BaseVertex), header.bit(READS_DRAW_INDEX, 0).then_some(DrawIndex), Some(BaseInstance)];
    places.extend(match stage {
        Stage::Vertex => vec![
            (VERTEX_BUFFERS, vec![VertexBuffers]),
            (DRAW_BASES, bases.into_iter().flatten().collect()),
            (VERTEX_STATE, vec![VertexState]),
        ],
        Stage::Fragment => {
            vec![(RINGS, vec![Rings { high: false }, Rings { high: true }]), (FRAGMENT_STATE, vec![FragmentState])]
        }
        _ => vec![
            (RINGS, vec![Scratch { high: false }, Scratch { high: true }]),
            (WORKGROUP_COUNTS, (0..3).map(WorkgroupCount).collect()),
        ],
    });
    let is_full = stage != Stage::Compute && header.bit(RSRC2, 27);
    let mut sgprs = vec![Unused; (header.word(RSRC2) >> 1 & 31) as usize + 32 * usize::from(is_full)];
    for (place, contents) in places {
        let [first, count] = [header.0[place], header.0[place + 1]].map(usize::from);
        if count > 0 {
            sgprs.get_mut(first..first + count)?.iter_mut().zip(contents).for_each(|(sgpr, content)| *sgpr = content);
        }
    }
    Some(sgprs)
}

fn vertex(header: Header) -> Result<VertexLaunch, LoadError> {
    if !header.bit(IS_NGG, 0) || header.bit(CULLS, 0) || header.bit(HAS_PROLOGUE, 0) {
        return Err(LoadError::new("the vertex shader is not NGG, or culls, or needs a prologue"));
    }
    let builtins = BUILTIN_SLOTS.into_iter().map(|(slot, builtin)| (slot, Location::Builtin(builtin)));
    let slots = builtins.chain((0..32).map(|user| (32 + user as usize, Location::User(user))));
    let parameters = slots.filter_map(|(slot, location)| {
        let is_per_primitive =
            location == Location::Builtin(BuiltinSlot::PrimitiveId) && header.bit(ID_IS_PER_PRIMITIVE, 0);
        let place = match header.0[PARAMETER_SLOTS + slot] {
            number @ ..32 if is_per_primitive => ParameterPlace::Primitive(number),
            number @ ..32 => ParameterPlace::Vertex(number),
            number @ 64..68 => ParameterPlace::Constant(number - 64),
            _ => return None,
        };
        Some(Parameter { location, place })
    });
    Ok(VertexLaunch {
        passthrough: header.bit(IS_PASSTHROUGH, 0),
        reads_primitive_id: header.bit(RSRC1, 30),
        reads_instance: header.bit(RSRC2, 17),
        vertex_buffers: header.word(VERTEX_BUFFER_MASK),
        descriptor_per_attribute: header.bit(DESCRIPTOR_PER_ATTRIBUTE, 0),
        parameters: parameters.collect(),
        writes_point_size: header.bit(PA_CL_VS_OUT_CNTL, 16),
        writes_layer: header.bit(PA_CL_VS_OUT_CNTL, 18),
        writes_viewport: header.bit(PA_CL_VS_OUT_CNTL, 19),
        writes_shading_rate: header.bit(PA_CL_VS_OUT_CNTL, 28),
        clip_distances: header.0[DISTANCE_MASKS],
        cull_distances: header.0[DISTANCE_MASKS + 1],
    })
}

fn fragment(header: Header) -> Result<FragmentLaunch, LoadError> {
    if header.bit(HAS_EPILOGUE, 0) || header.word(HALF_INPUTS) != 0 {
        return Err(LoadError::new("the fragment shader needs an epilogue, or interpolates halves"));
    }
    let [point, id, viewport, distances] = std::array::from_fn(|index| header.0[SPECIAL_INPUTS + index]);
    let builtin = |is_read: u8, slot| (is_read != 0).then_some(Location::Builtin(slot));
    let distances =
        [builtin(distances & 15, BuiltinSlot::ClipDistance), builtin(distances >> 4, BuiltinSlot::ClipDistance1)];
    let mut inputs = Vec::from_iter((point != 0).then_some(PixelInput::PointCoord));
    inputs.extend(distances.into_iter().flatten().map(PixelInput::Interpolated));
    for location in (0..32).filter(|&location| header.bit(INPUT_LOCATIONS, location as usize)).map(Location::User) {
        inputs.push(match [PER_VERTEX_INPUTS, INTERPOLATED_INPUTS].map(|mask| header.bit(mask, inputs.len())) {
            [true, _] => PixelInput::PerVertex(location),
            [_, true] => PixelInput::Interpolated(location),
            _ => PixelInput::Flat(location),
        });
    }
    let last = [builtin(viewport, BuiltinSlot::ViewportIndex), builtin(id, BuiltinSlot::PrimitiveId)];
    inputs.extend(last.into_iter().flatten().map(PixelInput::Flat));
    let [enabled, allocated] = [0, 4].map(|at| PixelValues::from_bits_retain(header.word(PIXEL_VALUES + at) as u16));
    let format = |location: usize| ExportFormat::from_repr(header.word(COLOR_FORMATS) as usize >> (4 * location) & 15);
    let control = |bit| header.bit(DB_SHADER_CONTROL, bit);
    Ok(FragmentLaunch {
        enabled,
        allocated,
        reads_provoking_vertex: header.bit(RSRC1, 27),
        inputs,
        color_formats: std::array::from_fn(|location| format(location).unwrap_or_default()),
        dual_source: header.bit(DUAL_SOURCE, 0),
        writes_depth: control(0),
        writes_stencil: control(1),
        writes_sample_mask: control(8),
        conservative_depth: (header.word(DB_SHADER_CONTROL) >> 13 & 3) as u8,
        kills: control(6),
        writes_memory: control(9),
        early_tests: control(12),
        post_depth_coverage: control(23),
        per_sample: header.bit(PER_SAMPLE, 0),
    })
}
